"""Long output to a file is written by a second thread."""
import re
import resource
import signal
from pathlib import Path

import pytest

from harness import ROOT, callsight, debian_uftrace


@pytest.fixture
def whole_replay(build):
    callsight("record", build(ROOT / "bench" / "fib.c", "-O2", "-pg"), 23)
    text = callsight("replay").stdout
    assert len(text) > 5_000_000
    return text


def limit_files_to(room):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    return limit


@pytest.mark.parametrize("mode, earlier", [("w", 0), ("w", 1), ("a", 256 * 1024 - 1)])
def test_a_file_gets_what_a_pipe_gets(whole_replay, mode, earlier):
    with open("replay.txt", mode) as file:
        print("x" * earlier, end="", file=file, flush=True)
        callsight("replay", stdout=file)
    assert Path("replay.txt").read_text() == "x" * earlier + whole_replay


@pytest.mark.parametrize("missing", [1, 2_000_000])
def test_a_late_write_failure_is_an_error(whole_replay, missing):
    room = len(whole_replay) - missing
    with open("replay.txt", "w") as file:
        result = callsight("replay", stdout=file, preexec_fn=limit_files_to(room), status=1)
    assert "cannot write the output: File too large" in result.stderr
    assert Path("replay.txt").read_text() == whole_replay[:room]


def test_the_temporary_copy_of_long_uftrace_data_is_whole_or_an_error(build):
    debian_uftrace("record", build(ROOT / "bench" / "fib.c", "-O2", "-pg"), 27)
    assert re.search(r" 635621 +fib$", callsight("report").stdout, re.MULTILINE)

    callsight("convert", "--to=callsight", "-d", "uftrace.data", "-o", "converted")
    size = Path("converted/events").stat().st_size
    assert size > 3_000_000
    for room in size - 1, size - 800_000:
        result = callsight("report", preexec_fn=limit_files_to(room), status=1)
        assert "a temporary copy of uftrace.data: File too large" in result.stderr
        assert "TMPDIR" in result.stderr and not result.stdout
