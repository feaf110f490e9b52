"""record --host and recv, as their users run them."""
import os
import shlex
import signal
import stat
from pathlib import Path

import pytest

from harness import (AS_UFTRACE, CALLSIGHT, as_uftrace, callsight, counts, graph, need,
                     need_namespace, run)
from network import calls_in, ip, room_taken, size_of
from waiting import read_line, wait_until

WINDOW = 8 << 20
# Of paced.c, for a trace of over twice the window.
MANY = 2_500_000


def assert_whole(trace, calls):
    assert callsight("report", "-d", trace).stderr == ""
    assert calls_in(trace) == calls


def deliver(sender, on=(), status=0):
    """Runs the command that a sender printed."""
    command = shlex.split(sender.messages.partition("to deliver it: ")[2])
    assert command[0] == "callsight", sender.messages
    return run(*on, CALLSIGHT, *command[1:], status=status)


def write_token(name, text="a token that is long enough\n"):
    Path(name).write_text(text)
    return ["--token-file", name]


def test_trace_arrives_whole_and_compressed(lan, orchard):
    receiver = lan.receiver()
    assert callsight("record", *receiver.address, orchard, 20000, "busy").stderr == ""
    assert os.listdir() == ["in"]
    callsight("record", orchard, 20000, "busy")
    assert counts("-d", "in/callsight.data") == counts()
    assert graph("-d", "in/callsight.data", "-D", "1") == graph("-D", "1")
    assert callsight("report", "-d", "in/callsight.data").stderr == ""
    assert size_of(Path("in/callsight.data/events")) < size_of(Path("callsight.data/events")) / 2
    modes = {stat.S_IMODE(path.stat().st_mode) for path in Path("in").rglob("*")}
    assert modes == {0o700, 0o600}


def test_default_is_port_8090_of_both_loopbacks(lan, orchard):
    here, there = lan.two_machines()
    receiver = lan.receiver(on=here, port=None)
    assert "listening on 127.0.0.1:8090 and [::1]:8090" in receiver.messages
    receiver.wait_for("--listen")
    for number, host in enumerate(["127.0.0.1", "::1", "[::1]", "[::1]:8090", "localhost:8090"]):
        run(*here, CALLSIGHT, "record", "--host", host, "-d", number, orchard)
        assert counts("-d", f"in/{number}")["pick"] == 4
    for host in ("10.0.0.1", "fd00::1"):
        refused = run(*there, CALLSIGHT, "record", "--host", host, "--force", "touch", "ran",
                      status=1)
        assert "Connection refused" in refused.stderr and "--listen" in refused.stderr
    assert os.listdir() == ["in"]
    assert "--port" in run(*here, CALLSIGHT, "recv", status=1).stderr


@pytest.mark.parametrize("listen, reached", [("all", ["10.0.0.1", "fd00::1"]),
                                             ("::", ["10.0.0.1", "fd00::1"]),
                                             ("10.0.0.1", ["10.0.0.1"]),
                                             ("fd00::1,127.0.0.1", ["fd00::1"])])
def test_listen_opens_it_to_other_machines(lan, orchard, listen, reached):
    here, there = lan.two_machines()
    lan.receiver("--listen", listen, on=here, port=None).wait_for("--token-file")
    for host in ("10.0.0.1", "fd00::1"):
        run(*there, CALLSIGHT, "record", "--host", host, orchard, status=int(host not in reached))
    assert len(os.listdir("in")) == len(reached)


def test_machine_without_ipv6(lan):
    here = lan.machine()
    run(*here, ip(), "address", "del", "::1/128", "dev", "lo")
    assert "listening on 127.0.0.1:8090;" in lan.receiver(on=here, port=None).messages
    assert "an address of this machine" in run(*here, CALLSIGHT, "recv", "--listen", "::1",
                                               status=1).stderr


def test_many_senders_with_one_name(lan):
    receiver = lan.receiver()
    senders = [lan.sender(*receiver.address) for _ in range(12)]
    for calls, sender in enumerate(senders, 1000):
        sender.call(calls)
    for calls, sender in enumerate(senders, 1000):
        sender.finish()
        name = sender.messages.partition("has the trace as ")[2].strip() or "callsight.data"
        assert_whole(f"in/{name}", calls)
    assert len(os.listdir("in")) == len(senders)


