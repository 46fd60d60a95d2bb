"""Decide on a recording as the door would, without the strike, the lockout or the log."""

from dataclasses import replace

from softer.door import rules
from softer.door.people import damage_report
from softer.errors import Damaged
from softer.identity.decision import Decision
from softer.links.control import requests
from softer.links.control.packing import unpack_speech
from softer.links.control.session import Operations, Session
from softer.links.control.voices import voices_of
from softer.reasons import Reason


def _verify(session: Session, request: requests.Verify) -> Decision:
    voices = voices_of(session)
    roster = voices.roster()
    if request.person is not None:
        name = session.store.require_person(request.person).name
        if name not in roster:
            raise Damaged(damage_report([name]))
        roster = {name: roster[name]}
    if not roster:
        return Decision(Reason.NOT_ENROLLED)
    decision = voices.verifier().verify(unpack_speech(request.speech), roster, request.challenge)
    if decision.person is None:
        return decision
    clock = session.parts.clock
    trusted = session.parts.running is None or clock.trusted()  # a laptop's clock is its owner's
    access = session.store.require_person(decision.person).access
    refusal = rules.refusal(access, clock.now(), clock_trusted=trusted)
    return replace(decision, reason=refusal) if refusal else decision


OPERATIONS: Operations = {requests.Verify: _verify}
