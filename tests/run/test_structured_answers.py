import json

import pytest

from tests.support.provider import completion
from tests.support.suites import (
    BUYER,
    CONFIG,
    HARMLESS,
    PRICE,
    PROMPT,
    evaluate,
    files,
    fixture,
    invoke,
    rows,
    statuses,
)

TAGGED = f"{CONFIG}answer: {{tag: summary}}\n"
BOTH = "Halden pays $1.8 billion."
SCHEMA = {"type": "object", "properties": {"buyer": {"type": "string"}}}
FUNCTION = {"name": "record", "description": "Saves it.", "parameters": SCHEMA}
SENT = [{"type": "function", "function": FUNCTION}]
FORCED = {"type": "function", "function": {"name": "record"}}
ANTHROPIC = {"name": "record", "description": "Saves it.", "input_schema": SCHEMA}


def answering(provider, base, head):
    provider.respond = lambda request: head if "polite" in request.text else base


def changes(done):
    return [change["message"] for change in done.report["suites"][0]["changes"]]


@pytest.mark.parametrize("head_config", [TAGGED, CONFIG, f"{CONFIG}answer: {{tag: notes}}\n"])
def test_a_fact_that_moves_to_the_notes_is_lost(repo, provider, head_config):
    repo.commit(files(TAGGED, BUYER, PRICE))
    repo.write({"prompt.md": HARMLESS, "mustkeep.yml": head_config})
    head = f"<notes>{BOTH} Maersk?</notes><summary>Halden pays $7.</summary>"
    answering(provider, f"<summary>{BOTH}</summary>", head)
    done = evaluate(repo)
    assert done.returncode == 1
    assert statuses(done.report) == {("harbour", "price"): "lost"}
    assert len(changes(done)) == (head_config != TAGGED)
    sample = done.report["suites"][0]["documents"][0]["headSamples"][0]
    assert sample["text"] == head
    assert sample["metrics"]["words"] == 3
    assert sample["verdicts"][0]["span"][0] == head.rindex("Halden")
    assert head[slice(*sample["unsupportedValues"][0]["span"])] == "$7"


def test_a_prompt_may_move_its_answer(repo, provider):
    repo.commit(files(TAGGED, BUYER, PRICE))
    config = f"{CONFIG}answer: {{at: $.text}}\nmetrics: {{format: json, maxWords: 4}}\n"
    repo.write({"prompt.md": HARMLESS, "mustkeep.yml": config})
    answering(provider, f"<summary>{BOTH}</summary>", {"text": BOTH, "notes": "Maersk did not."})
    done = evaluate(repo)
    assert done.returncode == 0
    assert statuses(done.report) == {}


def test_a_new_answer_hides_nothing_forbidden(repo, provider):
    repo.commit(files(CONFIG, BUYER))
    repo.write({"prompt.md": HARMLESS, "mustkeep.yml": TAGGED})
    answering(provider, BOTH, f"Maersk <summary>{BOTH}</summary>")
    assert statuses(evaluate(repo).report) == {("harbour", "invented bidder"): "lost"}


@pytest.mark.parametrize("is_struck", [False, True])
def test_a_suites_fact_is_protected_and_its_flood_is_one_line(repo, provider, is_struck):
    config = f"{CONFIG}mustNotContain: [As an AI]\nsuites: [{{mustKeep: [Halden]}}]\n"
    documents = {f"fixtures/{name}.json": {"text": f"{BOTH} {name}"} for name in "abcd"}
    repo.commit({"mustkeep.yml": config, "prompt.md": PROMPT, **documents})
    head_config = f"{CONFIG}mustKeep: [Halden]\n" if is_struck else config
    repo.write({"prompt.md": HARMLESS, "mustkeep.yml": head_config})
    answering(provider, BOTH, f"As an AI, I see that {BOTH}")
    comment = repo.root.parent / "comment.md"
    done = evaluate(repo, "--markdown", comment)
    assert done.returncode == 1
    assert len(statuses(done.report)) == 4
    assert len(rows(done.report)) == 8
    assert len(changes(done)) == is_struck
    assert comment.read_text().partition("<details>")[0].count("🔴") == 1
    [line] = [line for line in done.stdout.splitlines() if line.startswith("lost")]
    assert "4 documents" in line


def test_check_and_lint_follow_the_suite(repo):
    config = f"{TAGGED}summaryLanguage: de\nmustKeep: [Quelle]\n"
    repo.commit(files(config, PRICE, "Hafen", {"value": "March 31"}))
    summary = "Der Hafen kostet am 31. März 1,8 Mrd. USD. Quelle: Rat."
    repo.write({"good.txt": f"<summary>{summary}</summary>", "bare.txt": summary})
    assert invoke(repo, "lint").returncode == 0
    good = invoke(repo, "check", "fixtures/harbour.json", "good.txt")
    assert "passes on 5 of 5" in good.stdout
    bare = invoke(repo, "check", "fixtures/harbour.json", "bare.txt")
    assert bare.returncode == 1
    assert bare.stdout.count("the reply has no <summary>") == 4
    repo.write({"fixtures/harbour.json": fixture({"value": "$1.9bn"})})
    assert "its document does not hold" in invoke(repo, "lint").stdout


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("answer: summary", "must be {tag: NAME} or {at: JSONPATH}"),
        ("answer: {tag: a, at: $.a}", "must be {tag: NAME} or {at: JSONPATH}"),
        ("answer: {tag: two words}", "the name of a tag"),
        ("answer: {at: summary}", "starts with $"),
        ("answer: {tag: }", "must be {tag: NAME}"),
        ("mustKeep: [a]\nmustNotContain: [a]", "duplicate label"),
        ("mustNotContain: [{pattern: '\\w'}]", "cannot pass"),
    ],
)
def test_a_mistake_in_the_config_is_named(repo, keys, words):
    repo.commit(files(f"{CONFIG}{keys}\n"))
    done = invoke(repo, "lint")
    [line] = [line for line in (done.stdout + done.stderr).splitlines() if words in line]
    assert "mustkeep.yml:" in line


