import errno

import numpy as np
import pytest

from softer.audio.loop import Loop
from softer.audio.sound import DOOR_RATE_HZ
from softer.door.ports import LONGEST_LATENCY_S
from softer.errors import Fault
from softer.hardware import alsa
from softer.hardware.card import PERIOD_FRAMES, Card
from softer.hardware.rate_meter import RateMeter
from softer.hardware.settings import AudioSettings
from tests.support.fake_alsa import CLICK, SETTLING, echo_of_click, fault_of, running
from tests.support.mosquitto import wait_until


@pytest.mark.parametrize("sample_format", ["S16_LE", "S32_LE"])
def test_what_is_played_comes_back_at_its_level_within_65_ms(card, sample_format):
    with running(card, board="other", device="loop", sample_format=sample_format) as audio:
        card.turn(SETTLING)
        delay_s, levels = echo_of_click(card, audio)
    assert delay_s == 0.064
    assert levels == pytest.approx([0.5, 0.25], abs=0.002)


def test_the_near_microphone_comes_first_and_the_speakers_gain_applies(card):
    with running(card, board="i2s-pair", near_microphone="right", speaker_gain_db=-20) as audio:
        card.turn(SETTLING)
        assert echo_of_click(card, audio)[1] == pytest.approx([0.025, 0.05], abs=0.002)
    assert card.opened[0][1]["device"] == "hw:CARD=sndrpigooglevoi"


def test_the_pop_at_the_start_of_a_stream_and_the_dc_offset_are_never_heard(card):
    hiss = card.room
    card.room = lambda frame: hiss(frame) + (0.9 if frame < 0.9 * DOOR_RATE_HZ else -0.06)
    with running(card) as audio:
        card.turn(SETTLING + 10)
        assert np.abs(audio.read(10 * PERIOD_FRAMES)).max() < 0.002


def test_nothing_is_lost_while_the_reader_is_busy_for_nine_seconds(card):
    card.room = lambda frame: np.tile(np.arange(frame, frame + PERIOD_FRAMES) / 2**20, (2, 1))
    with running(card) as audio:
        card.turn(SETTLING + 420)
        counted = np.concatenate([audio.read(960)[0] for _ in range(448)])
    assert np.diff(counted) * 2**20 == pytest.approx(1, abs=0.1)


def test_capture_that_nobody_reads_is_forgotten_and_leaves_a_gap(card):
    with running(card) as audio:
        card.turn(SETTLING + 480)
        assert not audio._unread
        with pytest.raises(Fault, match="unread"):
            audio.read(1)
        assert echo_of_click(card, audio)[0] == 0.064


def test_an_overrun_drops_the_recording_and_both_streams_start_afresh(card):
    with running(card) as audio:
        card.turn(SETTLING)
        card.turn(result=-errno.EPIPE)
        with pytest.raises(Fault, match="overran"):
            audio.read(1)
        card.turn(SETTLING)
        assert len(card.opened) == 4
        assert echo_of_click(card, audio)[0] == 0.064


