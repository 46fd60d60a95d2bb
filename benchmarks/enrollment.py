"""What the enrollment checks make of real voices and real noise, at simulated doors.

    python -m benchmarks.enrollment NOISE_FOLDER CORPUS...

Each speaker gives up to ten takes, in a room and a noise of their own, at drawn distances. The
same takes are then swapped. The noises, and babble mixed from the first corpus, stand for a voice.
"""

import sys
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from softer.acoustics.rig import DEFAULT_RIG
from softer.audio.files import read_sound
from softer.audio.sound import SPEECH_RATE_HZ, Sound
from softer.identity.enrollment_checks import (
    LEAST_MODULATION_DB,
    MOST_REVERSAL,
    modulation_db,
    reversal,
)
from softer.identity.field import field_check
from softer.identity.screening import NoSpeech, screen
from softer_tools.calibration.banks import starter_bank
from softer_tools.evaluation.corpus import read_corpus, read_voice, recordings
from softer_tools.evaluation.field import ROOMS
from softer_tools.simulation.bench import Bench
from softer_tools.simulation.scene import draw_pose, talker
from softer_tools.simulation.site import Site

SPEAKERS, TAKES = 15, 10
SNRS_DB = (20, 10, 5)
CROWDS = (3, 6, 12)
CLIP_FRAMES = 4 * SPEECH_RATE_HZ
BANK = starter_bank(DEFAULT_RIG.name)


def statistics(bench, voices, snr_db, rng, digits=None):
    """One enrollment's modulation, and its worst reversal as recorded and as swapped."""
    rows = []
    for voice in voices:
        pose, sound = draw_pose(rng), Sound(voice[None], SPEECH_RATE_HZ)
        take = bench.take(sound, rng, talker(pose), snr_db=snr_db, distance_m=pose.distance_m)
        try:
            speech = screen(replace(take, ambient=None, digits=digits))
            swapped = replace(speech, samples=speech.samples[::-1], ambient=speech.ambient[::-1])
            take_cues = [field_check.measure(each, BANK).cues for each in (speech, swapped)]
        except NoSpeech:
            continue
        rows.append([modulation_db(speech), *(reversal(each, BANK.rig) for each in take_cues)])
    return [np.median(rows, axis=0)[0], *np.max(rows, axis=0)[1:]] if rows else None


def report(name, enrollments):
    if not (measured := list(filter(None, enrollments))):
        print(f"{name:24} no speech is found")
        return
    depth_db, straight, swapped = np.transpose(measured)
    print(
        f"{name:24} of {len(measured):2}: too noisy {np.sum(depth_db < LEAST_MODULATION_DB):2} "
        f"({depth_db.min():.1f} to {depth_db.max():.1f} dB); taken for swapped "
        f"{np.sum(straight > MOST_REVERSAL)} (at most {straight.max():+.2f}); "
        f"swap found {np.sum(swapped > MOST_REVERSAL):2} (at least {swapped.min():+.2f})",
        flush=True,
    )


def main(noise_folder: Path, *folders: Path) -> None:
    rng, noises, quiet = np.random.default_rng(0), recordings(noise_folder), Bench(bank=BANK)
    benches = [
        Bench(Site(room=room, noise=read_sound(noise)), BANK)
        for room, noise in zip(cycle(ROOMS), noises)
    ]
    corpora = [read_corpus(folder).first(SPEAKERS) for folder in folders]
    for corpus in corpora:
        people = [
            [read_voice(clip) for clip in each.clips[:: max(len(each.clips) // TAKES, 1)][:TAKES]]
            for each in corpus.speakers
        ]
        digits = "0" if corpus.of_digits else None
        for snr_db in SNRS_DB:
            pairs = zip(cycle(benches), people)
            rows = [statistics(bench, voices, snr_db, rng, digits) for bench, voices in pairs]
            report(f"{corpus.name}, {snr_db} dB", rows)
    for noise in noises:
        loop = read_voice(noise)
        parts = np.array_split(loop, len(loop) // CLIP_FRAMES)
        report(noise.stem, [statistics(quiet, parts, 40, rng)])
    clips = [np.resize(read_voice(each.clips[0]), CLIP_FRAMES) for each in corpora[0].speakers]
    clips = np.array([clip / clip.std() for clip in clips])
    for size in CROWDS:
        crowds = [[rng.permutation(clips)[:size].sum(axis=0) for _ in range(3)] for _ in range(5)]
        report(f"babble of {size}", [statistics(quiet, each, 40, rng) for each in crowds])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
