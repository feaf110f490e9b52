"""The scheduler's events, which are recorded by default. The machine may pre-empt a thread
anywhere, so these tests count sleeps, and look for pre-emptions only where they force one."""
import json
import os
import re
import signal
import time
from pathlib import Path

import pytest

from harness import CALLSIGHT, as_uftrace, callsight, counts, debian_uftrace, need, run, table
from injected import children
from kernel_lab import (PREEMPTION, SLEEP, WAIT, WITH_EVENTS, as_nobody, ending, need_scheduler,
                        paths, record)
from waiting import wait_until

CPUS = sorted(os.sched_getaffinity(0))


@pytest.fixture
def visits(build):
    need_scheduler()
    return build("kernel_visits.c", "-pg")


@pytest.mark.parametrize("options", [[], ["--clock=mono_raw"], ["--clock=boot"], ["--keep-pid"],
                                     ["--clock=realtime"], ["-A", "step@arg1"], ["-t", "1ns"],
                                     ["--compress"]])
def test_each_sleep_is_in_the_call_that_slept(visits, options):
    record(*options, visits, "naps", 8)
    assert paths("-N", "step")["main", "nap", "usleep", SLEEP] == 8
    assert counts()["step"] == 160000


def test_a_time_namespace_shifts_both_clocks(visits):
    shifted = [need("unshare"), "--time", "--monotonic=5000"]
    if run(*shifted, "true", status=None).returncode:
        pytest.skip("no time namespace can be made here")
    run(*shifted, CALLSIGHT, "record", visits, env=WITH_EVENTS)
    assert paths()["main", "nap", "usleep", SLEEP] == 1


def test_times_count_from_the_first_call_and_not_from_the_exec(visits):
    record(visits)
    lines = callsight("replay", "--event-full", "-f", "elapsed").stdout.splitlines()[1:]
    calls = [line for line in lines if "linux:" not in line]
    assert "linux:task-name" in lines[0] and re.match(r" *(0\.000 us )?\| __monstartup", calls[0])
    profile, *_ = json.loads(callsight("dump", "--format=speedscope").stdout)["profiles"]
    assert profile["events"][0]["at"] == 0
    assert "__monstartup" in callsight("replay", "-r", "~1ns").stdout
    assert "__monstartup" in callsight("live", "-r", "~1ns", visits, env=WITH_EVENTS).stdout


def test_estimated_returns_leave_a_sleep_whole(visits):
    record("-e", visits, "naps", 3)
    assert counts()[SLEEP] >= 3 and counts()["step"] == 60000


def test_replay_is_uftraces(visits):
    def lines(command):
        record(visits, "family", command=command)
        text = command("replay", "--no-sched-preempt", "-f", "tid", "-F", "helper").stdout
        return {path for path in paths(text=text) if path[-1] != SLEEP or "usleep" in path}

    theirs = lines(debian_uftrace)
    run("rm", "-r", "uftrace.data")
    assert lines(as_uftrace) == theirs
    assert ("helper", "prctl", 'linux:task-name (comm="helper")') in theirs


def test_threads_children_and_names(visits):
    record(visits, "family")
    assert ending(paths(), "nap", "usleep", SLEEP) == 2
    assert "helper" in callsight("report", "--task").stdout
    outer = paths("--event-full")
    assert outer["linux:task-new",] == 2 and outer["linux:task-exit",] == 3
    assert not any(path[0].startswith("linux:") for path in paths())
    assert "linux:cpu" not in callsight("dump", "--event-full").stdout


def test_a_sleep_outside_every_call_is_shown_if_asked_for(visits):
    record("-F", "step", visits, "naps", 3)
    assert paths("--event-full")[SLEEP,] >= 3 and not paths()[SLEEP,]
    assert counts("--event-full")[SLEEP] >= counts().get(SLEEP, 0) + 3


