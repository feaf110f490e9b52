"""Option files, help, the log, and how a command line is read."""
import re
from pathlib import Path

import pytest

from harness import callsight, counts, graph

PLAIN = "-F tree\n--depth=2\n-N water\n"
FILES = {
    "plain": PLAIN.encode(),
    "one line": b"-F tree --depth 2 -Nwater",
    "crlf": PLAIN.replace("\n", "\r\n").encode(),
    "cr": PLAIN.replace("\n", "\r").encode(),
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.replace("\n", "\r\n").encode("utf-16"),
    "tabs": b"\t-F\ttree\t\n--depth=2\n-N \t water",
    "quotes": b"""-F "tree" --depth='2' "-N" 'water|no such # name'""",
    "comments": b"# don't water\n-F tree # -F rest\r\n  #-D 1\n--depth=2\n-N water\n# end",
    "blank lines": b"\n\n-F tree\n \n--depth=2\n\r\n-N water\n\n",
    "continued": b"-F tree \\\n --depth=2 \\\r\n -N water",
}


@pytest.mark.parametrize("form", FILES)
def test_option_file_means_the_same_in_every_form(orchard, form):
    Path("options").write_bytes(FILES[form])
    result = callsight("--opt-file", "options", "-f", "none", orchard, 1)
    assert result.stdout.splitlines() == ["tree() {", "  branch();", "} /* tree */"]


def test_option_file_may_hold_the_command_and_the_program(orchard):
    Path("options").write_text(f"record -d run --opt-file more '{orchard}' 3")
    Path("more").write_text("-F tree -D 1")
    callsight("--opt-file=options")
    assert counts("-d", "run") == {"tree": 3}
    callsight("record", "--opt-file=options", "-D", 2, orchard, 1)
    assert counts("-d", "run") == {"tree": 1, "water": 1, "branch": 1}


@pytest.mark.parametrize("text, message", [
    (b"-D 1\n-F 'tree\n", "options: line 2: the quote ' is not closed"),
    (b"--dpth=1", "options: unknown option '--dpth'"),
    (b"-D deep", "options: -D: 'deep' is not valid"),
    (b"-F", "options: -F needs a value"),
    (b"--opt-file options", "without end"),
    (b"\x7fELF\0\0", "options: it is not text"),
])
def test_mistake_in_an_option_file_names_the_file(text, message):
    Path("options").write_bytes(text)
    assert message in callsight("replay", "--opt-file", "options", status=2).stderr


def test_spellings_of_an_option(orchard):
    callsight("record", orchard)
    for words in ["-D1"], ["-D", 1], ["--depth=1"], ["--depth", 1], ["--dep=1"], ["-D", 5, "-D", 1]:
        assert graph(*words) == ["main();"]
    assert callsight("-D", 1, "replay").stdout == callsight("replay", "-D", 1).stdout


def test_words_after_the_program_are_its_own():
    result = callsight("record", "--force", "--", "/bin/echo", "-D", "--help", "replay")
    assert result.stdout == "-D --help replay\n"


def test_help():
    text = callsight("--help").stdout
    assert text.count("--data") == text.count("--format=FORMAT") == 1
    assert all(f"\n  {name} " in text for name in ["record", "replay", "live", "report", "info"])
    assert max(map(len, text.splitlines())) <= 80
    usage = callsight("--usage").stdout
    assert "usage: callsight" in usage and "--filter" not in usage and len(usage.splitlines()) < 24
    assert callsight().stdout == callsight("-h").stdout == callsight("-?").stdout == usage
    assert "callsight [COMMAND] -h" in callsight("help", "record", status=1).stderr


@pytest.mark.parametrize("command, option, said", [
    ("convert", "--output-file", "=DIR The new directory"),
    ("html", "--output-file", "=FILE Write to this file"),
    ("tui", "--report", " Open on the report"), ("live", "--record", " Keep the trace"),
    ("replay", "--data", "=DIR The trace's directory"), ("top", "--data", None)])
def test_an_option_is_described_once_in_the_terms_of_its_command(command, option, said):
    lines = re.findall(rf"^ +(?:-\w, )?{option}\b(.*)", callsight(command, "--help").stdout, re.M)
    assert [re.sub(" +", " ", line) for line in lines] == [said] * bool(said)


@pytest.mark.parametrize("command, own, foreign", [
    ("record", "--force", "--sort"), ("replay", "--flat", "--force"),
    ("live", "--report", "--diff"), ("report", "--diff", "--flat"),
    ("info", "--symbols", "--filter")])
def test_help_of_a_command_lists_its_own_options(command, own, foreign):
    options = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", callsight(command, "--help").stdout, re.M)
    assert own in options and foreign not in options


def domains(*options):
    result = callsight("record", "-F", "tree", *options)
    assert result.stdout == ""
    return {line.split(":")[0] for line in result.stderr.splitlines()}


def test_debug_levels_and_domains(orchard):
    first = domains("-v", orchard)
    assert domains(orchard) == set()
    assert first >= {"callsight", "filter", "symbol"} and "dynamic" not in first
    assert domains("--debug", orchard) == domains("--verbose", orchard) == first
    assert domains("-vv", orchard) == domains("-v", "-v", "-v", orchard) == first | {"dynamic"}
    assert domains("-v", "--debug-domain=filter", orchard) == {"filter"}
    assert domains("--debug-domain=filter,symbol", orchard) == {"filter", "symbol"}
    assert domains("--debug-domain=filter", "--debug-domain=symbol", orchard) == \
        {"filter", "symbol"}
    assert domains("-v", "--debug-domain=dynamic:2", orchard) == first | {"dynamic"}


def test_logfile_takes_warnings_and_debug_messages(orchard):
    assert callsight("record", "--logfile=log", "-v", "-F", "tre", orchard).stderr == ""
    log = Path("log").read_text()
    assert "warning: -F 'tre' matches no" in log and "symbol: " in log
    # An error that ends the command is seen in both places.
    message = callsight("replay", "--logfile=log", "-d", "absent", status=1).stderr
    assert "absent" in message and Path("log").read_text() == log + message
