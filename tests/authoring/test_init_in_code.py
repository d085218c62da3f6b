"""What `init` makes of applications: which prompt, which branch, and which values."""

# ruff: noqa: E501

import json

import pytest
import yaml

from tests.support import suites
from tests.support.suites import evaluate, invoke

CALL = """\
export async function recap(topic: string, minutes: string, limit: number) {
  const rules = `You are a note-taker. Summarise meetings in ${limit} sentences.`;
  return openai.chat.completions.create({
    model: "test-model",
    messages: [
      { role: "system", content: rules },
      { role: "user", content: `Minutes:\\n${minutes}\\n\\nThey are about ${topic}.` },
    ],
  });
}
"""
APART = """\
RHYME_PROMPT = "You are a poet's assistant. Make a limerick of {text}"
BRIEF_SYSTEM = "You are a news editor. Summarise what you are sent."
BRIEF_USER = "Title: {title}\\n\\nHere it is:\\n{story}"
"""
TOOL = """\
export function setup(agent) {
  agent.register({
    description: "Summarise the provided document, and give the main points.",
    examples: [{ prompt: "Summarise the following file for me", call: "{}" }],
  });
}
"""
TASKS = """\
function instructions(task) {
  if (task === "digest") return "Summarise the following text in three sentences.";
  else if (task === "french") return "Translate the following text into French, word for word.";
}
export function run(task, text) {
  const messages = [{role: "system", content: instructions(task)}, {role: "user", content: text}];
  return openai.chat.completions.create({model: "test-model", messages});
}
"""
OVERRIDDEN = """\
def summarise(text, custom):
    if custom:
        prompt = f"{custom} Be brief."
    else:
        prompt = "You are an editor. Summarise the following text for a busy reader."
    return client.create(messages=[{"role": "user", "content": f"{prompt}\\n{text}"}])
"""
SENDER = """\
{start}

def summarise(client, text):
    return client.chat.completions.create(model="gpt-5.4-mini", temperature=0.2, messages=[
        {{"role": "system", "content": "You work for Norvik."}},
        {{"role": "user", "content": {content}}},
    ])
"""
ORDER = "Summarise the following article in three sentences."


def init(repo, files, *args):
    repo.write(files)
    done = invoke(repo, "init", *args or ("--model", "test-model"))
    assert done.returncode == 0, done.stderr
    assert "not protected" not in done.stdout.lower()
    return done.stdout, yaml.safe_load((repo.root / "mustkeep.yml").read_text())["suites"]


def request(repo):
    [shown] = json.loads(invoke(repo, "show", "--json").stdout)["requests"]
    return shown


def sent(repo):
    """Each message, up to the start of the example document."""
    messages = request(repo)["messages"]
    return [(one["role"], one["content"].partition("Orchard")[0]) for one in messages]


def test_the_whole_request_is_taken_with_its_callers_values(repo):
    caller = 'import { recap } from "./recap";\nrecap("the budget", notes, 4);'
    init(repo, {"src/recap.ts": CALL, "src/recap.test.ts": CALL, "src/main.ts": caller})
    assert sent(repo) == [
        ("system", "You are a note-taker. Summarise meetings in 4 sentences."),
        ("user", "Minutes:\n"),
    ]
    assert request(repo)["messages"][1]["content"].endswith("They are about the budget.")


@pytest.mark.parametrize(
    ("code", "audience"),
    [
        ('ask(open("summary.txt").read(), audience="the board")', "the board"),
        ("", "a general reader"),
    ],
)
def test_a_templates_variable_is_never_left_as_todo(repo, code, audience):
    init(repo, {"summary.txt": "Summarise this for {audience}: {text}", "app.py": code})
    assert sent(repo) == [("user", f"Summarise this for {audience}: ")]


def test_a_conditions_value_is_never_printed(repo):
    code = f"""\
def summarise(text, user):
    language = user.language if user else None
    rules = "{ORDER}"
    if language:
        rules += f" Write in {{language}}."
    return ask(messages=[{{"role": "system", "content": rules}}, {{"role": "user", "content": text}}])
"""
    init(repo, {"app.py": code})
    assert sent(repo)[0] == ("system", ORDER)


def test_the_document_goes_into_the_corpus(repo):
    prompt = (
        "Summarise the findings.\nSo far:\n{chat_history}\nQuery: {query}\nRead:\n{corpus}\nGo."
    )
    _, [suite] = init(repo, {"prompts/summary.txt": prompt})
    assert suite["documentVar"] == "corpus"


@pytest.mark.parametrize("hole", ["topic", "text_length", "reader"])
def test_the_document_never_goes_into_a_setting(repo, hole):
    prompt = f"You are an editor. Summarise with {{{hole}}} in mind."
    _, [suite] = init(repo, {"app.py": f'def prompt({hole}):\n    return f"{prompt}"\n'})
    assert suite["documentVar"] == "none"


