"""The targets of record --host."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from bench.lab import Lab, Tool, call_counts, files
from bench.process import BenchError, Run, run
from bench.table import Row, at_most, times_less
from bench.workloads import Workload, Workloads

LISTENING = ":1F9A 00000000:0000 0A"  # port 8090, in /proc/net/tcp


@contextmanager
def receiver(tool: Tool, directory: Path) -> Iterator[list[str]]:
    """Gives the start of a command that runs beside it. uftrace's listens on every address, so
    each has a network namespace of its own."""
    command = ["unshare", "--map-root-user", "--net", "sh", "-c",
               'PATH=$PATH:/usr/sbin; ip link set lo up && exec "$@"', "-",
               tool.path, "recv", "-d", str(directory)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            proc = Path("/proc", str(process.pid))
            while not (directory.exists() and LISTENING in (proc / "net/tcp").read_text()):
                if process.poll() is not None:
                    raise OSError(f"it ended with status {process.returncode}")
                time.sleep(0.01)
        except OSError as error:
            process.kill()
            raise BenchError(f"cannot run {tool.name} recv in a network namespace: {error}")
        try:
            yield ["nsenter", "--user", "--preserve-credentials", "--net", f"-t{process.pid}"]
        finally:
            process.kill()


def send(lab: Lab, tool: Tool, workload: Workload) -> tuple[Run, int]:
    """One recording, and the size of what arrived."""
    directory = lab.scratch / "received"
    trace = directory / "sent"
    with receiver(tool, directory) as beside:
        result = run([*beside, tool.path, "record", "--host", "127.0.0.1", "-d", trace.name,
                      *workload.command(hooks=True)])
        # uftrace's sender does not wait for its receiver.
        deadline = time.monotonic() + 60
        while tool == lab.uftrace and not (trace / "info").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
    report = run([tool.path, "report", "--no-pager", "-d", str(trace)]).output
    calls = call_counts(report)
    if calls.get(workload.function) != workload.calls:
        lab.wrong_counts.append(f"{tool.name} --host, {workload}: {calls.get(workload.function)} "
                                f"calls of {workload.function}, not {workload.calls}")
    size = sum(path.stat().st_size for path in files(trace))
    shutil.rmtree(directory)
    return result, size


def loopback(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    turns = [[send(lab, tool, workloads.fib) for tool in (lab.callsight, lab.uftrace)]
             for _ in range(lab.runs)]
    ours, theirs = (median(turn[i][0].seconds for turn in turns) * 1e3 for i in (0, 1))
    yield Row("record --host over loopback, fib", "ms", ours, theirs, times_less(3))
    ours, theirs = (size / workloads.fib.calls for _, size in turns[-1])
    yield Row("  sent per call", "B", ours, theirs, at_most(2.5))
