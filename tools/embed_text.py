"""Writes a C file that defines the joined text of some files as one string, with its size."""

import sys
from pathlib import Path


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit("usage: embed_text.py NAME OUTPUT INPUT...")
    name, output, *inputs = sys.argv[1:]
    text = b"\n".join(Path(path).read_bytes() for path in inputs)
    lines = ("".join(f"\\{byte:03o}" for byte in line) for line in text.splitlines(keepends=True))
    # An object file is read in place, and so must be aligned.
    Path(output).write_text(f"const unsigned long {name}_size = {len(text)};\n"
                            f"_Alignas(8) const char {name}[] =\n"
                            + "\n".join(f'\t"{line}"' for line in lines) + ";\n")


if __name__ == "__main__":
    main()
