"""Files read by their own library's rules. `benchmarks.formats` runs the libraries themselves."""

import json

import pytest

V1, V2 = "---\nmodel: {api: chat}\n---\n", "---\nmodel: {id: m}\n---\n"
SYSTEM, USER = '<message role="system">A</message>', '<message role="user">{{$input}}</message>'
CHAT = [("system", "A"), ("user", "DOC")]


def dumped(kind, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", kind], "kwargs": fields}


def said(kind, text, **fields):
    template = dumped("PromptTemplate", template=text, **{"template_format": "f-string", **fields})
    return dumped(f"{kind}MessagePromptTemplate", prompt=template)


def chat(*messages):
    ask = said("Human", "{text}")
    return {"p.json": json.dumps(dumped("ChatPromptTemplate", messages=[*messages, ask]))}


@pytest.mark.parametrize("header", [V1, V2, ""])
def test_prompty_without_a_role_line_is_a_system_message(prompts, header):
    assert prompts.messages({"p.prompty": header + "Cut {{text}}"}) == [("system", "Cut DOC")]


@pytest.mark.parametrize(
    ("header", "line"),
    [
        (V1, "## Assistant:"),
        (V2, "## Assistant:"),
        (V1, "developer:"),
        (V1, 'user[name="Ann"]:'),
        (V2, "user[1]:"),
        (V2, '<message role="user">a</message>'),
        (V2, "{document}{# no #}"),
    ],
)
def test_what_is_text_to_prompty(prompts, header, line):
    messages = prompts.messages({"p.prompty": header + "A\n" + line + "\n# user:\n{{text}}"})
    assert messages == [("system", "A\n" + line.removesuffix("{# no #}")), ("user", "DOC")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (V2 + 'developer:\nA\nuser[name="Ann"]:\n{{text}}', [("developer", "A"), ("user", "DOC")]),
        (V1 + "A\n{% for role in ['user'] %}\n{{role}}:\n{{text}}{% endfor %}", CHAT),
        ("---\ninputs: [{name: past, kind: thread}]\n---\nA\n{{past}}\nuser:\n{{text}}", CHAT),
        ("---\nmodel: {api: completion}\n---\nsystem:\n{{text}}", [("user", "system:\nDOC")]),
    ],
)
def test_prompty_messages(prompts, content, expected):
    assert prompts.messages({"p.prompty": content}) == expected


@pytest.mark.parametrize(
    "files",
    [
        {"p.yml": '_type: prompt\ntemplate: "user:\\n{text}"'},
        {"p.yml": 'input_variables: [text]\ntemplate: "user:\\n{text}"'},
        {"p.yml": "_type: prompt\ntemplate_path: t.txt", "t.txt": "user:\n{text}"},
        {"p.prompt": "---\nmodel: m\n---\nuser:\n{{text}}"},
        {"p.prompt": "---\nmodel: m\n---\n{{> a}}{{text}}", "_a.prompt": "user:\n"},
        {"p.txt": "user:\n{{$input}}"},
    ],
)
def test_a_role_line_is_text_to_langchain_dotprompt_and_semantic_kernel(prompts, files):
    assert prompts.text(files) == "user:\nDOC"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (said("System", "As {{title}} {{% if a %}}"), "As {title} {% if a %}"),
        (said("System", "In {n}", partial_variables={"n": 3}), "In 3"),
        (said("System", "{a} {{ 1 + 1 }}", template_format="jinja2"), "{a} 2"),
        (dumped("SystemMessage", content="As {a} {{b}}"), "As {a} {{b}}"),
    ],
)
def test_each_langchain_message_has_its_own_format(prompts, message, expected):
    assert prompts.messages(chat(message)) == [("system", expected), ("user", "DOC")]


@pytest.mark.parametrize(
    "files",
    [
        chat(dumped("MessagesPlaceholder", variable_name="past", optional=True)),
        {"p.json": '[["placeholder", "{past}"], ["human", "{text}"]]'},
    ],
)
def test_a_messages_placeholder_takes_the_messages_of_a_variable(prompts, files):
    past = [["human", " {a}\nsystem:\n"], {"role": "assistant", "content": "B"}]
    expected = [("user", " {a}\nsystem:\n"), ("assistant", "B"), ("user", "DOC")]
    assert prompts.messages(files, past=past) == expected
    assert prompts.text(files) == "DOC"
    assert prompts.load(files).warnings == ()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, "the variable 'past' has no value; set it under `vars`"),
        ({"past": "hello"}, "the variable 'past' must be a list of messages"),
        ({"past": [{"content": "a"}]}, "item 1 of 'past' has no role"),
    ],
)
def test_a_required_messages_placeholder_needs_messages(prompts, values, expected):
    files = chat(dumped("MessagesPlaceholder", variable_name="past"))
    assert f"p.json: {expected}" in prompts.error(files, **values)


