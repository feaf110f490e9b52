"""What the filters mean, said over a whole call tree. The engine sees one event at a time."""
import fnmatch
import math
import re
from dataclasses import dataclass, field

ACTION_OF_OPTION = {"-F": "filter", "-N": "notrace", "-C": "caller", "-H": "hide"}


@dataclass
class Call:
    name: str
    callees: list = field(default_factory=list)
    start: int = 0
    end: int = 0


@dataclass
class Filters:
    rules: list = field(default_factory=list)  # of (option, pattern, {action: value or None})
    match: str = "regex"
    depth: float = math.inf
    threshold: int = 0
    start: int = 0
    stop: float = math.inf
    start_off: bool = False

    def words(self):
        words = [f"--match={self.match}"]
        for option, pattern, actions in self.rules:
            spelled = [name if value is None else f"{name}={value}"
                       for name, value in actions.items()]
            words += [option, f"{pattern}@{','.join(spelled)}" if spelled else pattern]
        words += ["-D", self.depth] * (self.depth != math.inf)
        words += ["-t", f"{self.threshold}ns"] * bool(self.threshold)
        words += ["--trace=off"] * self.start_off
        bounds = [f"{time // 10**9}.{time % 10**9:09}" if 0 < time < math.inf else ""
                  for time in (self.start, self.stop)]
        return words + ["-r", "~".join(bounds)] * any(bounds)

    def matches(self, pattern, name):
        if re.fullmatch(r"\w+", pattern):
            return pattern == name
        if self.match == "glob":
            return fnmatch.fnmatchcase(name, pattern)
        return re.search(pattern, name)

    def actions_of(self, name):
        """With no name, those of every rule."""
        found = {}
        for option, pattern, actions in self.rules:
            if name is None or self.matches(pattern, name):
                if "trace_on" in actions:
                    found.pop("trace_off", None)
                found.update({ACTION_OF_OPTION.get(option): None, **actions})
        return found


class Run:
    """One pass over the calls, in order."""

    def __init__(self, filters):
        self.filters = filters
        self.used = filters.actions_of(None)
        self.switched_on = not filters.start_off
        self.finished = False

    def is_on(self, time):
        self.finished |= time > self.filters.stop
        return self.switched_on and time >= self.filters.start and not self.finished

    def visit_all(self, calls, *context):
        results = [self.visit(call, *context) for call in calls]
        return any(kept for kept, _ in results), [line for _, lines in results for line in lines]

    def visit(self, call, level, selected, levels_left, threshold):
        """Returns whether the call's callers must be shown for its sake, and its events."""
        actions = self.filters.actions_of(call.name)
        self.is_on(call.start)
        if self.finished or "notrace" in actions:
            return False, []
        if "filter" in actions:
            selected, levels_left = True, self.filters.depth
        if not selected:
            return self.visit_all(call.callees, level, selected, levels_left, threshold)

        levels_left = actions.get("depth", levels_left)
        threshold = actions.get("time", threshold)
        if "trace_on" in actions or "trace_off" in actions:
            self.switched_on = "trace_off" not in actions
        visible = levels_left > 0 and "hide" not in actions
        entry_seen = self.is_on(call.start)
        self.finished |= "finish" in actions
        kept, inner = self.visit_all(call.callees, level + visible, True, levels_left - visible,
                                     threshold)
        exit_seen = self.is_on(call.end)

        wanted = "caller" in actions if "caller" in self.used else visible
        long_enough = min(call.end, self.filters.stop) - call.start >= threshold
        if entry_seen or exit_seen:
            kept |= (wanted and long_enough) or "trace" in actions or (visible and self.finished)
        if not (kept and visible):
            return kept, inner
        return True, ([(True, level, call.name)] * entry_seen + inner +
                      [(False, level, call.name)] * exit_seen)


def expected_events(calls, filters):
    """(opens, depth, name) of each entry and exit that passes."""
    run = Run(filters)
    return run.visit_all(calls, 0, "filter" not in run.used, filters.depth, filters.threshold)[1]
