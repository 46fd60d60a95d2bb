"""Follows an answer as it is spoken, and says when it is over.

Which digits were asked for plays no part here. If it did, a recording would get a fresh chance at
every pause, and the door's timing would tell a visitor whether the digits were right.
"""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np
import soxr

from softer.audio.sound import DOOR_RATE_HZ, SPEECH_RATE_HZ, Floats, Samples, Sound
from softer.identity.digits import features
from softer.identity.digits.alignment import best_fitting, count_digits
from softer.identity.digits.compensation import NoisyAnswer
from softer.identity.digits.features import BANDS, HOP, LENGTH
from softer.identity.digits.script import CHALLENGE_LENGTH
from softer.identity.digits.template import DigitTemplate
from softer.identity.take import Speech
from softer.identity.vad import Spans, SpeechDetector

FIRST_WORD_S = 4.0
LONGEST_ANSWER_S = 15.0  # from the first word: five digits, with a long think before each

# The rest of the times are in frames of 10 ms, and the waits count from the last loud one.
_FRAMES_PER_S = SPEECH_RATE_HZ // HOP
_COUNT_AFTER = (5, 9, 14, 22, 35)  # when to count the digits said so far
_CONFIRMED = 10  # when a count of five ends the answer
_LONGEST_PAUSE = 300  # until five digits are clearly there
_UNKNOWN_DIGITS_PAUSE = 150  # in enrollment, with no template to count them by
_PHRASE_PAUSE = 50  # with no challenge; longer than a gap between words
_PHRASE = 150  # with less speech than this, a phrase is given the longer pause too
_CLOSING = 15  # how long before a wait for silence runs out the answer is said to be `ending`
_LEAST_SPEECH = 50  # any less may be a cough before the answer
_BATCH = 30
_DETECTOR_LAG = 16  # it reports a stretch once that is 100 ms old, with 60 ms before it
_SHORTLIST = 4

_PEAK_OVER_NOISE = 30.0  # of a talker at the door, in amplitude
_VOWEL_SHARE = 0.1  # of a stretch's frames: the clearest, which its pauses do not dilute
_TALKER_SNR = 5.0  # 7 dB, in those frames: a talker 10 dB over traffic is above this
_WEAKEST_WORD = 0.1  # of the clearest in the same answer
_QUIET_DB = -25.0  # below the loudest speech: the word has died away
_LOUD_DB = -15.0  # the same: a word is surely still going on
_RESUMED_DB = -20.0
_RESUMED_SNR = 4.0  # 6 dB, in power
_LOW_PASS = np.blackman(12).astype(np.float32)
_BELOW_PING = 17  # bands, up to 3.4 kHz: the ping after the answer spills into those above


class EndpointState(StrEnum):
    MORE = "more"
    DONE = "done"
    NOTHING = "nothing"
    ENDLESS = "endless"


