"""The targets of -P."""

import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import astuple
from statistics import median

from bench.lab import Lab, added_to_fib
from bench.process import BenchError, run
from bench.table import Row, at_most, times_less, under
from bench.turns import record, take_turns, untraced_ns
from bench.workloads import Workload, Workloads

PATCH_ALL = ("-P", ".")


class Plain(Workload):
    """The build without hooks."""

    def command(self, hooks: bool) -> list[str]:
        return super().command(hooks=False)


def over_hooked(lab: Lab, workload: Workload, untraced: float) -> list[float]:
    hooked, patched = ((each.ns - untraced) / each.calls for each in (
        record(lab, workload), record(lab, Plain(*astuple(workload)), *PATCH_ALL)))
    return [hooked, patched / hooked]


def call_patched(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    fib = workloads.fib
    ours, theirs = added_to_fib(lab, Plain(*astuple(fib)), *PATCH_ALL)
    yield Row("added per call, fib with -P .", "ns", ours, theirs, times_less(3))

    for label, workload in (("fib", fib), ("Duktape", workloads.duktape)):
        untraced = untraced_ns(lab, workload)
        hooked, ratio = take_turns(lab, lambda: over_hooked(lab, workload, untraced))
        yield Row(f"patched call over a -pg one ({hooked:.1f} ns), {label}", "x", ratio, None,
                  at_most(1.2))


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
