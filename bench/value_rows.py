"""The target of -A and -R."""

from collections.abc import Iterator
from dataclasses import replace

from bench.lab import Lab, Trace, ns_per_call
from bench.table import Row, at_most
from bench.turns import record, take_turns
from bench.workloads import Workloads

VALUES = ("-A", "fib@arg1,arg2", "-R", "fib@retval")


def call_values(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    """What the values add to a call that is traced anyway, waits for the recorder included."""
    workload = replace(workloads.fib, name="fib_pair")
    [ours] = take_turns(lab, lambda: [
        (record(lab, workload, *VALUES).ns - record(lab, workload).ns) / workload.calls])
    without, theirs = map(ns_per_call, lab.record(
        [Trace(lab.uftrace, workload, options) for options in ((), VALUES)]))
    yield Row("added by two integers and a result, fib", "ns", ours, theirs - without, at_most(15))
