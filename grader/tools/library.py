"""The calls that applications make at run time. They return a verdict or raise, never guess."""

import os
import threading
import warnings
from collections.abc import Callable, Mapping
from typing import TypeVar

from grader.core.errors import CallError, MustkeepError, StopError
from grader.core.facts import ClaimFact
from grader.core.settings import Settings
from grader.core.verdicts import Groundedness, Verdict
from grader.grade.facts import grade_fact
from grader.grade.judges import Judge, open_judge
from grader.inputs.files.fixtures import parse_fact
from grader.models.clients import Clients
from grader.models.meter import Meter
from grader.report.sentences import sentence

_Result = TypeVar("_Result")
_MAX_OPEN_JUDGES = 16

_lock = threading.Lock()
_open: dict[tuple[str, Settings], tuple[Judge, Meter]] = {}


def check_fact(
    summary: str, fact: Mapping[str, object] | str, language: str = "en", judge: str | None = None
) -> Verdict:
    """Whether the summary keeps a fact: see `.kept`, `.evidence` and `.reason`.

    The fact is written as in a fixture, such as `{"kind": "number", "value": 4.2e9}`; a string is
    a literal phrase. A claim needs `judge`, a model's name or "local".

    Raises MustkeepError if the fact is invalid or could not be judged.
    """
    require_text(summary=summary, language=language)
    parsed = parse_fact(dict(fact) if isinstance(fact, Mapping) else fact, language)
    if isinstance(parsed, ClaimFact):
        verdict = ask_judge(
            judge, lambda opened: grade_fact(summary, parsed, language, opened.check_claim)
        )
    else:
        verdict = grade_fact(summary, parsed, language)
    if verdict.kept is None:
        raise CallError(f"{parsed.sought()} could not be checked: {verdict.reason}")
    return verdict


def grade_groundedness(
    document: str, summary: str, judge: str = "local", language: str = "en"
) -> Groundedness:
    """How well the document supports the summary: `.score`, `.hallucinated_claims`, `.reasoning`.

    The score is below 0.5 exactly when a claim is listed, and `score > 0.8` is the usual gate.
    An API judge is reached through OPENAI_BASE_URL and OPENAI_API_KEY.

    Raises MustkeepError if the summary could not be judged.
    """
    require_text(document=document, summary=summary, language=language)
    return ask_judge(judge, lambda opened: opened.grade_groundedness(document, summary, language))


def ask_judge(name: str | None, question: Callable[[Judge], _Result]) -> _Result:
    """Puts a question to the named judge, which stays open for the next call."""
    if not isinstance(name, str) or not name.strip():
        raise MustkeepError("a judge is needed; give judge='local' or an API model's name")
    key = (name.strip(), Settings.parse({}, os.environ))
    with _lock:
        if key not in _open:
            if len(_open) >= _MAX_OPEN_JUDGES:
                del _open[next(iter(_open))]
            meter = Meter()
            _open[key] = open_judge(key[0], Clients(key[1], meter), meter), meter
        judge, meter = _open[key]
    try:
        result = question(judge)
    except StopError:
        # A client that has given up stays so, but an application outlives an outage.
        with _lock:
            _open.pop(key, None)
        raise
    for note in meter.notes.take():
        warnings.warn(sentence(note), stacklevel=3)
    return result


def require_text(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str):
            raise MustkeepError(f"{name} must be a str, not {type(value).__name__}")
