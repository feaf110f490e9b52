"""What a receiver makes of senders that are not ours, and a sender of such receivers."""
import contextlib
import filecmp
import hashlib
import os
import random
import select
import socket
import ssl
import struct
import threading
from pathlib import Path

import pytest

from harness import (CALLSIGHT, DEBIAN_UFTRACE, callsight, counts, debian_uftrace, graph, need,
                     need_root, run)
from network import (DATA, DONE, END, GREET, GREET_TLS, PING, PROCEED, REFUSE, STORED, WELCOME,
                     Peer, data, hello, message, number, uftrace_file)
from waiting import wait_until

FILES = ["meta", "task.txt", "events", "index"]
INFO = message(105, b"Ftrace!\0" + bytes(32))
NAMES = [b"../out", b"..", b".", b"", b"/", b"a/../../out", b"link", b"link/", b"link/inner",
         b"victim", b"victim/", b"victim/meta", b".hidden", b"-n", b"x" * 3000,
         b"\x1b[2J\n\xff\xc2\x9b"]


def snapshot(directory="."):
    return {str(path): path.read_bytes() if path.is_file() else None
            for path in Path(directory).rglob("*")}


def sizes(*values):
    return b"".join(map(number, values))


def test_a_sender_written_from_the_manual(lan, orchard):
    receiver = lan.receiver("--run-cmd", "echo ran >>../runs")
    callsight("record", orchard)
    contents = [Path("callsight.data", name).read_bytes() for name in FILES]
    whole = sizes(*map(len, contents))
    with Peer(receiver) as first, Peer(receiver) as second, Peer(receiver) as third:
        assert first.greet(b"t") == (WELCOME, b"t\0" + sizes(0, 0, 0, 0, 60 * 10**9))
        assert first.ask(data(0, 0, contents[0][:99])) == (STORED, sizes(99, 0, 0, 0))
        # The first connection is still open, as one is whose link has dropped.
        assert second.greet(b"t", resumes=True)[1].startswith(b"t\0" + sizes(99, 0, 0, 0))
        assert first.ask() == (None, None)
        second.ask(data(0, 99, contents[0][99:]))
        for file in (1, 2, 3):
            second.ask(data(file, 0, contents[file]))
        assert second.ask(message(PING)) == (STORED, whole)
        assert second.ask(message(END, whole)) == (DONE, b"")
        # As if that answer had been lost.
        assert third.greet(b"t", resumes=True)[0] == WELCOME
        assert third.ask(message(END, whole)) == (DONE, b"")
    with Peer(receiver) as late:
        late.greet(b"t", resumes=True)
        assert late.ask(data(2, len(contents[2]), b"more")) == (None, None)
    receiver.terminate()
    receiver.finish()
    assert Path("runs").read_text() == "ran\n"
    assert [Path("in/t", name).read_bytes() for name in FILES] == contents


def test_no_name_leads_out_or_over_another_trace(lan, orchard):
    receiver = lan.receiver()
    callsight("record", *receiver.address, "-d", "victim", orchard)
    Path("outside").mkdir()
    Path("in/link").symlink_to("../outside")
    before = snapshot()
    names = [*NAMES, bytes(Path("outside/absolute").resolve())]
    for name in names:
        with Peer(receiver) as peer:
            assert peer.greet(name)[0] == WELCOME
            assert peer.ask(data(2, 0, b"scribble"))[0] == STORED
        with Peer(receiver) as peer:
            kind, body = peer.greet(name, identity=b"j" * 16, resumes=True)
            assert (kind, body[0]) == (REFUSE, 3)
        with Peer(receiver) as peer:
            files = [uftrace_file(start + end, b"scribble") for start in names
                     for end in (b"", b"/x.sym")] + [uftrace_file(b"default.opts", b"-S evil.py")]
            peer.ask(message(101, name) + b"".join(files) + INFO + message(107))
    after = snapshot()
    assert before.items() <= after.items()
    made = [Path(path) for path in after.keys() - before.keys()]
    assert len([path for path in made if path.parent == Path("in")]) == 2 * len(names)
    for path in made:
        assert path.parts[0] == "in" and path.parts[1] not in ("victim", "link")
        assert path.parts[1].isprintable() and path.parts[1][0] not in ".-"
        assert path.parts[2:] in [(), *((name,) for name in [*FILES, "receipt", "info",
                                                             "default.opts", "sender.log"])]
        assert path.name != "default.opts" or after[str(path)] == b""
    assert "\x1b" not in receiver.messages


