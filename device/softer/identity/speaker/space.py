"""The trained part of an engine: where voices are compared, and the strangers in it."""

from dataclasses import dataclass

import numpy as np

from softer.identity.speaker.template import Crowd, Vectors


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled


@dataclass(frozen=True, eq=False)
class VoiceSpace:
    origin: Vectors  # (embedding,): the mean of all training speech
    projection: Vectors  # (embedding, dimensions)
    cohort: Vectors  # (strangers, dimensions)
    test_embedding: Vectors  # what a sound embedder makes of the self-test's signal

    def project(self, embeddings: Vectors) -> Vectors:
        """Centered and of unit length, so that a dot product is Pearson's correlation."""
        projected = (embeddings - self.origin) @ self.projection
        return unit(projected - projected.mean(axis=-1, keepdims=True))

    def crowd(self, vector: Vectors, nearest: int) -> Crowd:
        """How `vector` scores against the strangers most like it: a child against children."""
        scores = np.partition(self.cohort @ vector, -nearest)[-nearest:]
        return Crowd(float(scores.mean()), float(scores.std()))
