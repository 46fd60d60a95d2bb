import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from softer.audio.files import read_sound
from softer.audio.sound import Sound
from softer.errors import BadAudio
from softer.identity.screening import check_channels, screen
from softer.identity.take import Take
from tests.support.enrolled import spoken
from tests.support.simulated import bench


@pytest.fixture(scope="module")
def clean():
    rng = np.random.default_rng(0)
    samples = bench().take(spoken("john", "38150", rng), rng, distance_m=0.2).sound.samples
    return samples * np.float32(0.5 / np.abs(samples).max())


def screened(samples, rate_hz=16_000):
    return screen(Take(Sound(np.asarray(samples, np.float32), rate_hz), 0.2, label="take.wav"))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda x: x[:1], "mono"),
        (lambda x: [*x, x[0]], "3 channels"),
        (lambda x: x[:, :0], "empty"),
        (lambda x: x * 0, "silence"),
        (lambda x: x * 0 + 0.3, "silence"),
        (lambda x: [x[0], x[0]], "identical channels"),
        (lambda x: [x[0], -0.7 * x[0]], "identical channels"),
        (lambda x: [x[0], x[1] * 0], "right channel is silent"),
        (lambda x: [x[0] / 1000, x[1]], "left channel is silent"),
        (lambda x: np.clip(x * 10, -1, 1), "clipping"),
        (lambda x: np.clip(x * 10, -1, 1) / 4, "clipping"),
        (lambda x: np.where(x > 0.4, np.nan, x), "NaN"),
        (lambda x: x[:, :9000], "too little speech"),
        (lambda x: np.random.default_rng(0).normal(0, 0.05, x.shape), "too little speech"),
        (lambda x: np.tile(x, 30), "too long"),
    ],
)
def test_a_bad_recording_is_refused_by_name(clean, spoil, cause):
    with pytest.raises(BadAudio, match=rf"take\.wav: .*{cause}"):
        screened(spoil(clean))


@settings(max_examples=25)
@given(st.floats(-45, 5.9), st.floats(-0.005, 0.005))
def test_level_and_offset_do_not_make_a_good_recording_bad(clean, gain_db, offset):
    samples = np.rint((clean * 10 ** (gain_db / 20) + offset) * 32768) / 32768
    assert check_channels(samples.astype(np.float32), "take.wav") is None


@pytest.mark.parametrize(
    ("name", "rate_hz", "subtype"),
    [
        ("a.wav", 8000, "PCM_16"),
        ("a.wav", 44_100, "PCM_24"),
        ("a.wav", 96_000, "FLOAT"),
        ("a.flac", 22_050, "PCM_16"),
        ("a.aiff", 48_000, "PCM_16"),
        ("a.ogg", 44_100, "VORBIS"),
        ("a.mp3", 44_100, "MPEG_LAYER_III"),
    ],
)
def test_every_common_format_gives_the_same_speech(clean, tmp_path, name, rate_hz, subtype):
    path = tmp_path / name
    soundfile.write(path, Sound(clean, 16_000).resampled(rate_hz).samples.T, rate_hz, subtype)
    speech = screen(Take(read_sound(path), 0.2))
    assert speech.voiced_s == pytest.approx(screened(clean).voiced_s, abs=0.3)


def test_files_that_are_not_usable_audio_are_named(tmp_path):
    (tmp_path / "notes.wav").write_text("not sound")
    soundfile.write(tmp_path / "long.wav", np.zeros((61 * 8000, 2)), 8000)
    causes = {"notes.wav": "not readable", "long.wav": "too long", "absent.wav": "No such file"}
    for name, cause in causes.items():
        with pytest.raises(BadAudio, match=f"{name}: .*{cause}"):
            read_sound(tmp_path / name)
