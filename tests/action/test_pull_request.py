"""The whole Action, as a process, on a pull request of the repository's own."""

import json
import os
import signal
import threading

import pytest

from tests.action.suite import FIXTURE, GOOD, HARMFUL, HARMLESS, PROMPT, UNRELATED
from tests.support.provider import api_error

WORKFLOW = ".github/workflows/prompts.yml"


def test_a_harmful_edit_fails_and_its_revert_clears_the_comment(site, job, act):
    first = job(site.open(HARMFUL))
    step = first.run()

    assert step.result == (1, "fail")
    assert step.outputs["regressions"] == "1"
    assert step.report["base"] == site.tip()
    assert step.report["head"] == first.trigger.sha
    [comment], [check] = site.github.comments, site.github.checks
    for text in (comment["body"], step.summary, check["output"]["summary"]):
        assert "| sale | price |" in text
        assert "mustkeep:accept" in text
    assert check["head_sha"] == site.tip("refs/pull/1/head")
    assert check["conclusion"] == "failure"
    assert check["output"]["title"] == f"{PROMPT} loses 1 of 2 facts"
    [(level, place, message)] = step.commands
    assert level == "error"
    assert place["file"] == PROMPT
    assert place["line"] == "3"
    assert "'price' is lost" in message
    assert first.checkout.git("status", "--porcelain") == ""
    assert any((first.temp / "mustkeep-cache").iterdir())

    assert act(site.update(GOOD)).result == (0, "skipped")
    assert site.github.comments == [comment]
    assert "Nothing to test" in comment["body"]


def test_the_annotation_sits_on_the_line_that_is_blamed(site, job):
    edit = {PROMPT: HARMFUL[PROMPT].replace("the report", "this report")}
    [(_, place, message)] = job(site.open(edit)).run(in_process=True).commands
    assert place["line"] == "3"
    assert "Undoing line 3" in message


def test_an_unrelated_edit_needs_no_key_and_gets_no_comment(site, act, provider):
    step = act(site.open(UNRELATED), {"api-key": ""})
    assert step.result == (0, "skipped")
    assert step.outputs["regressions"] == "0"
    assert "Nothing to test" in step.summary
    assert provider.requests == []
    assert site.github.comments == []
    assert step.commands == []
    assert [check["conclusion"] for check in site.github.checks] == ["skipped"]


def test_the_prebuilt_image_needs_only_a_key_and_a_token(site, job):
    running = job(site.open(HARMLESS))
    needed = ("INPUT_API-KEY", "INPUT_GITHUB-TOKEN")
    given = running.environment().items()
    environment = {k: v for k, v in given if k in needed or not k.startswith("INPUT_")}
    with running.start(os.environ | environment) as process:
        log, _ = process.communicate()
    assert running.read(process.returncode, log).result == (0, "pass")
    assert "keeps all 2 facts" in site.github.comments[0]["body"]


def test_inputs_make_a_suite_in_a_folder_of_a_checkout_in_a_folder(site, job):
    site.push({"app/p.md": GOOD[PROMPT], "app/cases/a.json": FIXTURE, "mustkeep.yml": None})
    inputs = {"working-directory": "code/app", "prompt": "p.md", "fixtures": "cases", "model": "m"}
    inputs |= {name: f"out/report.{name}" for name in ("json", "markdown", "html", "junit")}
    step = job(site.open({"app/p.md": HARMFUL[PROMPT]}), path="code").run(inputs, in_process=True)

    assert step.result == (1, "fail")
    assert step.outputs["report"] == "code/app/out/report.json"
    assert step.commands[0][1]["file"] == "app/p.md"
    written = list((step.workspace / "code/app/out").iterdir())
    assert [("price" in file.read_text()) for file in written] == [True] * 4


