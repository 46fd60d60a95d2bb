import shutil

import pytest

from tests.support.doors import FolderDoor
from tests.support.owner import (
    MAN,
    WOMAN,
    digit_files,
    heard,
    running_door,
    sentences,
    softer,
    write,
)


@pytest.fixture(scope="session")
def enrolled(tmp_path_factory):
    """A state folder where "woman" has digits and "man" has none. Tests work on copies."""
    folder = tmp_path_factory.mktemp("enrolled")
    state, options = folder / "state", ("--distance", 20, "--engine", "supervector")
    hers = [*sentences(folder, WOMAN, 10), *digit_files(folder, WOMAN)]
    softer("--state", state, "enroll", "woman", *hers, *options)
    softer("--state", state, "enroll", "man", *sentences(folder, MAN, 10), *options)
    return state


@pytest.fixture
def state(enrolled, tmp_path):
    return shutil.copytree(enrolled, tmp_path / "state")


@pytest.fixture
def answer(tmp_path):
    """A file of a voice saying 38150."""
    return lambda voice: write(tmp_path / f"{voice}.wav", heard(voice, "38150"))


@pytest.fixture
def door(state, monkeypatch):
    """A running door with those people, where commands without options find it."""
    with running_door(state) as running:
        monkeypatch.setenv("SOFTER_SOCKET", str(running.socket))
        yield running


@pytest.fixture
def passphrase(tmp_path):
    (tmp_path / "passphrase").write_text("four words of crème\n", "utf-8")
    return "--passphrase-file", tmp_path / "passphrase"


@pytest.fixture
def folders(tmp_path, unsynced):
    """Three calibrated state folders with nobody in them."""
    return [FolderDoor.at(tmp_path / name) for name in ("front", "back", "lab")]
