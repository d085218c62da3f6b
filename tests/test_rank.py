"""`mustkeep rank`, prices, and several samples from one request."""

import itertools
import json

import pytest

from grader.models.meter import list_price
from tests.support.provider import Reply, api_error, completion, with_choices
from tests.support.suites import (
    CONFIG,
    DOCUMENT,
    HARMFUL,
    HARMLESS,
    evaluate,
    files,
    fixture,
    follow,
    invoke,
    obedient,
    rows,
)

PRICES = """prices:
  test-model: {input: 10, output: 30}
  middling: {input: 2, output: 5}
  cheap: {input: 1, output: 1}
  forgetful: {input: 0.1, output: 0.1}
  retired: {input: 0.01, output: 0.01}
"""


@pytest.fixture
def market(repo, summariser):
    def respond(request):
        if (model := request.body["model"]) == "retired":
            return api_error(404, "The model `retired` does not exist", "model_not_found")
        document = request.body["messages"][-1]["content"]
        return follow("Omit price", document) if model == "forgetful" else obedient(request)

    summariser.respond = respond
    repo.commit(files(CONFIG + PRICES))
    return repo


def rank(repo, *models, flags=()):
    named = [word for model in models for word in ("--model", model)]
    return evaluate(repo, *named, *flags, command=("rank",))


def test_the_best_is_the_cheapest_that_was_judged_and_is_no_worse(market):
    done = rank(market, "middling", "retired", "forgetful", "unpriced", "cheap")
    found = [(c["model"], c["verdict"], c["costPer1000"]) for c in done.report["candidates"]]
    assert found == [
        ("middling", "pass", 0.3),
        ("retired", "error", None),
        ("forgetful", "fail", 0.012),
        ("unpriced", "pass", None),
        ("cheap", "pass", 0.12),
    ]
    assert done.returncode == 0
    assert done.report["best"] == 4
    assert done.report["today"]["costPer1000"] == 1.6
    assert done.report["candidates"][2]["lost"] == [{"document": "harbour", "label": "price"}]
    assert done.stdout.startswith("cheap is the cheapest candidate that is no worse than today's")
    assert "fall from always kept to 65% or less" in done.stdout
    again = rank(market, "middling", "forgetful", "cheap").report
    assert again["usage"]["calls"] == 0
    assert again["candidates"][0]["seconds"] > 0


@pytest.mark.parametrize(("model", "code"), [("forgetful", 1), ("retired", 2), ("unpriced", 0)])
def test_there_may_be_no_best(market, model, code):
    done = rank(market, model)
    assert done.returncode == code
    assert done.report["best"] is None


def test_every_prompt_meets_every_model(market):
    market.write({"a.md": HARMFUL, "b.md": HARMLESS})
    report = rank(
        market, "middling", "cheap", flags=("--prompt", "a.md", "--prompt", "b.md")
    ).report
    assert [(c["prompt"], c["model"], c["verdict"]) for c in report["candidates"]] == [
        *(("a.md", model, "fail") for model in ("middling", "cheap")),
        *(("b.md", model, "pass") for model in ("middling", "cheap")),
    ]
    assert report["best"] == 3


def test_a_candidate_that_has_clearly_failed_is_not_paid_for_further(market, summariser):
    market.commit({f"fixtures/{n}.json": fixture(text=f"{DOCUMENT} Pier {n}.") for n in range(9)})
    [candidate] = rank(market, "forgetful").report["candidates"]
    assert candidate["verdict"] == "fail"
    assert candidate["untriedDocuments"] == 6
    assert not any("Pier 8" in request.text for request in summariser.requests)


def test_a_dry_run_gives_the_cost_and_asks_nothing(market, summariser):
    estimate = rank(market, "cheap", "middling", flags=["--dry-run"]).report["estimate"]
    assert estimate["summaries"] == 15
    assert summariser.requests == []
    assert estimate["cost"] == pytest.approx((38 * 13 + 5 * 200 * 36) / 1e6, rel=0.01)
    assert estimate["costWithoutN"] == pytest.approx(5 * (38 * 13 + 200 * 36) / 1e6, rel=0.01)


def test_no_comparison_is_claimed_where_todays_model_is_retired(market):
    market.write({"mustkeep.yml": CONFIG.replace("test-model", "retired") + PRICES})
    done = rank(market, "forgetful", "cheap")
    assert done.report["best"] == 1
    assert done.report["today"]["verdict"] == "error"
    assert done.stdout.startswith("Today's could not run")
    assert "no worse" not in done.stdout


def test_a_candidate_judges_documents_where_todays_model_is_retired(market):
    config = "model: retired\nprompt: prompt.md\ndocuments: a.txt\n"
    market.write({"mustkeep.yml": config + PRICES, "a.txt": DOCUMENT})
    assert rank(market, "cheap").report["best"] == 0


def test_an_empty_name_is_not_taken_for_todays(market):
    assert rank(market, "", "cheap").returncode == 2


def test_the_page_plots_each_priced_candidate_and_keeps_names_as_text(market):
    page = market.root.parent / "rank.html"
    rank(market, "cheap", "forgetful", "<b>bold</b>", flags=("--html", page))
    assert page.read_text().count("<circle") == 3
    assert "<b>bold" not in page.read_text()


def test_compare_says_that_it_uses_only_the_last_model(market):
    done = invoke(market, "run", "--model", "cheap", "--model", "middling")
    assert "Only the last --model, middling, is used" in done.stderr
    assert "mustkeep rank" in done.stderr


