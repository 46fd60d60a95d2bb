"""Where this copy of Softer came from, so that the service is installed from the same place."""

import json
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import Literal

from softer.errors import Fault


@dataclass(frozen=True)
class Source:
    url: str  # as pip takes it
    templates: Path  # the systemd/ folder


def find_source() -> Source:
    clone = Path(__file__).resolve().parents[3]
    if (clone / "requirements.lock").is_file() and (clone / "host_tools").is_dir():
        return Source(clone.as_uri(), clone / "systemd")
    # pip and uv record the wheel or repository that they installed from (PEP 610).
    record = distribution("softer").read_text("direct_url.json")
    if record is None:
        raise Fault(
            "This copy of Softer does not record where it came from. "
            "Install it from a wheel file, a git URL or a clone, and run the installer again."
        )
    origin = json.loads(record)
    url = origin["url"]
    if repository := origin.get("vcs_info"):
        url = url.replace("file:///", "file://localhost/")  # Bookworm's pip insists on a host
        url = f"{repository['vcs']}+{url}@{repository['commit_id']}"
    return Source(url, bundled("systemd"))


def bundled(folder: Literal["ir_banks", "systemd"]) -> Path:
    return Path(str(distribution("softer").locate_file(f"softer_tools/{folder}")))
