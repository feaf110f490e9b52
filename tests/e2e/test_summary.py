"""record --summary."""
import json
import re
from pathlib import Path

import pytest

from harness import ROOT, callsight, counts, is_sanitized, table
from kernel_lab import WITH_EVENTS, need_scheduler
from service import Service, serve, service, size_of
from waiting import wait_until

ORDERS = ["request 2", "churn 1000", "request 0", "descend 20", "threads 3", "paths 5", "fiber 3"]
# Sums the events that the summary is made from, by itself.
WITNESS = '''
import collections, json
stacks, rows = collections.defaultdict(list), collections.defaultdict(lambda: [0, 0, 0, 0])
def uftrace_entry(ctx):
    stacks[ctx["tid"]].append([ctx["name"], 0])
def uftrace_exit(ctx):
    stack, time = stacks[ctx["tid"]], ctx["duration"]
    name, inner = stack.pop()
    row = rows[name]
    row[0] += 1
    row[1] += 0 if any(name == outer for outer, _ in stack) else time
    row[2] += time - inner
    row[3] = max(row[3], time)
    if stack:
        stack[-1][1] += time
def uftrace_end():
    json.dump(rows, open("witness.json", "w"))
'''


def shape(*arguments):
    """The call tree with its counts, and without times."""
    return callsight("graph", "-f", "none", *arguments).stdout


@pytest.fixture
def both(build):
    serve("record", "-d", "events", service(build), orders=ORDERS)
    serve("record", "--summary", service(build), orders=ORDERS)


def test_times_are_those_of_the_events(build):
    Path("witness.py").write_text(WITNESS)
    serve("record", "--summary", "-S", "witness.py", service(build), orders=ORDERS[:-1])
    rows = table("-f", "call,total,self,total-max")
    assert {name: [row["Calls"], row["Total time"], row["Self time"], row["Total max"]]
            for name, row in rows.items()} == json.loads(Path("witness.json").read_text())
    # The tree is counted apart from the functions, and a filter makes the report use it.
    assert table("-D", 1000) == table()


@pytest.mark.parametrize("filters", ["", "-F handle_request", "-N churn", "-H serve", "-D 3",
                                     "--no-libcall", "-F descend -D 2"])
def test_counts_and_tree_are_those_of_a_trace(both, filters):
    assert counts(*filters.split()) == counts("-d", "events", *filters.split())
    assert shape(*filters.split()) == shape("-d", "events", *filters.split())


def test_percentiles(build):
    serve("record", "--summary", service(build), orders=["request 0"] * 97 + ["request 200"] * 3)
    row = table("-f", "p50,p99,total-min,total-max")["handle_request"]
    assert row["Total min"] <= row["p50"] < 196e6 <= row["p99"] <= row["Total max"]


def test_views_of_numbers_work(both):
    for words in ["report --histogram tiny", "report --task", "report --threads", "graph churn",
                  "report -f all", "graph --callers tiny", "graph -f all", "info", "info --task",
                  "report --diff events", "report -d events --diff callsight.data",
                  "graph --diff events", "report -d events -d callsight.data",
                  *(f"dump --format={name}" for name in ("svg", "flame-graph", "graphviz"))]:
        result = callsight(*words.split())
        assert result.stderr == "" and re.search("tiny|service|brief", result.stdout), words
    assert "main;serve;handle_request;usleep" in callsight("dump", "--flame-graph").stdout
    rows = json.loads(callsight("report", "--diff", "events", "--format=json").stdout)["rows"]
    assert {row["call"]["difference"] for row in rows} == {0}


def test_views_of_events_say_that_there_are_none(both):
    for words in ["replay", "replay --follow", "dump", "dump --chrome", "html", "graph --task",
                  f"script -S {ROOT}/scripts/slowest.py", "report -t 1ms", "graph -r 1ms~",
                  "report -C tiny", "report --tid 5", "report --compensate",
                  "report -F churn -f p99", "report -D 2 --task", "graph -D 2 -f self-max"]:
        result = callsight(*words.split(), status=1)
        assert "is a summary" in result.stderr and result.stdout == "", words


def test_it_is_read_while_it_runs_and_after_a_kill(build):
    with Service("--summary", service(build)) as recording:
        recording.do("request 0", "request 0")
        wait_until(lambda: counts().get("handle_request") == 2)
        assert "still running" in callsight("report").stderr
        assert counts()["main"] == 1
        recording.kill()
        recording.communicate()
    assert counts()["handle_request"] == 2
    assert "did not finish" in callsight("report").stderr


def test_endless_threads_share_a_row(build):
    with Service("--summary", service(build)) as recording:
        recording.do("threads 1500")
        wait_until(lambda: counts().get("brief") == 1500)
        size = size_of("callsight.data")
        recording.do("threads 6000")
        recording.finish()
    assert size_of("callsight.data") < size * 1.2
    assert counts()["brief"] == 7500
    rows = callsight("report", "--task").stdout
    assert "<other threads>" in rows and len(rows.splitlines()) == 2 + 1001


def test_endless_paths_share_a_node(build):
    with Service("--summary", service(build)) as recording:
        recording.do("paths 100000")
        wait_until(lambda: counts().get("left", 0) + counts().get("right", 0) == 100000 * 21)
        size = size_of("callsight.data")
        recording.do("paths 200000", "descend 2000")
        recording.finish()
    assert size_of("callsight.data") < size * 1.3
    rows = table()
    assert rows["left"]["Calls"] + rows["right"]["Calls"] == 300000 * 21
    assert rows["descend"]["Calls"] == 2001
    in_tree = table("-D", 10000)
    assert in_tree["<other paths>"]["Calls"] > 0
    assert in_tree["main"]["Total time"] == rows["main"]["Total time"]


def test_damage_is_reported(both):
    meta = Path("callsight.data/meta")
    meta.write_bytes(meta.read_bytes()[:-3])
    assert "summary in callsight.data is damaged" in callsight("report", status=1).stderr


@pytest.mark.parametrize("option", ["-a", "-Atiny@arg1", "--compress"])
def test_options_for_events_are_refused(orchard, option):
    assert "no events" in callsight("record", "--summary", option, orchard, status=2).stderr


@pytest.mark.slow
def test_processes_that_are_gone_take_no_memory(build, monkeypatch):
    if is_sanitized():
        pytest.skip("a sanitizer keeps the memory that is freed")
    need_scheduler()
    for name, value in WITH_EVENTS.items():
        monkeypatch.setenv(name, value)
    with Service("--summary", service(build)) as recording:
        recording.do("children 5000")
        before = recording.memory()
        recording.do("children 8000")
        assert recording.memory() - before < 1 << 20
        recording.finish()
    assert counts()["fork"] >= 13000 and "linux:schedule" in counts()
