"""Programs that leave functions unusually, switch stacks, take signals or start processes."""
import pytest

from guest import BUILDS, SAMPLES, build_sample, check, expectations, tiers


@pytest.mark.parametrize("source, scenario, cc, hook", tiers(
    [(source, scenario, *pair) for source in SAMPLES
     for scenario in expectations(f"guest/{source}") for pair in BUILDS],
    lambda source, scenario, *pair: pair == ("gcc", "pg")))
def test_scenario(build, source, scenario, cc, hook):
    check(f"guest/{source}", build_sample(build, source, cc, hook), scenario)


@pytest.mark.slow
@pytest.mark.parametrize("source, scenario", [
    (source, scenario) for source in ("exceptions.cpp", "stack_walks.c")
    for scenario in expectations(f"guest/{source}")])
def test_with_the_unwinders_own_library_calls(build, source, scenario):
    check(f"guest/{source}", build_sample(build, source), scenario, options=["-l"])


@pytest.mark.smoke
@pytest.mark.parametrize("source, scenario", [("fibers.c", "moving"), ("processes.c", "spawned")])
def test_smoke(build, source, scenario):
    check(f"guest/{source}", build_sample(build, source, hook="fentry"), scenario)
