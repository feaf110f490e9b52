"""top, into a pipe and on a terminal, for each kind of source."""
import re
import shlex
import signal
import subprocess

import pytest

from harness import CALLSIGHT, callsight, need, need_root
from recording import state_of
from running import need_bpf
from service import read_until, serve, service, started
from waiting import PATIENCE, read_line, wait_until


def tables(text):
    """Each table's title, and its counts by function. The columns are those of -f call."""
    row = re.compile(r"^ +(\d+)  (.*)$", re.M)
    return [(title, {name: int(calls) for calls, name in row.findall(rows)})
            for title, rows in re.findall(r"^# (.*)\n((?:.+\n)*)", text, re.M)]


def test_tables_add_up_to_the_whole_run(build):
    result = serve("top", "--interval", "50ms", "-f", "call", "-s", "call", "--limit", 99,
                   service(build), orders=["churn 1000", "request 300", "churn 500", "request 300"])
    *parts, (title, whole) = tables(result.stdout)
    assert "the whole run" in title and list(whole)[0] == "tiny" and whole["tiny"] == 1506
    assert len(parts) > 1 and 1003 <= sum(rows.get("tiny", 0) for _, rows in parts) <= 1506


def test_call_that_is_still_open_has_its_time(build):
    with started("top", "--interval", "100ms", "--limit", 1, service(build)) as top:
        share = read_until(top, r"%.* 0 .*scanf")[-1].split()[0]
        assert 0 < float(share.rstrip("%")) < 101
        top.communicate(timeout=PATIENCE)
        assert top.returncode == 0


def test_filters_and_exit_status(build):
    result = serve("top", "-f", "call", "-F", "handle_request", service(build),
                   orders=["churn 9", "request 0", "die 0"], status=137)
    assert tables(result.stdout)[-1][1] == {"handle_request": 1, "churn": 1, "tiny": 3}


def test_program_ends_when_the_reader_has(build):
    with started("top", "--interval", "50ms", service(build)) as top:
        program = int(read_until(top, "^ready")[-1].split()[1])
        top.stdout.close()
        top.wait(PATIENCE)
        wait_until(lambda: state_of(program) in "XZ")


def test_interpreter(tmp_path):
    (tmp_path / "work.py").write_text("def step():\n    pass\nfor _ in range(777):\n    step()\n")
    result = callsight("top", "-f", "call", "-s", "call", need("python3"), "work.py")
    assert tables(result.stdout)[-1][1]["step"] == 777


def test_running_native_process(build):
    need_root()
    with subprocess.Popen([service(build, "none")], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as program:
        read_line(program.stdout)
        with started("top", "--attach", program.pid, "-P", ".", "-f", "call") as top:
            assert "Tracing" in read_line(top.stderr)
            program.stdin.write(b"churn 555\n")
            program.stdin.flush()
            read_line(program.stdout)
            top.send_signal(signal.SIGINT)
            assert tables(top.communicate(timeout=PATIENCE)[0])[-1][1]["tiny"] == 555
        assert program.poll() is None


def test_running_process_through_probes(stage):
    need_bpf()
    target = stage.target("python")
    with started("top", "--attach", target.pid, "--via=bpf", "-f", "call", "--limit", 99) as top:
        assert "Tracing" in read_line(top.stderr)
        target.play("recurse")
        top.send_signal(signal.SIGINT)
        rows = tables(top.communicate(timeout=PATIENCE)[0])[-1][1]
    assert [calls for name, calls in rows.items() if name.endswith("dive")] == [10]


def open_top(screen, program, orders):
    """The orders come from a pipe that stays open, since the terminal's input is top's."""
    command = shlex.join([str(CALLSIGHT), "top", "--interval", "100ms", "-f", "call", "--force",
                          "bash", "-c", f"exec {program} < <(echo {orders}; sleep 600)"])
    screen.tmux("new", "-d", "-x", 100, "-y", 20, "sh", "-c",
                f"trap : INT; {command}; echo ended with $?; read line")
    return screen


@pytest.mark.parametrize("key, status", [("q", 143), ("C-c", 130)])
def test_screen(screen, build, key, status):
    open_top(screen, service(build), "churn 4321").shows(r"^done \d+$").shows("calls in the last")
    screen.press("a c").shows(r"the whole run\n +Calls  Function\n +\d+  .*\n")
    screen.shows(r"^ +4321  tiny$")
    screen.press("Space").shows("paused")
    screen.tmux("resize-window", "-x", 60, "-y", 10)
    screen.expect(lambda: screen.lines()[-1], "paused")
    screen.tmux("resize-window", "-x", 100, "-y", 50)
    screen.press(key).shows(f"ended with {status}").shows(r"^ready \d+\ndone \d+$")
    screen.shows(r"^# .* the whole run$")


@pytest.mark.parametrize("words, status, message", [
    ("top", 2, "no program"), ("top -s size true", 2, "size"), ("top -f speed true", 2, "speed"),
    ("top --interval 1ms true", 2, "50ms"), ("top -d trace true", 2, "--summary"),
    ("top --ring 1M true", 2, "no use"), ("top ./absent", 1, "absent"),
])
def test_bad_command_lines(words, status, message):
    result = callsight(*words.split(), status=status)
    assert message in result.stderr and result.stdout == ""


def test_help_offers_no_directory():
    offered = callsight("top", "--help").stdout
    assert "--interval" in offered and "--data" not in offered
