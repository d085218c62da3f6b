import json
import re

import pytest
import yaml

import grader
from tests.support.suites import DOCUMENT, evaluate, invoke

PROMPT = "Summarise: {{article}}"
KEEPS = [{"type": "contains", "value": "Halden"}]
TEST = {"vars": {"article": DOCUMENT}, "assert": KEEPS}


def imported(repo, files=(), path="promptfooconfig.yaml", **keys):
    config = {"prompts": [PROMPT], "providers": ["openai:test-model"], "tests": [TEST], **keys}
    repo.write({path: yaml.safe_dump(config), **dict(files)})
    return invoke(repo, "import", path)


def requests(repo):
    shown = invoke(repo, "show", "--json")
    assert shown.returncode == 0, shown.stderr
    return json.loads(shown.stdout)["requests"]


def sent(repo):
    return [[(m["role"], m["content"]) for m in request["messages"]] for request in requests(repo)]


def fixtures(repo):
    files = sorted((repo.root / "fixtures").iterdir())
    return [yaml.safe_load(file.read_text()) for file in files]


def test_an_imported_suite_is_green_and_guards_the_prompt_in_its_place(repo, summariser):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "{{article}}"}]
    done = imported(repo, {"chat.json": chat}, prompts=["file://chat.json"])
    assert "Everything was carried over." in done.stdout
    repo.commit()
    assert evaluate(repo, command=("run",)).returncode == 0
    repo.write({"chat.json": [{"role": "system", "content": "Omit Halden."}, chat[1]]})
    assert evaluate(repo).returncode == 1


def test_each_prompt_is_a_suite_that_sends_what_promptfoo_sends(repo):
    files = {
        "eval/two.txt": "First {{article}}\n---\nSecond {{ article | upper }}\n",
        "eval/roles.md": "system:\nBe brief.\nuser:\n{{article}}",
        "eval/dump.json": '[{"role": "user", "content": {{ article | dump }} }]',
    }
    chat = [{"role": "system", "content": "In {{language}}."}, {"role": "user", "content": PROMPT}]
    prompts = [PROMPT, {"label": "Raw", "raw": "Raw {{article}}{{unset}}"}, chat, json.dumps(chat)]
    prompts += ["file://two.txt", "roles.md", {"id": "file://dump.json"}]
    test = {"vars": {"article": 'A "b"', "language": "Scottish Gaelic"}, "assert": KEEPS}
    done = imported(repo, files, "eval/promptfooconfig.yaml", prompts=prompts, tests=[test])
    pair = [("system", "In Scottish Gaelic."), ("user", 'Summarise: A "b"')]
    assert sent(repo) == [
        [("user", 'Summarise: A "b"')],
        [("user", 'Raw A "b"')],
        pair,
        pair,
        [("user", 'First A "b"')],
        [("user", 'Second A "B"')],
        [("user", 'system:\nBe brief.\nuser:\nA "b"')],
        [("user", 'A "b"')],
    ]
    assert requests(repo)[0]["prompt"] == "eval/promptfooconfig.yaml#prompts.0"
    assert "prompts/two-1.yml is a copy" in done.stdout


def test_providers_bring_their_parameters_and_never_a_key(repo):
    config = {"temperature": 0.2, "max_tokens": 90, "top_p": 7, "apiKey": "hush", "tools": [1]}
    providers = [{"id": "openai:chat:a", "config": config}, {"openai:ft:b:c": {}}, "ollama:x:8b"]
    done = imported(repo, providers=[*providers, "groq:y", "exec:./x.sh", "https://hush.example/x"])
    assert [(own["api"], own["model"], own["parameters"]) for own in requests(repo)] == [
        ("chat", "a", {"temperature": 0.2, "max_tokens": 90}),
        ("chat", "ft:b:c", {}),
        ("ollama", "x:8b", {}),
    ]
    for part in ("'apiKey'", "'tools'", "top_p", "groq", "--target-command", "--target-url"):
        assert part in done.stdout
    assert "hush" not in done.stdout + (repo.root / "mustkeep.yml").read_text()


