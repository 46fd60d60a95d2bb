"""Frozen dataclasses of arrays, text and numbers, to and from NumPy's `.npz`, without pickles."""

import dataclasses
import io
import typing
import zlib
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, TypeVar

import numpy as np

from softer.errors import Damaged, Fault

Record = TypeVar("Record")

_CHECKSUM_BYTES = 4


def stored_as(name: str) -> Any:
    """Declare a field whose name in the released format differs from its name in the code."""
    return dataclasses.field(metadata={"stored_as": name})


def pack(record: object) -> bytes:
    """The archive and then its CRC-32, which unlike the archive's own covers the names too.

    A nested field is stored as `outer.inner`, and a field that is `None` is left out.
    """
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **dict(_flatten(record, "")))
    return buffer.getvalue() + _checksum(buffer.getvalue())


def unpack(kind: type[Record], packed: bytes) -> Record:
    archive, checksum = packed[:-_CHECKSUM_BYTES], packed[-_CHECKSUM_BYTES:]
    if not archive or checksum != _checksum(archive):
        raise Damaged(f"a stored {kind.__name__} is damaged; restore a backup")
    with np.load(io.BytesIO(archive), allow_pickle=False) as arrays:
        try:
            return _build(kind, arrays, "")
        except KeyError as error:
            raise Fault(f"a stored {kind.__name__} is from another release of Softer") from error


def _checksum(archive: bytes) -> bytes:
    return zlib.crc32(archive).to_bytes(_CHECKSUM_BYTES)


def _stored_name(field: dataclasses.Field[Any]) -> str:
    return str(field.metadata.get("stored_as", field.name))


def _flatten(record: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for field in dataclasses.fields(record):
        value = getattr(record, field.name)
        if dataclasses.is_dataclass(value):
            yield from _flatten(value, f"{prefix}{_stored_name(field)}.")
        elif value is not None:
            yield prefix + _stored_name(field), value


@cache
def _field_types(kind: Any) -> list[tuple[dataclasses.Field[Any], Any, bool]]:
    """Each field, its type, and whether it may be `None`."""
    hints = typing.get_type_hints(kind)
    found = []
    for field in dataclasses.fields(kind):
        hint = hints[field.name]
        optional = type(None) in typing.get_args(hint)
        found.append((field, typing.get_args(hint)[0] if optional else hint, optional))
    return found


def _build(kind: type[Record], arrays: Mapping[str, Any], prefix: str) -> Record:
    values: dict[str, Any] = {}
    for field, hint, optional in _field_types(kind):  # type: ignore[arg-type]
        name, key = field.name, prefix + _stored_name(field)
        if optional and not any(each == key or each.startswith(f"{key}.") for each in arrays):
            values[name] = None
        elif dataclasses.is_dataclass(hint):
            values[name] = _build(typing.cast(type, hint), arrays, f"{key}.")
        else:
            values[name] = arrays[key].item() if hint in (str, int, float, bool) else arrays[key]
    return kind(**values)
