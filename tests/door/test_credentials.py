from dataclasses import replace
from datetime import date

import pytest

from softer.admin import requests
from softer.admin.light_operations import OPERATIONS
from softer.admin.session import Session
from softer.door.credentials import Credential, CredentialKind
from softer.door.events import Kind, Way
from softer.door.lockout import CREDENTIAL_KEYS, FREE_FAILURES
from softer.errors import BadInput
from softer.identity.decision import Reason
from softer.replication.register import new_id

BADGE = Credential.badge(8_061_234)
PIN = Credential(CredentialKind.PIN, "402917")
WRONG = Credential(CredentialKind.PIN, "402918")


def ask(door, request):
    return OPERATIONS[type(request)](Session(door.store, door.clock), request)


def change(door, name, **rules):
    ask(door, requests.ChangePerson(name, requests.AccessChange(**rules)))


def present(door, credential, voice=None, **options):
    options = {"asked_s": door.clock.monotonic(), **options}
    return door.attempt(voice, way=Way.READER, credential=credential, **options)


@pytest.fixture
def door(unsynced, door):
    ask(door, requests.IssueCredential("resident", BADGE))
    ask(door, requests.IssueCredential("child", PIN, new_id()))
    change(door, "child", credential_alone=True)
    return door


def test_a_badge_names_one_voice_and_is_the_second_factor_of_that_attempt_alone(door):
    door.enroll("lodger")
    change(door, "resident", second_factor=True)
    assert present(door, BADGE, "lodger") is Reason.UNKNOWN_VOICE
    assert door.attempt("resident") is Reason.NO_SECOND_FACTOR
    assert present(door, BADGE, "resident") is Reason.ADMITTED
    assert door.lock.releases == 1


def test_a_badge_taken_away_during_its_attempt_admits_nobody(door):
    revocation = requests.RevokeCredentials("resident", CredentialKind.BADGE)
    reason = present(door, BADGE, "resident", meanwhile=lambda: ask(door, revocation))
    assert (reason, door.lock.releases) == (Reason.UNKNOWN_CREDENTIAL, 0)


def test_a_pin_admits_alone_only_while_the_owner_says_so_and_uses_up_a_pass(door):
    change(door, "child", entries=1)
    assert present(door, PIN) is Reason.ADMITTED
    (entry,) = door.store.events(kinds={Kind.ADMITTED})
    assert (entry.person, entry.way, entry.detail) == ("child", Way.READER, "by PIN alone")
    assert not door.answer.challenged
    assert present(door, PIN) is Reason.NO_ENTRIES_LEFT
    change(door, "child", entries=None, credential_alone=False)
    assert present(door, PIN) is Reason.NOT_ENROLLED
    assert any("`credentials alone` is off" in each.detail for each in door.store.events())
    assert present(door, Credential.badge(int(PIN.digits))) is Reason.UNKNOWN_CREDENTIAL
    assert door.lock.releases == 1


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        ({"suspended": True}, Reason.SUSPENDED),
        ({"allow": ("sun",)}, Reason.OUTSIDE_SCHEDULE),
        ({"valid_from": str(date(2030, 1, 1))}, Reason.NOT_YET_VALID),
        ({"second_factor": True}, Reason.NO_SECOND_FACTOR),
    ],
)
def test_the_rules_hold_for_a_pin_alone(door, rules, reason):
    change(door, "child", **rules)
    assert (present(door, PIN), door.lock.releases) == (reason, 0)


def test_whoever_needs_two_factors_is_still_asked_for_their_voice(door):
    change(door, "resident", credential_alone=True, second_factor=True)
    assert (present(door, BADGE), door.lock.releases) == (Reason.UNKNOWN_VOICE, 0)


def test_a_failed_log_a_later_lock_damage_or_a_lockdown_keeps_a_pin_out(door):
    with door.failing_disk():
        assert present(door, PIN) is Reason.FAULT
    door.controller.relock()
    assert present(door, PIN, asked_s=door.clock.monotonic() - 1) is Reason.FAULT
    with door.store.transaction() as connection:
        connection.execute("UPDATE records SET checksum = 0 WHERE record LIKE '%resident%'")
    assert present(door, PIN) is Reason.FAULT
    door.controller.set_lockdown(True, Way.OWNER)
    assert [present(door, each) for each in (PIN, WRONG)] == [Reason.LOCKDOWN] * 2
    assert door.lock.releases == 0


def test_no_entry_or_restart_gives_a_guesser_of_pins_fresh_tries(door):
    for _ in range(FREE_FAILURES + 1):
        assert present(door, PIN) is door.attempt("resident") is Reason.ADMITTED
        assert present(door, WRONG) is Reason.UNKNOWN_CREDENTIAL
    door.restart()
    assert door.controller.status().locked_out
    assert [present(door, each) for each in (PIN, WRONG)] == [Reason.LOCKED_OUT] * 2
    assert door.attempt("resident") is Reason.ADMITTED
    door.wait(30)
    assert present(door, PIN) is Reason.ADMITTED
    present(door, WRONG)
    assert door.controller.lockout.remaining_s(CREDENTIAL_KEYS[PIN.kind]) == 60


@pytest.mark.parametrize(
    ("wrong", "barred", "spared", "detail"),
    [
        (WRONG, PIN, BADGE, "30 s, for all PINs"),
        (Credential.badge(7), BADGE, PIN, "30 s, for all badges"),
    ],
)
def test_wrong_tries_lock_out_only_their_own_kind(door, wrong, barred, spared, detail):
    for _ in range(FREE_FAILURES + 1):
        present(door, wrong)
    assert present(door, spared, "resident") is Reason.ADMITTED
    assert present(door, barred, "resident") is Reason.LOCKED_OUT
    assert [each.detail for each in door.store.events(kinds={Kind.LOCKOUT})] == [detail]


def test_a_pin_alone_gives_a_guesser_of_voices_no_fresh_tries(door):
    for _ in range(FREE_FAILURES + 1):
        assert present(door, PIN) is Reason.ADMITTED
        door.attempt()
    assert door.attempt("resident") is present(door, PIN) is Reason.LOCKED_OUT


def test_no_file_or_repr_holds_a_number(door):
    for each in (BADGE, PIN, WRONG):
        present(door, each)
        stored = b"".join(path.read_bytes() for path in door.folder.iterdir())
        assert each.digits.encode() not in stored
        assert each.digits not in repr(requests.IssueCredential("child", each))


@pytest.mark.parametrize(
    "digits",
    [
        "40291",
        "000000",
        "123456",
        "987654",
        "123123",
        "123321",
        "112233",
        "147258",
        "\uff14" * 6,
        "",
    ],
)
def test_a_short_or_trivial_pin_is_refused(door, digits):
    with pytest.raises(BadInput, match="PIN"):
        ask(door, requests.IssueCredential("resident", replace(PIN, digits=digits)))
