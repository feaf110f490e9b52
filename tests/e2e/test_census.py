"""calls, flow and objnew on a command and on a trace."""
import collections
import csv
import json
import os
import re
import shutil
import tempfile

import pytest

import trace_files as files
from harness import BUILD, CALLSIGHT, NOBODY, PROGRAMS, callsight, run, table
from kernel_lab import need_tracepoints
from scripted import FIB_15

PYTHON = ["/usr/bin/python3", PROGRAMS / "python" / "scenes.py"]
RUBY = ["ruby", PROGRAMS / "ruby" / "scenes.rb"]


def rows(command, *arguments, **options):
    lines = callsight(command, "--format=csv", "-o", "rows", *arguments, **options)
    assert "warning" not in lines.stderr
    with open("rows") as file:
        return {name: list(map(float, cells)) for name, *cells in list(csv.reader(file))[1:]}


def test_calls_has_the_layout_of_ucalls():
    text = callsight("calls", "-T", "1", "--", *PYTHON, "worker").stdout
    assert re.sub(r"process \d+", "process N", text) == (
        "Tracing calls in process N (language: python)... Ctrl-C to quit.\n\n"
        f"{'METHOD':50} {'# CALLS':>8}\n{'fib':50} {FIB_15:8}\n")
    assert not os.listdir()


def test_the_time_of_recursion_counts_once():
    found = rows("calls", "-L", "--", *PYTHON, "threads")
    assert found["fib"][0] == 4 * FIB_15 and 0 < found["fib"][1] < found["worker"][1]


def test_a_trace_gives_what_its_report_does():
    callsight("record", *RUBY, "threads")
    assert rows("calls", "-L", "-d", "callsight.data") == {
        name: [row["Calls"], row["Total time"] / 1000] for name, row in table().items()}
    assert rows("calls", "-d", "callsight.data") == rows("calls", "--", *RUBY, "threads")


def test_the_status_is_the_commands():
    assert rows("calls", "--", *PYTHON, "leave", status=5)["leave"] == [1]


def test_a_native_program(orchard):
    callsight("record", orchard)
    assert rows("calls", "--", orchard) == {name: [row["Calls"]] for name, row in table().items()}


def test_tables_at_intervals_miss_nothing():
    code = "import time\ndef step(): time.sleep(0.01)\nfor _ in range(30): step()\nexit(3)"
    command = ["--format=json", "50ms", "--", PYTHON[0], "-c", code]
    tables = callsight("calls", "--repeat", *command, status=3).stdout.splitlines()
    assert len(tables) > 1
    assert sum(row["calls"] for line in tables for row in json.loads(line)["rows"]
               if row["method"] == "step") == 30
    assert len(callsight("calls", *command, status=3).stdout.splitlines()) == 1


def test_system_calls():
    need_tracepoints()
    command = ["--", PYTHON[0], "-c", "import os\nfor _ in range(77): os.getppid()"]
    alone, both = rows("calls", "-S", *command), rows("calls", "-S", "-l", "python", *command)
    assert alone["getppid"] == both["getppid"] == both["posix.getppid"] == [77]
    assert "posix.getppid" not in alone


def test_a_system_call_counts_once_among_the_kernel_s_functions():
    names = ["x64_sys_call", "__x64_sys_read", "ksys_read", "do_sys_poll"]
    nested = [(17 + i, 10) for i in range(len(names))] + [(files.EXIT, 10)] * len(names)
    traced = files.section(files.PROPERTY, "kernel_calls", "functions")
    files.write_trace("deep", [*files.catalog(names, kind=5), traced],
                      [files.chunk(0, 0, 1000, nested)])
    assert rows("calls", "-S", "-d", "deep") == {"read": [1]}


