"""Starts the programs of tests/programs/running, and the commands that look into them."""
import collections
import csv
import fcntl
import functools
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import CALLSIGHT, PROGRAMS, ROOT, callsight, need, run
from waiting import wait_until

SCENES = PROGRAMS / "running"
RUNTIMES = ROOT / "build" / "runtimes"
PYTHON = "/usr/bin/python3"  # Debian's has probes

# The last two are built from Debian's source by `./dev test --full`.
LANGUAGES = ["java", "perl", "php", "python", "ruby", "tcl",
             pytest.param("perl-probes", marks=pytest.mark.slow),
             pytest.param("tcl-probes", marks=pytest.mark.slow)]


def only(*names):
    return [each for each in LANGUAGES if getattr(each, "values", [each])[0] in names]


@functools.cache
def need_bpf():
    """Skips where the machine forbids BPF. Any other refusal is ours, and fails the tests."""
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines()
                  if line.startswith("Cap"))
    if not int(status["CapEff"], 16) >> 21 & 1:
        pytest.skip("BPF takes CAP_SYS_ADMIN, which this user lacks")
    if not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("this kernel has no BTF")
    if "Operation not permitted" in callsight("doctor", "/bin/true").stdout:
        pytest.skip("this machine forbids bpf(2)")


def built(path):
    if not (RUNTIMES / path).exists():
        pytest.skip(f"build/runtimes/{path} is missing; ./dev test --full builds it")
    return RUNTIMES / path


def java_classes(cache):
    folder = cache / "java"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "Scenes.class").exists():
            run(need("/usr/bin/javac"), "-encoding", "UTF-8", "-d", folder, SCENES / "Scenes.java")
    return folder


class Child:
    """A process that is killed when the test ends. Its stderr goes to a file."""

    def __init__(self, command, env=None, **options):
        self.errors = tempfile.TemporaryFile("w+", errors="surrogateescape")
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.errors,
                   **options}
        self.process = subprocess.Popen([str(word) for word in command], text=True,
                                        errors="surrogateescape", start_new_session=True,
                                        env={**os.environ, **(env or {})}, **options)
        self.pid = self.process.pid

    def stderr(self):
        return os.pread(self.errors.fileno(), 1 << 24, 0).decode(errors="surrogateescape")

    def line(self):
        return self.process.stdout.readline() or pytest.fail(f"it ended:\n{self.stderr()}")

    def end(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        with self.process, self.errors:
            pass


class Target(Child):
    def tell(self, line=""):
        """Returns the words of its answer."""
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()
        return self.line().split()

    def play(self, scene):
        """Returns the microseconds that the scene measured."""
        done, *taken = self.tell(scene)
        assert done == "done"
        return int(taken[0]) / 1000 if taken else None

    def wait_until_reading(self):
        wait_until(lambda: Path(f"/proc/{self.pid}/syscall").read_text().startswith("0 0x0 "))

    def leave(self):
        self.process.stdin.close()
        assert self.process.wait(timeout=60) == 0


class Tracer(Child):
    def wait_until_live(self):
        """Keeps what it has said by then as `opening`."""
        if any(word.startswith(("--attach", "--format")) for word in self.process.args):
            self.opening = self.wait_for_stderr("Ctrl-C to quit.\n")
            return
        self.opening = self.line()
        while not self.opening.endswith("Ctrl-C to quit.\n"):
            self.opening += self.line()

    def wait_for_stderr(self, text):
        while text not in self.stderr():
            try:
                self.process.wait(timeout=0.005)
                assert text in self.stderr(), self.stderr()
            except subprocess.TimeoutExpired:
                pass
        return self.stderr()

    def finish(self, how=signal.SIGINT):
        """Returns the rest of its output. With no signal, it must end by itself."""
        if how:
            self.process.send_signal(how)
        out = self.process.stdout.read() if self.process.stdout else None
        assert self.process.wait(timeout=120) == 0, self.stderr()
        return out

    def records(self, **options):
        return list(csv.DictReader(self.finish(**options).splitlines()))


Row = collections.namedtuple("Row", "count sum")
Step = collections.namedtuple("Step", "depth event name tid time")


def short(name):
    """A method's name without its class."""
    return name.rpartition(".")[2]


class Stage:
    def __init__(self, cache):
        need_bpf()
        self.cache = cache
        self.children = []

    def end(self):
        for child in reversed(self.children):
            child.end()

    def start(self, *command, **options):
        target = Target(command, **options)
        self.children.append(target)
        assert target.line() == "ready\n"
        return target

    def command_of(self, language):
        """The words and the environment that run the scenes with every switch on."""
        if language == "java":
            return [need("/usr/bin/java"), "-XX:+DTraceMethodProbes", "-XX:+UseSerialGC", "-cp",
                    java_classes(self.cache), "Scenes"], {}
        if language == "perl-probes":
            return [built("perl_with_probes/miniperl"), SCENES / "scenes.pl"], {}
        if language == "tcl-probes":
            return ([built("tcl_with_probes/unix/tclsh"), SCENES / "scenes.tcl"],
                    {"TCL_LIBRARY": built("tcl_with_probes/library")})
        program, *words = {
            "perl": ["/usr/bin/perl", SCENES / "scenes.pl", "with modules"],
            "php": ["/usr/bin/php", "-n", SCENES / "scenes.php"],
            "python": [PYTHON, "-S", SCENES / "scenes.py"],
            "ruby": ["/usr/bin/ruby", "--disable-gems", SCENES / "scenes.rb"],
            "tcl": ["/usr/bin/tclsh", SCENES / "scenes.tcl"],
        }[language]
        return [need(program), *words], {"USE_ZEND_DTRACE": "1"}

    def target(self, language, **env):
        command, switches = self.command_of(language)
        return self.start(*command, env={**switches, **env})

    def trace(self, *arguments, program=CALLSIGHT, **options):
        tracer = Tracer([program, *arguments], **options)
        self.children.append(tracer)
        tracer.wait_until_live()
        return tracer

    def tally(self, target, scene, *arguments, command="calls", key=short):
        """Plays a scene under `calls` or `objnew`. Keeps the tracer and the scene's time."""
        self.tracer = self.trace(command, "--format=csv", *arguments, target.pid)
        self.measured = target.play(scene)
        return rows_of(self.tracer, key)

    def flow(self, target, scene, *arguments):
        self.tracer = self.trace("flow", "--format=csv", *arguments, target.pid)
        target.play(scene)
        return steps_of(self.tracer)


def rows_of(tracer, key=short):
    rows = collections.defaultdict(lambda: Row(0, 0))
    for name, count, *total in (record.values() for record in tracer.records()):
        old = rows[key(name)]
        rows[key(name)] = Row(old.count + int(count), old.sum + float(total[0] if total else 0))
    return dict(rows)


def steps_of(tracer):
    return [Step(int(each["depth"]), each["event"], short(each["method"]), int(each["tid"]),
                 float(each["time_us"])) for each in tracer.records()]


def outline(steps, *names):
    """The steps of these methods, as flow indents them, starting from the least depth."""
    chosen = [step for step in steps if step.name in names]
    least = min(step.depth for step in chosen)
    arrows = {"entry": "->", "return": "<-", "unseen": "<?"}
    return [f"{'  ' * (step.depth - least)}{arrows[step.event]} {step.name}" for step in chosen]
