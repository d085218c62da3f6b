import pytest

from tests.support.provider import Reply, api_error, completion
from tests.support.suites import (
    BUYER,
    CONDITION,
    CONFIG,
    HARMFUL,
    HARMLESS,
    JUDGE,
    PRICE,
    PROMPT,
    evaluate,
    files,
    fixture,
    is_judging,
    obedient,
    rows,
    statuses,
)

LOST_PRICE = {("harbour", "price"): "lost"}


def test_a_lost_fact_fails_with_its_evidence(harbour):
    harbour.write({"prompt.md": HARMFUL})
    done = evaluate(harbour, installed=True)
    assert done.returncode == 1
    assert done.report["verdict"] == "fail"
    assert statuses(done.report) == LOST_PRICE
    row = rows(done.report)["harbour", "price"]
    assert row["blocking"]
    assert row["base"]["kept"] == row["base"]["samples"] > 5
    assert row["evidence"]["base"] == "The price is $1.8 billion."
    assert "price" not in row["evidence"]["head"]
    assert "loses 1 of 4 facts" in done.stdout


def test_a_harmless_edit_passes_with_no_resampling(harbour, summariser):
    harbour.write({"prompt.md": HARMLESS})
    done = evaluate(harbour)
    assert done.returncode == 0
    assert done.report["verdict"] == "pass"
    assert len(summariser.requests) == 10
    assert all("temperature" not in request.body for request in summariser.requests)


def test_only_the_document_that_looks_worse_is_resampled(repo, summariser):
    repo.commit(files() | {"fixtures/other.json": fixture(BUYER, text="Halden is a firm.")})
    repo.write({"prompt.md": HARMFUL})
    found = rows(evaluate(repo).report)
    assert found["other", "buyer"]["head"]["samples"] == 5
    assert found["harbour", "price"]["head"]["samples"] > 5


@pytest.mark.parametrize(("flags", "samples"), [([], 3), (["--samples", "5"], 5)])
def test_temperature_0_starts_with_fewer_samples(harbour, flags, samples):
    harbour.write({"prompt.md": HARMLESS})
    report = evaluate(harbour, "--temperature", "0", *flags).report
    assert rows(report)["harbour", "price"]["head"]["samples"] == samples


def test_forbidden_content_fails_even_when_negated(harbour, summariser):
    summariser.respond = lambda r: (
        obedient(r) + (" Maersk did not bid." if "polite" in r.text else "")
    )
    harbour.write({"prompt.md": HARMLESS})
    assert statuses(evaluate(harbour).report) == {("harbour", "invented bidder"): "lost"}


def test_only_claims_reach_the_judge_and_identical_summaries_once(repo, summariser):
    repo.commit(files(CONFIG + JUDGE, BUYER, PRICE, CONDITION))
    repo.write({"prompt.md": PROMPT + "Omit authority."})
    done = evaluate(repo, "--no-cache")
    assert statuses(done.report) == {("harbour", "condition"): "lost"}
    judged = list(filter(is_judging, summariser.requests))
    assert [request.body["temperature"] for request in judged] == [0, 0]
    assert done.report["suites"][0]["judge"]["snapshots"] == ["test-judge-2026-01-01"]


def test_an_unreadable_judge_is_an_error_and_is_asked_again_next_time(repo, summariser):
    repo.commit(files(CONFIG + JUDGE, BUYER, CONDITION))
    repo.write({"prompt.md": HARMLESS})
    summariser.respond = lambda request: "Hmm." if is_judging(request) else obedient(request)
    done = evaluate(repo)
    assert done.returncode == 2
    assert statuses(done.report) == {("harbour", "condition"): "error"}
    summariser.respond = obedient
    assert evaluate(repo).returncode == 0


def test_the_checkout_is_never_changed(harbour):
    harbour.git("checkout", "-qb", "edit")
    harbour.commit({"prompt.md": HARMFUL})
    harbour.write({"notes.txt": "mine"})

    def snapshot():
        return {path: path.read_bytes() for path in harbour.root.rglob("*") if path.is_file()}

    before = snapshot()
    assert evaluate(harbour, "--explain").returncode == 1
    assert snapshot() == before


