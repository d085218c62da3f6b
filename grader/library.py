"""The calls that applications make at run time."""

import functools
import os
import warnings
from collections.abc import Callable, Mapping
from typing import TypeVar

from grader.config.fixtures import parse_fact
from grader.core.errors import CallError, MustkeepError, StopError
from grader.core.facts import ClaimFact, Groundedness, Verdict
from grader.core.settings import Settings
from grader.grade.facts import grade_fact
from grader.grade.judge import Judge, open_judge
from grader.models.client import Client
from grader.models.meter import Meter

_Result = TypeVar("_Result")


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
    """Puts a question to the named judge, whose connection stays open for the next call."""
    if not isinstance(name, str) or not name.strip():
        raise MustkeepError("a judge is needed; give judge='local' or an API model's name")
    client = _client(Settings.parse({}, os.environ), frozenset(os.environ.items()))
    try:
        result = question(open_judge(name.strip(), client))
    except StopError:
        # A client that has given up stays so, but an application outlives an outage.
        _client.cache_clear()
        raise
    for warning in client.meter.take_warnings():
        warnings.warn(warning, stacklevel=3)
    return result


@functools.lru_cache(maxsize=4)
def _client(settings: Settings, _environment: frozenset[tuple[str, str]]) -> Client:
    return Client(settings, Meter())


def require_text(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str):
            raise MustkeepError(f"{name} must be a str, not {type(value).__name__}")
