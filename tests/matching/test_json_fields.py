import json

import pytest

from grader import MustkeepError, check_fact
from grader.core.facts import AnswerPart, ClaimFact, RegexFact, Verdict
from grader.grade.facts import grade_fact

OWNER = {"phrase": "Ana", "at": "$.items[?search(@.task, 'contract')].owner"}
ANA = RegexFact(label="", pattern="Ana", literal=True)
TAG, FIELD = AnswerPart(tag="summary"), AnswerPart(at="$.summary")


def minutes(first="Ana", second="Ben", **options):
    items = [{"task": "the “budget”", "owner": second}, {"task": "contract", "owner": first}]
    return json.dumps({"items": items, "chair": "Ana"}, **options)


@pytest.mark.parametrize(
    "shape",
    [
        "%s",
        "```json\n%s\n```",
        'Here is {name} as JSON [1], like {"a": 1}:\n\n%s\n\nAsk Ana [2].',
        "<result>%s</result>",
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_swapped_owners_are_told_apart(shape, indent):
    right, swapped = shape % minutes(indent=indent), shape % minutes("Ben", "Ana", indent=indent)
    kept, lost = check_fact(right, OWNER), check_fact(swapped, OWNER)
    assert kept.kept is True
    assert kept.span[0] == right.index("Ana")
    assert lost.kept is False
    assert lost.evidence == "Ben"
    assert swapped[slice(*lost.span)] == "Ben"


@pytest.mark.parametrize(
    ("summary", "reason"),
    [
        ("Ana has the contract [1].", "the summary is not JSON"),
        (minutes()[:-19], "the summary is not valid JSON: it is cut off"),
        (minutes().replace('"', "'"), "the summary is not valid JSON: it breaks at ''items'"),
        ('{"a": oops, "b": %s}' % minutes(), "the summary is not valid JSON: it breaks at 'oops"),  # noqa: UP031
        ("[" * 5000 + "]" * 5000, "the summary is not valid JSON: it is too large or too deep"),
        ('{"items": [], "chair": "Ana"}', f"{OWNER['at']} selects nothing"),
    ],
)
def test_the_reason_says_why_there_is_no_such_field(summary, reason):
    verdict = check_fact(summary, OWNER)
    assert verdict.kept is False
    assert verdict.reason.startswith(reason)


@pytest.mark.parametrize(
    ("summary", "fact", "found"),
    [
        ('{"a": "Zo\\u00eb \\ud83d\\ude00"}', {"phrase": "Zoë", "at": "$.a"}, "Zo\\u00eb"),
        ('{"a": 7, "b": 12}', {"value": 12, "at": "$.b"}, "12"),
        ('{"a": 7, "b": 12}', {"value": 7, "at": "$.b"}, None),
        ('{"a": "seven", "b": 12}', {"value": 7, "at": "$.b"}, None),
        ('{"urgent": true}', {"phrase": "true", "at": "$.urgent"}, "true"),
        ('{"Ana": "Ben"}', {"phrase": "Ana", "at": "$.*"}, None),
        ('{"a": "Ana", "a": "Ben"}', {"phrase": "Ana", "at": "$.a"}, None),
        ('{"a": "not Ana"}', {"phrase": "Ana", "at": "$.a"}, None),
        ('["Ben", "Ana"]', {"phrase": "Ana", "at": "$[-1]"}, "Ana"),
        ('["Ana", "Ben", "Cy"]', {"phrase": "Ana", "at": "$[-2::-1]"}, "Ana"),
        ('["Ana", "Ben", "Cy"]', {"phrase": "Ana", "at": "$[-2:]"}, None),
        ("[3, 4]", {"value": 4, "at": "$"}, "4"),
        ('{"a": [{"b": {"due": "14 Mar"}}]}', {"value": "March 14", "at": "$..*"}, "14 Mar"),
    ],
)
def test_a_fact_is_sought_only_where_its_path_points(summary, fact, found):
    verdict = check_fact(summary, fact)
    assert (summary[slice(*verdict.span)] if verdict.kept else None) == found


@pytest.mark.parametrize(("path", "words"), [("items", r"starts with \$"), ("$.a[", "not a valid")])
def test_a_bad_path_is_refused(path, words):
    with pytest.raises(MustkeepError, match=f"'at' .*{words}"):
        check_fact("{}", {"phrase": "Ana", "at": path})


def test_a_judge_sees_only_the_field():
    def ask(summary, _):
        assert json.loads(summary) == {"items": [{"owner": "Ana"}]}
        return Verdict(True, "", "Ana", (summary.index("Ana"), summary.index("Ana") + 3))

    claim = ClaimFact(label="", text="Ana owns it.", at=OWNER["at"])
    assert grade_fact(minutes(), claim, "en", ask).span[0] == minutes().index("Ana")


@pytest.mark.parametrize(
    ("summary", "clean"),
    [('{"a": "Ana"}', False), ('{"b": "Ana"}', True), ("Ana.", False), ("Ben.", True)],
)
def test_a_forbidden_field(summary, clean):
    fact = RegexFact(label="", pattern="Ana", at="$.a")
    assert grade_fact(summary, fact, "en", forbidden=True).kept is clean


@pytest.mark.parametrize(
    ("reply", "answer", "kept"),
    [
        ("<notes>Ben</notes><summary>Ana</summary>", [TAG], True),
        ("<notes>Ana</notes><summary>Ben</summary>", [TAG], False),
        ("<notes>Use <summary> for Ana.</notes><Summary id='1'>Ben</Summary>", [TAG], False),
        ("<notes>Ben</notes><summary>Ana", [TAG], True),
        ("Ana</summary>", [TAG], True),
        ("<summary></summary> Ana", [TAG], False),
        ("Ana", [TAG], False),
        ('{"notes": "Ana", "summary": "Ben"}', [FIELD], False),
        ('{"notes": "Ana", "summary": ""}', [FIELD], False),
        ('{"summary": "\\u201cBen\\u201d\\nand Ana"}', [FIELD], True),
        ('{"summary": ["Ben", "Ana"]}', [FIELD], True),
        ('{"summary": "Ana"}', [TAG, FIELD], True),
        ("<notes>Ana</notes><summary>Ben</summary>", [TAG, None], False),
        ("Ana", [TAG, None], True),
    ],
)
def test_only_the_answer_is_graded(reply, answer, kept):
    verdict = grade_fact(reply, ANA, "en", answer=answer)
    assert verdict.kept is kept
    assert not kept or reply[slice(*verdict.span)] == "Ana"
