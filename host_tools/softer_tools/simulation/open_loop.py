"""The recording of one challenge under the sonar, with no daemon and no endpointer."""

import numpy as np

from softer.acoustics.sonar import sonar_period
from softer.audio.sound import DOOR_RATE_HZ, Samples, Sound
from softer.door.ports import LONGEST_LATENCY_S
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.site import SPEECH_DB
from softer_tools.simulation.visitor import PROMPT_ENDS_S, REACTION_S

_AFTER_S = 0.15  # about when the endpointer stops


def record_challenge(
    door: SimulatedDoor,
    prompt: Samples,
    voice: Sound,
    distance_m: float,
    rng: np.random.Generator,
    level_db: float = SPEECH_DB,
) -> tuple[Samples, Samples]:
    """What is heard during the prompt, and then during the answer from the door's scene."""
    door.loop(sonar_period(distance_m))
    listening = door.record(len(prompt) + round(LONGEST_LATENCY_S * DOOR_RATE_HZ), prompt)
    # As a `Visitor` does, they decide to speak only once they have heard the prompt end.
    deciding_s = np.mean(door.latency_s) + PROMPT_ENDS_S - LONGEST_LATENCY_S
    deciding = door.read(round(deciding_s * DOOR_RATE_HZ))
    reaction_s = rng.uniform(*REACTION_S)
    door.say(voice, level_db, reaction_s)
    speaking = door.read(round((reaction_s + voice.duration_s + _AFTER_S) * DOOR_RATE_HZ))
    door.loop(None)
    return listening, np.hstack([deciding, speaking])
