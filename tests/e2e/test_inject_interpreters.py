"""The hooks of a Python or a Ruby that is already running, switched on through ptrace."""
import csv
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from harness import (BUILD, CALLSIGHT, NOBODY, PROGRAMS, ROOT, callsight, counts, need, need_root,
                     run)
from injected import children, has_pool
from running import need_bpf
from waiting import read_line, wait_until

COMMANDS = {"python": [sys.executable, "-S", PROGRAMS / "attach/servant.py"],
            "ruby": ["/usr/bin/ruby", "--disable-gems", PROGRAMS / "attach/servant.rb"]}
each_language = pytest.mark.parametrize("language", COMMANDS)


def start(scene, language):
    return scene.servant(need(COMMANDS[language][0]), *COMMANDS[language][1:])


def leaves(found):
    return sum(int(count) for name, count in found.items() if name.endswith("leaf"))


def table(text):
    return {row["method"]: row["calls"] for row in csv.DictReader(text.splitlines())}


@each_language
def test_one_recording_after_another(scene, language):
    servant = start(scene, language)
    for calls in 20, 3:
        recorder = scene.attach(servant.pid, "--via=inject")
        servant("work", calls)
        servant("thread", calls)
        assert f"(language: {language})" in recorder.stop().said and "ptrace" in recorder.said
        assert leaves(counts()) == 2 * calls and not has_pool(servant.pid)
        servant("work", 100)
    servant.finish()


@each_language
@pytest.mark.parametrize("rounds", [3, pytest.param(50, marks=pytest.mark.slow)])
def test_a_busy_interpreter(scene, language, rounds):
    servant = start(scene, language)
    servant("busy")
    for _ in range(rounds):
        recorder = scene.attach(servant.pid, "--via=inject")
        servant("work", 10)
        recorder.stop()
        assert leaves(counts()) == 10
    servant.finish()


@each_language
def test_values(scene, language):
    servant = start(scene, language)
    recorder = scene.attach(servant.pid, "-F", "leaf$", "-A", "leaf$@arg1", "-R", "leaf$",
                            "--no-libcall", command="live")
    servant("work", 2)
    assert "leaf(1) = 4;" in recorder.stop().printed


@each_language
def test_calls_by_an_ordinary_user(scene, public, language):
    """Who may use no probes."""
    script = shutil.copy(COMMANDS[language][-1], ".")
    servant = scene.servant(need(f"/usr/bin/{language}" + "3" * (language == "python")), script,
                            **NOBODY)
    os.symlink("callsight", f"{language}calls")
    tracer = scene.recorder(f"./{language}calls", "--format=csv", servant.pid,
                            **NOBODY).await_tracing()
    servant("work", 7)
    assert leaves(table(tracer.stop().printed)) == 7 and "ptrace" in tracer.said
    servant.finish()


def test_probes_are_used_where_they_see_everything(scene):
    need_bpf()
    python = scene.servant(need("/usr/bin/python3"), *COMMANDS["python"][1:])
    for servant, means in (python, "BPF probes"), (start(scene, "ruby"), "ptrace"):
        tracer = scene.recorder(CALLSIGHT, "calls", "--format=csv", servant.pid).await_tracing()
        servant("work", 7)
        assert leaves(table(tracer.stop().printed)) == 7 and means in tracer.said
        assert means in scene.attach(servant.pid).stop().said


def test_a_python_that_has_yet_to_start(scene, build):
    flags = run(need("pkg-config"), "--cflags", "--libs", "python3-embed").stdout.split()
    servant = scene.servant(build("attach/late_python.c", *flags), *COMMANDS["python"][1:])
    recorder = scene.recorder(CALLSIGHT, "record", "--attach", servant.pid, "--via=inject", "-v")
    wait_until(lambda: len(os.listdir(f"/proc/{servant.pid}/task")) == 2)
    servant("start")
    while " runs Python" not in recorder.said:
        line = read_line(recorder.process.stderr, may_end=True)
        recorder.said += line or pytest.fail(recorder.said)
    servant("work", 3)
    recorder.stop()
    assert leaves(counts()) == 3


def test_flow_and_objnew(scene):
    servant = start(scene, "ruby")
    tracer = scene.recorder(CALLSIGHT, "flow", "--via=inject", "-M", "leaf", servant.pid)
    assert read_line(tracer.process.stdout).startswith("Tracing method calls in ruby process")
    servant("work", 2)
    assert [line.split()[-2] for line in tracer.stop().printed.splitlines()
            if "leaf" in line] == ["->", "<-"] * 2
    tracer = scene.recorder(CALLSIGHT, "objnew", "--via=inject", "--format=csv",
                            servant.pid).await_tracing()
    servant("work", 0)
    servant("make", 12)
    assert "\nWidget,12," in tracer.stop().printed


def test_an_interpreter_that_cannot_see_our_files(scene):
    options = ["--pid", "--fork", "--mount-proc", "--ipc"]
    if run(need("unshare"), *options, "true", status=None).returncode:
        pytest.skip("this machine forbids unshare")
    script = Path(shutil.copy(COMMANDS["python"][-1], ".")).resolve()
    servant = scene.servant("unshare", *options, "sh", "-c",
                            f"mount -t tmpfs none {BUILD}; exec {sys.executable} -S {script}")
    pid, = children(servant.pid)
    descriptors = os.listdir(f"/proc/{pid}/fd")
    for calls in 4, 2:
        recorder = scene.attach(pid, "--via=inject")
        servant("work", calls)
        recorder.stop()
        assert leaves(counts()) == calls
    assert os.listdir(f"/proc/{pid}/fd") == descriptors
    servant.finish()


def test_a_language_without_such_hooks(scene):
    perl = scene.servant(need("perl"), "-e", '$| = 1; print "0\\n"; <STDIN>')
    result = callsight("record", "--attach", perl.pid, "--via=inject", status=None)
    assert result.returncode and "a running Perl cannot be given" in result.stderr


@pytest.mark.parametrize("name, number", [("getcwd", 79), ("readlinkat", 267)])
def test_a_filter_that_would_kill_for_a_hooks_call(scene, build, name, number):
    need_root()
    servant = scene.servant(build("attach/sandbox.c"), number, *COMMANDS["python"])
    result = callsight("record", "--via=inject", "--attach", servant.pid, "--duration=10ms",
                       status=1)
    assert f"may refuse {name}()" in result.stderr
    servant("work", 1)
    servant.finish()


def test_a_filter_is_asked_about_every_system_call_in_the_sources():
    """But for those of a process that was launched, or in a language that is only launched."""
    def names(pattern, *paths):
        return {name for path in paths for name in re.findall(pattern, path.read_text())}

    source = ROOT / "src"
    made = names(r"\b(?:system|path)_call\((\w+),", *source.glob("runtime/**/*.c"),
                 *source.glob("lang/**/*.c"), source / "runtime/state.h")
    asked = names(r"(?:NEEDED|WANTED)\((\w+),", source / "inject/seccomp.c")
    assert made - asked == {"access", "execve", "exit_group"}
