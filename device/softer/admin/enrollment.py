"""An enrollment gathers takes in memory, and stores the person in one transaction at its end."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from softer.admin import requests
from softer.admin.packing import unpack_speech
from softer.admin.people import changed_access, check_change
from softer.admin.requests import LONGEST_ENROLLMENT_S, MOST_TAKES, Enrolled, Existing
from softer.admin.session import Operations, Session
from softer.admin.verification import require_one_engine, similar_to, voices_of
from softer.audio.sound import SPEECH_RATE_HZ
from softer.door.access import Access, Person, new_name, tidy_name
from softer.door.events import Kind
from softer.door.snapshot import read_roster
from softer.errors import BadInput, Damaged
from softer.identity.decision import passes
from softer.identity.digits import digit_check
from softer.identity.digits.script import CHALLENGE_LENGTH
from softer.identity.serialization import pack, unpack
from softer.identity.take import Speech
from softer.identity.template import Template
from softer.identity.verifier import Verifier
from softer.replication.records import Consent, PersonRecord, Voice
from softer.replication.register import new_id
from softer.store.people import LocalPerson


@dataclass(eq=False)
class EnrollmentDraft:
    plan: requests.BeginEnrollment
    verifier: Verifier
    stored: bytes | None  # the template that had this name when the enrollment began
    person_id: str | None  # and who had it
    recording: bool = False  # whether the log shows that the microphones are in use
    _speeches: list[Speech] = field(default_factory=list)
    _template: Template | None = None

    def add(self, speech: Speech) -> None:
        speeches = [*self._speeches, self.verifier.screen(speech)]
        require_within_limits(len(speeches), sum(each.samples.shape[1] for each in speeches))
        self._speeches, self._template = speeches, None

    def template(self) -> Template:
        if not self._speeches:
            raise BadInput("there are no takes to enroll from")
        if self._template is None:
            adding = self.plan.existing is Existing.ADD
            earlier = unpack(Template, self.stored) if adding and self.stored else None
            self._template = self.verifier.enroll(self._speeches, earlier)
        return self._template

    def drop_misspoken(self) -> tuple[str, ...]:
        """Forget takes that the others show not to say their digits, and return those digits."""
        learned = self.template().digits
        wrong = [
            speech
            for speech in self._speeches
            if learned and speech.digits and len(speech.digits) == CHALLENGE_LENGTH
            if not passes(digit_check.margin(speech, learned, speech.digits))
        ]
        if wrong:
            self._speeches = [speech for speech in self._speeches if speech not in wrong]
            self._template = None
        return tuple(speech.digits or "" for speech in wrong)


@dataclass
class _InProgress:
    draft: EnrollmentDraft | None = None


def require_within_limits(takes: int, frames: int) -> None:
    if takes > MOST_TAKES or frames > LONGEST_ENROLLMENT_S * SPEECH_RATE_HZ:
        raise BadInput(
            f"one enrollment takes up to {MOST_TAKES} recordings and "
            f"{LONGEST_ENROLLMENT_S / 60:g} minutes of sound; give the rest later with --add"
        )


def draft_of(session: Session) -> EnrollmentDraft:
    if (draft := session.state(_InProgress).draft) is None:
        raise BadInput("no enrollment has been begun")
    return draft


def _begin(session: Session, plan: requests.BeginEnrollment) -> None:
    session.state(_InProgress).draft = None
    known = session.store.person(plan.name)
    if plan.existing is Existing.ADD:
        known = session.store.require_person(plan.name)
        if known.engine is None:
            raise _no_voice_here(session, known)
        session.store.template(known.name)  # takes cannot be added to a damaged one
    elif known and plan.existing is Existing.REFUSE and _has_enrolled(session, known):
        if known.engine is None:
            raise _no_voice_here(session, known)
        raise BadInput(
            f"{known.name} is already enrolled; give --add to add these takes, "
            "--replace to start afresh, or another name"
        )
    if known is None:
        new_name(plan.name)
    check_change(session, plan.change)
    _access(session, plan, known)  # so that a bad rule is refused before anyone has spoken
    if plan.engine:
        replaced = [known.name] if known and plan.existing is Existing.REPLACE else []
        require_one_engine(session.store, plan.engine, replaced)
    verifier, person_id = voices_of(session, plan.engine).verifier(), known.id if known else None
    session.state(_InProgress).draft = EnrollmentDraft(
        plan, verifier, _stored(session, plan), person_id
    )


def _has_enrolled(session: Session, person: Person) -> bool:
    """At any door. Someone who was only imported has not."""
    return session.store.record_of(person).current_voice.engine is not None


def _no_voice_here(session: Session, person: Person) -> BadInput:
    if not _has_enrolled(session, person):
        return BadInput(f"{person.name} has no voice to add to; leave out --add")
    return BadInput(
        f"{person.name} has enrolled, but this door lacks the voice; `softer sync` copies it from "
        "a door that has it. Or give --replace, and a sync then erases the old voice at every door"
    )


def _stored(session: Session, plan: requests.BeginEnrollment) -> bytes | None:
    """As enrolled: an admission meanwhile is no change, and added takes begin adaptation afresh."""
    with suppress(Damaged):
        return pack(unpack(Template, session.store.template(tidy_name(plan.name))).as_enrolled())
    return None


def _access(session: Session, plan: requests.BeginEnrollment, known: Person | None) -> Access:
    """A new voice does not lift the rules: someone suspended stays suspended."""
    now, shared = session.clock.now(), session.store.shared_rules()
    access = changed_access(plan.change, known.access if known else Access(), now, shared)
    session.store.require_free_account(plan.name, access.account)
    return access


def _similar(session: Session) -> tuple[str, ...]:
    """Whom the voice matches, apart from those whom this person's stored voice matched too."""
    draft, roster = draft_of(session), read_roster(session.store)
    name, engine = tidy_name(draft.plan.name), draft.verifier.engine.name
    similar = similar_to(name, draft.template().voice, engine, roster)
    if draft.stored and draft.plan.existing is Existing.ADD:
        known = similar_to(name, unpack(Template, draft.stored).voice, engine, roster)
        return tuple(other for other in similar if other not in known)
    return similar


