import shutil
import stat

import numpy as np
import pytest

from softer.audio.sound import Sound
from softer_tools.evaluation.corpus import read_voice
from tests.support.owner import (
    MAN,
    STRANGER,
    digit_files,
    heard,
    running_door,
    sentences,
    snapshot,
    softer,
    write,
)
from tests.support.simulated import bench

QUICK = ("--distance", 20, "--engine", "supervector")
BAD = {
    "mono": lambda good: good[:1],
    "identical channels": lambda good: good[[0, 0]],
    "clipping": lambda good: np.clip(good * 20 / np.abs(good).max(), -1, 1),
    "too long": lambda good: np.resize(good.T, (61 * 16_000, 2)).T,
}
UNHEARD = {
    "silence": lambda good: 0 * good,
    "too little speech": lambda good: good[:, : good.shape[1] // 6],
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_recording_is_named_with_its_cause_and_changes_nothing(cause, state, tmp_path):
    good = heard(MAN, "38150").resampled(16_000)
    bad = write(tmp_path / "bad.wav", Sound(BAD[cause](good.samples), good.rate_hz))
    files, before = [*sentences(tmp_path, MAN, 2), bad], snapshot(state)

    for folder in (state, tmp_path / "new" / "state"):
        refused = softer("--state", folder, "enroll", "guest", *files, *QUICK, expect=2)
        assert f"bad.wav: {cause}" in refused.err
    assert f"bad.wav: {cause}" in softer("--state", state, "verify", bad, *QUICK[:2], expect=2).err
    assert snapshot(state) == before
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("cause", UNHEARD)
def test_a_take_without_speech_is_skipped_by_name_while_most_remain(cause, state, tmp_path):
    good = heard(MAN, "38150")
    bad = write(tmp_path / "bad.wav", Sound(UNHEARD[cause](good.samples), good.rate_hz))
    enroll, before = ("--state", state, "enroll", "man", *QUICK, "--replace"), snapshot(state)

    refused = softer(*enroll, *sentences(tmp_path, MAN, 1), bad, expect=2)
    assert f"bad.wav: {cause}" in refused.err
    assert "heard in only 1 of 2 recordings" in refused.err
    assert f"bad.wav: {cause}" in softer("--state", state, "verify", bad, *QUICK[:2], expect=2).err
    assert snapshot(state) == before

    softer(*enroll, *sentences(tmp_path, MAN, 2))
    without = snapshot(state)[1]
    assert f"skipped {bad}: {cause}" in softer(*enroll, bad, *sentences(tmp_path, MAN, 2)).err
    assert snapshot(state)[1] == without


def test_unheard_digits_are_skipped_while_each_digit_keeps_a_take(state, tmp_path):
    files, rng = digit_files(tmp_path, MAN), np.random.default_rng(0)
    enroll = ("--state", state, "enroll", "man", *files, *QUICK, "--replace")
    last, *others = (file for file in files if file.name[0] == "7")
    for file in others:
        write(file, Sound(rng.normal(0, 0.01, (2, 16_000)), 16_000))
    told = softer(*enroll).err
    assert [file for file in files if f"skipped {file}: too little speech" in told] == others
    assert "will not admit them" not in told

    shutil.copy(others[0], last)
    assert "no take of 7 is left" in softer(*enroll, expect=2).err


def test_real_words_that_the_detector_misses_do_not_end_an_enrollment(shared, tmp_path):
    rng, files = np.random.default_rng(0), []
    for path in sorted((shared / "data/digits/commands/cfbedff9").iterdir()):
        word = read_voice(path)
        pair = np.stack([word, 0.78 * np.roll(word, 3)]) + rng.normal(0, 1e-5, (2, word.size))
        files.append(write(tmp_path / f"{path.stem}.wav", Sound(0.9 * pair, 16_000), "FLOAT"))
    assert "Enrolled" in softer("--state", tmp_path / "new", "enroll", "guest", *files, *QUICK).out


def test_swapped_files_are_named_and_nobody_is_enrolled(tmp_path):
    files, good = sentences(tmp_path, MAN, 3), heard(MAN, "38150")
    files.append(write(tmp_path / "bad.wav", Sound(good.samples[::-1], good.rate_hz)))
    refused = softer("--state", tmp_path / "new", "enroll", "guest", *files, *QUICK, expect=2)
    assert f"the channels are swapped in {files[-1]}:" in refused.err
    assert not (tmp_path / "new").exists()


def test_real_swapped_files_and_a_cafe_are_refused(shared, tmp_path):
    enroll = ("--state", tmp_path / "new", "enroll", "guest", *QUICK)
    swapped = (shared / "faults/swapped").iterdir()
    assert "channels are swapped" in softer(*enroll, *swapped, expect=2).err
    assert "too noisy" in softer(*enroll, shared / "data/noise/coffee-shop.flac", expect=2).err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--distance", 80), "outside the bank"),
        (("--distance", 0.2), "outside the bank"),
        (("--distance", -20), "outside the bank"),
        (("--distance", "nan"), "outside any bank"),
        (("--distance", "12,5"), "in centimeters"),
        ((), "give --distance"),
        (("--distance", 20, "--allow", "someday"), "not a day"),
        (("--distance", 20, "--until", "01/02/2027"), "year-month-day"),
        (("--distance", 20, "--add"), "nobody called"),
    ],
)
def test_a_bad_option_leaves_no_state_folder(options, cause, tmp_path):
    words = ("enroll", "guest", *sentences(tmp_path, MAN, 2), "--engine", "supervector", *options)
    assert cause in softer("--state", tmp_path / "new", *words, expect=2).err
    assert not (tmp_path / "new").exists()


