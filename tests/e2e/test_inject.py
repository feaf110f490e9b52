"""record --attach on native code: what is recorded, and what becomes of the process."""
import os
import random
import re
import signal
import time

import pytest

from harness import CALLSIGHT, HOOKS, callsight, counts, events
from injected import changed_code, children, has_pool, mappings
from waiting import wait_until

EVERYTHING = ["-P", ".", "-P", ".@plugin"]


@pytest.fixture
def start(scene, build):
    plugin = build("attach/plugin.c", "-O2", "-shared", "-fPIC", name="plugin.so")
    return lambda *flags: scene.servant(build("attach/servant.c", "-O2", "-pthread", *flags),
                                        plugin)


@pytest.fixture
def attach(scene):
    return scene.attach


def worked(*arguments):
    found = counts(*arguments)
    return [found.get(name, 0) for name in ("work", "branch", "leaf")]


@pytest.mark.parametrize("flags, options", [
    ([], ["-P", "."]), (["-no-pie", "-fno-plt"], ["-P", "^(work|branch|leaf)$"]),
    *((flags, []) for flags in HOOKS.values()), (["-static"], ["-P", "."]),
    (["-static", "-pg"], [])], ids=str)
def test_counts_are_exact_in_each_of_several_recordings(start, attach, flags, options):
    servant = start(*flags)
    for calls in 100, 7:
        servant("work", 50)
        recorder = attach(servant.pid, *options)
        assert changed_code(servant.pid)
        servant("work", calls)
        assert "ptrace" in recorder.stop().said
        assert worked() == [1, calls, 2 * calls]
        # A static program is its own unwinder.
        assert "-static" in flags or not changed_code(servant.pid)
        assert not has_pool(servant.pid)
    servant("work", 50)
    servant.finish()


def test_duration_ends_it(start, scene):
    servant = start()
    servant("busy")
    scene.attach(servant.pid, "-P", "descend", "--duration", "100ms").wait()
    assert not changed_code(servant.pid)
    servant.finish()


def test_the_end_of_the_process_ends_it(start, attach):
    servant = start()
    recorder = attach(servant.pid, "-P", ".")
    servant("work", 3)
    servant.finish()
    assert "killed" not in recorder.wait().said
    assert worked() == [1, 3, 6]


def test_exec_ends_it(start, attach):
    servant = start()
    recorder = attach(servant.pid, "-P", ".")
    servant.process.stdin.write(b"exec 0\n")
    recorder.wait()
    assert counts()["execlp"] == 1
    servant.finish()


def test_live_with_filters_and_values(start, attach):
    servant = start("-g")
    recorder = attach(servant.pid, "-P", ".", "-F", "branch", "-A", "leaf@arg1", "-R", "branch",
                      "-f", "none", command="live")
    servant("work", 1)
    servant("thread", 1)
    call = ["branch() {", "  leaf(0);", "  leaf(1);", "} = 5; /* branch */"]
    assert recorder.stop().printed.splitlines() == call * 2


def test_new_threads_libraries_and_children(start, attach):
    servant = start()
    recorder = attach(servant.pid, *EVERYTHING)
    # Each gets the stack, and the control block, of the one before.
    for _ in range(5):
        servant("thread", 2)
    servant("load", 1)
    servant("load", 2)
    child = servant("fork", 4)
    assert changed_code(child)
    recorder.stop()
    assert worked() == [6, 14, 28] and counts()["plugin_inner"] == 2
    assert len({event.tid for event in events() if event.name == "work"}) == 6
    # The child's calls are inside those that were open at the fork.
    assert min(event.depth for event in events() if (event.tid, event.name) == (child, "work")) > 0
    assert not changed_code(child) and not has_pool(child)
    servant("reap")
    servant("load", 3)
    servant.finish()


@pytest.mark.parametrize("order", [("spin", 0), ("hold", 0), ("hold", 1)],
                         ids=["thread", "signal frame", "signal frame on its own stack"])
