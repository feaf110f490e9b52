"""Under the name uftrace, the text equals that of Debian's uftrace, but for times and ids."""
import re
import shlex

import pytest

from harness import DEBIAN_UFTRACE, as_uftrace, debian_uftrace, need


def masked(text):
    """Keeps the width of each column, except that of thread ids, which has grown since 0.13."""
    for pattern, mask in [
        (r"[ \d]{7}\d\.\d{9}", "<timestamp>"),
        (r"[-+ \d]{3}\d\.\d{3} (\033\[\d+m)?(us|ms| s)(\033\[0m)?| {7}0 us", "<time>"),
        (r"[-+ \d]{5}\.\d\d%", "<share>"),
        (r"\[ *\d{3,}\]", "<tid>"),
        (r"TID +", "TID "),
        (r"^ +\| $", "<blank>"),
        (r"session: \w+", "session"),
        (r"task: \d+", "task: <tid>"),
        (r"\b(0x)?[57][0-9a-f]{11}\b", "<address>"),
        (r"(?<=[=>] )\d+/(.*time) .*", r"<tid>/\1"),
        (r"\(from \S+", "(from"),
    ]:
        text = re.sub(pattern, mask, text, flags=re.M)
    return text.splitlines()


@pytest.fixture
def both(tmp_path):
    """Runs a command line with each tool, in a directory of its own."""
    need(DEBIAN_UFTRACE)

    def run_both(line, *program):
        command, *options = shlex.split(line)
        texts = []
        for tool in as_uftrace, debian_uftrace:
            (tmp_path / tool.__name__).mkdir(exist_ok=True)
            texts.append(tool(command, "--no-event", *options, *program,
                              cwd=tmp_path / tool.__name__).stdout)
        return [masked(text) for text in texts]
    return run_both


def assert_same(both, line, *program, context=""):
    ours, theirs = both(line, *program)
    assert ours == theirs and len(theirs) > 1, (line, context)


FILTERS = [
    "", "-F branch -D 2", "-F tree -N branch", "-F tree -F pick -D 1", "-N tree", "-D 3",
    "-C pick", "-C pick -F branch", "-H tree -D 2", "-T branch@depth=1", "-D 2 -T tree@depth=2",
    "-T branch@filter -T pick@notrace", "-t 50s -T pick@trace", "-t 50s -T branch@time=0",
    "--no-libcall", "-F ^b -F wat.r", "--match=glob -F 'b*'",
]


def test_replay_layouts(both, orchard):
    both("record", orchard)
    for options in ["-f none", "-f +module,task", "-f time,addr", "--no-merge", "--no-comment",
                    "--flat", "-T branch@filter,backtrace,depth=2", "-T pick@backtrace",
                    "--disable -T branch@trace_on", "-C pick -H branch",
                    "--color=yes -f none -T pick@color=red -T tree@color=blue"]:
        assert_same(both, f"replay {options}")
    for options in ["-r 1ms~", "-r 1ms~ -f +task", "-r 1~", "-r 1ms~ -f tid"]:
        ours, theirs = both(f"replay {options}")
        assert ours[0] == theirs[0], options


def test_the_listed_differences_of_replay(both, orchard):
    both("record", orchard)
    ours, theirs = both("replay --flat -F pick")
    assert "(main)" in str(theirs) and "(main)" not in str(ours) and "(pick)" in str(ours)
    ours, theirs = both("replay -t 1min")
    assert not any(theirs) and ours == ["# DURATION     TID FUNCTION"]


def test_each_field_color_and_unit(both, build):
    both("record --srcline", build("orchard.c", "-g", "-pg"))
    colors = "red green blue yellow magenta cyan bold gray".split()
    for line in [
        *(f"replay --color=on -f none -T tree@color={color}" for color in colors),
        *(f"replay -t 999{unit} -T pick@trace" for unit in ["s", "sec", "m", "min"]),
        *(f"replay -T tree@time=1{unit} -t 999s" for unit in ["ns", "nsec"]),
        *(f"replay -t 999s -T rest@time=1{unit}" for unit in ["us", "usec", "ms", "msec"]),
        "replay -T tree@traceoff -T rest@traceon", "replay -T branch@hide", "replay --srcline",
        "replay -f task", "replay -L orchard.c", "replay -F 'tree;rest'",
        "replay -T tree@recover", "replay -F getppid@plt", "replay --libname -F rest",
        "report -s func -f total,total-avg,total-min,total-max,self-avg,self-min,call",
        "report -s size,func -f size -F branch", "report -s func --srcline",
        "graph -f total,self", "graph -f none", "graph --srcline", "graph pick", "graph -D 2 main",
        "graph -D 2 branch", "graph -f addr getppid",
    ]:
        assert_same(both, line)


