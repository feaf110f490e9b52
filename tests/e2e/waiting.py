"""Waits for what other processes do. The limit is only there so that a test which hangs fails."""
import os
import select
import time

PATIENCE = 120


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def read_line(pipe, may_end=False):
    """Takes no byte beyond the line. With `may_end`, gives what there is if the writer has left."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([pipe], [], [], PATIENCE)[0], f"no answer after {line}"
        byte = os.read(pipe.fileno(), 1)
        if not byte:
            assert may_end, f"the program ended after {line}"
            break
        line += byte
    return line.decode()
