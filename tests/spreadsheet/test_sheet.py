import csv
import io
from dataclasses import replace
from datetime import date, time

import pytest

from softer.admin.requests import SetGroup
from softer.door.access import Access
from softer.errors import BadInput
from softer_tools.spreadsheet.sheet import read_sheet, write_sheet
from tests.support.door import TUESDAY_TEN, person
from tests.support.owner import ODD_NAMES, softer

HEADINGS = ["name", "groups", "allow", "valid_until", "entries", "suspended"]
ROWS = [
    [f"Zoë {n}", "staff", "mon-fri 9am-5pm; sat", date(2099, n % 12 + 1, n % 28 + 1), n, n % 3 == 0]
    for n in range(40)
]
EXPECTED = {
    name: Access(
        ("mon-fri 09:00-17:00", "sat"), None, until, suspended, groups=("staff",), entries=entries
    )
    for name, _, _, until, entries, suspended in ROWS
}


def saved(rows=ROWS, headings=HEADINGS, cell=str, above="", **dialect):
    writer = csv.writer(text := io.StringIO(newline=""), **dialect)
    writer.writerows([headings, *(map(cell, row) for row in rows)])
    return above + text.getvalue()


def dated(form):
    return saved(cell=lambda x: f"{x:{form}}" if isinstance(x, date) else x)


def rules(data):
    return {r.name: r.change.applied_to(Access(), TUESDAY_TEN) for r in read_sheet(data).rows}


