"""Many threads, processes, frames and functions: exact counts in bounded memory."""
import os
import re
import resource
import sys

import pytest

import trace_files
from harness import CALLSIGHT, callsight, counts, is_sanitized, need_namespace, run, table
from recording import workload

# Any filter makes the report read each thread's events in order.
IN_ORDER = ("-D", "999999999")

# A child's peak starts at the size of its parent, so the parent must be a small one.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def peak_megabytes(*arguments):
    """Of the command or of the program that it runs, whichever is larger."""
    result = run(sys.executable, "-c", MEASURE, CALLSIGHT, *arguments, timeout=600,
                 preexec_fn=allow_deep_stack)
    assert result.stderr == ""
    return int(result.stdout) / 1024


def allow_deep_stack():
    _, most = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (64 << 20 if most < 0 else most, most))


def assert_reports_agree():
    assert table("-f", "all") == table("-f", "all", *IN_ORDER)


@pytest.mark.parametrize("step, tasks, expected", [
    ("live=1000", 1001, {"meet": 1000, "work": 10000, "leaf": 10000}),
    ("short=10000", None, {"work": 10000, "leaf": 10000}),
    ("forks=200", 201, {"work": 600, "leaf": 600}),
    ("deep=100000", 1, {"descend": 100000, "leaf": 200000}),
    pytest.param("short=100000", None, {"work": 100000, "leaf": 100000}, marks=pytest.mark.slow),
    pytest.param("forks=2000", 2001, {"work": 6000, "leaf": 6000}, marks=pytest.mark.slow),
    pytest.param("calls=10000000", 1, {"work": 10000000, "leaf": 10000000},
                 marks=pytest.mark.slow),
], ids=lambda value: value if isinstance(value, str) else "")
def test_counts_are_exact_in_bounded_memory(build, step, tasks, expected):
    """Short threads get the ids of earlier ones, so their number is not checked."""
    peaks = [peak_megabytes("record", "--no-libcall", workload(build), step),
             peak_megabytes("report"), peak_megabytes("report", *IN_ORDER)]
    assert counts() == {"main": 1, **expected}
    assert_reports_agree()
    if tasks:
        assert re.search(rf"number of tasks +: {tasks}\n", callsight("info").stdout)
    if not is_sanitized():
        assert max(peaks) < 128


@pytest.mark.smoke
@pytest.mark.parametrize("options", [[], ["--compress"]])
def test_a_deep_stack_spans_many_chunks(build, options):
    callsight("record", *options, "--no-libcall", workload(build), "deep=100000", "deep=300",
              "deep=70000", preexec_fn=allow_deep_stack)
    assert counts() == {"main": 1, "descend": 170300, "leaf": 340600}
    assert_reports_agree()
    chunks = list(trace_files.sections("callsight.data/events"))
    assert len(chunks) > 25
    assert sum(chunk.size for chunk in chunks) < 8 << 20, "stacks are stored by reference"


@pytest.mark.slow
def test_threads_beyond_the_pool_lose_calls_and_say_so(build):
    if resource.getrlimit(resource.RLIMIT_NPROC)[0] in range(20000):
        pytest.skip("this user may not have 20,000 threads")
    result = callsight("record", "--no-libcall", workload(build), "live=8300", status=None,
                       timeout=300)
    if result.returncode == 90:
        pytest.skip("this machine refuses 8,300 threads")
    lost = int(re.search(r"(\d+) calls were lost", result.stderr)[1])
    assert "threads were alive at once" in result.stderr
    assert sum(counts().values()) + lost == 1 + 8300 * 21


@pytest.mark.parametrize("steps, works", [
    (["calls=100000", "live=10", "forks=10"], 100130),
    (["short=10000"], 10000),
    (["child=2", "calls=5", "raise=9"], 5),
], ids=["busy", "short", "killed"])
def test_a_child_in_its_own_pid_namespace(build, steps, works):
    unshare = need_namespace("--pid", "--fork")[:-2]
    result = run(*unshare, CALLSIGHT, "record", workload(build), "unshare",
                 f"child={len(steps)}", *steps)
    assert (result.stdout, result.stderr) == ("done\n", "")
    assert counts()["work"] == works


