import pytest

from softer.app.config import Config
from softer.app.doctor.credential_checks import of_credentials
from softer.app.doctor.findings import run_checks
from softer.door.credentials import Credential, CredentialKind
from softer.hardware.settings import ReaderSettings
from softer.replication.records import PersonRecord
from softer_tools.doors import pending
from softer_tools.doors.people import revoke_credentials
from tests.support.doors import run, synced
from tests.support.owner import softer

NUMBER, PIN = "123:4567", "402917"


@pytest.fixture
def doors(folders):
    for number, name in enumerate(("Ana", "Ben")):
        folders[0].enroll(name, number)
    synced(*folders[:2])
    return folders[:2]


def credentials(door, *words, typed="", expect=0):
    return softer(*door.option, "credentials", *words, typed=typed, expect=expect)


def give(door, name, kind="badge", text=NUMBER, expect=0):
    return credentials(door, "add", name, kind, typed=f"{text}\n", expect=expect)


def holders(*doors, kind="badge", text=NUMBER):
    found = set()
    for door in doors:
        with door.store() as store:
            found.add(store.holder(Credential.typed(CredentialKind(kind), text)).name)
    return found


def diagnosis(door, **settings):
    with door.store() as store:
        return run_checks([of_credentials(store, Config().model_copy(update=settings))])[0].verdict


def test_doors_that_began_with_different_keys_know_each_others_after_a_sync(doors):
    give(doors[0], "Ana")
    give(doors[1], "Ben", "pin", PIN)
    synced(*doors)
    assert (holders(*doors), holders(*doors, kind="pin", text=PIN)) == ({"Ana"}, {"Ben"})
    assert "belongs to Ana" in give(doors[1], "Ben", expect=2).err
    assert "Ben" not in give(doors[0], "Ana", "pin", PIN, expect=2).err


def test_a_new_pin_ends_the_old_one_for_good(doors):
    give(doors[0], "Ana", "pin", PIN)
    give(doors[0], "Ana", "pin", "830264")
    assert holders(doors[0], kind="pin", text=PIN) == {None}
    assert "was in use" in give(doors[0], "Ben", "pin", PIN, expect=2).err


@pytest.mark.parametrize("same_key", [False, True])
def test_a_badge_given_to_two_people_at_two_doors_names_nobody(doors, same_key):
    if same_key:
        give(doors[0], "Ana", "pin", PIN)
        synced(*doors)
    give(doors[0], "Ana")
    give(doors[1], "Ben")
    synced(*doors)
    assert holders(*doors) == {None}
    if same_key:
        assert diagnosis(doors[0]) == "failed"


@pytest.mark.parametrize("elsewhere", ["Ana", "Ben"])
def test_a_lost_badge_stays_away_until_it_is_given_in_that_knowledge(doors, elsewhere):
    give(doors[0], "Ana")
    credentials(doors[0], "remove", "Ana", "badge")
    give(doors[1], elsewhere)
    synced(*doors)
    assert holders(*doors) == {None}
    give(doors[1], "Ben")
    synced(*doors)
    assert holders(*doors) == {"Ben"}


def test_entry_alone_is_off_if_doors_differ(doors):
    credentials(doors[0], "alone", "Ana", "on")
    credentials(doors[1], "alone", "Ana", "off")
    synced(*doors)
    assert not doors[0].people()["Ana"].access.credential_alone


def test_a_restore_brings_a_badge_but_not_one_that_was_taken_away(
    doors, folders, passphrase, tmp_path
):
    give(doors[0], "Ana")
    softer(*doors[0].option, "backup", tmp_path / "saved", *passphrase)
    credentials(doors[0], "remove", "Ana", "badge")
    for door in (doors[0], folders[2]):
        softer(*door.option, "restore", tmp_path / "saved", *passphrase, "--person=Ana", "--yes")
    assert (holders(doors[0]), holders(folders[2])) == ({None}, {"Ana"})


@pytest.mark.parametrize("command", ["remove", "erase"])
def test_an_export_counts_them_and_a_removal_frees_a_badge_for_someone_else(doors, command):
    give(doors[0], "Ana")
    synced(*doors)
    with doors[0].store() as store:
        records = store.records_of_type(PersonRecord)
    (issued,) = (each for record in records for each in record.credentials.values.values())
    exported = softer(*doors[0].option, "people", "export", "Ana").out
    assert ('"badges": 1' in exported, issued.hash.mac in exported) == (True, False)
    softer(*doors[0].option, "people", command, "Ana", "--yes")
    assert holders(doors[0]) == {None}
    give(doors[0], "Ben")
    softer(*doors[1].option, "people", command, "Ana", "--yes")
    synced(*doors)
    assert holders(*doors) == {"Ben"}


@pytest.mark.parametrize("command", ["remove", "erase"])
@pytest.mark.parametrize("taken_away", [False, True])
def test_a_pin_of_someone_removed_never_opens_as_someone_else(doors, command, taken_away):
    give(doors[0], "Ana", "pin", PIN)
    give(doors[1], "Ben", "pin", PIN)
    if taken_away:
        credentials(doors[0], "remove", "Ana", "pin")
    softer(*doors[0].option, "people", command, "Ana", "--yes")
    assert "was in use" in give(doors[0], "Ben", "pin", PIN, expect=2).err
    synced(*doors)
    assert holders(*doors, kind="pin", text=PIN) == {None}


