"""`softer groups`: doors and a schedule that people share."""

from collections.abc import Iterable
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated, Any

import typer

from softer.admin import requests
from softer.door.access import Person
from softer.door.groups import door_name, group_name
from softer.door.schedule import typed_schedule
from softer.errors import BadInput
from softer_tools.cli import options
from softer_tools.cli.common import (
    AsJson,
    Doors,
    confirm_at_terminal,
    each_door,
    listed,
    print_json,
    remind_of_sync,
    warn,
)
from softer_tools.doors import saved

groups = typer.Typer(no_args_is_help=True, help="Give many people the same doors and schedule.")

GroupName = Annotated[str, typer.Argument(metavar="GROUP", help="Case does not matter.")]


class GroupRule(StrEnum):
    ALLOW = "allow"
    AT = "at"


@groups.command("list")
def list_groups(context: typer.Context, as_json: AsJson = False) -> None:
    """Show each group, with its rules and members."""
    with each_door(context) as doors:
        rules, people = doors.ask(requests.GetSharedRules()), doors.ask(requests.ListPeople())
        found = [(at, g, _members(g.name, people[at])) for at in people for g in rules[at].groups]
        if as_json:
            for where, group, members in found:
                print_json({"door": str(where), **asdict(group), "members": members})
        elif found:
            rows = ((at, (g.name, str(g), listed(names, 5) or "-")) for at, g, names in found)
            doors.print_table(("Group", "Admits", "Members"), rows)
        elif people:
            typer.echo("There are no groups.")


@groups.command("set")
def set_group(
    context: typer.Context,
    name: GroupName,
    allow: options.Allow = None,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="DOOR", help="A door's name. May be repeated. Else every door."),
    ] = None,
    clear: Annotated[
        list[GroupRule] | None, typer.Option(help="Take a rule away. May be repeated.")
    ] = None,
    yes: options.Yes = False,
) -> None:
    """Make a group, or change it. --allow and --at each replace the whole list."""
    given: dict[str, Any] = {}
    for rule, field, typed, lifted in (
        (GroupRule.ALLOW, "allow", allow, ()),
        (GroupRule.AT, "doors", at and map(door_name, at), None),
    ):
        if typed and rule in (clear or ()):
            raise BadInput(f"give --{rule} or --clear {rule}, not both")
        if typed or rule in (clear or ()):
            given[field] = tuple(typed) if typed else lifted
    typed_schedule(allow or ())  # before any door is touched
    request = requests.SetGroup(group_name(name), **given)
    with each_door(context) as doors:
        if not yes and (former := listed(_former_members(doors, request.name), 5)):
            doubt = f"{request.name} had members before, and would admit {former} again"
            confirm_at_terminal(
                f"The group {doubt}. Make it?",
                yes=yes,
                or_else=f"the group {doubt}; give --yes, or first `people set NAME --leave GROUP`",
            )
        done = doors.ask(request)
        doors.print_lines((where, f"{group.name}: {group}") for where, group in done.items())
        if done:
            _warn_of_unknown_doors(doors, given.get("doors") or ())
            remind_of_sync(doors.targets, doors.failures)


@groups.command()
def remove(context: typer.Context, name: GroupName) -> None:
    """Remove a group. Members with no other group are refused from then on."""
    request = requests.RemoveGroup(group_name(name))
    with each_door(context) as doors:
        doors.print_lines(
            (at, f"Removed {group.name}.") for at, group in doors.ask(request).items()
        )
        statuses = doors.ask(requests.ListStatuses())
        shut_out = (
            each.person for at in statuses for each in statuses[at] if each.standing == "no_group"
        )
        if names := dict.fromkeys(_members(request.name, shut_out)):
            warn(f"no other group admits {listed(names, 5)}; `people set NAME --group` adds one")
        if statuses:
            remind_of_sync(doors.targets, doors.failures)


def _members(group: str, people: Iterable[Person]) -> list[str]:
    return [person.name for person in people if group in (person.access.groups or ())]


def _former_members(doors: Doors, group: str) -> list[str]:
    """People stay in a group that is removed."""
    rules = doors.ask(requests.GetSharedRules())
    lacking = [where for where in rules if rules[where].group(group) is None]
    people = doors.each(lambda _, door: door.ask(requests.ListPeople()), lacking)
    return sorted({name for each in people.values() for name in _members(group, each)})


def _warn_of_unknown_doors(doors: Doors, names: tuple[str, ...]) -> None:
    own = {where: rules.door for where, rules in doors.ask(requests.GetSharedRules()).items()}
    known = {*own.values(), *(each.name for each in saved.left_out(doors.targets))}
    known.update(each.name for each in doors.targets)
    if unknown := [name for name in names if name not in known]:
        warn(f"no door that this command knows is called {listed(unknown)}")
    if names and (nameless := [where for where, name in own.items() if name is None]):
        warn(
            f"the group admits nobody at {listed(nameless)}, until `softer door name NAME` names it"
        )
