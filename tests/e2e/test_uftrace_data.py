"""Every view opens what Debian's uftrace recorded, and shows uftrace's own counts and times."""
import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness import CALLSIGHT, as_uftrace, callsight, counts, debian_uftrace, graph, run, table
from uftrace_peer import assert_same_text, report_rows


def record(options, *program):
    debian_uftrace("record", *shlex.split(options), *program)


def assert_same_report(*options):
    theirs = report_rows(debian_uftrace, *options)
    assert theirs
    for tool in as_uftrace, callsight:
        assert report_rows(tool, *options) == theirs, options


@pytest.mark.parametrize("way", ["jumps", "forks", "execs", "threads", "exits", "sleeps",
                                 "threads execs jumps forks"])
def test_unbalanced_records(wanderer, way):
    record("--no-event", wanderer, *way.split())
    assert_same_report()
    assert_same_report("-f", "total-min,total-max,self-avg,call")
    # uftrace's replay gives no time to a child's returns, and that of the jump to setjmp().
    assert_same_text("replay", *([] if way in ("threads", "exits", "sleeps")
                                 else ["-f", "time,tid"]))


@pytest.mark.parametrize("flags", ["-pg", "-pg -no-pie", "-pg -mfentry -O2",
                                   "-finstrument-functions"])
def test_builds(build, flags):
    record("--no-event", build("orchard.c", *flags.split()))
    assert_same_text("replay", "-f", "duration,time,delta,elapsed,module,task")
    assert_same_report("-f", "total,self,call,size")


def test_filters_and_layouts(orchard):
    record("--no-event", orchard)
    for options in ["-F branch -D 2", "-N tree", "-C pick", "-H tree -D 2", "--no-libcall",
                    "--no-merge", "--libname", "-T branch@depth=1", "-Z 60"]:
        assert_same_text("replay", *options.split())
    assert_same_report("-F", "branch")
    for command in ["graph", "graph branch", "info", "info --task", "report --task"]:
        assert_same_text(*command.split())


@pytest.mark.parametrize("options", ["-F branch", "-D 3", "-e", "-P pick", "-l", "--clock=boot",
                                     "-T branch@finish", "--max-stack=3"])
def test_options_of_record(orchard, options):
    record(f"--no-event {options}", orchard)
    assert_same_report()


def test_switching_on_and_off_keeps_the_real_depths(orchard):
    record("--no-event --disable -T pick@trace_on -T water@trace_off", orchard)
    found = counts()
    assert found["pick"] == report_rows(debian_uftrace)["pick"][-1]
    callsight("record", "-d", "whole", orchard)
    assert {line for line in graph() if "pick" in line} <= set(graph("-d", "whole"))


def test_calls_deeper_than_a_record_can_say(wanderer):
    record("--no-event --max-stack=4000", wanderer, "deep")
    assert counts()["dive"] == 1503
    assert max(len(line) - len(line.lstrip()) for line in graph()) == 2 * 1505


def test_cxx_and_exceptions(build):
    record("--no-event", build("mangled.cpp", "-pg"))
    for options in [], ["--demangle=full"]:
        assert_same_report(*options)
        assert_same_text("replay", *options)
    record("--no-event", build("cases/exc_plain.cpp", "-pg"))
    assert counts() == {name: row[-1] for name, row in report_rows(debian_uftrace).items()}


@pytest.mark.parametrize("options", [
    "-A many@arg2,arg1/x,arg7/i,arg8/s -R many@retval/u", "-A many@arg1%rsi,arg2,arg1%stack+1",
    "-A narrow@arg1/c,arg2/x8,arg3/i16,arg4/u32,arg4/d32%rcx,arg6/u -R narrow@retval/d16",
    "-A reals@fparg1/32,fparg2,fparg1/80%stack+1 -R extended@retval/f80",
    "-A point_at@arg1/p,arg3/p", "-A spill@arg1/t12:point%rdi+rsi,arg3", "-A many -A many@arg2/x",
    "-A many@arg2/x -A ^many", "-A ^m@arg1/x,arg3 -A many@arg1/i32", "-a -A many@arg2/x -F many",
    "--match=glob -A 'n*w@arg2' -R 'ma??@retval'", "-A many@shapes,arg1 -A many@other,arg2",
    "-T many@arg1,retval", "-a -F 'many|copy|nest|spill'",
])
def test_values(build, options):
    record(f"--no-event --no-libcall {options}", build("values/shapes.c", "-g", "-pg"))
    assert re.search(r"\([^)]|= ", assert_same_text("replay"))


def test_known_values_of_libraries(build):
    record("--no-event -a", build("values/library.c", "-w", "-pg", "-fno-builtin"))
    assert "O_" in assert_same_text("replay")


def test_a_result_whose_format_uftrace_forgets_costs_no_call(build):
    program = build("values/library.c", "-w", "-pg", "-fno-builtin")
    record("--no-event -d plain", program)
    record("--no-event -T ^str@retval/s", program)
    assert counts() == counts("-d", "plain")


def test_events(build, wanderer):
    record("--no-event -T touch@read=proc/statm -T count@read=page-fault -W cpu",
           build("values/steps.c", "-g", "-pg"), "100", "c", "2")
    text = assert_same_text("replay")
    assert "read:proc/statm (vmsize=" in text and "watch:cpu" in text
    assert_same_report("--no-event")

    record("-E wanderer:passed", wanderer, "probes")
    stamp = re.search(r"(\S+) \| +probes", callsight("replay", "-f", "time").stdout)[1]
    Path("uftrace.data/extern.dat").write_text(f"{stamp[:-3]}999 a remark\n")
    assert "/* wanderer:passed */" in "".join(graph())
    assert "/* external-data: a remark */" in "".join(graph())
    Path("uftrace.data/extern.dat").unlink()
    assert_same_text("replay")


