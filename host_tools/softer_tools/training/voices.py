"""Remake the voice engines' shipped arrays.

    python -m softer_tools.training.voices CORPUS device/softer/identity/speaker/trained

Templates name the arrays that they were made with, so after this everyone enrolls again.
"""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import typer
from rich.progress import track
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.utils.extmath import randomized_svd

from softer.audio.sound import SPEECH_RATE_HZ
from softer.identity.speaker.background import BackgroundModel, cepstral_features
from softer.identity.speaker.campplus import CamPlusPlus
from softer.identity.speaker.filter_banks import filter_banks
from softer.identity.speaker.model_file import fetch_model
from softer.identity.speaker.pieces import warped
from softer.identity.speaker.self_test import probe_signal
from softer.identity.speaker.space import VoiceSpace, unit
from softer.identity.speaker.template import Vectors
from softer.identity.vad import find_speech
from softer_tools.evaluation.corpus import read_voice, recordings
from softer_tools.training.channels import through_random_channel
from softer_tools.training.pls import pls_directions

# Each warp of a speaker counts as another speaker: a few hundred people are too few to learn from.
WARPS_SEMITONES = (-3, -1.5, 0, 1.5, 3)
MOST_CLIPS = 8
MOST_SPEECH_S = 20
SEGMENTS = 12  # of each voice, each through another channel
SEGMENT_FRAMES = 250  # an answer
COHORT_FRAMES = 400
COMPONENTS = 64
EM_ROUNDS = 15
NUISANCE_DIMENSIONS = 200
PLS_DIMENSIONS = 400


def train(corpus: Path, output: Path) -> None:
    """Fit both engines on CORPUS, one folder for each speaker, and write them to OUTPUT."""
    network = CamPlusPlus(fetch_model())
    folders = sorted(corpus.glob("*/"))
    voices = [banks for folder in track(folders, "reading") for banks in _voices_of(folder)]

    background, space = fit_supervector(voices, np.random.default_rng(0))
    np.savez_compressed(output / "background.npz", **vars(background))
    _save(space, output / "supervector.npz")
    _save(fit_neural(network, voices, np.random.default_rng(1)), output / "neural.npz")


def fit_supervector(
    voices: Sequence[Vectors], rng: np.random.Generator
) -> tuple[BackgroundModel, VoiceSpace]:
    segments = [_segments(banks, rng) for banks in track(voices, "changing channels")]
    background = _fit_background([each[i % SEGMENTS] for i, each in enumerate(segments)])
    supervectors = np.array([[background.embed_banks(one) for one in each] for each in segments])
    origin = supervectors.mean(axis=(0, 1))
    means = supervectors.mean(axis=1) - origin

    # Words and channels move a supervector mostly along a few directions. Left in, they would
    # also lead PLS astray, so they are first shrunk to the size of the rest.
    scatter = (supervectors - origin - means[:, None]).reshape(-1, len(origin))
    _, sizes, nuisances = randomized_svd(scatter, NUISANCE_DIMENSIONS, n_iter=2, random_state=0)

    def shrunk(vectors: Vectors) -> Vectors:
        rest: Vectors = vectors - (vectors @ nuisances.T * (1 - sizes[-1] / sizes)) @ nuisances
        return rest

    projection = shrunk(pls_directions(shrunk(means), min(PLS_DIMENSIONS, len(voices) - 1)).T).T
    cohort = unit(means @ projection)
    return background, VoiceSpace(origin, projection, cohort, background(probe_signal()))


def fit_neural(
    network: CamPlusPlus, voices: Sequence[Vectors], rng: np.random.Generator
) -> VoiceSpace:
    """The network's own space is kept. Every other voice is enough for a cohort."""
    heard = [through_random_channel(banks[:COHORT_FRAMES], rng) for banks in voices[::2]]
    embeddings = np.array([network.embed_banks(banks) for banks in track(heard, "embedding")])
    origin = embeddings.mean(axis=0)
    identity = np.eye(len(origin), dtype=np.float32)
    return VoiceSpace(origin, identity, unit(embeddings - origin), network(probe_signal()))


def _voices_of(speaker: Path) -> list[Vectors]:
    samples = np.concatenate([read_voice(clip) for clip in recordings(speaker)[:MOST_CLIPS]])
    speech = np.concatenate([samples[start:stop] for start, stop in find_speech(samples)])
    speech = speech[: MOST_SPEECH_S * SPEECH_RATE_HZ]
    return [filter_banks(warped(speech, semitones)) for semitones in WARPS_SEMITONES]


def _segments(banks: Vectors, rng: np.random.Generator) -> list[Vectors]:
    starts = np.linspace(0, max(0, len(banks) - SEGMENT_FRAMES), SEGMENTS, dtype=int)
    return [through_random_channel(banks[start:][:SEGMENT_FRAMES], rng) for start in starts]


def _fit_background(segments: Sequence[Vectors]) -> BackgroundModel:
    # Neighboring frames say much the same, so one in five will do.
    frames = np.concatenate([cepstral_features(banks)[::5] for banks in segments])
    mixture = GaussianMixture(
        COMPONENTS,
        covariance_type="diag",
        max_iter=EM_ROUNDS,
        init_params="random_from_data",
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(frames)
    arrays = mixture.weights_, mixture.means_, mixture.covariances_
    return BackgroundModel(*(array.astype(np.float32) for array in arrays))


def _save(space: VoiceSpace, path: Path) -> None:
    """Half precision moves no score in its third decimal, and halves the package."""
    np.savez_compressed(
        path, **{name: array.astype(np.float16) for name, array in vars(space).items()}
    )


if __name__ == "__main__":
    typer.run(train)
