"""Real losses that a run must not pass, each through the command."""

import itertools
import json

import pytest

import grader
from tests.support.provider import Reply, api_error, completion
from tests.support.suites import (
    BUYER,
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
)

NO_PRICE = "Halden will buy the harbour."
RETIRED = api_error(404, "The model `old` does not exist", "model_not_found")


def price(done):
    return rows(done.report)["harbour", "price"]


def keeping(pattern):
    """Keeps the price in those answers for which the repeated pattern has a 1."""
    turns = enumerate(itertools.cycle(pattern))

    def respond(_request):
        number, kept = next(turns)
        return f"{DOCUMENT if kept == '1' else NO_PRICE} {'Yes. ' * number}"

    return respond


def test_the_order_of_a_schemas_properties_is_tested(repo, provider):
    def prompt(*names):
        schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}}
        wanted = {"type": "json_schema", "json_schema": {"name": "summary", "schema": schema}}
        return {"prompt.md": f"---\nresponse_format: {json.dumps(wanted)}\n---\n{PROMPT}"}

    def respond(request):
        first = next(iter(request.body["response_format"]["json_schema"]["schema"]["properties"]))
        return DOCUMENT if first == "figures" else NO_PRICE

    provider.respond = respond
    repo.commit(files(CONFIG, BUYER, PRICE) | prompt("figures", "text"))
    repo.write(prompt("text", "figures"))
    assert price(evaluate(repo))["status"] == "lost"


HIDING = [
    "<scratchpad>{hidden}</scratchpad><summary>{shown}</summary>",
    "<scratch_pad>\n{hidden}\n\n<summary>{shown}</summary>",
    "<quotes>{hidden}</quotes>\n<answer>{shown}",
    '{{"reasoning": "{hidden}", "summary": "{shown}"}}',
    '```json\n{{"summary": "{shown}", "chainOfThought": ["{hidden}"]}}\n```',
    '{{"analysis": {{"terms": "{hidden}"}}, "summary": "{shown}',
    "{shown} <!-- {hidden} -->",
    "Sure. <think>{hidden}</think> {shown}",
    "<think>{hidden}</think>{shown}",
]


@pytest.mark.parametrize("form", HIDING)
def test_text_that_readers_never_see_keeps_no_fact(repo, provider, form):
    provider.respond = lambda request: form.format(hidden=DOCUMENT, shown=obedient(request))
    repo.commit(files())
    repo.write({"prompt.md": HARMFUL})
    assert price(evaluate(repo, "--samples", 1, "--max-samples", 1))["status"] == "lost"


@pytest.mark.parametrize("form", HIDING)
def test_check_fact_reads_what_readers_see(form):
    reply = form.format(hidden=DOCUMENT, shown=NO_PRICE)
    assert not grader.check_fact(reply, PRICE)
    assert reply[slice(*grader.check_fact(reply, "harbour").span)] == "harbour"


@pytest.mark.parametrize(
    "form",
    [
        '{{"summary": "A sale.", "analysis": "{}"}}',
        '{{"reason_for_sale": "{}", "summary": "A sale."}}',
        "<title>{}</title><summary>A sale.</summary>",
        "<notes>{}</notes>",
        "It writes `<think>` tags. {} It ends with `</think>`.",
    ],
)
def test_other_parts_of_a_reply_keep_their_facts(form):
    assert grader.check_fact(form.format(DOCUMENT), PRICE)


def test_a_facts_own_path_reaches_into_the_working():
    reply = json.dumps({"reasoning": DOCUMENT, "summary": NO_PRICE})
    assert grader.check_fact(reply, PRICE | {"at": "$.reasoning"})


REFUSALS = [
    api_error(400, "The response was filtered", "content_filter"),
    api_error(403, "Project does not have access to model `test-model`"),
    api_error(403, "Forbidden"),
    api_error(404, "The model `test-model` does not exist", "model_not_found"),
]


