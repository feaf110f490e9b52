"""The program or the recorder dies, or is told to: what was recorded can be read."""
import fcntl
import os
import re
import signal
import termios
from pathlib import Path

import pytest

from harness import HOOKS, callsight, counts, graph, need
from recording import (Recording, is_waiting_for_recorder, open_calls, segments_of, state_of,
                       workload)
from waiting import read_line, wait_until

KILLED_CHILD = "was killed, or ended without exit() or _exit()"


def assert_whole():
    assert callsight("report").stderr == ""


@pytest.mark.parametrize("name", ["KILL", "SEGV", "ABRT", "BUS", "FPE", "ILL", "TERM", "INT", "HUP",
                                  "QUIT", "PIPE", "ALRM", "USR1", "TRAP", "SYS", "XFSZ", "RTMAX"])
def test_every_call_up_to_a_fatal_signal_is_there(build, name):
    number = getattr(signal, "SIG" + name)

    def take_default_action():
        if number != signal.SIGKILL:
            signal.signal(number, signal.SIG_DFL)

    result = callsight("record", workload(build), "calls=20000", f"raise={int(number)}",
                       status=128 + number, preexec_fn=take_default_action)
    assert f"terminated by signal: {int(number)}" in result.stderr
    assert open_calls(result.stderr) == [["main", "die", "raise"]]
    found = counts()
    assert [found[name] for name in ("main", "work", "leaf", "die")] == [1, 20000, 20000, 1]
    assert f"terminated by signal: {int(number)}" in callsight("info").stdout
    assert_whole()


@pytest.mark.smoke
@pytest.mark.parametrize("hooks", HOOKS)
@pytest.mark.parametrize("where", ["program", "child"])
def test_each_thread_of_a_killed_process_is_listed(build, where, hooks):
    result = callsight("record", "--no-libcall", workload(build, hooks),
                       *(["child=3"] if where == "child" else []), "parked=3", "calls=5",
                       "raise=9", status=0 if where == "child" else 137)
    assert sorted(open_calls(result.stderr)) == [["main", "die"], ["park"], ["park"], ["park"]]
    assert result.stderr.count(KILLED_CHILD) == (where == "child")
    assert counts() == {"main": 1, "park": 3, "work": 3005, "leaf": 3005, "die": 1}


@pytest.mark.parametrize("hooks", HOOKS)
@pytest.mark.parametrize("when_full", ["wait", "drop"])
def test_a_kill_at_any_instruction_loses_no_call(build, hooks, when_full):
    """With drop, the recorder is stalled, so that the kill comes while calls are dropped."""
    tally = Path("tally")
    tally.write_bytes(bytes(8))

    def made():
        return int.from_bytes(tally.read_bytes(), "little")

    with Recording("--no-libcall", f"--when-full={when_full}", workload(build, hooks), "calls=1",
                   "tally=tally") as recording:
        program = recording.ready()
        if when_full == "drop":
            recording.stall()
        goal = made() + (2_500_000 if when_full == "drop" else 1000)
        wait_until(lambda: made() > goal)
        os.kill(program, signal.SIGKILL)
        recording.send_signal(signal.SIGCONT)
        _, err = recording.finish(137)
    lost = int(re.search(r"(\d+) calls were lost", err)[1]) if when_full == "drop" else 0
    # The last work() and its leaf() may have begun, and not be in the tally.
    assert sum(counts().values()) + lost - (3 + 2 * made()) in (0, 1, 2)


def test_a_child_that_outlives_the_program_is_listed(build):
    with Recording("--no-libcall", workload(build), "spawn=2", "parked=1", "pause") as recording:
        lines = read_line(recording.stdout) + read_line(recording.stdout)
        child = int(lines.split("ready")[1].split()[0])
        os.kill(child, signal.SIGKILL)
        recording.wait(120)
        _, err = recording.finish()
    assert f"process {child} (workload) {KILLED_CHILD}" in err
    assert ["park"] in open_calls(err)
    assert counts()["work"] == 1000


