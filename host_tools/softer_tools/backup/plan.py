"""What a restore would change, worked out so that the owner can be asked first."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from softer.admin import requests
from softer.admin.requests import LOG_PAGE, OfferPerson, Review
from softer.door.access import Person, name_key
from softer.door.events import Kind
from softer.errors import BadInput
from softer.replication.records import GroupRecord, SharedRecord, Tombstone, merge
from softer_tools.backup.archive import Archive
from softer_tools.client.connection import Door
from softer_tools.doors.pending import Pending


@dataclass(frozen=True)
class Plan:
    archive: Archive
    offers: tuple[tuple[OfferPerson, Review], ...]
    shared_rules: tuple[SharedRecord, ...]  # groups and holidays, as they would become
    with_bank: bool
    with_log: bool
    waiting: tuple[Pending, ...]  # for this door, about people whom it does not know
    unlinked: tuple[Person, ...]  # as in the backup, whose account is not this door's
    confirmed: tuple[str, ...] = ()  # to be someone other than those whose voice they match

    @classmethod
    def offer(
        cls,
        archive: Archive,
        door: Door,
        names: Sequence[str],
        bank: bool | None,
        log: bool | None,
        waiting: Sequence[Pending],
    ) -> "Plan":
        """Hand the door what it needs, and have it reviewed. With no `names`, everyone.

        The bank and the log belong to one door. Unless the owner says otherwise they go only to a
        door with no bank, in a full restore: that is the same door with a new SD card.
        """
        saved = {name_key(each.person.name): each for each in archive.people}
        if missing := [name for name in names if name_key(name) not in saved]:
            held = ", ".join(each.person.name for each in archive.people) or "nobody"
            raise BadInput(f"{missing[0]!r} is not in the backup, which holds {held}")
        if bank and archive.bank is None:
            raise BadInput("the backup holds no bank")
        new_card = door.ask(requests.GetBank()) is None
        same_door = new_card and not names
        with_bank = archive.bank is not None and (same_door if bank is None else bank)
        with_log = bool(archive.events) and (same_door if log is None else log)

        people = door.ask(requests.ListPeople())
        by_id, by_name = {p.id: p for p in people}, {name_key(p.name): p for p in people}
        offers = [
            OfferPerson(saved[key], by_id.get(saved[key].person.id, by_name.get(key)), bool(names))
            for key in dict.fromkeys(map(name_key, names)) or saved
        ]
        unlinked = () if new_card or log else _with_foreign_account(offers, door)
        offers = [_with_own_account(offer, unlinked) for offer in offers]
        for offer in offers:
            door.ask(offer)
        for start in range(0, len(archive.events) if with_log else 0, LOG_PAGE):
            page = archive.events[start : start + LOG_PAGE]
            door.ask(requests.OfferEvents(page, archive.pruned_until))
        reviewed = tuple(
            (offer, replace(review, objection=review.objection or _revoked(offer, waiting)))
            for offer, review in zip(offers, door.ask(requests.ReviewOffers()), strict=True)
        )
        known = {each.id: each for each in door.ask(requests.ExportSharedRecords())}
        rules = tuple(
            merged
            for each in ([] if names else archive.records)
            if not isinstance(each, Tombstone)
            if (merged := merge(each, known.get(each.id, each))) != known.get(each.id)
        )
        return cls(archive, reviewed, rules, with_bank, with_log, tuple(waiting), unlinked)

    @property
    def is_empty(self) -> bool:
        others = self.shared_rules or self.with_bank or self.with_log
        return len(self.left_out()) == len(self.offers) and not others

    def similar(self) -> list[Review]:
        """Those who are left out only because their voice matches someone else's."""
        return [review for _, review in self.offers if review.similar and not review.objection]

    def confirming(self, name: str) -> "Plan":
        return replace(self, confirmed=(*self.confirmed, name))

    def left_out(self) -> tuple[str, ...]:
        return tuple(review.name for _, review in self.offers if self._obstacle(review))

    def overruled(self) -> list[Pending]:
        """The waiting removals of those whom the owner restores by name. A suspension stands."""
        people = [o.enrollment.person for o, review in self.offers if not self._obstacle(review)]
        return [
            each
            for each in self.waiting
            if not each.only_suspends and any(map(each.concerns, people))
        ]

    def consequences(self) -> list[str]:
        lines = [
            f"leave out {review.name}, as {obstacle}"
            if (obstacle := self._obstacle(review))
            else _consequence(offer)
            for offer, review in self.offers
        ]
        left_out = self.left_out()
        lines += (
            f"not link {each.name} to the account {each.access.account}, which may be another "
            "door's; `softer people set NAME --account USER` links them"
            for each in self.unlinked
            if each.name not in left_out
        )
        lines += map(_shared_consequence, self.shared_rules)
        if self.with_bank:
            lines.append("install the backup's bank, which suits only the door that it came from")
        if self.with_log:
            lines.append(f"add the backup's log of {len(self.archive.events):,} events")
        elif self.archive.events:
            lines.append("leave out the backup's log; if it is this door's, --log adds it")
        return lines

    def request(self) -> requests.Restore:
        ids = (event.id for event in self.archive.events if event.kind is not Kind.DAMAGED)
        return requests.Restore(
            self.archive.rig,
            self.archive.bank if self.with_bank else None,
            self.left_out(),
            self.confirmed,
            (*self.shared_rules, *(r for r in self.archive.records if isinstance(r, Tombstone))),
            self.archive.removals,
            self.archive.door_name if self.with_log else None,
            max(ids, default=0),
        )

    def _obstacle(self, review: Review) -> str | None:
        if review.objection:
            return f"{review.objection}; --person NAME restores them"
        if review.similar and review.name not in self.confirmed:
            return (
                f"their voice matches that of {', '.join(review.similar)}; "
                "--allow-similar confirms that they are different people"
            )
        return None


