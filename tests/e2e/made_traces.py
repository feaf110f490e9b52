"""Traces with exact times, and with names that no compiler would write."""
from trace_files import ENTRY, EXIT, NOTE, catalog, chunk, pack, section, write_trace

TYPE = 7
SIGNED, FLOAT, STRING, STRUCT = 1, 6, 7, 9

# Against the syntax of exports: each name as the trace has it, and as every view shows it.
HOSTILE = {
    b'say "hi", twice': 'say "hi", twice',
    b"a;b": "a;b",
    b"</script><script>document.title='owned'</script>":
        "</script><script>document.title='owned'</script>",
    b"=1+1": "=1+1",
    b"bad\xff\xc3(": "bad\\xff\\xc3(",
    b"line\nbreak\x1b[31m": "line\\x0abreak\\x1b[31m",
    b"back\\slash\\": "back\\slash\\",
    b"&lt;]]>#35;%%`*x*`": "&lt;]]>#35;%%`*x*`",
    b"__init__": "__init__",
    b"ends in 12": "ends in 12",
    "größe\uffff".encode(): "größe\\xef\\xbf\\xbf",
    b"long" * 100: "long" * 100,
}
HOSTILE_TEXT = b'=cmd|"a,b";</script>\n\xff'

# Against a terminal and a page: each name, and how it is shown if that differs.
HOSTILE_NAMES = {
    b'</script><script>document.title="owned"</script>': None,
    b"<img src=x onerror=document.title='owned'><!--": None,
    b"quote\"s 'and' \\back &amp; %s%n": None,
    b"\x1b[2J\x1b]0;owned\x07\r\n": r"\x1b[2J\x1b]0;owned\x07\x0d\x0a",
    b"bad\xff\xc3": r"bad\xff\xc3",
    "turn\u202eround\u2028".encode(): r"turn\xe2\x80\xaeround\xe2\x80\xa8",
    "関数_e\u0301_🙂".encode(): None,
}
SHOWN_NAMES = [shown or name.decode() for name, shown in HOSTILE_NAMES.items()]
START = 1_000_000_000
EVENTS_IN_CHUNK = 30000
FIRST_ENTRY = 17  # the operation that enters function 1


def write_events(names, events, directory="callsight.data"):
    """An event is the index of a name, or None for an exit, and the time since the last one."""
    chunks, stack, time = [], [], START
    for first in range(0, len(events), EVENTS_IN_CHUNK):
        part = events[first:first + EVENTS_IN_CHUNK]
        open_calls = [(ENTRY, function + 1, time - start, below)
                      for function, start, below in stack]
        coded = [(EXIT if function is None else FIRST_ENTRY + function, step)
                 for function, step in part]
        chunks.append(chunk(0, len(chunks), time, coded, open_calls))
        for function, step in part:
            time += step
            if function is not None:
                stack.append([function, time, 0])
                continue
            start = stack.pop()[1]
            if stack:
                stack[-1][2] += time - start
    write_trace(directory, catalog([name + b"\0" for name in names]), chunks)


def write_hostile_trace():
    """main calls each of HOSTILE_NAMES once, and each takes less time than the one before."""
    calls = [event for i in range(len(HOSTILE_NAMES)) for event in ((i + 1, 10), (None, 900 - i))]
    write_events([b"main", *HOSTILE_NAMES], [(0, 0), *calls, (None, 10)])


def write_crowded_trace(rounds, slow_round):
    """main calls work, and that calls step twice. In one round the second step takes 50 us."""
    events = [(0, 0)]
    for i in range(rounds):
        second = 50000 if i == slow_round else 100 + i % 7
        events += [(1, 10), (2, 10), (None, 100), (2, 10), (None, second), (None, 10)]
    write_events([b"main", b"work", b"step", b"last"], events + [(3, 10), (None, 5), (None, 10)])


def call(function, self_time, *inner):
    """The events of a call of function number `function`, which makes the calls `inner`."""
    return [(16 + function, 0), *(event for each in inner for event in each), (EXIT, self_time)]


def write_calls(directory, names, *calls, start=10**9):
    write_trace(directory, catalog(names),
                [chunk(0, 0, start, [event for each in calls for event in each])])


def write_hostile_names(directory="callsight.data"):
    """main calls each name once, for 1 ms."""
    write_calls(directory, ["main", *(name + b"\0" for name in HOSTILE)],
                call(1, 10**6, *(call(2 + i, 10**6) for i in range(len(HOSTILE)))))


def note(type_id, is_point, *values):
    content = pack(2 * type_id + is_point, *values)
    return NOTE, 0, len(content), content


def write_values(directory="callsight.data"):
    """main calls f(-5, HOSTILE_TEXT, 1.5), which has the point `tick`, calls g, returns -7."""
    types = [
        (SIGNED, ord("i"), 4, "", 0),
        (STRING, ord("s"), 8, "", 0),
        (FLOAT, ord("f"), 4, "", 0),
        (STRUCT, 0, 0, "", 3, "count", 1, 2, 'te"xt', 2, 4, "ratio", 3, 0),
        (STRUCT, 0, 0, "", 1, "retval", 1, 0),
        (STRUCT, 0, 0, "tick", 1, "level", 1, 0),
    ]
    write_trace(directory, catalog(["main", "f", "g"]) +
                [section(TYPE, 1 + i, *each) for i, each in enumerate(types)],
                [chunk(0, 0, 10**9, [
                    (ENTRY, 0, 1, 0),
                    note(4, False, 9, 4 * len(HOSTILE_TEXT) + 2, HOSTILE_TEXT, b"\0\0\xc0\x3f"),
                    (16 + 2, 0), note(6, True, 6), (16 + 3, 100), (EXIT, 100),
                    note(5, False, 13), (EXIT, 0), (EXIT, 100)])])
