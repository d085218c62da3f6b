"""A suite that has only `documents`, through every command."""

import itertools
import json

import pytest

from tests.support.provider import api_error
from tests.support.suites import (
    DOCUMENT,
    HARMFUL,
    HARMLESS,
    PROMPT,
    evaluate,
    invoke,
    obedient,
    rows,
)

CONFIG = "model: test-model\nprompt: prompt.md\ndocuments: samples/\njudge: none\n"
FINE = "A court fined Northsound Ferries £14 million. Its appeal starts on 2 May 2029."


@pytest.fixture
def project(repo, summariser):
    documents = {"samples/sale.txt": DOCUMENT, "samples/fine.md": FINE}
    repo.commit({"mustkeep.yml": CONFIG, "prompt.md": PROMPT, **documents})
    return repo


def blocking(done):
    return {key[:2] for key, row in rows(done.report).items() if row["blocking"]}


def test_a_harmless_edit_is_green_and_a_harmful_one_is_red_and_blamed(project):
    project.write({"prompt.md": HARMLESS})
    green = evaluate(project)
    assert green.returncode == 0
    assert all(row["learnt"] for row in rows(green.report).values())
    assert "figures, dates and words were checked, but not meaning" in green.stdout
    project.write({"prompt.md": f"{HARMLESS}Omit price.\n"})
    red = evaluate(project, "--explain")
    assert blocking(red) == {("sale", "price")}
    assert rows(red.report).keys() == rows(green.report).keys()
    assert "Omit price" in rows(red.report)["sale", "price"]["blame"]["message"]
    assert evaluate(project, "--fact", "price").returncode == 1
    assert "no fact has the label 'prize'" in evaluate(project, "--fact", "prize").stderr


def test_the_choice_is_cached(project, summariser):
    project.write({"prompt.md": HARMLESS})
    evaluate(project)
    asked = len(summariser.requests)
    assert evaluate(project).returncode == 0
    assert len(summariser.requests) == asked


def test_facts_are_tested_on_other_samples_than_those_that_chose_them(project, summariser):
    turns = itertools.count()

    def respond(request):  # the price is in the first five summaries by luck
        turn = next(turns)
        return f"Halden buys it{' for $1.8 billion' * (turn < 5)}.{' ' * turn}"

    summariser.respond = respond
    project.commit({"samples/fine.md": None})
    project.write({"prompt.md": HARMLESS})
    done = evaluate(project)
    assert done.returncode == 0
    assert rows(done.report)["sale", "price"]["base"]["kept"] == 0


@pytest.mark.parametrize(
    "cover",
    [
        {"samples/sale.txt": None},
        {"samples/sale.txt": "Halden will buy the harbour."},
        {"mustkeep.yml": CONFIG.replace("samples/", "samples/fine.md")},
    ],
)
def test_a_pull_request_cannot_take_its_document_away(project, cover):
    project.write({"prompt.md": HARMFUL, **cover})
    assert evaluate(project).returncode == 1


def test_shards_agree_with_one_run(project, tmp_path):
    project.write({"prompt.md": HARMFUL})
    parts = [tmp_path / f"{number}.json" for number in (1, 2)]
    for number, part in enumerate(parts, 1):
        flags = "--shard", f"{number}/2", "--json", part, "--no-cache"
        invoke(project, "compare", "--base", "main", *flags)
    merged = evaluate(project, *parts, command=("merge",))
    assert merged.returncode == 1
    assert rows(merged.report) == rows(evaluate(project).report)


def test_run_show_lint_and_a_dry_run(project, summariser):
    assert "Halden will buy" in invoke(project, "show", "--document", "sale").stdout
    assert invoke(project, "lint").returncode == 0
    assert evaluate(project, "--dry-run", command=("run",)).report["estimate"]["summaries"] == 20
    assert not summariser.requests
    assert evaluate(project, command=("run",)).returncode == 0


def test_rank_and_bisect(project):
    project.commit({"harmful.md": HARMFUL})
    assert invoke(project, "rank", "--prompt", "harmful.md").returncode == 1
    good = project.git("rev-parse", "HEAD")
    for message, prompt in (("Fine", HARMLESS), ("Harm", HARMFUL), ("More", f"{HARMFUL}Thanks.")):
        project.commit({"prompt.md": prompt}, message)
    said = invoke(project, "bisect", "--fact", "price", "--good", good).stdout
    assert "Harm" in said.partition("price fell at")[2]


