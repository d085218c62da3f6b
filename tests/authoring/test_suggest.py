import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.authoring import drafts
from grader.authoring.drafts import Draft
from grader.authoring.lint import lint_fixtures
from grader.authoring.places import Located
from grader.cli.main import cli
from grader.config.formats import parse_yaml, yaml_block, yaml_value
from grader.core.facts import Fixture
from grader.matching.vocabulary import detect_language
from tests.support import suites
from tests.support.provider import api_error, completion

EXAMPLES = Located.at(Path(__file__).parents[2] / "fixtures/summary").fixtures()
SALE = (
    "Halden Logistics will buy the harbour for $1.8 billion. Halden takes over on 31 March 2028 "
    "and keeps 640 dock workers. The port authority must agree to the sale. "
    "The council will not sell the cranes."
)
CONDITION = "The port authority must agree to the sale."


def entries(text):
    draft = drafts.suggest(Draft(Fixture(id="draft", text=text), "draft"))
    return {fact.label: fact.entry for fact in reversed(draft.must_keep)}


def facts(text):
    return {label: list(entry.values())[1] for label, entry in reversed(entries(text).items())}


@pytest.fixture
def suggest(repo, monkeypatch):
    monkeypatch.chdir(repo.root)
    repo.write({"docs/sale.txt": SALE})
    return lambda *args, **more: CliRunner().invoke(cli, ["suggest", *args], **more)


def load(path):
    fixtures = Located.at(path).fixtures()
    assert lint_fixtures(fixtures) == []
    return fixtures


def test_amounts_dates_and_names_get_readable_labels():
    assert facts(SALE) == {
        "price": "$1.8 billion",
        "handover date": "2028-03-31",
        "Halden Logistics": "Halden",
        "640 dock workers": 640,
    }


@pytest.mark.parametrize(
    ("text", "label", "value"),
    [
        ("Revenue rose 12% to $412 million.", "growth", "12%"),
        ("It cut its guidance for annual revenue to $2 billion.", "guidance", "$2 billion"),
        ("The regulator fined the firm £14m.", "fine", "£14m"),
        ("We will refund sixty-five pounds.", "refund", 65),
        ("There was an outage of 47 minutes.", "47 minutes", "47 minutes"),
        ("The drug helped 41% of patients.", "share of patients", "41%"),
        ("Send the form by 30 June 2027.", "deadline", "2027-06-30"),
        ("The KX-200 kettle is recalled.", "KX-200", "KX[- ]?200"),
        ("The firm moves to New York.", "New York", r"\bYork\b"),
    ],
)
def test_a_fact_is_named_for_what_it_is(text, label, value):
    assert facts(text)[label] == value


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("| Segment | Revenue ($M) |\n|---|---|\n| Ports | 412.5 |", "ports revenue"),
        ('{"revenue_usd_millions": 412.5}', "revenue usd millions"),
    ],
)
def test_a_figure_in_a_table_or_json_has_its_headings_scale_and_name(text, label):
    assert entries(text)[label] == {"kind": "number", "value": 412_500_000, "unit": "USD"}


def test_a_late_decision_outranks_early_detail():
    detail = " ".join(f"Room {n} was founded with {n + 20} chairs." for n in range(3, 20))
    found = facts(f"Notes. Present: all. {detail} The board decided to invest €9 million in all.")
    assert next(iter(found.items())) == ("investment", "€9 million")


def test_times_references_and_denied_values_are_passed_over():
    text = f"{SALE} Call 0114 496 0123 at 09:12. The firm did not pay $7 billion."
    assert facts(text) == facts(SALE)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The plant will open in May and employ many.", "en"),
        ("Die Produktion soll im Oktober mit der neuen Halle anlaufen.", "de"),
        ("Le chantier de la ligne coûtera cher et les travaux sont longs.", "fr"),
        ("La empresa abrirá una planta en el norte con los fondos del Estado.", "es"),
        ("La società ha aperto un impianto nel nord e non è ancora finito.", "it"),
        ("新しい工場は来年の春に開きます。", "ja"),
        ("42", "en"),
    ],
)
def test_the_language_is_detected(text, language):
    assert detect_language(text) == language


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.id)
def test_a_draft_loads_and_lints_clean(repo, suggest, example):
    repo.write({"docs/text.md": example.text})
    assert suggest("docs/text.md").exit_code == 0
    (fixture,) = load("docs/text.yml")
    assert fixture.language == example.language
    assert fixture.source == "docs/text.md"
    assert 3 <= len(fixture.must_keep) <= 8
    assert len(fixture.must_not_contain) == 1


@pytest.mark.parametrize(
    ("config", "args", "written"),
    [
        (None, [], "docs/sale.yml"),
        (suites.CONFIG, [], "fixtures/sale.yml"),
        ("fixtures: cases/*.json", [], "docs/sale.yml"),
        (suites.CONFIG, ["--output", "new/folder"], "new/folder/sale.yml"),
        (None, ["--output", "one.json"], "one.json"),
    ],
)
def test_it_says_where_the_draft_went(repo, suggest, config, args, written):
    repo.write({"mustkeep.yml": config} if config else {})
    assert suggest("docs/sale.txt", *args).stdout.startswith(f"Wrote {written} with 4 facts")
    assert load(written)[0].source == "docs/sale.txt"


