"""Reports. Every number is checked against the events of the same trace."""
import csv
import math
import re
import statistics
from collections import defaultdict

import pytest

from harness import as_uftrace, callsight, counts, events, need, run, table

HEADINGS = {
    "total": "Total time", "total-avg": "Total avg", "total-min": "Total min",
    "total-max": "Total max", "self": "Self time", "self-avg": "Self avg", "self-min": "Self min",
    "self-max": "Self max", "call": "Calls", "size": "Size", "total-stdv": "Total stdv",
    "self-stdv": "Self stdv", "p50": "p50", "p90": "p90", "p99": "p99", "p999": "p999",
}
SHARES = {"p50": 500, "p90": 900, "p99": 990, "p999": 999}


def calls_by_name(*arguments):
    """(total, self, start, whether it is inside another of its name) of one thread's calls."""
    found, open_calls, in_callees = defaultdict(list), defaultdict(int), [0]
    for event in events(*arguments):
        open_calls[event.name] += 1 if event.opens else -1
        if event.opens:
            in_callees.append(0)
            continue
        found[event.name].append((event.duration, event.duration - in_callees.pop(),
                                  event.time - event.duration, open_calls[event.name] > 0))
        in_callees[-1] += event.duration
    return found


def names(*arguments, command=callsight):
    text = command("report", *arguments).stdout
    return [line.split()[-1] for line in text.split("=\n")[1].splitlines()]


@pytest.fixture
def uneven(build):
    callsight("record", build("uneven.c", "-pg"))


@pytest.fixture
def two_traces(orchard):
    callsight("record", "-d", "base", orchard, 3)
    callsight("record", "-d", "other", orchard, 40, "without rest")
    return ["-d", "base", "--diff", "other"]


@pytest.mark.smoke
@pytest.mark.parametrize("filters", [[], ["-D", 3], ["-H", "descend"], ["-t", "1us"],
                                     ["-F", "tick", "-N", "errand"]])
