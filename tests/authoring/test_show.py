import json

import pytest

from tests.support.apps import PYTHON, TYPESCRIPT
from tests.support.suites import DOCUMENT, evaluate, files, fixture, invoke


def test_it_prints_what_a_run_sends(repo, summariser, monkeypatch):
    repo.commit(files() | TYPESCRIPT)
    evaluate(repo, command=["run"])
    monkeypatch.delenv("OPENAI_API_KEY")
    [shown] = json.loads(invoke(repo, "show", "--json").stdout)["requests"]
    request = {"model": shown["model"], "messages": shown["messages"], **shown["parameters"]}
    assert request | {"n": 5} == summariser.requests[0].body
    assert shown["document"] == "harbour"
    assert shown["documentVar"] == "text"
    text = invoke(repo, "show").stdout
    assert "max_tokens: 300\ndocument in the variable text\n" in text
    assert text.endswith(f"--- user ---\n{DOCUMENT}\n")


def test_it_needs_no_config_model_or_fixture(repo):
    repo.write({"app.py": PYTHON["app.py"]})
    done = invoke(repo, "show", "--prompt", "app.py#build")
    assert done.returncode == 0
    assert "model: not set" in done.stdout
    assert done.stdout.endswith("--- user ---\n<the document>\n")


def test_it_shows_only_the_chosen_document(harbour):
    harbour.write({"fixtures/other.json": fixture(text="Halden leaves.")})
    shown = json.loads(invoke(harbour, "show", "--json", "--document", "other").stdout)["requests"]
    assert [item["messages"][-1]["content"] for item in shown] == ["Halden leaves."]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--document", "harbor"], "no document 'harbor'; did you mean 'harbour'?"),
        (["--suite", "x"], "no suite 'x'; choose from prompt"),
        (["--prompt", "gone.md"], "no prompt file matches"),
    ],
)
def test_a_name_that_matches_nothing_is_an_error(harbour, flags, cause):
    done = invoke(harbour, "show", *flags)
    assert done.returncode == 2
    assert cause in done.stderr
