"""Why someone was refused, from the attempt to what the owner reads."""

import csv
import json
import math
from datetime import UTC, datetime, time, timedelta

import pytest

from softer.admin import requests
from softer.admin.refusals import remedy
from softer.door.events import Event, Kind, Measurement, Way
from softer.door.trigger import Trigger
from softer.identity.decision import NEAR_MISS_MARGIN, Reason, Scores, judge
from softer.links.mqtt.messages import event_payload
from tests.support.door import ScriptedAnswer, ScriptedDoor
from tests.support.doors import FolderDoor
from tests.support.owner import softer

NAME = "Zoë O'Quill"
GOOD, NEAR, FAR = Scores(4.25, 0.5, 0.0, 3.0), Scores(-1.25, 0.5, 1, 3), Scores(-20, 0.5, 1, 3)
MISREAD = Scores(4.25, 0.5, -2, 3)


class JudgedAnswers(ScriptedAnswer):
    """Each answer is a best match and its margins, and is judged as the verifier would."""

    def __init__(self, store, answers, **more):
        super().__init__(store, None, **more)
        self._answers = answers

    def _decide(self, roster):
        name, scores = self._answers[min(len(self.challenges), len(self._answers)) - 1]
        return judge(name, scores, challenged=True)


class Door:
    def __init__(self, folder):
        self.folder, self._scripted = folder, ScriptedDoor(folder.state)
        self._scripted.clock.set(datetime.now(UTC))

    def visit(self, *answers, claiming=None, **more):
        controller = self._scripted.controller
        controller.lockout.clear()
        trigger = Trigger(Way.MQTT, claiming)
        JudgedAnswers(controller.store, answers, **more).run(trigger, controller)

    def run(self, *words, **more):
        return softer(*self.folder.option, *words, **more)

    def attempts(self, *words):
        return self.run("log", "--json", "--kind", "refused", "--kind", "admitted", *words).json


@pytest.fixture
def front(folders):
    folders[0].enroll(NAME, 0)
    folders[0].enroll("Ben", 1)
    return Door(folders[0])


@pytest.mark.parametrize(
    ("voice", "near"),
    [(-0.01, True), (NEAR_MISS_MARGIN, True), (-4.7, False), (math.nan, False), (math.inf, False)],
)
def test_a_near_miss_is_named_but_is_nobodys_voice(voice, near):
    decision = judge("Ben", Scores(voice, 1, 1), challenged=True)
    assert (decision.near_miss == "Ben", decision.speaker, decision.accepted) == (near, None, False)


def test_the_log_gives_range_margins_the_nearest_person_and_a_remedy(front):
    for scores in (GOOD, NEAR, FAR):
        front.visit((NAME, scores))
    admitted, near, far = front.attempts()
    assert (admitted["scores"], admitted["distance_m"]) == (vars(GOOD), 0.2)
    assert (admitted["nearest"], admitted["remedy"]) == (None, None)
    assert (near["person"], near["nearest"], near["scores"]) == (None, NAME, vars(NEAR))
    assert "softer enroll --add 'Zoë O'\"'\"'Quill'" in near["remedy"]
    assert (far["nearest"], "near nobody" in far["remedy"]) == (None, True)

    line, sentence = front.run("log", "--last", 2).out.splitlines()[:2]
    assert line.endswith(
        f"unknown_voice  nearest: {NAME}  "
        "[20 cm, voice -1.25, field +0.50, digits +1.00, liveness +3.00]"
    )
    assert sentence.strip() == near["remedy"]
    rows = list(csv.DictReader(front.run("log", "--csv", "--last", 3).out.splitlines()))
    assert list(rows[0])[5:9] == ["person", "reason", "detail", "operator"]
    assert (rows[0]["digits_margin"], rows[1]["voice_margin"]) == ("0.0", "-1.25")


def test_a_recording_is_not_put_down_to_unclear_digits_alone(front):
    front.visit(("Ben", MISREAD))
    front.visit(("Ben", Scores(8, 0.5, -3, -10)))
    assert ["loudspeaker" in each["remedy"] for each in front.attempts()] == [False, True]
    assert "wrong_digits  sounded like Ben  [" in front.run("log").out


def test_a_loudspeaker_with_a_voice_like_nobody_s_is_not_put_down_to_noise_alone(front):
    front.visit(("Ben", Scores(-20, 0.5, 1, -10)))
    assert "loudspeaker" in front.attempts()[0]["remedy"]


def test_a_voice_compared_with_one_person_is_not_said_to_be_near_nobody(front):
    front.visit(("Ben", FAR), claiming="Ben")
    (event,) = front.attempts()
    assert "near nobody" not in event["remedy"]
    assert "compared only with" in event["remedy"]


def test_a_margin_that_failed_never_reads_as_a_pass(front):
    front.visit((NAME, Scores(-1e-9, math.nan, -math.inf, math.inf)))
    assert front.attempts()[0]["scores"] == {"voice": -0.001}


@pytest.mark.parametrize("then", [None, (None, Reason.NO_FACE), (None, Reason.CANCELED)])
def test_a_near_miss_is_kept_whatever_becomes_of_the_second_answer(front, then):
    front.visit((NAME, NEAR), ("Ben", FAR), then=then)
    (event,) = front.attempts()
    assert (event["nearest"], event["scores"]) == (NAME, vars(NEAR))


