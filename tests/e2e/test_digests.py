"""replay --fold and --slowest; report --histogram, --format=json and --fail-above."""
import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies

from harness import callsight, counts, events, graph, table
from made_traces import call, note, write_calls, write_values
from recording import workload
from trace_files import catalog, chunk, section, write_trace

MS = 10**6


def unfold(lines):
    """The lines that folded ones stand for."""
    blocks = [[1, []]]
    for line in lines:
        line, times = re.fullmatch(r"(.*?)(?: /\* (\d+) times \*/)?", line).groups()
        if not line.strip().startswith("}"):
            blocks.append([int(times or 1), []])
        blocks[-1][1].append(line)
        if not line.endswith("{"):
            times, block = blocks.pop()
            blocks[-1][1] += block * times
    return blocks[0][1]


def test_a_run_of_like_calls_is_one_with_their_sum():
    def pair(time):
        return call(2, time, call(3, 1), call(3, 2))

    write_calls("callsight.data", ["main", "f", "g"],
                call(1, 0, pair(10), pair(20), pair(30), call(2, 5, call(3, 4)), call(3, 7)))
    assert callsight("replay", "--fold", "-f", "duration").stdout.splitlines()[1:] == [
        "            | main() {",
        "            |   f() { /* 3 times */",
        "   0.009 us |     g(); /* 2 times */",
        "   0.069 us |   } /* f */",
        "            |   f() {",
        "   0.004 us |     g();",
        "   0.009 us |   } /* f */",
        "   0.007 us |   g();",
        "   0.085 us | } /* main */"]


TREES = strategies.recursive(
    strategies.just([]), lambda inner: strategies.lists(
        strategies.tuples(strategies.integers(1, 2), strategies.integers(1, 3), inner), max_size=3),
    max_leaves=8)


def test_folding_loses_nothing(tmp_path_factory):
    def calls(tree):
        return [call(function, 1, *calls(inner)) for function, times, inner in tree
                for _ in range(times)]

    @settings(max_examples=40, derandomize=True, deadline=None, database=None)
    @given(TREES)
    def check(tree):
        trace = tmp_path_factory.mktemp("fold") / "trace"
        write_calls(trace, ["f", "g"], call(1, 1, *calls(tree)))
        folded = graph("-d", trace, "--fold")
        assert unfold(folded) == graph("-d", trace)
        assert not any(a == b and a.endswith(";") for a, b in zip(folded, folded[1:]))
    check()


@pytest.mark.smoke
def test_more_than_the_fold_can_hold():
    write_calls("callsight.data", ["f", "g", "h"],
                call(3, 1, *[call(1, 1), call(2, 1), call(2, 1)] * 40000))
    folded = graph("--fold")
    assert unfold(folded) == graph() and len(folded) < 80010


def test_threads_fold_apart(build):
    callsight("record", "--no-libcall", workload(build), "live=8", "calls=100000")
    lines = callsight("replay", "--fold").stdout
    assert lines.count("work() { /* 10 times */") == 8
    assert lines.count("work() { /* 100000 times */") == 1


def test_another_thread_does_not_break_into_a_run():
    write_trace("callsight.data", catalog(["f", "g"], threads=2),
                [chunk(0, 0, 10, call(1, 10) * 3), chunk(1, 0, 15, call(2, 1))])
    assert graph("--fold") == ["f(); /* 3 times */", "g();"]


def test_calls_with_other_values_are_not_alike():
    types = [section(7, 1, 1, ord("i"), 4, "", 0), section(7, 2, 9, 0, 0, "", 1, "n", 1, 2)]
    write_trace("callsight.data", catalog(["f"]) + types, [chunk(0, 0, 1, [
        event for value in (1, 1, 2) for event in [note(2, False, 2 * value), *call(1, 5)]])])
    assert graph("--fold") == ["f(1); /* 2 times */", "f(2);"]
    assert graph("--fold", "--no-args") == ["f(); /* 3 times */"]
    write_values("values")
    assert graph("-d", "values", "--fold") == graph("-d", "values")


