"""The installer on a scratch root. Only the long tests let it build a real environment."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from softer.app import config
from softer.app.doctor import checks
from softer.errors import BadInput, Fault
from softer.identity.speaker import model_file
from softer.store import FORMAT_VERSION
from softer_tools.installation import steps
from softer_tools.installation.machine import Machine
from softer_tools.installation.source import find_source

REPOSITORY = Path(__file__).parents[2]
BOOT = "dtparam=audio=on\n[pi5]\ndtoverlay=nospi10 # caf\xe9".encode("latin-1")
OWN_OVERLAY = "boot/firmware/overlays/respeaker-2mic-v1_0.dtbo"
PAM_LINE = "auth sufficient pam_exec.so quiet /opt/softer/current/bin/softer pam"


class MachineWithoutCommands(Machine):
    """Carries out everything but the commands, of which pip alone takes a minute."""

    def run(self, *command, **_):
        if "venv" in command and not self.dry_run:
            (command[-1] / "bin").mkdir(parents=True, exist_ok=True)

    def passes(self, *command):
        return command[-1].read_bytes() == b"weights"


@pytest.fixture
def root(tmp_path, monkeypatch):
    (tmp_path / "model.onnx").write_bytes(b"weights")
    monkeypatch.setenv("SOFTER_MODEL", str(tmp_path / "model.onnx"))
    monkeypatch.setenv("SUDO_USER", "owner")
    monkeypatch.setattr(steps.os, "sync", lambda: None)
    overlays = tmp_path / "a root/boot/firmware/overlays"
    overlays.mkdir(parents=True)
    (overlays / "wm8960-soundcard.dtbo").touch()
    (tmp_path / "a root" / OWN_OVERLAY).touch()
    (overlays.parent / "config.txt").write_bytes(BOOT)
    return tmp_path / "a root"


def install(root, board="respeaker-v1", terminal=False, agree=True, machine=None):
    machine = machine or MachineWithoutCommands(root, dry_run=False)
    steps.install(machine, find_source(), board, terminal, lambda _: agree)


def files(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def give_accounts(root, members, pam):
    (root / "etc/pam.d").mkdir(parents=True, exist_ok=True)
    (root / "etc/pam.d/sudo").write_text(f"{pam}\n@include common-auth\n")
    (root / "etc/group").write_text(f"audio:x:29:softer,other\nsofter:x:990:{members}\n")


def give_store(root, version):
    (root / "var/lib/softer").mkdir(parents=True)
    with closing(sqlite3.connect(root / "var/lib/softer/softer.db")) as database:
        database.execute(f"PRAGMA user_version = {version}")


def test_an_install_gives_a_valid_door_whose_strike_is_safe_at_boot(root):
    install(root)
    settings = config.load(root / "etc/softer/softer.toml")
    assert "held locked" in checks.boot_safety(settings.gpio, root / "boot/firmware")
    boot = (root / "boot/firmware/config.txt").read_bytes()
    assert boot.startswith(BOOT + b"\n")
    assert b"[all]\ndtoverlay=\ngpio=12=op,dl,pd\n" in boot
    assert b"dtoverlay=respeaker-2mic-v1_0\n" in boot
    assert (root / settings.voice.model.relative_to("/")).read_bytes() == b"weights"
    assert (root / "etc/softer/credentials/mqtt-password").stat().st_mode & 0o777 == 0o600


def test_an_upgrade_switches_release_and_keeps_everything_else(root):
    install(root)
    (root / "var/lib/softer").mkdir(parents=True)
    (root / "var/lib/softer/softer.db").write_text("people")
    (root / "etc/softer/credentials/mqtt-password").write_text("secret")
    with (root / "etc/softer/softer.toml").open("a") as settings:
        settings.write("# mine\n")
    before, release = files(root), (root / "opt/softer/current").readlink()
    install(root, board=None)
    assert files(root) == before
    assert (root / "opt/softer/current").readlink() != release


def test_a_failed_upgrade_leaves_the_old_release_in_use(root):
    class Offline(MachineWithoutCommands):
        def run(self, *command, **_):
            if "pip" in command:
                raise Fault("no network")

    install(root)
    with pytest.raises(Fault, match="no network"):
        install(root, machine=Offline(root, dry_run=False))
    assert (root / "opt/softer/current").readlink() == Path("a")


def test_a_damaged_model_is_replaced_but_never_by_a_wrong_one(root, tmp_path):
    install(root)
    installed = root / "opt/softer" / model_file.FILE_NAME
    installed.write_bytes(b"weigh")
    install(root)
    assert installed.read_bytes() == b"weights"
    installed.unlink()
    (tmp_path / "model.onnx").write_bytes(b"another model")
    with pytest.raises(BadInput, match="failed the self-test"):
        install(root)


def test_the_boot_change_is_shown_and_needs_consent(root, capsys):
    install(root, agree=False)
    assert "+gpio=12=op,dl,pd" in capsys.readouterr().out
    assert (root / "boot/firmware/config.txt").read_bytes() == BOOT


def test_moving_the_strike_moves_its_boot_line(root):
    install(root)
    path = root / "etc/softer/softer.toml"
    path.write_text(path.read_text().replace("strike = 12", "strike = 5\nstrike_active_low = true"))
    install(root)
    boot = (root / "boot/firmware/config.txt").read_bytes()
    assert b"gpio=5=op,dh,pu" in boot
    assert b"gpio=12" not in boot


def test_a_terminal_has_no_strike_and_a_missing_overlay_is_named(root, capsys):
    install(root, "respeaker-v2", terminal=True)
    settings = config.load(root / "etc/softer/softer.toml")
    assert (settings.gpio, settings.audio.board) == (None, "respeaker-v2")
    assert "The overlay respeaker-2mic-v2_0 is not in" in capsys.readouterr().out


def test_a_v1_never_gets_the_stock_overlay_which_is_for_another_clock(root, capsys):
    (root / OWN_OVERLAY).unlink()
    install(root)
    assert "The overlay respeaker-2mic-v1_0 is not in" in capsys.readouterr().out
    assert b"wm8960" not in (root / "boot/firmware/config.txt").read_bytes()


def test_a_door_on_the_stock_overlay_is_upgraded_only_once_its_own_is_there(root):
    install(root)
    boot = root / "boot/firmware/config.txt"
    right = boot.read_bytes()
    boot.write_bytes(right.replace(b"respeaker-2mic-v1_0", b"wm8960-soundcard"))
    (root / OWN_OVERLAY).unlink()
    with pytest.raises(BadInput, match=r"loads wm8960-soundcard.*To build the overlay"):
        install(root)
    assert (root / "opt/softer/current").readlink() == Path("a")
    (root / OWN_OVERLAY).touch()
    install(root)
    assert boot.read_bytes() == right


def test_the_owners_own_line_for_a_wrong_overlay_is_named(root):
    (root / "boot/firmware/config.txt").write_text("dtoverlay=seeed-2mic-voicecard\n")
    with pytest.raises(BadInput, match=r"loads seeed-2mic-voicecard.*Remove that line"):
        install(root)


def test_a_fitted_real_time_clock_comes_before_a_pi_5s_own(root):
    (root / "boot/firmware/config.txt").write_text("dtoverlay=i2c-rtc,ds3231\n")
    install(root, terminal=True)
    boot = (root / "boot/firmware/config.txt").read_text()
    assert "dtoverlay=\n[pi5]\ndtparam=rtc=off\n[all]\ndtoverlay=respeaker" in boot


def test_sound_servers_are_told_to_leave_the_card_alone(root):
    install(root)
    rule = (root / "etc/udev/rules.d/89-softer.rules").read_text()
    assert 'ATTR{id}=="seeed2micvoicec", ENV{ACP_IGNORE}="1", ENV{PULSE_IGNORE}="1"' in rule


def test_the_cover_and_the_pins_that_need_a_splitter_are_named(root, capsys):
    install(root)
    printed = capsys.readouterr().out
    assert "in a cover that opens from inside alone" in printed
    assert "Use a header splitter for call (GPIO17).\n" in printed


def test_a_doors_owner_joins_the_group_and_a_terminals_does_not(root, tmp_path, capsys):
    install(root)
    assert "usermod --append --groups softer -- owner" in capsys.readouterr().out
    install(tmp_path / "terminal", terminal=True)
    printed = capsys.readouterr().out
    assert "usermod" not in printed
    assert "`sudo softer doctor`" in printed


@pytest.mark.parametrize(("terminal", "pam"), [(True, ""), (False, PAM_LINE)])
def test_an_upgrade_empties_the_group_where_it_is_as_good_as_root(root, capsys, terminal, pam):
    install(root, terminal=terminal)
    give_accounts(root, "owner,guest", pam)
    capsys.readouterr()
    install(root, board=None)
    printed = capsys.readouterr().out
    assert re.findall("gpasswd --delete (.*) softer", printed) == ["owner", "guest"]
    assert "usermod" not in printed


def test_doctor_fails_voice_login_while_the_group_has_members(root):
    give_accounts(root, "owner", f"# {PAM_LINE}")
    assert checks.voice_login(root) == "not set up"
    give_accounts(root, "owner", PAM_LINE)
    with pytest.raises(Fault, match="as good as root, and it holds owner"):
        checks.voice_login(root)
    give_accounts(root, "", PAM_LINE)
    assert "only root" in checks.voice_login(root)


def test_an_upgrade_that_converts_the_store_needs_consent_and_touches_no_store(root, capsys):
    install(root)
    give_store(root, FORMAT_VERSION - 1)
    before = files(root)
    with pytest.raises(BadInput, match="Make the backup"):
        install(root, agree=False)
    assert "`softer backup FILE`" in capsys.readouterr().out
    assert (root / "opt/softer/current").readlink() == Path("a")
    install(root)
    assert (root / "opt/softer/current").readlink() == Path("b")
    assert files(root) == before


def test_a_store_too_damaged_to_convert_stops_the_upgrade(root):
    install(root)
    give_store(root, FORMAT_VERSION - 1)
    with (root / "var/lib/softer/softer.db").open("r+b") as store:
        store.seek(100)  # the type of the first page
        store.write(b"\x0f")
    with pytest.raises(BadInput, match="is damaged"):
        install(root)
    assert (root / "opt/softer/current").readlink() == Path("a")


def test_a_release_that_cannot_open_the_store_is_not_switched_to(root):
    install(root)
    give_store(root, FORMAT_VERSION + 1)
    with pytest.raises(BadInput, match="restore a backup that was made before the upgrade"):
        install(root)
    assert (root / "opt/softer/current").readlink() == Path("a")


@pytest.mark.parametrize("text", ["gpio = 12", "audio = 'v1'", "a = " + "9" * 5000], ids=len)
def test_a_configuration_that_it_cannot_read_is_refused_in_words(root, text):
    install(root)
    (root / "etc/softer/softer.toml").write_text(text)
    with pytest.raises(BadInput, match="not valid TOML"):
        install(root, board=None)


def test_an_upgrade_keeps_the_overlay_of_a_board_that_is_left_to_the_default(root):
    install(root)
    path = root / "etc/softer/softer.toml"
    path.write_text(path.read_text().replace('board = "respeaker-v1"', ""))
    install(root, board=None)
    assert b"dtoverlay=respeaker-2mic-v1_0\n" in (root / "boot/firmware/config.txt").read_bytes()


def test_the_board_is_never_guessed_or_silently_changed(root):
    with pytest.raises(BadInput, match="--board"):
        install(root, board=None)
    install(root)
    with pytest.raises(BadInput, match="says otherwise"):
        install(root, board="i2s-pair")


def test_uninstall_keeps_people_and_settings_and_can_be_repeated(root):
    install(root)
    (root / "var/lib/softer").mkdir(parents=True)
    (root / "var/lib/softer/softer.db").write_text("people")
    for _ in range(2):
        steps.uninstall(MachineWithoutCommands(root, dry_run=False), lambda _: True)
    left = {path.name for path in root.rglob("*") if path.is_symlink() or not path.is_dir()}
    kept = {"softer.db", "softer.toml", "mqtt-password", "config.txt.before-softer"}
    assert left == kept | {"config.txt", "wm8960-soundcard.dtbo", Path(OWN_OVERLAY).name}
    assert (root / "boot/firmware/config.txt").read_bytes() == BOOT + b"\n"


def test_the_service_never_depends_on_a_python_in_a_home_folder(root, monkeypatch, capsys):
    class Pi(Machine):
        is_running = True

    monkeypatch.setattr(sys, "executable", "/home/owner/.pyenv/bin/python")
    install(root, machine=Pi(root, dry_run=True))
    assert "would run /usr/bin/python3 -m venv" in capsys.readouterr().out


def test_a_dry_run_of_the_script_changes_nothing(root):
    before = files(root)
    script = [REPOSITORY / "systemd/install.sh", "--root", root, "--board", "respeaker-v1"]
    shown = subprocess.check_output([*script, "--dry-run", "--yes"], text=True, errors="replace")
    assert "+dtparam=strict_gpiod" in shown
    assert f"--no-deps --requirement={REPOSITORY}/systemd/requirements.lock" in shown
    assert f"softer @ {REPOSITORY.as_uri()}" in shown
    assert files(root) == before


def test_it_needs_nothing_but_the_standard_library(root):
    bare = [sys.executable, "-B", "-P", "-S", "-m", "softer_tools.installation.cli"]
    options = ["--root", root, "--board", "respeaker-v1", "--dry-run"]
    sources = {"PYTHONPATH": f"{REPOSITORY}/device:{REPOSITORY}/host_tools"}
    assert b"Nothing was changed" in subprocess.check_output(
        bare + options, env=os.environ | sources
    )


@pytest.mark.long
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("origin", ["clone", "wheel", "git"])
def test_it_really_installs_twice_from(origin, root, tmp_path, model_path, monkeypatch):
    monkeypatch.setenv("SOFTER_MODEL", str(model_path))

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True, errors="replace")

    run("git", "clone", "--quiet", REPOSITORY, "clone")
    installer = tmp_path / "clone/systemd/install.sh"
    if origin != "clone":
        run(sys.executable, "-m", "venv", "first")
        pip = (tmp_path / "first/bin/pip", "--quiet")
        package = f"git+{(tmp_path / 'clone').as_uri()}"
        if origin == "wheel":
            run(*pip, "wheel", "--no-deps", "./clone")
            (package,) = tmp_path.glob("*.whl")
            shutil.rmtree(tmp_path / "clone")
        run(*pip, "install", "--no-deps", package)
        installer = tmp_path / "first/bin/softer-install"
    run(installer, "--root", root, "--board", "respeaker-v1", "--yes")
    run(installer, "--root", root, "--yes")
    shutil.rmtree(tmp_path / "clone", ignore_errors=True)
    run(root / "usr/local/bin/softer-install", "--root", root, "--yes")
    assert (root / "opt/softer/current").readlink() == Path("b")
    checked = run(
        root / "usr/local/bin/softerd", "check", "--config", root / "etc/softer/softer.toml"
    )
    assert '"strike": 12' in checked
    (packages,) = root.glob("opt/softer/current/lib/*/site-packages")
    assert ((packages / "RPi").is_dir(), (packages / "scipy").is_dir()) == (True, False)
    assert "softer:x:" in (root / "etc/passwd").read_text()
