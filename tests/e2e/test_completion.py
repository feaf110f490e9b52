"""What `--complete` offers, and what bash, zsh and fish make of it."""
import os

import pytest

from harness import BUILD, ROOT, callsight, need, run
from waiting import wait_until

ON_PATH = {"PATH": f"{BUILD}:/usr/bin:/bin"}


def completions(*words, **options):
    lines = callsight("--complete", *words, **options).stdout.splitlines()
    return [line.split("\t")[0] for line in lines]


@pytest.mark.parametrize("line, expected", [
    ("rep", "replay report"),
    ("-D 3 rec", "record recv"),
    ("report --his", "--histogram"),
    ("record --his", ""),
    ("record --dur", "--duration"),
    ("dump --format=p", "--format=perfetto --format=pprof"),
    ("record --when-full d", "drop"),
    ("calls -Ll p", "perl php python"),
    ("replay -d _", ":directories"),
    ("record -S x", ":files"),
    ("record -F main _", ":programs"),
    ("record ./server --", ":files"),
    ("calls -- _", ":programs"),
    ("replay -d kept -F tr", "tree"),
    ("graph -dkept tr", "tree"),
    ("graph tr", ""),
    ("gre", ":programs"),
    ("doctor ./ser", ":programs"),
    ("script --record ./ser", ":programs"),
    ("script -S count.lua x", ":files"),
    ("record -W _", "cpu"),
])
def test_completion(orchard, line, expected):
    callsight("record", "-d", "kept", orchard)
    assert completions(*(word.strip("_") for word in line.split())) == expected.split()


def test_functions_come_from_a_trace_under_a_tilde(orchard, tmp_path):
    callsight("record", "-d", "kept", orchard)
    assert completions("graph", "-d", "~/kept", "tr", env={"HOME": str(tmp_path)}) == ["tree"]


def test_completion_of_pids():
    assert str(os.getpid()) in completions("calls", str(os.getpid()))


@pytest.mark.parametrize("command, option", [
    ("record", "--clock"), ("record", "--language"), ("report", "--color"), ("report", "--match"),
    ("report", "--demangle"), ("report", "--format"), ("graph", "--format"), ("dump", "--format"),
    ("calls", "--format"), ("convert", "--to"), ("record", "--protocol"),
])
def test_the_values_offered_are_those_that_an_error_lists(orchard, command, option):
    callsight("record", orchard)
    more = {"record": [orchard], "convert": ["-o", "out"]}.get(command, [])
    listed = callsight(command, f"{option}=bogus", *more, status=2).stderr
    offered = completions(command, option, "")
    assert offered and all(value in listed for value in offered)


SHELLS = {
    "bash": ("bash --norc --noprofile", "source {}.bash"),
    "zsh": ("zsh -f", "mkdir -p f; cp {}.zsh f/_callsight; fpath=($PWD/f $fpath); "
            "autoload compinit; compinit -uD"),
    "fish": ("fish --no-config", "source {}.fish"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion_in_a_real_shell(tmp_path, shell):
    need(shell)
    callsight("record", "-d", "the trace", "/usr/bin/python3", "-c", "def quince(): pass\nquince()")
    (tmp_path / "bin").symlink_to(BUILD)
    start, load = SHELLS[shell]
    tmux = [need("tmux"), "-S", tmp_path / "tmux", "-f", "/dev/null"]
    run(*tmux, "new-session", "-d", "-x", "200", start,
        env={**ON_PATH, "HOME": str(tmp_path), "SHELL": "/bin/sh"})

    def screen():
        return run(*tmux, "capture-pane", "-p").stdout

    try:
        run(*tmux, "send-keys", load.format(ROOT / "manual" / "completion"), "Enter",
            "echo rea''dy", "Enter")
        wait_until(lambda: "ready" in screen())
        for typed, expected in [
            ("callsight repo\t--histo\t", "report --histogram"),
            ("callsight dump --format=perf\t", "dump --format=perfetto"),
            ("callsight graph -d the\t", r"graph -d the\ trace"),
            (r"callsight graph -d the\ trace quin" + "\t", r"graph -d the\ trace quince"),
            (r"callsight graph -d the\ trace __main" + "\t", r"__main__.\<module\>"),
            ("callsight record -F x readlin\t", "record -F x readlink"),
            ("callsight graph -d 'the trace' quin\t", "'the trace' quince"),
            ('callsight graph -d "the trace" "__main\t', '"__main__.<module>"'),
            ("callsight graph -d the\\ trace '__main\t", "'__main__.<module>'"),
            ("~/bin/callsight repo\t", "~/bin/callsight report"),
        ]:
            run(*tmux, "send-keys", "C-u", "C-l")
            run(*tmux, "send-keys", "-l", typed)
            wait_until(lambda: expected in screen())
    finally:
        run(*tmux, "kill-server")
