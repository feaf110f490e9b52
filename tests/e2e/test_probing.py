"""What calls, flow and objnew share: layouts, endings, surroundings and refusals."""
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, CALLSIGHT, callsight, need, run
from running import PYTHON, SCENES, rows_of
from waiting import wait_until

COMPAT = BUILD / "compat"
SCRIPT = SCENES / "scenes.py"


def probed_bytes(pid):
    """The byte at each of Python's probes, and each probe's semaphore. Python is no PIE."""
    notes = run(need("readelf"), "-n", PYTHON).stdout
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return [os.pread(memory.fileno(), 1, int(address, 16))
                for address in re.findall(r"(?:Location|Semaphore): (0x\w+)", notes)]


@pytest.mark.smoke
def test_the_layout_of_calls_is_bccs(stage):
    target = stage.target("tcl")
    tracer = stage.trace("-l", "tcl", target.pid, program=COMPAT / "ucalls")
    target.play("count")
    assert tracer.opening + tracer.finish() == (
        f"Tracing calls in process {target.pid} (language: tcl)... Ctrl-C to quit.\n"
        "\n"
        "METHOD                                              # CALLS\n"
        ".work                                                     1\n"
        ".leaf                                                  1000\n")


@pytest.mark.parametrize("options, unit, least", [(["-LT2"], "us", 100_000),
                                                  (["--lat", "--top=2", "--milli"], "ms", 100)])
def test_latency_sorts_by_time_and_options_may_follow_the_pid(stage, options, unit, least):
    target = stage.target("tcl")
    tracer = stage.trace(target.pid, *options, program=COMPAT / "tclcalls")
    target.play("recurse")
    _, heading, dive, recurse = tracer.finish().splitlines()
    assert heading == f"{'METHOD':50}  # CALLS TIME ({unit})"
    taken = float(dive.split()[2])
    assert dive == "%-50s %8d %6.2f" % (".dive", 10, taken) and recurse.startswith(".recurse ")
    assert least <= taken < 1000 * least


def test_each_of_bccs_names_is_there():
    languages = "java perl php python ruby tcl".split()
    for name in ([f"{each}{tool}" for each in ["u", *languages] for tool in ("calls", "flow")]
                 + [f"{each}objnew" for each in ("u", "c", "java", "ruby", "tcl")]):
        assert run(COMPAT / name, "-h").stdout.startswith(f"usage: {name} [OPTION...] PID")
    os.symlink(CALLSIGHT, "rubyflow-bpfcc")
    assert "--method" in run("./rubyflow-bpfcc", "--help").stdout


def test_names_stay_text_in_every_format(stage):
    target = stage.target("python")
    tracers = [stage.trace("calls", *options, target.pid)
               for options in ([], ["--format=csv"], ["--format=json", "-L"])]
    target.play("names")
    hostile = '=a,"b"\\x1b[2J\\x0a.f'
    assert f"{hostile:50}        1\n" in tracers[0].finish()
    assert "'" + hostile in rows_of(tracers[1], key=str)
    table = json.loads(tracers[2].finish())
    assert (table["pid"], table["language"]) == (target.pid, "python")
    assert [(row["calls"], row["time_us"] > 0) for row in table["rows"]
            if row["method"] == hostile] == [(1, True)]


def test_verbose_shows_the_attach_points_and_the_program(stage):
    opening = stage.trace("calls", "-vLS", "-l", "python", stage.target("python").pid).opening
    assert re.search(r"/usr/bin/python3\S*:0x\w+ python:function__return", opening)
    assert "raw_tracepoint:sys_exit" in opening and 'SEC("uprobe")' in opening


def test_an_interval_prints_once_and_exits(stage):
    tracer = stage.trace("calls", stage.target("python").pid, 0.1)
    assert tracer.finish(None).count("METHOD") == 1
    assert "made no call in these" in tracer.stderr()


def test_repeat_loses_nothing_between_tables(stage):
    target = stage.target("python")
    with open("tables", "w") as out:
        tracer = stage.trace("calls", "--repeat", "--format=json", "-L", target.pid, "2ms",
                             stdout=out)
    target.play("threads")
    tracer.finish()
    counts = [row["calls"] for line in open("tables") for row in json.loads(line)["rows"]
              if row["method"].endswith(".leaf")]
    assert len(counts) > 1 and sum(counts) == 40_000


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, None])
def test_a_signal_or_the_targets_exit_prints_the_result(stage, how):
    target = stage.target("python")
    tracer = stage.trace("calls", target.pid)
    target.play("count")
    if not how:
        target.leave()
    assert re.search(r"\.leaf +1000\n", tracer.finish(how))


