"""Conditions, read=, size=, clear, -W, --signal and extern.dat, and mistakes in any spec."""
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import CALLSIGHT, HOOKS, callsight, counts, events, graph, run


@pytest.fixture(scope="session")
def steps(build):
    return build("values/steps.c", "-g", "-pg")


def numbers_of(name, *options):
    return [int(found) for line in graph(*options)
            for found in re.findall(rf"^ *{name}\((-?\d+)\)", line)]


def points(name, *options):
    """The fields of each event of that name."""
    return [dict(re.findall(r"(\w+)=([-+]?\w+?)(?:KB|ns)?(?= |$)", fields))
            for line in graph(*options) for fields in re.findall(rf"/\* {name} \((.*)\) \*/", line)]


# Keeps every call, but only once it has ended.
HELD_BACK = ["-t", "1000s", "-T", ".@trace"]
NUMBERS = [8, -3, 18, -2000000, 0, 10]


@pytest.mark.parametrize("condition, holds", [
    ("arg1>10", lambda n: n > 10), ("arg1 >= 012", lambda n: n >= 10), ("arg1<0", lambda n: n < 0),
    ("arg1<=-3", lambda n: n <= -3), ("arg1==0x12", lambda n: n == 18),
    ("arg1!=0", lambda n: n != 0), ("arg1&2", lambda n: n & 2), ("arg1/u32>10", lambda n: n < 0 or
                                                                 n > 10),
    ("arg1/i8<-100", lambda n: n == -2000000),
])
def test_a_condition_selects_the_same_calls_at_record_and_at_replay(steps, condition, holds):
    callsight("record", "-a", "-d", "all", steps, *NUMBERS)
    for option, expected in [("-F", [n for n in NUMBERS if holds(n)]),
                             ("-N", [n for n in NUMBERS if not holds(n)])]:
        rule = [option, f"step@if:{condition}"]
        assert numbers_of("count", "-d", "all", *rule) == expected
        assert counts("-d", "all", *rule)["step"] == len(expected)
        for sieved in [], HELD_BACK, ["-r", "0ns~"]:
            callsight("record", "-A", "count", *rule, *sieved, steps, *NUMBERS)
            assert numbers_of("count") == expected and not numbers_of("step"), (option, sieved)


def test_a_condition_leaves_other_actions_alone(steps):
    callsight("record", "--no-libcall", "-A", "step", "-T", "step@notrace,if:arg1==1,depth=1",
              "-N", "count@if:arg1==3", steps, 1, 2)
    assert graph() == ["main() {", "  step(2);", "} /* main */"]
    callsight("record", "-A", "count", "-N", "count@if:arg1==3", steps, 2, 3, 4)
    assert numbers_of("count") == [2, 4]


def test_a_condition_on_an_argument_that_was_not_recorded_holds(steps):
    callsight("record", steps, 1, 2)
    assert counts("-F", "step@if:arg1==1")["count"] == 2


def test_clear_takes_back_earlier_actions(steps):
    callsight("record", steps, 1)
    assert graph("-F", "step", "-F", "step@clear") == graph()
    assert graph("-T", "step@filter,depth=1", "-T", "step@clear=depth") == graph("-F", "step")
    assert graph("-N", "^(step|count)$", "-T", "step@clear") == graph("-N", "count")


def test_size_hides_the_small_functions_under_a_call(steps):
    callsight("record", "--no-libcall", "-d", "all", steps, 100)
    size = next(int(line.split()[1], 16) for line in
                run("nm", "-S", steps).stdout.splitlines()
                if line.endswith(" count"))
    for options, expected in [
        ([f"-Tmain@size={size + 1}"], ["main", "step", "touch"]),
        ([f"-Tmain@size={size}"], ["main", "step", "count", "touch"]),
        ([f"-Tmain@size={size + 1}", "-Tstep@size=1"], ["main", "step", "count", "touch"]),
        ([f"-Z{size + 1}", "-Tstep@size=1"], ["main", "step", "count", "touch"]),
        (["-Tstep@size=10000", "-Ttouch@size=1", "-D2"], ["main", "touch"]),
    ]:
        callsight("record", "--no-libcall", *options, steps, 100)
        for where in [], ["-d", "all", *options]:
            assert [event.name for event in events(*where) if event.opens] == expected, options