DAMAGE = """UPDATE records SET checksum = 0 WHERE record LIKE '%"Ana"%'"""


def test_a_mended_record_keeps_what_was_given_and_what_was_taken_away(doors):
    give(doors[0], "Ana")
    synced(*doors)
    credentials(doors[0], "remove", "Ana", "badge")
    give(doors[0], "Ana", "pin", PIN)
    doors[0].execute(DAMAGE)
    synced(*doors)
    assert (holders(*doors), holders(*doors, kind="pin", text=PIN)) == ({None}, {"Ana"})


def test_removing_someone_whose_record_is_damaged_keeps_their_badge_away(doors):
    give(doors[0], "Ana")
    give(doors[1], "Ben")
    doors[0].execute(DAMAGE)
    softer(*doors[0].option, "people", "remove", "Ana", "--yes")
    synced(*doors)
    assert holders(*doors) == {None}


def test_a_record_that_is_mended_without_its_revocations_admits_by_no_badge_alone(doors):
    give(doors[0], "Ana")
    credentials(doors[0], "alone", "Ana", "on")
    synced(*doors)
    credentials(doors[0], "remove", "Ana", "badge")
    doors[0].execute(DAMAGE)
    doors[0].execute("UPDATE settings SET checksum = 0 WHERE key LIKE 'credentials %'")
    synced(*doors)
    assert not any(door.people()["Ana"].access.credential_alone for door in doors)


def test_a_pin_is_no_argument_and_no_error_repeats_it(doors):
    for result in (
        credentials(doors[0], "add", "Ana", "pin", PIN, expect=2),
        give(doors[0], "Ana", "pin", f"{PIN}x", expect=2),
        give(doors[0], "Ana", "badge", f"1:{PIN}", expect=2),
    ):
        assert PIN not in result.out + result.err


def test_doctor_warns_of_someone_whose_second_factor_the_reader_cannot_supply(doors):
    softer(*doors[0].option, "people", "set", "Ana", "--second-factor")
    reader = ReaderSettings(d0=23, d1=24)
    before = diagnosis(doors[0], reader=reader)
    give(doors[0], "Ana")
    assert (before, diagnosis(doors[0], reader=reader)) == ("warning", "ok")


def test_a_revocation_that_every_door_missed_waits_without_a_number_for_the_next_sync(doors):
    give(doors[0], "Ana", "pin", PIN)  # which the other door never got
    with doors[0].off(), doors[1].off():
        run(revoke_credentials, doors, "Ana", CredentialKind.PIN)
    assert [str(each) for each in pending.waiting()] == ["the revocation of Ana's PIN"] * 2
    assert PIN not in repr(pending.waiting())
    synced(*doors)
    assert (holders(*doors, kind="pin", text=PIN), pending.waiting()) == ({None}, [])


def test_a_waiting_revocation_spares_the_badge_that_replaces_the_lost_one(doors):
    give(doors[0], "Ana")
    synced(*doors)
    with doors[1].off():
        run(revoke_credentials, doors, "Ana", CredentialKind.BADGE)
    give(doors[0], "Ana", text="9:9")
    synced(*doors)
    assert (holders(*doors), holders(*doors, text="9:9")) == ({None}, {"Ana"})


@pytest.mark.parametrize("chosen", [(), ("--person=Ana",)])
def test_a_restore_to_a_new_card_brings_the_person_and_not_their_lost_badge(
    doors, folders, passphrase, tmp_path, chosen
):
    give(doors[0], "Ana")
    softer(*doors[0].option, "backup", tmp_path / "saved", *passphrase)
    with folders[2].off():
        run(revoke_credentials, folders[2:], "Ana", CredentialKind.BADGE)
    softer(*folders[2].option, "restore", tmp_path / "saved", *passphrase, *chosen, "--yes")
    assert ("Ana" in folders[2].people(), holders(folders[2])) == (True, {None})


def test_a_sync_prints_and_logs_what_it_gives_and_takes_away(doors):
    def sync():
        return softer(*doors[0].option, *doors[1].option, "sync").out

    give(doors[0], "Ana", "pin", PIN)
    assert "change Ana: PIN given" in sync()
    give(doors[0], "Ana", "pin", "830264")
    give(doors[0], "Ana")
    changes = "PIN taken away; badge given; PIN given"
    assert f"change Ana: {changes}" in sync()
    assert f"by sync; {changes}" in [each.detail for each in doors[1].events()]
    assert "Ana" not in sync()


def test_a_pin_for_someone_with_no_voice_says_what_it_still_needs(doors):
    added = credentials(doors[0], "add", "Kim Lee", "pin", "--new", typed=PIN)
    assert "`softer credentials alone 'Kim Lee' on`" in added.out
    assert give(doors[0], "Ana").out == "Ana has that badge.\n"


def test_taking_a_badge_away_names_the_door_that_missed_it(doors):
    give(doors[0], "Ana")
    synced(*doors)
    doors[1].state.rename(doors[1].state.with_name("away"))
    both = *doors[0].option, *doors[1].option
    removal = softer(*both, "credentials", "remove", "Ana", "badge", expect=2)
    assert "the revocation of Ana's badge has NOT reached" in removal.err
