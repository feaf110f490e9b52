"""What only newer releases of uftrace, other machines, bad luck or damage put in its directory."""
import os
import random
import resource
import struct
from pathlib import Path

import pytest

from harness import as_uftrace, callsight, counts, events, graph, is_sanitized, table
from uftrace_files import ENTRY, EVENT, EXIT, LOST, Directory
from uftrace_peer import assert_same_text


def sample(**machine):
    data = Directory(["main", "work", "P:puts", "D:total"], **machine)
    data.enter("main")
    data.enter("work", data.pack("W", -3), data.string(b"seven"), data.pack("h", -2),
               data.pack("d", 1.5), data.pack("W", data.addresses["total"]), b"x",
               data.pack("W", 5), data.pack("f", 0.25))
    data.event(100002, data.pack("QQ", 1, 20))
    data.switch(1, 0x2000)
    data.switch(0, 0)
    data.call("puts")
    data.leave("work", data.pack("I", 0xfeed))
    data.leave("main")
    data.files["program.dbg"] = "E: enum color {RED,GREEN=5}\nF: 1040 work\nL: 7 work.c\n"
    data.features |= 1 << 10
    return data


SPECS = {"arguments": "work@arg1,arg2/s,arg3/i16,fparg1,arg4/p,arg5/c,arg6/e:color,fparg2/32",
         "results": "work@retval/x32"}


def test_our_writer_makes_what_uftrace_reads():
    sample(sized=False).write(**SPECS)
    assert "GREEN" in assert_same_text("replay")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("word", [4, 8])
def test_byte_orders_and_word_sizes(order, word):
    sample(order=order, word=word).write(**SPECS)
    assert graph() == [
        "main() {",
        """  work(-3, "seven", -2, 1.500000, &total, 'x', GREEN, 0.250000) {""",
        "    /* read:page-fault (major=1 minor=20) */",
        "    /* linux:schedule */",
        "    puts();",
        "  } = 0xfeed; /* work */",
        "} /* main */",
    ]
    assert table("-f", "total,self,size")["work"] == {"Total time": 600, "Self time": 400,
                                                      "Size": 0x30}
    assert "work.c:7" in callsight("replay", "--srcline").stdout


def test_what_came_after_0_13():
    data = Directory(["main", "chmod", "D:hits"])
    data.enter("main")
    data.event(100013, data.pack("Q", data.addresses["main"] + 0x1b), step=99)
    data.enter("chmod", data.pack("W", 0o644), step=1)
    data.event(100012, data.pack("WH", data.addresses["hits"], 0x1a))
    data.event(100005, data.pack("QQ", 30, 40))
    data.event(100004, data.pack("qq", 0, -2))
    data.event(100099, b"from a release to come")
    data.leave("chmod")
    data.leave("main")
    data.write(arguments="chmod@arg1/o", more=["utc_offset:1700000000",
                                               "sysctl:perf_event_paranoid=2 kptr_restrict=1"])
    assert graph()[1:-2] == [
        "  chmod(0644) { /* from main+0x1b */",
        "    /* watch:var (hits=1a) */",
        "    /* read:pmu-cycle (cycles=30 instructions=40) */",
        "    /* diff:page-fault (major=+0 minor=-2) */",
        "    /* event:100099 */",
    ]
    assert "# kptr_restrict       : 1\n" in callsight("info").stdout
    assert '"ts":1700000100000000.100' in as_uftrace("dump", "--chrome").stdout


def test_python():
    data = Directory(["P:puts"], program="/usr/bin/python3")
    names = {"__main__.<module>": "T", "K.m": "T", "posix.getpid": "P"}
    data.addresses.update({name: number for number, name in enumerate(names, 1)})
    data.files["python.fake.sym"] = "# symbols: 3\n# path name: python.fake\n#    \n" + "".join(
        f"{data.addresses[name]:016x} {kind} {name}\n" for name, kind in names.items()
    ) + f"{4:016x} ? __sym_end\n"
    data.files["python.fake.dbg"] = "# path name: python.fake\nF: 2 K.m\nL: 5 ./a.py\n"
    data.enter("__main__.<module>")
    data.enter("K.m")
    data.call("posix.getpid")
    data.leave("K.m")
    data.leave("__main__.<module>")
    data.write()
    assert graph("--srcline")[:3] == ["__main__.<module>() {", "  K.m() { /* ./a.py:5 */",
                                      "    posix.getpid();"]
    assert counts("--no-libcall") == {"__main__.<module>": 1, "K.m": 1}


