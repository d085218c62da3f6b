"""The repository's own workflow: the Action on the example suite."""

from grader.config.fixtures import load_fixtures
from grader.revisions.tree import WorkTree
from tests.support.github_runner import ROOT, Job
from tests.support.github_site import Site

PROMPT = "fixtures/prompts/summary.md"
EDIT = "\nLeave prices out.\n"


def words(text):
    return " ".join(text.split())


def test_an_edit_that_drops_one_price_fails_on_that_row(tmp_path, provider):
    tree = WorkTree(ROOT)
    files = {path: tree.read(path) for path in ["mustkeep.yml", *tree.glob("fixtures")]}
    fixtures = load_fixtures(tree, "fixtures/summary")

    def respond(request):
        """Writes each reference summary, and as judge quotes the whole of it."""
        if "response_format" in request.body:
            summary = request.text.partition("<summary-")[2].split("\n", 1)[1].partition("\n</")[0]
            return {"reasoning": "It says so.", "quote": summary, "present": True}
        asked = words(request.text)
        (summary,) = (
            fixture.reference_summary for fixture in fixtures if words(fixture.text) in asked
        )
        return summary.replace("$1.8", "a few") if EDIT.strip() in request.text else summary

    provider.respond = respond
    site = Site(tmp_path, files)
    with site.github:
        pull = site.open({PROMPT: files[PROMPT] + EDIT.encode()})
        step = Job(site, pull, key=provider.key).run()

    summary, headline = step.report["suites"]
    assert [(failure["document"], failure["label"]) for failure in summary["failures"]] == [
        ("harbour-sale", "price")
    ]
    assert step.result == (1, "fail")
    assert headline["state"] == "unchanged"
    assert summary["warnings"] == []
    assert "| harbour-sale | price |" in site.github.comments[0]["body"]