@pytest.mark.parametrize("options, steps", [
    (["--no-libcall"], ["_exit"]),
    (["--no-libcall"], ["calls=1"]),
    (["--no-libcall"], ["exec=/bin/true"]),
    ([], ["badexec", "_exit"]),
    ([], ["daemon"]),
    (["--no-libcall"], ["daemon"]),
    (["-T", "park@finish"], ["_exit"]),
])
def test_a_child_that_leaves_is_not_taken_for_killed(build, options, steps):
    result = callsight("record", *options, workload(build), f"child={len(steps) + 2}", "calls=1",
                       "parked=1" if steps != ["daemon"] else "calls=1", *steps)
    assert result.stderr == ""
    assert counts()["work"] >= 1


def test_a_child_that_runs_an_untraced_program_is_not_taken_for_killed(build, tmp_path):
    source = tmp_path / "alone.c"
    source.write_text("int main(void) { return 0; }")
    result = callsight("record", workload(build), "child=1", f"exec={build(source, '-static')}")
    assert KILLED_CHILD not in result.stderr
    assert counts()["execv"] == 1


def test_a_child_that_dies_after_a_failed_exec_is_listed(build):
    result = callsight("record", workload(build), "child=2", "badexec", "raise=6")
    assert open_calls(result.stderr) == [["main", "die", "raise"]]


def test_children_that_die_inside_the_same_calls_are_listed_once(build):
    killed = ["child=3", "parked=2", "calls=7", "raise=9"]
    result = callsight("record", "--no-libcall", workload(build), *killed * 10, "child=1",
                       "overflow", *killed * 10)
    assert result.stderr.count(KILLED_CHILD) == 2
    *first, last = open_calls(result.stderr)
    assert sorted(first) == [["main", "die"], ["park"], ["park"]] and "descend" in last
    assert "19 more processes" in result.stderr
    assert counts()["work"] == 20 * 2007


def test_many_children_that_die_inside_different_calls_are_counted(tmp_path):
    script = tmp_path / "deeper.py"
    script.write_text("import os\n"
                      "def descend(depth):\n"
                      "    descend(depth - 1) if depth else os.kill(os.getpid(), 9)\n"
                      "for depth in range(9):\n"
                      "    os.wait() if os.fork() else descend(depth)\n")
    result = callsight("record", need("/usr/bin/python3"), script)
    assert [calls.count("descend") for calls in open_calls(result.stderr)] == list(range(1, 9))
    assert "1 more process ended" in result.stderr


def test_the_workers_that_a_pool_terminates_are_listed_once(tmp_path):
    script = tmp_path / "pool.py"
    script.write_text("import multiprocessing, threading\n"
                      "def hold():\n"
                      "    barrier.wait()\n"
                      "    threading.Event().wait()\n"
                      "context = multiprocessing.get_context('fork')\n"
                      "barrier = context.Barrier(7)\n"
                      "with context.Pool(6, hold):\n"
                      "    barrier.wait()\n")
    result = callsight("record", "--no-libcall", need("/usr/bin/python3"), script)
    assert result.stderr.count(KILLED_CHILD) == 1 and "5 more processes" in result.stderr
    assert counts()["hold"] == 6


def test_a_stack_overflow_lists_the_innermost_calls(build):
    result = callsight("record", "--no-libcall", workload(build), "overflow", status=139)
    stack, = open_calls(result.stderr)
    found = counts()
    assert len(stack) == 32 and stack[0] == "descend" and "more" in result.stderr
    assert found["descend"] > 1000 and found["descend"] - found["leaf"] in (0, 1)


def test_a_time_filter_keeps_the_calls_open_at_death(build):
    result = callsight("record", "-t", "100s", workload(build), "calls=9", "raise=9", status=137)
    assert open_calls(result.stderr) == [["main", "die", "raise"]]
    assert graph() == ["main() {", "  die() {", "    raise() {"]


