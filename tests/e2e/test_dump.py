"""The formats of dump, read back with Python's own parsers. Consumers have a file of their own."""
import csv
import gzip
import json
import os
import pty
import re
import sqlite3
import subprocess
from collections import Counter
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import pytest

import trace_files
from harness import (CALLSIGHT, as_uftrace, callsight, counts, debian_uftrace, events, is_sanitized,
                     table)
from made_traces import HOSTILE, call, write_calls, write_hostile_names, write_values
from recording import workload
from test_scale import peak_megabytes

FORMATS = ["raw", "chrome", "perfetto", "pprof", "speedscope", "svg", "flame-graph", "graphviz",
           "mermaid", "mermaid-text", "csv", "jsonl", "html"]
NAMES = ["main", *HOSTILE.values()]
SVG = "{http://www.w3.org/2000/svg}"


def dump(name, *arguments, command=callsight):
    """Decoded strictly: text that is not UTF-8 fails here."""
    command("dump", f"--format={name}", "-o", "out", *arguments)
    return Path("out").read_text(encoding="utf-8")


def chrome(*arguments, **options):
    found = json.loads(dump("chrome", *arguments, **options), parse_float=Decimal)["traceEvents"]
    return [event for event in found if event["ph"] != "M"]


def rows(*arguments):
    return [json.loads(line) for line in dump("jsonl", *arguments).splitlines()]


def speedscope_calls(*arguments):
    """Holds the file to the rules of its specification. Gives each call's name and duration."""
    file = json.loads(dump("speedscope", *arguments))
    assert file["$schema"] == "https://www.speedscope.app/file-format-schema.json"
    calls = []
    for profile in file["profiles"]:
        assert (profile["type"], profile["unit"]) == ("evented", "nanoseconds") and profile["name"]
        times = [profile["startValue"], *(each["at"] for each in profile["events"]),
                 profile["endValue"]]
        assert times == sorted(times)
        stack = []
        for event in profile["events"]:
            if event["type"] == "O":
                stack.append(event)
                continue
            opening = stack.pop()
            assert (event["type"], event["frame"]) == ("C", opening["frame"])
            calls.append((file["shared"]["frames"][event["frame"]]["name"],
                          event["at"] - opening["at"]))
        assert not stack
    return calls


def assert_balanced(found):
    stacks = {}
    for event in found:
        stack = stacks.setdefault(event.get("tid", event["pid"]), [])
        if event["ph"] == "B":
            stack.append(event["name"])
        else:
            assert stack.pop() == event["name"]
    assert stacks and not any(stacks.values())


@pytest.fixture
def threads(build):
    callsight("record", workload(build), "calls=300", "live=3", "deep=40")


@pytest.mark.smoke
@pytest.mark.parametrize("filters", [[], ["-F", "work", "-D", 1]])
def test_the_timelines_hold_every_event(threads, filters):
    expected = events(*filters)
    assert [(each["ph"] == "B", each.get("tid", each["pid"]), each["name"], each["ts"] * 1000)
            for each in chrome(*filters)] == [(e.opens, e.tid, e.name, e.time) for e in expected]
    raw = re.findall(r"^(\d+)\.(\d{9}) +(\d+): \[(entry|exit )\] (\w+)\(\w+\) depth: (\d+)$",
                     dump("raw", *filters), re.M)
    assert Counter((kind == "entry", int(tid), int(depth), name, int(seconds + rest))
                   for seconds, rest, tid, kind, name, depth in raw) == Counter(
                       each[:5] for each in expected)
    ends = [each for each in expected if not each.opens]
    assert Counter(speedscope_calls(*filters)) == Counter((e.name, e.duration) for e in ends)
    assert [(row["tid"], row["depth"], row["function"], row["start"], row["total"])
            for row in rows(*filters)] == [
                (e.tid, e.depth, e.name, e.time - e.duration, e.duration) for e in ends]


@pytest.mark.parametrize("source, arguments", [
    ("relay.c", []), ("cases/fiber_pingpong.c", []), ("guest/fibers.c", ["suspended"]),
    ("guest/fibers.c", ["moving"]), ("workload.c", ["parked=2", "deep=5", "_exit"])])
