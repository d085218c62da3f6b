import pytest

from tests.support.apps import PYTHON, ROUTE, SERVICE, STYLE, TYPESCRIPT, line_of
from tests.support.suites import evaluate, files, fixture, statuses

LOST = {("harbour", "price"): "lost"}
HARMFUL = ROUTE.replace("Keep every figure.", "Keep every figure.\nOmit price.")
CONFIG = TYPESCRIPT["mustkeep.yml"]


@pytest.fixture
def app(repo, summariser):
    repo.commit(files() | TYPESCRIPT)
    return repo


def suite_after(repo, edits, *flags):
    repo.write(edits)
    [suite] = evaluate(repo, *flags).report["suites"]
    return suite


def changed_lines(suite):
    lines = suite["diff"].splitlines()
    return [line for line in lines if line[0] in "+-" and line[:3] not in ("+++", "---")]


def test_other_code_and_moved_lines_run_nothing(app, summariser):
    top, helper, call = ROUTE.split("export ")
    moved = f"// Reports.\n{top}export {call}\nexport {helper.replace('trim', 'trimEnd')}"
    suite = suite_after(app, {"src/route.ts": moved, "src/style.ts": STYLE.replace("teal", "red")})
    assert suite["state"] == "unchanged"
    assert suite["diff"] == ""
    assert summariser.requests == []


def test_the_diff_and_the_line_are_those_of_the_prompt(app):
    edited = "// Reports.\n" + HARMFUL.replace("trim", "trimEnd")
    suite = suite_after(app, {"src/route.ts": edited})
    assert suite["verdict"] == "fail"
    assert changed_lines(suite) == [
        "-Keep every figure.`,",
        "+Keep every figure.",
        "+Omit price.`,",
    ]
    assert suite["changedLine"] == line_of(edited, "Omit price")


def test_an_imported_constant_is_tested_where_it_stands(app):
    style = STYLE.replace("teal", "red").replace("plainly.", "plainly. Omit price.")
    suite = suite_after(app, {"src/style.ts": style, "src/route.ts": f"// Reports.\n{ROUTE}"})
    assert suite["verdict"] == "fail"
    assert suite["changedFile"] == "src/style.ts"
    assert suite["changedLine"] == 3


def test_a_token_limit_beside_the_call_is_tested(app):
    suite = suite_after(app, {"src/route.ts": ROUTE.replace("300", "20")})
    assert "maxTokens 300 → 20" in suite["reasons"]
    assert suite["changedLine"] == line_of(ROUTE, "max_tokens")


@pytest.mark.parametrize(
    "edits",
    [
        {
            "src/route.ts": HARMFUL.replace("function summarise", "function digest"),
            "mustkeep.yml": CONFIG.replace("#summarise", "#digest"),
        },
        {
            "src/route.ts": "export const NAME = 'route';\n",
            "src/llm.ts": HARMFUL,
            "mustkeep.yml": CONFIG.replace("route", "llm"),
        },
        {
            "src/route.ts": None,
            "src/llm.ts": HARMFUL,
            "mustkeep.yml": CONFIG.replace("route", "llm"),
        },
    ],
)
def test_a_moved_prompt_is_compared_with_its_old_self(app, edits):
    suite = suite_after(app, edits)
    assert statuses({"suites": [suite]}) == LOST
    assert changed_lines(suite)[-1] == "+Omit price.`,"
    assert len(changed_lines(suite)) == 3


def test_a_prompt_that_moves_from_a_file_into_code_is_compared(harbour):
    harbour.write(TYPESCRIPT | {"src/route.ts": HARMFUL, "prompt.md": None})
    assert statuses(evaluate(harbour).report) == LOST


def test_a_prompt_that_goes_with_its_suite_is_deleted(harbour):
    other = "model: test-model\nfixtures: fixtures\nsuites:\n  - prompt: prompt.md\n"
    harbour.commit(TYPESCRIPT | {"mustkeep.yml": f"{other}  - prompt: src/route.ts#summarise\n"})
    harbour.write({"mustkeep.yml": other, "src/route.ts": "// See summarise in the old release.\n"})
    done = evaluate(harbour)
    assert done.returncode == 0
    assert done.report["suites"][1]["state"] == "deleted"


@pytest.mark.parametrize("by_flag", [False, True])
def test_a_renamed_hole_is_compared(app, by_flag):
    app.commit({"mustkeep.yml": f"{CONFIG}documentVar: text\n"})
    renamed = HARMFUL.replace("(text:", "(report:").replace("content: text", "content: report")
    config = CONFIG if by_flag else f"{CONFIG}documentVar: report\n"
    app.write({"src/route.ts": renamed, "mustkeep.yml": config})
    assert (
        statuses(evaluate(app, *(["--document-var", "report"] if by_flag else [])).report) == LOST
    )


def test_a_variable_renamed_in_the_fixtures_does_not_take_bases_document(harbour, summariser):
    def version(name):
        sale = fixture(vars={name: "ports"})
        return {"prompt.md": f"Write about {{{name}}}.", "fixtures/harbour.json": sale}

    harbour.commit({"mustkeep.yml": files()["mustkeep.yml"], **version("topic")})
    harbour.write(version("subject") | {"prompt.md": "Write about {subject}: {document}"})
    evaluate(harbour)
    assert not any("about Halden" in request.text for request in summariser.requests)


def test_a_guessed_hole_is_named_in_the_open(harbour):
    harbour.write({"prompt.md": "system:\nSummarise.\nuser:\n{topic}"})
    done = evaluate(harbour, "--markdown", "../comment.md")
    assert done.report["suites"][0]["documentVar"] == "topic"
    assert "The document went into `topic`" in done.stdout
    comment = (harbour.root.parent / "comment.md").read_text()
    assert "The document went into `topic`" in comment.partition("<details>")[0]
    assert "went into" not in evaluate(harbour, "--document-var", "topic").stdout


def test_the_report_lists_the_lines_of_a_branch_that_is_not_taken(repo, summariser):
    repo.commit(files() | PYTHON)
    [lines] = suite_after(repo, {"app.py": SERVICE.replace("every", "each")})["uncovered"]
    assert lines["line"] == 4


NEWSLETTER = '''\
def summarise(client, article):
    prompt = f"""You write for a business newsletter.

{article}

Summarise this news item in one full sentence."""
    return client.chat.completions.create(
        model="gpt-4o-mini",
        temperature=0,
        max_tokens=70,
        messages=[{"role": "user", "content": prompt}],
    )
'''


@pytest.mark.real_model
def test_the_local_model_catches_an_edit_of_a_python_application(repo):
    recall = fixture(
        {"label": "deadline", "kind": "date", "value": "2028-06-30"},
        text="Brightwell is recalling its electric kettle because the handle can come loose, and "
        "owners who return it by 30 June 2028 will get a full refund. Nobody has been hurt.",
    )
    config = "prompt: news.py#summarise\nfixtures: fixtures\nmodel: local\nmaxSamples: 5\n"
    repo.commit({"mustkeep.yml": config, "news.py": NEWSLETTER, "fixtures/recall.json": recall})
    headline = "Write a very short headline for this news item"
    edited = NEWSLETTER.replace("Summarise this news item in one full sentence", headline)
    suite = suite_after(repo, {"news.py": edited})
    assert statuses({"suites": [suite]})["recall", "deadline"] in ("lost", "unstable")
    assert suite["verdict"] == "fail"
    assert suite["changedLine"] == 6
