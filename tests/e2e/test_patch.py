"""-P and -U: what gets patched, and that the program cannot tell."""
import re
import shutil
from pathlib import Path

import pytest

from guest import SAMPLES, check, expectations, record_unharmed, tiers
from harness import (CALLSIGHT, PROGRAMS, as_uftrace, callsight, counts, debian_uftrace, graph,
                     need, run)
from patched import record_patched
from test_guest_cases import CASES, FLAGS, WARNINGS

TREE = {"main": 1, "branch": 2, "leaf": 5}
TREE_GRAPH = ["main() {", "  branch() {", *["    leaf();"] * 2, "  } /* branch */",
              "  branch() {", *["    leaf();"] * 3, "  } /* branch */", "} /* main */"]
FIXED = ["-fno-pie", "-no-pie"]
KINDS = {
    "plain": ("gcc", ["-O2"]),
    "plain-clang": ("clang", ["-O2"]),
    "unoptimised": ("gcc", ["-O0", *FIXED]),
    "small": ("gcc", ["-Os"]),
    "endbr64": ("gcc", ["-O2", "-fcf-protection=full"]),
    "no-unwind-tables": ("gcc", ["-O2", "-fno-asynchronous-unwind-tables"]),
    "patchable": ("gcc", ["-O2", "-fpatchable-function-entry=5"]),
    "patchable-clang": ("clang", ["-O2", "-fpatchable-function-entry=5", "-fcf-protection"]),
    "patchable-split": ("gcc", ["-O2", "-fpatchable-function-entry=7,5"]),
    "nop-fentry": ("gcc", ["-O2", "-pg", "-mfentry", "-mnop-mcount", *FIXED]),
    "nop-mcount": ("gcc", ["-O2", "-pg", "-mnop-mcount", *FIXED]),
    "xray": ("clang", ["-O2", "-fxray-instrument", "-fxray-instruction-threshold=1"]),
}


@pytest.fixture(scope="module")
def tree(build):
    return build("patch/tree.c", "-O2")


def own_counts(*options):
    return counts("--no-libcall", *options)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_site(build, kind):
    cc, flags = KINDS[kind]
    record_unharmed(build("patch/tree.c", *flags, cc=cc), options=["-P", "."])
    assert graph("--no-libcall", "-F", "main") == TREE_GRAPH
    assert counts("-F", "main")["printf"] == 1


@pytest.mark.parametrize("options", [
    ["-P", "branch"], ["-P", ".", "-U", "branch"], ["-U", "branch", "-P", "."],
    ["-P", "^(main|leaf)$"], ["--match=glob", "-P", "*a*", "-U", "m*"], ["-P", "main;leaf"]])
def test_the_same_functions_as_uftrace(build, options):
    program = build("patch/tree.c", "-O0")
    debian_uftrace("record", "-d", "theirs", "--no-event", "--no-libcall", *options, program)
    as_uftrace("record", "--no-libcall", *options, program)
    assert graph(command=as_uftrace) == graph("-d", "theirs", command=debian_uftrace) != []


def test_a_pattern_keeps_to_the_functions_that_were_prepared(build):
    program = build("patch/tree.c", "-O2", "-DMARKED=__attribute__((patchable_function_entry(5)))")
    outcome = record_patched(program)
    assert own_counts() == {"main": 1, "branch": 2}
    assert "leaf is left out" in outcome.log
    record_patched(program, options=["-P", ".", "-P", "leaf"])
    assert own_counts() == TREE


@pytest.mark.parametrize("hook", [["-pg"], ["-pg", "-mfentry"], ["-finstrument-functions"]])
def test_with_hooks_of_the_compiler(build, hook):
    program = build("patch/tree.c", "-O2", *hook)
    record_unharmed(program, options=["-P", "."])
    assert own_counts() == TREE
    record_unharmed(program, options=["-U", "branch"])
    assert own_counts() == {"main": 1, "leaf": 5}


@pytest.mark.parametrize("options, wanted", [
    (["-P", "."], {"main": 1, "own_function": 1}),
    (["-P", ".@libpart"], {"part_start": 1, "part_entry": 1, "part_inner": 3}),
    (["-P", ".@libplugin"], {"plugin_start": 2, "plugin_entry": 2, "plugin_inner": 6}),
    (["-P", "entry$@libp", "-P", "main", "-U", "part_entry"], {"main": 1, "plugin_entry": 2}),
])
def test_modules(build, options, wanted):
    part, plugin = (build("patch/part.c", "-O2", "-fPIC", "-shared", f"-DPART={name}",
                          name=f"lib{name}.so") for name in ("part", "plugin"))
    record_unharmed(build("patch/host.c", "-O2", part), plugin, options=options)
    assert own_counts() == wanted
    assert counts()["part_entry"] == 1, "as a library call or as a function, but not as both"


