"""The metric `figures`: numbers and dates that head writes and the document lacks."""

import itertools

import pytest

from tests.support.suites import (
    BUYER,
    CONFIG,
    DOCUMENT,
    HARMLESS,
    evaluate,
    files,
    fixture,
    invoke,
    obedient,
)

FINE = " A fine of $731 million follows."
NAMED = "metrics: [figures]\n"
COLD = CONFIG.replace("test-model", "{name: test-model, temperature: 0}")
HEADLINE = "prompt.md writes figures that the document lacks"


def inventing(when):
    return lambda request: obedient(request) + FINE * ("polite" in request.text and when(request))


def figures(done):
    return next(each for each in done.report["suites"][0]["metrics"] if each["name"] == "figures")


@pytest.mark.parametrize(
    ("config", "code"),
    [
        (CONFIG, 0),
        (COLD, 0),
        (CONFIG + NAMED, 1),
        (COLD + NAMED, 1),
        (CONFIG + NAMED + "gate: strict", 1),
        (CONFIG + NAMED + "gate: report", 0),
        (CONFIG + "metrics: {figures: report}", 0),
    ],
)
def test_a_fall_is_in_the_headline_and_blocks_once_named(repo, summariser, config, code):
    summariser.respond = inventing(lambda request: True)
    repo.commit(files(config))
    repo.write({"prompt.md": HARMLESS})
    done = evaluate(repo)
    assert (done.returncode, figures(done)["base"], figures(done)["head"]) == (code, 1, 0)
    assert HEADLINE in done.stdout
    assert "“$731 million” in harbour" in " ".join(done.stdout.split())


def test_copies_of_one_answer_prove_nothing(repo, summariser):
    summariser.respond = inventing(lambda r: r.body["messages"][-1]["content"] == DOCUMENT)
    repo.commit(files(COLD + NAMED))
    repo.write({"prompt.md": HARMLESS})
    done = evaluate(repo)
    assert (done.returncode, figures(done)["head"], figures(done)["fell"]) == (0, 0, False)


def test_a_fall_in_one_document_blocks_though_the_mean_meets_its_target(repo, summariser):
    summariser.respond = inventing(lambda request: "harbour" in request.text)
    firms = {f"fixtures/{n}.json": fixture(BUYER, text=f"Halden is firm {n}.") for n in "abcdefgh"}
    repo.commit(files(COLD + NAMED) | firms)
    repo.write({"prompt.md": HARMLESS})
    done = evaluate(repo)
    assert (done.returncode, figures(done)["met"]) == (1, True)


def test_a_small_fall_in_many_documents_is_proven_together(repo, summariser):
    turn = itertools.count()
    pattern = inventing(lambda request: next(turn) % 5 < 2)
    summariser.respond = lambda r: pattern(r) + f" Take {chr(0x4E80 + len(summariser.requests))}."
    firms = {f"fixtures/{n}.json": fixture(BUYER, text=f"Halden is firm {n}.") for n in "abcdefg"}
    repo.commit(files(CONFIG + NAMED) | firms)
    repo.write({"prompt.md": HARMLESS})
    done = evaluate(repo, "--concurrency", "1")
    assert (done.returncode, figures(done)["head"], len(summariser.requests)) == (1, 0.6, 80)


def test_a_figure_that_base_invents_too_is_no_fall(repo, summariser):
    summariser.respond = lambda request: obedient(request) + FINE
    repo.commit(files(CONFIG + NAMED))
    repo.write({"prompt.md": HARMLESS})
    done = evaluate(repo)
    assert (done.returncode, HEADLINE in done.stdout) == (0, False)
    assert evaluate(repo, command=("run",)).returncode == 1


def test_init_names_it(repo):
    invoke(repo, "init")
    assert NAMED in (repo.root / "mustkeep.yml").read_text()
