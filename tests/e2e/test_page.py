"""html: the data that it writes. test_page_in_browser.py looks at the page."""
import collections
import json
import re
from pathlib import Path

import pytest

from harness import callsight, counts, events, table
from made_traces import SHOWN_NAMES, write_crowded_trace, write_events, write_hostile_trace

Span = collections.namedtuple("Span", "depth name start end calls hidden")


def page_data(*arguments):
    text = callsight("html", "-o", "-", *arguments).stdout
    return json.loads(re.search(r'type="application/json">(.*?)</script>', text, re.S)[1])


def groups(numbers, size):
    return zip(*[iter(numbers)] * size)


def spans(data, thread):
    ends, found = collections.Counter(), []
    for depth, function, gap, duration, calls, hidden in groups(thread["spans"], 6):
        start = ends[depth] + gap
        ends[depth] = start + duration
        found.append(Span(depth, data["functions"][function]["name"], start, ends[depth], calls,
                          hidden))
    return found


def slowest_span(data, name):
    function, = (each for each in data["functions"] if each["name"] == name)
    stream, depth, start = function["slowest"]
    thread, = (each for each in data["threads"] if each["stream"] == stream)
    span, = (each for each in spans(data, thread) if (each.depth, each.start) == (depth, start))
    return span


@pytest.mark.smoke
def test_a_small_trace_is_there_in_full(build):
    callsight("record", build("relay.c", "-pg", "-pthread"))
    data = page_data()
    report = table("-f", "all")
    columns = "Calls", "Total time", "Self time", "Total avg", "Total min", "p50", "p90", "p99"
    assert {each["name"]: each["numbers"] for each in data["functions"]} == {
        name: [row[column] for column in (*columns, "Total max")] for name, row in report.items()}
    for function in data["functions"]:
        assert sum(function["bars"][2::3]) == function["numbers"][0]

    origin = events()[0].time
    drawn = {(thread["tid"], span.depth, span.name, span.end, span.end - span.start)
             for thread in data["threads"] for span in spans(data, thread)}
    returned = {(e.tid, e.depth, e.name, e.time - origin, e.duration)
                for e in events() if not e.opens}
    assert len(data["threads"]) > 1 and returned <= drawn

    flame = collections.Counter()
    for _, function, _, calls, merged in groups(data["flame"], 5):
        flame[data["functions"][function]["name"]] += calls + merged
    assert +flame == +collections.Counter(counts())


@pytest.mark.smoke
def test_merging_loses_no_call_and_keeps_the_slowest():
    write_crowded_trace(70000, slow_round=43210)
    data = page_data()
    drawn = spans(data, *data["threads"])
    assert data["threshold"] > 100 and any(span.calls > 1 for span in drawn)
    assert sum(span.calls + span.hidden for span in drawn) == 3 * 70000 + 2
    assert [(span.name, span.end - span.start, span.calls) for span in
            (slowest_span(data, name) for name in ("work", "step", "last"))] == [
        ("work", 50130, 1), ("step", 50000, 1), ("last", 5, 1)]

    # Spans come as they end, so the next one further out holds each.
    outer = {}
    for span in reversed(drawn):
        outer[span.depth] = span
        caller = outer.get(span.depth - 1, span)
        assert caller.start <= span.start <= span.end <= caller.end and caller.calls == 1


def test_very_deep_calls_are_merged():
    write_events([b"down"], [(0, 1)] * 5000 + [(None, 1)] * 5000)
    data = page_data()
    drawn = spans(data, *data["threads"])
    assert (len(drawn), drawn[0].depth, drawn[0].hidden) == (513, 512, 5000 - 513)
    assert data["flame"][-5:] == [512, 0, 2 * (5000 - 512) - 1, 1, 5000 - 512]


def test_fibers_and_filters(build, orchard):
    callsight("record", build("cases/fiber_pingpong.c", "-pg"))
    assert {each["name"]: each["numbers"][0] for each in page_data()["functions"]} == counts()
    callsight("record", orchard)
    data = page_data("-F", "branch", "--no-libcall")
    assert data["filtered"] and {each["name"] for each in data["functions"]} == {"branch", "pick"}


def test_source_lines_only_when_asked_for(build):
    callsight("record", "-F", "tidy", "--no-libcall", build("hoard.c", "-pg", "-g"))
    assert page_data()["functions"][0]["source"] == ""
    assert page_data("--srcline")["functions"][0]["source"].endswith("hoard.c:22")


def test_names_stay_text():
    write_hostile_trace()
    assert {each["name"] for each in page_data()["functions"]} == {"main", *SHOWN_NAMES}
    text = callsight("html", "-o", "-").stdout
    assert text.count("</script") == 2 and "<!--" not in text and "<img" not in text


def test_where_the_page_goes():
    write_hostile_trace()
    assert callsight("html").stdout == "wrote callsight.html\n"
    assert callsight("html", "-o", "named.html").stdout == ""
    assert Path("named.html").read_text() == Path("callsight.html").read_text()
    assert "No space left" in callsight("html", "-o", "/dev/full", status=1).stderr
    assert "cannot create" in callsight("html", "-o", "absent/page.html", status=1).stderr
    callsight("html", "-d", "absent", "-o", "named.html", status=1)
    assert Path("named.html").read_text() == Path("callsight.html").read_text()