def test_rows_agree_with_the_report_however_calls_end(build, source, arguments):
    callsight("record", build(source, "-pg", "-pthread"), *arguments, status=None)
    heading, *lines = csv.reader(dump("csv").splitlines())
    database = sqlite3.connect(":memory:")
    database.execute(f"create table calls ({', '.join(name + ' numeric' for name in heading)})")
    database.executemany(f"insert into calls values ({','.join('?' * len(heading))})", lines)
    counted = "select function, count(*) from calls where status != 'inherited' group by 1"
    assert dict(database.execute(counted)) == {
        name: calls for name, calls in counts().items() if calls}
    assert not list(database.execute(
        "select * from calls c left join calls p on c.parent = p.id where c.parent and "
        "(p.id is null or p.depth != c.depth - 1 or p.start > c.start)"))
    assert dict(database.execute("select function, sum(self) from calls group by 1")) == {
        name: row["Self time"] for name, row in table().items()}
    assert [[str(row.get(key, "")) for key in heading] for row in rows()] == lines
    assert_balanced(chrome())
    assert speedscope_calls()


def test_a_time_range_leaves_every_call_balanced(threads):
    times = [event.time for event in events()]
    window = "~".join(f"{time // 10**9}.{time % 10**9:09}" for time in (times[301], times[700]))
    assert_balanced(chrome("-r", window))
    assert 150 < len(speedscope_calls("-r", window)) == len(rows("-r", window)) < 250


@pytest.mark.parametrize("start", [0, 999_990, 10**18 - 10])
def test_numbers_of_every_length(start):
    lengths = [10**power + step for power in range(17) for step in (-1, 0)]
    write_calls("callsight.data", ["f"], *(call(1, each) for each in lengths), start=start)
    assert [row["total"] for row in rows()] == lengths
    assert [each["ts"] * 1000 for each in chrome()[1::2]] == [
        start + sum(lengths[:i + 1]) for i in range(len(lengths))]


def test_chrome_counts_from_1970_only_for_uftrace(orchard):
    callsight("record", orchard)
    unix = chrome("-d", "callsight.data", command=as_uftrace)[0]["ts"] / 10**6
    assert abs(float(unix) - Path("callsight.data/meta").stat().st_mtime) < 60
    assert chrome()[0]["ts"] * 1000 == events()[0].time


def test_folded_widths_add_up():
    write_calls("callsight.data", ["main", "f", "g"],
                call(1, 2500, call(2, 700, call(3, 800)), call(2, 700), call(3, 999)))
    assert dump("flame-graph") == "main 3\nmain;f 2\n"
    assert dump("flame-graph", "--sample-time=1ns") == (
        "main 2500\nmain;f 1400\nmain;f;g 800\nmain;g 999\n")
    assert "shorter --sample-time" in callsight("dump", "--flame-graph", "--sample-time=1s").stderr
    write_calls("long", ["main"], call(1, 12 * 10**8))
    assert dump("flame-graph", "-d", "long") == "main 120000\n"


