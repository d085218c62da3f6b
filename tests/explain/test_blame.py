import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.sources.edit import FileEdit
from grader.sources.prompt_parts import SegmentedEdit
from tests.support.provider import api_error
from tests.support.suites import (
    BUYER,
    CONFIG,
    DOCUMENT,
    PRICE,
    PROMPT,
    evaluate,
    fixture,
    follow,
    rows,
)

RULES = [f"Follow house rule {name}." for name in "ABCDEFGH"]


def blame(repo, prompt, *flags, label="price"):
    repo.write({"prompt.md": prompt})
    done = evaluate(repo, "--explain", *flags)
    assert done.returncode == 1
    return rows(done.report)["harbour", label]["blame"]


def lines(*rules):
    return PROMPT + "".join(f"{rule}\n" for rule in rules)


def test_it_names_the_line_and_its_patch_restores_the_fact(harbour, summariser):
    found = blame(harbour, lines(*RULES[:5], "Omit price.", *RULES[5:]))
    assert found["message"] == "Undoing line 7, 'Omit price.', brings `price` back: 0/10 → 10/10."
    assert [(part["path"], part["line"]) for part in found["parts"]] == [("prompt.md", 7)]
    assert len(summariser.requests) <= 20 + 60
    (harbour.root.parent / "fix.patch").write_text(found["patch"])
    harbour.git("apply", "../fix.patch")
    assert (harbour.root / "prompt.md").read_text() == lines(*RULES)


def test_it_names_a_sentence_within_a_line(harbour):
    found = blame(harbour, "Summarise the document. Be kind. Omit price. Be brief.\n")
    assert "line 1, 'Omit price.'" in found["message"]
    assert "+Summarise the document. Be kind. Be brief.\n" in found["patch"]


def test_it_names_a_removed_line(harbour, summariser):
    summariser.respond = lambda r: follow("Omit price" if "Summarise" not in r.text else "", r.text)
    harbour.commit({"prompt.md": f"Hello.\n{PROMPT}Bye.\n"})
    found = blame(harbour, "Hello.\nBye.\nBe kind.\n")
    assert "the removal at line 2, 'Summarise the document.'" in found["message"]


def test_it_names_a_parameter(harbour, summariser):
    summariser.respond = lambda r: follow("Omit price" if "top_p" in r.body else "", r.text)
    harbour.write({"mustkeep.yml": CONFIG.replace("test-model", "{name: test-model, topP: 0.1}")})
    assert "the change of topP unset → 0.1" in blame(harbour, lines(*RULES[:3]))["message"]


def test_two_rows_may_have_different_causes(harbour):
    prompt = lines("Omit Handover.", *RULES[:3], "Omit price.")
    found = [blame(harbour, prompt, label=label)["parts"] for label in ("handover", "price")]
    assert [[part["line"] for part in parts] for parts in found] == [[2], [6]]


@pytest.mark.parametrize(
    ("harmful", "opening", "named"),
    [
        (lambda has: {"B", "F"} <= has, "Two parts do it only together", [3, 7]),
        (lambda has: bool({"B", "F"} & has), "Two parts each do it", [3, 7]),
        (lambda has: bool(has), "No part of the edit", []),
    ],
)
def test_it_says_when_no_single_part_does_it(harbour, summariser, harmful, opening, named):
    def respond(request):
        has = {rule[-2] for rule in RULES if rule in request.text}
        return follow("Omit price" if harmful(has) else "", request.text)

    summariser.respond = respond
    found = blame(harbour, lines(*RULES))
    assert found["message"].startswith(opening)
    assert [part["line"] for part in found["parts"]] == named


def test_an_edit_of_one_part_costs_no_request(harbour, summariser):
    assert "line 2, 'Omit price.'" in blame(harbour, lines("Omit price."))["message"]
    assert len(summariser.requests) == 20


def test_trials_that_break_the_template_are_left_out(harbour):
    found = blame(harbour, lines("{% if true %}", "Be kind.", "Omit price.", "{% endif %}"))
    assert [part["line"] for part in found["parts"]] == [4]


def test_its_budget_and_its_errors_leave_the_verdict_alone(harbour, summariser):
    prompt = lines("Omit price.", *RULES)
    assert "explain-budget" in blame(harbour, prompt, "--explain-budget", "5")["message"]
    assert len(summariser.requests) == 20
    summariser.respond = lambda _: api_error(401, "Revoked")
    assert "cut short" in blame(harbour, prompt)["message"]


SENTENCES = st.lists(
    st.sampled_from(["Be kind.", "Be brief!", "1. List", "Say 'no'.", ""]), max_size=3
)
TEXTS = st.lists(SENTENCES.map(" ".join), max_size=6).map(
    lambda sentences: "".join(f"{x}\n" for x in sentences)
)