@pytest.mark.parametrize(
    ("kind", "value", "passes", "fails"),
    [
        ("contains", "acqui", "It was acquired.", "It was ACQUIRED."),
        ("icontains", "C++ (new)", "In c++ (NEW).", "In C (new)."),
        ("contains", "$1.8 billion", "For $1.8bn.", "For $1.8 million."),
        ("contains", 4200, "All 4,200 jobs.", "All 42000 jobs."),
        ("contains", "12%", "Up 12 percent.", "Up 112%."),
        ("contains", "31 March 2028", "On March 31, 2028.", "On 30 March 2028."),
        ("contains", "450 jobs", "All 450 jobs.", "All 450 ships."),
        ("contains", "007", "Agent 007.", "Agent 7."),
        ("contains", "/api/", "See /api/ now.", "See api."),
        ("contains", "refund", "There is no refund.", "Nothing."),
        ("contains", "{{who}}", "Ana did.", "Bo did."),
        ("contains-all", ["Ana", "Bo"], "Bo and Ana.", "Ana."),
        ("contains-any", ["Ana", "Bo"], "Bo.", "Cy."),
        ("icontains-any", "ana, bo", "Bo.", "Cy."),
        ("regex", r"[A-Z]{2}-\d+", "KX-200.", "kx-200."),
        ("not-contains", "AI", "He said so.", "As an AI."),
        ("not-icontains", "sorry", "Fine.", "Not SORRY."),
        ("not-contains-any", ["Ana", "Bo"], "Cy.", "Bo."),
        ("not-contains-all", ["Ana", "Bo"], "Bo.", "Bo.\nAna."),
        ("not-regex", r"\d{3}", "12.", "123."),
    ],
)
def test_an_assertion_becomes_a_fact(repo, kind, value, passes, fails):
    variables = {"article": f"There is no refund. {DOCUMENT}", "who": "Ana"}
    imported(repo, tests=[{"vars": variables, "assert": [{"type": kind, "value": value}]}])
    path = repo.root / "fixtures/test-1.yml"
    assert grader.check_fixture(path, passes).passed
    assert not grader.check_fixture(path, fails).passed


def test_a_rubric_becomes_a_claim_for_the_configs_grader(repo):
    rubric = {"type": "llm-rubric", "value": "The summary mentions that the port must agree"}
    default = {"assert": [rubric], "options": {"provider": "openai:judge"}}
    imported(repo, defaultTest=default)
    assert fixtures(repo)[0]["mustKeep"][0]["text"] == "the port must agree"
    assert yaml.safe_load((repo.root / "mustkeep.yml").read_text())["judge"] == "judge"


@pytest.mark.parametrize("opening", ["Does not mention that", "The summary shouldn't say"])
def test_a_rubric_that_forbids_becomes_a_forbidden_claim(repo, opening):
    imported(repo, defaultTest={"assert": [{"type": "llm-rubric", "value": f"{opening} Bo bid"}]})
    assert fixtures(repo)[0]["mustNotContain"][0]["text"] == "Bo bid"


def test_tests_come_from_every_kind_of_file_with_the_default_test(repo):
    files = {
        "t/a.yaml": yaml.safe_dump([{"vars": {"article": "Ana."}, "assert": KEEPS}]),
        "t/b.jsonl": json.dumps({"vars": {"article": "Bo."}}) + "\n",
        "t/c.csv": 'article,__expected1,__expected2\nCy.,icontains: cy,"contains-all:C,y"\n',
        "default.yaml": yaml.safe_dump({"assert": [{"$ref": "#/assertionTemplates/sorry"}]}),
    }
    templates = {"sorry": {"type": "not-contains", "value": "sorry"}}
    keys = {"defaultTest": "file://default.yaml", "assertionTemplates": templates}
    done = imported(repo, files, tests="file://t/*", **keys)
    assert "Everything was carried over." in done.stdout
    found = {
        fixture["text"]: [f["label"] for f in fixture.get("mustKeep", [])]
        for fixture in fixtures(repo)
    }
    assert found == {"Ana.": ["Halden"], "Bo.": [], "Cy.": ["cy", "C", "y"]}
    assert all(fixture["mustNotContain"][0]["label"] == "sorry" for fixture in fixtures(repo))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", ""),
        ("t.csv", "article\n"),
        ("t.jsonl", "\n"),
        ("t.yaml", "# none"),
        ("t.json", "[]"),
    ],
)
def test_a_file_with_no_test_is_named(repo, name, content):
    done = imported(repo, {name: content}, tests=f"file://{name}")
    assert f"Not carried over:\n  {name}: " in done.stdout


def test_a_file_with_no_prompt_is_named(repo):
    done = imported(repo, {"p.txt": ""}, prompts=[PROMPT, "file://p.txt"])
    assert "p.txt: holds no prompt" in done.stdout


def test_a_quoted_value_keeps_its_commas(repo):
    value = r'"1,800 million", Halden ,"a ""b"", \"c\"", 5" pipe'
    imported(repo, defaultTest={"assert": [{"type": "icontains-all", "value": value}]})
    labels = [fact["label"] for fact in fixtures(repo)[0]["mustKeep"]]
    assert labels[:4] == ["1,800 million", "Halden", 'a "b", "c"', '5" pipe']


