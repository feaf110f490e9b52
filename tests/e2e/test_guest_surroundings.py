"""Kernels that offer less, other tools in the same process, and debuggers."""
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from guest import BUILDS, build_sample, check, check_calls, expectations, tiers
from harness import BUILD, CALLSIGHT, HOOKS, callsight, need, run, table

DELICATE = [(source, scenario) for source in ("signals.c", "registers.c")
            for scenario in expectations(f"guest/{source}")]
UNPATCHED = [(source, scenario) for source, scenarios in {
    "exceptions.cpp": ["deep", "rethrown"],
    "fibers.c": ["many", "moving_by_hand"],
    "jumps.c": ["every_longjmp"],
    "processes.c": ["fork_and_exec", "vfork_and_exec", "clone_sharing"],
    "registers.c": ["frames", "static_chain", "vectors_256"],
    "signals.c": ["single_steps"],
    "stack_walks.c": ["backtraces", "return_addresses"],
}.items() for scenario in scenarios]


@pytest.mark.parametrize("source, scenario, hook, lacking", tiers(
    [(*row, hook, lacking) for row in DELICATE for lacking in ("counter", "glibc rseq", "rseq")
     for hook in (("pg", "paired") if row[1] in ("storm", "single_steps") else ("pg",))],
    lambda source, scenario, hook, lacking: scenario in ("storm", "vectors_256") and hook == "pg"))
def test_without_fast_means(build, source, scenario, hook, lacking):
    settings = {
        "counter": {"env": {"CALLSIGHT_CLOCKSOURCE": "other"}},
        "glibc rseq": {"env": {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}},
        "rseq": {"launcher": [build("guest/confine.c"), "rseq"]},
    }[lacking]
    check(f"guest/{source}", build_sample(build, source, "gcc", hook), scenario, **settings)


@pytest.mark.parametrize("source, scenario, hook", tiers(
    [(*row, hook) for row in UNPATCHED for hook in ("pg", "fentry")],
    lambda source, scenario, hook: source == "registers.c"))
def test_code_that_cannot_be_patched(build, source, scenario, hook):
    check(f"guest/{source}", build_sample(build, source, "gcc", hook), scenario,
          launcher=[build("guest/confine.c"), "code"], warning="cannot patch the code of")


@pytest.mark.parametrize("scenario", ["next_definition", "replaced"])
def test_users_own_preload(build, scenario):
    preload = build("guest/preloaded.c", "-O2", "-fPIC", "-shared", name="preloaded.so")
    # Through env, so that it is not loaded into the commands that read the trace.
    check("guest/surroundings.c", build_sample(build, "surroundings.c"), scenario,
          launcher=["env", f"LD_PRELOAD={preload}", "ASAN_OPTIONS=verify_asan_link_order=0"])


def test_program_keeps_the_restartable_sequences_that_it_asked_for(build):
    check("guest/surroundings.c", build_sample(build, "surroundings.c"), "own_rseq",
          env={"GLIBC_TUNABLES": "glibc.pthread.rseq=0"})


def test_new_user_cannot_reach_the_runtime(build):
    Path("private").mkdir(mode=0o700)
    shutil.copy(BUILD / "libcallsight.so", "private")
    check("guest/surroundings.c", build_sample(build, "surroundings.c"), "new_user",
          options=["--libmcount-path", "private"])


def test_suspended_time_is_not_a_fibers_own(build):
    callsight("record", "--no-libcall", build_sample(build, "fibers.c"), "suspended")
    times = table()
    assert times["rest"]["Self time"] >= 300e6
    outside = times["suspended"]["Total time"] - times["rest"]["Total time"]
    assert times["body"]["Total time"] <= outside
    assert times["yield"]["Self time"] <= outside


def frames(text):
    """The functions of the stacks that gdb or a sanitizer printed, without the trampoline."""
    names = re.findall(r"^ *#\d+ +(?:0x\w+ in )?([A-Za-z_]\w*)", text, re.M)
    return [name for name in names if name != "callsight_trampoline"]


SANITIZED = tiers(BUILDS, lambda cc, hook: hook == "pg")


@pytest.mark.parametrize("cc, hook", SANITIZED)
def test_sanitizer_reports_the_same_stacks(build, cc, hook):
    program = build("guest/sanitized.c", "-O1", "-g", "-fsanitize=address", *HOOKS[hook], cc=cc)
    whole_stacks = {"ASAN_OPTIONS": "fast_unwind_on_malloc=0"}
    plain = run(program, "use_after_free", status=1, env=whole_stacks)
    traced = callsight("record", program, "use_after_free", status=1)
    if not frames(plain.stderr):
        pytest.skip("this machine lacks llvm-symbolizer")
    assert {"use", "release", "allocate"} <= set(frames(traced.stderr))
    assert frames(traced.stderr) == frames(plain.stderr)
    check_calls(expectations("guest/sanitized.c")["use_after_free"])


@pytest.mark.parametrize("sanitizer", ["address", "leak"])
@pytest.mark.parametrize("cc, hook", SANITIZED)
def test_leak_suppressions_hold(build, cc, hook, sanitizer):
    program = build("guest/sanitized.c", "-O1", "-g", f"-fsanitize={sanitizer}",
                    "-fno-omit-frame-pointer", *HOOKS[hook], cc=cc)
    assert "detected memory leaks" in callsight("record", program, "leaks", status=None).stderr
    Path("known").write_text("leak:known_leak\n")
    check("guest/sanitized.c", program, "leaks", status=0,
          env={"LSAN_OPTIONS": f"suppressions={os.getcwd()}/known:print_suppressions=0"})


def stack_in_gdb(*command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        pid = int(process.stdout.readline())
        while process.poll() is None and ") S " not in Path(f"/proc/{pid}/stat").read_text():
            time.sleep(0.01)
        result = run(need("gdb"), "-nx", "-batch", "-p", pid, "-ex", "bt", status=None,
                     env={"DEBUGINFOD_URLS": ""})
        process.stdin.close()
    if "Operation not permitted" in result.stderr:
        pytest.skip("this machine lacks the right to use ptrace()")
    assert process.returncode == 0
    return frames(result.stdout)


@pytest.mark.parametrize("cc, hook", tiers(BUILDS, lambda *pair: pair == ("gcc", "pg")))
def test_gdb_shows_every_real_frame(build, cc, hook):
    program = build("guest/debugged.c", "-O2", *HOOKS[hook], cc=cc)
    traced = stack_in_gdb(CALLSIGHT, "record", program)
    assert traced[-5:] == ["layer"] * 4 + ["main"]
    assert traced == stack_in_gdb(program)


def test_another_pool_is_passed_on_even_if_its_id_begins_with_ours():
    """As when the traced program is itself a recorder."""
    script = ("echo $CALLSIGHT_POOL; unset LD_PRELOAD; "
              "CALLSIGHT_POOL=${CALLSIGHT_POOL}0 exec printenv CALLSIGHT_POOL")
    ours, passed = callsight("record", "--force", "/bin/sh", "-c", script).stdout.split()
    assert passed == ours + "0"
