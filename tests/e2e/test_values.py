"""Arguments and return values: -A, -R and -a."""
import json
import re
import string
from collections import Counter

import pytest

from harness import HOOKS, PROGRAMS, as_uftrace, callsight, counts, graph, need, run, rust_hooks

# Keeps every call, but only once it has ended.
HELD_BACK = ["-t", "1000s", "-T", ".@trace"]
BUILDS = {
    "gcc": ("gcc", "-pg"),
    "gcc-O2-fentry-dwarf4": ("gcc", "-O2", "-gdwarf-4", *HOOKS["fentry"]),
    "gcc-O2-patched": ("gcc", "-O2"),
    "clang": ("clang", "-pg"),
    "clang-O2": ("clang", "-O2", "-pg"),
}


@pytest.fixture(scope="session")
def shapes(build):
    return build("values/shapes.c", "-g", "-pg")


def calls(*options, **keywords):
    """The lines of the calls that main() makes."""
    lines = graph("-F", "main", "-D", 2, *options, **keywords)
    return [line.strip() for line in lines[1:-1]]


def recorded(program, *options, command=callsight):
    command("record", "--no-libcall", *options, program)
    return calls(command=command)


def line_of(name, lines):
    return next(line for line in lines if line.startswith(name + "("))


@pytest.mark.parametrize("source", ["shapes.c", "classes.cpp"])
@pytest.mark.parametrize("how", BUILDS)
def test_types_come_from_debug_information(build, source, how):
    cc, *flags = BUILDS[how]
    program = build(f"values/{source}", "-g", "-w", *flags, *["-std=c++17"] * ("pp" in source),
                    cc=cc)
    patches = ["-P", "."] * ("-pg" not in flags)
    result = callsight("record", "-a", "--no-libcall", *patches, program)
    expected = result.stdout.splitlines()
    if how == "clang":
        # It has used xmm0 before it calls mcount, and does not describe the unused classes.
        expected = [re.sub(r"^by_address\(.*\)", "by_address(?, ?)", line)
                    .replace("nine(1.000000", "nine(?") for line in expected]
    names = {line.split("(")[0] for line in expected}
    assert [line for line in calls() if line.split("(")[0] in names] == expected
    assert len(expected) >= 6


@pytest.mark.parametrize("flags", [["-gsplit-dwarf"], ["-fdebug-types-section"], ["-gdwarf-2"]])
def test_other_layouts_of_debug_information(flags):
    run(need("gcc"), "-g", "-w", "-pg", *flags, PROGRAMS / "values/shapes.c", "-o", "shapes")
    assert callsight("record", "-a", "--no-libcall", "./shapes").stdout.splitlines() == calls()


def test_types_come_from_a_separate_debug_file(shapes):
    run("objcopy", "--only-keep-debug", shapes, "shapes.debug")
    run("objcopy", "--strip-debug", "--add-gnu-debuglink=shapes.debug", shapes, "shapes")
    assert callsight("record", "-a", "--no-libcall", "./shapes").stdout.splitlines() == calls()


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_an_optimised_away_argument_is_never_shown_wrong(build, cc):
    program = build("values/clones.c", "-g", "-O2", "-pg", cc=cc)
    constant, unused, member = (re.sub(r"\.\w+\.\d+| = .*", "", line).rstrip(";")
                                for line in recorded(program, "-a")[:3])
    assert constant == "with_constant(7, 11)"
    assert unused in ("with_unused(?, 21, 31)", "with_unused(1, 21, 31)")
    assert re.fullmatch(r"with_member\((\?|0x7\w+), 41\)", member)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_arguments_under_other_conventions(build, cc, level):
    program = build("values/conventions.c", "-g", level, cc=cc)
    old_style, foreign = recorded(program, "-P.", "-a")[:2]
    assert old_style == "old_style('a', 2.500000, 3);"
    # gcc does not say that a function has another convention.
    assert cc == "gcc" or foreign in ("foreign(11, 12);", "foreign(?, ?);")


def test_rust(build):
    callsight("record", "-a", build("values/slices.rs", "-g", *rust_hooks()))
    scale, after_slice = graph("-F", "scale$|after_slice$", "-D", 1)
    assert scale == "slices::scale(-4, 2.500000, true) = -10;"
    assert re.fullmatch(r"slices::after_slice\(.*length = 2}, 9\) = 11;", after_slice)


