"""live --stream, replay --follow, and reading a trace that is being written."""
import re

import pytest

from harness import callsight, counts
from recording import state_of
from service import Service, read_until, serve, service, started
from waiting import PATIENCE, wait_until


def joined(text):
    """A call that was printed as it began has two lines, where replay would give it one."""
    return re.sub(r" \{\n *\}( = .*;)? /\* \w+ \*/", lambda match: match[1] or ";", text)


@pytest.mark.parametrize("hooks, values", [("pg", []), ("paired", []), ("pg", ["-a"])], ids=str)
def test_stream_shows_the_call_that_a_quiet_program_waits_in(build, hooks, values):
    with started("live", "--stream", "-f", "none", *values, service(build, hooks)) as live:
        read_until(live, r"scanf\(.*\) \{")
        live.stdin.write("request 0\n")
        live.stdin.flush()
        lines = read_until(live, r"scanf\(.*\) \{")
        assert sum("tiny(" in line for line in lines) == 3
        out, err = live.communicate(timeout=PATIENCE)
        assert (live.returncode, err) == (0, "") and out.endswith("/* main */\n")


@pytest.mark.parametrize("options", ["", "-F churn", "-D 3", "-A tiny@arg1 -R tiny@retval",
                                     "-T churn@backtrace", "-C tiny"])
def test_stream_prints_what_replay_does(build, options):
    orders = ["request 1", "churn 20000", "fiber 2"]
    serve("live", "--stream", "--record", "-o", "streamed", "-f", "none", *options.split(),
          service(build), orders=orders)
    late = options.split() if "backtrace" in options else []
    with open("streamed") as file:
        assert joined(file.read()) == joined(callsight("replay", "-f", "none", *late).stdout)


def test_stream_merges_threads_by_time(build):
    serve("live", "--stream", "-o", "streamed", "-f", "none", "--no-merge", service(build),
          orders=["threads 50"])
    with open("streamed") as file:
        marks = re.findall(r"pthread_create\(|brief\(|/\* pthread_join", file.read())
    assert marks == ["pthread_create(", "brief(", "/* pthread_join"] * 50


def test_program_ends_when_the_reader_of_the_stream_has(build):
    with started("live", "--stream", service(build)) as live:
        program = int(read_until(live, "^ready")[-1].split()[1])
        read_until(live, "scanf")
        live.stdout.close()
        live.stdin.write("request 1000000\n")
        live.stdin.flush()
        live.wait(PATIENCE)
        wait_until(lambda: state_of(program) in "XZ")


@pytest.mark.parametrize("options", ["", "--compress", "-A tiny@arg1"])
def test_follow_prints_what_replay_does(build, options):
    with Service(*options.split(), service(build)) as recording:
        recording.do("request 0")
        with started("replay", "--follow", "-f", "none") as follower:
            lines = read_until(follower, "/\\* serve") + read_until(follower, r"scanf\(\) \{")
            recording.do("churn 50000", "fiber 2", "request 1")
            recording.finish()
            out, err = follower.communicate(timeout=PATIENCE)
            assert (follower.returncode, err) == (0, "")
    whole = callsight("replay", "-f", "none").stdout
    assert joined("".join(lines) + out) == joined(whole)
    assert callsight("replay", "--follow", "-f", "none").stdout == whole


def test_follow_filters_and_ends_with_a_killed_recorder(build):
    with Service("--max-size", "64k", service(build)) as recording:
        recording.do("churn 100000")
        with started("replay", "--follow", "-f", "none", "-F", "handle_request") as follower:
            for _ in range(3):
                recording.do("threads 300", "request 0")
                lines = read_until(follower, "/\\* handle_request")
                assert [line for line in lines if "LOST" not in line][0] == "handle_request() {\n"
            recording.kill()
            _, err = follower.communicate(timeout=PATIENCE)
            assert follower.returncode == 0 and "did not finish" in err and "damaged" not in err
        recording.communicate()


def test_report_on_a_trace_that_is_being_written(build):
    with Service(service(build)) as recording:
        recording.tell("churn 5000000")
        for _ in range(5):
            result = callsight("report")
            assert "<unknown>" not in result.stdout
            assert result.stderr.endswith("is incomplete: its recorder is still running\n")
            assert result.stderr.count("\n") == 1
        wait_until(lambda: counts().get("tiny") == 5000000)
        recording.finish()


@pytest.mark.parametrize("words", ["live --stream --fold true", "live --stream --report true",
                                   "replay --follow --slowest 1 main", "replay --follow --fold"])
def test_options_that_look_ahead_are_refused(words):
    assert "cannot go together" in callsight(*words.split(), status=2).stderr
