"""record --ring, its snapshots, and --max-size."""
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import callsight, counts, events, graph, table
from running import need_bpf, short
from service import Service, serve, service, size_of
from waiting import wait_until

DATA = Path("callsight.data")
BOUNDS = pytest.mark.parametrize("bound", ["--ring", "--max-size"])


def snapshots():
    return sorted(path.name for path in DATA.glob("snapshot.*") if path.suffix != ".new")


@BOUNDS
@pytest.mark.parametrize("extra", [[], ["--compress"], ["-A", "tiny@arg1"]], ids=str)
def test_newest_events_are_kept_under_their_callers(build, bound, extra):
    serve("record", bound, "128k", *extra, service(build),
          orders=["request 0", "churn 500000", "request 1"])
    assert 64 << 10 < size_of(DATA) < 150 << 10
    assert bound == "--ring" or size_of(DATA) <= 128 << 10
    lines = graph("--no-args")
    assert lines[:3] == ["main() {", "  serve() {", "    churn() {"]
    assert lines[-1] == "} /* main */"
    found = counts()
    assert found["handle_request"] == 1 and 1000 < found["tiny"] < 500000
    assert callsight("report").stderr == ""


@BOUNDS
def test_what_fits_is_the_whole_trace(orchard, bound):
    callsight("record", "-d", "whole", orchard)
    callsight("record", bound, "1M", orchard)
    assert graph() == graph("-d", "whole")
    assert counts() == counts("-d", "whole")


@BOUNDS
def test_enclosing_calls_have_real_durations_and_sums_cover_what_is_kept(build, bound):
    serve("record", bound, "256k", service(build), orders=["request 100", "churn 500000"])
    found = events()
    assert (found[0].name, found[-1].name) == ("main", "main")
    kept = found[-1].time - found[0].time
    assert found[-1].duration >= kept + 100e6

    rows = table()
    assert rows["main"]["Calls"] == 0 and rows["main"]["Total time"] == kept
    assert sum(row["Self time"] for row in rows.values()) == kept
    # A filter makes the report follow the events in order, where it took each chunk alone.
    assert table("-D", "100") == rows


def test_deep_stack_outlasts_its_entries(build):
    serve("record", "--ring", "64k", service(build), orders=["descend 3000", "die 0"], status=137)
    stack = [event.name for event in events() if event.opens]
    assert stack[:2] == ["main", "serve"] and "<unknown>" not in stack
    assert stack.count("descend") > 100


def test_nothing_is_written_until_asked(build):
    with Service("--ring", "256k", service(build)) as recording:
        recording.do("idler 0", "churn 500000", "request 0")
        assert os.listdir(DATA) == []
        for number, pid in enumerate([recording.program, recording.pid], 1):
            saved = callsight("snapshot", pid).stdout
            assert saved == f"{DATA.resolve()}/snapshot.{number}\n"
        recording.do("request 0")
        recording.finish()
    first = DATA / "snapshot.1"
    assert counts("-d", first)["handle_request"] == 1 and counts()["handle_request"] == 2
    replayed = callsight("replay", "-d", first)
    assert replayed.stderr == ""
    # A thread that has no event left in the ring is still shown where it waits.
    assert re.search(r"\[1\] pause\n\[0\] idle\n", replayed.stdout)
    assert re.search(r"\[1\] \w*scanf\n\[0\] main\n", replayed.stdout)


def test_snapshot_shows_the_calls_that_a_time_filter_holds_back(build):
    with Service("--ring", "64k", "-t", "60m", service(build)) as recording:
        recording.do("idler 0", "request 0")
        callsight("snapshot", recording.program)
        recording.finish()
    assert {"main", "idle"} <= set(counts("-d", DATA / "snapshot.1"))


def test_slow_call_is_saved_however_soon_the_ring_turns_over(build):
    slow = ["request 300", "churn 1000000"]
    result = serve("record", "--ring", "64k", "-T", "handle_request@slower=300ms,snapshot",
                   service(build), orders=["request 0", "churn 100000", *slow, "request 0", *slow])
    assert snapshots() == ["snapshot.1", "snapshot.2"]
    assert len(re.findall(r"saved .*: handle_request took \d+\.\d+ ms", result.stderr)) == 2
    for name in snapshots():
        assert table("-d", DATA / name)["handle_request"]["Total time"] >= 300e6
        assert size_of(DATA / name) < 80 << 10
        assert "handle_request took" in callsight("info", "-d", DATA / name).stdout
    assert "handle_request" not in counts()


def test_snapshots_are_capped_until_one_is_moved_away(build):
    with Service("--ring", "64k", "--max-snapshots", 2, "-T", "handle_request@snapshot",
                 service(build)) as recording:
        recording.do(*["request 0"] * 5)
        wait_until(lambda: len(snapshots()) == 2)
        assert "holds 2 snapshots" in callsight("snapshot", recording.program, status=1).stderr
        shutil.move(DATA / "snapshot.1", "kept")
        wait_until(lambda: callsight("snapshot", recording.program, status=None).returncode == 0)
        _, err = recording.finish()
    assert snapshots() == ["snapshot.2", "snapshot.3"]
    assert "3 snapshots were not taken" in err
    assert counts()["handle_request"] == 5


