"""Python from inside the process. The slow tier runs each test on every version from 3.9 on."""
import collections
import json
import re
import sysconfig

import pytest

from harness import PROGRAMS, as_uftrace, callsight, counts, graph, need, run, table
from running import built
from scripted import FIB_15, Language, outline, per_thread

DEBIAN = Language("python", "/usr/bin/python3", "py", "")
VERSIONS = ["3.9", "3.10", "3.12", "3.13", "3.14", "3.14t", "3.15"]


@pytest.fixture(params=["debian", *(pytest.param(v, marks=pytest.mark.slow) for v in VERSIONS)])
def python(request):
    if request.param == "debian":
        return DEBIAN
    return DEBIAN._replace(command=built(f"other_python{request.param}/bin/python"))


def minor(python):
    return int(run(python.interpreter, "-c", "import sys; print(sys.version_info[1])").stdout)


def own(scene, *options):
    """What a scene calls of the user's code."""
    lines = graph("--no-libcall", "--no-comment", "-F", f"^{scene}$", *options)
    return " ".join(map(str.strip, lines[1:-1])).replace("();", "").replace("() {", " {")


def bridge(build, python, *flags):
    """The environment in which the extension can be imported."""
    if "3.14t" in str(python.command):
        pytest.skip("a free-threaded Python has no stable ABI for the extension")
    library = build("python/bridge.c", "-shared", "-fPIC", "-O1", *flags,
                    f"-I{sysconfig.get_path('include')}", name="bridge.so")
    return {"PYTHONPATH": str(library.parent)}


def test_names_are_qualified(python):
    assert python.outline("names") == (
        "Shape.area(Shape.area.<locals>.inner(leaf)) Shape.unit Shape.side Shape.Corner.turn "
        "names.<locals>.<lambda> posix.getpid builtins.len str.join list.append dict.fromkeys "
        "posixpath.basename")
    assert graph()[0] == "__main__.<module>() {"


def test_the_first_level_of_library_calls_is_shown(python):
    assert python.outline("libraries") == "json.dumps(encode(builtins.len))"
    assert own("libraries") == "encode"
    python.play("libraries", "--no-libcall")
    assert outline("libraries") == "encode"
    python.play("libraries", "-l")
    assert "json.encoder.JSONEncoder.encode(" in outline("libraries")


def test_a_library_function_that_a_rule_names_is_shown_at_any_level(python):
    python.play("libraries", "-F", "JSONEncoder.iterencode")
    assert outline() == "json.encoder.JSONEncoder.iterencode(encode(builtins.len))"


def test_exceptions(python):
    assert python.outline("exceptions") == "fail(fail(fail)) leaf " * 2 + "posix.stat leaf"


def test_a_generator_is_called_at_each_resumption(python):
    python.play("generators")
    assert own("generators") == ("count { leaf } fib count { leaf } fib count "
                                 "count { leaf } count { fib } count")


def test_asyncio_tasks(python):
    python.play("tasks")
    assert own("tasks") == "gather " + "task { leaf } " * 2 + "task { fib } " * 2 + "gather"


def test_threads(python):
    python.play("threads")
    assert per_thread("fib") == [FIB_15] * 4


def test_forked_and_spawned_interpreters(python):
    python.play("children")
    assert per_thread("fib") == [FIB_15] * 3


def test_greenlets():
    if run(DEBIAN.interpreter, "-c", "import greenlet", status=None).returncode:
        pytest.skip("python3-greenlet is not installed")
    DEBIAN.play("greenlets")
    tree = callsight("dump", "--flame-graph", "--sample-time=1ns").stdout
    paths = {line.rsplit(" ", 1)[0] for line in tree.splitlines()}
    assert {"bounce;leaf", "bounce;fib", "greenlets;worker"} <= {
        ";".join(path.split(";")[-2:]) for path in paths}
    assert not any("bounce" in path and "worker" in path for path in paths)
    assert counts()["bounce"] == 2


def test_deep_recursion(python):
    python.play("deep")
    assert counts()["dive"] == (100_001 if minor(python) >= 11 else 5001)


def test_the_program_sees_nothing_of_us(python):
    assert "Traceback" in python.play("looks", "-a", status=1).stderr


def test_leaving_abruptly(python):
    python.play("leave", status=5)
    assert counts()["posix._exit"] == 1


def test_the_program_may_profile_itself(python):
    result = callsight("record", python.interpreter, python.script, "profiled")
    assert result.stdout == f"[{FIB_15}]\n" and counts()["leaf"] == 2
    if minor(python) >= 12:
        assert counts()["fib"] == FIB_15 and not result.stderr
    else:
        assert "sets a profiler of its own" in result.stderr