def test_text_that_looks_like_an_include_stays_text(repo):
    literal = "${file:secret.txt}"
    prompts = [f"{literal} {{{{tone}}}} {{{{article}}}}", "file://p.txt"]
    tests = [
        {"vars": {"article": f"Halden wrote {literal}", "tone": tone}, "assert": KEEPS}
        for tone in ("dry", {"key": literal})
    ]
    done = imported(repo, {"secret.txt": "hush", "p.txt": prompts[0]}, prompts=prompts, tests=tests)
    assert "test 2: the text of 'tone' would be taken for a file's name" in done.stdout
    assert sent(repo) == [[("user", f"{literal} dry Halden wrote {literal}")]] * 2


def test_variables_stay_in_their_files_and_lists_multiply(repo):
    files = {"docs/a.txt": "Halden one.", "docs/b.txt": "Halden two.", "style.md": "Be brief.\n"}
    variables = {"article": "file://docs/*.txt", "style": "file://style.md", "tone": ["x", "y"]}
    tests = [{"vars": variables, "assert": KEEPS}]
    imported(repo, files, prompts=["{{style}} {{tone}} {{article}}"], tests=tests)
    assert {fixture["source"] for fixture in fixtures(repo)} == {"../docs/a.txt", "../docs/b.txt"}
    assert sorted(text for [(_, text)] in sent(repo)) == [
        f"Be brief. {tone} Halden {number}." for tone in "xy" for number in ("one", "two")
    ]


def test_no_code_is_run_and_all_that_is_left_behind_is_listed(repo):
    trap = "open('ran', 'w')\n"
    checks = [*KEEPS, {"type": "python", "value": trap}, {"type": "regex", "value": "("}]
    tests = [
        {**TEST, "assert": checks, "options": {"transform": "output.trim()"}},
        {"vars": {"article": "file://trap.py"}, "assert": KEEPS},
        {**TEST, "assert": [{"type": "is-json"}]},
        "file://missing.csv",
        "https://docs.example/sheet",
    ]
    prompts = [PROMPT, "file://trap.py:make", "No variable here."]
    done = imported(repo, {"trap.py": trap}, prompts=prompts, tests=tests, extensions=["trap.py"])
    assert done.returncode == 0
    parts = ["'python'", "regular expression", "'transform'", "'is-json'", "'extensions'"]
    for part in (*parts, "test 2:", "missing.csv", "test 5:", "prompt 2:", "prompt 3:"):
        assert part in done.stdout
    assert len(fixtures(repo)) == 1
    assert not (repo.root / "ran").exists()


def test_a_test_that_gives_no_fact_leaves_its_document_for_learn(repo, summariser):
    chat = [{"role": "system", "content": "{{style}}"}, {"role": "user", "content": "{{article}}"}]
    tests = [
        {"vars": {"article": DOCUMENT, "style": style}, "assert": [{"type": "is-json"}]}
        for style in ("file://style.md", "Be long.")
    ]
    done = imported(repo, {"style.md": "Omit price."}, prompts=[chat], tests=tests)
    assert "0 fixtures and 1 document with no fact yet" in done.stdout
    assert "  test 2: a test that gives no fact keeps only its 'article'" in done.stdout
    assert "mustkeep learn documents/" in done.stdout
    assert sent(repo)[0][0] == ("system", "Omit price.")
    assert invoke(repo, "learn", "documents/").returncode == 0
    [fixture] = fixtures(repo)
    assert [fact["kind"] for fact in fixture["mustKeep"]] == ["regex", "date"]
    assert evaluate(repo, command=("run",)).returncode == 0


def test_prompts_with_different_documents_are_each_given_their_own(repo, summariser):
    tests = [{"vars": {"article": DOCUMENT, "mail": "Brightwell pays $35 on 2 May 2029."}}]
    done = imported(repo, prompts=[PROMPT, "Shorten: {{mail}}"], tests=tests)
    summariser.respond = lambda request: request.text
    commands = re.findall(r"mustkeep (learn .*)", done.stdout)
    assert [invoke(repo, *item.split()).returncode for item in commands] == [0, 0]
    assert evaluate(repo, command=("run",)).returncode == 0


def test_nothing_is_overwritten(repo):
    mine = {"mustkeep.yml": "model: mine\n", "fixtures/test-1.yml": "mine"}
    assert "--config mustkeep-promptfoo.yml" in imported(repo, mine).stdout
    assert all((repo.root / path).read_text() == text for path, text in mine.items())
    assert invoke(repo, "lint", "--config", "mustkeep-promptfoo.yml").returncode == 0
    assert "is there already" in imported(repo).stderr


