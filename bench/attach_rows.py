"""The targets of attaching with ptrace."""

import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from statistics import median

from bench.lab import Lab, call_counts
from bench.patch_rows import PATCH_ALL, Plain
from bench.process import BenchError, Run, run
from bench.table import Row, at_most, under
from bench.turns import record, take_turns, untraced_ns
from bench.workloads import Workload, Workloads, program


class Waiting:
    """A program that prints a line when it is ready, and one more for each that it is given."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdin and process.stdout
        self.pid, self.orders, self.answers = process.pid, process.stdin, process.stdout
        self.answers.readline()

    def ask(self) -> str:
        print(file=self.orders, flush=True)
        return self.answers.readline()


@contextmanager
def waiting(command: list[str]) -> Iterator[Waiting]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as process:
        yield Waiting(process)


@contextmanager
def attached(lab: Lab, pid: int, *options: str) -> Iterator[dict[str, int]]:
    """What it gives has the number of calls of each function, afterwards."""
    directory, counts = lab.scratch / "attached", dict[str, int]()
    command = [lab.callsight.path, "record", "-d", str(directory), "--attach", str(pid), *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
        assert recorder.stderr
        if not (line := recorder.stderr.readline()).startswith("Tracing"):
            raise BenchError(f"cannot attach: {line}{recorder.stderr.read()}")
        try:
            yield counts
        finally:
            recorder.send_signal(signal.SIGINT)
            recorder.communicate()
    counts.update(call_counts(run([lab.callsight.path, "report", "-d", str(directory)]).output))
    shutil.rmtree(directory)


def attached_call(lab: Lab, workload: Workload, *options: str) -> float:
    # Nothing may be dropped, as under launch.
    with waiting([*workload.command(hooks=True), "wait"]) as fib:
        with attached(lab, fib.pid, "--when-full=wait", *options) as counts:
            result = Run(0, fib.ask())
    if counts.get(workload.function) != workload.calls:
        lab.wrong_counts.append(f"attached to {workload}: {counts.get(workload.function)} calls")
    return result.ns_per_call


def over_launched(lab: Lab, workload: Workload, untraced: float, *options: str) -> list[float]:
    launched = record(lab, workload, *options).ns / workload.calls - untraced
    return [launched, (attached_call(lab, workload, *options) - untraced) / launched]


def cost(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    plain = Plain(*astuple(workloads.fib))
    untraced = untraced_ns(lab, plain) / plain.calls
    for label, workload, options in ("-pg", workloads.fib, ()), ("-P .", plain, PATCH_ALL):
        launched, ratio = take_turns(lab, lambda: over_launched(lab, workload, untraced, *options))
        yield Row(f"attached call over a launched one ({launched:.1f} ns), {label}", "x", ratio,
                  None, at_most(1.2))


def pause(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    attaching, detaching = [], []
    for _ in range(lab.runs):
        with waiting([str(program("paused"))]) as threads:
            with attached(lab, threads.pid, *PATCH_ALL) as counts:
                attaching.append(float(threads.ask()))
            detaching.append(float(threads.ask()))
        if sum(name.startswith("step_") for name in counts) != 1000:
            lab.wrong_counts.append("attached to paused.c: not all of its functions were seen")
    yield Row("pause to attach, 1,000 functions and 8 threads", "ms", median(attaching), None,
              under(50))
    yield Row("  to detach", "ms", median(detaching), None, under(50))
