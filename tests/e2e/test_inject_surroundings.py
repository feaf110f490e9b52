"""Attaching as and to other users, across namespaces, and where it has to be refused."""
import os
import shutil
import signal
import socket
from pathlib import Path

import pytest

from harness import CALLSIGHT, NOBODY, PROGRAMS, callsight, counts, need, need_root, run
from injected import changed_code, children, mappings
from kernel_lab import boot
from running import built
from waiting import read_line, wait_until

SHMAT, MOUNT = 30, 165


@pytest.fixture
def program(build):
    return build("attach/servant.c", "-O2", "-pthread")


def check_recording(scene, servant, pid=None, *options, **settings):
    for calls in 5, 3:
        recorder = scene.attach(pid or servant.pid, "-P", ".", *options, **settings)
        servant("work", calls)
        servant("thread", calls)
        assert "warning" not in recorder.stop().said
        assert counts()["leaf"] == 4 * calls
    servant.finish()


def check_refusal(servant, reason, *launcher, program=CALLSIGHT, **settings):
    before = list(mappings(servant.pid))
    result = run(*launcher, program, "record", "-d", "refused", "--attach", servant.pid, "-P", ".",
                 status=1, **settings)
    assert reason in result.stderr
    assert list(mappings(servant.pid)) == before and not Path("refused").exists()
    servant("work", 1)


def test_an_ordinary_user(scene, public):
    check_recording(scene, scene.servant("./servant", **NOBODY), program="./callsight", **NOBODY)


def test_root_and_the_process_of_another_user(scene, public):
    check_recording(scene, scene.servant("./servant", **NOBODY))


def test_an_ordinary_user_and_a_process_of_root(scene, public):
    check_refusal(scene.servant("./servant"), "which is user 0's", program="./callsight", **NOBODY)


def need_namespaces(*options, **settings):
    if run(need("unshare"), *options, "true", status=None, **settings).returncode:
        pytest.skip(f"this machine forbids unshare {' '.join(options)}")


@pytest.mark.parametrize("user", [{}, NOBODY], ids=["root", "rootless"])
def test_a_container(scene, public, user):
    """Its program is in a file system of its own, which hides callsight's files."""
    options = ["--pid", "--fork", "--mount-proc", "--ipc", "--net", *(["-r"] if user else [])]
    need_namespaces(*options, **user)
    script = f"exec 3<servant; mount -t tmpfs none {public}; cd {public}; cat <&3 >inner; " \
             "chmod +x inner; exec ./inner"
    servant = scene.servant("unshare", *options, "sh", "-c", script, **user)
    check_recording(scene, servant, children(servant.pid)[0], program="./callsight", **user)


@pytest.mark.parametrize("command, options", [
    (["./servant"], ["-P", "."]), (["/usr/bin/python3", "servant.py"], [])], ids=["c", "python"])
def test_an_ipc_namespace_that_we_may_not_enter(scene, public, command, options):
    need_namespaces("--ipc")
    shutil.copy(PROGRAMS / "attach/servant.py", ".")
    servant = scene.servant("unshare", "--ipc", "setpriv", "--reuid=65534", "--regid=65534",
                            "--clear-groups", *command)
    descriptors = os.listdir(f"/proc/{servant.pid}/fd")
    for calls in 4, 6:
        recorder = scene.attach(servant.pid, *options, program="./callsight", **NOBODY)
        servant("work", calls)
        assert os.listdir(f"/proc/{servant.pid}/fd") == descriptors
        if calls == 4:
            recorder.stop()
            assert not any("callsight-pool" in path for *_, path in mappings(servant.pid))
        else:
            servant.finish()
            recorder.wait()
        leaves = sum(count for name, count in counts().items() if name.endswith("leaf"))
        assert leaves == calls * (2 if options else 1)


def test_children_in_a_container_get_their_code_back(scene, program):
    options = ["--pid", "--fork", "--mount-proc"]
    need_namespaces(*options)
    servant = scene.servant("unshare", *options, program)
    pid, = children(servant.pid)
    recorder = scene.attach(pid, "-P", ".")
    servant("fork", 2)
    recorder.stop()
    assert counts()["leaf"] == 4 and not changed_code(*children(pid))
    servant("reap")


def test_a_program_that_was_replaced(scene, program):
    servant = scene.servant(shutil.copy(program, "./old"))
    os.rename(shutil.copy("/bin/true", "new"), "old")
    check_recording(scene, servant)


def test_without_restartable_sequences_of_glibc(scene, program):
    check_recording(scene, scene.servant(
        program, env={**os.environ, "GLIBC_TUNABLES": "glibc.pthread.rseq=0"}))


def test_another_tracer(scene, program):
    servant = scene.servant(program)
    tracer = scene.recorder(need("strace"), "-o", "/dev/null", "-p", servant.pid)
    assert "attached" in read_line(tracer.process.stderr)
    check_refusal(servant, f"already has a tracer, process {tracer.process.pid}")


def test_another_recorder(scene, program):
    servant = scene.servant(program)
    recorder = scene.attach(servant.pid, "-P", ".")
    check_refusal(servant, "is already being recorded")
    recorder.stop()
    assert counts()["leaf"] == 2


