"""What the Java agent costs the methods that a filter leaves out, and a JVM's start."""

from collections.abc import Iterator
from statistics import median

from bench.hook_rows import commands, ns_per_call
from bench.lab import Lab
from bench.process import run
from bench.table import Row, at_most
from bench.workloads import Workloads

FILTERS = {
    "outside -F": ["-F", "Fib.<init>"],
    "outside -F with -D 1": ["-F", "Fib.<init>", "-D", "1"],
    "with -N": ["-N", "Fib.fib"],
}


def java(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    plain, _ = commands(lab, "java")
    record = [lab.callsight.path, "record", "-d", str(lab.scratch / "hooked")]
    level = workloads.fib.size
    for label, options in FILTERS.items():
        ratios = [ns_per_call([*record, *options, *plain], level) / ns_per_call(plain, level)
                  for _ in range(lab.runs)]
        yield Row(f"java: fib {label}, over untraced", "x", median(ratios), None, at_most(1.5))
    ratios = [run([*record, *plain]).seconds / run(plain).seconds for _ in range(lab.runs)]
    yield Row("java: start and exit, over untraced", "x", median(ratios), None, at_most(2.5))
