"""The disk is full, or the recorder cannot keep up."""
import os
import re
import resource
import signal

import pytest

from harness import CALLSIGHT, HOOKS, callsight, counts, need_namespace, run
from recording import Recording, is_waiting_for_recorder, workload
from waiting import wait_until

# More calls of work(), at four events each, than the pool holds.
FLOOD = 2_500_000


def limit_files(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def assert_stopped_early(result, reason):
    assert result.stdout == "done\n"
    assert result.stderr.count("warning") == 1
    assert reason in result.stderr and "recording stops here" in result.stderr
    found = counts()
    assert found["main"] == 1 and 10000 < found["work"] < FLOOD
    assert found["work"] - found["leaf"] in (0, 1)
    for command in ("report", "info"):
        warning, = callsight(command).stderr.splitlines()
        assert "stopped early" in warning and reason in warning


@pytest.mark.parametrize("options", [[], ["--compress"]])
def test_a_file_size_limit_stops_only_the_recording(build, options):
    result = callsight("record", *options, workload(build), f"calls={4 * FLOOD}", "forks=2",
                       status=1, preexec_fn=limit_files(400_000))
    assert_stopped_early(result, "File too large")


@pytest.mark.parametrize("size", [0, 10, 100, 1000])
def test_a_tiny_file_size_limit_is_reported(build, size):
    result = callsight("record", workload(build), "calls=100000", status=1,
                       preexec_fn=limit_files(size))
    assert "File too large" in result.stderr
    assert result.stdout == ("done\n" if size > 16 else "")
    if size > 16:
        assert "incomplete" in callsight("report").stderr
    callsight("record", workload(build), "calls=5")
    assert counts()["work"] == 5


def test_a_full_disk_stops_only_the_recording(build):
    """The long command line leaves too little room in the last page of the meta file."""
    os.mkdir("disk")
    unshare = need_namespace("--mount")
    if run(*unshare, "mount", "-t", "tmpfs", "none", "disk", status=None).returncode:
        pytest.skip("this machine refuses to mount a tmpfs")

    def record(padding):
        return run(*unshare, "sh", "-c", """
            mount -t tmpfs -o size=512k none disk || exit 99
            "$@"; status=$?
            rm -rf callsight.data; cp -r disk/trace callsight.data; exit $status
            """, "sh", CALLSIGHT, "record", "-d", "disk/trace", workload(build),
                   f"calls={'0' * padding}{FLOOD}", status=1)

    assert_stopped_early(record(0), "No space left on device")
    used = (open("callsight.data/meta", "rb").read().index(b"stopped\0") - 16) % 4096
    assert_stopped_early(record((4096 - used - 30) % 4096), "No space left on device")


def test_a_stalled_recorder_holds_the_program_and_drops_nothing(build):
    with Recording(workload(build), "pause", f"calls={FLOOD}", "live=8") as recording:
        program = recording.ready()
        recording.stall()
        recording.go_on()
        wait_until(lambda: is_waiting_for_recorder(program))
        recording.send_signal(signal.SIGCONT)
        assert recording.finish() == ("done\n", "")
    found = counts()
    assert found["work"] == found["leaf"] == FLOOD + 80
    assert "lost" not in callsight("info").stdout


def record_dropping(program, steps, last_steps, status=0):
    """The recorder is stalled during `steps`. Returns the calls recorded, and those lost."""
    with Recording("--when-full=drop", "--no-libcall", program, "calls=1", "pause", *steps,
                   "pause", *last_steps) as recording:
        recording.ready()
        recording.stall()
        recording.go_on()
        recording.ready()
        recording.send_signal(signal.SIGCONT)
        recording.go_on()
        _, err = recording.finish(status)
    lost = int(re.search(r"(\d+) calls were lost", err)[1])
    assert "--when-full=wait" in err
    assert re.search(rf"lost calls +: {lost}\n", callsight("info").stdout)
    assert f" {lost} calls were lost" in callsight("report").stderr
    return sum(counts().values()), lost


@pytest.mark.parametrize("hooks", HOOKS)
def test_dropped_calls_are_counted(build, hooks):
    recorded, lost = record_dropping(workload(build, hooks), [f"calls={FLOOD}"], ["calls=500000"])
    assert lost and recorded + lost == 1 + 2 * (1 + FLOOD + 500000)


@pytest.mark.parametrize("last_step, status, calls",
                         [("calls=0", 0, 0), ("_exit", 0, 0), ("raise=9", 137, 1),
                          ("exec=/bin/true", 0, 0)])
def test_dropped_calls_are_counted_however_the_program_ends(build, last_step, status, calls):
    recorded, lost = record_dropping(workload(build), [f"calls={FLOOD + 7}"], [last_step], status)
    assert recorded + lost == 1 + 2 * (1 + FLOOD + 7) + calls


def test_dropped_calls_of_threads_and_children_are_counted(build):
    steps = [f"calls={FLOOD}", "live=20", "short=50", "parked=2", "child=2", "calls=77", "raise=9",
             "deep=1000"]
    recorded, lost = record_dropping(workload(build), steps, ["forks=3"])
    works = 1 + FLOOD + 200 + 50 + 2000 + 77 + 9
    assert recorded + lost == 1 + 2 * works + 20 + 2 + 1 + 3000


def test_recording_resumes_after_a_loss(build):
    with Recording("--when-full=drop", "--no-libcall", workload(build), "calls=1", "pause",
                   f"calls={FLOOD}", "pause", "calls=1000", "deep=3") as recording:
        recording.ready()
        recording.stall()
        recording.go_on()
        recording.ready()
        recording.send_signal(signal.SIGCONT)
        wait_until(lambda: os.path.getsize("callsight.data/events") > 1 << 20)
        recording.go_on()
        _, err = recording.finish()
    lost = re.search(r"(\d+) calls were lost", err)[1]
    replayed = callsight("replay", "-f", "none", "-H", "work", "-H", "leaf").stdout
    assert f"LOST {lost} calls" in replayed
    assert "\n  descend() {\n    descend() {\n      descend();\n" in replayed
