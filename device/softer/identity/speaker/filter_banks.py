"""The front end of both engines: Kaldi's log mel filter banks."""

import kaldi_native_fbank
import numpy as np

from softer.audio.sound import SPEECH_RATE_HZ, Samples

BANDS = 80  # what CAM++ was trained on


def filter_banks(samples: Samples) -> Samples:
    """Log energies shaped `(frames, BANDS)`, one frame every 10 ms of mono 16 kHz audio."""
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0.0
    options.mel_opts.num_bins = BANDS
    banks = kaldi_native_fbank.OnlineFbank(options)
    banks.accept_waveform(SPEECH_RATE_HZ, samples.tolist())
    banks.input_finished()
    return np.array([banks.get_frame(i) for i in range(banks.num_frames_ready)], dtype=np.float32)
