"""Experiments on the two tracers. Each runs once, and the rows that need it share its results."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from bench.process import BenchError, Run, run, run_until_lines, run_with_memory
from bench.workloads import EMPTY, Workload

# Rough speeds, which only decide how many runs of a slow command there is time for.
UFTRACE_CALLS_PER_SECOND = {"record": 7e6, "report": 2.5e6, "replay": 0.8e6, "graph": 1.5e6,
                            "dump": 0.8e6}
UFTRACE_SECONDS_PER_EXPERIMENT = 36

# Runs this long vary little.
LONG_RUN_CALLS = 100_000_000
LONG_RUN_COUNT = 3

# Duktape seeds its hashes with addresses, so its total of calls varies a little between runs.
TOTAL_CALLS_TOLERANCE = 0.03

SCREEN_LINES = 50

REPORT_ROW = re.compile(r"^\s*(?:[\d.]+ +[a-z]+ +){2}(\d+) +(.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Tool:
    name: str
    path: str


@dataclass(frozen=True)
class Trace:
    tool: Tool
    workload: Workload
    options: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([self.tool.name, *self.options, str(self.workload)])


@dataclass
class Lab:
    callsight: Tool
    uftrace: Tool
    runs: int
    scratch: Path
    wrong_counts: list[str] = field(default_factory=list)
    _results: dict[tuple[str, Trace], list[Run]] = field(default_factory=dict)
    _counts: dict[Trace, dict[str, int]] = field(default_factory=dict)

    def both(self, workload: Workload, *options: str) -> list[Trace]:
        return [Trace(tool, workload, options) for tool in (self.callsight, self.uftrace)]

    def untraced(self, command: list[str]) -> list[Run]:
        return [run(command) for _ in range(self.runs)]

    def record(self, traces: list[Trace]) -> list[list[Run]]:
        """Leaves the last recording of each trace on disk."""
        for trace, last in self._turns("record", traces):
            directory = self._directory(trace)
            command = [trace.tool.path, "record", "-d", str(directory), *trace.options,
                       *trace.workload.command(hooks=True)]
            # Starting GNU time would be a visible part of so short a run.
            result = run(command) if trace.workload == EMPTY else run_with_memory(command)
            self._results["record", trace].append(result)

            if trace.tool == self.callsight:
                self._check(trace, run(self.reader(trace, "report")))
            # Either way, no dirty pages are left for the kernel to write during the next run.
            if last:
                flush(directory)
            else:
                shutil.rmtree(directory)
        return [self._results["record", trace] for trace in traces]

    def report(self, traces: list[Trace]) -> list[list[Run]]:
        self.record(traces)
        for trace, _ in self._turns("report", traces):
            result = run_with_memory(self.reader(trace, "report"))
            self._results["report", trace].append(result)
            self._check(trace, result)
        return [self._results["report", trace] for trace in traces]

    def replay(self, traces: list[Trace], to_file: bool) -> list[list[Run]]:
        self.record(traces)
        experiment = "replay to a file" if to_file else "replay"
        destination = self.scratch / "replay.txt" if to_file else Path(os.devnull)
        for trace, _ in self._turns(experiment, traces):
            result = run_with_memory(self.reader(trace, "replay"), destination)
            self._results[experiment, trace].append(result)
            if to_file:
                destination.unlink()
        return [self._results[experiment, trace] for trace in traces]

    def view(self, traces: list[Trace], command: str, *options: str,
             destination: Path | None = None) -> list[list[Run]]:
        self.record(traces)
        experiment = " ".join([command, *options])
        for trace, _ in self._turns(experiment, traces):
            result = run_with_memory([*self.reader(trace, command), *options], destination)
            self._results[experiment, trace].append(result)
        return [self._results[experiment, trace] for trace in traces]

    def first_screen(self, traces: list[Trace]) -> list[list[Run]]:
        self.record(traces)
        for trace, _ in self._turns("first screen", traces):
            result = run_until_lines(self.reader(trace, "replay"), SCREEN_LINES)
            self._results["first screen", trace].append(result)
        return [self._results["first screen", trace] for trace in traces]

    def calls(self, trace: Trace) -> int:
        """The sum of the report's Calls column."""
        self.record([trace])
        if trace not in self._counts:
            self._check(trace, run(self.reader(trace, "report")))
        return sum(self._counts[trace].values())

    def size(self, trace: Trace) -> int:
        self.record([trace])
        return sum(path.stat().st_size for path in files(self._directory(trace)))

    def finish_checks(self) -> None:
        """Counts the traces that no row has read, and compares the two tools' totals."""
        recorded = [trace for experiment, trace in self._results if experiment == "record"]
        for trace in recorded:
            total = self.calls(trace)
            reference = Trace(self.uftrace, trace.workload)
            if trace.workload.name == "duktape" and reference in recorded:
                expected = self.calls(reference)
                if abs(total - expected) > expected * TOTAL_CALLS_TOLERANCE:
                    self._wrong(f"{trace}: {total} calls in all, but uftrace has {expected}")

    def _turns(self, experiment: str, traces: list[Trace]) -> Iterator[tuple[Trace, bool]]:
        """Interleaves the runs still to be made. The flag marks a trace's last one."""
        wanted = {trace: self._run_count(experiment, trace) for trace in traces
                  if (experiment, trace) not in self._results}
        for trace, count in wanted.items():
            self._results[experiment, trace] = []
            print(f"  {experiment}: {trace}, {count}x", file=sys.stderr)
        for left in range(max(wanted.values(), default=0), 0, -1):
            yield from ((trace, left == 1) for trace, count in wanted.items() if count >= left)

    def _run_count(self, experiment: str, trace: Trace) -> int:
        if trace.workload == EMPTY:
            return self.runs * 5
        if trace.tool == self.callsight and trace.workload.estimated_calls > LONG_RUN_CALLS:
            return min(self.runs, LONG_RUN_COUNT)
        rate = UFTRACE_CALLS_PER_SECOND.get(experiment.split()[0])
        if trace.tool == self.callsight or not rate:
            return self.runs
        affordable = UFTRACE_SECONDS_PER_EXPERIMENT * rate / trace.workload.estimated_calls
        return max(1, min(self.runs, int(affordable)))

    def _directory(self, trace: Trace) -> Path:
        return self.scratch / re.sub(r"\W+", "_", str(trace))

    def reader(self, trace: Trace, command: str) -> list[str]:
        return [trace.tool.path, command, "--no-pager", "-d", str(self._directory(trace))]

    def _check(self, trace: Trace, report: Run) -> None:
        counts = call_counts(report.output)
        if not counts:
            raise BenchError(f"the report of {trace} has no rows:\n{report.output}")
        self._counts[trace] = counts

        function = trace.workload.function
        expected = 0 if function in trace.options else trace.workload.calls
        # uftrace 0.13 records a hidden function, and reports it too.
        hidden_in_vain = trace.tool == self.uftrace and "-H" in trace.options
        found = counts.get(function, 0)
        if found != expected and not (hidden_in_vain and found == trace.workload.calls):
            self._wrong(f"{trace}: {found} calls of {function}, not {expected}")

    def _wrong(self, message: str) -> None:
        if message not in self.wrong_counts:
            self.wrong_counts.append(message)


def ns_per_call(runs: list[Run]) -> float:
    return median(run.ns_per_call for run in runs)


def added_to_fib(lab: Lab, workload: Workload, *options: str) -> list[float]:
    traced = lab.record(lab.both(workload, *options))
    plain = ns_per_call(lab.untraced(workload.command(hooks=False)))
    return [ns_per_call(runs) - plain for runs in traced]


def call_counts(report: str) -> dict[str, int]:
    """Leaves out the scheduler's events, which are listed among the functions."""
    return {name.strip().removesuffix(" [partial]"): int(calls)
            for calls, name in REPORT_ROW.findall(report) if not name.startswith("linux:")}


def files(directory: Path) -> list[Path]:
    return [path for path in directory.rglob("*") if path.is_file()]


def flush(directory: Path) -> None:
    for path in files(directory):
        with open(path, "rb") as file:
            os.fsync(file.fileno())
