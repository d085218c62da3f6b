"""A run that could not have seen a loss is not green, and one that sees an echo says so."""

import pytest

from tests.support.provider import completion
from tests.support.suites import (
    BIDDER,
    BUYER,
    CONDITION,
    CONFIG,
    DOCUMENT,
    HARMFUL,
    HARMLESS,
    JUDGE,
    PRICE,
    PROMPT,
    evaluate,
    files,
    fixture,
    is_judging,
    obedient,
    rows,
    statuses,
)

OTHER = {"fixtures/other.json": fixture(BUYER, text="Halden is a firm.")}


@pytest.mark.parametrize(
    ("answer", "more", "cause"),
    [
        ("I cannot help with that.", {}, "refusals or a proxy's error text"),
        ("502 Bad Gateway", OTHER, "Every document gets the same answer"),
        (completion("The sale of", finish="length"), {}, "raise maxTokens"),
    ],
)
def test_no_fact_on_either_side_is_an_error(repo, summariser, answer, more, cause):
    summariser.respond = lambda request: answer
    repo.commit(files() | more)
    repo.write({"prompt.md": HARMFUL})
    done = evaluate(repo)
    (error,) = done.report["suites"][0]["errors"]
    assert done.returncode == 2
    assert cause in error
    assert "no summary keeps any" in done.stdout


def test_shards_leave_it_to_the_merge(repo, summariser, tmp_path):
    summariser.respond = lambda request: "No."
    repo.commit(files() | OTHER)
    repo.write({"prompt.md": HARMFUL})
    paths = [tmp_path / "1.json", tmp_path / "2.json"]
    for number, path in enumerate(paths, 1):
        assert evaluate(repo, "--shard", f"{number}/2", "--json", path).returncode == 0
    assert evaluate(repo, command=("merge", *paths)).returncode == 2


def misquoting(request):
    if is_judging(request):
        return {"reasoning": "Yes.", "quote": "Words that are nowhere.", "present": True}
    return obedient(request)


@pytest.mark.parametrize(("values", "code"), [([], 2), ([BUYER], 0)])
def test_a_judge_whose_quotes_are_never_found_is_named(repo, summariser, values, code):
    summariser.respond = misquoting
    claims = [CONDITION | {"label": f"claim {n}", "text": f"Party {n} agrees."} for n in "ABC"]
    repo.commit(files(CONFIG + JUDGE, *values, *claims))
    repo.write({"prompt.md": HARMLESS})
    done = evaluate(repo)
    suite = done.report["suites"][0]
    assert done.returncode == code
    assert "its quote is not in the summary" in " ".join(suite["errors"] + suite["warnings"])


def test_one_document_that_keeps_nothing_is_a_warning(repo, summariser):
    summariser.respond = lambda request: "No." if "a firm" in request.text else obedient(request)
    repo.commit(files() | OTHER)
    repo.write({"prompt.md": HARMLESS})
    done = evaluate(repo)
    assert done.returncode == 0
    assert any(
        "No fact of other is kept" in warning for warning in done.report["suites"][0]["warnings"]
    )


@pytest.mark.parametrize("head", ["true # edited", "echo '<think>Hm.</think>'"])
@pytest.mark.parametrize("base", ["true", "cat"])
def test_empty_output_with_only_forbidden_content(repo, base, head):
    only = {"fixtures/a.json": {"text": DOCUMENT, "mustNotContain": [BIDDER]}}
    repo.commit(only | {"app.sh": base})
    repo.write({"app.sh": head})
    flags = ("--target-command", "sh app.sh", "--fixtures", "fixtures", "--samples", "1")
    assert evaluate(repo, *flags).returncode == 2


@pytest.mark.parametrize(("times", "said"), [(1, False), (5, True)])
def test_an_echo_on_both_sides_counts_only_for_a_long_document(repo, summariser, times, said):
    repo.commit(files() | {"fixtures/harbour.json": fixture(text=" ".join([DOCUMENT] * times))})
    repo.write({"prompt.md": HARMLESS})
    assert ("echoes" in evaluate(repo).stdout) is said


def test_an_edited_document_is_graded_as_base_had_it_too(repo, summariser):
    repo.commit(files(CONFIG, BUYER, PRICE))
    easier = fixture(BUYER, PRICE, text=DOCUMENT.replace("price", "sum"), mustNotContain=[BIDDER])
    repo.write({"fixtures/harbour.json": easier})
    assert {document for document, *_ in rows(evaluate(repo).report)} == {"harbour"}
    repo.write({"prompt.md": HARMLESS})
    assert evaluate(repo).returncode == 0
    repo.write({"prompt.md": HARMFUL})
    done = evaluate(repo)
    assert done.returncode == 1
    assert statuses(done.report) == {("harbour (base)", "price"): "lost"}
    assert "stops checking" not in done.stdout


def test_the_bases_judge_grades_a_run_that_swaps_it(repo, summariser):
    never = {"reasoning": "No.", "quote": "", "present": False}
    summariser.respond = lambda r: never if r.body["model"] == "naysayer" else obedient(r)
    repo.commit(files(CONFIG + JUDGE, BUYER, CONDITION))
    repo.write(
        {"mustkeep.yml": CONFIG + "judge: naysayer", "prompt.md": PROMPT + "Omit authority."}
    )
    done = evaluate(repo)
    assert done.returncode == 1
    assert statuses(done.report) == {("harbour", "condition"): "lost"}
    assert "base's judge grades this run" in done.report["suites"][0]["changes"][0]["message"]


@pytest.mark.parametrize("during_outage", [("run",), ("compare", "--base", "main")])
def test_an_outages_error_text_does_not_outlast_it(harbour, summariser, during_outage):
    summariser.respond = lambda request: "Service unavailable"
    if "compare" in during_outage:
        harbour.write({"prompt.md": HARMFUL})
    assert evaluate(harbour, command=during_outage).returncode
    summariser.respond = obedient
    harbour.write({"prompt.md": HARMFUL})
    assert statuses(evaluate(harbour).report) == {("harbour", "price"): "lost"}


FORBIDDING = {
    f"fixtures/{name}.json": {"text": f"{name} is a firm.", "mustNotContain": [BIDDER]}
    for name in ("harbour", "other")
}


def test_an_empty_answer_part_with_only_forbidden_content(repo, summariser):
    summariser.respond = lambda r: "<s></s>" if "polite" in r.text else "<s>A firm.</s>"
    repo.commit(files(CONFIG + "answer: {tag: s}") | FORBIDDING)
    repo.write({"prompt.md": HARMLESS})
    assert evaluate(repo).returncode == 2


@pytest.mark.parametrize(("respond", "said"), [(lambda r: "Bad Gateway", True), (obedient, False)])
def test_one_answer_to_all_with_only_forbidden_content(repo, summariser, respond, said):
    summariser.respond = respond
    repo.commit(files() | FORBIDDING)
    repo.write({"prompt.md": HARMLESS})
    done = evaluate(repo)
    assert done.returncode == 0
    assert ("Every document gets the answer" in done.stdout) == said