def test_trace_can_be_read_while_it_arrives(lan):
    sender = lan.sender(*lan.receiver().address)
    for total in (500, 1000):
        sender.call(500)
        wait_until(lambda: calls_in("in/callsight.data") == total)
    assert "damaged" not in callsight("report", "-d", "in/callsight.data").stderr
    sender.finish()
    assert_whole("in/callsight.data", 1000)


def test_replay_follows_an_arriving_trace(lan):
    sender = lan.sender(*lan.receiver().address)
    sender.call(1)
    wait_until(lambda: calls_in("in/callsight.data"))
    follower = lan.start(CALLSIGHT, "replay", "--follow", "-F", "work", "-f", "none", "-d",
                         "in/callsight.data")
    assert read_line(follower.stdout).startswith("work(1)")
    sender.call(1)
    assert read_line(follower.stdout).startswith("work(")
    sender.finish()
    follower.finish()
    assert follower.messages == ""


@pytest.mark.parametrize("protocol", ["callsight", "uftrace"])
def test_bounded_traces_are_sent_afterwards(lan, protocol):
    address = [*lan.receiver().address, "--protocol", protocol]
    assert "leave out --host" in callsight("record", *address, "--max-size=1M", lan.paced,
                                           status=2).stderr
    recorder = lan.sender("--max-size=1M", "-d", "bounded")
    recorder.call(400_000)
    recorder.finish()
    callsight("record", *address, "--send", "bounded")
    kept, received = (counts("-d", trace)["work"] for trace in ("bounded", "in/bounded"))
    # uftrace's format also counts a call that was open where the trace now begins.
    assert 0 < kept <= received <= kept + (protocol == "uftrace") < 400_000


def test_status_is_the_programs_own(lan):
    address = lan.receiver().address
    callsight("record", *address, "--force", "sh", "-c", "exit 7", status=7)
    assert "code: 7" in callsight("info", "-d", "in/callsight.data").stdout
    assert "cannot run" in callsight("record", *address, "./missing", status=1).stderr
    wait_until(lambda: os.listdir("in") == ["callsight.data"])


def test_other_ways_to_record(lan, orchard):
    receiver = lan.receiver(program=AS_UFTRACE)
    Path("count.py").write_text("def uftrace_entry(call): print(call['name'])\n")
    as_uftrace("record", *receiver.address, orchard)
    assert callsight(*receiver.address, "-d", "live", orchard).stdout == ""
    assert "pick" in callsight("record", *receiver.address, "-d", "scripted", "-S", "count.py",
                               orchard).stdout
    callsight("record", *receiver.address, "-d", "kept", "--keep-pid", orchard)
    receiver.wait_for("received kept")
    for name in ("uftrace.data", "live", "scripted", "kept"):
        assert counts("-d", f"in/{name}")["pick"] == 4


def test_program_inherits_nothing_of_the_link(lan):
    token = write_token("token")
    look = ["--force", "--no-libcall", "sh", "-c", "ls /proc/$$/fd; grep Sig[IB] /proc/self/status"]
    sent = callsight("record", *lan.receiver(*token).address, *token, *look).stdout
    assert sent == callsight("record", *look).stdout


def test_run_cmd_gets_the_name_only_in_its_environment(lan, orchard):
    command = "tr '\\0' ' ' </proc/$$/cmdline; echo;" \
              "echo $PWD $CALLSIGHT_SENDER $CALLSIGHT_TRACE;" \
              f"{CALLSIGHT} report -d $CALLSIGHT_TRACE 2>&1 | grep -c -e pick -e warning; exit 3"
    receiver = lan.receiver("--run-cmd", command)
    sent = callsight("record", *receiver.address, "-d", "../-rf $(touch x);é*", orchard)
    assert "has the trace as _rf___touch_x__é_" in sent.stderr
    lines = [read_line(receiver.stdout).strip() for _ in range(3)]
    assert lines == [f"sh -c {command}", f"{Path('in').resolve()} 127.0.0.1 _rf___touch_x__é_", "1"]
    receiver.wait_for("ended with status 3")
    assert os.listdir("in") == ["_rf___touch_x__é_"]


