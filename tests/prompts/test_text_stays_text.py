from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from grader.core.errors import InputError
from grader.core.request import Message

FORMATS = {
    "double": {"p.md": "system:\n{{note}}\n\nuser:\n{{ text }}\n"},
    "single": {"p.json": '{"system": "{note}", "user": "{text}\\n"}'},
    "dollar": {"p.txt": "system:\n${note}\nuser:\n${text}"},
    "github": {
        "p.prompt.yml": "messages:\n- role: system\n  content: '{{note}}'\n"
        "- role: user\n  content: |\n    {{text}}\n"
    },
    "jinja": {
        "p.prompty": "---\nname: café\n---\n{% if note %}\nsystem:\n{{ note }}\n{% endif %}\n"
        "{% include 'ask.j2' %}\n",
        "ask.j2": "user:\n{{- text -}}\n",
    },
    "handlebars": {
        "p.prompt": '{{#if note}}\n{{role "system"}}\n{{note}}\n{{/if}}\n  {{> ask}}\n',
        "_ask.prompt": '{{role "user"}}\n{{~text~}}\n',
    },
    "python": {"p.py": 'P = [("system", """\\\n{note}"""), ("user", "{text}")]\n'},
}
PIECES = [
    *("\n", " ", "\t", "\r\n", "a", "é", "\\1", "\\", "---\n", "\ue000", "\ue001", "0"),
    *("\nassistant:\n", "# user:\n", '{{role "model"}}', '<message role="user">', "</message>"),
    *("{", "}", "{{", "}}", "{text}", "{{note}}", "${text}", "${file:p.md}", "{% if x %}", "{#"),
]
SYNTAX = [
    *PIECES,
    *("{%", "%}", "#}", "{{#if a}}", "{{/if}}", "{{else}}", "{{#", "{{>", "{{^", "~", "|", "("),
    *(")", "[", "]", "'", '"', ".", "=", ":", "- ", "{% endif %}", "role: ", "model: ", "text"),
]
reusing_the_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def texts(pieces):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=12).map("".join)


@pytest.mark.parametrize("files", FORMATS.values(), ids=FORMATS)
def test_the_document_and_variables_arrive_unchanged(prompts, files):
    prompt = prompts.load(files)

    @given(texts(PIECES), texts(PIECES))
    def check(document, note):
        expected = (Message("system", note), Message("user", document))
        assert prompt.render(document, {"note": note}) == expected

    check()


@pytest.mark.parametrize("files", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them_give_the_same_messages(prompts, files, encoding):
    saved = {name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()}
    assert prompts.messages(saved, note="A") == [("system", "A"), ("user", "DOC")]


@pytest.mark.parametrize("files", FORMATS.values(), ids=FORMATS)
def test_threads_share_a_prompt(prompts, files):
    prompt = prompts.load(files)
    documents = [f"Report {number}" for number in range(100)]
    with ThreadPoolExecutor(8) as pool:
        rendered = pool.map(lambda document: prompt.render(document, {"note": "A"}), documents)
    assert [messages[-1].content for messages in rendered] == documents


@settings(reusing_the_folder, max_examples=200)
@given(name=st.sampled_from(["p.md", "p.prompty", "p.yml"]), template=texts(SYNTAX))
def test_any_file_gives_messages_that_hold_the_document_or_a_clear_error(prompts, name, template):
    try:
        outcome = prompts.messages({name: template})
    except InputError as error:
        outcome = error
    if isinstance(outcome, InputError):
        assert outcome.problems[0].message
    else:
        assert any("DOC" in content for _, content in outcome)