def test_a_missing_model_is_never_replaced_by_the_weaker_engine(tmp_path, monkeypatch):
    monkeypatch.setenv("SOFTER_MODEL", str(tmp_path / "absent.onnx"))
    words = ("enroll", "guest", *sentences(tmp_path, MAN, 2), "--distance", 20)
    assert "absent.onnx" in softer("--state", tmp_path / "new", *words, expect=2).err
    assert not (tmp_path / "new").exists()


def test_the_default_engine_is_the_model_that_the_environment_names(
    tmp_path, model_path, monkeypatch, answer
):
    monkeypatch.setenv("SOFTER_MODEL", str(model_path))
    state = ("--state", tmp_path / "new")
    softer(*state, "enroll", "man", *sentences(tmp_path, MAN, 4), "--distance", 20)
    assert softer(*state, "people", "list", "--json").json[0]["engine"] == "neural"
    softer(*state, "verify", answer(MAN), "--distance", 20)


def test_every_bad_file_is_named_at_once(state, tmp_path):
    (tmp_path / "notes.wav").write_text("not sound")
    files = (tmp_path / "notes.wav", tmp_path / "absent.wav", tmp_path)
    complaints = softer("--state", state, "enroll", "guest", *files, *QUICK, expect=2).err
    assert [line.split(": ")[1] for line in complaints.splitlines()] == list(map(str, files))


@pytest.mark.parametrize(("name", "subtype"), [("a.wav", "PCM_16"), ("a.mp3", "MPEG_LAYER_III")])
def test_clipping_is_named_after_a_conversion_has_hidden_the_flat_tops(
    name, subtype, state, tmp_path
):
    good = heard(MAN, "38150")
    limit = np.quantile(np.abs(good.samples), 0.92)
    clipped = Sound(np.clip(good.samples / limit, -1, 1) / 2, good.rate_hz).resampled(44_100)
    file = write(tmp_path / name, clipped, subtype)
    refused = softer("--state", state, "enroll", "guest", file, *QUICK, expect=2)
    assert f"{name}: clipping" in refused.err


def test_with_the_name_forgotten_the_first_file_is_not_taken_for_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [file.relative_to(tmp_path) for file in sentences(tmp_path, MAN, 3)]
    assert "name before" in softer("--state", "new", "enroll", *files, *QUICK, expect=2).err
    assert not (tmp_path / "new").exists()


def test_sentences_named_like_digits_are_said_to_be_taken_for_digits(state, tmp_path):
    files = [write(tmp_path / f"7_{n}.wav", heard(MAN, n)) for n in ("38150", "03175")]
    refused = softer("--state", state, "enroll", "guest", *files, *QUICK, expect=2)
    assert "named <digit>_<take>: 2" in refused.out


def test_any_name_is_printed_to_a_pipe_in_a_windows_code_page(state, tmp_path):
    name, files = "李 小龙", sentences(tmp_path, MAN, 2)
    for words in (
        ("enroll", name, *files, *QUICK, "--allow-similar"),
        ("people", "list"),
        ("log",),
    ):
        assert name in softer("--state", state, *words, encoding="cp1252").out


def test_a_new_state_is_for_its_owner_alone(enrolled):
    assert stat.S_IMODE(enrolled.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in enrolled.iterdir()} == {0o600}


def test_an_existing_name_is_never_overwritten_however_it_is_typed(state, tmp_path):
    before = snapshot(state)
    words = ("enroll", " WOMAN ", *sentences(tmp_path, MAN, 2), *QUICK)
    assert "woman is already enrolled" in softer("--state", state, *words, expect=2).err
    assert snapshot(state) == before


def test_replacing_a_voice_keeps_the_rules(state, tmp_path):
    softer("--state", state, "people", "set", "man", "--suspend")
    before = snapshot(state)[1]["man"]
    softer("--state", state, "enroll", "man", *sentences(tmp_path, MAN, 4), *QUICK, "--replace")
    people, templates, _ = snapshot(state)
    assert people[0].access.suspended
    assert templates["man"] != before


