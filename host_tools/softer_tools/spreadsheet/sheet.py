"""Reading and writing a sheet of people. What is ambiguous is refused, with its line."""

import csv
import difflib
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from softer.admin.requests import AccessChange
from softer.door.access import Person, name_key, tidy_name
from softer.errors import BadInput
from softer_tools.spreadsheet.columns import COLUMNS, NAME_HEADINGS, Column
from softer_tools.spreadsheet.dates import DateOrder, evident_order
from softer_tools.spreadsheet.formulas import BYTE_ORDER_MARK, guarded, unguarded

LARGEST_BYTES = 5_000_000

_DELIMITERS = ",;\t"
_MOST_ROWS_ABOVE_HEADINGS = 30
_MOST_LINES_IN_HEADINGS = 10  # a cell may be wrapped
_COLUMN_OF = {heading: column for column in COLUMNS for heading in column.headings}
_KNOWN_HEADINGS = (*NAME_HEADINGS, *_COLUMN_OF)
# To ignore one of these would let in someone whom the sheet keeps out.
_LIKE_SUSPENDED = ("active", "inactive", "enabled", "disabled", "blocked", "banned", "revoked")

Line = tuple[int, list[str]]  # its number, and its cells


@dataclass(frozen=True)
class Row:
    line: int
    name: str
    change: AccessChange
    empty: tuple[Column, ...]  # which change nothing


@dataclass(frozen=True)
class Sheet:
    rows: tuple[Row, ...]
    ignored: tuple[str, ...]  # headings


def write_sheet(people: Iterable[Person]) -> bytes:
    """One row for each name, however many doors it comes from."""
    rows: dict[str, list[str]] = {}
    for person in people:
        row = [person.name, *(column.write(person.access) for column in COLUMNS)]
        if rows.setdefault(name_key(person.name), row) != row:
            raise BadInput(f"the doors differ on {person.name}; run `softer sync`, or choose one")
    writer = csv.writer(text := io.StringIO(newline=""))
    writer.writerow([NAME_HEADINGS[0], *(column.heading for column in COLUMNS)])
    writer.writerows(map(guarded, row) for _, row in sorted(rows.items()))
    return (BYTE_ORDER_MARK + text.getvalue()).encode()


def read_sheet(data: bytes, order: DateOrder | None = None) -> Sheet:
    """`order` is that of dates such as 1/2/2027, unless the sheet's other dates show it."""
    if len(data) > LARGEST_BYTES:
        raise BadInput(f"a sheet is at most {LARGEST_BYTES:,} bytes")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeError:
        raise BadInput('this is not UTF-8 text; save the sheet as "CSV UTF-8"') from None
    (top, headings), *lines = _table(text)
    name_at, columns, ignored = _layout(top, headings)
    dates = (_plain(cells[at]) for _, cells in lines for at in columns if at < len(cells))
    order = order or evident_order(dates)
    rows: dict[str, Row] = {}
    problems = []
    for number, cells in lines:
        try:
            _require_shape(cells, headings, columns)
            row = _row(number, [*cells, *[""] * len(headings)], name_at, columns, order)
            if (first := rows.setdefault(name_key(row.name), row)) is not row:
                raise BadInput(f"{row.name} is on line {first.line} too; keep one of them")
        except BadInput as error:
            problems.append(f"line {number}: {error}")
    if problems or not rows:
        raise BadInput.listing(problems or [f"there is nobody below the headings on line {top}"])
    return Sheet(tuple(rows.values()), ignored)


