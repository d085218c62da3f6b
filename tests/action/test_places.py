"""What a queue's entry answers for, where annotations go, and repositories with longer ids."""

import pytest

from tests.action import suite
from tests.action.suite import GOOD, HARMFUL, PROMPT, UNRELATED
from tests.support.github import WRITE
from tests.support.github_runner import Job
from tests.support.github_site import Site
from tests.support.repo import Repo

PREAMBLE = "One.\nTwo.\nThree.\n"


def test_a_green_entry_cannot_carry_a_red_one_in(site, play):
    site.open(HARMFUL)
    site.open(UNRELATED)
    assert play(site.enqueue(2, onto=site.enqueue(1).sha)).result == (1, "fail")


@pytest.mark.parametrize("subject", ["Merge pull request #1 from acme/edit", "Reword"])
def test_an_accepted_entry_does_not_fail_the_one_behind_it(site, play, subject):
    site.open(HARMFUL)
    site.open(UNRELATED)
    play(site.label())
    first = site.enqueue(1)
    ahead = site.origin.git("commit-tree", "-p", "main", "-m", subject, f"{first.sha}^{{tree}}")
    site.origin.git("update-ref", first.ref, ahead)
    assert play(site.enqueue(2, onto=ahead)).report["accepted"] == {"by": "maintainer"}


def places(step):
    return [(at["file"], at["line"]) for name, at, _ in step.commands if name == "error"]


def test_a_failure_is_annotated_on_the_head_commits_line(site, play):
    site.open(HARMFUL)
    site.push({PROMPT: PREAMBLE + GOOD[PROMPT]})
    assert places(play(site.pull_event("reopened"))) == [(PROMPT, "3")]


def test_so_is_bad_input(site, play):
    site.push({"mustkeep.yml": "samples: 5\n\n\n" + suite.CONFIG})
    site.open({"mustkeep.yml": "samples: 5\n\n\n" + suite.CONFIG + "gaet: strict\n"})
    site.push({"mustkeep.yml": suite.CONFIG})
    assert places(play(site.pull_event("reopened"))) == [("mustkeep.yml", "7")]


def test_a_prompt_in_a_submodule_is_compared_once_that_is_checked_out(site, job, tmp_path):
    inner = Repo(tmp_path / "inner")
    good, harmful = (inner.commit({"summarise.md": item[PROMPT]}) for item in (GOOD, HARMFUL))

    def pointing_at(commit):
        git = site.origin.git
        git("read-tree", "main")
        git("rm", "-qrf", "--cached", "prompts")
        git("update-index", "--add", "--cacheinfo", f"160000,{commit},prompts")
        return git("commit-tree", "-p", "main", "-m", "Move prompts", git("write-tree"))

    site.move("main", pointing_at(good))
    running = job(site.move("main", pointing_at(harmful)))
    quick = {"samples": 1, "max-samples": 1, "explain": "false"}
    step = running.run(quick, in_process=True)
    assert step.result == (2, "error")
    assert "submodules: true" in step.log
    running.checkout.git("clone", "-q", str(inner.root), "prompts")
    assert running.run(quick, in_process=True).result == (1, "fail")


@pytest.mark.parametrize("depth", [1, None])
def test_a_sha_256_repository_is_compared_and_has_a_history(tmp_path, provider, monkeypatch, depth):
    provider.respond = suite.summarise
    quick = {"samples": 1, "max-samples": 1, "explain": "false", "history": "true"}
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DEFAULT_HASH", "sha256")
        site = Site(tmp_path, suite.FILES)
    with site.github:
        with monkeypatch.context() as patch:
            patch.setenv("GIT_DEFAULT_HASH", "sha256")
            jobs = [Job(site, site.open(HARMFUL), provider.key, depth=depth)]
            jobs.append(Job(site, site.merge(), provider.key, depth=depth))
        quick["github-token"] = site.github.token(WRITE | {"contents": "write"})
        steps = [job.run(quick, in_process=True) for job in jobs]
    assert [(step.result, len(step.report["base"])) for step in steps] == [((1, "fail"), 64)] * 2
    assert site.tip() in site.origin.git("show", "mustkeep-history:history.jsonl")