@pytest.mark.parametrize("options", [["-P", "."], ["-P", "list_end", "-P", "tiny", "-P", "total"]])
def test_a_loop_into_the_first_bytes_and_a_tiny_function(build, options):
    check("patch/loop_head.c", build("patch/loop_head.c", "-Os"), options=options)


SHAPES = re.findall(r"^function (\w+)", (PROGRAMS / "patch/shapes.S").read_text(), re.M)
REASONS = {
    "fit_with_cold_part.cold": "a part of another function",
    "unfit_tiny": "shorter than a jump",
    "unfit_jump_table": "leads into its first bytes",
    "unfit_label_in_data": "leads into its first bytes",
    "unfit_entered": "leads into its first bytes",
    "unfit_takes_frame_register": "frame register",
    "unfit_gives_frame_register": "frame register",
    "unfit_passes_frame_register": "frame register",
    "unfit_takes_flags": "flags",
    "unfit_gives_flags": "flags",
    "unfit_calls_itself": "calls into itself",
    "unfit_holds_data": "decoded",
    "unfit_counted_loop": "cannot be moved",
    "_start": "not entered by a call",
}


def build_shapes(build, *flags):
    return build("patch/shapes.c", "-O1", PROGRAMS / "patch/shapes.S", *flags)


@pytest.mark.parametrize("flags", [[], FIXED, ["-fuse-ld=lld"]], ids=["pie", "fixed", "lld"])
def test_patching_is_right_or_refused(build, flags):
    outcome = record_patched(build_shapes(build, *flags))
    assert outcome.reasons.keys() == REASONS.keys()
    assert all(REASONS[name] in reason for name, reason in outcome.reasons.items()), outcome.reasons
    assert re.findall(r"(\w+) is patched, but uses its return", outcome.log) == [
        "fit_return_address"]
    recorded = counts()
    assert {name: recorded.get(name) for name in SHAPES if "fit_" in name} == {
        **{name: 5 if name.startswith("fit_") else None for name in SHAPES if "fit_" in name},
        "fit_return_address": 10}
    assert recorded["labs"] == recorded["llabs"] == 5


@pytest.mark.parametrize("name", tiers([(name,) for name in SHAPES if name.startswith("fit_")],
                                       lambda name: "tiny" in name or "loop" in name))
def test_a_function_can_be_patched_alone(build, name):
    record_unharmed(build_shapes(build), options=["-P", name])
    assert own_counts() == {name: 10 if name == "fit_return_address" else 5}


@pytest.mark.parametrize("options", [["-D", "2"], ["-N", "helper"], ["--clock=boot", "--trace=off"],
                                     ["-T", "helper@depth=1"]])
def test_shapes_on_the_other_paths(build, options):
    assert record_patched(build_shapes(build), options=["-P", ".", *options]).patched["shapes"] > 20


def test_a_cold_part_is_known_without_its_name(build):
    program = build_shapes(build)
    address = re.search(r"0*(\w+) t fit_with_cold_part.cold", run("nm", program).stdout)[1]
    run("strip", "-o", "stripped", program)
    assert "a part of" in record_patched(Path("stripped").resolve()).reasons[f"<{address}>"]


def test_record_says_how_many_were_skipped(build):
    unfit = sum(name.startswith("unfit_") for name in SHAPES)
    err = callsight("record", "-P", ".", build_shapes(build)).stderr
    assert f"skipped {unfit} of {len(SHAPES) + 1} functions in shapes" in err and "-v" in err


def test_registers_that_the_compiler_keeps_across_a_call(build):
    program = build("patch/kept_registers.c", "-O2")
    code = run("objdump", "--disassemble=crowded", program).stdout
    assert "%r11" in code.split("call")[0] and "%r11" in code.split("call")[1]
    record_unharmed(program, options=["-P", "."])
    assert own_counts() == {"main": 1, "crowded": 50000, "twice": 50000}


@pytest.mark.slow
def test_a_breakpoint_is_left_alone(build):
    script = ["set follow-fork-mode child", "catch exec", "run", "break *fit_tiny",
              "ignore 2 100", "continue", "shell sleep 0.3"]
    program = build_shapes(build)
    said = run(need("gdb"), "-q", "-batch", *(f"-ex={line}" for line in script), "--args",
               CALLSIGHT, "record", "-P", ".", program)
    if "ptrace" in said.stderr:
        pytest.skip("this machine forbids ptrace")
    assert run(program).stdout in said.stdout and "a breakpoint" in said.stderr
    assert "fit_tiny" not in counts() and counts()["fit_relative_load"] == 5


def test_a_library_whose_code_the_loader_rewrites_is_refused(build):
    part, plugin = (build("patch/part.c", "-O2", "-fno-pic", "-mcmodel=large", "-shared",
                          "-Wl,-z,notext", f"-DPART={name}", name=f"lib{name}.so")
                    for name in ("part", "plugin"))
    outcome = record_patched(build("patch/host.c", "-O2", part), plugin,
                             options=["-P", ".@libplugin"])
    assert "loader rewrites" in outcome.reasons["plugin_inner"]


