import io
import os
import threading
from contextlib import suppress
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile

from softer.audio.files import is_audio_file, read_sound
from softer.errors import BadAudio

RATE_HZ = 48_000
# Noise and then a faint tone, so that a variable bit rate starts far above its mean.
SAMPLES = np.concatenate(
    [
        np.random.default_rng(0).normal(0, 0.1, (2, RATE_HZ)),
        np.outer([0.02, 0.01], np.sin(np.arange(2 * RATE_HZ) / 20)),
    ],
    axis=1,
).astype(np.float32)


def by_libsndfile(container, subtype=None, samples=SAMPLES, rate_hz=RATE_HZ, **options):
    file = io.BytesIO()
    soundfile.write(file, samples.T, rate_hz, subtype, format=container, **options)
    return file.getvalue()


def by_ffmpeg(container, codec, *, piped=False, **options):
    file = io.BytesIO()
    target = SimpleNamespace(write=file.write) if piped else file
    with av.open(target, "w", container, options) as output:
        stream = output.add_stream(codec, RATE_HZ)
        block = av.AudioFrame.from_ndarray(SAMPLES, "fltp", "stereo")
        block.rate, block.pts = RATE_HZ, 0
        output.mux([*stream.encode(block), *stream.encode(None)])
    return file.getvalue()


def headerless_vbr_mp3():
    data = by_libsndfile("MP3", bitrate_mode="VARIABLE", compression_level=0.2)
    return data[data.index(b"\xff\xfb", data.index(b"LAME")) :]


def piped_flac():
    """With its count of samples and its checksum left at zero."""
    data = by_libsndfile("FLAC")
    return data[:22] + bytes(20) + data[42:]


def with_wav_length(length):
    data = by_libsndfile("WAV")
    return data[:40] + length.to_bytes(4, "little") + data[44:]


STATING_LENGTH = {
    "wav": lambda: by_libsndfile("WAV"),
    "rf64": lambda: by_libsndfile("RF64"),
    "w64": lambda: by_libsndfile("W64"),
    "aiff": lambda: by_libsndfile("AIFF"),
    "au": lambda: by_libsndfile("AU"),
    "caf": lambda: by_libsndfile("CAF"),
    "flac": lambda: by_libsndfile("FLAC"),
    "mp3": lambda: by_libsndfile("MP3"),
    "ogg": lambda: by_libsndfile("OGG", "VORBIS"),
    "opus": lambda: by_libsndfile("OGG", "OPUS"),
    "m4a": lambda: by_ffmpeg("ipod", "aac"),
    "lossless.m4a": lambda: by_ffmpeg("ipod", "alac"),
    "webm": lambda: by_ffmpeg("webm", "libopus"),
}
KINDS = STATING_LENGTH | {
    "piped.flac": piped_flac,
    "piped.wav": lambda: by_ffmpeg("wav", "pcm_s16le", piped=True),
    "piped.webm": lambda: by_ffmpeg("webm", "libopus", piped=True),
    "arecord.wav": lambda: with_wav_length(2**31),
    "latin-1.wav": lambda: by_ffmpeg("wav", "pcm_s16le").replace(b"Lavf", b"caf\xe9"),
    "unclosed.wav": lambda: with_wav_length(0),
    "headerless.mp3": headerless_vbr_mp3,
    "padded.mp3": lambda: by_libsndfile("MP3") + bytes(500),
    "tagged.mp3": lambda: by_libsndfile("MP3") + b"TAGcaf\xe9".ljust(128, b"\0"),
    "tagged.headerless.mp3": lambda: headerless_vbr_mp3() + b"TAGcaf\xe9".ljust(128, b"\0"),
    "aac": lambda: by_ffmpeg("adts", "aac"),
}


@pytest.fixture
def saved(tmp_path):
    def save(data, name="take.wav"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_file_is_read_whole(kind, saved):
    path = saved(KINDS[kind](), f"Take.{kind.upper()}")
    sound = read_sound(path)
    assert is_audio_file(path)
    assert (sound.channels, sound.rate_hz) == (2, RATE_HZ)
    assert 3.0 <= sound.duration_s < 3.06
    assert sound.samples[:, -RATE_HZ:-4000].std(axis=1) == pytest.approx([0.0141, 0.0071], rel=0.1)


@pytest.mark.parametrize("channels", [1, 2, 3, 8])
@pytest.mark.parametrize(
    ("container", "subtype"),
    [("WAV", subtype) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "FLOAT", "DOUBLE", "ULAW")]
    + [("AIFF", "PCM_24"), ("FLAC", "PCM_24"), ("CAF", "ALAC_16"), ("NIST", "PCM_16")],
)
def test_samples_are_those_that_were_written(container, subtype, channels, saved):
    samples = np.random.default_rng(0).uniform(-0.3, 0.3, (channels, 5000))
    path = saved(by_libsndfile(container, subtype, samples, 16_000))
    written = soundfile.read(path, dtype="float32", always_2d=True)[0].T
    order = np.sort if subtype == "ALAC_16" and channels > 2 else lambda x, axis: x
    np.testing.assert_allclose(order(read_sound(path).samples, 0), order(written, 0), atol=1e-7)