class Endpointer:
    """Takes `(2, frames)` at `DOOR_RATE_HZ`, in blocks of any size, while it says MORE."""

    def __init__(
        self, ambient: Samples, challenge: str | None, digit_templates: Sequence[DigitTemplate] = ()
    ) -> None:
        quiet = Sound(ambient, DOOR_RATE_HZ).resampled(SPEECH_RATE_HZ).samples
        self._ambient = quiet - quiet.mean(axis=1, keepdims=True)
        self._noise = features.noise_power(self._ambient[0]) + features.LEAST_NOISE
        self._ambient_spectra = features.power_spectra(self._ambient[0])
        self._templates = digit_templates if challenge else ()
        self._any_phrase = not challenge
        self._resampler = soxr.ResampleStream(DOOR_RATE_HZ, SPEECH_RATE_HZ, 2)
        noise_rms = float(self._ambient[0].std())
        self._detector = SpeechDetector(_PEAK_OVER_NOISE * noise_rms, noise_rms)
        self._waiting: list[Samples] = []  # blocks not yet processed
        self._loudest = 0.0  # block, in power
        self._clear_of_noise = _PEAK_OVER_NOISE * _audible_power(ambient)
        self._spoken = 0  # frames
        self._blocks = [np.zeros((2, 0), np.float32)]
        self._unframed: Samples = np.zeros(0, np.float32)
        self._spectra: list[Floats] = []
        self._power = np.zeros((0, BANDS), np.float32)  # above the noise
        self._total = np.zeros(0, np.float32)  # the same, over all bands
        self._snr = np.zeros(0, np.float32)  # the signal-to-noise ratio, averaged over bands
        self._counted_at = 0  # frame
        # With fewer frames of speech than this, the fifth digit cannot have been said.
        states = min((template.states for template in self._templates), default=0)
        self._enough_voiced = (CHALLENGE_LENGTH - 1) * states
        self._ended: tuple[int, Spans] | None = None  # the frame, and the spans up to it
        self._done_at = 0  # frame

    @property
    def ending(self) -> bool:
        """The answer seems over. `speech` stays as it is now, unless the visitor goes on."""
        return self._ended is not None

    def feed(self, block: Samples) -> EndpointState:
        self._waiting.append(block)
        if self._can_wait(block):
            return EndpointState.MORE
        self._process_waiting()
        now = len(self._power)
        if self._ended and self._resumed(self._ended[0]):
            self._ended = None
        if not self._ended:
            spans = self._spans()
            if not spans:
                grace_s = 0.5 if self._detector.speaking else 0  # for a word begun at the deadline
                return (
                    EndpointState.NOTHING
                    if now > (FIRST_WORD_S + grace_s) * _FRAMES_PER_S
                    else EndpointState.MORE
                )
            if now - spans[0][0] // HOP > LONGEST_ANSWER_S * _FRAMES_PER_S:
                return EndpointState.ENDLESS
            self._detect_end(spans)
        return EndpointState.DONE if self._ended and now >= self._done_at else EndpointState.MORE

    def speech(self, distance_m: float) -> Speech:
        """The answer, up to where it was first seen to be ending."""
        if self._waiting:
            self._process_waiting()
        frames, spans = self._ended or (len(self._power), self._spans())
        samples = np.concatenate(self._blocks, axis=1)[:, : (frames - 1) * HOP + LENGTH]
        samples -= samples.mean(axis=1, keepdims=True)
        spans = tuple((start, min(stop, samples.shape[1])) for start, stop in spans)
        return Speech(samples, spans, self._ambient, distance_m, label="the answer")

    def _can_wait(self, block: Samples) -> bool:
        """Whether the answer cannot end on this block. Work in batches costs far less."""
        power = _audible_power(block)
        self._loudest = max(self._loudest, power)
        waiting = sum(each.shape[1] for each in self._waiting) * _FRAMES_PER_S // DOOR_RATE_HZ
        loud = power > max(self._loudest * 10 ** (_LOUD_DB / 10), self._clear_of_noise)
        too_soon = self._spoken + waiting < self._enough_voiced - _DETECTOR_LAG
        return not self._ended and waiting < _BATCH and (loud or too_soon)

    def _process_waiting(self) -> None:
        block, self._waiting = np.concatenate(self._waiting, axis=1), []
        samples = self._resampler.resample_chunk(np.ascontiguousarray(block.T, np.float32)).T
        self._blocks.append(samples)
        self._detector.feed(samples[0])
        self._unframed = np.concatenate([self._unframed, samples[0]])
        self._spectra.append(features.power_spectra(self._unframed))
        power = features.above_noise(features.in_bands(self._spectra[-1]), self._noise)
        self._unframed = self._unframed[len(power) * HOP :]
        self._power = np.concatenate([self._power, power])
        self._total = np.concatenate([self._total, power.sum(axis=1)])
        self._snr = np.concatenate([self._snr, (power / self._noise).mean(axis=1)])

    def _spans(self) -> Spans:
        """The detector's, less background talk. Empty until one is well above the noise."""
        spans = self._detector.spans
        snrs = [_vowel_snr(self._snr[start // HOP : stop // HOP]) for start, stop in spans]
        if not max(snrs, default=0) > _TALKER_SNR:
            return ()
        least = min(_TALKER_SNR, max(snrs) * _WEAKEST_WORD)
        return tuple(span for span, snr in zip(spans, snrs, strict=True) if snr >= least)

    def _detect_end(self, spans: Spans) -> None:
        now = len(self._power)
        voiced = features.voiced_frames(spans, now)
        spoken = self._spoken = int(np.count_nonzero(voiced))
        if spoken < _LEAST_SPEECH and now < FIRST_WORD_S * _FRAMES_PER_S:
            return
        loudest = self._total[voiced].max()
        # A hum can outweigh speech that is clear in every other band.
        noise = min(self._noise.sum(), loudest * 10 ** (_LOUD_DB / 10))
        floor = max(loudest * 10 ** (_QUIET_DB / 10), noise)
        fell_silent = np.flatnonzero(voiced & ~(self._total < floor))[-1] + 1
        if len(self._templates) > _SHORTLIST and spoken >= 2 * _LEAST_SPEECH:
            speech = features.cepstra(self._power, voiced)[voiced]
            self._templates = best_fitting(self._templates, speech, _SHORTLIST)
        deadline = fell_silent + self._allowed_pause(spoken)
        if now >= deadline - _CLOSING:
            self._ended, self._done_at = (now, spans), deadline
        elif (
            self._templates
            and spoken >= self._enough_voiced
            and any(self._counted_at < fell_silent + wait <= now for wait in _COUNT_AFTER)
        ):
            self._counted_at = now
            cepstra = features.cepstra(self._power, voiced)
            (template,) = best_fitting(self._templates, cepstra[voiced], 1)
            answer = NoisyAnswer(np.concatenate(self._spectra), voiced, self._ambient_spectra)
            said = count_digits(answer.costs(template)[0])
            # Each missing digit takes a frame a state at least. One is spared for a miscount.
            missing = CHALLENGE_LENGTH - 1 - said.words
            self._enough_voiced = spoken + missing * template.states
            if said.finished:
                self._ended, self._done_at = (now, spans), fell_silent + _CONFIRMED

    def _allowed_pause(self, voiced: int) -> int:
        if self._templates:
            return _LONGEST_PAUSE
        enough = self._any_phrase and voiced >= _PHRASE
        return _PHRASE_PAUSE if enough else _UNKNOWN_DIGITS_PAUSE

    def _resumed(self, since: int) -> bool:
        low = self._power[:, :_BELOW_PING].sum(axis=1)
        noise = self._noise[:_BELOW_PING].sum()
        floor = max(low[:since].max() * 10 ** (_RESUMED_DB / 10), _RESUMED_SNR * noise)
        return len(low) >= since + 2 and bool(low[-2:].min() > floor)


def _audible_power(samples: Samples) -> float:
    """Of channel 0 under about 4 kHz, for the sonar is as loud as speech."""
    frames = samples.shape[1] // len(_LOW_PASS) * len(_LOW_PASS)
    return (
        float((samples[0, :frames].reshape(-1, len(_LOW_PASS)) @ _LOW_PASS).var())
        if frames
        else 0.0
    )


def _vowel_snr(snr: Floats) -> float:
    """A percentile, by sorting: this runs on every block, and `np.percentile` is slow to start."""
    return float(np.sort(snr)[int(len(snr) * (1 - _VOWEL_SHARE))])
