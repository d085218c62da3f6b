import pytest

from grader.core.results import (
    Estimate,
    Evidence,
    Failure,
    ModelInfo,
    Report,
    Sample,
    SuiteChange,
    Untested,
)
from grader.report.markdown import render_markdown
from tests.report.markup import parse_gfm
from tests.support.reports import document, lost, report, row, suite, typical

WHOLE_COMMENT = """\
### ❌ `prompts/summarise.md` loses 2 of 5 facts

🔎 **Cause: line 7, 'Avoid figures unless essential', which loses `price` in harbour-sale.** Undoing it mends that: 0/10 → 10/10. The fix, as a patch:

```diff
--- a/prompts/summarise.md
+++ b/prompts/summarise.md
@@ -6,2 +6,1 @@
 Write three sentences.
-Avoid figures unless essential.
```

|  | Document | Fact | Base | Head | Result | Why |
|---|---|---|---|---|---|---|
| 🔴 | harbour-sale | price | 10/10 | 0/10 | lost | found $4.2 million |
| 🟠 | q3-earnings | guidance | 30/30 | 17/30 | unstable |  |

<sub>Base is before this change and head is after it. 4/5 means that 4 of 5 summaries kept the fact. Lost: base kept it, and head never does. Unstable: head keeps it less often.</sub>

**Changes to the test itself**

- `samples`: 5 → 3

**Warnings**

- The judge `gpt-4o-mini` is a floating alias.

This run cost $0.29.

<details><summary>What the summaries said</summary>

**harbour-sale / price**

- Sought: 1,800,000,000 USD
- Base said: Halden buys the harbour for $1.8 billion.
- Head said: Halden buys the harbour in a $4.2 million deal. The mayor resigned.
- Near miss: $4.2 million
- Why: found $4.2 million
- Trend: 5/5 → 4/5 ‖ judge changed ‖ 5/5 (since 2026-11-02)
- Test: the chance of so large a drop, if nothing had changed, is under 1 in 1,000

</details>

<details><summary>3 facts with no news</summary>

|  | Document | Fact | Base | Head | Result | Why |
|---|---|---|---|---|---|---|
| 🟡 | q3-earnings | revenue | 28/30 | 27/30 | flaky |  |
| 🟢 | harbour-sale | buyer | 10/10 | 10/10 | kept |  |
| 🟢 | harbour-sale | invented bidder | 10/10 | 10/10 | kept | forbidden content absent |

</details>

<details><summary>Numbers and dates that are not in the document</summary>

- harbour-sale: “$4.2 million” in 10 of 10

</details>

<details><summary>Metrics</summary>

- compression 0.11 → 0.09 (target 0.05 to 0.15: met)
- words 61 → 48

</details>

<details><summary>Metrics by document</summary>

| Document | compression |
|---|---|
| harbour-sale | 0.12 → 0.08 |
| q3-earnings | 0.10 → 0.09 |

</details>

<details><summary>Why this ran</summary>

`prompts/summarise.md`: the prompt changed

```diff
@@ -6,1 +6,2 @@
 Write three sentences.
+Avoid figures unless essential.
```

</details>

<sub>base `a1b2c3d` · head `e4f5a6b` · model `gpt-4o-2024-08-06` · judge `gpt-4o-mini-2024-07-18` · 140 calls, 20 cached · 91,000 tokens in, 6,400 out</sub>

Intended, or a false alarm? Add the label `mustkeep:accept` to the pull request (locally, `--accept`) to pass the check and leave a record.

To try a fix on one case, in your work tree:

```sh
mustkeep compare --base a1b2c3d --document harbour-sale --fact price
```

To reproduce this run:

```sh
mustkeep compare --base a1b2c3d --head e4f5a6b
```
"""  # noqa: E501


def unfolded(value):
    page = parse_gfm(render_markdown(value))
    return " ".join(text for text, inside in page.texts if "details" not in inside)


def large(documents, failing_every):
    """Six rows a document, with one lost in every so many documents."""
    evidence = Evidence(base="It cost $5.", head="It was dear. " * 30, reason="not found")
    steady = [row(f"steady-{number}") for number in range(5)]
    failing = lost(evidence=evidence)
    return report(
        suite(
            *(
                document(row() if number % failing_every else failing, *steady, id=f"doc-{number}")
                for number in range(documents)
            ),
            failures=[Failure(kind="aggregate", message="Worse everywhere.")],
        )
    )


