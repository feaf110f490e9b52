"""Watches a recording of tests/programs/workload.c while it runs."""
import contextlib
import os
import re
import signal
import subprocess

from harness import CALLSIGHT, HOOKS
from waiting import PATIENCE, read_line, wait_until


def workload(build, hooks="pg"):
    return build("workload.c", "-pthread", *HOOKS[hooks])


def state_of(pid):
    """The letter that ps shows, or X for a process that is gone."""
    try:
        with open(f"/proc/{pid}/stat") as file:
            return file.read().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "X"


def is_waiting_for_recorder(pid):
    """The runtime blocks every signal while it waits."""
    with open(f"/proc/{pid}/status") as file:
        return "SigBlk:\tffff" in file.read() and state_of(pid) == "S"


def segments_of(pid):
    """The System V segments that this process created."""
    with open("/proc/sysvipc/shm") as file:
        return [line for line in file if line.split()[4] == str(pid)]


def open_calls(text):
    """The stacks that record lists, outermost call first."""
    return [re.findall(r"\[\d+\] (\S+)", part)[::-1] for part in text.split("was inside:")[1:]]


class Recording(subprocess.Popen):
    """`callsight record`, in a process group of its own that is killed if a test fails."""

    def __init__(self, *arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        super().__init__([CALLSIGHT, "record", *map(str, arguments)], text=True,
                         start_new_session=True, **{**pipes, **options})

    def __exit__(self, kind, *rest):
        if kind:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        super().__exit__(kind, *rest)

    def ready(self):
        """Waits for a step that prints "ready", and returns the pid of its process."""
        word, pid = read_line(self.stdout).split()
        assert word == "ready"
        return int(pid)

    def go_on(self):
        self.stdin.write("\n")
        self.stdin.flush()

    def stall(self):
        self.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(self.pid) == "T")

    def finish(self, status=0):
        out, err = self.communicate(timeout=PATIENCE)
        assert self.returncode == status, err
        return out, err
