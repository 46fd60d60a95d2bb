import numpy as np
import pytest
import soundfile

from softer.errors import BadInput
from softer.identity.digits.script import SCRIPT
from softer_tools.evaluation.corpus import read_corpus, read_voice
from softer_tools.evaluation.run import Run
from softer_tools.evaluation.utterances import attempt_utterances, enrollment_utterances


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_clips_are_found_in_name_order_past_a_desktops_litter(tmp_path):
    touch(tmp_path, "README", "a/2.WAV", "a/1.flac", "a/._1.flac", "a/notes.txt", ".trash/1.wav")
    touch(tmp_path, "b/chapter/1.wav", "b/chapter/2.wav", "c/only.wav")
    corpus = read_corpus(tmp_path)
    assert [[clip.name for clip in each.clips] for each in corpus.speakers] == [
        ["1.flac", "2.WAV"],
        ["1.wav", "2.wav"],
    ]
    assert (corpus.left_out, corpus.of_digits) == (("c",), False)


@pytest.mark.parametrize(("clips", "enrolled"), [(2, 1), (11, 5), (12, 10), (24, 10)])
def test_the_first_clips_enroll_and_the_rest_test(tmp_path, clips, enrolled):
    touch(tmp_path, *(f"{who}/{i:02}.wav" for who in "ab" for i in range(clips)))
    speaker = read_corpus(tmp_path).speakers[0]
    assert len(speaker.enrollment_clips) == enrolled
    assert speaker.enrollment_clips + speaker.test_clips == speaker.clips


@pytest.mark.parametrize("names", [(), ("a/1.wav", "a/2.wav"), ("1.wav", "2.wav")])
def test_fewer_than_two_speakers_are_refused(tmp_path, names):
    touch(tmp_path, *names)
    with pytest.raises(BadInput, match="speakers needed"):
        read_corpus(tmp_path)


def test_a_silent_clip_is_named(tmp_path):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(800), 8000)
    with pytest.raises(BadInput, match=r"quiet\.wav: silent"):
        read_voice(tmp_path / "quiet.wav")


def test_no_take_of_a_digit_both_enrolls_and_answers(tmp_path):
    """Each take is a constant of its own, so an utterance shows what it was joined from."""
    for who, takes in (("a", 3), ("b", 2), ("c", 1)):
        (tmp_path / who).mkdir()
        for digit, take in np.ndindex(10, takes):
            level = np.full(50, (1 + 10 * take + digit) / 64)
            soundfile.write(tmp_path / who / f"{digit}_{take}.wav", level, 16_000)
    run = Run(read_corpus(tmp_path), tmp_path / "cache")
    assert (run.corpus.of_digits, run.corpus.left_out) == (True, ("c",))

    def used(utterances):
        return {
            round(64 * x) - 1 for each in utterances for x in np.unique(each.voice.samples) if x
        }

    speaker = run.corpus.speakers[0]
    enrollment, answers = enrollment_utterances(run, speaker), attempt_utterances(run, speaker, 20)
    assert tuple(each.digits for each in enrollment) == SCRIPT
    assert used(enrollment) == set(range(20))
    assert all(used([each]) == {20 + int(digit) for digit in each.digits} for each in answers)
