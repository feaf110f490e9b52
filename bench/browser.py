"""A headless Chromium, for the benchmark and the tests of the web page."""

import os
import shutil

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--window-size=1360,1000"]


def start_browser() -> WebDriver:
    options = Options()
    # Chromium refuses to run as root with its sandbox.
    options.arguments.extend(FLAGS + ["--no-sandbox"] * (os.geteuid() == 0))
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = shutil.which("chromedriver") or "chromedriver"
    return WebDriver(service=Service(driver), options=options)


def wait_until_drawn(browser: WebDriver) -> float:
    """Gives the milliseconds since the browser began to load the page."""
    script = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"
    return float(browser.execute_async_script(script))
