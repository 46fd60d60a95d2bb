import subprocess
import sys


def test_help_and_listing_people_load_nothing_heavy(state):
    script = (
        "import sys; from softer_tools.cli.main import app\n"
        f"for words in (['--help'], ['--state', {str(state)!r}, 'people', 'list']):\n"
        "    app(words, standalone_mode=False)\n"
        "assert not {'numpy', 'onnxruntime', 'cryptography', 'rich.console'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_the_laptops_side_imports_nothing_that_windows_or_macos_lacks():
    script = (
        "import socket, sys\n"
        "del socket.AF_UNIX\n"
        "sys.modules.update(dict.fromkeys(['alsaaudio', 'fcntl', 'gpiod', 'grp', 'pwd', 'RPi']))\n"
        "import softer.admin.operations, softer_tools.cli.main, softer_tools.client.state_folder\n"
        "import softer_tools.backup.plan, softer_tools.calibration.at_door\n"
        "import softer_tools.enrollment.files, softer_tools.enrollment.guide"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