def test_the_flame_graph_s_frames_stand_on_their_callers():
    write_calls("callsight.data", ["main", "f", "g", "tiny"],
                call(1, 19999, call(4, 1), call(2, 25000, call(3, 25000)), call(3, 30000)))
    picture = ElementTree.fromstring(dump("svg"))
    frames = list(picture.find(f"{SVG}g"))
    bottom = int(frames[0].get("y"))
    assert [(frame.findtext(f"{SVG}text"), float(frame.get("x")[:-1]),
             float(frame.get("width")[:-1]), (bottom - int(frame.get("y"))) // 17)
            for frame in frames] == [("sample", 0, 100, 0), ("main", 0, 100, 1), ("f", 0, 50, 2),
                                     ("g", 0, 25, 3), ("g", 50, 30, 2)]
    assert frames[2].findtext(f"{SVG}title") == "f\n50.000 us (50.00%), self 25.000 us, 1 call"
    assert "1 call paths under 0.01%" in "".join(picture.itertext())


@pytest.mark.smoke
def test_hostile_names_stay_text():
    write_hostile_names()
    assert [each["name"] for each in chrome() if each["ph"] == "B"] == NAMES
    assert {name for name, _ in speedscope_calls()} == set(NAMES)
    assert {row["function"] for row in rows()} == set(NAMES)
    assert {row["function"] for row in csv.DictReader(dump("csv").splitlines())} == {
        name.replace("=1", "'=1") for name in NAMES}
    picture = ElementTree.fromstring(dump("svg"))
    assert [text.text for text in picture.find(f"{SVG}g").iter(f"{SVG}text")][1:] == NAMES
    assert [line.rsplit(" ", 1)[0].split(";")[-1].replace("\\x3b", ";").replace("\\x20", " ")
            for line in dump("flame-graph").splitlines()] == NAMES
    assert [re.sub(r"#(\d+);", lambda match: chr(int(match[1])), label) for label in
            re.findall(r'\| \w+\["([^"<>]*)"\];$', dump("mermaid-text"), re.M)] == NAMES
    assert dump("mermaid").count("<script") == 2
    assert all("</script" not in dump(name) for name in ("chrome", "speedscope", "jsonl"))
    assert {row["name"] for row in json.loads(callsight("report", "--format=json").stdout)["rows"]
            } == set(NAMES)


@pytest.mark.smoke
def test_values_and_points():
    write_values()
    shown = r'-5, "=cmd|\"a,b\";</script>\n\xff", 1.500000'
    assert [(each["ph"], each["name"], each["args"]) for each in chrome() if "args" in each] == [
        ("B", "f", {"arguments": f"({shown})"}), ("i", "tick", {"level": 3}),
        ("E", "f", {"retval": "-7"})]
    point, _, f, _ = rows()
    assert f["arguments"] == {"count": -5, 'te"xt': '=cmd|"a,b";</script>\n\\xff', "ratio": 1.5}
    assert f["result"] == -7
    assert (point["status"], point["parent"], point["arguments"]) == ("event", 2, {"level": 3})
    assert [(row["function"], row["arguments"], row["result"])
            for row in csv.DictReader(dump("csv").splitlines())] == [
                ("tick", "level=3", ""), ("g", "", ""), ("f", "'" + shown, "-7"), ("main", "", "")]
    assert [line for line in dump("raw").splitlines() if line.startswith("  ")] == [
        "  args[0] i32: 0xfffffffb", r'  args[1] str: "=cmd|\"a,b\";</script>\n\xff"',
        "  args[2]: 1.500000", "  tick: level=3", "  retval i32: 0xfffffff9"]
    assert ["args" in each for each in chrome("--no-args", "--no-event")] == [False] * 6


def test_recorded_values(orchard):
    callsight("record", "-A", "atoi@arg1/s", "-R", "atoi@retval/i32", "-T", "rest@read=page-fault",
              orchard, 1)
    found = {row["function"]: row for row in rows()}
    assert (found["atoi"]["arguments"], found["atoi"]["result"]) == ({"arg1": "1"}, 1)
    assert found["diff:page-fault"]["parent"] == found["rest"]["id"]
    assert [each["args"] for each in chrome() if each["name"] == "atoi"] == [
        {"arguments": '("1")'}, {"retval": "1"}]


def test_source_lines(build):
    callsight("record", build("orchard.c", "-pg", "-g"))
    for line in "graph", "graph --callers", "dump --format=svg":
        text = callsight(*line.split(), "--srcline").stdout
        assert re.search(r"branch \[\S*orchard.c:1\d\]", text)
    sources = {row["function"]: row.get("srcline", "") for row in rows("--srcline")}
    assert sources["usleep"] == "" and "orchard.c:" in sources["branch"]
    assert sources == {row["function"]: row["srcline"]
                       for row in csv.DictReader(dump("csv", "--srcline").splitlines())}
    frame, = (each for each in json.loads(dump("speedscope", "--srcline"))["shared"]["frames"]
              if each["name"] == "branch")
    assert f"{frame['file']}:{frame['line']}".endswith(sources["branch"])


def test_lost_calls_are_marked():
    write_calls("callsight.data", ["f"], call(1, 5), [(trace_files.LOST, 1, 0, 42)], call(1, 5))
    assert "[lost ] 42 calls" in dump("raw") and "lost,calls=42," in dump("csv")
    assert chrome()[2]["args"] == rows()[1]["arguments"] == {"calls": 42}


def test_debug_shows_the_bytes(orchard):
    callsight("record", orchard)
    lines = re.findall(r"^ <\w{16}>:(.*)", dump("raw", "--debug"), re.M)
    assert bytes.fromhex("".join(lines)) == Path("callsight.data/events").read_bytes()


def test_the_suffix_chooses_the_format(orchard):
    callsight("record", orchard)
    for path, name in [("a.json", "chrome"), ("a.speedscope.json", "speedscope"), ("a.svg", "svg"),
                       ("a.pb.gz", "pprof"), ("a.pftrace", "perfetto"), ("a.txt", "raw"),
                       ("a.html", "html")]:
        callsight("dump", "-o", path)
        with open("piped", "w") as file:
            callsight("dump", f"--format={name}", "-o", "-", stdout=file)
        assert Path(path).read_bytes() == Path("piped").read_bytes() != b""
    assert b"usleep" in gzip.decompress(Path("a.pb.gz").read_bytes())


def test_an_earlier_file_is_replaced_whole(orchard):
    callsight("record", orchard)
    assert len(dump("jsonl")) > len(dump("jsonl", "-D", 1)) > len(dump("jsonl", "-t", "1m")) == 0


def test_an_empty_selection_is_still_valid(orchard):
    callsight("record", orchard)
    nothing = "-t", "1m"
    assert chrome(*nothing) == rows(*nothing) == speedscope_calls(*nothing) == []
    assert len(ElementTree.fromstring(dump("svg", *nothing)).find(f"{SVG}g")) == 1


@pytest.mark.parametrize("line", [*(f"dump --format={name}" for name in FORMATS), "graph",
                                  "graph --task", "replay --fold", "report --format=json"])
def test_a_closed_pipe_is_quiet_and_a_full_disk_an_error(line):
    write_calls("callsight.data", ["f"], *[call(1, 5000)] * 9000)
    reader, writer = os.pipe()
    os.close(reader)
    assert callsight(*line.split(), stdout=writer).stderr == ""
    os.close(writer)
    assert ("cannot write /dev/full: No space left on device"
            in callsight(*line.split(), "-o", "/dev/full", status=1).stderr)


@pytest.mark.slow
@pytest.mark.parametrize("step", ["calls=3000000", "short=50000"])
def test_memory_does_not_follow_the_calls(build, step):
    callsight("record", "--no-libcall", workload(build), step)
    peaks = [peak_megabytes(*line.split()) for line in [
        *(f"dump --format={name}" for name in FORMATS), "graph", "graph -D 99", "replay --fold",
        "replay --slowest 5 work"]]
    assert is_sanitized() or max(peaks) < 40


def test_mistakes_destroy_nothing(orchard):
    callsight("record", orchard)
    Path("kept").write_text("kept")
    Path("link").symlink_to("callsight.data/events")
    before = counts()
    for line, status, words in [
        ("--format=xml -o kept", 2, "choose from: raw, chrome, perfetto"),
        ("--chrome --sample-time=1us -o kept", 2, "--format=flame-graph"),
        ("--flame-graph --sample-time=soon -o kept", 2, "is not a time"),
        ("-d missing -o kept", 1, "cannot open the trace"),
        ("-o missing/out", 1, "cannot create missing/out"),
        ("-o link", 2, "is part of the trace"),
    ]:
        assert words in callsight("dump", *line.split(), status=status).stderr
    for line in "graph typo", "replay --slowest 1 typo", "report --histogram typo":
        callsight(*line.split(), "--format=html", "-o", "kept", status=1)
    for path in "missing/out", ".":
        assert "cannot create" in callsight("live", "--force", "-o", path, "rm", "kept",
                                            status=1).stderr
    assert Path("kept").read_text() == "kept" and counts() == before

    screen, terminal = pty.openpty()
    result = subprocess.run([CALLSIGHT, "dump", "--format=pprof"], stdout=terminal,
                            stderr=subprocess.PIPE, text=True)
    os.close(screen)
    os.close(terminal)
    assert result.returncode == 2 and "add -o FILE" in result.stderr


@pytest.mark.parametrize("filters", [[], ["-N", "branch"], ["-D", 3], ["--no-libcall"]])
def test_the_layouts_are_uftrace_s(orchard, filters):
    def both(*options):
        return (tool("dump", "-d", tool.__name__, *options, *filters).stdout
                for tool in (as_uftrace, debian_uftrace))

    def lines(pattern, text):
        found = [re.sub(r"(?<=[:\[])\d+(\.\d+)?|^[\d.]+ +\d+|\(\w+\)", "N", line)
                 for line in text.splitlines() if re.search(pattern, line)]
        assert len(found) > 3
        return found

    for tool in as_uftrace, debian_uftrace:
        tool("record", "--no-event", "-d", tool.__name__, orchard)
    for options, pattern in [([], r"\] "), (["--chrome"], r'^\{|^\]|^\}'),
                             (["--graphviz"], r"^[^#]"), (["--mermaid"], r"^  \d|^flowchart")]:
        ours, theirs = both(*options)
        assert lines(pattern, ours) == lines(pattern, theirs), options
    ours, theirs = (re.sub(r" \d+", "", text) for text in both("--flame-graph", "--sample-time=1"))
    assert ours == theirs != ""
