"""The targets of calls, flow and objnew, beside bcc's ucalls, uflow and uobjnew."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from statistics import median

from bench.lab import Lab
from bench.probe_lab import BCC, Probing, looping, probe
from bench.table import Row, at_most, times_less, under

CALLS = 200_000
# bcc takes seconds to start.
MOST_RUNS = 3


def compare(lab: Lab, runtime: str, command: str, *options: str, calls: int = CALLS,
            runs: int = MOST_RUNS) -> tuple[list[Probing], list[Probing]]:
    """Our runs and bcc's, in turns on one process."""
    words = ["-l", runtime.split()[-1], *options]
    print(f"  {command} {' '.join(options)}: {runtime}", file=sys.stderr)
    with looping(runtime, calls, lab.scratch) as loop:
        pairs = [(probe([lab.callsight.path, command, *words], loop, lab.scratch / "ours"),
                  probe([*BCC, f"u{command}", *words], loop, lab.scratch / "theirs"))
                 for _ in range(min(lab.runs, runs))]
    return [ours for ours, _ in pairs], [theirs for _, theirs in pairs]


def check_count(lab: Lab, runs: list[Probing], name: str, label: str) -> None:
    if not all(re.search(rf"{name} +{CALLS}\b", each.output) for each in runs):
        lab.wrong_counts.append(f"{label}: not {CALLS} of {name}")


def added_row(label: str, both: tuple[list[Probing], list[Probing]]) -> Row:
    ours, theirs = (min(each.added_ns for each in runs) / 1e3 for runs in both)
    return Row(label, "us", ours, theirs, times_less(1))


def footprint(label: str, both: tuple[list[Probing], list[Probing]]) -> Iterator[Row]:
    ours, theirs = (median(each.seconds_to_start for each in runs) * 1e3 for runs in both)
    yield Row(f"{label}: probes live (bcc)", "ms", ours, theirs, at_most(100))
    ours, theirs = (median(each.peak_bytes for each in runs) / 1e6 for runs in both)
    yield Row("  peak memory", "MB", ours, theirs, under(16))


def calls(lab: Lab) -> Iterator[Row]:
    # bcc sees no call in Python 3.11.
    for runtime in "java", "perl", "php", "ruby", "tcl":
        for options in map(str.split, ("", "-L")):
            label = " ".join(["calls", *options, runtime])
            both = compare(lab, runtime, "calls", *options)
            check_count(lab, both[0], "leaf", label)
            yield added_row(f"{label}: added per call (bcc)", both)
            if options and runtime in ("java", "ruby"):
                yield from footprint(label, both)


def flow(lab: Lab) -> Iterator[Row]:
    both = compare(lab, "php", "flow")
    yield added_row("flow php: added per call (bcc)", both)
    yield from footprint("flow php", both)
    ours, theirs = (max(100 - 50 * each.output.count(".leaf") / CALLS for each in runs)
                    for runs in both)
    yield Row("  events lost, to a file", "%", ours, theirs, at_most(0))


def objnew(lab: Lab) -> Iterator[Row]:
    both = compare(lab, "c", "objnew")
    check_count(lab, both[0], "block size 777", "objnew c")
    yield added_row("objnew c: added per malloc (bcc)", both)
    both = compare(lab, "tcl", "objnew", runs=1)
    yield from footprint("objnew tcl, 568 sites", both)
    ours, theirs = (runs[0].seconds_to_exit for runs in both)
    yield Row("  exit", "s", ours, theirs, at_most(1))


def as_root(group: Callable[[Lab], Iterator[Row]]) -> Callable[[Lab, object], Iterator[Row]]:
    def measure(lab: Lab, _: object) -> Iterator[Row]:
        if os.geteuid():
            print("  left out: BPF needs root", file=sys.stderr)
        else:
            yield from group(lab)

    return measure


GROUPS = {"bcc-calls": as_root(calls), "bcc-flow": as_root(flow), "bcc-objnew": as_root(objnew)}