@pytest.mark.smoke
@pytest.mark.parametrize("filters", [[], ["-N", "leaf"]])
def test_the_slowest_calls_come_with_all_beneath_them(build, filters):
    callsight("record", "--no-libcall", workload(build), "calls=40000", "live=5")
    ends = [each for each in events(*filters) if each.name == "work" and not each.opens]
    ends.sort(key=lambda each: (-each.duration, each.time))
    found = events("--slowest", 7, "work", *filters)
    assert [(e.tid, e.time, e.duration) for e in found if not e.opens and not e.depth] == [
        (e.tid, e.time, e.duration) for e in ends[:7]]
    assert [e.name for e in found if e.opens] == ["work", "leaf"][:1 if filters else 2] * 7


def test_the_slowest_calls_are_numbered_and_can_be_folded():
    write_calls("callsight.data", ["main", "f", "g"],
                call(1, 0, call(2, 10), call(2, 5, *[call(3, 4)] * 3), call(2, 0), call(2, 0)))
    assert graph("--slowest", 3, "f", "--fold") == [
        "/* #1: 0.017 us, at 1.000000010 */", "f() {", "  g(); /* 3 times */", "} /* f */",
        "/* #2: 0.010 us, at 1.000000000 */", "f();",
        "/* #3: 0.000 us, at 1.000000027 */", "f();"]
    assert len(graph("--slowest", 99, "g")) == 6


def test_a_slow_call_is_followed_across_its_fiber_s_pauses(build):
    callsight("record", "--no-libcall", build("cases/fiber_pingpong.c", "-pg"))
    found = events("--slowest", 1, "produce")
    assert [e.name for e in found if e.opens] == ["produce", *["mix", "hand_back"] * 10]
    assert found[-1].duration == table("-f", "total-max")["produce"]["Total max"]


def test_a_histogram_counts_each_call_in_its_bar(build):
    callsight("record", build("uneven.c", "-pg"))
    times = [each.duration for each in events() if each.name == "errand" and not each.opens]
    bars = json.loads(callsight("report", "--histogram", "errand", "--format=json").stdout)["rows"]
    assert 8 < len(bars) <= 24 and sum(bar["call"] for bar in bars) == len(times)
    for bar in bars:
        assert bar["call"] == sum(bar["from"] <= time < bar["below"] for time in times)
    assert callsight("report", "--histogram", "errand", "--format=csv").stdout.split()[1:] == [
        ",".join(map(str, bar.values())) for bar in bars]


def test_a_histogram_shows_a_lone_call():
    write_calls("callsight.data", ["f"], *[call(1, 10)] * 999, call(1, 12))
    assert callsight("report", "--histogram", "f").stdout.splitlines() == [
        "# Total time of 'f': 1000 calls",
        "# min   0.010 us, p50   0.010 us, p99   0.010 us, max   0.012 us",
        "        From       Below       Calls    So far",
        "  ==========  ==========  ==========  ========",
        "    0.010 us    0.011 us         999    99.90%  " + "#" * 40,
        "    0.011 us    0.012 us           0    99.90%",
        "    0.012 us    0.013 us           1   100.00%  #"]


def test_json_has_the_numbers_of_csv(build):
    callsight("record", build("relay.c", "-pg"))
    for options in ["-f", "all"], ["--threads"]:
        rows = json.loads(callsight("report", "--format=json", *options).stdout)["rows"]
        assert {row.pop("name"): list(row.values()) for row in rows} == {
            name: list(row.values()) for name, row in table(*options).items()}
    rows = json.loads(callsight("report", "--format=json").stdout)["rows"]
    assert {row["name"]: row["call"] for row in rows} == counts()


def test_json_of_a_diff():
    write_calls("base", ["f", "old"], call(1, 30), call(2, 5))
    write_calls("other", ["f"], call(1, 20))
    text = callsight("report", "-d", "base", "--diff", "other", "--format=json", "-f", "total")
    assert json.loads(text.stdout) == {"base": "base", "other": "other", "rows": [
        {"name": "f", "total": {"base": 30, "other": 20, "difference": -10}},
        {"name": "old", "total": {"base": 5, "other": None, "difference": -5}}]}


