"""The part of python.c that is shorter in Python. It is built into the program."""

import io
import os
import select
import sys
import traceback
import types

# The causes of struct script_stop.
EXITED, FAILED, CLOSED_PIPE, RAISED = 1, 2, 3, 4

has_raised = False


def load(path: bytes, source: bytes) -> dict[str, object]:
    """Runs the script as a module named after its file, and gives its variables."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            # An embedded Python takes the C locale for ASCII.
            encoding = "utf-8" if stream.encoding == "ascii" else stream.encoding
            stream.reconfigure(encoding=encoding, errors="backslashreplace")

    file = os.path.abspath(os.fsdecode(path))
    module = types.ModuleType(os.path.splitext(os.path.basename(file))[0])
    module.__file__ = file
    sys.modules.setdefault(module.__name__, module)
    sys.path.insert(0, os.path.dirname(file))
    exec(compile(source, file, "exec"), vars(module))
    return vars(module)


def patterns(variables: dict[str, object]) -> tuple[bytes, ...]:
    names = variables.get("UFTRACE_FUNCS", ())
    if not isinstance(names, (list, tuple, set)) or not all(isinstance(n, str) for n in names):
        raise TypeError('UFTRACE_FUNCS must be a list of strings, such as ["main", "^parse_"]')
    return tuple(map(os.fsencode, names))


def flush() -> None:
    if sys.stdout and not sys.stdout.closed:
        sys.stdout.flush()


def is_output_closed() -> bool:
    """A broken pipe may as well be one of the script's own."""
    poll = select.poll()
    poll.register(1, select.POLLERR)
    return bool(poll.poll(0))


def discard_output() -> None:
    """Text that cannot be written would be complained of again as Python ends."""
    try:
        flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def explain(error: BaseException,
            frames: "types.TracebackType | None" = None) -> tuple[int, int, bytes]:
    """Gives the cause, the exit status and the traceback, which only the first error needs."""
    global has_raised
    if isinstance(error, SystemExit) and (error.code is None or isinstance(error.code, int)):
        return EXITED, (error.code or 0) & 0xff, b""
    closed_pipe = isinstance(error, BrokenPipeError) and is_output_closed()
    discard_output()
    if closed_pipe:
        return CLOSED_PIPE, 0, b""
    if isinstance(error, SystemExit):
        return FAILED, 0, str(error.code).encode(errors="backslashreplace")
    if has_raised:
        return RAISED, 0, b""
    has_raised = True
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames)
    return RAISED, 0, "".join(lines).encode(errors="backslashreplace")
