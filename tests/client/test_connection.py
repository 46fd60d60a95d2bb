import pytest

from tests.support.owner import softer


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["people", "list"], "no daemon answers"),
        (["--door=-oProxyCommand=true", "people", "list"], "--door takes"),
        (["--door", "pi@door;true", "people", "list"], "--door takes"),
        (["--door", "", "people", "list"], "--door takes"),
        (["--door", "a", "--state", "b", "people", "list"], "not both"),
        (["--door", "a", "--door", "b", "door", "unlock"], "one door at a time"),
        (["--state", __file__, "people", "list"], "is a file"),
    ],
)
def test_a_bad_choice_of_door_is_explained(words, cause, tmp_path, monkeypatch):
    monkeypatch.setenv("SOFTER_SOCKET", str(tmp_path / "absent"))
    monkeypatch.setenv("PATH", "")  # no ssh, whatever happens
    assert cause in softer(*words, expect=2).err


def test_a_folder_has_no_strike(state):
    assert "needs a running door" in softer("--state", state, "door", "unlock", expect=2).err
