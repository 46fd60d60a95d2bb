"""The mixer, through a stand-in for amixer that prints what the real one does."""

import os
import sys

import pytest

from softer.app.doctor.card_checks import of_card
from softer.app.doctor.findings import run_checks
from softer.errors import Fault
from softer.hardware import alsa
from softer.hardware.boards import BOARDS
from tests.support.fake_alsa import SETTLING, echo_of_click, fault_of, running
from tests.support.mosquitto import wait_until

# A file for each control. As in the kernel, reads come from a cache, and only a value that differs
# from the cache's reaches the chip.
AMIXER = """
import pathlib, shlex, sys
folder = pathlib.Path(__file__).parent
assert sys.argv[1:3] == ["--device", "hw:CARD=seeed2micvoicec"]
if sys.argv[3] == "--stdin" and not (folder / "stuck").exists():
    for verb, control, value in map(shlex.split, sys.stdin):
        cached = folder / "cache" / control.removeprefix("name=").strip("'")
        if cached.exists() and cached.read_text() != value:
            cached.write_text(value)
            (folder / "chip" / cached.name).write_text(value)
elif sys.argv[3] == "contents":
    for number, cached in enumerate((folder / "cache").iterdir()):
        print(f"numid={number},iface=MIXER,name='{cached.name}'")
        print("  ; type=ENUMERATED,access=rw------,values=1,items=4")
        print("  ; Item #0 'Left Data = Left ADC;  Right Data = Right ADC'")
        print(f"  : values={cached.read_text()}")
        print("  | dBscale-min=-17.25dB,step=0.75dB,mute=0")
"""
V1, V2 = "respeaker-v1", "respeaker-v2"
PLAYBACK, QUIET = "PCM Playback Volume", "80,80"  # -23.5 dB, as WirePlumber leaves it


class Codec:
    def __init__(self, folder):
        self.cache, self.chip, self.stuck = folder / "cache", folder / "chip", folder / "stuck"
        self.cache.mkdir()
        self.chip.mkdir()

    def fit(self, board):
        for name in BOARDS[board].mixer(0):
            self.set(name, "3")

    def set(self, name, value):
        for folder in (self.chip, self.cache):
            (folder / name).write_text(value)

    def __getitem__(self, name):
        return (self.chip / name).read_text()


@pytest.fixture
def codec(card, tmp_path, monkeypatch):
    (tmp_path / "amixer").write_text(f"#!{sys.executable} -S{AMIXER}")
    (tmp_path / "amixer").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    card.card_ids = ["seeed2micvoicec"]
    return Codec(tmp_path)


def mixer_finding(audio):
    (finding,) = run_checks(check for check in of_card(audio) if check.name == "mixer")
    return finding


def test_the_vendors_state_is_replaced_by_equal_fixed_gains(card, codec):
    codec.fit(V1)
    with running(card, board=V1, microphone_gain_db=12) as audio:
        card.turn(SETTLING + 1)
        assert echo_of_click(card, audio)[0] == 0.064
        assert mixer_finding(audio).verdict == "ok"
    assert codec["Capture Volume"] == "39,39"  # -17.25 dB + 39 * 0.75 dB
    assert codec["ALC Function"] == "0"


@pytest.mark.parametrize(
    ("settings", "steps"),
    [({}, 50), ({"microphone_gain_db": 0}, 0), ({"microphone_gain_db": 59.5}, 119)],
)
def test_the_v2s_gain_outlasts_the_start_of_its_converter(card, codec, settings, steps):
    codec.fit(V2)
    card.on_start = lambda: (codec.chip / "PGA Capture Volume").write_text("32,32")
    with running(card, board=V2, **settings):
        card.turn(2)
    assert codec["PGA Capture Volume"] == f"{steps},{steps}"  # of 0.5 dB


def test_each_microphone_of_a_v2_reaches_its_own_converter_and_nothing_else(card, codec):
    inputs = [f"PGA Mixer {source} Switch" for source in ("Line1L", "Line1R", "Mic2L", "Mic2R")]
    bypasses = [f"{out} Mixer PGA{side} Bypass Switch" for out in ("HP", "Line") for side in "LR"]
    routes = [f"{side} {route}" for side in ("Left", "Right") for route in inputs + bypasses]
    codec.fit(V2)
    for route in routes:
        codec.set(route, "on")
    with running(card, board=V2):
        card.turn(2)
    assert [route for route in routes if codec[route] == "on"] == [
        "Left PGA Mixer Line1L Switch",
        "Right PGA Mixer Line1R Switch",
    ]


def test_a_reset_by_another_program_is_undone_drops_the_recording_and_is_named(
    card, codec, monkeypatch
):
    monkeypatch.setattr(alsa, "MIXER_EVERY_S", 0.02, raising=False)
    codec.fit(V2)
    with running(card, board=V2) as audio:
        card.turn(SETTLING + 2)
        codec.set(PLAYBACK, QUIET)
        wait_until(lambda: codec[PLAYBACK] == "127,127")
        wait_until(lambda: audio.mixer_change)
        with pytest.raises(Fault, match="another program changed the mixer"):
            audio.read(audio.card.frame_bytes * 10_000)
        finding = mixer_finding(audio)
        assert (finding.verdict, "PipeWire" in finding.detail) == ("warning", True)
        assert PLAYBACK in finding.detail
        assert echo_of_click(card, audio)[0] == 0.064


def test_a_mixer_that_does_not_stay_as_set_is_a_fault_until_it_does(card, codec, monkeypatch):
    monkeypatch.setattr(alsa, "MIXER_EVERY_S", 0.02, raising=False)
    codec.fit(V2)
    with running(card, board=V2) as audio:
        card.turn(SETTLING + 2)
        codec.stuck.touch()
        codec.set(PLAYBACK, QUIET)
        wait_until(lambda: f"'{PLAYBACK}' was 80,80 instead of 127,127" in fault_of(audio))
        codec.stuck.unlink()
        wait_until(lambda: not fault_of(audio))


def test_the_wrong_version_of_the_hat_is_named(card, codec):
    codec.fit(V1)
    with running(card, board=V2) as audio:
        wait_until(lambda: "no mixer control 'AGC Switch'. Check `board`" in fault_of(audio))