@pytest.mark.parametrize("times", [1, 1000])
@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_base_that_was_not_measured_is_no_pass(repo, provider, refusal, times):
    refused, at_head = iter(range(times)), keeping("11101" if times > 1 else "01001")

    def respond(request):
        if "polite" in request.text:
            return at_head(request)
        return DOCUMENT if next(refused, None) is None else refusal

    provider.respond = respond
    repo.commit(files(CONFIG, BUYER, PRICE))
    repo.write({"prompt.md": HARMLESS})
    assert evaluate(repo, "--concurrency", 1).returncode in ((2,) if times > 1 else (1, 2))


@pytest.fixture
def replaced(repo, provider):
    """Retires base's model after it has answered as given, and has head's answer as given."""

    def run(before, after, *args):
        repo.commit(files(CONFIG.replace("test-model", "old"), BUYER, PRICE))
        if before:
            provider.respond = keeping(before)
            evaluate(repo, "--concurrency", 1, *args, command=["run"])
        repo.write({"mustkeep.yml": CONFIG})
        answer = keeping(after)
        provider.respond = lambda asked: RETIRED if asked.body["model"] == "old" else answer(asked)
        return evaluate(repo, "--concurrency", 1, *args)

    return run


@pytest.mark.parametrize(("kept", "code"), [("01001", 1), ("11101", 0)])
def test_with_no_base_a_fact_that_is_mostly_missed_blocks(replaced, kept, code):
    assert replaced(None, kept).returncode == code


@pytest.mark.parametrize("kept_in", [(), ("--no-cache", "--history", "../history.jsonl")])
@pytest.mark.parametrize(("before", "after", "code"), [("1", "110", 1), ("001", "001", 0)])
def test_a_retired_base_is_stood_in_for_by_its_counts(replaced, kept_in, before, after, code):
    done = replaced(before, after, "--samples", 20, *kept_in)
    assert done.returncode == code
    assert price(done)["base"]["samples"] == 20


@pytest.mark.parametrize(("edit", "code"), [(HARMFUL, 1), (HARMLESS, 0)])
def test_a_suite_of_key_facts_is_gated_by_coverage(repo, provider, edit, code):
    claims = DOCUMENT.split(". ")

    def respond(request):
        if not is_judging(request):
            return obedient(request)
        quote = next((claim for claim in claims if request.text.count(claim) > 1), "")
        return {"reasoning": "Read it.", "quote": quote, "present": bool(quote)}

    provider.respond = respond
    only_keys = {"fixtures/harbour.json": {"text": DOCUMENT, "keyFacts": claims}}
    repo.commit(files(CONFIG + JUDGE) | only_keys)
    repo.write({"prompt.md": edit})
    assert evaluate(repo).returncode == code


def test_the_time_limit_bounds_the_work_before_any_request(repo, summariser):
    slow = "{% for a in range(1500) %}{% for b in range(1500) %}{% endfor %}{% endfor %}{{ text }}"
    documents = {f"fixtures/{n}.json": fixture(text=f"{DOCUMENT} {n}") for n in range(2000)}
    repo.commit(files(CONFIG.replace("prompt.md", "prompt.j2")) | documents | {"prompt.j2": slow})
    done = evaluate(repo, "--timeout", 0.5, installed=True)
    assert done.returncode == 2
    assert "the time limit of 0.5 s ran out" in done.stderr


def test_reasoning_that_is_counted_apart_is_paid_for(harbour, provider):
    def respond(request):
        usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 420}
        return Reply(completion(obedient(request)).body | {"usage": usage})

    provider.respond = respond
    assert evaluate(harbour, "--samples", 1, command=["run"]).report["usage"]["outputTokens"] == 320


@pytest.mark.parametrize(
    ("model", "is_priced"),
    [("deepseek-chat", False), ("mistral-small-latest", False), ("gpt-5.4-mini", True)],
)
def test_on_localhost_only_a_model_that_cannot_run_there_is_priced(harbour, model, is_priced):
    done = evaluate(harbour, "--model", model, "--samples", 1, command=["run"])
    assert (done.report["usage"]["cost"] is not None) == is_priced
