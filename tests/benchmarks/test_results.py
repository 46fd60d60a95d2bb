"""The results page resumes, and never mixes runs without saying so."""

import subprocess

import pytest

from benchmarks import results
from benchmarks.results import Provenance
from softer.errors import BadInput

OLD, NEW = Provenance("old", "a machine", "data"), Provenance("new", "a machine", "data")


@pytest.fixture
def update(tmp_path):
    """Returns the names of the sections measured, and every section then saved."""

    def run(provenance, *only, interrupted=None):
        measured = []

        def section(name):
            def measure(_):
                if name == interrupted:
                    raise InterruptedError
                measured.append(name)
                return {"rows": [[name, provenance.commit]]}

            return measure

        sections = {name: section(name) for name in ("voice", "speed")}
        return measured, results.update(sections, None, tmp_path, provenance, only)

    return run


def test_an_interrupted_run_resumes_at_the_section_that_it_was_in(update):
    with pytest.raises(InterruptedError):
        update(OLD, interrupted="speed")
    measured, saved = update(OLD)
    assert measured == ["speed"]
    assert saved["voice"].figures == {"rows": [["voice", "old"]]}
    assert results.describe_provenance(saved) == "Measured at commit old, on a machine."


@pytest.mark.parametrize(
    "changed", [NEW, Provenance("old", "another", "data"), Provenance("old", "a machine", "other")]
)
def test_other_code_another_machine_or_other_data_make_every_section_stale(update, changed):
    update(OLD)
    assert update(changed)[0] == ["voice", "speed"]


def test_a_page_from_two_commits_says_which_section_is_from_which(update):
    update(OLD)
    measured, saved = update(NEW, "speed")
    assert measured == ["speed"]
    assert "voice at commit old, on a machine; speed at commit new" in (
        results.describe_provenance(saved)
    )


def test_figures_from_uncommitted_code_are_never_reused(update):
    edited = Provenance("old" + results.UNCOMMITTED, "a machine", "data")
    update(edited)
    assert update(edited)[0] == ["voice", "speed"]


def test_a_half_written_section_is_measured_again(update, tmp_path):
    update(OLD)
    (tmp_path / "voice.json").write_text('{"provenance": {')
    assert update(OLD)[0] == ["voice"]


def test_an_unknown_section_is_named(update):
    with pytest.raises(BadInput, match="'sped'; choose from voice, speed"):
        update(OLD, "sped")


def test_the_version_follows_the_code_and_not_the_docs(tmp_path):
    def git(*words):
        author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", "-C", tmp_path, *author, *words], check=True)

    def commit(name):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
        git("add", name)
        git("commit", "--quiet", "--no-gpg-sign", "--message", name)
        return results.code_version(tmp_path)

    git("init", "--quiet")
    first = commit("device/door.py")
    assert commit("docs/results.md") == commit("benchmarks/results.md.jinja") == first
    second = commit("benchmarks/sections.py")
    assert second != first
    (tmp_path / "device/door.py").write_text("edited")
    assert results.code_version(tmp_path) == second + results.UNCOMMITTED