@pytest.mark.parametrize("hooks", ["pg", "paired"])
def test_read_measures_a_call(build, hooks):
    program = build("values/steps.c", *HOOKS[hooks])
    callsight("record", "-T", "touch@read=proc/statm,read=page-fault", program, 100, 400)
    page = os.sysconf("SC_PAGE_SIZE") // 1024
    assert [each["vmsize"] for each in points("diff:proc/statm")] == [f"+{100 * page}",
                                                                      f"+{400 * page}"]
    first, second = points("read:proc/statm")
    assert int(second["vmsize"]) - int(first["vmsize"]) == 100 * page
    for pages, faults in zip([100, 400], points("diff:page-fault"), strict=True):
        assert pages <= int(faults["minor"]) < pages + 20
    assert [line.split(" (")[0] for line in graph("-F", "touch", "--no-libcall")[:6]] == [
        "touch() {", "  /* read:proc/statm", "  /* read:page-fault", "  /* diff:proc/statm",
        "  /* diff:page-fault", "} /* touch */"]
    assert not points("read:page-fault", "--no-event") + points("read:page-fault", "-N", "touch")


@pytest.mark.parametrize("name, field", [("task-clock", "time"), ("pmu-cycle", "instructions"),
                                         ("pmu-cache", "refers"), ("pmu-branch", "branch")])
def test_counters_are_read_even_after_the_program_closes_them(steps, name, field):
    result = callsight("record", "-T", f"touch@read={name}", steps, 100, "c", 100)
    assert counts()["touch"] == 2
    if f"read={name} is left out" in result.stderr:
        assert not points(f"read:{name}")
        pytest.skip(f"this machine has no counter for {name}")
    assert [int(each[field]) > 0 for each in points(f"diff:{name}")] == [True, True]


@pytest.mark.parametrize("hooks", ["pg", "paired"])
def test_a_watched_variable_shows_where_it_changed(build, hooks):
    program = build("values/steps.c", *HOOKS[hooks])
    result = callsight("record", "--no-libcall", "-W", "var:total,var:too_large",
                       "-W", "var:absent", program, 8, 0, 18)
    assert graph("-F", "count") == [
        "count() {", "  /* watch:var (total=8) */", "} /* count */", "count();",
        "count() {", "  /* watch:var (total=1a) */", "} /* count */"]
    assert "var:too_large is not watched: it has 9 bytes" in result.stderr
    assert "var:absent matches no variable" in result.stderr


def test_the_watched_cpu_shows_where_it_changed(steps):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("this machine has one CPU")
    moves = callsight("record", "-W", "cpu", steps, "c", 1, "c", 2, "c").stdout.split()
    assert [each["cpu"] for each in points("watch:cpu")][-3:] == moves


@pytest.mark.parametrize("options, expected", [
    (["--signal", "SIGUSR1@trace_off", "--signal", "usr2@trace_on"], [1, 3]),
    (["--signal", "10@trace_on;12@trace_off", "--trace=off"], [2, 4]),
    (["--signal", "SIGUSR1@trace_on", "--signal", "SIGUSR2@finish"], [1, 2]),
])
def test_signals_switch_tracing(steps, options, expected):
    callsight("record", "-A", "step", *options, steps, 1, "-", 2, "+", 3, "-", 4)
    assert numbers_of("step") == expected


