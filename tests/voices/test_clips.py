import pytest

from softer.audio.sound import SPEECH_RATE_HZ
from softer.door.prompts import ENGLISH
from softer.identity.digits.script import DIGITS, SCRIPT
from softer_tools.voices import clips

VOICES = (*clips.PEOPLE, clips.STRANGER)


@pytest.mark.parametrize("voice", VOICES)
def test_every_clip_is_there_and_no_lone_digit_rambles(voice):
    takes = [*clips.ENROLLMENT_TAKES, *clips.ANSWER_TAKES]
    assert all(
        0.2 < len(clips.clip(voice, d, t)) / SPEECH_RATE_HZ < 1 for d in DIGITS for t in takes
    )
    assert all(clips.clip_path(voice, s, 0).is_file() for s in SCRIPT + clips.CONNECTED_ANSWERS)


def test_all_the_synthetic_sound_is_under_three_megabytes():
    folders = [ENGLISH, *(clips.clip_path(voice, "0", 0).parent for voice in VOICES)]
    assert sum(path.stat().st_size for folder in folders for path in folder.iterdir()) < 3e6
