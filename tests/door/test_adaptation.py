"""Adaptation at a running door, with synthetic voices and the built-in engine."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from softer.app.config import Config, VoiceSettings
from softer.door.events import Kind
from softer.door.policy import Policy
from softer.door.snapshot import read_roster
from softer.errors import Fault
from softer.identity.serialization import pack
from softer_tools.cli.main import app
from softer_tools.simulation.remote import SendVisitor
from softer_tools.simulation.running import RunningDoor
from softer_tools.voices import clips
from tests.support.door import person
from tests.support.simulated import bench, no_periodic_self_test, seed_challenges
from tests.support.voices import template


@pytest.fixture
def opened(tmp_path, monkeypatch):
    seed_challenges(monkeypatch)
    no_periodic_self_test(monkeypatch)

    @contextmanager
    def door(**policy):
        config = Config(voice=VoiceSettings(engine="supervector"), door=Policy(**policy))
        with RunningDoor(tmp_path, config, bench()) as running:
            if not running.daemon.store.names():
                running.daemon.store.put_person(person("john"), pack(template("john")))
            yield running

    return door


def admitted(running, voice="john"):
    return running.send(SendVisitor(voice, 0.2, height_m=0)).outcome.decision.accepted


def stored(running):
    return read_roster(running.daemon.store)["john"].voice


def in_use(running):
    return running.daemon.runner.snapshots.checked().roster["john"].voice


def logged(running):
    return [event.person for event in running.daemon.store.events(kinds=[Kind.ADAPTED])]


def test_a_confident_admission_is_stored_and_logged_and_the_owner_can_undo_it(opened, monkeypatch):
    with opened() as running:
        assert admitted(running)
        assert logged(running) == ["john"]
        assert np.array_equal(stored(running).adapted, in_use(running).adapted)
        assert stored(running).adapted is not None
    with opened(adaptation=False) as running:
        assert in_use(running).adapted is None
        assert admitted(running)
        assert logged(running) == ["john"]
    with opened() as running:
        assert in_use(running).adapted is not None
        monkeypatch.setenv("SOFTER_SOCKET", str(running.config.folders.control_socket))
        words = ["people", "reset-adaptation", "JOHN"]
        assert "as it was enrolled" in CliRunner().invoke(app, words, catch_exceptions=False).stdout
        assert in_use(running).adapted is stored(running).adapted is None
        assert running.daemon.store.templates() == {"john": pack(template("john"))}
        assert running.daemon.store.events(kinds=[Kind.CHANGED])[-1].detail == "adaptation reset"


@pytest.mark.parametrize("case", ["stranger", "no challenge", "suspended", "not confident"])
def test_nothing_else_moves_a_template(opened, case, monkeypatch):
    with opened(challenge="off" if case == "no challenge" else "digits") as running:
        running.daemon.store.put_person(person("john", suspended=case == "suspended"))
        if case == "not confident":
            monkeypatch.setattr("softer.identity.verifier.CONFIDENT_LLR", 100.0)
        entered = admitted(running, clips.STRANGER if case == "stranger" else "john")
        assert entered == (case in ("no challenge", "not confident"))
        assert (stored(running).adapted, logged(running)) == (None, [])


def test_an_adaptation_that_cannot_be_logged_is_not_made_and_the_entry_stands(opened, monkeypatch):
    with opened() as running:
        append = running.daemon.store.append

        def all_but_adaptations(event):
            if event.kind is Kind.ADAPTED:
                raise Fault("the disk is full")
            return append(event)

        monkeypatch.setattr(running.daemon.store, "append", all_but_adaptations)
        assert admitted(running)
        assert in_use(running).adapted is stored(running).adapted is None


def test_an_adaptation_never_brings_back_someone_who_was_removed_meanwhile(opened):
    with opened() as running:
        snapshots, store = running.daemon.runner.snapshots, running.daemon.store
        snapshot, voice = snapshots.checked(), template("john").voice
        store.remove_person("john")
        snapshots.store_adapted(snapshot, "john", replace(voice, adapted=voice.centroids[0]), print)
        assert (store.templates(), store.damaged_people(), snapshots.checked().roster) == (
            {},
            [],
            {},
        )
