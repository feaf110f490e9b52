"""-k in guests with Debian's kernels. On 6.1 function_graph runs only at ftrace's top level, and on
6.12 in an instance. Each guest boots once, and leaves its traces and messages to be read here."""
import contextlib
import fcntl
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, CALLSIGHT, DEBIAN_UFTRACE, callsight, counts, need
from kernel_lab import SLEEP, boot, ending, paths
from running import built

pytestmark = pytest.mark.slow

SCRIPT = r"""
T=/sys/kernel/tracing
mkdir /tmp/work /dev/shm; mount -t tmpfs none /dev/shm
cp callsight libcallsight.so visits /tmp/work; cd /tmp/work
state() {
    (cd $T; ls instances; grep . current_tracer tracing_on trace_clock max_graph_depth set_event \
        set_ftrace_* set_graph_* options/* tracing_thresh; grep -vc '^#' trace) >$1.state
}
record() {
    name=$1; shift
    ./callsight record -d $name "$@" 2>$name.said
}
# Starts a recording that goes on until its input is closed.
begin() {
    rm -f in; mkfifo in; : >out
    setsid ./callsight record -d $1 -k ./visits wait <in >out 2>$1.said & recorder=$!
    exec 3>in
    until [ -s out ] || ! kill -0 $recorder; do sleep 0.2; done
}

record family -k ./visits family
grep -c tracefs /proc/mounts >mounts

mount -t tracefs none $T; mount --make-shared $T
echo 7 >$T/max_graph_depth; echo 0 >$T/tracing_on
state before
CALLSIGHT_CLOCKSOURCE=tsc record deep -K 4 -N 'irq_.*@kernel' ./visits crash; state crash
record chosen -K 2 -F '^hrtimer_nanos@kernel' -F '^__x64_sys_(getppid|none)$@kernel' \
    -F __x64_sys_getpgrp@kernel ./visits
record many -k ./visits many 200

begin killed; state during
record second -k ./visits
kill -KILL -$recorder; wait $recorder; exec 3>&-
flock $T true; state killed

begin interrupted; kill -TERM $recorder; wait $recorder; exec 3>&-; state interrupted

echo schedule >$T/set_graph_function
record busy -k ./visits; cat $T/set_graph_function >busy.kept; echo >$T/set_graph_function
unshare -pf --mount-proc ./callsight record -d contained -k ./visits 2>contained.said

/usr/bin/uftrace record -K 2 ./visits many 3
/usr/bin/uftrace replay -f tid >uftrace.replay
rm in; cp -r . /shared/results
"""


@pytest.fixture(scope="module", params=["older_kernel", "newer_kernel"])
def results(request, build):
    kernel, folder = built(request.param), build.cache / request.param
    need(DEBIAN_UFTRACE)
    visits = build("kernel_visits.c", "-pg", name="visits")
    folder.mkdir(exist_ok=True)
    with open(folder / ".lock", "w") as lock, contextlib.chdir(folder):
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not Path("run").exists():
            for file in CALLSIGHT, BUILD / "libcallsight.so", visits:
                shutil.copy(file, ".")
            Path("run").write_text(SCRIPT)
            boot(kernel, cpus=2)
    return folder / "results"


@pytest.fixture(autouse=True)
def in_results(results, own_directory, monkeypatch):
    monkeypatch.chdir(results)


def text(name):
    return Path(name).read_text()


def entered(found):
    """The system calls that the paths have, each with the function that made it."""
    return {path[-2:]: count for path, count in found.items() if path[-1].startswith("__x64_sys_")}


def test_one_level_for_threads_and_children():
    assert text("family.said") == "" and text("mounts") == "0\n"
    found = paths("-d", "family")
    assert ending(found, "ask", "getppid", "__x64_sys_getppid") == 3
    assert ending(found, "usleep", "__x64_sys_clock_nanosleep", SLEEP) == 2
    assert ending(found, "main", "touch", "handle_mm_fault") == 1
    assert "hrtimer_nanosleep" not in counts("-d", "family")
    assert "__x64_sys_exit_group" in counts("-d", "family", "--kernel-full")


def test_more_levels_up_to_a_crash():
    assert [path for path in paths("-d", "deep")
            if path[-2:] == ("hrtimer_nanosleep", "do_nanosleep") and "usleep" in path]
    assert not [name for name in counts("-d", "deep") if name.startswith("irq_")]
    shallow = counts("-d", "deep", "--kernel-depth=1")
    assert "__x64_sys_clock_nanosleep" in shallow and "hrtimer_nanosleep" not in shallow
    assert "Segmentation fault" in text("deep.said") and "touch" in text("deep.said")


def test_depth_counts_from_a_chosen_function():
    found = paths("-d", "chosen")
    assert found["main", "nap", "usleep", "hrtimer_nanosleep", "do_nanosleep"] == 1
    assert ending(found, "main", "mmap") == 1
    assert entered(found) == {("getppid", "__x64_sys_getppid"): 1,
                              ("getpgrp", "__x64_sys_getpgrp"): 1}


def test_nothing_is_lost_and_nothing_is_the_runtimes():
    found = paths("-d", "many", "-F", "main")
    assert entered(found) == {("getppid", "__x64_sys_getppid"): 200,
                              ("getpgrp", "__x64_sys_getpgrp"): 200}
    assert ending(found, "step", "handle_mm_fault") == 0
    assert text("many.said") == ""


def test_uftrace_sees_the_same_calls():
    def order(replay):
        return re.findall(r"(\w*getp(?:pid|grp))\(", replay)

    theirs = order(text("uftrace.replay"))
    assert theirs == order(callsight("replay", "-d", "many").stdout)[:12]
    assert theirs[:2] == ["getppid", "__x64_sys_getppid"]
    assert counts("-d", "uftrace.data")["__x64_sys_getppid"] == 3


def test_the_state_is_left_as_it_was_found(results):
    for name in "crash", "killed", "interrupted":
        assert text(f"{name}.state") == text("before.state"), name
    has_instance = "newer" in str(results)
    assert ("callsight-" in text("during.state")) == has_instance
    assert ("current_tracer:nop" in text("during.state")) == has_instance
    assert "terminated by signal: 15" in text("interrupted.said")


@pytest.mark.parametrize("name, reason", [("second", "another recording"),
                                          ("busy", "set_graph_function"),
                                          ("contained", "container")])
def test_where_it_cannot_be_had_system_calls_are_recorded(name, reason):
    assert reason in text(f"{name}.said") and "system calls in place" in text(f"{name}.said")
    assert paths("-d", name)["main", "ask", "getppid", "sys_getppid"] == 1
    assert text("busy.kept") == "schedule\n"
    assert callsight("report", "-k", "-d", name).stderr == ""
