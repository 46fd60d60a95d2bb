"""The door's two threads for the broker. The door never waits for them, and works without them.

The network thread never uses the store, so a lockdown gets through whatever the disk is doing.
The storage thread does all that can wait for the disk: the other commands, and the audit log.
"""

import logging
import threading
from collections.abc import Callable
from typing import Self

from paho.mqtt.client import MQTTMessage, topic_matches_sub

from softer.door.controller import Controller
from softer.door.events import Event
from softer.door.ports import Clock
from softer.door.status import CONNECTED
from softer.errors import SofterError
from softer.links.mqtt.connection import Ack, BrokerError, Connection, Credentials, Disconnected
from softer.links.mqtt.discovery import discovery_payload
from softer.links.mqtt.inbox import Inbox
from softer.links.mqtt.messages import OFFLINE, ONLINE, Topics, event_payload, state_payload
from softer.links.mqtt.outbox import Outbox
from softer.links.mqtt.settings import MqttSettings
from softer.store.store import Store

POLL_S = 0.1  # the longest that an event or a change of state waits to be sent
FIRST_RETRY_S = 0.5
LONGEST_RETRY_S = 15.0
# A rival with the same client id is back within its longest wait, and evicts this door again.
STABLE_S = LONGEST_RETRY_S + 5
_SHORT_CONNECTIONS_OF_EVICTION = 2  # one may be a broker's restart
_CLOSINGS_OF_DENIAL = 2  # likewise
_STORAGE_RETRY_S = 0.5
_STOP_DEADLINE_S = 1.5  # for each thread: a dead broker or disk must not hold up the daemon's exit

logger = logging.getLogger(__name__)


class BrokerHealth:
    """Keeps `Status.broker` up to date, and the journal with each change of it."""

    def __init__(self, settings: MqttSettings, controller: Controller, clock: Clock) -> None:
        self._settings = settings
        self._controller = controller
        self._clock = clock
        self._state: str | None = None
        self._connected_s = clock.monotonic()
        self._short_connections = 0  # in a row, each closed by the broker

    def connected(self) -> None:
        self._connected_s = self._clock.monotonic()

    def working(self, problem: str | None) -> None:
        """Call while connected. An eviction stays on show until a connection has lasted."""
        if self._clock.monotonic() - self._connected_s >= STABLE_S:
            self._short_connections = 0
        if self._short_connections < _SHORT_CONNECTIONS_OF_EVICTION:
            self._report(problem or CONNECTED)

    def failed(self, error: BrokerError) -> None:
        """Mosquitto 2.0.11 gives no reason when it evicts a client, so the pattern has to tell."""
        short = self._clock.monotonic() - self._connected_s < STABLE_S
        evicted = short and isinstance(error, Disconnected)
        self._short_connections = self._short_connections + 1 if evicted else 0
        if self._short_connections < _SHORT_CONNECTIONS_OF_EVICTION:
            self._report(str(error))
        else:
            self._report(
                f"The MQTT broker at {self._settings.broker_address} keeps closing the connection, "
                f'as it does when another door is also called "{self._settings.door}". Commands '
                "get lost. Give each door its own `door` under [mqtt]."
            )

    def _report(self, state: str) -> None:
        if state != self._state:
            self._state = state
            self._controller.report_broker(state)
            logger.log(logging.INFO if state == CONNECTED else logging.WARNING, "MQTT: %s", state)


