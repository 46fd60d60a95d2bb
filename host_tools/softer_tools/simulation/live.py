"""`softer demo --live`: a simulated visitor says what the laptop's microphone records."""

from functools import partial

import numpy as np

from softer.admin.requests import BeginEnrollment, FinishEnrollment
from softer.audio.sound import SPEECH_RATE_HZ, Sound
from softer.errors import Fault
from softer.identity.vad import find_speech
from softer_tools.client.connection import over_socket
from softer_tools.client.sound_card import load_sounddevice
from softer_tools.enrollment.guide import Guide
from softer_tools.simulation.demo import Say, await_relock, temporary_door
from softer_tools.simulation.scene import PORTABLE_SPEAKER, loudspeaker
from softer_tools.simulation.visit_table import HEADINGS, LEGEND, format_visit

NAME = "you"
ATTEMPTS = 3
ANSWER_S = 5.0
_KEPT_AROUND_S = 0.15  # of the speech that was found, for weak first and last sounds


class Microphone:
    """A `Responder` that asks whoever sits at the laptop. Recordings stay in memory."""

    def __init__(self, say: Say) -> None:
        self.last: Sound | None = None
        self._say = say
        self._sounddevice = load_sounddevice()
        try:
            self._rate_hz = round(
                self._sounddevice.query_devices(kind="input")["default_samplerate"]
            )
        except self._sounddevice.PortAudioError as error:
            raise Fault(f"this computer has no microphone that can be used ({error})") from error

    def __call__(self, digits: str) -> Sound | None:
        self._say(f"  Say now:  {' '.join(digits)}")
        frames = round(ANSWER_S * self._rate_hz)
        try:
            recorded = self._sounddevice.rec(frames, self._rate_hz, 1, "float32", blocking=True)
        except self._sounddevice.PortAudioError as error:
            raise Fault(f"this computer's microphone stopped working ({error})") from error
        mono = Sound(np.array(recorded).T, self._rate_hz).resampled(SPEECH_RATE_HZ).samples[0]
        spans = find_speech(mono)
        if not spans:
            self._say("  Heard nothing. Check that the microphone is on, and that this may use it.")
            return None
        around = round(_KEPT_AROUND_S * SPEECH_RATE_HZ)
        spoken = mono[max(spans[0][0] - around, 0) : spans[-1][1] + around]
        self.last = Sound(spoken[None], SPEECH_RATE_HZ)
        return self.last


def try_own_voice(say: Say) -> None:
    microphone = Microphone(say)
    say("Your voice at a simulated door. Nothing is kept after this run.")
    with temporary_door(say) as running:
        say("Stay where you are: a simulated head moves for you. Read each line as it appears.")
        running.stand(microphone)
        with over_socket(running.config.folders.control_socket) as door:
            door.ask(BeginEnrollment(NAME))
            Guide(door).collect()
            door.ask(FinishEnrollment(consented=True))
        running.await_voice_entry()

        say(f"Enrolled. Now {ATTEMPTS} attempts: let a friend take one, or say the wrong digits.")
        lines, admitted = [], None
        for number in range(1, ATTEMPTS + 1):
            visit = running.visit(running.visitor(microphone))
            admitted = microphone.last if visit.pulsed else admitted
            say("  The strike pulsed." if visit.pulsed else "  The door stayed locked.")
            lines.append(format_visit(f"attempt {number}", visit))
            await_relock(running)
        if admitted:
            make_scene = partial(loudspeaker, radiator=PORTABLE_SPEAKER)
            visit = running.visit(running.visitor(lambda _: admitted, make_scene=make_scene))
            lines.append(format_visit("your answer, replayed", visit))
        say("\n".join(["", LEGEND, "", HEADINGS, *lines]))
