"""script, and -S while recording, with the real interpreters."""
import contextlib
import json
import os
import re
import select
import signal
import subprocess
from pathlib import Path

import pytest

from harness import CALLSIGHT, ROOT, as_uftrace, callsight, counts, debian_uftrace, events, run
from made_traces import SHOWN_NAMES, write_events, write_hostile_trace
from terminals import shown

SHIPPED = ROOT / "scripts"

# Each prints a line of JSON for every callback.
PRINTERS = {
    "py": """
import json
def printer(kind):
    return lambda context=None: print(json.dumps([kind, context]))
uftrace_begin, uftrace_entry, uftrace_exit, uftrace_event, uftrace_end = map(
    printer, ["begin", "entry", "exit", "event", "end"])
""",
    "lua": r"""
local function json(value)
    if type(value) == "string" then
        return '"' .. value:gsub('[%c"\\\255]', function(c)
            return string.format("\\u%04x", c:byte()) end) .. '"'
    elseif type(value) == "number" then
        return string.format("%.17g", value)
    elseif type(value) ~= "table" then
        return value == nil and "null" or tostring(value)
    end
    local parts, is_list = {}, #value > 0 or not next(value)
    for key, item in (is_list and ipairs or pairs)(value) do
        parts[#parts + 1] = (is_list and "" or json(key) .. ":") .. json(item)
    end
    return (is_list and "[%s]" or "{%s}"):format(table.concat(parts, ","))
end
for _, kind in ipairs({"begin", "entry", "exit", "event", "end"}) do
    _G["uftrace_" .. kind] = function(context)
        print("[" .. json(kind) .. "," .. json(context) .. "]")
    end
end
""",
}


@pytest.fixture(params=PRINTERS)
def language(request):
    return request.param


def script(language, **texts):
    Path(f"user.{language}").write_text(texts[language])
    return f"user.{language}"


def printer(language, **more):
    return script(language, **{language: more.get(language, "") + PRINTERS[language]})


def heard(result, *kinds):
    lines = [json.loads(line) for line in result.stdout.splitlines() if line.startswith('["')]
    return [(kind, context) for kind, context in lines if kind in (kinds or ("entry", "exit"))]


def outline(result):
    return [(kind, context["name"], context["depth"]) for kind, context in heard(result)]


def as_events(result):
    return [(kind == "entry", c["tid"], c["depth"], c["name"], c["timestamp"],
             c["duration"] if kind == "exit" else None) for kind, c in heard(result)]


@pytest.mark.smoke
def test_callbacks_get_what_replay_shows(language, orchard):
    callsight("record", orchard)
    result = callsight("script", "-S", printer(language), "one", "-two")
    assert len(events()) == 38 and as_events(result) == events()
    assert heard(result, "begin", "end") == [
        ("begin", {"record": False, "cmds": ["one", "-two"],
                   "version": callsight("-V").stdout.strip().split(" ", 1)[1]}), ("end", None)]
    filters = "-F", "branch", "-D", "2"
    assert as_events(callsight("script", "-S", printer(language), *filters)) == events(*filters)


def test_callbacks_get_what_uftrace_gives(language, build):
    program = build("hoard.c", "-pg", "-g")
    options = "-S", printer(language), "-F", "main", "--no-event"
    results = []
    for tool in debian_uftrace, as_uftrace:
        tool("record", "-d", tool.__name__, "-A", "mix", "-R", "mix", program)
        calls = heard(tool("script", "-d", tool.__name__, *options))
        # For a string that is not UTF-8, uftrace's Python gives "<invalid value>".
        results.append([(kind, sorted(c), c["name"], c["depth"], c.get("retval"),
                         [arg for arg in c.get("args", []) if str(arg)[:2] not in ("hi", "<i")])
                        for kind, c in calls])
    assert results[0] == results[1]
    assert [2**32 - 3, "x", 1.5, "struct: pair{}"] in [each[-1] for each in results[1]]