@pytest.mark.parametrize("stalled", [False, True])
def test_the_program_outlives_the_recorder(build, stalled):
    """With `stalled`, the program is waiting for a free chunk when the recorder dies."""
    with Recording(workload(build), "calls=1000", "pause", "calls=3000000", "live=4", "forks=4",
                   "child=2", f"exec={workload(build)}", "calls=1") as recording:
        program = recording.ready()
        assert len(segments_of(recording.pid)) == 1
        wait_until(lambda: counts().get("getpid"))
        if stalled:
            recording.stall()
            recording.go_on()
            wait_until(lambda: is_waiting_for_recorder(program))
        recording.kill()
        recording.wait()
        out, err = recording.finish(-signal.SIGKILL)
    assert (out, err) == ("done\ndone\n", "")
    wait_until(lambda: not segments_of(recording.pid))
    found = counts()
    assert [found[name] for name in ("main", "work", "leaf")] == [1, 1000, 1000]
    assert "did not finish" in callsight("report").stderr


def test_a_recorder_killed_at_full_speed_leaves_a_trace(build):
    with Recording(workload(build), "pause", "calls=20000000") as recording:
        recording.ready()
        recording.go_on()
        wait_until(lambda: os.path.getsize("callsight.data/events") > 1 << 20)
        recording.kill()
        out, _ = recording.finish(-signal.SIGKILL)
    found = counts()
    assert out == "done\n"
    assert found["main"] == 1 and found["work"] > 10000 and found["work"] - found["leaf"] in (0, 1)


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "QUIT", "USR1", "USR2", "ALRM"])
def test_a_signal_to_the_recorder_reaches_the_program_once(build, name):
    number = getattr(signal, "SIG" + name)
    with Recording(workload(build), f"count={int(number)}", "await", "calls=5") as recording:
        recording.ready()
        recording.send_signal(number)
        assert recording.finish() == ("1 signals\ndone\n", "")
    assert counts()["on_signal"] == 1 and counts()["work"] == 5
    assert_whole()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_the_program_may_signal_its_own_group(build, number):
    result = callsight("record", workload(build), f"count={int(number)}", f"group={int(number)}",
                       "await")
    assert result.stdout.endswith("\n1 signals\ndone\n")
    assert_whole()


def test_sigterm_ends_the_program_and_leaves_a_whole_trace(build):
    with Recording(workload(build), "calls=100", "forever") as recording:
        recording.ready()
        recording.terminate()
        _, err = recording.finish(128 + signal.SIGTERM)
    assert open_calls(err)[0][0] == "main" and counts()["work"] >= 100
    assert_whole()


def test_sigterm_ends_the_wait_for_a_child_left_behind(build):
    with Recording(workload(build), "pause", "spawn=2", "calls=3", "await") as recording:
        program = recording.ready()
        recording.go_on()
        lines = read_line(recording.stdout) + read_line(recording.stdout)
        child = int(lines.split("ready")[1].split()[0])
        wait_until(lambda: state_of(program) == "X")
        recording.terminate()
        assert recording.wait(120) == 0 and state_of(child) in "RSD"
        os.kill(child, signal.SIGKILL)
    assert counts()["work"] == 3
    assert_whole()


def record_on_terminal(*arguments):
    def take_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    keyboard, terminal = os.openpty()
    recording = Recording(*arguments, stdin=terminal, preexec_fn=take_terminal)
    os.close(terminal)
    return open(keyboard, "wb", buffering=0), recording


@pytest.mark.parametrize("caught", [False, True])
def test_ctrl_c_reaches_the_program_once(build, caught):
    keyboard, recording = record_on_terminal(workload(build), "calls=100",
                                             *(["count=2"] if caught else []), "await")
    with keyboard, recording:
        recording.ready()
        keyboard.write(b"\x03")
        out, err = recording.finish(0 if caught else 130)
    if caught:
        assert (out, err) == ("1 signals\ndone\n", "")
    else:
        assert open_calls(err)[0][0] == "main"
    assert counts()["work"] == 100
    assert_whole()


def test_a_hangup_reaches_the_program(build):
    keyboard, recording = record_on_terminal(workload(build), "calls=100", "await")
    with recording:
        recording.ready()
        keyboard.close()
        recording.finish(128 + signal.SIGHUP)
    assert counts()["work"] == 100
    assert_whole()
