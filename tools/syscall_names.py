"""Writes the tables of system call names, from the kernel's headers as a compiler finds them."""

import re
import subprocess
import sys
from pathlib import Path


def table(bits: int, compiler: list[str]) -> str:
    macros = subprocess.run([*compiler, "-E", "-dM", "-x", "c", "-"], check=True, text=True,
                            input=f"#include <asm/unistd_{bits}.h>", capture_output=True).stdout
    calls = sorted((int(number), name)
                   for name, number in re.findall(r"#define __NR_(\w+) (\d+)\n", macros))
    rows = "".join(f'\t[{number}] = "{name}",\n' for number, name in calls)
    return (f"const unsigned long syscall_count_{bits} = {calls[-1][0] + 1};\n"
            f"const char *const syscall_names_{bits}[] = {{\n{rows}}};\n")


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit("usage: syscall_names.py OUTPUT COMPILER...")
    Path(sys.argv[1]).write_text("".join(table(bits, sys.argv[2:]) for bits in (32, 64)))


if __name__ == "__main__":
    main()
