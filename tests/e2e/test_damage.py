"""A damaged trace gives all that is intact, and says what is not."""
import os
import random
import re
import shutil
import stat
import struct
from collections import Counter
from pathlib import Path

import pytest

import trace_files as files
from harness import callsight, counts, graph, need_root
from recording import workload
from trace_files import EXIT, NOTE, catalog, chunk, section, sections, write_trace

TRACE = Path("callsight.data")
MAIN, WORK = 17, 18
SMALL = [chunk(0, 0, 100, [(MAIN, 0), (WORK, 10), (EXIT, 20), (EXIT, 30)])]


@pytest.fixture
def whole(build):
    """A trace of several threads and processes, with a copy to damage."""
    callsight("record", "--no-libcall", "-d", "whole", workload(build), "calls=20000", "live=3",
              "deep=12000", "forks=2", "calls=20000")
    shutil.copytree("whole", TRACE)
    return Path("whole")


def entries_by_chunk(directory):
    names = files.function_names(directory)
    return {found: Counter(names[function] for _, kind, function in files.decode(found.payload)[2]
                           if kind == files.ENTRY)
            for found in sections(directory / "events")}


def overwrite(data, start, size, chance):
    """Every byte in the range changes."""
    changed = bytes(byte ^ chance.randrange(1, 256) for byte in data[start:start + size])
    return data[:start] + changed + data[start + size:]


def assert_readers_warn(pattern):
    for command in (["report"], ["replay", "-D", "2"]):
        assert re.search(pattern, callsight(*command).stderr)


@pytest.mark.smoke
@pytest.mark.parametrize("with_index", [True, False])
def test_damaged_events_give_the_calls_of_every_intact_chunk(whole, with_index):
    chance, data = random.Random(1), (whole / "events").read_bytes()
    entries = entries_by_chunk(whole)
    if not with_index:
        (TRACE / "index").unlink()
    places = [0, len(data) - 1, *(found.offset + 9 for found in chance.sample(list(entries), 2)),
              *(chance.randrange(len(data)) for _ in range(6))]
    for start in places:
        size = chance.choice([1, 1, 4096])
        (TRACE / "events").write_bytes(overwrite(data, start, size, chance))
        expected = sum((calls for found, calls in entries.items()
                        if start >= found.offset + found.size or start + size <= found.offset),
                       Counter())
        assert +Counter(counts()) == expected
        assert_readers_warn("damaged: .* their calls are missing")


def test_truncated_events_give_the_calls_of_every_whole_chunk(whole):
    chance, data = random.Random(2), (whole / "events").read_bytes()
    entries = entries_by_chunk(whole)
    boundary = list(entries)[3].offset
    for size in [0, 3, boundary, boundary + 16, len(data) - 1, chance.randrange(len(data))]:
        (TRACE / "events").write_bytes(data[:size])
        kept = [found for found in entries if found.offset + found.size <= size]
        assert +Counter(counts()) == sum((entries[found] for found in kept), Counter())
        assert_readers_warn(f"truncated or damaged: {len(data) - sum(f.size for f in kept)} bytes")


def test_the_index_is_never_needed(whole):
    chance, data = random.Random(3), (whole / "index").read_bytes()
    expected = callsight("report", "-d", whole).stdout
    for index in [b"", data[:-1], data[:64], data[32:], data + data, chance.randbytes(999),
                  *(overwrite(data, chance.randrange(len(data)), 1, chance) for _ in range(8))]:
        (TRACE / "index").write_bytes(index)
        result = callsight("report")
        assert (result.stdout, result.stderr) == (expected, "")


def test_damaged_meta_loses_only_the_sections_that_are_hit(whole):
    chance, data = random.Random(4), (whole / "meta").read_bytes()
    expected = counts()
    hit = {found.type: found for found in sections(whole / "meta")}
    for start in [0, *(found.offset + chance.randrange(found.size) for found in hit.values())]:
        (TRACE / "meta").write_bytes(overwrite(data, start, 1, chance))
        found = counts()
        assert sum(found.values()) == sum(expected.values())
        assert all(expected[name] == calls for name, calls in found.items() if name != "<unknown>")
        if start not in range(hit[files.FUNCTIONS].offset, sum(hit[files.FUNCTIONS][:2])):
            assert found == expected
        assert_readers_warn("bytes of names and details cannot be read")
        assert "damaged" in callsight("info").stderr


def test_truncated_meta_still_counts_every_call(whole):
    chance, data = random.Random(5), (whole / "meta").read_bytes()
    total = sum(counts().values())
    for size in [16, 17, len(data) - 1, *(chance.randrange(16, len(data)) for _ in range(5))]:
        (TRACE / "meta").write_bytes(data[:size])
        assert sum(counts().values()) == total
        assert_readers_warn("is incomplete")


