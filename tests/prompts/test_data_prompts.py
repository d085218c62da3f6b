import json

import pytest

CHAT = [("system", "Be brief."), ("user", "Shorten DOC")]
LIST = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Shorten {text}"}]
LIBRARY = """
model: small
templates:
  generic: Shorten {text}
  legal: {model: large, system: Be exact., user: "Digest {text}"}
  v1.2: Cut {text}
variants:
  - {name: terse, template: "Trim {text}"}
"""
MODULE = '''
import os, textwrap
os.remove(__file__)
RULES = "Be brief."
JOINED = ("Shorten " "this: ") + "{text}"
INDENTED = textwrap.dedent("""
    Shorten this:
      {text}
""").strip()
COMPOSED = f"{RULES} {{text}}"
MESSAGES = [{"role": "system", "content": RULES}, {"role": "user", "content": "Shorten {text}"}]
BY_KIND = {"short": "Cut {text}", "long": "Retell {text}"}
BUILT = os.environ["PROMPT"]
'''


def dumped(kind, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", kind], "kwargs": fields}


def dumped_message(kind, template):
    return dumped(
        f"{kind}MessagePromptTemplate", prompt=dumped("PromptTemplate", template=template)
    )


@pytest.mark.parametrize(
    "data",
    [
        LIST,
        {"messages": LIST, "description": "A prompt that makes reports shorter"},
        {"prompt": LIST},
        {"summariser": {"messages": LIST}},
        {"system": "Be brief.", "user": "Shorten {{text}}"},
        {"systemPrompt": "Be brief.", "user_prompt_template": "Shorten {text}"},
        {"system_message": "Be brief.", "template": "Shorten {text}"},
        {"system": "Be brief.", "summarise": "Shorten {text}"},
        {"system": "Be brief.", "messages": LIST[1:]},
        {"system": [{"type": "text", "text": "Be brief."}], "messages": LIST[1:]},
        {"template": "system:\nBe brief.\nuser:\nShorten {{text}}"},
        [["system", "Be brief."], ["human", "Shorten {text}"]],
        [{"system": "Be brief."}, {"user": "Shorten {text}"}],
        [{"type": "system", "content": "Be brief."}, {"Role": "User", "Content": "Shorten ${t}"}],
        [LIST[0], {"role": "user", "content": [{"type": "text", "text": "Shorten {text}"}]}],
        dumped(
            "ChatPromptTemplate",
            messages=[
                dumped_message("System", "Be brief."),
                dumped_message("Human", "Shorten {text}"),
            ],
        ),
    ],
)
@pytest.mark.parametrize("name", ["p.json", "p.yaml"])
def test_chat_shapes(prompts, name, data):
    assert prompts.messages({name: json.dumps(data)}) == CHAT


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("p.json", '{"name": "s", "prompt": "Cut {{ text }}"}', "Cut DOC"),
        ("p.json", '{"prompt": ["Cut", "{text}"]}', "Cut\nDOC"),
        ("p.yaml", "description: Makes long reports much shorter\nany: Cut {text}", "Cut DOC"),
        ("p.yaml", "template: |\n  Cut {% if text %}{{ text }}{% endif %}\n", "Cut DOC"),
        ("p.yaml", "template: '{{text}} {body}'\ntemplate_format: f-string", "{text} DOC"),
        ("p.yaml", "template: '{n} {body}'\npartial_variables: {n: 3}", "3 DOC"),
        ("p.yaml", "---\nmodel: m\n---\nCut {{text}}\n", "Cut DOC"),
        ("p.yaml", "- role: user\n  content: |\n    user:\n    {text}\n", "user:\nDOC"),
        ("p.toml", '[summary]\nprompt = "Cut {text}"', "Cut DOC"),
        ("p.prompt.yml", "messages: [{role: user, content: '{%a%} {b} {{c}}'}]", "{%a%} {b} DOC"),
        (
            "p.yaml",
            "prefix: Cut.\nexample_prompt: {template: '{a} > {b}'}\nexamples: [{a: long, b: short}]"
            "\nsuffix: '{text} >'",
            "Cut.\n\nlong > short\n\nDOC >",
        ),
        ("p.py", "LIMIT = 3\nNAME = 'a'\nPROMPT = 'Cut {text}'", "Cut DOC"),
    ],
)
def test_single_templates(prompts, name, content, expected):
    assert prompts.text({name: content}) == expected


@pytest.mark.parametrize("selector", ["", "#PROMPT"])
def test_a_python_dict_is_read_as_a_data_file_is(prompts, selector):
    module = {"p.py": "PROMPT = {'model': 'small', 'template': ['Be brief.', '{text}']}"}
    assert prompts.messages(module, selector) == [("user", "Be brief.\nDOC")]
    assert prompts.load(module, selector).model.name == "small"