class MqttLink:
    """Raises `BadInput` if the password, a certificate or the key cannot be read."""

    def __init__(
        self, settings: MqttSettings, controller: Controller, store: Store, clock: Clock
    ) -> None:
        self._settings = settings
        self._credentials = Credentials.load(settings)
        self._topics = Topics(settings)
        self._controller = controller
        self._health = BrokerHealth(settings, controller, clock)
        self._inbox = Inbox(settings.allow, controller, store, clock)
        self._outbox = Outbox(store)
        self._retained: dict[str, str] = {}  # as sent on this connection
        self._denied: frozenset[str] = frozenset()  # the topics that the broker's ACL refuses
        self._reported_denied = self._denied
        self._warnings: set[str] = set()
        self._closings_at_orders = 0  # in a row
        self._work = threading.Event()  # wakes the storage thread
        self._stopping = threading.Event()
        self._disconnecting = threading.Event()
        self._network = threading.Thread(target=self._run_network, name="mqtt", daemon=True)
        self._storage = threading.Thread(target=self._run_storage, name="mqtt-store", daemon=True)
        store.watch(self._work.set)

    def __enter__(self) -> Self:
        self._controller.report_broker(
            f"The MQTT broker at {self._settings.broker_address} has not answered yet. "
            "Look again in a moment."
        )
        self._inbox.load()
        self._network.start()
        self._try(self._outbox.load)  # a door that is new to the broker starts from this moment
        self._storage.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._work.set()
        self._storage.join(2 * _STOP_DEADLINE_S)
        self._disconnecting.set()

    # The storage thread

    def _run_storage(self) -> None:
        while not self._stopping.is_set():
            for step in (
                self._inbox.process,
                self._report_denied,
                self._outbox.load,
                self._outbox.save,
            ):
                self._try(step)
            self._work.wait(_STORAGE_RETRY_S)
            self._work.clear()
        self._try(self._inbox.close)
        self._try(self._outbox.load)
        self._disconnecting.set()
        self._network.join(_STOP_DEADLINE_S)
        self._try(self._outbox.save)

    def _report_denied(self) -> None:
        """Unlike an outage this does not mend itself, so the owner is shown a fault."""
        if (denied := self._denied) != self._reported_denied:
            self._reported_denied = denied
            message = (
                f"the broker does not let this door write {', '.join(sorted(denied))}; "
                "mend its ACL and restart it"
            )
            self._controller.report_fault("mqtt", message if denied else None)

    # The network thread

    def _run_network(self) -> None:
        retry_s = FIRST_RETRY_S
        while not self._disconnecting.is_set():
            try:
                with self._connection() as connection:
                    retry_s = FIRST_RETRY_S
                    self._serve(connection)
            except BrokerError as error:
                self._health.failed(error)
            except Exception as error:  # paho raises what it likes at a garbled packet
                logger.exception("The MQTT connection failed, and will be made again")
                message = f"The MQTT connection failed ({error!r}). Check `host` and `port`."
                self._health.failed(BrokerError(message))
            self._disconnecting.wait(retry_s)
            retry_s = min(2 * retry_s, LONGEST_RETRY_S)

    def _connection(self) -> Connection:
        return Connection(
            self._settings,
            self._credentials,
            client_id=f"softer-{self._settings.door}",
            will=(self._topics.availability, OFFLINE),
            receive=self._receive,
        )

    def _serve(self, connection: Connection) -> None:
        def send(event: Event, late: bool) -> Ack:
            payload = event_payload(event, self._settings.door, late=late)
            return self._publish(connection, self._topics.event, payload)

        def deliver() -> None:
            if self._outbox.deliver(send):
                self._work.set()

        self._health.connected()
        self._retained.clear()
        self._outbox.reconnected()
        problem = self._subscribe(connection)
        while True:
            last = self._disconnecting.is_set()  # one more round, for the last events
            self._health.working(problem)
            self._publish_retained(connection)
            self._try(deliver)
            if last:
                return
            connection.poll(POLL_S)

    def _subscribe(self, connection: Connection) -> str | None:
        """Return what keeps commands from the door, if anything."""
        problem, topics = self._subscribe_to_orders(connection), self._topics
        for topic in (topics.command, topics.start, topics.home_assistant_status):
            if not connection.subscribe(topic):
                self._warn_once(_unreadable(topic))
                if topic == topics.command:  # an owner may have no use for the others
                    problem = _unreadable(topic)
        return problem

    def _subscribe_to_orders(self, connection: Connection) -> str | None:
        """A broker may deny a topic by closing the connection. One then goes without orders."""
        topic = self._topics.orders
        closings, self._closings_at_orders = self._closings_at_orders, 0
        if closings >= _CLOSINGS_OF_DENIAL:
            return f"{_unreadable(topic)} Then restart the daemon."
        try:
            if not connection.subscribe(topic, retain_as_published=False):
                self._warn_once(_unreadable(topic))
        except Disconnected as error:
            self._closings_at_orders = closings + 1
            raise BrokerError(str(error)) from error  # which is no sign of an eviction
        return None

    def _publish_retained(self, connection: Connection) -> None:
        status = self._controller.status()
        discovery = discovery_payload(
            self._settings,
            has_strike=status.locked is not None,
            has_contact=status.open is not None,
        )
        # Availability comes last, so that the state from before an outage never shows as current.
        for topic, payload in (
            (self._topics.discovery, discovery),
            (self._topics.state, state_payload(status)),
            (self._topics.availability, ONLINE),
        ):
            if self._retained.get(topic) != payload:
                self._retained[topic] = payload
                if self._publish(connection, topic, payload, retain=True) is Ack.FAILED:
                    self._retained.pop(topic, None)

    def _publish(
        self, connection: Connection, topic: str, payload: str, retain: bool = False
    ) -> Ack:
        ack = connection.publish(topic, payload, retain)
        if ack in (Ack.NOT_AUTHORIZED, Ack.FAILED):
            self._warn_once(f"The MQTT broker did not take a message on {topic}: {ack.name}.")
        if topic != self._topics.discovery:  # which an owner without Home Assistant may deny
            denied = ack is Ack.NOT_AUTHORIZED
            self._denied = self._denied | {topic} if denied else self._denied - {topic}
        return ack

    def _receive(self, message: MQTTMessage) -> None:
        if message.topic == self._topics.home_assistant_status:
            if message.payload == ONLINE.encode():
                self._retained.clear()
        elif message.topic in (self._topics.command, self._topics.start):
            start_only = message.topic == self._topics.start
            self._inbox.receive(message.payload, retained=message.retain, start_only=start_only)
            self._work.set()
        elif topic_matches_sub(self._topics.orders, message.topic):
            self._inbox.receive_order(message.topic, message.payload, replayed=message.retain)
            self._work.set()

    # Either thread

    def _try(self, step: Callable[[], None]) -> None:
        """Only the broker may end a connection, because commands are lost without one."""
        try:
            step()
        except BrokerError:
            raise
        except SofterError as error:
            self._warn_once(f"MQTT: {error}")
        except Exception as error:
            self._warn_once(f"MQTT: {step.__name__} raised {type(error).__name__}", error)

    def _warn_once(self, message: str, error: Exception | None = None) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            logger.warning("%s", message, exc_info=error)


def _unreadable(topic: str) -> str:
    return f"The MQTT broker does not let this door read {topic}. Mend its ACL."
