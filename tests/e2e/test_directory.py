"""record moves an earlier trace aside, and never harms anything else."""
import os
from pathlib import Path

import pytest

from harness import as_uftrace, callsight, counts, debian_uftrace


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize("option", [["-d", "run"], ["--data=run/"], ["-drun"]])
def test_earlier_trace_moves_to_old(orchard, option):
    for trees in 1, 2, 3:
        callsight("record", *option, orchard, trees)
        Path("run/note.txt").write_text(f"{trees} trees\n")
    assert sorted(os.listdir()) == ["run", "run.old"]
    assert (counts("-d", "run")["tree"], counts("-d", "run.old")["tree"]) == (3, 2)


def test_traces_of_uftrace_rotate_too(orchard):
    for _ in range(2):
        debian_uftrace("record", "--srcline", orchard)
    as_uftrace("record", orchard)
    assert counts()["tree"] == 2 and Path("uftrace.data.old/orchard.sym").exists()


def test_empty_directory_is_used_as_it_is(orchard):
    os.mkdir("run")
    callsight("record", "-d", "run", orchard)
    assert os.listdir() == ["run"] and counts("-d", "run")["tree"] == 2


def test_of_a_linked_trace_only_the_link_goes(orchard):
    callsight("record", "-d", "precious", orchard, 5)
    os.symlink("precious", "run")
    for _ in range(3):
        callsight("record", "-d", "run", orchard)
    assert counts("-d", "precious")["tree"] == 5


def test_a_trace_moves_with_the_files_that_it_has_gained(orchard):
    callsight("record", "-d", "run", orchard)
    Path("run/thesis.tex").write_text("a year of work")
    callsight("record", "-d", "run", orchard)
    assert Path("run.old/thesis.tex").read_text() == "a year of work"


@pytest.mark.parametrize("place, is_trace, file", [
    *((place, False, file) for place in ("run", "run.old") for file in ("", "thesis.tex", "meta")),
    ("run.old", True, "thesis.tex"), ("run.old", True, "plots/first.svg")])
def test_other_things_are_left_alone(orchard, place, is_trace, file):
    if place == "run.old":
        callsight("record", "-d", "run", orchard)
    if is_trace:
        callsight("record", "-d", place, orchard)
    Path(place, file).parent.mkdir(exist_ok=True)
    Path(place, file).write_text("a year of work")
    before = contents()
    message = callsight("record", "-d", "run", orchard, status=1).stderr
    assert message.startswith(f"callsight: {place}") and "left alone" in message
    assert "-d" in message and contents() == before


@pytest.mark.parametrize("words", [["absent"], ["/bin/true"], ["-F", "[", "/bin/true"]])
def test_a_mistake_does_not_move_the_trace(orchard, words):
    callsight("record", orchard)
    before = contents()
    assert callsight("record", *words, status=None).returncode
    assert contents() == before


def test_an_empty_directory_becomes_private(orchard):
    Path("run").mkdir()
    Path("run").chmod(0o755)
    callsight("record", "-d", "run", orchard)
    assert Path("run").stat().st_mode & 0o777 == 0o700
