from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softer.errors import Fault
from softer.identity.serialization import pack, unpack


@dataclass(frozen=True)
class Inner:
    values: np.ndarray
    count: int


@dataclass(frozen=True)
class Outer:
    label: str
    present: Inner | None
    absent: Inner | None


PACKED = pack(Outer("é", Inner(np.arange(6, dtype=np.float32).reshape(2, 3), 7), None))


def assert_whole(record):
    assert (record.label, record.present.count, record.absent) == ("é", 7, None)
    assert record.present.values.dtype == np.float32
    assert record.present.values.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_a_record_comes_back_whole():
    assert_whole(unpack(Outer, PACKED))


@given(st.integers(0, len(PACKED) - 1), st.integers(1, 255))
def test_a_damaged_byte_is_a_fault_and_never_another_value(place, change):
    damaged = bytearray(PACKED)
    damaged[place] ^= change
    with pytest.raises(Fault, match="damaged"):
        unpack(Outer, bytes(damaged))


def test_objects_are_never_pickled():
    with pytest.raises(ValueError, match="pickle"):
        pack(Inner(np.array([{}]), 1))
