"""The door's share of calibration: it records and keeps banks. The laptop does the arithmetic."""

from contextlib import suppress

import numpy as np

from softer.acoustics.bank import Bank
from softer.admin import requests
from softer.admin.packing import pack_samples, unpack_samples
from softer.admin.requests import Progress
from softer.admin.session import Operations, Session
from softer.audio.sound import DOOR_RATE_HZ
from softer.door.events import Kind
from softer.errors import BadInput, Damaged


def rig_of(session: Session) -> str | None:
    if session.live:
        return session.live.rig
    packed = usable_bank(session)
    return None if packed is None else Bank.from_bytes(packed).rig.name


def usable_bank(session: Session) -> bytes | None:
    """A damaged bank counts as none, so that calibrating or restoring can replace it."""
    with suppress(Damaged, BadInput):
        if packed := session.store.bank():
            Bank.from_bytes(packed)
            return packed
    return None


def require_rig(session: Session, rig: str, what: str) -> None:
    if (own := rig_of(session)) not in (None, rig):
        raise BadInput(f"{what} is for the rig {rig}, and this door's is {own}")


def install_bank(session: Session, packed: bytes) -> None:
    bank = Bank.from_bytes(packed)
    with session.store.transaction():
        # A person's field is stored relative to the bank, which holds only within one rig.
        if session.live or session.store.names():
            require_rig(session, bank.rig.name, "the bank")
        session.store.install_bank(packed)
        origin = "simulated" if bank.simulated else "measured"
        detail = f"{bank.rig.name}, {len(bank.distances_m)} positions, {origin}"
        session.log(Kind.CALIBRATED, detail=detail)


def _roll_back_bank(session: Session, _: requests.RollBackBank) -> None:
    with session.store.transaction():
        rig = rig_of(session)
        session.store.roll_back_bank()
        if (earlier := Bank.from_bytes(session.store.bank() or b"").rig.name) != rig and rig:
            raise BadInput(f"the earlier bank is for the rig {earlier}, and this door's is {rig}")
        session.log(Kind.CALIBRATED, detail="rolled back")


def _pause(session: Session, _: requests.Pause) -> None:
    session.audio.device.discard()


def _record(session: Session, request: requests.Record) -> bytes:
    (sound,) = unpack_samples(request.play or b"", 1)
    if len(sound) > round(request.duration_s * DOOR_RATE_HZ) or np.any(np.abs(sound) > 1):
        raise BadInput("what the door plays must be within full scale and end with the recording")
    audio = session.audio
    session.log(Kind.RECORDED, detail=f"{request.duration_s:.1f} s, sent to the owner")
    audio.device.discard()
    if len(sound):
        audio.device.play(sound)
    session.report(Progress())
    return pack_samples(audio.record(request.duration_s))


OPERATIONS: Operations = {
    requests.Pause: _pause,
    requests.Record: _record,
    requests.GetRig: lambda session, _: rig_of(session),
    requests.GetBank: lambda session, _: usable_bank(session),
    requests.SetBank: lambda session, request: install_bank(session, request.bank),
    requests.RollBackBank: _roll_back_bank,
}
