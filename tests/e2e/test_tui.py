"""tui, in a tmux server of its own."""
import re

import pytest

from harness import callsight, counts
from made_traces import SHOWN_NAMES, write_crowded_trace, write_events, write_hostile_trace
from service import Service, service
from trace_files import CUT, EXIT, catalog, chunk, write_trace


@pytest.fixture
def small_trace():
    """main calls load, which calls read twice, and then draw, which calls line and read."""
    write_events([b"main", b"load", b"read", b"draw", b"line"],
                 [(0, 0), (1, 100), (2, 100), (None, 1000), (2, 100), (None, 3000), (None, 100),
                  (3, 100), (4, 100), (None, 9000), (2, 100), (None, 500), (None, 100),
                  (None, 100)])


TREE = [" (1) sample", " (1) main", "  ├─(1) load", "  │ (2) read", "  │", "  └─(1) draw",
        "     ├─(1) line", "     │", "     └─(1) read"]


@pytest.mark.smoke
def test_graph_moves_and_folds(screen, small_trace):
    screen.open().lists(TREE).is_on(r"14\.400 us : \(1\) sample")
    screen.press("j Down j").is_on(r"4\.000 us .*\(2\) read").press("j").is_on("draw")
    screen.press("p").is_on("load").press("n l").is_on("line").press("u u").is_on("main")
    screen.press("c").lists([*TREE[:2], "  ├▶(1) load", "  │", "  └▶(1) draw"])
    screen.press("j Enter").lists([*TREE[:5], "  └▶(1) draw"])
    screen.press("Home C").lists([TREE[0], "▶(1) main"])
    screen.press("e").lists([*TREE[:2], "  ├▶(1) load", "  │", "  └▶(1) draw"])
    screen.press("E End").lists(TREE).is_on(r"\(1\) read").shows("100%")
    screen.press("q").shows("ended with 0")


def test_search_opens_folds_and_goes_round(screen, small_trace):
    screen.open().lists(TREE).press("C / reax BSpace d Enter").is_on(r"\(2\) read")
    screen.shows("match 1 of 2").press(">").is_on(r"\(1\) read").press("N").is_on(r"\(2\) read")
    screen.press("<").is_on(r"\(1\) read").press("/ READ Enter").shows('nothing matches "READ"')
    screen.press("R / lin Enter").is_on(r"9\.000 us +1  line")


def test_function_graph_and_report(screen, small_trace):
    screen.open().lists(TREE).press("End g").lists([
        " ========== Back-trace ==========", " (3) read", "  ├▶(2) load", "  │", "  └▶(1) draw", "",
        " ========== Call Graph ==========", " (3) read"])
    screen.press("r").is_on(r"4\.500 us +4\.500 us +3  read").shows(r"\*TOTAL TIME")

    def names():
        return [line.split()[-1] for line in screen.lines()[1:-1] if line]

    screen.expect(names, ["main", "draw", "line", "read", "load"])
    screen.press("s").shows(r"\*SELF").expect(names, ["line", "read", "draw", "load", "main"])
    screen.press("s").shows(r"\*CALLS").is_on("read")
    screen.press("s").expect(names, ["draw", "line", "load", "main", "read"])
    screen.press("End t").is_on(r"3\.000 us .* read\(\);").shows("slowest call of read")
    screen.press("I").shows("# system information").press("G").lists(TREE)


def test_fields(screen, small_trace):
    screen.open("--report", "-f", "call,total-max", "-s", "total-max,func", "-N", "line")
    screen.shows(r"^ +\*TOTAL MAX +CALLS  FUNCTION\n +14\.400 us +1  main$")
    screen.press("f Space Enter").shows(r"^  TOTAL TIME +\*TOTAL MAX")
    screen.press("G f j Space q").shows(r"^  TOTAL TIME : FUNCTION")
    screen.press("f Space j Space Enter").shows(r"^   SELF TIME : FUNCTION")
    screen.shows(r"9\.300 us .*draw")


