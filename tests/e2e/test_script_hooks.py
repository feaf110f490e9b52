"""What holds alike for the hooks of Perl, PHP and Tcl."""
import collections
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, NOBODY, callsight, counts, events, need, run
from running import RUNTIMES
from scripted import PERL, PHP, TCL, feed, lines, outline

FIB_10, FIB_15 = 177, 1973


@pytest.fixture(params=[PERL, PHP, TCL], ids=lambda language: language.name)
def language(request):
    return request.param


def test_a_script_is_known_by_its_first_line(language):
    need(language.interpreter)
    callsight("record", language.script, "worker")
    assert language.counts()["fib"] == FIB_15


def test_no_root_is_needed(language):
    if os.geteuid():
        pytest.skip("every other test shows this for a user who is not root")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for file in BUILD / "callsight", *BUILD.glob("libcallsight*.so"), language.script:
            shutil.copy(file, folder)
        run("./callsight", "record", language.interpreter, language.script.name, "worker",
            cwd=folder, **NOBODY, env={"XDG_CACHE_HOME": folder})
        assert counts("-d", f"{folder}/callsight.data")[language.prefix + "fib"] == FIB_15


def test_a_function_has_the_line_of_its_declaration(language):
    language.play("worker")
    source = language.script.read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if re.match(r"\w+ worker\b", text))
    shown = [text for text in lines("--srcline") if text.startswith(language.prefix + "worker(")]
    assert len(shown) == 1 and f"{language.script.name}:{line} " in shown[0]


def test_the_program_sees_nothing_of_us(language):
    done = language.play("looks")
    assert "confessor" in done.stdout + done.stderr


def test_deep_recursion(language):
    language.play("deep")
    assert language.counts()["dive"] == 100_001


def test_forked_and_spawned_interpreters(language):
    language.play("children")
    calls = collections.Counter(event.tid for event in events()
                                if event.opens and event.name == language.prefix + "fib")
    assert sorted(calls.values()) == ([FIB_15] if language is TCL else [FIB_10, FIB_15])


@pytest.mark.parametrize("language", [PERL, TCL], ids=["perl", "tcl"])
def test_threads(language):
    if language is TCL and run(TCL.interpreter, stdin=feed("package require Thread")).stderr:
        pytest.skip("Tcl's Thread package is not installed")
    language.play("threads")
    calls = [event for event in events() if event.opens and event.name == language.prefix + "fib"]
    assert list(collections.Counter(call.tid for call in calls).values()) == [FIB_15] * 4
    assert {call.depth for call in calls} == set(range(1, 16))


def test_a_function_that_is_made_where_another_was_freed_has_its_own_name(language):
    language.play("redefined")
    found = language.counts()
    for stem in ["made"] if language is PHP else ["made", "named"]:
        assert [found.get(f"{stem}{number}") for number in range(1, 201)] == [1] * 200


def test_filters(language):
    language.play("worker", "-F", language.prefix + "worker", "-D", "3")
    assert outline().replace("main::", "") == "worker(fib(fib fib))"


def test_the_program_goes_on_when_the_recording_has_finished(language):
    assert language.play("names", "-T", language.prefix + "leaf@finish").stdout
    assert language.counts()["leaf"] == 1


def test_code_from_the_input_is_the_users(language):
    code, called = {PERL: ("sub own { utf8::is_utf8(1) } own()", "utf8::is_utf8"),
                    PHP: ("<?php function own() { pi(); } own();", "pi"),
                    TCL: ("proc own {} { pid }; own", "pid")}[language]
    callsight("record", language.interpreter, stdin=feed(code))
    assert f"own({called})" in outline("<main>")


PROJECTS = {
    PERL: ("require './near.pl'; require '../elsewhere/far.pl'; chdir '/'; near(); far();",
           "sub near { far() } 1", "sub far { farther() } sub farther { 1 } farther()"),
    PHP: ("<?php require 'near.php'; require '../elsewhere/far.php'; chdir('/'); near(); far();",
          "<?php function near() { far(); } $loaded = true;",
          "<?php function far() { farther(); } function farther() {} farther();"),
    TCL: ("source near.tcl; source ../elsewhere/far.tcl; cd /; near; far",
          "proc near {} { far }", "proc far {} { farther }; proc farther {} {}; farther"),
}


@pytest.mark.parametrize("options, expected", [
    ([], "<near> <far> near(far) far"),
    (["--no-libcall"], "<near> near"),
    (["--nest-libcall"], "<near> <far>(farther) near(far(farther)) far(farther)"),
    (["--own-code", "../elsewhere"], "<near> <far>(farther) near(far(farther)) far(farther)"),
])
def test_library_calls(language, options, expected, monkeypatch):
    for path, text in zip(["project/app", "project/near", "elsewhere/far"], PROJECTS[language]):
        Path(path).parent.mkdir(exist_ok=True)
        Path(f"{path}.{language.suffix}").write_text(text)
    monkeypatch.chdir("project")
    language.record(f"app.{language.suffix}", options=options)
    assert re.sub(rf"main::|\.{language.suffix}| chdir| cd", "", outline("<main>")) == expected


def extension_flags(language):
    if language is PERL:
        return run(PERL.interpreter, "-MExtUtils::Embed", "-e", "ccopts").stdout.split()
    if language is PHP:
        return ["-D_GNU_SOURCE", *run(need("php-config"), "--includes").stdout.split()]
    return run(need("pkg-config"), "--cflags", "tcl").stdout.split()


@pytest.mark.parametrize("hooks, options", [(["-pg"], []), ([], ["-P", "native_.*@native"])])
def test_one_graph_through_a_native_extension(language, build, hooks, options):
    need(language.interpreter)
    extension = build(f"{language.name}/native.c", "-shared", "-fPIC", *hooks,
                      *extension_flags(language), "-O0", name="native.so")
    loading = ["-d", f"extension={extension}"] if language is PHP else []
    language.record(*loading, language.script, "native", extension, options=options)
    shown = outline(language.prefix + "native").replace("main::", "")
    ours = re.compile(r"call_back|native_outer|native_inner|leaf|failure")
    stack, paths = [], []
    for event in events("-F", f"^{language.prefix}native$"):
        if event.opens:
            stack.append(event.name.removeprefix(language.prefix))
            if stack[-1] in ("leaf", "failure"):
                paths.append(" ".join(filter(ours.fullmatch, stack)))
        else:
            stack.pop()
    assert paths == ["call_back native_outer native_inner leaf",
                     "call_back native_outer native_inner failure", "leaf"], shown


@pytest.mark.slow
def test_another_version_is_refused_by_name_or_left_alone(language):
    need(language.interpreter)
    other = RUNTIMES / f"other_{language.name}" / "bin" / language.command
    if not other.exists():
        pytest.skip(f"{other} is missing; ./dev test --full installs it with micromamba")
    name, code = {PERL: ("Perl 5.44", "print 'ran'"), PHP: ("PHP 8.5", "<?php echo 'ran';"),
                  TCL: ("Tcl 8.5", "proc say {} { puts -nonewline ran }; say")}[language]
    Path("script").write_text(code)
    refused = callsight("record", other, "script", status=1)
    assert f"this is {name}," in refused.stderr and not refused.stdout

    Path("parent.pl").write_text("exit system(@ARGV) >> 8")
    spawned = callsight("record", PERL.interpreter, "parent.pl", other, "script")
    assert f"this is {name}," in spawned.stderr and spawned.stdout == "ran"
