"""Each of these programs reads a number, makes that many calls, and prints the time in ns."""

import sys
import time


def leaf() -> None:
    pass


print("ready", flush=True)
for line in sys.stdin:
    start = time.monotonic_ns()
    for _ in range(int(line)):
        leaf()
    print(time.monotonic_ns() - start, flush=True)
