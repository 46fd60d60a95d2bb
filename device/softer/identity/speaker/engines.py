"""Who is speaking. The two engines differ only in embedder, trained arrays and thresholds."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from softer.audio.sound import Floats, Samples
from softer.errors import BadAudio, BadInput, Fault
from softer.identity.decision import ANSWERS_PER_ATTEMPT
from softer.identity.speaker import segments
from softer.identity.speaker.backend import CohortStats, ScoringBackend, passes_self_test, unit
from softer.identity.speaker.campplus import CamPlusPlus
from softer.identity.speaker.features import is_narrowband
from softer.identity.speaker.model_file import find_model
from softer.identity.speaker.template import (
    UNWARPED,
    WARPS_SEMITONES,
    VoiceProbe,
    VoiceTemplate,
)
from softer.identity.speaker.thresholds import THRESHOLDS, Thresholds
from softer.identity.speaker.ubm import UniversalBackgroundModel, dynamic_range_db
from softer.identity.take import Speech, name_takes

TRAINED = Path(__file__).with_name("trained")
LONGEST_EMBEDDED_S = 10.0  # CAM++ needs memory in proportion; longer speech is averaged in segments


@dataclass(frozen=True, eq=False)
class VoiceEngine:
    name: str
    model_id: str  # changes with the trained arrays, as templates live in their projection
    embed: Callable[[Samples], Floats]
    backend: ScoringBackend
    thresholds: Thresholds

    def probe(self, speech: Speech) -> VoiceProbe:
        voice = segments.voice_of(speech)
        embedding = np.mean(
            [self.embed(each) for each in segments.cut(voice, LONGEST_EMBEDDED_S)], 0
        )
        range_db = dynamic_range_db(voice) if self.thresholds.clean_speech_offset else 0.0
        return VoiceProbe(embedding, speech.voiced_s, range_db)

    def enroll(
        self, speeches: Sequence[Speech], earlier: VoiceTemplate | None = None
    ) -> VoiceTemplate:
        """Make a template, or add to an `earlier` one. Raises `BadAudio` for a second voice."""
        self._require_one_voice(speeches)
        audio = segments.answer_length(speeches)
        text_dependent = segments.are_words(speeches) or 2 * sum(map(is_narrowband, audio)) >= len(
            audio
        )
        template = self._template(len(audio), self._sums(audio), text_dependent)
        if earlier is None:
            return template
        if not self.thresholds.similarity(template, earlier) >= self.thresholds.same_person:
            raise BadAudio(
                "the new takes do not sound like the person already enrolled under this name; "
                "check the name, or remove them and enroll afresh"
            )
        return self._template(
            earlier.segments + template.segments,
            earlier.sums + template.sums,
            earlier.text_dependent or template.text_dependent,
        )

    def margins(
        self, probe: VoiceProbe, templates: Sequence[VoiceTemplate], roster_size: int
    ) -> Floats:
        """One margin for each template: the voice is that person's where it is at least zero."""
        if not templates:
            return np.zeros(0, np.float32)
        vector = self.backend.project(probe.embedding)
        cosines = np.array([each.centroids for each in templates]) @ vector
        cosines *= self.thresholds.length_discount(probe.speech_s)
        scores = self.thresholds.scores(cosines, self._cohort_stats(vector), templates)
        margins: Floats = scores - self.thresholds.for_people(
            templates, ANSWERS_PER_ATTEMPT * roster_size, probe.dynamic_range_db
        )
        return margins

    def _require_one_voice(self, speeches: Sequence[Speech]) -> None:
        halves = segments.halved(speeches)
        vectors = self._vectors([half.samples for half in halves])
        outliers = segments.second_speaker(
            vectors, self.thresholds, words=any(map(segments.is_word, speeches))
        )
        if named := name_takes(halves[index].label for index in outliers):
            raise BadAudio(
                f"these takes hold two voices: another voice is heard in {named}; "
                "enroll one person at a time, with nobody else talking"
            )

    def _sums(self, audio: Sequence[Samples]) -> Floats:
        """At each warp: all the segments as spoken, plus the mean displacement of a warped few."""
        spoken = self._vectors(audio)
        places = np.linspace(0, len(audio) - 1, self.thresholds.warped_segments)
        few = np.unique(places.round().astype(int))
        sums = np.tile(spoken.sum(axis=0), (len(WARPS_SEMITONES), 1))
        for total, semitones in zip(sums, WARPS_SEMITONES, strict=True):
            if semitones:
                warped = self._vectors([segments.warped(audio[index], semitones) for index in few])
                total += len(audio) * (warped - spoken[few]).mean(axis=0)
        return sums

    def _template(self, count: int, sums: Floats, text_dependent: bool) -> VoiceTemplate:
        centroids = unit(sums)
        cohort = self._cohort_stats(centroids[UNWARPED])
        return VoiceTemplate(self.model_id, sums, count, centroids, cohort, text_dependent)

    def _cohort_stats(self, vector: Floats) -> CohortStats:
        return self.backend.cohort_stats(vector, self.thresholds.top_k)

    def _vectors(self, audio: Sequence[Samples]) -> Floats:
        vectors = self.backend.project(np.array([self.embed(each) for each in audio]))
        if not np.isfinite(vectors).all():
            raise BadAudio("no voice can be measured in these takes; record them again")
        return vectors


def load_engine(name: str, model_path: Path | None = None) -> VoiceEngine:
    """`neural` runs the model at `model_path`, or wherever `find_model` finds it."""
    embed: Callable[[Samples], Floats]
    if name == "neural":
        model_path = model_path or find_model()
        embed = CamPlusPlus(model_path)
        remedy = f"{model_path} is not the CAM++ model, or onnxruntime is older than 1.32"
    elif name == "supervector":
        embed = UniversalBackgroundModel(**_trained("ubm"))
        remedy = "install Softer again"
    else:
        raise BadInput(f"there is no voice engine called {name!r}; use {' or '.join(THRESHOLDS)}")
    backend = ScoringBackend(**_trained(name))
    if not passes_self_test(embed, backend.test_embedding):
        raise Fault(f"the {name} voice engine failed its self-test: {remedy}")
    digest = hashlib.sha256(backend.origin.tobytes() + backend.cohort.tobytes()).hexdigest()
    return VoiceEngine(name, f"{name}-{digest[:8]}", embed, backend, THRESHOLDS[name])


def _trained(name: str) -> dict[str, Floats]:
    with np.load(TRAINED / f"{name}.npz") as arrays:
        return {field: array.astype(np.float32) for field, array in arrays.items()}
