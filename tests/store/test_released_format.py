"""Stores as each format wrote them, from synthetic voices. Never remake a file: migrate."""

import io
import shutil
from datetime import date
from pathlib import Path

import numpy as np

from softer.acoustics.bank import Bank
from softer.door.access import Access
from softer.door.events import Kind
from softer.door.groups import Group, SharedRules
from softer.identity.serialization import pack, unpack
from softer.identity.speaker.engines import load_engine
from softer.identity.template import Template
from softer.identity.verifier import Verifier
from softer.replication.records import Tombstone
from softer.store.store import Store
from softer_tools.simulation.scene import draw_pose, talker
from tests.support.enrolled import spoken
from tests.support.simulated import bare_bench


def test_a_store_made_by_release_0_1_opens_whole_and_knows_its_person(tmp_path):
    shutil.copy(Path(__file__).with_name("release-0.1.db"), tmp_path / "softer.db")
    with Store(tmp_path) as store:
        store.check()
        (person,) = store.people()
        kinds = [event.kind for event in store.events(person=person.name)]
        roster = {name: unpack(Template, packed) for name, packed in store.templates().items()}
        verifier = Verifier(load_engine(person.engine), Bank.from_bytes(store.bank()))
    assert (person.name, person.has_digits) == ("résident", True)
    assert person.access == Access(
        ("tue 09:00-13:00",), valid_until=date(2099, 12, 31), second_factor=True, account="pi"
    )
    assert kinds == [Kind.ENROLLED, Kind.CHANGED]

    def judged(voice):
        rng = np.random.default_rng(0)
        take = bare_bench().take(spoken(voice, "38150", rng), rng, talker(draw_pose(rng)))
        return verifier.verify(take, roster, "38150").person

    assert (judged("ljspeech"), judged("john")) == ("résident", None)


def test_a_template_of_release_0_1_is_packed_again_under_the_same_names(tmp_path):
    shutil.copy(Path(__file__).with_name("release-0.1.db"), tmp_path / "softer.db")
    with Store(tmp_path) as store:
        (released,) = store.templates().values()
    repacked = pack(unpack(Template, released))
    before, after = (np.load(io.BytesIO(each)) for each in (released, repacked))
    assert all(np.array_equal(after[name], before[name]) for name in after)
    # These follow from the rest, or belonged to that release's scoring.
    unused = {"voice.centres", "voice.crowd.mean", "voice.crowd.spread"}
    assert set(before) - set(after) == unused


def test_a_store_of_format_2_opens_whole_and_its_log_tells_two_people_of_one_name_apart(tmp_path):
    shutil.copy(Path(__file__).with_name("format-2.db"), tmp_path / "softer.db")
    with Store(tmp_path) as store:
        store.check()
        lodger, zoe = store.people()
        assert (store.damaged_people(), store.count_damaged_events()) == ([], 0)
        assert [store.record_of(each).access.suspended for each in (lodger, zoe)] == [True, False]
        ids = [event.person_id for event in store.events(person="lodger")]
        assert store.removed_as("GUEST") == [store.events(person="guest")[0].person_id]
        assert store.append(first := store.events()[0]).id > first.id + 7
        Bank.from_bytes(store.bank())
    assert lodger.access == Access(
        ("tue 09:00-13:00",), valid_until=date(2099, 12, 31), suspended=True, account="pi"
    )
    assert (zoe.consented_at, lodger.consented_at) == (zoe.enrolled_at, None)
    assert ids[0] == ids[1] != ids[2] == lodger.id


def test_a_store_of_format_3_opens_whole(tmp_path):
    shutil.copy(Path(__file__).with_name("format-3.db"), tmp_path / "softer.db")
    with Store(tmp_path) as store:
        assert (store.damaged_people(), store.damaged_records()) == ([], [])
        (guest,) = store.people()
        record, shared = store.record_of(guest), store.shared_rules()
        assert store.events()[-1].operator == "owner"
        assert sorted(each.erased for each in store.records_of_type(Tombstone)) == [False, True]
    assert str(guest.access) == "in staff; until 2099-12-31 18:00; 2 entries left"
    assert (record.access, record.consent_history[0].notice) == (guest.access, "Form 7")
    assert shared == SharedRules(
        "front", (Group("staff", ("tue",), ("front",)),), {date(2099, 1, 1)}
    )
