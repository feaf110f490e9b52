"""The build for AArch64, under QEMU. Its traces are read by the build for this machine."""
import re
import shutil
from functools import partial
from pathlib import Path

import pytest

import harness
from emulated import CROSS_BUILD, EVERY_EXTENSION, CrossCompiler, Machine
from guest import SAMPLES, check, check_calls, expectations, record_unharmed
from harness import CALLSIGHT, PROGRAMS, ROOT, callsight, counts, graph
from java_programs import Jdk
from kernel_lab import SLEEP, ending, paths
from patched import record_patched
from running import built, java_classes
from service import service
from test_guest_builds import ORDINARY, library
from test_guest_cases import CASES, FLAGS, WARNINGS
from test_objnew import EXPECTED as ALLOCATED
from test_older_kernel import CASES as PROBED
from test_older_kernel import JAVA, check_probing
from test_patch import TREE, TREE_GRAPH
from test_values import calls

pytestmark = pytest.mark.slow

# Linux 6.1 with pages of 4 KB, and 6.12 with pages of 16 KB.
OLDER, NEWER = ("aarch64_4k", EVERY_EXTENSION), ("aarch64_16k", EVERY_EXTENSION)
# Armv8.0, as in a Raspberry Pi 4: no pointer authentication, BTI, SVE or atomic instructions.
BOARD = ("aarch64_4k", "cortex-a72")
JVM = "usr/lib/jvm/java-17-openjdk-arm64/bin/java"
SIGNED = "-mbranch-protection=standard"
PATCH_ALL = ["--logfile=log", "-P", "."]
# The guest, the compiler, its flags, and the options of record.
WAYS = {
    "gcc-pg-signed": (OLDER, "gcc", ["-pg", SIGNED], []),
    "clang-patched-signed": (NEWER, "clang", [SIGNED], PATCH_ALL),
    "gcc-paired": (NEWER, "gcc", ["-finstrument-functions"], []),
    "clang-pg": (BOARD, "clang", ["-pg"], []),
}
# For those about AVX, see test_vector_registers().
X86_ONLY = {"avx_values.c", "vectors_256", "vectors_512", "other_convention", "single_steps"}
EXPORTS = ("raw chrome perfetto pprof speedscope svg flame-graph graphviz mermaid mermaid-text csv "
           "jsonl").split()
FIBONACCI = {
    "python3 -S": "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\nprint(fib(15))",
    "ruby --disable-gems": "def fib(n) = n < 2 ? n : fib(n - 1) + fib(n - 2)\nputs fib(15)",
    "perl -l": "sub fib { $_[0] < 2 ? $_[0] : fib($_[0] - 1) + fib($_[0] - 2) } print fib(15)",
    "php8.2 -n": "<?php function fib($n) { return $n < 2 ? $n : fib($n - 1) + fib($n - 2); }"
                 "echo fib(15), PHP_EOL;",
    "tclsh8.6": "proc fib n { expr {$n < 2 ? $n : [fib [incr n -1]] + [fib [incr n -1]]} }\n"
                "puts [fib 15]",
}


@pytest.fixture(scope="module")
def build(build):
    return CrossCompiler(build.cache)


@pytest.fixture(scope="module")
def machines(build):
    started = {}
    yield started
    for machine in started.values():
        machine.end()


@pytest.fixture
def use(machines, build, monkeypatch):
    """Sends this test's programs to that guest, and gives its Machine."""
    def use(guest=OLDER, is_randomized=False):
        if guest not in machines or machines[guest].qemu.returncode is not None:
            machines[guest] = Machine(*guest, build.cache.parent)
        monkeypatch.setattr(harness, "run_elsewhere", machines[guest].take)
        machines[guest].is_randomized = is_randomized
        return machines[guest]
    return use


