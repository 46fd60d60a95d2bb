"""Connections to many doors, used in parallel. A door that fails never holds up the others."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self, TypeVar

from softer.admin.requests import ActFor, GetBank, Reply, Request
from softer.errors import Fault, SofterError
from softer_tools.client.connection import Door, Target
from softer_tools.doors import pending
from softer_tools.doors.pending import Delivery

MOST_AT_ONCE = 64

Result = TypeVar("Result")


class Connections:
    """Each door is reached when it is first needed. One that fails is left out from then on.

    `account` names who is behind them, for the doors' logs.
    """

    def __init__(self, targets: Sequence[Target], account: str | None = None) -> None:
        self.targets = list(targets)
        self.failures: dict[Target, SofterError] = {}
        self.deliveries: dict[Target, list[Delivery]] = {}
        self._account = account
        self._open: dict[Target, Door] = {}
        self._closers = {target: ExitStack() for target in targets}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with ExitStack() as stack:
            for closer in self._closers.values():
                stack.push(closer)

    def was_reached(self, target: Target) -> bool:
        return target in self._open

    def ask(self, request: Request[Reply]) -> dict[Target, Reply]:
        return self.each(lambda _, door: door.ask(request))

    def each(
        self,
        work: Callable[[Target, Door], Result],
        among: Collection[Target] | None = None,
        at_once: int = MOST_AT_ONCE,
    ) -> dict[Target, Result]:
        """What `work` returns at each door where it raises no error."""
        return self.each_target(lambda target: work(target, self._door(target)), among, at_once)

    def each_target(
        self,
        work: Callable[[Target], Result],
        among: Collection[Target] | None = None,
        at_once: int = MOST_AT_ONCE,
    ) -> dict[Target, Result]:
        """Likewise, for work that makes its own connection."""
        results: dict[Target, Result] = {}

        def attempt(target: Target) -> None:
            try:
                results[target] = work(target)
            except SofterError as error:
                self.failures[target] = error
            except OSError as error:  # such as a folder that may not be read
                self.failures[target] = Fault(f"{error.filename or target}: {error.strerror}")

        targets = [
            t for t in self.targets if t not in self.failures and (among is None or t in among)
        ]
        if len(targets) == 1:  # where Ctrl-C then stops it at once
            attempt(*targets)
        else:
            with ThreadPoolExecutor(at_once) as pool:
                list(pool.map(attempt, targets))
        return {target: results[target] for target in targets if target in results}

    def deliver_pending(self, *, before_restore: bool = False) -> None:
        """`before_restore` allows for one yet to come, at a door that has no bank."""

        def deliver(target: Target, door: Door) -> list[Delivery]:
            is_new = before_restore and door.ask(GetBank()) is None
            return pending.deliver(target, door, keep_unknown=is_new)

        addresses = {each.address for each in pending.waiting()}
        behind = [target for target in self.targets if target.address in addresses]
        for target, delivered in self.each(deliver, behind).items():
            self.deliveries.setdefault(target, []).extend(delivered)

    def _door(self, target: Target) -> Door:
        if target not in self._open:
            door = self._closers[target].enter_context(target.connect())
            if self._account:
                door.ask(ActFor(self._account))
            self._open[target] = door
        return self._open[target]