def test_each_program_has_its_own_graph(screen, orchard):
    callsight("record", "--force", "env", orchard)
    screen.open().is_on("session #1: env").press("j Enter").is_on(r"\(1\) orchard")
    screen.press("S k Enter").is_on(r"\(1\) env")
    screen.press("R / water Enter g").shows(r"\(2\) water").press("G").is_on("orchard")


def test_replay_shows_what_the_command_prints(screen, build):
    callsight("record", "-A", "mix", "-R", "mix", "-R", "main", "-T", "tidy@read=page-fault",
              build("hoard.c", "-pg", "-g"))
    printed = callsight("replay").stdout.splitlines()
    assert any("read:page-fault" in line for line in printed)
    screen.open(size=(120, 40)).shows("main").press("T").lists(printed[1:], after="\0")
    screen.press("/ 0.25 Enter").is_on(r"mix\(4, NULL, 'y', 0\.250000, .*\) = -7;")


@pytest.mark.smoke
def test_replay_pages_through_many_chunks(screen):
    write_crowded_trace(20000, slow_round=12345)
    printed = callsight("replay").stdout.splitlines()[1:]
    screen.open(size=(80, 202)).shows("main").press("T").lists(printed[:200], after="\0")
    screen.press("NPage " * 30).lists(printed[6000:6200], after="\0")
    screen.press("End").lists(printed[-200:], after="\0")
    screen.press("PPage " * 30).lists(printed[-6200:-6000], after="\0")
    screen.press("Home / last Enter").is_on(r"last\(\)").press(">").shows("nothing after this")
    screen.press("/ main Enter <").is_on(r"main\(\) \{").press("Enter").is_on(r"\} /\* main")
    screen.press("R / step Enter t").is_on(r"50\.000 us .* step").press("p").is_on(r"0\.100 us")
    screen.press("u Enter").is_on(r"50\.130 us .*/\* work").press("u").is_on(r"main\(\) \{")
    screen.press("@ 1.000000245 Enter").is_on(r"work\(\) \{").press("k k").is_on(r"0\.100 us")
    screen.press("k k").is_on(r"work\(\) \{").press("k").is_on("main")
    screen.press("@ soon Enter").shows("'soon' is not a time")


@pytest.mark.parametrize("filters", [[], ["-H", "work", "--no-libcall"]])
def test_replay_pages_back_through_threads(screen, build, filters):
    callsight("record", build("workload.c", "-pg", "-pthread"), "calls=20000", "live=200",
              "forks=9")
    printed = callsight("replay", *filters).stdout.split("\nuftrace stopped")[0].splitlines()[1:]
    screen.open(*filters, size=(100, 202)).shows("%$").press("T End")
    screen.lists(printed[-200:], after="\0")
    screen.press("PPage " * 12).lists(printed[-2600:-2400], after="\0")


def test_replay_joins_an_entry_and_its_exit_only_where_the_command_does(screen):
    """Another thread's unfinished call ends inside the first leaf. main takes no time at all."""
    write_trace("callsight.data", catalog(["main", "leaf"], threads=2), [
        chunk(1, 0, 100, [(17, 0), (CUT, 50)]),
        chunk(0, 0, 140, [(18, 0), (EXIT, 20), (17, 5), (18, 0), (EXIT, 0), (EXIT, 0)])])
    printed = callsight("replay").stdout.split("\nuftrace stopped")[0].splitlines()[1:]
    assert len(printed) == 6
    screen.open().shows("main").press("T").lists(printed, after="\0")


def test_the_editor_opens_at_the_function(screen, build):
    callsight("record", build("hoard.c", "-pg", "-g"))
    editor = 'edit() { echo "editing $1 ${2##*/}"; read key; return $key; }; edit'
    screen.open(VISUAL=editor, size=(200, 30)).shows("main").press("/ tidy Enter O")
    screen.shows(r"editing \+22 hoard\.c").press("0 Enter").is_on("tidy").press("Escape")
    screen.shows(r"hoard\.c \[line:22\]").press("O").shows("editing").press("1 Enter")
    screen.shows("the editor failed").press("j O").shows("its source is not known")


