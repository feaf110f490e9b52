"""What the hooks inside interpreters add to a call of fib, beside cProfile and bcc's ucalls -L."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.lab import Lab, call_counts
from bench.probe_lab import BCC, ROUNDS, RUNTIMES, Loop, probe, started
from bench.process import run
from bench.table import Row, at_most, times_less
from bench.workloads import Workloads, fib

PROGRAMS = Path(__file__).resolve().parent / "fib"
PYTHON = "/usr/bin/python3"
# Levels of fib less than for C, and less again under bcc.
SMALLER, SMALLER_FOR_BCC = 8, 12
# A twentieth of the least that bcc adds, for where it cannot be run.
MOST_NS = 250


def commands(lab: Lab, language: str) -> tuple[list[str], list[str]]:
    """For the stock runtime, and for one whose probes fire."""
    if language == "java":
        run(["javac", "-d", str(lab.scratch), str(PROGRAMS / "Fib.java")])
        words = ["-cp", str(lab.scratch), "Fib"]
        return ["java", *words], ["java", "-XX:+DTraceMethodProbes", *words]
    stock, probed, suffix = {
        "perl": ("perl", RUNTIMES / "perl_with_probes/miniperl", "pl"),
        "php": ("php", "php", "php"),
        "python": (PYTHON, PYTHON, "py"),
        "ruby": ("ruby", "ruby", "rb"),
        "tcl": ("tclsh", RUNTIMES / "tcl_with_probes/unix/tclsh", "tcl"),
    }[language]
    script = str(PROGRAMS / f"fib.{suffix}")
    return [stock, script], [str(probed), script, "probed"]


def ns_per_call(command: list[str], level: int) -> float:
    # Without the switch for PHP's probes, which slows it.
    with started(["env", "-u", "USE_ZEND_DTRACE", *command], subprocess.PIPE) as process:
        taken = Loop(process, fib(level).calls, level).first_ns
        process.communicate()
    return taken


def added_by(lab: Lab, plain: list[str], others: list[list[str]], level: int) -> list[float]:
    turns = [[ns_per_call(command, level) for command in (plain, *others)] for _ in range(lab.runs)]
    untraced, *traced = (min(column) for column in zip(*turns))
    return [each - untraced for each in traced]


def added_by_bcc(lab: Lab, language: str, command: list[str], level: int) -> float | None:
    if os.geteuid():
        return None
    with started(command, subprocess.PIPE) as process:
        return probe([*BCC, "ucalls", "-L", "-l", language], Loop(process, fib(level).calls, level),
                     lab.scratch / "theirs").added_ns


def calls_per_fib(lab: Lab, language: str, trace: str, level: int) -> float:
    """How many calls were recorded for each of fib: in Ruby, its operators are calls too."""
    counts = call_counts(run([lab.callsight.path, "report", "-d", trace]).output)
    expected = ROUNDS * fib(level).calls
    if [calls for name, calls in counts.items() if name.endswith("fib")] != [expected]:
        lab.wrong_counts.append(f"hook {language}: not {expected} calls of fib")
    return sum(counts.values()) / expected


def hooks(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    level, trace = workloads.fib.size - SMALLER, str(lab.scratch / "hooked")
    for language in "python", "ruby", "perl", "php", "java", "tcl":
        print(f"  record: {language}, {lab.runs}x", file=sys.stderr)
        plain, probed = commands(lab, language)
        tracers = [[lab.callsight.path, "record", "-d", trace, *plain]]
        if language == "python":
            tracers.append([PYTHON, "-m", "cProfile", "-o", os.devnull, *plain[1:]])
        ours, *profiled = added_by(lab, plain, tracers, level)
        ours /= calls_per_fib(lab, language, trace, level)

        label = f"{language}: added per call, fib"
        if profiled:
            yield Row(f"{label} (cProfile)", "ns", ours, profiled[0], times_less(1))
        # bcc sees no call in Python 3.11.
        theirs = None if profiled else added_by_bcc(lab, language, probed,
                                                    workloads.fib.size - SMALLER_FOR_BCC)
        factor = 10 if language == "tcl" else 20
        yield Row(f"{label} (bcc)", "ns", ours, theirs,
                  times_less(factor) if theirs else at_most(MOST_NS * 20 / factor))
