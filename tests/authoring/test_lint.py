from pathlib import Path

import pytest

from grader.authoring.inspection import inspect_suites
from grader.authoring.lint import lint_fixtures
from grader.config.fixtures import parse_fact
from grader.core.facts import Fixture
from grader.core.settings import Settings
from tests.support import suites

DOCUMENT = f"{suites.DOCUMENT} Maersk did not bid. The council will not sell the cranes."
TYPO = f"text: {suites.DOCUMENT}\nmustKeep:\n  - Halden\n  - {{label: price, value: $1.9bn}}\n"


def findings(wanted=(), forbidden=(), key=(), text=DOCUMENT, language="en", **more):
    lists = {"must_keep": wanted, "must_not_contain": forbidden, "key_facts": key}
    facts = {name: tuple(parse_fact(f, language) for f in item) for name, item in lists.items()}
    fixture = Fixture(id="sale", text=text, language=language, **facts, **more)
    return [problem.message for problem in lint_fixtures([fixture])]


@pytest.mark.parametrize(
    ("fact", "expected"),
    [
        ({"value": "$1.9bn"}, "its document does not hold (found $1.8 billion)"),
        ({"value": 1.8e9, "unit": "EUR"}, "its document does not hold"),
        ({"value": "2028-03-13"}, "(found 31 March 2028)"),
        ("Haldon", 'seeks "Haldon", which its document does not hold; check for a typo'),
        ("sell the cranes", "is in its document only as negated: 'will not sell the cranes'"),
        ({"pattern": ".+"}, "matches almost any text"),
        ({"pattern": r"Halden|\w"}, "matches almost any text"),
        ({"pattern": "[a-z]+ [a-z]+"}, "matches almost any text"),
        ("the", "matches almost any text"),
        ({"pattern": r"\d+"}, "matches any number"),
        ({"text": "The price is $1.8 billion."}, "{kind: number, value: 1800000000, unit: USD}"),
        ({"text": "Handover is on 31 March 2028."}, "free; write {kind: date, value: 2028-03-31}"),
        ({"text": "The buyer is Halden."}, "free; write {phrase: Halden}"),
        ({"text": "The price is $8.1 billion."}, "says '$8.1 billion', which its document"),
        ({"text": "Halden buys the port and the authority must agree."}, "before 'and the auth"),
        ({"text": "Halden will buy the port and replace its cranes."}, "looks like two claims"),
        ({"text": "Halden bid. Maersk did not."}, "split it before 'Maersk did not.'"),
        ({"text": "Halden bid; Maersk did not."}, "looks like two claims"),
        ({"text": "Sales rose but profit fell."}, "looks like two claims"),
    ],
)
def test_a_faulty_fact_gets_one_finding(fact, expected):
    (message,) = findings([fact])
    assert expected in message


@pytest.mark.parametrize(
    "fact",
    [
        suites.BUYER,
        suites.PRICE,
        suites.HANDOVER,
        suites.CONDITION,
        {"value": "$1.85bn", "tolerance": "5%"},
        {"phrase": "sell the cranes", "negation": False},
        {"pattern": "not sell"},
        {"pattern": r"\$\d+"},
        {"text": "Halden and Maersk were both interested."},
        {"text": "The sale covers the quays and the cranes."},
        {"text": "The council says that Halden and Maersk have met."},
        {"text": "Halden Inc. will keep the staff of St. Anne's quay."},
        {"text": "Halden pays $1.8 billion if approved."},
        {"text": "The 2028 handover is at risk."},
        {"text": "Two firms showed interest."},
    ],
)
def test_a_sound_fact_gets_none(fact):
    assert findings([fact]) == []


@pytest.mark.parametrize(
    ("fact", "expected"),
    [
        ({"pattern": "Maersk|Hapag"}, ["is forbidden, but its document says 'Maersk'"]),
        ({"value": "$1.8bn"}, ["is forbidden, but its document says '$1.8 billion'"]),
        ({"pattern": r"\S"}, ["cannot pass"]),
        ({"text": "Halden failed and Maersk won."}, ["looks like two claims"]),
        ({"pattern": "Hapag"}, []),
        ({"text": "The price is $5 billion."}, []),
    ],
)
def test_forbidden_facts(fact, expected):
    found = findings(forbidden=[fact])
    assert len(found) == len(expected)
    assert all(part in message for part, message in zip(expected, found, strict=True))


def test_a_key_fact_is_checked_for_typos_only():
    assert findings(key=[{"text": "The price is $1.8 billion."}]) == []
    assert "'$7 billion'" in findings(key=[{"text": "The price is $7 billion."}])[0]


@pytest.mark.parametrize("more", [{"vars": {"title": "Skerry"}}, {"reference_summary": "Skerry."}])
def test_a_fact_may_come_from_a_variable_or_the_reference(more):
    assert findings(["Skerry"])
    assert findings(["Skerry"], **more) == []


def test_facts_are_read_in_their_language():
    text = "Lindqvell investiert 72,5 Millionen Euro."
    facts = [{"value": "72,5 Mio. €"}, {"text": "Der Umsatz stieg und der Gewinn sank."}]
    (message,) = findings(facts, text=text, language="de")
    assert "split it before 'und der Gewinn sank.'" in message


