"""What `uftrace record -k` wrote in a guest, whose kernel has function_graph."""
import shutil
from pathlib import Path

import pytest

from harness import DEBIAN_UFTRACE, callsight, counts, debian_uftrace, graph, need
from kernel_lab import boot
from running import built
from uftrace_peer import assert_same_text, report_rows

# uftrace 0.13 finds tracefs only if its line in mountinfo has an optional field. It does not save a
# tracepoint's format, so that is added.
SCRIPT = """
mount -t tracefs tracefs /sys/kernel/tracing; mount --make-shared /sys/kernel/tracing
mkdir -p /dev/shm; cd /tmp
/usr/bin/uftrace record -d deep -K 3 --no-event /shared/wanderer sleeps
/usr/bin/uftrace record -d probed -k -E sched:sched_switch@kernel /shared/wanderer sleeps
format=events/sched/sched_switch/format
cat /sys/kernel/tracing/$format >format
grep -q $format probed/kernel_header ||
    { echo "TRACEFS: $format: $(wc -c <format)"; cat format; } >>probed/kernel_header
cp -r deep probed /shared
"""


@pytest.mark.slow
def test_kernel_functions_and_tracepoints(wanderer):
    need(DEBIAN_UFTRACE)
    shutil.copy(wanderer, ".")
    Path("run").write_text(SCRIPT)
    boot(built("older_kernel"))
    assert "__x64_sys_clock_nanosleep() {" in assert_same_text("replay", "-d", "deep")
    for options in [], ["-k"], ["--kernel-only"]:
        assert (report_rows(callsight, "-d", "deep", *options) ==
                report_rows(debian_uftrace, "-d", "deep", *options))
    assert " ==> next_comm=" in "".join(graph("-d", "probed", "-F", "usleep"))

    callsight("convert", "--to=callsight", "-d", "deep", "-o", "ours")
    assert "kernel.fake" in callsight("convert", "--to=uftrace", "-d", "ours", "-o", "back").stderr
    assert graph("-d", "back", "-F", "main", command=debian_uftrace) == graph(
        "-d", "deep", "-F", "main")
    assert counts("-d", "back") == counts("-d", "deep")
    assert Path("back/kernel.fake.sym").exists()
