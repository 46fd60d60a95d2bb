import os
from pathlib import Path

import pytest
from hypothesis import settings

from softer.store import database

# Tests run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

pytest_plugins = ["tests.support.owner_fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# `make test` deals out whole files in order. One of these at the end would leave the other cores
# idle. `pytest --durations=20` shows which belong here.
_SLOW_FILES = (
    "tests/cli/test_simulate.py",
    "tests/simulation/test_real_speakers.py",
    "tests/simulation/test_demo.py",
    "tests/client/test_over_ssh.py",
    "tests/backup/test_backup.py",
    "tests/app/test_real_alsa.py",
    "tests/links/mqtt/test_link.py",
)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(_SLOW_FILES))


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings and the speaker model, which may not be redistributed."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        reason = "needs the real recordings and the speaker model in ../shared"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return folder


@pytest.fixture(scope="session")
def model_path(shared):
    return shared / "models" / "campplus-zh-en.onnx"


@pytest.fixture(autouse=True)
def own_configuration(tmp_path, monkeypatch):
    """No test sees the saved doors of whoever runs it, or leaves anything waiting for them."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "configuration"))
    monkeypatch.delenv("SUDO_USER", raising=False)


@pytest.fixture
def unsynced(monkeypatch):
    """Where no power is cut, waiting for the disk would take nine tenths of the time."""
    pragmas = (*database._PRAGMAS, "PRAGMA synchronous = OFF")
    monkeypatch.setattr(database, "_PRAGMAS", pragmas)