def _with_foreign_account(offers: Sequence[OfferPerson], door: Door) -> tuple[Person, ...]:
    """Those linked to an account that neither this door's rules nor its log ever gave them."""
    linked = [
        person
        for offer in offers
        if (person := offer.enrollment.person).access.account not in (None, _account_here(offer))
    ]
    kinds = frozenset({Kind.ENROLLED, Kind.CHANGED, Kind.RESTORED})
    events = door.ask(requests.ReadLog(last=LOG_PAGE, kinds=kinds)).events if linked else ()
    logged = {(event.person, rule) for event in events for rule in event.detail.split("; ")}
    return tuple(p for p in linked if (p.name, f"account {p.access.account}") not in logged)


def _account_here(offer: OfferPerson) -> str | None:
    return offer.replaces.access.account if offer.replaces else None


def _with_own_account(offer: OfferPerson, unlinked: Collection[Person]) -> OfferPerson:
    if (person := offer.enrollment.person) not in unlinked:
        return offer
    person = replace(person, access=replace(person.access, account=_account_here(offer)))
    return structs.replace(offer, enrollment=replace(offer.enrollment, person=person))


def _revoked(offer: OfferPerson, waiting: Sequence[Pending]) -> str | None:
    missed = [each for each in waiting if each.concerns(offer.enrollment.person)]
    return f"{missed[0]} waits for this door" if missed and not offer.named else None


def _shared_consequence(record: SharedRecord) -> str:
    if not isinstance(record, GroupRecord):
        return "bring back the backup's holidays"
    return (
        f"leave the {record.id} removed"
        if record.is_removed
        else f"set the {record.id}: {record.group}"
    )


def _consequence(offer: OfferPerson) -> str:
    person, present = offer.enrollment.person, offer.replaces
    if offer.enrollment.template is None:
        now = f" (now: {present.access})" if present else ""
        return f"set the rules of {person.name}, who has no voice in it: {person.access}{now}"
    if present is None:
        return f"let in {person.name}, who is not enrolled here now: {person.access}"
    if present.access != person.access:
        rules = f"{person.access} (now: {present.access})"
        return f"replace the voice and CHANGE THE RULES of {present.name}: {rules}"
    return f"replace the voice of {present.name}, with the same rules: {person.access}"