def test_standing_inside_the_patched_bytes(start, attach, order):
    servant = start()
    servant(*order)
    recorder = attach(servant.pid, "-P", "spin")
    assert "servant" in changed_code(servant.pid)
    servant("join")
    servant(*order if order[0] == "spin" else ("work", 1))
    recorder.stop()
    servant.finish()


@pytest.mark.parametrize("flags, options", [([], ["-P", "."]), (["-pg"], [])], ids=str)
def test_calls_in_flight_return_during_a_later_recording(start, attach, flags, options):
    servant = start(*flags)
    recorder = attach(servant.pid, *options)
    servant("enter", 300)
    recorder.stop()
    assert counts()["wait_at_gate"] == 300 and not changed_code(servant.pid)
    recorder = attach(servant.pid, *options)
    servant("release", 300)
    recorder.stop()
    assert worked() == [300, 300, 600] and "wait_at_gate" not in counts()
    servant.finish()


@pytest.mark.parametrize("flags", [[], ["-static-libgcc", "-static-libstdc++"], ["-static"]],
                         ids=str)
def test_exceptions_pass_during_and_after(scene, build, flags):
    thrower = scene.servant(build("attach/thrower.cpp", "-O2", *flags))
    for done in 0, 5:
        recorder = scene.attach(thrower.pid, "-P", "guarded", "-P", "await_line")
        assert [thrower("throw") for _ in range(3)] == [done + 1, done + 2, done + 3]
        recorder.stop()
        assert counts()["guarded"] == 3
        assert [thrower("throw") for _ in range(2)] == [done + 4, done + 5]
    thrower.finish()


def test_a_fiber_is_suspended_from_one_recording_to_the_next(start, attach):
    servant = start()
    for resumed_between in 1, 0, 2, 0:
        for _ in range(resumed_between):
            servant("resume")
        recorder = attach(servant.pid, "-P", ".")
        for _ in range(3):
            servant("resume")
        recorder.stop()
        assert worked() == [3, 3, 6] and counts()["yield"] == 3
    servant.finish()


@pytest.mark.parametrize("flags, options", [([], ["-P", "."]), (["-pg"], [])], ids=str)
def test_hooks_that_a_budget_took_out_are_put_back_too(start, attach, flags, options):
    servant = start(*flags)
    recorder = attach(servant.pid, *options, "--budget", "5%", "--when-full=wait")
    servant("work", 10_000_000)
    recorder.stop()
    leaves, = (calls for name, calls in counts().items() if name.startswith("leaf"))
    assert leaves < 20_000_000 and not changed_code(servant.pid)
    servant.finish()


def test_with_a_flight_recorder_a_summary_and_top(start, attach):
    servant = start()
    for mode in ["--summary"], ["--max-size", "8M"]:
        recorder = attach(servant.pid, "-P", ".", *mode)
        servant("work", 10)
        recorder.stop()
        assert worked() == [1, 10, 20]
    recorder = attach(servant.pid, "-P", ".", command="top")
    servant("work", 10)
    assert "branch" in recorder.stop().printed
    servant.finish()


def test_a_thread_of_the_kernel_in_the_process(start, attach):
    servant = start()
    if servant("ring") < 0:
        pytest.skip("this machine forbids io_uring")
    recorder = attach(servant.pid, "-P", ".")
    servant("work", 1)
    recorder.stop()
    assert worked() == [1, 1, 2] and not changed_code(servant.pid)
    servant.finish()


def memory_held(pid):
    """The size of generated code."""
    found = [(end - start, permissions) for start, end, permissions, _, path in mappings(pid)
             if not path]
    return sum(size for size, permissions in found if "x" in permissions)


def private_kilobytes(pid):
    with open(f"/proc/{pid}/status") as status:
        return int(re.search(r"RssAnon:\s*(\d+)", status.read())[1])


