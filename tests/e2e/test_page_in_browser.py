"""html: the page itself, in a headless Chromium."""
from pathlib import Path

import pytest

from harness import callsight, need
from made_traces import SHOWN_NAMES, write_crowded_trace, write_events, write_hostile_trace

pytestmark = pytest.mark.slow
webdriver = pytest.importorskip("selenium.webdriver", reason="python3-selenium is not installed")
browsers = pytest.importorskip("bench.browser")
Keys = webdriver.Keys

# Where the first rows of the charts are, from the top of the canvas.
FIRST_ROW = {"timeline": 54, "flame": 34}
ROW_HEIGHT = 17


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, *arguments):
        callsight("html", *arguments)
        self.browser.get(Path("callsight.html").resolve().as_uri())
        return self.settle()

    def settle(self):
        browsers.wait_until_drawn(self.browser)
        return self

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).get_property("textContent")

    def rows(self):
        return self.browser.execute_script(
            "return [...document.querySelectorAll('#rows tr')]"
            ".map(row => [...row.cells].map(cell => cell.textContent))")

    def names(self):
        return [row[0] for row in self.rows()]

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()
        return self.settle()

    def click(self, selector):
        self.find(selector).click()
        return self.settle()

    def view(self, chart="timeline"):
        times = self.find(f"#{chart}").get_attribute("data-view").split()
        return [round(float(time)) for time in times]

    def point_at(self, chart, share, depth):
        canvas = self.find(f"#{chart} canvas")
        return webdriver.ActionChains(self.browser, duration=0).move_to_element_with_offset(
            canvas, int((share - 0.5) * canvas.size["width"]),
            FIRST_ROW[chart] + depth * ROW_HEIGHT - canvas.size["height"] // 2)

    def color_at(self, chart, share, depth):
        """Red, green, blue and opacity."""
        return self.browser.execute_script(
            "const [canvas, share, y] = arguments;"
            "return [...canvas.getContext('2d').getImageData(share * canvas.width, y, 1, 1).data]",
            self.find(f"#{chart} canvas"), share, FIRST_ROW[chart] + depth * ROW_HEIGHT)


@pytest.fixture(scope="module")
def browser():
    need("chromedriver")
    with browsers.start_browser() as started:
        yield started


@pytest.fixture
def page(browser):
    yield Page(browser)
    # An exception, or an attempt to fetch anything, would be here.
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


@pytest.fixture
def small(page):
    """Of main's 20 us: load from 1 to 7 with read twice, draw from 8 to 19 with line."""
    write_events([b"main", b"load", b"read", b"draw", b"line"],
                 [(0, 0), (1, 1000), (2, 500), (None, 1000), (2, 500), (None, 3000), (None, 1000),
                  (3, 1000), (4, 1000), (None, 9000), (None, 1000), (None, 1000)])
    return page.open()


def test_table_sorts_and_searches(small):
    assert small.text("#summary") == "6 calls · 5 functions · 1 thread · 20.0 µs"
    assert small.text("#merged") == "" and not small.find("#warning").is_displayed()
    assert small.names() == ["main", "draw", "line", "load", "read"]
    assert small.rows()[-1] == ["read", "2", "4.00 µs", "4.00 µs", "2.00 µs", "1.00 µs", "1.00 µs",
                                "2.98 µs", "2.98 µs", "3.00 µs"]
    assert small.click("th:nth-child(4) button").names()[:2] == ["line", "read"]
    assert small.click("th:nth-child(1) button").names() == ["draw", "line", "load", "main", "read"]
    assert small.click("th:nth-child(1) button").names()[0] == "read"

    lit, other = small.color_at("timeline", 0.3, 1), small.color_at("timeline", 0.9, 1)
    assert small.press("/", "AD").names() == ["read", "load"]
    assert small.color_at("timeline", 0.3, 1) == lit and small.color_at("timeline", 0.9, 1) != other
    assert small.press(Keys.ENTER, Keys.ENTER).text("#selection") == "read 1.00 µs, at 1.5 µs"
    assert len(small.press(Keys.ESCAPE).names()) == 5


def test_timeline_by_mouse(small):
    assert [small.color_at("timeline", share, 2)[3] for share in (0.1, 0.14, 0.25, 0.4, 0.8)] == [
        255, 0, 255, 0, 255]
    small.point_at("timeline", 0.25, 2).click().perform()
    assert small.text("#tooltip") == small.text("#selection") == "read 3.00 µs, at 3.0 µs"
    assert small.text("#name") == small.text("#rows [aria-selected] td") == "read"
    assert len(small.browser.find_elements("css selector", "#histogram rect")) == 2

    small.point_at("timeline", 0.25, 2).double_click().perform()
    assert small.settle().view() == [2750, 6250]
    small.point_at("timeline", 0.75, 0).click_and_hold().move_by_offset(-300, 0).release().perform()
    start, end = small.settle().view()
    assert end - start == 3500 and 3400 < start < 3700
    assert small.click("#zoom-all").view() == [0, 20000]

    origin = webdriver.common.actions.wheel_input.ScrollOrigin.from_element(small.find("#timeline"))
    webdriver.ActionChains(small.browser).key_down(Keys.CONTROL).scroll_from_origin(
        origin, 0, -100).key_up(Keys.CONTROL).perform()
    start, end = small.settle().view()
    assert 0 < start < 10000 < end < 20000


def test_everything_by_keyboard(small):
    assert small.press("t", Keys.DOWN, Keys.DOWN).text("#selection").startswith("draw 11.0 µs")
    assert small.press(Keys.LEFT, Keys.DOWN).text("#selection").startswith("read 3.00 µs")
    assert small.press(Keys.LEFT, Keys.UP).text("#name") == "load"
    assert small.press(Keys.ENTER).view() == [500, 7500]
    assert small.press("w", "d").view() == [2950, 6450]
    assert small.press("0").view() == [0, 20000]

    # The ten headings come before the table's selected row.
    assert small.press(Keys.TAB * 11, Keys.DOWN).text("#name") == "read"
    assert small.press(Keys.ENTER).view() == [2750, 6250]
    assert small.press("?").find("#help").is_displayed()
    assert not small.press(Keys.ESCAPE).find("#help").is_displayed()


def test_flame_graph_adds_up_calls_with_the_widest_first(small):
    small.click("#flame-tab")
    assert not small.find("#timeline").is_displayed()
    small.point_at("flame", 0.1, 1).click().perform()
    assert small.text("#selection") == "draw 11.0 µs in 1 call, 55.0% of all"
    assert small.press(Keys.RIGHT, Keys.DOWN).text("#selection") == (
        "read 4.00 µs in 2 calls, 20.0% of all")


def test_light_and_dark(small):
    def brightness():
        paper = small.find("body").value_of_css_property("background-color")
        return int(paper.split("(")[1].split(",")[0]) > 128, sum(small.color_at("timeline", 0.5, 0))

    def prefer(scheme):
        small.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        small.settle().settle()
        return brightness()

    dark, light = prefer("dark"), prefer("light")
    assert (dark[0], light[0]) == (False, True) and dark[1] < light[1]
    small.click("#theme")
    assert brightness() == dark


def test_the_slowest_of_many_merged_calls_is_a_click_away(page):
    write_crowded_trace(70000, slow_round=43210)
    assert "are merged" in page.open().text("#merged")
    page.click(f"#rows tr:nth-child({page.names().index('step') + 1}) td:last-child")
    assert page.text("#selection").startswith("step 50.0 µs")
    start, end = page.view()
    assert end - start < 60000 and page.color_at("timeline", 0.5, 2)[3] == 255


def test_threads_fold(page, build):
    callsight("record", build("relay.c", "-pg", "-pthread"))
    page.open().press("t", Keys.DOWN)
    first = page.text("#selection")
    assert page.press("]").text("#selection") != first
    write_events([b"down"], [(0, 1)] * 600 + [(None, 1)] * 600, "deep")
    assert "over 512 deep" in page.open("-d", "deep").text("#merged")
    assert page.color_at("timeline", 0.5, 5)[3] == 255
    page.point_at("timeline", 0.5, -1).click().perform()
    assert page.settle().color_at("timeline", 0.5, 5)[3] == 0


def test_names_stay_text(page):
    write_hostile_trace()
    assert page.open().names() == ["main", *SHOWN_NAMES]
    for i, name in enumerate(SHOWN_NAMES):
        page.point_at("timeline", (i + 0.5) / len(SHOWN_NAMES), 1).click().perform()
        assert page.text("#tooltip b") == page.text("#selection b") == page.text("#name") == name
    assert page.browser.title == "sample - callsight"
    assert len(page.browser.find_elements("css selector", "script, img")) == 2


def test_no_calls_and_missing_calls(page):
    write_crowded_trace(20000, slow_round=0)
    assert page.open("-t", "1s").text("#summary").startswith("0 calls after filters")
    page.press("t", Keys.DOWN, Keys.ENTER, "w", "n", "f", "d", "/", "x", Keys.ENTER)
    with open("callsight.data/events", "r+b") as events:
        events.seek(100000)
        events.write(b"damage")
    assert "calls are missing" in page.open().find("#warning").text
