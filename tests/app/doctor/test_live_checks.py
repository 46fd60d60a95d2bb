from dataclasses import replace

from softer.door.access import Access
from tests.support.owner import running_door, softer
from tests.support.simulated import MUFFLED


def test_doctor_names_stored_rules_that_shut_someone_out_or_let_them_in_all_night(door):
    def rules(**access):
        store = door.daemon.store
        store.put_person(replace(store.person("man"), access=Access(**access)))
        findings = softer("doctor", "--json", expect=None).json
        return next(f"{f['verdict']} {f['detail']}" for f in findings if f["check"] == "rules")

    assert rules(second_factor=True).startswith("failed man must have a second factor")
    assert rules(allow=("mon 09:00-05:00",)).startswith("warning man may come in mon 09:00-05:00")
    assert rules(allow=("mon 22:00-06:00",)).startswith("ok")


def test_doctor_measures_the_sonar_and_fails_a_door_that_cannot_carry_it(
    door, tmp_path, monkeypatch
):
    def sonar():
        findings = softer("doctor", "--json", expect=None).json
        return next(f"{f['verdict']} {f['detail']}" for f in findings if f["check"] == "sonar")

    assert sonar().startswith("ok 4")
    with running_door(tmp_path / "muffled", MUFFLED) as muffled:
        monkeypatch.setenv("SOFTER_SOCKET", str(muffled.socket))
        assert sonar().startswith("failed The sonar is 2")
