import re

import pytest
from pydantic import ValidationError

from softer.app import config
from softer.errors import BadInput
from softer.links.mqtt.settings import MqttSettings


def settings(**values):
    return MqttSettings(**{"host": "127.0.0.1", "door": "front"} | values)


def test_by_default_the_link_is_encrypted_and_loosens_nothing():
    assert (settings().tls, settings().broker_port, settings().allow) == (True, 8883, set())
    assert settings(tls=False).broker_port == 1883


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"allow": ["unlock"]}, "username"),
        ({"allow": ["everything"], "username": "front"}, "allow"),
        ({"password": "in the clear"}, "password"),
        ({"tls": False, "ca_file": "/ca.pem"}, "ca_file"),
        ({"tls": False, "cert_file": "/door.crt"}, "`cert_file` has no effect"),
        ({"key_file": "/door.key"}, "needs `cert_file`"),
        ({"discovery_prefix": "a" * 70_000}, "discovery_prefix"),
        *[({"door": name}, "door") for name in ("", "a/b", "#", "+", "{{ 1 }}", "front\n")],
    ],
)
def test_an_unsafe_setting_is_refused_by_name(values, named):
    with pytest.raises(ValidationError, match=named):
        settings(**values)


@pytest.mark.parametrize("saved", ["pä ss ", "pä ss \n", "pä ss \r\n \r\n", "\ufeffpä ss \r\n"])
def test_the_password_comes_from_the_credential_however_it_was_saved(tmp_path, monkeypatch, saved):
    (tmp_path / "mqtt-password").write_bytes(saved.encode())
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert settings(username="front").read_password() == "pä ss "


@pytest.mark.parametrize(
    "saved",
    [None, b"", b"\n", b"one\ntwo\n", b"x" * 70_000, "secret".encode("utf-16")],
    ids=lambda saved: repr(saved)[:20],
)
def test_a_user_without_a_usable_password_is_refused(tmp_path, saved):
    path = tmp_path / "password"
    if saved is not None:
        path.write_bytes(saved)
    with pytest.raises(BadInput, match="MQTT password"):
        settings(username="front", password_file=path).read_password()


@pytest.mark.parametrize(
    ("host", "advice"),
    [
        ("broker:1883", '`host = "broker"` and `port = 1883` and `tls = false`'),
        ("192.0.2.7:8883", '`host = "192.0.2.7"` and `port = 8883`'),
        ("mqtt://broker", '`host = "broker"` and `tls = false`'),
        ("mqtts://door:swordfish@broker:8884/", '`host = "broker"` and `port = 8884`'),
        ("[::1]:8883", '`host = "::1"` and `port = 8883`'),
        ("[::1]", '`host = "::1"`'),
        (" broker ", '`host = "broker"`'),
        *[
            (host, 'like `host = "broker.lan"`')
            for host in ("", "a..b", "a b", "a\0", "broker:mqtt", "::1%\0", "swordfish/x@broker")
        ],
    ],
)
def test_a_host_that_is_more_than_a_name_gets_what_to_write(host, advice):
    with pytest.raises(ValidationError, match=re.escape(advice)) as refusal:
        settings(host=host)
    assert "swordfish" not in refusal.value.errors()[0]["msg"]


@pytest.mark.parametrize(
    "host", ["::1", "2001:db8::1883", "fe80::1%wlan0", "core_mqtt", "a-1.lan."]
)
def test_names_and_ipv6_addresses_are_hosts(host):
    assert settings(host=host).host == host


@pytest.mark.parametrize("key", ["ca_file", "cert_file", "key_file", "password_file"])
@pytest.mark.parametrize(
    ("path", "cause"),
    [("a.pem", "whole path"), ("~/a", "whole path"), ("", "whole path"), (r"/\u0000", "control")],
)
def test_a_path_that_the_daemon_could_not_open_is_refused(tmp_path, key, path, cause):
    values = {"host": "broker", "door": "a", "username": "a", "cert_file": "/a.crt", key: path}
    file = tmp_path / "softer.toml"
    file.write_text("[mqtt]\n" + "".join(f'{name} = "{text}"\n' for name, text in values.items()))
    with pytest.raises(BadInput, match=f"mqtt.{key}: .*{cause}"):
        config.load(file)
