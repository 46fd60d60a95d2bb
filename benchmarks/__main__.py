import argparse
import os
import platform
from pathlib import Path

from benchmarks import attempts, commands, daemon
from benchmarks.household import Household
from softer.identity.speaker.model_file import fetch_model

PARTS = {
    "attempts": attempts.measure,
    "daemon": daemon.measure,
    "commands": commands.measure,
}

parser = argparse.ArgumentParser(prog="benchmarks", description="Time Softer and its peers.")
parser.add_argument("--only", choices=PARTS, help="run one part")
parser.add_argument("--digits", type=Path, help="a corpus of digits, instead of synthetic voices")
parser.add_argument("--attempts", type=int, default=40, help="how many attempts to time")
options = parser.parse_args()

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # which child processes inherit
household = Household(fetch_model(), options.digits, options.attempts)
print(f"{platform.machine()}, Python {platform.python_version()}, one core.")
print(f"{household.description}, simulated door.\n")
for name, measure in PARTS.items():
    if options.only in (None, name):
        for label, figure in measure(household):
            print(f"{label:<58} {figure}", flush=True)
        print()
