import pytest

from grader.prompts import load_prompt
from grader.revisions.git import Git
from grader.revisions.tree import CommitTree


@pytest.mark.parametrize(
    "files",
    [
        {
            "a/p.j2": "{% include 'rules.j2' %}\nuser:\n{{report}}",
            "a/rules.j2": "system:\nBe brief.",
        },
        {
            "a/b/p.j2": "{% include 'shared/x.j2' %}",
            "a/shared/x.j2": "Be brief.\nuser:\n{{report}}",
        },
        {
            "a/p.j2": "{% include '../b/x.j2' %}\nuser:\n{{report}}",
            "b/x.j2": "{% include 'y.j2' %}",
            "b/y.j2": "---\nname: never sent\n---\nBe brief.",
        },
        {
            "p.j2": "{% extends 'base.j2' %}{% set how = 'brief' %}"
            "{% block a %}{{report}}{% endblock %}",
            "base.j2": "system:\nBe {{how}}.\nuser:\n{% block a %}{% endblock %}",
        },
        {
            "p.j2": "{% import 'm.j2' as m %}{% from 'm.j2' import be as b %}"
            "{{ m.be() }}{{ b()[:0] }}"
            "\nuser:\n{{report}}",
            "m.j2": "{% macro be() %}Be brief.{% endmacro %}",
        },
        {
            "p.j2": "{% include 'no.j2' ignore missing %}{% include ['no.j2', 'x.j2'] %}"
            "{% for w in ['brief'] %}{% include 'x.j2' if long else 'y.j2' %}{% endfor %}"
            "\nuser:\n{{report}}",
            "x.j2": "Be ",
            "y.j2": "{{w}}.",
        },
        {
            "p.prompt": '{{> rules how="brief"}}\n{{role "user"}}{{> ask}}',
            "_rules.prompt": '{{role "system"}}Be {{how}}.',
            "_ask.prompt": "{{report}}",
        },
        {
            "p.prompty": "---\ninputs: {rules: '${file:r.txt}'}\n---\n{{rules}}\nuser:\n{{report}}",
            "r.txt": "Be brief.\n",
        },
        {
            "p.prompty": "---\nsample: ${file:s.json}\n---\nBe {{how}}.\nuser:\n{{text}}",
            "s.json": '{"how": "brief", "text": "a"}',
        },
        {"p.md": "${file:r.md}\nuser:\n{{report}}", "r.md": "system:\nBe brief."},
        {"p.yml": "system: ${file:r.md}\nuser: '{report}'", "r.md": "Be brief."},
        {
            "p.yml": "template_path: t.txt",
            "t.txt": "system:\nBe brief.\nuser:\n{report}",
        },
    ],
)
def test_includes_are_rendered_and_listed(prompts, files):
    assert prompts.messages(files) == [("system", "Be brief."), ("user", "DOC")]
    assert prompts.load(files).files == tuple(files)


def test_a_partial_alone_on_its_line_is_indented_but_the_document_is_not(prompts):
    files = {"p.hbs": "A\n  {{> x}}\nB", "x.hbs": "a\nb {{text}}\n"}
    assert prompts.text(files, document="1\n2") == "A\n  a\n  b 1\n2\nB"


def test_a_partial_takes_a_context_and_its_names_are_no_variables(prompts):
    files = {"p.hbs": "{{> who user mark='!'}}: {{report}}", "who.hbs": "{{name}}{{mark}}"}
    assert prompts.text(files, user={"name": "Ana"}) == "Ana!: DOC"


def test_includes_come_from_the_same_revision(repo):
    base = repo.commit({"p.j2": "{% include 'r.j2' %} {{text}}", "r.j2": "Old"})
    repo.commit({"r.j2": "New"})
    prompt = load_prompt(CommitTree(Git(repo.root), base), "p.j2")
    assert prompt.render("DOC", {})[0].content == "Old DOC"


def test_includes_are_read_while_loading(prompts):
    prompt = prompts.load({"p.j2": "{% include 'r.j2' %} {{text}}", "r.j2": "Old"})
    (prompts.root / "r.j2").unlink()
    assert prompt.render("DOC", {})[0].content == "Old DOC"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"p.j2": "a\n{% include 'no.j2' %}"},
            "p.j2:2: includes 'no.j2', which is not in its folder",
        ),
        ({"p.prompt": "{{> no}}"}, "p.prompt:1: includes '_no.prompt'"),
        ({"p.j2": "{% include name ~ '.j2' %}"}, "an include's name must be written out"),
        ({"p.j2": "{% include '../secret' %}"}, "leads outside the repository"),
        ({"p.md": "${file:/etc/hostname}"}, "leads outside the repository"),
        ({"p.yml": "template_path: .git/config"}, "leads into .git"),
        ({"p.j2": "{% include 'q.j2' %}", "q.j2": "\n{% if %}"}, "q.j2:2: invalid Jinja"),
        (
            {"p.j2": "{{text}}{% include 'q.j2' %}", "q.j2": "\n{{ 1 // 0 }}"},
            "q.j2:2: the template",
        ),
        (
            {"p.j2": "{% include 'q.j2' %}", "q.j2": "{% extends 'p.j2' %}"},
            "q.j2: the includes form a cycle: p.j2 → q.j2 → p.j2",
        ),
        ({"p.prompt": "{{> a}}", "_a.prompt": "{{> a}}"}, "a cycle: _a.prompt → _a.prompt"),
        ({"p.md": "${file:p.md}"}, "a cycle: p.md → p.md"),
        (
            {"p.j2": "".join(f"{{% include '{n}' %}}" for n in range(101))}
            | {str(n): "a" for n in range(101)},
            "more than the limit of 100 files",
        ),
        (
            {f"{n}.md": f"${{file:{n + 1}.md}}" * 2 for n in range(40)} | {"40.md": "a"},
            "builds more than the limit",
        ),
    ],
)
def test_bad_includes_are_refused(prompts, files, expected):
    assert expected in prompts.error(files)
