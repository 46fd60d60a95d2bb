"""Remake the synthetic clips and the door's English prompts. See README.md beside this file."""

from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

from softer.audio.sound import SPEECH_RATE_HZ, Sound
from softer.door.prompts import ENGLISH, trimmed
from softer.identity.digits.script import DIGITS, SCRIPT
from softer_tools.voices import clips

MODELS = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
PHRASES = {"closer": "Closer, please.", "further": "Further back, please."}


def main() -> None:
    onnxruntime.set_seed(0)
    rng = np.random.default_rng(0)
    for name, model in MODELS.items():
        hf_hub_download("rhasspy/piper-voices", f"{model}.json")
        voice = PiperVoice.load(hf_hub_download("rhasspy/piper-voices", model))
        if name == clips.STRANGER:
            for stem, text in ({digit: _text(digit) for digit in DIGITS} | PHRASES).items():
                _speak(voice, text, SynthesisConfig(noise_w_scale=0.3), ENGLISH / f"{stem}.opus")
        takes = [(d, take) for d in DIGITS for take in range(clips.ANSWER_TAKES.stop)]
        for digits, take in takes + [(s, 0) for s in SCRIPT + clips.CONNECTED_ANSWERS]:
            pace = SynthesisConfig(length_scale=rng.uniform(0.95, 1.2))
            _speak(voice, _text(digits), pace, clips.clip_path(name, digits, take))


def _text(digits: str) -> str:
    words = " ".join(WORDS[int(digit)] for digit in digits)
    return words if digits == "6" else f"{words}."  # after "six." one voice mumbles on


def _speak(voice: PiperVoice, text: str, config: SynthesisConfig, path: Path) -> None:
    (chunk,) = voice.synthesize(text, config)
    sound = Sound(0.5 * chunk.audio_float_array[np.newaxis], chunk.sample_rate)
    samples = trimmed(sound.resampled(SPEECH_RATE_HZ).samples[0], SPEECH_RATE_HZ)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, SPEECH_RATE_HZ, format="OGG", subtype="OPUS")


if __name__ == "__main__":
    main()
