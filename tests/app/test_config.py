import re

import pytest

from softer.app.config import load, load_exit_only, load_outputs
from softer.errors import BadInput
from softer.hardware.pins import Pin, Wiring
from softer_tools.installation.source import bundled

SHIPPED = (bundled("systemd") / "softer.toml").read_text(encoding="utf-8")


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", with_=load):
        (tmp_path / "softer.toml").write_bytes(text.encode(encoding))
        return with_(tmp_path / "softer.toml")

    return read


def test_the_shipped_file_wires_an_active_high_strike_to_gpio12(read):
    config = read(SHIPPED)
    assert config.gpio.wiring == Wiring(Pin(12), call=Pin(17, True), exit=Pin(13, True))
    assert (config.door.challenge, config.voice.engine, config.mqtt) == ("digits", "neural", None)


def test_every_commented_line_is_valid_and_shows_the_true_default(read):
    shipped = read(SHIPPED)
    full = read(re.sub(r"^# (\w+ = |\[mqtt]|\[reader])", r"\1", SHIPPED, flags=re.M))
    assert (full.audio, full.strike, full.door) == (shipped.audio, shipped.strike, shipped.door)
    assert full.gpio.model_copy(update={"contact": None, "light": None}) == shipped.gpio
    assert full.mqtt.allow == frozenset()


