"""Copies each template to the doors that lack it, a few at a time.

Voices that one door already holds together were told apart by its owner. Any other two are
compared once, at a door that holds one of them. If they match, neither goes anywhere new: someone
who is kept out may have enrolled elsewhere under a second name.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping

from softer.admin import requests
from softer.admin.requests import Loss, Merged, Obstacle, VoiceCopy, VoiceLabel, VoiceSetup
from softer.door.access import name_key
from softer_tools.client.connection import Door, Target
from softer_tools.doors.connections import Connections

BATCH = 20  # under 4 MB, which a door stores without keeping a visitor waiting

_NOWHERE = "no door that was reached has the voice; if none has, run `softer enroll NAME --replace`"
_SIMILAR = "the voice matches that of {}; if they are different people, give --accept NAME"
_ERASED = "the voice was replaced at another door, which erases it here, and no new one has come"
_REGAIN = (
    "clear what holds the voice back and sync again. Where rigs or engines differ, give them a "
    "name for each: `softer enroll --replace NAME` at this door, or `softer restore FILE --person "
    "NAME`, and a new name at the other"
)


class VoiceSync:
    def __init__(
        self, doors: Connections, merged: Mapping[Target, Merged], accept: Collection[str]
    ) -> None:
        self.copied: dict[Target, list[str]] = defaultdict(list)
        self.obstacles: dict[Target, list[Obstacle]] = defaultdict(list)
        self._doors = doors
        self._merged = merged
        self._names = {i: v.name for each in merged.values() for i, v in each.held.items()}
        accepted = set(map(name_key, accept))
        # Whoever needed it to get past an earlier obstacle has yet to be shown to match anyone.
        self._accepted = {
            id_ for id_, name in self._names.items() if name_key(name) in accepted
        }.difference(*(each.let_past for each in merged.values()))

    def run(self, dry_run: bool) -> None:
        wanted = {i: label for each in self._merged.values() for i, label in each.wanted.items()}
        by_holders: dict[tuple[Target, ...], list[str]] = defaultdict(list)
        for id_, label in wanted.items():
            by_holders[self._holders(id_, label)].append(id_)
        for id_ in by_holders.pop((), []):
            self._obstruct(self._wanting(id_), id_, _NOWHERE)
        setups = self._doors.ask(requests.GetVoiceSetup()) if by_holders else {}
        for holders, ids in by_holders.items():
            if source := next((each for each in holders if each in setups), None):
                takers = {id_: self._takers(id_, setups[source], setups) for id_ in ids}
                moving = [(id_, targets) for id_, targets in takers.items() if targets]
                for start in range(0, len(moving), BATCH):
                    batch = dict(moving[start : start + BATCH])
                    if dry_run:
                        self._count_as_copied(batch)
                    else:
                        self._copy(batch, source, setups[source].rig or "", holders)

    def losses(self, target: Target) -> list[Loss]:
        """After `run`. A replaced voice must stop admitting, even where the new one cannot go."""
        merged, copied = self._merged[target], set(self.copied[target])
        lost = (id_ for id_ in merged.superseded if self._names.get(id_) not in copied)
        names = sorted(merged.wanted[id_].name for id_ in lost)
        return [Loss(name, _ERASED, _REGAIN, shuts_out=True) for name in names]

    def _count_as_copied(self, takers: Mapping[str, list[Target]]) -> None:
        for id_, targets in takers.items():
            for target in targets:
                self.copied[target].append(self._names[id_])

    def _holders(self, id_: str, label: VoiceLabel) -> tuple[Target, ...]:
        held = ((target, each.held.get(id_)) for target, each in self._merged.items())
        return tuple(target for target, own in held if own and own.version == label.version)

    def _wanting(self, id_: str) -> list[Target]:
        return [target for target, each in self._merged.items() if id_ in each.wanted]

    def _takers(
        self, id_: str, source: VoiceSetup, setups: Mapping[Target, VoiceSetup]
    ) -> list[Target]:
        """Those that want it and could use it. No template leaves a door in vain."""
        takers = []
        for target in (each for each in self._wanting(id_) if each in setups):
            if cause := _mismatch(source, setups[target]):
                self._obstruct([target], id_, cause)
            else:
                takers.append(target)
        return takers

    def _copy(
        self,
        takers: Mapping[str, list[Target]],
        source: Target,
        rig: str,
        holders: Collection[Target],
    ) -> None:
        export = requests.ExportVoices(tuple(takers))
        voices = self._doors.each(lambda _, door: door.ask(export), [source]).get(source, ())
        for id_ in takers.keys() - {each.id for each in voices}:
            self._obstruct(takers[id_], id_, f"{source} could not send the voice; sync again")
        similar, compared = self._compare(voices, holders)
        for id_, others in similar.items():
            names = ", ".join(sorted(self._names[each] for each in others))
            self._obstruct(takers[id_], id_, _SIMILAR.format(names))

        def put(target: Target, door: Door) -> None:
            own = tuple(v for v in voices if target in takers[v.id] and v.id not in similar)
            refused = door.ask(requests.PutVoices(rig, own, compared)) if own else {}
            self.copied[target] += [self._names[each.id] for each in own if each.id not in refused]
            for id_, cause in refused.items():
                self._obstruct([target], id_, cause)

        self._doors.each(put, {target for each in takers.values() for target in each})

    def _compare(
        self, voices: tuple[VoiceCopy, ...], holders: Collection[Target]
    ) -> tuple[dict[str, set[str]], frozenset[str]]:
        """Whom each voice matches, and all whom they need not be compared with again."""
        compared = {id_ for target in holders for id_ in self._merged[target].held}
        shares, unassigned = {}, self._names.keys() - compared
        for target, each in self._merged.items():
            if voices and (share := frozenset(unassigned & each.held.keys())):
                shares[target], unassigned = share, unassigned - share
        found = self._doors.each(
            lambda target, door: door.ask(requests.FindSimilarVoices(voices, shares[target])),
            shares,
        )
        similar: dict[str, set[str]] = {}
        for target, matches in found.items():
            compared |= shares[target]
            for id_, others in matches.items():
                if id_ not in self._accepted and (doubted := set(others) - self._accepted):
                    similar.setdefault(id_, set()).update(doubted)
        return similar, frozenset(compared)

    def _obstruct(self, targets: Collection[Target], id_: str, cause: str) -> None:
        for target in targets:
            self.obstacles[target].append(Obstacle(self._merged[target].wanted[id_].name, cause))


def _mismatch(source: VoiceSetup, own: VoiceSetup) -> str | None:
    if own.rig is None or source.rig is None:
        return "a voice moves only between calibrated doors; run `softer calibrate`"
    if own.rig != source.rig:
        return f"the voice is for the rig {source.rig}, and this door's is {own.rig}"
    if own.engine not in (None, source.engine):
        return f"the voice is for the {source.engine} engine, and this door runs {own.engine}"
    return None
