"""System calls as kernel frames, tracepoints and SDT probes, on this machine's own kernel."""
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import CALLSIGHT, as_uftrace, callsight, counts, need, run
from kernel_lab import SLEEP, as_nobody, ending, in_tracefs, need_tracepoints, paths, record
from waiting import wait_until

ASK, TELL = ("ask", "getppid", "sys_getppid"), ("tell", "getpgrp", "sys_getpgrp")


@pytest.fixture
def visits(build):
    need_tracepoints()
    return build("kernel_visits.c", "-pg")


@pytest.fixture
def probed(build):
    need_tracepoints()
    if not Path("/usr/include/x86_64-linux-gnu/sys/sdt.h").exists():
        pytest.skip("systemtap-sdt-dev is not installed")
    return build("probed.c", "-pg", "-O2", "-fno-optimize-sibling-calls")


def kernel_names(*arguments):
    return {name for name in counts(*arguments) if name.startswith("sys_")}


@pytest.mark.parametrize("options", [[], ["-A", "step@arg1"]])
def test_every_call_is_under_its_caller_and_none_is_the_runtimes(visits, options):
    # So many events make the runtime take new chunks, and wake the recorder.
    assert callsight("record", "--syscalls", *options, visits, "many", 20000).stderr == ""
    found = paths("-F", "main", "-H", "step")
    assert {path: count for path, count in found.items() if path[-1].startswith("sys_")} == {
        ("main", *ASK): 20000, ("main", *TELL): 20000}
    assert "sys_shmat" not in kernel_names("--kernel-full")


def test_threads_forks_and_execs(visits):
    record("--syscalls", visits, "family")
    found = paths()
    assert ending(found, *ASK) == 3
    assert ending(found, "usleep", "sys_clock_nanosleep", SLEEP) == 2
    assert ending(found, "execl", "sys_execve") == ending(found, "wait", "sys_wait4") == 1


def test_k_falls_back_and_says_so(visits):
    if in_tracefs("grep -q function_graph available_tracers", status=None).returncode == 0:
        pytest.skip("this kernel has function_graph, which only a guest is tested with")
    mounts = Path("/proc/self/mounts").read_text().count("tracefs")
    result = callsight("-k", visits)
    assert "system calls in place of kernel functions" in result.stderr
    assert "sys_getppid();" in result.stdout
    assert Path("/proc/self/mounts").read_text().count("tracefs") == mounts


def test_a_timeline_has_room_for_what_precedes_the_first_call(visits):
    callsight("record", "--syscalls", visits)
    file = json.loads(callsight("dump", "--format=speedscope", "--kernel-full").stdout)
    opened, closed, *_ = file["profiles"][0]["events"]
    assert file["shared"]["frames"][opened["frame"]]["name"].startswith("sys_")
    assert opened["at"] < closed["at"]


def test_what_is_outside_every_call_is_shown_if_asked_for(visits):
    callsight("record", "--syscalls", visits)
    assert counts("-k") == counts() == counts("--kernel-full", "--kernel-skip-out")
    assert "sys_exit_group" in kernel_names("--kernel-full") - kernel_names()
    assert set(counts("--kernel-only")) == kernel_names()
    assert ("sys_getppid",) in paths("--kernel-only")
    assert "[kernel] |" in callsight("replay", "-f", "module").stdout
    callsight("record", "--syscalls", "--kernel-skip-out", visits)
    assert kernel_names("--kernel-full") == kernel_names() > {"sys_getppid"}
    callsight("record", visits)
    assert "has no kernel functions" in callsight("report", "-k").stderr


@pytest.mark.parametrize("options", [[], ["--kernel-full"]])
def test_a_script_sees_the_same_calls_while_recording_as_later(visits, options):
    Path("s.py").write_text("def uftrace_entry(c): print('in', c['depth'], c['name'])\n"
                            "def uftrace_exit(c): print('out', c['depth'], c['name'])\n")
    seen = record("--syscalls", *options, "-S", "s.py", visits).stdout
    assert seen == callsight("script", *options, "-S", "s.py").stdout
    assert " sys_getppid\n" in seen and ("in 0 sys_" in seen) == bool(options)


def test_a_summary_counts_what_a_report_would(visits):
    for options in [], ["--kernel-full"]:
        callsight("record", "--syscalls", visits)
        expected = kernel_names(*options)
        callsight("record", "--summary", "--syscalls", *options, visits)
        assert kernel_names() == expected