def test_nonsense_ends_only_its_own_connection(lan):
    receiver = lan.receiver("--max-trace-size", "100k")
    honest = lan.sender(*receiver.address, "-d", "honest")
    honest.call(10)
    for words in [b"GET / HTTP/1.0\r\n\r\n", message(DATA), message(GREET, b"x"), message(107),
                  struct.pack(">HHI", 0xface, 101, 2**32 - 1), message(101, b"u") + message(102),
                  message(101, b"u") + message(106, b"\xff" * 4), message(101, b"u") + INFO + INFO,
                  message(101, b"u") + message(102, bytes(200_000)),
                  message(101, b"u") + b"".join(message(102, struct.pack(">I", tid))
                                                for tid in range(30))]:
        with Peer(receiver) as peer:
            assert peer.ask(words) == (None, None), words[:20]
    for words in [data(4, 0, b"x"), data(0, 1, b"x"), data(0, 0, b"no frame", unpacked=100),
                  data(0, 0, b"x", unpacked=2**30), struct.pack(">HHI", 0xface, DATA, 2**31),
                  message(END, sizes(1, 0, 0, 0)), message(END), hello(b"again"),
                  random.Random(1).randbytes(100)]:
        with Peer(receiver) as peer:
            peer.greet(b"t")
            assert peer.ask(words) == (None, None), words[:20]
    with Peer(receiver) as peer:
        assert b"version 2" in peer.greet(b"t", version=2)[1]
    honest.finish()
    assert counts("-d", "in/honest")["work"] == 10


def test_silence_is_hung_up_on(lan):
    receiver = lan.receiver("--idle-timeout", "200ms")
    for words in [b"", b"\xfa", message(101, b"u"), message(GREET) + hello(b"t")]:
        with Peer(receiver) as peer:
            peer.sendall(words)
            assert len(peer.take(1000)) < 1000
    receiver.wait_for("silent", 4)


def test_strangers_cannot_keep_senders_out(lan, orchard):
    Path("token").write_text("a token that is long enough")
    receiver = lan.receiver("--max-senders", "2", "--token-file", "token")
    with Peer(receiver), Peer(receiver):
        callsight("record", *receiver.address, "--token-file", "token", "--retry-time", "100",
                  orchard)
        assert "too long" not in receiver.messages and "silent" not in receiver.messages


class Relay(contextlib.AbstractContextManager):
    """Passes connections on to a receiver. It cuts each after the next of `budgets` in bytes."""

    def __init__(self, receiver, budgets=()):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = ["--host", "127.0.0.1", "--port", self.listener.getsockname()[1]]
        self.seen = bytearray()
        self.thread = threading.Thread(target=self.serve, args=(receiver.port, iter(budgets)))
        self.thread.start()

    def serve(self, port, budgets):
        with contextlib.suppress(OSError):
            while True:
                with self.listener.accept()[0] as near, contextlib.suppress(ConnectionError), \
                     socket.create_connection(("127.0.0.1", port)) as far:
                    self.pass_on({near: far, far: near}, next(budgets, 2**60))

    def pass_on(self, others, budget):
        while budget:
            source = select.select(others, [], [])[0][0]
            piece = source.recv(min(budget, 65536))
            budget = budget - len(piece) if piece else 0
            self.seen += piece
            others[source].sendall(piece)

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.listener.close()


