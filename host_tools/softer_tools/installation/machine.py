"""The machine being installed on. Every change goes through here, so a dry run can withhold it."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from softer.errors import Fault


@dataclass(frozen=True)
class Machine:
    root: Path
    dry_run: bool

    @property
    def is_running(self) -> bool:
        """False for a scratch folder, whose packages and services are not this machine's."""
        return self.root == Path("/")

    def path(self, absolute: str | Path) -> Path:
        return self.root / Path(absolute).relative_to("/")

    def do(self, what: str, action: Callable[[], object]) -> None:
        print(f"would {what}" if self.dry_run else what, flush=True)
        if not self.dry_run:
            action()

    def run(self, *command: str | Path, quiet: bool = False) -> None:
        words = list(map(str, command))

        def run() -> None:
            output = subprocess.DEVNULL if quiet else None
            if status := subprocess.run(words, stdout=output, check=False).returncode:
                raise Fault(f"`{shlex.join(words)}` failed with status {status}.")

        self.do(f"run {shlex.join(words)}", run)

    def passes(self, *command: str | Path) -> bool:
        """Run a test that changes nothing. A dry run has installed nothing to run it with."""
        return self.dry_run or not subprocess.run(command, capture_output=True).returncode

    def administer(self, *command: str) -> None:
        """Run a command that can only act on the running system."""
        if self.is_running:
            self.run(*command)
        else:
            print(f"skip {shlex.join(command)}")

    def write(self, path: Path, content: bytes, mode: int = 0o644) -> bool:
        """Replace a file in one step, so that a power cut leaves the old or the new.

        Return whether it differed.
        """

        def write() -> None:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f"{path.name}.new")
            with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)

        if differs := not (path.is_file() and path.read_bytes() == content):
            self.do(f"write {path}", write)
        return differs

    def link(self, path: Path, target: str | Path) -> None:
        def link() -> None:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f"{path.name}.new")
            draft.unlink(missing_ok=True)
            draft.symlink_to(target)
            draft.replace(path)

        if not (path.is_symlink() and path.readlink() == Path(target)):
            self.do(f"link {path} to {target}", link)

    def remove(self, path: Path) -> None:
        if path.is_symlink() or path.is_file():
            self.do(f"remove {path}", path.unlink)
        elif path.is_dir():
            self.do(f"remove {path}", lambda: shutil.rmtree(path))
