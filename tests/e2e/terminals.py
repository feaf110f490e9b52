"""Runs callsight on a bare pseudo-terminal, or on a screen that tmux keeps."""
import contextlib
import fcntl
import os
import pty
import re
import select
import shlex
import signal
import subprocess
import termios
import time

from harness import CALLSIGHT, need, run

STYLE = re.compile(r"\033\[([\d;]*)m")


class Terminal:
    def __init__(self, keyboard, process):
        self.keyboard, self.process, self.text = keyboard, process, ""

    def read(self, until=None):
        """All that has been shown, once it holds `until` or the command has ended."""
        while until is None or until not in self.text:
            assert select.select([self.keyboard], [], [], 60)[0], self.text[-1000:]
            try:
                self.text += os.read(self.keyboard, 1 << 16).decode()
            except OSError:
                break
        return self.text.replace("\r\n", "\n")

    def type(self, keys):
        os.write(self.keyboard, keys.encode())


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextlib.contextmanager
def on_terminal(*arguments, stdout=None, status=0, **variables):
    keyboard, screen = pty.openpty()
    with subprocess.Popen([CALLSIGHT, *map(str, arguments)], stdin=screen, stdout=stdout or screen,
                          stderr=screen, env={**os.environ, "TERM": "xterm", **variables},
                          start_new_session=True, preexec_fn=take_terminal) as process:
        os.close(screen)
        try:
            yield Terminal(keyboard, process)
            assert process.wait(60) == status
        finally:
            process.kill()
            os.close(keyboard)


def shown(*arguments, **options):
    with on_terminal(*arguments, **options) as terminal:
        return terminal.read()


class Screen:
    def __init__(self, socket):
        self.socket = socket

    def tmux(self, *words, **options):
        server = "-u", "-f", "/dev/null", "-S", self.socket
        return run(need("tmux"), *server, *words, **options).stdout

    def open(self, *arguments, size=(100, 30), **variables):
        settings = [f"{name}={value}" for name, value in {"LC_ALL": "C.UTF-8", **variables}.items()]
        command = shlex.join(map(str, ["env", *settings, CALLSIGHT, "tui", *arguments]))
        self.tmux("new", "-d", "-x", size[0], "-y", size[1], "sh", "-c",
                  f"{command}; echo ended with $?; read line")
        return self

    def lines(self):
        return [line.rstrip() for line in self.tmux("capture-pane", "-p").splitlines()]

    def cursor(self):
        """The line, between the heading and the status, that begins in inverse video."""
        inverted, found = False, []
        for line in self.tmux("capture-pane", "-p", "-e", "-N").splitlines():
            first, *rest = STYLE.split(line)
            states = [inverted] * bool(first)
            for codes, text in zip(rest[::2], rest[1::2]):
                for code in codes.split(";"):
                    inverted = code == "7" or (inverted and code not in ("", "0", "27"))
                states += [inverted] * bool(text)
            found.append(STYLE.sub("", line).rstrip() if states and states[0] else "")
        return "".join(found[1:-1])

    def expect(self, read, wanted):
        """Waits until `wanted` is what `read` gives, or for a pattern, is found in it."""
        deadline = time.monotonic() + 20
        while True:
            shown = read()
            if re.search(wanted, shown, re.M) if isinstance(wanted, str) else shown == wanted:
                return self
            assert time.monotonic() < deadline, f"{wanted!r} is not {shown!r} in:\n" + self.text()
            time.sleep(0.01)

    def text(self):
        return "\n".join(self.lines())

    def press(self, keys):
        self.tmux("send-keys", *keys.split())
        return self

    def shows(self, pattern):
        return self.expect(self.text, pattern)

    def is_on(self, pattern):
        return self.expect(self.cursor, pattern)

    def lists(self, wanted, after=" :"):
        """The lines between the heading and the status, from a mark on."""
        return self.expect(
            lambda: [line.split(after, 1)[-1] for line in self.lines()[1:-1] if line], wanted)
