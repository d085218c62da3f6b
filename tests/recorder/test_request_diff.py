"""The diff of recorded requests, for the ways in which programs pass a document on."""

import html
import json

import pytest

from grader.core.request import Call, Request
from grader.recorder.chains import request_diff, steps_of

DOCUMENT = (
    '# Q3 review\r\n\r\nAna: "We closed at $4.2M," she said.\r\nBo: OK.\r\n\r\n'
    "The Zürich office will open on 3 May, pending the lease. Costs rose by 12% in July.\r\n\r\n"
    "- Ship v2\r\n- Hire Lee\r\n\r\nLegal must sign before Friday, or the discount lapses.\r\n"
)
PIECES = {
    "as JSON": [json.dumps({"text": DOCUMENT})],
    "as JSON in UTF-8": [json.dumps(DOCUMENT, ensure_ascii=False)],
    "as HTML": [html.escape(DOCUMENT)],
    "as a list": [repr(DOCUMENT.splitlines())],
    "on one line": [" ".join(DOCUMENT.split())],
    "numbered": ["\n".join(f"{n}: {line}" for n, line in enumerate(DOCUMENT.splitlines()))],
    "by paragraph": DOCUMENT.split("\r\n\r\n"),
    "overlapping": [f"Part {at // 70}: {DOCUMENT[at : at + 90]}" for at in (0, 70, 140)],
}


def run(*texts):
    bodies = ({"model": "m", "messages": [{"role": "user", "content": text}]} for text in texts)
    calls = [Call(Request("chat", body), "") for body in bodies]
    return steps_of(calls, DOCUMENT)


@pytest.mark.parametrize("form", PIECES)
def test_an_edit_is_shown_once_and_without_the_document(form):
    base, head = (
        run(*(f"{rule}\n{piece}" for piece in PIECES[form]))
        for rule in ("Summarise.", "Summarise. Be brief.")
    )
    diff, count = request_diff([("review", base, head)], str), len(base)
    calls = "call 1" if count == 1 else f"calls 1 to {count}"
    assert diff.startswith(f"--- base: {calls} of {count}\n+++ head: {calls} of {count}\n")
    assert diff.count("-Summarise.\n+Summarise. Be brief.\n") == diff.count("--- base") == 1
    shown = "".join(step.shown for step in head)
    assert [word for word in ("Q3", "Ana", "Bo:", "rich", "Lee", "Friday") if word in shown] == []


def test_different_edits_and_a_new_call_are_each_shown():
    base = run(f"Sum up in 90 words: {DOCUMENT}", f"List the names: {DOCUMENT}")
    head = run(f"Sum up in 20 words: {DOCUMENT}", f"List the names: {DOCUMENT}", "Any title.")
    diff = request_diff([("review", base, head)], str)
    assert "-Sum up in 90 words: ‹document›\n+Sum up in 20 words: ‹document›\n" in diff
    assert "+Any title." in diff
    assert "List the names" not in diff


def test_a_last_chunk_of_few_words_is_left_out_too():
    [step] = run("Summarise: ount lapses.")
    assert step.templates == ["Summarise: ‹part of the document›"]
