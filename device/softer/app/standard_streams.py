"""Standard output and error, as every command sets them up."""

import io
import sys


def write_utf8() -> None:
    """An ASCII locale cannot hold every name, nor can the code page that Windows gives a pipe."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
