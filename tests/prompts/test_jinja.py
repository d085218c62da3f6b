import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jinja2
import pytest

from grader.core import limits
from grader.core.errors import InputError

VALUES = {
    "tone": "dry",
    "topics": ["cost", "risk"],
    "shots": [{"role": "user", "content": "Long"}, {"role": "assistant", "content": "Short"}],
    "meta": {"title": "Q3", "pages": 4},
}
TEN_THOUSAND = "{% set s = 'x' * 10000 %}"


@pytest.mark.parametrize(
    "body",
    [
        "{{ tone | upper }} {{ topics | join(', ') }} {{ topics }} {{ meta.pages * 2 + 2 ** 3 }}",
        "{% for t in topics if t != 'x' %}{{ loop.index }}/{{ loop.length }} {{ t }}\n{% endfor %}",
        "{% for k, v in meta.items() | sort %}{{ k ~ '=' ~ v }}"
        "{{ loop.cycle(';', '.') }}{% endfor %}",
        "{%- if tone == 'dry' and 'cost' in topics -%}\n a \n{%- elif other %}b{% endif %}",
        "{{ focus | default('all') }} {{ 'y' if focus is defined else 'n' }} {{ focus or 'any' }}",
        "{% macro item(x, mark='-') %}{{ mark }} {{ x }}{% endmacro %}{{ item(tone) }}",
        "{% macro box() %}[{{ caller() }}]{% endmacro %}{% call box() %}{{ tone }}{% endcall %}",
        "{% set n = namespace(v=0) %}{% for t in topics %}{% set n.v = n.v + 1 %}"
        "{% endfor %}{{ n.v }}",
        "{% set both %}{{ tone }}!{% endset %}{{ both | length }} "
        "{% filter upper %}a{% endfilter %}",
        "{% with a = tone %}{{ a[:2] }}{{ a[-1] }}{% endwith %}{% raw %}{{ kept }}"
        "{% endraw %}{# no #}",
        "{{ meta | tojson(indent=2) }} {{ shots | map(attribute='content') | select | list }}",
        "{{ '%s: %5.1f' | format(tone, 2.25) }} "
        "{{ '{0:>6} {1}'.format(tone, 1) }} {{ '%d%%' % 5 }}",
        "{{ 'a b c' | wordwrap(3) | indent(2) | replace('a', 'z') | center(12) | truncate(30) }}",
        "{{ '-'.join(topics).title().split('-') }} {{ range(3) | sum }} {{ 2.345 | round(2) }}",
        "{{ topics | batch(1) | list }} {{ shots | groupby('role') | length }} "
        "{{ topics | first }}",
        '{"summary": {"points": []}} {% autoescape true %}<b>{{ "<" }}{% endautoescape %}',
    ],
)
def test_templates_render_as_in_plain_jinja(prompts, body):
    template = f"A {body} {{{{ report | trim }}}}"
    assert prompts.text(template, **VALUES) == jinja2.Template(template).render(
        VALUES, report="DOC"
    )


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("Rules\nuser:\n{{text}}", [("system", "Rules"), ("user", "DOC")]),
        (
            "{% if tone %}\nsystem:\nBe {{tone}}\n{% endif %}\nuser:\n{{text}}",
            [("system", "Be dry"), ("user", "DOC")],
        ),
        ("{% if other %}system:\nNo\n{% endif %}user:\n{{text}}", [("user", "DOC")]),
        (
            "system:\nA\n{%- if tone -%}\nuser:\n{%- endif -%}\n{{text}}",
            [("system", "A"), ("user", "DOC")],
        ),
        (
            "{% for s in shots %}\n{{s.role}}:\n{{s.content}}\n{% endfor %}\nuser:\n{{text}}",
            [("user", "Long"), ("assistant", "Short"), ("user", "DOC")],
        ),
        (
            "{% macro ask(x) %}\nuser:\n{{x}}{% endmacro %}\nsystem:\nA\n{{ ask(text) }}",
            [("system", "A"), ("user", "DOC")],
        ),
        ("user:\nThe user: says\nuser: hi {{text}}", [("user", "The user: says\nuser: hi DOC")]),
    ],
)
def test_role_lines_start_messages(prompts, template, expected):
    assert prompts.messages({"p.prompty": template}, **VALUES) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("{% if tone %}", "p.md:4: invalid Jinja: Unexpected end of template"),
        ("{{ tone | shout }}", "p.md:4: invalid Jinja: No filter named 'shout'"),
        ("{{ topics | random }}", "No filter named 'random'"),
        ("{% if tone %}{{ who }}{% endif %}", "p.md:4: the variable 'who' has no value; set it"),
        ("{% if style == 'a' %}{% endif %}", "p.md:4: the variable 'style' has no value"),
        ("{% for x in items %}{% endfor %}", "p.md:4: the variable 'items' has no value"),
        ("{{ meta.author | trim }}", "has no attribute 'author'; check `vars`"),
        ("{{ meta.pages / 0 }}", "p.md:4: the template fails: division by zero"),
        ("{{ ''.__class__.__mro__ | list }}", "the sandbox refuses this"),
        ("{{ range.__globals__ | list }}", "the sandbox refuses this"),
        ("{{ '{0.__class__}'.format(tone) | trim }}", "the sandbox refuses this"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "calls itself without end"),
        ("{% for i in range(10**9) %}{% endfor %}", "Range too big"),
        ("{% if tone %}" * 500 + "{% endif %}" * 500, "nested too deeply"),
        ("{{ 1 + 1 }}{##}" * 5000, "more than the limit of 20,000"),
    ],
    ids=lambda value: value[:40],
)
def test_errors_name_the_line_and_cause(prompts, body, expected):
    assert expected in prompts.error(f"---\nname: a\n---\n{body}{{{{ text }}}}", **VALUES)


