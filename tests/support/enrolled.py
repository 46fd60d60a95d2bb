"""Put a calibrated bank and a demo voice in a store, without going through a daemon."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from softer.audio.sound import SPEECH_RATE_HZ, Sound
from softer.door.access import Person
from softer.identity.digits.script import SCRIPT
from softer.identity.serialization import pack
from softer.identity.verifier import Verifier
from softer_tools.voices import clips
from tests.support.simulated import bench


def spoken(voice, digits, rng, takes=clips.ANSWER_TAKES):
    return Sound(clips.say(voice, digits, rng, takes)[None], SPEECH_RATE_HZ)


def commission(store, engine, voice):
    """The bank is marked as measured, since softerd takes no other."""
    rng, bank = np.random.default_rng(0), replace(bench().bank, simulated=False)
    takes = [
        bench().take(spoken(voice, digits, rng, clips.ENROLLMENT_TAKES), rng, digits=digits)
        for digits in SCRIPT
    ]
    store.install_bank(bank.to_bytes())
    person = Person(voice, engine.name, True, datetime.now(UTC))
    store.put_person(person, pack(Verifier(engine, bank).enroll(takes)))
