"""A repository with a config for each application."""

import shutil
import subprocess

import pytest

from tests.support.suites import (
    BUYER,
    CONFIG,
    HARMFUL,
    HARMLESS,
    PROMPT,
    evaluate,
    files,
    invoke,
    statuses,
)

MAIL, NEWS = "apps/mail", "apps/news"
NEWS_CONFIG, NEWS_PROMPT = f"{NEWS}/mustkeep.yml", f"{NEWS}/prompt.md"
OTHER_PROMPT = "You are a helpful assistant. Summarise the following text briefly:\n\n{{text}}\n"


def app(folder, config=CONFIG):
    return {f"{folder}/{name}": content for name, content in files(config).items()}


@pytest.fixture
def apps(repo, summariser):
    repo.commit(app(MAIL) | app(NEWS) | {".github/workflows/mustkeep.yml": "on: push\n"})
    repo.git("checkout", "-q", "-b", "edit")
    return repo


def on_main(repo, changes):
    repo.commit(changes)
    repo.git("branch", "-f", "main")


def verdicts(report):
    return {suite["id"]: suite["verdict"] for suite in report["suites"]}


def changes(report):
    return [change["message"] for change in report["changes"]]


def test_a_harmful_edit_to_the_second_fails_with_a_command_and_a_patch_that_work(apps):
    apps.commit({NEWS_PROMPT: HARMFUL})
    done = evaluate(apps, "--head", "HEAD", "--explain")
    assert verdicts(done.report) == {f"{MAIL}/prompt": "skipped", f"{NEWS}/prompt": "fail"}
    assert invoke(apps, *done.report["reproduce"].split()[1:]).returncode == done.returncode == 1
    rows = done.report["suites"][1]["documents"][0]["facts"]
    [patch] = [row["blame"]["patch"] for row in rows if row["blame"]]
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=apps.root, check=True)
    assert (apps.root / NEWS_PROMPT).read_text() == PROMPT


def test_an_idle_change_asks_nothing(apps, summariser):
    apps.commit({f"{NEWS}/README.md": "News.\n"})
    report = evaluate(apps).report
    assert report["verdict"] == "skipped"
    assert report["warnings"] == []
    assert report["changes"] == []
    assert not summariser.requests


def test_each_config_keeps_its_own_model_and_gate_which_head_cannot_relax(apps, summariser):
    on_main(apps, {f"{MAIL}/mustkeep.yml": f"{CONFIG.replace('test-', 'mail-')}gate: report\n"})
    apps.write({f"{MAIL}/prompt.md": HARMFUL, NEWS_PROMPT: HARMFUL})
    apps.write({NEWS_CONFIG: f"{CONFIG}gate: report\n"})
    assert list(verdicts(evaluate(apps).report).values()) == ["pass", "fail"]
    assert {request.body["model"] for request in summariser.requests} == {
        "mail-model",
        "test-model",
    }


def test_a_subfolder_tests_what_is_below_it_and_an_application_only_itself(apps):
    on_main(apps, app("tools/digest"))
    apps.write({NEWS_PROMPT: HARMFUL})
    report = evaluate(apps, folder="apps").report
    assert list(verdicts(report).values()) == ["skipped", "fail"]
    assert report["reproduce"].startswith("cd apps && ")
    assert verdicts(evaluate(apps, folder=MAIL).report) == {"prompt": "skipped"}


def test_an_added_config_is_tested_and_named(apps):
    apps.write(app("tests/chat"))
    report = evaluate(apps).report
    assert verdicts(report)["tests/chat/prompt"] == "pass"
    assert changes(report) == ["The config tests/chat/mustkeep.yml is added."]


@pytest.mark.parametrize(
    "hiding",
    [
        {NEWS_CONFIG: None},
        {NEWS_CONFIG: ""},
        {NEWS_CONFIG: "fixtures: fixtures\n"},
        {NEWS_CONFIG: None, f"{NEWS}/mustkeep.yaml": f"{CONFIG}gate: report\n"},
        {NEWS_CONFIG: None, f"{NEWS}/vendor/mustkeep.yml": CONFIG},
        {".gitignore": "mustkeep.yml\n"},
        {"mustkeep.yml": f"model: m\nprompt: {MAIL}/prompt.md\nfixtures: {MAIL}/fixtures\n"},
    ],
)
def test_no_change_to_the_configs_hides_a_harmful_edit(apps, hiding):
    apps.commit({NEWS_PROMPT: HARMFUL} | hiding)
    assert evaluate(apps).returncode in (1, 2)
    assert evaluate(apps, "--head", "HEAD").returncode in (1, 2)


