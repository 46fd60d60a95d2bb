"""The door's status, switches and log. Nothing here loads numpy or a model."""

from softer.admin import requests
from softer.admin.ordering import await_stored
from softer.admin.refusals import count_visits, with_nearest_named
from softer.admin.requests import LOG_PAGE, LogPage
from softer.admin.session import Operations, Session
from softer.door.access import name_key, new_name
from softer.door.events import Way
from softer.door.strike import LONGEST_HOLD_S
from softer.errors import BadInput, NotFound
from softer.identity.decision import Reason


def _act_for(session: Session, request: requests.ActFor) -> None:
    session.operator = f"{new_name(request.account)} via {session.peer or 'an unknown account'}"


def _read_log(session: Session, request: requests.ReadLog) -> LogPage:
    with session.store.transaction():
        if request.person and not request.after and not _is_known(session, request.person):
            raise NotFound(f"nobody called {request.person!r} is enrolled, or is in the log")
        events = session.store.events(
            request.after,
            limit=request.last or LOG_PAGE,
            newest=request.last is not None,
            kinds=request.kinds,
            reasons=request.reasons,
            person=request.person,
            since=request.since,
            until=request.until,
        )
        more = request.last is None and len(events) == LOG_PAGE
        read_to = events[-1].id if more else session.store.last_event_id()
        pruned_until = session.store.pruned_until(request.kinds)
        named = with_nearest_named(session.store, events)
    reaches_back = not request.after and len(events) != request.last
    if not reaches_back or (pruned_until and request.since and request.since > pruned_until):
        pruned_until = None
    return LogPage(named, read_to, more, pruned_until)


def _is_known(session: Session, name: str) -> bool:
    enrolled = name_key(name) in map(str.casefold, session.store.names())
    return enrolled or bool(session.store.logged_spellings(name))


def _unlock(session: Session, request: requests.Unlock) -> None:
    live, hold_s = session.require_live(), request.hold_s
    if hold_s is not None and not 0 < hold_s <= LONGEST_HOLD_S:
        raise BadInput(
            f"a timed unlock lasts more than 0 and at most {LONGEST_HOLD_S // 3600} hours"
        )
    if hold_s and not live.continuous_duty:
        raise BadInput(
            "nothing was unlocked, as many strikes overheat if powered for minutes. If this one's "
            "data sheet says continuous duty, set `continuous_duty = true` under [strike] in "
            "/etc/softer/softer.toml at the door, and run `sudo systemctl restart softer` there"
        )
    if live.controller.unlock(Way.OWNER, None, session.operator, hold_s or 0) is Reason.LOCKDOWN:
        raise BadInput("the door is in lockdown; end that first with `softer door lockdown off`")


def _set_lockdown(session: Session, request: requests.SetLockdown) -> None:
    controller = session.require_live().controller
    if queued := controller.set_lockdown(request.on, Way.OWNER, operator=session.operator):
        await_stored(queued, "the lockdown is in effect")


def _set_voice_entry(session: Session, request: requests.SetVoiceEntry) -> None:
    controller = session.require_live().controller
    if queued := controller.set_voice_entry(request.on, Way.OWNER, operator=session.operator):
        await_stored(queued, "the end of voice entry is in effect")


OPERATIONS: Operations = {
    requests.ActFor: _act_for,
    requests.ReadLog: _read_log,
    requests.CountVisits: count_visits,
    requests.GetStatus: lambda session, _: session.require_live().controller.status(),
    requests.Unlock: _unlock,
    requests.Relock: lambda session, _: session.require_live().controller.relock(),
    requests.SetLockdown: _set_lockdown,
    requests.SetVoiceEntry: _set_voice_entry,
    requests.ClearLockout: lambda session, _: session.require_live().controller.clear_lockout(
        Way.OWNER, session.operator
    ),
}
