"""Programs that leave functions unusually, switch stacks, take signals or start processes."""
import pytest

from guest import BUILDS, check, expectations, tiers
from harness import HOOKS

SOURCES = {
    "coroutines.cpp": ["-std=c++20"],
    "exceptions.cpp": [],
    "fibers.c": ["-Wl,-z,now"],
    "jumps.c": [],
    "processes.c": [],
    "registers.c": ["-lm"],
    "signals.c": [],
    "stack_walks.c": [],
    "surroundings.c": [],
}


@pytest.mark.parametrize("source, scenario, cc, hook", tiers(
    [(source, scenario, *pair) for source in SOURCES
     for scenario in expectations(f"guest/{source}") for pair in BUILDS],
    lambda source, scenario, *pair: pair == ("gcc", "pg")))
def test_scenario(build, source, scenario, cc, hook):
    program = build(f"guest/{source}", "-O2", *HOOKS[hook], *SOURCES[source], cc=cc)
    check(f"guest/{source}", program, scenario)