def test_a_file_saved_on_windows_reads_the_same(read):
    assert read(SHIPPED.replace("\n", "\r\n"), "utf-8-sig") == read(SHIPPED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[strike]\npulse = 3", "strike.pulse: unknown key; did you mean strike.pulse_s"),
        ("[reader]\nd0 = 23\nd1 = 24", "reader: it needs a strike"),
        ("[gpio]\nstrike = 12\n[reader]\nd0 = 23\nd1 = 23", "reader.d1: GPIO23 is also for reader"),
        ("[gpio]\nstrike = 12\n[reader]\nd0 = 12\nd1 = 23", "reader.d0: GPIO12 is also for gpio"),
        ("[gpio]\nstrike = 12\n[reader]\nd0 = 14\nd1 = 23", "reader.d0: .* the serial console"),
        ("[GPIO]\nstrike = 12", "GPIO: unknown key; did you mean gpio"),
        ("[door]\npulse_s = 3", "door.pulse_s: unknown key; did you mean strike.pulse_s"),
        ("[strike]\npulse_s = 500", "strike.pulse_s: .* 30"),
        ("[strike]\npulse_s = nan", "strike.pulse_s"),
        ("[strike]\npulse_s = true", "strike.pulse_s"),
        ("[strike]\nevery_exit_sensed = true", "needs gpio.exit and gpio.contact"),
        ("[gpio]\nstrike = 18", "gpio.strike: .* GPIO18 for I²S"),
        ("[gpio]\nstrike = 12\nexit = 17", "gpio.exit: .* GPIO17 for its button"),
        ("[audio]\nboard = 'i2s-pair'\n[gpio]\nstrike = 16", "GPIO16 for the amplifier"),
        ("[gpio]\nstrike = 12\nlight = 12", "`strike` and `light` are both GPIO12"),
        ("[gpio]\nstrike = 4", "pulled high at power-on"),
        ("[gpio]\nstrike = 12\nstrike_active_low = true", "pulled low at power-on.*use GPIO5"),
        ("[gpio]\nstrike = 14", "gpio.strike: GPIO14 is also for the serial console.*GPIO12"),
        ("[gpio]\nstrike = 12\nstrike_active_low = 'no'", "gpio.strike_active_low: .*boolean"),
        ("[gpio]\nstrike = 32", "gpio.strike"),
        ("[gpio]\ncall = 17", "gpio.strike: Field required"),
        ("[audio]\nmicrophone_gain_db = 31", "audio.microphone_gain_db: at most 30"),
        ("[audio]\nboard = 'respeaker-v2'\nmicrophone_gain_db = 60", "at most 59.5"),
        ("[audio]\nboard = 'other'", "needs `device`"),
        ("[voice]\nmodel = 'model.onnx'", "voice.model: give the whole path"),
        ("[mqtt]\nhost = 'a'\ndoor = 'b'\nallow = ['unlock']", "needs `username`"),
        ("[audio]\nboard = respeaker-v1", "not valid TOML.*line 2"),
        ("[strike]\npulse_s = " + "9" * 5000, "number with thousands of digits"),
        ('[voice]\nprompts = "/a\\u0000"', r"voice.prompts: remove the control character U\+0000"),
        ('[audio]\nboard = "other"\ndevice = "hw\\u0000"', "audio.device: remove the control"),
        (f"[folders]\nstate = '/{'a' * 5000}'", "folders.state: longer than 1,000"),
        (f"[folders]\nsockets = '/{'a' * 100}'", "folders.sockets: too long for a socket"),
        ('"\\u001b[2J" = 1', r"'\\x1b\[2J': unknown key"),
        ("[gpio]\nstrike =\u00a012", "Line 2 has a no-break space"),
        ("[audio]\nboard = “other”", "Line 2 has a left double quotation mark"),
        ("", "holds no settings"),
        ("#" * 200_000, "longer than"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_refused_by_name(read, text, message):
    with pytest.raises(BadInput, match=message):
        read(text)


def test_a_password_put_in_the_file_is_refused_without_being_repeated(read):
    with pytest.raises(BadInput, match=r"mqtt\.password: unknown key") as refusal:
        read("[mqtt]\nhost = 'a'\ndoor = 'b'\npassword = 'swordfish'")
    assert "swordfish" not in str(refusal.value)


def test_a_mistake_in_another_table_does_not_hide_the_strike_from_relock(read):
    assert read("[gpio]\nstrike = 12\n[door]\nnonsense = 1", with_=load_outputs).strike == 12


@pytest.mark.parametrize(
    ("board", "free"),
    [
        ("'respeaker-v1'", {5, 6, 12, 13, 16}),
        ("'respeaker-v2'", {5, 6, 12, 13, 16}),
        ("'i2s-pair'", {5, 6, 12, 13, 17}),
        ("'other'\ndevice = 'hw:0'", {5, 6, 12, 13, 16, 17}),
    ],
)
def test_only_pins_that_nothing_else_drives_can_open_the_door(read, board, free):
    def accepted(gpio_table):
        try:
            return bool(read(f"[audio]\nboard = {board}\n[gpio]\n{gpio_table}"))
        except BadInput:
            return False

    polarities = ("true", "false")
    assert free == {
        gpio
        for gpio in range(22)
        if any(accepted(f"strike = {gpio}\nstrike_active_low = {low}") for low in polarities)
    }
    assert free == {gpio for gpio in range(22) if accepted(f"strike = 27\nexit = {gpio}")}


def test_a_refused_pin_is_still_relocked_and_no_input_is_read_meanwhile(read):
    assert read("[gpio]\nstrike = 14\nexit = 15", with_=load_outputs).wiring == Wiring(Pin(14))


def test_exit_only_mode_holds_a_refused_strike_but_never_trusts_a_refused_exit_button(read):
    assert read("[gpio]\nstrike = 14\nexit = 13", with_=load_exit_only).strike == 14
    assert read("[gpio]\nstrike = 12\nexit = 14", with_=load_exit_only) is None


@pytest.mark.parametrize("typed", ["0.1", '"0.1%"', "0", "1", "true", "nan", "1e-7"])
def test_a_rate_of_false_accepts_that_is_no_small_share_is_explained(typed, tmp_path):
    (path := tmp_path / "softer.toml").write_text(f"[door]\nfalse_accepts_per_visit = {typed}\n")
    with pytest.raises(BadInput, match=r"false_accepts_per_visit.*0\.001 is 0\.1 %"):
        load(path)
