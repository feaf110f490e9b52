"""The targets of -P."""

import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import astuple
from statistics import median

from bench.lab import Lab, Trace
from bench.process import BenchError, run
from bench.table import Row, at_most, times_less, under
from bench.workloads import Workload, Workloads

PATCH_ALL = ("-P", ".")


class Plain(Workload):
    """The build without hooks."""

    def command(self, hooks: bool) -> list[str]:
        return super().command(hooks=False)


def added_per_call(lab: Lab, traces: list[Trace]) -> list[float]:
    workload = traces[0].workload
    traced = lab.record(traces)
    plain = lab.untraced(workload.command(hooks=False))
    if workload.name == "fib":
        return [median(each.ns_per_call for each in runs)
                - median(each.ns_per_call for each in plain) for runs in traced]
    return [(median(each.seconds for each in runs) - median(each.seconds for each in plain))
            * 1e9 / lab.calls(trace) for trace, runs in zip(traces, traced)]


def call_patched(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    for label, workload in (("fib", workloads.fib), ("Duktape", workloads.duktape)):
        patched = lab.both(Plain(*astuple(workload)), *PATCH_ALL)
        # uftrace's patches are measured on fib alone.
        traces = [Trace(lab.callsight, workload), *patched[:1 + (label == "fib")]]
        hooked, ours, *theirs = added_per_call(lab, traces)
        if theirs:
            yield Row(f"added per call, {label} with -P .", "ns", ours, theirs[0], times_less(3))
        yield Row(f"patched call over a -pg one ({hooked:.1f} ns), {label}", "x", ours / hooked,
                  None, at_most(1.2))


def plan_node(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    node = shutil.which("node")
    if not node:
        print("  node is not installed, so its rows are left out", file=sys.stderr)
        return
    cache, log, trace = (lab.scratch / name for name in ("cache", "node.log", "node"))
    # All of `record` is timed, around a run that does next to nothing.
    command = ["env", f"XDG_CACHE_HOME={cache}", lab.callsight.path, "record", "-d", str(trace),
               f"--logfile={log}", *PATCH_ALL, "-P", ".@libnode", node, "--version"]
    cold, cached = [], []
    for _ in range(lab.runs):
        shutil.rmtree(cache, ignore_errors=True)
        cold.append(run(command).seconds)
        cached.append(run(command).seconds)
    run([*command[:4], "-v", *command[4:]])
    patched = sum(map(int, re.findall(r"(\d+) functions patched", log.read_text())))
    if not patched or "taken from the cache" not in log.read_text():
        raise BenchError(f"node was not patched from the cache:\n{log.read_text()[-1000:]}")
    yield Row(f"plan and patch node ({patched:,} functions)", "s", median(cold), None, under(5))
    yield Row("  again, from the cache", "s", median(cached), None, under(1))