@pytest.mark.parametrize("setup", [":", "mount -t proc none /proc", "mount -t tmpfs none /proc"])
def test_a_program_started_in_a_pid_namespace(build, setup):
    """A child with an id that means nothing outside sleeps while the recorder looks for it."""
    unshare = need_namespace("--pid", "--fork", "--mount")
    if run(*unshare, "sh", "-c", setup, status=None).returncode:
        pytest.skip(f"this machine refuses: {setup}")
    run(*unshare[:-3], CALLSIGHT, "record", "--force", "--no-libcall", unshare[0], *unshare[-3:],
        "sh", "-c", setup + '; (sleep 0.5; echo) | "$@"; :', "sh", workload(build), "short=600",
        "child=3", "calls=10", "pause", "calls=100000")
    assert counts() == {"main": 1, "work": 100610, "leaf": 100610}


def test_compression_changes_only_the_size(build):
    steps = ["calls=200000", "live=3", "forks=2"]
    callsight("record", "-d", "plain", workload(build), *steps)
    callsight("record", "-d", "packed", "--compress", workload(build), *steps)
    assert counts("-d", "packed") == counts("-d", "plain")
    assert counts("-d", "packed")["work"] == 200036
    assert os.path.getsize("packed/events") < os.path.getsize("plain/events") * 2 / 3


@pytest.mark.slow
def test_more_functions_than_fit_in_one_operation(build, tmp_path):
    count = 70000
    source = tmp_path / "many.s"
    with open(source, "w") as file:
        for i in range(count):
            file.write(f".type f{i},@function\nf{i}: call __fentry__@PLT\nret\n.size f{i},.-f{i}\n")
        file.write(".globl main\n.type main,@function\nmain: push %rax\n")
        file.writelines(f"call f{i}\n" * (1 + i % 3) for i in range(count))
        file.write("pop %rax\nxor %eax,%eax\nret\n.size main,.-main\n"
                   '.section .note.GNU-stack,"",@progbits\n')
    callsight("record", "--no-libcall", build(source))
    expected = {f"f{i}": 1 + i % 3 for i in range(count)}
    assert counts() == expected
    assert counts(*IN_ORDER) == expected

    names = trace_files.function_names("callsight.data")
    called = [names[function] for chunk in trace_files.sections("callsight.data/events")
              for _, kind, function in trace_files.decode(chunk.payload)[2]
              if kind == trace_files.ENTRY]
    assert called == [name for name, calls in expected.items() for _ in range(calls)]


@pytest.mark.parametrize("filters", [[], ["-F", "descend", "-D", "2"], ["-N", "work"],
                                     ["-t", "2us"]], ids=" ".join)
def test_seeking_to_a_time_range_changes_nothing(build, filters):
    """A trigger with state, even one that never fires, makes the reader start at the start."""
    callsight("record", workload(build), "calls=30000", "parked=2", "deep=20000", "child=1",
              "calls=30000", "calls=30000")
    starts = sorted(trace_files.decode(chunk.payload)[2][0][0]
                    for chunk in trace_files.sections("callsight.data/events"))
    assert len(starts) > 10
    for start in starts[2::5]:
        for first in (start, start + 1, start - 5000):
            window = ("-r", "~".join(f"{time // 10**9}.{time % 10**9:09}"
                                     for time in (first, first + 300_000)), *filters)
            assert table(*window) == table(*window, "-T", "nothing@trace_on")
    window = ("-r", f"{starts[-1] // 10**9}.{starts[-1] % 10**9:09}~", "-D", "3", *filters)
    replayed = callsight("replay", *window).stdout
    assert replayed == callsight("replay", *window, "-T", "nothing@trace_on").stdout
    assert table("-r", "1ms~")["main"]["Calls"] == 1
