"""The example suite, the examples in the docs, and the published schemas."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
from click.testing import CliRunner

from grader.cli.main import cli
from grader.config.fixtures import load_fixtures
from grader.config.formats import parse_json, parse_yaml
from grader.config.suites import load_config
from grader.core.facts import ClaimFact
from grader.matching.match import match_fact
from grader.prompts import load_prompt
from grader.revisions.tree import WorkTree

ROOT = Path(__file__).parents[2]
TREE = WorkTree(ROOT)
SUITES = load_config(TREE, "mustkeep.yml").suites
EXAMPLES = [(suite, fixture) for suite in SUITES for fixture in load_fixtures(TREE, suite.fixtures)]
each_example = pytest.mark.parametrize(
    ("suite", "fixture"), EXAMPLES, ids=[fixture.id for _, fixture in EXAMPLES]
)


def schema_errors(name, text, suffix="yml"):
    schema = json.loads((ROOT / "schemas" / f"{name}.json").read_text(encoding="utf-8"))
    value = (parse_json if suffix == "json" else parse_yaml)(text, name)
    return [error.message for error in jsonschema.Draft202012Validator(schema).iter_errors(value)]


def fenced(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```(json|yaml|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    return blocks


def test_the_example_suite_has_its_size():
    assert [suite.id for suite in SUITES] == ["summary", "headline"]
    assert 12 <= len(EXAMPLES) <= 15


@each_example
def test_an_examples_facts_hold_in_its_document_and_reference_summary(suite, fixture):
    assert 3 <= len(fixture.must_keep) <= 8
    assert len(fixture.must_not_contain) == 1
    matched = [fact for fact in fixture.must_keep if not isinstance(fact, ClaimFact)]
    for text in (fixture.text, fixture.reference_summary):
        facts = [*matched, *fixture.must_not_contain]
        assert [fact for fact in facts if match_fact(text, fact, fixture.language).kept] == matched


@each_example
def test_an_examples_prompt_receives_its_document(suite, fixture):
    messages = load_prompt(TREE, suite.prompt).render(fixture.text, {**suite.vars, **fixture.vars})
    assert any(fixture.text.strip() in message.content for message in messages)


@pytest.mark.parametrize("name", ["fixture", "config"])
def test_the_published_schema_is_current(name):
    published = (ROOT / "schemas" / f"{name}.json").read_text(encoding="utf-8")
    printed = CliRunner().invoke(cli, ["schema", name]).output
    assert json.loads(published) == json.loads(printed), f"run: mustkeep schema {name}"
    jsonschema.Draft202012Validator.check_schema(json.loads(published))


def test_the_schemas_accept_the_example_suite():
    files = {"mustkeep.yml": "config"} | {fixture.path: "fixture" for _, fixture in EXAMPLES}
    for path, name in files.items():
        text = (ROOT / path).read_text(encoding="utf-8")
        assert schema_errors(name, text, path.rpartition(".")[2]) == [], path


@pytest.mark.parametrize(("syntax", "text"), fenced("facts.md"), ids=lambda text: text[:20])
def test_the_loader_and_the_schema_accept_the_fixtures_in_the_docs(tree_of, syntax, text):
    path = f"example.{syntax.replace('python', 'py')}"
    assert load_fixtures(tree_of({path: text, "harbour-sale.txt": "A document."}), path)
    assert syntax == "python" or schema_errors("fixture", text, syntax) == []


@pytest.mark.parametrize(("syntax", "text"), fenced("configuration.md"), ids=lambda text: text[:20])
def test_the_loader_and_the_schema_accept_the_configs_in_the_docs(tree_of, syntax, text):
    named = dict.fromkeys(re.findall(r"file:(?://)?([\w./-]+)", text), "A rule.")
    assert load_config(tree_of({"mustkeep.yml": text, **named}), "mustkeep.yml").suites
    assert schema_errors("config", text, syntax) == []


@pytest.mark.parametrize(
    ("name", "text", "valid"),
    [
        ("fixture", "{text: x, must_keep: [{pattern: 1.10, min_rate: 80%}], _note: x}", True),
        ("fixture", "{text: x, mustKeep: [x], mustKep: [x]}", False),
        ("fixture", "{text: x}", False),
        ("fixture", "{mustKeep: [x]}", False),
        ("fixture", "{text: x, mustKeep: [{kind: regex, value: 1}]}", False),
        ("fixture", "{text: x, must_keep: [{pattern: x, minRate: 80}]}", False),
        ("config", "{max_samples: 9, model: {max_tokens: 5}, $schema: x}", True),
        ("config", "{apiKey: x}", False),
        ("config", "{suites: [{samples: 0}]}", False),
        ("config", "{metrics: {format: list}}", False),
    ],
)
def test_the_schemas_tell_right_from_wrong(name, text, valid):
    assert (schema_errors(name, text) == []) == valid
