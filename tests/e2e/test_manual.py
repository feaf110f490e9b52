"""Help, man pages, and the commands that the docs show."""
import re
import shlex
import subprocess

import pytest

from harness import BUILD, ROOT, callsight, need, run

COMMANDS = ["record", "replay", "live", "report", "graph", "dump", "info", "tui", "html", "script",
            "convert", "top", "snapshot", "calls", "flow", "objnew", "doctor", "recv"]
DOCS = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def options_in(text):
    return set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", text, re.MULTILINE))


def test_these_are_all_the_commands():
    offered = callsight("--complete", "").stdout.splitlines()
    assert [line.split("\t")[0] for line in offered] == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_on_one_screen_and_has_examples(command):
    short, full = (callsight(command, option).stdout for option in ("-h", "--help"))
    assert len(short.splitlines()) < 24 and max(map(len, (short + full).splitlines())) <= 80
    assert options_in(short) <= options_in(full)
    examples = re.findall(rf"^  callsight ({command} .*)", short, re.MULTILINE)
    assert examples
    open("count.lua", "w").close()
    # Options are all checked before help is given, and nothing is run.
    for example in examples:
        assert callsight(command, "-h", *shlex.split(example)[1:]).stdout == short


def rendered(page):
    return re.sub(".\b", "", run(need("mandoc"), "-Tutf8", "-Owidth=1000", page).stdout)


def test_a_man_page_for_each_command_has_all_its_options():
    pages = sorted((BUILD / "manual").glob("*.[17]"))
    assert not run(need("mandoc"), "-Tlint", "-Wwarning", *pages, status=None).stdout
    for command in COMMANDS:
        text = rendered(BUILD / "manual" / f"callsight-{command}.1")
        assert re.search(r"DESCRIPTION\n +\S", text)
        assert options_in(callsight(command, "--help").stdout) <= options_in(text)
    named = {name for page in pages for name in
             re.findall(r"(callsight[\\a-z0-9-]*)(?:\\fR)?\((\d)\)", page.read_text())}
    assert {f"{name}.{section}".replace("\\", "") for name, section in named} == \
        {page.name for page in pages}


def test_a_man_page_parts_two_tables_in_a_row():
    assert re.search(r"^ +Key: Effect$", rendered(BUILD / "manual/callsight-top.1"), re.M)


@pytest.mark.parametrize("document, page", [
    ("graph", "graph.1"), ("exports", "dump.1"), ("scripts", "script.1"), ("network", "recv.1"),
    ("uftrace-data", "convert.1"),
    *((path.stem, f"{path.stem}.7") for path in DOCS
      if (BUILD / "manual" / f"callsight-{path.stem}.7").exists()),
])
def test_a_man_page_has_all_the_text_and_examples_of_its_document(document, page):
    def words(text):
        return " ".join(re.findall(r"[A-Za-z0-9]+", text.replace("`", "")))

    shown = rendered(BUILD / "manual" / f"callsight-{page}")
    text = (ROOT / f"docs/{document}.md").read_text().split("\n", 1)[1]
    examples = re.findall(r"^ {4,}(\S.*)", text, re.M)
    examples += "".join(re.findall(r"^```\w+\n(.*?)^```", text, re.M | re.S)).splitlines()
    assert {line.strip() for line in examples} <= {line.strip() for line in shown.splitlines()}
    # A link gains the name of a page, and a cell that of its column.
    prose = re.sub(r"(?m)^```.*|^\|.*\n\|-.*", "", text)
    pieces, shown = re.split(r"\]\(\S*?\)|[|\n]", prose), words(shown)
    assert not [piece for piece in pieces if words(piece) not in shown]


def masked(lines, counts_vary):
    """Without what differs between runs: times, ids, and the widths of columns."""
    varying = r"\d+\.\d+ *(us|ms|s|%)|\[ *\d+\]|(process|thread) \d+|=+" + r"|\d+" * counts_vary
    return [" ".join(re.sub(varying, "#", line).split()) + "\n" for line in lines]


def sessions(document):
    """Each command after a "$ ", with the lines that follow it."""
    found = re.findall(r"^    \$ (.*)\n((?:    (?!\$ ).*\n)*)", document.read_text(), re.MULTILINE)
    return [(command, [line[4:] for line in lines.splitlines()]) for command, lines in found]


def replay_session(steps, folder, timeout):
    script = "".join(f"{command}\nstatus=$?; echo \"@@ $status\"; (exit $status)\n"
                     for command, _ in steps)
    text = run("bash", "-c", script + "kill $(jobs -p) 2>/dev/null", cwd=folder, status=None,
               stderr=subprocess.STDOUT, timeout=timeout, env={"PATH": "/usr/bin:/bin"}).stdout
    parts = re.split(r"^@@ (\d+)\n", text, flags=re.MULTILINE)
    assert len(parts) == 2 * len(steps) + 1
    for (command, shown), printed, status in zip(steps, parts[::2], parts[1::2]):
        assert status == "0" or any("callsight:" in line for line in shown), (command, printed)
        is_timed = "--duration" in command or command == "callsight graph"
        pattern = "".join(r"(?:.*\n)*" if line == "...\n" else re.escape(line)
                          for line in masked(shown, is_timed))
        found = "".join(masked(printed.splitlines(), is_timed))
        assert not shown or re.fullmatch(pattern, found), (command, printed)


@pytest.mark.parametrize("document", ["README.md", "docs/guide.md"])
def test_the_commands_of_a_document_do_what_it_shows(tmp_path, document):
    (tmp_path / "build").symlink_to(BUILD)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    steps = [step for step in sessions(ROOT / document) if not step[0].startswith("./dev")]
    replay_session(steps, tmp_path, 120)


@pytest.mark.slow
def test_the_readme_from_a_fresh_clone(tmp_path):
    """All but `./dev test`, which is what runs this."""
    run(need("git"), "clone", "-q", ROOT, "clone")
    steps = [step for step in sessions(ROOT / "README.md") if not step[0].startswith("./dev test")]
    replay_session(steps, tmp_path / "clone", 1200)


@pytest.mark.parametrize("document", DOCS, ids=lambda path: path.name)
def test_links_lead_somewhere(document):
    text = document.read_text()
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
        linked = document.parent / target if target else document
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else [""]
        anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
        assert anchor in anchors, target


def test_the_sources_that_are_named_exist():
    folders = "|".join(path.name for parent in (ROOT, ROOT / "src") for path in parent.iterdir()
                       if path.is_dir() and path.name.isalpha() and path.name != "build")
    paths = {path for document in DOCS for path in re.findall(
        rf"`((?:{folders})/(?:[a-z0-9_]+/)*[a-z0-9_]+\.\w+)`", document.read_text())}
    assert {"symbols/isa.h", "tools/aarch64.sh"} <= paths
    assert not [path for path in paths
                if not ((ROOT / path).exists() or (ROOT / "src" / path).exists())]


def test_the_options_in_examples_exist():
    helps = [callsight(*command, "--help").stdout for command in ([], *([c] for c in COMMANDS))]
    known = options_in("".join(helps))
    named = {option for document in DOCS for line in re.findall(
        r"^ +(?:\S*\$ +)?(?:sudo )?(?:build/)?callsight ([^|\n]*)", document.read_text(), re.M)
        for option in re.findall(r"(?<= )--[a-z][a-z-]+", f" {line}")}
    assert "--fail-above" in named and not named - known