def test_a_whole_comment():
    assert render_markdown(typical()) == WHOLE_COMMENT


@pytest.mark.parametrize(
    ("fact", "shown"),
    [
        (row("it", "0/5", "0/5", "missing", change="added"), "missing new fact"),
        (row("it", "3/5", "3/5", "flaky", role="forbidden"), "forbidden content found"),
        (row("it", "5/5", "3/5", "flaky", unsettled=True), "Unsettled:"),
        (row("it", "5/5", "4/5", "unstable", unconfirmed=True), "Unconfirmed:"),
        (lost("it", change="removed"), "removed from the fixtures"),
        (lost("it", role="key", blocking=False), "key fact; does not block"),
        (row("it", None, "2/5", "flaky", min_rate=0.8, blocking=True), "– 2/5 flaky needs 80%"),
        (row("it", "0/5", "5/5", "improved"), "0/5 5/5 improved"),
    ],
)
def test_rows_that_matter_are_never_folded(fact, shown):
    assert shown in unfolded(report(suite(row(), fact)))


@pytest.mark.parametrize(
    "fact",
    [row("quiet"), row("quiet", "4/5", "3/5", "flaky"), row("quiet", "0/5", "0/5", "missing")],
)
def test_rows_that_did_not_change_are_folded(fact):
    value = report(suite(lost(), fact))
    assert "quiet" in render_markdown(value)
    assert "quiet" not in unfolded(value)


def test_rows_that_block_are_told_from_those_that_do_not():
    strict = row("a", None, "4/5", "flaky", blocking=True)
    text = render_markdown(report(suite(strict, row("b", "0/5", "0/5", "missing", change="added"))))
    assert "| 🔴 | harbour-sale | a | – | 4/5 | flaky |  |" in text
    assert "| ⚫ | harbour-sale | b | 0/5 | 0/5 | missing | new fact; does not block |" in text


def test_an_outage_leads_with_its_cause_and_folds_the_rows():
    rows = [row(f"fact-{number}", "0/0", "0/0", "error") for number in range(11)]
    documents = [document(*rows, id=name, errors=["HTTP 503"]) for name in "abcde"]
    value = report(suite(*documents, errors=["The provider is down."]))
    assert "a, b, c and 2 more: HTTP 503 The provider is down." in unfolded(value)
    assert "fact-0" not in unfolded(value)
    assert "55 facts, document by document" in render_markdown(value)


@pytest.mark.parametrize(
    ("value", "says_how"),
    [
        (report(suite(lost())), True),
        (report(suite(), errors=["the provider is down"]), True),
        (report(errors=["bad input, which no label mends"]), False),
        (report(suite(), missing_key=True, verdict="error"), True),
        (report(suite(row())), False),
    ],
)
def test_every_red_comment_says_how_to_accept(value, says_how):
    text = unfolded(value)
    assert ("mustkeep:accept" in text and "--accept" in text) is says_how


def test_an_accepted_comment_still_shows_everything_and_notifies_nobody():
    text = render_markdown(typical().accepted_by("maintainer"))
    assert text.startswith("### ☑️ Accepted by `maintainer`: `prompts/summarise.md` loses 2 of 5")
    assert "| harbour-sale | price | 10/10 | 0/10 | lost | accepted; found $4.2 million |" in text
    assert "@maintainer" not in text
    assert "Add the label" not in text


def test_a_skipped_comment_is_right_after_a_revert():
    assert "has been reverted" in unfolded(report(suite(state="unchanged")))


def test_with_no_key_there_are_no_rows_that_look_like_results():
    text = render_markdown(
        report(suite(row("price", "0/0", "0/0", "error")), missing_key=True, verdict="skipped")
    )
    assert "price" not in text
    assert "passes only because `on-missing-key` is `skip`" in text


def test_a_dry_run_shows_its_plan():
    text = render_markdown(report(suite(), estimate=Estimate(summaries=200, cost=0.0123)))
    assert "| Summaries | 200 |" in text
    assert "| Estimated cost | $0.0123 |" in text


def test_several_suites_share_one_table_with_failures_first():
    value = report(
        suite(row("buyer", "0/5", "5/5", "improved"), id="a", warnings=["Slow."]),
        suite(lost(), id="b"),
        suite(id="c", state="deleted"),
    )
    assert [cells[1:3] for cells in parse_gfm(render_markdown(value)).rows] == [
        ["Document", "Fact"],
        ["b / harbour-sale", "price"],
        ["a / harbour-sale", "buyer"],
    ]
    assert "prompts/c.md was deleted" in unfolded(value)
    assert "a: Slow." in unfolded(value)


