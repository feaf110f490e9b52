"""The targets of --ring, --summary, --budget and --stream."""

import subprocess
import time
from collections.abc import Iterator

from bench.lab import Lab
from bench.process import BenchError, run
from bench.table import Row, at_most
from bench.turns import SAME_COST, ns_of, record, take_turns
from bench.workloads import Workload, Workloads


def over_plain(lab: Lab, workload: Workload) -> list[float]:
    ring = record(lab, workload, "--ring", "64M", is_whole=False)
    plain = record(lab, workload)
    return [ring.ns / plain.ns, record(lab, workload, "--summary").ns / plain.ns]


def bounded(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    """Waits for the recorder count. The last save, which is no cost of a call, does so only for
    Duktape, which does not time itself."""
    for label, workload in (("fib", workloads.fib), ("Duktape", workloads.duktape)):
        ratios = take_turns(lab, lambda: over_plain(lab, workload))
        for option, ratio in zip(("--ring", "--summary"), ratios):
            yield Row(f"{option} over plain recording, {label}", "x", ratio, None, SAME_COST)


def budget(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    workload = workloads.duktape
    [ratio] = take_turns(lab, lambda: [
        record(lab, workload, "--budget", "10%", is_whole=False).ns
        / ns_of(workload, run(workload.command(hooks=False)))])
    yield Row("--budget 10% over untraced, Duktape", "x", ratio, None, at_most(1.3))


def delay_of_stream(lab: Lab) -> float:
    """The longest that cat took to be shown waiting again, after it was given a line."""
    command = [lab.callsight.path, "live", "--stream", "--force", "-F", "read", "cat"]
    delays = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as live:
        assert live.stdin and live.stdout
        for _ in range(lab.runs * 4 + 1):
            start = time.monotonic()
            if not any("read() {" in line for line in iter(live.stdout.readline, "")):
                raise BenchError("live --stream did not show cat's read()")
            delays.append(time.monotonic() - start)
            print(file=live.stdin, flush=True)
        live.communicate()
    return max(delays[1:])


def stream(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    yield Row("delay of live --stream, quiet program", "ms", delay_of_stream(lab) * 1e3, None,
              at_most(200))
