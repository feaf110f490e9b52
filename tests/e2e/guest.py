"""Runs a sample with and without tracing, and holds the trace against the sample's own comments.

A comment `// expect: main>parse=8 >worker=2 tick=5` says that main calls parse 8 times, that worker
is twice the outermost call of a thread or fiber, and that tick is called 5 times from anywhere.
Functions that no such word names are looked through. `main>>tick=3` counts calls at any depth
below main, which is quicker to check in a long trace. Comments before a SCENARIO() belong to it.
"""
import re
import signal
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from harness import CALLSIGHT, HOOKS, PROGRAMS, callsight, counts, run

SKIPPED, FAILED = 77, (98, 99)
BUILDS = [(cc, hook) for cc in ("gcc", "clang") for hook in HOOKS]
# The samples with scenarios that need nothing else, and their flags.
SAMPLES = {
    "coroutines.cpp": ["-std=c++20"],
    "exceptions.cpp": [],
    "fibers.c": ["-Wl,-z,now"],  # lazy binding needs more stack than the small fibers have
    "jumps.c": [],
    "processes.c": [],
    "registers.c": ["-lm"],
    "signals.c": [],
    "stack_walks.c": [],
    "surroundings.c": [],
}


def build_sample(build, source, cc="gcc", hook="pg"):
    # gcc 12 crashes on a symmetric transfer with paired hooks, if it may make tail calls.
    level = "-O1" if (source, cc, hook) == ("coroutines.cpp", "gcc", "paired") else "-O2"
    return build(f"guest/{source}", level, *HOOKS[hook], *SAMPLES[source], cc=cc)


def expectations(source):
    """The words of each scenario, by name. A sample without scenarios has them under None."""
    found, words = {}, []
    for line in (PROGRAMS / source).read_text().splitlines():
        if line.startswith("// expect:"):
            words += line.split()[2:]
        elif scenario := re.match(r"SCENARIO\((\w+)\)", line):
            found[scenario[1]], words = words, []
    return found or {None: words}


def tiers(rows, quick):
    """Parameters for a test, of which all but those that `quick` accepts are slow."""
    return [pytest.param(*row, marks=() if quick(*row) else pytest.mark.slow) for row in rows]


def call_pairs(names):
    """How often each of `names` is called, by the nearest of them that is open around it."""
    stacks, fiber_of, pairs = defaultdict(list), {}, Counter()
    pattern = re.compile(r" *\[ *(\d+)\] \| ( *+)(?:/\* (on|off) fiber (\d+)|([^ }/].*?)\()")
    for match in map(pattern.match, callsight("replay", "-f", "tid").stdout.splitlines()):
        if not match:
            continue
        thread, indent, switch, fiber, name = match.groups()
        if switch:
            fiber_of[thread] = ("fiber", fiber) if switch == "on" else None
            continue
        stack, depth = stacks[fiber_of.get(thread) or thread], len(indent) // 2
        stack[depth:] = ["?"] * (depth - len(stack))
        caller = stack[-1] if stack else ""
        stack.append(name if name in names else caller)
        if name in names:
            pairs[caller, name] += 1
    return pairs


def check_calls(words):
    totals, nested = Counter(), {}
    for word in words:
        caller, arrow, callee, count = re.fullmatch(r"(?:([^<]*?)(>+))?(.+)=(\d+)", word).groups()
        if arrow == ">>":
            assert counts("-F", caller).get(callee, 0) == int(count), word
            continue
        totals[callee] += int(count)
        if arrow:
            nested[caller, callee] = int(count)
    assert totals
    recorded = counts()
    wrong = {name: (recorded.get(name, 0), count) for name, count in totals.items()
             if recorded.get(name, 0) != count}
    assert not wrong, f"recorded and expected: {wrong}"
    if nested:
        callees = {callee for _, callee in nested}
        pairs = call_pairs({*totals, *(caller for caller, _ in nested)})
        pairs = {pair: count for pair, count in pairs.items() if pair[1] in callees}
        assert pairs == nested, f"differences: {sorted(pairs.items() ^ nested.items())}"


def block_profiling_timer():
    # gprof's timer outlives an exec, and would now and then kill the untraced run.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPROF])


def record_unharmed(*command, options=(), launcher=(), warning=None, **settings):
    """Records a program, which must print and return what it does untraced."""
    settings = {"status": None, "timeout": 20, "preexec_fn": block_profiling_timer, **settings}
    Path("untraced").mkdir(exist_ok=True)
    plain = run(*launcher, *command, cwd="untraced", **settings)
    if plain.returncode == SKIPPED:
        pytest.skip(plain.stdout.strip())
    assert plain.returncode >= 0 and plain.returncode not in FAILED, f"untraced: {plain.stderr}"

    traced = run(*launcher, CALLSIGHT, "record", *options, *command, **settings)
    assert (traced.returncode, traced.stdout) == (plain.returncode, plain.stdout), traced.stderr
    if warning:
        assert warning in traced.stderr
    else:
        assert traced.stderr == plain.stderr
    assert not Path("gmon.out").exists()
    return traced


def check(source, program, scenario=None, *arguments, **settings):
    """Records a build of `source`, and checks its behaviour, its counts and its nesting."""
    record_unharmed(program, *([scenario] if scenario else []), *arguments, **settings)
    told = Path("expected").read_text().split() if Path("expected").exists() else []
    check_calls(expectations(source)[scenario] + told)