def _finish(session: Session, request: requests.FinishEnrollment) -> Enrolled:
    draft = draft_of(session)
    plan, engine, template = draft.plan, draft.verifier.engine, draft.template()
    adding = plan.existing is Existing.ADD
    if live := session.live:
        live.runner.snapshots.require_other_than_prompts({plan.name: template.voice})
    with session.store.transaction():
        known = session.store.person(plan.name)
        if (_stored(session, plan), known and known.id) != (draft.stored, draft.person_id):
            raise BadInput(f"another command changed {plan.name} meanwhile; nothing was stored")
        similar = _similar(session)
        if unconfirmed := [name for name in similar if name not in request.similar]:
            raise BadInput(
                f"this voice matches that of {', '.join(unconfirmed)}, and the owner has not "
                "confirmed that it is someone else's; nothing was stored"
            )
        require_one_engine(session.store, engine.name, [known.name] if known else [])
        replaced = known and _has_enrolled(session, known)
        how = "takes added" if adding else "voice replaced" if replaced else "new"
        access = _access(session, plan, known)
        now = session.clock.now().replace(microsecond=0)
        record = _record(session, draft, known, access, now)
        if request.consented:
            record = record.with_consents(
                [Consent(now, request.notice, session.operator)], new_id()
            )
        name = known.name if known else tidy_name(plan.name)
        (person,) = session.store.put_local(
            [LocalPerson(record, name, access.account, pack(template))]
        )
        confirmed = f"; confirmed not to be {', '.join(similar)}" if similar else ""
        session.log(Kind.ENROLLED, person.name, f"{how}; {person.access}{confirmed}")
    session.state(_InProgress).draft = None
    return Enrolled(person, similar)


def _record(
    session: Session, draft: EnrollmentDraft, known: Person | None, access: Access, now: datetime
) -> PersonRecord:
    plan, change_id = draft.plan, new_id()
    about = draft.verifier.engine.name, draft.template().digits is not None
    if known is None:
        person = Person(plan.name, *about, now, access=access, id=new_id())
        return session.store.new_record(person, change_id)
    later = max(now, known.enrolled_at + timedelta(seconds=1))
    voice = Voice(known.enrolled_at if plan.existing is Existing.ADD else later, *about, new_id())
    record = session.store.record_of(known).assigned(change_id, voice=voice)
    return record.with_access(access, change_id, plan.change.rules)


def _reset_adaptation(session: Session, request: requests.ResetAdaptation) -> Person:
    with session.store.transaction():
        person = session.store.require_person(request.name)
        if person.engine is None:
            raise BadInput(f"{person.name} has no voice at this door")
        template = unpack(Template, session.store.template(person.name))
        local = LocalPerson.of(person, session.store.record_of(person))
        session.store.put_local([replace(local, template=pack(template.as_enrolled()))])
        session.log(Kind.CHANGED, person.name, "adaptation reset")
    return person


OPERATIONS: Operations = {
    requests.BeginEnrollment: _begin,
    requests.AddTake: lambda session, request: draft_of(session).add(unpack_speech(request.speech)),
    requests.DropMisspoken: lambda session, _: draft_of(session).drop_misspoken(),
    requests.FindSimilar: lambda session, _: _similar(session),
    requests.FinishEnrollment: _finish,
    requests.ResetAdaptation: _reset_adaptation,
}
