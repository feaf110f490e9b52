"""Records a program with -P, and reads what `record -v` said of each function."""
import re
from pathlib import Path
from typing import NamedTuple

from guest import record_unharmed


class Outcome(NamedTuple):
    patched: dict  # by module: how many functions
    skipped: dict
    reasons: dict  # by function
    log: str


def record_patched(*command, options=("-P", "."), **settings):
    """The program must print and return what it does untraced."""
    Path("log").unlink(missing_ok=True)
    record_unharmed(*command, options=["-v", "--logfile=log", *options], **settings)
    log = Path("log").read_text()
    totals = re.findall(r"dynamic: .*/(.*): (\d+) functions patched, (\d+) skipped", log)
    return Outcome({module: int(count) for module, count, _ in totals},
                   {module: int(count) for module, _, count in totals},
                   dict(re.findall(r"dynamic: (.*) is not patched: (.*)", log)), log)
