"""State folders as doors that can be off, lose a connection, or have a clock of their own."""

import shutil
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import msgspec
import numpy as np

from softer.admin.session import Session
from softer.door.access import Access, Person
from softer.identity.serialization import pack, unpack
from softer.identity.template import Template
from softer.store.store import Store
from softer_tools.calibration.banks import starter_bank
from softer_tools.client.connection import Target, Unreachable
from softer_tools.client.state_folder import StateFolder
from softer_tools.doors.connections import Connections
from softer_tools.doors.sync import sync
from tests.support.door import ManualClock

FORMAT_2 = Path(__file__).parents[1] / "store/format-2.db"


@cache
def _template():
    with closing(sqlite3.connect(f"{FORMAT_2.as_uri()}?immutable=1", uri=True)) as database:
        return unpack(Template, database.execute("SELECT template FROM templates").fetchone()[0])


@cache
def voice(number):
    """A template of the built-in engine that is like no other number's."""
    sums = _template().voice.sums
    drawn = np.random.default_rng(number).normal(size=sums.shape[1]).astype(sums.dtype)
    own = replace(_template().voice, sums=np.tile(drawn, (len(sums), 1)))
    return pack(replace(_template(), voice=own))


@cache
def _bank(rig):
    return starter_bank(rig).to_bytes()


@dataclass(frozen=True)
class FolderDoor(Target):
    """`link.cut_in` counts half requests: an odd count lets one more be carried out unanswered."""

    clock: ManualClock = field(default_factory=ManualClock, compare=False)
    link: SimpleNamespace = field(
        default_factory=lambda: SimpleNamespace(on=True, cut_in=None), compare=False
    )

    @classmethod
    def at(cls, folder, rig="hat-pointing", copy_of=None, **options):
        door = cls(state=folder, **options)
        if copy_of:
            folder.mkdir()
            shutil.copy(copy_of, door.file)
        else:
            with Store(folder, create=True) as store:
                store.install_bank(_bank(rig))
        return door

    @property
    def file(self):
        return self.state / "softer.db"

    @property
    def option(self):
        return "--state", self.state

    def store(self):
        return Store(self.state)

    def enroll(self, name, number, **access):
        person = Person(name, "supervector", True, self.clock.now(), access=Access(**access))
        with self.store() as store:
            store.put_person(person, voice(number))
            return store.person(name)

    def people(self):
        with self.store() as store:
            return {person.name: person for person in store.people()}

    def templates(self):
        with self.store() as store:
            return store.templates()

    def events(self):
        with self.store() as store:
            return store.events()

    def raw_bytes(self):
        return b"".join(file.read_bytes() for file in self.state.iterdir())

    def execute(self, statement):
        with self.store() as store, store.transaction() as connection:
            connection.execute(statement)

    def ask(self, request):
        with self.connect() as door:
            return door.ask(request)

    @contextmanager
    def off(self):
        self.link.on = False
        yield
        self.link.on = True

    @contextmanager
    def _open(self, create):
        if not self.link.on:
            raise Unreachable(f"could not reach the door at {self}")
        with self.store() as store, Session(store, self.clock, peer="owner") as session:
            yield SimpleNamespace(ask=lambda request: self._carry(StateFolder(session), request))

    def _carry(self, folder, request):
        """Both ways as JSON, as over a socket."""
        self._count_half()
        reply = folder.ask(msgspec.json.decode(msgspec.json.encode(request), type=type(request)))
        self._count_half()
        return msgspec.json.decode(msgspec.json.encode(reply), type=request.reply_type())

    def _count_half(self):
        if self.link.cut_in == 0:
            raise Unreachable(f"lost the connection to {self}")
        if self.link.cut_in:
            self.link.cut_in -= 1


def run(operation, doors, *arguments, **options):
    with Connections(doors) as connections:
        return operation(connections, *arguments, **options)


def synced(*doors, **options):
    """What is held back, as the name and the cause, of a sync in which no door that is on fails."""
    with Connections(doors) as connections:
        results = sync(connections, **options)
    assert list(connections.failures) == [door for door in doors if not door.link.on]
    return {(each.subject, each.cause) for result in results.values() for each in result.obstacles}