@pytest.mark.parametrize("links", ["multi", "perf"])
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_probes_are_in_the_target_alone_and_go_when_we_do(stage, how, links):
    target, bystander = stage.target("python"), stage.target("python")
    untouched = probed_bytes(target.pid)
    tracer = stage.trace("calls", "-LS", "-lpython", target.pid, env={"CALLSIGHT_UPROBES": links})
    assert probed_bytes(target.pid) != untouched == probed_bytes(bystander.pid)
    bystander.play("system")
    target.play("threads")
    tracer.process.send_signal(how)
    out = tracer.process.communicate()[0]
    assert how == signal.SIGKILL or (re.search(r"\.leaf +40000 ", out) and "getppid" not in out)
    wait_until(lambda: probed_bytes(target.pid) == untouched)
    target.play("count")


def test_a_forked_child_is_not_counted_and_loses_the_probes(stage):
    target = stage.target("python")
    untouched = probed_bytes(target.pid)
    tracer = stage.trace("calls", "--format=csv", target.pid)
    _, child = target.tell("fork")
    wait_until(lambda: probed_bytes(child) == untouched)
    target.play("")
    target.play("count")
    assert rows_of(tracer)["leaf"].count == 1000


def test_a_signal_takes_the_probes_away_even_when_nobody_reads(stage):
    target = stage.target("python")
    untouched = probed_bytes(target.pid)
    tracer = stage.trace("flow", "-v", target.pid)
    if "Attach points (uprobe_multi)" not in tracer.opening:
        pytest.skip("this kernel has no uprobe_multi")
    target.play("count")
    tracer.process.terminate()
    wait_until(lambda: probed_bytes(target.pid) == untouched)
    assert tracer.finish(None).count(".leaf") == 2000


def test_an_exec_is_reported(stage):
    stage.tally(stage.target("python"), "replace")
    assert "has run another program" in stage.tracer.stderr()


def child_of(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])


def test_a_target_in_other_mount_and_pid_namespaces(stage):
    os.mkdir("private")
    script = f"mount -t tmpfs none private; cp {PYTHON} private/app; exec private/app -S {SCRIPT}"
    target = stage.start(need("unshare"), "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec",
                         script, env={"PYTHONHOME": "/usr"})
    target.pid = child_of(target.pid)
    assert not os.listdir("private")
    rows = stage.tally(target, "count", "-S", "-l", "python")
    assert (rows["leaf"].count, rows["write"].count) == (1000, 1)
    assert {step.tid for step in stage.flow(target, "count")} == {target.pid}


def test_from_inside_a_pid_namespace(stage):
    target = stage.start(need("unshare"), "--pid", "--fork", "--mount-proc", "--kill-child", PYTHON,
                         "-S", SCRIPT)
    tracer = stage.trace("-t", child_of(target.pid), "-p", "-m", CALLSIGHT, "calls", "-S",
                         "-lpython", "--format=csv", 1, program=need("nsenter"))
    target.play("count")
    os.kill(child_of(tracer.pid), signal.SIGINT)
    rows = {each["method"].split(".")[-1]: each["calls"] for each in tracer.records(how=None)}
    assert (rows["leaf"], rows["write"]) == ("1000", "1")


def test_a_program_and_a_library_that_were_deleted(stage):
    shutil.copy(need("/usr/bin/tclsh"), "app")
    library = shutil.copy("/usr/lib/x86_64-linux-gnu/libtcl8.6.so", ".")
    target = stage.start("./app", SCENES / "scenes.tcl", env={"LD_LIBRARY_PATH": "."})
    os.remove("app")
    os.remove(library)
    Path(library).write_text("another file of that name")
    assert stage.tally(target, "count")["leaf"].count == 1000


def test_a_process_that_has_not_loaded_its_runtime_yet_is_waited_for(stage):
    target = stage.start("sh", "-c", f"echo ready; sleep 0.2; exec {PYTHON} -S {SCRIPT}")
    tracer = stage.trace("calls", target.pid)
    assert "(language: python)" in tracer.opening


def test_system_calls_of_a_32_bit_program(stage):
    Path("old.s").write_text(".globl _start\n_start: mov $4,%eax; mov $1,%ebx; mov $text,%ecx\n"
                             "mov $6,%edx; int $0x80; mov $3,%eax; xor %ebx,%ebx; mov %esp,%ecx\n"
                             'int $0x80; jmp _start\ntext: .ascii "ready\\n"\n')
    run(need("gcc"), "-m32", "-nostdlib", "-static", "old.s", "-o", "old")
    try:
        target = stage.start("./old")
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    tracer = stage.trace("calls", "-S", "--format=csv", target.pid)
    target.tell()
    assert rows_of(tracer)["write"].count == 1