def test_deep_calls_stay_in_view(screen):
    write_events([b"down", b"leaf"], [(0, 1), (1, 1), (None, 1)] * 3000 + [(None, 1)] * 3000)
    screen.open(size=(60, 20)).shows("down").press("End").is_on(r"\(1\) leaf$")
    screen.press("T @ 8999ns Enter").is_on(r"leaf\(\);$")


def test_names_stay_text(screen):
    write_hostile_trace()
    screen.open().shows("main").press("R").lists(["main", *SHOWN_NAMES], after="   1  ")
    screen.press("T").shows(re.escape(SHOWN_NAMES[3]) + r"\(\);")
    screen.press("G / 関数 Enter").is_on(SHOWN_NAMES[-1])
    assert "owned" not in screen.tmux("display", "-p", "#{pane_title}")


def test_resizing_cuts_wide_characters_whole(screen):
    write_events(["関数関数関数".encode(), "abcdefghe\u0301".encode()],
                 [(0, 0), (1, 1), (None, 1), (None, 1)])
    screen.open("-f", "none").shows("関数関数関数")
    for width, shown in (14, [" (1) sample", " (1) 関数関数", " (1) abcdefghe\u0301"]), (1, []):
        screen.tmux("resize-window", "-x", width, "-y", 6)
        screen.lists(shown)
    screen.tmux("resize-window", "-x", 50, "-y", 8)
    screen.press("Right").lists(["ple", " 関数関数", "defghe\u0301"]).shows(r"^graph: sample +h: help")
    screen.press("h").shows("Call graph, report").press("j " * 30).shows("q +Quit")


def test_an_ascii_locale(screen):
    write_hostile_trace()
    screen.open(LC_ALL="C").shows(r" \+-\(1\) \\xe9\\x96\\xa2")
    assert screen.text().isascii()


def test_a_trace_with_nothing_to_show(screen, small_trace):
    screen.open("-t", "1s").shows("there are no calls that pass the filters")
    screen.press("R j s Enter g t / x Enter").shows("nothing matches")
    screen.press("T End Enter u j > f Enter G q").shows("ended with 0")


def test_damage_is_said_once(screen):
    write_crowded_trace(20000, slow_round=0)
    with open("callsight.data/events", "r+b") as events:
        events.seek(100000)
        events.write(b"damage")
    screen.open(size=(140, 30)).shows("calls are missing")
    screen.press("R T / LOST Enter").is_on("LOST").press("q").shows("1 of its 5 chunks")


def test_a_snapshot_of_a_ring(screen, build):
    with Service("--ring", "128k", service(build)) as recording:
        recording.do("churn 500000", "request 0")
        snapshot = callsight("snapshot", recording.program).stdout.strip()
        recording.finish()
    kept = counts("-d", snapshot)["tiny"]
    assert 1000 < kept < 500000
    # The entries of the outer calls have left the ring.
    screen.open("-d", snapshot).shows(r"\(0\) main").shows(r"\(0\) churn")
    screen.press("R").shows(rf" {kept}  tiny$").press("/ handle_request Enter t")
    screen.is_on(r"handle_request\(\) {").press("Home").is_on(r"\| main\(\) {")
    screen.press("j j").is_on(r"churn\(\) {").press("Enter").is_on(r"} /\* churn \*/")
    screen.press("Enter").is_on(r"churn\(\) {").press("End I").shows("dropped +: the first")
    assert "missing" not in screen.press("q").shows("ended with 0").text()


def test_mistakes(screen, small_trace):
    assert "needs a terminal" in callsight("tui", status=1).stderr
    assert "unknown field 'call'" in callsight("tui", "-f", "call", status=2).stderr
    assert "unknown sort key" in callsight("tui", "--report", "-s", "x", status=2).stderr
    screen.open(TERM="absent").shows("terminal of type 'absent'").shows("ended with 1")