@pytest.mark.parametrize("options, expected", [
    ("-A many@arg2,arg1/x,arg7/i,arg8/s", 'many(-2, 0x1, -9223372036854775808, "eighth");'),
    ("-A many@arg2/u8,arg1%rsi,arg1/s%stack+2 -R many@retval/x",
     'many(254, -2, "eighth") = 0x8000000000000000;'),
    ("-A narrow@arg1/c,arg2/o,arg3/i16,arg4/u32,arg5/d8 -R narrow@retval/x16",
     "narrow('\\n', 0310, -3, 4000000000, 1) = 0xfffd;"),
    ("-A reals@fparg1/32,arg2/f,fparg1/80,arg1/f64%XMM2 -R reals@retval/f32",
     "reals(1.500000, -2.250000, 3.125000, 1.000000e-09) = 1.500000;"),
    ("-A nine@fparg8,fparg9 -R nine@retval/f", "nine(8.000000, 9.000000) = 9.000000;"),
    ("-R extended@retval/f80", "extended() = -0.500000;"),
    ("-R many@retval/f80", "many();"),
    ("-A choose@arg1/e:color,arg3/e:power,arg1/e:signal%rdx", "choose(BLACK, ON, SIGHUP);"),
    ("-A point_at@arg1/p,arg3/p", "point_at(&text, 0);"),
    ("-A spill@arg1/t3:head%rdi,arg3", "spill(head{bytes = {0x1, 0, 0}}, 4);"),
    ("-T many@arg3,retval/i", "many(3) = -9223372036854775808;"),
    ("-A choose -A choose@arg1/x32", "choose(0xffffffff, STICKY|EXECUTE|READ, ON);"),
    ("-A many@arg1/x -A ^many@arg2,arg1/u", "many(0x1, -2);"),
    ("-a -A choose@arg3", "choose(1) = BLACK;"),
    ("-a -A point_at@arg2/*", "point_at(&text, &0, 0) = &table+0x8;"),
    ("-R choose", "choose() = BLACK;"),
    ("-T many@arg1,retval/i -T many@clear=arg", "many() = -9223372036854775808;"),
])
def test_specs(shapes, options, expected):
    assert line_of(expected.split("(")[0], recorded(shapes, *options.split())) == expected


def test_the_other_ways_through_the_runtime_give_the_same(shapes):
    """A trigger keeps a call off the fast path, and without rseq signals are blocked instead."""
    expected = recorded(shapes, "-a")
    assert recorded(shapes, "-a", "-T", ".@trace") == expected
    assert recorded(shapes, "-a", *HELD_BACK, "--compress") == expected
    callsight("record", "-a", "--no-libcall", shapes,
              env={"GLIBC_TUNABLES": "glibc.pthread.rseq=0"})
    assert calls() == expected


@pytest.mark.parametrize("threads", [[], ["threads"]])
def test_a_bad_pointer_never_faults_the_program(build, threads):
    program = build("values/pointers.c", "-g", "-w", "-pg")
    result = callsight("record", "--no-libcall", "-A", "^text", "-A", "visit@arg1/*",
                       "-R", "visit@retval/*", "-A", "flicker@arg1/s,arg2/*",
                       "-A", "deep@arg1/*,arg2/*,arg3/*,arg7/*", program, *threads)
    assert graph("-F", "^text$|visit|deep") == result.stdout.splitlines()
    assert "cannot follow arg3 of deep: the type that it points to is not known" in result.stderr
    assert counts().get("flicker", 0) == 5000 * len(threads)


@pytest.mark.parametrize("limit", [None, 1, 439, 200000])
def test_strings_are_cut_at_the_limit(build, limit):
    program = build("values/pointers.c", "-g", "-w", "-pg")
    callsight("record", "-A", "long_text", *[f"--max-string={limit}"] * bool(limit), program)
    whole = (string.ascii_lowercase * 12000)[:300000]
    lengths, limit = [*range(1, 600), *(600 << n for n in range(9))], limit or 98
    assert graph("-F", "long_text") == [
        f'long_text("{whole[-length:][:limit]}"{"..." * (length > limit)});' for length in lengths]


@pytest.mark.parametrize("options", [[], HELD_BACK])
def test_values_stay_with_their_calls_under_signals_threads_and_fibers(build, options):
    rounds = 6000
    program = build("values/hurry.c", "-g", "-O2", "-pg", "-mfentry")
    ticks = int(callsight("record", "-a", "--no-libcall", *options, program, rounds).stdout)
    rules = {
        "add": lambda a, b: a + b, "forward": lambda a, b: a + b, "halve": lambda a, b: a,
        "measure": lambda digits, number: int(digits[0]), "yield": lambda number: -number,
    }
    seen = Counter()
    for line in callsight("dump", "--format=jsonl").stdout.splitlines():
        call = json.loads(line)
        if rule := rules.get(call["function"]):
            assert call["result"] == rule(*call["arguments"].values()), call
            seen[call["function"]] += 1
    assert seen.items() <= counts().items()
    assert seen == {"add": 3 * rounds + ticks, "forward": 3 * rounds, "halve": 3 * rounds,
                    "measure": 3 * rounds, "yield": 1}


