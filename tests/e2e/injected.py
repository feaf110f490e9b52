"""Processes that wait for orders, and recorders that attach to them with ptrace."""
import contextlib
import os
import signal
import subprocess
from pathlib import Path

from harness import CALLSIGHT
from waiting import PATIENCE, read_line


def mappings(pid):
    """Start, end, permissions, offset and path."""
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, permissions, offset, _, _, *path = line.split(None, 5)
        yield *(int(part, 16) for part in span.split("-")), permissions, int(offset, 16), \
            "".join(path)


def changed_code(pid, ignoring="plugin"):
    """The names of the files whose code in the process is not as on disk."""
    changed = set()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, permissions, offset, path in mappings(pid):
            if "x" in permissions and path.startswith("/") and ignoring not in path:
                on_disk = Path(f"/proc/{pid}/root{path}").read_bytes()[offset:offset + end - start]
                if "w" in permissions or os.pread(memory.fileno(), len(on_disk), start) != on_disk:
                    changed.add(Path(path).name)
    return changed


def has_pool(pid):
    return any(path.startswith("/SYSV") for *_, path in mappings(pid))


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Servant:
    """A program that answers each order with a number, as tests/programs/attach/servant.c does."""

    def __init__(self, command, **options):
        self.process = subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, bufsize=0, start_new_session=True,
                                        **options)
        self.pid = self.process.pid

    def answer(self):
        line = read_line(self.process.stdout, may_end=True)
        assert line, f"the program ended with {self.process.wait()}"
        return int(line)

    def __call__(self, order, number=0):
        self.process.stdin.write(f"{order} {number}\n".encode())
        return self.answer()

    def finish(self):
        self.process.stdin.close()
        assert self.process.wait(PATIENCE) == 0


class Recorder:
    def __init__(self, command, **options):
        self.process = subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL,
                                        stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0,
                                        start_new_session=True, **options)
        self.said = self.printed = ""

    def await_tracing(self):
        while "Tracing " not in self.said:
            line = read_line(self.process.stderr, may_end=True)
            assert line, self.said
            self.said += line
        return self

    def wait(self):
        printed, said = self.process.communicate(timeout=PATIENCE)
        self.printed, self.said = printed.decode(), self.said + said.decode()
        assert self.process.returncode == 0, self.said
        return self

    def stop(self):
        """As Ctrl-C does."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.wait()


class Scene:
    """Starts both kinds of process, and ends what is left of them."""

    def __init__(self):
        self.started = []

    def servant(self, *command, **options):
        self.started.append(Servant(command, **options))
        self.started[-1].answer()
        return self.started[-1]

    def recorder(self, *command, **options):
        self.started.append(Recorder(command, **options))
        return self.started[-1]

    def attach(self, pid, *arguments, command="record", program=CALLSIGHT, **options):
        return self.recorder(program, command, "--attach", pid, *arguments,
                             **options).await_tracing()

    def close(self):
        for each in reversed(self.started):
            with each.process, contextlib.suppress(ProcessLookupError):
                if each.process.poll() is None:
                    os.killpg(each.process.pid, signal.SIGKILL)
