"""Neural embeddings kept on disk, as they are most of the cost of an evaluation.

An entry is keyed by the samples that went in, and by what the embedder makes of a fixed signal,
loud and faint. So a change of simulator or model misses the cache, and one of scoring does not.
"""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from softer.audio.sound import SPEECH_RATE_HZ, Floats, Samples
from softer.errors import Fault

_WAIT_FOR_OTHER_WORKERS_S = 60.0


class CachedEmbedder:
    def __init__(self, embed: Callable[[Samples], Floats], folder: Path) -> None:
        self._embed = embed
        signal = np.random.default_rng(0).normal(0, 0.1, SPEECH_RATE_HZ).astype(np.float32)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # an embedding is a voiceprint
        fingerprint = _digest(np.array([embed(signal), embed(signal / np.float32(1000))]))
        self._path = folder / f"embeddings-{fingerprint.hex()}.sqlite"
        with self._database() as database:
            database.execute("CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, vector)")

    def __call__(self, samples: Samples) -> Floats:
        key = _digest(samples)
        with self._database() as database:
            row = database.execute("SELECT vector FROM embeddings WHERE key = ?", [key]).fetchone()
            if row:
                return np.frombuffer(row[0], np.float32).copy()
            vector = self._embed(samples)
            database.execute("REPLACE INTO embeddings VALUES (?, ?)", [key, vector.tobytes()])
            return vector

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, _WAIT_FOR_OTHER_WORKERS_S)) as database:
                database.execute("PRAGMA synchronous = OFF")
                with database:
                    yield database
        except sqlite3.Error as error:
            raise Fault(f"the cache {self._path} is unusable ({error}); delete it") from error


def _digest(values: Samples) -> bytes:
    return hashlib.sha256(values.tobytes()).digest()[:16]
