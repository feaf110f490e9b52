"""The targets of --ring, --summary, --budget and --stream."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from statistics import median

from bench.lab import REPORT_ROW, Lab
from bench.process import BenchError, Run, run
from bench.table import Row, at_most
from bench.workloads import Workload, Workloads

# Two recordings that cost the same differ by about this much.
SAME_COST = 1.05
RING = ("--ring", "64M")
SUMMARY = ("--summary",)
BUDGET = ("--budget", "10%")


def record(lab: Lab, workload: Workload, options: tuple[str, ...]) -> Run:
    directory = lab.scratch / "bounded"
    result = run([lab.callsight.path, "record", "-d", str(directory), *options,
                  *workload.command(hooks=True)])
    report = run([lab.callsight.path, "report", "--no-pager", "-d", str(directory)]).output
    shutil.rmtree(directory)

    counts = {name.strip().removesuffix(" [partial]"): int(calls)
              for calls, name in REPORT_ROW.findall(report)}
    found = counts.get(workload.function, 0)
    least = 1 if options in (RING, BUDGET) else workload.calls
    if not least <= found <= workload.calls:
        lab.wrong_counts.append(f"{' '.join(options)} {workload}: {found} calls of "
                                f"{workload.function}, of {workload.calls}")
    return result


def medians(rounds: list[list[float]]) -> list[float]:
    return [median(times[column] for times in rounds) for column in range(len(rounds[0]))]


def bounded(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    """Waits for the recorder count. The last save, which is no cost of a call, does so only for
    Duktape, which does not time itself."""
    for label, workload in (("fib", workloads.fib), ("Duktape", workloads.duktape)):
        rounds = [[record(lab, workload, options) for options in ((), RING, SUMMARY)]
                  for _ in range(lab.runs)]
        plain, ring, summary = medians([[each.ns_per_call if label == "fib" else each.seconds
                                         for each in runs] for runs in rounds])
        yield Row(f"--ring over plain recording, {label}", "x", ring / plain, None,
                  at_most(SAME_COST))
        yield Row(f"--summary over plain recording, {label}", "x", summary / plain, None,
                  at_most(SAME_COST))


def budget(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    workload = workloads.duktape
    rounds = [[run(workload.command(hooks=False)).seconds, record(lab, workload, BUDGET).seconds]
              for _ in range(lab.runs)]
    untraced, traced = medians(rounds)
    yield Row("--budget 10% over untraced, Duktape", "x", traced / untraced, None, at_most(1.3))


def delay_of_stream(lab: Lab) -> float:
    """The longest that cat took to be shown waiting again, after it was given a line."""
    command = [lab.callsight.path, "live", "--stream", "--force", "-F", "read", "cat"]
    delays = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as live:
        assert live.stdin and live.stdout
        for _ in range(lab.runs * 4 + 1):
            start = time.monotonic()
            if not any("read() {" in line for line in iter(live.stdout.readline, "")):
                raise BenchError("live --stream did not show cat's read()")
            delays.append(time.monotonic() - start)
            print(file=live.stdin, flush=True)
        live.communicate()
    return max(delays[1:])


def stream(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    yield Row("delay of live --stream, quiet program", "ms", delay_of_stream(lab) * 1e3, None,
              at_most(200))
