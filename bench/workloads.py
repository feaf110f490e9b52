"""The programs that are traced, compiled on first use.

Run with a program's name, this builds it and prints its path.
"""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / "build"
DUKTAPE = Path("/usr/share/duktape")

SOURCES = {
    "clock_reads": [BENCH / "clock_reads.c"],
    "duktape": [BENCH / "duktape_main.c", DUKTAPE / "duktape.c"],
    "empty": [BENCH / "empty.c"],
    "fib": [BENCH / "fib.c"],
    "fib_pair": [BENCH / "fib_pair.c"],
    "paused": [BENCH / "paused.c"],
}


def program(name: str) -> Path:
    """Builds a key of SOURCES, with tracing hooks when "-pg" follows it."""
    sources = SOURCES[name.removesuffix("-pg")]
    path = BUILD / "workloads" / name
    if path.exists() and all(path.stat().st_mtime >= source.stat().st_mtime for source in sources):
        return path

    if name.startswith("duktape"):
        print(f"compiling {name}: about half a minute, the first time only", file=sys.stderr)
    path.parent.mkdir(parents=True, exist_ok=True)
    hooks = ["-pg"] if name.endswith("-pg") else []
    partial = path.with_suffix(".partial")
    subprocess.run(["gcc", "-O2", *hooks, "-I", DUKTAPE, *sources, "-lm", "-o", partial],
                   check=True)
    return partial.rename(path)


@dataclass(frozen=True)
class Workload:
    name: str
    size: int
    # A correct trace holds exactly `calls` calls of `function`.
    function: str
    calls: int
    # Of all functions together.
    estimated_calls: int

    def command(self, hooks: bool) -> list[str]:
        return [str(program(self.name + "-pg" if hooks else self.name)), str(self.size)]

    def __str__(self) -> str:
        return f"{self.name}({self.size})" if self.size else self.name


@dataclass(frozen=True)
class Workloads:
    fib: Workload
    duktape: Workload


def fib(n: int) -> Workload:
    a, b = 1, 1
    for _ in range(n):
        a, b = b, a + b
    return Workload("fib", n, "fib", calls=2 * a - 1, estimated_calls=2 * a)


def duktape(rounds: int) -> Workload:
    return Workload("duktape", rounds, "duk_bi_json_object_parse", calls=rounds,
                    estimated_calls=rounds * 1775)


EMPTY = Workload("empty", 0, "main", calls=1, estimated_calls=1)

if __name__ == "__main__":
    print(os.path.relpath(program(sys.argv[1])))