def test_two_libraries_of_one_name_with_arguments():
    data = Directory(["main"])
    data.enter("main")
    for folder, file in ("a", None), ("b", "libx.so-04d2"):
        data.add_module(f"/{folder}/libx.so", 0x70000000, [f"in_{folder}"], file=file)
        data.time += 100
        data.task_line("DLOP",
                       f'tid=10 sid=0123456789abcdef base=70000000 libname="/{folder}/libx.so"')
        data.call(f"in_{folder}", data.pack("W", 4))
    data.leave("main")
    data.write(arguments="in_@libx,arg2;^in_@libx,arg1")
    assert graph()[1:-1] == ["  in_a(4);", "  in_b(4);"]


def test_lost_records():
    data = Directory(["main", "outer", "inner", "other"])
    data.enter("main")
    data.enter("outer")
    data.record(LOST, 7)
    data.depths[10] = 3
    data.call("inner")
    data.leave("inner")
    data.leave("other")
    data.leave("main")
    data.write()
    assert "/* LOST 4 calls */" in graph()
    assert [(event.depth, event.name) for event in events() if not event.opens] == [
        (3, "inner"), (2, "inner"), (1, "other"), (0, "main")]
    assert "4 calls were lost" in callsight("report").stderr


def test_a_child_that_never_returns_is_under_its_parent_s_calls():
    data = Directory(["main", "serve", "P:fork", "work"])
    data.enter("main")
    data.enter("serve")
    data.enter("fork")
    data.time += 1
    data.task_line("FORK", "pid=11 ppid=10")
    data.depths[11] = 3
    data.leave("fork", tid=11)
    data.call("work", tid=11)
    data.write()
    assert "main;serve;work 100\n" in callsight("dump", "--flame-graph", "--sample-time=1ns").stdout


def long_sample(calls=5000):
    data = Directory(["main", "work"])
    data.enter("main")
    for number in range(calls):
        data.call("work", data.pack("W", number))
    data.leave("main")
    return data.write(arguments="work@arg1")


def test_truncated_and_damaged_records():
    path = long_sample() / "10.dat"
    whole = path.read_bytes()
    path.write_bytes(whole[:16 + 40 * 3000 + 5])
    assert counts()["work"] == 3000
    assert "10.dat is truncated or damaged: 5 bytes" in callsight("report").stderr
    for filling in bytes(4000), random.Random(1).randbytes(4000):
        path.write_bytes(whole[:16 + 40 * 100] + filling + whole[16 + 40 * 200:])
        assert counts()["work"] == 4900 and table()["main"]["Total time"] == 1_000_100
        assert graph()[-2] == "  work(4999);"
    assert "lacks a part of its run" in callsight("report", "--diff", "uftrace.data",
                                                  "--fail-above", "10%", status=1).stderr


def test_one_wild_time_spoils_no_other():
    path = long_sample(10) / "10.dat"
    whole = path.read_bytes()
    path.write_bytes(whole[:80] + struct.pack("<Q", 1 << 60) + whole[88:])
    assert table()["main"]["Total time"] == 2100


@pytest.mark.parametrize("name, names_stay", [
    ("info", True), ("task.txt", True), ("sid-0123456789abcdef.map", False),
    ("program.sym", False)])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: os.truncate(path, 9)])
def test_a_missing_or_cut_file_is_named(name, names_stay, harm):
    harm(long_sample(50) / name)
    assert name in callsight("replay").stderr
    found = counts()
    assert sorted(found.values()) == [1, 50] and ("work" in found) == names_stay


def test_damaged_files_of_the_kernel_leave_the_rest():
    data = sample()
    data.files["perf-cpu0.dat"] += b"cut"
    data.files["kernel-cpu0.dat"] = bytes(4096)
    data.write(**SPECS)
    complaints = callsight("report").stderr
    assert "perf-cpu0.dat is truncated" in complaints and "kernel_header is missing" in complaints
    assert counts() == {"main": 1, "work": 1, "puts": 1, "linux:schedule": 1}


