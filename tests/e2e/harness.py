"""Builds sample programs, runs callsight as a user would, and parses what it prints."""
import collections
import csv
import fcntl
import hashlib
import itertools
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
BUILD = Path(os.environ.get("CALLSIGHT_BUILD", ROOT / "build"))
CALLSIGHT = BUILD / "callsight"
AS_UFTRACE = BUILD / "compat" / "uftrace"
DEBIAN_UFTRACE = Path("/usr/bin/uftrace")
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}

HOOKS = {
    "pg": ["-pg"],
    "fentry": ["-pg", "-mfentry"],
    "paired": ["-finstrument-functions"],
}
CXX = {"gcc": "g++", "clang": "clang++", "aarch64-linux-gnu-gcc": "aarch64-linux-gnu-g++"}
# While a test has an emulated machine: see emulated.Machine.take().
run_elsewhere = None


def need(program):
    """The path of a program, or a skip that names it."""
    return shutil.which(str(program)) or pytest.skip(f"{program} is not installed")


def need_root():
    if os.geteuid():
        pytest.skip("this needs root")


def need_namespace(*flags):
    """The start of a command that runs in these new namespaces, or a skip."""
    command = [need("unshare"), *([] if os.geteuid() == 0 else ["--map-root-user"]), *flags]
    tried = run(*command, "true", status=None)
    if tried.returncode:
        pytest.skip(f"this machine refuses unshare {' '.join(flags)}: {tried.stderr.strip()}")
    return command


def run(*command, status=0, timeout=60, env=None, **options):
    """Runs a command to its end. With status=None, any exit status will do."""
    words = [str(word) for word in command]
    result = run_elsewhere and run_elsewhere(words, timeout=timeout, env=env, **options)
    result = result or run_here(words, timeout, env, options)
    assert status in (None, result.returncode), \
        f"{words} gave {result.returncode}:\n{result.stderr}"
    return result


def run_here(words, timeout, env, options):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
               **options}
    with subprocess.Popen(words, env={**os.environ, **(env or {})}, text=True,
                          errors="surrogateescape", start_new_session=True, **options) as process:
        try:
            out, err = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(words, process.returncode, out, err)


def rust_hooks(rustc="rustc"):
    """Debian 12's rustc leaves the hooks out unless it is told to run the pass that adds them."""
    old = " 1.63." in run(need(rustc), "-V").stdout
    return ["-Zinstrument-mcount", *(["-Cpasses=ee-instrument<post-inline>"] if old else [])]


def is_sanitized():
    """AddressSanitizer holds on to freed memory, so callsight's size then says nothing."""
    return b"__asan_init" in CALLSIGHT.read_bytes()


def callsight(*arguments, **options):
    return run(CALLSIGHT, *arguments, **options)


def as_uftrace(*arguments, **options):
    return run(AS_UFTRACE, *arguments, **options)


def debian_uftrace(*arguments, **options):
    return run(need(DEBIAN_UFTRACE), *arguments, **options)


class Compiler:
    """Builds each program once for the whole test run, whichever worker asks first."""

    def __init__(self, cache):
        self.cache = cache

    def __call__(self, source, *flags, cc="gcc", name=None):
        """`source` is absolute, or relative to tests/programs. Returns the output's path."""
        source = PROGRAMS / source
        compiler = {".cpp": CXX.get(cc), ".rs": "rustc"}.get(source.suffix, cc)
        command = [need(compiler), str(source), *map(str, flags)]
        key = hashlib.sha1(repr((command, name)).encode() + source.read_bytes()).hexdigest()[:16]
        output = self.cache / key / (name or source.stem)
        output.parent.mkdir(parents=True, exist_ok=True)
        with open(output.parent / ".lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not output.exists():
                run(*command, "-o", output, timeout=300, env={"RUSTC_BOOTSTRAP": "1"})
        return output


def table(*arguments, command=callsight):
    """The rows of a report, by name. Times are in nanoseconds."""
    heading, *rows = csv.reader(command("report", "--format=csv", *arguments).stdout.splitlines())
    heading[0] = heading[0].lstrip("#")
    kinds = {"CPU MASK": str, "CPU LIST": str}
    return {row[-1]: {key: kinds.get(key, float if "." in value else int)(value)
                      for key, value in zip(heading[:-1], row)} for row in rows}


def counts(*arguments, **options):
    """The number of calls of each function."""
    return {name: row["Calls"] for name, row in table(*arguments, **options).items()}


def graph(*arguments, command=callsight):
    """The lines of the call graph, without columns, start-up calls or the list of open calls."""
    text = command("replay", "-f", "none", *arguments).stdout.split("\nuftrace stopped")[0]
    return [line for line in text.splitlines()
            if line and not re.match(r"(__monstartup|__cxa_atexit)\(\);", line)]


Event = collections.namedtuple("Event", "opens tid depth name time duration")


def events(*arguments, command=callsight):
    """Every entry and exit, from `replay --flat`. An entry's duration is None."""
    form = re.compile(r"\[\d+\] (==>|<==) (\d+)/(\d+): ip \((.*)\), time \((\d+)(?::(\d+))?\)")
    found = map(form.fullmatch, command("replay", "--flat", *arguments).stdout.splitlines()[1:])
    return [Event(arrow == "==>", int(tid), int(depth), name, int(time), taken and int(taken))
            for arrow, tid, depth, name, time, taken in
            (match.groups() for match in itertools.takewhile(bool, found))]
