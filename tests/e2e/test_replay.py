"""The call graph: its layout, its columns, and the options that shape it."""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import as_uftrace, callsight, counts, events, graph, need, run

TREE = """\
  tree() {
    water();
    branch() {
      pick() {
        getppid();
      } /* pick */
      pick() {
        getppid();
      } /* pick */
    } /* branch */
  } /* tree */
""".splitlines()
WHOLE = ["main() {", *TREE, *TREE, "  rest() {", "    usleep();", "  } /* rest */", "} /* main */"]


@pytest.mark.smoke
def test_graph_reads_like_source_code(orchard):
    callsight("record", orchard)
    assert graph() == WHOLE
    heading, *lines = callsight("replay").stdout.splitlines()
    assert heading == "# DURATION     TID      FUNCTION"
    for line in lines:
        duration = " {10}" if line.endswith("{") else r"[ \d]{3}\.\d{3} (us|ms| s)"
        assert re.match(rf" {duration} \[[ \d]{{7}}\] \| ", line)


def test_columns_show_the_times_of_the_events(orchard):
    callsight("record", orchard)
    recorded = events()
    text = callsight("replay", "--no-merge", "-f", "duration,time,delta,elapsed").stdout

    def shown(nanoseconds):
        for unit, size in [("us", 1), ("ms", 10**3), (" s", 10**6)]:
            if nanoseconds // size < 10**6:
                return f"{nanoseconds // size / 1000:7.3f} {unit}" if nanoseconds else " " * 10

    assert len(text.splitlines()) == len(recorded) + 1
    for line, event, before in zip(text.splitlines()[1:], recorded, recorded[:1] + recorded):
        duration = "  0.000 us" if event.duration == 0 else shown(event.duration or 0)
        assert line.startswith(
            f" {duration} {event.time // 10**9:8}.{event.time % 10**9:09}"
            f" {shown(event.time - before.time)} {shown(event.time - recorded[0].time)} | ")


def test_address_task_and_module_columns(build):
    program = build("orchard.c", "-pg", "-no-pie")
    address = re.search(r"(\w+) T water", run(need("nm"), program).stdout)[1].lstrip("0")
    callsight("record", program, 1)
    line = callsight("replay", "-F", "water", "-f", "addr,task,module").stdout.splitlines()[1]
    assert line.split() == [address, "orchard", "orchard", "|", "water();"]


@pytest.mark.parametrize("command", [[], ["live"]])
def test_live_replays_and_keeps_nothing(orchard, command):
    os.mkdir("scratch")
    result = callsight(*command, "-f", "none", "-F", "main", orchard, env={"TMPDIR": "scratch"})
    assert result.stdout.splitlines() == WHOLE
    assert os.listdir() == ["scratch"] and not os.listdir("scratch")


def test_live_takes_an_empty_tmpdir_for_none(orchard):
    assert " into /tmp/callsight-" in callsight("-v", orchard, env={"TMPDIR": ""}).stderr


def test_live_can_report_and_keep_its_trace(orchard):
    text = callsight("live", "--report", "--record", "-d", "kept", orchard).stdout
    report, replay = (callsight(command, "-d", "kept").stdout for command in ("report", "replay"))
    assert text == f"#\n# uftrace report\n#\n{report}\n#\n# uftrace replay\n#\n{replay}"


@pytest.mark.parametrize("stage", ["record", "replay", "live"])
def test_backtrace_and_color_triggers_work_at_any_stage(orchard, stage):
    given = {stage: ["-T", "water@backtrace,color=red"]}
    layout = ["-f", "none", "--color=yes"]
    callsight("record", *given.get("record", []), orchard, 1)
    text = (callsight("live", *layout, *given["live"], orchard, 1) if stage == "live" else
            callsight("replay", *layout, *given.get("replay", []))).stdout
    assert "/* [ 0] main */\n/* [ 1] tree */\n    \033[91mwater\033[0m();\n" in text


def test_tid_selects_threads(build):
    _, first, second, child = callsight("record", build("relay.c", "-pg")).stdout.split()
    assert graph("--tid", first) == ["first_leg() {", "  gettid();", "  stride();",
                                     "} /* first_leg */"]
    assert counts("--tid", f"{first},{second}")["stride"] == 3
    assert counts("--tid", first, "--tid", child)["stride"] == 4


