import pytest
import yaml

from tests.support.suites import invoke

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
STYLES = """\
PROMPTS = {
    "long": "Summarise the text below at length, and leave nothing of it out.",
    "short": "Summarise the text below in one line.",
}
def prompt_version(style):
    return sha256(f"version 2 of {PROMPTS[style]}".encode())
def ask(style, text):
    return client.create(messages=[{"role": "user", "content": f"{PROMPTS[style]}\\n{text}"}])
"""
OVERRIDDEN = """\
def summarise(text, custom):
    if custom:
        prompt = f"{custom} Be brief."
    else:
        prompt = "You are an editor. Summarise the following text for a busy reader."
    return client.create(messages=[{"role": "user", "content": f"{prompt}\\n{text}"}])
"""


def init(repo, files):
    repo.write(files)
    done = invoke(repo, "init", "--model", "test-model")
    return done.stdout, yaml.safe_load((repo.root / "mustkeep.yml").read_text())["suites"]


def sent(repo, provider):
    assert invoke(repo, "run", "--samples", "1").returncode == 0
    return [
        (message["role"], message["content"]) for message in provider.requests[0].body["messages"]
    ]


def test_the_whole_request_is_taken_and_the_next_command_runs(repo, provider):
    said, [suite] = init(repo, {"src/recap.ts": CALL, "src/recap.test.ts": CALL})
    assert suite["documentVar"] == "minutes"
    assert set(suite["vars"]) == {"limit", "topic"}
    assert "rules" not in suite["prompt"]
    assert "The document goes into minutes." in said
    system, user = sent(repo, provider)
    assert system[1].startswith("You are a note-taker.")
    assert user[1].startswith("Minutes:\nOrchard Lane")


def test_prompts_that_are_kept_apart_are_composed_and_others_listed(repo, provider):
    said, [suite] = init(repo, {"texts.py": APART})
    assert suite["prompt"] == [{"system": "texts.py#BRIEF_SYSTEM"}, {"user": "texts.py#BRIEF_USER"}]
    assert "  texts.py#RHYME_PROMPT\n" in said
    assert [role for role, _ in sent(repo, provider)] == ["system", "user"]


@pytest.mark.parametrize("hole", ["topic", "text_length", "reader"])
def test_the_document_never_goes_into_a_setting(repo, provider, hole):
    prompt = f"You are an editor. Summarise with {{{hole}}} in mind."
    _, [suite] = init(repo, {"app.py": f'def prompt({hole}):\n    return f"{prompt}"\n'})
    assert suite["documentVar"] == "none"
    assert list(suite["vars"]) == [hole]
    assert sent(repo, provider)[1][1].startswith("Orchard Lane")


def test_files_that_cannot_be_parsed_are_passed_over(repo):
    bundle = 'var prompt="Summarise the following text";' * 5000
    said, _ = init(repo, {"bundle.js": bundle, "broken.py": "prompt = ((( '"})
    assert "No application loads it yet" in said


@pytest.mark.parametrize(
    "other",
    [
        {"tools/summarise.js": TOOL},
        {"summary.py": 'class Summary:\n    NAMES_PROMPT = "You are an expert. Name who speaks."'},
    ],
)
def test_what_only_stands_near_summaries_is_no_suite(repo, other):
    _, suites = init(repo, {"src/recap.ts": CALL, **other})
    assert [suite["prompt"] for suite in suites] == ["src/recap.ts#recap"]


def test_each_prompt_of_a_table_is_sent_by_a_suite(repo):
    _, suites = init(repo, {"app.py": STYLES})
    assert {suite["prompt"] for suite in suites} == {"app.py#ask", "app.py#PROMPTS.short"}


def test_a_condition_is_guessed_so_that_the_longer_wording_is_sent(repo, provider):
    _, [suite] = init(repo, {"app.py": OVERRIDDEN})
    assert suite["vars"] == {"custom": False}
    assert sent(repo, provider)[0][1].startswith("You are an editor.")


def test_an_order_after_an_opening_clause_asks_for_a_summary(repo):
    prompt = "Using plain words, summarise this paper for a lay reader."
    _, suites = init(repo, {"src/recap.ts": CALL, "prompts/lay.txt": prompt})
    assert "prompts/lay.txt" in [suite["prompt"] for suite in suites]


def test_the_search_stops_after_a_fixed_amount_of_work(repo, monkeypatch):
    monkeypatch.setattr("grader.authoring.init._MOST_WORK", 1)
    said, suites = init(repo, {"one.ts": CALL, "two.ts": CALL})
    assert len(suites) == 1
    assert "1 less likely file was not searched" in said


@pytest.mark.parametrize(
    ("source", "is_offered"),
    [
        (CALL, False),
        (CALL.replace("${limit} sentences.", "${await loadRules(topic)}"), True),
        (CALL.replace("const rules =", 'const rules = topic ? "Summarise it as a list." :'), True),
        ("export const rules = await database.get('rules');", True),
    ],
)
def test_a_command_is_offered_where_a_prompt_cannot_be_read_whole(repo, source, is_offered):
    repo.commit({"src/recap.ts": source})
    said = invoke(repo, "init").stdout
    config = (repo.root / "mustkeep.yml").read_text()
    assert ("--allow-commands" in said) == is_offered
    assert ("#   command:" in config) == is_offered
    assert invoke(repo, "lint").returncode == 0
