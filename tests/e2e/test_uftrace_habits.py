"""What uftrace's users rely on, where Debian's uftrace cannot be the reference."""
import json
import re
from pathlib import Path

import pytest

from harness import as_uftrace, callsight, counts, graph, table
from made_traces import write_events


@pytest.mark.parametrize("name, letter, value", [
    ("--argument", "-A", "atoi"), ("--retval", "-R", "atoi"), ("--auto-args", "-a", None),
    ("--caller-filter", "-C", "pick"), ("--hide", "-H", "tree"), ("--notrace", "-N", "tree"),
    ("--loc-filter", "-L", "orchard.c"), ("--size-filter", "-Z", "30"),
    ("--time-filter", "-t", "50s"), ("--trigger", "-T", "tree@depth=1"),
    ("--unpatch", "-U", "tree"), ("--time-range", "-r", "50s~"),
])
def test_long_spellings(build, name, letter, value):
    def shown(*options):
        program = build("orchard.c", "-g", "-pg")
        text = as_uftrace("--output-fields=none", *options, program, 1).stdout
        return re.sub(r"(?<=getppid\(\) = )\w+|0x\w{12}", "", text)

    long, short = ([f"{name}={value}"], [letter, value]) if value else ([name], [letter])
    assert shown(*long) == shown(*short) != shown()


def test_long_spellings_for_recording(build):
    as_uftrace("record", "--patch=tree", "--estimate-return", "--watch=cpu", build("orchard.c"))
    assert counts(command=as_uftrace)["tree"] == 2
    assert "watch:cpu" in as_uftrace("replay", "--event-full").stdout


@pytest.mark.parametrize("option, flags", [
    ("--format=normal", []), ("--format=chrome", ["--chrome"]), ("--format=mermaid", ["--mermaid"]),
    ("--format=flame-graph", ["--flame-graph"]), ("--format=graphviz", ["--graphviz"])])
def test_dump_has_both_spellings_of_a_format(orchard, option, flags):
    as_uftrace("record", orchard)
    assert "usleep" in as_uftrace("dump", option).stdout == as_uftrace("dump", *flags).stdout


def test_all_fields_are_those_of_uftrace(orchard):
    as_uftrace("record", orchard)
    theirs, ours = (command("report", "-f", "all", "--format=csv").stdout.splitlines()[0].split(",")
                    for command in (as_uftrace, callsight))
    assert theirs[-2:] == ["CPU LIST", "Function"] and len(theirs) == 20
    assert {"Off CPU", "p999"} <= set(ours)


def test_addresses_can_be_fixed(orchard):
    first, second = (as_uftrace("--no-randomize-addr", "-f", "addr", orchard).stdout for _ in "ab")
    assert first == second and re.search(r"555555\w+ \| main", first)


def test_a_time_of_zero_is_blank_only_for_uftrace():
    write_events([b"main", b"f"], [(0, 0), (1, 10), (None, 0), (None, 10)], "uftrace.data")
    for command, zero in (callsight, "  0.000 us"), (as_uftrace, " " * 10):
        assert f"\n {zero} |   f();\n" in command("replay", "-f", "duration").stdout
        assert command("report").stdout.endswith(f"\n  {zero}  {zero}           1  f\n")
        assert table(command=command)["f"]["Total time"] == 0


@pytest.mark.parametrize("key, order", [
    ("total-avg", "many big"), ("total-min", "big many"), ("total-max", "many big"),
    ("self-avg", "big many"), ("self-min", "big many"), ("self-max", "big many"),
    ("total-stdv", "many big"), ("self-stdv", "many big"),
    ("self_stdv", "many big"), ("total-min-ts", "many big"), ("total-max-ts", "many big"),
    ("total_max_ts", "many big"), ("self-min-ts", "many big"), ("self-max-ts", "many big"),
])
def test_each_sort_key(key, order):
    big = [(0, 0), (None, 100)]
    many = [(1, 5), (None, 10), (1, 5), (2, 10), (None, 900), (None, 10)]
    write_events([b"big", b"many", b"inner"], big + many, "uftrace.data")
    names = [name for name in table("-s", key, command=as_uftrace) if name != "inner"]
    assert names == order.split()


@pytest.mark.parametrize("command, largest", [(callsight, 2**64 - 1),
                                              (as_uftrace, "0xffffffffffffffff")])
def test_results_at_the_ends_of_their_types(build, command, largest):
    command("record", "-a", "-N", "fmemopen", build("values/extremes.c", "-pg"))
    lines = [re.sub(r"0x\w{8,12}\)", "FILE)", line.strip()) for line in graph(command=command)]
    assert lines[1:-1] == [
        "fgetc(FILE) = 'a';", r"fgetc(FILE) = '\xff';", "fgetc(FILE) = EOF;",
        "ungetc(EOF, FILE) = -1;", f'strtoul("{2**64 - 1}", 0, 10) = {largest};']
    rows = map(json.loads, command("dump", "--format=jsonl", "-F", "fgetc").stdout.splitlines())
    assert [row["result"] for row in rows][-1] == "EOF"


@pytest.mark.parametrize("option, rule, warning", [
    ("-A", "atoi@", "nothing follows the @"), ("-R", "atoi@,", "nothing follows the @"),
    ("-F", "atoi@", "nothing follows the @"), ("-A", "atoi@arg1/s32", "the size is ignored"),
    ("-R", "atoi@retval/c16", "the size is ignored"), ("-R", "atoi@retval/c8", None),
])
def test_parts_of_a_rule_that_mean_nothing_are_pointed_out(orchard, option, rule, warning):
    result = callsight(option, rule, orchard, 1)
    assert f"{option} '{rule}': {warning}" in result.stderr if warning else not result.stderr
    assert "atoi(" in result.stdout


@pytest.mark.parametrize("where", ["top", "uftrace_begin", "uftrace_entry"])
def test_a_script_has_a_current_directory_of_its_own(orchard, where):
    Path("elsewhere").mkdir()
    Path("orchard").symlink_to(orchard)
    Path("moves.py").write_text(f"""
import os
def move(context):
    os.chdir({str(Path("elsewhere").resolve())!r})
{"move(None)" if where == "top" else f"{where} = move"}
def uftrace_end():
    open("note", "w").close()
""")
    assert "tree() {" in as_uftrace("live", "--record", "--script=moves.py", "./orchard").stdout
    assert [path.name for path in Path("elsewhere").iterdir()] == ["note"]
    assert Path("uftrace.data/task.txt").exists()


def test_an_event_with_no_data_has_empty_args_only_for_uftrace(build):
    Path("events.py").write_text(
        "def uftrace_event(context):\n    print(repr(context.get('args')))\n")
    program = build("wanderer.c", "-pg")
    for command, option, args in [(callsight, "--event=linux:schedule", "None"),
                                  (as_uftrace, "--Event=linux:schedule", "''")]:
        errors = command("record", option, program, "sleeps").stderr
        if errors:
            pytest.skip(f"no scheduler events: {errors}")
        assert set(command("script", "-S", "events.py").stdout.split()) == {args}