@pytest.mark.parametrize("kind", ["wav", "m4a", "piped.flac"])
def test_a_pipe_gives_the_same_sound_as_a_file(kind, saved, tmp_path):
    data, pipe = KINDS[kind](), tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[data], daemon=True).start()
    np.testing.assert_array_equal(read_sound(pipe).samples, read_sound(saved(data)).samples)


@pytest.mark.parametrize("name", ["x.raw", "x.mp3", "x", "concat:a|b", "pipe:0", "%d.png"])
def test_the_name_decides_nothing(name, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert read_sound(saved(KINDS["wav"](), name).relative_to(tmp_path)).duration_s == 3
    with pytest.raises(BadAudio, match="not readable as audio"):
        read_sound(saved(KINDS["wav"]()[44:], name))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.ffconcat", "ffconcat version 1.0\nfile other.mp3\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nother.mp3\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_opens_no_other_file(name, text, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(KINDS["mp3"](), "other.mp3")
    with pytest.raises(BadAudio, match="not readable as audio"):
        read_sound(saved(text.encode(), name))


@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
@pytest.mark.parametrize("kind", [*STATING_LENGTH, "piped.flac"])
def test_a_file_that_was_cut_short_is_refused(kind, share, saved):
    data = KINDS[kind]()
    with pytest.raises(BadAudio, match=r"take\.wav: (damaged or cut short|not readable)"):
        read_sound(saved(data[: round(share * len(data))]))


@pytest.mark.parametrize("share", [0.3, 0.6])
@pytest.mark.parametrize("kind", ["flac", "piped.flac", "ogg", "opus", "mp3", "headerless.mp3"])
def test_a_file_with_a_lost_sector_is_refused(kind, share, saved):
    data = bytearray(KINDS[kind]())
    start = round(share * len(data))
    data[start : start + 2048] = bytes(2048)
    with pytest.raises(BadAudio, match="damaged or cut short"):
        read_sound(saved(data))


@pytest.mark.parametrize("kind", KINDS)
def test_no_damage_to_a_header_gives_a_traceback(kind, saved, capfd):
    whole, rng = np.frombuffer(KINDS[kind](), np.uint8), np.random.default_rng(0)
    for _ in range(12):
        data = whole.copy()
        data[rng.integers(-100, 100, 3)] = rng.integers(256, size=3)
        with suppress(BadAudio):
            assert read_sound(saved(data[: rng.choice([3, 50, 700, None])].tobytes())).rate_hz > 0
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: b"", "empty"),
        (lambda: by_libsndfile("WAV", samples=np.zeros((9, 10))), "9 channels"),
        (lambda: by_libsndfile("WAV", rate_hz=400_000), "400000 Hz is past the limit"),
        (lambda: by_libsndfile("WAV", endian="BIG"), "big-endian"),
        (KINDS["piped.flac"], "too long; cut it to 2 s"),
    ],
)
def test_a_file_past_a_limit_is_refused_with_the_cause(data, cause, saved):
    with pytest.raises(BadAudio, match=cause):
        read_sound(saved(data()), longest_s=2)


@pytest.mark.parametrize("name", ["no-stored-length.flac", "vbr-without-header.mp3", "phone.m4a"])
def test_real_files_are_read_whole(name, shared):
    assert read_sound(shared / "faults" / name).duration_s == pytest.approx(4.47, abs=0.03)


def test_wav_from_other_programs_is_read_exactly_unless_it_is_big_endian(shared):
    for path in (shared / "data/wav-formats").glob("*.wav"):
        if "-be" in path.name:
            with pytest.raises(BadAudio, match="big-endian"):
                read_sound(path)
        else:
            expected = soundfile.read(path, dtype="float32", always_2d=True)[0].T
            np.testing.assert_allclose(read_sound(path).samples, expected, atol=1e-7)
