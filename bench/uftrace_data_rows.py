"""The target of reading a directory that uftrace wrote."""

from collections.abc import Iterator

from bench.export_rows import view_rows
from bench.lab import Lab, Trace, call_counts
from bench.process import run_with_memory
from bench.table import Row
from bench.value_rows import VALUES
from bench.workloads import Workloads


def report(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    for label, trace in (("fib", Trace(lab.uftrace, workloads.fib)),
                         ("fib with values", Trace(lab.uftrace, workloads.fib, VALUES)),
                         ("Duktape", Trace(lab.uftrace, workloads.duktape))):
        theirs = lab.report([trace])[0]
        command = [lab.callsight.path, *lab.reader(trace, "report")[1:]]
        ours = [run_with_memory(command) for _ in range(lab.runs)]
        found, expected = call_counts(ours[-1].output), call_counts(theirs[-1].output)
        lab.wrong_counts += [
            f"report of {trace}: {found.get(name)} calls of {name}, and uftrace has {count}"
            for name, count in expected.items()
            if found.get(name) != count]
        yield from view_rows(f"report on uftrace's data, {label}", [ours, theirs], 10)