def test_a_message_with_content_is_no_placeholder(prompts):
    assert prompts.text({"p.yml": "- {role: user, content: '{text}', variable_name: a}"}) == "DOC"


def test_a_few_shot_prompt_reads_its_parts_from_files(prompts):
    files = {
        "p.yml": "_type: few_shot\nprefix_path: a.txt\nsuffix_path: z.txt\n"
        "example_prompt_path: e.json\nexamples: x.yaml",
        "a.txt": "Cut.",
        "z.txt": "{text} >",
        "e.json": '{"template": "{a} > {b}"}',
        "x.yaml": "- {a: long, b: short}",
    }
    assert prompts.text(files) == "Cut.\n\nlong > short\n\nDOC >"
    assert set(prompts.load(files).files) == set(files)


@pytest.mark.parametrize(
    "text",
    [
        f"A\n{USER}",
        SYSTEM + "\n{{$input}}",
        SYSTEM + "<message name='Ann' role = 'user'><text>{{$input}}</text></message>",
        f"<!-- note --><chat_history>{SYSTEM}</chat_history>{USER}",
    ],
)
def test_semantic_kernel_elements(prompts, text):
    assert prompts.messages({"skprompt.txt": text}) == CHAT


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("R&amp;D &#233; &amp;lt; {{$input}}", "R&D é < &amp;"),
        ("<![CDATA[a < <text>]]> {{$input}}", "a < <text> &amp;"),
        ("{{ '{{' }}a{{ \"}}\" }} {title} {{$input}}", "{{a}} {title} &amp;"),
        (f"R&D {USER}", 'R&D <message role="user">&amp;</message>'),
    ],
)
def test_semantic_kernel_text(prompts, text, expected):
    assert prompts.text({"skprompt.txt": text}, document="&amp;") == expected


def test_semantic_kernel_with_handlebars(prompts):
    template = SYSTEM + '{{#message role="user"}}{{input}}{{/message}}'
    data = {"template_format": "handlebars", "input_variables": [{"name": "input"}]}
    assert prompts.messages({"p.yaml": json.dumps({**data, "template": template})}) == CHAT


def test_a_call_of_a_plugin_is_refused(prompts):
    error = prompts.error({"skprompt.txt": "Cut\n{{text.trim $input}}"})
    assert error == "skprompt.txt:2: calls the function 'text.trim'; test it with --target-command"


@pytest.mark.parametrize(
    "declared",
    [
        {"input_variables": [{"name": "n", "default": "3"}, {"name": "input", "default": ""}]},
        {"input": {"parameters": [{"name": "n", "defaultValue": "3"}]}},
    ],
)
def test_skprompt_takes_its_settings_from_the_config_beside_it(prompts, declared):
    config = json.dumps({"execution_settings": {"default": {"max_tokens": 60}}, **declared})
    files = {"a/skprompt.txt": "{{$n}} {{$input}}", "a/config.json": config}
    prompt = prompts.load(files)
    assert (prompt.model.max_tokens) == (60)
    assert (prompt.files) == (tuple(files))
    assert prompts.text(files) == "3 DOC"
    assert prompts.load({"a/b/skprompt.txt": "{{$input}}"}).model.max_tokens is None


def test_a_dollar_tag_in_another_syntax_is_an_example(prompts):
    messages = prompts.messages("system:\nKeep {{$name}}\nuser:\n${text}", document_var="text")
    assert messages == [("system", "Keep {{$name}}"), ("user", "DOC")]


def test_dotprompt_gives_the_text_after_history_to_the_model(prompts):
    messages = prompts.messages({"p.prompt": '{{role "user"}}{{text}}{{history}}Here:'})
    assert messages == [("user", "DOC"), ("assistant", "Here:")]


def test_dotprompt_prints_values_as_javascript_does(prompts):
    files = {"p.prompt": "---\ninput: {default: {a: true, b: [1, 2]}}\n---\n{{a}} {{b}} {{text}}"}
    assert prompts.text(files) == "true 1,2 DOC"
