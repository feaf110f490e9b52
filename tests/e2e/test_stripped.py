"""Names for stripped programs: debug files, MiniDebugInfo, debuginfod, --with-syms, .eh_frame."""
import functools
import http.server
import re
import shutil
import threading
from pathlib import Path

import pytest

from guest import record_unharmed
from harness import callsight, counts, debian_uftrace, need, run

TREE = {"main": 1, "branch": 2, "leaf": 5}
HOW = {"patched": ([], ["-P", "."]), "pg": (["-pg"], []),
       "paired": (["-finstrument-functions"], [])}


def strip(program, *options):
    """A copy named `tree` without symbols, and beside it `whole.debug`, which it does not name."""
    run("objcopy", "--only-keep-debug", program, "whole.debug")
    run("objcopy", "--strip-all", *options, program, "tree")
    return Path("tree").resolve()


def own_counts(*options):
    return counts("--no-libcall", *options)


def by_address(program):
    found = re.findall(r"0*(\w+) [tT] (\w+)", run("nm", program).stdout)
    return {f"<{address}>": TREE[name] for address, name in found if name in TREE}


@pytest.fixture
def tree(build):
    return build("patch/tree.c", "-O2", "-g")


def test_without_names_functions_come_from_the_unwind_table(tree):
    record_unharmed(strip(tree), options=["-P", "."])
    assert own_counts() == by_address(tree)
    name, = (name for name, calls in by_address(tree).items() if calls == 5)
    record_unharmed(strip(tree), options=["-P", name])
    assert own_counts() == {name: 5}


@pytest.mark.parametrize("how", HOW)
def test_a_debug_link(build, how):
    flags, options = HOW[how]
    program = strip(build("patch/tree.c", "-O2", "-g", *flags))
    run("objcopy", "--add-gnu-debuglink=whole.debug", program)
    record_unharmed(program, options=[*options, "--srcline"])
    Path("whole.debug").unlink()
    assert own_counts() == TREE
    assert "tree.c:15]" in callsight("report", "--srcline").stdout


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_file_of_another_build_is_not_used(build, build_id):
    tree, other = (build("patch/tree.c", level, "-g", f"-Wl,--build-id={build_id}")
                   for level in ("-O2", "-O1"))
    program = strip(tree)
    run("objcopy", "--add-gnu-debuglink=whole.debug", program)
    Path(".debug").mkdir()
    shutil.move("whole.debug", ".debug")
    record_unharmed(program, options=["-P", "."])
    assert own_counts() == TREE
    run("objcopy", "--only-keep-debug", other, ".debug/whole.debug")
    record_unharmed(program, options=["-P", "."])
    assert own_counts() == by_address(tree)


def test_a_debug_file_by_build_id(tree):
    libc = re.search(r"/\S+/libc.so.6", run("ldd", tree).stdout)[0]
    build_id = re.search(r"Build ID: (\w\w)(\w+)", run("readelf", "-n", libc).stdout)
    if not Path(f"/usr/lib/debug/.build-id/{build_id[1]}/{build_id[2]}.debug").exists():
        pytest.skip("libc6-dbg is not installed")
    assert "_IO_new_file_xsputn" not in run("nm", "-D", libc).stdout
    record_unharmed(tree, options=["-P", "^_int_malloc$@libc"])
    assert own_counts()["_int_malloc"] >= 1


def test_minidebuginfo(tree):
    strip(tree)
    run("objcopy", "--strip-debug", "whole.debug", "mini")
    run(need("xz"), "mini")
    record_unharmed(strip(tree, "--add-section", ".gnu_debugdata=mini.xz"), options=["-P", "."])
    assert own_counts() == TREE

    Path("mini.xz").write_bytes(Path("mini.xz").read_bytes()[:-40])
    record_unharmed(strip(tree, "--add-section", ".gnu_debugdata=mini.xz"), options=["-P", "."])
    assert own_counts() == by_address(tree)


def test_debuginfod(tree, tmp_path):
    if "libdebuginfod.so.1" not in run("/sbin/ldconfig", "-p").stdout:
        pytest.skip("libdebuginfod is not installed")
    program = strip(tree)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", tree).stdout)[1]
    Path(f"served/buildid/{build_id}").mkdir(parents=True)
    shutil.move("whole.debug", f"served/buildid/{build_id}/debuginfo")
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *details):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(
            Handler, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            record_unharmed(program, options=["-P", "."], env={
                "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*",
                "DEBUGINFOD_CACHE_PATH": str(tmp_path / "downloads")})
        finally:
            server.shutdown()
    assert own_counts() == TREE
    assert asked == [f"/buildid/{build_id}/debuginfo"], "only for what is traced"


@pytest.mark.parametrize("fixed", [[], ["-fno-pie", "-no-pie"]], ids=["pie", "fixed"])
@pytest.mark.parametrize("source", ["uftrace", "trace", "sized"])
def test_with_syms(build, source, fixed):
    whole = build("patch/tree.c", "-O2", "-pg", *fixed)
    if source == "uftrace":
        debian_uftrace("record", "-d", "names", "--no-event", whole)
    elif source == "trace":
        callsight("record", "-d", "names", whole)
    else:
        rows = re.findall(r"(\w+) (\w+) ([tT] \w+)", run("nm", "-nS", whole).stdout)
        Path("names").mkdir()
        Path("names/tree.sym").write_text("# symbols: 3\n" + "".join(
            f"{int(address, 16) - (0x400000 if fixed else 0):016x} {size[8:]} {rest}\n"
            for address, size, rest in rows))

    record_unharmed(strip(whole), options=["--with-syms", "names", "-N", "leaf"])
    assert own_counts() == {"main": 1, "branch": 2}
    record_unharmed(strip(whole))
    assert own_counts() == by_address(whole)
    assert own_counts("--with-syms", "names", "-F", "branch") == {"branch": 2, "leaf": 5}
    assert ": leaf " in callsight("info", "--symbols", "--with-syms", "names").stdout


def test_with_syms_names_what_to_patch(build):
    whole = build("patch/tree.c", "-O2", "-fno-asynchronous-unwind-tables")
    callsight("record", "-d", "names", "-P", "main", whole)
    record_unharmed(strip(whole), options=["--with-syms", "names", "-P", "leaf"])
    assert own_counts() == {"leaf": 5}


def test_with_syms_of_another_build(build, tree):
    callsight("record", "-d", "names", "-P", ".", build("patch/tree.c", "-O0"))
    record_unharmed(strip(tree), options=["--with-syms", "names", "-P", "."],
                    warning="names is for another build of tree")
    assert own_counts() == by_address(tree)


def test_with_syms_that_make_no_sense(tree):
    assert "give a directory" in callsight("record", "--with-syms=none", tree, status=1).stderr
    Path("names").mkdir()
    Path("names/tree.sym").write_bytes(
        b"1\n2 \n3 4\n5 T\n6 T \nffffffffffffffffff 9 T big\n\0\xff\n1051 00000020 T inside\n7")
    record_unharmed(strip(tree), options=["--with-syms", "names", "-P", "."])
    assert own_counts() == by_address(tree)
