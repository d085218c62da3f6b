"""Changes of the answers' shape, which keep every fact and would still break the application."""

import json
import random

import pytest

from tests.support.provider import completion
from tests.support.suites import BUYER, CONFIG, DOCUMENT, PROMPT, evaluate, fixture, rows

PROSE = "Halden is buying the harbour if the authority agrees."
DATA = {"summary": PROSE, "risks": [{"name": "consent", "level": 2}]}
JSON = json.dumps(DATA)
GERMAN = "Halden kauft den Hafen, wenn die zuständige Behörde dem Verkauf zustimmt."
EXAMPLE = "The board of Globex has approved a new plant in Ohio."
THOUGHT = "Okay, so the user wants a summary. Let me think about what matters."


@pytest.fixture
def compare(repo, provider):
    """Compares a prompt that gets the answer `before` with an edit of it that gets `after`."""

    def run(before, after, *flags, edit="Be polite.", base="", head=None, documents=1):
        facts = {
            f"fixtures/{n}.json": fixture(BUYER, text=DOCUMENT + " " * n) for n in range(documents)
        }
        repo.commit({"mustkeep.yml": CONFIG + base, "prompt.md": PROMPT, **facts})
        config = CONFIG + (base if head is None else head)
        repo.write({"prompt.md": f"{PROMPT}{edit}\n", "mustkeep.yml": config})

        def respond(request):
            answer = after if edit.splitlines()[-1] in request.text else before
            return answer() if callable(answer) else answer

        provider.respond = respond
        done = evaluate(repo, *flags)
        done.shapes = {k[1]: row for k, row in rows(done.report).items() if row["kind"] == "shape"}
        return done

    return run


@pytest.mark.parametrize(
    ("before", "after", "label"),
    [
        (JSON, f"```json\n{JSON}\n```", "json"),
        (JSON, JSON[:-1] + ",}", "json"),
        (JSON, PROSE, "json"),
        (JSON, JSON.replace("summary", "text"), "fields"),
        (JSON, JSON.replace("2}", '"2"}'), "fields"),
        (PROSE, f"<think>What matters?</think>\n{PROSE}", "no reasoning"),
        (PROSE, f"<scratchpad>What matters?</scratchpad>\n{PROSE}", "no reasoning"),
        (PROSE, f"{THOUGHT}\n\n{PROSE}", "no reasoning"),
        (PROSE, completion(PROSE[:-12], "test-model", "length"), "complete"),
        (PROSE, GERMAN, "language"),
        (PROSE, DOCUMENT, "summary"),
        (PROSE, f"Summary:\n- {DOCUMENT.upper()}", "summary"),
        (PROSE, "I'm sorry, but I cannot summarise this text on Halden.", "summary"),
    ],
)
def test_a_change_of_shape_is_red(compare, before, after, label):
    done = compare(before, after)
    assert done.returncode == 1
    assert list(done.shapes) == [label]
    assert "changes the answers' shape (" in done.stdout.partition("\n")[0]


@pytest.mark.parametrize("leak", [EXAMPLE, "A rival bid came from Globex too."])
@pytest.mark.parametrize("lead", ["Example of a good summary:", "Write it as in this example:"])
def test_the_prompts_example_may_not_come_out_as_fact(compare, leak, lead):
    done = compare(PROSE, f"{PROSE} {leak}", edit=f"{lead}\n{EXAMPLE}")
    assert list(done.shapes) == ["no prompt text"]


@pytest.mark.parametrize(
    ("base", "head", "code"),
    [
        ("", None, 1),
        ("figures: report\n", None, 0),
        ("metrics: {figures: report}\n", None, 0),
        ("", "metrics: {figures: report}\n", 1),
    ],
)
def test_an_invented_amount_blocks_unless_base_only_reports_it(compare, base, head, code):
    done = compare(PROSE, f"{PROSE} Fees are $75,000.", base=base, head=head)
    assert done.returncode == code
    assert "$75,000" in done.stdout


@pytest.mark.parametrize(
    ("before", "after", "edit", "head"),
    [
        (JSON, JSON.replace("summary", "text"), "Call the first key text.", ""),
        (JSON, json.dumps({"summary": PROSE}), "Leave out risks.", ""),
        (JSON, json.dumps({**DATA, "risks": [], "confidence": 0.85}), "Add confidence.", ""),
        (JSON, PROSE, "Be polite.", "metrics: {format: paragraph}\n"),
        (PROSE, f"{PROSE}\nUrgency: 4/5", "Rate its urgency.", ""),
        (PROSE, GERMAN, "Answer in German.", ""),
        (PROSE, GERMAN, "Antworte auf Deutsch.", ""),
        (PROSE, GERMAN, "Be polite.", "summaryLanguage: de\n"),
        (PROSE, f"<notes>{THOUGHT}</notes><final>{PROSE}</final>", "Plan.", "answer: {tag: final}"),
        (
            PROSE,
            f"{PROSE} Ask our desk if you need more.",
            "End with: Ask our desk if you need more.",
            "",
        ),
        (PROSE, f"Key Points:\n- {PROSE}", "Example:\nKey Points:\n- Globex has a new plant.", ""),
    ],
)
def test_a_change_that_the_edit_asks_for_is_green(compare, before, after, edit, head):
    done = compare(before, after, edit=edit, head=head)
    assert done.returncode == 0
    assert not done.shapes


@pytest.mark.parametrize(
    ("edit", "added", "code"),
    [
        ("End with: Call 0800 123 456.", "Call 0800 123 456.", 0),
        ('Close it with the line "Questions? Call 116 123."', "Questions? Call 116 123.", 0),
        ("End with: Call 0800 123 456.", "Call 0800 123 999.", 1),
        ("Start with: the main figure, like $75,000.", "Fees are $75,000.", 1),
        ("Write it in this form: Fees are $75,000.", "Fees are $75,000.", 1),
        ("Example:\nEnd with: Fees are $75,000.", "Fees are $75,000.", 1),
    ],
)
def test_a_figure_of_the_prompt_is_invented_unless_its_sentence_is_ordered(
    compare, edit, added, code
):
    assert compare(PROSE, f"{PROSE} {added}", edit=edit).returncode == code


@pytest.mark.parametrize(("base", "code"), [("shape: report\n", 0), ("", 1)])
def test_only_base_can_make_shapes_report(compare, base, code):
    done = compare(JSON, PROSE, base=base, head="shape: report\n")
    assert done.returncode == code
    assert done.shapes["json"]["status"] == "lost"


def test_a_shape_is_blamed_and_can_be_tried_alone(compare):
    done = compare(JSON, PROSE, "--explain", "--fact", "json", edit="Be polite.\nWrite freely.")
    assert "Write freely" in done.shapes["json"]["blame"]["message"]


@pytest.mark.parametrize(("base", "head", "code"), [(0.15, 0.15, 0), (0, 0.25, 1)])
def test_json_that_breaks_now_and_then_is_compared_across_documents(compare, base, head, code):
    dice = random.Random(0)

    def sometimes(rate):
        return lambda: (PROSE if dice.random() < rate else JSON) + " " * dice.randrange(999)

    done = compare(sometimes(base), sometimes(head), "--concurrency", 1, documents=6)
    assert done.returncode == code
    assert bool(done.shapes) == bool(code)