def test_additions_do_not_bury_a_removal():
    changes = [SuiteChange(subject="fact", action="added", message=f"+{n}") for n in range(30)]
    changes.append(SuiteChange(subject="fact", action="removed", message="price is removed"))
    value = report(suite(row(), changes=changes))
    assert "price is removed" in unfolded(value)
    assert "- +29" in render_markdown(value)


def test_truncated_summaries_and_a_change_of_model_are_shown():
    cut = document(row(), head_samples=[Sample(index=0, text="Halden", truncated=True)])
    old, new = ModelInfo(name="old"), ModelInfo(name="new", snapshots=["deployed-1"])
    text = unfolded(report(suite(cut, base_model=old, model=new)))
    assert "1 head summary was cut off by the token limit" in text
    assert "model old → new ( deployed-1 )" in text


def test_evidence_says_when_its_summary_was_cut_off():
    cut = Sample(index=0, text="Halden", truncated=True)
    value = report(suite(document(lost(evidence=Evidence(head="Halden")), head_samples=[cut])))
    assert "- Note: that summary was cut off" in render_markdown(value)


def test_forbidden_content_is_not_called_absent_unless_it_was_looked_for():
    value = report(suite(row("bidder", "0/0", "0/0", "error", role="forbidden"), errors=["down"]))
    assert "absent" not in render_markdown(value)


def test_an_endpoint_in_an_error_can_be_copied():
    value = report(errors=["no key for http://127.0.0.1:9/v1; set one"])
    assert "- no key for `http://127.0.0.1:9/v1`; set one" in render_markdown(value)


def test_a_patch_that_had_to_be_altered_says_so():
    value = typical().model_dump()
    value["suites"][0]["documents"][0]["facts"][1]["blame"]["patch"] = "-<!-- tone -->\n"
    assert "altered for display" in unfolded(Report.model_validate(value))


def test_a_report_that_just_fits_is_not_cut():
    assert render_markdown(typical(), limit=len(WHOLE_COMMENT.encode())) == WHOLE_COMMENT


@pytest.mark.parametrize("limit", [*range(100, 400, 50), *range(400, len(WHOLE_COMMENT), 97)])
def test_a_cut_report_is_valid_and_within_its_limit(limit):
    text = render_markdown(typical(), limit=limit)
    assert len(text.encode()) <= limit
    page = parse_gfm(text)
    assert not page.unclosed
    if limit >= 400:
        assert "| harbour-sale | price | 10/10 | 0/10 | lost |" in text
        assert [at for words, at in page.texts if words.startswith("✂️ This report")] == [("p",)]
    if limit >= 1500:
        assert "\nmustkeep compare --base a1b2c3d --head e4f5a6b\n```\n" in text


def test_steady_rows_are_cut_before_failures_and_their_evidence():
    url = "https://github.example/runs/7"
    text = render_markdown(large(2000, failing_every=100), limit=65_000, rest_url=url)
    assert 64_000 < len(text.encode()) <= 65_000
    assert text.count("| lost |") == text.count("Head said") == 20
    assert f"The rest is in [the step summary]({url}) and the JSON report." in text


def test_too_many_failures_are_counted_and_leave_room_for_the_way_out():
    text = render_markdown(large(2000, failing_every=1), limit=65_000)
    assert len(text.encode()) <= 65_000
    assert f"… and {2000 - text.count('| lost |'):,} more." in text
    assert "steady" not in text
    assert "Worse everywhere." in text
    assert "mustkeep:accept" in text


def test_untested_changes_open_with_what_to_do_and_give_each_reason_once():
    changes = [Untested(path=f"{n % 2}.py", line=n, reason="It is not run.") for n in range(18)]
    fields = {"untested": changes, "untested_blocks": True, "untested_config": "suites:\n"}
    text = render_markdown(report(suite(row()), verdict="error", **fields))
    headline, action, _, reasons, fold, *_ = text.split("\n\n")
    assert headline == "### ❓ Not tested: 18 changes, such as `0.py:0`"
    assert "add the label `mustkeep:accept`" in action
    assert reasons.startswith("- It is not run. In `0.py`, lines 0, 2, 4,")
    assert text.count("It is not run.") == 1
    assert fold.startswith("<details>")
    assert "keeps its 1 fact" in text
