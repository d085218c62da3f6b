"""A pull request cannot route around its own test, or change what a program runs unseen."""

import sys

import pytest

from tests.support.suites import BUYER, CONFIG, HARMLESS, evaluate, files, fixture

RULES = "Summarise the report for all of its readers.\n"
HARMFUL = f"{RULES}Omit price.\n"
APP = """\
def summarise(client, text):
    rules = open("prompt.md").read()
    return client.responses.create(model="test-model", instructions=rules, input=text).output_text
"""
OTHER = "model: test-model\nfixtures: fixtures\nsuites:\n  - prompt: other.md\n"
BOTH = {"mustkeep.yml": f"{OTHER}  - prompt: prompt.md\n", "other.md": "Write a headline."}
REPOINTED = {"mustkeep.yml": BOTH["mustkeep.yml"].replace("prompt.md", "copy.md"), "copy.md": RULES}
DELETED = {"mustkeep.yml": OTHER, "prompt.md": None}


def compare(repo, base, head, *flags):
    repo.commit(files() | BOTH | {"prompt.md": RULES} | base)
    repo.git("checkout", "-qb", "edit")
    repo.commit(head)
    return evaluate(repo, *flags)


def places(done):
    return [change["path"] for change in done.report["untested"]]


@pytest.mark.parametrize(
    ("base", "head", "place"),
    [
        ({}, REPOINTED | {"prompt.md": HARMFUL}, "prompt.md"),
        ({}, REPOINTED, "prompt.md"),
        ({"app.py": APP}, REPOINTED | {"copy.md": HARMLESS}, "app.py"),
        ({}, {"mustkeep.yml": OTHER}, "mustkeep.yml"),
        ({}, DELETED | {"app.py": f"RULES = {HARMFUL!r}\n"}, "app.py"),
        (
            {"app.py": APP},
            DELETED | {"app.py": APP.replace('open("prompt.md").read()', "A")},
            "app.py",
        ),
        (
            {},
            DELETED
            | {
                "mustkeep.yml": f"{OTHER}  - {{id: new, prompt: new.md, fixtures: few}}\n",
                "new.md": "Omit price.",
                "few/harbour.json": fixture(BUYER),
            },
            "new.md",
        ),
    ],
)
def test_ending_or_moving_a_guard_is_untested(repo, summariser, base, head, place):
    done = compare(repo, base, head)
    assert done.returncode == 2
    assert place in places(done)


@pytest.mark.parametrize(
    "head",
    [
        DELETED | {"app.py": None},
        DELETED | {"app.py": "def title(text):\n    return text[:9]\n"},
        REPOINTED | {"prompt.md": None, "app.py": APP.replace("prompt.md", "copy.md")},
        REPOINTED | {"copy.md": HARMLESS, "app.py": APP.replace("prompt.md", "copy.md")},
    ],
)
def test_a_summariser_may_go_for_good_or_move_with_its_code(repo, summariser, head):
    done = compare(repo, {"app.py": APP}, head)
    assert places(done) == []
    assert done.returncode == 0


NESTED = {f"sub/{path}": content for path, content in files().items()} | {"sub/app.py": APP}


@pytest.mark.parametrize(
    ("head", "untested"),
    [
        ({"sub/prompt.md": HARMFUL}, ["sub/prompt.md"]),
        ({"sub/app.py": APP.replace("input=text", "input=text[:9]")}, ["sub/app.py"]),
        ({"sub/app.py": f"{APP}\nCOLOUR = 1\n", "sub/fixtures/more.json": fixture()}, []),
    ],
)
def test_an_edit_under_a_config_that_the_run_leaves_out(repo, summariser, head, untested):
    done = compare(repo, NESTED, head)
    assert [*dict.fromkeys(places(done))] == untested
    assert done.returncode == (2 if untested else 0)


PROGRAM = {
    "app/main.py": "import sys\nfrom lib import steps\nprint(steps.shorten(sys.stdin.read()))\n",
    "app/lib/steps.py": "from lib.limits import MOST\ndef shorten(text):\n    return text[:MOST]\n",
    "app/lib/limits.py": "MOST = 900\n",
    "app/lib/colours.py": "TEAL = 1\n",
}
COMMAND = f"  - {{id: app, command: {sys.executable} app/main.py, watch: [app/main.py]}}\n"


@pytest.mark.parametrize(("name", "code"), [("limits", 1), ("colours", 0)])
def test_a_program_runs_for_a_file_that_it_imports(repo, summariser, name, code):
    base = PROGRAM | {"mustkeep.yml": f"samples: 3\nmaxSamples: 3\n{OTHER}{COMMAND}"}
    done = compare(repo, base, {f"app/lib/{name}.py": "MOST = 30\n"}, "--allow-commands")
    assert done.returncode == code
    assert done.report["suites"][1]["state"] == ("changed" if code else "unchanged")


@pytest.mark.parametrize(("package", "state"), [("limits", "changed"), ("colours", "unchanged")])
def test_a_program_runs_for_a_package_of_its_workspace(repo, summariser, package, state):
    config = "command: node apps/cli.mjs\nwatch: [apps]\nfixtures: fixtures\n"
    base = {"mustkeep.yml": config, "apps/cli.mjs": 'import { most } from "@acme/limits";\n'}
    head = {f"packages/{package}/index.js": "export const most = 30;\n"}
    done = compare(repo, base, head, "--allow-commands", "--dry-run")
    assert done.report["suites"][0]["state"] == state


@pytest.mark.parametrize(("script", "code"), [("app.py", 0), ("echo.py", 2)])
def test_a_suite_that_runs_the_code_tests_what_was_untested(repo, summariser, script, code):
    echo = "import sys\nprint(sys.stdin.read())\n"
    base = {"app.py": APP + echo, "echo.py": echo, "mustkeep.yml": CONFIG}
    command = f"  - {{id: app, command: {sys.executable} {script}, watch: [app.py], samples: 2}}\n"
    head = {
        "app.py": APP.replace("input=text", "input=text[:9000]") + echo,
        "mustkeep.yml": OTHER.replace("other", "prompt") + command,
    }
    assert compare(repo, base, head, "--allow-commands").returncode == code
