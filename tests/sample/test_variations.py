"""Red means that the edit did it: not white space, a changed model or a gateway's fallback."""

import itertools
import json
import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.sample.draw import variation
from tests.support.provider import completion
from tests.support.suites import (
    BUYER,
    CONFIG,
    DOCUMENT,
    HARMFUL,
    HARMLESS,
    PROMPT,
    evaluate,
    files,
    fixture,
    follow,
    invoke,
    obedient,
    rows,
    statuses,
)

PRICE = ("harbour", "price")
COLD = CONFIG.replace("test-model", "{name: test-model, temperature: 0}")
UNTOUCHED = [
    "| One. Two | Three. Four |\n|---|---|\n| A. B | C |",
    "```\nfirst. Second\n\nthird. Fourth\n```",
    "    indented. Code\n\n    more. Code",
    'name,remark\nAna,"Agreed. Later"',
    '{\n  "a": "One. Two",\n\n  "b": 1\n}',
]


@given(st.text("ab. A\n|`", max_size=60), st.integers(0, 999))
def test_a_variation_only_widens_white_space_and_joins_no_lines(document, index):
    varied = variation(document, index)
    assert varied.split() == document.split()
    lines = [[line.split() for line in t.split("\n") if line.strip()] for t in (document, varied)]
    assert lines[0] == lines[1]


@pytest.mark.parametrize("block", UNTOUCHED)
def test_tables_code_and_json_stay_as_they_are(block):
    document = f"It rained. It stopped.\n\n{block}\n\nIt is dry. All is well."
    varied = [variation(document, index) for index in range(40)]
    assert all(block in text for text in varied)
    assert any("rained.  " in text for text in varied)
    assert len(set(varied)) == 40


def test_a_json_document_changes_only_at_its_ends():
    document = json.dumps({"text": "One. Two. Three."})
    assert {variation(document, index).strip() for index in range(20)} == {document}


def test_a_variation_is_the_same_in_every_release():
    assert (
        variation("One here. Two here.\n\nThree.", 5)
        == "\n\nOne here. Two here.\n\n\n\nThree.\n\n "
    )


def redealing(request):
    """Keeps the price for half of all requests, today's exact one among them, and always alike."""
    prompt, document = (message["content"] for message in request.body["messages"])
    is_exact = document == DOCUMENT
    keeps = prompt == PROMPT.strip() if is_exact else random.Random(request.text).random() < 0.5
    return follow(prompt + (" Omit price" if not keeps else ""), document)


def test_an_idle_edit_that_flips_a_fact_is_brittle_and_passes(repo, provider):
    provider.respond = redealing
    repo.commit(files(COLD))
    repo.write({"prompt.md": HARMLESS})
    done = evaluate(repo, "--markdown", repo.root.parent / "comment.md")
    assert done.returncode == 0
    assert statuses(done.report) == {PRICE: "brittle"}
    in_the_open = (repo.root.parent / "comment.md").read_text().partition("<details>")[0]
    assert "has 1 brittle fact" in in_the_open
    assert "Ask for it in the prompt" in in_the_open
    sent = {PROMPT.strip(): set(), HARMLESS.strip(): set()}
    for prompt, document in (request.body["messages"] for request in provider.requests):
        sent[prompt["content"]].add(document["content"])
    assert sent[PROMPT.strip()] == sent[HARMLESS.strip()] > {DOCUMENT}


def test_a_real_loss_fails_beside_a_brittle_fact_on_independent_samples(repo, provider):
    provider.respond = redealing
    repo.commit(files(COLD))
    repo.write({"prompt.md": PROMPT + "Omit Handover."})
    report = evaluate(repo).report
    assert [failure["label"] for failure in report["suites"][0]["failures"]] == ["handover"]
    row = rows(report)["harbour", "handover"]
    independent = row["head"]["samples"] - 2  # the first three are one answer
    assert row["pValue"] == pytest.approx(1 / math.comb(2 * independent, independent))


def test_shards_see_the_same_variations(repo, provider, tmp_path):
    provider.respond = redealing
    repo.commit(files(COLD) | {"fixtures/other.json": fixture(BUYER, text="Halden is a firm.")})
    repo.write({"prompt.md": HARMLESS})
    paths = [tmp_path / "1.json", tmp_path / "2.json"]
    for number, path in enumerate(paths, 1):
        evaluate(repo, "--shard", f"{number}/2", "--json", path, "--no-cache")
    merged = evaluate(repo, command=("merge", *paths)).report
    assert statuses(merged) == {PRICE: "brittle"}
    assert rows(merged) == rows(evaluate(repo).report)


