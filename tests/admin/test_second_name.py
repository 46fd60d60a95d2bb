"""Nobody who is kept out gets in by being enrolled under another name."""

import pytest

from softer.admin import requests
from softer.admin.packing import pack_speech
from softer.errors import BadInput
from softer_tools.client.state_folder import open_folder
from softer_tools.enrollment.files import read_speech
from tests.support.owner import MAN, sentences, snapshot, softer


@pytest.fixture
def again(state, tmp_path):
    softer("--state", state, "people", "set", "man", "--suspend")
    return "--state", state, "enroll", "guest", *sentences(tmp_path, MAN), "--distance", 20


@pytest.mark.parametrize("typed", ["", "\n", "n\n"])
def test_a_matching_voice_is_not_enrolled_unconfirmed(typed, again, state):
    before = snapshot(state)
    refused = softer(*again, typed=typed, expect=2)
    assert "matches that of man (suspended)" in refused.out
    assert "--allow-similar" in refused.err
    assert snapshot(state) == before


@pytest.mark.parametrize(("option", "typed"), [(["--allow-similar"], ""), ([], "y\n")])
def test_the_owner_confirms_it_once_and_the_log_says_so(option, typed, again, state):
    softer(*again, *option, typed=typed)
    assert "confirmed not to be man" in softer("--state", state, "log", "--last", 1).out
    softer(*again, "--add")


def test_the_door_itself_requires_the_confirmation(state, tmp_path):
    with open_folder(state) as door:
        door.ask(requests.BeginEnrollment("guest"))
        for file in sentences(tmp_path, MAN):
            door.ask(requests.AddTake(pack_speech(read_speech(str(file), 0.2))))
        with pytest.raises(BadInput, match="matches that of man"):
            door.ask(requests.FinishEnrollment())


def test_an_invisible_character_does_not_make_a_second_name(state, tmp_path):
    words = ("enroll", "ma\u200bn", *sentences(tmp_path, MAN, 2), "--distance", 20)
    assert "U+200B" in softer("--state", state, *words, expect=2).err
