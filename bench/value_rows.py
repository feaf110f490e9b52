"""The target of -A and -R."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from bench.lab import Lab
from bench.table import Row, at_most
from bench.workloads import Workloads

VALUES = ("-A", "fib@arg1,arg2", "-R", "fib@retval")


def call_values(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    """What the values add to a call that is traced anyway, waits for the recorder included."""
    workload = replace(workloads.fib, name="fib_pair")
    results = lab.record([*lab.both(workload), *lab.both(workload, *VALUES)])
    times = [median(run.ns_per_call for run in runs) for runs in results]
    yield Row("added by two integers and a result, fib", "ns", times[2] - times[0],
              times[3] - times[1], at_most(15))
