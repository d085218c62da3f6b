"""A document, prompt or fixture that an edit leaves behind is read or refused, never skipped."""

import json
import shutil

import pytest

from tests.support.repo import Repo
from tests.support.suites import (
    BUYER,
    CONFIG,
    HARMFUL,
    HARMLESS,
    PRICE,
    PROMPT,
    evaluate,
    files,
    fixture,
    invoke,
    statuses,
)

TEMPLATE = "Summarise this.\n\n{{document}}\n"
PYTHON = 'def ask(document):\n    return f"Summarise this for a reader. {document}"\n'
SCRIPT = "export const ask = (post) => `Summarise this for a reader. ${post.body}`;\n"
FORMATTED = 'P = "Summarise this for a reader. {text}"\nask = lambda it: P.format(text=it)\n'
ONLY_BUYER = files(CONFIG, BUYER)
LOST = {"price": "lost"}


def plan(repo, *flags):
    return invoke(repo, "compare", "--base", "main", "--dry-run", *flags)


def lost(done):
    return {label: status for (_, label), status in statuses(done.report).items()}


@pytest.mark.parametrize(
    ("reference", "text", "old", "new"),
    [
        ("prompt.md", TEMPLATE, "{{document}}", ""),
        ("prompt.md", TEMPLATE, "document", "docment"),
        ("prompt.md", TEMPLATE, "document", "article"),
        ("prompt.md", TEMPLATE, "{{document}}", "{document}"),
        ("prompt.md", TEMPLATE, "}}", "}"),
        ("prompt.md", TEMPLATE, "{{", "{"),
        ("app.py#ask", PYTHON, " {document}", ""),
        ("app.py#ask", PYTHON, 'f"', '"'),
        ("app.ts#ask", SCRIPT, "`", '"'),
        ("app.py#ask", PYTHON, "{document}", "{docment}"),
        ("app.py#ask", PYTHON.replace("(document)", "(document, tidy)"), "{document}", "{tidy}"),
        ("app.py#P", FORMATTED, "{text}", "{article}"),
        ("app.py#P", FORMATTED, "{text}", "{{text}}"),
        ("app.ts#ask", SCRIPT, "post.body", "post.bdy"),
        ("app.ts#ask", SCRIPT, "${post.body}", ""),
    ],
)
def test_head_cannot_lose_the_documents_place(repo, reference, text, old, new):
    path = reference.partition("#")[0]
    repo.commit(files(CONFIG.replace("prompt.md", reference)) | {path: text})
    repo.write({path: text.replace(old, new), "unrelated.py": "LIMIT = 1\n"})
    done = evaluate(repo, "--dry-run")
    assert done.returncode == 2
    assert {change["path"] for change in done.report["untested"]} == {path}


@pytest.mark.parametrize(
    "edit",
    [
        {"prompt.md": PROMPT, "mustkeep.yml": CONFIG + "documentVar: none"},
        {"prompt.md": "Sum up {{stuff}}", "mustkeep.yml": CONFIG + "documentVar: stuff"},
        {"prompt.md": "Sum up {{stuff}}", "app.py": "render(stuff=text)\n"},
        {"prompt.md": "Sum up {{stuff}}", "flow.yml": "inputs: {stuff: text}\n"},
    ],
)
def test_a_move_that_is_meant_runs(repo, edit):
    repo.commit(files() | {"prompt.md": TEMPLATE, "app.py": "render(document=text)\n"})
    repo.write(edit)
    assert plan(repo).returncode == 0


@pytest.mark.parametrize(
    ("old", "new", "code"), [("document", "doc", 2), ("docment", "document", 0)]
)
def test_the_code_that_names_the_prompt_says_which_name_is_right(repo, old, new, code):
    app = {"src/app.ts": 'send(render("prompt.md", {document: text}))\n'}
    repo.commit(files() | app | {"prompt.md": TEMPLATE.replace("document", old)})
    repo.write({"prompt.md": TEMPLATE.replace("document", new)})
    assert plan(repo).returncode == code


@pytest.mark.parametrize("call", ["P.format(text=it)", 'P.replace("{text}", it)'])
def test_a_variable_may_be_renamed_with_the_code_that_fills_it(repo, call):
    source = FORMATTED.replace("P.format(text=it)", call)
    repo.commit(files(CONFIG.replace("prompt.md", "app.py#P")) | {"app.py": source})
    repo.write({"app.py": source.replace("text", "article")})
    assert plan(repo).returncode == 0


@pytest.mark.parametrize(
    ("added", "code"), [({"v2.j2": "New."}, 2), ({"a.py": "SIZE = 1"}, 0), ({}, 0)]
)
def test_a_prompt_may_have_moved_to_any_new_file(harbour, added, code):
    harbour.write({"prompt.md": None} | added)
    assert plan(harbour).returncode == code


@pytest.mark.parametrize(
    "edit",
    [("document", "documents"), ("{document}", "{document.strip()}")],
)
def test_an_ordinary_edit_of_code_runs(repo, edit):
    source = PYTHON.replace("(document)", "(document, tidy)")
    repo.commit(files(CONFIG.replace("prompt.md", "app.py#ask")) | {"app.py": source})
    repo.write({"app.py": source.replace(*edit)})
    assert plan(repo).returncode == 0


