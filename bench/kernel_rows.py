"""What the scheduler's events cost, as they are on by default."""

import shutil
import time
from collections.abc import Iterator
from statistics import median

from bench.lab import Lab, Tool, Trace
from bench.process import run
from bench.table import Row, times_less
from bench.turns import SAME_COST, record, take_turns
from bench.workloads import EMPTY, Workloads

# The kernel turns its perf hooks off a second after their last use, and turning them on again
# waits for an RCU grace period.
REST_SECONDS = 1.5


def record_after_rest(lab: Lab, tool: Tool) -> float:
    directory = lab.scratch / "rested"
    time.sleep(REST_SECONDS)
    result = run([tool.path, "record", "-d", str(directory), *EMPTY.command(hooks=True)])
    shutil.rmtree(directory)
    return result.seconds


def scheduler(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    fib = workloads.fib
    [ratio] = take_turns(lab, lambda: [record(lab, fib).ns / record(lab, fib, "--no-event").ns])
    yield Row("a call of fib, over that with --no-event", "x", ratio, None, SAME_COST)

    traces = [Trace(lab.callsight, fib, options) for options in ((), ("--no-event",))]
    lab.record(traces)
    usual, without = (lab.reader(trace, "report") for trace in traces)
    [ratio] = take_turns(lab, lambda: [run(usual).seconds / run(without).seconds])
    yield Row("report, fib: over that with --no-event", "x", ratio, None, SAME_COST)

    turns = [[record_after_rest(lab, tool) for tool in (lab.callsight, lab.uftrace)]
             for _ in range(lab.runs)]
    ours, theirs = (median(column) * 1e3 for column in zip(*turns))
    yield Row("record, empty program, with perf idle before", "ms", ours, theirs, times_less(1))
