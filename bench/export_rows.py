"""The targets of graph and dump."""

import os
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.lab import Lab, Trace
from bench.process import Run
from bench.table import Row, times_less, under
from bench.workloads import Workloads


def view_rows(label: str, results: list[list[Run]], factor: float) -> Iterator[Row]:
    ours, theirs = (median(run.seconds for run in runs) * 1e3 for runs in results)
    yield Row(label, "ms", ours, theirs, times_less(factor))
    ours, theirs = (median(run.peak_bytes for run in runs) / 1e6 for runs in results)
    yield Row("  peak memory", "MB", ours, theirs, under(100))


def graph(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    traces = lab.both(workloads.duktape)
    results = lab.view(traces, "graph")
    for trace, runs in zip(traces, results):
        check_graph(lab, trace, runs[-1].output)
    return view_rows("graph, Duktape", results, 15)


def check_graph(lab: Lab, trace: Trace, text: str) -> None:
    suffix = f") {trace.workload.function}"
    found = sum(int(line.removesuffix(suffix).rpartition("(")[2])
                for line in text.splitlines() if line.endswith(suffix))
    if found != trace.workload.calls:
        lab.wrong_counts.append(f"graph of {trace}: {found} calls of {trace.workload.function}, "
                                f"not {trace.workload.calls}")


def folded(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    # Not on Duktape, where uftrace 0.13 crashes.
    results = lab.view(lab.both(workloads.fib), "dump", "--flame-graph")
    return view_rows("folded stacks, fib", results, 15)


def chrome(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    # With 1.5 GB of text, a file would measure the disk.
    results = lab.view(lab.both(workloads.fib), "dump", "--chrome", destination=Path(os.devnull))
    return view_rows("Chrome JSON, fib", results, 8)
