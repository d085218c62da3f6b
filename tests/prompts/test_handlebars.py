import pytest

from grader.core import limits

VALUES = {
    "yes": True,
    "zero": 0,
    "empty": [],
    "tone": "<dry>",
    "topics": ["cost", "risk"],
    "deal": {"buyer": "Halden", "price": 4.0},
    "role": "critic",
    "log": "kept",
    "size": {"length": "short"},
    "shots": [{"q": "Long", "a": "Short"}],
}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("{{{tone}}} {{tone}} {{& tone}}", "<dry> <dry> <dry>"),
        (
            "{{~yes}} {{topics}} {{deal.price}} {{topics.[1]}} {{topics.length}}",
            "true cost,risk 4 risk 2",
        ),
        ("{{#if yes}}a{{else}}b{{/if}}{{#if unset}}c{{else}}d{{/if}}", "ad"),
        ("{{#if zero}}a{{else if empty}}b{{else unless yes}}c{{else}}d{{/if}}", "d"),
        ("{{#unless unset}}a{{/unless}}{{#if unset}}{{unset}}{{/if}}", "a"),
        ("{{#each topics}}{{@index}}{{this}}{{#unless @last}},{{/unless}}{{/each}}", "0cost,1risk"),
        ("{{#each deal}}{{@key}}={{.}};{{/each}}", "buyer=Halden;price=4;"),
        ("{{#each topics as |t i|}}{{i}}{{t}}{{/each}}", "0cost1risk"),
        (
            "{{#each shots}}{{q}} {{this.a}} {{../tone}} {{@root.zero}}{{/each}}",
            "Long Short <dry> 0",
        ),
        ("{{#each empty}}a{{else}}b{{/each}}{{#each unset}}c{{else}}d{{/each}}", "bd"),
        ("{{#with deal}}{{buyer}}{{#if buyer}}{{../zero}}{{/if}}{{/with}}", "Halden0"),
        ("{{#ifEquals zero 0}}a{{/ifEquals}}{{#unlessEquals tone 'x'}}b{{/unlessEquals}}", "ab"),
        ('{{#if (eq tone "<dry>")}}{{lookup deal "buyer"}}{{/if}}', "Halden"),
        ("{{#shots}}{{q}}{{tone}}{{/shots}}{{^empty}}!{{/empty}}", "Long<dry>!"),
        ("{{json topics}} {{json topics indent=1}}", '["cost","risk"] [\n "cost",\n "risk"\n]'),
        ("{{#tone}}{{tone}} {{.}} {{zero}}{{/tone}}{{^unset}}!{{/unset}}", "<dry> <dry> 0!"),
        ("{{#topics}}{{.}}{{#deal}}{{buyer}}{{/deal}};{{/topics}}", "costHalden;riskHalden;"),
        ("{{#if topics.length}}a{{/if}}{{#if empty.length}}b{{/if}}{{#each unset}}c{{/each}}", "a"),
        ("{{! x }}{{role}} {{log}} {{size.length}}", "critic kept short"),
        ("{{#each shots as |shot|}}{{shot.q}}{{/each}}", "Long"),
        ("a{{! note }}b{{!-- {{tone}} --}}c{{history}}", "abc"),
        ("a \n{{~#if yes~}}\n b \n{{~/if~}} \nc", "abc"),
        ("a\n  {{#if yes}}\n  b\n  {{else}}\n  c\n  {{/if}}\n{{! note }}\nd", "a\n  b\nd"),
        (r"{{! x }}\{{tone}} {{{{raw}}}}{{tone}}{{{{/raw}}}}", "{{tone}} {{tone}}"),
        ('{{! x }}{"a": {"b": 1}} {"c":{{zero}}}', '{"a": {"b": 1}} {"c":0}'),
    ],
)
def test_tags_and_helpers(prompts, body, expected):
    assert prompts.text(f"[{body}]{{{{report}}}}", **VALUES) == f"[{expected}]DOC"


def test_roles(prompts):
    template = """Opening
{{role "system"}}
Rules
User:
{{#each shots}}
{{role "user"}}{{q}}
{{role 'model'}}{{a}}
{{/each}}
{{#if yes}}{{ role "user" }}{{/if}}
{{report}}
"""
    assert prompts.messages({"p.prompt": template}, **VALUES) == [
        ("user", "Opening"),
        ("system", "Rules\nUser:"),
        ("user", "Long"),
        ("assistant", "Short"),
        ("user", "DOC"),
    ]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("{{media url=photo}}", "p.md:2: the helper 'media' is not one of"),
        ("{{#if yes}}", "p.md: invalid Handlebars: unclosed block"),
        ("{{#if yes}}{{/each}}", "unexpected closing tag each"),
        ("{{else}}", "{{else}} outside a block"),
        ("{{#if}}{{/if}}", "#if requires exactly one argument"),
        ("{{#if (eq yes}}{{/if}}", "(eq yes is not valid"),
        ("{{#if (eq yes)}}{{/if}}", "invalid Handlebars"),
        ("{{! a }}{{shout tone}}", "p.md:2: the helper 'shout' is not one of role, json"),
        ("{{#if zero}}{{else each topics}}a{{/if}}", "the helper 'each' is not one of if, unless"),
        ("{{! a }}{{ tone", "unclosed tag"),
        ("{{! a }}{{}}", "empty tag"),
        ('{{role "narrator"}}', "the role 'narrator' is not system"),
        ("{{#if yes}}{{who}}{{/if}}", "p.md: the variable 'who' has no value"),
        ("{{#each shots}}{{tone}}{{/each}}", "the variable 'tone' has no value"),
        ("{{{tone.__class__}}}", "the variable 'tone.__class__' has no value"),
        ("{{#if yes}}" * 200 + "{{/if}}" * 200, "maximum template depth exceeded"),
    ],
    ids=lambda value: value[:40],
)
def test_errors_name_the_file_and_cause(prompts, body, expected):
    assert expected in prompts.error(f"{{{{text}}}}\n{body}", **VALUES)


@pytest.mark.parametrize(
    ("inner", "seconds", "expected"),
    [("", 0.1, "runs longer"), ("x" * 9999, 60, "builds more")],
    ids=["time", "output"],
)
def test_nested_loops_are_bounded(prompts, monkeypatch, inner, seconds, expected):
    monkeypatch.setattr(limits, "MAX_TEMPLATE_SECONDS", seconds)
    template = "{{#each @root.topics}}" * 30 + inner + "{{/each}}" * 30 + "{{text}}"
    assert expected in prompts.error(template, **VALUES)
