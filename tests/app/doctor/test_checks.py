import numpy as np
import pytest

from softer.app.doctor import checks, live_checks
from softer.app.doctor.findings import CheckWarning, Finding
from softer.errors import Fault
from softer.hardware.settings import GpioSettings
from softer_tools.cli.doctor import _next_command
from softer_tools.client.connection import Target
from tests.support.planted import pinged
from tests.support.softerd import Softerd


def test_with_the_daemon_down_it_finds_what_keeps_it_down():
    with Softerd(more="[door]\nchalenge = 'off'") as softerd:
        run = softerd.softer("doctor")
    assert run.returncode == 1
    assert "door.chalenge" in run.stdout
    assert "no daemon answers" in run.stdout
    assert run.stdout.endswith(f"Next: sudoedit {softerd.config}\n")


def test_with_the_daemon_down_it_finds_a_refused_prompts_folder(tmp_path):
    (tmp_path / "softer.toml").write_text(f"[voice]\nsecond_prompts = '{tmp_path}'")
    (finding,) = checks.without_daemon(tmp_path / "softer.toml")
    assert (finding.verdict, "no prompt for 0" in finding.detail) == ("failed", True)


def test_with_the_daemon_down_it_still_checks_the_rest():
    with Softerd(engine="neural", environment={"SOFTER_MODEL": "/absent.onnx"}) as softerd:
        lines = softerd.softer("doctor").stdout.splitlines()
    verdicts = {line.split()[1]: line.split()[0] for line in lines if line[:1].isalpha()}
    assert (verdicts["configuration"], verdicts["broker"]) == ("ok", "ok")
    assert (verdicts["model"], verdicts["daemon"]) == ("failed", "failed")


@pytest.mark.parametrize(
    ("command", "remotely"),
    [
        ("softer calibrate", "softer --door pi@gate calibrate"),
        ("sudo reboot", "ssh -t pi@gate sudo reboot"),
    ],
)
def test_the_next_command_mends_the_first_failure_from_where_the_owner_sits(command, remotely):
    findings = (
        Finding("clock", "warning", "", "timedatectl"),
        Finding("first", "failed", "", command),
        Finding("second", "failed", "", "other"),
    )
    assert _next_command(findings, Target()) == command
    assert _next_command(findings, Target("pi@gate")) == remotely


@pytest.mark.parametrize(
    "boot",
    [
        "",
        "#gpio=12=op,dl,pd\ndtparam=strict_gpiod",
        "gpio=12=op,dh,pu\ndtparam=strict_gpiod",
        "gpio=13=op,dl,pd\ndtparam=strict_gpiod",
    ],
)
def test_boot_settings_that_do_not_hold_this_strike_locked_fail(tmp_path, boot):
    (tmp_path / "config.txt").write_text(boot)
    with pytest.raises(Fault, match="lacks gpio=12=op,dl,pd"):
        checks.boot_safety(GpioSettings(strike=12), tmp_path)


@pytest.mark.parametrize(
    ("peak", "error", "remedy"),
    [(1.0, Fault, "clips. Lower"), (0.002, CheckWarning, "faint. Raise")],
)
def test_a_clipped_or_faint_ping_gets_its_remedy(peak, error, remedy):
    recording, train = pinged(np.random.default_rng(0), 0.2)
    scaled = recording * (peak / np.abs(recording).max())
    with pytest.raises(error, match=remedy):
        live_checks._ping_level(lambda: (scaled, train))


HELD = "gpio=12=op,dl,pd\ndtparam=strict_gpiod\n"


@pytest.mark.parametrize(
    ("line", "pin"),
    [
        ("dtoverlay=gpio-fan,temp=60000", "strike"),
        ("dtoverlay=w1-gpio,gpiopin=12", "strike"),
        ("dtoverlay=audremap,pins_12_13", "strike"),
        ("gpio=5,10-13=op,dh", "strike"),
        ("dtoverlay=pwm,pin=13,func=4", "exit button"),
        ("gpio=13=op,dl", "exit button"),
    ],
)
def test_a_boot_line_that_could_open_the_door_is_named(tmp_path, line, pin):
    (tmp_path / "config.txt").write_text(HELD + line)
    with pytest.raises(Fault, match=f"the {pin}'s pin, with {line}"):
        checks.boot_safety(GpioSettings(strike=12, exit=13), tmp_path)


def test_boot_lines_for_other_pins_pass(tmp_path):
    others = "dtoverlay=gpio-fan,gpiopin=14\ndtoverlay=audremap,pins_18_19\n#gpio=12=op,dh\n"
    (tmp_path / "config.txt").write_text(HELD + others + "gpio=13=ip,pu")
    assert "held locked" in checks.boot_safety(GpioSettings(strike=12, exit=13), tmp_path)