def in_guest(machine, *words, status=0, **settings):
    result = machine.run(words, **settings)
    assert result.returncode == status, result.stderr
    return result


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("case", [case for case in CASES if case not in X86_ONLY])
def test_case(build, use, case, way):
    guest, cc, flags, options = WAYS[way]
    guarded = [SIGNED, "-Wl,-z,now,-z,relro", *["-fuse-ld=lld"] * (cc == "clang")]
    flags = ["-O2", *flags, *(guarded if case == "cet_lld_now.c" else FLAGS.get(case, []))]
    if case == "asan_build.c" and cc == "clang":
        pytest.skip("clang has no sanitizers for AArch64 here")
    if case == "dlopen_runpath.c":
        plugin = build("cases/dlopen_runpath_lib.c", *flags, "-fPIC", "-shared", cc=cc,
                       name="libfieldplug.so")
        flags.append(f"-Wl,--enable-new-dtags,-rpath,{plugin.parent}")
        options = [*options, *["-P", ".@libfieldplug"] * bool(options)]
    if case == "longjmp_from_lib.c":
        flags.append(build("cases/longjmp_from_lib_lib.c", "-O2", "-fPIC", "-shared", cc=cc))
    use(guest)
    warning = None if options else WARNINGS.get(case)
    check(f"cases/{case}", build(f"cases/{case}", *flags, cc=cc), options=options, warning=warning)


@pytest.mark.parametrize("source, scenario, way", [
    (source, scenario, way) for source in SAMPLES for scenario in expectations(f"guest/{source}")
    for way in list(WAYS)[:3 if source in ("exceptions.cpp", "jumps.c") else 2]
    if scenario not in X86_ONLY])
def test_scenario(build, use, source, scenario, way):
    guest, cc, flags, options = WAYS[way]
    use(guest)
    check(f"guest/{source}", build(f"guest/{source}", "-O2", *flags, *SAMPLES[source], cc=cc),
          scenario, options=options)


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-O0 -fno-PIE -no-pie"), ("gcc", "-Os -fno-plt"), ("gcc", "-O3"),
    ("gcc", "-O2 -mcmodel=tiny -mbranch-protection=pac-ret+leaf+b-key"),
    ("gcc", "-O2 -fuse-ld=gold -fstack-protector-all -fstack-clash-protection"),
    ("gcc", "-O2 -Wl,-z,now -fpatchable-function-entry=2"),
    ("gcc", "-O2 -finstrument-functions -fno-plt"),
    ("clang", f"-O0 {SIGNED}"), ("clang", "-Oz -fuse-ld=lld"), ("clang", "-O2 -fuse-ld=mold")])
def test_ways_to_build(build, use, cc, flags):
    use(is_randomized=True)
    check(ORDINARY, build(ORDINARY, "-pg", *flags.split(), cc=cc))


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-fpatchable-function-entry=2"), ("gcc", f"-fpatchable-function-entry=4,2 {SIGNED}"),
    ("clang", f"-fpatchable-function-entry=2 {SIGNED}"),
    ("gcc", "-fno-asynchronous-unwind-tables")])
def test_patchable_entries(build, use, cc, flags):
    use()
    record_unharmed(build("patch/tree.c", "-O2", *flags.split(), cc=cc), options=["-P", "."])
    assert graph("--no-libcall", "-F", "main") == TREE_GRAPH
    assert counts("-F", "main")["printf"] == 1


def test_functions_without_a_size_have_their_names(build, use):
    use()
    record_unharmed(build("patch/tree.c", "-O2"), options=["-P", "."])
    assert counts()["frame_dummy"] == 1 and not [name for name in counts() if name[0] == "<"]


def test_a_hook_can_be_removed(build, use):
    use()
    record_unharmed(build("patch/tree.c", "-O2", "-pg", SIGNED), options=["-U", "branch"])
    assert counts("--no-libcall") == {name: TREE[name] for name in ("main", "leaf")}


def test_a_loop_into_the_first_instruction(build, use):
    use()
    check("patch/loop_head.c", build("patch/loop_head.c", "-Os"), options=["-P", "."])