@pytest.mark.parametrize(
    "answers",
    [
        [(NAME, NEAR)],
        [(NAME, MISREAD)],
        [(NAME, MISREAD), ("Ben", FAR)],
        [(NAME, MISREAD), ("Ben", GOOD)],
    ],
)
def test_none_of_it_is_published(front, answers):
    front.visit(*answers)
    event = front.folder.ask(requests.ReadLog()).events[-1]
    payload = json.loads(event_payload(event, "front", late=False))
    assert NAME in f"{event.nearest} {event.detail}"
    assert " ".join(payload) == "door id at late kind way person reason detail"
    assert payload["person"] != NAME
    assert payload["detail"] in ("", "first answer: wrong_digits")


def test_every_reason_for_a_refusal_has_a_remedy_with_or_without_a_name():
    for reason in set(Reason) - {Reason.ADMITTED}:
        for name in (None, "{0}"):
            assert remedy(Event(datetime.now(UTC), Kind.REFUSED, Way.BUTTON, name, reason))
    event = Event(datetime.now(UTC), Kind.REFUSED, Way.BUTTON, "-x", Reason.SUSPENDED)
    assert "--resume -- -x`" in remedy(event)


def test_a_person_s_refusals_follow_a_rename_and_a_removal_and_an_erasure_leaves_no_name(front):
    for answer in ((NAME, NEAR), ("Ben", NEAR), (NAME, MISREAD), (NAME, FAR)):
        front.visit(answer)

    def nearest(*words):
        return [event["nearest"] for event in front.attempts(*words)]

    assert nearest("--person", NAME.upper()) == [NAME, NAME]
    assert nearest("--person", NAME, "--reason", "wrong_digits") == [NAME]
    front.run("people", "rename", NAME, "Zoë Reed")
    assert nearest("--person", "Zoë Reed") == ["Zoë Reed"] * 2
    front.run("people", "remove", "Zoë Reed")
    assert nearest("--person", "Zoë Reed") == ["Zoë Reed"] * 2
    (pseudonym,) = front.folder.ask(requests.ErasePerson("Zoë Reed")).pseudonyms
    assert nearest() == [pseudonym, "Ben", pseudonym, None]
    assert "Zoë".encode() not in front.folder.raw_bytes()


def test_an_export_has_a_person_s_near_misses_and_nobody_else_s(front):
    for answers in ([(NAME, NEAR)], [("Ben", NEAR)], [(NAME, MISREAD), ("Ben", NEAR)]):
        front.visit(*answers)
    events = front.folder.ask(requests.ExportPersonalData(NAME)).events
    assert [(each.nearest, each.measured) for each in events] == [
        (NAME, Measurement(0.2, NEAR)),
        (None, None),
    ]
    assert events[1].nearest_id is None


def test_a_backup_keeps_it_all_and_brings_back_no_erased_name(front, tmp_path, passphrase):
    front.visit((NAME, NEAR))
    front.visit(("Ben", GOOD))
    front.run("backup", tmp_path / "backup", *passphrase)
    restore = ("restore", tmp_path / "backup", *passphrase, "--yes", "--log")
    new = FolderDoor(state=tmp_path / "new")
    softer(*new.option, *restore)
    assert [each | {"door": ""} for each in Door(new).attempts()] == [
        each | {"door": ""} for each in front.attempts()
    ]
    front.folder.execute("DELETE FROM events")
    (pseudonym,) = front.folder.ask(requests.ErasePerson(NAME)).pseudonyms
    front.run(*restore)
    assert front.attempts()[0]["nearest"] == pseudonym
    assert b"Quill" not in front.folder.raw_bytes()


def test_the_list_of_people_shows_who_is_refused_often_and_lately(front):
    with front.folder.store() as store:
        long_ago = datetime.now(UTC) - timedelta(days=31)
        for _ in range(5):
            store.append(Event(long_ago, Kind.REFUSED, Way.BUTTON, "Ben", Reason.HOLIDAY))
    for name, scores in [(NAME, NEAR), ("Ben", NEAR)] * 2 + [(NAME, MISREAD), (NAME, GOOD)]:
        front.visit((name, scores))
    listing = front.run("people", "list").out
    assert listing.endswith(f"says why:\n  {NAME}: 3 of 4 visits, mostly unknown_voice\n")
    rows = front.run("people", "list", "--json").json
    assert [(each["refusals"], each["refused_often"]) for each in rows] == [(2, False), (3, True)]
    assert not requests.VisitCount(visits=16, refusals=3).refused_often


def test_yesterday_and_today_are_local_days(front):
    with front.folder.store() as store:
        for days in (2, 1, 0):
            at = datetime.combine(
                datetime.now().astimezone() - timedelta(days), time(9)
            ).astimezone()
            store.append(Event(at, Kind.REFUSED, Way.BUTTON, detail=str(days)))

    def days_ago(*words):
        return "".join(event["detail"] for event in front.attempts(*words))

    assert days_ago("--since", "yesterday") == "10"
    assert days_ago("--until", "Yesterday") == "21"
    assert days_ago("--since", "yesterday 10:00", "--until", "today") == "0"
    assert "yesterday" in front.run("log", "--since", "last week", expect=2).err
