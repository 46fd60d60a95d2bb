"""Turns messages into calls on the controller, and logs those that are refused."""

import logging
import math
import threading
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass
from typing import assert_never

from softer.door.controller import Controller
from softer.door.events import Kind, Way
from softer.door.ports import Clock
from softer.door.trigger import Trigger
from softer.errors import Fault, SofterError
from softer.links.mqtt.commands import (
    FRESH_S,
    MOST_WAITING,
    SITE_WIDE,
    Command,
    CommandFilter,
    CommandRefused,
    Refusal,
    parse,
)
from softer.links.mqtt.orders import Order, Orders
from softer.links.mqtt.settings import Loosening
from softer.store.store import Store

# The wait between two log entries for one cause doubles for as long as the refusals go on.
FIRST_WAIT_S = 60.0
LONGEST_WAIT_S = 6 * 3600.0

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Arrival:
    command: Command
    asked_s: float
    other_changes: int  # see `Orders`
    order: Order | None


class Inbox:
    """`receive` and `receive_order` are for the network thread. The rest may wait for the disk."""

    def __init__(
        self, allowed: frozenset[Loosening], controller: Controller, store: Store, clock: Clock
    ) -> None:
        self._controller = controller
        self._clock = clock
        self._filter = CommandFilter(allowed, store, clock)
        self._refusals = RefusalCounter()
        self._orders = Orders(controller, store, self._refusals.add)
        self._waiting: deque[_Arrival] = deque()

    def load(self) -> None:
        """Call before the first order arrives."""
        self._orders.load()

    def receive(self, payload: bytes | bytearray, *, retained: bool, start_only: bool) -> None:
        """Carry out a command that tightens access, and queue any other.

        The former is not filtered. Late or repeated, it can let nobody in, and it cannot flood
        the log, because a switch that is already as asked logs nothing.
        """
        if not payload:  # how a retained message is deleted
            return
        try:
            if retained:
                raise CommandRefused(Refusal.RETAINED)
            command = parse(payload)
            if start_only and command.command != "start":
                raise CommandRefused(Refusal.NOT_ALLOWED)
            self._accept(command)
        except CommandRefused as refused:
            self._refusals.add(refused.refusal)

    def receive_order(self, topic: str, payload: bytes | bytearray, *, replayed: bool) -> None:
        """Take a command for the whole site. A replay counts once, and only if it tightens."""
        try:
            if not payload:
                self._orders.withdraw(topic)
                return
            command = parse(payload)
            if command.command not in SITE_WIDE:
                raise CommandRefused(Refusal.NOT_ALLOWED)
            if replayed and command.loosens:
                raise CommandRefused(Refusal.RETAINED)
            order = Order.of(topic, payload, replayed=replayed)
            if command.loosens or command.command == "suspend":  # only the disk knows the person
                self._accept(command, order)
            elif not self._orders.has_obeyed(order):
                self._accept(command, order)
                self._orders.remember(order)
        except CommandRefused as refused:
            self._refusals.add(refused.refusal)

    def process(self) -> None:
        """Carry out the queued commands in order, and log the refusals that are due."""
        for _ in range(len(self._waiting)):
            arrival = self._waiting.popleft()
            command = arrival.command
            try:
                self._filter.check(command)
                if self._clock.monotonic() - arrival.asked_s > FRESH_S:
                    raise Fault("it waited too long for the disk")
                self._execute(arrival)
            except CommandRefused as refused:
                self._refusals.add(refused.refusal)
            except SofterError as error:
                logger.warning("The MQTT command %s failed: %s", command.command, error)
                self._refusals.add(Refusal.FAILED)
        self._log(self._refusals.take_due(self._clock.monotonic()))

    def close(self) -> None:
        """Log every refusal that has been counted. What is still queued is not carried out."""
        self._log(self._refusals.take_all())

    def _log(self, refusals: list[tuple[Refusal, int]]) -> None:
        for refusal, count in refusals:
            detail = refusal.value if count == 1 else f"{refusal} ({count} messages)"
            with suppress(Fault):  # the controller shows it as a fault of the store
                self._controller.log(Kind.COMMAND_REFUSED, Way.MQTT, detail=detail)

    def _accept(self, command: Command, order: Order | None = None) -> None:
        arrival = _Arrival(command, self._clock.monotonic(), self._orders.other_changes, order)
        if command.tightens:
            self._execute(arrival)
        elif len(self._waiting) < MOST_WAITING:
            self._waiting.append(arrival)
        else:
            raise CommandRefused(Refusal.FLOODING)

    def _execute(self, arrival: _Arrival) -> None:
        """By `asked_s` the controller refuses a command that a tightening one has overtaken."""
        controller, command, asked_s = self._controller, arrival.command, arrival.asked_s
        match command.command:
            case "lock":
                controller.relock()
            case "lockdown":
                controller.set_lockdown(True, Way.MQTT)
            case "voice_off":
                controller.set_voice_entry(False, Way.MQTT)
            case "suspend":
                self._orders.suspend(command.person or "", asked_s, arrival.order)
            case "resume":
                self._orders.resume(command.person or "", asked_s, arrival.other_changes)
            case "start":
                controller.request(Trigger(Way.MQTT, command.person))
            case "badge":
                if command.number:
                    controller.present(command.number, Way.MQTT, asked_s)
            case "unlock":
                controller.unlock(Way.MQTT, asked_s)
            case "end_lockdown":
                controller.set_lockdown(False, Way.MQTT, asked_s)
            case "voice_on":
                controller.set_voice_entry(True, Way.MQTT, asked_s)
            case "open_window":
                controller.open_window(command.person, Way.MQTT, asked_s)
            case "clear_lockout":
                controller.clear_lockout(Way.MQTT)
            case unknown:
                assert_never(unknown)


class RefusalCounter:
    """Keeps a flood of refused commands from filling the log. Safe to call from any thread.

    The first refusal for a cause is due at once. Those that follow are due together, later.
    """

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._counts: Counter[Refusal] = Counter()
        self._last: dict[Refusal, tuple[float, float]] = {}  # when it was logged, and the wait

    def add(self, refusal: Refusal) -> None:
        with self._mutex:
            self._counts[refusal] += 1

    def take_due(self, now_s: float) -> list[tuple[Refusal, int]]:
        due = []
        with self._mutex:
            for refusal in list(self._counts):
                logged_s, wait_s = self._last.get(refusal, (-math.inf, 0.0))
                if now_s - logged_s >= wait_s:
                    calmed = now_s - logged_s >= wait_s + LONGEST_WAIT_S
                    wait_s = FIRST_WAIT_S if calmed else min(2 * wait_s, LONGEST_WAIT_S)
                    self._last[refusal] = now_s, wait_s
                    due.append((refusal, self._counts.pop(refusal)))
        return due

    def take_all(self) -> list[tuple[Refusal, int]]:
        with self._mutex:
            counts, self._counts = self._counts, Counter()
        return list(counts.items())
