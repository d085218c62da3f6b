import pytest


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("Shorten: {{document}}\n", "Shorten: DOC"),
        ("Shorten: {{ report }}", "Shorten: DOC"),
        ("Shorten: {report}", "Shorten: DOC"),
        ("Shorten: {{$input}}", "Shorten: DOC"),
        ("Shorten: ${report}", "Shorten: DOC"),
        ("{{source-text}}", "DOC"),
        ("system: Be brief.\nmessages: all of {text}", "system: Be brief.\nmessages: all of DOC"),
        ("{{ résumé }}", "DOC"),
        ("{{inputs.text}}", "DOC"),
        ("{row[body]}", "DOC"),
        ("{text!r} {text:.2}", "'DOC' DO"),
        ("{text} and again {text}", "DOC and again DOC"),
        ('As {"a": {"b": 1}}: {{text}}', 'As {"a": {"b": 1}}: DOC'),
        ('As {"a": {"b": 1}}: {text}', 'As {"a": {"b": 1}}: DOC'),
        ('As {"a": {"b": 1}}: ${text}', 'As {"a": {"b": 1}}: DOC'),
        ('As {{"a": {{"b": 1}}}}: {text}', 'As {"a": {"b": 1}}: DOC'),
        ('As {{"a": 1}}: {{text}}', 'As {{"a": 1}}: DOC'),
        ('{"body": "{text}"}', '{"body": "DOC"}'),
        ('{"body":{{text}}}', '{"body":DOC}'),
        ("Write {{headline}} for {text}", "Write {headline} for DOC"),
        ("Write {{good|bad}} for {text}", "Write {good|bad} for DOC"),
        ("Write {{/path}} for {text}", "Write {/path} for DOC"),
        ("{{ '{{' }}{{ 1 + 1 }} {{ text }}", "{{2 DOC"),
        ("Write {headline} for {{text}}", "Write {headline} for DOC"),
        ("Stray } and { and {} {text}", "Stray } and { and {} DOC"),
        ("Stray }} and {{ here {{text}}", "Stray }} and {{ here DOC"),
        ("{title: string} { spaced } {report}", "{title: string} { spaced } DOC"),
        (r"Keep \frac{a}{b} in {report}", r"Keep \frac{a}{b} in DOC"),
        ("# Task {#task}\nUp 5% or {%}: {{text}}", "# Task {#task}\nUp 5% or {%}: DOC"),
        ("Costs $5 or ${env:HOME}: {{text}}", "Costs $5 or ${env:HOME}: DOC"),
        ("---\n{{text}}\n---\nShorten it.", "---\nDOC\n---\nShorten it."),
        ("# Task\n---\nNote: be brief\n---\n{{text}}", "# Task\n---\nNote: be brief\n---\nDOC"),
        ("---\nname: a\n---\nAbove\n---\nb: c\n---\n{{text}}", "Above\n---\nb: c\n---\nDOC"),
        ("\n# Licence\n---\nmodel: m\n...\n{{text}}", "DOC"),
        ("---\n---\n{{text}}", "DOC"),
        ('+++\nmodel = "m"\n+++\n{{text}}', "DOC"),
        ("Like so\nUser:\nhi\nAssistant:\nho\n{{text}}", "Like so\nUser:\nhi\nAssistant:\nho\nDOC"),
    ],
)
def test_the_document_fills_its_placeholder_and_other_braces_stay(prompts, template, expected):
    assert prompts.text(template) == expected


@pytest.mark.parametrize(
    "text", ["Be brief.", 'Answer as {"a": {"b": []}}.', 'As {{"a": 1}}.', '{"task": "shorten"}']
)
def test_without_a_placeholder_the_file_is_the_system_message(prompts, text):
    assert prompts.messages(f"{text}\n") == [("system", text), ("user", "DOC")]


@pytest.mark.parametrize("name", ["p.md", "p.txt", "p.prompt", "p.prompty", "p.j2", "p"])
@pytest.mark.parametrize(
    "template",
    [
        "system:\nBe brief.\n\nuser:\n{{text}}\n",
        "# System:\nBe brief.\n## USER: \n{text}",
        'system:\nBe brief.\nuser[name="a"]:\n{{ text | trim }}',
        '{{role "system"}}\nBe brief.\n{{role "user"}}\n{{text}}\n',
        '<message role="system">Be brief.</message>\n<message role="user">{{$input}}</message>',
        '[{"role": "system", "content": "Be brief."}, {"role": "user", "content": "{text}"}]',
        "messages:\n- {role: system, content: Be brief.}\n- {role: user, content: '{{text}}'}",
        "system:\nBe brief.",
    ],
)
def test_the_suffix_does_not_tell_the_syntax(prompts, name, template):
    assert prompts.messages({name: template}) == [("system", "Be brief."), ("user", "DOC")]


