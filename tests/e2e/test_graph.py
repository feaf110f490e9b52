"""The call tree as text. Its numbers are checked against the events of the same trace."""
import html
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from harness import as_uftrace, callsight, counts, debian_uftrace, events, table
from made_traces import HOSTILE, call, write_calls, write_hostile_names
from recording import workload
from test_against_uftrace import FILTERS, masked
from trace_files import STREAM, section, write_trace

UNITS = {"us": 1, "ms": 10**3, "s": 10**6}
DEEPEST_CHECKED = 20


def nodes(*arguments, command=callsight):
    """For each path of the first graph: its number of calls, and its columns."""
    text = command("graph", *arguments).stdout.split("==\n#")[1].split("\n\n")[0]
    found, stack = {}, []
    for match in re.finditer(r"^(.*?) : ([ |]*?)( \+-)?\((\d+)\) (.*)$", text, re.M):
        columns, indent, branch, calls, name = match.groups()
        width = len(indent) + len(branch or "")
        while branch and stack and stack[-1][0] >= width:
            stack.pop()
        stack.append((width, name))
        if len(stack) < DEEPEST_CHECKED:
            found[tuple(name for _, name in stack)] = int(calls), columns
    return found


def as_shown(nanoseconds):
    unit = next(unit for unit, scale in UNITS.items() if nanoseconds // scale < 10**6)
    whole, part = divmod(nanoseconds // UNITS[unit], 1000)
    return f"{whole:5}.{part:03} {unit:>2}" if nanoseconds else " " * 12


def drawing(*arguments):
    return callsight("graph", "-f", "none", *arguments).stdout.split("==\n")[-1].split("\n")[:-2]


@pytest.mark.smoke
@pytest.mark.parametrize("filters", [[], ["-D", 3], ["-t", "1us"], ["-F", "tick", "-H", "tock"]])
def test_every_field_follows_from_the_events(build, filters):
    callsight("record", "-D", 50, build("uneven.c", "-pg"))
    times, path, in_callees = defaultdict(list), ["uneven"], [0]
    for event in events(*filters):
        if event.opens:
            path.append(event.name)
            in_callees.append(0)
            continue
        if len(path) < DEEPEST_CHECKED:
            times[tuple(path)].append((event.duration, event.duration - in_callees[-1]))
        del path[-1], in_callees[-1]
        in_callees[-1] += event.duration

    fields = "total,self,total-avg,total-min,total-max,self-avg,self-min,self-max"
    found = nodes("-f", fields, *filters)
    assert len(times) > 3
    for path, calls in times.items():
        totals, selves = zip(*calls)
        columns = "".join(map(as_shown, [
            sum(totals), sum(selves), *(value for each in (totals, selves) for value in
                                        (sum(each) // len(each), min(each), max(each)))]))
        assert found[path] == (len(calls), columns)


def test_filters_give_the_same_tree_on_every_core_as_in_order(build):
    """The column self-max needs each thread followed in order, and the others do not."""
    callsight("record", workload(build), "calls=300000", "live=3", "forks=2")
    fields = "total,self,total-min,total-max,self-avg"
    busiest = max(counts(), key=counts().get)
    for filters in ["-D 2", "-H main", f"-F {busiest}", f"-N {busiest}", f"-H {busiest} -D 3",
                    "--no-libcall", "-T main@depth=2", "-Z 100"]:
        in_order = nodes("-f", fields + ",self-max", *filters.split())
        assert len(in_order) > 1
        assert list(nodes("-f", fields, *filters.split()).items()) == [
            (path, (calls, columns[:-12])) for path, (calls, columns) in in_order.items()], filters


def test_threads_children_and_many_chunks_add_up(build):
    callsight("record", "--no-libcall", workload(build), "calls=300000", "live=20", "forks=5")
    found = nodes("-f", "all")
    calls = Counter()
    for path, (count, _) in found.items():
        calls[path[-1]] += count
    assert calls == {"workload": 1, **counts()}
    assert found == nodes("-f", "all", "-D", 999)


def test_a_function_and_its_callers():
    write_calls("callsight.data", ["main", "a", "b", "leaf"],
                call(1, 1000, call(2, 100, call(4, 10), call(2, 100, call(4, 20))),
                     call(3, 100, call(4, 400), call(2, 7))))
    assert callsight("graph", "a").stdout.splitlines()[1:] == [
        "=============== BACKTRACE ===============",
        " backtrace #0: hit 1, time   0.007 us",
        "   [0] main (0x1000)", "   [1] b (0x1000)", "   [2] a (0x1000)", "",
        " backtrace #1: hit 1, time   0.230 us",
        "   [0] main (0x1000)", "   [1] a (0x1000)", "",
        "========== FUNCTION CALL GRAPH ==========",
        "# TOTAL TIME   FUNCTION",
        "    0.237 us : (2) a",
        "    0.010 us :  +-(1) leaf",
        "             :  | ",
        "    0.120 us :  +-(1) a",
        "    0.020 us :    (1) leaf", ""]
    callers = {path: (calls, time.strip()) for path, (calls, time) in nodes("--callers").items()}
    assert [(path[1:], value) for path, value in callers.items() if path[1:2] == ("leaf",)] == [
        (("leaf",), (3, "0.430 us")),
        (("leaf", "b"), (1, "0.400 us")), (("leaf", "b", "main"), (1, "0.400 us")),
        (("leaf", "a"), (2, "0.030 us")), (("leaf", "a", "a"), (1, "0.020 us")),
        (("leaf", "a", "a", "main"), (1, "0.020 us")), (("leaf", "a", "main"), (1, "0.010 us"))]
    assert nodes("--callers", "a")[("a",)] == (3, "    0.237 us")


def test_a_diff_marks_what_appeared_vanished_and_changed():
    write_calls("base", ["main", "kept", "old"], call(1, 100, call(2, 200), call(3, 100)))
    write_calls("other", ["new", "kept", "main"],
                call(3, 100, call(1, 50), call(2, 200), call(2, 100)))
    assert callsight("graph", "-d", "base", "--diff", "other").stdout.splitlines()[3:] == [
        "# TOTAL TIME    IN OTHER    CHANGE   FUNCTION",
        "    0.400 us    0.450 us   +12.50% : (1) sample",
        "    0.400 us    0.450 us   +12.50% : (1) main",
        "    0.200 us    0.300 us   +50.00% :  +-(1 -> 2) kept",
        "                                   :  | ",
        "    0.100 us                       :  +-(1 -> 0) old  [gone]",
        "                                   :  | ",
        "                0.050 us           :  +-(0 -> 1) new  [new]", ""]
    assert drawing("-d", "base", "--diff", "other", "--callers", "new") == [
        "(0 -> 1) new  [new]", "(0 -> 1) main  [new]"]
    assert drawing("-d", "base", "--diff", "other", "old") == ["(1 -> 0) old  [gone]"]


def test_fibers_hang_from_the_root_or_from_the_switch(build):
    callsight("record", build("cases/fiber_pingpong.c", "-pg"))
    own = nodes()
    assert own["fiber_pingpong", "produce", "hand_back", "swapcontext"][0] == 20
    assert own["fiber_pingpong", "main", "resume", "swapcontext"][0] == 22
    nested = nodes("-d", "callsight.data", command=as_uftrace)
    assert nested["fiber_pingpong", "main", "resume", "swapcontext", "produce", "mix"][0] == 20
    root = ("fiber_pingpong",)
    assert own[root] == nested[root]
    assert nested["fiber_pingpong", "main"][1] == as_shown(table()["main"]["Total time"])
    assert own["fiber_pingpong", "main"] != nested["fiber_pingpong", "main"]


def test_only_the_time_in_a_range_counts():
    write_calls("callsight.data", ["main", "f"], call(1, 1000, *[call(2, 1000)] * 9))
    found = nodes("-r", "1.0000025~1.0000055")
    assert found["sample", "main"] == (1, "    3.000 us")
    assert found["sample", "main", "f"] == (4, "    3.000 us")
    # No call begins or returns in this one.
    assert "has no calls" in callsight("graph", "-r", "1.0000022~1.0000028").stderr


def test_each_program_has_a_graph_and_each_task_a_place(build, orchard):
    callsight("record", workload(build), "live=2", "child=2", "forks=1", f"exec={orchard}")
    assert re.findall(r"Graph for '(\w+)'", callsight("graph").stdout) == ["orchard", "workload"]
    assert drawing("--task") == ["workload", " +-workload", " +-workload", " |    ",
                                 " +----orchard", "       |    ", "       +----workload"]
    lives = re.findall(r"^ +([\d.]+) (us|ms| s) .*\] :", callsight("graph", "--task").stdout, re.M)
    lives = [float(time) * UNITS[unit.strip()] for time, unit in lives]
    assert len(lives) == 5 and lives[0] > lives[3] > 2000  # orchard sleeps for 2 ms


@pytest.mark.parametrize("options", [[], ["--no-libcall"]])
def test_a_thread_has_the_last_name_that_it_was_given(build, options):
    callsight("record", *options, build("christening.c", "-pg", "-pthread"))
    assert drawing("--task") == ["christening", " +-itself", " +-prctl cuts this", " +-parent"]


def test_tasks_that_were_first_seen_in_any_order():
    """As after attaching. The last two claim to be each other's parent."""
    tasks = [(5, 6, 1, "thread"), (7, 7, 5, "child"), (5, 5, 1, "first"),
             (8, 8, 9, "hen"), (9, 9, 8, "egg")]
    write_trace("callsight.data", [section(STREAM, i, pid, tid, parent, 1, 0, i, name)
                                   for i, (pid, tid, parent, name) in enumerate(tasks)], [])
    assert drawing("--task") == ["first", " +-thread", " |    ", " +----child",
                                 "egg", " |    ", " +----hen"]


@pytest.mark.smoke
def test_a_damaged_chunk_costs_only_its_calls_and_is_counted_once(build):
    callsight("record", "--no-libcall", workload(build), "calls=200000")
    with open("callsight.data/events", "r+b") as file:
        file.seek(Path(file.name).stat().st_size // 2)
        file.write(b"damage")
    assert 150000 < nodes()["workload", "main", "work"][0] == counts()["work"] < 200000
    for line in "graph", "dump --format=pprof", "replay --fold --slowest 1 main":
        assert "is damaged: 1 of its" in callsight(*line.split()).stderr


def test_a_very_deep_tree_needs_no_deep_stack():
    depth = 200000
    write_calls("callsight.data", ["f"], [(17, 0)] * depth + [(0, 1)] * depth)
    assert drawing("f") == ["(1) f"] * depth
    result = callsight("graph", "--callers", "f")
    assert "only the nearest 100 callers" in result.stderr and f"({depth}) f" in result.stdout


@pytest.mark.parametrize("command", ["graph", "replay", "report", "dump"])
def test_html_is_the_same_text(command):
    write_hostile_names()
    plain, page = callsight(command).stdout, callsight(command, "--format=html").stdout
    inside = re.fullmatch(r"<html>.*?<pre>\n(.*)</pre>\n</body>\n</html>\n", page, re.S)[1]
    bare = re.sub(r"<span style='color:\w+'>([^<]*)</span>", r"\1", inside)
    assert "<" not in bare and html.unescape(bare) == plain
    assert all(name in plain for name in HOSTILE.values())
    assert ("<span style='color:green'>ms</span>" in page) == (command != "dump")


@pytest.mark.parametrize("command", ["graph", "replay", "report", "dump", "calls", "flow"])
def test_a_file_that_is_named_like_a_page_is_one(command):
    write_hostile_names()
    callsight(command, "-d", "callsight.data", "-o", "out.html")
    page = Path("out.html").read_text()
    assert page.startswith("<html>") and "<script>" not in page and "&lt;script&gt;" in page
    callsight(command, "-d", "callsight.data", "-o", "out.html", "--format=normal")
    assert Path("out.html").read_text() == callsight(command, "-d", "callsight.data").stdout


def test_a_long_page_keeps_its_colors_whole(build):
    callsight("live", "--format=html", "-o", "page.html", workload(build), "calls=20000")
    page = Path("page.html").read_text()
    assert page.count("}<span style='color:gray'> /* work */</span>\n") == 20000


def test_mistakes(orchard):
    Path("empty").mkdir()
    callsight("record", orchard)
    for line, status, words in [
        ("graph brnach", 1, "did you mean branch?"),
        ("graph branch -N tree", 1, "no call of 'branch' that passes the filters"),
        ("graph main tree", 2, "no use for 'tree'"),
        ("graph --task main", 2, "leave out --task"),
        ("graph -f calls", 2, "choose from: total, self, addr"),
        ("graph --format=csv", 2, "choose from: normal, html"),
        ("graph --diff missing", 1, "give --diff a directory"),
        ("report --diff empty", 1, "give --diff a directory"),
    ]:
        result = callsight(*line.split(), status=status)
        assert words in result.stderr and " -d" not in result.stderr.replace("write: -d", "")
        assert result.stdout == ""


def test_older_options_keep_their_prefixes(orchard):
    callsight("record", orchard)
    assert (callsight("replay", "--output=none", "--call", "pick", "--hi", "tree").stdout ==
            callsight("replay", "-f", "none", "-C", "pick", "-H", "tree").stdout)


def test_the_layout_is_uftrace_s(orchard, build):
    def compare(line):
        ours, theirs = (
            masked(re.sub(r"\(session: \w+\)|\(0x\w+\)", "",
                          tool("graph", "-d", tool.__name__, *line.split()).stdout))
            for tool in (as_uftrace, debian_uftrace))
        assert ours == theirs and len(theirs) > 3, line

    def record(program):
        for tool in as_uftrace, debian_uftrace:
            tool("record", "--no-event", "-d", tool.__name__, program)

    record(orchard)
    for line in [*(each for each in FILTERS if "'" not in each), "pick", "-f total,self tree",
                 "-f none", "-f +self"]:
        compare(line)
    record(build("relay.c", "-pg"))
    for line in ["", "--task -f none", "first_leg"]:
        compare(line)
