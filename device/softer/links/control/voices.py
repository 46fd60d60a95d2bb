"""The verifier and the people that it knows, from a running door or from a state folder."""

from collections.abc import Collection
from functools import cached_property
from itertools import compress
from typing import Protocol

from softer.acoustics.bank import Bank
from softer.door.snapshot import Snapshots, read_bank, read_roster
from softer.errors import BadInput
from softer.identity.verifier import Roster, Verifier
from softer.identity.voice.engines import VoiceEngine, load_engine
from softer.identity.voice.template import VoiceTemplate
from softer.identity.voice.thresholds import THRESHOLDS
from softer.links.control.session import Session
from softer.model import fetch_model
from softer.store.store import Store

DEFAULT_ENGINE = "neural"


class Voices(Protocol):
    def engine(self) -> VoiceEngine: ...

    def verifier(self) -> Verifier: ...

    def roster(self) -> Roster: ...


class DoorVoices:
    def __init__(self, snapshots: Snapshots) -> None:
        self._snapshots = snapshots

    def engine(self) -> VoiceEngine:
        return self._snapshots.engine()

    def verifier(self) -> Verifier:
        return self._snapshots.latest().verifier

    def roster(self) -> Roster:
        return self._snapshots.latest().roster


class FolderVoices:
    """A folder has no configuration, so its engine is the one that its people enrolled with."""

    def __init__(self, store: Store, engine_name: str | None = None) -> None:
        self._store = store
        self._engine_name = engine_name

    def engine(self) -> VoiceEngine:
        return self._engine

    def verifier(self) -> Verifier:
        return Verifier(self._engine, self._bank)

    def roster(self) -> Roster:
        return self._roster

    @cached_property
    def _engine(self) -> VoiceEngine:
        enrolled = (person.engine for person in self._store.people())
        name = self._engine_name or next(enrolled, DEFAULT_ENGINE)
        return load_engine(name, fetch_model() if name == "neural" else None)

    @cached_property
    def _bank(self) -> Bank:
        return read_bank(self._store)

    @cached_property
    def _roster(self) -> Roster:
        return read_roster(self._store)


def similar_to(name: str, voice: VoiceTemplate, engine: str, roster: Roster) -> tuple[str, ...]:
    """The others whom the door could take for this person, or this person for."""
    others = {
        other: template.voice
        for other, template in roster.items()
        if other.casefold() != name.casefold() and template.voice.model_id == voice.model_id
    }
    alike = THRESHOLDS[engine].too_alike(voice, list(others.values())) if others else []
    return tuple(compress(others, alike))


def require_one_engine(store: Store, engine_name: str, leaving: Collection[str]) -> None:
    """Scores of two engines cannot be compared, so a store never holds both."""
    for person in store.people():
        if person.engine != engine_name and person.name not in leaving:
            raise BadInput(
                f"{person.name} is enrolled here with the {person.engine} engine, not "
                f"{engine_name}; everyone at one door must use the same engine"
            )


def voices_of(session: Session, engine_name: str | None = None) -> Voices:
    """With `engine_name`, a folder turns to that engine, and a door must already run it."""
    if session.parts.running is None and (session.voices is None or engine_name):
        session.voices = FolderVoices(session.store, engine_name)
    voices = session.voices or DoorVoices(session.running.attendant.snapshots)
    if engine_name and (in_use := voices.engine().name) != engine_name:
        raise BadInput(f"this door runs the {in_use} engine, not {engine_name}")
    return voices