@pytest.mark.parametrize("token", [[], ["--token-file", "token"]])
def test_token_hides_the_trace_and_itself(lan, orchard, token):
    secret = b"a token that is long enough"
    Path("token").write_bytes(secret)
    with Relay(lan.receiver(*token)) as relay:
        callsight("record", *relay.address, *token, "-d", "telltale", orchard)
    assert (b"telltale" in relay.seen) == (not token)
    assert secret not in relay.seen and hashlib.sha256(secret).digest() not in relay.seen


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow)
                                       for seed in range(2, 8))])
@pytest.mark.parametrize("token", [[], ["--token-file", "token"]])
def test_link_cut_anywhere_loses_and_repeats_nothing(lan, token, seed):
    Path("token").write_text("a token that is long enough")
    recorder = lan.sender("--compress")
    recorder.call(600_000)
    recorder.finish()
    chance = random.Random(seed)
    # The short ones end within the greetings.
    budgets = [chance.randrange(*span) for _ in range(4)
               for span in [(600_000, 1_000_000), (1, 700 if token else 90)]]
    receiver = lan.receiver(*token, "--run-cmd", "echo ran >>../runs")
    with Relay(receiver, budgets) as relay:
        sent = callsight("record", *relay.address, *token, "--retry-time", "100", "--send",
                         "callsight.data")
    receiver.terminate()
    receiver.finish()
    assert "lost the link" in sent.stderr
    assert os.listdir("in") == ["callsight.data"] and Path("runs").read_text() == "ran\n"
    for name in FILES:
        assert filecmp.cmp(f"callsight.data/{name}", f"in/callsight.data/{name}", shallow=False)


def test_certificate_does_not_stand_in_for_the_token(orchard):
    run(need("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=127.0.0.1",
        "-keyout", "key.pem", "-out", "cert.pem")
    Path("token").write_text("a token that is long enough")
    context, outcome = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    context.load_cert_chain("cert.pem", "key.pem")

    def impostor():
        with listener.accept()[0] as connection:
            outcome.append(connection.recv(8))
            connection.sendall(message(PROCEED))
            try:
                outcome.append(context.wrap_socket(connection, server_side=True).recv(100))
            except OSError:
                outcome.append(b"")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=impostor, daemon=True)
        thread.start()
        result = callsight("record", "--host", "127.0.0.1", "--port", listener.getsockname()[1],
                           "--token-file", "token", orchard, status=1,
                           env={"SSL_CERT_FILE": "cert.pem"})
        thread.join()
    assert outcome == [message(GREET_TLS), b""] and "same token" in result.stderr


def uftrace_graph(*arguments):
    return graph("--no-event", *arguments, command=debian_uftrace)


def test_real_uftrace_sends_to_us(lan, orchard):
    receiver = lan.receiver("--run-cmd", "echo $CALLSIGHT_TRACE >>../runs")
    options = ["--no-event", "-A", "usleep@arg1"]
    debian_uftrace("record", *options, "-d", "local", orchard)
    for turn in (1, 2):
        debian_uftrace("record", *options, *receiver.address, "--logfile", "log", "-v", orchard)
        receiver.wait_for("received", turn)
    receiver.terminate()
    receiver.finish()
    assert sorted(Path("runs").read_text().split()) == ["uftrace.data", "uftrace.data.1"]
    assert "    usleep(2000);" in uftrace_graph("-d", "local")
    for name in ("uftrace.data", "uftrace.data.1"):
        assert uftrace_graph("-d", f"in/{name}") == uftrace_graph("-d", "local")
    assert counts("-d", "in/uftrace.data")["pick"] == 4


def test_token_keeps_real_uftrace_out(lan, orchard):
    Path("token").write_text("a token that is long enough")
    receiver = lan.receiver("--token-file", "token")
    with Peer(receiver) as peer:
        assert peer.ask(message(101, b"uftrace.data") + INFO + message(107)) == (None, None)
    receiver.wait_for("hold its token")
    assert os.listdir("in") == []


def real_receiver(lan):
    """It listens on every address, so it gets a machine of its own."""
    here = lan.machine()
    receiver = lan.start(*here, need(DEBIAN_UFTRACE), "recv", "-d", "in")
    wait_until(lambda: ":1F9A " in run(*here, "cat", "/proc/net/tcp").stdout)
    return receiver, [*here, CALLSIGHT, "record", "--host", "127.0.0.1"]


