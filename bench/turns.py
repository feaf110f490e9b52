"""Compares two of our own recordings, which differ by less than the host's noise.

A shared host stays quick or slow for seconds at a time. Runs that follow each other mostly share
its state, so each is compared with the others of its turn, and the median of the turns counts.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from bench.lab import Lab, call_counts
from bench.process import Run, run
from bench.table import at_most
from bench.workloads import Workload

TURNS_PER_RUN = 3
# Two recordings that cost the same differ by about this much.
SAME_COST = at_most(1.05)


@dataclass(frozen=True)
class Recording:
    ns: float
    calls: int


def ns_of(workload: Workload, result: Run) -> float:
    """By the program's own clock. Duktape has none, so there it is the time of the command."""
    if workload.name == "duktape":
        return result.seconds * 1e9
    return result.ns_per_call * workload.calls


def record(lab: Lab, workload: Workload, *options: str, is_whole: bool = True) -> Recording:
    directory = lab.scratch / "turn"
    result = run([lab.callsight.path, "record", "-d", str(directory), *options,
                  *workload.command(hooks=True)])
    counts = call_counts(run([lab.callsight.path, "report", "-d", str(directory)]).output)
    shutil.rmtree(directory)

    found = counts.get(workload.function, 0)
    if not (workload.calls if is_whole else 1) <= found <= workload.calls:
        lab.wrong_counts.append(f"{' '.join(options)} {workload}: {found} calls of "
                                f"{workload.function}, of {workload.calls}")
    return Recording(ns_of(workload, result), sum(counts.values()))


def untraced_ns(lab: Lab, workload: Workload) -> float:
    return median(ns_of(workload, each) for each in lab.untraced(workload.command(hooks=False)))


def take_turns(lab: Lab, turn: Callable[[], list[float]]) -> list[float]:
    """The median of each figure that a turn gives."""
    return [median(column) for column in zip(*(turn() for _ in range(lab.runs * TURNS_PER_RUN)))]
