"""Runs calls, flow and objnew, ours or bcc's, on a program that makes calls when it is told to."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.process import BenchError, run
from bench.workloads import BUILD

LOOPS = Path(__file__).resolve().parent / "running"
RUNTIMES = BUILD / "runtimes"
POLL_SECONDS = 0.001
PATIENCE_SECONDS = 150
# A shared host only ever slows a round down, by far more than the tools differ. So the quickest of
# several short ones counts.
ROUNDS = 10

# bcc needs tracefs, which is mounted for it alone. Debian's python3 must be the first on PATH.
BCC = ["unshare", "--mount", "sh", "-c",
       'mount -t tracefs none /sys/kernel/tracing; mount -t debugfs none /sys/kernel/debug; '
       'PATH=/usr/bin:/usr/sbin PYTHONUNBUFFERED=1 exec "$@"', "sh"]
ENVIRONMENT = {"BCC_KERNEL_SOURCE": str(RUNTIMES / "kernel_headers"), "USE_ZEND_DTRACE": "1",
               "TCL_LIBRARY": str(RUNTIMES / "tcl_with_probes/library")}


@dataclass(frozen=True)
class Probing:
    seconds_to_start: float
    seconds_to_exit: float
    added_ns: float  # for each call
    peak_bytes: int
    output: str


def loop_command(runtime: str, scratch: Path) -> list[str]:
    if runtime == "java":
        run(["javac", "-d", str(scratch), str(LOOPS / "Loop.java")])
        return ["java", "-XX:+DTraceMethodProbes", "-cp", str(scratch), "Loop"]
    if runtime == "c":
        run(["gcc", "-O2", str(LOOPS / "loop.c"), "-o", str(scratch / "loop")])
        return [str(scratch / "loop")]
    program, script = {
        "perl": (RUNTIMES / "perl_with_probes/miniperl", "loop.pl"),
        "stock perl": ("perl", "loop.pl"),
        "php": ("php", "loop.php"),
        "python": ("/usr/bin/python3", "loop.py"),
        "ruby": ("ruby", "loop.rb"),
        "tcl": (RUNTIMES / "tcl_with_probes/unix/tclsh", "loop.tcl"),
        "stock tcl": ("tclsh", "loop.tcl"),
    }[runtime]
    return [str(program), str(LOOPS / script)]


class Loop:
    def __init__(self, process: subprocess.Popen[str], calls: int, order: int = 0) -> None:
        """`order` is the number that makes it do so many calls in a round, if that is another."""
        self.process = process
        self.calls = calls
        self.order = order or calls
        self.answer()
        self.first_ns = self.quickest_ns()

    def answer(self) -> str:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise BenchError(f"{self.process.args!r} ended")
        return line

    def play(self) -> float:
        print(self.order, file=self.process.stdin, flush=True)
        return int(self.answer()) / self.calls

    def quickest_ns(self) -> float:
        return min(self.play() for _ in range(ROUNDS))


@contextmanager
def started(command: list[str], stdout: int) -> Iterator[subprocess.Popen[str]]:
    # A shell's background job ignores SIGINT, and bcc would then never stop.
    with subprocess.Popen(["env", "--default-signal=INT", *command], stdin=subprocess.PIPE,
                          stdout=stdout, stderr=subprocess.STDOUT, text=True,
                          env={**os.environ, **ENVIRONMENT}) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def looping(runtime: str, calls: int, scratch: Path) -> Iterator[Loop]:
    with started(loop_command(runtime, scratch), subprocess.PIPE) as process:
        yield Loop(process, calls // ROUNDS)


def probe(tool: list[str], loop: Loop, log: Path) -> Probing:
    """The tool writes to the file `log`."""
    start = time.perf_counter()
    with open(log, "w") as out, started([*tool, str(loop.process.pid)], out.fileno()) as tracer:
        while b"Ctrl-C to quit" not in log.read_bytes():
            if tracer.poll() is not None:
                raise BenchError(f"{tool} ended:\n{log.read_text()[-2000:]}")
            time.sleep(POLL_SECONDS)
        live = time.perf_counter()
        # bcc's uflow says that it is tracing before it reads events, and needs time to print them.
        time.sleep(0.2)
        added = loop.quickest_ns() - loop.first_ns
        time.sleep(0.3)

        peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{tracer.pid}/status").read_text())
        assert peak
        interrupted = time.perf_counter()
        tracer.send_signal(signal.SIGINT)
        try:
            tracer.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise BenchError(f"{tool} did not stop") from error
        return Probing(live - start, time.perf_counter() - interrupted, added, int(peak[1]) * 1024,
                       log.read_text(errors="replace"))
