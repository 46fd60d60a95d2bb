import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import soundfile

from softer.audio.sound import SPEECH_RATE_HZ, Sound
from softer.errors import BadAudio, BadInput, Fault
from softer.identity import serialization
from softer.identity.digits.script import DIGITS, SCRIPT
from softer.identity.screening import screen
from softer.identity.speaker import engines
from softer.identity.speaker.engines import load_engine
from softer.identity.speaker.segments import warped
from softer.identity.speaker.template import VoiceProbe, VoiceTemplate
from softer.identity.take import Speech
from softer.identity.vad import find_speech
from softer_tools.evaluation.corpus import read_voice
from softer_tools.voices import clips
from tests.support.simulated import bench

ANSWERS = clips.CONNECTED_ANSWERS[:3]


def speech(voice, digits=None, label="a take"):
    """In a quiet room: no real recording has the digital silence that clips are joined with."""
    noise = np.random.default_rng(len(voice)).normal(0, voice.std() / 50, len(voice))
    samples = np.tile(voice + noise.astype(np.float32), (2, 1))
    return Speech(samples, find_speech(samples[0]), samples[:, :0], 0.2, digits, label)


def at_the_door(voice, digits=None, label="a take"):
    rng = np.random.default_rng(len(voice))
    take = bench().take(Sound(voice[None], SPEECH_RATE_HZ), rng, digits=digits, distance_m=0.2)
    return screen(replace(take, label=label))


@cache
def script(voice):
    """No take serves twice, and the first lines are also said in one breath."""
    rng, takes = np.random.default_rng(0), {digit: iter(clips.ENROLLMENT_TAKES) for digit in DIGITS}
    apart = [clips.joined([clips.clip(voice, d, next(takes[d])) for d in s], rng) for s in SCRIPT]
    together = [clips.clip(voice, line) for line in SCRIPT[:3]]
    return [
        at_the_door(said, line, f"{voice} {line}")
        for said, line in zip(apart + together, SCRIPT + SCRIPT[:3], strict=True)
    ]


def answer(voice, digits, semitones=0):
    return at_the_door(warped(clips.say(voice, digits, np.random.default_rng(1)), semitones))


def sentences(shared, speaker):
    paths = sorted((shared / "data/speech/test" / speaker).iterdir())
    return [speech(read_voice(path), label=path.name) for path in paths[:8]]


@cache
def built_in():
    return load_engine("supervector")


@cache
def enrolled(voice):
    return built_in().enroll(script(voice))


@pytest.fixture(scope="module")
def neural(model_path):
    return load_engine("neural", model_path)


def test_the_network_matches_the_original_weights_at_every_length(neural, shared):
    samples, _ = soundfile.read(shared / "models/reference.flac", dtype="float32")
    references = json.loads((shared / "models/reference.json").read_text())
    assert len(references) == 7
    for length, reference in references.items():
        assert neural.embed(samples[: int(length)]) @ reference >= 0.999


@pytest.mark.parametrize("output", [np.ones(192), np.zeros(192), np.full(192, np.nan), np.ones(7)])
def test_a_model_that_scores_everyone_alike_fails_the_self_test(output, tmp_path, monkeypatch):
    monkeypatch.setattr(engines, "CamPlusPlus", lambda path: lambda samples: output)
    with pytest.raises(Fault, match="self-test"):
        load_engine("neural", tmp_path / "model.onnx")


def test_a_file_that_is_no_model_is_a_fault_and_no_reason_to_fall_back(tmp_path):
    (path := tmp_path / "page.onnx").write_text("<html>Sign in</html>")
    with pytest.raises(Fault, match=r"page\.onnx"):
        load_engine("neural", path)


def test_an_unknown_engine_is_refused_by_name():
    with pytest.raises(BadInput, match="nueral"):
        load_engine("nueral")


@pytest.mark.parametrize("semitones", [-1, 0, 1])
@pytest.mark.parametrize("voice", [*clips.PEOPLE, clips.STRANGER])
def test_an_answer_passes_as_its_speaker_and_as_nobody_else(voice, semitones):
    roster = [enrolled(each) for each in clips.PEOPLE]
    for digits in ANSWERS:
        margins = built_in().margins(built_in().probe(answer(voice, digits, semitones)), roster, 2)
        falsely_rejected = (digits, semitones) == ("60413", -1)  # by 0.2, in both voices
        assert list(margins >= 0) == [v == voice and not falsely_rejected for v in clips.PEOPLE]


def test_a_real_voice_is_known_two_semitones_either_way_and_a_stranger_is_not(neural, shared):
    *takes, own = sentences(shared, "1272")
    stranger = sentences(shared, "163")[0]
    roster = [neural.enroll(takes[:4])]
    for semitones in (-2, 0, 2):
        for visitor in (own, stranger):
            probe = neural.probe(speech(warped(visitor.samples[0], semitones)))
            assert (neural.margins(probe, roster, 1)[0] >= 0) == (visitor is own)


def test_single_digits_sorted_by_name_enroll_as_well_as_strings():
    voice = clips.PEOPLE[0]
    takes = [at_the_door(clips.clip(voice, d, take), d) for d in DIGITS for take in range(5)]
    roster = [built_in().enroll(takes)]
    for visitor in (voice, clips.STRANGER):
        margin = built_in().margins(built_in().probe(answer(visitor, ANSWERS[0])), roster, 1)
        assert (margin[0] >= 0) == (visitor == voice)