def test_signal_ends_the_receiver_after_its_commands(lan, orchard):
    os.mkfifo("gate")
    receiver = lan.receiver("--run-cmd", "echo; cat ../gate >../passed")
    callsight("record", *receiver.address, orchard)
    read_line(receiver.stdout)
    sender = lan.sender(*receiver.address, "-d", "cut")
    sender.call(1)
    wait_until(lambda: calls_in("in/cut"))
    receiver.terminate()
    receiver.wait_for("is incomplete")
    assert receiver.poll() is None
    Path("gate").write_text("text")
    receiver.finish()
    assert Path("passed").read_text() == "text"


def test_token(lan, orchard):
    token = write_token("token")
    receiver = lan.receiver(*token)
    for options, reason in [([], "hold its token"),
                            (write_token("wrong", "another token, just as long"), "same token")]:
        assert reason in callsight("record", *receiver.address, *options, orchard, status=1).stderr
    assert os.listdir("in") == []
    assert "has no token" in callsight("record", *lan.receiver().address, *token, orchard,
                                       status=1).stderr
    sender = lan.sender(*receiver.address, *write_token("copy", "a token that is long enough"))
    sender.call(300_000)
    sender.finish()
    assert_whole("in/callsight.data", 300_000)


def test_openssl_is_loaded_only_for_a_token():
    assert "libssl" not in run("ldd", CALLSIGHT).stdout


@pytest.mark.parametrize("line, status, words", [
    ("recv --token-file missing", 1, "/dev/urandom"),
    ("recv --token-file /dev/null", 1, "is empty"),
    ("recv --port 65536", 2, "65535"),
    ("recv --listen ,", 2, "names no address"),
    ("recv --port 0 -d /dev/null/in", 1, "cannot store traces"),
    ("recv --idle-timeout 0", 2, "60s"),
    ("recv --host x", 2, "no use for --host"),
    ("recv stray", 2, "-d stray"),
    ("record --port 1 true", 2, "add --host"),
    ("record --send x", 2, "add --host"),
    ("record --host '' true", 2, "is empty"),
    ("record --host 127.0.0.1 --port 0 true", 2, "only for recv"),
    ("record --host 127.0.0.1:http true", 2, "http"),
    ("record --host nowhere.invalid true", 1, "cannot find the host"),
    ("record --host ::1 --send missing", 1, "cannot open the trace"),
    ("record --host ::1 --send x true", 2, "records nothing"),
    ("record --host ::1 --protocol=uftrace --token-file x true", 2, "no tokens"),
    ("record --host ::1 --protocol=http true", 2, "callsight, uftrace"),
    ("live --stream --host ::1 true", 2, "--follow"),
    ("report --record --host ::1 true", 2, "--run-cmd"),
])
def test_mistakes(line, status, words):
    assert words in run(*need_namespace("--net"), "sh", "-c", f'{ip()} link set lo up; exec "$@"',
                        "-", CALLSIGHT, *shlex.split(line), status=status).stderr
    assert os.listdir() == []


def test_send_a_trace_from_disk(lan, orchard):
    callsight("record", "-d", "old", orchard, 30000, "busy")
    before = {path.name: path.read_bytes() for path in Path("old").iterdir()}
    callsight("record", *lan.receiver().address, "--send", "old/")
    for name, contents in before.items():
        assert Path("old", name).read_bytes() == contents == Path("in/old", name).read_bytes()


def test_slow_link_keeps_nothing_large_here(lan):
    here, there = lan.two_machines()
    if run(*there, need("/usr/sbin/tc"), "qdisc", "add", "dev", "wire", "root", "tbf", "rate",
           "150mbit", "burst", "256k", "latency", "20ms", status=None).returncode:
        pytest.skip("this machine's kernel cannot limit a link's rate")
    lan.receiver("--listen", "10.0.0.1", on=here, port=None)

    def spills(name):
        sender = lan.sender("--host", "10.0.0.1", "-d", name, on=there)
        sender.call(2 * MANY)
        has_spilled = Path(f"{name}.unsent").exists()
        sender.finish()
        assert size_of(Path(f"in/{name}/events")) > 4 * WINDOW
        assert_whole(f"in/{name}", 2 * MANY)
        assert os.listdir() == ["in"]
        return has_spilled

    # On a loaded machine, the receiver can stall.
    assert not all(map(spills, "abc"))


