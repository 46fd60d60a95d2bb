"""What `softer doctor` asks of the broker."""

from softer.errors import Fault
from softer.links.mqtt.connection import Ack, Connection, Credentials, Rejected
from softer.links.mqtt.messages import Topics
from softer.links.mqtt.settings import MqttSettings
from softer.links.mqtt.tls import tls_context


def check_broker(settings: MqttSettings) -> None:
    """Raise a `SofterError` with the remedy unless the broker serves this door and guards it.

    Safe beside a running door: it uses another client id, and the door ignores empty commands.
    """
    with Connection(settings, Credentials.load(settings)):
        pass
    # A broker with an ACL and no password file takes any name on trust, the door's included.
    for username in {None, settings.username}:
        if _stranger_may_command(settings, username):
            remedy = (
                "Give its listener `require_certificate true`."
                if settings.cert_file
                else "Give it a password file and `allow_anonymous false`, and give the door a "
                "`username`."
            )
            raise Fault(
                f"The MQTT broker lets anyone publish to {Topics(settings).command}. {remedy}"
            )


def _stranger_may_command(settings: MqttSettings, username: str | None) -> bool:
    """A stranger has neither the door's password nor its certificate."""
    credentials = Credentials(username, None, tls_context(settings, anonymous=True))
    try:
        with Connection(settings, credentials) as stranger:
            return stranger.publish(Topics(settings).command, "") is not Ack.NOT_AUTHORIZED
    except Rejected:
        return False
