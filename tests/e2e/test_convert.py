"""convert, in both directions. Debian's uftrace is the judge of what is written for it."""
import os
import re
import resource
import signal
from pathlib import Path

import pytest

from harness import (ROOT, as_uftrace, callsight, counts, debian_uftrace, graph, need, need_root,
                     table)
from uftrace_peer import assert_same_text, report_rows


def to_uftrace(source="callsight.data"):
    """Gives what it says that it drops."""
    return callsight("convert", "--to=uftrace", "-d", source, "-o", "uftrace.data").stderr


def assert_replays_alike(*options):
    return assert_same_text("replay", *options, ours=["-d", "callsight.data"])


def record(*arguments):
    as_uftrace("record", "-d", "callsight.data", *arguments)


@pytest.mark.parametrize("flags", ["-pg", "-pg -no-pie", "-pg -fno-plt", "-finstrument-functions"])
def test_calls_times_and_lines(build, flags):
    record("--no-event", "--srcline", build("orchard.c", "-g", *flags.split()))
    to_uftrace()
    assert "orchard.c:" in assert_replays_alike("-f", "duration,time,tid,module,addr", "--srcline")
    assert report_rows(debian_uftrace) == report_rows(callsight, "-d", "callsight.data")
    assert table("-d", "uftrace.data") == table("-d", "callsight.data")
    assert "exited with code: 0" in debian_uftrace("info").stdout


@pytest.mark.parametrize("way", ["jumps", "forks", "execs", "threads", "exits"])
def test_unbalanced_calls(wanderer, way):
    record("--no-event", wanderer, way)
    dropped = to_uftrace()
    assert_replays_alike("-f", "time,tid")
    assert ("abandoned" in dropped) == (way in ("jumps", "execs"))
    assert ("never returned" in dropped) == (way == "exits")


def test_calls_deeper_than_a_record_can_say(wanderer):
    record("--no-event", wanderer, "deep")
    to_uftrace()
    assert report_rows(debian_uftrace, "-D", "2000")["dive"][-1] == 1503
    assert table("-d", "uftrace.data") == table("-d", "callsight.data")


@pytest.mark.parametrize("source, options", [
    ("values/library.c", "-a"),
    ("values/shapes.c", "-A narrow@arg1/c,arg2/x8,arg3/i16,arg4/u32,arg6/u -R narrow@retval/d16"),
    ("values/shapes.c", "-A reals@fparg1/32,fparg2,fparg1/80%stack+1 -R extended@retval/f80"),
    ("values/shapes.c", "-a -F many|spill -A point_at@arg1/p,arg3/p"),
])
def test_values(build, source, options):
    record("--no-event", *options.split(), build(source, "-w", "-g", "-pg", "-fno-builtin"))
    to_uftrace()
    assert re.search(r"\([^)]", assert_replays_alike())


def test_values_that_uftrace_has_no_format_for_become_text(build):
    callsight("record", "--no-event", "-a", "-A", "point_at@arg2/*",
              build("values/shapes.c", "-g", "-pg"))
    assert "which are now strings" in to_uftrace()
    text = debian_uftrace("replay").stdout
    assert 'point_at(&text, "&0", 0)' in text and 'copy(1, "big{numbers = {2, 3, 4}, ' in text
    assert {name: row[-1] for name, row in report_rows(debian_uftrace).items()} == counts()


def test_overloads_keep_their_own_arguments(build):
    record("--no-event", "-a", build("values/classes.cpp", "-g", "-pg"))
    to_uftrace()
    assert_replays_alike("--no-args")
    assert not callsight("replay", "-d", "uftrace.data").stderr


def test_events(build):
    record("-T", "touch@read=proc/statm", "-T", "count@read=page-fault,callsite", "-W", "cpu",
           "-W", "var:total", build("values/steps.c", "-g", "-pg"), "100", "2")
    Path("callsight.data/note.txt").write_text("a note\n")
    dropped = to_uftrace()
    assert "call sites" in dropped and "fields of events" in dropped
    wanted = [line for line in graph() if re.search("read:|diff:|watch:cpu", line)]
    found = graph("-d", "uftrace.data", command=debian_uftrace)
    assert len(wanted) > 5 and [line for line in found if line in wanted] == wanted
    assert "/* watch:var */" in "".join(found)
    assert Path("uftrace.data/note.txt").read_text() == "a note\n"


