"""What the tests of scheduler events, system calls and kernel functions share."""
import collections
import functools
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, CALLSIGHT, callsight, need, need_root, run

SLEEP, PREEMPTION = "linux:schedule", "linux:schedule (pre-empted)"
WAIT = "linux:schedule (for callsight)"
WITH_EVENTS = {"CALLSIGHT_NO_EVENT": ""}


def in_tracefs(script, **options):
    """Runs a shell script in tracefs, mounted where nobody else sees it."""
    return run(need("unshare"), "-m", "sh", "-c",
               f"mount -t tracefs none /sys/kernel/tracing && cd /sys/kernel/tracing && {script}",
               **options)


@functools.cache
def has_tracepoints():
    return in_tracefs("test -d events/raw_syscalls", status=None).returncode == 0


def need_tracepoints():
    if not has_tracepoints():
        pytest.skip("tracefs cannot be mounted here, or has no raw_syscalls")


def need_scheduler():
    level = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    if os.geteuid() != 0 and level > 2:
        pytest.skip("kernel.perf_event_paranoid allows this user no events")


def record(*arguments, command=callsight, **options):
    return command("record", *arguments, env=WITH_EVENTS, **options)


def as_nobody(program, *arguments, before=()):
    """Runs copies of callsight and the program with no privilege."""
    need_root()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        for file in CALLSIGHT, BUILD / "libcallsight.so", program:
            shutil.copy(file, folder)
        return run(*before, need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups",
                   "./callsight", *arguments, f"./{program.name}", cwd=folder,
                   env={**WITH_EVENTS, "TMPDIR": folder})


def paths(*arguments, text=None):
    """How often each path of calls and events is in the replay, as a tuple of names."""
    text = text or callsight("replay", "-f", "tid", *arguments).stdout
    found, stacks = collections.Counter(), collections.defaultdict(list)
    for tid, indent, line in re.findall(r"^ *\[ *(\d+)\] \| ( *)(.*)", text, re.M):
        if line.startswith("}") or line == "/* linux:sched-in */":
            continue
        name = line[3:-3] if line.startswith("/*") else line.split("(")[0]
        name = name.replace("sched-out", "schedule")
        stack = stacks[tid]
        stack[len(indent) // 2:] = ["?"] * (len(indent) // 2 - len(stack)) + [name]
        found[tuple(stack)] += 1
    return found


def ending(found, *names):
    """How many of those paths end so."""
    return sum(count for path, count in found.items() if path[-len(names):] == names)


def boot(kernel, cpus=1):
    """Runs the script ./run in a guest, which has this directory, /usr and /etc."""
    shares = {"usr": "/usr,readonly=on", "etc": "/etc,readonly=on", "shared": Path.cwd()}
    # With a thread for each CPU, a guest of QEMU 7.2 can hang when ftrace patches the kernel.
    run(need("qemu-system-x86_64"), "-accel", "tcg,thread=single", "-m", 2048, "-smp", cpus,
        "-nographic", "-no-reboot", "-nic", "none",
        "-kernel", kernel / "vmlinuz", "-initrd", kernel / "initrd",
        "-append", "console=ttyS0 quiet panic=1",
        *(word for tag, path in shares.items()
          for word in ("-virtfs", f"local,mount_tag={tag},security_model=none,path={path}")),
        timeout=900)
