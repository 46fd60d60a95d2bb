"""`softer commission` against the real daemon at a simulated door."""

import json
import shutil
import stat
from contextlib import contextmanager

import pytest
import soundfile

from softer.app.config import Config, VoiceSettings
from softer.door.events import Kind
from softer.door.policy import Policy
from softer.errors import Fault
from softer.identity.serialization import pack
from softer_tools.simulation.remote import RemoteOperator, SendVisitor
from softer_tools.simulation.running import RunningDoor
from tests.support.door import person
from tests.support.owner import softer
from tests.support.simulated import bench, no_periodic_self_test, seed_challenges
from tests.support.voices import template


@contextmanager
def simulated_door(folder, enrolled=("john",), **policy):
    config = Config(voice=VoiceSettings(engine="supervector"), door=Policy(**policy))
    with pytest.MonkeyPatch.context() as monkeypatch:
        seed_challenges(monkeypatch)
        no_periodic_self_test(monkeypatch)
        monkeypatch.chdir(folder)
        with RunningDoor(folder, config, bench()) as running:
            for name in enrolled:
                running.daemon.store.put_person(person(name), pack(template(name)))
            monkeypatch.setenv("SOFTER_SOCKET", str(running.config.folders.control_socket))
            yield running


@pytest.fixture(scope="module")
def commissioned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("door")
    with simulated_door(folder, ("john", "ljspeech")) as running:
        result = softer("commission", "JOHN", "--simulated", "--save", "kept", typed="y\n")
        return folder, result, running.pins.pulses, running.daemon.store.events()


@pytest.fixture
def kept(commissioned, tmp_path):
    return shutil.copytree(commissioned[0] / "kept", tmp_path / "kept")


def test_a_good_door_is_fit_stays_locked_and_logs_what_left_it(commissioned):
    folder, result, pulses, events = commissioned
    assert "This door is fit" in result.out
    assert "-10.0 for the loudspeaker alone" in result.out
    assert pulses == 0
    assert [(e.kind, e.person) for e in events if e.person] == [
        (Kind.RECORDED, "john"),
        (Kind.EXPORTED, "john"),
    ]
    (page,) = folder.glob("commissioning-local-*.html")
    assert page.read_text().count("loudspeaker, far") == 4
    assert stat.S_IMODE((folder / "kept").stat().st_mode) == 0o700


def test_the_recordings_replay_to_the_same_decisions_and_margins_with_no_door(kept):
    saved = json.loads((kept / "commissioning.json").read_text())["trials"]
    replayed = softer("verify", kept, "--json", expect=1).json
    assert len(replayed) == len(saved) == 12
    for trial, again in zip(saved, replayed, strict=True):
        assert again["reason"] == again["at_door"] == trial["decision"]["reason"]
        assert again["scores"] == pytest.approx(trial["decision"]["scores"], abs=1e-4)


def test_a_replay_decides_on_the_sound_and_not_on_what_was_saved(kept):
    answer = kept / "01-level-answer.wav"
    samples, rate_hz = soundfile.read(answer)
    soundfile.write(answer, samples[:, ::-1], rate_hz, "FLOAT")
    out = softer("verify", kept, expect=1).out
    assert "At the door it was admitted." in out
    assert "11 of 12 decisions are the same" in out


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("commissioning.json", b'{"softer_commissioning": 2}'),
        ("template.bin", b"nonsense"),
        ("bank.npz", b""),
        ("01-level-echo.wav", b"RIFF"),
        ("01-level-ambient.wav", None),
        ("commissioning.json", None),
    ],
)
def test_a_damaged_folder_is_named_and_nothing_is_accepted(kept, file, content):
    (kept / file).unlink() if content is None else (kept / file).write_bytes(content)
    result = softer("verify", kept, expect=2)
    assert file in result.err
    assert not result.out


@pytest.mark.parametrize("option", [("--distance", 20), ("--person", "john"), ("other.wav",)])
def test_a_folder_with_its_own_template_never_passes_for_a_file(kept, option):
    assert "is a folder" in softer("verify", kept, *option, expect=2).err


def test_nothing_is_recorded_without_a_speaker_consent_or_an_empty_folder(tmp_path):
    with simulated_door(tmp_path, enrolled=()) as running:
        assert "softer enroll" in softer("commission", "--simulated", expect=2).err
        running.daemon.store.put_person(person("john"), pack(template("john")))
        assert "nobody" in softer("commission", "nobody", "--simulated", expect=2).err
        softer("commission", "--simulated", "--save", "kept", typed="n\n", expect=1)
        assert not (tmp_path / "kept").exists()
        taken = softer("commission", "--simulated", "--save", tmp_path, "--consent", expect=2)
        assert "holds other files" in taken.err
        assert not running.daemon.store.events(kinds=[Kind.RECORDED, Kind.EXPORTED])


def test_a_late_arrival_is_waited_for_and_a_fault_loses_no_answer(tmp_path, monkeypatch):
    stage, arrivals = RemoteOperator.stage, []

    def late(operator, step):
        if step.name == "low":
            raise Fault("the connection was lost")
        return True

    monkeypatch.setattr(RemoteOperator, "stage", late)
    monkeypatch.setattr(RemoteOperator, "again", lambda *s: arrivals.append(s) or stage(*s))
    with simulated_door(tmp_path):
        out = softer("commission", "--simulated", "--save", "kept", "--consent", expect=1).out
    assert (len(arrivals), out.count("refused: no_face"), out.count("  admitted")) == (1, 4, 2)
    assert "stopped early: the connection was lost" in out
    assert "Refused at" not in out
    assert "2 of 2 decisions are the same" in softer("verify", tmp_path / "kept").out


def test_a_field_check_that_only_reports_shows_in_status_and_the_log(tmp_path, monkeypatch):
    monkeypatch.setattr("softer.identity.field.field_check.margin", lambda *_: -1.0)
    with simulated_door(tmp_path, field_check="report") as running:
        assert "not enforced   field: report" in softer("door", "status").out
        assert "field: report" in softer("doctor", expect=None).out
        assert running.send(SendVisitor("john", 0.2, height_m=0)).pulsed
        assert "the field check would have refused it" in softer("log").out
