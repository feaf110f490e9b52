"""--srcline, call sites, -L, -Z and --libname."""
import json
import re
import shutil
from pathlib import Path

import pytest

import trace_files as files
from harness import PROGRAMS, as_uftrace, callsight, counts, debian_uftrace, graph, need, run

LINES = {"leaf": "app/tree.c:15", "branch": "app/tree.c:20", "main": "app/tree.c:27"}


def compile_here(*flags, cc="gcc"):
    """From app/tree.c, so that the paths in its DWARF are relative to the test's directory."""
    Path("app").mkdir(exist_ok=True)
    shutil.copy(PROGRAMS / "patch/tree.c", "app")
    run(need(cc), "-O2", "app/tree.c", "-o", "tree", *flags)
    return "./tree"


def sources(*options):
    return dict(re.findall(r"(\w+) \[(.*)\]$", callsight("report", "--srcline", *options).stdout,
                           re.M))


@pytest.fixture(scope="module")
def host(build):
    """A command line whose functions come from host.c, and from part.c in two libraries."""
    part, plugin = (build("patch/part.c", "-O2", "-g", "-pg", "-fPIC", "-shared", f"-DPART={name}",
                          name=f"lib{name}.so") for name in ("part", "plugin"))
    return [build("patch/host.c", "-O2", "-g", "-pg", part), plugin]


@pytest.mark.parametrize("cc, flags", [
    ("gcc", ["-g"]), ("gcc", ["-gdwarf-4", "-flto"]), ("gcc", ["-g", "-gz"]), ("clang", ["-g"]),
    ("gcc", ["-g", "-gsplit-dwarf"])])
def test_lines_stay_in_the_trace(cc, flags):
    callsight("record", "--srcline", "-P", ".", compile_here(*flags, cc=cc))
    Path("tree").unlink()
    assert sources() == {"Function": "Source", **LINES}


def test_lines_in_a_file_that_dwz_has_shared():
    compile_here("-g")
    shutil.copy("tree", "twin")
    run(need("dwz"), "-m", "shared.debug", "tree", "twin")
    callsight("record", "--srcline", "-P", ".", "./tree")
    assert sources() == {"Function": "Source", **LINES}


def test_lines_are_found_later_only_in_the_same_build():
    callsight("record", compile_here("-g", "-pg"))
    assert sources() == {"Function": "Source", **LINES}
    compile_here("-g", "-pg", "-O0")
    assert sources() == {"Function": "Source"}


def test_each_view_shows_lines_only_when_asked():
    callsight("record", "--srcline", compile_here("-g", "-pg"))
    assert "(5) leaf [app/tree.c:15]" in callsight("graph", "--srcline").stdout
    assert "leaf [app/tree.c:15]" in counts("--srcline")
    events = json.loads(callsight("dump", "--format=chrome", "--srcline").stdout)["traceEvents"]
    assert [event["args"]["srcline"] for event in events if event["name"] == "leaf"] == \
        [LINES["leaf"]] * 10
    for command in (["replay"], ["report"], ["graph"], ["dump", "--format=chrome"]):
        assert "tree.c:" not in callsight(*command).stdout


def test_a_diff_matches_a_function_that_has_moved():
    callsight("record", "-d", "before", "--srcline", compile_here("-g", "-pg"))
    Path("moved.c").write_text("\n" + Path("app/tree.c").read_text())
    run("gcc", "-g", "-pg", "moved.c", "-o", "moved")
    callsight("record", "--srcline", "./moved")
    text = callsight("report", "--srcline", "-d", "before", "--diff", "callsight.data").stdout
    assert len(re.findall(r" leaf \[", text)) == 1


@pytest.mark.parametrize("recording, showing", [
    (["--srcline"], ["--srcline"]), (["--srcline"], ["--srcline", "--no-comment"]),
    ([], ["--libname"]), (["-L", "tree.c"], []), (["-L", "tree.c@hide"], []),
    (["--srcline"], ["-L", "tree.c@hide"]), (["-Z", "40"], []), ([], ["-Z", "40"])])
def test_the_same_as_uftrace(recording, showing):
    program = compile_here("-g", "-pg", "-O0")
    debian_uftrace("record", "-d", "theirs", "--no-event", *recording, program)
    as_uftrace("record", *recording, program)
    ours, theirs = ([line for line in lines if not line.startswith("__")] for lines in (
        graph(*showing, command=as_uftrace),
        graph("-d", "theirs", *showing, command=debian_uftrace)))
    assert ours == theirs != []


@pytest.mark.parametrize("flags, options", [
    (["-pg"], []), (["-finstrument-functions"], []), ([], ["-P", "."])],
    ids=["pg", "paired", "patched"])
