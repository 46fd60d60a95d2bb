"""The one place that reads audio files, with FFmpeg's decoders."""

import io
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer

from softer.audio.sound import Samples, Sound
from softer.errors import BadAudio

LONGEST_FILE_S = 60.0
HIGHEST_RATE_HZ = 384_000
MOST_CHANNELS = 8
LARGEST_PIPE_BYTES = 200_000_000  # holds the longest file in 32-bit stereo at the highest rate

FORMATS = "WAV, FLAC, Ogg, MP3, M4A or AIFF"  # as messages name them
# FFmpeg's name for each container that is read, and the suffixes of its files. It also knows
# playlists and scripts, which would open other files and URLs.
_CONTAINERS = {
    "aac": (".aac",),
    "aiff": (".aif", ".aifc", ".aiff"),
    "au": (".au",),
    "caf": (".caf",),
    "flac": (".flac",),
    "matroska": (".mka", ".webm"),
    "mov": (".3gp", ".m4a", ".mp4"),
    "mp3": (".mp3",),
    "nistsphere": (".sph",),
    "ogg": (".oga", ".ogg", ".opus"),
    "w64": (".w64",),
    "wav": (".rf64", ".wav"),
}
_OPTIONS = {"format_whitelist": ",".join(_CONTAINERS), "protocol_whitelist": "none"}
# PyAV 18, the last for Python 3.11, refuses tags that are not UTF-8 unless it is told otherwise.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__[:3] == "18." else {}

# Where WAV, RF64 and Wave64 state their size. A writer to a pipe puts about 2 GB or more there.
_SIZE_FIELDS = {b"RIFF": range(4, 8), b"RF64": range(20, 28), b"riff": range(16, 24)}
_PLACEHOLDER_BYTES = 2_000_000_000
_CODEC_PADDING_FRAMES = 2112 + 1024  # AAC's delay and last block, which a stated length may count
_TIMESTAMP_STEP_S = 0.002  # Matroska rounds both ends to a millisecond


def is_audio_file(path: Path) -> bool:
    """Whether a folder's entry is named as a recording is. Hidden files are the system's own."""
    suffix = path.suffix.lower()
    return not path.name.startswith(".") and any(suffix in each for each in _CONTAINERS.values())


def read_sound(path: Path, longest_s: float = LONGEST_FILE_S) -> Sound:
    """Read a file or a pipe whole, or refuse it. Opus always comes at 48 kHz."""
    try:
        with path.open("rb") as file:
            return _read(file if file.seekable() else _buffered(file), longest_s)
    except BadAudio as error:
        raise BadAudio(f"{path}: {error}") from error
    except av.FFmpegError as error:
        raise BadAudio(f"{path}: not readable as audio; use {FORMATS}") from error
    except OSError as error:
        raise BadAudio(f"{path}: {error.strerror}") from error


def _buffered(pipe: BinaryIO) -> BinaryIO:
    """An M4A's index is at its end, so it cannot be decoded as it arrives."""
    data = pipe.read(LARGEST_PIPE_BYTES + 1)
    if len(data) > LARGEST_PIPE_BYTES:
        raise BadAudio(f"too long; a pipe may carry up to {LARGEST_PIPE_BYTES // 10**6} MB")
    return io.BytesIO(data)


def _read(file: BinaryIO, longest_s: float) -> Sound:
    header = file.read(8)
    if not header:
        raise BadAudio("empty; it holds no sound")
    if header.startswith(b"RIFX"):  # FFmpeg takes its samples for little-endian, and gives noise
        raise BadAudio("big-endian WAV (RIFX) is not supported; save it as ordinary WAV or FLAC")
    file.seek(0)
    # The bytes without the name, so that the name decides nothing.
    source = SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell)
    with av.open(source, "r", container_options=_OPTIONS, **_ANY_TAGS) as container:
        sound, spanned_s = _decode(container, longest_s)
        expected_s = max(spanned_s, _stated_s(container))
        lossy = not container.streams.audio[0].codec_context.codec.lossless
    slack_s = _TIMESTAMP_STEP_S + lossy * _CODEC_PADDING_FRAMES / sound.rate_hz
    if sound.duration_s < expected_s - slack_s:
        raise _damaged(f"it holds {sound.duration_s:.2f} s of its {expected_s:.2f} s")
    if _lacks_its_end(file, header):
        raise _damaged(f"it breaks off after {sound.duration_s:.2f} s")
    return sound