@pytest.mark.parametrize("there", ["docs/sale.yml", "docs/sale.json"])
def test_nothing_is_replaced_and_other_documents_are_still_drafted(repo, suggest, there):
    repo.write({there: "mine", "docs/other.txt": SALE, "docs/empty.txt": " "})
    done = suggest("docs/sale.txt", "docs/gone.txt", "docs/empty.txt", "docs/other.txt")
    assert done.exit_code == 2
    assert Path(there).read_text() == "mine"
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == [
        there,
        "docs/gone.txt",
        "docs/empty.txt",
    ]
    assert load("docs/other.yml")


def test_a_document_that_a_run_could_not_read_goes_inline(repo, suggest, tmp_path):
    (tmp_path / "outside.txt").write_text(SALE)
    suggest(str(tmp_path / "outside.txt"), "-o", "fixtures")
    repo.write(
        {"fixtures/printed.yml": suggest("-", "docs/sale.txt", "-o", "-", input=SALE).stdout}
    )
    assert [(fixture.source, fixture.text) for fixture in load("fixtures")] == [(None, SALE)] * 3


def claims(path="docs/sale.yml"):
    (fixture,) = load(path)
    kinds = [fact.kind == "claim" for fact in fixture.must_keep]
    assert kinds == sorted(kinds)
    return {fact.label: fact.text for fact in fixture.must_keep if fact.kind == "claim"}


def test_only_claims_that_the_document_makes_are_written(suggest, provider):
    offers = [
        ("invented quote", "Maersk also made a bid.", "Maersk also made a bid."),
        ("unrelated quote", "The mayor resigned in protest.", CONDITION),
        ("reversed", "The council will sell the cranes.", "sell the cranes"),
        ("wrong figure", "Halden keeps 700 dock workers.", "keeps 640 dock workers"),
        ("wrong name", "Maersk Logistics will buy the harbour.", "will buy the harbour"),
        ("two", "Halden takes over and keeps the dock workers.", "Halden takes over"),
        ("condition", CONDITION, CONDITION),
    ]
    answer = [dict(zip(("label", "claim", "quote"), offer, strict=True)) for offer in offers]
    provider.respond = lambda _: f"```json\n{json.dumps({'claims': answer})}\n```"
    assert suggest("docs/sale.txt", "--model", "test-model").exit_code == 0
    assert claims() == {"condition": CONDITION}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["Halden will buy the harbour for $1.8 billion.", CONDITION], [CONDITION]),
        (["The port authority must agree to the sale, which is slow."], [CONDITION]),
        (["Halden Logistics will buy the harbour for $8.1 billion."], []),
    ],
)
def test_plain_lines_give_single_claims(suggest, provider, lines, expected):
    provider.respond = lambda _: "\n".join(lines)
    done = suggest("docs/sale.txt", "--model", "test-model")
    assert list(claims().values()) == expected
    assert ("proposed no single claim" in done.stderr) == (not expected)


def test_a_judge_lets_other_words_through(suggest, provider):
    def respond(request):
        if not suites.is_judging(request):
            return "Facts:\n1. Regulators have a veto.\n2. The mayor resigned."
        present = "veto" in request.text
        return {"reasoning": "Read it.", "quote": CONDITION * present, "present": present}

    provider.respond = respond
    suggest("docs/sale.txt", "--model", "test-model", "--judge", "test-judge-2026-01-01")
    assert claims() == {"Regulators veto": "Regulators have a veto."}


@pytest.mark.parametrize(
    "reply", [api_error(401, "Bad key"), '{"answer": 1}', completion(None, refusal="No.")]
)
def test_a_model_that_fails_leaves_no_file(suggest, provider, reply):
    provider.respond = lambda _: reply
    assert suggest("docs/sale.txt", "--model", "test-model").exit_code == 2
    assert not Path("docs/sale.yml").exists()


@given(st.text(st.sampled_from("a1 \n\t.-#:'\"é|\x85\u2028"), min_size=1, max_size=12))
@settings(max_examples=100)
def test_any_text_reads_back_from_yaml(text):
    line = " ".join(text.split())
    written = f"value: {yaml_value({'a': line})}\n{yaml_block('text', text)}\n"
    assert parse_yaml(written, "draft.yml") == {"value": {"a": line}, "text": text}


def test_a_document_that_git_ignores_goes_inline(repo, suggest):
    repo.write({".gitignore": "docs/\n"})
    suggest("docs/sale.txt", "-o", "fixtures")
    assert [fixture.source for fixture in load("fixtures")] == [None]


def test_facts_of_one_sort_get_labels_that_differ(repo, suggest):
    repo.write({"docs/fines.txt": "One firm was fined £14m. The other firm was fined £3m."})
    suggest("docs/fines.txt")
    labels = {fact.label for fact in load("docs/fines.yml")[0].must_keep}
    assert {"fine", "fine (3,000,000 GBP)"} <= labels