def test_values_run_none_of_the_users_code(python):
    result = python.play("values", "-A", "echo", "-R", "echo", "-A", "^shared$", "-A", "drop",
                         "--max-string=9")
    assert "code ran" not in result.stdout
    shown = ["7", str(-2**63), "<int>", "2.500000", r'"two\nlines"', '"éééé"...', r'"\\udc80"',
             "True", "None", "<bytes>", "<list>", "<Loud>"]
    assert graph("-F", "echo") == [f"echo({text}) = {text};" for text in shown]
    assert graph("-F", "^shared$") == ['shared(1, "x", False, <tuple>, <dict>);']


def test_an_argument_by_its_number_and_a_condition_on_it(python):
    python.play("worker", "-F", "fib@if:arg1==13", "-D", "1", "-A", "fib@arg1/x", "-R", "fib")
    assert graph() == ["fib(0xd) = 233;"] * 2


@pytest.mark.parametrize("flags, options", [(["-pg"], []), (["-finstrument-functions"], []),
                                            ([], ["-P", "."])], ids=["pg", "paired", "patched"])
def test_one_graph_through_an_extension(build, python, flags, options):
    callsight("record", *options, python.interpreter, python.script, "extension",
              env=bridge(build, python, *flags))
    assert re.search(r" bridge.relay\(relay\(call_back\(answer\(leaf\)\)\)\) builtins.print "
                     r"bridge.relay\(relay\(call_back\(fail\)\)\) leaf$", outline("extension"))


def test_a_thread_that_an_extension_starts(build, python):
    python.record(python.script, "native_thread", env=bridge(build, python, "-pg"))
    assert outline("run_thread").startswith("worker(fib(") and counts()["fib"] == FIB_15


def test_one_graph_through_sqlite():
    callsight("record", "-P", "^sqlite3_(step|result_int64)$@libsqlite3", DEBIAN.interpreter,
              DEBIAN.script, "database")
    assert "Connection.execute(sqlite3_step(answer(leaf) sqlite3_result_int64))" in outline()


def test_a_program_that_embeds_python(build):
    flags = run(need("pkg-config"), "--cflags", "--libs", "python3-embed").stdout.split()
    host = build("python/host.c", "-pg", *flags)
    assert callsight("record", "--language=python", host).stdout == "hello\n"
    assert outline("run_code") == ("PyRun_SimpleStringFlags(__main__.<module>("
                                   "greet(builtins.print)))")
    callsight("record", host)
    assert outline("run_code") == "PyRun_SimpleStringFlags"


def test_a_python_that_is_loaded_late_is_told_of_with_a_remedy_that_works(build):
    folder = run(need("pkg-config"), "--variable=libdir", "python3-embed").stdout.strip()
    name = run("pkg-config", "--libs-only-l", "python3-embed").stdout.split()[0]
    library = f"{folder}/lib{name.removeprefix('-l')}.so"
    command = ["record", "--language=python", build("python/late_host.c"), library]
    assert f"LD_PRELOAD={library}\n" in callsight(*command).stderr
    remedy = {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"}
    assert not callsight(*command, env=remedy).stderr
    assert counts()["greet"] == 1


def test_counts_are_those_of_cprofile(python):
    real = PROGRAMS / "python" / "real.py"
    expected = collections.Counter()
    for line, name, calls in json.loads(run(python.interpreter, real, "profile").stdout):
        expected[name] += calls
    callsight("record", "-l", "-F", "^work$", python.interpreter, real)
    found = collections.Counter()
    for name, row in table().items():
        if name.startswith("difflib."):
            found[name.split(".")[-1]] += row["Calls"]
    assert found == expected and sum(found.values()) > 2000


def test_source_lines(python):
    python.play("worker")
    line = python.script.read_text().splitlines().index("def worker():") + 1
    assert f"/* {python.script}:{line} */" in graph("--srcline", "-F", "worker")[0]
    assert "fib" in counts("-L", "scenes.py") and "fib" not in counts("-L", "scenes.py@hide")


def test_as_uftrace_only_a_script_is_python():
    as_uftrace("record", DEBIAN.script, "worker")
    assert counts()["fib"] == FIB_15
    assert "no tracing hooks" in as_uftrace("record", DEBIAN.interpreter, status=1).stderr


@pytest.mark.slow
def test_an_old_python_is_refused_by_name():
    old = built("other_python3.8/bin/python")
    result = callsight("record", old, "-c", "print('ran')", status=1)
    assert re.search(r"Python 3\.8\.\d+ cannot be traced\n  use Python 3.9 or later", result.stderr)
    assert not result.stdout
    result = callsight("record", DEBIAN.interpreter, "-c",
                       f"import os; os.system('{old} -c \"print(1)\"')")
    assert result.stdout == "1\n" and "warning: Python 3.8" in result.stderr
