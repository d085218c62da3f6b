import dataclasses
import unicodedata
from decimal import Decimal

import pytest

from grader.config.documents import READERS
from grader.config.fixtures import load_fixtures
from grader.core import limits
from grader.core.facts import ClaimFact, Fixture, NumberFact, RegexFact
from grader.revisions.git import Git
from grader.revisions.tree import CommitTree

PLAIN = {"text": "Halden pays.", "mustKeep": ["Halden"]}
SALE = Fixture(
    id="sale",
    text="Halden pays €5.\n",
    source="f/café sale.txt",
    must_keep=(NumberFact(label="price", value=Decimal(5), unit="EUR"),),
    must_not_contain=(RegexFact(label="Other", pattern="Other", literal=True, negation=False),),
    key_facts=(ClaimFact(label="It is sold.", text="It is sold."),),
    reference_summary="Sold.",
)
AS_JSON = """{
  "$schema": "fixture.json", // for the editor
  "source": "café sale.txt",
  "mustKeep": [{"label": "price", "kind": "number", "value": 5, "unit": "EUR"},],
  "mustNotContain": ["Other"], "keyFacts": ["It is sold."], "referenceSummary": "Sold."
}"""
AS_YAML = """Source: .\\café sale.txt
must_keep:
  - {Label: price, Kind: NUMBER, Value: €5}
Must Not Contain: [Other]
key-facts: [It is sold.]
vars:
reference_summary: >
  Sold.
"""


def ids(tree, reference="f", **options):
    return [fixture.id for fixture in load_fixtures(tree, reference, **options)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("name", "text"), [("f/sale.json", AS_JSON), ("f/sale.YAML", AS_YAML)])
def test_a_fixture_is_the_same_however_it_was_saved(tree_of, name, text, encoding):
    files = {name: text, unicodedata.normalize("NFD", SALE.source): SALE.text}
    tree = tree_of(
        {path: content.replace("\n", "\r\n").encode(encoding) for path, content in files.items()}
    )
    assert load_fixtures(tree, "f/") == [dataclasses.replace(SALE, path=name)]


def test_a_commit_is_read_with_a_few_git_processes(repo, monkeypatch):
    files = {f"f/{n}.json": {"source": f"{n}.txt", "mustKeep": ["a"]} for n in range(30)}
    commit = repo.commit(files | {f"f/{n}.txt": f"Document {n}" for n in range(30)})
    git, commands = Git(repo.root), []
    monkeypatch.setattr(git, "run", lambda *a, **k: commands.append(a[0]) or Git.run(git, *a, **k))
    fixtures = load_fixtures(CommitTree(git, commit), "f")
    assert {fixture.text for fixture in fixtures} == {f"Document {n}" for n in range(30)}
    assert commands == ["ls-tree", "cat-file", "cat-file"]


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        ("f", ["a", "deep/b.v2", "named"]),
        ("./f/deep/", ["b.v2"]),
        ("f/*", ["a", "deep/b.v2", "named"]),
        ("f/**/*.json", ["a", "deep/b.v2"]),
        ("f/deep/b.v2.json", ["b.v2"]),
        ("[g]", ["d"]),
        (".", ["[g]/d", "f/a", "f/deep/b.v2", "named"]),
        ("nothing", []),
        ("nothing.py#EVAL_SET", []),
    ],
)
def test_an_id_is_the_name_or_the_path_below_the_folder(tree_of, reference, expected):
    files = dict.fromkeys(["f/a.json", "f/deep/b.v2.json", "[g]/d.json"], PLAIN)
    assert ids(tree_of(files | {"f/c.yml": PLAIN | {"name": "named"}}), reference) == expected


def test_documents_prompts_config_and_clutter_are_not_fixtures(tree_of):
    tree = tree_of(
        {
            "f/a.json": {"source": "docs/ticket.json", "mustKeep": ["a"]},
            "f/b.json": {"source": "docs/broken.yml", "mustKeep": ["a"]},
            "f/docs/ticket.json": {"source": "email", "text": "a"},
            "f/docs/broken.yml": "a: [",
            "f/prompt.yml": "template: x",
            "f/mustkeep.yml": "samples: 3",
            "f/README.md": "About",
            "f/helper.py": "",
            "f/._a.json": b"\0\5",
            "f/.vscode/settings.json": {},
        }
    )
    assert ids(tree, exclude=["f/prompt.yml#template"]) == ["a", "b"]


def test_fixtures_that_name_each_other_do_not_vanish(tree_of):
    files = {f"f/{a}.json": {"source": f"{b}.json", "mustKeep": ["a"]} for a, b in ("ab", "ba")}
    assert ids(tree_of(files)) == ["a", "b"]


