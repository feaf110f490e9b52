"""The Java agent in a JVM that is already running, and that was started with no flags."""
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, callsight, counts, need, need_root, run
from java_programs import QUICK_START, RELEASES, Jdk
from running import Target, Tracer, built, need_bpf
from waiting import wait_until

FIB_10 = 177


class Machines:
    def __init__(self, jdk):
        self.jdk = jdk
        self.children = []

    def start(self, *options, command=None):
        """The JVM has run everything once, so that its classes are loaded."""
        target = Target(command or self.jdk.command("Service", options=options))
        self.children.append(target)
        target.tell("handle")
        target.places = target.tell("places")
        return target

    def trace(self, *arguments, program=BUILD / "callsight"):
        tracer = Tracer([*(program if isinstance(program, list) else [program]), *arguments])
        self.children.append(tracer)
        tracer.wait_until_live()
        return tracer

    def count_one_request(self, target, pid=None, **options):
        tracer = self.trace("calls", "--format=csv", pid or target.pid, **options)
        target.tell("handle")
        rows = {row["method"]: int(row["calls"]) for row in tracer.records()}
        assert (rows["shop.Service$Till.handle"], rows["shop.Service$Till.fib"]) == (1, FIB_10)
        assert "the Java agent" in tracer.stderr()
        assert target.tell("places") == target.places


@pytest.fixture
def machines(build, request):
    machines = Machines(Jdk(build.cache, getattr(request, "param", None)))
    yield machines
    for child in machines.children:
        child.end()
        # A killed JVM leaves its socket, which would block another user's that got its pid.
        if isinstance(child, Target):
            Path(f"/tmp/.java_pid{child.pid}").unlink(missing_ok=True)


@pytest.mark.parametrize("machines", RELEASES, indirect=True)
def test_attaching_twice_counts_exactly_and_restores_the_classes(machines):
    target = machines.start()
    machines.count_one_request(target)

    tracer = machines.trace("record", f"--attach={target.pid}", "-F", "shop.Service.Till.handle")
    assert target.tell("places") != target.places
    for request in ("fib", "handle", "fib", "handle"):
        target.tell(request)
    tracer.finish()
    assert counts() == {"shop.Service$Till.handle": 2, "shop.Service$Till.fib": 2 * FIB_10}
    assert target.tell("places") == target.places
    assert not Path(f"/tmp/.attach_pid{target.pid}").exists()
    target.leave()
    # From Java 21 on, the JVM says that it has been given an agent.
    assert [line for line in target.stderr().splitlines() if not line.startswith("WARNING")] == []


def test_flow_under_its_name_in_bcc(machines):
    target = machines.start()
    flow = machines.trace("-M", "handle", target.pid, program=BUILD / "compat" / "javaflow")
    target.tell("handle")
    assert [line.split()[-2:] for line in flow.finish().splitlines()[-2:]] == [
        ["->", "shop.Service$Till.handle"], ["<-", "shop.Service$Till.handle"]]


@pytest.mark.parametrize("machines", RELEASES, indirect=True)
@pytest.mark.parametrize("collector", ["Serial", pytest.param("G1", marks=pytest.mark.slow)])
def test_objects_are_counted_from_the_first(machines, collector):
    target = machines.start("-XX:-UseSerialGC", f"-XX:+Use{collector}GC")
    for _ in range(2):
        tracer = machines.trace("--format=csv", target.pid, program=BUILD / "compat" / "javaobjnew")
        target.tell("allocate")
        rows = {row["type"]: (int(row["allocs"]), int(row["bytes"])) for row in tracer.records()}
        assert (rows["shop.Service$Order"], rows["double[]"]) == ((1000, 32000), (1000, 816000))
        assert rows.get("byte[]", (0, 0))[1] < 16384  # none of the agent's own
        assert target.tell("places") == target.places


def test_system_calls_still_come_from_probes(machines):
    need_bpf()
    target = machines.start()
    tracer = machines.trace("-S", "--format=csv", target.pid,
                            program=BUILD / "compat" / "javacalls")
    target.tell("fib")
    assert {row["method"]: row["calls"] for row in tracer.records()}["write"] == "1"
    assert "-XX:+DTraceMethodProbes" in tracer.stderr()


def test_only_the_selected_class_is_touched(machines):
    target = machines.start()
    machines.trace("record", f"--attach={target.pid}", "-F", "Till.place", "-D", "1")
    _, till, shelf = target.tell("places")
    assert till != target.places[1] and shelf == target.places[2]


def test_a_loop_that_never_returns_is_spared_or_named(machines):
    target = machines.start()
    untouched = target.tell("spin")
    tracer = machines.trace("objnew", target.pid)
    assert target.tell("spin") == untouched and target.tell("places") != target.places
    tracer.finish()
    assert "is slow" not in tracer.stderr()

    tracer = machines.trace("calls", target.pid)
    tracer.finish()
    assert "shop.Service$Spinner.run was running when its class was rewritten" in tracer.stderr()


