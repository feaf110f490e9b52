"""Memory from malloc, calloc and realloc that was never freed, by the function that asked for it.

usage: callsight record -S leaks.py PROGRAM

Addresses are taken to be of one process, and blocks that a library frees are seen only with -l.
"""
# One pattern for all, as a pattern for a function that the program never uses would be warned of.
# uftrace-option: -A ^(malloc|calloc|realloc|free)$@arg1/u64,arg2/u64
# uftrace-option: -R ^(m|c|re)alloc$@retval/p

from collections import Counter, defaultdict
from typing import Any

Context = dict[str, Any]

stacks: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
arguments: dict[int, tuple[int, ...]] = {}

# While recording, threads come in batches, so a free may be seen before its malloc. For each
# address this keeps what happened last: the time, the size (0 for a free) and the caller.
blocks: dict[int, tuple[int, int, str]] = {}


def stack_of(context: Context) -> list[str]:
    """A fiber has a stack of its own, and may move from thread to thread."""
    owner = "fiber" if "fiber" in context else "tid"
    return stacks[owner, context[owner]]


def note(address: int, time: int, size: int = 0, caller: str = "") -> None:
    if address and time >= blocks.get(address, (0,))[0]:
        blocks[address] = time, size, caller


def uftrace_entry(context: Context) -> None:
    tid, name = context["tid"], context["name"]
    stack_of(context)[context["depth"]:] = [name]
    if name == "free" and "args" in context:
        note(context["args"][0], context["timestamp"])
    elif name in ("malloc", "calloc", "realloc") and "args" in context:
        arguments[tid] = *context["args"], 0  # the trace may have only one for malloc


def uftrace_exit(context: Context) -> None:
    tid, name, time = context["tid"], context["name"], context["timestamp"]
    if name not in ("malloc", "calloc", "realloc") or tid not in arguments:
        return
    asked, address = arguments.pop(tid), context.get("retval", 0)
    size = {"malloc": asked[0], "calloc": asked[0] * asked[1], "realloc": asked[1]}[name]
    if name == "realloc" and (address or not size):
        note(asked[0], time - context["duration"])
    note(address, time, size, ["<none>", *stack_of(context)[:context["depth"]]][-1])


def uftrace_end() -> None:
    sizes: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for _, size, caller in blocks.values():
        if size:
            sizes[caller] += size
            counts[caller] += 1
    print(f"{'BYTES':>12} {'BLOCKS':>8}  ALLOCATED IN")
    for caller, size in sizes.most_common():
        print(f"{size:12} {counts[caller]:8}  {caller}")
