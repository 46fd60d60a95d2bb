import pytest

from tests.support.door import DeafDoor


@pytest.fixture
def door(tmp_path):
    door = DeafDoor(tmp_path)
    door.enroll("resident")
    yield door
    door.store.close()
