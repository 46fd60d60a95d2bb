"""Runs each attempt that is queued. Between attempts it tests the door, and lends out its audio."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from softer.door.access import damage_report
from softer.door.attempt import run_attempt
from softer.door.audio_session import AudioSession
from softer.door.challenge import NO_SONAR
from softer.door.controller import Controller
from softer.door.ports import Audio
from softer.door.prompts import Prompts
from softer.door.retention import Retention
from softer.door.snapshot import Snapshots
from softer.door.trigger import Outcome, Trigger
from softer.errors import Fault, SofterError
from softer.identity.decision import Enforcement, Reason
from softer.identity.speaker.engines import VoiceEngine

SELF_TEST_EVERY_S = 10 * 60.0  # air changes by a few degrees at most in this time
RETRY_EVERY_S = 30.0
PRUNE_EVERY_S = 24 * 3600.0
LONGEST_ATTEMPT_S = 75.0


class AttemptRunner:
    """Whatever fails to load is reported and tried again; until it loads, attempts are denied."""

    def __init__(
        self,
        controller: Controller,
        audio: Audio,
        load_engine: Callable[[], VoiceEngine],
        prompts: Sequence[Prompts],
        *,
        accept_simulated_bank: bool = False,
    ) -> None:
        """`prompts` holds the first language and any second."""
        self.prompts = prompts
        self.snapshots = Snapshots(
            controller.store,
            load_engine,
            prompts,
            controller.policy,
            accept_simulated_bank=accept_simulated_bank,
        )
        self.found_damage = False  # in anyone's rules or template, at the last self-test
        self._door = controller
        self._retention = Retention(
            controller.store,
            controller.audit,
            controller.clock,
            controller.policy.keep_expired_days,
        )
        # The seed is fixed: ping jitter need not be secret.
        self._audio = AudioSession(audio, prompts[0], np.random.default_rng(0))
        self._audio_mutex = threading.Lock()
        self._tested_revision: str | None = None
        self._next_test_s = self._next_prune_s = controller.clock.monotonic()

    def step(self, timeout_s: float) -> None:
        """Run one attempt, or else any maintenance that is due. The daemon calls this in a loop."""
        if not self._door.attempts.serve(self._run, timeout_s):
            self._maintain()

    @contextmanager
    def borrow(self) -> Iterator[AudioSession]:
        """Pause voice entry and lend the audio, for calibration or enrollment."""
        with self._door.attempts.pause(LONGEST_ATTEMPT_S), self._audio_mutex:
            with suppress(Fault):  # an uncalibrated door must still lend its audio
                self._audio.use_bank(self.snapshots.latest().verifier.bank)
            self._audio.prompts = self.prompts[0]
            yield self._audio

    def _run(self, trigger: Trigger) -> Outcome:
        with self._audio_mutex:
            self._audio.prompts = self.prompts[-1 if trigger.second_language else 0]
            outcome = run_attempt(trigger, self._door, self.snapshots, self._audio)
        if outcome.decision.reason is Reason.FAULT:
            self._next_test_s = self._door.clock.monotonic()  # to name the broken part now
        # Whatever the other checks found, or the fault's light would tell a visitor of them.
        scores = outcome.decision.scores
        if scores.voice is not None and self._door.policy.liveness is not Enforcement.OFF:
            self._door.report_fault("sonar", NO_SONAR if scores.liveness is None else None)
        return outcome

    def _maintain(self) -> None:
        """Load changes before a visitor has to wait for them, and ping now and then.

        The ping finds a dead part before a visitor does, and follows the air temperature.
        """
        if not self._audio_mutex.acquire(blocking=False):
            return
        try:
            now_s = self._door.clock.monotonic()
            if now_s >= self._next_test_s:
                passed = self._test_voices() and self._test("echo", self._audio.range)
                self._next_test_s = now_s + (SELF_TEST_EVERY_S if passed else RETRY_EVERY_S)
            with suppress(Fault):
                self._retention.step()
                if self._door.store.revision() != self._tested_revision:
                    self._test_voices()
                if now_s >= self._next_prune_s:
                    self._next_prune_s = now_s + PRUNE_EVERY_S
                    self._door.audit.prune(self._door.policy.log_days)
                    self._door.store.erase_traces()  # in case a crash cut a removal short
        finally:
            self._audio_mutex.release()

    def _test_voices(self) -> bool:
        store = self._door.store
        with suppress(Fault):
            self._tested_revision = store.revision()
            damaged = store.damaged_people()
            self.found_damage = bool(damaged)
            self._door.report_fault("people", damage_report(damaged) if damaged else None)
        return self._test(
            "voice entry", lambda: self._audio.use_bank(self.snapshots.checked().verifier.bank)
        )

    def _test(self, part: str, test: Callable[[], object]) -> bool:
        try:
            test()
        except SofterError as error:
            self._door.report_fault(part, str(error))
            return False
        self._door.report_fault(part, None)
        return True
