"""The HTML report in a real browser."""

import subprocess

import pytest
from selenium.webdriver import Keys

from grader.core.facts import Passage
from grader.core.results import Estimate, Sample, SuiteChange, Untested
from tests.support.reports import (
    CAUSE,
    PATCH,
    blamed,
    document,
    lost,
    report,
    row,
    samples,
    saturated,
    span_of,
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
    assert tab.comes_to("d2 / buyerkept")
    browser.back()
    assert tab.comes_to("d1 / pricelost")
    browser.forward()
    assert tab.comes_to("d2 / buyerkept")
    tab.press("/", "d7")
    tab.run("location.hash = 'document=d2&fact=jobs'")
    assert tab.comes_to("d2 / jobsmissing")
    assert tab.texts(".cell[aria-current] .label") == ["∅jobs"]


@pytest.mark.parametrize(
    ("typed", "documents", "chosen"),
    [
        ("d1", ["d1"], "d1 / pricelost"),
        ("D10", ["d10"], "d10 / pricelost"),
        ("d1 / buyer", ["d1"], "d1 / buyerkept"),
        ("d2 failing", ["d2"], "d2 / pricelost"),
        ("missing", ["d2"], "d2 / jobsmissing"),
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
        "12 failing: ✕11 lost (base kept it, and head never does) "
        "▼1 unstable (head keeps it less often)",
        "13 not shown to be worse: ∅1 missing "
        "(head never keeps it, but is not shown to be worse than base) "
        "✓12 kept (every summary keeps it)",
    ]
    assert "Base is before this change and head is after it" in tab.texts("#changed")[0]
    assert (
        "so large a drop, if nothing had changed, is under 1 in 1,000" in tab.texts("#detail dl")[0]
    )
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
        "harbour-sale: HTTP 503",
        "The provider is down.",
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
    assert tab.texts("#suites .status") == ["✓ passes", "✕ fails"]
    tab.click("#suites a")
    assert tab.comes_to("mail / d1 / pricekept")
    assert tab.texts("#cause b")[0].startswith("Cause in news:")
    tab.press("/", "d1")
    assert tab.texts(".document h3") == ["news / d1", "mail / d1"]
    tab.press(" mail")
    assert tab.chosen == "mail / d1 / pricekept"


def test_back_restores_the_filter_with_the_fact(show, browser):
    tab = show(report(spread()))
    tab.click(".document:nth-child(3) .cell")
    tab.press("/", "d7")
    tab.click("nav a[href='#facts']")
    tab.click("#changed a[href*='d2']")
    assert tab.comes_to("d2 / pricelost")
    browser.back()
    assert tab.comes_to("d7 / pricelost")
    assert tab.texts(".document h3") == ["d7"]
    tab.run("history.go(-2)")
    assert tab.comes_to("d3 / buyerkept")
    assert len(tab.texts(".document")) == 12


def test_failing_finds_no_row_that_is_not_failing(show):
    tab = show(report(suite(lost(), lost("jobs", blocking=False))))
    tab.press("/", "failing")
    assert tab.texts(".cell .label") == ["✕price"]


def pasted(tab):
    tab.run("document.body.appendChild(document.createElement('textarea')).focus()")
    tab.browser.switch_to.active_element.send_keys(Keys.CONTROL, "v")
    return tab.run("return document.activeElement.value")


@pytest.mark.parametrize("by_button", [True, False])
def test_git_applies_the_copied_patch(show, repo, by_button):
    kept = "\n" * 5 + "Write three sentences.\n"
    repo.commit({"prompts/summarise.md": f"{kept}Avoid figures unless essential.\n"})
    tab = show(report(suite(blamed())))
    if by_button:
        tab.click("#cause .copy")
        assert tab.texts("#cause .copy") == ["Copied"]
    else:
        tab.click("#cause pre")
        tab.run("getSelection().selectAllChildren(document.activeElement)")
        tab.browser.switch_to.active_element.send_keys(Keys.CONTROL, "c")
    subprocess.run(["git", "apply"], input=pasted(tab), text=True, cwd=repo.root, check=True)
    assert (repo.root / "prompts/summarise.md").read_text() == kept


def test_at_360_pixels_head_is_on_the_screen_of_base_and_no_label_is_cut(show):
    def many(kept):
        text = "Halden buys the harbour. " * 8
        return [Sample(index=n, text=f"{text}{n}", verdicts=[verdict(kept)]) for n in range(10)]

    label = "the port authority must agree to the sale"
    sides = {"base_samples": many(True), "head_samples": many(False)}
    tab = show(report(suite(document(lost(label), **sides)), typical().suites[0]), width=360)
    top = "return document.querySelector(arguments[0]).getBoundingClientRect().top"
    assert tab.run(top, ".head .text") - tab.run(top, ".base .text") < 400
    assert len(tab.texts(".base .text")) == 1
    tab.click(".base summary")
    assert len(tab.texts(".base .text")) == 10
    nodes = "[...document.querySelectorAll('.label, td')]"
    assert not tab.run(f"return {nodes}.some((node) => node.scrollWidth > node.clientWidth)")


def test_it_explains_the_metrics_that_it_shows(show):
    [key] = show(typical()).texts("#metrics .key")
    assert "compression: The summary's length over the document's" in key
    assert "coverage" not in key


def test_each_kind_of_passage_looks_different(show):
    text = "Maersk pays $4 million. The mayor resigned."
    verdicts = [verdict(False, text, "$4 million"), verdict(False, text, "Maersk")]
    found = samples(text, verdicts, invented=[Passage("resigned", span_of(text, "resigned"))])
    tab = show(
        report(suite(document(lost(), lost("bidder", role="forbidden"), head_samples=found)))
    )
    kinds = {"near": "$4 million", "forbidden": "Maersk", "invented": "resigned"}
    assert {kind: tab.texts(f".head mark.{kind}")[0] for kind in kinds} == kinds
    assert len({tab.colour(f".head mark.{kind}", "text-decoration-style") for kind in kinds}) == 3


def test_improved_and_flaky_rows_are_shown_and_not_red(show):
    better, flaky = row("jobs", "0/5", "5/5", "improved"), row("date", "4/5", "3/5", "flaky")
    tab = show(report(suite(better, flaky)))
    assert tab.texts("#changed .status") == ["▲improved"]
    assert tab.texts(".cell") == ["▲jobs0/55/5", "~date4/53/5"]
    assert tab.texts(".tally b") == ["1 better:", "1 not shown to be worse:"]
    assert tab.texts(".fail") == []


def test_the_history_plot_has_each_rate_at_its_height(show):
    tab = show(typical())
    heights = "return [...document.querySelectorAll(arguments[0])].map((n) => n.cy.baseVal.value)"
    always, mostly, again = tab.run(heights, "#history circle")
    assert always == again < mostly
    assert tab.run(heights, "#detail circle") == [always, mostly, again]


def test_learnt_and_shape_rows_and_other_differences_have_their_place(show):
    rows = lost(entry={"label": "price"}), lost("json", kind="shape", role="shape")
    tab = show(report(suite(document(*rows, no_longer_said=["a surprise"]))))
    assert tab.texts(".cell .label") == ["✕price", "✕json shape"]
    assert [key.split(":")[0] for key in tab.texts("#changed p")[1:]] == ["Learnt", "Shape"]
    assert "No longer said“a surprise”" in tab.texts("#detail dl")[0]
    tab.press("/", "learnt")
    assert tab.texts(".cell .label") == ["✕price"]


def test_an_untested_change_leads_and_the_configs_patch_can_be_copied(show):
    moved = SuiteChange(subject="suite", action="changed", message="It moved.", patch=PATCH)
    untested = [Untested(path="app.py", line=7, reason="It is not run.")]
    fields = {"untested": untested, "untested_blocks": True, "verdict": "error"}
    tab = show(report(suite(row()), changes=[moved], **fields))
    assert tab.texts("h1") == ["ERROR Not tested: the change at app.py:7"]
    assert "mustkeep:accept" in tab.texts("main > :first-child")[0]
    tab.click(".note .copy")
    assert pasted(tab) == PATCH
