"""What the scheduler's events cost, as they are on by default."""

from collections.abc import Iterator
from statistics import median

from bench.lab import Lab, Trace
from bench.table import Row, at_most
from bench.workloads import Workloads

NO_MORE_THAN_NOISE = at_most(1.05)


def scheduler(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    traces = [Trace(lab.callsight, workloads.fib, options) for options in ((), ("--no-event",))]
    for label, results in (("record", lab.record(traces)), ("report", lab.report(traces))):
        usual, without = (median(run.seconds for run in runs) for runs in results)
        yield Row(f"{label}, fib: over that with --no-event", "x", usual / without, None,
                  NO_MORE_THAN_NOISE)
