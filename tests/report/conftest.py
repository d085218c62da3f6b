"""A real browser, which refuses anything that a page's policy does not allow."""

import itertools
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

from grader.report.html import render_html

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS + ["--no-sandbox"] * as_root:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
        yield running


class Tab:
    def __init__(self, browser):
        self.browser = browser

    def texts(self, selector):
        """The text of each element that matches and is rendered."""
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter((node) => node.checkVisibility()).map((node) => node.textContent)",
            selector,
        )

    def click(self, selector):
        self.browser.find_element("css selector", selector).click()

    def press(self, *keys):
        ActionChains(self.browser, duration=0).send_keys(*keys).perform()

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def colour(self, selector, name="color"):
        return self.browser.find_element("css selector", selector).value_of_css_property(name)

    def cut_off(self, selector):
        """The text of each match that reaches beyond the window's width, or its card."""
        return self.run(
            """return [...document.querySelectorAll(arguments[0])].filter((node) => {
              const own = node.getBoundingClientRect();
              const card = (node.closest(".card") ?? document.body).getBoundingClientRect();
              return own.left < 0 || own.right > Math.min(innerWidth, card.right)
                || own.bottom > card.bottom;
            }).map((node) => node.textContent)""",
            selector,
        )

    def comes_to(self, chosen):
        """The page learns of a new address a moment after the browser does."""
        return WebDriverWait(self.browser, 20, 0.02).until(lambda _: self.chosen == chosen)

    @property
    def address(self):
        return self.run("return location.hash")

    @property
    def chosen(self):
        return "".join(self.texts("#detail h3"))


@pytest.fixture
def show(browser, tmp_path):
    numbers = itertools.count()

    def open_page(value, address="", width=1280, render=render_html):
        path = tmp_path / f"{next(numbers)}.html"
        path.write_text(render(value), encoding="utf-8")
        window = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", window)
        browser.get(path.as_uri() + address)
        # Keys that are pressed before the first frame is drawn may be dropped.
        browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        return Tab(browser)

    yield open_page
    assert browser.get_log("browser") == []  # script errors, and whatever the policy refused
