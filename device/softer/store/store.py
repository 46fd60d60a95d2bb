"""The whole store. To the log, the records and the people it adds the banks, as bytes."""

from contextlib import suppress

from softer.errors import BadInput, Damaged
from softer.store.people import PeopleStore
from softer.store.schema import CURRENT_BANK, PREVIOUS_BANK


class Store(PeopleStore):
    """It holds two banks: the one in use, and the one before it."""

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
