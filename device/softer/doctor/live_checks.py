"""Checks that only the running daemon can make, since it holds the card and the store."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from softer.acoustics.microphones import checked_reply
from softer.acoustics.pings import PingTrain
from softer.doctor.findings import Check, Doubt
from softer.door.attendant import Attendant
from softer.door.controller import Controller
from softer.door.ports import LONGEST_LATENCY_S
from softer.errors import Fault
from softer.identity.voice.engines import VoiceEngine
from softer.sound import DOOR_RATE_HZ, Samples
from softer.store.store import Store

_ECHO_S = 0.05
_LOUDEST_PING_DB = -1.0
# A face's echo is some 40 dB under the ping, and 16 bits end 96 dB under full scale.
_QUIETEST_PING_DB = -45.0

Ping = Callable[[], tuple[Samples, PingTrain]]


def of_door(store: Store, attendant: Attendant, engine: Callable[[], VoiceEngine]) -> list[Check]:
    ping = cache(partial(_ping, attendant))
    return [
        Check("microphones", partial(_microphones, ping)),
        Check("ping level", partial(_ping_level, ping)),
        Check("model", lambda: f"{engine().model_id} passed its self-test", "sudo softer-install"),
        Check("store", partial(_store, store), "journalctl -u softer -e"),
        Check("bank", partial(_bank, attendant), "softer calibrate"),
        Check("people", partial(_people, store), "softer enroll NAME"),
    ]


def of_status(controller: Controller) -> Check:
    def look() -> str:
        status = controller.status()
        # The attendant's own faults have each had a fresher check.
        faults = [f for f in status.faults if not f.startswith(("voice entry:", "echo:", "audio:"))]
        if faults:
            raise Fault("; ".join(faults))
        if status.lockdown or status.locked_out or not status.voice_entry:
            why = "in lockdown" if status.lockdown else "locked out, or switched off,"
            raise Doubt(f"The door is {why} and takes no voice entry.")
        return "running"

    return Check("daemon", look, "softer log")


def _ping(attendant: Attendant) -> tuple[Samples, PingTrain]:
    with attendant.borrow() as booth:
        train = booth.ping()
        return booth.record(len(train.samples) / DOOR_RATE_HZ + LONGEST_LATENCY_S + _ECHO_S), train


def _microphones(ping: Ping) -> str:
    checked_reply(*ping())
    return "both hear the ping, and neither crackles or copies the other"


def _ping_level(ping: Ping) -> str:
    recording, train = ping()
    peak_db = 20 * np.log10(max(float(np.abs(recording).max()), 1e-6))
    seen = f"The ping peaks at {peak_db:.0f} dB of full scale"
    if peak_db > _LOUDEST_PING_DB:
        raise Fault(f"{seen} and clips. Lower speaker_gain_db or microphone_gain_db by 6.")
    checked_reply(recording, train)  # or the peak would be that of the street
    if peak_db < _QUIETEST_PING_DB:
        raise Doubt(f"{seen}, which is faint. Raise speaker_gain_db or microphone_gain_db.")
    return f"{peak_db:.0f} dB of full scale"


def _store(store: Store) -> str:
    store.check()
    return f"{store.path} is whole"


def _bank(attendant: Attendant) -> str:
    bank = attendant.verifier().bank
    nearest_m, furthest_m = bank.span_m
    return f"{bank.rig.name}, from {nearest_m * 100:.0f} to {furthest_m * 100:.0f} cm"


def _people(store: Store) -> str:
    if not (people := store.people()):
        raise Doubt("Nobody is enrolled.")
    return f"{len(people)} enrolled"