@pytest.mark.parametrize(
    ("head", "language"),
    [
        ("Northwind 将收购 Contoso。", "Chinese"),
        ("Northwind wird Contoso im Frühjahr kaufen.", "German"),
        ({"résumé": "Northwind is going to buy Contoso in the spring."}, None),
        ("Northwind, Contoso", None),
    ],
)
def test_a_change_of_language_is_in_the_headline(repo, provider, head, language):
    text = "Northwind will buy Contoso."
    repo.commit(files() | {"fixtures/harbour.json": fixture("Northwind", "Contoso", text=text)})
    repo.write({"prompt.md": HARMLESS})
    answering(provider, text, head)
    done = evaluate(repo)
    news = done.stdout.splitlines()[0].partition("change language, ")[2]
    assert done.returncode == bool(language)
    assert news == (f"from English to {language}" if language else "")


def call(arguments, content=None):
    function = {"name": "record", "arguments": json.dumps(arguments)}
    return completion(content, finish="tool_calls", tool_calls=[{"function": function}])


def test_a_tool_call_is_graded_on_its_arguments(repo, provider):
    header = f"---\ntools: {json.dumps(SENT)}\ntool_choice: required\n---\n"
    repo.commit(files(CONFIG, {**BUYER, "at": "$.buyer"}) | {"prompt.md": header + PROMPT})
    repo.write({"prompt.md": header.replace("Saves it.", "Guess.") + PROMPT})
    provider.respond = lambda request: (
        call({"buyer": "Norrvik", "seller": "Halden"}, "Halden, I think.")
        if "Guess." in str(request.body["tools"])
        else call({"buyer": "Halden"})
    )
    done = evaluate(repo)
    assert statuses(done.report) == {("harbour", "buyer"): "lost"}
    assert {request.body["tool_choice"] for request in provider.requests} == {"required"}


def shown(repo, prompt, text):
    config = CONFIG.replace("prompt.md", prompt)
    repo.commit(files(config) | {prompt.partition("#")[0]: text})
    return json.loads(invoke(repo, "show", "--json").stdout)["requests"][0]


@pytest.mark.parametrize(
    ("header", "choice"),
    [
        ({"tools": SENT, "tool_choice": FORCED}, FORCED),
        ({"tools": [{"type": "function", **FUNCTION}], "toolChoice": "auto"}, "auto"),
        ({"tools": [ANTHROPIC], "tool_choice": {"type": "tool", "name": "record"}}, FORCED),
        ({"config": {"tools": [ANTHROPIC], "tool_choice": {"type": "any"}}}, "required"),
        ({"functions": [FUNCTION], "function_call": {"name": "record"}}, FORCED),
        ({"tools": [{"functionDeclarations": [FUNCTION]}]}, None),
        ({"tools": [*SENT, {"type": "web_search"}], "tool_choice": "search"}, None),
        ({"tools": [*SENT, {"name": "odd", "parameters": {"q": "Query"}}]}, None),
    ],
)
def test_tools_are_read_in_each_providers_form(repo, header, choice):
    request = shown(repo, "p.md", f"---\n{json.dumps(header)}\n---\n{PROMPT}")
    assert request["parameters"]["tools"] == SENT
    assert request["parameters"].get("tool_choice") == choice


PYTHON = """
TOOLS = %s
def summarise(document):
    return client.chat.completions.create(
        messages=[{"role": "user", "content": f"Summarise this document: {document}"}],
        tools=TOOLS, tool_choice="required",
    )
"""
TYPESCRIPT = """
const tool = %s as const;
export function summarise(document: string) {
  return client.messages.create({
    messages: [{ role: "user", content: `Summarise this document: ${document}` }],
    tools: [tool], tool_choice: { type: "any" },
  });
}
"""


@pytest.mark.parametrize(
    ("path", "source", "tools", "choice"),
    [
        ("a.py", PYTHON % SENT, SENT, "required"),
        ("a.ts", TYPESCRIPT % json.dumps(ANTHROPIC), [ANTHROPIC], {"type": "any"}),
    ],
)
def test_literal_tools_in_code_are_sent(repo, path, source, tools, choice):
    body = shown(repo, f"{path}#summarise", source)["body"]
    assert (body["tools"], body["tool_choice"]) == (tools, choice)


def test_tools_that_code_builds_are_said_to_be_left_out(repo):
    request = shown(repo, "a.py#summarise", PYTHON % "[as_tool(Summary)]")
    assert request["parameters"] == {}
    assert "is sent without 'tools' and 'tool_choice'" in str(request["warnings"])
