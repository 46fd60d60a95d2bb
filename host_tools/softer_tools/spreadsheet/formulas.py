"""Keeps text from being taken for a formula, in a way that reading can undo."""

import re

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel garbles accents

# Where a spreadsheet would see a formula begin. In much of Europe it also splits at a semicolon.
_CELL_START, _FORMULA = r"(?:^|(?<=;))", r"(?='*[\s\"]*[=+\-@＝＋－＠])"
_UNGUARDED = re.compile(_CELL_START + _FORMULA)
_GUARDED = re.compile(f"{_CELL_START}'{_FORMULA}")


def guarded(text: str) -> str:
    return _UNGUARDED.sub("'", text)


def unguarded(text: str) -> str:
    return _GUARDED.sub("", text)
