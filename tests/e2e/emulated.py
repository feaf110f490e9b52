"""An AArch64 machine under QEMU, which runs the programs and their recorder.

Programs are compiled here, and their traces are read here, by the build for this machine. The guest
has the checkout and the tests' directories at the same paths, and takes one script at a time.
"""
import os
import select
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import CALLSIGHT, ROOT, Compiler, need
from running import built

CROSS_BUILD = ROOT / "build" / "aarch64"
EM_AARCH64 = b"\xb7\0"
SLOWER = 10
FINISHED = b"job finished"
# The architecture's own cipher for pointer authentication is slow to emulate.
EVERY_EXTENSION = "max,pauth-impdef=on,sve256=on"

START = """
cp -a /bin /busybox; export PATH=/usr/bin:/busybox
rm -r /bin; ln -s usr/bin /bin
mkdir -p {root} {work} /dev/shm /dev/pts; ln -s /proc/self/fd /dev/fd
mount -t 9p -o trans=virtio,version=9p2000.L,cache=loose,msize=512000 root {root}
mount -t 9p -o trans=virtio,version=9p2000.L,cache=mmap,msize=512000 work {work}
mount -t tracefs none /sys/kernel/tracing; mount -t devpts none /dev/pts
ip link set lo up
while echo {finished}; read job; do /usr/bin/dash "$job"; done
"""


def is_for_guest(word):
    try:
        with open(word, "rb") as file:
            head = file.read(20)
    except OSError:
        return False
    return head.startswith(b"\x7fELF") and head[18:] == EM_AARCH64


class CrossCompiler(Compiler):
    def __call__(self, source, *flags, cc="gcc", name=None):
        headers = ["-idirafter", built("aarch64_root") / "usr/include/aarch64-linux-gnu"]
        if cc == "clang":
            return super().__call__(source, "--target=aarch64-linux-gnu", *flags, cc=cc, name=name)
        return super().__call__(source, *headers, *flags, cc="aarch64-linux-gnu-gcc", name=name)


class Machine:
    # QEMU translates code anew for each address that it runs at.
    is_randomized = False

    def __init__(self, kernel, cpu, work):
        if not (CROSS_BUILD / "callsight").exists():
            pytest.skip("build/aarch64 is missing; ./dev build --aarch64 makes it")
        system, self.folder = built("aarch64_root"), Path(tempfile.mkdtemp(dir=work))
        (self.folder / "run").write_text(START.format(
            root=shlex.quote(str(ROOT)), work=shlex.quote(str(work)), finished=FINISHED.decode()))
        shares = {"usr": f"{system}/usr,readonly=on", "etc": f"{system}/etc,readonly=on",
                  "root": f"{ROOT},readonly=on", "shared": self.folder, "work": work}
        self.qemu = subprocess.Popen([
            need("qemu-system-aarch64"), "-machine", "virt", "-smp", "2", "-m", "2048",
            "-cpu", cpu, "-display", "none", "-serial", "stdio", "-no-reboot", "-nic", "none",
            "-kernel", built(kernel) / "vmlinuz", "-initrd", built(kernel) / "initrd",
            "-append", "console=ttyAMA0 quiet panic=1 mitigations=off cryptomgr.notests",
            *(word for tag, path in shares.items()
              for word in ("-virtfs", f"local,mount_tag={tag},security_model=none,path={path}")),
        ], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True)
        self.wait(300)

    def end(self):
        self.qemu.kill()
        self.qemu.communicate()

    def wait(self, timeout):
        console = b""
        while FINISHED not in console:
            more = select.select([self.qemu.stdout], [], [], timeout)[0] and \
                self.qemu.stdout.read(4096)
            if not more:
                self.end()
                pytest.fail(f"the guest has stopped:\n{console.decode(errors='replace')}")
            console += more

    def run(self, words, env=None, cwd=".", timeout=60, **unused):
        """As harness.run(). gprof's timer is blocked: see guest.block_profiling_timer()."""
        settings = {"CALLSIGHT_NO_EVENT": os.environ.get("CALLSIGHT_NO_EVENT"),
                    "ASAN_OPTIONS": "detect_leaks=0",  # that search takes a minute here
                    **(env or {})}
        command = ["timeout", "-sKILL", str(timeout * SLOWER), "env", "--block-signal=PROF",
                   *(f"{name}={value}" for name, value in settings.items() if value is not None),
                   *(str(word).replace(str(CALLSIGHT), str(CROSS_BUILD / "callsight"))
                     for word in words)]
        out, err, status, job = (self.folder / name for name in ("out", "err", "status", "job"))
        job.write_text(f"echo {2 * self.is_randomized} >/proc/sys/kernel/randomize_va_space\n"
                       f"cd {shlex.quote(str(Path(cwd).resolve()))}\n"
                       # The pipe makes it wait for a daemon too.
                       f"{{ ({shlex.join(command)}) </dev/null 2>{err}; echo $? >{status}; }}"
                       f" | cat >{out}\n")
        self.qemu.stdin.write(f"{job}\n".encode())
        self.wait(timeout * SLOWER + 60)
        out, err = (file.read_text(errors="surrogateescape") for file in (out, err))
        code = int(status.read_text())
        if code > 128 and str(words[0]) != str(CALLSIGHT):
            code = 128 - code
        return subprocess.CompletedProcess(words, code, out, err)

    def take(self, words, **settings):
        """Runs a program of the guest's, or callsight on one. Gives None for anything else."""
        is_ours = is_for_guest(words[0]) or (words[0] == str(CALLSIGHT) and
                                             any(map(is_for_guest, words)))
        return self.run(words, **settings) if is_ours else None
