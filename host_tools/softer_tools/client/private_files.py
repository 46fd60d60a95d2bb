"""Files on the owner's own machine that hold personal data."""

import os
import tempfile
from pathlib import Path


def write_private(path: Path, contents: bytes) -> None:
    """Write all or nothing, for the owner alone."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".softer-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    if os.name == "posix":  # where the new name is not safe until its folder is flushed too
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
