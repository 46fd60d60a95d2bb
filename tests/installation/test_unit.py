import re
import subprocess
import sys

from softer_tools.installation.source import bundled

UNIT = bundled("systemd") / "softer.service"


def analyze(*arguments):
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


def test_systemd_accepts_every_line(tmp_path):
    unit = tmp_path / UNIT.name  # it insists that the commands exist
    unit.write_text(UNIT.read_text().replace("/opt/softer/current/bin/softerd", sys.executable))
    verdict = analyze("verify", "--recursive-errors=no", unit)
    assert verdict.returncode == 0, verdict.stderr
    assert UNIT.name not in verdict.stderr


def test_its_exposure_is_at_most_two_and_a_half():
    report = analyze("security", "--offline=true", UNIT).stdout
    assert float(re.search(r"Overall exposure level for \S+: ([\d.]+)", report)[1]) <= 2.5