def test_we_send_to_real_uftrace(lan, orchard):
    receiver, record = real_receiver(lan)
    callsight("record", "-A", "usleep@arg1", "-d", "local", orchard)
    sent = run(*record, "--protocol=uftrace", "-A", "usleep@arg1", "-d", "../up", orchard)
    assert sent.stderr == ""
    assert uftrace_graph("-d", "in/up") == graph("--no-event", "-d", "local")
    run(*record, "--protocol=uftrace", "--send", "local")
    assert uftrace_graph("-d", "in/local") == uftrace_graph("-d", "in/up")
    run(*record, "--protocol=uftrace", "./missing", status=1)
    run(*record, "--protocol=uftrace", "-d", "long", orchard, 50000, "busy")
    assert " 100000  pick" in debian_uftrace("report", "-d", "in/long").stdout
    assert receiver.poll() is None and sorted(os.listdir()) == ["in", "local"]


@pytest.mark.slow
def test_real_uftrace_survives_our_own_protocol(lan, orchard):
    receiver, record = real_receiver(lan)
    assert "add --protocol=uftrace" in run(*record, orchard, status=1).stderr
    run(*record, "--protocol=uftrace", orchard)
    assert receiver.poll() is None


@pytest.mark.parametrize("first, kept", [(1000, "all of it"), (1_000_000, "the rest")])
def test_rest_is_kept_when_real_uftrace_dies(lan, first, kept):
    receiver, record = real_receiver(lan)
    sender = lan.start(*record, "--protocol=uftrace", lan.paced)
    sender.call(first)
    wait_until(lambda: sum(path.stat().st_size for path in Path("in").glob("*/*.dat")) >
               32 * first - (1 << 20))
    receiver.kill()
    sender.wait_for("the program runs on")
    sender.call(3000)
    sender.finish(status=1)
    assert f"{kept} is kept in {Path.cwd()}/callsight.data.unsent" in sender.messages
    report = debian_uftrace("report", "-f", "call", "-d", "callsight.data.unsent").stdout
    calls = next(int(line.split()[0]) for line in report.splitlines() if line.endswith(" work"))
    assert calls == first + 3000 if kept == "all of it" else 3000 < calls < first


def test_uftraces_protocol_between_two_of_ours(lan, orchard):
    callsight("record", *lan.receiver().address, "--protocol=uftrace", orchard)
    assert counts("-d", "in/callsight.data")["pick"] == 4
    small = lan.receiver("--max-trace-size", "10k", directory="small")
    assert "all of it is kept" in callsight("record", *small.address, "--protocol=uftrace", orchard,
                                            status=1).stderr


@pytest.mark.parametrize("protocol", [[], ["--protocol=uftrace"]])
@pytest.mark.parametrize("is_there", [False, True])
def test_under_sudo_what_recv_makes_is_the_callers(lan, orchard, protocol, is_there):
    need_root()
    if is_there:
        os.mkdir("in")
    receiver = lan.receiver(on=["env", "SUDO_UID=1234", "SUDO_GID=56"])
    callsight("record", *receiver.address, *protocol, orchard)
    trace = Path("in/callsight.data")
    assert counts("-d", trace)["pick"] == 4
    assert {(path.stat().st_uid, path.stat().st_gid)
            for path in [trace, *trace.iterdir()]} == {(1234, 56)}
    assert os.stat("in").st_uid == (0 if is_there else 1234)


def test_under_sudo_the_rest_in_uftraces_format_is_the_callers(lan, orchard):
    need_root()
    callsight("record", *lan.receiver("--max-trace-size", "10k").address, "--protocol=uftrace",
              orchard, status=1, env={"SUDO_UID": "1234", "SUDO_GID": "56"})
    rest = Path("callsight.data.unsent")
    assert {(path.stat().st_uid, path.stat().st_gid)
            for path in [rest, rest / "info", *rest.iterdir()]} == {(1234, 56)}
