"""A mistake gets one message with its cause and remedy. No name can harm a terminal."""
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness import callsight, counts, need, run

MISTAKES = [
    ("--bogus", "unknown option '--bogus'", "--help"),
    ("replay -Y", "unknown option '-Y'", "replay --help"),
    ("replay --no-pagr", "unknown option", "did you mean --no-pager"),
    ("replay --no", "ambiguous option", "--help"),
    ("replay --flat=yes", "--flat takes no value", "leave out"),
    ("replay -D", "-D needs a value", "-D DEPTH"),
    ("replay -D 0", "-D: '0'", "from 1"),
    ("replay -D 99999999999999999999", "-D: '9", "whole number"),
    ("replay -t 5x", "'5x' is not a time", "ms"),
    ("replay -t -1", "'-1' is not a time", "ms"),
    ("replay -r 5ms", "not a time range", "START~STOP"),
    ("replay -r 2ms~1ms", "ends before it starts", "earlier time first"),
    ("replay --tid x", "--tid: 'x'", "whole number"),
    ("replay --color=maybe", "--color: unknown value 'maybe'", "auto"),
    ("replay --match=fuzzy", "--match: unknown value", "regex, glob"),
    ("replay --demangle=some", "--demangle: unknown value", "simple, full"),
    ("replay -F '['", "not a regular expression", "--match=glob"),
    ("replay -F '*tree*'", "not a regular expression", "--match=glob"),
    ("replay -F '^:*+++++++::.*'", "repeats too much", "several options"),
    ("replay -F '^(((((((a*b?)+c?)+d?)+e?)+f?)+g?)+h?)+'", "repeats too much", "several options"),
    ("replay -F ''", "no function is named", "give a name"),
    ("replay -T tree", "needs an action", "FUNCTION@ACTION"),
    ("replay -T tree@trace_of", "unknown action 'trace_of'", "did you mean trace_o"),
    ("replay -T tree@depth", "'depth' needs a value", "depth=N"),
    ("replay -T tree@color=pink", "unknown color 'pink'", "magenta"),
    ("replay -f size", "unknown field 'size'", "duration"),
    ("replay -d ''", "the name is empty", "give a path"),
    ("replay -d absent", "absent: No such file", "callsight record"),
    ("replay -d .", ". is not a trace", "give -d"),
    ("replay callsight.data", "no use for 'callsight.data'", "-d callsight.data"),
    ("replay --opt-file absent", "option file absent", "--opt-file"),
    ("replay --logfile absent/log", "log file absent/log", "--logfile"),
    ("replay --debug-domain=x", "unknown debug domain 'x'", "filter"),
    ("report -s avg", "sort key 'avg'", "--avg-total"),
    ("report --avg-total --avg-self", "cannot go together", "-f total-avg,self-avg"),
    ("report --diff absent", "--diff: cannot open the trace absent", "record"),
    ("report --diff-policy=", "unknown policy ''", "compact"),
    ("report --diff-policy=full", "no use without --diff", "add --diff"),
    ("report --sort-column=3", "unknown value '3'", "0, 1, 2"),
    ("report --task --avg-self", "about functions", "--tid"),
    ("report --format=xml", "no format 'xml'", "csv"),
    ("info --task --symbols", "cannot go together", "once for each"),
    ("info --system -d callsight.data", "no use for a trace", "leave it out"),
    ("info --symbols one two", "one program", "once for each"),
    ("record", "no program is named", "PROGRAM"),
    ("record absent", "cannot find 'absent'", "give the path"),
    ("record ./absent", "./absent: No such file", "give the path"),
    ("record ./callsight.data", "not a file", "give the path"),
    ("record callsight.data/meta", "not executable", "chmod +x"),
    ("record --force -d absent/run /bin/true", "cannot create absent/run", "-d"),
    ("record /bin/true", "has no tracing hooks, so only its library calls would be seen", "-pg"),
    ("record /bin/true", "/bin/true has no", "callsight record -P . /bin/true"),
    ("live -d run /bin/true", "keeps no trace", "--record"),
    ("recod /bin/true", "cannot find 'recod'", "did you mean the command record"),
]