def test_ruby_without_a_hook_shows_its_c_methods_and_the_remedy(stage):
    rows = stage.tally(stage.target("ruby", NO_HOOK="1"), "count", "--via=bpf", key=str)
    assert rows["Integer.times"].count == 1 and "Scenes.leaf" not in rows
    remedy = re.search(r"have it run: (.*)", stage.tracer.stderr())[1]
    Path("hook.rb").write_text(remedy)
    options = re.search(r"RUBYOPT=(\S+)", stage.tracer.stderr())[1]
    rows = stage.tally(stage.target("ruby", NO_HOOK="1", RUBYOPT=options), "count")
    assert rows["leaf"].count == 1000 and "warning" not in stage.tracer.stderr()


def test_a_switch_that_is_off_is_named(stage):
    words, _ = stage.command_of("java")
    java = stage.start(words[0], *words[2:])
    php = stage.start(*stage.command_of("php")[0])
    refusals = [(subprocess.Popen([CALLSIGHT, command, "--via=bpf", str(target.pid)],
                                  stderr=subprocess.PIPE, text=True), remedy)
                for command, target, remedy in [("calls", java, "-XX:+DTraceMethodProbes"),
                                                ("objnew", java, "-XX:+DTraceAllocProbes"),
                                                ("flow", php, "USE_ZEND_DTRACE=1")]]
    for process, remedy in refusals:
        assert remedy in process.communicate(timeout=60)[1] and process.returncode == 1
    assert stage.tally(php, "count", "-S", "-l", "php")["write"].count == 1
    assert "USE_ZEND_DTRACE=1" in stage.tracer.stderr()


def test_javas_older_flag_serves_too(stage):
    words, _ = stage.command_of("java")
    target = stage.start(words[0], *words[2:], env={"_JAVA_OPTIONS": "-XX:+ExtendedDTraceProbes"})
    assert stage.tally(target, "count")["leaf"].count == 1000


def test_the_wrong_process_or_language(stage):
    python, shell = stage.target("python"), stage.start("sh", "-c", "echo ready; read line")
    waiting = stage.start(PYTHON, "-c", "import threading; threading.Thread(target=input).start();"
                          "print('ready', flush=True)")
    thread = max(map(int, os.listdir(f"/proc/{waiting.pid}/task")), key=lambda t: t != waiting.pid)
    for words, remedy in [(["calls", 2 ** 22 + 1], "there is no process 4194305"),
                          (["flow", thread], f"give {waiting.pid}"),
                          (["calls", "-l", "ruby", python.pid], "it runs Python: use -l python"),
                          (["calls", shell.pid], f"calls -S {shell.pid}"),
                          (["flow", "-l", "java", shell.pid], "runs no Java")]:
        assert remedy in callsight(*words, status=1).stderr


def test_an_interpreter_built_without_probes(stage):
    shutil.copy(PYTHON, "python")
    run(need("objcopy"), "--remove-section=.note.stapsdt", "python")
    assert "--with-dtrace" in callsight("doctor", "./python").stdout


@pytest.mark.parametrize("wrapper, remedy", [
    (["setpriv", "--bounding-set=-all", "--inh-caps=-all"], "lacks CAP_SYS_ADMIN"),
    (["unshare", "--user", "--map-user=1000"], "sudo"),
])
def test_no_permission(stage, wrapper, remedy):
    words = [need(wrapper[0]), *wrapper[1:], CALLSIGHT]
    assert remedy in run(*words, "calls", stage.target("python").pid, status=1).stderr
    assert remedy in run(*words, "doctor", "/bin/true").stdout


@pytest.mark.parametrize("wrapper, remedy", [([], "CONFIG_BPF_SYSCALL"),
                                             (["setarch", "--uname-2.6"], "boot Linux 5.17")])
def test_a_kernel_without_bpf(stage, build, wrapper, remedy):
    result = run(*wrapper, build("guest/confine.c"), "bpf", CALLSIGHT, "calls",
                 stage.target("python").pid, status=1)
    assert remedy in result.stderr and not result.stdout


@pytest.mark.parametrize("line, message", [
    ("calls", "no process is named"),
    ("calls python3", "'python3' is not a pid"),
    ("flow ruby PID", "write: -l ruby"),
    ("calls 0", "is not a pid"),
    ("calls PID soon", "INTERVAL"),
    ("calls --repeat PID", "--repeat needs an INTERVAL"),
    ("calls -l cobol PID", "choose from: java, perl, php, python, ruby, tcl"),
    ("calls -l c PID", "the calls of c cannot be probed"),
    ("calls -T many PID", "-T"),
    ("calls -M x PID", "unknown option '-M'"),
    ("calls --format=xml PID", "choose from: normal, csv, json"),
    ("flow PID 2", "no use for '2'"),
    ("flow -l none PID", "unknown language 'none'"),
    ("objnew -l python PID", "choose from: c, java, ruby, tcl"),
    ("doctor PID 2", "one pid or one program"),
    ("record --attach PID true", "--attach and a program cannot go together"),
])
def test_bad_command_lines(line, message):
    # No process can have this one.
    assert message in callsight(*line.replace("PID", "2147483647").split(), status=2).stderr
