"""Templates leaving a door in a sync, and the guards that they pass to enter another."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from softer.admin import requests
from softer.admin.calibration import require_rig, rig_of
from softer.admin.requests import VoiceCopy, VoiceSetup
from softer.admin.session import Operations, Session
from softer.admin.verification import require_one_engine, require_usable_here
from softer.door.access import Person
from softer.door.events import Kind
from softer.errors import BadInput, Damaged
from softer.identity.serialization import pack, unpack
from softer.identity.speaker.backend import load_backend
from softer.identity.speaker.resemblance import too_alike_pairs
from softer.identity.speaker.template import VoiceTemplate
from softer.identity.template import Template
from softer.store.people import LocalPerson
from softer.store.store import Store


@dataclass
class _Read:
    voices: dict[Person, VoiceTemplate] = field(default_factory=dict)


def _voice_setup(session: Session, _: requests.GetVoiceSetup) -> VoiceSetup:
    if session.live:
        return VoiceSetup(session.live.rig, session.live.runner.snapshots.engine().name)
    return VoiceSetup(rig_of(session), session.store.engine())


def _export_voices(session: Session, request: requests.ExportVoices) -> tuple[VoiceCopy, ...]:
    """It leaves out any that has gone or is damaged."""
    store, copies = session.store, []
    with store.transaction():
        people = _with_ids(store, request.ids)
        for person, record in zip(people, store.records_of(people), strict=True):
            with suppress(Damaged):
                template = unpack(Template, packed := store.template(person.name))
                if template.voice.adapted is not None:
                    packed = pack(template.as_enrolled())
                copies.append(VoiceCopy(person.id, record.current_voice.version, packed))
                session.log(Kind.EXPORTED, person.name, "to sync", person.id)
    return tuple(copies)


def _find_similar(
    session: Session, request: requests.FindSimilarVoices
) -> dict[str, tuple[str, ...]]:
    others = _with_ids(session.store, request.among)
    similar = _similar(session, _unpacked(request.voices), others)
    return {voice_id: tuple(each.id for each in people) for voice_id, people in similar.items()}


def _put_voices(session: Session, request: requests.PutVoices) -> dict[str, str]:
    store, voices, refused = session.store, _unpacked(request.voices), {}
    require_rig(session, request.rig, "the voice")
    for person in _with_ids(store, voices):
        try:
            require_usable_here(session, person.name, voices[person.id])
        except BadInput as error:
            refused[person.id] = str(error)
    with store.transaction():
        uncompared = [each for each in store.people() if each.id not in request.compared]
        for voice_id, others in _similar(session, voices, uncompared).items():
            refused[voice_id] = f"the voice matches that of {others[0].name}; run sync again"
        copies = {each.id: each for each in request.voices if each.id not in refused}
        people = _with_ids(store, copies)
        arriving = [
            replace(LocalPerson.of(person, record), template=copies[person.id].template)
            for person, record in zip(people, store.records_of(people), strict=True)
            if record.current_voice.version == copies[person.id].version  # or replaced meanwhile
        ]
        for engine in {each.record.current_voice.engine for each in arriving}:
            require_one_engine(store, engine, ())
        for person in store.put_local(arriving):
            session.log(Kind.CHANGED, person.name, "by sync; voice copied", person.id)
    return refused


def _similar(
    session: Session, voices: Mapping[str, VoiceTemplate], others: Collection[Person]
) -> dict[str, list[Person]]:
    """For each of the `voices` that matches any of the `others`, those that it matches."""
    own = {each: voice for each in others if (voice := _own_voice(session, each))}
    similar: dict[str, list[Person]] = {}
    for model_id in {voice.model_id for voice in own.values()}:
        people = [each for each in own if own[each].model_id == model_id]
        if ids := [each for each in voices if voices[each].model_id == model_id]:
            backend = load_backend(people[0].engine or "")
            rows, columns = [voices[each] for each in ids], [own[each] for each in people]
            for row, column in too_alike_pairs(backend, rows, columns):
                if ids[row] != people[column].id:
                    similar.setdefault(ids[row], []).append(people[column])
    return similar


def _own_voice(session: Session, person: Person) -> VoiceTemplate | None:
    """Read once for a whole sync."""
    read = session.state(_Read).voices
    if person.engine and person not in read:
        with suppress(Damaged):
            read[person] = unpack(Template, session.store.template(person.name)).voice
    return read.get(person)


def _unpacked(copies: Collection[VoiceCopy]) -> dict[str, VoiceTemplate]:
    return {each.id: unpack(Template, each.template).voice for each in copies}


def _with_ids(store: Store, ids: Collection[str]) -> list[Person]:
    return [person for person in store.people() if person.id in ids]


OPERATIONS: Operations = {
    requests.GetVoiceSetup: _voice_setup,
    requests.ExportVoices: _export_voices,
    requests.FindSimilarVoices: _find_similar,
    requests.PutVoices: _put_voices,
}
