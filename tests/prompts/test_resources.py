"""Prompts in settings, string resources and seeds, alone and with the code that loads them."""

# ruff: noqa: E501

import json

import pytest

from tests.support import suites
from tests.support.suites import evaluate, invoke

TEXT = "Summarise the team's notes.\nKeep every figure."
KEPT = {
    ".env.example#SUMMARY_PROMPT": '# Ours\nexport SUMMARY_PROMPT="Summarise the team\'s notes.\\nKeep every figure."\nPORT=1\n',
    "app.properties#summary.prompt": "port=1\nsummary.prompt = Summarise the team\\u0027s \\\n  notes.\\nKeep every figure.\n",
    ".env#P": 'P=An earlier one\nP="Summarise the team\'s notes.\\nKeep every figure."\n',
    "app.ini#summary.prompt": "[title]\nprompt = Name it.\n[summary]\nprompt = Summarise the team's notes.\n  Keep every figure.\n",
    "en.lproj/Main.strings#summaryPrompt": '/* Ours */\n"summaryPrompt" = "Summarise the team\'s notes.\\nKeep every figure.";\n',
    "res/values/strings.xml#summaryPrompt": '<?xml version="1.0" encoding="utf-8"?>\n<resources><string name="ok">OK</string>\n<string name="summaryPrompt">Summarise the\n  team\\\'s notes.\\nKeep every figure.</string></resources>',
    "Texts.resx#SummaryPrompt": f'<root><data name="SummaryPrompt"><value>{TEXT}</value></data></root>',
    "seed.sql#summaryPrompt": "-- it's a seed\nINSERT INTO settings VALUES ('theme', 'dark'),\n('summaryPrompt', 'Summarise the team''s notes.\nKeep every figure.');",
    "seed.sql#brief": f"INSERT INTO prompts (id, name, body) VALUES (1, 'brief', $${TEXT}$$);",
    "seed.surql#Brief.prompt": f'insert into task [{{name: "Brief", title: "B", prompt: "{TEXT}"}}];',
    "p.tmpl#brief": f'{{{{define "poem"}}}}Rhyme.{{{{end}}}}{{{{define "brief"}}}}{TEXT}{{{{end}}}}',
}  # fmt: skip
APP = """\
import yaml

PROMPTS = yaml.safe_load(open("prompts.yml"))

def summarise(client, text):
    messages = [
        {"role": "system", "content": PROMPTS["summary"].format(reader="a clerk")},
        {"role": "user", "content": text[:8000]},
    ]
    return client.chat.completions.create(model="test-model", messages=messages)
"""
PROMPTS = "summary: Summarise this for {reader}.\ntitle: Give this text a short title.\n"
CALLED = """\
prompt:
  - call: app.py#summarise
  - PROMPTS["summary"]: prompts.yml#summary
fixtures: fixtures
"""


def messages(repo, *flags):
    done = invoke(repo, "show", "--json", *flags)
    assert done.returncode == 0, done.stderr
    return [tuple(sent.values()) for sent in json.loads(done.stdout)["requests"][0]["messages"]]


@pytest.mark.parametrize("reference", KEPT)
def test_a_selector_picks_a_named_text(repo, reference):
    repo.write({reference.partition("#")[0]: KEPT[reference]})
    assert messages(repo, "--prompt", reference)[0] == ("system", TEXT)


def test_a_text_that_only_opens_with_a_quote_is_read_to_its_end(repo):
    repo.write({"a.properties": 'p = "Brief", not "long"\n'})
    assert messages(repo, "--prompt", "a.properties#p")[0] == ("system", '"Brief", not "long"')


def test_a_numbered_field_of_a_resource_takes_the_document(repo):
    repo.write({"strings.xml": '<resources><string name="p">Summarise: %1$s</string></resources>'})
    assert messages(repo, "--prompt", "strings.xml#p") == [("user", "Summarise: <the document>")]


@pytest.mark.parametrize(
    ("reference", "content", "cause"),
    [
        ("a.xml#p", "<resources>", "a.xml: invalid XML"),
        (".env#P", "Q=Summarise all of this", ".env: has nothing at #P; name one of #Q"),
        ("p.tmpl#b", '{{define "a"}}A{{end}}', "defines nothing as #b; name one of #a"),
    ],
)
def test_a_text_that_is_not_there_is_an_error(repo, reference, content, cause):
    repo.write({reference.partition("#")[0]: content})
    assert cause in invoke(repo, "show", "--prompt", reference).stderr


@pytest.fixture
def loader(harbour):
    harbour.commit({"app.py": APP, "prompts.yml": PROMPTS, "mustkeep.yml": CALLED})
    return harbour


def test_a_loaded_text_is_sent_as_its_code_sends_it(loader):
    loader.write({"fixtures/harbour.json": suites.fixture(text=suites.DOCUMENT * 99)})
    sent = [("system", "Summarise this for a clerk."), ("user", (suites.DOCUMENT * 99)[:8000])]
    assert messages(loader) == sent


def test_an_edit_of_a_loaded_text_is_tested(loader):
    loader.write({"prompts.yml": PROMPTS.replace("}.", "}. Omit price.")})
    assert evaluate(loader).report["verdict"] == "fail"


def test_code_that_loads_another_text_does_not_pass(loader):
    loader.write({"app.py": APP.replace('"summary"', '"title"')})
    assert evaluate(loader).returncode != 0
