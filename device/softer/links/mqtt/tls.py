"""TLS to the broker, and what to tell the owner when it fails."""

import ssl
from typing import NoReturn

from softer.errors import BadInput
from softer.links.mqtt.settings import CREDENTIALS, KEY_CREDENTIAL, MqttSettings

# By the X509_V_ERR codes in OpenSSL's x509_vfy.h.
_REMEDIES = {
    (9,): "Set this machine's clock, or that of the machine that made the certificate.",
    (10,): "Renew the broker's certificate or its authority's, or set this machine's clock.",
    (62, 64): (
        "Set `host` to a name on the certificate. An address counts only as a subjectAltName."
    ),
    (2, 7, 18, 19, 20, 21): (
        "Set `ca_file` to the authority that signed it, whose subject must differ from the "
        "broker's, and restart the daemon."
    ),
    (66, 67, 68): "Make it again, with SHA-256 and keys of at least 2,048 bits.",
}


def tls_context(settings: MqttSettings, *, anonymous: bool = False) -> ssl.SSLContext | None:
    """Raise `BadInput` for a file that cannot be used. If `anonymous`, present no certificate."""
    if not settings.tls:
        return None
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except ssl.SSLError as error:
        raise BadInput(f"`ca_file` {settings.ca_file} holds no PEM certificate.") from error
    except (OSError, UnicodeError) as error:
        raise BadInput(f"Cannot read `ca_file` {settings.ca_file}: {error}.") from error
    # Python 3.13 also demands the extensions of RFC 5280, which certificates made by the recipe
    # in mosquitto-tls(7) lack. The signatures, dates and host name are checked regardless.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if not anonymous:
        _load_client_certificate(context, settings)
    return context


def verification_remedy(error: ssl.SSLCertVerificationError) -> str:
    remedies = (remedy for codes, remedy in _REMEDIES.items() if error.verify_code in codes)
    return next(remedies, "Make the broker's certificate again, as mosquitto-tls(7) describes.")


def _load_client_certificate(context: ssl.SSLContext, settings: MqttSettings) -> None:
    certificate, key = settings.cert_file, settings.key_path
    if certificate is None:
        return
    key_advice = (
        f"Put the key in {CREDENTIALS / KEY_CREDENTIAL}, or set `key_file` to a file outside "
        "/home that the user softer may read, and restart the daemon."
    )

    def refuse_passphrase() -> NoReturn:  # OpenSSL would wait for one at the terminal
        raise BadInput(
            f"The MQTT client key {key} has a passphrase, which the door cannot type. "
            "Make a copy without it: `openssl pkey -in OLD -out NEW`."
        )

    try:
        context.load_cert_chain(certificate, key, password=refuse_passphrase)
    except (OSError, UnicodeError) as error:
        raise BadInput(
            f"Cannot use `cert_file` {certificate} with the key {key}: {_cause(error)}. "
            + key_advice
        ) from error


def _cause(error: Exception) -> str:
    if not isinstance(error, ssl.SSLError):
        return str(error)
    if error.reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
        return "the key belongs to another certificate"
    return f"they must be a PEM certificate and its PEM key, but OpenSSL says {error}"
