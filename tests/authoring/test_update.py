import json

import pytest
import yaml

from tests.support import suites
from tests.support.suites import CONFIG, HARMFUL, PROMPT, evaluate, invoke

FIXTURE = f"""\
# Ours, since the spring.
text: {suites.DOCUMENT}
mustKeep:
  # Readers ask about this.
  - label: buyer
    kind: regex
    pattern: Halden   # the short name
  # The price is $1.8 billion.
  - {{label: price, kind: number, value: $1.8 billion, learnt: true}}  # was checked

# The end.
"""


@pytest.fixture
def project(repo, summariser):
    repo.commit({"mustkeep.yml": CONFIG, "prompt.md": HARMFUL})
    return repo


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_it_retires_and_adds_learnt_facts_and_leaves_all_else(project, line_end):
    project.write({"fixtures/a.yml": FIXTURE.replace("\n", line_end)})
    assert evaluate(project, command=("run",)).returncode == 1
    said = invoke(project, "learn", "--update").stdout
    assert "a: retired price, kept in 0/15" in said
    assert "a: added " in said
    lines = (project.root / "fixtures/a.yml").read_bytes().decode().split(line_end)
    old = FIXTURE.split("\n")
    assert [line for line in lines if "learnt" not in line] == [
        *old[:7],
        "  # was checked",
        *old[9:],
    ]
    assert "Halden" not in "".join(line for line in lines if "learnt" in line)
    assert evaluate(project, command=("run",)).returncode == 0


def test_a_second_update_changes_nothing(project):
    project.write({"fixtures/a.yml": FIXTURE})
    invoke(project, "learn", "--update")
    project.commit()
    assert "up to date" in invoke(project, "learn", "--update").stdout
    assert project.git("status", "--short") == ""


def test_a_persons_dead_fact_is_told_of_and_json_stays_json(project):
    project.write({"fixtures/a.json": suites.fixture(suites.BUYER, suites.PRICE)})
    assert "not learnt: price, kept in 0/15" in invoke(project, "learn", "--update").stdout
    facts = json.loads((project.root / "fixtures/a.json").read_text())["mustKeep"]
    assert facts[:2] == [suites.BUYER, suites.PRICE]
    assert {fact["learnt"] for fact in facts[2:]} == {True}


def test_what_learn_wrote_follows_the_prompt_there_and_back(project):
    def values():
        facts = yaml.safe_load((project.root / "fixtures/a.yml").read_text())["mustKeep"]
        return {fact.get("value") for fact in facts}

    project.write({"prompt.md": PROMPT, "docs/a.txt": suites.DOCUMENT})
    invoke(project, "learn", "docs")
    assert "see --update" in invoke(project, "learn", "docs").stdout
    for prompt in (HARMFUL, PROMPT):
        project.write({"prompt.md": prompt})
        invoke(project, "learn", "--update")
        assert ("$1.8 billion" in values()) == (prompt == PROMPT)


@pytest.mark.parametrize("pattern", ["billion", "Halden|billion"])
def test_a_loosened_fact_is_one_row_that_base_defines(harbour, pattern):
    loose = {"label": "price", "kind": "regex", "pattern": pattern}
    fixture = suites.fixture(suites.BUYER, loose, suites.HANDOVER, mustNotContain=[suites.BIDDER])
    harbour.write({"prompt.md": HARMFUL, "fixtures/harbour.json": fixture})
    done = evaluate(harbour)
    assert "loses 1 of 4 facts" in done.stdout
    assert suites.statuses(done.report) == {("harbour", "price", "removed"): "lost"}