def write_run(directory, heavy=100 * MS, light=MS // 2, steps=100, new=0, rare=1):
    write_calls(directory, ["main", "heavy", "light", "step", "new", "rare"],
                call(1, 1000 * MS, call(2, heavy), call(3, light), *[call(4, 1)] * steps,
                     *[call(5, new)] * bool(new), *[call(6, 1)] * rare, *[call(1, 1)] * 900))


@pytest.mark.parametrize("change, options, blamed", [
    ({}, [], []),
    ({"heavy": 110 * MS}, [], []),
    ({"heavy": 111 * MS}, [], ["heavy: total time 100.000 ms -> 111.000 ms (+11.00%)"]),
    ({"heavy": 111 * MS}, ["--fail-floor", "20ms"], []),
    ({"heavy": 111 * MS}, ["-H", "heavy"], []),
    ({"heavy": MS, "steps": 1}, [], []),
    ({"light": 5 * MS, "rare": 5}, [], []),
    ({"steps": 111}, [], ["step: calls 100 -> 111 (+11.00%)"]),
    ({"new": 50 * MS}, [], []),
    ({"new": 200 * MS}, [], ["main: total time 1.100  s -> 1.300  s (+18.17%)",
                             "new: total time 0 -> 200.000 ms (new)"]),
])
def test_the_gate(change, options, blamed):
    write_run("base")
    write_run("other", **change)
    result = callsight("report", "-d", "base", "--diff", "other", "--fail-above", "10%", *options,
                       status=3 if blamed else 0)
    assert [line.strip() for line in result.stderr.splitlines()[1:]] == blamed
    assert "step" in result.stdout


def test_the_gate_on_real_runs(orchard):
    callsight("record", "-d", "base", orchard, 100)
    callsight("record", "-d", "other", orchard, 150)
    gate = "report", "--fail-above=20%", "--fail-floor=1m"
    result = callsight(*gate, "-d", "base", "--diff", "other", status=3)
    assert "pick: calls 200 -> 300 (+50.00%)" in result.stderr
    assert "but it is older" in callsight(*gate, "-d", "other", "--diff", "base").stderr


@pytest.mark.parametrize("gap", ["lost_calls", "lost_kernel_events", "partial"])
def test_the_gate_stays_shut_for_a_trace_that_lacks_calls(gap):
    write_run("base")
    write_run("other")
    gate = "report", "-d", "base", "--diff", "other", "--fail-above=10%"
    assert "no calls to compare" in callsight(*gate, "-t", "1m", status=1).stderr
    with Path("other/meta").open("ab") as meta:
        meta.write(section(1, gap, "1"))
    assert "other lacks a part of its run" in callsight(*gate, status=1).stderr


@pytest.mark.parametrize("endings, status, words", [
    ((0, 11), 1, "other was killed by signal 11 (Segmentation fault)"),
    ((0, 1 << 8), 0, "ended differently"),
    ((15, 15), 0, ""),
])
def test_the_gate_stays_shut_for_a_program_that_was_killed(endings, status, words):
    for name, ending in zip(["base", "other"], endings):
        write_run(name)
        with Path(name, "meta").open("ab") as meta:
            meta.write(section(1, "exit_status", str(ending)))
    result = callsight("report", "-d", "base", "--diff", "other", "--fail-above=10%", status=status)
    assert words in result.stderr and bool(words) == bool(result.stderr)


def test_mistakes(orchard):
    callsight("record", orchard)
    for line, status, words in [
        ("replay --slowest 3", 2, "--slowest 3 FUNC"),
        ("replay --slowest 0 main", 2, "from 1 to"),
        ("replay --slowest 3 brnach", 1, "did you mean branch?"),
        ("replay --slowest 3 pick -D 1", 1, "no call of 'pick' that passes the filters"),
        ("replay --fold --flat", 2, "leave one out"),
        ("report --histogram brnach", 1, "did you mean branch?"),
        ("report --histogram main --task", 2, "--histogram"),
        ("report --fail-above 10%", 2, "add --diff"),
        ("report --diff x --fail-above 0.1", 2, "such as 10%"),
        ("report --diff x --fail-above nan%", 2, "such as 10%"),
        ("report --diff x --fail-floor 1ms", 2, "add --fail-above"),
    ]:
        result = callsight(*line.split(), status=status)
        assert words in result.stderr and result.stdout == "", line