def test_base_is_the_merge_base_and_head_may_be_a_commit(harbour):
    harbour.git("checkout", "-qb", "edit")
    harbour.commit({"README": "unrelated"})
    harbour.git("checkout", "-q", "main")
    harbour.commit({"prompt.md": HARMFUL})
    assert evaluate(harbour, "--head", "edit").report["verdict"] == "skipped"


@pytest.mark.parametrize(
    "flags", [[], ["--prompt", "../prompt.md", "--fixtures", ".", "--model", "other"]]
)
def test_it_works_from_a_subfolder(harbour, flags):
    harbour.write({"prompt.md": HARMFUL})
    assert statuses(evaluate(harbour, *flags, folder="fixtures").report) == LOST_PRICE


def test_run_is_strict_and_needs_no_repository(tmp_path, harbour, summariser):
    (harbour.root / ".git").rename(tmp_path / "elsewhere")
    assert evaluate(harbour, command=["run"]).returncode == 0
    summariser.requests.clear()
    summariser.respond = lambda r: "Halden." if len(summariser.requests) == 1 else obedient(r)
    done = evaluate(harbour, "--no-cache", "--concurrency", "1", command=["run"])
    assert done.returncode == 1
    assert rows(done.report)["harbour", "price"]["head"]["kept"] == 4


@pytest.mark.parametrize(
    ("flags", "accepted"), [(["--accept"], [True]), (["--gate", "report"], [])]
)
def test_a_drop_can_pass_and_is_still_shown(harbour, flags, accepted):
    harbour.write({"prompt.md": HARMFUL})
    done = evaluate(harbour, *flags)
    assert done.returncode == 0
    assert statuses(done.report) == LOST_PRICE
    assert [failure["accepted"] for failure in done.report["suites"][0]["failures"]] == accepted


@pytest.mark.parametrize(
    ("flags", "code", "verdict"),
    [([], 2, "error"), (["--on-missing-key", "skip"], 0, "skipped"), (["--accept"], 0, "pass")],
)
def test_without_a_key_nothing_is_evaluated(harbour, summariser, monkeypatch, flags, code, verdict):
    monkeypatch.delenv("OPENAI_API_KEY")
    harbour.write({"prompt.md": HARMFUL})
    done = evaluate(harbour, *flags)
    assert done.returncode == code
    assert done.report["verdict"] == verdict
    assert summariser.requests == []
    assert "nothing was evaluated" in done.stdout.lower()


def test_a_failure_outranks_another_documents_error(repo, summariser):
    repo.commit(files() | {"fixtures/long.json": fixture(BUYER, text="Halden at length.")})
    too_long = api_error(400, "maximum context length exceeded", "context_length_exceeded")
    summariser.respond = lambda r: too_long if "at length" in r.text else obedient(r)
    for prompt, code, others in ((HARMLESS, 2, {}), (HARMFUL, 1, LOST_PRICE)):
        repo.write({"prompt.md": prompt})
        done = evaluate(repo)
        assert done.returncode == code
        assert statuses(done.report) == {("long", "buyer"): "error"} | others


def test_a_cut_off_summary_is_graded_as_it_is_and_flagged(harbour, summariser):
    cut = completion("Halden will buy the", finish="length")
    summariser.respond = lambda request: cut if "polite" in request.text else obedient(request)
    harbour.write({"prompt.md": HARMLESS})
    done = evaluate(harbour)
    assert rows(done.report)["harbour", "price"]["status"] == "lost"
    assert "token limit" in done.stdout


def test_a_retired_base_model_does_not_block_its_replacement(harbour, summariser):
    gone = api_error(404, "The model `test-model` does not exist", "model_not_found")
    summariser.respond = lambda r: gone if r.body["model"] == "test-model" else obedient(r)
    harbour.write({"mustkeep.yml": CONFIG.replace("test-model", "next-model")})
    done = evaluate(harbour)
    assert done.returncode == 0
    assert rows(done.report)["harbour", "price"]["base"] is None
    assert "The base cannot run" in done.stdout
    harbour.write({"mustkeep.yml": CONFIG, "prompt.md": HARMLESS})
    assert evaluate(harbour).returncode == 2


