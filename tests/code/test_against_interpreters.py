import dataclasses
import random

import pytest

from benchmarks.interpreters import DOCUMENTS, Case, differences, programs

PROGRAMS = programs()

PLAIN = ["a", "7", " ", "  ", "\t", "é", "😀", "%s", "# ", "//", "$ ", "{{", "}}", "user: "]
ESCAPES = [rf"\{letter}" for letter in [*"\\'\"nrtbfvaesd\n", "x41", "xe9", "u00e9", "u2028"]]
LINES = ["\n", "\n  ", "\n\n\t"]


def python_literal(draw):
    prefix = draw.choice(["", "r", "f", "rf", "F", "u"])
    quote = draw.choice(["'", '"', "'''", '"""'])
    pieces = [*PLAIN, *ESCAPES, r"\101", r"\N{BULLET}", r"\U0001F600", "{topic}", "{topic!r:>7}"]
    pieces += ["'" if '"' in quote else '"', *LINES * len(quote[1:])]
    if prefix == "rf":
        pieces.remove(r"\N{BULLET}")
    return prefix + quote + "".join(draw.choices(pieces, k=draw.randrange(12))) + quote


def javascript_literal(draw):
    opening = draw.choice(["'", '"', "`", "`", "String.raw`"])
    pieces = [*PLAIN, *ESCAPES, r"\u{1F600}", r"\uD83D\uDE00", r"\`", r"\${a}", "${topic}"]
    pieces += ["'", '"', *LINES] if "`" in opening else ["`", r"\101"]
    return opening + "".join(draw.choices(pieces, k=draw.randrange(12))) + opening[-1]


def assert_reads_what_it_prints(program, folder):
    if not program.is_runnable():
        pytest.skip(f"no interpreter for {program.name}")
    printed = program.printed(folder / "run", DOCUMENTS)
    found = differences(program, folder / "read", printed)
    assert [text for case, text in found.items() if not case.is_limit] == []


@pytest.mark.parametrize("name", ["python", "javascript"])
def test_cases(name, tmp_path):
    assert_reads_what_it_prints(PROGRAMS[name], tmp_path)


@pytest.mark.parametrize(
    ("name", "literal"), [("python", python_literal), ("javascript", javascript_literal)]
)
def test_random_literals(name, literal, tmp_path):
    draw = random.Random(0)
    sums = (" + ".join(literal(draw) for _ in range(10)) for _ in range(30))
    cases = [Case(f'"Sum up: " + {written} + doc', "") for written in sums]
    assert_reads_what_it_prints(dataclasses.replace(PROGRAMS[name], cases=cases), tmp_path)


@pytest.mark.parametrize(
    ("program", "case"),
    [
        pytest.param(program, case, id=f"{name}-{number}")
        for name, program in PROGRAMS.items()
        for number, case in enumerate(program.cases)
        if not case.is_limit
    ],
)
def test_recorded_text(program, case, tmp_path):
    assert program.read(tmp_path, case, DOCUMENTS[0]) == case.expected