def _table(text: str) -> list[Line]:
    """From the headings down. They are the row, under any delimiter, with the most known ones."""
    lines = io.StringIO(text, newline="").readlines()
    found: dict[tuple[str, int], int] = {}  # how many are known, by delimiter and line
    for delimiter in _DELIMITERS:
        for start in range(_MOST_ROWS_ABOVE_HEADINGS):
            row = lines[start : start + _MOST_LINES_IN_HEADINGS]
            with suppress(BadInput):  # a title need not be CSV
                for number, cells in _lines(row, delimiter, start):
                    headings = set(map(_heading, cells))
                    if headings.intersection(NAME_HEADINGS):
                        found[delimiter, number] = len(headings.intersection(_KNOWN_HEADINGS))
                    break
    if not found:
        wanted = ", ".join(column.heading for column in COLUMNS)
        raise BadInput(
            f"no row has the heading `name`; put it above the names, beside any of: {wanted}"
        )
    delimiter, top = max(found, key=found.__getitem__)
    for (_, number), known in found.items():
        if number < top and known > 1:  # one alone may be a title
            raise BadInput(f"lines {number} and {top} both hold headings; keep one table in a file")
    return list(_lines(lines[top - 1 :], delimiter, top - 1))


def _lines(lines: Sequence[str], delimiter: str, skipped: int = 0) -> Iterator[Line]:
    """Those that are not blank."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = skipped + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield number, cells
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"line {number}: {error}; check its quotation marks") from None


def _layout(line: int, headings: Sequence[str]) -> tuple[int, dict[int, Column], tuple[str, ...]]:
    """Where the names are, where each rule is, and the headings that mean nothing here."""
    places: dict[Column | None, int] = {}
    ignored = []
    for at, typed in enumerate(headings):
        heading = _heading(typed)
        if heading in _KNOWN_HEADINGS:
            if (first := places.setdefault(_COLUMN_OF.get(heading), at)) != at:
                raise BadInput(
                    f"line {line}: {headings[first]!r} and {typed!r} mean the same; keep one"
                )
        elif heading.removeprefix("is ") in _LIKE_SUSPENDED:
            raise BadInput(
                f"line {line}: {typed!r} may say who is kept out; put that under `suspended`, "
                "as yes or no, or give the column another heading"
            )
        elif alike := difflib.get_close_matches(heading, _COLUMN_OF, 1, 0.8):
            raise BadInput(
                f"line {line}: {typed!r} may mean {alike[0]!r}; write that, or something unlike it"
            )
        elif typed.strip():
            ignored.append(typed.strip())
    return places.pop(None), {at: each for each, at in places.items() if each}, tuple(ignored)


def _require_shape(
    cells: Sequence[str], headings: Sequence[str], rules_at: Collection[int]
) -> None:
    """A cell with no heading, beside a rule, may be the rest of that rule."""
    width = len(headings)
    beside = [at for at, each in enumerate(headings) if not each.strip() and at - 1 in rules_at]
    unheaded = (cell for at, cell in enumerate(cells) if at >= width or at in beside)
    if surplus := [cell for cell in unheaded if cell.strip()]:
        raise BadInput(
            f"{surplus[0]!r} is under no heading; add one, or quote a cell that holds the delimiter"
        )
    if len(cells) == 1 < width:
        raise BadInput(
            f"{cells[0][:100]!r} is one cell, and the headings are {width}; mend or delete it"
        )


def _row(
    line: int,
    cells: Sequence[str],
    name_at: int,
    columns: dict[int, Column],
    order: DateOrder | None,
) -> Row:
    if not cells[name_at].strip():
        raise BadInput("the name is empty; fill it in, or delete the row")
    name = tidy_name(unguarded(cells[name_at].strip()))
    rules: dict[str, Any] = {}
    for at, column in columns.items():
        try:
            if cell := _plain(cells[at]):
                rules[column.field] = column.read(cell, order)
        except BadInput as error:
            raise BadInput(f"`{column.heading}` is {cells[at].strip()[:100]!r}: {error}") from None
    empty = tuple(column for column in columns.values() if column.field not in rules)
    return Row(line, name, AccessChange(**rules), empty)


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().lower()


def _heading(cell: str) -> str:
    """Without case, marks or a note in brackets: `ValidUntil (date)` is `valid until`."""
    words = _plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell))
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"[(\[].*?[)\]]", "", words)))
