"""Small programs of the kinds that tracers crash, hang or miscount."""
from pathlib import Path

import pytest

from guest import BUILDS, call_pairs, check, expectations, record_unharmed, tiers
from harness import HOOKS, PROGRAMS, callsight, counts

FLAGS = {
    "asan_build.c": ["-O1", "-fsanitize=address"],
    "avx_values.c": ["-mavx2"],
    "cet_lld_now.c": ["-fcf-protection=full", "-fuse-ld=lld", "-Wl,-z,now,-z,relro,-z,force-ibt"],
    "exc_static_runtime.cpp": ["-static-libstdc++", "-static-libgcc"],
    "own_malloc.c": ["-fno-builtin"],
}
WARNINGS = {"killed_child.c": "was killed"}
CASES = sorted(path.name for path in (PROGRAMS / "cases").iterdir()
               if "// expect:" in path.read_text())


def build_case(build, case, cc, hook):
    flags = ["-O2", *HOOKS[hook], *FLAGS.get(case, [])]
    if "-mavx2" in flags and "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this processor lacks AVX2")
    if case == "dlopen_runpath.c":
        plugin = build("cases/dlopen_runpath_lib.c", *flags, "-fPIC", "-shared", cc=cc,
                       name="libfieldplug.so")
        flags.append(f"-Wl,--enable-new-dtags,-rpath,{plugin.parent}")
    if case == "longjmp_from_lib.c":
        flags.append(build("cases/longjmp_from_lib_lib.c", "-O2", "-fPIC", "-shared", cc=cc))
    return build(f"cases/{case}", *flags, cc=cc)


def every_build(quick):
    return tiers([(case, *pair) for case in CASES for pair in BUILDS], quick)


@pytest.mark.parametrize("case, cc, hook", every_build(lambda case, *pair: pair == ("gcc", "pg")))
def test_case(build, case, cc, hook):
    check(f"cases/{case}", build_case(build, case, cc, hook), warning=WARNINGS.get(case))


@pytest.mark.parametrize("case, cc, hook", tiers(
    [(case, "gcc", hook) for case in CASES if case not in WARNINGS for hook in HOOKS],
    lambda case, cc, hook: hook == "pg" and case.startswith(("exc", "fiber", "longjmp", "vfork"))))
def test_filters_select_the_same_while_recording(build, case, cc, hook):
    program = build_case(build, case, cc, hook)
    words = expectations(f"cases/{case}")[None]
    names = list(dict.fromkeys(word.split("=")[0].split(">")[-1] for word in words))
    filters = [["-F", names[1]], ["-N", names[0]], ["-N", names[-1]]]
    # How deep a signal lands differs from run to run.
    if case != "signal_async.c":
        filters += [["-D", "2"], ["-F", names[0], "-D", "2"]]

    callsight("record", "-d", "whole", program)
    for options in filters:
        record_unharmed(program, options=options)
        wanted, recorded = counts("-d", "whole", *options), counts()
        assert [recorded.get(name) for name in names] == [wanted.get(name) for name in names], \
            options
        assert options[0] != "-N" or not call_pairs({options[1]})
