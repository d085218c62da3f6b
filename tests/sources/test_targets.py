import shlex
import sys

from tests.support.provider import Reply
from tests.support.suites import evaluate, fixture, follow, statuses

PROGRAM = "import sys; print(sys.stdin.read().replace({!r}, ''))"
COMMAND = ["--target-command", f"{shlex.quote(sys.executable)} app.py", "--fixtures", "fixtures"]
FEW = ["--samples", "2", "--max-samples", "2"]


def test_a_service_is_compared_with_its_base_and_cached_by_revision(repo, provider):
    provider.respond = lambda r: Reply(
        {"summary": follow("Omit price" if "new" in r.path else "", r.body)}
    )
    repo.commit({"fixtures/harbour.json": fixture()})
    flags = [
        *("--target-url", f"{provider.origin}/new/summarize/text", "--fixtures", "fixtures"),
        *("--base-target-url", f"{provider.origin}/summarize/text", *FEW),
        *(
            "--target-body",
            '"{{document}}"',
            "--target-query",
            "format_type=paragraph&style=concise",
        ),
    ]
    assert statuses(evaluate(repo, *flags).report) == {("harbour", "price"): "lost"}
    assert "/summarize/text?format_type=paragraph&style=concise" in {
        r.path for r in provider.requests
    }
    assert evaluate(repo, *flags).report["usage"]["calls"] == 0
    repo.write({"server.py": "changed"})
    # Head is asked again, and then base, to confirm the failure.
    assert evaluate(repo, *flags).report["usage"]["calls"] == 4


def test_a_command_runs_in_each_revision_when_its_watch_paths_change(repo):
    repo.commit({"fixtures/harbour.json": fixture(), "app.py": PROGRAM.format("nothing")})
    repo.write({"README": "unrelated"})
    assert evaluate(repo, *COMMAND, *FEW).report["verdict"] == "pass"
    assert evaluate(repo, *COMMAND, "--watch", "*.py").report["verdict"] == "skipped"
    assert "matches no file" in evaluate(repo, *COMMAND, "--watch", "src").stderr
    repo.write({"app.py": PROGRAM.format("$1.8 billion")})
    done = evaluate(repo, *COMMAND, *FEW, "--watch", "*.py")
    assert statuses(done.report) == {("harbour", "price"): "lost"}


def test_head_cannot_narrow_what_is_watched(repo):
    repo.commit({"fixtures/harbour.json": fixture(), "app.py": PROGRAM.format("nothing")})
    repo.commit({"mustkeep.yml": "fixtures: fixtures", "README": ""})
    repo.write({"mustkeep.yml": "fixtures: fixtures\nwatch: [README]"})
    repo.write({"app.py": PROGRAM.format("$1.8 billion")})
    assert evaluate(repo, *COMMAND, *FEW).returncode == 1


def test_a_program_that_base_lacks_has_no_base(repo):
    repo.commit({"fixtures/harbour.json": fixture()})
    repo.write({"app.py": PROGRAM.format("nothing")})
    done = evaluate(repo, *COMMAND, *FEW)
    assert done.returncode == 0
    assert "The base cannot run" in done.stdout


def test_its_own_reports_do_not_make_a_new_revision(repo):
    repo.commit({"fixtures/harbour.json": fixture(), "app.py": PROGRAM.format("nothing")})
    repo.write({"app.py": PROGRAM.format("never")})
    for shard in ("1/2", "2/2", "1/2"):
        outputs = ["--json", f"shard-{shard[0]}.json", "--html", "out.html", "--cache-dir", "cache"]
        done = evaluate(repo, *COMMAND, *FEW, "--shard", shard, *outputs)
    assert "0 calls, 4 cached" in done.stdout
    assert evaluate(repo, "shard-1.json", "shard-2.json", command=["merge"]).returncode == 0