def _decode(container: InputContainer, longest_s: float) -> tuple[Sound, float]:
    """The sound, and the time that its timestamps span: more, if blocks were lost on the way."""
    if not container.streams.audio or not container.streams.audio[0].codec_context:
        raise BadAudio(f"not readable as audio; use {FORMATS}")
    stream = container.streams.audio[0]
    channels, rate_hz = stream.codec_context.channels, stream.codec_context.rate
    if not (0 < rate_hz <= HIGHEST_RATE_HZ and 0 < channels <= MOST_CHANNELS):
        raise BadAudio(
            f"{channels} channels at {rate_hz} Hz is past the limit of "
            f"{MOST_CHANNELS} channels at {HIGHEST_RATE_HZ} Hz"
        )
    stream.codec_context.options = {"err_detect": "crccheck+explode"}
    blocks, frames = [np.zeros((channels, 0), np.float32)], 0
    # Ogg counts time from zero, so there a late start is a lost page.
    start_s, end_s = 0.0 if container.format.name == "ogg" else np.inf, 0.0
    try:
        for block in _blocks(container):
            if (block.layout.nb_channels, block.rate) != (channels, rate_hz):
                raise _damaged(f"its rate or channels change after {frames / rate_hz:.2f} s")
            frames += block.samples
            if frames > longest_s * rate_hz:
                raise BadAudio(f"too long; cut it to {longest_s:g} s or less")
            blocks.append(_samples(block))
            if block.time is not None:
                start_s, end_s = min(start_s, block.time), block.time + block.samples / rate_hz
    except av.FFmpegError as error:
        raise _damaged(f"it cannot be decoded past {frames / rate_hz:.2f} s") from error
    return Sound(np.ascontiguousarray(np.concatenate(blocks, axis=1)), rate_hz), end_s - start_s


def _blocks(container: InputContainer) -> Iterator[av.AudioFrame]:
    for packet in container.demux(container.streams.audio[0]):
        # A piped WAV or AU ends in a short packet by nature.
        if packet.is_corrupt and container.format.name not in ("au", "wav", "w64"):
            raise _damaged("a block of it is incomplete")
        is_padding = container.format.name == "mp3" and packet.size and not any(bytes(packet))
        if not is_padding:
            yield from packet.decode()


def _samples(block: av.AudioFrame) -> Samples:
    values = block.to_ndarray()
    if not block.format.is_planar:
        values = values.reshape(block.samples, -1).T
    full_scale = 1 if values.dtype.kind == "f" else 2 ** (block.format.bits - 1)
    with np.errstate(over="ignore", invalid="ignore"):  # callers name samples that are no numbers
        samples: Samples = values.astype(np.float32) / full_scale - (values.dtype.kind == "u")
    return samples


def _stated_s(container: InputContainer) -> float:
    """The length that the file gives for itself, or 0 where FFmpeg guesses it from a bit rate."""
    stream, name = container.streams.audio[0], container.format.name
    # The header that gives an MP3's length also gives its encoder's delay.
    if name == "aac" or (name == "mp3" and not stream.start_time):
        return 0.0
    if stream.duration and stream.time_base:
        stated_s = float(stream.duration * stream.time_base)
    else:
        stated_s = (len(container.streams) == 1) * (container.duration or 0) / av.time_base
    samples = stated_s * stream.codec_context.rate * stream.codec_context.channels
    return stated_s if samples < _PLACEHOLDER_BYTES / 8 else 0.0


def _lacks_its_end(file: BinaryIO, header: bytes) -> bool:
    """Of these containers, FFmpeg reports the length that is left as if it were the whole."""
    size = file.seek(0, io.SEEK_END)
    if header.startswith(b"OggS"):  # a page is under 64 KiB, and lists its parts (RFC 3533)
        file.seek(max(size - 2**16, 0))
        page = b"".join(file.read().rpartition(b"OggS\0")[1:])
        body = 27 + sum(page[26:27])
        return len(page) < body + sum(page[27:body])
    if field := _SIZE_FIELDS.get(header[:4]):
        file.seek(field.start)
        return size < int.from_bytes(file.read(len(field)), "little") < _PLACEHOLDER_BYTES
    return False


def _damaged(symptom: str) -> BadAudio:
    return BadAudio(f"damaged or cut short, as {symptom}; copy or record it again")
