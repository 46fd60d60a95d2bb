import sys

import pytest

from softer.hardware import alsa
from tests.support.fake_alsa import FakeAlsa


@pytest.fixture
def card(monkeypatch):
    fake = FakeAlsa()
    monkeypatch.setitem(sys.modules, "alsaaudio", fake)
    monkeypatch.setattr(alsa, "RETRY_S", 0.01)
    monkeypatch.setattr(alsa, "STALL_S", 60.0)
    return fake