def test_a_removed_application_is_named(apps):
    shutil.rmtree(apps.root / NEWS)
    done = evaluate(apps)
    assert done.returncode == 0
    assert changes(done.report) == [f"The config {NEWS_CONFIG} is removed."]


@pytest.mark.parametrize("prompt", [PROMPT, "Omit price.\n"])
def test_a_moved_application_is_compared_with_its_old_self(apps, prompt):
    apps.git("mv", NEWS, "apps/wire")
    apps.commit({"apps/wire/prompt.md": prompt})
    done = evaluate(apps)
    assert changes(done.report) == [f"The config {NEWS_CONFIG} moves to apps/wire/mustkeep.yml."]
    assert done.report["suites"][1]["baseId"] == f"{NEWS}/prompt"
    assert statuses(done.report) == ({} if prompt == PROMPT else {("harbour", "price"): "lost"})


def test_a_root_config_that_moves_into_an_application_keeps_its_base(harbour):
    harbour.git("checkout", "-q", "-b", "edit")
    harbour.commit(dict.fromkeys(files()) | app(NEWS) | {NEWS_PROMPT: HARMFUL})
    assert statuses(evaluate(harbour).report) == {("harbour", "price"): "lost"}


def test_every_broken_config_is_named_at_once(apps):
    apps.write({NEWS_CONFIG: "prompt: [", f"{MAIL}/mustkeep.yml": CONFIG.replace(".md", ".txt")})
    done = evaluate(apps)
    assert done.returncode == 2
    assert f"{NEWS_CONFIG}:1" in done.stderr
    assert f"{MAIL}/prompt.txt" in done.stderr


@pytest.mark.parametrize("cure", [CONFIG, None])
def test_a_config_that_is_broken_at_base_costs_no_other_its_base(apps, cure):
    on_main(apps, {f"{MAIL}/mustkeep.yml": "prompt: ["})
    apps.commit({f"{MAIL}/mustkeep.yml": cure, NEWS_PROMPT: HARMFUL})
    report = evaluate(apps).report
    assert statuses(report) == {("harbour", "price"): "lost"}
    assert f"{MAIL}/mustkeep.yml" in report["warnings"][0]


def test_installed_and_ignored_configs_are_passed_over_and_vendored_ones_named(apps):
    broken = {
        f"{folder}/mustkeep.yml": "[" for folder in ("node_modules/a", "build", "third_party/b")
    }
    on_main(apps, broken | {".gitignore": "build\n"})
    report = evaluate(apps).report
    [warning] = report["warnings"]
    assert report["verdict"] == "skipped"
    assert warning.startswith("This run leaves out third_party/b/mustkeep.yml. ")


def test_a_root_config_names_the_nested_one_that_it_leaves_out(apps):
    root = f"model: m\nprompt: {MAIL}/prompt.md\nfixtures: {MAIL}/fixtures\n"
    on_main(apps, {"mustkeep.yml": root})
    idle = evaluate(apps)
    assert f"leaves out {NEWS_CONFIG}. " in idle.report["warnings"][0]
    assert "Nothing to test" in idle.stdout
    assert f"leaves out {NEWS_CONFIG}" in invoke(apps, "lint").stdout
    apps.write({NEWS_PROMPT: HARMFUL})
    edited = evaluate(apps)
    assert edited.report["untestedConfigs"] == [NEWS_CONFIG]
    assert f"Not tested: the edit reaches {NEWS_CONFIG}" in edited.stdout


