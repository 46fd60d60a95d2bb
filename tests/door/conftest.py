import pytest

from softer.identity.speaker.engines import load_engine
from softer.store.store import Store
from tests.support.closed_loop import RESIDENT, ClosedLoop
from tests.support.door import ScriptedDoor
from tests.support.enrolled import commission
from tests.support.simulated import seed_challenges


@pytest.fixture
def door(tmp_path):
    door = ScriptedDoor(tmp_path)
    door.enroll("resident")
    yield door
    door.store.close()


@pytest.fixture(scope="session")
def commissioned(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("state"), create=True) as store:
        commission(store, load_engine("supervector"), RESIDENT)
    return store.path.read_bytes()


@pytest.fixture
def resident_store(commissioned, tmp_path, monkeypatch):
    seed_challenges(monkeypatch)
    (tmp_path / "softer.db").write_bytes(commissioned)
    with Store(tmp_path) as store:
        yield store


@pytest.fixture
def loop(resident_store):
    return ClosedLoop(resident_store)
