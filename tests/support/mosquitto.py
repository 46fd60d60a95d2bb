"""A real Mosquitto on loopback, and a client that keeps what it hears."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
import time

import paho.mqtt.client as paho

from softer.links.mqtt.settings import MqttSettings

PATIENCE_S = 60
_NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"


def wait_until(condition, what="the condition"):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def password_of(user):
    return f"secret of {user}"


class Authority:
    """Makes certificates by the commands in mosquitto-tls(7), though with quicker keys."""

    def __init__(self, folder, name="authority"):
        self._folder = folder
        self._name = name
        self.file = folder / f"{name}.crt"
        self._request(name, f"-x509 -days 2 -extensions v3_ca -out {name}.crt")

    def issue(self, name, days=2):
        """Return the certificate and its key."""
        self._request(name, f"-out {name}.csr")
        self.openssl(
            f"x509 -req -in {name}.csr -CA {self._name}.crt -CAkey {self._name}.key "
            f"-CAcreateserial -out {name}.crt -days {days}"
        )
        return self._folder / f"{name}.crt", self._folder / f"{name}.key"

    def openssl(self, arguments):
        command = ["openssl", *arguments.split()]
        subprocess.run(command, cwd=self._folder, check=True, capture_output=True)

    def _request(self, name, more):
        self.openssl(f"req -new {_NEW_KEY} -subj /CN={name} -keyout {name}.key {more}")


class Broker:
    """Use as a context manager. With `users`, it takes nobody else unless `anonymous` is set.

    `more` holds further lines for its listener.
    """

    def __init__(self, folder, *, users=(), anonymous=False, tls=False, acl=None, more=()):
        self.folder = folder / "mosquitto"
        self.folder.mkdir()
        self.ca_file = self.folder / "certificate.pem" if tls else None
        # A bound port is given to no other test while the broker is down. Both sides reuse the
        # address, which Linux permits as long as only one of them listens.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]
        self.process = None

        lines = [
            f"user {getpass.getuser()}",
            f"allow_anonymous {'true' if anonymous or not users else 'false'}",
            "persistence true",
            f"persistence_location {self.folder}/",
            "max_queued_messages 20000",
            "set_tcp_nodelay true",
            f"listener {self.port} 127.0.0.1",
            *more,
        ]
        if users:
            passwords = self.folder / "passwords"
            passwords.write_text("".join(f"{user}:{password_of(user)}\n" for user in users))
            subprocess.run(["mosquitto_passwd", "-U", passwords], check=True, capture_output=True)
            lines.append(f"password_file {passwords}")
        if acl:
            lines.append(f"acl_file {shutil.copy(acl, self.folder)}")
        if tls:
            key = self.folder / "key.pem"
            request = f"openssl req -x509 {_NEW_KEY}"
            subject = ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"]
            files = ["-keyout", key, "-out", self.ca_file]
            subprocess.run([*request.split(), *subject, *files], check=True, capture_output=True)
            lines += [f"certfile {self.ca_file}", f"keyfile {key}"]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._reservation.close()

    def start(self):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "Mosquitto is not installed"
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [program, "-c", self.folder / "mosquitto.conf"], stdout=log, stderr=log
            )
        wait_until(self._listening, "Mosquitto to listen")

    def stop(self):
        """Stop in good order, saving retained messages and sessions."""
        self.process.terminate()
        self.process.wait()

    def _listening(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def settings(self, door="front", username=None, **more):
        """What a door needs to reach this broker."""
        values = {"host": "127.0.0.1", "port": self.port, "door": door}
        values |= {"tls": self.ca_file is not None, "ca_file": self.ca_file}
        if username:
            password_file = self.folder / f"{username}.password"
            password_file.write_text(password_of(username) + "\n")
            values |= {"username": username, "password_file": password_file}
        return MqttSettings(**values | more)


class Peer:
    """Another client of the broker, subscribed to `topic` on entry and across restarts."""

    def __init__(self, broker, username=None, topic="#", session=""):
        self.messages = []
        self._subscribed = threading.Event()
        self._client = client = paho.Client(
            paho.CallbackAPIVersion.VERSION2, session, clean_session=not session
        )
        if username:
            client.username_pw_set(username, password_of(username))
        if broker.ca_file:
            client.tls_set(str(broker.ca_file))
        client.reconnect_delay_set(1, 1)
        client.on_connect = lambda *_: client.subscribe(topic, qos=1)
        client.on_subscribe = lambda *_: self._subscribed.set()
        client.on_message = lambda _client, _data, message: self.messages.append(message)
        client.connect_async("127.0.0.1", broker.port)

    def __enter__(self):
        self._client.loop_start()
        assert self._subscribed.wait(PATIENCE_S), "could not subscribe"
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic, payload, retain=False, wait=True):
        sent = self._client.publish(topic, payload, qos=1, retain=retain)
        if wait:
            wait_until(lambda: sent.rc or sent.is_published(), "the broker's acknowledgement")

    def payloads(self, topic):
        return [message.payload for message in self.messages[:] if message.topic == topic]

    def events(self, door="front"):
        return [json.loads(payload) for payload in self.payloads(f"softer/{door}/event")]

    def state(self, door="front"):
        return json.loads(wait_until(lambda: self.payloads(f"softer/{door}/state"), "state")[-1])

    def wait_for(self, availability, door="front"):
        topic = f"softer/{door}/availability"
        wait_until(lambda: self.payloads(topic)[-1:] == [availability.encode()], availability)
