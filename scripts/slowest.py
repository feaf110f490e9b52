"""The slowest calls that made no other call, each with the calls that led to it.

usage: callsight script -S slowest.py [COUNT]
"""

import heapq
from collections import defaultdict
from typing import Any

Context = dict[str, Any]

count = 10
stacks: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
last_entries: dict[int, list[str]] = {}  # by thread: the stack of a call that has called nothing
slowest: list[tuple[int, int, int, list[str]]] = []


def stack_of(context: Context) -> list[str]:
    """A fiber has a stack of its own, and may move from thread to thread."""
    owner = "fiber" if "fiber" in context else "tid"
    return stacks[owner, context[owner]]


def uftrace_begin(context: Context) -> None:
    global count
    if context["cmds"] and context["cmds"][0].isdigit():
        count = max(int(context["cmds"][0]), 1)


def uftrace_entry(context: Context) -> None:
    # A longjmp leaves calls without an exit, so the depth is what says which are still open.
    stack = last_entries[context["tid"]] = stack_of(context)
    stack[context["depth"]:] = [context["name"]]


def uftrace_exit(context: Context) -> None:
    tid, duration = context["tid"], context["duration"]
    stack = stack_of(context)
    if last_entries.pop(tid, None) is not stack:
        return
    if len(slowest) < count or duration > slowest[0][0]:
        path = [*stack[:context["depth"]], context["name"]]
        heapq.heappush(slowest, (duration, context["timestamp"] - duration, tid, path))
        if len(slowest) > count:
            heapq.heappop(slowest)


def uftrace_end() -> None:
    print(f"{'MICROSECONDS':>14} {'STARTED':>18} {'TID':>8}  PATH")
    for duration, start, tid, path in sorted(slowest, reverse=True):
        print(f"{duration / 1e3:14.3f} {start // 10**9:8}.{start % 10**9:09} {tid:8} ",
              " > ".join(path))