def test_crash_of_program_and_of_child_are_saved(build):
    with Service("--ring", "64k", service(build)) as recording:
        recording.do("churn 100000", "child 0")
        wait_until(snapshots)
        recording.do("churn 100000")
        recording.tell("die 0")
        _, err = recording.finish(137)
    assert re.search(r"snapshot.1: process \d+ died", err)
    for directory in (DATA, DATA / "snapshot.1"):
        assert "[2] doomed\n[1] serve\n[0] main" in callsight("replay", "-d", directory).stdout


def test_every_thread_is_in_the_snapshot_of_a_crash(build):
    serve("record", "--ring", "16k", service(build), orders=["spinner 0"] * 4 + ["die 0"],
          status=137)
    stacks = callsight("replay").stdout.split("task: ")[1:]
    assert [stack.split()[-1] for stack in stacks] == ["main"] + ["spin"] * 4
    assert "[2] doomed" in stacks[0]


@BOUNDS
@pytest.mark.parametrize("ending, status", [("die 0", 137), ("request 0", 0)])
def test_threads_that_hand_in_together_keep_their_last_calls(build, bound, ending, status):
    with Service(bound, "32k", service(build)) as recording:
        recording.do("request 0")
        # So it finds all events at once, of which each thread has more than half the ring.
        recording.send_signal(signal.SIGSTOP)
        recording.do(*["worker 0"] * 4)
        recording.tell(ending)
        recording.send_signal(signal.SIGCONT)
        recording.finish(status)
    assert counts()["last_words"] == 4


def test_snapshots_move_and_go_with_their_trace(build, orchard):
    with Service("--ring", "64k", service(build)) as recording:
        callsight("snapshot", recording.program)
        recording.kill()
        recording.communicate()
    callsight("record", orchard)
    assert "main" in counts("-d", "callsight.data.old/snapshot.1")
    Path("callsight.data.old/snapshot.1/mine").touch()
    assert "no part of a trace" in callsight("record", orchard, status=1).stderr
    Path("callsight.data.old/snapshot.1/mine").unlink()
    callsight("record", orchard)
    assert not Path("callsight.data.old/snapshot.1").exists()


def test_threads_that_are_gone_are_forgotten(build):
    with Service("--ring", "32k", service(build)) as recording:
        for _ in range(8):
            recording.do("threads 400")
            callsight("snapshot", recording.program)
        recording.finish()
    assert size_of(DATA) < size_of(DATA / "snapshot.3") * 1.3
    listed = int(re.search(r"number of tasks *: (\d+)", callsight("info").stdout)[1])
    assert 0 < listed - counts()["brief"] < 5 and listed < 1000


def test_max_size_holds_while_it_runs_and_after_a_kill(build):
    with Service("--max-size", "256k", service(build)) as recording:
        for _ in range(5):
            recording.tell("churn 1000000")
            assert "damaged" not in callsight("report").stderr
            recording.stall()
            assert size_of(DATA) <= 256 << 10
            recording.send_signal(signal.SIGCONT)
        recording.tell("request 0")
        wait_until(lambda: "handle_request" in counts())
        recording.kill()
        recording.communicate()
    assert graph()[0] == "main() {"
    assert "did not finish" in callsight("report").stderr


@pytest.mark.parametrize("words, message", [
    ("record --ring 1k PROGRAM", "at least 16k"),
    ("record --ring much PROGRAM", "--ring"),
    ("record --ring 1M --max-size 1M PROGRAM", "cannot go together"),
    ("record --ring 1M --summary PROGRAM", "cannot go together"),
    ("record --max-snapshots 3 PROGRAM", "without --ring"),
    ("record -T main@snapshot PROGRAM", "--ring"),
    ("record --ring 1M -T main@slower=1ms PROGRAM", "slower=TIME,snapshot"),
    ("record --ring 1M -T main@slower=soon,snapshot PROGRAM", "soon"),
    ("snapshot", "one process"),
    ("snapshot me", "'me'"),
])
def test_bad_command_lines(orchard, words, message):
    result = callsight(*(orchard if word == "PROGRAM" else word for word in words.split()),
                       status=2)
    assert message in result.stderr and not DATA.exists()


def test_snapshot_of_a_recording_with_no_ring(build):
    with Service(service(build)) as recording:
        assert "with --ring" in callsight("snapshot", recording.program, status=1).stderr
        recording.finish()


def test_running_process_through_probes(stage):
    need_bpf()
    target = stage.target("python")
    tracer = stage.trace("record", "--attach", target.pid, "--via=bpf", "--ring", "128k")
    target.play("threads")
    callsight("snapshot", target.pid)
    tracer.finish()
    found = {short(name): calls for name, calls in counts("-d", DATA / "snapshot.1").items()}
    assert 1000 < found["leaf"] < 40000 and "threads" in found