@pytest.mark.parametrize("filters, strides", [
    (["--trace=off", "-T", "second_leg@trace_on"], 5),
    (["-T", "first_leg@trace_off", "-T", "last_leg@trace_on"], 3),
    (["-T", "second_leg@finish"], 1),
    (["-F", "main"], 3),
    (["-N", "main"], 3),
    (["-C", "stride", "-N", "second_leg"], 4),
])
def test_filters_span_threads_and_children(build, filters, strides):
    program = build("relay.c", "-pg")
    # The main thread's library calls would race with the triggers of the threads that it starts.
    callsight("record", "--no-libcall", "-d", "whole", program)
    callsight("record", "--no-libcall", *filters, program)
    assert counts() == counts("-d", "whole", *filters)
    assert counts()["stride"] == strides


def test_time_filter_applies_while_recording(orchard):
    callsight("record", "-t", "2ms", "-T", "water@trace", orchard)
    assert graph()[-4:] == WHOLE[-4:] and counts()["water"] == 2
    assert graph() == graph("-t", "2ms", "-T", "water@trace")
    callsight("record", "-t", "50min", "-T", "branch@time=0", orchard)
    assert counts() == {"main": 1, "tree": 2, "branch": 2, "pick": 4, "getppid": 4}


def test_time_range_applies_while_recording(orchard):
    # The program sleeps for 2 ms, so its start and its end lie on either side of 1 ms.
    callsight("record", "-r", "1ms~", orchard)
    assert (True, "__monstartup") not in [(event.opens, event.name) for event in events()]
    assert graph()[-1] == "} /* main */"
    callsight("record", "-r", "~1ms", orchard)
    recorded = events()
    assert recorded[0].name == "__monstartup" and recorded[-1].time - recorded[0].time <= 10**6


@pytest.mark.parametrize("filters", [[], ["-F", "main", "-D", 3], ["-N", "main"], ["-C", "pick"],
                                     ["-H", "main", "-t", "20ns"]])
def test_seeking_to_a_range_loses_nothing(orchard, filters):
    callsight("record", orchard, 30000)
    start = events("-F", "water")[-5000].time
    window = ["-r", f"{start // 10**9}.{start % 10**9:09}~"]
    # A trigger with state makes the reader start from the beginning.
    in_order = callsight("replay", *window, *filters, "-T", "main@trace_on").stdout
    assert callsight("replay", *window, *filters).stdout == in_order
    assert ("pick" in in_order or "branch" in in_order) == (filters != ["-N", "main"])


@pytest.mark.parametrize("pattern, expected", [
    (["-F", ".@plt"], {"__monstartup", "__cxa_atexit", "getppid", "usleep"}),
    (["-F", "water@orch"], {"water"}),
    (["-F", "water;rest"], {"water", "rest", "usleep"}),
    (["-F", "tree", "-F", "!branch"], {"tree", "water"}),
    (["--no-libcall", "-F", "branch"], {"branch", "pick"}),
    (["-F", "pick", "-N", "pick"], set()),
])
def test_forms_of_a_filter(orchard, pattern, expected):
    callsight("record", orchard)
    assert set(counts(*pattern)) == expected
    callsight("record", *pattern, orchard)
    assert set(counts()) == expected


def test_trace_opens_without_its_binaries(orchard):
    os.mkdir("origin")
    shutil.copy(orchard, "origin")
    callsight("record", "-d", "origin/trace", "origin/orchard")
    commands = [["replay", "-f", "all"], ["report", "-f", "all"], ["info"], ["info", "--symbols"]]
    before = [callsight(*command, "-d", "origin/trace").stdout for command in commands]
    shutil.copytree("origin/trace", "elsewhere")
    shutil.rmtree("origin")
    assert [callsight(*command, "-d", "elsewhere").stdout for command in commands] == before
    assert graph("-d", "elsewhere") == WHOLE


def test_closed_pipe_is_quiet_and_a_full_disk_is_not(orchard):
    as_uftrace("record", orchard)
    reader, writer = os.pipe()
    os.close(reader)
    assert callsight("replay", stdout=writer).stderr == ""
    os.close(writer)
    with Path("/dev/full").open("w") as full:
        assert "No space left" in callsight("replay", stdout=full, status=1).stderr