def test_dropped_calls_are_counted_though_they_have_values(build):
    """The program stops the recorder, and makes more calls than the pool has room for."""
    result = callsight("record", "--when-full=drop", "--no-libcall", "-a",
                       build("values/flood.c", "-g", "-O2", "-pg"))
    lost = int(re.search(r"(\d+) calls were lost", result.stderr)[1])
    found = counts()
    assert lost and lost + found["negate"] + found["pick"] == int(result.stdout)
    assert graph("-F", "negate@if:arg1>-3")[:2] == ["negate(-1) = 1;", "negate(-2) = 2;"]


def test_library_calls_need_no_debug_information(build):
    callsight("record", "-a", build("values/library.c", "-w", "-pg", "-fno-builtin"))
    lines = calls()
    for expected in ['open("/no/such/file", O_CLOEXEC|O_APPEND|O_WRONLY) = -1;',
                     'strchr("ba", \'a\') = "a";', 'getenv("NO_SUCH_VARIABLE") = NULL;',
                     "sigprocmask(SIG_BLOCK, &set.1, 0) = 0;", 'strtol("ff", 0, 16) = 255;']:
        assert expected in lines
    assert not [line for line in lines if line.endswith("();")]


def test_a_library_s_function_gets_the_types_of_its_declaration(build):
    library = build("values/declared.c", "-DLIBRARY", "-shared", "-fPIC", name="libdeclared.so")
    program = build("values/declared.c", "-g", "-O1", "-pg", "-Wl,--no-as-needed", library)
    callsight("record", "-a", "-A", "area@arg1/*", program)
    assert calls() == ["area(&box{width = 2, height = 3}) = 6;", 'greet("you", 0.500000);']


def test_values_reach_a_library_that_a_child_opens(build):
    library = build("values/declared.c", "-DLIBRARY", "-g", "-pg", "-shared", "-fPIC")
    opener = build("values/declared.c", "-DOPENER", "-pg")
    callsight("record", "--force", "-A", "area@arg1/*", "-R", "area@declared", "/bin/sh", "-c",
              f"{opener} {library}; true")
    assert graph("-F", "area") == ["area(&box{width = 4, height = 5}) = 20;"]


def test_views_can_leave_values_out(shapes):
    assert recorded(shapes, "-a")[0].startswith("many(1, ")
    assert calls("--no-args")[0] == "many();"
    assert graph("-D", 1, "--no-merge")[-2:] == ["main() {", "} = 0; /* main */"]
    assert graph("-D", 1, "--no-merge", "--no-comment")[-1] == "} = 0;"
    live = callsight("-f", "none", "-A", "many@arg1", "-T", "many@filter,backtrace,retval/x",
                     shapes)
    assert live.stdout.endswith("many(1) = 0x8000000000000000;\n")


def test_scripts_get_typed_values(shapes, tmp_path):
    (tmp_path / "show.py").write_text(
        "def uftrace_entry(call): print(call['args'])\n"
        "def uftrace_exit(call): print(repr(call['retval']))\n")
    options = ["-F", "reals", "-a", "-S", "show.py"]
    expected = ["(1.5, 7, -2.25, 3.125, 1e-09)", "1.5"]
    assert [line for line in callsight("record", *options, shapes).stdout.splitlines()
            if line in expected] == expected
    assert callsight("script", "-S", "show.py").stdout.splitlines() == expected


@pytest.mark.parametrize("flags, options, complaint", [
    (HOOKS["paired"], "-A many@arg1", "-finstrument-functions have no values"),
    (["-pg"], "-A many", "the types of many are not known"),
    (["-pg"], "-A many@arg1/*", "cannot follow arg1 of many: it has no debug information"),
    (["-pg", "-g"], "-A many@arg1/*", "cannot follow arg1 of many: it is not a pointer"),
    (["-pg", "-g"], "-A many@arg1/e:absent", "no enum is called absent"),
    (["-pg", "-g"], "-A mnay@arg1", "-A 'mnay' matches no traced function"),
])
def test_values_that_cannot_be_had_get_a_warning(build, flags, options, complaint):
    program = build("values/shapes.c", *flags)
    assert complaint in callsight("record", *options.split(), program).stderr
    assert counts()["many"] == 1


def test_an_argument_number_out_of_range(shapes):
    options = ["record", "--no-libcall", "-A", "many@arg0,arg2,arg107", shapes]
    assert "the argument number 0 is out of range" in callsight(*options, status=2).stderr
    assert "arg107': the argument number 107 is out of range" in as_uftrace(*options).stderr
    assert calls(command=as_uftrace)[0] == "many(-2);"
