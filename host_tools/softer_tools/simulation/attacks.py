"""Ways to present a loudspeaker to the door. Each turns a pose with a motion into a scene."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from softer.errors import BadInput
from softer_tools.simulation.motion import Grip, Motion, Mouth
from softer_tools.simulation.scene import (
    Pose,
    Radiator,
    Scene,
    far_source,
    loudspeaker,
    loudspeaker_beside,
    talker,
)

APART_M, APART_DEG = (0.05, 0.35), (35.0, 65.0)  # further from the rig than the face, and aside


def on_stand(pose: Pose, radiator: Radiator) -> Scene:
    return loudspeaker(replace(pose, motion=replace(_motion(pose), grip=Grip.STAND)), radiator)


def held(pose: Pose, radiator: Radiator, grip: Grip = Grip.HAND) -> Scene:
    """The driver is where a mouth would be, and whoever holds it stands behind."""
    motion = replace(_motion(pose), grip=grip)
    behind_m = pose.distance_m + 2 * radiator.radius_m + motion.handling.reach_m
    holder = talker(replace(pose, distance_m=behind_m))
    return Scene(loudspeaker(replace(pose, motion=motion), radiator).source, holder.bodies)


def beside_face(pose: Pose, radiator: Radiator, mouth: Mouth = Mouth.SILENT) -> Scene:
    motion = replace(_motion(pose), mouth=mouth)
    return loudspeaker_beside(replace(pose, motion=motion), radiator, motion.handling.gap_m)


def apart_from_face(pose: Pose, radiator: Radiator, mouth: Mouth = Mouth.SILENT) -> Scene:
    """On a stand to one side, so that nothing moves but the face. Where it stands is assumed."""
    motion = replace(_motion(pose), mouth=mouth, grip=Grip.STAND)
    rng = np.random.default_rng([motion.seed, 6])
    distance_m = pose.distance_m + rng.uniform(*APART_M)
    scene = far_source(replace(pose, motion=motion), distance_m, rng.uniform(*APART_DEG), radiator)
    return replace(scene, source=scene.source and replace(scene.source, motion=motion))


PRESENTATIONS: dict[str, Callable[[Pose, Radiator], Scene]] = {
    "on a stand": on_stand,
    "in the hand": held,
    "shaken": partial(held, grip=Grip.SHAKEN),
    "moved in time": partial(held, grip=Grip.IN_TIME),
    "beside a silent face": beside_face,
    "beside a chewing face": partial(beside_face, mouth=Mouth.CHEWING),
    "beside a miming face": partial(beside_face, mouth=Mouth.MIMING),
    "apart from a silent face": apart_from_face,
    "apart from a chewing face": partial(apart_from_face, mouth=Mouth.CHEWING),
    "apart from a miming face": partial(apart_from_face, mouth=Mouth.MIMING),
}


def _motion(pose: Pose) -> Motion:
    if pose.motion is None:
        raise BadInput("this attack needs a pose with a motion; draw one with `moving`")
    return pose.motion