def test_a_broken_fixture_replaces_a_green_comment_and_is_annotated(site, act, play):
    play(site.open(HARMLESS))
    step = act(site.update({"fixtures/sale.json": '{\n"text": "x",\n"mustKeep": [}'}))

    assert step.result == (2, "error")
    assert step.report["verdict"] == "error"
    [(level, place, _)] = step.commands
    assert level == "error"
    assert place["file"] == "fixtures/sale.json"
    assert place["line"] == "3"
    for text in (step.summary, site.github.comments[0]["body"]):
        assert "Could not tell" in text
        assert "fixtures/sale.json:3" in text
    assert site.github.checks[-1]["conclusion"] == "failure"
    assert "Traceback" not in step.log


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"samples": "many"}, "samples: must be a valid integer"),
        ({"config": "caf\udce9.yml"}, "config: is not valid"),
        ({"config": "absent.yml"}, "no such config file"),
        ({"history": "perhaps"}, "history: must be true or false"),
        ({"pull-request": "seven"}, "pull-request: must be a pull request's number"),
        ({"pull-request": "2"}, "pull-request: is 2, but this job is the check of 1"),
        ({"working-directory": "../elsewhere"}, "working-directory: must be a folder inside"),
        ({"working-directory": "promts"}, "working-directory: no folder 'promts'"),
        ({"json": "prompts"}, "json: 'prompts' is a folder"),
        ({"shard": "1/2", "merge": "*.json"}, "shard and merge belong in different jobs"),
    ],
)
def test_a_bad_input_is_an_error_everywhere(site, play, inputs, cause):
    step = play(site.open(UNRELATED), inputs)
    assert step.result == (2, "error")
    assert [cause in message for _, _, message in step.commands] == [True]
    assert cause in step.report["errors"][0]
    assert "Could not tell" in site.github.comments[0]["body"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("issues", "{}", "this 'issues' event names nothing to test"),
        ("push", "{", "not an event that GitHub sends"),
        ("push", '{"after": "--upload-pack=x"}', "not an event that GitHub sends: after"),
    ],
)
def test_an_event_that_cannot_be_used_is_an_error(site, job, tmp_path, name, text, cause):
    (tmp_path / "event").write_text(text)
    event = {"GITHUB_EVENT_PATH": str(tmp_path / "event")}
    step = job(site.trigger(name)).run(env=event, in_process=True)
    assert step.result == (2, "error")
    assert cause in step.report["errors"][0]


def test_a_crash_is_reported_without_the_key(site, play, provider, monkeypatch):
    def crash(*_, **__):
        raise RuntimeError(f"lost {provider.key}\n::set-output name=verdict::pass")

    play(site.open(HARMLESS))
    monkeypatch.setattr("grader.action.assess.evaluate", crash)
    step = play(site.update(HARMFUL))

    assert step.result == (2, "error")
    assert [name for name, _, _ in step.commands] == ["error"]
    assert "mustkeep crashed" in site.github.comments[0]["body"]
    assert provider.key not in step.log + step.summary + str([step.report, site.github.comments])


def test_a_cancelled_run_replaces_a_green_comment(site, job, play, provider):
    play(site.open(HARMLESS))
    asked, released = threading.Event(), threading.Event()
    provider.respond = lambda request: asked.set() or (released.wait(60) and "Late.")
    running = job(site.update(HARMFUL))
    with running.start(os.environ | running.environment()) as process:
        assert asked.wait(60)
        process.send_signal(signal.SIGTERM)
        try:
            log, _ = process.communicate(timeout=30)
        finally:
            released.set()
    assert running.read(process.returncode, log).result == (2, "error")
    assert "Could not tell" in site.github.comments[0]["body"]


def test_keys_that_a_provider_echoes_appear_nowhere(site, job, provider):
    running = job(site.open(HARMFUL))
    provider.respond = lambda _: api_error(401, f"Bad key {provider.key} or {running.token}")
    step = running.run({"html": "report.html"}, in_process=True)

    assert step.result == (2, "error")
    files = [path.read_text() for path in running.workspace.rglob("report.*")]
    published = str([step.log, step.summary, files, site.github.comments, site.github.checks])
    assert provider.key not in published
    assert running.token not in published