def test_every_field_follows_from_the_events(uneven, filters):
    rows, expected = table("-f", "all", *filters), calls_by_name(*filters)
    assert rows.keys() == expected.keys() and len(rows) > 1
    for name, calls in expected.items():
        row = rows[name]
        assert row["Calls"] == len(calls)
        assert row["Total time"] == sum(total for total, _, _, inner in calls if not inner)
        assert row["Self time"] == sum(call[1] for call in calls)
        for index, kind in enumerate(["Total", "Self"]):
            times = [call[index] for call in calls]
            assert row[f"{kind} avg"] == sum(times) // len(times)
            for word, extreme in ("min", min(times)), ("max", max(times)):
                assert row[f"{kind} {word}"] == extreme
                assert row[f"{kind} {word} ts"] == min(call[2] for call in calls
                                                       if call[index] == extreme)
            error = statistics.pstdev(times) / math.sqrt(len(times))
            assert row[f"{kind} stdv"] == pytest.approx(
                100 * error / (statistics.mean(times) or 1), abs=0.011)
        ordered = sorted(call[0] for call in calls)
        for field, share in SHARES.items():
            exact = ordered[(len(ordered) * share + 999) // 1000 - 1]
            assert row[field] == pytest.approx(exact, rel=0.02), (name, field)


def test_recursion_counts_once_in_total_time(uneven):
    rows = table()
    assert counts() == {"__monstartup": 1, "__cxa_atexit": 1, "main": 1, "errand": 6004,
                        "descend": 3004, "tick": 11, "tock": 10}
    assert rows["descend"]["Total time"] + rows["tick"]["Total time"] <= rows["main"]["Total time"]
    assert rows["tick"]["Total time"] == rows["tick"]["Self time"] + rows["tock"]["Self time"]


def test_workers_agree_with_a_single_pass(orchard):
    callsight("record", orchard, 100000)
    # Any filter makes the report read the trace in order.
    assert table("-f", "all") == table("-f", "all", "-D", 100)
    assert counts()["getppid"] == 200000


def test_size_is_the_symbol_s(orchard):
    callsight("record", orchard)
    size = re.search(r"(\w+) T main", run(need("nm"), "-S", orchard).stdout)[1]
    assert table("-f", "size")["main"] == {"Size": int(size, 16)}


def test_every_field_is_a_sort_key(uneven):
    rows = table("-f", "all")
    for key, heading in HEADINGS.items():
        assert names("-s", key) == sorted(rows, key=lambda n: (-rows[n][heading], n)), key
    assert names() == names("-s", "total")
    assert names("-s", "func") == sorted(rows)
    assert names("-s", "call,self") == sorted(
        rows, key=lambda name: (-rows[name]["Calls"], -rows[name]["Self time"], name))
    for kind in "total", "self":
        assert names(f"--avg-{kind}") == names("-s", f"{kind}-avg")
        for key in "avg", "min", "max", "stdv":
            assert names(f"--avg-{kind}", "-s", key) == names("-s", f"{kind}_{key}")


@pytest.mark.parametrize("command, options, heading, rule", [
    (callsight, [], "  Total time   Self time       Calls  Function", 39),
    (callsight, ["--avg-total"], "   Avg total   Min total   Max total  Function", 39),
    (callsight, ["--avg-self"], "    Avg self    Min self    Max self  Function", 39),
    (callsight, ["-f", "+p99"], "  Total time   Self time       Calls         p99  Function", 39),
    (as_uftrace, ["--avg-total"], "   Total avg   Total min   Total max  Total stdv  Function", 20),
    (as_uftrace, ["--avg-self"], "    Self avg    Self min    Self max   Self stdv  Function", 20),
])
def test_layouts(orchard, command, options, heading, rule):
    command("record", orchard)
    lines = command("report", *options).stdout.splitlines()
    columns = heading.index("Function") // 12
    assert lines[:2] == [heading, "  ==========" * columns + "  " + "=" * rule]
    cell = r"  ([ \d]{3}\.\d{3} (us|ms| s)|[ \d]{10}|[ \d]{6}\.\d\d%)"
    assert len(lines) == 12
    assert all(re.fullmatch(rf"({cell}){{{columns}}}  \w+", line) for line in lines[2:])


def test_threads_and_tasks(build):
    tids = callsight("record", "--no-libcall", build("relay.c", "-pg")).stdout.split()
    heading, _, *lines = callsight("report", "--threads").stdout.splitlines()
    assert heading == "      TID    Run time   Num funcs  Start function"
    assert {words[0]: words[3:] for words in map(str.split, lines)} == dict(zip(
        tids, [["1", "main"], ["2", "first_leg"], ["3", "second_leg"], ["4", "main"]]))

    heading, *rows = csv.reader(callsight("report", "--task", "--format=csv").stdout.splitlines())
    assert heading == ["#Total time", "Self time", "TID", "Num funcs", "Task name"]
    assert [int(row[0]) for row in rows] == sorted((int(row[0]) for row in rows), reverse=True)
    for tid, calls in zip(tids[:3], "123"):
        time = str(events("--tid", tid)[-1].duration)
        assert [time, time, f"{tid:>7}", calls, "relay"] in rows
    assert names("--threads", "--tid", tids[1]) == ["first_leg"]


def test_diff_shows_both_sides_and_the_change(two_traces):
    lines = callsight("report", *two_traces).stdout.splitlines()
    assert lines[:2] == ["#", "# uftrace diff"] and lines[4] == "#"
    assert re.fullmatch(r"#  \[0\] base: base\t\(from \S+ record -d base \S+ 3\)", lines[2])
    assert lines[3].startswith("#  [1] diff: other\t(from ")
    assert lines[5] == "".join(f"{title + ' (diff)':>35}" for title in
                               ["Total time", "Self time", "Nr. called"]) + "   Function"
    assert lines[6] == ("   " + "=" * 32) * 3 + "   " + "=" * 36

    rows = {line.split()[-1]: line.split() for line in lines[7:]}
    base, other = (table("-d", name)["tree"]["Total time"] for name in ("base", "other"))
    assert rows["tree"][4] in {f"{100 * (other - base) / base:+.{form}}%"
                               for form in ("2f", "1f", "0f", "0e")}
    assert rows["tree"][-4:-1] == ["3", "40", "+37"]
    assert rows["rest"][2:4] == ["-", "N/A"] and rows["rest"][-4:-1] == ["1", "0", "-1"]


def test_a_large_change_stays_in_its_column(orchard):
    callsight("record", "-d", "base", orchard, 3)
    callsight("record", "-d", "other", orchard, 300)
    lines = callsight("report", "-d", "base", "--diff", "other", "-f", "total").stdout.splitlines()
    assert {line.rindex(" ") for line in lines[5:]} == {37}


def test_diff_order(two_traces):
    tables = [table("-d", name) for name in ("base", "other")]

    def by(key, heading="Self time"):
        def value(name):
            return key(*(rows.get(name, {}).get(heading, 0) for rows in tables))
        return sorted(tables[0], key=lambda name: (-value(name), name))

    def order(*options, command=callsight):
        return names(*two_traces, "-s", "self", *options, command=command)

    assert names(*two_traces) == by(lambda base, other: base, "Total time")
    assert order("--sort-column", 0) == by(lambda base, other: base)
    assert order("--sort-column", 1) == by(lambda base, other: other)
    assert order("--sort-column", 2) == by(lambda base, other: other / base if base else 1)
    assert order("--diff-policy", "compact,no-percent") == by(lambda base, other: other - base)
    assert order(command=as_uftrace) == by(lambda base, other: abs(other - base))
    assert order("--diff-policy=no-abs", command=as_uftrace) == by(lambda base, other: other - base)


def test_diff_takes_filters_and_fields(two_traces):
    options = [*two_traces, "-f", "call", "-s", "call", "-F", "branch", "--no-libcall"]
    assert as_uftrace("report", *options).stdout.splitlines()[5:] == [
        "         Calls   Function",
        "   ===========   ====================",
        "           +74   pick",
        "           +37   branch"]
    assert as_uftrace("report", *options, "--format=csv").stdout.splitlines() == [
        "#Calls,Function", "        +74,pick", "        +37,branch"]


def test_a_trace_does_not_differ_from_itself(two_traces):
    text = as_uftrace("report", "-d", "base", "--diff", "base").stdout
    assert {tuple(line.split()[:-1]) for line in text.splitlines()[7:]} == {
        ("0", "us", "0", "us", "+0")}


@pytest.mark.parametrize("hooks, form", [("-pg", r": ([\d.]+) ns per call$"),
                                         ("-finstrument-functions", r"\(([\d.]+) ns with")])
def test_compensate_subtracts_the_cost_that_info_states(build, hooks, form):
    callsight("record", build("uneven.c", hooks), "padded")
    cost = float(re.search("^# tracing cost .*" + form, callsight("info").stdout, re.M)[1])
    plain, compensated = table("-F", "main"), table("-F", "main", "--compensate")
    removed = plain["main"]["Total time"] - compensated["main"]["Total time"]
    # The hundred calls inside main, and a part of main's own hooks.
    assert 0 < 100 * (cost - 0.06) - 2 <= removed <= 101 * (cost + 0.06) + 2
    assert compensated["errand"]["Calls"] == 100
    assert compensated["errand"]["Total time"] <= plain["errand"]["Total time"]
    assert sum(row["Self time"] for row in compensated.values()) == \
        compensated["main"]["Total time"]
