"""The `[mqtt]` table of the configuration file."""

import os
import re
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from softer.errors import BadInput

# The commands that loosen access. Each is refused until the owner lists it under `allow`.
Loosening = Literal[
    "unlock", "open_window", "end_lockdown", "voice_on", "clear_lockout", "resume", "badge"
]

PASSWORD_CREDENTIAL = "mqtt-password"
KEY_CREDENTIAL = "mqtt-key"
CREDENTIALS = Path("/etc/softer/credentials")  # where the systemd unit loads them from

_TLS_PORT, _PLAIN_PORT = 8883, 1883  # as registered with IANA
_LONGEST_PASSWORD_BYTES = 65_535  # MQTT 5.0, section 1.5.6


class MqttSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    host: str = Field(max_length=253)
    door: str  # no default: two doors that shared one would be credited with each other's events
    site: str = "main"  # the doors that obey the same orders
    port: int | None = Field(default=None, ge=1, le=65535)
    tls: bool = True
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    username: str | None = Field(default=None, min_length=1, max_length=256)
    password_file: Path | None = None
    allow: frozenset[Loosening] = frozenset()
    discovery_prefix: str = Field(default="homeassistant", max_length=256)

    @field_validator("host")
    @classmethod
    def _check_host(cls, host: str) -> str:
        if not _is_host(host):
            raise ValueError(f"give the broker's name or address alone: {_respell(host)}")
        return host

    @field_validator("door", "site")
    @classmethod
    def _check_name(cls, name: str) -> str:
        # The characters are those that Home Assistant takes in a discovery topic.
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
            raise ValueError("use 1 to 64 ASCII letters, digits, _ and -")
        return name

    @field_validator("discovery_prefix")
    @classmethod
    def _check_prefix(cls, prefix: str) -> str:
        if not re.fullmatch(r"[\w-]+(/[\w-]+)*", prefix):
            raise ValueError("use letters, digits, _ and -, with / only between them")
        return prefix

    @field_validator("ca_file", "cert_file", "key_file", "password_file")
    @classmethod
    def _check_path(cls, path: Path | None) -> Path | None:
        if path and not path.is_absolute():
            raise ValueError("give the whole path, starting with /")
        return path

    @model_validator(mode="after")
    def _refuse_unsafe_mixtures(self) -> Self:
        if self.allow and self.username is None and self.cert_file is None:
            raise ValueError(
                "`allow` needs `username` and a password, or `cert_file`: on a broker that asks "
                "for neither, anyone on the network could send those commands"
            )
        if self.password_file and self.username is None:
            raise ValueError("`password_file` needs `username`")
        if self.key_file and self.cert_file is None:
            raise ValueError("`key_file` needs `cert_file`")
        for key in ("ca_file", "cert_file"):
            if getattr(self, key) and not self.tls:
                raise ValueError(f"`{key}` has no effect with `tls = false`: remove one of them")
        return self

    @property
    def broker_port(self) -> int:
        return self.port or (_TLS_PORT if self.tls else _PLAIN_PORT)

    @property
    def broker_address(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.broker_port}"

    @property
    def key_path(self) -> Path:
        """`key_file`, or else the unit's systemd credential."""
        return self.key_file or _credential(KEY_CREDENTIAL)

    def read_password(self) -> str | None:
        """The password from `password_file`, or else from the unit's systemd credential."""
        if self.username is None:
            return None
        path = self.password_file or _credential(PASSWORD_CREDENTIAL)
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(_LONGEST_PASSWORD_BYTES + 1)
        except (OSError, UnicodeError) as error:
            raise BadInput(f"Cannot read the MQTT password from {path}: {error}") from error
        lines = [line for line in text.split("\n") if line.strip()]
        if len(lines) != 1 or len(text.encode()) > _LONGEST_PASSWORD_BYTES:
            raise BadInput(f"{path} must hold the MQTT password alone, on one line.")
        return lines[0]


def _credential(name: str) -> Path:
    """Outside the unit, as in `softer doctor`, this is the file that systemd would have loaded."""
    return Path(os.environ.get("CREDENTIALS_DIRECTORY", CREDENTIALS)) / name


def _is_host(text: str) -> bool:
    with suppress(ValueError):
        ip_address(text)
        return re.fullmatch(r"[\w.:%-]+", text, re.ASCII) is not None  # a zone may be any text
    return re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?", text, re.ASCII) is not None


def _respell(text: str) -> str:
    """The settings that a URL or `host:port` stands for, without any password that it holds."""
    with suppress(ValueError):
        url = urlsplit(text.strip() if "://" in text else f"//{text.strip()}")
        if url.hostname and _is_host(url.hostname) and "@" not in text.partition(url.netloc)[2]:
            keys = [f'host = "{url.hostname}"']
            if url.port:
                keys.append(f"port = {url.port}")
            if url.port == _PLAIN_PORT or (url.scheme in ("mqtt", "tcp") and not url.port):
                keys.append("tls = false")
            advice = "write " + " and ".join(f"`{key}`" for key in keys)
            return advice + (" (if it has no TLS)" if "tls = false" in keys else "")
    return 'write it like `host = "broker.lan"`, with any port under `port`'
