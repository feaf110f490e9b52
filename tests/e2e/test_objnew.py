"""Allocations, in each language that has probes on them."""
import glob
import os
from pathlib import Path

import pytest

from harness import BUILD, need, run
from running import only, rows_of

SIZES = [1001, 1002, 1003, 100004, 1005, 1008, 1024, 1009, 1010, 1011, 1012, 1013, 1014, 1015,
         1088, 1152, 1020]
EXPECTED = {f"block size {size}": (100, 100 * size) for size in SIZES}


def objects(stage, target, *options, scene="objects"):
    return stage.tally(target, scene, *options, command="objnew", key=str)


def library(pattern):
    return (glob.glob(f"/usr/lib/x86_64-linux-gnu/{pattern}")
            or pytest.skip(f"{pattern} is not installed"))[0]


@pytest.mark.parametrize("flags", [[], ["-static-libstdc++"], ["-static"], ["-fno-plt", "-no-pie"]])
def test_each_allocation_of_c_and_cxx_counts_once(stage, build, flags):
    target = stage.start(build("running/allocations.cpp", "-O2", *flags))
    assert objects(stage, target) == EXPECTED
    assert "(language: c)" in stage.tracer.opening


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4",
                                       "libmimalloc.so.2"])
def test_other_allocators(stage, build, allocator, linked):
    path = library(allocator)
    program = build("running/allocations.cpp", "-O2", *[path] * linked)
    target = stage.start(program, env={} if linked else {"LD_PRELOAD": path})
    assert objects(stage, target, "-v") == EXPECTED
    assert allocator.split(".")[0] in stage.tracer.opening


def test_a_malloc_that_goes_on_to_the_next(stage, build):
    wrapper = build("running/own_malloc.c", "-O2", "-shared", "-fPIC")
    target = stage.start(build("running/allocations.cpp", "-O2"), env={"LD_PRELOAD": wrapper})
    assert objects(stage, target) == EXPECTED


def test_the_layout_is_the_manuals(stage, build):
    target = stage.start(build("running/allocations.cpp", "-O2"))
    tracer = stage.trace(target.pid, "--top-size", 2, program=BUILD / "compat" / "cobjnew")
    target.play("")
    assert tracer.opening + tracer.finish() == (
        f"Tracing allocations in process {target.pid} (language: c)... Ctrl-C to quit.\n"
        "\n"
        "TYPE                           # ALLOCS      # BYTES\n"
        "block size 1152                     100       115200\n"
        "block size 100004                   100     10000400\n")


def test_an_interval_prints_until_stopped_and_loses_nothing(stage, build):
    target = stage.start(build("running/allocations.cpp", "-O2"))
    tracer = stage.trace("objnew", target.pid, 0.01)
    lines = []
    for _ in range(5):
        target.play("")
        while not lines or not lines[-1].startswith("block size 1001"):
            lines.append(tracer.line())
        lines.append("")
    lines += tracer.finish().splitlines()
    assert sum(line.startswith("TYPE") for line in lines) >= 5
    assert sum(int(line.split()[3]) for line in lines if line.startswith("block")) == 500 * 17


@pytest.mark.parametrize("flags", [
    "-Xint", "-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation",
    "-XX:-UseCompressedClassPointers -XX:ObjectAlignmentInBytes=32"])
def test_java_sizes_are_true_in_every_compiler(stage, flags):
    target = stage.target("java", JAVA_TOOL_OPTIONS=f"-XX:+DTraceAllocProbes -Xbatch {flags}")
    rows = objects(stage, target)
    point, array = (32, 448) if "Alignment" in flags else (24, 16 + 100 * 4)
    assert rows["Scenes$Point"] == (50_000, 50_000 * point)
    assert rows["[[S"] == (50_000, 50_000 * array) and "" not in rows


def test_java_sizes_that_cannot_be_checked_are_not_summed(stage):
    words, _ = stage.command_of("java")
    home = Path(words[0]).resolve().parents[1]
    os.mkdir("machine")
    run(need("strip"), home / "lib/server/libjvm.so", "-o", "machine/libjvm.so")
    target = stage.start(need("unshare"), "--mount", "sh", "-ec",
                         f'mount --bind machine/libjvm.so {home}/lib/server/libjvm.so; exec "$@"',
                         "sh", words[0], "-XX:+DTraceAllocProbes", *words[2:])
    assert objects(stage, target)["Scenes$Point"] == (50_000, 0)
    assert "none is summed" in stage.tracer.stderr()


def test_a_newer_java_has_true_sizes_for_all(stage):
    newer = glob.glob("/usr/lib/jvm/*-2[5-9]-*/bin/java") or pytest.skip("there is no Java 25")
    words, _ = stage.command_of("java")
    rows = objects(stage, stage.start(need(newer[0]), "-XX:+DTraceAllocProbes", "-Xbatch",
                                      *words[2:]))
    assert rows["Scenes$Point"] == (50_000, 50_000 * 24)


def test_ruby_sums_lengths_and_says_so(stage):
    rows = objects(stage, stage.target("ruby"))
    assert (rows["Point"], rows["array"]) == ((1000, 0), (100, 300))
    assert "lengths" in stage.tracer.stderr()


def test_top_count_and_top_size_choose_differently(stage):
    target = stage.target("ruby")
    assert list(objects(stage, target, "-C", 1)) == ["Point"]
    assert list(objects(stage, target, "-S", 1)) == ["array"]


@pytest.mark.parametrize("language", only("tcl", "tcl-probes"))
def test_tcl_counts_each_new_value(stage, language):
    def values(rounds):
        target = stage.target(language)
        target.wait_until_reading()
        tracer = stage.trace("objnew", "--format=csv", target.pid)
        target.play(f"objects {rounds}")
        target.wait_until_reading()
        return rows_of(tracer)["<ALL>"].count

    # Without probes, one of the interpreter's records may count when its pool is refilled.
    assert abs(values(300) - values(100) - 2 * 200) <= (language == "tcl")


def test_a_language_with_no_probes_on_objects_shows_its_malloc(stage):
    rows = objects(stage, stage.target("perl"), scene="names")
    assert rows and all(name.startswith("block size") for name in rows)
    assert "Perl has no probes on its objects" in stage.tracer.stderr()