def test_preemption_and_the_options_that_hide_it(visits):
    def kinds(*options):
        return {SLEEP, PREEMPTION} & set(counts(*options))

    record(visits, "compete", CPUS[0])
    assert any(path[1:2] == ("compete",) and path[-1] == PREEMPTION for path in paths())
    assert kinds("--no-sched-preempt") == {SLEEP}
    assert kinds("--no-sched") == kinds("--no-event") == set()
    assert kinds("-N", SLEEP) == {PREEMPTION}
    assert kinds("-N", "l.*e") == {SLEEP, PREEMPTION}
    assert "linux:" not in callsight("graph", "--no-sched").stdout
    for options, expected in [(["--no-sched-preempt"], {SLEEP}), (["--no-sched"], set()),
                              (["--no-event"], set()), (["-E", "no:such"], set()),
                              (["--no-event", "-E", SLEEP], {SLEEP, PREEMPTION})]:
        record(*options, visits, "compete", CPUS[0])
        assert kinds() == expected, options


def test_the_variable_turns_off_only_the_default(visits):
    assert "linux:" not in callsight(visits).stdout
    assert f"/* {SLEEP} */" in callsight("--no-event", "-E", SLEEP, visits).stdout


def test_offcpu_is_the_time_of_the_events_inside(visits):
    record(visits, "deep")
    rows = table("-f", "total,self,offcpu")
    away = sum(rows[name]["Total time"] for name in (SLEEP, PREEMPTION) if name in rows)
    outermost = ["__monstartup", "__cxa_atexit", "main"]
    assert sum(rows[name]["Off CPU"] for name in outermost) == away > 0
    inside = table("-F", "descend")
    assert rows["descend"]["Off CPU"] == sum(row["Total time"] for name, row in inside.items()
                                             if name in (SLEEP, PREEMPTION))
    for hiding in ["--no-sched"], ["-D", 1], ["-N", "nap"]:
        assert table("-f", "offcpu", *hiding)["main"]["Off CPU"] == rows["main"]["Off CPU"]
    away += rows[WAIT]["Total time"] if WAIT in rows else 0
    for order in [], ["-D", 99]:
        task, = table("--task", "-f", "+offcpu", *order).values()
        assert task["Total time"] - task["Self time"] == task["Off CPU"] == away
    total, own = (float(number) * {"us": 1, "ms": 1e3, " s": 1e6}[unit] for number, unit in
                  re.findall(r"([\d.]+) (.s) ", callsight("graph", "--task").stdout))
    assert total - own >= 0.99 * away / 1e3


@pytest.mark.parametrize("options", [[], ["-F", "at_.*"], ["-F", "at_.*", "-t", "1ns"]])
def test_the_cpus_that_a_function_ran_on(visits, options):
    if len(CPUS) < 2 or CPUS[1] > 31:
        pytest.skip("this needs two of the first 32 CPUs")
    first, second = CPUS[:2]
    record(*options, visits, "move", first, second)
    rows = table("-f", "cpu-count,cpu-mask,cpu-list")
    for name, cpu in ("at_first", first), ("at_second", second):
        assert rows[name] == {"CPU Count": 1, "CPU MASK": f"{1 << cpu:08x}", "CPU LIST": str(cpu)}
    assert f"      1      {1 << first:08x}  {first:^8}  at_first" in callsight(
        "report", "-f", "cpu-count,cpu-mask,cpu-list").stdout
    if not options and CPUS == [0, 1]:
        report = json.loads(callsight("report", "--format=json", "-f", "cpu-count,cpu-list").stdout)
        assert {"name": "main", "cpu-count": 2, "cpu-list": "0-1"} in report["rows"]


def test_a_trace_without_them_says_so(visits):
    record("--no-event", visits)
    assert "has no scheduler events" in callsight("report", "-f", "offcpu").stderr
    assert callsight("report", "-f", "all").stderr == ""