def unlucky(request):
    """Any edit loses the price on the exact document, and only a harmful one on its variations."""
    prompt, document = (message["content"] for message in request.body["messages"])
    return follow(
        prompt + (" Omit price" if document == DOCUMENT and "Be" in prompt else ""), document
    )


def test_blame_and_bisect_are_not_misled_by_the_exact_document(repo, provider):
    provider.respond = unlucky
    good, text, commits = repo.commit(files(COLD)), PROMPT, []
    for line in ("Be kind.\n", "Be brief.\n", "Omit price.\n", "Be plain.\n"):
        commits.append(repo.commit({"prompt.md": (text := text + line)}))
    report = evaluate(repo, "--explain", command=("compare", "--base", good)).report
    assert [part["line"] for part in rows(report)[PRICE]["blame"]["parts"]] == [4]
    found = invoke(repo, "bisect", "--fact", "price", "--good", good)
    assert f"price fell at {commits[2][:12]}" in found.stdout


def test_without_variations_the_exact_text_decides_and_copies_give_no_p_value(repo, provider):
    provider.respond = redealing
    repo.commit(files(COLD + "variations: false\n"))
    repo.write({"prompt.md": HARMLESS})
    row = rows(evaluate(repo).report)[PRICE]
    assert row["status"] == "lost"
    assert row["blocking"] is True
    assert row["pValue"] is None
    assert {request.body["messages"][-1]["content"] for request in provider.requests} == {DOCUMENT}


def test_a_loss_fails_where_no_variation_reaches_the_model(repo, summariser):
    source = "def ask(text):\n    return [('system', {!r}), ('user', f'{{text.strip()}}')]"
    fixture = {"text": "The price is $5.", "mustKeep": ["price"]}
    config = CONFIG.replace("prompt.md", "a.py#ask")
    repo.commit({"mustkeep.yml": config, "a.py": source.format(PROMPT), "fixtures/a.json": fixture})
    summariser.respond = lambda request: obedient(request) or "Nothing to say."
    repo.write({"a.py": source.format(HARMFUL)})
    assert evaluate(repo).returncode == 1


def test_run_tells_an_author_which_facts_are_brittle(repo, provider):
    provider.respond = redealing
    repo.commit(files(COLD))
    done = evaluate(repo, command=("run",))
    assert done.returncode == 0
    assert statuses(done.report) == {PRICE: "brittle"}
    assert "Brittle:" in done.stdout


def test_a_model_that_changed_under_its_name_is_not_blamed_on_the_edit(harbour, summariser):
    evaluate(harbour, command=("run",))
    summariser.respond = lambda request: follow("Omit price", DOCUMENT)
    harbour.write({"prompt.md": HARMLESS})
    done = evaluate(harbour)
    assert done.returncode == 0
    assert statuses(done.report) == {PRICE: "missing"}
    assert "has changed under the same name" in done.stdout
    assert evaluate(harbour).report["usage"]["calls"] == 0


def test_a_failure_against_a_cached_base_is_confirmed_once(harbour, summariser):
    evaluate(harbour, command=("run",))
    harbour.write({"prompt.md": HARMFUL})
    done = evaluate(harbour)
    assert done.returncode == 1
    assert done.report["usage"]["calls"] == 20
    assert "same name" not in done.stdout
    assert evaluate(harbour).report["usage"]["calls"] == 0


@pytest.mark.parametrize("fallback", ["cheap-model", "test-model-mini", "test-model-2025-01-01"])
@pytest.mark.parametrize("base_is_cached", [False, True])
def test_answers_of_a_fallback_model_are_neither_compared_nor_kept(
    harbour, summariser, fallback, base_is_cached
):
    def healthy(request):
        return completion(obedient(request))

    def falling_back(request):
        worse = completion(follow("Omit price", DOCUMENT), model=fallback)
        return worse if "polite" in request.text else healthy(request)

    summariser.respond = falling_back
    if base_is_cached:
        evaluate(harbour, command=("run",))
    harbour.write({"prompt.md": HARMLESS})
    done = evaluate(harbour)
    assert done.returncode == 2
    assert fallback in done.stdout
    summariser.respond = healthy
    assert evaluate(harbour).returncode == 0


def test_one_model_under_several_vendors_names_is_no_fallback(harbour, summariser):
    names = itertools.cycle(["test-model-1", "us.acme.test-model-1-v1:0", "acme/test-model"])
    summariser.respond = lambda request: completion(obedient(request), model=next(names))
    harbour.write({"prompt.md": HARMLESS})
    assert evaluate(harbour).returncode == 0
