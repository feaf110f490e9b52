"""Traces written by hand, for the views: with exact times, and with names that bite."""
from trace_files import ENTRY, EXIT, NOTE, catalog, chunk, pack, section, write_trace

TYPE = 7
SIGNED, FLOAT, STRING, STRUCT = 1, 6, 7, 9

# As the trace has each name, and as every view shows it.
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
