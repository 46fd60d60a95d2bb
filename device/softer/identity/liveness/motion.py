"""The echo of whatever is at the face's range, split into rigid motion and change of shape.

A rigid body gives `clutter + shape · exp(j · phase)`: the fixed echoes of the doorway, and a
shape over ranges and microphones that only turns in phase as the body comes and goes. A head sways
and nods like that, and so does a box in the hand. Lips and a jaw move against the head, and so
change the shape itself.
"""

from dataclasses import dataclass

import numpy as np

from softer.acoustics.sonar import RANGES_M, SonarTake
from softer.audio.sound import Complexes, Floats
from softer.identity.liveness.filters import band_passed, smoothed

# About the nearest echo, which may be a chest or a nose. The lips' echo comes by the wall too.
GATE_M = (-0.07, 0.23)
COMPONENTS = 6
_TRACKED_HZ, _SHAPE_HZ = (0.0, 8.0), (0.0, 0.5)
_ROUNDS = 2
_USUAL_JITTER = 1.3  # up to this many times the noise, a frame counts in full


@dataclass(frozen=True, eq=False)
class FaceMotion:
    """Each series has a row for each frame, and is scaled so that the noise has a power of 1."""

    strengths: Floats  # the power of each principal component of all that moves, falling
    echo: Floats  # the amplitude of the rigid body's echo
    phase: Floats  # of that echo, in radians
    deformation: Floats  # (frames, 1 + 2 * COMPONENTS): the rest. The first is along the echo.
    weights: Floats  # under 1 where a hiss, a raindrop or distortion spoiled a frame


def face_motion(take: SonarTake, frames: int) -> FaceMotion:
    """Of the first `frames` of the take's echoes."""
    cells, weights = _gated(take, frames)
    slow = band_passed(cells, _TRACKED_HZ)
    strengths, axes = np.linalg.eigh(slow.T @ slow.conj() / len(slow))
    principal = axes[:, : -COMPONENTS - 1 : -1].conj()
    cells, slow = cells @ principal, slow @ principal
    clutter, carrier, shape = _rigid_body(slow)
    echo = np.linalg.norm(shape, axis=1) + 1e-6
    direction = shape / echo[:, None]
    turned = (cells - clutter) * carrier.conj()[:, None]
    along = (turned * direction.conj()).sum(axis=1)
    across = turned - along[:, None] * direction
    deformation = np.sqrt(2) * np.column_stack([along.real, across.real, across.imag])
    phase = np.unwrap(np.angle(carrier)) + along.imag / echo
    return FaceMotion(strengths[::-1], echo, phase, deformation, weights)


def _gated(take: SonarTake, frames: int) -> tuple[Complexes, Floats]:
    """`(frames, cells)` of both microphones, less their means, with noisy frames bridged."""
    beyond_m = RANGES_M - take.distance_m
    gate = (beyond_m > GATE_M[0]) & (beyond_m < GATE_M[1]) & (RANGES_M > 0)
    noise = take.noise[:, None, None]
    cells = np.hstack([*(take.echoes[:, :frames, gate] / np.sqrt(noise))])
    cells -= cells.mean(axis=0)
    jitter = np.hstack([*(take.jitter[:, :frames, gate] / noise)])
    weights = 1 / np.maximum(smoothed(jitter.mean(axis=1), 2) / _USUAL_JITTER, 1)[:, None]
    bridged = smoothed(cells * weights, 8) / smoothed(weights, 8)
    return (bridged + (cells - bridged) * weights).astype(np.complex64), weights[:, 0]


def _rigid_body(slow: Complexes) -> tuple[Complexes, Complexes, Complexes]:
    """The clutter, `exp(j · phase)`, and the shape, which may drift as the body changes range."""
    first = slow[:, 0]
    # The strongest component draws a circle about its clutter. This is Kåsa's fit.
    terms = np.column_stack([2 * first.real, 2 * first.imag, np.ones(len(first))])
    real, imaginary, _ = np.linalg.lstsq(terms, np.abs(first) ** 2)[0]
    center = complex(real, imaginary)
    carrier = _unit(first - center)
    for _ in range(_ROUNDS):
        # With the phase undone, the right clutter leaves the steadiest shape.
        turned = np.column_stack([np.ones_like(first), slow]) * carrier.conj()[:, None]
        steady = band_passed(turned, _SHAPE_HZ)
        quick = turned - steady
        clutter = quick[:, 0].conj() @ quick[:, 1:] / (np.vdot(quick[:, 0], quick[:, 0]) + 1e-3)
        clutter[0] = center
        shape = steady[:, 1:] - steady[:, :1] * clutter
        carrier = _unit(((slow - clutter) * shape.conj()).sum(axis=1))
    return clutter, carrier, shape


def _unit(values: Complexes) -> Complexes:
    return np.asarray(values / (np.abs(values) + 1e-12))
