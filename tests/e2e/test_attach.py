"""`record --attach` through probes, and `doctor`."""
import re
import signal
from pathlib import Path

import pytest

from harness import callsight, events, graph, need, run, table
from running import LANGUAGES, SCENES, only, short


def record(stage, language, scene, *options):
    """The rows of the report, by method."""
    target = stage.target(language)
    stage.tracer = stage.trace("record", "--attach", target.pid, *options)
    stage.measured = target.play(scene)
    assert stage.tracer.finish() == ""
    return {short(name): row for name, row in table().items()}


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_trace_has_the_calls_and_their_times(stage, language):
    name = language.removesuffix("-probes")
    dive = record(stage, language, "recurse", "--language", name)["dive"]
    assert dive["Calls"] == 10
    assert 100_000 <= dive["Total time"] / 1000 <= stage.measured


@pytest.mark.smoke
def test_the_views_and_filters_work_on_it(stage):
    record(stage, "tcl", "throw", "-N", "thrower")
    assert graph("-F", "catcher")[:3] == ["catcher() {", "  middle();", "} /* catcher */"]
    assert "(100) catcher" in callsight("graph").stdout
    assert re.search(r"exe image +: /usr/bin/tclsh", callsight("info").stdout)


def test_each_thread_is_a_stream(stage):
    assert record(stage, "python", "threads", "--compress")["leaf"]["Calls"] == 40_000
    assert len({event.tid for event in events("-F", "work$", "-D", 1)}) == 2


@pytest.mark.parametrize("language", only("php", "ruby", "tcl", "tcl-probes"))
def test_a_suspended_fiber_takes_no_time(stage, language):
    rows = record(stage, language, "fibers")
    assert (rows["driver"]["Calls"], rows["paused"]["Calls"]) == (3, 2)
    assert rows["paused"]["Total time"] <= rows["fibers"]["Total time"] - 100_000_000


def test_php_switches_are_timed_even_with_no_call_around_them(stage):
    sleeper = record(stage, "php", "quiet_switches")["sleeper"]
    assert 50_000 <= sleeper["Total time"] / 1000 <= stage.measured


def test_calls_still_open_are_kept(stage):
    target = stage.target("python")
    tracer = stage.trace("record", "--attach", target.pid)
    target.tell("middle")
    tracer.finish()
    assert [short(name) for name in table()] == ["outer", "inner"]


def test_lost_calls_are_counted_exactly(stage):
    target = stage.target("python")
    tracer = stage.trace("record", "--attach", target.pid)
    tracer.process.send_signal(signal.SIGSTOP)
    target.play("flood")
    tracer.process.send_signal(signal.SIGCONT)
    target.play("recurse")
    tracer.finish()
    lost = int(re.search(r"(\d+) calls were lost", tracer.stderr())[1])
    assert sum(row["Calls"] for row in table().values()) + lost == 100_002 + 11
    assert "lost" in callsight("report").stderr


def test_a_killed_recorder_leaves_a_trace(stage):
    target = stage.target("python")
    tracer = stage.trace("record", "--attach", target.pid)
    target.play("count")
    while " 1000 " not in callsight("report", status=None).stdout:
        assert tracer.process.poll() is None
    tracer.process.kill()
    target.play("count")
    assert " 1000 " in callsight("report").stdout


def test_duration_ends_it_and_an_empty_trace_is_explained(stage):
    tracer = stage.trace("record", "--attach", stage.target("python").pid, "--duration=50ms")
    tracer.finish(None)
    assert "made no call" in tracer.stderr()


def test_a_refusal_leaves_the_old_trace_alone(stage, orchard):
    callsight("record", orchard)
    callsight("record", "--attach", 2 ** 22 + 1, status=1)
    assert "main" in table() and not Path("callsight.data.old").exists()


def verdicts(*operand):
    """What doctor says after its heading for this machine: by topic, the verdict and the rest."""
    section = callsight("doctor", *operand).stdout.split("\n\n", 1)[1]
    return {topic: (verdict, rest) for topic, verdict, rest in
            re.findall(r"^  (\S.*?) +(yes|no|partly) +(.*(?:\n {10}.*)*)", section, re.M)}


def test_doctor_on_a_process(stage):
    assert verdicts(stage.target("ruby").pid)["calls, flow"][0] == "yes"
    verdict, advice = verdicts(stage.target("ruby", NO_HOOK="1").pid)["calls, flow"]
    assert verdict == "yes"
    assert re.match("through its own hooks.*--via=bpf.*TracePoint", advice, re.S)
    java = verdicts(stage.target("java").pid)
    assert java["calls, flow"][0] == "yes"
    assert java["objnew"][0] == "yes" and java["objnew"][1].startswith("through the Java agent\n")


@pytest.mark.parametrize("program, means", [("java", "the Java agent"), ("ruby", "its own hooks")])
def test_doctor_asks_no_switch_of_a_program_that_takes_our_hooks(program, means):
    verdict, advice = verdicts(need(f"/usr/bin/{program}"))["calls, flow"]
    assert verdict == "yes" and advice.startswith(f"through {means}")


def test_doctor_on_a_program(stage, build, orchard):
    assert verdicts(orchard)["record, live"][0] == "yes"
    assert "-pg" in verdicts(build("orchard.c"))["record, live"][1]
    Path("script").write_text("#!/usr/bin/env php\n")
    Path("script").chmod(0o755)
    assert "USE_ZEND_DTRACE=1" in verdicts("./script")["calls, flow"][1]
    assert "chmod +x" in callsight("doctor", SCENES / "README", status=1).stderr


@pytest.mark.parametrize("command", ["doctor", "--list-event"])
def test_looking_at_a_program_runs_none_of_its_code(build, command):
    Path("audit.c").write_text('int creat(const char *, int);\n'
                               'unsigned la_version(unsigned v) { creat("ran", 0600); return v; }')
    library = build(Path.cwd() / "audit.c", "-shared", "-fPIC")
    program = build("orchard.c", f"-Wl,--audit={library}")
    callsight(command, program)
    assert not Path("ran").exists()
    run(program)
    assert Path("ran").exists()


def test_doctor_sees_the_libraries_beside_one_that_is_missing(stage):
    Path("parts.c").write_text("int perl_run(void) { return 0; }\n")
    for name in "libgone.so", "libperl.so":
        run("gcc", "parts.c", "-shared", "-fPIC", "-o", name)
    Path("main.c").write_text("int main(void) { return 0; }\n")
    run("gcc", "main.c", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-L.", "-lgone", "-lperl")
    Path("libgone.so").unlink()
    assert "libperl.so has no probes" in verdicts("./a.out")["calls, flow"][1]


def test_doctor_on_the_machine(stage):
    text = callsight("doctor").stdout
    assert re.search(r"calls, flow, objnew +yes", text)
    # SDT probes need no tracepoint, so the verdict on those is not for all of -E.
    assert re.search(r"^  --syscalls +(yes|no) (?s:.*)^  -E EVENT@kernel +\1 ", text, re.M)
    assert re.findall(r"^/.*: (\w+)$", text, re.M) == "Java Perl PHP Python Ruby Tcl".split()