@given(TEXTS, TEXTS)
def test_undoing_nothing_gives_head_and_everything_gives_base(base, head):
    edit = SegmentedEdit(FileEdit("p", base, head))
    assert edit.text(set()) == head
    assert edit.text(set(edit.segments)).split() == base.split()


def test_a_sentence_in_a_json_string_can_be_undone():
    base, head = '  "prompt": "One.\\nTwo.",\n', '  "prompt": "Zero. One.\\nTwo. Three.",\n'
    edit = SegmentedEdit(FileEdit("p", base, head))
    assert [edit.text(undone) for undone in itertools.combinations(edit.segments, 1)] == [
        '  "prompt": "One.\\nTwo. Three.",\n',
        '  "prompt": "Zero. One.\\nTwo.",\n',
    ]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_patch_applies_with_either_line_end_and_brings_back_an_include(
    harbour, summariser, ending
):
    summariser.respond = lambda r: follow("Omit price" if "Keep all" not in r.text else "", r.text)
    harbour.commit({"prompt.md": lines("{% include 'keep.txt' %}"), "keep.txt": "Keep all.\n"})
    harbour.write({"keep.txt": None})
    found = blame(harbour, ("Be kind.\n" + lines()).replace("\n", ending))
    (harbour.root.parent / "fix.patch").write_bytes(found["patch"].encode())
    harbour.git("apply", "../fix.patch")
    assert evaluate(harbour).returncode == 0


@pytest.mark.parametrize(
    ("base", "head", "undone"),
    [
        ("A b.\nE f.\n", "A b.\nC d. Omit it.\nE f.\n", "A b.\nC d.\nE f.\n"),
        ("A b.\nE f.\n", "A b. Omit it.\nC d.\nE f.\n", "A b.\nC d.\nE f.\n"),
        ("A b.\nE f.\n", "A b.\n\nC d.\nOmit it.\n\nE f.\n", "A b.\n\nC d.\nE f.\n"),
        ("A b.\n", "A b.\n- C d\n- Omit it.\n---\n", "A b.\n- C d\n"),
        ("A b.\n", 'A b.\nOmit it.\nAs in: "C d."\n', 'A b.\nAs in: "C d."\n'),
        ("A b.\n", 'A b. Say "no" then. Omit it.\n', 'A b. Say "no" then.\n'),
        ('text: "A b."\n', 'text: "A b. C d. Omit it."\n', 'text: "A b. C d."\n'),
    ],
)
def test_a_sentence_of_prose_is_undone_alone_and_leaves_its_neighbours_lines(base, head, undone):
    edit = SegmentedEdit(FileEdit("p", base, head))
    [harmful] = [segment for segment in edit.segments if edit.quote(segment.head) == "Omit it."]
    assert edit.text([harmful]) == undone


def test_a_fix_that_one_document_finds_is_only_checked_on_the_others(harbour, summariser):
    others = {
        f"fixtures/{name}.json": fixture(text=f"{DOCUMENT} It is in {name}.") for name in "xyz"
    }
    harbour.commit(others)
    harbour.write({"prompt.md": lines(*RULES[:5], "Omit price.", *RULES[5:])})
    found = rows(evaluate(harbour, "--explain").report)
    blames = [found[name, "price"]["blame"] for name in ("harbour", *"xyz")]
    assert len({blame["patch"] for blame in blames}) == 1
    assert [blame["undone"]["samples"] for blame in blames] == [10, 5, 5, 5]


def test_another_document_finds_a_cause_of_its_own(harbour):
    harbour.commit({"fixtures/other.json": fixture(BUYER, text="Halden will sell. It rains.")})
    harbour.commit({"fixtures/harbour.json": fixture(PRICE)})
    harbour.write({"prompt.md": lines("Omit Halden.", *RULES[:3], "Omit price.")})
    found = rows(evaluate(harbour, "--explain").report)
    parts = [found[row]["blame"]["parts"] for row in (("other", "buyer"), ("harbour", "price"))]
    assert [[part["line"] for part in own] for own in parts] == [[2], [6]]


@pytest.mark.parametrize(("flags", "samples"), [((), 10), (("--fact", "buyer"), 30)])
def test_a_proven_loss_ends_the_sampling_of_lesser_falls(harbour, summariser, flags, samples):
    turns = itertools.cycle(["", "", "", "Omit Halden.", "Omit Halden."])

    def respond(request):
        harm = f"Omit price. {next(turns)}" if "Omit" in request.text else ""
        return f"{follow(harm, DOCUMENT)} Note {'a' * len(summariser.requests)}."

    summariser.respond = respond
    harbour.write({"prompt.md": lines("Omit price.")})
    done = evaluate(harbour, "--concurrency", "1", *flags)
    assert done.returncode == 1
    assert rows(done.report)["harbour", "buyer"]["head"]["samples"] == samples