@pytest.mark.parametrize("command", ["record", "script --record"])
def test_values_and_events(language, build, command):
    asked = "uftrace-option: -A mix -R mix -T 'tidy@read=page-fault'\n"
    user = printer(language, py="# " + asked, lua="-- " + asked)
    result = callsight(*command.split(), "-S", user, build("hoard.c", "-pg", "-g"))
    text = {"py": "hi\\xff", "lua": "hi\xff"}[language]
    assert [c.get("args", c.get("retval")) for _, c in heard(result) if c["name"] == "mix"] == [
        [-3, text, "x", 1.5, "pair{a = 1, b = 2}"], -7,
        [4, "NULL", "y", 0.25, "pair{a = 3, b = 4}"], -7]
    read, difference = (context for _, context in heard(result, "event"))
    assert (read["name"], read["address"], read["depth"]) == ("read:page-fault", 100002, 2)
    assert re.fullmatch(r"major=\d+ minor=\d+", read["args"])
    assert re.fullmatch(r"major=\+\d+ minor=\+\d+", difference["args"])

    bare = callsight("script", "-S", user, "--no-args", "--no-event")
    assert not heard(bare, "event") and not any({"args", "retval"} & set(c) for _, c in heard(bare))


def test_uftrace_funcs_picks_functions(language, orchard):
    callsight("record", orchard, 1)
    user = printer(language, py='UFTRACE_FUNCS = ["^p.*k$", "tree"]',
                   lua='UFTRACE_FUNCS = {"^p.*k$", "tree"}')
    assert outline(callsight("script", "-S", user)) == [
        ("entry", "tree", 1), *[("entry", "pick", 3), ("exit", "pick", 3)] * 2, ("exit", "tree", 1)]
    user = printer(language, py='UFTRACE_FUNCS = ["w*"]', lua='UFTRACE_FUNCS = {"w*"}')
    assert outline(callsight("script", "-S", user, "--match=glob")) == [
        ("entry", "water", 2), ("exit", "water", 2)]


@pytest.mark.smoke
def test_recording_calls_back_with_what_the_trace_gets(language, build):
    program = build("relay.c", "-pg", "-pthread")
    result = callsight("record", "-S", printer(language), program)
    assert len({event.tid for event in events()}) > 1
    assert sorted(as_events(result), key=lambda e: e[1]) == sorted(events(), key=lambda e: e.tid)
    (_, begin), end = heard(result, "begin", "end")
    assert (begin["record"], begin["cmds"], end) == (True, [str(program)], ("end", None))


def test_live_calls_back_once_and_then_replays(language, orchard):
    asked = "uftrace-option: -F water\n"
    result = callsight("-S", printer(language, py="# " + asked, lua="-- " + asked), orchard, 1)
    assert outline(result) == [("entry", "water", 0), ("exit", "water", 0)]
    assert result.stdout.endswith("| water();\n")


