"""Measures callsight beside uftrace and bcc, as medians of interleaved runs, and checks counts."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from bench.lab import Lab, Tool
from bench.process import BenchError
from bench.rows import GROUPS
from bench.table import Row, render
from bench.workloads import BUILD, Workloads, duktape, fib


def select(names: list[str]) -> list[str]:
    return [group for group in GROUPS if not names or any(map(group.startswith, names))]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help=f"measure only what starts with NAME, of: {', '.join(GROUPS)}")
    parser.add_argument("--runs", type=int, default=5, metavar="N",
                        help="runs of each command (default 5; fewer of the slowest)")
    parser.add_argument("--callsight", default=str(BUILD / "callsight"), metavar="PATH",
                        help="the binary to measure")
    parser.add_argument("--small", action="store_true",
                        help="tiny workloads, to try the harness: the figures mean little")
    arguments = parser.parse_args()

    for name in arguments.names:
        if not select([name]):
            parser.error(f"no benchmark starts with '{name}'; there are: {', '.join(GROUPS)}")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    return arguments


def find_tool(name: str, command: str) -> Tool:
    path = shutil.which(command)
    if not path:
        sys.exit(f"bench: cannot run {command}")
    return Tool(name, os.path.abspath(path))


def measure(lab: Lab, workloads: Workloads, groups: list[str]) -> tuple[list[Row], list[str]]:
    """Gives the rows, and what went wrong. A failed command ends the run, but keeps its rows."""
    rows: list[Row] = []
    try:
        for group in groups:
            print(group, file=sys.stderr)
            rows.extend(GROUPS[group](lab, workloads))
        lab.finish_checks()
    except BenchError as error:
        return rows, [*lab.wrong_counts, str(error)]
    return rows, lab.wrong_counts


def main() -> int:
    arguments = parse_arguments()
    tools = find_tool("callsight", arguments.callsight), find_tool("uftrace", "/usr/bin/uftrace")
    if arguments.small:
        workloads = Workloads(fib(20), duktape(200))
    else:
        workloads = Workloads(fib(33), duktape(40000))

    BUILD.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as scratch:
        # A program built with -pg may leave a gmon.out in the current directory.
        os.chdir(scratch)
        lab = Lab(*tools, arguments.runs, Path(scratch))
        rows, failures = measure(lab, workloads, select(arguments.names))

    print(f"\n{render(rows)}\n")
    print("\n".join(f"FAILED: {failure}" for failure in failures) or "All call counts are right.")
    return 1 if failures or not all(row.met for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