def test_the_earlier_format_is_read_and_a_later_one_refused():
    assert counts("-d", sample().write("old", version=3, **SPECS))["work"] == 1
    sample().write(version=5)
    assert "has version 5 of uftrace's format" in callsight("report", status=1).stderr


def test_any_records_give_a_well_nested_trace():
    for seed in range(20):
        chance = random.Random(seed)
        data = Directory(["main", "work", "P:fork"])
        entries = 0
        for _ in range(300):
            kind = chance.choice([ENTRY, ENTRY, ENTRY, EXIT, EXIT, EXIT, LOST, EVENT])
            entries += kind == ENTRY
            data.record(kind, 9 if kind >= LOST else chance.choice(list(data.addresses.values())),
                        chance.randrange(5), step=chance.randrange(-20, 100))
        found = events("--no-event", "-d", data.write(f"{seed}"))
        assert sum(event.opens for event in found) == entries, seed
        assert [event.time for event in found] == sorted(event.time for event in found), seed


def test_memory_does_not_grow_with_the_trace():
    data = Directory(["main", "work"])
    data.enter("main")
    data.call("work")
    data.switch(0, 0x2000)
    head, pair = data.records[10][:16], struct.unpack("<4Q", data.records[10][16:])
    switch = data.files.pop("perf-cpu0.dat")
    path = data.write()
    count = 600_000
    times = range(pair[0], pair[0] + 100 * count, 100)
    (path / "10.dat").write_bytes(head + b"".join(
        struct.pack("<4Q", time, pair[1], time + 50, pair[3]) for time in times))
    (path / "perf-cpu0.dat").write_bytes(b"".join(
        struct.pack("<16sQIHH8sQ", switch, time + 10, 14, 0, 24, switch[8:], time + 20)
        for time in times))

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (16 << 20,) * 2)
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    if is_sanitized():
        pytest.skip("a sanitizer needs memory of its own")
    text = callsight("report", "-f", "call", preexec_fn=limit).stdout
    assert f"{count}  work" in text and f"{count}  linux:schedule" in text


@pytest.mark.parametrize("printing, shown", [
    ('"a=%02d/%s", REC->a, __print_symbolic(REC->a, {7, "seven"})', "a=07/seven"),
    *((risky, "a=7 z=0") for risky in [
        '"%d", REC->a / REC->z', '"%d", 1 % 0', '"%s", __print_hex(REC->a, 400000000)',
        '"%2000000000d", REC->a', '"%*d", 2000000000, REC->a', '"%d", sizeof(']),
    pytest.param('"%d", ' + "(" * 100000, "a=7 z=0", id="deep")])
def test_a_tracepoints_format_cannot_crash_a_view(printing, shown):
    data = Directory(["main"])
    data.enter("main")
    data.files["kernel-cpu0.dat"] = data.pack("QQIHHiii", data.time + 10, 20, 4, 12, 0, 10, 7,
                                              0).ljust(256, b"\0")
    data.leave("main")
    fields = ["".join(f"\tfield:{name};\toffset:{offset};\tsize:{size};\tsigned:0;\n"
                      for name, offset, size in group)
              for group in ([("unsigned short common_type", 0, 2), ("int common_pid", 4, 4)],
                            [("int a", 8, 4), ("int z", 12, 4)])]
    text = f"name: e\nID: 12\nformat:\n{fields[0]}\n{fields[1]}\nprint fmt: {printing}\n"
    data.files["kernel_header"] = ("PAGE_SIZE: 256\nLONG_SIZE: 8\nENDIAN: LE\n"
                                   f"TRACEFS: events/s/e/format: {len(text)}\n{text}")
    data.write()
    assert graph() == ["main() {", f"  /* s:e ({shown}) */", "} /* main */"]


def test_a_report_passes_over_values_unless_a_condition_needs_them():
    data = Directory(["main", "work"])
    data.enter("main")
    for number in range(20000):
        data.enter("work", data.pack("W", number), data.string(b"x" * (number % 90)))
        data.leave("work", data.pack("d", 0.5))
    data.leave("main")
    data.write(arguments="work@arg1,arg2/s", results="work@retval/f")
    assert table()["work"] == {"Total time": 2000000, "Self time": 2000000, "Calls": 20000}
    assert counts("-F", "work@if:arg1<300") == {"work": 300}