@pytest.mark.parametrize("options", [[], ["-T", ".@trace"], ["-A", ".@arg1", "-R", ".@retval"],
                                     ["-A", ".@arg1/s"], ["-D", "9"], ["--budget", "99%"]])
def test_patching_is_right_or_refused(build, use, options):
    use(NEWER)
    source = PROGRAMS / "aarch64/shapes.S"
    outcome = record_patched(build("aarch64/shapes.c", "-O2", source),
                             options=["-P", ".", *options])
    shapes, found = re.findall(r"^function (\w+)", source.read_text(), re.M), counts()
    assert {name: found.get(name) for name in shapes} == {
        **{name: 1000 if name.startswith("fit_") else None for name in shapes},
        "fit_page": 2000, "fit_signed_again": 3000}
    assert "frame register" in outcome.reasons["takes_frame_register"]
    assert "cannot be moved" in outcome.reasons["starts_with_vector_literal"]


def test_the_c_library_can_be_patched_whole(build, use):
    use()
    outcome = record_patched(build(ORDINARY, "-O2"), options=["-P", ".", "-P", ".@libc.so"])
    assert outcome.patched["libc.so.6"] > 20 * outcome.skipped["libc.so.6"]
    check_calls(["fib=177", "sort>>compare=1"])


@pytest.mark.parametrize("flags, options", [(["-pg"], ["-l"]),
                                            ([], ["-l", "-P", ".", "-P", ".@libguarded"])])
def test_branch_targets_stay_checked(build, use, flags, options):
    use()
    guarded = build("aarch64/guarded.c", "-O2", SIGNED, *flags, "-DLIBRARY", "-fPIC", "-shared",
                    "-nostartfiles", name="libguarded.so")
    check("aarch64/guarded.c", build("aarch64/guarded.c", "-O2", *flags, guarded), options=options)


@pytest.mark.parametrize("flags, options", [(["-pg"], []), ([], ["-P", "."])])
def test_vector_registers(build, use, flags, options):
    use()
    check("aarch64/vectors.c", build("aarch64/vectors.c", "-O2", "-march=armv8.2-a+sve", *flags),
          options=options)


@pytest.mark.parametrize("cc, flags, options", [
    ("gcc", ["-O2", "-pg", SIGNED], []), ("clang", ["-pg"], []), ("clang", ["-O2"], ["-P", "."])])
@pytest.mark.parametrize("source", ["aarch64/values.c", "aarch64/aligned.c", "values/shapes.c",
                                    "values/classes.cpp"])
def test_values(build, use, source, cc, flags, options):
    use()
    program = build(source, "-g", "-w", *flags, *["-std=c++17"] * ("pp" in source), cc=cc)
    expected = callsight("record", "-a", "--no-libcall", *options, program).stdout.splitlines()
    names = {line.split("(")[0] for line in expected}
    found = [line for line in calls() if line.split("(")[0] in names]
    # These have a long double, or unused arguments that clang does not describe.
    partly_unknown = {"values/shapes.c": ("reals", "extended", "odd"),
                      "values/classes.cpp": ("by_address", "in_registers") * (cc == "clang"),
                      }.get(source, ())
    assert len(found) == len(expected) >= 6
    for line, wanted in zip(found, expected):
        pattern = re.escape(line).replace(r"\?", ".+" if line.startswith(partly_unknown) else r"\?")
        # These return their results in memory.
        if line.startswith(("copy", "by_address", "strings")):
            wanted = re.sub(r"\) = .*", ");", wanted)
        assert re.fullmatch(pattern, wanted) or (cc, line) == ("clang", "nest();"), line


def test_specs_and_library_calls(build, use):
    use()
    callsight("record", "-A", "spill@arg1%x6,arg9,arg1/s%stack+4", "-R", "doubles@retval/f",
              "-A", "floats@fparg2/32,arg1/f%d4", "-A", "puts",
              build("aarch64/values.c", "-O2", "-pg"))
    assert {'spill(7, 8, "j");', "floats(2.000000, 5.000000);", "doubles() = 6.000000;",
            'puts("quadruple(?, 2.000000) = 1;");'} <= set(calls())


