"""The voices and the bank as they stood at one moment. An attempt is judged on one snapshot."""

import hashlib
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import compress
from types import MappingProxyType

from softer.acoustics.bank import Bank
from softer.door.audio_session import UNCALIBRATED
from softer.door.own_prompt import prompt_probe, spoken_by
from softer.door.policy import Policy
from softer.door.ports import Storage
from softer.door.prompts import Prompts
from softer.errors import BadInput, Damaged, Fault
from softer.identity.serialization import pack, unpack
from softer.identity.speaker.engines import VoiceEngine
from softer.identity.speaker.template import VoiceTemplate
from softer.identity.template import Template
from softer.identity.verifier import Roster, Verifier


@dataclass(frozen=True, eq=False)
class Snapshot:
    revision: str  # the store's, read in the same transaction as the rest
    verifier: Verifier
    roster: Roster  # without anyone whose template is damaged


# The same object while the bank is unchanged, so that the ranger keeps what it knows of the air.
_parsed_bank = lru_cache(maxsize=1)(Bank.from_bytes)


def read_roster(store: Storage) -> Roster:
    roster = {}
    for name, packed in store.each_template():
        with suppress(Damaged):
            roster[name] = unpack(Template, packed)
    return roster


def read_bank(store: Storage) -> Bank:
    try:
        if (packed := store.bank()) is None:
            raise Fault(UNCALIBRATED)
        return _parsed_bank(packed)
    except (BadInput, Damaged) as error:
        raise Fault(f"the stored bank cannot be used ({error}); run `softer calibrate`") from error


class Snapshots:
    """Takes a new snapshot only when the store has changed. Raises `Fault` if there can be none."""

    def __init__(
        self,
        store: Storage,
        load_engine: Callable[[], VoiceEngine],
        prompts: Sequence[Prompts],
        policy: Policy,
        *,
        accept_simulated_bank: bool = False,
    ) -> None:
        self.engine = cache(load_engine)
        self._store = store
        self._prompts = prompts if policy.challenge == "digits" else ()
        self._policy = policy
        self._accept_simulated_bank = accept_simulated_bank
        self._prompt_probe = cache(prompt_probe)
        self._mutex = threading.Lock()
        self._unpacked: dict[bytes, Template] = {}  # by the digest of the stored bytes
        self._latest: Snapshot | None = None
        self._checked: Snapshot | None = None

    def latest(self) -> Snapshot:
        with self._mutex:
            if self._latest is None or self._latest.revision != self._store.revision():
                with self._store.transaction():
                    revision = self._store.revision()
                    bank, roster = read_bank(self._store), self._read_roster()
                if bank.simulated and not self._accept_simulated_bank:
                    raise Fault(
                        "this door's bank is simulated, not measured; run `softer calibrate`"
                    )
                if not self._policy.adaptation:
                    roster = {name: template.as_enrolled() for name, template in roster.items()}
                verifier = Verifier(
                    self.engine(),
                    bank,
                    self._policy.false_accepts_per_visit,
                    field_enforcement=self._policy.field_check,
                    liveness_enforcement=self._policy.liveness,
                )
                self._latest = Snapshot(revision, verifier, MappingProxyType(roster))
            return self._latest

    def _read_roster(self) -> Roster:
        """Share unchanged templates with the last snapshot, or memory would hold everyone twice."""
        roster, unpacked = {}, {}
        for name, packed in self._store.each_template():
            digest = hashlib.sha256(packed).digest()
            with suppress(Damaged):
                template = self._unpacked.get(digest) or unpack(Template, packed)
                roster[name] = unpacked[digest] = template
        self._unpacked = unpacked
        return roster

    def checked(self) -> Snapshot:
        """The latest, if it is safe: the model or prompts may have changed since enrollment."""
        snapshot = self.latest()
        if snapshot is not self._checked:
            for name, template in snapshot.roster.items():
                snapshot.verifier.require_same_model(name, template)
            self.require_other_than_prompts({n: t.voice for n, t in snapshot.roster.items()})
            self._checked = snapshot
        return snapshot

    def store_adapted(
        self, snapshot: Snapshot, name: str, voice: VoiceTemplate, log: Callable[[], None]
    ) -> None:
        """Store and log it together, unless the owner has changed anyone since the `snapshot`."""
        self.require_other_than_prompts({name: voice})
        template = replace(snapshot.roster[name], voice=voice)
        with self._mutex:
            with self._store.transaction():
                if self._store.revision() != snapshot.revision:
                    return
                self._store.put_adapted(name, pack(template))
                log()
            roster = MappingProxyType({**snapshot.roster, name: template})
            self._latest = self._checked = replace(snapshot, roster=roster)

    def require_other_than_prompts(self, voices: Mapping[str, VoiceTemplate]) -> None:
        """Raise `BadInput` if the door would speak its challenges in one of these voices."""
        for prompts in self._prompts if voices else ():
            probe = self._prompt_probe(prompts, self.engine())
            for name in compress(voices, spoken_by(probe, self.engine(), list(voices.values()))):
                raise BadInput(
                    f"the door's prompts in {prompts.folder} sound like {name}, so the door would "
                    "hand out that person's digits; record prompts in someone else's voice first"
                )
