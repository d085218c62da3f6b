"""The HTML report in a real browser."""

import pytest
from selenium.webdriver import Keys

from grader.core.results import Estimate, Sample
from tests.support.reports import (
    CAUSE,
    document,
    lost,
    report,
    row,
    samples,
    saturated,
    spread,
    suite,
    typical,
    verdict,
)

MARKUP = "</script><script>document.title='ran'</script><img src=x onerror=alert(1)><!--\"'&amp;"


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
    assert "0.12 → 0.08" in tab.texts("td")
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


@pytest.mark.parametrize("name", ["d2", "a/b & c=d #1 100% +é"])
def test_the_address_names_the_choice_and_holds_in_the_next_report(show, name):
    chosen = document(row("buyer"), row(name), id=name)
    tab = show(report(suite(document(lost()), chosen)))
    tab.click(".document:last-child .cell:last-child")
    assert name != "d2" or tab.address == "#suite=summarise&document=d2&fact=d2"
    later = report(suite(document(row(name), id=name), id="other"), suite(document(lost()), chosen))
    tab = show(later, tab.address)
    assert tab.chosen == f"summarise / {name} / {name}kept"
    assert tab.run("return document.getElementById('detail').getBoundingClientRect().top") < 600


def test_the_address_tells_a_removed_fact_from_its_successor(show):
    value = report(suite(lost(change="removed"), row(change="added")))
    for position, status in ((1, "lost"), (2, "kept")):
        tab = show(value)
        tab.click(f".cell:nth-child({position})")
        assert show(value, tab.address).chosen == f"harbour-sale / price{status}"


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("#document=d10", "d10 / price"),
        ("#fact-1", "d2 / price"),
        ("#metrics", "d1 / price"),
        ("#document=d1&fact=gone", "This report has no d1 / gone."),
        ("#suite=other&document=d1&fact=price", "This report has no other / d1 / price."),
    ],
)
def test_a_short_numbered_or_outdated_address(show, address, shown):
    assert show(report(spread()), address).texts("#detail")[0].startswith(shown)


def test_the_summaries_follow_back_forward_and_links(show, browser):
    tab = show(report(spread()))
    tab.click(".document:nth-child(2) .cell")
    tab.press(Keys.ARROW_DOWN, Keys.ARROW_DOWN)
    assert tab.address.endswith("document=d4&fact=buyer")
    tab.click("#changed a[href*='d3']")
    assert tab.comes_to("d3 / pricelost")
    browser.back()
    assert tab.comes_to("d4 / buyerkept")
    browser.back()
    assert tab.comes_to("d1 / pricelost")
    browser.forward()
    assert tab.comes_to("d4 / buyerkept")
    tab.press("/", "d7")
    tab.run("location.hash = 'document=d2&fact=jobs'")
    assert tab.comes_to("d2 / jobsmissing")
    assert tab.texts(".cell[aria-current] .label") == ["∅jobs"]


@pytest.mark.parametrize(
    ("typed", "documents", "chosen"),
    [
        ("d1", ["d1"], "d1 / pricelost"),
        ("D10", ["d10"], "d10 / pricelost"),
        ("d1 buy", ["d1"], "d1 / buyerkept"),
        ("1", ["d1", "d10", "d11", "d12"], "d1 / pricelost"),
    ],
)
def test_a_filter_finds_one_document_and_opens_its_failure(show, typed, documents, chosen):
    tab = show(report(spread()), "#document=d1&fact=buyer")
    tab.press("/", typed)
    assert tab.texts(".document h3") == documents
    assert tab.chosen == chosen
    assert show(report(spread()), tab.address).chosen == chosen


def test_at_360_pixels_every_count_is_in_view(show):
    long = [document(lost("a_label_" * 9 + str(n)), id="folder/name" * 9) for n in range(8)]
    value = report(spread(), suite(*long, id="other"), typical().suites[0])
    tab = show(value, width=360)
    assert len(tab.texts("#changed .rate")) == 20
    assert tab.cut_off("#changed .rate, .document:first-child .rate, h1, #cause p") == []
    assert tab.run("return document.documentElement.scrollWidth") <= 360


def test_the_first_screen_has_the_cause_once_and_the_patch_as_the_fix(show):
    tab = show(report(spread()))
    assert tab.texts("main")[0].count(CAUSE) == 1
    assert tab.texts("#cause b") == [f"Cause: {CAUSE}, which loses price in 12 documents."]
    assert tab.texts("#cause p")[0].endswith("The fix, as a patch:")
    assert tab.texts("#cause .removed") == ["-Avoid figures unless essential.\n"]
    assert tab.texts("#changed .rate") == ["120/120", "3/120"]
    assert tab.run("return document.getElementById('changed').getBoundingClientRect().bottom") < 500


def test_it_explains_its_words_and_its_counts_agree(show):
    tab = show(report(spread()))
    assert "loses 12 of 25 facts" in tab.texts("h1")[0]
    assert [" ".join(line.split()) for line in tab.texts(".tally li")] == [
        "12 failing: ✕11 lost (head never keeps it) ▼1 unstable (head keeps it less often)",
        "13 not shown to be worse: ∅1 missing (no summary of head keeps it) "
        "✓12 kept (every summary keeps it)",
    ]
    assert "Base is before this change and head is after it" in tab.texts("#changed")[0]
    assert "the chance of so large a drop" in tab.texts("#detail dl")[0]
    assert tab.colour(".tally li + li .status") == tab.colour(".tally .muted")
    fills = {tab.colour(f".cell[title^={name}] .h0", "background-color") for name in ("jobs", "pr")}
    assert len(fills) == 2


def test_a_passing_report_has_nothing_red_and_explains_its_counts(show):
    tab = show(report(suite(row(), row("jobs", "0/5", "0/5", "missing"))))
    assert tab.texts("h1")[0].startswith("PASS prompts/summarise.md shows no regression in 2 facts")
    assert tab.texts("#changed, .fail") == []
    assert "Base is before this change" in tab.texts(".map .key")[0]


def test_an_error_report_leads_with_the_error(show):
    blank = document(row("price", "0/0", "0/0", "error"), errors=["HTTP 503"])
    tab = show(report(suite(blank, errors=["The provider is down."])))
    assert tab.texts("h1")[0].startswith("ERROR Could not tell")
    assert tab.texts("main > :first-child li") == [
        "The provider is down.",
        "harbour-sale: HTTP 503",
    ]
    assert tab.texts("#changed") == []
    assert tab.texts(".tally b") == ["1 not judged:"]


def test_an_accepted_report_says_by_whom_and_still_shows_the_loss(show):
    tab = show(report(spread()).accepted_by("maintainer"))
    assert "Accepted by maintainer: prompts/summarise.md loses 12" in tab.texts("h1")[0]
    assert tab.texts(".tally b")[0] == "12 accepted:"
    assert CAUSE in tab.texts("#cause")[0]
    assert "Add the label" not in tab.texts("main")[0]


def test_several_suites_are_told_apart(show):
    tab = show(report(suite(document(row(), id="d1"), id="mail"), spread(id="news")))
    assert [line.split(":")[0] for line in tab.texts("#suites li")] == ["✅ mail", "❌ news"]
    assert tab.texts("#cause b")[0].startswith("Cause in news:")
    tab.press("/", "d1")
    assert tab.texts(".document h3") == ["news / d1", "mail / d1"]
    tab.press(" mail")
    assert tab.chosen == "mail / d1 / pricekept"