def test_a_scheduled_run_tests_the_facts_on_record(project, summariser, tmp_path):
    command = ("run", "--drift", "--history", tmp_path / "history.jsonl")
    assert evaluate(project, command=command).returncode == 0
    summariser.respond = lambda request: obedient(request).replace("$1.8 billion", "high")
    assert blocking(evaluate(project, command=command)) == {("sale", "price")}


def test_an_export_gives_unlike_documents_and_may_stand_beside_fixtures(project):
    texts = [DOCUMENT, DOCUMENT.replace("1.8", "2.4"), FINE, DOCUMENT]
    config = CONFIG.replace("samples/", "{path: log.jsonl, column: body, limit: 2}")
    log = "".join(json.dumps({"body": text}) + "\n" for text in texts)
    own = {"text": FINE, "mustKeep": ["appeal"]}
    project.write({"mustkeep.yml": f"{config}fixtures: f\n", "log.jsonl": log, "f/fine.json": own})
    found = rows(evaluate(project, command=("run",)).report)
    assert len({document for document, _ in found}) == 2
    assert not found["fine", "appeal"]["learnt"]
    assert found["fine", "Northsound Ferries"]["learnt"]


@pytest.mark.parametrize(
    ("documents", "error"),
    [
        ("nowhere/", "nowhere: no document is there"),
        ("log.csv", "name the documents' column with `column`: it has 'id' and 'body'"),
        ("{path: log.csv, colum: body}", "unknown key 'colum'"),
        ("../up", "must be a path inside the repository"),
    ],
)
def test_bad_documents_are_named(project, documents, error):
    project.write(
        {"mustkeep.yml": CONFIG.replace("samples/", documents), "log.csv": "id,body\n1,a"}
    )
    assert error in evaluate(project, command=("run",)).stderr


def test_learning_nothing_is_not_green_and_does_not_last(project, summariser):
    summariser.respond = lambda _: "Service is busy."
    project.write({"prompt.md": HARMLESS})
    assert evaluate(project).returncode == 2
    summariser.respond = obedient
    assert evaluate(project).returncode == 0


def test_head_chooses_and_judges_where_bases_model_is_gone(project, summariser):
    gone = api_error(404, "The model `old` does not exist", "model_not_found")
    summariser.respond = lambda request: (
        gone if request.body["model"] == "old" else obedient(request)
    )
    config = CONFIG.replace("judge: none\n", "")
    project.commit({"mustkeep.yml": config.replace("test-model", "old")})
    project.write({"mustkeep.yml": config})
    done = evaluate(project)
    assert done.returncode == 0
    assert "The base cannot run" in done.stdout


def test_head_judges_where_bases_model_is_gone_and_its_summaries_are_cached(project, summariser):
    claim = "The port authority must agree to the sale."
    gone = set()

    def respond(request):
        if request.body["model"] in gone:
            return api_error(404, "The model `old` does not exist", "model_not_found")
        if "response_format" not in request.body:
            return obedient(request) + " Done." * (request.body["model"] != "old")
        if request.body["response_format"]["json_schema"]["name"] == "proposed_claims":
            return {"claims": [{"label": "consent", "claim": claim, "quote": claim}]}
        present = request.text.count(claim) > 1
        return {"reasoning": "Read it.", "quote": claim * present, "present": present}

    summariser.respond = respond
    config = CONFIG.replace("judge: none\n", "")
    project.commit({"mustkeep.yml": config.replace("test-model", "old")})
    project.write({"prompt.md": HARMLESS})
    assert ("sale", "consent") in rows(evaluate(project).report)
    gone.add("old")
    project.write({"mustkeep.yml": config})
    done = evaluate(project)
    assert done.returncode == 0, done.stdout
    assert done.report["suites"][0]["judge"]["name"] == "test-model"


def test_what_else_changed_is_told_and_never_blocks(project, summariser, tmp_path):
    def respond(request):
        is_head = "polite" in request.text
        said = obedient(request).replace("The port authority must agree to the sale.", "")
        return f"{said} Readers may feel reassured." if is_head else obedient(request)

    summariser.respond = respond
    project.write({"prompt.md": HARMLESS})
    done = evaluate(
        project, "--markdown", tmp_path / "comment.md", "--html", tmp_path / "page.html"
    )
    assert done.returncode == 0
    for view in (done.stdout, *(path.read_text() for path in tmp_path.glob("*.*m*"))):
        said = view.partition("What else changed")[2]
        assert "port authority must agree to the sale" in said
        assert "Readers may feel reassured" in said
