import contextlib
import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from grader.code.load import read_constant
from grader.config import formats
from grader.config.formats import parse_json, parse_yaml
from grader.config.nodes import Builder
from grader.core import limits
from grader.core.errors import InputError
from grader.revisions.tree import PatchedTree, WorkTree

# Drawing from all of Unicode first builds its tables, which takes seconds.
TEXTS = st.text("a1 é😀\"'\\/#{:,\n\t\0\x7f\x85\xa0\u2028\ufeff")
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | TEXTS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXTS, inner, max_size=4),
    max_leaves=10,
)


def python_constant(code, path, name):
    tree = PatchedTree(WorkTree(Path(__file__).parent), {"a.py": code.encode()})
    return read_constant(tree, Builder("a.py"), name).plain()


@pytest.fixture(params=["libyaml", "python"])
def _either_yaml_parser(request, monkeypatch):
    if request.param == "python":
        monkeypatch.setattr(formats, "_LOADER", yaml.BaseLoader)


@given(VALUES, st.booleans())
def test_whatever_a_program_writes_is_read_back(value, escaped):
    assert parse_json(json.dumps(value, ensure_ascii=escaped, indent=1), "a") == value
    assert python_constant(f"X = {value!r}", "a", "X") == value


@given(st.text("{}[]:,\"'\\ \n\t-#&*!|>?<%/.=()1eXu\x07é", max_size=30))
def test_any_text_gives_a_value_or_an_input_error(text):
    for read in (parse_json, parse_yaml, lambda t, path: python_constant(f"X={t}", path, "X")):
        with contextlib.suppress(InputError):
            json.dumps(read(text, "a"), allow_nan=False)


@pytest.mark.usefixtures("_either_yaml_parser")
@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[no, on, 010, '1', 12:30, 2024-01-02]", ["no", "on", "010", "1", "12:30", "2024-01-02"]),
        ("[true, False, ~, null, 3, -0.70, 4.2e9]", [True, False, None, None, 3, -0.7, 4.2e9]),
        ("{on: 1, 1.10: 2, null: 3}", {"on": 1, "1.10": 2, "null": 3}),
        ("[!!str 5, .nan, 1e999]", ["5", ".nan", "1e999"]),
        ("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", {"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 3}}),
        ("---\na: |\n  one\n  two\n---\n", {"a": "one\ntwo\n"}),
        ("# only a comment", None),
    ],
)
def test_yaml_scalars_are_not_turned_into_something_else(text, value):
    assert parse_yaml(text, "a.yml") == value


@pytest.mark.usefixtures("_either_yaml_parser")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "a.yml:3: duplicate key 'a', first on line 1"),
        ("a:\n\tb: 1", "a.yml:2: invalid YAML: the line is indented with a tab"),
        ('a: 1\nb: "\\d+"', 'a.yml:2: invalid YAML: a backslash in "double quotes"'),
        ("a: 'open\nb: 2\n", "a.yml:1: invalid YAML: a quote is never closed"),
        ("a: 1\nb:2\nc: 3", "a.yml:2: invalid YAML: expected 'key: value'"),
        ("a: 1\nb: up: 5%", "a.yml:2: invalid YAML: mapping values are not allowed"),
        ("a: 1\nb: \x07", "a.yml:2: invalid YAML: it holds the control character '\\x07'"),
        ("a:\n\xa0\xa0b: 1", "a.yml:2: invalid YAML: the line has a no-break space"),
        ("a:\xa01\nb: 2", "a.yml:1: invalid YAML: the line has a no-break space"),
        ("a: {{document}}", "a.yml:1: a key must be text"),
        ("a: !!python/name:str ''", "a.yml:1: the YAML tag '!!python/name:str' is not supported"),
        ("a: &a [*a]", "a.yml:1: the alias '*a' has no anchor before it"),
        ("a: 1\n---\nb: 2", "a.yml:3: a second value starts here"),
    ],
)
def test_bad_yaml_is_refused_with_its_line(text, message, refusal):
    assert refusal(parse_yaml, text, "a.yml").startswith(message)


