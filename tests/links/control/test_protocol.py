import msgspec
import pytest

from softer.errors import BadAudio, BadInput, Damaged, Fault, NotFound
from softer.links.control.protocol import Failed, line


@pytest.mark.parametrize("kind", [BadAudio, NotFound, BadInput, Damaged, Fault])
def test_the_client_raises_the_error_that_the_door_raised(kind):
    assert type(msgspec.json.decode(line(Failed.of(kind("why"))), type=Failed).error()) is kind


def test_an_unknown_name_is_still_bad_input_on_the_wire():
    assert Failed.of(NotFound("nobody")).kind == "BadInput"
