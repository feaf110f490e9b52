"""Color, the pager and the progress line, on a pseudo-terminal."""
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import callsight, need
from terminals import on_terminal, shown

GRAY_COMMENT = "}\033[90m /* main */\033[0m"


@pytest.fixture
def short_trace(orchard):
    callsight("record", orchard)


@pytest.fixture
def long_trace(orchard):
    callsight("record", orchard, 30000)


def test_color_follows_the_terminal(short_trace):
    assert GRAY_COMMENT in shown("replay", "--no-pager")
    assert GRAY_COMMENT in shown("replay", "--no-pager", "--color=auto")
    plain = callsight("replay").stdout
    assert "\033" not in plain
    assert shown("replay", "--no-pager", NO_COLOR="1") == plain
    assert shown("replay", "--no-pager", TERM="dumb") == plain
    for word in "no", "false", "0", "off":
        assert shown("replay", "--no-pager", f"--color={word}") == plain
    for word in "yes", "true", "1", "on":
        assert GRAY_COMMENT in callsight("replay", f"--color={word}").stdout


def test_color_changes_no_text(short_trace):
    callsight("record", "--force", "-d", "other", "/bin/true")
    for words in ["replay", "-f", "all"], ["report"], ["report", "--diff", "other"]:
        colored = callsight(*words, "--color=yes").stdout
        assert colored != re.sub("\033\\[\\d+m", "", colored) == callsight(*words).stdout
    assert "\033" not in callsight("report", "--format=csv", "--color=yes").stdout


@pytest.mark.parametrize("command", ["replay", "report", "info"])
def test_pager_gets_the_text_only_on_a_terminal(short_trace, command):
    pager = "sed 's/^/paged /'"
    plain = callsight(command, env={"PAGER": pager}).stdout
    assert shown(command, "--color=no", PAGER=pager) == re.sub("(?m)^(?=.*\n)", "paged ", plain)
    assert shown(command, "--color=no", "--no-pager", PAGER=pager) == plain
    assert shown(command, "--color=no", PAGER="") == plain


def test_missing_pager_is_reported(short_trace):
    assert "cannot run the pager 'absent'" in shown("replay", PAGER="absent", status=1)


def test_quitting_less_ends_the_replay(long_trace):
    need("less")
    with on_terminal("replay") as terminal:
        terminal.read(until="branch")
        terminal.type("q")
        assert "usleep" not in terminal.read() and "callsight:" not in terminal.text


def test_interrupt_stops_the_work_and_waits_for_the_pager(long_trace):
    # The pager reads on only after a line is typed, so the replay cannot have finished by then.
    pager = "trap '' INT; read line; echo ready; read key </dev/tty; cat >rest; echo pager done"
    with on_terminal("replay", PAGER=pager, status=-signal.SIGINT) as terminal:
        terminal.read(until="ready")
        terminal.process.send_signal(signal.SIGINT)
        terminal.type("\n")
        assert "pager done" in terminal.read()
    assert "usleep" not in Path("rest").read_text()


def test_progress_appears_after_a_second_and_is_erased(long_trace):
    with on_terminal("replay", stdout=subprocess.PIPE) as terminal:
        # While nothing reads its output, the replay cannot finish.
        text = terminal.process.stdout.read(1)
        time.sleep(1.1)
        text += terminal.process.stdout.read()
        assert re.fullmatch(r"(\rreplaying: \d+%\033\[K)+\r\033\[K", terminal.read())
    assert text.decode() == callsight("replay").stdout


def test_progress_stays_out_of_text_on_the_screen(long_trace):
    pager = "read line; echo ready; read key </dev/tty; wc -l"
    with on_terminal("replay", PAGER=pager) as terminal:
        terminal.read(until="ready")
        time.sleep(1.1)
        terminal.type("\n")
        assert re.fullmatch(r"\s+\d+\n", terminal.read().split("ready")[1])