def test_a_signal_from_outside_finishes_the_trace_of_a_program_that_waits(steps):
    command = [CALLSIGHT, "record", "--signal", "SIGUSR1@finish", steps, "1", "w"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        assert recorder.stdout.readline() == b"waiting\n"
        recorder.send_signal(signal.SIGUSR1)
        assert recorder.wait(timeout=30) == 0
        assert counts()["step"] == 1
        assert recorder.communicate()[0] == b"done\n"


@pytest.mark.parametrize("name, clock", [
    ("mono", time.CLOCK_MONOTONIC), ("mono_raw", time.CLOCK_MONOTONIC_RAW),
    ("boot", time.CLOCK_BOOTTIME), ("realtime", time.CLOCK_REALTIME)])
def test_times_are_on_the_chosen_clock(steps, name, clock):
    before = time.clock_gettime_ns(clock)
    callsight("record", f"--clock={name}", steps, 1)
    after = time.clock_gettime_ns(clock)
    assert {before < event.time < after for event in events()} == {True}


def test_the_lines_of_extern_dat_appear_at_their_times(steps):
    callsight("record", "--no-libcall", steps, 1)
    seconds, rest = divmod(next(each.time for each in events() if each.name == "step"), 10**9)
    Path("callsight.data/extern.dat").write_text(
        f"# a comment\n\n9999999999999 too large\n{seconds + 99}.5 late\n0.1 early\n"
        f"{seconds}.{rest:09}  in \033 step\n")
    inside = ["main() {", "  step() {", "/* external-data: in \\x1b step */", "    count();",
              "  } /* step */", "} /* main */"]
    assert graph() == inside
    assert graph("--event-full") == ["/* external-data: early */", *inside,
                                     "/* external-data: late */"]
    assert "external" not in "".join(graph("--no-event") + graph("-N", "step"))
    assert "skipping lines such as '9999999999999 too large'" in callsight("replay").stderr


@pytest.mark.parametrize("option, spec, cause", [
    ("-A", "f@arg1/▸q", "the format is unknown"),
    ("-A", "f@arg1/i▸12", "no integer has 12 bits"),
    ("-A", "f@arg▸/s", "the argument number is missing"),
    ("-A", "f@arg1;g@arg2, arg▸107", "107 is out of range"),
    ("-A", "f@arg1%▸rax", "no argument is passed in 'rax'"),
    ("-A", "f@arg1%stack+▸0", "stack offset 0"),
    ("-A", "f@arg1/x32▸z", "'z' is not expected"),
    ("-A", "f@arg1/e▸", "name is missing"),
    ("-A", "f@fparg1/▸s", "fparg takes a size"),
    ("-A", "f@▸agr1/s", "unknown action"),
    ("-A", "f@▸retval", "-A has no use for 'retval'"),
    ("-A", "▸@arg1", "no function is named"),
    ("-R", "f@retval▸%rax", "no choice of place"),
    ("-R", "é▸(@retval", "not a regular expression"),
    ("-T", "f@depth=1▸x", "not valid here"),
    ("-T", "f@time=5▸parsec", "not a time"),
    ("-T", "f@color=▸pink", "unknown color"),
    ("-T", "f@read=▸statm", "unknown reading"),
    ("-T", "f@finish▸=1", "takes no value"),
    ("-T", "f@clear=arg+▸all", "unknown action 'all'"),
    ("-T", "f@depth=1,▸if:arg1>1", "no filter to decide"),
    ("-T", "f▸", "needs an action"),
    ("-F", "f@if:arg▸7>1", "7 is out of range"),
    ("-F", "f@if:▸retval>1", "tests an integer argument"),
    ("-F", "f@if:arg1▸=1", "a comparison is expected"),
    ("-N", "f@if:arg1 > ▸ten", "a number of up to 64 bits"),
    ("-N", "f@if:arg1>1▸.5", "'.5' is not expected"),
    ("-P", "f▸[", "not a regular expression"),
    ("-U", "f@libfoo▸,depth=1", "not the name of a module"),
    ("-L", "a.c@hide,▸depth=1", "a location has no action"),
    ("-W", "cpu,▸disk", "unknown watch point"),
    ("-W", "var:▸", "no variable is named"),
    ("--signal", "▸SIGNONE@finish", "unknown signal"),
    ("--signal", "▸KILL@finish", "cannot be a trigger"),
    ("--signal", "SIGUSR1@▸depth=1", "a signal has no action"),
])
def test_a_mistake_is_pointed_at_before_the_program_starts(steps, option, spec, cause):
    text = spec.replace("▸", "")
    result = callsight("record", option, text, steps, "c", status=2)
    message, shown, caret, *remedy = result.stderr.splitlines()
    assert cause in message and remedy
    assert (shown, caret) == (f"  {text}", "  " + " " * spec.index("▸") + "^")
    assert not result.stdout and not Path("callsight.data").exists()
