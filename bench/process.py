"""Runs one command, and measures it."""

import re
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


class BenchError(Exception):
    """A command failed, so there is nothing to measure."""


@dataclass(frozen=True)
class Run:
    seconds: float
    output: str
    peak_bytes: int = 0

    @property
    def ns_per_call(self) -> float:
        """What the workload measured of itself."""
        match = re.search(r"ns_per_call=([\d.]+)", self.output)
        if not match:
            raise BenchError(f"the workload printed no ns_per_call, but {self.output!r}")
        return float(match[1])


def run(command: list[str], destination: Path | None = None) -> Run:
    """Standard output goes to `destination`, or else into the result."""
    with open(destination, "w") if destination else tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        result = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output,
                                stderr=subprocess.PIPE, text=True, errors="replace")
        seconds = time.perf_counter() - start
        if result.returncode:
            raise BenchError(f"{shlex.join(command)} ended with status {result.returncode}\n"
                             + result.stderr.rstrip())
        if destination:
            return Run(seconds, "")
        output.seek(0)
        return Run(seconds, output.read())


def run_with_memory(command: list[str], destination: Path | None = None) -> Run:
    # A child's peak starts from that of the process that it was forked from. GNU time is small,
    # and Python is not.
    with tempfile.NamedTemporaryFile("r") as peak:
        result = run(["/usr/bin/time", "-f", "%M", "-o", peak.name, *command], destination)
        return Run(result.seconds, result.output, int(peak.read()) * 1024)


def run_until_lines(command: list[str], count: int) -> Run:
    """Measures the time until `count` lines have come through a pipe."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          text=True, errors="replace") as process:
        assert process.stdout
        lines = [process.stdout.readline() for _ in range(count)]
        seconds = time.perf_counter() - start
        process.kill()
    if not lines[-1]:
        raise BenchError(f"{shlex.join(command)} printed fewer than {count} lines")
    return Run(seconds, "".join(lines))