def test_flow_has_the_layout_of_uflow():
    first, heading, *lines = callsight("flow", "-C", "Shape", "-F", "names", "--", *PYTHON,
                                       "names").stdout.splitlines()
    assert re.fullmatch(r"Tracing method calls in python process \d+\.\.\. Ctrl-C to quit.", first)
    assert heading == "CPU PID    TID    TIME(us) METHOD"
    assert [re.fullmatch(r"\d+ +(\d+) +\1 +\d+\.\d{3} (.*)", line)[2] for line in lines[:4]] == [
        "-> Shape.area", "  -> Shape.area.<locals>.inner", "  <- Shape.area.<locals>.inner",
        "<- Shape.area"]


@pytest.mark.parametrize("source", [["--", *RUBY, "threads"], ["-d", "callsight.data"]],
                         ids=["command", "trace"])
def test_flow_is_in_order_and_each_thread_has_its_depth(source):
    callsight("record", *RUBY, "threads")
    lines = callsight("flow", "--format=json", "--no-libcall", *source).stdout.splitlines()
    steps = list(map(json.loads, lines))
    assert [step["time_us"] for step in steps] == sorted(step["time_us"] for step in steps)
    seen = collections.Counter((step["method"], step["event"], step["depth"]) for step in steps)
    assert seen["Object.worker", "entry", 1] == seen["Object.worker", "return", 1] == 4
    assert seen["Object.bounce", "entry", 1] == seen["Object.bounce", "return", 1] == 8


def test_flow_lets_the_program_finish_when_its_reader_leaves():
    code = "def step(): pass\nfor _ in range(200_000): step()\nopen('finished', 'w')"
    run("sh", "-c", '"$0" flow -- "$1" -c "$2" | head -n 3', CALLSIGHT, PYTHON[0], code)
    assert os.path.exists("finished")


@pytest.mark.parametrize("allocator", [[], ["-l:libjemalloc.so.2"]], ids=["glibc", "jemalloc"])
def test_each_block_of_c_counts_once(build, allocator):
    program = build("blocks.cpp", "-O0", "-pthread", "-Wl,--no-as-needed", *allocator)
    expected = {f"block size {size}": [200, 200 * size] for size in range(1001, 1012)}
    assert expected.items() <= rows("objnew", "--", program).items()
    callsight("record", "--allocs", program)
    assert expected.items() <= rows("objnew", "-d", "callsight.data").items()


def test_a_malloc_of_the_programs_own_is_warned_of(build):
    result = callsight("objnew", "--", build("cases/own_malloc.c", "-pg"))
    assert "has a malloc of its own" in result.stderr


def test_a_trace_with_no_allocations_says_how_to_get_them(orchard):
    callsight("record", orchard)
    assert "--allocs" in callsight("objnew", "-d", "callsight.data").stderr


@pytest.mark.parametrize("command", ["calls", "flow", "objnew"])
def test_no_root_is_needed(command):
    if os.geteuid():
        pytest.skip("every other test shows this for a user who is not root")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        for file in CALLSIGHT, *BUILD.glob("libcallsight*.so"), RUBY[1]:
            shutil.copy(file, folder)
        result = run("./callsight", command, "--", "ruby", "scenes.rb", "names", cwd=folder,
                     **NOBODY)
    assert "Shapes::" in result.stdout and not result.stderr


def test_advice_under_one_of_bccs_names_is_a_command_that_exists():
    result = run(BUILD / "compat" / "ucalls", "--", "true", status=1)
    assert "  callsight record -P . true" in result.stderr


@pytest.mark.parametrize("line, message", [
    ("calls -d trace -- ruby", "-d and a command cannot go together"),
    ("calls ruby app.rb", "put -- before it"),
    ("flow 5 -- ruby", "no use for '5'"),
    ("calls soon -- ruby", "INTERVAL"),
    ("objnew -d trace 5", "no use for '5'"),
    ("calls -l cobol -- ruby", "unknown language 'cobol'"),
])
def test_bad_command_lines(line, message):
    assert message in callsight(*line.split(), status=2).stderr