@pytest.mark.parametrize("options", [["-F", "fib"], ["-N", "sort"], ["-D", "2"],
                                     ["-F", "fib", "-D", "3"]])
def test_filters_select_the_same_while_recording(build, use, options):
    use()
    program = build(ORDINARY, "-O2", "-pg", SIGNED)
    callsight("record", "-d", "whole", program, status=7)
    record_unharmed(program, options=options)
    assert counts() == counts("-d", "whole", *options) != counts("-d", "whole")


def test_estimated_returns(build, use):
    use()
    record_unharmed(build("patch/tree.c", "-O0", "-pg", SIGNED), options=["-e"])
    assert graph("--no-libcall", "-F", "main") == TREE_GRAPH


@pytest.mark.parametrize("scenario", expectations("guest/plugins.c"))
def test_plugins(build, use, scenario):
    use(NEWER, is_randomized=True)
    plugins = [library(build, inner, "-pg", SIGNED) for inner in ("inner_a", "inner_b")]
    check("guest/plugins.c", build("guest/plugins.c", "-O2", "-pg"), scenario, *plugins)


@pytest.mark.parametrize("settings", [{"GLIBC_TUNABLES": "glibc.pthread.rseq=0"},
                                      {"CALLSIGHT_CLOCKSOURCE": "other"}])
def test_without_fast_means(build, use, settings):
    use()
    check(ORDINARY, build(ORDINARY, "-O2", "-pg", SIGNED), env=settings)


@pytest.mark.parametrize("flags", [[], [SIGNED]])
def test_code_that_cannot_be_patched(build, use, flags):
    use(NEWER)
    record_unharmed(build("patch/tree.c", "-O0", "-pg", *flags), warning="cannot patch the code of",
                    launcher=[build("guest/confine.c"), "code"])
    # With signed returns, no event comes to end the last calls.
    assert graph("-F", "main")[:8] == TREE_GRAPH[:8] and counts() == TREE
    assert flags or graph("-F", "main") == TREE_GRAPH


def test_a_budget_takes_a_hook_out(build, use):
    Path("orders").write_text("crowd 1000000\n")
    result = in_guest(use(), "sh", "-c", 'exec "$@" <orders', "sh", CALLSIGHT, "record", "--budget",
                      "10%", service(build))
    assert "unpatched" in result.stderr and 0 < counts()["tiny [partial]"] < 4000000


def test_system_calls_and_probes_from_the_kernel(build, use):
    use(NEWER)
    callsight("record", "--syscalls", "-E", "shop:sold", build("probed.c", "-O2", "-pg"),
              env={"CALLSIGHT_NO_EVENT": None})
    assert "/* shop:sold (arg1=3 arg2=-2 arg3=5) */" in map(str.strip, graph("-F", "sell"))
    callsight("record", "--syscalls", "-E", "syscalls:sys_exit_getpid@kernel",
              build(ORDINARY, "-O2", "-pg"), status=7)
    assert counts("-F", "getpid")["sys_getpid"] == 3
    assert sum("syscalls:sys_exit_getpid" in line for line in graph("-F", "getpid")) == 3


@pytest.mark.parametrize("guest", [OLDER, NEWER], ids=["older", "newer"])
def test_kernel_functions(build, use, guest):
    use(guest)
    visits, events = build("kernel_visits.c", "-pg"), {"CALLSIGHT_NO_EVENT": None}
    assert callsight("record", "-k", visits, "family", env=events).stderr == ""
    found = paths()
    assert ending(found, "ask", "getppid", "__arm64_sys_getppid") == 3
    assert ending(found, "usleep", "__arm64_sys_clock_nanosleep", SLEEP) == 2
    assert ending(found, "main", "touch", "handle_mm_fault") == 1
    assert not {"hrtimer_nanosleep", "do_el0_svc", "do_mem_abort", "syscall_trace_exit",
                "get_random_u16", "__arm64_sys_shmat"} & counts("--kernel-full").keys()