@pytest.mark.parametrize("rounds", [6, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize("flags", [[], ["-pg"]], ids=str)
def test_rounds_on_a_busy_program(start, attach, flags, rounds):
    servant = start(*flags)
    # gprof's timer interrupts system calls by itself.
    servant("busy", int("-pg" in flags))
    held = []
    for round in range(rounds):
        recorder = attach(servant.pid, *EVERYTHING, *(["-P", ".@libc"] if round % 3 == 2 else []))
        servant("advance", 300)
        recorder.stop()
        assert counts()["halve"] >= 290
        held.append((memory_held(servant.pid), private_kilobytes(servant.pid)))
    assert not changed_code(servant.pid)
    servant.finish()
    # What a thread still stood in at the end of one round is freed in a later one.
    if rounds > 100:
        for early, late in zip(map(max, zip(*held[:50])), map(min, zip(*held[-20:]))):
            assert late <= early + 256


@pytest.mark.parametrize("rounds", [5, pytest.param(100, marks=pytest.mark.slow)])
def test_a_recorder_killed_at_any_moment(start, scene, rounds):
    servant = start()
    servant("busy")
    chance = random.Random(rounds)
    for _ in range(rounds):
        recorder = scene.recorder(CALLSIGHT, "record", "--attach", servant.pid, *EVERYTHING,
                                  "--duration", "10ms")
        time.sleep(chance.uniform(0, 0.08))
        os.killpg(recorder.process.pid, signal.SIGKILL)
        # The helper has the pipe too.
        recorder.process.communicate()
        servant("advance", 100)
        assert not changed_code(servant.pid)
    servant.finish()


def test_the_recorder_and_its_helper_killed(start, attach):
    servant = start()
    servant("busy")
    recorder = attach(servant.pid, *EVERYTHING)
    os.kill(recorder.process.pid, signal.SIGSTOP)
    for pid in *children(recorder.process.pid), recorder.process.pid:
        os.kill(pid, signal.SIGKILL)
    recorder.process.communicate()
    servant("advance", 20000)
    servant("load", 1)
    assert not has_pool(servant.pid)
    servant("join")
    recorder = attach(servant.pid, "-P", ".")
    servant("work", 5)
    recorder.stop()
    assert worked() == [1, 5, 10] and not changed_code(servant.pid)
    servant.finish()


def test_the_helper_killed(start, attach):
    servant = start()
    recorder = attach(servant.pid, "-P", ".")
    os.kill(children(recorder.process.pid)[0], signal.SIGKILL)
    recorder.wait()
    assert not changed_code(servant.pid)
    servant.finish()


def test_a_stalled_recorder_stalls_nothing(start, attach):
    servant = start()
    recorder = attach(servant.pid, *EVERYTHING)
    os.kill(recorder.process.pid, signal.SIGSTOP)
    servant("work", 3_000_000)
    servant("load", 1)
    servant("load", 1)
    os.kill(recorder.process.pid, signal.SIGCONT)
    said = recorder.stop().said
    assert "too slow to answer" in said
    lost = int(re.search(r"(\d+) calls were lost", said)[1])
    assert 9_000_000 < lost + sum(counts().values()) < 9_000_100
    servant.finish()


def test_a_stopped_process_stays_stopped(start, attach):
    def state():
        with open(f"/proc/{servant.pid}/stat") as stat:
            return stat.read().rsplit(")")[-1].split()[0]

    servant = start()
    os.kill(servant.pid, signal.SIGSTOP)
    wait_until(lambda: state() == "T")
    recorder = attach(servant.pid, "-P", ".")
    wait_until(lambda: state() == "T")
    os.kill(servant.pid, signal.SIGCONT)
    servant("work", 2)
    recorder.stop()
    assert worked() == [1, 2, 4]
    servant.finish()


@pytest.mark.parametrize("options, complaint", [
    ([], "has no tracing hooks"), (["-P", ".", "--via=bpf"], "-P or -U cannot go with --via=bpf"),
    (["-P", ".", "--keep-pid"], "cannot go with --attach"),
    (["-P", ".", "--syscalls"], "counts its system calls with probes"),
    (["-P", ".", "--signal", "SIGUSR1@finish"], "--signal cannot go with --attach")])
def test_what_cannot_be_done(start, options, complaint):
    servant = start()
    before = list(mappings(servant.pid))
    result = callsight("record", "--attach", servant.pid, *options, status=None)
    assert result.returncode and complaint in result.stderr
    assert list(mappings(servant.pid)) == before and not os.path.exists("callsight.data")
