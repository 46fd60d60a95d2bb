"""The verifier and roster of a running door or a state folder, and verifying a file with them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from typing import Protocol

from softer.acoustics.bank import Bank
from softer.admin import requests
from softer.admin.packing import unpack_speech
from softer.admin.session import Operations, Session
from softer.door.access import damage_report, refusal_by_rules
from softer.door.snapshot import Snapshots, read_bank, read_roster
from softer.errors import BadInput, Damaged
from softer.identity.decision import Decision, Enforcement, Reason
from softer.identity.speaker.backend import load_backend
from softer.identity.speaker.engines import VoiceEngine, load_engine
from softer.identity.speaker.model_file import fetch_model
from softer.identity.speaker.resemblance import too_alike
from softer.identity.speaker.template import VoiceTemplate
from softer.identity.verifier import Roster, Verifier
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
        return fetch_engine(self._engine_name or self._store.engine() or DEFAULT_ENGINE)

    @cached_property
    def _bank(self) -> Bank:
        return read_bank(self._store)

    @cached_property
    def _roster(self) -> Roster:
        return read_roster(self._store)


@dataclass
class _Loaded:
    voices: FolderVoices | None = None


def fetch_engine(name: str) -> VoiceEngine:
    """Away from a door, where the neural model may have to be downloaded first."""
    return load_engine(name, fetch_model() if name == "neural" else None)


def one_to_one(store: Store, roster: Roster, typed: str) -> Roster:
    """The roster with only that person, under their stored name."""
    person = store.require_person(typed)
    if person.engine is None:
        raise BadInput(f"{person.name} has no voice at this door; enroll them, or sync")
    if person.name not in roster:
        raise Damaged(damage_report([person.name]))
    return {person.name: roster[person.name]}


def similar_to(name: str, voice: VoiceTemplate, engine: str, roster: Roster) -> tuple[str, ...]:
    """The others whom the door could take for this person, or this person for."""
    others = {
        other: template.voice
        for other, template in roster.items()
        if other.casefold() != name.casefold() and template.voice.model_id == voice.model_id
    }
    alike = too_alike(load_backend(engine), voice, list(others.values())) if others else []
    return tuple(compress(others, alike))


def require_one_engine(store: Store, engine_name: str | None, leaving: Collection[str]) -> None:
    """Scores of two engines cannot be compared, so a store never holds both."""
    for person in store.people():
        if engine_name and person.engine not in (None, engine_name) and person.name not in leaving:
            raise BadInput(
                f"{person.name} is enrolled here with the {person.engine} engine, not "
                f"{engine_name}; everyone at one door must use the same engine"
            )


def require_usable_here(session: Session, name: str, voice: VoiceTemplate) -> None:
    """Of a voice from another door or a backup. A state folder has no model or prompts to check."""
    if live := session.live:
        snapshots = live.runner.snapshots
        if voice.model_id != (in_use := snapshots.engine().model_id):
            raise BadInput(
                f"{name} was enrolled with the voice model {voice.model_id}, and this door runs "
                f"{in_use}; change the door's engine, or enroll them again"
            )
        snapshots.require_other_than_prompts({name: voice})


def voices_of(session: Session, engine_name: str | None = None) -> Voices:
    """With `engine_name`, a folder turns to that engine, and a door must already run it."""
    voices: Voices
    if live := session.live:
        voices = DoorVoices(live.runner.snapshots)
    else:
        loaded = session.state(_Loaded)
        if loaded.voices is None or engine_name:
            loaded.voices = FolderVoices(session.store, engine_name)
        voices = loaded.voices
    if engine_name and (in_use := voices.engine().name) != engine_name:
        raise BadInput(f"this door runs the {in_use} engine, not {engine_name}")
    return voices


def _verify(session: Session, request: requests.Verify) -> Decision:
    """Decide as the door would, without the strike, the lockout or the log."""
    voices = voices_of(session)
    roster = voices.roster()
    if request.person is not None:
        roster = one_to_one(session.store, roster, request.person)
    if not roster:
        return Decision(Reason.NOT_ENROLLED)
    now, shared = session.clock.now(), session.store.shared_rules()
    trusted = session.live is None or session.clock.trusted()  # a laptop's clock is its owner's
    rules = partial(refusal_by_rules, now=now, clock_trusted=trusted, shared=shared)
    eligible = {person.name for person in session.store.people() if not rules(person.access)}
    speech = unpack_speech(request.speech)
    verifier = replace(
        voices.verifier(), liveness_enforcement=Enforcement.OFF
    )  # a file has no sonar
    decision = verifier.verify(speech, roster, request.challenge, eligible)
    if decision.person is None:
        return decision
    refusal = rules(session.store.require_person(decision.person).access)
    return replace(decision, reason=refusal) if refusal else decision


OPERATIONS: Operations = {requests.Verify: _verify}