def test_kernel_functions_are_chosen_by_name(build, use):
    use()
    callsight("record", "-K", 2, "-F", "^hrtimer_nanos@kernel", "-F", "__arm64_sys_getppid@kernel",
              build("kernel_visits.c", "-pg"))
    assert {"__arm64_sys_getppid", "do_nanosleep"} <= counts().keys()
    assert "__arm64_sys_clock_nanosleep" not in counts()


@pytest.mark.parametrize("command", FIBONACCI)
def test_language_hooks(use, command):
    Path("script").write_text(FIBONACCI[command])
    assert in_guest(use(NEWER), CALLSIGHT, "record", *command.split(), "script").stdout == "610\n"
    assert [count for name, count in counts().items() if name.endswith("fib")] == [1973]


def test_the_hook_for_java(build, use):
    built(f"aarch64_root/{JVM}")
    command = Jdk(build.cache).command("Nesting", "exceptions", "threads")
    callsight("record", "-d", "here", *command)
    result = in_guest(use(NEWER), CALLSIGHT, "record", f"/{JVM}", *command[1:], timeout=120)
    assert result.stderr == ""
    scene = ["-F", "shop.Nesting.exceptions"]
    assert graph(*scene) == graph("-d", "here", *scene) != []
    assert counts()["shop.Nesting.fib"] == counts("-d", "here")["shop.Nesting.fib"]


def test_probes_of_java(build, use):
    built(f"aarch64_root/{JVM}")
    machine = use(NEWER)
    shutil.copytree(java_classes(build.cache), "java")
    Path("callsight").symlink_to(CROSS_BUILD / "callsight")
    check_probing({JAVA.replace("usr/bin/java", JVM): PROBED[JAVA]},
                  lambda: machine.run(["sh", "run"], timeout=120))


@pytest.mark.parametrize("program", [program for program in PROBED
                                     if "java" not in program and "php" not in program])
def test_probes_by_pid(build, use, program):
    """Debian's PHP for arm64 has no probes."""
    machine = use(NEWER)
    shutil.copy(build("running/allocations.cpp", "-O2"), ".")
    Path("callsight").symlink_to(CROSS_BUILD / "callsight")
    check_probing({program: PROBED[program]}, lambda: machine.run(["sh", "run"]))
    if program == "./allocations":
        rows = re.findall(r"(block size \d+) +(\d+) +(\d+)", Path("log0").read_text())
        assert {name: (int(count), int(size)) for name, count, size in rows} == ALLOCATED


def test_what_is_not_ported_is_refused(build, use):
    machine = use()
    result = callsight("record", build("orchard.c", "-pg", "-static"), status=1)
    assert "only on x86-64" in result.stderr and "link it dynamically" in result.stderr
    script = 'sleep 60 & "$1" record -P . --attach $!; echo $?; kill $!'
    result = in_guest(machine, "sh", "-c", script, "sh", CALLSIGHT)
    assert "only on x86-64" in result.stderr and result.stdout == "1\n"


@pytest.mark.parametrize("name, command", [
    ("version1", "report"), ("version1", "replay"), ("version1-compressed", "report"),
    ("values", "replay")])
def test_a_trace_from_x86_64_opens(use, name, command):
    traces = ROOT / "tests/traces"
    result = in_guest(use(), CALLSIGHT, command, "-d", traces / name)
    assert (result.stdout, result.stderr) == ((traces / f"{name}.{command}").read_text(), "")


