"""Small inputs that stand for vast work. Each must end, with its result or a clear refusal."""

import pytest

from tests.support.suites import BUYER, CONFIG, HARMLESS, evaluate, files, invoke, rows

RULES = "You are an editor. Summarise the text, and keep every figure."
PARTS = range(12)
STARS = "".join(f"from .part{n} import *\n" for n in PARTS)
EXPORTS = "".join(f"export * from './part{n}';\n" for n in PARTS)
# In each, every file leads to all the others, and one name is defined in none.
PACKAGES = {
    "app/main.py": {
        "app/main.py": """from .config import *
def summarise(text):
    return chat(model=MODEL, messages=[{"role": "user", "content": f"{RULES} {text}"}])""",
        "app/config/__init__.py": f"{STARS}from .rules import *\n",
        **{f"app/config/part{n}.py": f"from . import *\n{STARS}" for n in PARTS},
        "app/config/rules.py": f"RULES = '{RULES}'",
    },
    "app/grows.py": {
        "app/grows.py": """from app import llm, RULES
def summarise(text):
    return chat(model=llm.MODEL, messages=[{"role": "user", "content": f"{RULES} {text}"}])""",
        "app/__init__.py": "import app.llm.a as llm\nimport app.llm.b as llm\nfrom .rules import *",
        "app/rules.py": f"RULES = '{RULES}'",
    },
    "app/main.ts": {
        "app/main.ts": """import { MODEL, RULES } from './index';
export const summarise = (text) => chat({ model: MODEL, prompt: `${RULES} ${text}` });""",
        "app/index.ts": f"{EXPORTS}export * from './rules';\n",
        **{f"app/part{n}.ts": EXPORTS for n in PARTS},
        "app/rules.ts": f"export const RULES = '{RULES}';",
    },
    "app/main.go": {
        "app/main.go": """package app
func summarise(text string) {
    send(Post{Role: RoleBot, Content: text})
    chat(Request{Prompt: Rules + " " + text})
}""",
        "app/a.go": "package app\nconst (\n RoleUser = iota\n RoleBot\n)",
        **{f"app/part{n}.go": f"package app\nvar role{n} = RoleBot" for n in PARTS},
        "app/rules.go": f'package app\nconst Rules = "{RULES}"',
    },
    "app/Main.java": {
        "app/Main.java": """class Main { String summarise(String text) {
    return Request.builder().model(Models.NAME).prompt(Rules.TEXT + " " + text).build(); } }""",
        **{f"app/Part{n}.java": f"class Part{n} {{ String NAME = Models.NAME; }}" for n in PARTS},
        "app/Rules.java": f'class Rules {{ static final String TEXT = "{RULES}"; }}',
    },
}


def suite_of(prompt, source):
    return files(CONFIG.replace("prompt.md", prompt)) | source


@pytest.mark.parametrize("main", PACKAGES)
def test_a_name_is_found_among_files_that_all_lead_to_each_other(repo, main):
    repo.commit(suite_of(f"{main}#summarise", PACKAGES[main]))
    assert f"{RULES} Halden will buy" in invoke(repo, "show").stdout


@pytest.mark.parametrize("main", PACKAGES)
def test_init_ends_among_such_files(repo, main):
    repo.commit(PACKAGES[main])
    assert "Found the prompt app/" in invoke(repo, "init", "--model", "test-model").stdout


def test_compare_notes_a_prompt_that_no_suite_reads_among_such_files(harbour):
    package = PACKAGES["app/main.py"]
    harbour.commit(package)
    harbour.write({"app/main.py": package["app/main.py"].replace("{RULES}", f"{RULES} Be brief.")})
    assert evaluate(harbour).report["unguarded"] == [{"path": "app/main.py", "line": 3}]


def test_a_function_that_calls_itself_is_not_followed_into_itself(repo):
    cases = "".join(f"    if node.tag == {n}: return f'A {n} of {{flat(node)}}'\n" for n in PARTS)
    source = f"""def flat(node):\n{cases}    return node.text
def summarise(page):
    return f"{RULES} {{flat(page)}}"
"""
    repo.commit(suite_of("a.py#summarise\ndocumentVar: flat(page)", {"a.py": source}))
    assert f"{RULES} Halden will buy" in invoke(repo, "show").stdout


def test_a_function_is_followed_again_in_its_own_argument(repo):
    source = f"""def polite(rules): return f"Be so kind. {{rules}}"
PROMPT = polite(polite("{RULES}"))"""
    repo.commit(suite_of("a.py#PROMPT", {"a.py": source}))
    assert f"Be so kind. Be so kind. {RULES}" in invoke(repo, "show").stdout


def chain(first, step, length=5_000):
    return "\n".join([first, *(step.format(this=n + 1, last=n) for n in range(length))])


APPENDED = chain(f"C0 = '{RULES}'", "C{this} = C{last} + ' Keep figure number {this}.'")


@pytest.mark.parametrize(
    ("prompt", "source"),
    [
        ("a.py#C5000", APPENDED),
        ("a.ts#C5000", chain(f"C0 = ['{RULES}']", "C{this} = [...C{last}, 'Keep {this}.']")),
        ("a.ts#C60", chain(f"C0 = ['{RULES}']", "C{this} = [...C{last}, ...C{last}]", 60)),
    ],
    ids=["texts", "lists", "doubled lists"],
)
def test_constants_that_each_add_to_the_last_are_refused(repo, prompt, source):
    path = prompt.partition("#")[0]
    repo.commit(suite_of(prompt, {path: source}))
    done = invoke(repo, "show")
    assert done.returncode == 2
    assert f"{path}: takes more than the limit of" in done.stderr


def test_a_prompt_of_hundreds_of_additions_is_read(repo):
    source = chain(f"P = '{RULES}'", "P += ' Keep figure number {this}.'", 300)
    repo.commit(suite_of("a.py#P", {"a.py": source}))
    assert "number 299. Keep figure number 300." in invoke(repo, "show").stdout


@pytest.mark.parametrize("constants", [[5_000], range(5_000)], ids=["the last", "all"])
def test_fixtures_of_such_constants_are_refused(repo, constants):
    source = f"{APPENDED}\nEVAL_SET = [{', '.join(f'C{n}' for n in constants)}]"
    repo.commit(files(CONFIG.replace("fixtures: fixtures", "fixtures: a.py")) | {"a.py": source})
    done = invoke(repo, "show")
    assert done.returncode == 2
    assert "a.py: takes more than the limit of" in done.stderr


@pytest.mark.parametrize(
    "path",
    ["$" + "..*" * 9, "$" + "..*" * 9 + ".absent", f"$[?@{'..*' * 9}]", "$" + "[*,*,*,*]" * 20],
)
def test_a_path_that_multiplies_its_work_is_an_error(repo, provider, path):
    answer = "Halden"
    for _ in range(40):
        answer = {"within": answer}
    provider.respond = lambda request: answer
    repo.commit(files(CONFIG, BUYER | {"at": path}))
    repo.write({"prompt.md": HARMLESS})
    done = evaluate(repo, "--samples", 2)
    assert rows(done.report)["harbour", "buyer"]["status"] == "error"
    assert "simplify it" in done.stdout
