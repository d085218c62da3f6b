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
    return next(
        metric for metric in done.report["suites"][0]["metrics"] if metric["name"] == "figures"
    )


@pytest.mark.parametrize(
    ("config", "code"),
    [
        (CONFIG, 1),
        (COLD, 1),
        (CONFIG + NAMED + "figures: report", 0),
        (CONFIG + NAMED, 1),
        (COLD + NAMED, 1),
        (CONFIG + NAMED + "gate: strict", 1),
        (CONFIG + NAMED + "gate: report", 0),
        (CONFIG + "metrics: {figures: report}", 0),
    ],
)
def test_a_fall_is_in_the_headline_and_blocks(repo, summariser, config, code):
    summariser.respond = inventing(lambda request: True)
    repo.commit(files(config))
    repo.write({"prompt.md": HARMLESS})
    done = evaluate(repo)
    assert done.returncode == code
    assert figures(done)["base"] == 1
    assert figures(done)["head"] == 0
    assert HEADLINE in done.stdout
    assert "“$731 million” in harbour" in " ".join(done.stdout.split())


def test_copies_of_one_answer_prove_nothing(repo, summariser):
    summariser.respond = inventing(lambda r: r.body["messages"][-1]["content"] == DOCUMENT)
    repo.commit(files(COLD + NAMED))
    repo.write({"prompt.md": HARMLESS})
    done = evaluate(repo)
    assert done.returncode == 0
    assert figures(done)["head"] == 0
    assert figures(done)["fell"] is False


def test_a_fall_in_one_document_blocks_though_the_mean_meets_its_target(repo, summariser):
    summariser.respond = inventing(lambda request: "harbour" in request.text)
    firms = {f"fixtures/{n}.json": fixture(BUYER, text=f"Halden is firm {n}.") for n in "abcdefgh"}
    repo.commit(files(COLD + NAMED) | firms)
    repo.write({"prompt.md": HARMLESS})
    done = evaluate(repo)
    assert done.returncode == 1
    assert figures(done)["met"] is True


def test_a_small_fall_in_many_documents_is_proven_together(repo, summariser):
    turn = itertools.count()
    pattern = inventing(lambda request: next(turn) % 5 < 2)
    summariser.respond = lambda r: pattern(r) + f" Take {chr(0x4E80 + len(summariser.requests))}."
    firms = {f"fixtures/{n}.json": fixture(BUYER, text=f"Halden is firm {n}.") for n in "abcdefg"}
    repo.commit(files(CONFIG + NAMED) | firms)
    repo.write({"prompt.md": HARMLESS})
    done = evaluate(repo, "--concurrency", "1")
    assert done.returncode == 1
    assert figures(done)["head"] == 0.6
    assert len(summariser.requests) == 80


def test_a_figure_that_base_invents_too_is_no_fall(repo, summariser):
    summariser.respond = lambda request: obedient(request) + FINE
    repo.commit(files(CONFIG + NAMED))
    repo.write({"prompt.md": HARMLESS})
    done = evaluate(repo)
    assert done.returncode == 0
    assert HEADLINE not in done.stdout
    assert evaluate(repo, command=("run",)).returncode == 1


def edit_adds(repo, summariser, base, head, more=None):
    """Makes an edit after which summaries end in `head()`, where they ended in `base`."""
    summariser.respond = lambda r: obedient(r) + (head() if "polite" in r.text else base)
    repo.commit(files(CONFIG + NAMED) | (more or {}))
    repo.write({"prompt.md": HARMLESS})


@pytest.mark.parametrize("head", [f"{FINE} It hires 4,250.", " It hires 4,250."])
def test_a_figure_that_base_invents_hides_no_other(repo, summariser, head):
    edit_adds(repo, summariser, FINE, lambda: head)
    done = evaluate(repo)
    assert done.returncode == 1
    assert "such as “4,250” in harbour." in " ".join(done.stdout.split())


def test_nor_does_it_hide_one_that_differs_each_time(repo, summariser):
    hires = itertools.count(4251)
    edit_adds(repo, summariser, FINE, lambda: f"{FINE} It hires {next(hires)}.")
    assert evaluate(repo).returncode == 1


def test_a_figure_of_base_is_the_same_in_other_words(repo, summariser):
    edit_adds(repo, summariser, FINE, lambda: " A $731m fine follows.")
    assert evaluate(repo).returncode == 0


def test_merged_shards_tell_values_apart(repo, summariser, tmp_path):
    firm = {"fixtures/firm.json": fixture(BUYER, text="Halden is a firm.")}
    edit_adds(repo, summariser, FINE, lambda: " A $731m fine follows. It hires 4,250.", firm)
    shards = [tmp_path / f"{number}.json" for number in (1, 2)]
    for number, path in enumerate(shards, 1):
        invoke(repo, "compare", "--base", "main", "--shard", f"{number}/2", "--json", path)
    done = evaluate(repo, *shards, command=("merge",))
    assert done.returncode == 1
    assert "“4,250” in harbour" in " ".join(done.stdout.split())


def test_a_figure_that_follows_from_the_document_is_no_fall(repo, summariser):
    text = "Call of 3 March 2027. Halden has 66 vans and 44 lorries, and rings next Tuesday."
    head = " It has 110 vehicles, for 1) towns and 2) ports. It rings on 9 March."
    more = {"fixtures/harbour.json": fixture(BUYER, text=text)}
    edit_adds(repo, summariser, "", lambda: head, more)
    done = evaluate(repo)
    assert done.returncode == 0
    assert figures(done)["head"] == 1


@pytest.mark.parametrize(("value", "code"), [(FINE, 0), (FINE + " It is an example." * 20, 1)])
def test_a_short_variable_supports_its_figures(repo, summariser, value, code):
    summariser.respond = inventing(lambda request: True)
    repo.commit(files(f"{CONFIG}vars: {{note: '{value}'}}\n"))
    repo.write({"prompt.md": HARMLESS})
    assert evaluate(repo).returncode == code