@pytest.mark.parametrize(
    "body",
    [
        "{{ 'x' * 10**9 }}",
        "{% set a = 'x' * 200_000_000 %}",
        "{{ '{:999999999}'.format('x') }}",
        TEN_THOUSAND + "{{ s | replace('x', s) }}",
        TEN_THOUSAND + "{% for i in range(99999) %}{{ s }}{% endfor %}",
        "{% set s = 'xx' %}" + "{% set s = s ~ s %}" * 40,
    ],
    ids=lambda value: value.removeprefix(TEN_THOUSAND)[:50],
)
def test_memory_and_output_are_bounded(prompts, body):
    error = prompts.error(f"{body}{{{{ text }}}}{{##}}")
    assert error == "p.md: the template builds more than the limit of 2,000,000 characters"


@pytest.mark.parametrize(
    "body",
    [
        "{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
        "{{ 9 ** (9 ** 9) }}",
        "{% autoescape 9 ** (9 ** 9) %}{% endautoescape %}",  # which Jinja works out as it compiles
    ],
)
def test_time_is_bounded_off_the_main_thread(prompts, monkeypatch, body):
    monkeypatch.setattr(limits, "MAX_TEMPLATE_SECONDS", 0.05)
    with ThreadPoolExecutor(1) as pool:
        error = pool.submit(prompts.error, f"{body}{{{{ text }}}}{{##}}").result()
    assert error == "p.md: the template runs longer than the limit of 0.05 seconds"


def test_threads_get_their_own_output_even_after_a_template_was_stopped(prompts, monkeypatch):
    prompt = prompts.load("{% if slow %}{{ 9 ** (9 ** 9) }}{% endif %}{{ text | upper }}")
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MAX_TEMPLATE_SECONDS", 0.05)
        with pytest.raises(InputError, match="runs longer"):
            prompt.render("doc", {"slow": True})
    with ThreadPoolExecutor(8) as pool:
        rendered = pool.map(lambda number: prompt.render(f"doc {number}", {}), range(64))
        assert [message.content for (message,) in rendered] == [
            f"DOC {number}" for number in range(64)
        ]


def test_the_repository_cannot_replace_the_renderer(prompts):
    prompts.load({"p.md": "{{ text | upper }}", "jinja2.py": "raise SystemExit(3)"})
    script = """
import pathlib
from grader.prompts import load_prompt
from grader.revisions.tree import WorkTree
print(load_prompt(WorkTree(pathlib.Path()), "p.md").render("doc", {})[0].content)
"""
    command = [sys.executable, "-P", "-c", script]
    assert subprocess.check_output(command, cwd=prompts.root, text=True) == "DOC\n"


def test_a_document_larger_than_the_limit_still_fits(prompts):
    document = "Sales rose 5% to {4}.\n" * 150_000
    template = (
        "{{ text | replace('[end of the page]', '') | indent(0) }}{{ text.split() | length > 1 }}"
    )
    assert prompts.text(template, document=document) == f"{document}True"


def test_a_template_cannot_change_the_variables(prompts):
    topics = ["cost"]
    text = prompts.text("{% do topics.append(text) %}{{ topics | join }}", topics=topics)
    assert (text) == ("costDOC")
    assert (topics) == (["cost"])


def test_jinja_is_imported_only_for_a_file_that_needs_it(prompts):
    prompts.load({"a.prompty": "system:\nA\nuser:\n{{ text }}", "b.md": "{{ text | trim }}"})
    script = """
import pathlib, sys
from grader.prompts import load_prompt
from grader.revisions.tree import WorkTree
for name in ("a.prompty", "b.md"):
    load_prompt(WorkTree(pathlib.Path(sys.argv[1])), name).render("DOC", {})
    print("jinja2" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script, prompts.root], text=True)
    assert output.split() == ["False", "True"]


def test_undefined_is_a_variable_like_any_other(prompts):
    error = prompts.error("{% if tone == undefined %}a{% endif %}{{ text }}", document_var="text")
    assert "the variable 'undefined' has no value" in error
