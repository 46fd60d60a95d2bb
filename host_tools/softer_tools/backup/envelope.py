"""Authenticated encryption under a passphrase. docs/reference/formats.md has the layout."""

import os
import struct
import unicodedata

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from softer.errors import BadInput

_MAGIC = b"softer backup\n"
_VERSION = 1
_HEADER = struct.Struct(f">{len(_MAGIC)}sH16s12s")  # magic, version, salt, nonce
HEADER_BYTES = _HEADER.size


def seal(contents: bytes, passphrase: str) -> bytes:
    salt, nonce = os.urandom(16), os.urandom(12)
    header = _HEADER.pack(_MAGIC, _VERSION, salt, nonce)
    return header + _cipher(passphrase, salt).encrypt(nonce, contents, header)


def check_header(sealed: bytes) -> None:
    """Refuse what no passphrase could open."""
    if len(sealed) < HEADER_BYTES or not sealed.startswith(_MAGIC):
        raise BadInput("not a Softer backup")
    if (version := _HEADER.unpack_from(sealed)[1]) != _VERSION:
        raise BadInput(f"a backup of format {version}, and this release reads {_VERSION}; upgrade")


def unseal(sealed: bytes, passphrase: str) -> bytes:
    check_header(sealed)
    _, _, salt, nonce = _HEADER.unpack_from(sealed)
    header, body = sealed[:HEADER_BYTES], memoryview(sealed)[HEADER_BYTES:]
    try:
        return _cipher(passphrase, salt).decrypt(nonce, body, header)
    except InvalidTag as error:
        raise BadInput("wrong passphrase, or the backup is damaged") from error


def _cipher(passphrase: str, salt: bytes) -> ChaCha20Poly1305:
    # The second option of RFC 9106, section 4: its 64 MiB fit on a Pi Zero beside the daemon.
    stretch = Argon2id(salt=salt, length=32, iterations=3, lanes=4, memory_cost=64 * 1024)
    # Keyboards differ in how they compose an accent.
    typed = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
    return ChaCha20Poly1305(stretch.derive(typed))