@pytest.mark.smoke
def test_mistakes_name_their_cause_and_remedy(orchard):
    callsight("record", orchard)
    for line, cause, remedy in MISTAKES:
        result = callsight(*shlex.split(line), status=None)
        first, *hints = result.stderr.splitlines()
        assert result.returncode in (1, 2) and result.stdout == "", line
        assert first.startswith("callsight: ") and cause in first, line
        assert all(hint.startswith("  ") for hint in hints) and remedy in "".join(hints), line


def test_live_finds_a_mistake_before_it_runs_the_program():
    for option in ["-f", "absent"], ["--report", "-s", "absent"], ["-F", "["]:
        assert callsight("--force", *option, "/bin/echo", "ran", status=2).stdout == ""


@pytest.mark.parametrize("stage", ["record", "replay", "report", "live"])
@pytest.mark.parametrize("option, warning, advice", [
    ("-F brnach", "-F 'brnach' matches no traced function", "did you mean branch?"),
    ("-N ^watr.*$", "-N '^watr.*$' matches no", "did you mean water?"),
    ("-T Tree@depth=1", "-T 'Tree' matches no", "did you mean tree"),
    ("-F tree@trace_of", "in a module named 'trace_of'", "did you mean the action trace_o"),
    ("-C tree@libm", "in a module named 'libm'", "+module"),
    ("-r 0.001~0.002", "-r ends before the first call", "with a unit"),
    ("-r 50m~", "-r starts after the run", "elapsed"),
])
def test_filter_that_matches_nothing_warns(orchard, stage, option, warning, advice):
    if stage in ("replay", "report"):
        callsight("record", orchard)
    result = callsight(stage, *option.split(), *[orchard] * (stage in ("record", "live")))
    first, second = result.stderr.splitlines()
    assert first.startswith("callsight: warning: ") and warning in first and advice in second
    assert "tree" not in result.stdout or option[1] in "NT"


def test_filter_on_a_library_call_warns_with_no_libcall(orchard):
    callsight("record", "-d", "whole", orchard)
    options = ["--no-libcall", "-C", "getppid"]
    assert (callsight("record", *options, orchard).stderr ==
            callsight("replay", "-d", "whole", *options).stderr ==
            "callsight: warning: -C 'getppid' matches no traced function\n")


def test_script_gets_advice_that_works(orchard):
    Path("start").write_text(f"#!/bin/sh\n'{orchard}' 3\n")
    Path("start").chmod(0o755)
    message = callsight("record", "./start", status=1).stderr
    assert "./start is a script for /bin/sh" in message
    callsight(*message.split(": callsight ")[1].split())
    assert counts()["tree"] == 3


def test_unknown_thread_warns(orchard):
    callsight("record", orchard)
    assert "--tid 1 matches no thread" in callsight("replay", "--tid", 1).stderr


def test_control_characters_never_come_out_raw(orchard):
    evil = "\033]0;x\a\r\x9b\u202e"
    program, directory = f"./p{evil}", f"d{evil}"
    run(need("objcopy"), f"--redefine-sym=water=water{evil}\n", orchard, program)
    results = [callsight("record", "-vvv", "-d", directory, "-F", "main|wat", program, 1, evil)]
    Path(directory, "note.txt").write_text(evil)
    results += [callsight(*words, "-d", directory, status=None) for words in [
        ["replay", "-f", "all", "-T", "wat.r@backtrace"], ["replay", "--flat"],
        ["replay", "-T", "wat.r@finish"], ["replay", "-F", "water"], ["report"],
        ["report", "--task"], ["report", "--threads", "-F", "wat.r"], ["report", "--format=csv"],
        ["report", "--diff", directory], ["report", "--tid", 1], ["info"], ["info", "--task"],
        ["info", "--symbols"], ["replay", f"--{evil}"], ["record", evil]]]
    for result in results:
        text = result.stdout + result.stderr
        assert r"\x1b]0;x\x07\x0d\xc2\x9b\xe2\x80\xae" in text, result.args
        assert not re.search("[\0-\b\v-\x1f\x7f-\x9f\u202e]", text), result.args


def test_csv_survives_commas_quotes_and_formulas(orchard):
    shutil.copy(orchard, "odd")
    run(need("objcopy"), '--redefine-sym=water=a,"b"', "--redefine-sym=rest=+1+1", "odd")
    callsight("record", "./odd")
    found = counts()
    assert (found['a,"b"'], found["'+1+1"]) == (2, 1)
