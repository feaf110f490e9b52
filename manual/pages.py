"""Writes the man pages. A command's options and examples are what its --help prints, and all
other text is from docs/.

usage: pages.py CALLSIGHT DOCS OUTPUT_DIRECTORY PAGE...
"""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import roff

# Where a command is described, if that is not under its own name in commands.md. A place is a
# file, a section as in a link, or with a bare "#" what comes before the file's first section.
DESCRIPTIONS = {
    "": ["commands.md#", "commands.md#option-files", "commands.md#output",
         "commands.md#exit-status"],
    "graph": ["graph.md"],
    "dump": ["exports.md"],
    "tui": ["interactive.md#on-the-terminal"],
    "html": ["interactive.md#a-web-page"],
    "script": ["scripts.md"],
    "recv": ["network.md"],
    "convert": ["uftrace-data.md"],
    "top": ["live.md#top"],
    "snapshot": ["production.md#the-flight-recorder---ring"],
    "calls": ["running.md#calls", "languages.md#calls-flow-and-objnew"],
    "flow": ["running.md#flow", "languages.md#calls-flow-and-objnew"],
    "objnew": ["running.md#objnew", "languages.md#calls-flow-and-objnew"],
}
OPTION = re.compile(r"  (?:(-.), |    )(--[\w-]+)(?:=(\S+))?\s*(.*)")


def anchor_of(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lstrip("# ").lower()).replace(" ", "-")


@dataclass
class Manual:
    program: str
    docs: Path
    pages: list[str]  # as "callsight-record.1"

    def run(self, *words: str) -> str:
        return subprocess.check_output([self.program, *filter(None, words)], text=True)

    def text(self, place: str) -> tuple[str, str]:
        """The heading of a file or of a section, and what is under it."""
        name, mark, anchor = place.partition("#")
        text = roff.unfenced((self.docs / name).read_text(encoding="utf-8"))
        for match in re.finditer(r"^(#+) (.*)\n", text, re.MULTILINE):
            if anchor in ("", anchor_of(match[2])):
                level = 2 if mark and not anchor else len(match[1])
                body = re.split(rf"(?m)^#{{1,{level}}} ", text[match.end():], maxsplit=1)
                return match[2], body[0]
        sys.exit(f"pages.py: docs/{place} is gone; mend DESCRIPTIONS")

    def places(self, page: str) -> list[str]:
        name, section = page.removeprefix("callsight").lstrip("-").split(".")
        return DESCRIPTIONS.get(name, [f"commands.md#{name}"]) if section == "1" else [f"{name}.md"]

    def page_of(self, target: str) -> str | None:
        name = target.partition("#")[0]
        for wanted in name, target:
            for page in self.pages:
                if wanted in self.places(page):
                    return page
        return "callsight.1" if name == "commands.md" else None

    def described(self, page: str, others: set[str]) -> Iterator[str]:
        for number, place in enumerate(self.places(page)):
            def resolve(target: str, file: str = place.partition("#")[0]) -> str | None:
                found = self.page_of(file + target if target.startswith("#") else target)
                if not found or found == page:
                    return None
                others.add(found)
                return reference(found)

            heading, body = self.text(place)
            yield from roff.convert(f"# {heading}\n\n{body}" if number else body, resolve)

    def command(self, page: str, others: set[str]) -> Iterator[str]:
        name = page.removesuffix(".1").partition("-")[2]
        usage, summary, options, examples = self.run(name, "--help").strip().split("\n\n")
        summary, *commands = summary.splitlines()
        yield from heading(page, summary.split(". ")[0].rstrip(".").replace("`", ""))
        yield from (".SH SYNOPSIS", roff.escape(usage.removeprefix("usage: "), True))
        if commands:
            yield ".SH COMMANDS"
        for word, meaning in (line.split(None, 1) for line in commands):
            yield from (".TP", rf"\fBcallsight\-{word}\fR(1)", roff.inline(meaning, lambda _: None))
        yield ".SH DESCRIPTION"
        yield from self.described(page, others)
        if name:
            yield ".SH OPTIONS"
            yield from option_list(options.splitlines()[1:])
        yield ".SH EXAMPLES"
        yield from list(roff.literal([line.strip() for line in examples.splitlines()[1:]]))[1:]

    def page(self, page: str) -> Iterator[str]:
        name, section = page.split(".")
        others = ({each for each in self.pages if each.endswith(".7")} if page == "callsight.1"
                  else {"callsight.1"})
        version = self.run("--version").split()[1]
        changed = os.environ.get("SOURCE_DATE_EPOCH") or (self.docs / "commands.md").stat().st_mtime
        date = time.strftime("%Y-%m-%d", time.gmtime(int(changed)))
        yield f'.TH {name.upper()} {section} {date} "callsight {version}" "callsight manual"'
        yield from (".nh", ".ad l")
        if section == "1":
            yield from self.command(page, others)
        else:
            yield from heading(page, self.text(self.places(page)[0])[0].replace("`", ""))
            yield ".SH DESCRIPTION"
            yield from self.described(page, others)
        yield ".SH SEE ALSO"
        yield ",\n".join(roff.escape(reference(other), True) for other in sorted(others))


def reference(page: str) -> str:
    return "{}({})".format(*page.split("."))


def heading(page: str, summary: str) -> Iterator[str]:
    yield ".SH NAME"
    yield roff.escape(page.split(".")[0], True) + r" \- " + roff.escape(summary)


def option_list(lines: list[str]) -> Iterator[str]:
    for line in lines:
        if match := OPTION.fullmatch(line):
            letter, name, value, line = match.groups()
            spellings = (rf"\fB{roff.escape(each, True)}\fR" for each in (letter, name) if each)
            yield ".TP"
            yield ", ".join(spellings) + (rf"=\fI{roff.escape(value)}\fR" if value else "")
        if line.strip():
            yield roff.line_of(roff.escape(line.strip(), True))


def main() -> None:
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    manual = Manual(sys.argv[1], Path(sys.argv[2]), sys.argv[4:])
    for page in manual.pages:
        text = "\n".join(manual.page(page)) + "\n"
        # A paragraph right after a heading needs no request.
        Path(sys.argv[3], page).write_text(re.sub(r"(?m)^(\.S[HS] .*\n)\.PP\n", r"\1", text))


if __name__ == "__main__":
    main()