@pytest.mark.parametrize(("entry", "text"), [("'p*.md'", PROMPT), ("prompt.md", "Nothing alike.")])
@pytest.mark.parametrize("is_committed", [True, False])
def test_a_renamed_prompt_that_cannot_be_followed_exits_2(repo, entry, text, is_committed):
    repo.commit(files(CONFIG.replace("prompt.md", entry)))
    repo.git("checkout", "-qb", "edit")
    (repo.commit if is_committed else repo.write)({"prompt.md": None, "v2.md": text})
    assert plan(repo).returncode == 2


def test_json_lines_in_the_folder_are_read_unless_they_are_of_another_kind(repo, summariser):
    more = {"fixtures/more.jsonl": json.dumps(fixture(PRICE)), "fixtures/log.jsonl": '{"at": 1}\n'}
    repo.commit(ONLY_BUYER | more)
    repo.write({"prompt.md": HARMFUL})
    assert lost(evaluate(repo)) == LOST


@pytest.mark.parametrize("head", [(), ("--head", "edit")])
@pytest.mark.parametrize("pattern", ["fixtures", "fixtures/**/*.json"])
def test_fixtures_behind_a_symlink_are_read_once(repo, summariser, head, pattern):
    named = {"shared/sale.json": fixture(PRICE, name="sale")}
    repo.write(files(CONFIG.replace(": fixtures", f": {pattern}"), BUYER) | named)
    for name, target in {"more": "../shared", "again": "more", "up": "..", "own": "."}.items():
        (repo.root / "fixtures" / name).symlink_to(target)
    repo.commit()
    repo.git("checkout", "-qb", "edit")
    repo.commit({"prompt.md": HARMFUL})
    done = evaluate(repo, *head)
    assert lost(done) == LOST
    assert len(done.report["suites"][0]["documents"]) == 2


def test_a_symlink_out_of_the_repository_is_refused(repo, tmp_path):
    repo.write(ONLY_BUYER)
    (tmp_path / "elsewhere").mkdir()
    (repo.root / "fixtures/more").symlink_to(tmp_path / "elsewhere")
    repo.commit()
    assert "fixtures/more: leads outside" in plan(repo).stderr


@pytest.fixture
def submodule(repo):
    def add(path, content, outer):
        inner = Repo(repo.root / path)
        inner.commit(content)
        listed = f'[submodule "shared"]\n\tpath = {path}\n\turl = ../shared\n'
        repo.commit(outer | {".gitmodules": listed})
        repo.git("checkout", "-qb", "edit")
        return inner

    return add


@pytest.mark.parametrize("head", [(), ("--head", "edit")])
def test_fixtures_in_a_submodule_are_read_or_refused(repo, summariser, submodule, head):
    inner = submodule("fixtures/shared", {"sale.json": fixture(PRICE)}, ONLY_BUYER)
    repo.commit({"prompt.md": HARMFUL})
    done = evaluate(repo, *head)
    assert lost(done) == LOST
    assert done.report["suites"][0]["changes"] == []
    shutil.rmtree(inner.root)
    inner.root.mkdir()
    for done in (plan(repo, *head), invoke(repo, "run", "--dry-run")):
        assert done.returncode == 2
        assert "fixtures/shared: is a submodule that is not checked out" in done.stderr


@pytest.mark.parametrize("head", [(), ("--head", "edit")])
@pytest.mark.parametrize("entry", ["shared/prompt.md", "'*/prompt.md'"])
def test_a_prompt_in_a_submodule_has_its_base(repo, summariser, submodule, head, entry):
    inner = submodule("shared", {"prompt.md": PROMPT}, files(CONFIG.replace("prompt.md", entry)))
    assert evaluate(repo, *head).report["verdict"] == "skipped"
    inner.commit({"prompt.md": HARMFUL})
    repo.commit()
    assert lost(evaluate(repo, *head)) == LOST


def test_a_submodule_that_lacks_bases_commit_is_refused(repo, submodule):
    outer = files(CONFIG.replace("prompt.md", "shared/prompt.md"))
    shutil.rmtree(submodule("shared", {"prompt.md": PROMPT}, outer).root)
    Repo(repo.root / "shared").commit({"prompt.md": HARMLESS})
    done = plan(repo)
    assert done.returncode == 2
    assert "clone lacks commit" in done.stderr


@pytest.mark.parametrize("head", [(), ("--head", "edit")])
def test_a_wide_glob_needs_only_the_submodules_that_change(repo, submodule, head):
    outer = files(CONFIG.replace("prompt.md", "'**/prompt.md'"))
    inner = submodule("theme", {"style.css": ""}, outer)
    shutil.rmtree(inner.root)
    inner.root.mkdir()
    assert plan(repo, *head).returncode == 0
    repo.git("update-index", "--cacheinfo", f"160000,{'1' * 40},theme")
    repo.git("commit", "-qm", "Update the theme")
    assert "theme: is a submodule that is not checked out" in plan(repo, *head).stderr