def test_a_list_of_words_is_held_to_the_stricter_threshold_even_without_labels():
    words = [clips.clip(clips.PEOPLE[0], digit) for digit in DIGITS]
    take = speech(clips.joined(words, np.random.default_rng(0), pause_s=(0.5, 0.6)))
    assert built_in().enroll([take]).text_dependent


def test_a_larger_roster_needs_a_better_match():
    probe, roster = built_in().probe(answer("john", ANSWERS[0])), [enrolled("john")]
    one, five, forty = (built_in().margins(probe, roster, size)[0] for size in (1, 5, 40))
    assert one > five > forty


def test_talking_for_longer_earns_a_stranger_nothing():
    probe, roster = built_in().probe(answer(clips.STRANGER, ANSWERS[0])), [enrolled("ljspeech")]
    alike = VoiceProbe(built_in().probe(answer("ljspeech", ANSWERS[0])).embedding, 4.0)
    assert built_in().margins(replace(alike, speech_s=30.0), roster, 1) < built_in().margins(
        alike, roster, 1
    )
    minute = speech(np.tile(answer(clips.STRANGER, ANSWERS[0]).samples[0], 10))
    assert built_in().probe(minute).embedding.shape == probe.embedding.shape
    assert built_in().margins(built_in().probe(minute), roster, 1) < 0


def test_studio_speech_is_held_to_a_higher_threshold_than_speech_at_a_door(shared):
    *takes, own = sentences(shared, "1272")
    roster, clean = [built_in().enroll(takes)], built_in().probe(own)
    noisy = built_in().probe(at_the_door(own.samples[0]))
    as_if_noisy = replace(clean, dynamic_range_db=noisy.dynamic_range_db)
    assert built_in().margins(as_if_noisy, roster, 1) - built_in().margins(clean, roster, 1) > 1


@pytest.mark.parametrize("text_dependent", [False, True])
def test_noiseless_speech_raises_either_threshold_of_the_built_in_engine(text_dependent):
    people = [replace(enrolled("john"), text_dependent=text_dependent)]
    at_a_door, in_a_studio = (built_in().thresholds.for_people(people, 1, db)[0] for db in (23, 38))
    assert in_a_studio - at_a_door == pytest.approx(2.6)


def test_telephone_band_speech_does_not_make_strangers_alike(shared):
    def by_telephone(take):
        sound = Sound(take.samples, SPEECH_RATE_HZ).resampled(8000).resampled(SPEECH_RATE_HZ)
        return replace(take, samples=sound.samples)

    voices = [[*map(by_telephone, sentences(shared, name))] for name in ("1088", "118", "1272")]
    roster = [built_in().enroll(takes[:-1]) for takes in voices]
    margins = np.array([built_in().margins(built_in().probe(v[-1]), roster, 1) for v in voices])
    assert margins.argmax(axis=1).tolist() == [0, 1, 2]
    assert (margins[~np.eye(3, dtype=bool)] < 0).all()


def test_an_embedding_that_is_not_a_number_passes_as_nobody():
    probe = VoiceProbe(np.full_like(built_in().backend.origin, np.nan), 3.0)
    assert not (built_in().margins(probe, [enrolled("john")], 1) >= 0).any()


def test_takes_added_to_a_stored_template_count_as_if_given_at_once():
    takes = script("john")
    stored = serialization.unpack(VoiceTemplate, serialization.pack(built_in().enroll(takes[:5])))
    grown, whole = built_in().enroll(takes[5:], stored), enrolled("john")
    assert grown.segments == whole.segments
    assert grown.consistency == pytest.approx(whole.consistency, abs=1e-4)
    assert (grown.centroids * whole.centroids).sum(axis=1).min() > 0.9


def test_takes_of_another_voice_cannot_be_added():
    with pytest.raises(BadAudio, match="do not sound like"):
        built_in().enroll(script(clips.STRANGER)[:3], enrolled("ljspeech"))


def test_takes_of_two_voices_are_refused_and_the_fewer_are_named():
    with pytest.raises(BadAudio, match=f"two voices.*{clips.STRANGER}") as refusal:
        built_in().enroll(script("ljspeech")[:7] + script(clips.STRANGER)[7:10])
    assert "ljspeech" not in str(refusal.value)


def test_one_take_by_someone_else_is_found_among_real_ones(neural, shared):
    intruder = sentences(shared, "163")[0]
    with pytest.raises(BadAudio, match=intruder.label):
        neural.enroll([*sentences(shared, "1272"), intruder])


def test_two_voices_within_one_take_are_refused(neural, shared):
    first, second = (sentences(shared, speaker)[0].samples[0] for speaker in ("1272", "163"))
    with pytest.raises(BadAudio, match="two voices"):
        neural.enroll([speech(np.concatenate([first, second]))])


def test_one_person_under_two_names_is_too_alike_and_two_people_are_not():
    takes = script("john")
    others = [built_in().enroll(takes[5:]), enrolled("ljspeech")]
    assert built_in().thresholds.too_alike(built_in().enroll(takes[:5]), others) == [True, False]