def test_ids_in_a_list_do_not_depend_on_its_order(tree_of):
    cases = [PLAIN, PLAIN | {"name": "named"}, {"source": "docs/sale.txt", "mustKeep": ["a"]}]
    for order in (cases, cases[::-1]):
        tree = tree_of({"f/set.json": order, "f/docs/sale.txt": "a"})
        assert ids(tree) == ["named", "set/halden-pays", "set/sale"]


def test_unnamed_documents_that_start_alike_get_different_ids(tree_of):
    cases = [PLAIN | {"text": f"Minutes of the weekly meeting {n}"} for n in range(3)]
    assert len(set(ids(tree_of({"f/set.json": cases})))) == 3


@pytest.mark.parametrize(
    ("reference", "text"),
    [
        ("set.yml", "{name: a, text: x, keyFacts: [y]}\n---\n{name: b, text: x, keyFacts: [y]}"),
        ("set.yml#cases", "cases: [&a {name: a, text: x, keyFacts: [y]}, {<<: *a, name: b}]"),
        (
            "set.jsonl",
            "\n".join(f'{{"name": "{n}", "text": "x", "keyFacts": ["y"]}}' for n in "ab"),
        ),
    ],
)
def test_other_ways_to_keep_several_fixtures_in_a_file(tree_of, reference, text):
    assert ids(tree_of({reference.partition("#")[0]: text}), reference) == ["a", "b"]


@pytest.mark.parametrize("reference", ["app.py#EVAL_SET", "app.py"])
def test_a_python_evaluation_set_loads_without_being_run(tree_of, reference):
    code = """import not_installed
PROMPT = "Summarise"
EVAL_SET = [
    {
        "name": "sale", "id": 7, "source_url": "none",
        "text": "Halden " "pays.",
        "reference_summary": "Sold.",
        "key_facts": ["It is sold."],
    },
]
not_installed.run(EVAL_SET)
"""
    [fixture] = load_fixtures(tree_of({"app.py": code}), reference, exclude=["app.py"])
    expected = {"key_facts": SALE.key_facts, "reference_summary": "Sold.", "path": "app.py"}
    assert fixture == Fixture(id="sale", text="Halden pays.", **expected)
    assert fixture.key_facts[0].line == 8


@pytest.mark.parametrize(
    ("written", "language"),
    [("~", "fr"), ("EN", "en"), ("de_ch", "de-CH"), ("German", "de"), ("no", "no"), ("tlh", "tlh")],
)
def test_a_language_is_any_well_formed_tag(tree_of, written, language):
    tree = tree_of({"a.yml": f"language: {written}\ntext: x\nmustKeep: [x]"})
    assert load_fixtures(tree, "a.yml", language="fr")[0].language == language


def test_facts_are_read_in_their_fixtures_language(tree_of):
    data = {"mustKeep": [{"kind": "number", "value": "4,25"}], "text": "x", "language": "de"}
    [fixture] = load_fixtures(tree_of({"a.json": data}), "a.json")
    assert fixture.must_keep[0].value == Decimal("4.25")


def test_variables_print_as_they_were_written(tree_of):
    text = "text: x\nmustKeep: [x]\nvars: {n: 3, v: 1.10, on: true, to: [no, 010], user_Name: a}"
    [fixture] = load_fixtures(tree_of({"a.yml": text}), "a.yml")
    assert fixture.vars == {"n": 3, "v": "1.10", "on": True, "to": ["no", "010"], "user_Name": "a"}


def test_an_empty_document_can_test_that_nothing_is_made_up(tree_of):
    tree = tree_of({"f/a.yml": "source: a.txt\nmustNotContain: [x]", "f/a.txt": ""})
    assert load_fixtures(tree, "f")[0].text == ""