@pytest.mark.parametrize("name, contents, message", [
    ("meta", b"", "is not a trace"),
    ("meta", bytes(5000), "is not a trace"),
    ("meta", None, "is not a trace"),
    ("events", None, "cannot open callsight.data/events"),
], ids=["empty", "zeroed", "no-meta", "no-events"])
def test_a_trace_with_nothing_to_give_is_refused(name, contents, message):
    write_trace(TRACE, catalog(["main", "work"]), SMALL)
    (TRACE / name).unlink()
    if contents is not None:
        (TRACE / name).write_bytes(contents)
    assert message in callsight("report", status=1).stderr


@pytest.mark.parametrize("name, status", [("meta", 1), ("events", 1), ("index", 0)])
def test_a_pipe_in_a_trace_blocks_no_reader(name, status):
    write_trace(TRACE, catalog(["main", "work"]), SMALL)
    (TRACE / name).unlink()
    os.mkfifo(TRACE / name)
    assert ("work" in callsight("report", status=status).stdout) == (status == 0)


@pytest.mark.parametrize("command", ["report", "replay", "info"])
def test_a_newer_version_is_refused_by_name(command):
    write_trace(TRACE, catalog(["main", "work"]), SMALL, version=2)
    result = callsight(command, status=1)
    assert "format version 2, and this release reads version 1" in result.stderr
    assert result.stdout == ""


def test_what_a_later_release_may_add_is_skipped():
    meta = [section(99, "news"), section(files.PROPERTY, "news", "1"),
            section(files.STREAM, 0, 1, 1, 0, 1, 1 << 9, 0, "sample", "more fields"),
            *catalog(["main", "work"], threads=0, kind=77)]
    noted = [(MAIN, 0), (WORK, 10), (NOTE, 5, 3, b"abc"), (EXIT, 15), (EXIT, 1)]
    write_trace(TRACE, meta, [section(99, "news"), chunk(0, 0, 100, noted)])
    result = callsight("replay", "-f", "duration")
    assert result.stdout.split("\n")[1:] == ["            | main() {", "   0.020 us |   work();",
                                             "   0.031 us | } /* main */", ""]
    assert result.stderr == ""


@pytest.mark.parametrize("bad", [
    chunk(0, 1, 500, [(EXIT, 0)]),
    chunk(0, 1, 500, [(12, 0)]),
    chunk(0, 1, 500, [(WORK, 1 << 63)]),
    chunk(0, 1, 500, [(WORK, 0), (EXIT, 1)], flags=2),
    section(files.CHUNK, 0, 1, 500, 1 << 24, 0, 0, 0, 0, 0),
    section(files.CHUNK, 0, 1, 500, 0, 1 << 40, 0, 0, 0),
    section(files.CHUNK, 0, 1, 500, 0, 0, 0, 1 << 40, 1, b"x", flags=1),
], ids=["exit", "operation", "time", "flag", "shared", "depth", "plane"])
def test_a_chunk_that_breaks_a_rule_or_a_limit_counts_as_damaged(bad):
    write_trace(TRACE, catalog(["main", "work"]), [*SMALL, bad])
    assert counts() == {"main": 1, "work": 1}
    assert graph() == ["main() {", "  work();", "} /* main */"]
    assert_readers_warn("1 of its 2 chunks")


@pytest.mark.parametrize("line", ["html", "replay --slowest 2 work", "report -T work@trace_on",
                                  "graph", "dump --format=speedscope", "report --histogram work"])
def test_a_damaged_chunk_counts_once_however_often_it_is_read(line):
    write_trace(TRACE, catalog(["main", "work"]), [*SMALL, chunk(0, 1, 500, [(EXIT, 0)])])
    assert "1 of its 2 chunks" in callsight(*line.split()).stderr


@pytest.mark.parametrize("name", ["meta", "events"])
def test_a_file_of_false_starts_is_given_up(name):
    """Checking each of them would take hours."""
    write_trace(TRACE, catalog(["main", "work"]), SMALL)
    with open(TRACE / name, "ab") as file:
        file.write(struct.pack("<4sHHII", b"SECT", 6, 0, 16 << 20, 0) * (2 << 20))
    assert counts() == {"main": 1, "work": 1}
    assert_readers_warn(f"damaged: {32 << 20} bytes")


def test_a_meta_file_beyond_the_limit_is_refused():
    write_trace(TRACE, catalog(["main", "work"]), SMALL)
    os.truncate(TRACE / "meta", (1 << 30) + 1)
    assert "larger than the limit of 1024 MB" in callsight("info", status=1).stderr


def test_a_trace_is_private_whatever_the_umask(build):
    callsight("record", workload(build), umask=0)
    assert stat.S_IMODE(TRACE.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in TRACE.iterdir()} == {0o600}


def test_under_sudo_a_trace_is_the_invoking_users(build):
    need_root()
    callsight("record", workload(build), env={"SUDO_UID": "1234", "SUDO_GID": "2345"})
    assert {(path.stat().st_uid, path.stat().st_gid)
            for path in [TRACE, *TRACE.iterdir()]} == {(1234, 2345)}
    assert stat.S_IMODE(TRACE.stat().st_mode) == 0o700
