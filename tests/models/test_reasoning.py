import pytest

import grader
from grader.core.reasoning import without_reasoning
from tests.support.suites import PRICE, fixture, invoke

FORMS = [
    "<think>{}</think>\n\n",
    "\n<THINKING>\n{}\n</THINKING>\n",
    "{}</think>",
    "\ufeff<think>{}</think>",
    "{}\r\n</think>\r\n\r\n",
    "<think></think><think>{}</think> <think>More.</think>",
    "<reasoning>{}</reasoning>",
    "[THINK]{}[/THINK]",
    "◁think▷{}◁/think▷",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>",
    "analysis{}assistantfinal",
]
THOUGHT = "The price is $1.8 billion."


@pytest.mark.parametrize("form", FORMS)
def test_only_the_answer_is_left(form):
    assert without_reasoning(form.format(THOUGHT) + "Sold.") == "Sold."


@pytest.mark.parametrize("text", ["<think>It is", "[THINK]It", "<|channel|>analysis<|message|>It"])
def test_thoughts_that_never_end_leave_nothing(text):
    assert without_reasoning(text) == ""


@pytest.mark.parametrize(
    "text", ["It ends with `</think>`.", " analysis shows a loss.\n", "Use <think>a</think> tags."]
)
def test_a_mention_is_no_thought(text):
    assert without_reasoning(text) == text


def test_check_grades_what_a_reader_sees(repo):
    repo.write({"a.json": fixture(PRICE), "summary.txt": f"{THOUGHT}\r\n</think>\r\nSold."})
    assert invoke(repo, "check", "a.json", "summary.txt").returncode == 1


def test_a_span_is_a_place_in_the_text_as_given(repo):
    repo.write({"a.json": fixture(PRICE)})
    summary = f"<think>Hmm.</think> {THOUGHT}"
    (fact,) = grader.check_fixture(repo.root / "a.json", summary).facts
    assert summary[slice(*fact.span)] == fact.evidence == "$1.8 billion"