def test_views_exports_and_scripts_are_as_on_x86_64(build, use):
    machine = use()
    callsight("record", "-a", build("aarch64/values.c", "-g", "-O2", "-pg"))
    commands = [
        "replay -f all --srcline", "report -f all", "report --format=json", "report --task",
        f"report --diff {ROOT}/tests/traces/aarch64", "graph -f all", "info",
        "html -o page.html && cat page.html",
        *(f"dump --format={name}" for name in EXPORTS),
        *(f"script -S {ROOT}/scripts/{name}" for name in ("slowest.py", "gaps.lua"))]
    script = "".join(f'"$1" {command} >$2/{number} || exit\n'
                     for number, command in enumerate(commands))
    script += '"$1" convert --to=uftrace -o $2/converted && "$1" replay -d $2/converted >$2/back'
    for folder, runner in ("here", harness.run), ("there", partial(in_guest, machine)):
        Path(folder).mkdir()
        runner("sh", "-c", script, "sh", CALLSIGHT, folder)
    for name, command in [*enumerate(commands), ("back", "convert")]:
        here, there = (Path(folder, str(name)).read_bytes() for folder in ("here", "there"))
        assert here and there == here, command


def test_tui(use):
    script = """
        seen() { until grep -q "$1" screen || [ -e ended ]; do sleep 0.2; done; }
        : >screen
        { seen restock; printf R; seen "SELF TIME"; printf q; } | {
            python3 -S -c 'import pty, sys; sys.exit(pty.spawn(sys.argv[1:]) != 0)' "$@" >>screen
            echo $? >ended
        }"""
    in_guest(use(), "sh", "-c", script, "sh", CALLSIGHT, "tui", "-d", ROOT / "tests/traces/values",
             env={"TERM": "xterm"}, timeout=20)
    assert re.search("restock.*SELF TIME.*measure", Path("screen").read_text(), re.S)
    assert Path("ended").read_text() == "0\n"


@pytest.mark.parametrize("options", ["", "--token-file token"])
def test_a_trace_is_sent_and_received(build, use, options):
    Path("token").write_text("a token that is long enough\n")
    script = f"""
        : >said; "$1" recv -d in --listen 127.0.0.1 {options} 2>>said & receiver=$!
        until grep -q "traces go to" said || ! kill -0 $receiver; do sleep 0.2; done
        "$1" record --host 127.0.0.1 {options} "$2" 20000 busy; status=$?
        kill $receiver; wait; exit $status"""
    assert in_guest(use(), "sh", "-c", script, "sh", CALLSIGHT,
                    build("orchard.c", "-pg")).stderr == ""
    assert counts("-d", "in/callsight.data", "-F", "branch") == {
        "branch": 20000, "pick": 40000, "getppid": 40000}


@pytest.mark.parametrize("options", ["--summary", "--compress", "--ring=32M"])
def test_other_ways_to_keep_a_trace(build, use, options):
    use(NEWER)
    callsight("record", options, build("orchard.c", "-pg"), 20000, "busy")
    assert (counts()["branch"], counts()["pick"]) == (20000, 40000)


def test_calls_are_shown_as_they_happen(build, use):
    use(NEWER)
    orchard = build("orchard.c", "-pg")
    assert callsight("live", "--stream", orchard, 50).stdout.count("|     water();") == 50
    assert re.search(r"\b100 .* pick\n", callsight("top", "--batch", orchard, 50).stdout)


@pytest.mark.parametrize("guest, name", [(BOARD, "Arm Cortex-A72"),
                                         (OLDER, "AArch64, implementer 0x00, part 0x051")],
                         ids=["known", "unknown"])
def test_the_processor_is_named(build, use, guest, name):
    use(guest)
    check(ORDINARY, build(ORDINARY, "-O2", "-pg", SIGNED))
    assert re.search(f"cpu info +: {name}\n", callsight("info").stdout)


def test_units(use):
    machine = use()
    programs = [path for path in (CROSS_BUILD / "tests").glob("test_*") if path.is_file()]
    assert CROSS_BUILD / "tests/test_aarch64" in programs
    for program in programs:
        in_guest(machine, program)
