"""The part of Markdown that docs/ is written in, as man(7). A table becomes a list, since its
cells are sentences."""

import re
import textwrap
from collections.abc import Callable, Iterator

INLINE = re.compile(r"`([^`]+)`|\*\*(.+?)\*\*|!?\[((?:[^\]`]|`[^`]*`)*)\]\(([^)]+)\)")
ITEM = re.compile(r"(-|\d+\.) ")
CELL_END = re.compile(r"(?<!\\)\|")
FENCED = re.compile(r"^```\w*\n(.*?)^```\n", re.MULTILINE | re.DOTALL)

# From the target of a link to the page that holds it, or to None if this one does.
Resolver = Callable[[str], str | None]


def escape(text: str, is_code: bool = False) -> str:
    glyphs = {"\\": r"\e", **({"-": r"\-", "'": r"\(aq", "`": r"\(ga", "^": r"\(ha", "~": r"\(ti"}
                              if is_code else {})}
    return "".join(glyphs.get(each, each if each.isascii() else rf"\[u{ord(each):04X}]")
                   for each in text)


def line_of(text: str) -> str:
    """Keeps it from being taken for a request."""
    return rf"\&{text}" if text.startswith((".", "'")) else text


def inline(text: str, resolve: Resolver) -> str:
    parts, end = [], 0
    for match in INLINE.finditer(text):
        code, bold, label, target = match.groups()
        parts.append(escape(text[end:match.start()]))
        end = match.end()
        if code or bold:
            parts.append(rf"\fB{escape(code, True) if code else inline(bold, resolve)}\fR")
        elif not match[0].startswith("!"):
            page = resolve(target)
            parts.append(inline(label, resolve) + (f" (see {escape(page, True)})" if page else ""))
    return "".join(parts) + escape(text[end:])


def literal(lines: list[str]) -> Iterator[str]:
    yield from (".PP", ".RS 4", ".nf")
    yield from (line_of(escape(line.expandtabs(), True)) for line in lines)
    yield from (".fi", ".RE")


def table(lines: list[str], resolve: Resolver, follows_table: bool) -> Iterator[str]:
    """A heading of bare words is left out, unless it parts two lists."""
    heading, _, *rows = ([inline(cell.strip().replace(r"\|", "|"), resolve)
                          for cell in CELL_END.split(line)[1:-1]] for line in lines)
    if len(heading) == 2 and (follows_table or " " in "".join(heading)):
        yield from (".PP", line_of(": ".join(filter(None, heading))))
    for first, *cells in rows:
        yield from (".TP", line_of(first) or r"\&")
        said = [f"{title}: {cell}" if title and len(cells) > 1 else cell
                for title, cell in zip(heading[1:], cells) if cell]
        yield "\n.br\n".join(map(line_of, said)) or r"\&"


def unfenced(markdown: str) -> str:
    """Indents each fenced example, so that no line of it is taken for a heading or for prose."""
    return FENCED.sub(lambda match: textwrap.indent(match[1], "    "), markdown)


def blocks(markdown: str) -> Iterator[list[str]]:
    """An example may have empty lines in it."""
    for block in re.split(r"\n\n+(?! {4})", markdown.strip("\n")):
        text, _, example = block.partition("\n\n")
        if text.startswith("    "):
            yield block.splitlines()
        else:
            yield from (part.splitlines() for part in (text, example) if part)


def convert(markdown: str, resolve: Resolver) -> Iterator[str]:
    """Every heading becomes that of a subsection."""
    follows_table = False
    for lines in blocks(markdown):
        if lines[0].startswith("    "):
            yield from literal([line[4:] for line in lines])
        elif lines[0].startswith("#"):
            yield ".SS " + escape(lines[0].lstrip("# ").replace("`", ""))
        elif lines[0].startswith("|"):
            yield from table(lines, resolve, follows_table)
        elif ITEM.match(lines[0]):
            for item in re.split(rf"\n(?={ITEM.pattern.replace('(', '(?:')})", "\n".join(lines)):
                mark, text = item.split(" ", 1)
                yield rf".IP {mark} 4" if mark != "-" else r".IP \(bu 4"
                yield line_of(inline(" ".join(text.split()), resolve))
        elif text := inline(" ".join(lines), resolve):
            yield from (".PP", line_of(text))
        follows_table = lines[0].startswith("|")
