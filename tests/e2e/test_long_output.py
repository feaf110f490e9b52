"""Long output to a file is written by a second thread."""
import resource
import signal
from pathlib import Path

import pytest

from harness import ROOT, callsight


@pytest.fixture
def whole_replay(build):
    callsight("record", build(ROOT / "bench" / "fib.c", "-O2", "-pg"), 23)
    text = callsight("replay").stdout
    assert len(text) > 5_000_000
    return text


def test_a_file_gets_what_a_pipe_gets(whole_replay):
    with open("replay.txt", "w") as file:
        callsight("replay", stdout=file)
    assert Path("replay.txt").read_text() == whole_replay


@pytest.mark.parametrize("missing", [1, 2_000_000])
def test_a_late_write_failure_is_an_error(whole_replay, missing):
    room = len(whole_replay) - missing

    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with open("replay.txt", "w") as file:
        result = callsight("replay", stdout=file, preexec_fn=limit_file_size, status=1)
    assert "cannot write the output: File too large" in result.stderr
    assert Path("replay.txt").read_text() == whole_replay[:room]
