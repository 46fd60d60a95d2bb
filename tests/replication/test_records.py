import random
from dataclasses import replace
from datetime import date, time, timedelta
from itertools import permutations

import pytest

from softer.door.access import Access
from softer.door.credentials import CredentialKind
from softer.replication.credentials import Issued, KeyedHash
from softer.replication.naming import Clash, assign_names
from softer.replication.records import PersonRecord, Tombstone, Voice, merge, name_digest
from softer.replication.register import canonical, new_id
from tests.support.door import TUESDAY_TEN, person

RULES = [
    {"suspended": True},
    {"suspended": False},
    {"allow": ("mon-fri 09:00-17:00",)},
    {"allow": ("daily 12:00-20:00",)},
    {"valid_until": date(2030, 1, 1)},
    {"valid_until": None},
    {"groups": ("staff",)},
    {"groups": None},
    {"entries": 3},
]


def record(name="lodger", **access):
    return PersonRecord.of(replace(person(name, **access), id=new_id()), new_id())


def changed(earlier, change_id=None, **rules):
    restated = rules.keys() & {"suspended", "entries"}
    return earlier.with_access(replace(earlier.access, **rules), change_id or new_id(), restated)


@pytest.mark.parametrize("seed", range(10))
def test_merging_is_commutative_associative_and_idempotent(seed):
    rng, first = random.Random(seed), record()
    states = [first, Tombstone(first.id, frozenset("a")), Tombstone(first.id, erased=True)]
    for _ in range(25):
        one, other = rng.choices([s for s in states if isinstance(s, PersonRecord)], k=2)
        made = changed(one, **rng.choice(RULES)), one.with_entry_used(), merge(one, other)
        states.append(rng.choice(made))
    for _ in range(100):
        a, b, c = rng.choices(states, k=3)
        assert canonical(merge(a, b)) == canonical(merge(b, a))
        assert merge(merge(a, b), c) == merge(a, merge(b, c))
        assert canonical(merge(a, a)) == canonical(a)


def test_no_merge_of_two_changes_to_one_rule_is_looser_than_either():
    first = record(suspended=True, entries=9, groups=("a",), valid_until=date(2029, 1, 1))
    first = changed(first, suspended=False)
    for one, other in permutations(RULES, 2):
        if one.keys() == other.keys():
            sides = changed(first, **one), changed(first, **other)
            assert not any(merge(*sides).access.loosens(side.access) for side in sides)


@pytest.mark.parametrize(
    ("one", "other", "both"),
    [
        ({"allow": ("mon-fri",)}, {"allow": ("fri-sun 09:00-10:00",)}, ("fri 09:00-10:00",)),
        ({"allow": ("mon",)}, {"allow": ("tue",)}, ("never",)),
        ({"groups": ("a",)}, {"groups": ("b",)}, ()),
    ],
)
def test_rules_with_little_in_common_never_merge_into_no_rule(one, other, both):
    first = record()
    merged = merge(changed(first, **one), changed(first, **other))
    assert merged.access == Access(**dict.fromkeys(one, both))


def test_a_suspension_of_someone_already_suspended_beats_a_resume_elsewhere():
    first = record(suspended=True)
    resumed, again = changed(first, suspended=False), changed(first, suspended=True)
    assert not merge(first, resumed).access.suspended
    assert (merged := merge(resumed, again)).access.suspended
    assert not merge(changed(merged, suspended=False), again).access.suspended


def test_two_commands_that_reach_two_doors_in_opposite_orders_do_not_cancel_out():
    first, suspend, resume = record(), new_id(), new_id()
    one = changed(changed(first, suspend, suspended=True), resume, suspended=False)
    other = changed(changed(first, resume, suspended=False), suspend, suspended=True)
    assert merge(one, other).access.suspended


def test_entries_at_two_doors_add_up_even_on_a_cloned_card():
    first = record(entries=5).with_entry_used()
    merged = merge(first.with_entry_used(), first.with_entry_used().with_entry_used())
    assert merged.access.entries == 1
    assert merge(changed(merged, entries=5), first.with_entry_used()).access.entries == 4


def test_limits_with_a_time_of_day_come_back_as_they_were():
    limits = {"valid_from": date.min, "valid_until": date.max, "from_time": time(9, 30)}
    assert record(**limits).access == Access(**limits)


def test_a_replaced_voice_beats_takes_added_elsewhere_and_any_voice_beats_none():
    first, later = record(), TUESDAY_TEN + timedelta(seconds=1)
    voices = [Voice(later, "neural", False, "0"), Voice(TUESDAY_TEN, "neural", True, "f")]
    voices.append(Voice(later + timedelta(days=1)))
    a, b, c = (first.assigned(new_id(), voice=each) for each in voices)
    assert merge(merge(a, b), c).current_voice == voices[0]


def test_two_people_can_exchange_names_but_nobody_takes_one_that_stays():
    a, b, c, d = (record(name) for name in ("b", "a", "A", "c"))
    naming = assign_names([a, b], [], {a.id: "a", b.id: "b"})
    assert (naming.names, naming.clashes) == ({a.id: "b", b.id: "a"}, {})
    naming = assign_names([b, c, d], [], {b.id: "a", c.id: "c", d.id: "d"})
    assert naming.names == {b.id: "a", c.id: "c", d.id: "d"}
    assert naming.clashes == dict.fromkeys([c.id, d.id], Clash.NAME_TAKEN)


def test_a_removed_name_is_taken_only_by_someone_enrolled_in_knowledge_of_that():
    removed, unaware = Tombstone(new_id(), frozenset([name_digest("LODGER")])), record()
    assert assign_names([unaware], [removed], {}).clashes == {unaware.id: Clash.NAME_REMOVED}
    assert assign_names([unaware.following([removed.id])], [removed], {}).clashes == {}


def test_a_tombstone_gathers_the_same_revocations_in_any_order():
    given = record().with_credential(Issued(KeyedHash(CredentialKind.PIN, "k", "m")), new_id())
    taken = given.without_credentials(CredentialKind.PIN, new_id())
    states = given, taken, Tombstone(given.id)
    first, *others = (merge(merge(a, b), c) for a, b, c in permutations(states))
    assert first.revoked == taken.revoked
    assert others == [first] * 5
