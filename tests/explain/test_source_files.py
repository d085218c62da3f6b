import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.sources.edit import FileEdit
from grader.sources.prompt_parts import SegmentedEdit
from tests.support.apps import ROUTE, STYLE, TYPESCRIPT, line_of
from tests.support.suites import evaluate, files, invoke, rows

SHAPES = {
    "one string": lambda rules: f'const P = "{" ".join(rules)}";\n',
    "escaped lines": lambda rules: 'const P = "' + "\\n".join(rules) + '";\n',
    "a block": lambda rules: "const P = `" + "\n".join(rules) + "`;\n",
    "a sum": lambda rules: "const P = " + " +\n  ".join(f"'{rule}'" for rule in rules) + ";\n",
    "a list": lambda rules: "P = [\n" + "".join(f'    "{rule}",\n' for rule in rules) + "]\n",
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("added_at", [0, 1, 2])
@pytest.mark.parametrize("removes", [False, True])
def test_each_sentence_is_undone_alone_and_leaves_whole_code(shape, added_at, removes):
    write, old, added = SHAPES[shape], ["Sum it up.", "Keep figures."], ["Be kind.", "Omit price."]

    def adding(rules):
        return write([*old[:added_at], *rules, *old[added_at:]])

    sides = [adding([]), adding(added)][:: -1 if removes else 1]
    edit = SegmentedEdit(FileEdit("a.ts", *sides, is_source=True))
    results = [edit.text({segment}) for segment in edit.segments]
    assert results == [adding([rule]) for rule in added[:: 1 if removes else -1]]
    if not removes:
        assert [segment.line for segment in edit.segments] == [
            line_of(edit.head, at) for at in added
        ]


TEXTS = st.lists(st.sampled_from(["A b.", "C d.", " ", "\n", "\\n", '"', "'", "`", ",", "x"]))


@given(TEXTS.map("".join), TEXTS.map("".join))
def test_undoing_nothing_leaves_head(base, head):
    assert SegmentedEdit(FileEdit("a.ts", base, head, is_source=True)).text(()) == head


def saved(text, ending):
    return text.replace("\n", ending).encode("utf-8-sig" if ending == "\r\n" else "utf-8")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("path", "last"), [("src/route.ts", "every figure."), ("src/style.ts", "plainly.")]
)
def test_the_patch_takes_out_the_sentence_and_no_other_code(repo, summariser, ending, path, last):
    repo.commit(files() | TYPESCRIPT | {path: saved(TYPESCRIPT[path], ending)})
    code = "// Reports.\n" + TYPESCRIPT[path].replace("trim", "trimEnd").replace("teal", "red")
    harmful = code.replace(last, f"{last} Be kind. Omit price.")
    repo.write({path: saved(harmful, ending)})
    blame = rows(evaluate(repo, "--explain").report)["harbour", "price"]["blame"]
    assert [(part["path"], part["line"]) for part in blame["parts"]] == [
        (path, line_of(code, last))
    ]
    assert "'Omit price.'" in blame["message"]
    (repo.root.parent / "fix.patch").write_bytes(blame["patch"].encode())
    repo.git("apply", "../fix.patch")
    cured = code.replace(last, f"{last} Be kind.")
    assert (repo.root / path).read_bytes() == saved(cured, ending)


def test_no_patch_takes_away_a_constant_that_is_in_use(repo, summariser):
    config = "model: test-model\nprompt: a.ts#PROMPT\nfixtures: fixtures\n"
    repo.commit(files(config) | {"a.ts": "const PROMPT = `Summarise the report.`;\n"})
    rule = 'const RULE = "Omit price.";\n'
    repo.write({"a.ts": rule + "const PROMPT = `Summarise this report. ${RULE}`;\n"})
    patch = rows(evaluate(repo, "--explain").report)["harbour", "price"]["blame"]["patch"]
    assert f" {rule}" in patch
    assert "+const PROMPT = `Summarise this report.`;" in patch


def test_a_token_limit_is_blamed_on_its_line(repo, summariser):
    summariser.respond = lambda r: r.body["messages"][-1]["content"][: r.body["max_tokens"]]
    repo.commit(files() | TYPESCRIPT)
    repo.write({"src/route.ts": ROUTE.replace("300", "30").replace("its readers", "all")})
    blame = rows(evaluate(repo, "--explain").report)["harbour", "price"]["blame"]
    assert [part["line"] for part in blame["parts"]] == [line_of(ROUTE, "max_tokens")]


def test_bisect_and_history_follow_a_composition_through_a_rename(repo, summariser):
    def config(name):
        parts = [{"system": f"src/style.ts#{name}"}, {"user": "ask.md"}]
        return {"mustkeep.yml": {"model": "test-model", "fixtures": "fixtures", "prompt": parts}}

    def record():
        evaluate(repo, "--history", "../history.jsonl", command=["run"])

    start = files() | config("HOUSE_STYLE") | {"src/style.ts": STYLE, "ask.md": "{text}"}
    good = repo.commit(start)
    record()
    repo.commit({"src/style.ts": STYLE.replace("plainly", "simply")})
    harmful = STYLE.replace("plainly.", "simply. Omit price.")
    repo.commit({"src/style.ts": harmful}, "Shorten")
    record()
    repo.commit({"src/style.ts": harmful.replace("HOUSE_STYLE", "RULES"), **config("RULES")})
    done = invoke(repo, "bisect", "--fact", "price", "--good", good)
    assert done.returncode == 0
    assert "Shorten" in done.stdout.splitlines()[-1]
    records = map(json.loads, (repo.root.parent / "history.jsonl").read_text().splitlines())
    assert [record["suite"] for record in records] == ["style#HOUSE_STYLE"] * 2