def test_recorders_that_come_at_once(scene, program):
    servant = scene.servant(program)
    names = [f"trace{number}" for number in range(6)]
    recorders = [scene.recorder(CALLSIGHT, "record", "-d", name, "--attach", servant.pid, "-P", ".")
                 for name in names]
    said = [read_line(recorder.process.stderr) for recorder in recorders]
    assert sum("is already being recorded" in line for line in said) == 5, said
    for name, line in zip(names, said):
        assert os.path.exists(name) == line.startswith("Tracing")


def test_strict_seccomp(scene, build):
    check_refusal(scene.servant(build("attach/sandbox.c"), "strict"), "seccomp's strict mode")


def test_a_filter_that_would_kill(scene, build, program):
    need_root()
    check_refusal(scene.servant(build("attach/sandbox.c"), SHMAT, program),
                  "may refuse shmat()")


def test_a_filter_that_allows_us(scene, build, program):
    need_root()
    check_recording(scene, scene.servant(build("attach/sandbox.c"), MOUNT, program))


def test_a_filter_that_cannot_be_read(scene, build, public):
    shutil.copy(build("attach/sandbox.c"), ".")
    servant = scene.servant("./sandbox", MOUNT, "./servant", **NOBODY)
    check_refusal(servant, "has a seccomp filter", program="./callsight", **NOBODY)


GUEST_SCRIPT = """
cp callsight libcallsight*.so static /tmp; cd /tmp; chmod 1777 .; mkdir -m 777 out; mkfifo -m 666 in
nobody="/usr/bin/setpriv --reuid=65534 --regid=65534 --clear-groups"
attach() {
    log=/shared/$1; shift
    "$@" ./callsight record -d out/trace --attach $target -P . --duration 1ms 2>$log
}
$nobody cat <in >/dev/null & target=$!
exec 3>in
sleep 1
for scope in 0 1 2 3; do
    echo $scope >/proc/sys/kernel/yama/ptrace_scope
    rm -rf out/*; attach user$scope $nobody
    rm -rf out/*; attach root$scope
    rm -rf out/*; echo work 3 | $nobody ./callsight -F leaf -P leaf ./static \\
        >/shared/static$scope 2>&1
done
kill -0 $target && echo alive >/shared/end
"""


@pytest.mark.slow
def test_yama_in_a_guest(build):
    kernel = built("older_kernel")
    for path in CALLSIGHT, *CALLSIGHT.parent.glob("libcallsight*.so"):
        shutil.copy(path, ".")
    shutil.copy(build("attach/servant.c", "-O2", "-pthread", "-static"), "static")
    Path("run").write_text(GUEST_SCRIPT)
    boot(kernel)
    assert Path("end").exists()
    for scope in range(4):
        for log, is_allowed in (f"user{scope}", scope == 0), (f"root{scope}", scope < 3):
            said = Path(log).read_text()
            assert ("Tracing" if is_allowed else f"ptrace_scope is {scope}") in said, log
        said = Path(f"static{scope}").read_text()
        assert said.count("leaf()") == 6 if scope < 2 else "cannot use ptrace" in said, said


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.slow
def test_redis_under_load(scene):
    def ask(*words):
        return run(need("redis-cli"), "-p", port, *words, status=None).stdout.strip()

    port = free_port()
    server = scene.recorder(need("redis-server"), "--bind", "127.0.0.1", "--port", port,
                            "--save", "", "--logfile", "log").process
    wait_until(lambda: ask("ping") == "PONG")
    load = scene.recorder(need("redis-benchmark"), "-p", port, "-t", "set,get,lpush,lpop", "-l",
                          "-c", 8, "--csv", "-n", 50000).process
    for round in range(10):
        recorder = scene.attach(server.pid, "-P", ".", "--when-full=wait")
        for _ in range(3):
            ask("incr", "rounds")
        # It forks for this.
        ask("bgsave")
        recorder.stop()
        assert counts()["incrCommand"] == 3 and counts()["processCommand"] > 4
        # The unwinder stays hooked for the calls in flight.
        assert changed_code(server.pid) <= {"libgcc_s.so.1"}
    assert ask("get", "rounds") == "30" and load.poll() is None
    load.kill()
    server.send_signal(signal.SIGTERM)
    assert server.wait(60) == 0


def test_a_process_that_was_launched_by_callsight(scene, program):
    servant = scene.servant(CALLSIGHT, "record", "-P", "leaf", program)
    pid, = children(servant.pid)
    result = callsight("record", "-d", "other", "--attach", pid, "-P", ".", status=1)
    assert "already being recorded" in result.stderr
    servant.finish()


def test_doctor(scene, build, program):
    def verdict(servant):
        said = callsight("doctor", servant.pid).stdout.split("\n\n", 1)[1]
        return said.split("--via=inject")[1].splitlines()[0].split(None, 1)

    servant = scene.servant(program)
    assert verdict(servant) == ["yes", f"attach with: callsight record --attach {servant.pid} -P ."]
    assert verdict(scene.servant(build("attach/sandbox.c"), "strict"))[0] == "no"
