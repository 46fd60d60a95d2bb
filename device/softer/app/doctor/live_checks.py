"""Checks that only the running daemon can make, since it holds the card and the store."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from softer.acoustics.microphones import checked_response
from softer.acoustics.pings import PingTrain
from softer.acoustics.sonar import LEAST_SNR_DB, SonarTake, sonar_problem, sonar_test
from softer.app.config import Config
from softer.app.doctor.findings import Check, CheckWarning
from softer.audio.sound import DOOR_RATE_HZ, Samples
from softer.door.access import damage_report
from softer.door.controller import Controller
from softer.door.ports import LONGEST_LATENCY_S
from softer.door.runner import AttemptRunner
from softer.door.schedule import Window
from softer.door.status import CONNECTED
from softer.errors import BadInput, Fault
from softer.identity.decision import Enforcement
from softer.identity.field.nearness import height_limit
from softer.store.store import Store

_ECHO_S = 0.05
_LOUDEST_PING_DB = -1.0
# A face's echo is some 40 dB under the ping, and 16 bits end 96 dB under full scale.
_QUIETEST_PING_DB = -45.0

Ping = Callable[[], tuple[Samples, PingTrain]]


def of_door(store: Store, runner: AttemptRunner, config: Config) -> list[Check]:
    ping, engine = cache(partial(_ping, runner)), runner.snapshots.engine
    return [
        Check("microphones", partial(_microphones, ping)),
        Check("ping level", partial(_ping_level, ping)),
        Check("model", lambda: f"{engine().model_id} passed its self-test", "sudo softer-install"),
        Check("store", partial(_store, store), "journalctl -u softer -e"),
        Check("bank", partial(_bank, runner), "softer calibrate"),
        Check("records", partial(_records, store), "softer restore FILE --person NAME"),
        Check("people", partial(_people, store), "softer enroll NAME"),
        Check("rules", partial(_rules, store, config), "softer people list"),
    ]


def of_sonar(controller: Controller, runner: AttemptRunner) -> Check:
    def check() -> str:
        if (setting := controller.policy.liveness) is Enforcement.OFF:
            return "not used, as the liveness check is off"
        with runner.borrow() as audio:
            snr_db = SonarTake.of_test(audio.say(sonar_test())).snr_db
        if problem := sonar_problem(snr_db):
            refusing = setting is Enforcement.ENFORCE and not snr_db >= LEAST_SNR_DB
            raise (Fault if refusing else CheckWarning)(problem)
        controller.report_fault("sonar", None)
        return f"{snr_db:.0f} dB over the noise"

    return Check("sonar", check)


def of_status(controller: Controller) -> Check:
    def check() -> str:
        status = controller.status()
        # The runner's own faults have each had a fresher check.
        checked = ("voice entry:", "echo:", "audio:", "people:", "sonar:")
        faults = [fault for fault in status.faults if not fault.startswith(checked)]
        if status.broker not in (None, CONNECTED):
            faults.append(f"broker: {status.broker}")
        if faults:
            raise Fault("; ".join(faults))
        if status.lockdown or status.locked_out or not status.voice_entry:
            why = "in lockdown" if status.lockdown else "locked out, or switched off,"
            raise CheckWarning(f"The door is {why} and takes no voice entry.")
        if status.not_enforced:
            raise CheckWarning(f"Checks that refuse nobody: {', '.join(status.not_enforced)}.")
        return "running"

    return Check("daemon", check, "softer log")


def _ping(runner: AttemptRunner) -> tuple[Samples, PingTrain]:
    with runner.borrow() as audio:
        train = audio.ping()
        return audio.record(len(train.samples) / DOOR_RATE_HZ + LONGEST_LATENCY_S + _ECHO_S), train


def _microphones(ping: Ping) -> str:
    checked_response(*ping())
    return "both hear the ping, and neither crackles or copies the other"


def _ping_level(ping: Ping) -> str:
    recording, train = ping()
    peak_db = 20 * np.log10(max(float(np.abs(recording).max()), 1e-6))
    seen = f"The ping peaks at {peak_db:.0f} dB of full scale"
    if peak_db > _LOUDEST_PING_DB:
        raise Fault(f"{seen} and clips. Lower speaker_gain_db or microphone_gain_db by 6.")
    checked_response(recording, train)  # or the peak would be that of the street
    if peak_db < _QUIETEST_PING_DB:
        raise CheckWarning(f"{seen}, which is faint. Raise speaker_gain_db or microphone_gain_db.")
    return f"{peak_db:.0f} dB of full scale"


def _store(store: Store) -> str:
    store.check()
    if damaged := store.count_damaged_events():
        raise CheckWarning(f"Events in the log that are damaged, and show as `damaged`: {damaged}.")
    return f"{store.path} is whole"


def _bank(runner: AttemptRunner) -> str:
    bank = runner.snapshots.latest().verifier.bank
    nearest_m, furthest_m = bank.span_m
    if limit := height_limit(bank):
        raise CheckWarning(limit)
    return f"{bank.rig.name}, from {nearest_m * 100:.0f} to {furthest_m * 100:.0f} cm"


def _records(store: Store) -> str:
    if damaged := store.damaged_people():
        raise Fault(damage_report(damaged))
    return "every person's checksums are right"


def _people(store: Store) -> str:
    if not (names := store.names()):
        raise CheckWarning("Nobody is enrolled.")
    return f"{len(names)} enrolled"


def _rules(store: Store, config: Config) -> str:
    """Rules that were restored, or set under another configuration, have not been checked."""
    people = store.people()
    shut_out = [person.name for person in people if person.access.second_factor]
    if shut_out and not config.can_supply_second_factor:
        raise Fault(
            f"{', '.join(shut_out)} must have a second factor, and nothing can supply one. Set "
            'up a [reader], add "open_window" to `allow` under [mqtt], or run '
            "`softer people set NAME --no-second-factor`."
        )
    for person in people:
        for text in person.access.allow:
            try:
                Window.typed(text)
            except BadInput:
                raise CheckWarning(
                    f"{person.name} may come in {text}, which runs through the night. If daytime "
                    "was meant, set it again with am and pm."
                ) from None
    return "all can be met"
