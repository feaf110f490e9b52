"""The programs that are hard on a tracer, with values taken from every call."""
import pytest

from guest import SAMPLES, build_sample, check, expectations, tiers

OPTIONS = {
    "registers": ["-A", ".@arg1,arg6,fparg8", "-R", ".@retval"],
    # Few of these are pointers, and few results are on the x87's stack.
    "memory": ["-A", ".@arg1/s,arg2/S,arg106", "-R", ".@retval/f80", "-W", "cpu"],
}


@pytest.mark.parametrize("source, scenario, hook, values", tiers(
    [(source, scenario, hook, values) for source in SAMPLES
     for scenario in expectations(f"guest/{source}")
     for hook, values in [("pg", "registers"), ("fentry", "registers"), ("pg", "memory")]],
    lambda source, scenario, hook, values: hook == "pg" and source == "registers.c"))
def test_scenario(build, source, scenario, hook, values):
    check(f"guest/{source}", build_sample(build, source, hook=hook), scenario,
          options=OPTIONS[values])
