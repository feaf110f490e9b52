"""What info says of a trace, a program and the machine."""
import os
import re
from pathlib import Path

from harness import callsight, need, run


def items(*arguments):
    return dict(re.findall(r"^(?:# )?(\w[\w ]*?) *: (.*)$", callsight("info", *arguments).stdout,
                           re.M))


def test_info_describes_the_run(build):
    program = build("relay.c", "-pg")
    tids = callsight("record", "--match=glob", program).stdout.split()
    info = items()
    assert info["cmdline"].endswith(f"callsight record --match=glob {program}")
    assert f"callsight {info['program version']}\n" == callsight("-V").stdout
    assert info["kernel version"] == f"Linux {os.uname().release}"
    assert info["number of tasks"] == "4"
    assert info["task list"] == ", ".join(f"{tid}(relay)" for tid in tids)
    assert info["exe image"] == str(program.resolve())
    assert f"Build ID: {info['build id']}\n" in run(need("readelf"), "-n", program).stdout
    assert (info["pattern"], info["exit status"]) == ("glob", "exited with code: 0")

    rows = re.findall(r"\d  (..) +\[ *(\d+)\]  relay ", callsight("info", "--task").stdout)
    assert rows == list(zip(["FS", "  ", "  ", "F "], tids))


def test_info_gives_the_exit_status(build):
    program = build("farewell.c", "-pg")
    callsight("record", program, 7, status=7)
    assert items()["exit status"] == "exited with code: 7"
    callsight("record", program, -9, status=137)
    assert items()["exit status"] == "terminated by signal: 9 (Killed)"


def test_info_prints_the_user_s_note(orchard):
    callsight("record", orchard)
    Path("callsight.data/note.txt").write_text("before the fix\n")
    assert callsight("info").stdout.endswith("=\nbefore the fix\n\n")


def test_symbols_of_a_trace_or_a_program(orchard):
    symbols = run(need("nm"), "-S", orchard).stdout
    address, size = re.search(r"(\w+) (\w+) T water", symbols).groups()
    callsight("record", orchard)
    for source in [], [orchard]:
        normal, dynamic = callsight("info", "--symbols", *source).stdout.split("Dynamic symbols")
        assert f"] {int(address, 16):#x}: water (size: {int(size, 16)})\n" in normal
        assert ": getppid (size" in dynamic and "getppid" not in normal


def test_system_needs_no_trace():
    info = items("--system")
    assert info["hostname"] == os.uname().nodename
    assert info["number of cpus"].startswith(f"{os.cpu_count()} / ")