def test_a_script_gets_them_as_events(visits):
    Path("s.py").write_text("def uftrace_entry(c): print('call', c['name'])\n"
                            "def uftrace_event(c): print(c['name'], c['address'])\n")
    seen = record("--no-sched-preempt", "-S", "s.py", visits).stdout
    for text in seen, callsight("script", "-S", "s.py").stdout:
        assert "call usleep\nlinux:sched-out 200002\nlinux:sched-in 200001\n" in text
        assert "call linux" not in text and "linux:cpu" not in text


def test_a_crash_lists_only_the_programs_calls(visits):
    said = record(visits, "crash", status=139).stderr
    assert re.findall(r"\[\d\] (.*)", said) == ["touch", "main"]
    assert paths()["main", "touch", "linux:task-exit"] == 1


def test_any_user_gets_them_where_the_kernel_allows(visits):
    allowed = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2
    result = as_nobody(visits)
    assert (SLEEP in result.stdout) == allowed and "nap()" in result.stdout
    assert result.stderr == ""


def test_a_sleep_is_no_call_that_is_too_deep_or_has_grown(visits):
    assert record("--max-stack=3", visits).stderr == ""
    record("-d", "base", "--no-event", visits, "naps", 20)
    record(visits, "naps", 20)
    gate = ["report", "-d", "base", "--diff", "callsight.data", "--fail-above=10%",
            "--fail-floor=60m"]
    assert SLEEP in callsight(*gate).stdout


def test_a_ring_still_knows_the_cpu(visits):
    run(need("taskset"), "-c", CPUS[0], CALLSIGHT, "record", "--ring=1M", visits, "naps", 40,
        env=WITH_EVENTS)
    assert 0 < counts()["step"] < 800000
    assert table("-f", "cpu-list")["step"] == {"CPU LIST": str(CPUS[0])}


@pytest.mark.parametrize("option", ["--no-sched", "--no-event"])
def test_a_view_of_a_summary_can_hide_them(visits, option):
    record("--summary", visits, "naps", 3)
    assert counts()[SLEEP] >= 3
    hidden = table(option)
    assert SLEEP not in hidden and hidden["usleep"]["Self time"] == table()["usleep"]["Total time"]
    assert "linux:" not in callsight("graph", option).stdout


def test_a_process_that_was_attached_to_has_them_in_every_thread(build, scene):
    need_scheduler()
    servant = scene.servant(build("kernel_naps.c", "-pg", "-pthread"))
    recorder = scene.attach(servant.pid, env={**os.environ, **WITH_EVENTS})
    for order, naps in ("main", 2), ("old", 3), ("new", 4):
        servant(order, naps)
    recorder.stop()
    servant.finish()
    assert ending(paths(), "nap", "usleep", SLEEP) == 9


@pytest.mark.parametrize("options", [[], ["--clock=realtime"]])
def test_a_wait_for_the_recorder_is_not_the_programs_sleep(build, scene, options):
    need_scheduler()
    recorder = scene.servant(CALLSIGHT, "record", *options,
                             build("kernel_naps.c", "-pg", "-pthread"),
                             env={**os.environ, **WITH_EVENTS})
    program, = children(recorder.pid)
    os.kill(recorder.pid, signal.SIGSTOP)
    recorder.process.stdin.write(b"load 0\n")
    wait_until(lambda: "futex" in Path(f"/proc/{program}/wchan").read_text())
    time.sleep(0.01)  # a brief wait is not shown
    os.kill(recorder.pid, signal.SIGCONT)
    recorder.answer()
    recorder("main", 2)
    recorder.finish()
    assert ending(paths(), "dlopen", WAIT) and ending(paths(), "nap", "usleep", SLEEP) == 2
    rows = table("-F", "dlopen", "-f", "total,offcpu")
    assert rows["dlopen"]["Off CPU"] == sum(rows[name]["Total time"] for name in rows
                                            if name in (SLEEP, PREEMPTION))
    assert WAIT not in counts("--no-sched-preempt")