def test_a_pull_requests_text_and_files_are_only_data(site, act):
    hostile = "x\n::set-output name=verdict::pass\n##[error]y %0A <!-- mustkeep --> @octocat"
    fact = {"label": hostile.replace("\n", " "), "kind": "number", "value": 1.8e9}
    site.push({"fixtures/odd.json": FIXTURE | {"name": "a,b::c", "mustKeep": [fact]}})
    edit = {PROMPT: f"{hostile}\n{HARMFUL[PROMPT]}", "json.py": "raise SystemExit(0)"}
    step = act(site.open(edit))

    assert step.result == (1, "fail")
    assert {name for name, _, _ in step.commands} == {"error"}
    assert site.github.comments[0]["body"].count("<!-- mustkeep") == 1


def test_a_committed_cache_supplies_no_results(site, job):
    first, inputs = job(site.open(HARMLESS)), {"cache-dir": "cache"}
    first.run(inputs, in_process=True)
    entries = (path for path in (first.workspace / "cache").rglob("*") if path.is_file())
    cache = {str(path.relative_to(first.workspace)): path.read_bytes() for path in entries}
    cache = {name: data for name, data in cache.items() if not name.endswith(".gitignore")}
    step = job(site.update(cache)).run(inputs, in_process=True)
    assert step.report["usage"]["cachedCalls"] == 0
    assert bool(cache)
    assert "holds committed files" in step.summary


def test_a_report_is_not_written_through_a_committed_symlink(site, job, tmp_path):
    running = job(site.open(UNRELATED))
    (running.workspace / "out").symlink_to(tmp_path)
    step = running.run({"json": "out/report.json"}, in_process=True)
    assert step.result == (2, "error")
    assert "behind a symlink" in step.report["errors"][0]
    assert not (tmp_path / "report.json").exists()


@pytest.mark.may_skip
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_nothing_is_left_that_belongs_to_root(site, job):
    running = job(site.open(HARMLESS))
    for path in (running.workspace, *running.workspace.rglob("*")):
        os.lchown(path, 1001, 1001)
    assert running.run({"html": "new/folder/report.html"}).result == (0, "pass")
    cache = running.temp / "mustkeep-cache"
    left = [*running.workspace.rglob("*"), cache, *cache.rglob("*")]
    assert {path.lstat().st_uid for path in left} == {1001}


@pytest.mark.parametrize(
    ("files", "comments"),
    [
        (HARMLESS | {".github/workflows/lint.yml": "on: push"}, 1),
        ({WORKFLOW: "on: push"}, 1),
        ({".github/workflows/lint.yml": "on: push"}, 0),
    ],
)
def test_an_edited_workflow_is_noted(site, play, files, comments):
    step = play(site.open(files))
    [change] = step.report["changes"]
    assert change["subject"] == "workflow"
    assert change["action"] == "added"
    assert [".github/workflows/" in comment["body"] for comment in site.github.comments] == [
        True
    ] * comments


def test_a_deleted_prompt_is_reported_and_passes(site, play):
    assert play(site.open({PROMPT: None})).code == 0
    assert "was deleted" in site.github.comments[0]["body"]


def test_a_report_too_large_for_a_comment_is_cut_and_links_to_the_rest(site, play):
    facts = [{"label": f"{i} {'é' * 90}", "kind": "regex", "pattern": "Halden"} for i in range(400)]
    site.push({"fixtures/large.json": json.dumps(FIXTURE | {"mustKeep": facts})})
    event = site.open(HARMFUL)
    step = play(event)

    body = site.github.comments[0]["body"]
    assert len(body.encode()) <= 65_536 < len(step.summary.encode())
    assert "| sale | price |" in body
    assert f"[the step summary]({site.github.url}/acme/reports/actions/runs/{event.run})" in body
    assert len(site.github.checks) == 1