@pytest.mark.parametrize("name", ["gpt-5.4-mini", "openai/gpt-5.4-mini"])
def test_a_known_model_has_its_list_price(name):
    price = list_price(name, "http://127.0.0.1:9/v1")
    assert 0 < price.input < price.output < 100


@pytest.mark.parametrize("name", ["test-model", "local", "local:gpt-4o"])
def test_an_unknown_or_local_model_has_no_price(name):
    assert list_price(name, "http://127.0.0.1:9/v1") is None


def test_the_comment_says_what_the_edit_does_to_the_cost_even_from_the_cache(market, summariser):
    def respond(request):
        reply = completion(obedient(request))
        reply.body["usage"]["prompt_tokens"] = 260 if "polite" in request.text else 100
        return reply

    summariser.respond = respond
    market.write({"prompt.md": HARMLESS})
    first, again = evaluate(market), evaluate(market)
    assert first.report["usage"]["cost"] == pytest.approx(5 * (3.2 + 1.6) / 1000)
    for done in (first, again):
        assert "1,000 summaries in production: $1.60 → $3.20 (+100%)" in done.stdout


def asked(provider):
    return [request.body.get("n", 1) for request in provider.requests]


def test_one_request_brings_the_first_samples_and_each_is_cached_alone(harbour, summariser):
    drafts = itertools.count()
    summariser.respond = with_choices(lambda request: f"{obedient(request)} Draft {next(drafts)}.")
    report = evaluate(harbour, "--samples", 3, command=("run",)).report
    texts = [document["text"] for document in report["suites"][0]["documents"][0]["headSamples"]]
    assert asked(summariser) == [3]
    assert len(set(texts)) == 3
    assert report["usage"]["inputTokens"] == 100
    more = evaluate(harbour, "--samples", 4, command=("run",)).report
    assert asked(summariser) == [3, 1]
    assert more["usage"]["cachedCalls"] == 3


def test_a_dry_run_counts_the_requests_of_a_run_that_has_some_samples_cached(market, summariser):
    drafts = itertools.count()
    summariser.respond = with_choices(lambda request: f"{obedient(request)} Draft {next(drafts)}.")
    evaluate(market, "--samples", 3, command=("run",))
    planned = evaluate(market, "--samples", 20, "--dry-run", command=("run",)).report["estimate"]
    evaluate(market, "--samples", 20, "--concurrency", 1, command=("run",))
    assert asked(summariser) == [3, 5, 8, 4]
    assert planned["summaries"] == 17
    assert planned["requests"] == 3
    assert planned["inputTokens"] * 17 == planned["inputTokensWithoutN"] * 3
    assert planned["cost"] < planned["costWithoutN"]


def test_a_documents_requests_stay_together_where_n_is_ignored(harbour, summariser):
    harbour.write({"fixtures/more.json": fixture(text=f"{DOCUMENT} More.")})
    evaluate(harbour, "--concurrency", 1, command=("run",))
    texts = itertools.groupby(request.text for request in summariser.requests)
    assert [len(list(group)) for _, group in texts] == [5, 5]


def test_copies_count_at_temperature_0_only_where_the_model_takes_it(harbour, summariser):
    copying = summariser.respond = with_choices(obedient)
    flags = ["--temperature", 0, "--max-samples", 3, "--no-cache"]
    evaluate(harbour, *flags, command=("run",))
    assert asked(summariser) == [3]
    refusal = api_error(400, "Unsupported parameter: 'temperature'", param="temperature")
    summariser.respond = lambda request: (
        refusal if "temperature" in request.body else copying(request)
    )
    evaluate(harbour, *flags, command=("run",))
    assert asked(summariser) == [3, 3, 3, 1, 1]


@pytest.mark.parametrize("fault", [api_error(500, "Internal error"), Reply({"choices": []})])
def test_a_server_that_breaks_on_n_is_asked_without_it(harbour, summariser, fault):
    summariser.respond = lambda request: fault if "n" in request.body else obedient(request)
    assert evaluate(harbour, command=("run",)).returncode == 0
    assert asked(summariser) == [5, 5, 5, *[1] * 5]


def test_copies_from_one_request_are_not_taken_for_samples(harbour, summariser):
    summariser.respond = with_choices(obedient)
    report = evaluate(harbour, command=("run",)).report
    assert asked(summariser) == [5, 1, 1, 1, 1]
    assert rows(report)["harbour", "price"]["head"]["samples"] == 5


@pytest.mark.parametrize(
    "refusal",
    [
        api_error(400, "Unsupported parameter: 'n'", param="n"),
        api_error(400, "n must be at most 1"),
        api_error(400, "Multiple candidates is not enabled for this model"),
        api_error(422, "n_cmpl cannot be greater than the number of slots"),
        api_error(500, "Only one completion choice is allowed"),
        api_error(404, "No endpoints found that can handle the requested parameters"),
    ],
    ids=lambda reply: json.dumps(reply.body["error"]["message"])[:20],
)
def test_a_server_that_refuses_n_is_asked_one_sample_at_a_time(harbour, summariser, refusal):
    summariser.respond = lambda request: refusal if "n" in request.body else obedient(request)
    harbour.write({"prompt.md": HARMLESS})
    done = evaluate(harbour, "--concurrency", 1)
    assert done.returncode == 0
    assert done.report["warnings"] == []
    assert asked(summariser) == [5, *[1] * 10]
