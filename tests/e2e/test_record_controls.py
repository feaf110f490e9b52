"""-e, --keep-pid, --max-stack, and the options that tune uftrace's internals."""
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from guest import check, record_unharmed
from harness import (BUILD, CALLSIGHT, HOOKS, as_uftrace, callsight, counts, debian_uftrace, events,
                     graph)


@pytest.fixture(scope="module")
def steered(build):
    return build("patch/steered.c", "-g", "-pg")


@pytest.mark.parametrize("flags, options", [(HOOKS["pg"], []), (HOOKS["fentry"], []),
                                            ([], ["-P", "."])], ids=["pg", "fentry", "patched"])
@pytest.mark.parametrize("filters", [[], ["-D", "2"], ["-N", "leaf"], ["-F", "branch"]],
                         ids=" ".join)
def test_estimated_returns_give_the_same_graph(build, flags, options, filters):
    program = build("patch/tree.c", "-O1", *flags)
    callsight("record", "-d", "exact", *options, *filters, program)
    record_unharmed(program, options=["-e", *options, *filters])
    assert graph() == graph("-d", "exact")
    assert "remaining functions" not in callsight("replay").stdout


def test_an_estimated_return_lies_halfway_to_the_next_call(steered):
    Path("input").write_text("r")
    with open("input") as rounds:
        callsight("record", "-e", steered, stdin=rounds, status=3)
    entry, exit, *_, following = [event.time for event in events()
                                  if event.name in ("usleep", "puts")][:3]
    assert following - entry >= 30_000_000
    assert exit - entry == pytest.approx((following - entry) / 2, rel=0.2)


def test_with_estimated_returns_no_return_address_changes(build):
    program = build("patch/callers.c", "-O0", "-pg")
    assert callsight("record", program).stdout == "0\n"
    assert record_unharmed(program, options=["-e"]).stdout == "1\n"
    assert counts()["look_up"] == 1


@pytest.mark.parametrize("case", ["exc_plain.cpp", "signal_async.c", "deep_recursion.c",
                                  "vfork_chdir_exec.c", "fiber_pingpong.c"])
def test_estimated_returns_in_hard_cases(build, case):
    check(f"cases/{case}", build(f"cases/{case}", "-O2", "-pg"), options=["-e"])


def test_keep_pid(steered):
    # Its output goes to a file, so that nothing waits for the recorder but `report` itself.
    with open("out", "w") as out, subprocess.Popen(
            [CALLSIGHT, "record", "--keep-pid", steered], stdin=subprocess.PIPE,
            stdout=out) as kept:
        kept.communicate(b"rr", timeout=20)
    assert kept.returncode == 3
    assert Path("out").read_text() == f"{kept.pid} childless\ndone\ndone\n"
    assert callsight("report").stderr == "" and counts()["one_round"] == 2
    assert {event.tid for event in events()} == {kept.pid}


def test_keep_pid_when_the_program_is_killed(steered):
    with subprocess.Popen([CALLSIGHT, "record", "--keep-pid", steered], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as kept:
        kept.stdout.readline()
        kept.kill()
        err = kept.communicate(timeout=20)[1]
    assert kept.returncode == -signal.SIGKILL and "was killed" in err
    assert counts()["main"] == 1


def test_keep_pid_with_live(steered):
    assert "main() {" in as_uftrace("--keep-pid", steered, status=3).stdout


def test_keep_pid_reports_a_recorder_that_cannot_start(steered):
    result = callsight("record", "--keep-pid", "-d", "no/such/place", steered, status=1)
    assert "no/such/place" in result.stderr and not result.stdout


@pytest.mark.parametrize("options", [["--max-stack", "2"], ["--max-stack", "1", "-F", "branch"],
                                     ["--max-stack", "2", "-F", "main", "-F", "branch"],
                                     ["--max-stack", "2", "-T", "branch@depth=5"]], ids=" ".join)
def test_max_stack_as_in_uftrace(build, options):
    program = build("patch/tree.c", "-O0", "-pg")
    debian_uftrace("record", "-d", "theirs", "--no-event", *options, program)
    assert "call depth beyond" in as_uftrace("record", *options, program).stderr
    assert graph(command=as_uftrace) == graph("-d", "theirs", command=debian_uftrace)


def test_max_stack_that_is_not_reached(build):
    record_unharmed(build("patch/tree.c", "-O0", "-pg"), options=["--max-stack", "3"])
    assert counts()["leaf"] == 5


def test_rt_prio_is_for_the_recorder_alone():
    result = callsight("record", "--force", "--rt-prio=3", "sh", "-c",
                       "/bin/true; cut -d' ' -f40 /proc/$PPID/stat /proc/$$/stat")
    if "cannot run at priority" in result.stderr:
        pytest.skip("this user may not run in real time")
    assert result.stdout == "3\n0\n"


def test_the_options_for_uftraces_internals(orchard):
    Path("lib").mkdir()
    shutil.copy(BUILD / "libcallsight.so", "lib")
    callsight("record", "-d", "plain", orchard)
    err = callsight("record", "-v", "--libmcount-path=lib", "--libmcount-single", "--no-pltbind",
                    "--num-thread=2", "-b", "4M", "--rt-prio=0", orchard).stderr
    assert f"the runtime is {Path('lib/libcallsight.so').resolve()}" in err
    assert graph() == graph("-d", "plain")