def test_interpreted_functions_and_their_values():
    Path("till.py").write_text("class Till:\n    def add(self, item):\n        return item\n"
                               "Till().add(3)\nTill().add('pear')\n")
    callsight("record", "-a", need("/usr/bin/python3"), "-S", "till.py")
    to_uftrace()
    text = debian_uftrace("replay").stdout
    assert 'Till.add("<Till>", "3") = "3";' in text and '"pear") = "pear";' in text
    assert counts("-d", "uftrace.data") == counts("-d", "callsight.data")


def test_libraries_that_take_each_other_s_place(wanderer, plugins):
    record("--no-event", wanderer, *plugins, plugins[0])
    to_uftrace()
    assert "second_inner" in assert_replays_alike()


def test_fibers_and_threads_names(build):
    callsight("record", "--no-event", build("cases/fiber_pingpong.c", "-pg"))
    assert "fiber switch" in to_uftrace()
    assert set(report_rows(debian_uftrace)) == set(counts())
    callsight("record", "--no-event", "-d", "named", build("christening.c", "-pg"))
    callsight("convert", "--to=uftrace", "-d", "named", "-o", "named.out")
    ours, theirs = (sorted(re.search("task list +: (.*)", text.stdout)[1].split(", ")) for text in
                    (callsight("info", "-d", "named"), debian_uftrace("info", "-d", "named.out")))
    assert ours == theirs


def test_there_and_back(wanderer):
    debian_uftrace("record", "-d", "theirs", "-a", wanderer, "sleeps", "jumps", "threads", "execs")
    assert "dropped" in callsight("convert", "--to=callsight", "-d", "theirs", "-o", "ours",
                                  "--compress").stderr
    assert Path("ours/task.txt").read_text() == Path("theirs/task.txt").read_text()
    for view in "replay", "report", "graph", "info":
        assert callsight(view, "-d", "ours").stdout == callsight(view, "-d", "theirs").stdout
    to_uftrace("ours")
    assert report_rows(debian_uftrace) == report_rows(debian_uftrace, "-d", "theirs")
    assert graph("-d", "uftrace.data", "--no-event") == graph("-d", "theirs", "--no-event")


def test_nothing_is_overwritten():
    sample = ROOT / "tests/traces/version1"
    Path("full").mkdir()
    Path("full/work").write_text("mine")
    Path("file").write_text("mine")
    os.symlink("nowhere", "link")
    for name in "full", "file", "link":
        assert "exists, and is left alone" in callsight(
            "convert", "--to=uftrace", "-d", sample, "-o", name, status=1).stderr
    assert Path("full/work").read_text() == Path("file").read_text() == "mine"
    Path("empty").mkdir()
    callsight("convert", "--to=uftrace", "-d", sample, "-o", "empty/")
    assert counts("-d", "empty").keys() == counts("-d", sample).keys()
    assert sorted(os.listdir()) == ["empty", "file", "full", "link"]


@pytest.mark.parametrize("target", ["uftrace", "callsight"])
def test_a_failed_conversion_leaves_nothing(orchard, target):
    (callsight if target == "uftrace" else debian_uftrace)("record", "-d", "in", orchard)

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    result = callsight("convert", f"--to={target}", "-d", "in", "-o", "out", status=1,
                       preexec_fn=limit)
    assert "File too large" in result.stderr and os.listdir() == ["in"]


@pytest.mark.parametrize("line, status, words", [
    ("-o out", 2, "--to=uftrace or --to=callsight"),
    ("--to=perf -o out", 2, "unknown format 'perf'"),
    ("--to=uftrace", 2, "add -o DIR"),
    ("--to=uftrace --compress -o out", 2, "no compression"),
    ("--to=uftrace -F main -o out", 2, "no use for -F"),
    ("--to=uftrace -d absent -o out", 1, "cannot open the trace absent"),
    ("--to=callsight -d . -o out", 1, "not a directory of uftrace's"),
    (f"--to=callsight -d {ROOT}/tests/traces/version1 -o out", 1, "format already"),
    (f"--to=uftrace -d {ROOT}/tests/traces/version1 -o absent/out", 1, "cannot create absent/out"),
], ids=lambda value: str(value).replace(str(ROOT), ""))
def test_mistakes(line, status, words):
    assert words in callsight("convert", *line.split(), status=status).stderr
    assert not os.listdir()


def test_under_sudo_the_result_is_the_callers(build):
    need_root()
    record(build("orchard.c", "-pg"))
    callsight("convert", "--to=uftrace", "-o", "out", env={"SUDO_UID": "1234", "SUDO_GID": "56"})
    assert {(path.stat().st_uid, path.stat().st_gid)
            for path in [Path("out"), *Path("out").iterdir()]} == {(1234, 56)}
