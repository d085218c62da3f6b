"""The HTML report in a real browser, which refuses anything that its policy does not allow."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

from grader.core.results import Estimate, Sample
from grader.report.views.html import render_html
from tests.support.reports import (
    document,
    lost,
    report,
    row,
    samples,
    saturated,
    suite,
    typical,
    verdict,
)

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
    "--window-size=1360,1000",
]
MARKUP = "</script><script>document.title='ran'</script><img src=x onerror=alert(1)><!--\"'&amp;"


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

    @property
    def chosen(self):
        return self.texts("#detail h3")[0]


@pytest.fixture
def show(browser, tmp_path):
    def open_report(value):
        path = tmp_path / "report.html"
        path.write_text(render_html(value), encoding="utf-8")
        browser.get(path.as_uri())
        return Tab(browser)

    yield open_report
    assert browser.get_log("browser") == []  # script errors, and whatever the policy refused


def test_it_opens_on_the_worst_fact_with_its_passages_highlighted(show):
    tab = show(typical())
    assert tab.texts("h1") == ["FAIL prompts/summarise.md loses 2 of 5 facts"]
    assert tab.chosen == "harbour-sale / pricelost"
    assert tab.texts(".base mark.kept") == ["$1.8 billion"]
    assert tab.texts(".head mark.near") == ["$4.2 million"]
    assert tab.texts(".head mark.invented") == ["The mayor resigned."]
    assert tab.texts(".head .times") == ["× 10"]


def test_it_has_the_heat_map_diff_metrics_and_history(show):
    tab = show(typical())
    assert tab.texts(".cell.changed") == ["✕price10/100/10", "▼guidance30/3017/30"]
    assert tab.texts("#edit .added") == ["+Avoid figures unless essential.\n"]
    assert "0.12 → 0.08" in tab.texts("#metrics td")
    assert len(tab.texts("#history circle")) == 3
    assert len(tab.texts("#history .join")) == 1  # not across the change of judge
    assert "judge changed" in tab.texts("#history text")


def test_spans_count_code_points(show):
    text = "😀😀 Maersk bid 𝟓 times."
    found = samples(text, [verdict(False, text, "Maersk")])
    tab = show(report(suite(document(lost(role="forbidden"), head_samples=found))))
    assert tab.texts("#detail mark.forbidden") == ["Maersk"]
    assert tab.texts("#detail .text") == [text]


def test_a_sample_that_failed_or_was_cut_off_says_so(show):
    odd = [Sample(index=0, error="HTTP 503"), Sample(index=1, text="Halden", truncated=True)]
    tab = show(report(suite(document(row("price", None, "0/0", "error"), head_samples=odd))))
    assert tab.texts(".sample") == [
        "? not judgedHTTP 503",
        "? not judgedHaldenCut off by the token limit.",
    ]


def test_markup_stays_text(show, browser):
    tab = show(saturated(MARKUP))
    assert tab.texts(".head .text") == [MARKUP]
    assert MARKUP in tab.texts("#changed a")
    assert browser.title.startswith("mustkeep: ")
    assert browser.execute_script("return [document.images.length, document.scripts.length]") == [
        0,
        2,
    ]


def test_the_policy_refuses_any_other_script(show, browser):
    show(typical())
    browser.execute_script(
        "document.body.append(Object.assign(document.createElement('script'),"
        " {text: 'document.title = 1'}))"
    )
    assert browser.title != "1"
    assert "Content Security Policy" in browser.get_log("browser")[0]["message"]


def test_it_works_by_keyboard_alone(show):
    tab = show(typical())
    tab.press("/", Keys.TAB)
    assert tab.texts(".cell:focus") == ["✕price10/100/10"]
    for key, fact in [
        (Keys.ARROW_LEFT, "buyer"),
        (Keys.ARROW_UP, "buyer"),
        (Keys.ARROW_DOWN, "guidance"),
        (Keys.END, "revenue"),
        (Keys.HOME, "buyer"),
        (Keys.ARROW_RIGHT, "price"),
    ]:
        tab.press(key)
        assert fact in tab.chosen
        assert fact in tab.texts(".cell:focus")[0]
    tab.press(Keys.TAB)
    assert tab.texts("#detail:focus")


def test_it_filters_to_what_changed_and_by_name(show):
    tab = show(typical())
    tab.click("#only-changed")
    assert tab.texts(".cell .label") == ["✕price", "▼guidance"]
    tab.press("/", "q3")
    assert tab.texts(".document h3") == ["q3-earnings"]
    assert "guidance" in tab.chosen
    tab.press("zzz")
    assert tab.texts("#detail") == ["No fact matches."]
    tab.click("#changed a")
    assert len(tab.texts(".cell")) == 5
    assert "price" in tab.chosen


def test_it_has_light_and_dark(show, browser):
    tab = show(typical())
    background = "return getComputedStyle(document.body).backgroundColor"
    before = browser.execute_script(background)
    tab.click("#theme")
    assert {before, browser.execute_script(background)} == {"rgb(246, 247, 249)", "rgb(15, 18, 23)"}


def test_at_200_documents_only_the_chosen_one_has_its_summaries_drawn(show):
    drawn = [Sample(index=i, text=f"Summary {i}", verdicts=[verdict(True)] * 2) for i in range(40)]
    sides = {"base_samples": drawn, "head_samples": drawn}
    tab = show(report(suite(*(document(row(), row(), id=f"d{n}", **sides) for n in range(200)))))
    tab.press("/", "d199")
    assert tab.chosen.startswith("d199 /")
    assert len(tab.texts(".sample")) == 80


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (report(suite(state="unchanged")), "Nothing to test"),
        (report(suite(), estimate=Estimate(summaries=200)), "Estimated input tokens"),
        (report(errors=["fixtures/a.yml: no such file"]), "fixtures/a.yml: no such file"),
    ],
)
def test_a_report_without_rows_says_why(show, value, words):
    assert words in "".join(show(value).texts("header, main"))
