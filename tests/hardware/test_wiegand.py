import sys
from types import SimpleNamespace

import pytest

from softer.door.credentials import Credential, CredentialKind
from softer.errors import Fault
from softer.hardware import gpio
from softer.hardware.reader_lines import GpiodReaderLines
from softer.hardware.wiegand import MOST_PULSES, Pulse, WiegandReader, decode_badge
from softer_tools.simulation.reader import SimulatedReader, badge_frame, key_frames

BITS_26 = "1" + "00000001" + "0000000000000011" + "1"  # facility 1, card 3
BITS_34 = "0" + "1000000000000001" + "0000000000000111" + "0"  # facility 32769, card 7


def pulses(frames, start_s=0.0):
    return [
        Pulse(start_s + 0.1 * number + 0.002 * place, int(bit))
        for number, frame in enumerate(frames)
        for place, bit in enumerate(frame)
    ]


def read(*batches, late_s=0.0):
    waiting = iter(batches)
    lines = SimpleNamespace(pulses=lambda _: next(waiting, []))
    return WiegandReader(lines, lambda: batches[-1][-1].at_s + late_s).read(0)


def pin(digits):
    return Credential(CredentialKind.PIN, digits)


@pytest.mark.parametrize(("frame", "typed"), [(BITS_26, "1:3"), (BITS_34, "32769:7")])
def test_a_badge_is_read_in_timestamp_order_and_any_wrong_or_lost_bit_voids_it(frame, typed):
    badge, sent = Credential.typed(CredentialKind.BADGE, typed), pulses([frame])
    assert read(sent[:9], sent[:8:-1]) == [badge]
    assert badge_frame(int(badge.digits)) == frame
    bits = list(map(int, frame))
    for place, bit in enumerate(bits):
        assert decode_badge([*bits[:place], 1 - bit, *bits[place + 1 :]]) is None
        assert decode_badge([*bits[:place], *bits[place + 1 :]]) is None


def test_keys_of_four_or_eight_bits_make_a_pin_and_a_star_starts_again():
    assert read(pulses(key_frames("#9*071#"))) == [pin("071")]
    assert read(pulses(["11110000", "10000111", "01001011"])) == [pin("07")]


def test_a_damaged_key_or_a_long_pause_drops_what_was_typed():
    for damaged in ("00000111", "1111", "011"):
        assert read(pulses([*key_frames("12"), damaged, *key_frames("3#")])) == [pin("3")]
    assert read(pulses(key_frames("12")), pulses(key_frames("3#"), start_s=11)) == [pin("3")]


def test_a_badge_that_waited_for_a_stalled_daemon_is_dropped():
    assert read(pulses([BITS_26]), late_s=3) == []


def test_the_simulated_reader_is_understood():
    lines = SimulatedReader()
    for credential in (pin("402917402917"), Credential.badge(2**32 - 2)):
        lines.present(credential)
        assert WiegandReader(lines).read(0) == [credential]


def test_endless_noise_is_a_fault():
    with pytest.raises(Fault, match="cable"):
        read(pulses(["0" * (MOST_PULSES + 1)]))


def test_falling_edges_are_claimed_and_become_pulses(monkeypatch):
    edges = [SimpleNamespace(timestamp_ns=n * 10**9, line_offset=n) for n in (24, 23)]
    asked = {}

    def request_lines(path, config, consumer, event_buffer_size):
        asked.update(config)
        return SimpleNamespace(wait_edge_events=lambda _: True, read_edge_events=lambda: edges)

    names = SimpleNamespace(INPUT="in", FALLING="falling", PULL_UP="up", MONOTONIC="monotonic")
    line = SimpleNamespace(Direction=names, Edge=names, Bias=names, Clock=names)
    library = SimpleNamespace(request_lines=request_lines, LineSettings=dict, line=line)
    monkeypatch.setitem(sys.modules, "gpiod", library)
    monkeypatch.setattr(gpio, "_header_chip", lambda _: "chip")
    assert GpiodReaderLines(23, 24).pulses(0) == [Pulse(24.0, 1), Pulse(23.0, 0)]
    assert [asked[number]["edge_detection"] for number in (23, 24)] == ["falling"] * 2