def test_what_is_patched(both, build):
    for options in ["-P tree", "-P . -U tree", "-U tree -P .", "--match=glob -P 'b*'",
                    "-P . -Z 30", "--force"]:
        assert_same(both, f"live {options}", build("orchard.c"))
    assert both("live --nop", build("orchard.c", "-pg")) == [[], []]


def test_filters_at_analysis(both, orchard):
    both("record", orchard)
    for options in FILTERS:
        assert_same(both, f"replay {options}")
        assert_same(both, f"report -s func {options}")


def test_filters_while_recording(both, orchard):
    # uftrace hides only at analysis, and applies a recording's -t again without its triggers.
    for options in [*(each for each in FILTERS if not each.startswith(("-H", "-t"))),
                    "-T branch@finish", "-T branch@trace_off -T water@trace_on"]:
        both(f"record {options}", orchard)
        assert_same(both, "replay", context=options)


def test_report_layouts(both, orchard):
    both("record", orchard)
    both("record", orchard)
    for options in ["-f none", "-f +total-avg,self-max", "-s call,func"]:
        assert_same(both, f"report {'' if '-s ' in options else '-s func'} {options}")
    for options in ["", "-f call", "--diff-policy full"]:
        assert_same(both, f"report --diff uftrace.data.old -s func {options}")
    assert_same(both, "live --report -s func", orchard)


def test_known_values(both, build):
    both("record -a", build("values/library.c", "-w", "-pg", "-fno-builtin"))
    for options in ["", "--no-merge", "--no-comment", "--no-args", "--flat", "-f none --color=yes"]:
        assert_same(both, f"replay {options}")
    assert_same(both, "live -a -F strtoul", build("values/extremes.c", "-pg"))
    both("record -a -F 'many|copy|nest|spill'", build("values/shapes.c", "-g", "-pg"))
    assert_same(both, "replay")


def test_value_specs(both, build):
    for options in [
        "-A many@arg2,arg1/x,arg7/i,arg8/s -R many@retval/u", "-A many@arg1%rsi,arg2,arg1%stack+1",
        "-A narrow@arg1/c,arg2/x8,arg3/i16,arg4/u32,arg4/d32%rcx,arg6/u -R narrow@retval/d16",
        "-A reals@fparg1/32,fparg2,fparg1/80%stack+1 -R extended@retval/f80",
        "-A point_at@arg1/p,arg3/p", "-A spill@arg1/t12:point%rdi+rsi,arg3", "-A many@arg0,arg2",
        "-A many -A many@arg2/x", "-A many@arg2/x -A ^many", "-a -A many@arg2/x -F many",
        "-T many@arg1,retval", "-A many@retval -R many@arg1",
    ]:
        assert_same(both, f"live --no-libcall {options}", build("values/shapes.c", "-g", "-pg"))


def test_sizes_signals_and_info_on_values(both, build):
    program = [build("values/steps.c", "-g", "-pg"), "100", "-", "2"]
    for options in ["-T step@size=100", "-T main@size=60", "-Z 100 -T step@size=1"]:
        assert_same(both, f"live {options}", *program[:2])
    for options in ["", "--no-libcall"]:
        both(f"record --signal SIGUSR1@finish -A step@arg1 -R count -a {options}", *program)
        assert_same(both, "replay")
    ours, theirs = ([line for line in text if re.match("# (arg|ret|auto)", line)]
                    for text in both("info"))
    assert ours == theirs and len(ours) == 3


def test_threads_and_a_child(both, build):
    both("record", build("relay.c", "-pg"))
    assert_same(both, "report -s func")
    both("record -F first_leg -F second_leg", build("relay.c", "-pg"))
    for options in ["", "--task-newline", "--column-view", "--column-view --column-offset=2"]:
        assert_same(both, f"replay {options}")


def test_cxx_names(both, build):
    both("record", build("mangled.cpp", "-pg"))
    for options in ["", "--demangle=full", "-F ^shop::Till", "-F 'operator new'"]:
        assert_same(both, f"replay {options}")
        assert_same(both, f"report -s func {options}")


def test_info_has_every_line_of_uftrace_s(both, orchard):
    both("record", orchard)
    ours, theirs = ([line.split(":")[0] for line in text] for text in both("info"))
    assert [label for label in ours if label in theirs] == theirs


def test_every_option_of_uftrace_is_known():
    options = re.findall(r"^ +(?:-\w,? +)?(--[\w-]+)", debian_uftrace("--help").stdout, re.M)
    assert len(options) > 70
    for option in options:
        complaint = as_uftrace("replay", option, "1", status=None).stderr
        assert "unknown option" not in complaint and "ambiguous" not in complaint
