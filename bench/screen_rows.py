"""The targets of the interactive views."""

import os
import pty
import select
import subprocess
import time
from collections.abc import Iterator
from statistics import median

from bench.lab import Lab, Trace
from bench.process import BenchError, run
from bench.table import Row, at_most, under
from bench.workloads import Workloads

LONGEST_WAIT = 600


def milliseconds_until_shown(command: list[str], text: bytes) -> float:
    keyboard, screen = pty.openpty()
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=screen, stdout=screen, stderr=screen,
                          env={**os.environ, "TERM": "xterm"}) as process:
        os.close(screen)
        shown = b""
        try:
            while text not in shown:
                if not select.select([keyboard], [], [], LONGEST_WAIT)[0]:
                    raise TimeoutError
                shown += os.read(keyboard, 1 << 16)
            return (time.perf_counter() - start) * 1e3
        except OSError as error:
            raise BenchError(f"{command} never showed {text!r}, but {shown[-500:]!r}") from error
        finally:
            process.kill()
            os.close(keyboard)


def tui(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    traces = lab.both(workloads.duktape)
    lab.record(traces)
    # uftrace needs about a minute, so it runs once.
    ours, theirs = (median(milliseconds_until_shown(lab.reader(trace, "tui"), b"duk_create_heap")
                           for _ in range(runs)) for trace, runs in zip(traces, (lab.runs, 1)))
    yield Row("tui ready, Duktape", "ms", ours, theirs, at_most(2000))


def page(lab: Lab, workloads: Workloads) -> Iterator[Row]:
    from bench.browser import start_browser, wait_until_drawn

    trace = Trace(lab.callsight, workloads.duktape)
    path = lab.scratch / "page.html"
    lab.record([trace])
    run([*lab.reader(trace, "html"), "-o", str(path)])
    yield Row("web page, Duktape: size", "MB", path.stat().st_size / 1e6, None, under(20))

    times = []
    for _ in range(lab.runs):
        with start_browser() as browser:
            browser.get(path.as_uri())
            times.append(wait_until_drawn(browser))
            if not browser.find_element("id", "timeline").get_attribute("data-view"):
                raise BenchError(f"{path} drew no timeline")
    yield Row("  open in Chromium", "ms", median(times), None, at_most(2000))
