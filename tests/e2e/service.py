"""Drives tests/programs/service.c under a recorder."""
import contextlib
import re
import subprocess
from pathlib import Path

from harness import CALLSIGHT, HOOKS, callsight, run
from recording import Recording
from waiting import read_line


def service(build, hooks="pg"):
    return build("service.c", "-pthread", *HOOKS.get(hooks, []))


def with_orders(*command, orders, runner=run, **options):
    """Runs to the end of these lines."""
    Path("orders").write_text("".join(f"{order}\n" for order in orders))
    with open("orders") as file:
        return runner(*command, stdin=file, **options)


def serve(*arguments, orders, **options):
    return with_orders(*arguments, orders=orders, runner=callsight, **options)


def size_of(directory):
    """Of its files, which may come and go meanwhile."""
    sizes = []
    for path in Path(directory).iterdir():
        try:
            sizes.append(path.stat().st_size if path.is_file() else 0)
        except FileNotFoundError:
            pass
    return sum(sizes)


@contextlib.contextmanager
def started(*arguments):
    with subprocess.Popen([CALLSIGHT, *map(str, arguments)], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, pattern):
    lines = [read_line(process.stdout)]
    while not re.search(pattern, lines[-1]):
        lines.append(read_line(process.stdout))
    return lines


class Service(Recording):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.program = self.ready()

    def tell(self, order):
        self.stdin.write(order + "\n")
        self.stdin.flush()

    def do(self, *orders):
        for order in orders:
            self.tell(order)
            assert read_line(self.stdout).startswith("done")

    def memory(self):
        """The recorder's own, in bytes."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0]) << 10
