import pytest

from tests.support.door import ScriptedDoor


@pytest.fixture
def door(tmp_path):
    door = ScriptedDoor(tmp_path)
    door.enroll("resident")
    yield door
    door.store.close()