def test_call_sites(flags, options):
    callsight("record", *options, "--srcline", "-T", "branch@callsite", "-T", "printf@callsite",
              "-H", "leaf", compile_here("-g", *flags))
    Path("tree").unlink()
    here = Path.cwd()
    assert graph("-F", "main")[1:4] == [f"  branch(); /* from {here}/app/tree.c:29 */",
                                        f"  branch(); /* from {here}/app/tree.c:30 */",
                                        f"  printf(); /* from {here}/app/tree.c:31 */"]
    assert graph("--srcline", "-F", "branch", "--no-merge")[0] == \
        "branch() { /* app/tree.c:20 from app/tree.c:29 */"
    assert graph("--no-callsite", "-F", "branch") == ["branch();"] * 2
    assert callsight("dump").stdout.count("callsite=0x") == 3


def test_a_call_site_without_debug_information_and_with_values():
    program = compile_here()
    code = run("objdump", "--disassemble=main", program).stdout
    start = int(re.search(r"(\w+) <main>:", code)[1], 16)
    after = int(re.search(r"call .*<branch>\n *(\w+):", code)[1], 16)
    text = callsight("-P", "branch", "-f", "none", "-T", "branch@callsite,arg1", "-t", "1ns",
                     program).stdout
    assert f"branch(2); /* from main+{after - start:#x} */" in text


PART = {"part_start": 1, "part_entry": 1, "part_inner": 3}
PLUGIN = {"plugin_start": 2, "plugin_entry": 2, "plugin_inner": 6}
OWN = {"main": 1, "own_function": 1}


@pytest.mark.parametrize("options, wanted", [
    (["-L", "host.c"], OWN),
    (["-L", "part.c"], {**PART, **PLUGIN}),
    (["-L", "part.c@libplugin"], PLUGIN),
    (["-L", "programs/patch/", "-L", "part.c@hide,libpart"], {**OWN, **PLUGIN}),
    (["-L", "h.*t\\.c$"], {**OWN, **PART, **PLUGIN}),
    (["--match=glob", "-L", "h*.c"], OWN),
    (["-L", "ost.c"], {}),
])
def test_locations_at_record_and_at_replay(host, options, wanted):
    result = callsight("record", *options, *host)
    assert counts() == wanted
    assert ("matches the source of no" in result.stderr) == (not wanted)
    callsight("record", "--srcline", *host)
    assert counts(*options) == wanted


def test_what_is_too_small_or_elsewhere_is_not_even_patched():
    program = compile_here("-g")
    sizes = {name: int(size, 16) for size, name in
             re.findall(r"(\w+) [tT] (\w+)", run("nm", "-S", program).stdout)}
    result = callsight("record", "-v", "-P", ".", "-Z", sizes["leaf"] + 1, program)
    assert ": 2 functions patched" in result.stderr
    assert counts("--no-libcall") == {"main": 1, "branch": 2}
    callsight("record", "-P", ".", "-Z", sizes["leaf"], program)
    assert counts()["leaf"] == 5
    assert ": 0 functions patched" in callsight("record", "-v", "-P", ".", "-L", "app@hide",
                                                program).stderr


def test_a_size_for_one_module(host):
    options = ["--no-libcall", "-Z", "1k@libplugin"]
    callsight("record", *options, *host)
    assert counts() == {**OWN, **PART}
    callsight("record", *host)
    assert counts(*options) == {**OWN, **PART}


def test_a_size_trigger_lowers_the_limit_inside_a_function():
    callsight("record", "-Z", "1k", "-T", "branch@size=1", compile_here("-pg"))
    assert counts() == {"branch": 2, "leaf": 5}


@pytest.mark.parametrize("trigger", [[], ["-T", "inner@size=1"], ["-F", "outer@if:arg1>0"]])
def test_a_method_is_never_too_small(trigger):
    calls = [(17, 10), (18, 10), (files.EXIT, 10), (files.EXIT, 10)]
    files.write_trace("callsight.data", files.catalog(["outer", "inner"], kind=4),
                      [files.chunk(0, 0, 1000, calls)])
    assert counts("-Z", "1k", *trigger) == {"outer": 1, "inner": 1}


def test_a_location_without_debug_information():
    assert "build with -g" in callsight("record", "-L", "tree.c", compile_here("-pg")).stderr


@pytest.mark.parametrize("options, word", [
    (["-L", ""], "no location"), (["-L", "a.c@depth=1"], "no action"),
    (["-L", "(a"], "regular expression"), (["-Z", "big"], "-Z"), (["-Z", "5@"], "no module")])
def test_bad_values(orchard, options, word):
    result = callsight("record", *options, orchard, status=2)
    assert word in result.stderr and not result.stdout


def test_library_names(host):
    as_uftrace("record", *host)
    text = "\n".join(graph("--libname", command=as_uftrace))
    assert "part_entry@libpart.so() {" in text and "  part_entry() {" in text
    assert "printf@libc.so.6();" in text