@pytest.mark.parametrize("host", ["10.0.0.1", "fd00::1"])
def test_program_runs_on_while_the_link_is_down(lan, host):
    here, there = lan.two_machines()
    token = write_token("token") if ":" in host else []
    lan.receiver("--listen", "all", *token, on=here, port=None)
    sender = lan.sender("--host", host, "--retry-time", "100", *token, on=there)
    sender.call(1000)
    wait_until(lambda: calls_in("in/callsight.data") == 1000)
    run(*here, ip(), "route", "add", "blackhole", host[:-1] + "2")
    sender.call(MANY)
    wait_until(lambda: room_taken("callsight.data.unsent") > 2 * WINDOW)
    assert calls_in("in/callsight.data") < MANY / 2
    run(*here, ip(), "route", "del", "blackhole", host[:-1] + "2")
    wait_until(lambda: not Path("callsight.data.unsent").exists())
    sender.call(1000)
    sender.finish()
    assert_whole("in/callsight.data", MANY + 2000)


@pytest.mark.slow
def test_link_that_is_silent_for_long_is_made_anew(lan):
    here, there = lan.two_machines()
    receiver = lan.receiver("--listen", "all", on=here, port=None)
    sender = lan.sender("--host", "10.0.0.1", on=there)
    sender.call(1000)
    wait_until(lambda: calls_in("in/callsight.data") == 1000)
    run(*here, ip(), "link", "set", "wire", "down")
    sender.call(1000)
    sender.wait_for("silent for 10 s")
    run(*here, ip(), "link", "set", "wire", "up")
    sender.wait_for("8090 is back")
    sender.finish()
    assert "resuming callsight.data" in receiver.messages
    assert_whole("in/callsight.data", 2000)


def test_killed_receiver_is_resumed(lan):
    here = lan.machine()
    sender, total = None, 0
    for turn in range(3):
        receiver = lan.receiver("--run-cmd", "echo ran >>../runs", on=here, port=None)
        sender = sender or lan.sender(*receiver.address, "--retry-time", "100", on=here)
        sender.wait_for("8090 is back", turn)
        sender.call(200_000)
        wait_until(lambda: calls_in("in/callsight.data") > total)
        receiver.kill()
        receiver.wait()
        assert "incomplete" in callsight("report", "-d", "in/callsight.data").stderr
        sender.call(200_000)
        total += 400_000
    sender.stdin.close()
    sender.wait_for("the program runs on")
    receiver = lan.receiver("--run-cmd", "echo ran >>../runs", on=here, port=None)
    sender.finish()
    assert_whole("in/callsight.data", total)
    receiver.terminate()
    receiver.finish()
    assert sorted(os.listdir()) == ["in", "runs"] and Path("runs").read_text() == "ran\n"


def lose_receiver(lan, here, *options, token=(), **more):
    """A sender whose receiver was killed with 1,000 calls, and whose program made 3,000 more."""
    receiver = lan.receiver(*token, on=here, port=None)
    sender = lan.sender(*receiver.address, *token, *options, on=here, **more)
    sender.call(1000)
    wait_until(lambda: os.listdir("in") and calls_in(next(Path("in").iterdir())) == 1000)
    receiver.kill()
    sender.wait_for("the program runs on")
    sender.call(3000)
    return sender


def test_rest_is_kept_and_can_be_read_and_delivered(lan):
    here, token = lan.machine(), write_token("the token")
    sender = lose_receiver(lan, here, "--retry-time", "0", "-d", "it's", token=token)
    sender.finish(status=1)
    assert f"the rest is kept in {Path.cwd()}/it's.unsent" in sender.messages
    assert calls_in("it's.unsent") in (3000, 4000)
    assert calls_in("in/it_s") == 1000

    assert "Connection refused" in deliver(sender, here, status=1).stderr
    stranger = lan.receiver(*token, on=here, port=None, directory="elsewhere")
    if calls_in("it's.unsent") == 3000:
        warning = callsight("report", "-d", "it's.unsent").stderr
        assert "did not reach" in warning and "damaged" not in warning
        assert "does not have the start" in deliver(sender, here, status=1).stderr
    stranger.kill()
    stranger.wait()
    lan.receiver(*token, on=here, port=None)
    deliver(sender, here)
    assert_whole("in/it_s", 4000)
    assert not Path("it's.unsent").exists()