def test_callbacks_come_while_the_program_runs():
    Path("user.py").write_text("def uftrace_entry(context): print(context['name'])")
    with subprocess.Popen([CALLSIGHT, "record", "--force", "-S", "user.py", "cat"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert select.select([process.stdout], [], [], 30)[0] and process.stdout.readline()
        assert process.poll() is None
        process.communicate()
    assert process.returncode == 0


FAILING = {
    "py": "def check(name):\n    assert name != 'pick', 'no ' + name\n"
          "def uftrace_entry(context):\n    check(context['name'])\n    print(context['name'])\n"
          "def uftrace_end():\n    print('end')\n",
    "lua": "function check(name)\n    if name == 'pick' then error('no ' .. name) end end\n"
           "function uftrace_entry(context)\n    check(context.name)\n    print(context.name) end\n"
           "function uftrace_end() print('end') end\n",
}


@pytest.mark.smoke
def test_an_error_shows_its_traceback_and_loses_no_recording(language, orchard):
    user = script(language, **FAILING)
    for arguments in ("record", "-S", user, orchard), ("script", "-S", user):
        result = callsight(*arguments, status=1)
        assert result.stdout.split()[-1] == "branch"
        assert re.search(r"no pick", result.stderr) and "<callsight>" not in result.stderr
        assert {"2", "4"} <= set(re.findall(rf'{user}(?:", line |:)(\d+)', result.stderr))
        assert counts()["pick"] == 4


def test_under_uftraces_name_a_script_outlives_its_errors(language, orchard):
    as_uftrace("record", orchard)
    result = as_uftrace("script", "-S", script(language, **FAILING), "-F", "branch", status=1)
    assert result.stdout.split() == ["branch", "getppid", "getppid"] * 2 + ["end"]
    assert "failed 4 times" in result.stderr and result.stderr.lower().count("traceback") == 1


def test_under_uftraces_name_a_script_outlives_an_error_at_its_beginning(orchard):
    """Scripts for early versions of uftrace take no context there."""
    user = script("py", py="def uftrace_begin(): pass\ndef uftrace_end(): print('end')")
    result = as_uftrace("record", "-S", user, orchard, status=1)
    assert result.stdout == "end\n" and "TypeError" in result.stderr and counts()["pick"] == 4


def test_a_script_that_hangs_can_be_interrupted(orchard):
    user = script("py", py="import time\ndef uftrace_entry(context):\n"
                           "    print(flush=True)\n    while True: time.sleep(1)")
    with subprocess.Popen([CALLSIGHT, "record", "-S", user, orchard],
                          stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            for _ in range(150):
                process.send_signal(signal.SIGTERM)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(timeout=0.2)
        finally:
            process.kill()
    assert process.returncode == 128 + signal.SIGTERM


def test_a_closed_pipe_does_not_end_an_attached_recording(stage):
    user = script("py", py="def uftrace_entry(context): print(context['name'])")
    target = stage.target("python")
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as closed:
        tracer = stage.trace("record", "-S", user, "--attach", target.pid, stdout=closed)
    target.play("recurse")
    tracer.finish()
    assert [calls for name, calls in counts().items() if name.endswith(".dive")] == [10]


def test_calls_on_a_fiber_have_its_number(language, build):
    user = printer(language)
    recorded = callsight("record", "-S", user, "--no-libcall", build("turns.c", "-pg"))
    for result in recorded, callsight("script", "-S", user):
        assert [(c["name"], c["depth"], c.get("fiber")) for _, c in heard(result)] == [
            ("main", 0, None), ("visit", 0, 1), ("chore", 1, 1), ("chore", 1, 1), ("main", 0, None)]


def test_a_script_can_exit_without_ending_the_recorder(language, orchard):
    user = script(language, py="import sys\ndef uftrace_entry(context): sys.exit(3)",
                  lua="function uftrace_entry(context) os.exit(3) end")
    assert callsight("record", "-S", user, orchard, status=3).stderr == ""
    assert counts()["pick"] == 4
    assert callsight("script", "-S", user, status=3).stderr == ""


@pytest.mark.parametrize("name, text, status, message", [
    ("user.py", "def uftrace_entry(:", 1, "SyntaxError"),
    ("user.lua", "function (", 1, "user.lua:1:"),
    ("user.py", "def uftrace_begin(context): 1 / 0", 1, "ZeroDivisionError"),
    ("user.py", "import sys; sys.exit('give me more')", 1, "give me more"),
    ("user.py", "UFTRACE_FUNCS = 'main'", 1, "must be a list of strings"),
    ("user.lua", "UFTRACE_FUNCS = {1}", 1, "must be a list of strings"),
    ("user.py", "UFTRACE_FUNCS = ['[']", 2, "user.py: UFTRACE_FUNCS"),
    ("user.py", "# uftrace-option: --absent", 2, "user.py: uftrace-option: unknown option"),
    ("user.py", "# uftrace-option: -D 3 rm", 2, "'rm' is not an option"),
    ("user.rb", "", 2, "end its name with .py or .lua"),
    ("user.py", None, 1, "cannot read the script user.py"),
])
def test_a_bad_script_is_found_before_the_program_runs(name, text, status, message):
    if text is not None:
        Path(name).write_text(text)
    assert message in callsight("record", "--force", "-S", name, "touch", "ran",
                                status=status).stderr
    assert not Path("ran").exists() and not Path("callsight.data").exists()


def test_other_mistakes_are_explained():
    write_hostile_trace()
    assert "-S FILE" in callsight("script", status=2).stderr
    as_uftrace("script", status=255)
    Path("idle.py").write_text("def uftrace_enter(context): pass")
    assert "defines no callback" in callsight("script", "-S", "idle.py").stderr
    result = callsight("script", "-S", "idle.py", status=1,
                       env={"CALLSIGHT_LIBPYTHON": "absent.so"})
    assert "cannot load Python: absent.so" in result.stderr


def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(language, orchard):
    callsight("record", orchard, 3000, "busy")
    user = printer(language)
    for command in ["script"], ["record", orchard, 3000, "busy"]:
        result = run("bash", "-o", "pipefail", "-c", '"$@" | head -1', "-", CALLSIGHT, "-S", user,
                     *command)
        assert result.stderr == "" and counts()["tree"] == 3000
    for filters in [], ["-F", "main", "-D", "1"]:
        with open("/dev/full", "w") as full:
            result = callsight("script", "-S", user, *filters, stdout=full, status=1)
        assert result.stderr.count("No space left on device") == 1


def test_a_pipe_that_closes_before_the_end_leaves_nothing_behind(language, orchard):
    user = script(language, py="def uftrace_end(): print('end')",
                  lua="function uftrace_end() print('end') end")
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as closed:
        result = callsight("live", "-S", user, orchard, stdout=closed, env={"TMPDIR": "."})
    assert result.stderr == "" and os.listdir() == [user]


def test_output_to_a_terminal_goes_through_the_pager(language, orchard):
    callsight("record", orchard)
    user = script(language, py="def uftrace_end(): print('end')",
                  lua="function uftrace_end() print('end') end")
    assert shown("script", "-S", user, PAGER="tr a-z A-Z") == "END\n"


def test_python_scripts_import_their_neighbours_and_have_their_files_closed():
    write_hostile_trace()
    Path("tools").mkdir()
    Path("tools/helper.py").write_text("import decimal\nHALF = decimal.Decimal(1) / 2")
    Path("tools/user.py").write_text(
        "import helper\nlog = open('log', 'w')\n"
        "def uftrace_end(): log.write(f'{__name__} {helper.HALF}')")
    callsight("script", "-S", "tools/user.py")
    assert Path("log").read_text() == "user 0.5"


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_names_stay_text(language, locale):
    write_hostile_trace()
    user = script(language, py="def uftrace_entry(context): print(context['name'])",
                  lua="function uftrace_entry(context) print(context.name) end")
    result = callsight("script", "-S", user, env={"LC_ALL": locale})
    assert result.stdout.split("\n") == ["main", *SHOWN_NAMES, ""]


def test_no_interpreter_or_curses_is_loaded_without_need(orchard):
    loaded = callsight("record", orchard, env={"LD_DEBUG": "files"}).stderr
    assert "libc.so" in loaded and not re.search("libpython|luajit|curses|tinfo", loaded)


def test_shipped_slowest_and_gaps():
    write_events([b"main", b"read", b"parse", b"scan"],
                 [(0, 0), (1, 1000), (None, 5000), (2, 70000), (3, 2000), (None, 9000),
                  (None, 3000), (1, 4000), (None, 6000), (None, 500)])
    rows = callsight("script", "-S", SHIPPED / "slowest.py", 2).stdout.splitlines()[1:]
    assert [row.split(None, 3) for row in rows] == [
        ["9.000", "1.000078000", "1", "main > parse > scan"],
        ["6.000", "1.000094000", "1", "main > read"]]
    rows = callsight("script", "-S", SHIPPED / "gaps.lua", 2).stdout.splitlines()[1:]
    assert [row.split(None, 1) for row in rows] == [
        ["70.000", "main: read() to parse()"], ["11.000", "read: entry to return"]]


def test_shipped_leaks(build):
    recorded = callsight("record", "-S", SHIPPED / "leaks.py", build("hoard.c", "-pg", "-g"))
    assert [row.split() for row in recorded.stdout.splitlines()[1:]] == [
        ["100", "2", "forget"], ["24", "1", "grow"]]
    assert callsight("script", "-S", SHIPPED / "leaks.py").stdout == recorded.stdout


def test_shipped_scripts_keep_a_fibers_calls_apart(build):
    Path("away.c").write_text("""
        #include <stdlib.h>
        #include <ucontext.h>
        static ucontext_t home, away;
        static char stack[1 << 18];
        void visit(void) { swapcontext(&away, &home); }
        int main(void) {
            getcontext(&away);
            away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
            makecontext(&away, visit, 0);
            swapcontext(&home, &away);
            return !malloc(7);
        }""")
    run("gcc", "-pg", "away.c", "-o", "away")
    leaks = callsight("record", "-S", SHIPPED / "leaks.py", "./away")
    assert leaks.stdout.split()[-3:] == ["7", "1", "main"] and leaks.stderr == ""
    assert " main > malloc\n" in callsight("script", "-S", SHIPPED / "slowest.py").stdout
    gaps = callsight("script", "-S", SHIPPED / "gaps.lua", 99).stdout
    assert " main: swapcontext() to malloc()\n" in gaps