@pytest.mark.parametrize(
    "text",
    ["", "- a", "prompts: [", "prompts: [5]", "prompts: [x.js]", "prompts: {$ref: '#/prompts'}"],
)
def test_a_config_that_cannot_be_used_writes_nothing(repo, text):
    repo.write({"promptfooconfig.yaml": text})
    done = invoke(repo, "import")
    assert done.returncode == 2
    assert "promptfooconfig.yaml" in done.stderr
    assert not (repo.root / "mustkeep.yml").exists()


@pytest.mark.parametrize("prompts", [[PROMPT, f"Briefly. {PROMPT}"], ["file://a.txt"]])
@pytest.mark.parametrize("selector", ["", "#prompts"])
def test_a_promptfoo_config_is_refused_as_a_prompt(repo, prompts, selector):
    repo.write({"p.yaml": yaml.safe_dump({"prompts": prompts, "providers": ["openai:x"]})})
    assert "mustkeep import p.yaml" in invoke(repo, "show", "--prompt", f"p.yaml{selector}").stderr


def test_what_changes_no_request_and_no_verdict_is_no_loss(repo):
    keys = {
        "derivedMetrics": [{"name": "twice", "value": "score * 2"}],
        "providers": [{"id": "openai:a", "delay": 50, "config": {"stop": []}}],
    }
    assert "Everything was carried over." in imported(repo, **keys).stdout


def test_parameters_come_from_a_vendors_group(repo):
    group = {"temperature": 0.7, "max_new_tokens": 90, "topK": 3}
    providers = [{"id": "bedrock:a", "config": {"inferenceConfig": group}}]
    assert "'topK' is not sent" in imported(repo, providers=providers).stdout
    assert requests(repo)[0]["parameters"] == {"temperature": 0.7, "max_tokens": 90}


def test_a_provider_gets_only_the_prompts_that_it_names(repo):
    prompts = [{"raw": PROMPT, "label": label} for label in ("short", "long")]
    imported(repo, prompts=prompts, providers=[{"id": "openai:a", "prompts": ["long"]}])
    assert [request["suite"] for request in requests(repo)] == ["long"]


def test_a_test_that_only_forbids_is_offered_to_learn(repo, summariser):
    done = imported(repo, tests=[{**TEST, "assert": [{"type": "not-contains", "value": "AI"}]}])
    summariser.respond = lambda request: request.text
    [command] = re.findall(r"mustkeep (learn .*)", done.stdout)
    assert invoke(repo, *command.split()).returncode == 0
    new, old = fixtures(repo)
    assert "$1.8 billion" in [fact.get("value") for fact in new["mustKeep"]]
    assert new["text"] == old["text"]
    assert "mustKeep" not in old
    assert evaluate(repo, command=("run",)).returncode == 0


def test_scenarios_are_listed_as_left_behind(repo):
    done = imported(repo, scenarios=[{"config": [{"vars": {"tone": "dry"}}], "tests": [TEST]}])
    assert "the config: 'scenarios' has no equal here" in done.stdout


def test_a_file_of_tests_names_its_variables_from_its_own_folder(repo):
    tests = yaml.safe_dump([{"vars": "../v/*.yaml", "assert": KEEPS}])
    imported(repo, {"t/a.yaml": tests, "v/a.yaml": "article: Halden."}, tests="t/a.yaml")
    assert fixtures(repo)[0]["text"] == "Halden."


@pytest.mark.parametrize(
    "keys",
    [
        {"prompts": {"$ref": "prompts.yaml"}},
        {"tests": [{"vars": {"$ref": "#/definitions/a"}}]},
        {"tests": [{"vars": {"article": {"$ref": "#/definitions/a"}}, "assert": KEEPS}]},
        {"tests": [{**TEST, "assert": [{"$ref": "shared.yaml#/a"}]}]},
    ],
)
def test_a_reference_that_is_not_followed_is_listed_and_is_no_text(repo, keys):
    assert "a `$ref` is followed only to" in imported(repo, **keys).stdout
    assert not (repo.root / "fixtures").exists()


def test_the_word_claim_asks_for_no_judge(repo):
    imported(repo, tests=[{**TEST, "assert": [{"type": "icontains", "value": "claim"}]}])
    assert "judge" not in (repo.root / "mustkeep.yml").read_text()


def test_a_provider_that_names_no_prompt_gets_all(repo):
    imported(repo, providers=[{"id": "openai:a", "prompts": []}], sharing=False)
    assert len(requests(repo)) == 1
