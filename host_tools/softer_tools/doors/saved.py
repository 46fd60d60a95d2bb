"""The owner's list of doors: a TOML file with one `name = "address"` to a line."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from softer.door.groups import door_name
from softer.errors import BadInput
from softer_tools.client.connection import Target
from softer_tools.client.private_files import write_private

ALL = "all"


def config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "softer"


def list_path() -> Path:
    return config_folder() / "doors.toml"


def target_at(address: str, name: str | None = None) -> Target:
    """An address is `[USER@]HOST`, or the whole path of a state folder or of a `.sock` file."""
    path = Path(address)
    if path.is_absolute():
        return (
            Target(socket=path, name=name)
            if path.suffix == ".sock"
            else Target(None, path, name=name)
        )
    try:
        return Target(address, name=name)
    except BadInput:
        raise BadInput(
            f"{address!r} is not [USER@]HOST, or the whole path of a state folder or a socket"
        ) from None


def saved_doors() -> list[Target]:
    return _parse(_read())


def choose(doors: Sequence[str], states: Sequence[Path]) -> list[Target]:
    """Each of `doors` is `all`, a saved name or a host. With none, this machine's daemon."""
    if doors and states:
        raise BadInput("give --door or --state, not both")
    chosen = [Target(state=state) for state in states]
    for typed in doors:
        if typed == ALL:
            chosen += require_saved()
        else:
            chosen.append(saved_as(typed) or Target(typed))
    by_address: dict[str | None, Target] = {}
    for target in chosen:
        by_address.setdefault(target.address, target)
    return list(by_address.values()) or [Target()]


def require_saved() -> list[Target]:
    if not (doors := saved_doors()):
        raise BadInput("no doors are saved; add each with `softer doors add NAME [USER@]HOST`")
    return doors


def left_out(chosen: Sequence[Target]) -> list[Target]:
    """The other saved doors, if any that was chosen is saved. A broken list stops no command."""
    addresses = {target.address for target in chosen}
    with suppress(BadInput):
        doors = saved_doors()
        others = [door for door in doors if door.address not in addresses]
        return others if len(others) < len(doors) else []
    return []


def sync_command(target: Target) -> str:
    """One that reaches this door. A bare `softer sync` reaches only those that are saved."""
    with suppress(BadInput):
        if target.address in (door.address for door in saved_doors()):
            return "softer sync"
    option = "--state" if target.state else "--door"
    return shlex.join(["softer", option, target.address or "", "sync"])


def require_new(target: Target) -> None:
    for door in saved_doors():
        if door != target and (door.name == target.name or door.address == target.address):
            raise BadInput(f"{door} is saved as {door.address}; remove it first")


def add(target: Target) -> None:
    """The owner's own comments and order stay as they are."""
    require_new(target)
    if target not in saved_doors():
        name, address = (json.dumps(x, ensure_ascii=False) for x in (target.name, target.address))
        key = target.name if re.fullmatch(r"[a-z0-9_-]+", target.name or "") else name
        _write([*_read().splitlines(), f"{key} = {address}"])


def remove(target: Target) -> None:
    def is_its_line(line: str) -> bool:
        with suppress(BadInput):
            return _parse(line) == [target]
        return False

    lines = _read().splitlines()
    if len(kept := [line for line in lines if not is_its_line(line)]) == len(lines):
        raise BadInput(f"delete {target} from {list_path()} by hand")
    _write(kept)


def saved_as(typed: str) -> Target | None:
    try:
        name = door_name(typed)
    except BadInput:  # then it can only be a host, and the list is not needed
        return None
    return next((door for door in saved_doors() if door.name == name), None)


def _read() -> str:
    try:
        return list_path().read_text("utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeError:
        raise BadInput(f"{list_path()} is not UTF-8 text; save it again as UTF-8") from None


def _write(lines: Sequence[str]) -> None:
    config_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(list_path(), "".join(f"{line}\n" for line in lines).encode())


def _parse(text: str) -> list[Target]:
    doors: list[Target] = []
    try:
        for key, address in tomllib.loads(text).items():
            if not isinstance(address, str):
                raise BadInput(f'write the door {key!r} as one line, like front = "pi@front"')
            target = target_at(address.strip(), door_name(key))
            if twice := [d for d in doors if d.name == target.name or d.address == target.address]:
                raise BadInput(f"{twice[0]} and {key} have one name or one address")
            doors.append(target)
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f'{list_path()}: {error}; write each line like front = "pi@front"') from None
    except BadInput as error:
        raise BadInput(f"{list_path()}: {error}") from None
    return doors
