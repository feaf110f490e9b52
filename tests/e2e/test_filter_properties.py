"""Random programs through random filters: recording, analysis and the model must all agree."""
import random
from collections import Counter
from pathlib import Path

import pytest

from filter_model import Call, Filters, expected_events
from harness import HOOKS, callsight, counts, events, graph

NAMES = ["ash", "aspen", "beech", "birch", "cedar", "elm", "fir"]
LIBRARY_CALL = "getppid"
PATTERNS = {
    "regex": ["^as", "ch$", "^(elm|fir)$", "e.a", "b.*h", "^get", "."],
    "glob": ["as*", "*ch", "???", "[ce]*", "get*", "*"],
}
SEEDS = [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 60))]


def make_program(dice, build, hooks):
    """Returns the program and its calls. Fuel bounds the recursion."""
    bodies = {name: dice.choices(NAMES + [LIBRARY_CALL], k=dice.randint(0, 3)) for name in NAMES}
    bodies["main"] = dice.sample(NAMES, 4)

    def body(name, fuel):
        return " ".join(f"{callee}({fuel * (callee in NAMES)});" for callee in bodies[name])

    def tree(name, fuel):
        return Call(name, [tree(callee, fuel - 1) for callee in bodies.get(name, []) if fuel])

    source = Path("grove.c").resolve()
    source.write_text("\n".join([
        "#include <unistd.h>",
        *(f"void {name}(int fuel);" for name in NAMES),
        *(f"void {name}(int fuel) {{ if (fuel) {{ {body(name, 'fuel - 1')} }} }}"
          for name in NAMES),
        f"int main(void) {{ {body('main', '4')} }}\n"]))
    start_up = [Call("__monstartup"), Call("__cxa_atexit")] * (hooks != "paired")
    return build(source, *HOOKS[hooks]), start_up + [tree("main", 5)]


def make_filters(dice, triggers):
    filters = Filters(match=dice.choice(list(PATTERNS)))
    for option in dice.choices(["-F", "-N", "-C", "-H", "-T"], [2, 1, 1, 2, 5],
                               k=dice.randint(1, 4)):
        pattern = dice.choice(NAMES * 2 + ["main", LIBRARY_CALL] + PATTERNS[filters.match])
        chosen = dice.choices(triggers, k=(option == "-T") + (dice.random() < 0.15))
        filters.rules.append((option, pattern, dict(chosen)))
        if {"trace_on", "trace_off"} <= set(dict(chosen)):
            filters.rules.pop()
    if dice.random() < 0.4:
        filters.depth = dice.randint(1, 4)
    filters.start_off = "trace_on" in filters.actions_of(None) and dice.random() < 0.5
    return filters


def shape(*arguments):
    return [(event.opens, event.depth, event.name) for event in events(*arguments)]


@pytest.mark.parametrize("seed", [pytest.param(60, marks=pytest.mark.smoke), *SEEDS])
def test_recording_and_analysis_filter_alike(build, seed):
    dice = random.Random(seed)
    program, calls = make_program(dice, build, list(HOOKS)[seed % len(HOOKS)])
    triggers = [("depth", 0), ("depth", 1), ("depth", 3), ("filter", None), ("notrace", None),
                ("hide", None), ("finish", None), *[("trace_on", None), ("trace_off", None)] * 3]
    callsight("record", "-d", "whole", program)
    assert shape("-d", "whole") == expected_events(calls, Filters())

    for _ in range(25):
        filters = make_filters(dice, triggers)
        words, expected = filters.words(), expected_events(calls, filters)
        callsight("record", *words, program)
        assert shape("-d", "whole", *words) == expected, words
        assert shape() == expected, words
        assert graph() == graph("-d", "whole", *words), words
        assert counts() == counts("-d", "whole", *words), words
        if not {"trace_on", "trace_off"} & set(filters.actions_of(None)):
            assert counts() == Counter(name for opens, _, name in expected if opens), words


def timed_calls(recorded):
    stack = [Call("")]
    for event in recorded:
        if event.opens:
            stack.append(Call(event.name, start=event.time))
            stack[-2].callees.append(stack[-1])
        else:
            stack.pop().end = event.time
    return stack[0].callees


@pytest.mark.parametrize("seed", SEEDS)
def test_time_filters_follow_the_times_in_the_trace(build, seed):
    dice = random.Random(seed)
    callsight("record", make_program(dice, build, "pg")[0])
    recorded = events()
    # Bounds that equal a time in the trace, or just miss it, test each comparison's edge.
    durations = [event.duration + extra for event in recorded if not event.opens
                 for extra in (0, 1)]
    times = [event.time + extra for event in recorded for extra in (-1, 0, 1)]

    for _ in range(40):
        filters = make_filters(dice, [("time", 0), ("time", dice.choice(durations)),
                                      ("trace", None), ("depth", 2)])
        if dice.random() < 0.7:
            filters.threshold = dice.choice(durations)
        start, stop = sorted(dice.choices(times, k=2))
        if dice.random() < 0.3:
            filters.start = start
        if dice.random() < 0.3:
            filters.stop = stop
        words = filters.words()
        assert shape(*words) == expected_events(timed_calls(recorded), filters), words
