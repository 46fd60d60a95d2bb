import numpy as np
import pytest
from scipy import signal

from softer.audio.sound import Sound
from softer_tools.simulation.voice_changes import hoarse, nasal, shift_f0, shift_pitch

RATE_HZ = 16_000


def vowel():
    """Pulses at 125 Hz through one formant at 2 kHz."""
    pulses = np.tile(np.eye(1, 128)[0], 125)
    samples = signal.lfilter(*signal.iirpeak(2000, 5, RATE_HZ), pulses) + 0.01 * pulses
    return Sound(samples.astype(np.float32)[None], RATE_HZ)


def periodicity(voice):
    """The pitch in hertz, and how closely one period repeats the last."""
    envelope = np.abs(signal.hilbert(voice.samples[0]))
    envelope -= envelope.mean()
    match = signal.correlate(envelope, envelope)[len(envelope) - 1 :]
    lag = 90 + match[90:170].argmax()
    return RATE_HZ / lag, match[lag] / match[0]


def formant_hz(voice):
    hz, power = signal.welch(voice.samples[0], RATE_HZ)
    return np.average(hz, weights=power**2)


@pytest.mark.parametrize("semitones", [-2, 2])
def test_resampling_moves_pitch_and_formants_and_an_f0_shift_only_pitch(semitones):
    ratio = 2 ** (semitones / 12)
    both, pitch_alone = shift_pitch(vowel(), semitones), shift_f0(vowel(), semitones)
    assert periodicity(both)[0] == pytest.approx(125 * ratio, rel=0.01)
    assert periodicity(pitch_alone)[0] == pytest.approx(125 * ratio, rel=0.01)
    assert formant_hz(both) == pytest.approx(2000 * ratio, rel=0.02)
    assert formant_hz(pitch_alone) == pytest.approx(2000, rel=0.02)


def test_a_hoarse_voice_is_lower_and_less_regular():
    pitch_hz, regularity = periodicity(hoarse(vowel(), np.random.default_rng(0)))
    assert pitch_hz == pytest.approx(118, abs=2)
    assert regularity < periodicity(vowel())[1] - 0.1


def test_a_nasal_voice_loses_10_db_at_1_khz():
    before, after = (np.abs(np.fft.rfft(v.samples[0])) for v in (vowel(), nasal(vowel())))
    assert 20 * np.log10(after / (before + 1e-9))[[1000, 6000]] == pytest.approx([-10, 0], abs=0.5)
