"""record --budget."""
import gzip
import re
from pathlib import Path

import pytest

from harness import callsight, counts, graph
from service import Service, serve, service, with_orders

MANY = 20000000


@pytest.mark.parametrize("hooks", ["pg", "fentry", "paired", "none"])
def test_hot_function_is_unpatched_under_running_threads(build, hooks):
    program, orders = service(build, hooks), [f"crowd {MANY // 4}", "request 1", "request 0"]
    result = serve("record", "--budget", "10%", *(["-P", "."] if hooks == "none" else []), program,
                   orders=orders)
    untraced = with_orders(program, orders=orders)
    assert result.stdout.splitlines()[1:] == untraced.stdout.splitlines()[1:]
    assert "1 function was unpatched" in result.stderr and result.stderr.endswith("  tiny\n")

    found = counts()
    assert 0 < found.pop("tiny [partial]") < MANY / 2
    assert (found["brief"], found["churn"], found["handle_request"]) == (4, 6, 2)
    assert graph("-F", "handle_request")[-3:] == ["handle_request() {", "  churn();",
                                                  "} /* handle_request */"]


def test_library_calls_are_unpatched_and_views_say_so(build):
    serve("record", "--summary", "--budget", "10%", service(build), orders=["paths 1000000"])
    assert {"left [partial]", "right [partial]"} <= set(counts())
    serve("record", "--budget", "10%", service(build), orders=[f"measure {MANY}"])
    for view in ["report", "graph"]:
        result = callsight(view)
        assert "strlen [partial]" in result.stdout and "partial" in result.stderr
    assert "unpatched (budget)  : strlen\n" in callsight("info").stdout


def test_exports_and_the_page_say_so(build):
    serve("record", "--budget", "10%", service(build), orders=[f"measure {MANY}"])
    formats = "svg flame-graph graphviz mermaid pprof chrome perfetto speedscope csv jsonl"
    for words in [["html"], *(["dump", f"--format={name}"] for name in formats.split())]:
        callsight(*words, "-o", "export")
        data = Path("export").read_bytes()
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        marked = re.findall(rb"(\w+) (?:\[|#\d+;)partial", data)
        assert set(marked) == {b"strlen"}, words


def test_tui_says_so(build, screen):
    serve("record", "--budget", "10%", service(build), orders=[f"measure {MANY}"])
    screen.open("--report").shows(r"\d  strlen \[partial\]$").shows(r"1  measure$")
    screen.press("G").shows(r"\(\d+\) strlen \[partial\]$")


def test_programs_that_start_later_follow(build):
    program = service(build)
    with open("twice", "w") as script:
        script.write(f"for i in 1 2; do echo churn {MANY} | {program}; done")
    callsight("record", "--budget", "10%", "--force", "--no-libcall", "sh", "twice")
    found = counts()
    assert found["churn"] == 2 and found["tiny [partial]"] < MANY / 2


def test_cheap_run_loses_nothing(build):
    result = serve("record", "--budget", "10%", service(build), orders=["churn 1000", "request 1"])
    assert result.stderr == "" and counts()["tiny"] == 1003


def test_function_that_the_user_names_keeps_its_hook(build):
    serve("record", "--budget", "10%", "-T", "tiny@color=red", service(build),
          orders=["churn 2000000"])
    assert counts()["tiny"] == 2000000


def test_program_outlives_its_recorder(build):
    with Service("--budget", "10%", service(build)) as recording:
        recording.do(f"churn {MANY}")
        recording.kill()
        recording.do(f"crowd {MANY}", "request 0")
        recording.communicate()


@pytest.mark.parametrize("value", ["10", "0%", "-5%", "x%"])
def test_bad_budget(orchard, value):
    assert "10%" in callsight("record", f"--budget={value}", orchard, status=2).stderr