def test_prompts_that_are_kept_apart_are_composed(repo):
    _, [suite] = init(repo, {"texts.py": APART})
    assert suite["prompt"] == [{"system": "texts.py#BRIEF_SYSTEM"}, {"user": "texts.py#BRIEF_USER"}]


@pytest.mark.parametrize(
    "files",
    [
        {"app.js": TASKS},
        {"app.js": TASKS.replace("else if", "if").replace('task === "french"', "true")},
        {"app.py": OVERRIDDEN.replace("You are an editor. ", "")},
        {
            "prompts/task.jinja": '{% if task == "french" %}Translate the following text at length.'
            '{% elif task == "digest" %}Summarise the following text.{% endif %}\n{{ text }}'
        },
    ],
)
def test_the_branch_that_summarises_is_sent(repo, files):
    init(repo, files)
    assert sent(repo)[0][1].startswith("Summarise the following text")


@pytest.mark.parametrize(
    ("files", "start", "content"),
    [
        ({"texts.py": f'BRIEF = "{ORDER} {{text}}"'}, "from texts import BRIEF", "BRIEF"),
        ({"p.yml": f"brief: {ORDER} {{text}}\nx: 1"}, 'P = load("p.yml")', 'P["brief"]'),
        ({"prompts/brief.txt": f"{ORDER} {{text}}"}, "", 'open("prompts/brief.txt").read()'),
        (
            {"prompts/brief.txt": f"{ORDER} {{text}}"},
            'with open("prompts/brief.txt") as file:\n    PROMPT = file.read()',
            "PROMPT",
        ),
        ({".env.example": f"SUMMARY_PROMPT={ORDER} {{text}}"}, "", 'os.environ["SUMMARY_PROMPT"]'),
    ],
)
def test_the_call_brings_its_roles_settings_and_cut(repo, files, start, content):
    code = SENDER.format(start=start, content=f"{content}.format(text=text[:600])")
    _, [suite] = init(repo, {**files, "app.py": code}, "--model", "gpt-5.4-mini")
    assert sent(repo) == [("system", "You work for Norvik."), ("user", f"{ORDER} ")]
    assert request(repo)["parameters"] == {"temperature": 0.2}
    assert "text[:600]" in suite.get("documentVar", "text[:600]")
    assert "model" not in yaml.safe_load((repo.root / "mustkeep.yml").read_text())


KEPT_IN = {
    "i18n/en/app.php": f"<?php\nreturn ['button' => 'Summarise the following text', 'summaryPrompt' => '{ORDER}'];",
    "locales/en.json": json.dumps({"hint": "Summarise the following text", "summaryPrompt": ORDER}),
    "res/values/strings.xml": f'<resources><string name="summaryPrompt">{ORDER}</string></resources>',
    ".env.example": f'PORT=1\nSUMMARY_PROMPT="{ORDER}"\n',
    "db/migrations/1.sql": f"INSERT INTO settings VALUES ('summaryPrompt', '{ORDER}');",
    "prompts/all.tmpl": f'{{{{define "poem"}}}}Rhyme.{{{{end}}}}\n{{{{define "brief"}}}}{ORDER}{{{{end}}}}',
}  # fmt: skip


@pytest.mark.parametrize("path", KEPT_IN)
def test_a_prompt_is_found_wherever_it_is_kept(repo, path):
    german = {"locales/de.json": {"summaryPrompt": "Fasse den folgenden Text kurz zusammen."}}
    _, [suite] = init(repo, {path: KEPT_IN[path], **(german if "locales" in path else {})})
    assert suite["prompt"].startswith(f"{path}#")
    assert sent(repo) == [("system", ORDER), ("user", "")]


@pytest.mark.parametrize("path", KEPT_IN)
def test_its_edit_is_noted_where_no_suite_reads_it(harbour, path):
    harbour.commit({path: KEPT_IN[path]})
    harbour.write({path: KEPT_IN[path].replace("three sentences", "one line")})
    assert [place["path"] for place in evaluate(harbour).report["unguarded"]] == [path]


@pytest.mark.parametrize(
    "other",
    [
        {"tools/summarise.js": TOOL},
        {"summary.py": 'class Summary:\n    NAMES_PROMPT = "You are an expert. Name who speaks."'},
        {"prompts.py": f'OLD_SUMMARY_PROMPT = "{ORDER}"'},
        {
            "shots.py": f'EXAMPLES = [{{"role": "user", "content": "{ORDER} Rain fell."}}]\nuse(EXAMPLES)'
        },
        {"prompts/title.txt": "Write a short title that summarises the following text: {text}"},
    ],
)
def test_what_is_unused_or_no_summariser_is_no_suite(repo, other):
    _, found = init(repo, {"src/recap.ts": CALL, **other})
    assert [suite["prompt"] for suite in found] == ["src/recap.ts#recap"]