def test_the_c_library_and_the_loader(build):
    outcome = record_patched(build("guest/ordinary.c", "-O2"),
                             options=["-P", ".@libc.so", "-P", ".@ld-linux", "--no-libcall"])
    assert outcome.patched["libc.so.6"] > 2000 and outcome.patched["ld-linux-x86-64.so.2"] == 0
    assert counts()["exit"] >= 1 and "setjmp" in outcome.reasons


@pytest.mark.parametrize("cc", tiers([("gcc",), ("clang",)], lambda cc: cc == "gcc"))
def test_a_sanitizers_own_code_is_left_alone(build, cc):
    outcome = record_patched(build("patch/tree.c", "-O1", "-fsanitize=address", cc=cc),
                             options=["-P", ".", "-P", ".@libasan"])
    assert sum("sanitizer" in reason for reason in outcome.reasons.values()) > 1000
    assert own_counts("-F", "branch") == {"branch": 2, "leaf": 5}
    assert len(callsight("report", "--task", "--format=csv").stdout.splitlines()) == 2
    assert not [name for name in counts() if "san::" in name or "sanitizer::" in name]


def test_a_program_that_a_script_runs(tree):
    Path("script").write_text(f"#!/bin/sh\n{tree}\n")
    Path("script").chmod(0o755)
    record_unharmed(Path("script").resolve(), options=["-P", "branch"])
    assert own_counts() == {"branch": 2}


@pytest.mark.parametrize("options, words", [
    (["-P", "brunch"], ["'brunch' matches no function of the program", "did you mean branch?",
                        "-P 'brunch@LIBRARY'"]),
    (["-P", ".@libnone"], ["no module named 'libnone' was loaded"]),
    (["-P", ".", "-U", "twig"], ["-U 'twig' matches no function"]),
])
def test_a_pattern_that_matches_nothing(tree, options, words):
    err = callsight("record", *options, tree).stderr
    assert all(word in err for word in words), err


@pytest.mark.parametrize("spec, word", [("", "no function"), ("(", "regular expression"),
                                        ("f@", "module"), ("f@depth=1", "actions go with -T")])
def test_a_bad_pattern_stops_the_run(tree, spec, word):
    result = callsight("record", "-P", spec, tree, status=2)
    assert word in result.stderr and not result.stdout


def test_the_advice_for_a_program_without_hooks_works(tree):
    shutil.copy(tree, "tree")
    err = callsight("record", "./tree", status=1).stderr
    assert "or rebuild it with:    -pg" in err
    callsight(*re.search(r"to trace it as it is:  callsight (.*)", err)[1].split())
    assert own_counts() == TREE


PATCH_ALL = ["--logfile=log", "-P", "."]
PLAIN_CASES = [case for case in CASES if case not in {*WARNINGS, "dlopen_runpath.c",
                                                      "longjmp_from_lib.c", "avx_values.c"}]


@pytest.mark.parametrize("case, cc", tiers(
    [(case, cc) for case in PLAIN_CASES for cc in ("gcc", "clang")],
    lambda case, cc: cc == "gcc" and case.startswith(("exc_plain", "fiber", "signal", "vfork"))))
def test_hard_cases_without_hooks(build, case, cc):
    check(f"cases/{case}", build(f"cases/{case}", "-O2", *FLAGS.get(case, []), cc=cc),
          options=PATCH_ALL)


@pytest.mark.slow
@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("source, scenario", [
    (source, scenario) for source in SAMPLES for scenario in expectations(f"guest/{source}")])
def test_scenarios_without_hooks(build, source, scenario, cc):
    check(f"guest/{source}", build(f"guest/{source}", "-O2", *SAMPLES[source], cc=cc), scenario,
          options=PATCH_ALL)


@pytest.mark.parametrize("kind", tiers([(kind,) for kind in KINDS], lambda kind: kind == "plain"))
def test_values_of_patched_functions(build, kind):
    cc, flags = KINDS[kind]
    record_unharmed(build("patch/tree.c", "-g", *flags, cc=cc),
                    options=["-P", ".", "-A", "branch;leaf", "-R", "main", "--no-libcall"])
    assert graph("-F", "main")[1:4] == ["  branch(2) {", "    leaf(0);", "    leaf(1);"]
    assert graph("-F", "main")[-1] == "} = 0; /* main */"


@pytest.mark.parametrize("spec", [".@arg1,retval", ".@arg1/s,fparg1,retval/s", ".@arg1,callsite"])
def test_values_keep_every_register(build, spec):
    record_patched(build_shapes(build), options=["-P", ".", "-T", spec])
    if spec == ".@arg1,retval":
        assert [line.strip() for line in graph() if "fit_tiny" in line] == [
            f"fit_tiny({number}) = {number};" for number in range(0, 15, 3)]
    record_patched(build("patch/kept_registers.c", "-O2"), options=["-P", ".", "-T", spec])
    assert counts()["twice"] == 50000
