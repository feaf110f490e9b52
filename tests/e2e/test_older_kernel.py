"""The by-pid commands in guests with Debian's kernels. Each has another verifier, and 6.1 has no
uprobe_multi. The program is verified anew for each language and mode, so each is run."""
import re
import shutil
from pathlib import Path

import pytest

from harness import CALLSIGHT
from kernel_lab import boot
from running import SCENES, built, java_classes

JAVA = "/usr/bin/java -Xint -XX:+DTraceMethodProbes -XX:+DTraceAllocProbes -cp java Scenes"
TIMED = {"calls -L": r"\.dive +10 ", "flow -M dive": r" {18}-> \S*\.dive"}

# For each program, its scene and then each command with what it must print.
CASES = {
    "/usr/bin/python3 -S scenes.py": ("recurse", {
        **TIMED, "calls -S -lpython": r"clock_nanosleep +10\n", "calls -SL": "nanosleep +10 ",
        "record -d /tmp/trace --attach": r" 10 +\S+dive"}),
    "/usr/bin/perl scenes.pl": ("recurse", {**TIMED, "calls": r"\.dive +10\n"}),
    "/usr/bin/tclsh scenes.tcl": ("recurse", {
        **TIMED, "calls": r"\.dive +10\n", "objnew": "<ALL>"}),
    "/usr/bin/php -n scenes.php": ("recurse", {
        **TIMED, "record -d /tmp/trace --attach": "10 +dive"}),
    "/usr/bin/ruby --disable-gems scenes.rb": ("recurse", {**TIMED, "objnew": "TYPE"}),
    JAVA: ("recurse", {**TIMED, "objnew": r"java/lang/String +\d+ +[1-9]"}),
    "./allocations": ("any", {"objnew": "block size 1013 +100 "}),
}

SCRIPT = """
export USE_ZEND_DTRACE=1
start() {
    rm -f /tmp/in /tmp/out; mkfifo /tmp/in; touch /tmp/out
    "$@" </tmp/in >/tmp/out & target=$!
    exec 3>/tmp/in
    until grep -q ready /tmp/out; do sleep 0.1; done
}
look() {
    log=$1 scene=$2 lines=$(wc -l </tmp/out); shift 2
    ./callsight "$@" $target >/tmp/log 2>&1 & tracer=$!
    until grep -q quit /tmp/log || ! kill -0 $tracer; do sleep 0.1; done
    echo $scene >&3
    while [ $(wc -l </tmp/out) = $lines ]; do sleep 0.1; done
    kill $tracer; wait $tracer
    [ $1 != record ] || ./callsight report -d /tmp/trace >>/tmp/log
    mv /tmp/log $log
}
"""


def check_probing(cases, run_script):
    """Runs ./callsight on the scenes of `cases`, by way of the script ./run."""
    shutil.copytree(SCENES, ".", dirs_exist_ok=True)
    script, expected = SCRIPT, {}
    for program, (scene, commands) in cases.items():
        script += f"start {program}\n"
        for command, pattern in commands.items():
            script += f"look log{len(expected)} {scene} {command}\n"
            expected[f"log{len(expected)}"] = (program, command, pattern)
        script += "kill $target\n"
    Path("run").write_text(script)
    run_script()
    assert [(*case, Path(log).read_text()[-300:]) for log, case in expected.items()
            if not re.search(case[2], Path(log).read_text())] == []


@pytest.mark.slow
@pytest.mark.parametrize("guest", ["older_kernel", "newer_kernel"])
def test_every_language_and_mode(build, guest):
    kernel = built(guest)
    shutil.copytree(java_classes(build.cache), "java")
    for program in CALLSIGHT, build("running/allocations.cpp", "-O2"):
        shutil.copy(program, ".")
    check_probing(CASES, lambda: boot(kernel))