def test_scheduler_events(wanderer):
    record("", wanderer, "sleeps", "threads")
    if not list(Path("uftrace.data").glob("perf-cpu*.dat")):
        pytest.skip("perf_event_open() is not permitted")
    assert table()["linux:schedule"]["Total time"] > 19e6
    assert_same_report()
    assert_same_text("replay", "-F", "sleeps")


def test_children_with_scheduler_events_have_uftrace_s_counts(wanderer):
    record("", wanderer, "execs", "forks")
    ours, theirs = ({name: row[-1] for name, row in report_rows(tool).items()
                     if not name.startswith("linux:")} for tool in (callsight, debian_uftrace))
    assert ours == theirs and ours["fork"] == 4


def test_libraries_that_take_each_other_s_place(wanderer, plugins):
    record("--no-event", wanderer, *plugins, plugins[0])
    found = counts()
    assert (found["plugin"], found["first_inner"], found["second_inner"]) == (3, 2, 1)
    assert_same_report()


def test_source_lines(build):
    record("--no-event --srcline", build("orchard.c", "-g", "-pg"))
    assert "orchard.c:" in assert_same_text("replay", "--srcline")
    assert set(counts("-L", "orchard.c")) == set(counts("--no-libcall"))


def test_the_time_filter_of_a_recording_holds_in_views(wanderer):
    record("--no-event -t 10ms -T leaf@trace", wanderer, "sleeps")
    assert "leaf" not in counts() and counts()["usleep"] == 1
    assert counts("-t", "0")["leaf"] == 2
    assert_same_report()


def test_names_come_from_the_program_or_another_directory(orchard):
    shutil.copy(orchard, "orchard")
    record("--no-event", "./orchard")
    whole = counts()
    os.mkdir("symbols")
    shutil.move("uftrace.data/orchard.sym", "symbols")
    assert counts() == whole
    os.unlink("orchard")
    assert "orchard.sym is missing" in callsight("report").stderr
    unnamed = counts()
    assert unnamed and all(re.fullmatch("<[0-9a-f]+>", name) for name in unnamed)
    assert counts("--with-syms", "symbols")["pick"] == whole["pick"]


def test_every_view_opens_it_and_writes_nothing(orchard):
    record("-A pick@arg1", orchard)
    Path("count.py").write_text("def uftrace_entry(call):\n    print(call['name'])\n")
    before = {path: path.stat().st_mtime_ns for path in [Path("uftrace.data"),
                                                         *Path("uftrace.data").iterdir()]}
    formats = ["raw", "chrome", "perfetto", "pprof", "speedscope", "svg", "graphviz", "mermaid",
               "csv", "jsonl", "flame-graph --sample-time=1ns"]
    os.mkdir("scratch")
    for line in ["replay", "report", "graph", "info --symbols", "html", "script -S count.py",
                 *(f"dump --format={name}" for name in formats)]:
        result = callsight(*line.split(), *([] if "info" in line or "script" in line
                                            else ["-o", "out"]), env={"TMPDIR": "scratch"})
        assert "warning" not in result.stderr, line
        assert "pprof" in line or b"pick" in (result.stdout.encode() or Path("out").read_bytes())
    assert before == {path: path.stat().st_mtime_ns for path in before}
    assert len(os.listdir("uftrace.data")) == len(before) - 1 and not os.listdir("scratch")
    theirs, ours = (
        [(event["ph"], event["name"]) for event in json.loads(text)["traceEvents"]
         if event["ph"] == "B"]
        for text in (tool("dump", "--chrome", "--no-event").stdout
                     for tool in (debian_uftrace, as_uftrace)))
    assert ours == [event for event in theirs if "linux:" not in event[1]]


def test_an_output_file_never_replaces_a_part_of_it(orchard):
    record("", orchard)
    whole = counts()
    for path in Path("uftrace.data").iterdir():
        assert "part of the trace" in callsight("report", "-o", path, status=2).stderr
    assert counts() == whole


def test_tui(orchard, screen):
    record("--no-event", orchard)
    screen.open().shows(r"\(1\) main")


def test_on_a_machine_where_nothing_can_be_written(orchard):
    record("", orchard)
    script = 'for d in /tmp /var/tmp; do mount --rbind $d $d; mount -o remount,bind,ro $d; done; ' \
             'cd "$PWD"; ! touch uftrace.data/x && exec "$0" report'
    if run("unshare", "-m", "true", status=None).returncode:
        pytest.skip("a mount namespace cannot be made")
    result = run("unshare", "-m", "sh", "-ec", script, CALLSIGHT, env={"TMPDIR": ""})
    assert result.stdout == callsight("report").stdout


def test_diff_between_the_formats(orchard):
    record("--no-event -d theirs", orchard)
    callsight("record", "--no-event", "-d", "ours", "-N", "pick", orchard)
    picks = counts("-d", "theirs")["pick"]
    for base, other, change in ("theirs", "ours", f"-{picks}"), ("ours", "theirs", f"+{picks}"):
        rows = as_uftrace("report", "-d", base, "--diff", other, "-f", "call").stdout
        assert re.search(rf"{re.escape(change)} +pick\n", rows) and re.search(r"\+0 +tree\n", rows)
        assert "pick" in callsight("graph", "-d", base, "--diff", other).stdout
