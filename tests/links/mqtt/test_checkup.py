import pytest

from softer.errors import SofterError
from softer.links.mqtt.checkup import check_broker
from tests.support.mosquitto import Broker, Peer


def test_a_guarded_broker_passes_and_the_running_door_is_not_disturbed(broker, door):
    settings = broker.settings(username="front")
    with Peer(broker, "homeassistant") as peer, door.linked(settings):
        peer.wait_for("online")
        check_broker(settings)
        peer.publish("softer/front/command", "")
        assert peer.payloads("softer/front/availability") == [b"online"]


@pytest.mark.parametrize("users", [[], ["front"]])
def test_a_broker_that_lets_anyone_publish_is_named(tmp_path, users):
    with (
        Broker(tmp_path, users=users, anonymous=True) as broker,
        pytest.raises(SofterError, match="lets anyone publish to softer/front/command"),
    ):
        check_broker(broker.settings(username="front"))


def test_an_acl_without_passwords_guards_nothing(tmp_path):
    acl = tmp_path / "acl"
    acl.write_text("user front\ntopic readwrite softer/front/#\n")
    with Broker(tmp_path, acl=acl) as broker, pytest.raises(SofterError, match="lets anyone"):
        check_broker(broker.settings(username="front"))


@pytest.mark.parametrize(
    ("wrong", "remedy"),
    [
        ({"username": "unknown"}, "`username` and the password"),
        ({"username": "front", "ca_file": None}, "not trusted"),
        ({"username": "front", "ca_file": "/missing.pem"}, "missing.pem"),
        ({"username": "front", "tls": False, "ca_file": None}, "`tls`"),
    ],
)
def test_each_mistake_has_its_remedy(broker, wrong, remedy):
    with pytest.raises(SofterError, match=remedy):
        check_broker(broker.settings(**wrong))


def test_a_broker_that_is_down_is_named(broker):
    broker.stop()
    with pytest.raises(SofterError, match=f"{broker.port} cannot be reached"):
        check_broker(broker.settings(username="front"))