def test_an_underrun_in_a_sound_drops_the_recording(card):
    with running(card) as audio:
        card.turn(SETTLING)
        audio.play(np.ones(DOOR_RATE_HZ // 10, np.float32) / 4)
        card.turn()
        card.underrun = True
        card.turn()
        with pytest.raises(Fault, match="underran"):
            audio.read(1)


def test_an_underrun_in_silence_loses_nothing_and_the_delay_stays_bounded(card):
    with running(card) as audio:
        card.turn(SETTLING)
        for _ in range(3):
            audio.discard()
            card.underrun, card.backlog_frames = True, 30 * PERIOD_FRAMES
            card.turn(30)
            card.backlog_frames = 0
            card.turn()
            assert audio.read(31 * PERIOD_FRAMES).shape == (2, 31 * PERIOD_FRAMES)
            assert 0.1 < echo_of_click(card, audio)[0] < LONGEST_LATENCY_S - 0.04


def test_after_one_underrun_sounds_are_written_far_ahead_and_the_delay_then_returns(card):
    with running(card) as audio:
        card.turn(SETTLING)
        card.underrun = True
        card.turn(2)
        audio.play(np.full(DOOR_RATE_HZ, 0.25, np.float32))
        card.turn()
        assert np.count_nonzero(card.in_air) == DOOR_RATE_HZ
        card.turn(60)
        assert echo_of_click(card, audio)[0] == 7 * PERIOD_FRAMES / DOOR_RATE_HZ


@pytest.mark.parametrize("after_an_underrun", [False, True])
def test_a_loop_runs_unbroken_under_a_sound_and_delays_nothing(card, after_an_underrun):
    period, sound = np.linspace(-0.1, 0.1, 480, dtype=np.float32), np.full(9000, 0.25, np.float32)
    card.room = lambda _: np.full((2, PERIOD_FRAMES), 1e-4) * (-1) ** np.arange(PERIOD_FRAMES)
    with running(card) as audio:
        card.turn(SETTLING)
        card.underrun = after_an_underrun
        card.turn(3)
        delay_s = echo_of_click(card, audio)[0]
        audio.loop(period)
        card.turn(5)
        audio.play(sound)
        card.turn(25)
        audio.loop(None)
        card.turn(12)
        heard = audio.read(42 * PERIOD_FRAMES)[0, round(delay_s * DOOR_RATE_HZ) - CLICK.argmax() :]
    expected = Loop(period, 0).faded_from(30 * PERIOD_FRAMES).samples(0, len(heard))
    expected[5 * PERIOD_FRAMES :][: len(sound)] += sound
    assert heard == pytest.approx(expected, abs=0.002)


def test_an_underrun_in_a_loop_alone_keeps_the_recording(card):
    with running(card) as audio:
        card.turn(SETTLING)
        audio.discard()
        audio.loop(np.full(480, 0.1, np.float32))
        card.underrun = True
        card.turn(20)
        assert audio.read(20 * PERIOD_FRAMES)[0, -1] > 0.05


def test_a_missing_card_is_named_and_taken_up_when_it_appears(card):
    card.card_ids = ["vc4hdmi"]
    with running(card) as audio:
        wait_until(lambda: "found: vc4hdmi" in fault_of(audio))
        with pytest.raises(Fault, match="googlevoicehat-soundcard"):
            audio.read(1)
        card.card_ids = ["sndrpigooglevoi"]
        card.turn(SETTLING)
        assert echo_of_click(card, audio)[0] == 0.064


def test_a_card_that_is_listed_but_dead_is_reported_and_tried_again(card):
    hiss = card.room
    with running(card) as audio:
        card.turn(result=card.ALSAAudioError("Input/output error"))
        assert "Input/output error" in fault_of(audio)
        card.room = lambda frame: 0 * hiss(frame)
        card.turn(160)
        assert "only zeros" in fault_of(audio)
        card.room = hiss
        card.turn(SETTLING)
        assert echo_of_click(card, audio)[0] == 0.064


def test_a_read_from_a_stalled_card_has_a_deadline(card, monkeypatch):
    monkeypatch.setattr(alsa, "STALL_S", 0.1)
    with running(card) as audio, pytest.raises(Fault, match="stalled"):
        audio.read(1)


@pytest.mark.parametrize(
    "grant", [("rate", 44100), ("channels", 1), ("format_name", "S24_LE"), ("period_size", 341)]
)
def test_a_silent_renegotiation_is_refused(card, grant):
    card.grants = dict([grant])
    with pytest.raises(Fault, match="{} {}".format(*grant)):
        Card(AudioSettings(board="i2s-pair")).open()


def metered(rate_at, seconds=20):
    meter, now, jitter = RateMeter(), 0.0, np.random.default_rng(0)
    while now < seconds:
        now += PERIOD_FRAMES / rate_at(now)
        meter.count(PERIOD_FRAMES, now + jitter.uniform(0, 0.002))
    return meter


@pytest.mark.parametrize("rate_hz", [16_000, 44_100, 46_875, 96_000])
def test_a_card_that_runs_at_another_rate_than_it_reports_is_named(rate_hz):
    meter = metered(lambda _: rate_hz)
    assert meter.rate_hz == pytest.approx(rate_hz, rel=0.001)
    with pytest.raises(Fault, match="reports 48000 Hz but delivers"):
        meter.check()


def test_a_wrong_rate_denies_every_recording(card):
    with running(card) as audio:
        card.turn(SETTLING + 1)
        audio.meter = metered(lambda _: 44_100)
        with pytest.raises(Fault, match="frames a second"):
            audio.read(1)


def test_a_busy_spell_is_not_taken_for_a_wrong_rate():
    meter = metered(lambda now: 30_000 if 15 < now < 19 else 48_000)
    assert meter.rate_hz == pytest.approx(48_000, rel=0.001)


def test_a_card_that_another_program_holds_names_it_and_is_taken_up_once_free(
    card, tmp_path, monkeypatch
):
    monkeypatch.setattr("softer.hardware.card.PROC_ASOUND", tmp_path, raising=False)
    status = tmp_path / "sndrpigooglevoi/pcm0p/sub0/status"
    status.parent.mkdir(parents=True)
    status.write_text("state: RUNNING\nowner_pid   : 9999999\n")
    card.busy = True
    with running(card) as audio:
        wait_until(lambda: fault_of(audio))
        assert "Process 9999999" in fault_of(audio)
        assert "PipeWire" in fault_of(audio)
        card.busy = False
        card.turn(SETTLING)
        assert echo_of_click(card, audio)[0] == 0.064


@pytest.mark.parametrize(
    ("card_id", "node"),
    [("wm8960soundcard", "wm8960_mclk"), ("seeed2micvoicec", "clocks/wm8960_mclk")],
)
def test_a_v1_under_an_overlay_for_another_clock_is_refused(
    card, tmp_path, monkeypatch, card_id, node
):
    monkeypatch.setattr("softer.hardware.card.DEVICE_TREE", tmp_path, raising=False)
    (tmp_path / node).mkdir(parents=True)
    v1, card.card_ids = Card(AudioSettings(board="respeaker-v1")), [card_id]
    (tmp_path / node / "clock-frequency").write_bytes((12_288_000).to_bytes(4))
    with pytest.raises(Fault, match=r"12\.288 MHz clock, and this board has 24 MHz.*v1_0"):
        v1.device()
    card.card_ids = ["seeed2micvoicec"]
    (tmp_path / node / "clock-frequency").write_bytes((24_000_000).to_bytes(4))
    assert v1.device() == "hw:CARD=seeed2micvoicec"
