"""One connection to the broker, driven by the thread that made it.

A connection is never resumed. Each starts clean with a new paho client, so the broker has no
commands queued for it, and paho has no old state queued to overwrite the new.
"""

import socket
import ssl
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Self

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from softer.errors import Fault
from softer.links.mqtt.settings import MqttSettings
from softer.links.mqtt.tls import tls_context, verification_remedy

# A broker sends the will after one and a half of these without a packet.
KEEPALIVE_S = 15
ANSWER_DEADLINE_S = 15.0
# The broker drops anything larger instead of sending it. MQTT allows 256 MB, half of a small Pi.
LARGEST_PACKET_BYTES = 64 * 1024

_NO_MATCHING_SUBSCRIBERS = 0x10  # MQTT 5.0, section 3.4.2.1
_NOT_AUTHORIZED = 0x87
_BAD_CREDENTIALS = 0x86


class BrokerError(Fault):
    """The broker cannot be reached, has gone, or has stopped answering."""


class Disconnected(BrokerError):
    """The broker closed a connection that it had accepted."""


class Rejected(BrokerError):
    """The broker is there, and does not let this client in."""


class Ack(Enum):
    """The broker's answer to a published message."""

    SUCCESS = auto()
    NO_SUBSCRIBERS = auto()
    NOT_AUTHORIZED = auto()
    FAILED = auto()


@dataclass(frozen=True)
class Credentials:
    """All that a connection needs from the disk, so that reconnecting needs nothing from it."""

    username: str | None
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None

    @classmethod
    def load(cls, settings: MqttSettings) -> Self:
        return cls(settings.username, settings.read_password(), tls_context(settings))


class Connection:
    """Any method may raise `BrokerError`, and may call `receive` while it waits."""

    def __init__(
        self,
        settings: MqttSettings,
        credentials: Credentials,
        client_id: str = "",
        will: tuple[str, str] | None = None,
        receive: Callable[[paho.MQTTMessage], None] = lambda _: None,
    ) -> None:
        self._receive = receive
        self._received: deque[paho.MQTTMessage] = deque()
        self._settings = settings
        self._broker = f"The MQTT broker at {settings.broker_address}"
        self._answers: dict[int, ReasonCode] = {}  # by packet number; 0 stands for CONNECT

        # Version 5 says why a message was not taken, and can keep the retain flag on a live one.
        self._client = client = paho.Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=paho.MQTTv5
        )
        client.username_pw_set(credentials.username, credentials.password)
        if credentials.tls:
            client.tls_set_context(credentials.tls)
        if will:
            client.will_set(*will, qos=1, retain=True)
        # The callbacks only take note, because paho does not survive an exception in one.
        note = self._answers.__setitem__
        client.on_connect = lambda _client, _data, _flags, reason, _more: note(0, reason)
        client.on_publish = lambda _client, _data, number, reason, _more: note(number, reason)
        client.on_subscribe = lambda _client, _data, number, codes, _more: note(number, codes[0])
        client.on_message = lambda _client, _data, message: self._received.append(message)

    def __enter__(self) -> Self:
        try:
            self._open()
            self._await_acceptance()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        """Leave in such a way that the broker publishes the will, as it would after a crash."""
        self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))
        if link := self._client.socket():
            link.close()

    def publish(self, topic: str, payload: str, retain: bool = False) -> Ack:
        """Send one message and wait until the broker has answered for it."""
        reason = self._answer(self._client.publish(topic, payload, qos=1, retain=retain).mid)
        if reason.is_failure:
            return Ack.NOT_AUTHORIZED if reason.value == _NOT_AUTHORIZED else Ack.FAILED
        return Ack.NO_SUBSCRIBERS if reason.value == _NO_MATCHING_SUBSCRIBERS else Ack.SUCCESS

    def subscribe(self, topic: str, *, retain_as_published: bool = True) -> bool:
        """Whether the broker agreed. Without `retain_as_published`, only replays have that flag."""
        # At most once: a command that was lost is better than one that is sent again later.
        options = SubscribeOptions(qos=0, retainAsPublished=retain_as_published)
        _, number = self._client.subscribe(topic, options=options)
        if number is None:
            raise self._disconnected()
        return not self._answer(number).is_failure

    def poll(self, timeout_s: float) -> None:
        """Wait up to `timeout_s` for one packet."""
        result = self._client.loop(timeout_s)
        while self._received:  # even a connection's last message counts
            self._receive(self._received.popleft())
        if result == paho.MQTT_ERR_KEEPALIVE:
            raise self._timed_out()
        if result != paho.MQTT_ERR_SUCCESS:
            raise self._disconnected()

    def _open(self) -> None:
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = LARGEST_PACKET_BYTES
        host, port = self._settings.host, self._settings.broker_port
        try:
            self._client.connect(host, port, KEEPALIVE_S, clean_start=True, properties=limits)
        except ssl.SSLCertVerificationError as error:
            raise BrokerError(
                f"{self._broker} has a certificate that is not trusted ({error.verify_message}). "
                + verification_remedy(error)
            ) from error
        except (ssl.SSLError, ConnectionResetError) as error:
            raise self._handshake_failed(getattr(error, "reason", None) or "") from error
        except (OSError, UnicodeError) as error:
            raise BrokerError(
                f"{self._broker} cannot be reached ({error}). Check that it is running, and "
                "`host`, `port` and `tls`."
            ) from error
        if isinstance(link := self._client.socket(), socket.socket):
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _await_acceptance(self) -> None:
        try:
            reason = self._answer(0)
        except Disconnected as error:  # TLS 1.3 judges a client only after the handshake
            raise self._dropped() from error
        if reason.value in (_NOT_AUTHORIZED, _BAD_CREDENTIALS):
            raise Rejected(f"{self._broker} refused the door. Check `username` and the password.")
        if reason.is_failure:
            raise BrokerError(f"{self._broker} refused an MQTT 5 connection: {reason}.")

    def _answer(self, number: int) -> ReasonCode:
        deadline = time.monotonic() + ANSWER_DEADLINE_S
        while number not in self._answers:
            if time.monotonic() > deadline:
                raise self._timed_out()
            try:
                self.poll(1.0)
            except BrokerError:
                if number not in self._answers:  # a refusal comes with a closed connection
                    raise
        return self._answers.pop(number)

    def _handshake_failed(self, reason: str) -> BrokerError:
        """`reason` is OpenSSL's. An alert comes from a broker that does speak TLS."""
        if "PROTOCOL_VERSION" in reason or "UNSUPPORTED_PROTOCOL" in reason:
            return BrokerError(f"{self._broker} has too old a TLS. Let it use version 1.2 or 1.3.")
        if "ALERT" in reason:
            return self._dropped()
        return BrokerError(
            f"{self._broker} does not speak TLS. Set `port` to its TLS listener, or `tls = false`."
        )

    def _dropped(self) -> Rejected:
        if not self._settings.tls:
            remedy = "It may expect TLS on this port: check `tls` and `port`."
        elif self._settings.cert_file is None:
            remedy = "It may require a client certificate: set `cert_file` and `key_file`."
        else:
            remedy = (
                "Check that `cert_file` was signed by the authority in the broker's `cafile`, "
                "and has neither expired nor been revoked."
            )
        return Rejected(f"{self._broker} closed the connection without accepting it. {remedy}")

    def _disconnected(self) -> Disconnected:
        return Disconnected(f"{self._broker} closed the connection. Its log should say why.")

    def _timed_out(self) -> BrokerError:
        return BrokerError(f"{self._broker} does not answer. Check it, and the network.")
