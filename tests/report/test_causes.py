"""The comment leads with each cause once, says what it costs, and ends with a command."""

import shlex

import pytest

from grader.core.results import Blame, ModelInfo, Sample, Usage
from grader.core.settings import Price
from grader.report.layout import costs
from grader.report.markdown import render_markdown
from tests.support.reports import CAUSE, blamed, document, lost, report, row, spread, suite
from tests.support.suites import HARMFUL, PRICE, PROMPT, evaluate, fixture, invoke


def lead(*suites):
    return render_markdown(report(*suites)).split("\n\n")[1]


def test_a_cause_of_many_losses_is_said_once_above_one_row():
    text = render_markdown(report(spread(36)))
    first_screen = text.partition("<details>")[0]
    assert lead(spread(36)) == (
        f"🔎 **Cause: {CAUSE}, which loses `price` in 36 documents.** "
        "Undoing it mends that: 3/360 → 360/360. The fix, as a patch:"
    )
    assert text.count(CAUSE) == text.count("```diff") == 1
    assert "| d1, d2, d3 and 33 more | price | 360/360 | 3/360 | 35 lost, 1 unstable |" in text
    assert first_screen.count("\n") < 20
    assert "| d36 | price | 10/10 | 3/10 | unstable |" in text


@pytest.mark.parametrize(
    ("documents", "says"),
    [
        ([[blamed(undone="4/10")]], "partly mends that: 0/10 → 4/10, against 10/10 before"),
        ([[blamed("bidder", role="forbidden")]], "which brings in `bidder` in d0"),
        ([[blamed()], [lost()], [lost()]], "fails in 2 more documents, with no cause traced"),
        ([[blamed(label) for label in "abcd"]], "loses 4 facts in d0, such as `a` and `b`"),
        ([[blamed("a", "line 1", patch="-Be brief.")], [blamed()], [blamed()]], f"Cause: {CAUSE}"),
        ([[lost(blame=Blame(message="Not sought."))]] * 2, "In 2 documents: Not sought."),
        ([[lost()]], "The edit loses `price` in d0.** To find the words that did it, run with"),
        ([[lost("bidder", role="forbidden")]], "The edit brings in `bidder` in d0."),
    ],
)
def test_the_first_line(documents, says):
    numbered = (document(*rows, id=f"d{n}") for n, rows in enumerate(documents))
    assert says in lead(suite(*numbered, diff="+Be brief."))


def test_many_different_losses_are_counted_and_folded():
    text = render_markdown(report(suite(*(lost(f"fact-{n}") for n in range(36)))))
    assert text.partition("<details>")[0].count("| lost |") == 10
    assert "<summary>36 facts, document by document" in text
    assert "| fact-35 |" in text


def priced(base, head, has_price=True, **fields):
    model = ModelInfo(name="m", price=Price(input=10, output=0) if has_price else None)
    sides = {
        name: [Sample(index=0, text="", input_tokens=tokens)] if tokens else []
        for name, tokens in (("base_samples", base), ("head_samples", head))
    }
    return suite(document(row(), **sides), model=model, base_model=model, **fields)


@pytest.mark.parametrize(
    ("suites", "usage", "said"),
    [
        ([priced(100, 150)], Usage(), "1,000 summaries in production: $1.00 → $1.50 (+50%)."),
        ([priced(1000, 999)], Usage(), "1,000 summaries in production: $9.99, as before."),
        ([priced(0, 100)], Usage(), "1,000 summaries in production: $1.00."),
        (
            [priced(100, 50, id="a"), priced(100, 50, id="b")],
            Usage(calls=9, cost=0.3),
            "This run cost $0.30. 1,000 summaries in production: "
            "a $1.00 → $0.50 (-50%), b $1.00 → $0.50 (-50%).",
        ),
        ([], Usage(cached_calls=9, cost=0), "This run cost nothing, as every answer was cached."),
        ([priced(100, 150, has_price=False)], Usage(calls=9), ""),
    ],
)
def test_what_is_said_of_money(suites, usage, said):
    assert costs(report(*suites, usage=usage)) == said


def test_the_comments_commands_run_and_the_retry_sees_a_fix(harbour, tmp_path):
    harbour.commit({"fixtures/a day's news.json": fixture(PRICE | {"label": "the $ price"})})
    harbour.git("checkout", "-qb", "edit")
    harbour.commit({"prompt.md": HARMFUL})
    evaluate(harbour, "--head", "edit", "--markdown", tmp_path / "comment.md")
    comment = (tmp_path / "comment.md").read_text()
    whole = shlex.split(comment.splitlines()[-2])[1:]
    one = shlex.split(comment.partition("work tree:\n\n```sh\n")[2].partition("\n")[0])[1:]
    assert "loses 2 of 5 facts" in invoke(harbour, *whole).stdout
    assert "loses 1 of 1 fact" in invoke(harbour, *one).stdout
    harbour.write({"prompt.md": PROMPT + "Be brief."})
    assert invoke(harbour, *one).returncode == 0
    assert invoke(harbour, *whole).returncode == 1


def test_causes_with_one_patch_are_one_cause():
    calls = [f"'Be brief' in call {number} of 3" for number in (2, 3, 3)]
    documents = (document(blamed(words=words), id=f"d{n}") for n, words in enumerate(calls))
    assert "in call 3 of 3, which loses `price` in 3 documents" in lead(suite(*documents))