@pytest.mark.parametrize(
    "files",
    [
        {
            "bundle.js": 'var prompt="Summarise the following text";' * 5000,
            "a.py": "prompt = ((( '",
        },
        {"prompts/french.txt": "Translate the following summary into French: {text}"},
    ],
)
def test_where_none_is_found_it_says_so_and_writes_nothing(repo, files):
    repo.commit(files)
    assert "No prompt that asks for a summary was found" in invoke(repo, "init").stdout
    assert repo.git("status", "--short") == ""


def test_the_search_stops_after_a_fixed_amount_of_work(repo, monkeypatch):
    monkeypatch.setattr("grader.code.search._MOST_WORK", 1)
    assert len(init(repo, {"one.ts": CALL, "two.ts": CALL.replace("meetings", "talks")})[1]) == 1


LOGGED = [
    {"role": "system", "content": "You are a note-taker. Summarise meetings in 7 sentences."},
    {"role": "user", "content": f"Minutes:\n{suites.DOCUMENT}\n\nThey are about ports."},
]
BLOCKS = [{"role": "user", "content": [{"text": LOGGED[1]["content"]}]}]
SYSTEM = LOGGED[0]["content"]
BODIES = {
    "chat": {"model": "m", "messages": LOGGED},
    "responses": {"model": "m", "instructions": SYSTEM, "input": LOGGED[1]["content"]},
    "anthropic": {"model": "m", "system": SYSTEM, "messages": LOGGED[1:]},
    "gemini": {
        "systemInstruction": {"parts": [{"text": SYSTEM}]},
        "contents": [{"role": "user", "parts": BLOCKS[0]["content"]}],
    },
    "ollama": {"model": "m", "messages": LOGGED, "options": {"temperature": 0.5}},
    "bedrock": {"modelId": "m", "system": [{"text": SYSTEM}], "messages": BLOCKS},
}
FILES = {
    "texts/a": "You are a note-taker. Summarise meetings in {n} sentences.\n",
    "texts/b.html": "Minutes:\n{x}\n\nThey are about {y}.\n",
    "samples/harbour.txt": suites.DOCUMENT,
}


@pytest.mark.parametrize("api", BODIES)
def test_a_logged_request_gives_the_prompt_roles_values_and_api(repo, api):
    log = {"headers": {"authorization": "Bearer sk-secret"}, "body": BODIES[api]}
    flags = ["--model", "m"] if api == "gemini" else []
    said, _ = init(repo, {**FILES, "log.json": log}, "samples", "--request", "log.json", *flags)
    config = (repo.root / "mustkeep.yml").read_text()
    assert "equals the log" in said
    assert request(repo)["messages"] == LOGGED
    assert (request(repo)["api"], request(repo)["model"]) == (api, "m")
    assert "Halden" not in config
    assert "sk-" not in config


def test_a_logged_request_chooses_the_branch_and_the_call(repo):
    order = "Translate the following text into French, word for word."
    body = {"model": "test-model", "messages": [{"role": "system", "content": order}, LOGGED[1]]}
    repo.write({"app.js": TASKS, "log.json": body})
    said = invoke(repo, "init", "--request", "log.json").stdout
    assert sent(repo) == [("system", order), ("user", "")]
    assert "Its request does not ask for a summary" in said


def test_a_private_value_of_the_log_stays_out_of_the_config(repo):
    user = {"role": "user", "content": LOGGED[1]["content"].replace("ports", "kim@example.com")}
    log = {"model": "test-model", "messages": [LOGGED[0], user]}
    _, [suite] = init(repo, {"recap.ts": CALL, "log.json": log}, "--request", "log.json")
    assert suite["vars"] == {"limit": "7", "topic": "the main points"}


def test_a_log_that_differs_from_the_rendering_is_told(repo):
    system = {"role": "system", "content": f"{SYSTEM}\nToday is a Monday."}
    repo.write({"recap.ts": CALL, "log.json": {"model": "m", "messages": [system, LOGGED[1]]}})
    assert "-Today is a Monday." in invoke(repo, "init", "--request", "log.json").stdout


@pytest.mark.parametrize(
    ("log", "cause"),
    [("{", "invalid JSON"), ("{}", "is no request"), (BODIES["chat"], "it is in no file here")],
)
def test_a_log_that_leads_nowhere_writes_nothing(repo, log, cause):
    repo.commit({"log.json": log})
    assert cause in invoke(repo, "init", "--request", "log.json").stderr
    assert repo.git("status", "--short") == ""