@pytest.mark.parametrize("options, shown, hidden", [
    (["-F", "sys_getp.*@kernel"], {"sys_getppid", "sys_getpgrp", "nap"}, {"sys_mmap"}),
    (["-N", "sys_getppid@kernel"], {"getppid", "sys_getpgrp"}, {"sys_getppid"}),
    (["-N", "getppid@kernel"], {"getppid", "sys_getppid"}, set()),
    (["-N", "ask"], {"sys_getpgrp"}, {"sys_getppid"}),
    (["-F", "ask"], {"sys_getppid"}, {"sys_getpgrp"}),
    (["-D", 3], {"sys_mmap"}, {"sys_getppid"}),
    (["-C", "sys_getpgrp@kernel"], {"main", "tell", "sys_getpgrp"}, {"ask"}),
    (["-T", "sys_getppid@kernel,trace_off", "-T", "tell@trace_on"], {"sys_getpgrp"}, {"nap"}),
    (["--trace=off", "-T", "sys_getpgrp@kernel,trace_on"], {"sys_mmap", "touch"}, {"nap"}),
    (["-Z", 1], {"sys_getppid"}, set()),
])
def test_a_filter_gives_the_same_in_either_place(visits, options, shown, hidden):
    callsight("record", "--syscalls", visits)
    late = counts(*options)
    callsight("record", "--syscalls", *options, visits)
    assert counts() == late
    assert shown <= late.keys() and not hidden & late.keys()


def test_every_view_has_them(visits):
    record("--syscalls", visits)
    Path("s.py").write_text("def uftrace_entry(c): print(c['name'])\n")
    formats = "raw chrome perfetto speedscope svg flame-graph graphviz mermaid csv jsonl".split()
    for view in ["graph"], ["script", "-S", "s.py"], *(["dump", f"--format={f}"] for f in formats):
        assert "sys_clock_nanosleep" in callsight(*view).stdout, view
        assert "sys_exit_group" not in callsight(*view).stdout, view
        assert "usleep" not in callsight(*view, "--kernel-only").stdout, view
    callsight("html", "--kernel-full", "-o", "page.html")
    assert "sys_exit_group" in Path("page.html").read_text()


