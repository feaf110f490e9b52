"""The slowest calls that made no other call, each with the calls that led to it.

usage: callsight script -S slowest.py [COUNT]
"""

import heapq
from collections import defaultdict
from typing import Any

Context = dict[str, Any]

count = 10
stacks: defaultdict[int, list[str]] = defaultdict(list)
in_leaf: set[int] = set()
slowest: list[tuple[int, int, int, list[str]]] = []


def uftrace_begin(context: Context) -> None:
    global count
    if context["cmds"] and context["cmds"][0].isdigit():
        count = max(int(context["cmds"][0]), 1)


def uftrace_entry(context: Context) -> None:
    # A longjmp leaves calls without an exit, so the depth is what says which are still open.
    stacks[context["tid"]][context["depth"]:] = [context["name"]]
    in_leaf.add(context["tid"])


def uftrace_exit(context: Context) -> None:
    tid, duration = context["tid"], context["duration"]
    if tid not in in_leaf:
        return
    in_leaf.remove(tid)
    if len(slowest) < count or duration > slowest[0][0]:
        path = [*stacks[tid][:context["depth"]], context["name"]]
        heapq.heappush(slowest, (duration, context["timestamp"] - duration, tid, path))
        if len(slowest) > count:
            heapq.heappop(slowest)


def uftrace_end() -> None:
    print(f"{'MICROSECONDS':>14} {'STARTED':>18} {'TID':>8}  PATH")
    for duration, start, tid, path in sorted(slowest, reverse=True):
        print(f"{duration / 1e3:14.3f} {start // 10**9:8}.{start % 10**9:09} {tid:8} ",
              " > ".join(path))