def test_a_system_message_alone_is_followed_by_the_document(prompts):
    expected = [("system", "Be brief."), ("user", "DOC")]
    assert prompts.messages({"p.yml": "system: Be brief."}) == expected


@pytest.mark.parametrize(
    ("selector", "model", "last"),
    [
        ("#templates.generic", "small", "Shorten DOC"),
        ("#templates.legal", "large", "Digest DOC"),
        ("#templates.v1.2", "small", "Cut DOC"),
        ("#variants.terse", "small", "Trim DOC"),
        ("#variants[0].template", "small", "Trim DOC"),
        ("#variants", "small", "Trim DOC"),
    ],
)
def test_a_selector_picks_one_prompt_with_the_settings_around_it(prompts, selector, model, last):
    assert prompts.load({"p.yml": LIBRARY}, selector).model.name == model
    assert prompts.messages({"p.yml": LIBRARY}, selector)[-1] == ("user", last)


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("#JOINED", [("user", "Shorten this: DOC")]),
        ("#INDENTED", [("user", "Shorten this:\n  DOC")]),
        ("#COMPOSED", [("user", "Be brief. DOC")]),
        ("#RULES", [("system", "Be brief."), ("user", "DOC")]),
        ("#MESSAGES", CHAT),
        ("#BY_KIND.long", [("user", "Retell DOC")]),
    ],
)
def test_python_constants_are_read_and_never_run(prompts, selector, expected):
    assert prompts.messages({"p.py": MODULE}, selector) == expected
    assert (prompts.root / "p.py").exists()


@pytest.mark.parametrize(
    ("name", "content", "selector", "expected"),
    [
        (
            "p.yml",
            LIBRARY,
            "",
            "p.yml: holds several prompts; name one of #templates.generic, #templates.legal,"
            " #templates.v1.2, #variants.0, as in p.yml#templates.generic",
        ),
        ("p.yml", LIBRARY, "#templates", "holds several prompts at #templates; name one of #temp"),
        ("p.yml", LIBRARY, "#generic", "has nothing at #generic; name one of #templates.generic"),
        ("p.yml", "template: A {a}\nprompt: B {b}", "", "name one of #template, #prompt"),
        ("p.yml", "title: Name {a}\nbrief: Cut {a}", "", "name one of #title, #brief"),
        ("p.yml", "system: A\nmap: B {b}\nfold: C {c}", "", "name one of #map, #fold"),
        ("p.yml", "model: m\ncount: 3", "", "p.yml: holds no prompt text"),
        ("p.yml", "count: 3", "#count", "holds no prompt text at #count"),
        ("p.yml", "", "", "p.yml: holds no prompt text"),
        ("p.yml", "- {role: narrator, content: a}", "", "message 1 has the role 'narrator'"),
        ("p.yml", "- {role: user, content: a}\n- {content: b}", "", "message 2 has no role"),
        ("p.yml", "- {role: user, contnet: a}", "", "message 1 has no `content`"),
        ("p.yml", "- role: user\n  content: {text}", "", "quote text that starts with a brace"),
        ("p.yml", "system: Be brief.\nuser: {text}", "", "quote text that starts with a brace"),
        ("p.yml", "- {role: user, content: [{type: image_url}]}", "", "only text can be tested"),
        ("p.json", '{"prompt":\n"a" "b"}', "", "p.json:2: "),
        ("p.py", MODULE, "", "name one of #JOINED, #INDENTED, #COMPOSED, #MESSAGES"),
        ("p.py", MODULE, "#BY_KIND", "name one of #BY_KIND.short, #BY_KIND.long"),
        ("p.py", MODULE, "#JOIND", "did you mean 'JOINED'?"),
        ("p.py", MODULE, "#BUILT", "never run"),
    ],
)
def test_errors_name_the_choices(prompts, name, content, selector, expected):
    assert expected in prompts.error({name: content}, selector=selector)


@pytest.mark.parametrize(
    ("content", "selector"),
    [
        ("[{id: 1, template: 'No {text}'}, {id: 2, template: 'Yes {text}'}]", "#1"),
        ("{a: {b: 'No {text}'}, a.b: 'Yes {text}'}", "#a.b"),
    ],
)
def test_a_selector_means_a_position_before_a_name_and_a_whole_key_first(
    prompts, content, selector
):
    assert prompts.text({"p.yml": content}, selector=selector) == "Yes DOC"


def test_front_matter_alone_may_hold_the_messages(prompts):
    content = "---\nsystem: Be brief.\nuser: Shorten {text}\n---\n"
    assert prompts.messages(content) == [("system", "Be brief."), ("user", "Shorten DOC")]