@pytest.fixture
def inspect(repo, monkeypatch):
    monkeypatch.chdir(repo.root)
    repo.write(suites.files())
    return lambda *paths, **flags: inspect_suites(Settings(**flags), paths)


def places(problems):
    return [(problem.path, problem.line) for problem in problems]


def test_the_example_suite_is_clean(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    result = inspect_suites(Settings())
    notes = [note for note in result.notes if not note.startswith("This run leaves out")]
    assert result.errors == []
    assert result.findings == []
    assert notes == []
    assert len(result.fixtures) > 10


def test_the_command_exits_by_what_it_finds_and_calls_no_model(repo, provider):
    repo.write(suites.files(suites.CONFIG + suites.JUDGE, suites.CONDITION))
    clean = suites.invoke(repo, "lint")
    repo.write({"fixtures/typo.yml": TYPO})
    found = suites.invoke(repo, "lint")
    repo.write({"fixtures/broken.yml": "mustKep: [a]\ntext: a", "prompt.md": "{{a}} {{b}}{% if %}"})
    broken = suites.invoke(repo, "lint")
    assert [done.returncode for done in (clean, found, broken)] == [0, 1, 2]
    assert clean.stdout == "Checked 1 prompt and 1 fixture: all is well.\n"
    for done in (found, broken):
        assert done.stdout.startswith("fixtures/typo.yml:4: 'price' seeks 1,900,000,000 USD")
    assert "fixtures/broken.yml:1: unknown key 'mustKep'" in broken.stderr
    assert "prompt.md" in broken.stderr
    assert provider.requests == []


def test_the_prompt_is_rendered_for_every_fixture(repo, inspect):
    repo.write(
        {
            "mustkeep.yml": suites.CONFIG + "documentVar: text",
            "prompt.md": "Summarise {{text}} for {{audience}}.",
            "fixtures/a.json": suites.fixture(vars={"audience": "managers"}),
        }
    )
    (error,) = inspect().errors
    assert "'audience'" in error.message


@pytest.mark.parametrize(
    ("paths", "flags"),
    [
        (["fixtures"], {}),
        (["fixtures/typo.yml"], {}),
        (["fixtures/typo.yml", "fixtures/sourced.yml", "fixtures/sale.txt"], {}),
        ([], {"fixtures": "fixtures/*.yml"}),
        ([], {"fixtures": "fixtures", "prompt": "prompt.md"}),
    ],
)
def test_no_config_model_or_judge_is_needed(repo, inspect, paths, flags):
    sourced = "source: sale.txt\nmustKeep: [{text: The port authority must agree.}]"
    repo.write({"mustkeep.yml": None, "fixtures/typo.yml": TYPO})
    repo.write({"fixtures/sourced.yml": sourced, "fixtures/sale.txt": DOCUMENT})
    result = inspect(*paths, **flags)
    assert result.errors == []
    assert places(result.findings) == [("fixtures/typo.yml", 4)]


@pytest.mark.parametrize("path", ["app", "app/mustkeep.yml", "app/prompt.md", "app/fixtures"])
def test_a_path_brings_the_config_nearest_to_it(repo, inspect, path):
    german = {"text": "Es sind 1.200 Stellen.", "mustKeep": [{"kind": "number", "value": 1200}]}
    repo.write({"app/mustkeep.yml": f"{suites.CONFIG}language: de", "app/prompt.md": suites.PROMPT})
    repo.write({"app/fixtures/werk.json": german})
    result = inspect(path)
    assert result.exit_code == 0
    assert list(result.fixtures) == [("app/fixtures/werk.json", "werk")]


def test_a_missing_model_or_judge_is_only_a_note(repo, inspect):
    repo.write(suites.files("prompt: prompt.md\nfixtures: fixtures", suites.CONDITION))
    result = inspect()
    assert result.exit_code == 0
    assert [note.split(",")[0] for note in result.notes] == [
        "suite prompt names no model",
        "suite prompt names no judge",
    ]


def test_a_targets_config_and_a_lone_prompt_are_linted(repo, inspect):
    repo.write({"mustkeep.yml": "fixtures: fixtures", "fixtures/typo.yml": TYPO})
    assert inspect().exit_code == 1
    repo.write({"mustkeep.yml": None, "two.md": "Summarise {{a}} and {{b}}."})
    assert [inspect(prompt=item).exit_code for item in ("prompt.md", "two.md")] == [0, 2]


@pytest.mark.parametrize(
    ("paths", "flags"),
    [(["nothing"], {}), (["fixtures/*.yml"], {}), ([], {"config": "x.yml"}), ([], {"prompt": "x"})],
)
def test_a_name_that_matches_nothing_is_an_error(inspect, paths, flags):
    assert inspect(*paths, **flags).exit_code == 2


def test_a_comment_silences_one_fact(repo, inspect):
    repo.write({"fixtures/typo.yml": f"{TYPO.rstrip()}  # mustkeep: ignore\n  - Haldon\n"})
    assert places(inspect().findings) == [("fixtures/typo.yml", 5)]


def test_outside_a_repository_paths_are_as_the_user_writes_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("typo.yml").write_text(TYPO)
    result = inspect_suites(Settings(), ["typo.yml", "gone.yml"])
    assert places(result.findings + result.errors) == [("typo.yml", 4), ("gone.yml", None)]