def test_lines_of_front_matter_count_from_the_start_of_the_file(refusal):
    assert refusal(parse_yaml, "a: 1\na: 2", "p.md", 2).startswith("p.md:3: ")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('// note\n{"a": [1, 2,], /* b */ "url": "http://x",}', {"a": [1, 2], "url": "http://x"}),
        ("{a: 'it\\'s \"so\"', b: True, c: None}", {"a": 'it\'s "so"', "b": True, "c": None}),
        ('["a\tb", "\\\\\'", "\\ud83d\\ude00", .5]', ["a\tb", "\\'", "😀", 0.5]),
    ],
)
def test_json_may_be_written_by_hand(text, value):
    assert parse_json(text, "a.json") == value


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('{"a": 1,\n"a": 2}', 2, "duplicate key 'a', first on line 1"),
        ('{"a": 1\n"b": 2}', 2, "expected a comma or }"),
        ('{\n"a": "\\d+"}', 2, "double the backslash"),
        ('{"a": "one\ntwo"}', 1, "\\n for a line break"),
        ('{"a": "say "so""}', 1, "it breaks at 'so'"),
        ('{"a": 4,200}', 1, "expected a colon"),
        ('{"a": 2027-09-30}', 1, "put text and dates in"),
        ("{“a”: 1}", 1, "straight"),
        ('{"a": NaN}', 1, "at 'NaN'"),
        ('{"a": [1,\n2\n\n', 2, "the file ends too soon"),
        ('["\\ud83d"]', 1, "half of a character"),
        ("[1]\n[2]", 2, "a second value starts here"),
    ],
)
def test_bad_json_is_refused_with_its_line(text, line, cause, refusal):
    message = refusal(parse_json, text, "a.json")
    assert message.startswith(f"a.json:{line}: ")
    assert cause in message


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("X: list[dict] = [dict(a=-1, b=(1_000, 'c' 'd'))]", [{"a": -1, "b": [1000, "cd"]}]),
        ("A = 'a'\nX = f'{A} {{b}}' + '-' * 2\nA = 'later'", "a {b}--"),
        ("X = textwrap.dedent('''\n    a\n      b\n''').strip()", "a\n  b"),
        ("X = '\\n'.join(['a', 'b'])", "a\nb"),
        ("X = [0]\nX = [1]\nX += [2]\nX.append('a')\nX.extend([4])", [1, 2, "a", 4]),
        (
            "A = {'a': 1, 'b': 2}\nL = [0]\nX = [*L, {**A, 'b': 3}, A['a']]",
            [0, {"a": 1, "b": 3}, 1],
        ),
        ("A = 'a'\nclass C:\n    B = A + 'b'\nX = C.B", "ab"),
        ("X = 1\ndef f():\n    X = 2\nif __name__ == '__main__':\n    print(X)", 1),
        ("E = {}\nX = [E, dict(), [], '{}'.format(3), {'a'}]", [{}, {}, [], "3", ["a"]]),
        ("X = " + " + ".join(["'a'"] * 300), "a" * 300),
        ("raise SystemExit\nY = open('nothing')\nX = '\\d'", "\\d"),
    ],
)
def test_a_python_constant_has_the_value_that_running_would_give(code, value):
    assert python_constant(code, "a.py", "X") == value


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("SET = [open('a').read()]", "a.py: 'open('a').read()' is not a literal value"),
        ("SET = []\nfor x in y:\n    SET.append(x)", "a.py: 'SET' is not a literal value"),
        ("SET = [1]\nif x:\n    SET.append(2)", "a.py: a part of it is not a literal value"),
        ("SET = [{}]\nSET[0]['a'] = 1", "a.py: 'SET' is not a literal value"),
        ("SET = [{'a': []}]\nSET[0]['a'].append('b')", "a.py: 'SET' is not a literal value"),
        ("SET = [1, 2]\ndel SET[0]", "a.py: 'SET' is not a literal value"),
        ("SET = [1, 2]\nSET.pop()", "a.py: 'SET.pop()' is not a literal value"),
        ("SET = [os.getenv('A', 'b')]", "a.py: 'os.getenv('A', 'b')' is not a literal value"),
        ("from other import SET", "a.py: has no constant 'SET'"),
        ("SETS = []", "a.py: has no constant 'SET'; did you mean 'SETS'?"),
        ("SET = SET", "a.py: 'SET' is not a literal value"),
        ("\nSET = [", "a.py:2: has a syntax error"),
    ],
)
def test_python_that_would_have_to_run_is_refused(code, message, refusal):
    assert refusal(python_constant, code, "a.py", "SET").startswith(message)


def doubling(first, step, times=40):
    return "\n".join([first, *(step.format(new=n + 1, old=n) for n in range(times))])


def read_python(text, path):
    return python_constant(text, path, "a40")


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (parse_json, "[" * 100_000, "nested deeper"),
        (parse_yaml, "[" * 100_000, "nested deeper"),
        (parse_yaml, "- " * 100_000, "nested deeper"),
        (parse_yaml, doubling("a0: &a0 []", "a{new}: &a{new} [*a{old}]", 60), "nested deeper"),
        (parse_yaml, doubling("a0: &a0 x", "a{new}: &a{new} [*a{old}, *a{old}]"), "expands to"),
        (parse_yaml, f"a: &a {'x' * 100_000}\nb: [{'*a,' * 1000}]", "expands to"),
        (read_python, doubling("a0 = []", "a{new} = [a{old}, a{old}]"), "expands to"),
        (read_python, doubling("a0 = 'x'", "a{new} = a{old} + a{old}"), "more than the limit"),
        (read_python, "a40 = 'x' * 99999999999999", "not a literal value"),
        (read_python, "a40 = " + "[" * 1000, "syntax error"),
        (read_python, "a40 = " + "-" * 100_000 + "1", "nested too deeply"),
        (parse_json, f"[{'1,' * 10_000}]", "expands to"),
    ],
    ids=range(12),
)
def test_values_past_the_limits_are_refused(read, text, cause, refusal, monkeypatch):
    monkeypatch.setattr(limits, "MAX_NODES", 10_000)
    assert cause in refusal(read, text, "a")
