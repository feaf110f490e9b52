"""Compares what Debian's uftrace and we make of one directory."""
import itertools
import re

from harness import as_uftrace, debian_uftrace


def narrowed(text):
    """The column of thread ids has grown since 0.13. Sessions have other ids, and the addresses
    of callers in a graph are those of their starts."""
    lines = []
    for line in text.splitlines():
        line = re.sub(r"(\(session: |^ +\[\d+\] \w+ \(0x)\w+", r"\1", line)
        columns, bar, rest = line.partition("|")
        if "TID" in line or "Num funcs" in text:
            columns = re.sub("=+", "=", " ".join(columns.split()))
        lines.append((re.sub(r"\[ +", "[", columns) + bar + rest).rstrip())
    return lines


def differences(found, expected):
    return [pair for pair in itertools.zip_longest(found, expected) if pair[0] != pair[1]][:3]


def assert_same_text(*arguments, ours=(), theirs=()):
    """Times included. `ours` and `theirs` are further arguments for each. Returns the text."""
    expected = debian_uftrace(*arguments, *theirs)
    found = as_uftrace(*arguments, *ours)
    assert not differences(narrowed(found.stdout), narrowed(expected.stdout)), arguments
    assert len(expected.stdout.splitlines()) > 1
    assert not found.stderr
    return expected.stdout


def report_rows(tool, *arguments):
    """Each function's columns: times as text, and numbers as such."""
    lines = tool("report", *arguments).stdout.splitlines()
    columns = [match.span() for match in re.finditer("=+", lines[1])]
    rows = {line[columns[-1][0]:]: [line[start:end].strip() for start, end in columns[:-1]]
            for line in lines[2:]}
    return {name: [int(cell) if cell.isdigit() else cell or "0.000 us" for cell in row]
            for name, row in rows.items()}
