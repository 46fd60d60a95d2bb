"""The whole store. To the log, the records and the people it adds credentials and banks."""

from contextlib import suppress

from softer.door.credentials import Credential, Holder
from softer.errors import BadInput, Damaged
from softer.replication.holders import holders_of, revocations_of
from softer.store.people import PeopleStore
from softer.store.schema import CURRENT_BANK, PREVIOUS_BANK


class Store(PeopleStore):
    """It holds two banks: the one in use, and the one before it."""

    def holder(self, credential: Credential) -> Holder:
        """A damaged record may have revoked it, or be of a second holder, so any refuses all."""
        with self._within("BEGIN"):
            if self.damaged_records():
                raise Damaged("a stored record is damaged, so no badge or PIN can be trusted")
            records, people = self.records().values(), self.people()
        holders = holders_of(credential, records)
        if len(holders) > 1:
            names = " and ".join(sorted(each.current_name for each in holders))
            return Holder(None, f"was given to {names}")
        if holders:
            return Holder(next((each.name for each in people if each.id == holders[0].id), None))
        return Holder(None, "was taken away" if revocations_of(credential, records) else "")

    def bank(self) -> bytes | None:
        bank: bytes | None = self._get("banks", CURRENT_BANK, "the stored bank")
        return bank

    def install_bank(self, bank: bytes) -> None:
        with self.transaction():
            with suppress(Damaged):
                if (replaced := self.bank()) is not None:
                    self._put("banks", PREVIOUS_BANK, replaced)
            self._put("banks", CURRENT_BANK, bank)
            self._revise()

    def roll_back_bank(self) -> None:
        """Swap the two, so that a second roll-back undoes the first."""
        with self.transaction():
            if (earlier := self._get("banks", PREVIOUS_BANK, "the earlier bank")) is None:
                raise BadInput("there is no earlier bank to go back to")
            self.install_bank(earlier)

    def discard_if_empty(self) -> None:
        """Delete the files, unless somebody is enrolled."""
        with self:
            empty = not self.names()
        for path in (self.journal_path, self.path) if empty else ():
            path.unlink(missing_ok=True)