def test_a_key_fact_makes_way_for_a_label(tree_of):
    [fixture] = load_fixtures(tree_of({"a.json": PLAIN | {"keyFacts": ["Halden"]}}), "a.json")
    assert fixture.key_facts == (ClaimFact(label="Halden (key fact)", text="Halden"),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text: x\nmustKep: [x]", ":2: unknown key 'mustKep'; did you mean 'mustKeep'?"),
        ("sorce: doc.txt\nmustKeep: [x]", ":1: unknown key 'sorce'; did you mean 'source'?"),
        ("text: x\nfacts: [x]", ":2: unknown key 'facts'; did you mean 'mustKeep'?"),
        (
            "text: x\nmustKeep: [x]\nmust_keep: [y]",
            ":3: duplicate key 'must_keep', first on line 2",
        ),
        ("text: x\nmustKeep: [x]\nmustNotContain: [x]", ":3: duplicate label 'x', first on line 2"),
        ("text: x\nkeyFacts:\n- a\n- a", ":4: duplicate label 'a', first on line 3"),
        ("text: x\nkeyFacts:\n- a: b", ":3: a key fact must be text, not keys and values"),
        ("text: x\nmustKeep: x", ":2: 'mustKeep' must be a list, not 'x'"),
        ("text: x\nmustKeep: []", ":1: has nothing to check"),
        ("text: x\nmustNotContain: [{pattern: x, negation: true}]", ":2: 'negation' cannot be on"),
        ("text: x\nmustKeep: [x]\nlanguage: my own", ":3: 'language' must be a language code"),
        ("mustKeep: [x]", ":1: has no document"),
        ("mustKeep: [x]\ntext: x\nsource: doc.txt", ":3: has both 'source' and 'text'"),
        ("mustKeep: [x]\nsource: empty.txt", ":2: the document is empty"),
        (
            "mustKeep: [x]\nsource: Doc.txt",
            ":2: source 'Doc.txt': no such file at f/Doc.txt; did you mean 'doc.txt'?",
        ),
        ("mustKeep: [x]\nsource: |\n a\n b", ":2: source 'a\\nb': is not a file name"),
        ("mustKeep: [x]\nsource: a.yml", ":2: source 'a.yml': is this fixture itself"),
        ("mustKeep: [x]\nsource: scan.pdf", ":2: source 'scan.pdf': is damaged"),
        ("mustKeep: [x]\nsource: ../../x", ":2: source '../../x': leads outside the repository"),
        ("mustKeep: [x]\nsource: ../.git/HEAD", ":2: source '../.git/HEAD': leads into .git"),
        ("mustKeep: [x]\nsource: http://127.0.0.1/a", ":2: source 'http://127.0.0.1/a': is not a"),
        ("name: a package\nversion: 1", ":1: expected a fixture"),
        ("# to do", ": holds no fixture"),
    ],
)
def test_a_mistake_gets_one_problem_with_its_line(tree_of, refusal, text, message):
    tree = tree_of({"f/a.yml": text, "f/doc.txt": "x", "f/empty.txt": "\n", "f/scan.pdf": "%PDF-"})
    [problem] = refusal(load_fixtures, tree, "f").splitlines()
    assert problem.startswith(f"f/a.yml{message}")


def test_all_problems_of_all_files_come_at_once(tree_of, refusal):
    tree = tree_of(
        {
            "f/a.json": '{"source": "no.md",\n"source": "b",\n"mustKeep": [\n'
            '{"label": "n", "kind": "number", "value": [], "minRate": 2}]}',
            "f/b.json": "{",
            "f/c.json": PLAIN,
            "f/c.yml": PLAIN,
        }
    )
    assert refusal(load_fixtures, tree, "f").splitlines() == [
        "f/a.json:1: source 'no.md': no such file at f/no.md; it is relative to the fixture file",
        "f/a.json:2: duplicate key 'source', first on line 1",
        "f/a.json:4: fact 'n': 'value' must be one short value, not a list",
        "f/a.json:4: fact 'n': 'minRate' must be from 0 to 1, as 0.8 or '80%', not '2'",
        "f/b.json:1: invalid JSON: the file ends too soon",
        "f/c.yml:1: duplicate id 'c', first at f/c.json:1; give one of them another 'name'",
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "A document.", "is not a fixture file"),
        ("a.json", [{}] * (limits.MAX_FIXTURES + 1), "more than the limit of 10,000 fixtures"),
        ("a.json", PLAIN | {"mustKeep": list(range(501))}, "more than the limit of 500 facts"),
        ("a.json", PLAIN | {f"k{n}": 1 for n in range(999)}, "more than 200 problems"),
        ("a.py", "EVAL_SET = [{'text': 'x', 'key_fact': ['y']}]", "did you mean 'keyFacts'?"),
        ("a.py", f"EVAL_SET = [{PLAIN | {'forbidden': ['y']}}]", "did you mean 'mustNotContain'?"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_a_suite_is_refused(tree_of, refusal, name, content, cause):
    assert cause in refusal(load_fixtures, tree_of({name: content}), name)


def test_a_document_is_read_by_the_reader_of_its_suffix(tree_of, monkeypatch):
    monkeypatch.setitem(READERS, ".backwards", ("text", lambda data, path: [data.decode()[::-1]]))
    files = {"f/a.BACKWARDS": "nedlaH", "f/b.other": "Halden pays."}
    files |= {
        f"f/{n}.yml": f"source: {path[2:]}\nmustKeep: [Halden]" for n, path in enumerate(files)
    }
    assert [fixture.text for fixture in load_fixtures(tree_of(files), "f")] == [
        "Halden\n",
        "Halden pays.",
    ]
