"""Traces with exact times, and with names that no compiler would write."""
from trace_files import ENTRY, EXIT, catalog, chunk, write_trace

# Each name, and how every view must show it.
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
