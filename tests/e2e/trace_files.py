"""Writes and takes apart trace files by docs/trace-format.md alone, sharing no code with src/."""
import ctypes
import struct
from collections import namedtuple
from pathlib import Path

PROPERTY, MODULE, FUNCTIONS, STREAM, MAPPING, CHUNK = range(1, 7)
EXIT, LEAVE, PAUSE, CUT, ENTRY, RESUME, INHERIT, CONTINUE, ATTACH, LOST = range(10)
NOTE = 15
FILE_HEADER = struct.Struct("<8sII")
SECTION_HEADER = struct.Struct("<4sHHII")
INDEX_ENTRY = struct.Struct("<QQIIII")

Section = namedtuple("Section", "offset size type flags payload")

_xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
_xxh3.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
_xxh3.restype = ctypes.c_uint64


def checksum(data, seed=0):
    return _xxh3(data, len(data), seed) & 0xffffffff


def pack(*values):
    """Integers as LEB128, text as zero-ended strings, and bytes as they are."""
    out = bytearray()
    for value in values:
        if isinstance(value, int):
            while value >= 0x80:
                out.append(value & 0x7f | 0x80)
                value >>= 7
            out.append(value)
        else:
            out += value.encode() + b"\0" if isinstance(value, str) else value
    return bytes(out)


def section(kind, *values, flags=0):
    payload = pack(*values)
    seed = len(payload) << 32 | flags << 16 | kind
    return SECTION_HEADER.pack(b"SECT", kind, flags, len(payload),
                               checksum(payload, seed)) + payload


def sections(path):
    """The sections of an undamaged meta or events file."""
    data = Path(path).read_bytes()
    offset = FILE_HEADER.size if Path(path).name == "meta" else 0
    while offset < len(data):
        magic, kind, flags, length, stored = SECTION_HEADER.unpack_from(data, offset)
        size = SECTION_HEADER.size + length
        payload = data[offset + SECTION_HEADER.size:offset + size]
        assert (magic, stored) == (b"SECT", checksum(payload, length << 32 | flags << 16 | kind))
        yield Section(offset, size, kind, flags, payload)
        offset += size


class Fields:
    """Reads a payload from its start."""

    def __init__(self, data):
        self.data, self.at = data, 0

    def number(self):
        value = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 0x7f) << shift
            shift += 7
            if byte < 0x80:
                return value

    def numbers(self, count):
        return [self.number() for _ in range(count)]

    def take(self, size):
        self.at += size
        return self.data[self.at - size:self.at]

    def string(self):
        return self.take(self.data.index(0, self.at) + 1 - self.at)[:-1].decode()


def function_names(directory):
    names = {}
    for found in sections(Path(directory) / "meta"):
        if found.type == FUNCTIONS:
            fields = Fields(found.payload)
            function = fields.number()
            while fields.at < len(found.payload):
                fields.numbers(4)
                names[function] = fields.string()
                function += 1
    return names


def decode(payload):
    """An uncompressed chunk's stream, open calls, and events as (time, kind, function)."""
    fields = Fields(payload)
    stream, _, time, shared = fields.numbers(4)
    fields.numbers(1 if shared else 0)
    stack = [None] * shared + [fields.numbers(4)[1] for _ in range(fields.number())]
    fields.number()
    ops = (op for op, in struct.iter_unpack("<H", fields.take(fields.number())))
    data = Fields(fields.take(fields.number()))
    events = []
    for op in ops:
        time += data.number()
        if op >= 0xf000:
            events.append((time, ENTRY, (op - 0xf000) << 16 | next(ops)))
        elif op > NOTE:
            events.append((time, ENTRY, op - 16))
        elif op == NOTE:
            data.take(data.number())
        else:
            events.append((time, op, data.numbers(2)[0] if op > ENTRY else None))
    return stream, stack, events


def chunk(stream, sequence, time, events, open_calls=(), flags=0):
    """An event is its operation, its step in time, and its further data."""
    ops = b"".join(struct.pack("<H", event[0]) for event in events)
    data = b"".join(pack(*event[1:]) for event in events)
    return section(CHUNK, stream, sequence, time, 0, len(open_calls),
                   *(pack(*call) for call in open_calls), sum(event[1] for event in events),
                   len(ops), ops, len(data), data, flags=flags)


def catalog(names, threads=1, kind=0):
    """One module, these functions from id 1 on, and threads from id 1 on."""
    return [section(MODULE, 1, "/bin/sample", ""),
            section(FUNCTIONS, 1, *(pack(1, kind, 4096, 16, name) for name in names)),
            *(section(STREAM, i, 1, 1 + i, 0, 1, 0, 0, "sample") for i in range(threads))]


def write_trace(directory, meta, events, version=1):
    """Both lists hold sections."""
    index, offset = b"", 0
    for each in events:
        if SECTION_HEADER.unpack_from(each)[1] == CHUNK:
            stream, sequence, time = Fields(each[SECTION_HEADER.size:]).numbers(3)
            entry = INDEX_ENTRY.pack(offset, time, len(each), stream, sequence, 0)[:-4]
            index += entry + struct.pack("<I", checksum(entry))
        offset += len(each)
    directory = Path(directory)
    directory.mkdir()
    (directory / "meta").write_bytes(FILE_HEADER.pack(b"callsigh", version, 0) + b"".join(meta) +
                                     section(PROPERTY, "events_size", str(offset)))
    (directory / "events").write_bytes(b"".join(events))
    (directory / "index").write_bytes(index)