def test_a_blocked_call_is_there_while_it_lasts(visits):
    with subprocess.Popen([CALLSIGHT, "record", "--syscalls", visits, "wait"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        wait_until(lambda: paths()["main", "getchar", "sys_read"])
    assert recorder.returncode == 0 and paths()["main", "getchar", "sys_read"] == 1


def test_a_loss_is_counted_and_spoils_no_call_of_the_programs(visits):
    with subprocess.Popen([CALLSIGHT, "record", "--syscalls", "--kernel-buffer=4k", "--force",
                           "sh", "-c", f"echo; read x; {visits} many 20000"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as recorder:
        said = recorder.communicate("\n")[1]
    rows = counts()
    assert rows["ask"] == rows["tell"] == 20000
    assert ("--kernel-buffer" in said) or rows["sys_getppid"] == rows["sys_getpgrp"] == 20000
    assert ("dropped" in callsight("report").stderr) == ("dropped" in said)


def test_tracepoints(visits):
    callsight("record", "-E", "sched:sched_process_(fork|exec)@kernel;syscalls:.*_getppid@kernel",
              "-E", "syscalls:sys_enter_shmat@kernel", visits, "family")
    text = callsight("replay", "-f", "none").stdout
    assert re.search(r"fork\(\) \{\n +/\* sched:sched_process_fork \(comm=kernel_visits pid=\d+ ",
                     text)
    assert text.count("/* syscalls:sys_enter_getppid") == 3
    full = callsight("replay", "--kernel-full").stdout
    assert "sched_process_exec" not in text and full.count("sched_process_exec") == 2
    assert "shmat" not in full


def test_probes_with_their_arguments_and_semaphores(probed):
    result = callsight("-E", "shop:*", "--match=glob", "-f", "tid", probed)
    found = paths(text=result.stdout)
    assert found["main", "sell", "shop:sold (arg1=3 arg2=-2 arg3=5 arg4=70)"] == 1
    assert found["main", "audit", "shop:costly"] == 1 and result.stderr == ""
    classic = as_uftrace("--no-event", "-E", "shop:sold", probed).stdout
    assert "/* shop:sold */" in classic and "watched" not in classic


def test_probes_of_a_late_library_reach_every_thread_once(probed, build):
    library = build("probed.c", "-DLIBRARY", "-shared", "-fPIC", name="lib with blank.so")
    callsight("record", "-E", "plugin:used", "-E", "sold", probed, library)
    found = paths()
    assert found["early_thread", "plugin:used"] == found["main", "plugin:used"] == 1
    assert ending(found, "shop:sold (arg1=3 arg2=-2 arg3=5 arg4=70)") == 2


def test_probes_without_privilege(probed):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("kernel.perf_event_paranoid allows other users no events")
    result = as_nobody(probed, "-E", "shop:.*", "-f", "tid")
    found = paths(text=result.stdout)
    assert found["main", "sell", "shop:sold"] == found["main", "audit", "shop:costly"] == 1
    assert "watched" in result.stdout and result.stderr == ""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_probes_are_removed_however_the_recorder_ends(probed, number):
    with subprocess.Popen([CALLSIGHT, "record", "--force", "-E", "shop:costly", "sh", "-c",
                           f"{probed}; read x"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          start_new_session=True) as recorder:
        def is_defined():
            return f"_{recorder.pid}/" in in_tracefs("cat uprobe_events").stdout

        assert recorder.stdout.readline() == b"watched\n" and is_defined()
        assert run(probed).stdout == ""  # another process of the same file is not touched
        os.killpg(recorder.pid, number)
    wait_until(lambda: not is_defined())


def test_list_event(probed, build):
    lines = callsight("--list-event", probed).stdout.splitlines()
    assert {"[kernel event] sched:sched_switch", "[linux event] linux:schedule"} < set(lines)
    assert sum(line.startswith("[SDT event] shop:") for line in lines) == 2
    assert "watched" not in lines and "[SDT" not in callsight("--list-event").stdout
    library = build("probed.c", "-DLIBRARY", "-shared", "-fPIC", name="libprobed.so")
    linked = build("probed.c", "-Wl,--no-as-needed", library)
    assert "[SDT event] plugin:used" in callsight("--list-event", linked).stdout


def test_what_is_refused_is_named_and_the_rest_recorded(visits):
    result = as_nobody(visits, "-k", "-E", "sched:sched_switch@kernel")
    assert "are not recorded" in result.stderr and "root" in result.stderr
    assert "matches no" not in result.stderr and "nap()" in result.stdout


def test_bad_input(visits):
    for options, words in [(["-E", "a:b@libc"], "ends with @kernel"), (["-E", ""], "no event"),
                           (["-E", "a:(b"], "-E 'a:(b'"), (["-K", 0], "-K"),
                           (["--kernel-buffer=1"], "4k"), (["-A", "sys_read@kernel"], "no values")]:
        assert words in callsight("record", *options, visits, status=2).stderr, options
        assert not Path("callsight.data").exists()
    said = callsight("record", "-E", "no:such", "-E", "no:such@kernel", visits).stderr
    assert "matches no event of the program" in said and "matches no tracepoint" in said


def test_they_nest_under_an_interpreters_functions(visits):
    Path("a.py").write_text("import os\ndef parent():\n    os.getppid()\nparent()\n")
    callsight("record", "--syscalls", need("/usr/bin/python3"), "a.py")
    assert [path for path in paths() if path[-1] == "sys_getppid" and "parent" in path[-3]]


def test_a_thread_with_no_traced_call_has_them_too(visits, build):
    plain = build("kernel_visits.c")
    callsight("record", "--syscalls", "--force", "--no-libcall", plain, "family")
    assert counts("--kernel-full")["sys_getppid"] == 3 and not counts()
    assert "helper" in callsight("report", "--task").stdout
    callsight("record", "--syscalls", "--force", "--no-libcall", plain, "many", 30000)
    assert counts("--kernel-full")["sys_getppid"] == 30000


def test_a_first_traced_call_may_come_late(visits, build):
    late = build("kernel_visits.c", "-fno-inline")
    callsight("record", "--syscalls", "--no-libcall", "-P", "touch", late, "late", 30000)
    assert counts("--kernel-full")["sys_getppid"] == 30000 and counts()["touch"] == 1


def test_too_many_tracepoints_leave_descriptors_for_the_trace(visits):
    said = run(need("prlimit"), f"--nofile={50 + 4 * os.cpu_count()}", CALLSIGHT, "record",
               "-E", "syscalls:sys_enter_[a-f].*@kernel", visits).stderr
    assert "raise ulimit -n" in said
    assert counts()["ask"]