FORMS = {
    "semicolons and a mark": saved(delimiter=";", above="\ufeffsep=;\r\n"),
    "tabs": saved(delimiter="\t", lineterminator="\r"),
    "a title": saved(above='"Members" of 2099,,\n,,,\n# by name\n', quoting=csv.QUOTE_ALL),
    "blank rows": saved([[], *ROWS[:9], [" "], [""] * 6, *ROWS[9:]]),
    "other headings": saved(
        headings=["Full Name ", "GROUP", "Hours", "ExpiryDate", "Entries\n(left)", "Suspend?"]
    ),
    "other columns": saved([["x", *row[::-1]] for row in ROWS], ["Notes", *HEADINGS[::-1]]),
    "words": saved(cell=lambda x: ("No", " YES")[x] if isinstance(x, bool) else x),
    "decimals": saved(cell=lambda x: f"{x},0" if type(x) is int else x),
    **{form: dated(form) for form in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%Y", "%B %d, %Y")},
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_that_a_spreadsheet_saves_gives_the_same_rules(form):
    assert rules(FORMS[form].encode()) == EXPECTED


def test_what_is_written_reads_back_the_same_and_holds_no_formula():
    limits = {
        "valid_from": date(2020, 1, 2),
        "valid_until": date(2020, 2, 3),
        "until_time": time(9),
    }
    accesses = [
        Access(("mon 09:00-05:00", "holidays")),
        Access(("never",), groups=()),
        Access(**limits),
    ]
    accesses += [Access(suspended=True, second_factor=True, groups=("a b", "c"), entries=0)]
    names = [*ODD_NAMES, "'=x", "a;=b", "'a"]
    people = {name: accesses[number % 4] for number, name in enumerate(names)}
    data = write_sheet(replace(person(name), access=access) for name, access in people.items())
    assert rules(data) == people
    for delimiter in ",;":
        cells = [
            c for row in csv.reader(data.decode().splitlines(), delimiter=delimiter) for c in row
        ]
        assert not any(cell.strip(' "').startswith(tuple("=+-@")) for cell in cells)


@pytest.fixture
def imported(folders, tmp_path):
    """At two doors, where Ann has an end date and only the first has the group staff."""
    for door in folders[:2]:
        door.enroll("Ann", 0, valid_until=date(2099, 1, 1))
    folders[0].ask(SetGroup("staff"))

    def run(text, *words, **options):
        (tmp_path / "in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        doors = (*folders[0].option, *folders[1].option)
        return softer(*doors, "people", "import", tmp_path / "in.csv", *words, **options)

    return run


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,until\nAnn,1/2/2099", "line 2: `until` is '1/2/2099': either the day"),
        ("name,until\nAnn,13/2/2099\nBen,2/13/2099", "--dates day-first"),
        ("name,until\nAnn,46450", "format the column as dates"),
        ("name,until\nAnn,2099-01-02 00:00:00", "included or not"),
        ("name,until\nAnn,", "line 2: `until` is empty, and for Ann it is now '2099-01-01'"),
        ("name,untill\nAnn,any", "may mean 'until'"),
        ("name,until,expires\nAnn,any,any", "mean the same"),
        ("name,allow\nAnn,mon;tue 9am-5pm", "could be all day"),
        ("name,allow\nAnn,mon 9am-noon;2pm-5pm", "could be daily"),
        ("name,allow\nAnn,sat,sun", "'sun' is under no heading"),
        ('name,entries\nAnn,"1,000"', "whole number"),
        ('name,suspended\nAnn,yes\n"Ben,no', "line 3: unexpected end"),
        ("name,suspended\nAnn,yes\nann,no", "on line 2 too"),
        ("name,suspended\nÁnn,yes", "may mean 'Ann'"),
        ("name,entries\nAnn,4\nTotal,4", "row of totals"),
        ("name,suspended,group\nAnn,yes,staff", "line 2: there is no group called 'staff'"),
        ("name\nZoë".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_a_doubt_is_named_and_changes_nothing_at_any_door(text, message, imported, folders):
    before = [door.file.read_bytes() for door in folders]
    assert message in imported(text, "--yes", "--add-new", expect=2).err
    assert [door.file.read_bytes() for door in folders] == before


def test_an_import_shows_what_it_widens_and_waits_for_a_yes(imported, folders):
    text = "name,until,Notes\nAnn,any,x"
    shown = imported(text, expect=2)
    assert "WIDEN Ann: any time (instead of: until 2099-01-01)" in shown.out
    assert "ignoring these columns: 'Notes'" in shown.err
    imported(text, "--dry-run")
    assert folders[1].people()["Ann"].access.valid_until
    imported("name,until\nAnn,1/2/2099", "--yes", "--dates", "month-first")
    assert folders[1].people()["Ann"].access.valid_until == date(2099, 1, 2)


def test_new_people_are_added_only_when_asked_and_are_the_same_at_each_door(imported, folders):
    folders[1].ask(SetGroup("staff"))
    assert "--add-new" in imported(saved(), "--yes", expect=2).err
    imported(saved(), "--yes", "--add-new")
    front, back = (
        {n: (p.id, p.access) for n, p in d.people().items() if n != "Ann"} for d in folders[:2]
    )
    assert front == back
    assert {name: access for name, (_, access) in front.items()} == EXPECTED
    exported = softer(*folders[0].option, "people", "list", "--csv").out
    assert "Changed 0 people" in imported(exported).out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,allow,\nAnn,mon,9am-5pm", "line 2: '9am-5pm' is under no heading"),
        ("name,suspended\nAnn,yes\n\nname,until,entries\nBen,any,2", "lines 1 and 4 both hold"),
        ("name,from,until\nAnn,1/13/2099,03.04.2099", "points put the day first"),
        ("name,until,Active\nAnn,any,no", "'Active' may say who is kept out"),
    ],
)
def test_no_cell_that_could_hold_a_rule_is_passed_over_or_turned_around(text, message):
    with pytest.raises(BadInput, match=message):
        read_sheet(text.encode())


def test_a_column_of_row_numbers_needs_no_heading():
    assert rules(saved([[n, *row] for n, row in enumerate(ROWS)], ["", *HEADINGS]).encode()) == (
        EXPECTED
    )


def test_a_rule_that_is_lifted_shows_as_widened_though_they_are_suspended(imported):
    assert "WIDEN Ann" in imported("name,until,suspended\nAnn,any,yes", "--dry-run").out


def test_a_row_that_only_one_door_refuses_names_that_door(imported, folders):
    assert f"{folders[1]}: line 2" in imported("name,group\nAnn,staff", "--yes", expect=2).err