def test_a_store_holds_one_engine(state, tmp_path):
    words = ("enroll", "guest", *sentences(tmp_path, MAN, 2), "--distance", 20)
    refused = softer("--state", state, *words, "--engine", "neural", expect=2)
    assert "with the supervector engine, not neural" in refused.err


def test_someone_without_digits_is_told_and_can_add_them_later(state, tmp_path, answer):
    enroll = ("--state", state, "enroll", "man")
    told = softer(*enroll, *sentences(tmp_path, MAN), "--distance", 20, "--replace")
    assert "will not admit them" in told.err

    added = softer(*enroll, *digit_files(tmp_path, MAN), "--distance", 20, "--add")
    assert "will not admit them" not in added.err
    verify = ("verify", answer(MAN), "--distance", 20, "--digits", "38150", "--json")
    assert softer("--state", state, *verify, expect=None).json[0]["scores"]["digits"] >= 0


def test_missing_digits_are_named(state, tmp_path):
    files = [file for file in digit_files(tmp_path, MAN) if file.name[0] not in "47"]
    refused = softer("--state", state, "enroll", "man", *files, *QUICK, "--add", expect=2)
    assert "no take of 4, 7" in refused.err


def test_a_file_given_twice_counts_once(state, tmp_path):
    files = sentences(tmp_path, MAN, 3)
    copy = shutil.copy(files[0], tmp_path / "copy.wav")
    answer = write(tmp_path / "answer.wav", heard(MAN, "38150"))
    scores = []
    for given in (files, [*files, copy]):
        softer("--state", state, "enroll", "man", *given, *QUICK, "--replace")
        scores.append(softer("--state", state, "verify", answer, *QUICK[:2], expect=None).out)
    assert scores[0] == scores[1]


def test_two_people_who_sound_alike_bring_a_warning(state, tmp_path):
    twin = softer(
        "--state", state, "enroll", "twin", *sentences(tmp_path, MAN, 10), *QUICK, "--allow-similar"
    )
    assert "twin and man sound too alike" in twin.err


def test_rules_and_consent_can_be_given_on_enrollment(state, tmp_path):
    rules = ("--allow", "tue 09:00-13:00", "--until", "2031-05-06", "--account", "guest")
    rules += ("--allow-similar",)
    softer(
        "--state", state, "enroll", "guest", *sentences(tmp_path, MAN), *QUICK, *rules, "--consent"
    )
    guest = softer("--state", state, "people", "list", "--json").json[0]
    assert guest["access"]["allow"] == ["tue 09:00-13:00"]
    assert (guest["access"]["valid_until"], guest["access"]["account"]) == ("2031-05-06", "guest")
    assert guest["consented_at"] == guest["enrolled_at"]


def test_too_many_files_are_refused_before_any_is_read(state):
    files = [f"absent-{number}.wav" for number in range(2001)]
    assert "up to 2000" in softer("--state", state, "enroll", "guest", *files, *QUICK, expect=2).err


def test_the_voice_of_a_doors_prompts_cannot_be_enrolled_or_restored_there(
    tmp_path, passphrase, model_path, monkeypatch
):
    monkeypatch.setenv("SOFTER_MODEL", str(model_path))
    enroll = ("enroll", "cori", *sentences(tmp_path, STRANGER, 4), "--distance", 20)
    softer("--state", tmp_path / "laptop", *enroll)
    softer("--state", tmp_path / "laptop", "backup", tmp_path / "backup", *passphrase)

    with running_door(tmp_path / "door", bank=bench().bank, engine="neural") as door:
        monkeypatch.setenv("SOFTER_SOCKET", str(door.socket))
        for words in (enroll, ("restore", tmp_path / "backup", *passphrase, "--yes")):
            assert "sound like cori" in softer(*words, expect=2).err
    assert snapshot(door.state)[0] == []


def test_someone_imported_enrolls_under_their_rules_and_no_consent_is_overwritten(state, tmp_path):
    (tmp_path / "new.csv").write_text("name,entries\nguest,3\n")
    softer("--state", state, "people", "remove", "man")
    softer("--state", state, "people", "import", tmp_path / "new.csv", "--add-new", "--yes")
    enroll = ("--state", state, "enroll", "guest", *sentences(tmp_path, MAN, 3), *QUICK)
    assert "3 entries left" in softer(*enroll, "--consent").out
    first = softer("--state", state, "people", "list", "--json").json[0]
    softer(*enroll, "--replace")
    second = softer("--state", state, "people", "list", "--json").json[0]
    assert second["enrolled_at"] > first["enrolled_at"]
    assert first["consented_at"]
    assert second["consented_at"] == first["consented_at"]