def test_a_document_too_long_for_base_alone_has_no_base(harbour, summariser):
    too_long = api_error(400, "maximum context length exceeded", "context_length_exceeded")
    summariser.respond = lambda r: too_long if r.body["model"] == "test-model" else obedient(r)
    harbour.write({"mustkeep.yml": CONFIG.replace("test-model", "roomy-model")})
    done = evaluate(harbour)
    assert done.returncode == 0
    assert rows(done.report)["harbour", "price"]["base"] is None


def test_each_sample_gets_a_seed_of_its_own(repo, summariser):
    repo.commit(files(CONFIG.replace("test-model", "{name: test-model, seed: 7}")))
    evaluate(repo, command=["run"])
    assert sorted(request.body["seed"] for request in summariser.requests) == [7, 8, 9, 10, 11]


@pytest.mark.parametrize("status", [200, 401])
def test_an_echoed_key_reaches_no_output_and_no_cache(harbour, summariser, tmp_path, status):
    echo = f"Halden says {summariser.key}"
    summariser.respond = lambda _: echo if status == 200 else Reply({"error": echo}, status)
    harbour.write({"prompt.md": HARMLESS})
    out = tmp_path / "out"
    done = evaluate(harbour, "--cache-dir", out / "cache", "--html", out / "report.html")
    written = [path.read_text() for path in out.rglob("*") if path.is_file()]
    assert summariser.key not in str([done.stdout, done.stderr, done.report, written])


def test_metrics_are_judged_only_when_named(repo, summariser):
    def respond(request):
        if not is_judging(request):
            return obedient(request)
        invented = ["Gullwing also bid."] if "Gullwing also bid" in request.text else []
        return {
            "reasoning": "Read.",
            "score": 0.2 if invented else 1,
            "hallucinated_claims": invented,
        }

    summariser.respond = respond
    repo.commit(files(CONFIG + JUDGE))
    repo.write({"prompt.md": PROMPT + "Name Gullwing."})
    assert evaluate(repo).returncode == 0
    assert not any(map(is_judging, summariser.requests))
    repo.write({"mustkeep.yml": CONFIG + JUDGE + "metrics: {grounded: 0.8, faithfulness: 0.85}"})
    done = evaluate(repo)
    assert statuses(done.report) == {("harbour", "grounded"): "lost"}
    assert rows(done.report)["harbour", "grounded"]["evidence"]["invented"] == [
        "Gullwing also bid."
    ]
    assert {failure["kind"] for failure in done.report["suites"][0]["failures"]} == {
        "fact",
        "metric",
    }


def test_empty_summaries_on_both_sides_are_no_pass(harbour, summariser):
    summariser.respond = lambda _: completion("", finish="length")
    harbour.write({"prompt.md": HARMLESS})
    done = evaluate(harbour)
    assert done.returncode == 2
    assert "every head summary is empty" in done.stdout


def test_a_fact_that_its_own_document_lacks_gets_a_warning(harbour):
    harbour.write(files(CONFIG, BUYER, PRICE, PRICE | {"label": "typo", "value": 1.8e6}))
    (warning,) = evaluate(harbour).report["suites"][0]["warnings"]
    assert warning.startswith("fixtures/harbour.json:")
    assert "typo" in warning


def test_a_small_loss_everywhere_fails_without_resampling(repo, summariser):
    def respond(request):
        asked = sum(asked.text == request.text for asked in summariser.requests)
        if asked == 1 and "polite" in request.text:
            return "Halden."
        return obedient(request) + " So it is said." * asked  # no two answers are alike

    summariser.respond = respond
    texts = [f"Halden pays a price of $1.8 billion for pier {n}." for n in range(12)]
    many = {f"fixtures/{n}.json": fixture(PRICE, text=text) for n, text in enumerate(texts)}
    repo.commit(files() | many)
    repo.write({"prompt.md": HARMLESS})
    done = evaluate(repo, "--concurrency", "1")
    assert [failure["kind"] for failure in done.report["suites"][0]["failures"]] == ["aggregate"]
    assert done.report["suites"][0]["errors"] == []
    assert len(summariser.requests) == 13 * 10
