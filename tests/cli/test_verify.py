import os

import pytest

from softer.audio.sound import Sound
from tests.support.owner import MAN, STRANGER, WOMAN, heard, softer, write


def verify(state, *words, expect=0):
    return softer("--state", state, "verify", *words, "--distance", 20, "--json", expect=expect)


def test_each_file_gets_one_line_with_the_documented_keys(state, answer):
    woman, man = verify(state, answer(WOMAN), answer(MAN)).json
    assert list(woman) == ["file", "accepted", "person", "reason", "scores", "liveness_checked"]
    assert woman["liveness_checked"] is False
    assert (woman["file"], woman["accepted"]) == (str(answer(WOMAN)), True)
    assert (woman["person"], man["person"]) == ("woman", "man")
    assert set(woman["scores"]) == {"voice", "field"}


def test_a_stranger_is_refused_with_status_1_and_no_name(state, answer):
    _, stranger = verify(state, answer(WOMAN), answer(STRANGER), expect=1).json
    assert (stranger["accepted"], stranger["person"]) == (False, None)
    assert stranger["reason"] == "unknown_voice"


def test_a_bad_file_gives_status_2_and_the_rest_are_still_judged(state, answer):
    result = verify(state, "./absent.wav", answer(STRANGER), answer(MAN), expect=2)
    assert [line["reason"] for line in result.json] == ["bad_audio", "unknown_voice", "admitted"]
    assert result.json[0]["file"] == "./absent.wav"
    assert "absent.wav: No such file" in result.err


@pytest.mark.parametrize(
    ("name", "rate_hz", "subtype"),
    [
        ("a.wav", 44_100, "PCM_24"),
        ("a.wav", 96_000, "FLOAT"),
        ("a.flac", 48_000, "PCM_16"),
        ("a.aiff", 22_050, "PCM_16"),
        ("a.rf64", 32_000, "PCM_32"),
    ],
)
def test_rates_and_formats_score_alike(name, rate_hz, subtype, state, answer, tmp_path):
    other = write(tmp_path / name, heard(WOMAN, "38150").resampled(rate_hz), subtype)
    clean, converted = verify(state, answer(WOMAN), other).json
    assert converted["scores"] == pytest.approx(clean["scores"], abs=0.3)


def test_a_quiet_recording_scores_like_a_loud_one(state, tmp_path):
    sound = heard(WOMAN, "38150")
    files = [
        write(
            tmp_path / f"{level}.wav",
            Sound(sound.samples * level / sound.samples.std(), sound.rate_hz),
            "FLOAT",
        )
        for level in (0.03, 0.0005)
    ]
    loud, quiet = verify(state, *files).json
    assert quiet["scores"] == pytest.approx(loud["scores"], abs=0.5)


def test_odd_wav_files_from_other_programs_each_get_a_message(state, shared):
    files = sorted((shared / "data" / "wav-formats").glob("*.wav"))
    result = verify(state, *files, expect=2)
    assert len(result.json) == len(result.err.splitlines()) == len(files) > 10


def test_a_file_name_in_another_encoding_is_still_judged(state, answer, tmp_path):
    file = answer(WOMAN).rename(tmp_path / os.fsdecode("café.wav".encode("latin-1")))
    assert verify(state, file).json[0]["person"] == "woman"


def test_digits_are_checked_when_given(state, answer):
    assert verify(state, answer(WOMAN), "--digits", "38150").json[0]["scores"]["digits"] >= 0
    wrong, without = verify(state, answer(WOMAN), answer(MAN), "--digits", "02467", expect=1).json
    assert (wrong["reason"], wrong["person"]) == ("wrong_digits", None)
    assert without["reason"] == "no_digits_enrolled"


@pytest.mark.parametrize("digits", ["", "3815", "381500", "3815x", "٣٨١٥٠"])
def test_a_malformed_challenge_is_bad_input_and_never_skipped(digits, state, answer):
    assert "5 digits" in verify(state, answer(WOMAN), "--digits", digits, expect=2).err


def test_a_named_person_is_checked_alone(state, answer):
    verify(state, answer(MAN), "--person", "Man")
    verify(state, answer(MAN), "--person", "woman", expect=1)
    assert "nobody called" in verify(state, answer(MAN), "--person", "guest", expect=2).err


@pytest.mark.parametrize(
    ("rule", "reason"),
    [(["--suspend"], "suspended"), (["--from", "2099-01-01"], "not_yet_valid")],
)
def test_a_persons_rules_apply(rule, reason, state, answer):
    softer("--state", state, "people", "set", "man", *rule)
    assert verify(state, answer(MAN), expect=1).json[0]["reason"] == reason


def test_a_missing_or_damaged_store_is_bad_input(state, answer, tmp_path):
    assert "holds no Softer state" in verify(tmp_path / "typo", answer(MAN), expect=2).err
    assert not (tmp_path / "typo").exists()
    (state / "softer.db").write_bytes(b"junk" * 1000)
    assert "softer.db" in verify(state, answer(MAN), expect=2).err


def test_at_a_door_it_never_moves_the_lock_or_counts_toward_lockout(door, answer):
    softer("verify", answer(WOMAN), *[answer(STRANGER)] * 6, "--distance", 20, expect=1)
    assert door.strike.pulses == 0
    assert not door.daemon.controller.status().locked_out
