"""The speed targets. Each function measures one group of rows."""

from collections.abc import Callable, Iterator
from statistics import median

from bench import (attach_rows, export_rows, hook_rows, java_rows, kernel_rows, network_rows,
                   patch_rows, probe_rows, production_rows, screen_rows, uftrace_data_rows,
                   value_rows)
from bench.lab import Lab, Trace, added_to_fib, ns_per_call
from bench.process import Run
from bench.table import Row, at_most, times_less, under
from bench.workloads import EMPTY, Workload, Workloads, fib, program

# Five more levels of fib make 11.1 times the calls.
SCALING_STEP = 5
SAME_MEMORY = 1.1


def milliseconds(runs: list[Run]) -> float:
    return median(run.seconds for run in runs) * 1e3


def megabytes(runs: list[Run]) -> float:
    return median(run.peak_bytes for run in runs) / 1e6


def call_fib(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    ours, theirs = added_to_fib(lab, workloads.fib)
    floor = ns_per_call(lab.untraced([str(program("clock_reads"))]))
    yield Row("added per call, fib", "ns", ours, theirs, times_less(3.5))
    yield Row(f"  over two counter reads ({floor:.1f} ns)", "x", ours / floor, theirs / floor,
              at_most(1.35))


def call_duktape(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    traces = lab.both(workloads.duktape)
    traced = lab.record(traces)
    plain = milliseconds(lab.untraced(workloads.duktape.command(hooks=False)))
    # The report rows share these runs, so uftrace's slowest count is made only once.
    lab.report(traces)
    ours, theirs = ((milliseconds(runs) - plain) * 1e6 / lab.calls(trace)
                    for trace, runs in zip(traces, traced))
    yield Row("added per call, Duktape", "ns", ours, theirs, times_less(3))


def record(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    ours, theirs = map(milliseconds, lab.record(lab.both(workloads.fib)))
    yield Row("record, fib", "ms", ours, theirs, times_less(3))


def empty(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    ours, theirs = map(milliseconds, lab.record(lab.both(EMPTY)))
    yield Row("record, empty program", "ms", ours, theirs, times_less(1))


def excluded(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    for option in ("-H", "-N"):
        ours, theirs = added_to_fib(lab, workloads.fib, option, "fib")
        yield Row(f"added per call, {option} fib", "ns", ours, theirs, under(2))


def size(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    for label, workload in (("fib", workloads.fib), ("Duktape", workloads.duktape)):
        traces = [*lab.both(workload), Trace(lab.callsight, workload, ("--compress",))]
        lab.record(traces)
        ours, theirs, compressed = (lab.size(trace) / lab.calls(trace) for trace in traces)
        yield Row(f"size per call, {label}", "B", ours, theirs, at_most(8.2))
        yield Row("  with --compress (uftrace has none)", "B", compressed, theirs, at_most(2.5))


def report_rows(lab: Lab, label: str, workload: Workload) -> Iterator[Row]:
    ours, theirs = lab.report(lab.both(workload))
    yield Row(f"report, {label}", "ms", milliseconds(ours), milliseconds(theirs), times_less(30))
    yield Row("  peak memory", "MB", megabytes(ours), megabytes(theirs), under(100))


def report_fib(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    return report_rows(lab, "fib", workloads.fib)


def report_duktape(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    return report_rows(lab, "Duktape", workloads.duktape)


def replay(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    ours, theirs = map(milliseconds, lab.replay(lab.both(workloads.fib), to_file=True))
    yield Row("replay to a file, fib", "ms", ours, theirs, times_less(10))


def first_screen(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    ours, theirs = map(milliseconds, lab.first_screen(lab.both(workloads.duktape)))
    yield Row("first screen of replay, Duktape", "ms", ours, theirs, at_most(50))


def scaling(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    # uftrace would need minutes for the larger trace, so its step ends where ours begins.
    smaller, middle, larger = (fib(workloads.fib.size + step * SCALING_STEP) for step in (-1, 0, 1))
    traces = [Trace(lab.callsight, middle), Trace(lab.callsight, larger),
              Trace(lab.uftrace, smaller), Trace(lab.uftrace, middle)]
    results = {"record": lab.record(traces), "report": lab.report(traces),
               "replay": lab.replay(traces, to_file=False)}

    for command, runs in results.items():
        time = [milliseconds(each) / trace.workload.calls for trace, each in zip(traces, runs)]
        memory = [megabytes(each) for each in runs]
        yield Row(f"10x the calls, {command}: time", "x", 10 * time[1] / time[0],
                  10 * time[3] / time[2], at_most(11))
        yield Row(f"  peak memory ({memory[0]:.1f} to {memory[1]:.1f} MB)", "x",
                  memory[1] / memory[0], memory[3] / memory[2], at_most(SAME_MEMORY))


GROUPS: dict[str, Callable[[Lab, Workloads], Iterator[Row]]] = {
    "call-fib": call_fib,
    "call-duktape": call_duktape,
    "call-patched": patch_rows.call_patched,
    "call-attached": attach_rows.cost,
    "attach-pause": attach_rows.pause,
    "call-values": value_rows.call_values,
    "plan-node": patch_rows.plan_node,
    "record": record,
    "empty": empty,
    "scheduler": kernel_rows.scheduler,
    "excluded": excluded,
    "bounded": production_rows.bounded,
    "budget": production_rows.budget,
    "stream": production_rows.stream,
    "network": network_rows.loopback,
    "size": size,
    "report-fib": report_fib,
    "report-duktape": report_duktape,
    "report-uftrace-data": uftrace_data_rows.report,
    "replay": replay,
    "first-screen": first_screen,
    "graph": export_rows.graph,
    "folded": export_rows.folded,
    "chrome": export_rows.chrome,
    "tui": screen_rows.tui,
    "page": screen_rows.page,
    "scaling": scaling,
    "hooks": hook_rows.hooks,
    "java": java_rows.java,
    **probe_rows.GROUPS,
}
