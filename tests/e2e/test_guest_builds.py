"""Every way to build and link a program gives the same calls."""
import os
import re
import shutil
import tempfile
from itertools import product
from pathlib import Path

import pytest

from guest import BUILDS, check, check_calls, expectations, record_unharmed, tiers
from harness import BUILD, HOOKS, NOBODY, PROGRAMS, counts, need, run, rust_hooks

ORDINARY = "guest/ordinary.c"
POSITIONS = {"pie": ["-fPIE", "-pie"], "fixed": ["-fno-PIE", "-no-pie"]}
BINDINGS = {"lazy": ["-Wl,-z,lazy"], "now": ["-Wl,-z,now"], "no-plt": ["-fno-plt"]}
LINKERS = {"bfd": "ld.bfd", "gold": "ld.gold", "lld": "ld.lld", "mold": "mold"}


def library(build, inner, *flags, cc="gcc"):
    return build("guest/library.c", "-O2", "-fPIC", "-shared", f"-DINNER={inner}", *flags, cc=cc,
                 name=f"lib{inner}.so")


@pytest.mark.parametrize("cc, hook, level, position", tiers(
    [(*pair, *rest) for pair in BUILDS
     for rest in product(["-O0", "-O1", "-O2", "-O3", "-Os"], POSITIONS)],
    lambda cc, hook, *rest: rest in [("-O2", "pie"), ("-O0", "fixed")]))
def test_compilers(build, cc, hook, level, position):
    check(ORDINARY, build(ORDINARY, level, *HOOKS[hook], *POSITIONS[position], cc=cc))


@pytest.mark.parametrize("cc, linker, binding, position", tiers(
    product(["gcc", "clang"], LINKERS, BINDINGS, POSITIONS),
    lambda cc, linker, binding, position:
        position == "pie" and (cc == "gcc") == (binding != "no-plt")))
def test_linkers(build, cc, linker, binding, position):
    need(LINKERS[linker])
    check(ORDINARY, build(ORDINARY, "-O2", "-pg", f"-fuse-ld={linker}", *BINDINGS[binding],
                          *POSITIONS[position], cc=cc))


@pytest.mark.parametrize("cc, hook, flags", tiers(
    [(*pair, flags) for pair in BUILDS for flags in [
        "-fno-plt", "-fcf-protection=full -Wl,-z,ibtplt", "-mstackrealign", "-mcmodel=large",
        "-fstack-protector-all -fstack-clash-protection -D_FORTIFY_SOURCE=2",
        "-fpatchable-function-entry=5", "-Wl,-z,noseparate-code", "-rdynamic -fPIC"]
     # There clang calls libraries through registers, which we do not follow.
     if (pair[0], flags) != ("clang", "-mcmodel=large")],
    lambda cc, hook, flags: (cc, hook) == ("gcc", "pg")))
def test_code_generation_options(build, cc, hook, flags):
    check(ORDINARY, build(ORDINARY, "-O2", *HOOKS[hook], *flags.split(), cc=cc))


def test_both_kinds_of_hook_count_once(build):
    check(ORDINARY, build(ORDINARY, "-O2", "-pg", "-finstrument-functions"))


@pytest.mark.parametrize("rustc, level", tiers(
    product(["/usr/bin/rustc", "~/.cargo/bin/rustc"], "02"), lambda rustc, level: level == "2"))
def test_rust_panics(rustc, level):
    rustc = need(os.path.expanduser(rustc))
    run(rustc, PROGRAMS / "guest/panics.rs", *rust_hooks(rustc), f"-Copt-level={level}",
        env={"RUSTC_BOOTSTRAP": "1"})
    check("guest/panics.rs", Path("panics").resolve())


@pytest.mark.parametrize("hook", HOOKS)
def test_stripped_program_has_its_calls_by_address(build, hook):
    program = build(ORDINARY, "-O2", *HOOKS[hook])
    run(need("strip"), program, "-o", "stripped")
    record_unharmed(Path("stripped").resolve())
    address = re.search(r"0*(\w+) . fib$", run("nm", program).stdout, re.M)[1]
    check_calls([f"<{address}>=177", "getpid=3"])


@pytest.mark.parametrize("cc, hook", BUILDS)
def test_instrumented_library(build, cc, hook):
    linked = library(build, "inner_a", *HOOKS[hook], cc=cc)
    check("guest/linked.c", build("guest/linked.c", "-O2", *HOOKS[hook], linked, cc=cc))
    assert "getppid" not in counts()


@pytest.mark.parametrize("binding", BINDINGS)
def test_nested_library_calls(build, binding):
    program = build("guest/linked.c", "-O2", "-pg", library(build, "inner_a", *BINDINGS[binding]))
    record_unharmed(program, options=["-l"])
    check_calls(["main>library_entry=4", "library_entry>inner_a=4", "inner_a>getppid=4"])


def test_no_libcall(build):
    record_unharmed(build(ORDINARY, "-O2", "-pg"), options=["--no-libcall"])
    check_calls(["sort>compare=1", "finish>late=1", "qsort=0", "getpid=0", "printf=0"])


@pytest.mark.parametrize("cc, binding", product(["gcc", "clang"], BINDINGS))
def test_force_shows_library_calls(build, cc, binding):
    record_unharmed(build(ORDINARY, "-O2", *BINDINGS[binding], cc=cc), options=["--force"])
    check_calls([">getpid=3", ">qsort=1", ">pthread_create=2", "exit>printf=1", ">printf=5",
                 "fib=0"])


def test_force_finds_an_instrumented_library(build):
    program = build("guest/linked.c", "-O2", library(build, "inner_a", "-pg"))
    record_unharmed(program, options=["--force"])
    check_calls([">library_entry=4", "library_entry>inner_a=4", "main=0"])


@pytest.mark.parametrize("cc, hook, scenario", tiers(
    [(*pair, scenario) for pair in BUILDS for scenario in expectations("guest/plugins.c")],
    lambda cc, hook, scenario: cc == "gcc" and hook != "fentry"))
def test_plugins(build, cc, hook, scenario):
    plugins = [library(build, inner, *HOOKS[hook], cc=cc) for inner in ("inner_a", "inner_b")]
    check("guest/plugins.c", build("guest/plugins.c", "-O2", *HOOKS[hook], cc=cc), scenario,
          *plugins)


@pytest.mark.parametrize("scenario", ["unloaded", "replaced"])
def test_plugins_where_code_cannot_be_patched(build, scenario):
    plugins = [library(build, inner, "-pg") for inner in ("inner_a", "inner_b")]
    check("guest/plugins.c", build("guest/plugins.c", "-O2", "-pg"), scenario, *plugins,
          launcher=[build("guest/confine.c"), "code"], warning="cannot patch the code of")


def test_program_keeps_paired_hooks_of_its_own(build):
    plugin = library(build, "inner_a", "-finstrument-functions")
    program = build("guest/plugins.c", "-O2", "-pg", "-rdynamic", PROGRAMS / "guest/own_hooks.c")
    assert "entered" in record_unharmed(program, "unloaded", plugin, plugin).stdout


def test_no_root_is_needed(build):
    user = NOBODY if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as place:
        os.chmod(place, 0o777)
        for file in (BUILD / "callsight", BUILD / "libcallsight.so", build(ORDINARY, "-O2", "-pg")):
            shutil.copy(file, place)
        result = run("./callsight", "record", "./ordinary", cwd=place, status=7, **user)
        assert result.stderr == ""
        assert os.stat(f"{place}/callsight.data").st_uid != 0
        shutil.copytree(f"{place}/callsight.data", "callsight.data")
    check_calls(expectations(ORDINARY)[None])
