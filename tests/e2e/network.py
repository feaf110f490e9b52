"""Receivers, senders and network namespaces for tests, and the protocol written from its manual."""
import contextlib
import os
import re
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from harness import CALLSIGHT, counts, need, need_namespace, run
from waiting import PATIENCE, read_line, wait_until

GREET, GREET_TLS, PROCEED, REFUSE, HELLO, WELCOME, DATA, PING, STORED, END, DONE = range(201, 212)


class Process(subprocess.Popen):
    """Its messages go to a file, so that they can be read while it runs."""

    def __init__(self, command, log, **options):
        self.log = log
        with open(log, "w") as file:
            super().__init__([str(word) for word in command], stdin=subprocess.PIPE,
                             stdout=subprocess.PIPE, stderr=file, start_new_session=True, **options)

    @property
    def messages(self):
        return self.log.read_text()

    def wait_for(self, text, count=1):
        wait_until(lambda: self.messages.count(text) >= count or self.poll() is not None)
        assert self.messages.count(text) >= count, self.messages

    def call(self, count):
        """Has paced.c make so many calls, and waits until it has."""
        os.write(self.stdin.fileno(), b"%d\n" % count)
        assert read_line(self.stdout) == "done\n"

    def finish(self, status=0):
        self.stdin.close()
        assert self.wait(PATIENCE) == status, self.messages


class Lan:
    """Starts processes, and ends them all. `on` is the start of a command for a namespace."""

    def __init__(self, build, logs):
        self.paced = build("paced.c", "-pg")
        self.logs = logs
        self.processes = []

    def start(self, *command, **options):
        self.processes.append(Process(command, self.logs / str(len(self.processes)), **options))
        return self.processes[-1]

    def receiver(self, *options, on=(), port=0, directory="in", program=CALLSIGHT):
        receiver = self.start(*on, program, "recv", "-d", directory,
                              *([] if port is None else ["--port", port]), *options)
        receiver.wait_for("traces go to")
        receiver.port = int(re.search(r"listening on \S+:(\d+)", receiver.messages)[1])
        receiver.address = ["--host", "127.0.0.1", "--port", receiver.port]
        return receiver

    def sender(self, *options, on=(), **more):
        """Records paced.c, with values."""
        return self.start(*on, CALLSIGHT, "record", "-A", "work@arg1", *options, self.paced, **more)

    def machine(self, beside=None):
        """A network namespace, as the start of a command."""
        unshare = [*beside, "unshare", "--net"] if beside else need_namespace("--net")
        holder = self.start(*unshare, "sh", "-c", f"{ip()} link set lo up && echo && exec cat")
        read_line(holder.stdout)
        user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        return [need("nsenter"), *user, "--net", "--target", str(holder.pid)]

    def two_machines(self):
        """They are 10.0.0.1 and fd00::1, and 10.0.0.2 and fd00::2, on a device named wire."""
        one = self.machine()
        other = self.machine(beside=one)
        if run(*one, ip(), "link", "add", "wire", "type", "veth", "peer", "name", "wire", "netns",
               other[-1], status=None).returncode:
            pytest.skip("this machine's kernel has no veth devices")
        for host, machine in enumerate((one, other), 1):
            run(*machine, ip(), "address", "add", f"10.0.0.{host}/24", "dev", "wire")
            run(*machine, ip(), "address", "add", f"fd00::{host}/64", "dev", "wire", "nodad")
            run(*machine, ip(), "link", "set", "wire", "up")
        return one, other

    def end(self):
        for process in self.processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            with contextlib.suppress(BrokenPipeError), process:
                pass


def ip():
    return need("/usr/sbin/ip" if os.path.exists("/usr/sbin/ip") else "ip")


def calls_in(trace):
    """How many calls of work() have arrived."""
    return counts("-d", trace).get("work", 0) if size_of(Path(trace) / "events") else 0


def size_of(path):
    return path.stat().st_size if path.exists() else 0


def room_taken(directory):
    total = 0
    with contextlib.suppress(FileNotFoundError):
        for path in Path(directory).iterdir():
            total += path.stat().st_blocks * 512
    return total


def message(kind, body=b""):
    return struct.pack(">HHI", 0xface, kind, len(body)) + body


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def hello(name, identity=b"i" * 16, resumes=False, version=1):
    return message(HELLO, number(version) + identity + number(resumes) + name + b"\0")


def data(file, offset, contents, unpacked=0):
    return message(DATA, number(file) + number(offset) + number(unpacked) + contents)


def uftrace_file(name, contents):
    return message(106, struct.pack(">I", len(name)) + name + contents)


class Peer(socket.socket):
    """A sender that says whatever a test wants, to a receiver that the test started."""

    def __init__(self, receiver):
        super().__init__()
        self.settimeout(PATIENCE)
        self.connect(("127.0.0.1", receiver.port))

    def take(self, size):
        taken = b""
        with contextlib.suppress(ConnectionResetError):
            while len(taken) < size and (more := self.recv(size - len(taken))):
                taken += more
        return taken

    def ask(self, question=b""):
        """The type and body of the answer, or (None, None) if the receiver hangs up."""
        with contextlib.suppress(ConnectionError):
            self.sendall(question)
        head = self.take(8)
        if not head:
            return None, None
        _, kind, length = struct.unpack(">HHI", head)
        return kind, self.take(length)

    def greet(self, *arguments, **options):
        assert self.ask(message(GREET)) == (PROCEED, b"")
        return self.ask(hello(*arguments, **options))
