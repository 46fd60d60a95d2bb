"""Who is speaking. The two engines differ only in embedder, trained arrays and thresholds."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from softer.audio.sound import Samples
from softer.errors import BadAudio, BadInput, Fault
from softer.identity.speaker import pieces
from softer.identity.speaker.background import BackgroundModel, contrast_db
from softer.identity.speaker.bandwidth import is_narrowband
from softer.identity.speaker.campplus import CamPlusPlus
from softer.identity.speaker.model_file import find_model
from softer.identity.speaker.self_test import passes_self_test
from softer.identity.speaker.space import VoiceSpace, unit
from softer.identity.speaker.template import (
    UNWARPED,
    WARPS_SEMITONES,
    Crowd,
    Vectors,
    VoiceProbe,
    VoiceTemplate,
)
from softer.identity.speaker.thresholds import THRESHOLDS, Thresholds
from softer.identity.speaker.two_voices import second_voice
from softer.identity.take import Speech, name_takes

TRAINED = Path(__file__).with_name("trained")
LONGEST_EMBEDDED_S = 10.0  # CAM++ needs memory in proportion; longer speech is averaged in pieces


@dataclass(frozen=True, eq=False)
class VoiceEngine:
    name: str
    model_id: str  # changes with the trained arrays, as templates live in their space
    embed: Callable[[Samples], Vectors]
    space: VoiceSpace
    thresholds: Thresholds

    def probe(self, speech: Speech) -> VoiceProbe:
        voice = pieces.voice_of(speech)
        embedding = np.mean([self.embed(each) for each in pieces.cut(voice, LONGEST_EMBEDDED_S)], 0)
        contrast = contrast_db(voice) if self.thresholds.quiet_step else 0.0
        return VoiceProbe(embedding, speech.voiced_s, contrast)

    def enroll(
        self, speeches: Sequence[Speech], earlier: VoiceTemplate | None = None
    ) -> VoiceTemplate:
        """Make a template, or add to an `earlier` one. Raises `BadAudio` for a second voice."""
        self._require_one_voice(speeches)
        chunks = pieces.chunks(speeches)
        scripted = pieces.are_words(speeches) or 2 * sum(map(is_narrowband, chunks)) >= len(chunks)
        template = self._template(len(chunks), self._sums(chunks), scripted)
        if earlier is None:
            return template
        if not self.thresholds.likeness(template, earlier) >= self.thresholds.same_person:
            raise BadAudio(
                "the new takes do not sound like the person already enrolled under this name; "
                "check the name, or remove them and enroll afresh"
            )
        return self._template(
            earlier.chunks + template.chunks,
            earlier.sums + template.sums,
            earlier.scripted or template.scripted,
        )

    def margins(
        self, probe: VoiceProbe, templates: Sequence[VoiceTemplate], roster_size: int
    ) -> Vectors:
        """One margin for each template: the voice is that person's where it is at least zero."""
        if not templates:
            return np.zeros(0, np.float32)
        vector = self.space.project(probe.embedding)
        cosines = np.array([each.centers for each in templates]) @ vector
        cosines *= self.thresholds.length_discount(probe.speech_s)
        scores = self.thresholds.scores(cosines, self._crowd(vector), templates)
        margins: Vectors = scores - self.thresholds.bars(templates, roster_size, probe.contrast_db)
        return margins

    def _require_one_voice(self, speeches: Sequence[Speech]) -> None:
        parts = pieces.parts(speeches)
        vectors = self._vectors([part.samples for part in parts])
        odd = second_voice(vectors, self.thresholds, words=any(map(pieces.is_word, speeches)))
        if named := name_takes(parts[index].label for index in odd):
            raise BadAudio(
                f"these takes hold two voices: another voice is heard in {named}; "
                "enroll one person at a time, with nobody else talking"
            )

    def _sums(self, chunks: Sequence[Samples]) -> Vectors:
        """At each warp: all the chunks as spoken, moved as the warp moves a few of them."""
        spoken = self._vectors(chunks)
        places = np.linspace(0, len(chunks) - 1, self.thresholds.warped_chunks)
        few = np.unique(places.round().astype(int))
        sums = np.tile(spoken.sum(axis=0), (len(WARPS_SEMITONES), 1))
        for total, semitones in zip(sums, WARPS_SEMITONES, strict=True):
            if semitones:
                warped = self._vectors([pieces.warped(chunks[index], semitones) for index in few])
                total += len(chunks) * (warped - spoken[few]).mean(axis=0)
        return sums

    def _template(self, chunks: int, sums: Vectors, scripted: bool) -> VoiceTemplate:
        centers = unit(sums)
        crowd = self._crowd(centers[UNWARPED])
        return VoiceTemplate(self.model_id, chunks, sums, centers, crowd, scripted)

    def _crowd(self, vector: Vectors) -> Crowd:
        return self.space.crowd(vector, self.thresholds.nearest_strangers)

    def _vectors(self, stretches: Sequence[Samples]) -> Vectors:
        vectors = self.space.project(np.array([self.embed(each) for each in stretches]))
        if not np.isfinite(vectors).all():
            raise BadAudio("no voice can be measured in these takes; record them again")
        return vectors


def load_engine(name: str, model_path: Path | None = None) -> VoiceEngine:
    """`neural` runs the model at `model_path`, or wherever `find_model` finds it."""
    embed: Callable[[Samples], Vectors]
    if name == "neural":
        model_path = model_path or find_model()
        embed = CamPlusPlus(model_path)
        remedy = f"{model_path} is not the CAM++ model, or onnxruntime is older than 1.32"
    elif name == "supervector":
        embed = BackgroundModel(**_trained("background"))
        remedy = "install Softer again"
    else:
        raise BadInput(f"there is no voice engine called {name!r}; use {' or '.join(THRESHOLDS)}")
    space = VoiceSpace(**_trained(name))
    if not passes_self_test(embed, space.test_embedding):
        raise Fault(f"the {name} voice engine failed its self-test: {remedy}")
    digest = hashlib.sha256(space.origin.tobytes() + space.cohort.tobytes()).hexdigest()
    return VoiceEngine(name, f"{name}-{digest[:8]}", embed, space, THRESHOLDS[name])


def _trained(name: str) -> dict[str, Vectors]:
    with np.load(TRAINED / f"{name}.npz") as arrays:
        return {field: array.astype(np.float32) for field, array in arrays.items()}