@pytest.mark.parametrize("with_helper", [False, True], ids=["recorder", "helper too"])
def test_the_classes_are_restored_when_the_recorder_is_killed(machines, with_helper):
    target = machines.start()
    tracer = machines.trace("record", f"--attach={target.pid}")
    assert target.tell("places") != target.places
    helpers = Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children").read_text().split()
    tracer.process.send_signal(signal.SIGSTOP)
    for helper in helpers if with_helper else []:
        os.kill(int(helper), signal.SIGKILL)
    tracer.process.kill()
    wait_until(lambda: target.tell("places") == target.places)
    machines.count_one_request(target)


def test_the_end_of_the_jvm_ends_the_recording(machines):
    target = machines.start()
    tracer = machines.trace("record", f"--attach={target.pid}")
    second = callsight("record", "-d", "second", f"--attach={target.pid}", status=1)
    assert "already being recorded" in second.stderr
    target.tell("fib")
    target.leave()
    tracer.finish(how=None)
    assert counts()["shop.Service$Till.fib"] == FIB_10


@pytest.mark.parametrize("option", ["-XX:+DisableAttachMechanism",
                                    "-XX:-EnableDynamicAgentLoading"])
def test_a_jvm_that_takes_no_agents_gets_no_signal(machines, option):
    Path("options").write_text(option)
    target = machines.start("@options")
    assert option in callsight("calls", target.pid, status=1).stderr
    assert option in callsight("doctor", target.pid).stdout
    assert target.tell("fib") == ["done"]  # and no thread dump


def test_a_jvm_without_signal_handlers_gets_no_signal(machines):
    target = machines.start("-Xrs")
    machines.count_one_request(target)
    Path(f"/tmp/.java_pid{target.pid}").unlink()
    assert "-Xrs" in callsight("calls", target.pid, status=1).stderr
    assert target.tell("fib") == ["done"]


def test_a_jvm_that_is_still_starting_gets_no_signal(machines):
    target = Target(machines.jdk.command("Service", options=[
        "-XX:+UnlockDiagnosticVMOptions", "-XX:+PauseAtStartup", "-XX:PauseAtStartupFile=paused"]))
    machines.children.append(target)
    wait_until(Path("paused").exists)
    assert "still starting" in callsight("calls", target.pid, status=1).stderr
    Path("paused").unlink()
    assert target.tell("fib") == ["done"]


def test_probes_are_the_default_where_they_work(machines):
    need_bpf()
    target = machines.start("-XX:+DTraceMethodProbes")
    for options, is_agent in (([], False), (["--via=inject"], True)):
        tracer = machines.trace("calls", "--format=csv", *options, target.pid)
        target.tell("fib")
        assert [int(row["calls"]) for row in tracer.records()
                if row["method"].endswith("Till.fib")] == [FIB_10]
        assert ("the Java agent" in tracer.stderr()) == is_agent


def test_another_user_needs_no_root_and_root_needs_no_readable_files(machines):
    need_root()
    as_nobody = [need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]
    with tempfile.TemporaryDirectory() as shared:
        os.chmod(shared, 0o755)
        shutil.copytree(machines.jdk.classes() / "shop", Path(shared, "shop"))
        for name in ("callsight", "libcallsight-languages.so"):
            shutil.copy(BUILD / name, shared)
        java = [*as_nobody, machines.jdk.java, *QUICK_START, "-cp", shared, "shop.Service"]
        machines.count_one_request(machines.start(command=java),
                                   program=[*as_nobody, Path(shared, "callsight")])

        os.chmod(Path(shared, "libcallsight-languages.so"), 0o700)
        target = machines.start(command=java)
        for _ in range(2):
            machines.count_one_request(target, program=Path(shared, "callsight"))


def test_a_jvm_in_a_container(machines):
    need_root()
    enter = [need("unshare"), "--mount", "--pid", "--ipc", "--fork", "--kill-child", "--mount-proc"]
    if run(*enter, "true", status=None).returncode:
        pytest.skip("this machine forbids new namespaces")
    shutil.copytree(machines.jdk.classes() / "shop", "shop")
    hide_our_files = ('mount -t tmpfs none "$0" && mount -t tmpfs none /tmp && cp -r shop /tmp && '
                      'cd / && exec "$@"')
    target = machines.start(command=[*enter, "sh", "-c", hide_our_files, BUILD, machines.jdk.java,
                                     *QUICK_START, "-cp", "/tmp", "shop.Service"])
    inner = int(Path(f"/proc/{target.pid}/task/{target.pid}/children").read_text())
    machines.count_one_request(target, inner)
    assert not list(Path(f"/proc/{inner}/root/tmp").glob("*callsight*"))


@pytest.mark.slow
def test_java_8_is_refused_by_name(machines):
    Path("Waiter.java").write_text(
        "class Waiter { public static void main(String[] words) throws Exception {"
        'System.out.println("ready"); System.in.read(); } }')
    machines.jdk.compile(".", "--release", "8", "Waiter.java")
    target = Target([built("jdk8/bin/java"), "Waiter"])
    machines.children.append(target)
    assert target.line() == "ready\n"
    assert "older than 11" in callsight("calls", "--via=inject", target.pid, status=1).stderr