def test_interrupt_ends_the_wait_and_keeps_the_rest(lan):
    Path("temporary").mkdir()
    sender = lose_receiver(lan, lan.machine(), "--retry-time", "1000", "-d", "/dev/null/trace",
                           env={**os.environ, "TMPDIR": "temporary"})
    sender.stdin.close()
    sender.wait_for("Ctrl-C")
    sender.send_signal(signal.SIGINT)
    sender.finish(status=1)
    assert f"{Path.cwd()}/temporary/trace.unsent" in sender.messages
    assert calls_in("temporary/trace.unsent") >= 3000


def test_rest_outlives_a_killed_recorder(lan):
    here = lan.machine()
    sender = lose_receiver(lan, here)
    wait_until(lambda: calls_in("callsight.data.unsent") >= 3000)
    send = [*here, CALLSIGHT, "record", "--host", "::1", "--send", "callsight.data.unsent"]
    assert "in use" in run(*send, status=1).stderr
    os.killpg(sender.pid, signal.SIGKILL)
    sender.wait()
    lan.receiver(on=here, port=None)
    run(*send)
    assert calls_in("in/callsight.data") == 4000


def test_program_runs_on_with_no_room_anywhere(lan):
    sender = lose_receiver(lan, lan.machine(), "--retry-time", "0", "-d", "/dev/null/trace",
                           env={**os.environ, "TMPDIR": "/dev/null"})
    sender.call(MANY)
    sender.wait_for("recording stops here")
    sender.call(1)
    sender.finish(status=1)
    assert "the rest is lost: cannot create" in sender.messages


def test_no_success_until_the_receiver_has_it(lan):
    receiver = lan.receiver()
    sender = lan.sender(*receiver.address)
    sender.call(10)
    receiver.send_signal(signal.SIGSTOP)
    sender.call(10)
    sender.stdin.close()
    sender.wait_for("waiting for")
    receiver.send_signal(signal.SIGCONT)
    sender.finish()
    assert_whole("in/callsight.data", 20)


def test_trace_over_the_limit(lan):
    here = lan.machine()
    receiver = lan.receiver("--max-trace-size", "1M", "--run-cmd", "touch ran", on=here, port=None)
    sender = lan.sender(*receiver.address, on=here)
    sender.call(400_000)
    sender.finish(status=1)
    assert "--max-trace-size" in sender.messages
    assert sum(map(size_of, Path("in/callsight.data").iterdir())) <= (1 << 20) + 16
    assert "damaged" not in callsight("report", "-d", "in/callsight.data").stderr
    receiver.terminate()
    receiver.finish()
    assert os.listdir("in") == ["callsight.data"]
    lan.receiver(on=here, port=None)
    deliver(sender, here)
    assert_whole("in/callsight.data", 400_000)


def test_receivers_disk_fills(lan):
    Path("in").mkdir()
    receiver = lan.receiver(on=[*need_namespace("--mount"), "sh", "-c",
                                'mount -t tmpfs -o size=1m none in && exec "$@"', "-"])
    sender = lan.sender(*receiver.address)
    sender.call(400_000)
    sender.finish(status=1)
    assert "disk is nearly full" in sender.messages and receiver.poll() is None
    assert calls_in("callsight.data.unsent") > 250_000


def test_limit_on_senders(lan, orchard):
    receiver = lan.receiver("--max-senders", "1")
    first = lan.sender(*receiver.address)
    first.call(1)
    assert "--max-senders" in callsight("record", *receiver.address, "--retry-time", "0", orchard,
                                        status=1).stderr
    patient = lan.sender(*receiver.address, "--retry-time", "100", "-d", "patient")
    receiver.wait_for("limit of 1", 2)
    first.finish()
    patient.call(5)
    patient.finish()
    assert_whole("in/patient", 5)


def test_sender_that_was_hung_up_on_resumes(lan):
    receiver = lan.receiver("--idle-timeout", "1s")
    sender = lan.sender(*receiver.address)
    sender.call(7)
    wait_until(lambda: calls_in("in/callsight.data") == 7)
    sender.send_signal(signal.SIGSTOP)
    receiver.wait_for("silent for 1 s")
    sender.send_signal(signal.SIGCONT)
    sender.call(7)
    sender.finish()
    assert_whole("in/callsight.data", 14)
