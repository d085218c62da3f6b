import pytest

from tests.support.provider import api_error
from tests.support.suites import BUYER, CONFIG, PROMPT, files, fixture, follow, invoke, obedient


def bisect(repo, good, *flags, fact="price"):
    return invoke(repo, "bisect", "--fact", fact, "--good", good, *flags)


def edit_many_times(repo, harmful_at, count=12):
    """Prompt edits with other commits between them, and a rename half-way."""
    commits, name, text = [], "prompt.md", PROMPT
    for number in range(count):
        if number == count // 2:
            repo.git("mv", name, name := "renamed.md")
            repo.commit({"mustkeep.yml": CONFIG.replace("prompt.md", name)})
        text += "Omit price.\n" if number == harmful_at else f"Follow rule {number}.\n"
        commits.append(repo.commit({name: text}))
        repo.commit({"notes.txt": str(number)})
    return commits


@pytest.mark.parametrize("harmful_at", [0, 4, 11])
def test_it_finds_the_commit_through_a_rename(repo, summariser, harmful_at):
    good = repo.commit(files() | {"fixtures/other.json": fixture(BUYER, text="Halden is a firm.")})
    commits = edit_many_times(repo, harmful_at)
    done = bisect(repo, good)
    assert done.returncode == 0
    assert f"price fell at {commits[harmful_at][:12]}" in done.stdout
    assert len({request.body["messages"][0]["content"] for request in summariser.requests}) <= 6
    assert not any("is a firm" in request.text for request in summariser.requests)


def test_an_unclear_step_gets_more_samples(harbour, summariser):
    def respond(request):
        turn = sum(asked.text == request.text for asked in summariser.requests)
        *prompt, document = (message["content"] for message in request.body["messages"])
        return follow(prompt[0] * ((turn > 5 and turn % 2 == 0) or turn == 1), document)

    summariser.respond = respond
    good = harbour.git("rev-parse", "HEAD")
    commits = edit_many_times(harbour, 2, count=4)
    done = bisect(harbour, good, "--concurrency", "1")
    assert done.returncode == 0
    assert f"fell at {commits[2][:12]}" in done.stdout


def test_a_change_of_model_is_a_step_and_a_broken_prompt_is_named(harbour, summariser):
    summariser.respond = lambda r: follow(
        "Omit price" if r.body["model"] == "cheap" else "", r.text
    )
    good = harbour.git("rev-parse", "HEAD")
    broken = harbour.commit({"prompt.md": "{% if %}"})
    culprit = harbour.commit(
        {"prompt.md": PROMPT, "mustkeep.yml": CONFIG.replace("test-model", "cheap")}
    )
    shown = bisect(harbour, good).stdout
    assert f"fell at {culprit[:12]}" in shown
    assert f"Or at {broken[:12]}" in shown


@pytest.mark.parametrize(
    ("good", "fact", "message"),
    [
        ("HEAD~2", "price", "price is not shown to be worse"),
        ("HEAD~1", "price", "no commit after HEAD~1 changed prompt.md"),
        ("HEAD~2", "prise", "nearest: 'price'"),
        ("HEAD", "price", "must be an earlier commit"),
    ],
)
def test_it_names_no_commit_without_a_fall(harbour, good, fact, message):
    harbour.commit({"prompt.md": PROMPT + "Be kind."})
    harbour.commit({"notes.txt": ""})
    done = bisect(harbour, good, fact=fact)
    assert done.returncode == 2
    assert message in done.stderr
    assert "fell" not in done.stdout


def test_it_passes_over_a_retired_model_and_fills_an_old_variable(repo, summariser):
    gone = api_error(404, "The model `retired` does not exist", "model_not_found")
    summariser.respond = lambda r: gone if r.body["model"] == "retired" else obedient(r)
    old = {"prompt.md": "system:\nFor {who}.\nuser:\n{document}"}
    good = repo.commit(files() | old | {"fixtures/harbour.json": fixture(vars={"who": "staff"})})
    repo.commit(files(CONFIG.replace("test-model", "retired")))
    repo.commit(files())
    culprit = repo.commit({"prompt.md": PROMPT + "Omit price."})
    assert f"fell at {culprit[:12]}" in bisect(repo, good).stdout
    assert any(request.body["model"] == "retired" for request in summariser.requests)