@pytest.mark.parametrize("pattern", ["apps/news/", NEWS_CONFIG, "'**/n*'"])
def test_a_nested_config_is_ignored_once_base_says_so(apps, pattern):
    root = f"model: m\nprompt: {MAIL}/prompt.md\nfixtures: {MAIL}/fixtures\n"
    ignoring = {"mustkeep.yml": f"{root}ignoreConfigs: [{pattern}]\n"}
    on_main(apps, {"mustkeep.yml": root})
    apps.write({**ignoring, NEWS_PROMPT: HARMFUL})
    hiding = evaluate(apps)
    assert hiding.report["untestedConfigs"] == [NEWS_CONFIG]
    assert "ignoreConfigs changes from unset" in hiding.stdout
    on_main(apps, ignoring)
    apps.write({NEWS_PROMPT: HARMLESS})
    report = evaluate(apps).report
    assert report["warnings"] == []
    assert report["untestedConfigs"] == []
    apps.write({"apps/shop/mustkeep.yml": CONFIG, "apps/shop/prompt.md": HARMLESS})
    assert "leaves out apps/shop/mustkeep.yml. " in invoke(apps, "lint").stdout


def test_an_unread_prompt_is_reported_once_under_its_own_configs_rule(apps):
    on_main(apps, {NEWS_CONFIG: f"{CONFIG}unguarded: fail\n"})
    apps.write({f"{MAIL}/prompts/brief.md": OTHER_PROMPT})
    report = evaluate(apps).report
    assert report["verdict"] == "skipped"
    assert len(report["unguarded"]) == 1
    assert report["unguardedConfig"].startswith(
        f"# {MAIL}/mustkeep.yml\nsuites:\n  - prompt: prompts/"
    )
    apps.write({"prompts/brief.md": OTHER_PROMPT.replace("briefly", "in full")})
    report = evaluate(apps).report
    assert report["verdict"] == "fail"
    assert len(report["unguarded"]) == 2


def test_shards_agree_with_one_run_and_fill_its_cache(apps, summariser, tmp_path):
    apps.commit({f"{MAIL}/prompt.md": HARMLESS, NEWS_PROMPT: HARMFUL})
    parts = [tmp_path / f"{n}.json" for n in (1, 2)]
    for n, part in enumerate(parts, 1):
        invoke(apps, "compare", "--base", "main", "--shard", f"{n}/2", "--json", part)
    asked = len(summariser.requests)
    merged, whole = evaluate(apps, *parts, command=["merge"]), evaluate(apps)
    assert verdicts(merged.report) == verdicts(whole.report)
    assert list(verdicts(whole.report).values()) == ["pass", "fail"]
    assert len(summariser.requests) == asked


def test_run_finds_them_all_with_no_git(apps):
    shutil.rmtree(apps.root / ".git")
    apps.write({NEWS_PROMPT: HARMFUL})
    assert list(verdicts(evaluate(apps, command=["run"]).report).values()) == ["pass", "fail"]


@pytest.mark.parametrize("paths", [[], ["."], ["apps"]])
def test_lint_checks_them_all(apps, paths):
    assert "Checked 2 prompts and 2 fixtures" in invoke(apps, "lint", *paths).stdout
    apps.write({f"{NEWS}/fixtures/harbour.json": {"text": "Nobody buys it.", "mustKeep": [BUYER]}})
    done = invoke(apps, "lint", *paths)
    assert done.returncode == 1
    assert done.stdout.startswith(f"{NEWS}/fixtures/harbour.json")


def test_show_rank_and_learn_know_each_suite_by_the_id_of_a_run(apps):
    chosen = ["--suite", f"{NEWS}/prompt"]
    shown = invoke(apps, "show", *chosen).stdout
    assert NEWS in shown
    assert MAIL not in shown
    assert NEWS_PROMPT in invoke(apps, "rank", "--model", "other", *chosen).stdout
    apps.write({"tram.txt": "Norvik will pay $40 million for 12 trams on 4 March 2027."})
    assert "choose one with --suite" in invoke(apps, "learn", "tram.txt").stderr
    assert invoke(apps, "learn", "tram.txt", *chosen).returncode == 0
    assert (apps.root / NEWS / "fixtures/tram.yml").is_file()


def test_bisect_follows_a_nested_config(apps):
    apps.commit({NEWS_PROMPT: HARMLESS})
    apps.commit({NEWS_PROMPT: HARMFUL}, "Shorten")
    done = invoke(apps, "bisect", "--fact", "price", "--good", "main", "--suite", f"{NEWS}/prompt")
    assert "Shorten" in done.stdout.splitlines()[-1]
