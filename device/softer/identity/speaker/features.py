"""The front end of both engines: Kaldi's log mel filter banks, and narrowband speech."""

import kaldi_native_fbank
import numpy as np

from softer.audio.sound import SPEECH_RATE_HZ, Floats, Samples

BANDS = 80  # what CAM++ was trained on

# In narrowband (telephone) speech all voices share an empty upper band, and so score alike.
# These bands lie either side of 4 kHz, with room for a warp of two semitones.
_LOWER_HZ = (2000, 3200)
_UPPER_HZ = (4600, 6800)
_EMPTY_DB = -30.0  # of the upper band under the lower
_FILL_DB = -30.0  # under the speech: about what a door's background puts there
_FRAME = 256


def filter_banks(samples: Samples) -> Floats:
    """Log energies shaped `(frames, BANDS)`, one frame every 10 ms of mono 16 kHz audio."""
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0.0
    options.mel_opts.num_bins = BANDS
    banks = kaldi_native_fbank.OnlineFbank(options)
    banks.accept_waveform(SPEECH_RATE_HZ, samples.tolist())
    banks.input_finished()
    return np.array([banks.get_frame(i) for i in range(banks.num_frames_ready)], dtype=np.float32)


def is_narrowband(samples: Samples) -> bool:
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME) * np.hanning(_FRAME)
    power = (np.abs(np.fft.rfft(frames)) ** 2).sum(axis=0)
    lower, upper = (
        power[low_hz * _FRAME // SPEECH_RATE_HZ : high_hz * _FRAME // SPEECH_RATE_HZ].mean()
        for low_hz, high_hz in (_LOWER_HZ, _UPPER_HZ)
    )
    return bool(upper < lower * 10 ** (_EMPTY_DB / 10))


def fill_upper_band(samples: Samples) -> Samples:
    """Add white noise to an empty upper band, which would outweigh all that tells voices apart."""
    if not is_narrowband(samples):
        return samples
    noise = np.random.default_rng(0).standard_normal(len(samples), np.float32)
    return samples + noise * np.float32(samples.std() * 10 ** (_FILL_DB / 20))
