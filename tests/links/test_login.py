import os
import pwd
import random
import socket
import stat
import subprocess
import sys

import pytest

from softer.door.events import Kind, Way
from softer.errors import Fault
from softer.identity.decision import Reason
from softer.links.login import LoginServer
from softer.links.login_client import NO, ask
from softer.links.rate_limit import MOST_PER_MINUTE
from tests.support.door import person
from tests.support.linked_door import LinkedDoor
from tests.support.mosquitto import wait_until

ACCOUNT = pwd.getpwuid(os.geteuid()).pw_name
PATIENCE_S = 60


@pytest.fixture
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("run") / "login.sock"


@pytest.fixture
def door(tmp_path, path):
    with LinkedDoor(tmp_path) as door, LoginServer(path, door.controller, door.store):
        door.enroll("typist", account=ACCOUNT)
        door.speaker = "typist"
        yield door


def raw_answer(path, request):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        connection.sendall(request)
        return connection.recv(1000)


def test_a_login_is_logged_and_never_moves_the_strike(door, path):
    assert ask(path, ACCOUNT, PATIENCE_S)
    (event,) = door.logged(Kind.ADMITTED)
    assert (event.person, event.way, door.lock.releases) == ("typist", Way.LOGIN, 0)


def test_an_account_unlinked_during_the_attempt_is_not_opened(door, path):
    door.meanwhile = lambda: door.store.put_person(person("typist"))
    assert not ask(path, ACCOUNT, PATIENCE_S)
    assert not door.logged(Kind.ADMITTED)


def test_a_login_that_its_caller_gives_up_is_never_logged_as_admitted(door, path):
    with socket.socket(socket.AF_UNIX) as caller:
        door.meanwhile = caller.close
        caller.connect(str(path))
        caller.sendall(f"{ACCOUNT}\n".encode())
        wait_until(lambda: door.logged(Kind.ADMITTED, Kind.REFUSED))
    assert [each.reason for each in door.logged(Kind.ADMITTED, Kind.REFUSED)] == ["canceled"]


def test_an_unprivileged_caller_may_ask_only_about_its_own_account(door, path):
    user = pwd.getpwnam("nobody" if os.geteuid() == 0 else ACCOUNT)
    door.enroll("typist", account=user.pw_name)
    door.enroll("administrator", account="root")
    path.parent.chmod(0o755)
    assert stat.S_IMODE(path.stat().st_mode) == 0o666
    caller = (
        "import os; from softer.links.login_client import ask;"
        f"os.setuid({user.pw_uid});"
        f"print(*(ask('login.sock', name, 60) for name in ('root', {user.pw_name!r})))"
    )
    printed = subprocess.check_output([sys.executable, "-c", caller], cwd=path.parent, text=True)
    assert printed == "False True\n"
    assert [trigger.person for trigger in door.triggers] == ["typist"]


def test_every_refusal_looks_the_same_to_the_caller(door, path):
    request = f"{ACCOUNT}\n".encode()
    door.speaker = None
    answers = [raw_answer(path, request)]
    door.speaker = "typist"
    for access in ({"suspended": True}, {"second_factor": True}):
        door.enroll("typist", account=ACCOUNT, **access)
        answers.append(raw_answer(path, request))
    door.controller.set_lockdown(True, Way.OWNER)
    answers.append(raw_answer(path, request))
    door.enroll("typist")
    answers.append(raw_answer(path, request))

    assert answers == [NO] * 5
    assert [event.reason for event in door.logged(Kind.REFUSED)] == [
        Reason.UNKNOWN_VOICE,
        Reason.SUSPENDED,
        Reason.NO_SECOND_FACTOR,
        Reason.LOCKDOWN,
    ]


def test_logins_and_the_door_share_one_lockout(door, path):
    door.speaker = None
    assert not any(ask(path, ACCOUNT, PATIENCE_S) for _ in range(4))
    door.visit(None)
    door.speaker = "typist"
    assert not ask(path, ACCOUNT, PATIENCE_S)
    assert door.logged(Kind.REFUSED)[-1].reason is Reason.LOCKED_OUT


def test_a_flood_of_logins_does_not_flood_the_log(door, path):
    door.controller.set_lockdown(True, Way.OWNER)
    assert not any(ask(path, ACCOUNT, PATIENCE_S) for _ in range(100))
    assert len(door.logged(Kind.REFUSED)) == MOST_PER_MINUTE


def test_nonsense_starts_no_attempt_and_a_silent_caller_keeps_nobody_out(door, path):
    rng = random.Random(3)
    account = ACCOUNT.encode()
    requests = [account, account + b"\0\n", account + b"\nunlock\n", b"\n", b"a" * 5000]
    requests += [rng.randbytes(rng.randrange(100)) + b"\xff\n" for _ in range(200)]
    with socket.socket(socket.AF_UNIX) as silent:
        silent.connect(str(path))
        assert {raw_answer(path, request) for request in requests} == {NO}
        assert door.triggers == []
        assert ask(path, ACCOUNT, PATIENCE_S)


def test_the_caller_gives_up_on_a_door_that_never_attends_and_the_server_still_stops(
    tmp_path, path
):
    door = LinkedDoor(tmp_path)  # not entered, so nothing serves its attempts
    door.enroll("typist", account=ACCOUNT)
    with (
        door.store,
        LoginServer(path, door.controller, door.store),
        pytest.raises(Fault, match="timed out"),
    ):
        ask(path, ACCOUNT, 0.3)
