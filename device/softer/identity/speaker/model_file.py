"""Find the speaker model on this machine, or download it."""

import hashlib
import http.client
import os
import tempfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from softer.errors import Fault

FILE_NAME = "campplus-zh-en.onnx"
SILENCE_TIMEOUT_S = 5.0  # a server that says nothing for this long is taken to be unreachable
BLOCK_BYTES = 1 << 16


@dataclass(frozen=True)
class Download:
    url: str
    size_bytes: int
    sha256: str


# CAM++ from 3D-Speaker (Apache-2.0), exported to ONNX, at a pinned revision.
PUBLISHED_MODEL = Download(
    url="https://huggingface.co/csukuangfj/speaker-embedding-models/resolve/"
    "0743f301363dec56491a490f6d6cbc9d67f9a3bf/"
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    size_bytes=28_281_164,
    sha256="aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
)


def cached_model_path() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache) / "softer" / FILE_NAME


def find_model(configured: Path | None = None) -> Path:
    """`SOFTER_MODEL`, else the configured file, else an earlier download. Never downloads."""
    path = _named_model() or configured or cached_model_path()
    if not path.is_file():
        raise Fault(
            f"the speaker model is not at {path}; download {PUBLISHED_MODEL.url} to that path, "
            "or name your copy in SOFTER_MODEL"
        )
    return path


def fetch_model(destination: Path | None = None, download: Download = PUBLISHED_MODEL) -> Path:
    """Like `find_model`, but downloads a missing model unless `SOFTER_MODEL` names one."""
    destination = destination or cached_model_path()
    if _named_model() or destination.is_file():
        return find_model(destination)
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        # Beside the destination, so that the rename is atomic and no reader sees half a model.
        with tempfile.TemporaryDirectory(dir=destination.parent) as folder:
            partial = Path(folder) / FILE_NAME
            _save(download, partial)
            partial.replace(destination)
    except (OSError, http.client.HTTPException, ValueError) as error:
        raise Fault(
            f"could not download the speaker model ({error}); fetch {download.url} another way "
            "and name the file in SOFTER_MODEL, or use the built-in engine, `supervector`"
        ) from error
    return destination


def _named_model() -> Path | None:
    named = os.environ.get("SOFTER_MODEL")
    return Path(named).expanduser() if named else None


def _save(download: Download, path: Path) -> None:
    digest = hashlib.sha256()
    with (
        urllib.request.urlopen(download.url, timeout=SILENCE_TIMEOUT_S) as response,
        path.open("wb") as file,
    ):
        while file.tell() <= download.size_bytes and (block := response.read(BLOCK_BYTES)):
            digest.update(block)
            file.write(block)
        if file.tell() != download.size_bytes:
            raise ValueError(f"its size is not the expected {download.size_bytes:,} bytes")
        if digest.hexdigest() != download.sha256:
            raise ValueError("its checksum is wrong")
        file.flush()
        os.fsync(file.fileno())
