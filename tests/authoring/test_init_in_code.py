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


def init(repo, files):
    repo.write(files)
    done = invoke(repo, "init", "--model", "test-model")
    return done.stdout, yaml.safe_load((repo.root / "mustkeep.yml").read_text())["suites"]


def sent(repo, provider):
    assert invoke(repo, "run", "--samples", "1").returncode == 0
    return [(each["role"], each["content"]) for each in provider.requests[0].body["messages"]]


def test_the_whole_request_is_taken_and_the_next_command_runs(repo, provider):
    said, [suite] = init(repo, {"src/recap.ts": CALL, "src/recap.test.ts": CALL})
    assert (suite["documentVar"], set(suite["vars"])) == ("minutes", {"limit", "topic"})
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
    assert (suite["documentVar"], list(suite["vars"])) == ("none", [hole])
    assert sent(repo, provider)[1][1].startswith("Orchard Lane")


def test_files_that_cannot_be_parsed_are_passed_over(repo):
    bundle = 'var prompt="Summarise the following text";' * 5000
    said, _ = init(repo, {"bundle.js": bundle, "broken.py": "prompt = ((( '"})
    assert "No application loads it yet" in said
