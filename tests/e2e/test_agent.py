"""-g and -p: changing the filters of a recording that runs."""
import contextlib
import os
import socket
import stat
import subprocess
import time
from pathlib import Path

import pytest

from harness import CALLSIGHT, as_uftrace, callsight, counts, graph

ROUND = {"one_round": 1, "quick": 1, "inner": 1, "slow": 1}


class Steered:
    def __init__(self, process):
        self.process = process
        self.pid = int(process.stdout.readline().split()[0])
        self.socket = Path(f"/tmp/uftrace/{self.pid}.socket")

    def round(self, order="r"):
        self.process.stdin.write(order)
        self.process.stdin.flush()
        assert self.process.stdout.readline() == "done\n"

    def send(self, *options, **settings):
        return callsight("-p", self.pid, *options, **settings)


@pytest.fixture
def steered(build):
    @contextlib.contextmanager
    def start(*options, flags=("-pg",)):
        command = [CALLSIGHT, "record", "-g", *options, build("patch/steered.c", "-g", *flags)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              text=True) as process:
            program = Steered(process)
            yield program
            process.communicate(timeout=20)
        assert not program.socket.exists()
    return start


def round_counts():
    return {name: calls for name, calls in counts().items() if name in ROUND}


def times(*rounds):
    return {name: total for name in ROUND if (total := sum(name in each for each in rounds))}


@pytest.mark.parametrize("change, undo, between", [
    (["--trace=off"], ["--trace=on"], []),
    (["-D", "2"], ["-D", "9"], ["one_round"]),
    (["-t", "25ms"], ["-t", "0"], ["one_round", "slow"]),
    (["-F", "quick"], ["-F", "quick@clear"], ["quick", "inner"]),
    (["-N", "quick"], ["-N", "quick@clear"], ["one_round", "slow"]),
    (["-C", "quick"], ["-C", "quick@clear"], ["one_round", "quick"]),
    (["-H", "quick"], ["-T", "quick@clear=hide"], ["one_round", "inner", "slow"]),
    (["-T", "one_round@depth=2"], ["-T", "one_round@clear"], ["one_round", "quick", "slow"]),
    (["--match=glob", "-N", "qu*"], ["-N", "quick@clear"], ["one_round", "slow"]),
], ids=lambda value: " ".join(value))
def test_a_change_holds_from_then_on(steered, change, undo, between):
    with steered() as program:
        program.round()
        assert program.send(*change).stderr == ""
        program.round()
        program.round()
        assert program.send(*undo).stdout == ""
        program.round()
    assert round_counts() == times(ROUND, between, between, ROUND)


@pytest.mark.parametrize("start, change, before", [
    (["--trace=off"], ["--trace=on"], []),
    (["-N", "quick"], ["-N", "quick@clear"], ["one_round", "slow"]),
    (["-H", "inner"], ["-H", "inner@clear"], ["one_round", "quick", "slow"]),
    (["-F", "slow"], ["-F", "main"], ["slow"]),
    (["-D", "1"], ["-D", "4"], []),
], ids=lambda value: " ".join(value))
def test_the_first_filters_can_be_taken_back(steered, start, change, before):
    with steered("-P", ".", *start, flags=()) as program:
        program.round()
        as_uftrace("live", "-p", program.pid, *change)
        program.round()
    assert round_counts() == times(before, ROUND)


def test_a_trigger_that_is_added_switches_other_threads(steered):
    with steered() as program:
        program.send("-T", "helper@trace_off")
        program.round()
        program.round("t")
        program.send("-t", "0")
        program.round()
    assert round_counts() == ROUND


def test_finish(steered):
    with steered() as program:
        program.round()
        program.send("-T", "quick@finish")
        program.round()
        assert program.process.wait(timeout=20) == 0
        program.round()
    assert round_counts() == times(ROUND, ["one_round", "quick"])


def test_a_backtrace_trigger(steered):
    with steered() as program:
        program.send("-T", "inner@backtrace")
        program.round()
    assert "/* [ 2] quick */" in graph()


@pytest.mark.parametrize("flags, options", [(["-pg"], []), ([], ["-P", "."])],
                         ids=["pg", "patched"])
def test_values_can_be_asked_for_and_dropped(steered, flags, options):
    with steered(*options, "-A", "quick@arg1/x", flags=flags) as program:
        for order in ("inner@arg1,retval", "inner@clear=retval;quick@clear",
                      "inner@clear,auto-args", "inner@clear;inner@callsite,read=page-fault",
                      "inner@clear"):
            program.round()
            program.send("-T", order)
        program.round()
    lines = [line.strip() for line in graph("--srcline", "--no-comment")]
    assert [line for line in lines if line.startswith("inner")] == [
        "inner();", "inner(2) = 2;", "inner(3);", "inner(4) = 4;", "inner() {", "inner();"]
    assert [line for line in lines if line.startswith("quick")][:3] == [
        "quick(0x1) {", "quick(0x2) {", "quick() {"]
    text = "\n".join(graph())
    assert text.count("steered.c:17 */") == text.count("diff:page-fault") == 1


def test_a_condition_can_be_added(steered):
    with steered() as program:
        program.send("-N", "quick@if:arg1==2")
        for _ in range(3):
            program.round()
    assert round_counts() == times(ROUND, ["one_round", "slow"], ROUND)


def test_the_socket_is_the_owners_alone(steered):
    with steered("--keep-pid") as program:
        assert program.pid == program.process.pid
        status = program.socket.stat()
        assert stat.S_ISSOCK(status.st_mode) and stat.S_IMODE(status.st_mode) == 0o600
        assert status.st_uid == os.geteuid()


def test_bad_orders_change_nothing(steered):
    with steered() as program:
        assert "regular expression" in program.send("-N", "slow", "-F", "(", status=2).stderr
        assert "nothing to change" in program.send(status=2).stderr
        assert "cannot be changed" in program.send("-P", "slow", status=2).stderr
        assert "matches no traced function" in program.send("-N", "absent").stderr
        for message in (b"", b"hello", b"callsight agent 1\0Nslow\0T@\0", b"callsight agent 1\0Dx",
                        b"callsight agent 1\0Nslow\0?1\0"):
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(str(program.socket))
                client.sendall(message)
                client.shutdown(socket.SHUT_WR)
                assert client.recv(100).startswith(b"e")
        # One that never finishes does not hold up the recording.
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(program.socket))
            time.sleep(0.06)
            program.send("-D", "9")
            program.round()
    assert round_counts() == ROUND


def test_no_agent():
    assert "record with -g" in callsight("-p", os.getpid(), "-D", "1", status=1).stderr
