"""TLS against a real Mosquitto, with certificates made as its manual says."""

import socket
import ssl
from contextlib import contextmanager

import pytest

from softer.door.status import CONNECTED
from softer.errors import SofterError
from softer.links.mqtt.checkup import check_broker
from softer.links.mqtt.connection import Connection, Credentials
from tests.support.mosquitto import Authority, Broker, wait_until

HOST = "broker.test"
REQUIRED = ["require_certificate true", "use_identity_as_username true"]


@pytest.fixture(autouse=True)
def every_name_is_loopback(monkeypatch):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *more: resolve("127.0.0.1", *more))


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@contextmanager
def serving(authority, *more, days=2, **options):
    """Yield a function that makes a door's settings for the broker."""
    certificate, key = authority.issue(HOST, days)
    files = [f"cafile {authority.file}", f"certfile {certificate}", f"keyfile {key}"]
    right = {"host": HOST, "tls": True, "ca_file": authority.file}
    with Broker(authority.file.parent, more=[*files, *more], **options) as broker:
        yield lambda **values: broker.settings(**right | values)


def identity(authority, days=2):
    return dict(zip(("cert_file", "key_file"), authority.issue("front", days), strict=True))


def test_mosquittos_own_recipe_is_trusted_under_the_defaults_of_python_3_13(authority, monkeypatch):
    create = ssl.create_default_context

    def create_strict(**options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    monkeypatch.setattr(ssl, "create_default_context", create_strict)
    with serving(authority, users=["front"]) as settings:
        check_broker(settings(username="front"))


def test_each_fault_of_the_brokers_certificate_has_its_own_remedy(authority, tmp_path):
    with serving(authority) as settings:
        for wrong, remedy in [
            ({"ca_file": Authority(tmp_path, "another").file}, "Set `ca_file` to the authority"),
            ({"ca_file": None}, "Set `ca_file` to the authority"),
            ({"ca_file": tmp_path / "authority.key"}, "holds no PEM certificate"),
            ({"host": "other.test"}, "Set `host` to a name on the certificate"),
            ({"host": "127.0.0.1"}, "Set `host` to a name on the certificate"),
            ({"tls": False, "ca_file": None}, "may expect TLS"),
        ]:
            with pytest.raises(SofterError, match=remedy):
                check_broker(settings(**wrong))


def test_an_expired_certificate_is_not_blamed_on_the_settings(authority):
    with serving(authority, days=-1) as settings, pytest.raises(SofterError, match="Renew"):
        check_broker(settings())


def test_a_port_without_tls_is_named(tmp_path):
    with Broker(tmp_path) as broker, pytest.raises(SofterError, match="does not speak TLS"):
        check_broker(broker.settings(tls=True))


def test_a_client_certificate_is_enough_to_connect_and_to_allow_commands(authority, door):
    with serving(authority, *REQUIRED) as settings:
        own = settings(allow=["unlock"], **identity(authority))
        check_broker(own)  # which would fail if its stranger showed the certificate
        with door.linked(own), Connection(own, Credentials.load(own)) as sender:
            wait_until(lambda: door.controller.status().broker == CONNECTED)
            command = f'{{"command": "unlock", "sent_at": {door.clock.now().timestamp()}}}'
            sender.publish("softer/front/command", command)
            wait_until(lambda: door.lock.releases == 1)


def test_the_key_comes_from_the_units_credential_by_default(authority, tmp_path, monkeypatch):
    certificate, key = authority.issue("front")
    key.rename(tmp_path / "mqtt-key")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    with serving(authority, *REQUIRED) as settings:
        check_broker(settings(cert_file=certificate))


def test_a_broker_that_does_not_ask_for_the_certificate_is_named(authority):
    with serving(authority) as settings, pytest.raises(SofterError, match="require_certificate"):
        check_broker(settings(**identity(authority)))


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_missing_foreign_or_expired_client_certificate_is_named(
    authority, tmp_path, monkeypatch, version
):
    """Version 1.2 refuses within the handshake, and 1.3 after it."""
    create = ssl.create_default_context

    def create_capped(**options):
        context = create(**options)
        context.maximum_version = version
        return context

    monkeypatch.setattr(ssl, "create_default_context", create_capped)
    with serving(authority, *REQUIRED) as settings:
        check_broker(settings(**identity(authority)))
        with pytest.raises(SofterError, match="require a client certificate"):
            check_broker(settings())
        for signer, days in ((Authority(tmp_path, "another"), 2), (authority, -1)):
            with pytest.raises(SofterError, match="`cert_file` was signed by the authority"):
                check_broker(settings(**identity(signer, days)))


def test_a_key_that_cannot_be_used_is_named(authority, tmp_path):
    own = identity(authority)
    authority.openssl("pkey -in front.key -des3 -passout pass:secret -out encrypted.key")
    (tmp_path / "empty.key").write_text("\n")  # what the unit supplies for a missing file
    with serving(authority, *REQUIRED) as settings:
        for name, remedy in [
            ("encrypted.key", "has a passphrase"),
            ("authority.key", "belongs to another certificate"),
            ("empty.key", "Put the key in /etc/softer/credentials/mqtt-key"),
            ("absent.key", "No such file"),
        ]:
            with pytest.raises(SofterError, match=remedy):
                check_broker(settings(**own | {"key_file": tmp_path / name}))