@pytest.mark.parametrize(
    ("template", "options", "expected"),
    [
        ("{{audience}}: {{report}}", {"audience": "CFO"}, "CFO: DOC"),
        ("{n:>3} {report}", {"n": 7}, "  7 DOC"),
        ("Over ${floor:,}, not ${HOME}: {text}", {"floor": 5000}, "Over $5,000, not ${HOME}: DOC"),
        ("{{a.b}} {{c}}", {"a": {"b": 1}}, "1 DOC"),
        ("{{a}} {{b}}", {"a": "A", "b": "B", "document_var": "b"}, "A DOC"),
        ("{{a}} {b}", {"document_var": "b"}, "{a} DOC"),
        ("{{ a.body | trim }} {{ a.id }}", {"a": {"id": 4}, "document_var": "a.body"}, "DOC 4"),
        ("---\ndefaults: {n: 3}\n---\n{{n}} {{report}}", {}, "3 DOC"),
        ("---\ndefaults: {n: 3}\n---\n{{n}} {{report}}", {"n": 5}, "5 DOC"),
        ("---\ninputs: {n: {type: number, default: 3}}\n---\n{{n}} {{report}}", {}, "3 DOC"),
        ("---\ninputs: [{name: n, default: 3}, {name: r}]\n---\n{{n}} {{r}}", {}, "3 DOC"),
        ("---\ninputs: {n: 3, text: sample}\n---\n{{n}} {{text}}", {}, "3 DOC"),
        ("---\ninputs: {r: string}\n---\n{{r}}", {}, "DOC"),
        ("---\ninput: {default: {n: 3}}\n---\n{{n}} {{report}}", {}, "3 DOC"),
        ("---\ninput: {schema: {'n?': string, r: string}}\n---\n[{{n}}] {{r}}", {}, "[] DOC"),
        ("---\nsample: {n: 3, text: a}\n---\n{{n}} {{text}}", {}, "3 DOC"),
        ("---\nsample: {n: 3}\n---\n{{n}} {{report}}", {}, "3 DOC"),
        ("---\nsample: {problem: a}\n---\n{{problem}}", {}, "DOC"),
        ("{% if context %}{{context}}{% endif %}{{report}}", {}, "DOC"),
        ("{% if short %}A {{report}}{% else %}B {{report}}{% endif %}", {}, "B DOC"),
        ("{% if text %}{{text}}{% endif %}{% if tone %}{{tone}}{% endif %}", {}, "DOC"),
    ],
)
def test_the_variable_that_is_left_is_the_document(prompts, template, options, expected):
    assert prompts.text(template, **options) == expected


@pytest.mark.parametrize(
    ("template", "options", "system"),
    [
        ("For {{who}}.", {"who": "CFOs", "document_var": "none"}, "For CFOs."),
        ("As {headline}: {detail}", {"document_var": "none"}, "As {headline}: {detail}"),
        ("system:\nFor {{who}}.", {"who": "CFOs"}, "For CFOs."),
        ("Be brief.{% if focus %} On {{focus}}.{% endif %}", {}, "Be brief."),
    ],
)
def test_instructions_with_variables_can_stand_alone(prompts, template, options, system):
    assert prompts.messages(template, **options) == [("system", system), ("user", "DOC")]


@pytest.mark.parametrize(
    ("template", "options", "expected"),
    [
        (
            "{{audience}} {{document}}",
            {},
            "p.md: any of the variables 'audience' and 'document' could be the document; name it"
            " with `documentVar`, and give the others a value under `vars`",
        ),
        ("---\ndefaults: {text: a}\n---\n{{who}} {{text}}", {}, "'who' and 'text' could be"),
        ("{{a}} {{b}}", {"document_var": "b"}, "variable 'a' has no value; set it under `vars`"),
        ("{a} {b} {c}", {"document_var": "b"}, "variables 'a' and 'c' have no value"),
        ("{{text}}", {"document_var": "txet"}, "no such variable; it has 'text'"),
        ("Be brief.", {"document_var": "text"}, "no such variable; it has none"),
        ("For {{who}}.", {"who": "CFOs"}, "never receives the document: 'who' already has a value"),
        ("system:\nBe brief.\nuser:\nGo.", {}, "never receives the document: it has no variable"),
        ("{% if full %}{{text}}{% endif %}Go.", {}, "never receives the document: it does not"),
        ("{{ text | length }} DOC", {}, "never receives the document: it does not print 'text'"),
        ("user:\nGo.{% if notes %}{{notes}}{% endif %}", {}, "it can do without 'notes'; name"),
        ("{{who}}{% if a %}{{content}}{% endif %}", {"a": 1}, "'who' and 'content' could be"),
        ("{n:d} {text}", {"n": "x"}, "the value of 'n' does not fit the format ':d'"),
        (" \n", {}, "p.md: holds no prompt text"),
        ("---\nmodel: m\n---\n", {}, "p.md: holds no prompt text"),
        (
            "---\nmodel: m\n{{text}}",
            {},
            "p.md:1: the front matter that starts here is never closed",
        ),
        ("---\nname: a\nname: b\n---\n{{text}}", {}, "p.md:3: "),
    ],
)
def test_errors_say_what_to_set(prompts, template, options, expected):
    assert expected in prompts.error(template, **options)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("Shorten {{document}", "'{{document}' is not a placeholder"),
        ("Shorten $text", "'$text' is not a placeholder"),
        ("Shorten %(text)s", "'%(text)s' is not a placeholder"),
        ("Shorten:\n{}", "'{}' is not a placeholder"),
        ("Shorten: {}", "'{}' is not a placeholder"),
        ("For {who}: {{text}}", "mixes placeholder styles, {{x}} for 'text' and {x} for 'who'"),
    ],
)
def test_what_may_be_meant_as_a_placeholder_gets_a_warning(prompts, template, expected):
    [warning] = prompts.load(template).warnings
    assert expected in warning.message


@pytest.mark.parametrize("template", ['As {"text": {}}.', "Be brief.", '{{"a": 1}} {text}'])
def test_ordinary_prompts_get_no_warning(prompts, template):
    assert prompts.load(template).warnings == ()
