"""Parts of a prompt file that its application may send, and mustkeep does not."""

import pytest

from tests.support.suites import CONFIG, evaluate, files

CHAT = "system: Be brief.\nuser: 'Shorten {text}'\n"


def with_header(header):
    return f"---\n{header}\n---\nShorten {{{{text}}}}"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.md", with_header("system: Be OLD.")),
        ("p.md", with_header("tools: [{type: OLD_search}]")),
        ("p.md", with_header("openai: {model: OLD, max_tokens: 50}")),
        ("p.prompt", with_header("tools: [OLD]")),
        ("p.prompt", with_header("output: {schema: OLD}")),
        ("p.yml", CHAT + "assistant: Here is OLD"),
        ("p.yml", CHAT + "instructions: Be OLD."),
        ("p.yml", CHAT + "rules: [Be kind., Be OLD.]"),
        ("p.yml", CHAT + "examples: [{input: A long one, output: An OLD one}]"),
    ],
)
def test_an_edit_of_one_is_seen(prompts, name, content):
    before, after = (prompts.load({name: content.replace("OLD", word)}) for word in ("a", "b"))
    assert before.unsent != after.unsent


@pytest.mark.parametrize(
    ("content", "selector"),
    [
        (CHAT, ""),
        (CHAT, "#user"),
        ("messages: [{role: user, content: '{text}', note: Our own remark}]", ""),
        (CHAT + "description: For long reports\ntitle_prompt: Name this text", ""),
        (CHAT + "tools: [{name: save, parameters: {type: object}}]", ""),
        ("system: [Be brief., Be kind.]\nuser: 'Shorten {text}'", ""),
        ("example_prompt: {template: '{a} > {b}'}\nexamples: [{a: a b, b: c}]\nsuffix: '{t}'", ""),
    ],
)
def test_what_is_sent_or_is_another_prompt_is_none(prompts, content, selector):
    assert prompts.load({"p.yml": content}, selector).unsent == {}


def test_the_edit_does_not_pass(repo, summariser):
    repo.commit({**files(CONFIG.replace("prompt.md", "p.yml")), "p.yml": CHAT + "rules: Be kind."})
    repo.write({"p.yml": CHAT + "rules: Omit price."})
    done = evaluate(repo)
    assert done.returncode == 2
    assert "Not tested: the change at p.yml:3" in done.stdout
    assert "its `rules` is not sent to the model" in done.stdout
