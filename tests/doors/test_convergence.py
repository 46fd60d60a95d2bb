"""Doors go off, lose connections, disagree on the time and are put back to old images."""

import random
from contextlib import suppress
from itertools import count

import pytest

from softer.admin import requests
from softer.admin.requests import AccessChange
from softer.errors import BadInput, SofterError
from softer.replication.records import Tombstone
from softer_tools.doors import pending
from softer_tools.doors.people import change_people, erase_people, remove_people, rename_person
from softer_tools.doors.sync import sync
from tests.support.doors import FolderDoor, run, synced

NAMES = ["Ann", "Ben", "Cy", "Dee", "Eli", "Fay"]
CHANGES = [
    AccessChange(allow=("mon-fri",)),
    AccessChange(allow=("daily 08:00-20:00",)),
    AccessChange(valid_until="2099-01-01"),
    AccessChange(entries=4),
    AccessChange(join=("staff",)),
    AccessChange(groups=None),
]


class Site:
    """It notes whom each revocation was meant for, by door and id, even at a door that is off."""

    def __init__(self, folder, seed):
        self.rng = random.Random(seed)
        self.doors = [FolderDoor.at(folder / str(number)) for number in range(3)]
        self.images = [door.file.read_bytes() for door in self.doors]
        self.voices = count()
        self.removed, self.suspended = set(), set()
        self.known_removals = {door: set() for door in self.doors}
        for door in self.doors:
            door.clock.step(self.rng.uniform(-5, 5) * 365 * 86_400)
        for name in NAMES[:4]:
            self.doors[0].enroll(name, next(self.voices))
        self.doors[0].ask(requests.SetGroup("staff"))
        synced(*self.doors[: self.rng.randint(1, 3)])

    def step(self):
        steps = [self.enroll, self.remove, self.suspend, self.resume, self.change, self.rename]
        steps += [self.enter, self.change_group, self.put_back]
        steps += [self.enroll, *[self.suspend, self.resume, self.sync] * 2]
        for door in self.doors:
            door.link.on = self.rng.random() < 0.75
            door.link.cut_in = self.rng.choice([None, None, self.rng.randrange(12)])
        chosen = self.rng.sample(self.doors, self.rng.choice([1, 1, 2, 3, 3]))
        with suppress(BadInput):
            self.rng.choice(steps)(chosen, self.rng.choice(NAMES))
        self.check_that_nobody_came_back()

    def holders(self, doors, name):
        return {(door, each.id) for door in doors if (each := door.people().get(name))}

    def enroll(self, doors, name):
        with suppress(SofterError), doors[0].connect() as connected:
            pending.deliver(doors[0], connected)
            if name not in doors[0].people():
                doors[0].enroll(name, next(self.voices))

    def remove(self, doors, name):
        self.removed |= self.holders(doors, name)
        run(self.rng.choice([remove_people, erase_people]), doors, [name])

    def suspend(self, doors, name):
        self.suspended |= self.holders(doors, name)
        run(change_people, doors, [name], AccessChange(suspended=True))
        if (others := [d for d in self.doors if d not in doors]) and self.rng.random() < 0.5:
            self.resume(others, name)  # a conflict, which chance alone seldom brings

    def resume(self, doors, name):
        """It may lift what its doors had heard of, or what still waits to be delivered."""
        named = (door.people().get(name) for door in doors)
        heard = {each.id for each in named if each and each.access.suspended}
        waiting = {d for d in self.doors if any(p.request.name == name for p in pending.waiting(d))}
        heard |= {person_id for door, person_id in self.suspended if door in waiting}
        self.suspended = {each for each in self.suspended if each[1] not in heard}
        run(change_people, doors, [name], AccessChange(suspended=False))

    def change(self, doors, name):
        run(change_people, doors, [name], self.rng.choice(CHANGES))

    def rename(self, doors, name):
        run(rename_person, doors, name, self.rng.choice(NAMES))

    def enter(self, doors, name):
        with doors[0].store() as store:
            store.use_entry(name)

    def change_group(self, doors, _):
        allow = (self.rng.choice(["mon", "weekdays"]),)
        asked = self.rng.choice([requests.SetGroup("staff", allow), requests.RemoveGroup("staff")])
        run(lambda connections: connections.ask(asked), doors)

    def put_back(self, doors, _):
        """An old image of any door's card. What only this door had heard of is lost with it."""
        door = doors[0]
        self.images.append(self.rng.choice(self.doors).file.read_bytes())
        door.file.write_bytes(self.rng.choice(self.images))
        self.known_removals[door] = set()
        others = [each for each in self.doors if each != door]
        known = set().union(*(self.known_removals[each] for each in others))
        self.removed = {(d, i) for d, i in self.removed if d != door}
        self.removed |= {
            (self.rng.choice([d for d in others if i in self.known_removals[d]]), i)
            for i in sorted(known)
        }
        self.suspended = {(d, i) for d, i in self.suspended if d != door}

    def sync(self, doors, _):
        run(sync, doors)

    def check_that_nobody_came_back(self):
        for door in self.doors:
            with door.store() as store:
                self.known_removals[door] |= {t.id for t in store.records_of_type(Tombstone)}
                assert self.known_removals[door].isdisjoint(store.ids().values())


@pytest.mark.parametrize(
    "seed", [*range(10), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(10, 200))]
)
def test_doors_always_converge_and_nobody_revoked_comes_back(seed, tmp_path, unsynced):
    site = Site(tmp_path, seed)
    for _ in range(50):
        site.step()
    for door in site.doors:
        door.link.on, door.link.cut_in = True, None
    held_back = {name for name, _ in synced(*site.doors)}

    assert pending.waiting() == []
    digests = [door.ask(requests.ListRecords()) for door in site.doors]
    assert digests == [digests[0]] * 3
    rules = [door.ask(requests.GetSharedRules()) for door in site.doors]
    assert rules == [rules[0]] * 3
    assert not any(each.updates or each.voices for each in run(sync, site.doors).values())

    people = [{person.id: person for person in door.people().values()} for door in site.doors]
    templates = [door.templates() for door in site.doors]
    records = {r.id: r for r in site.doors[0].ask(requests.ReadRecords(tuple(digests[0])))}
    for person_id in set().union(*people):
        assert person_id not in {each for _, each in site.removed}
        record = records[person_id]
        assert record.access.suspended or person_id not in {each for _, each in site.suspended}
        assert {each[person_id].access for each in people if person_id in each} == {record.access}
        if held_back.isdisjoint({record.current_name}):
            assert len({each[person_id] for each in people}) == 1
            assert len({each[record.current_name] for each in templates}) == 1
