import json
from types import SimpleNamespace

import pytest

from grader.authoring.check import check_fixture
from grader.core.errors import InputError, MustkeepError
from tests.support import suites
from tests.support.provider import api_error
from tests.support.suites import invoke

FIXTURE = "fixtures/harbour.json"
WITH_CLAIM = suites.files(suites.CONFIG + suites.JUDGE, suites.BUYER, suites.CONDITION)


def test_every_fact_is_shown_with_its_reason(repo):
    repo.write(suites.files())
    done = repo.mustkeep("check", FIXTURE, "-", stdin="Halden outbid Maersk with $1.9bn.")
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "harbour fails on 3 of 4: price, handover, invented bidder",
        "  kept     buyer (/Halden/): found Halden",
        "  MISSING  price (1,800,000,000 USD): found $1.9bn",
        "  MISSING  handover (2028-Q1): not found",
        "  PRESENT  invented bidder (/Maersk/): says 'Maersk'",
    ]


def test_the_configs_judge_checks_claims_and_json_holds_the_evidence(repo, provider):
    provider.respond = suites.obedient
    repo.write({**WITH_CLAIM, "summary.txt": suites.DOCUMENT})
    done = invoke(repo, "check", "harbour.json", "../summary.txt", "--json", folder="fixtures")
    result = json.loads(done.stdout)
    assert done.returncode == 0
    assert result["verdict"] == "pass"
    claim = result["facts"][1]
    assert claim["evidence"] == "The port authority must agree to the sale."
    assert suites.DOCUMENT[slice(*claim["span"])] == claim["evidence"]


@pytest.mark.parametrize(("summary", "code"), [("Halden buys it.", 2), ("Somebody buys it.", 1)])
def test_a_claim_with_no_judge_never_passes_and_a_failure_outranks_it(repo, summary, code):
    repo.write({FIXTURE: WITH_CLAIM[FIXTURE], "summary.txt": summary})
    done = invoke(repo, "check", FIXTURE, "summary.txt")
    assert done.returncode == code
    assert "pass --judge" in done.stderr


def test_it_works_outside_a_repository_on_a_source_in_another_folder(tmp_path):
    (tmp_path / "facts").mkdir()
    (tmp_path / "sale.txt").write_text(suites.DOCUMENT)
    (tmp_path / "facts/sale.yml").write_text("source: ../sale.txt\nmustKeep: [Halden]")
    done = invoke(
        SimpleNamespace(root=tmp_path), "check", "sale.yml", "../sale.txt", folder="facts"
    )
    assert done.returncode == 0
    assert done.stdout.splitlines()[0] == "sale passes on 1 of 1"


def test_the_library_result_suits_an_assertion(repo):
    repo.write(suites.files())
    assert check_fixture(repo.root / FIXTURE, suites.DOCUMENT)
    result = check_fixture(repo.root / FIXTURE, "Halden pays $1.8bn.")
    assert not result
    assert [fact.label for fact in result.failures] == ["handover"]
    assert repr(result) == "<harbour fails on 1 of 4: handover>"


def test_a_missing_key_fact_fails_nothing(repo, provider):
    provider.respond = suites.obedient
    repo.write({FIXTURE: suites.fixture(suites.BUYER, keyFacts=["Approval is needed."])})
    result = check_fixture(repo.root / FIXTURE, "Halden buys it.", "test-judge-2026-01-01")
    assert result.passed is True
    assert [fact.passed for fact in result.facts] == [True, False]


def test_the_library_raises_where_it_cannot_tell_and_recovers(repo, provider):
    repo.write(WITH_CLAIM)
    provider.respond = lambda _: api_error(401, "Bad key")
    with pytest.raises(MustkeepError, match="'condition' could not be judged"):
        check_fixture(repo.root / FIXTURE, suites.DOCUMENT)
    provider.respond = suites.obedient
    assert check_fixture(repo.root / FIXTURE, suites.DOCUMENT).passed


@pytest.mark.parametrize(
    ("document", "error"),
    [
        (None, "holds 2 fixtures; name one with --document: first and second"),
        ("secnd", "has no fixture 'secnd'"),
    ],
)
def test_one_of_several_fixtures_must_be_named(repo, document, error):
    repo.write({FIXTURE: [suites.fixture(name="first"), suites.fixture("port", name="second")]})
    assert check_fixture(repo.root / FIXTURE, "The port.", document="second").passed
    with pytest.raises(InputError, match=error):
        check_fixture(repo.root / FIXTURE, "The port.", document=document)
