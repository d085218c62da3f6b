"""Grades a summary that already exists on the facts of one fixture."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from grader.core.cases import checks_of
from grader.core.errors import InputError, StopError
from grader.core.escaping import one_line, shorten
from grader.core.facts import Fixture
from grader.core.results import Outcome, RowRole
from grader.core.spelling import suggestion
from grader.core.verdicts import Span
from grader.grade.judges import Judge
from grader.grade.summary import grade_check
from grader.tools.authoring.located import Located
from grader.tools.library import ask_judge, require_text

_MOST_IDS_LISTED = 10
_LONGEST_QUOTE = 200


@dataclass(frozen=True)
class CheckedFact:
    """`passed` is None where it could not be judged. A forbidden fact passes by its absence."""

    label: str
    kind: str
    role: RowRole
    sought: str
    passed: bool | None
    reason: str
    evidence: str
    span: Span | None


@dataclass(frozen=True, repr=False)
class CheckedSummary:
    """True if it passed. As text it lists every fact, which suits an assertion's message."""

    document: str
    facts: tuple[CheckedFact, ...]

    @property
    def failures(self) -> list[CheckedFact]:
        """Key facts are shown, and fail nothing."""
        return [fact for fact in self.facts if fact.passed is False and fact.role != "key"]

    @property
    def unjudged(self) -> list[CheckedFact]:
        return [fact for fact in self.facts if fact.passed is None]

    @property
    def verdict(self) -> Outcome:
        return "fail" if self.failures else "error" if self.unjudged else "pass"

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def __repr__(self) -> str:
        return f"<{self._headline()}>"

    def lines(self) -> Iterator[str]:
        yield self._headline()
        for fact in self.facts:
            sought = "" if fact.label in fact.sought else f" ({fact.sought})"
            yield f"  {_word(fact):<9}" + one_line(f"{fact.label}{sought}: {fact.reason}")
            evidence = one_line(fact.evidence)
            if evidence and evidence not in fact.reason:
                yield f'{"":<11}"{shorten(evidence, _LONGEST_QUOTE)}"'

    def _headline(self) -> str:
        for facts, outcome in ((self.failures, "fails"), (self.unjudged, "could not be judged")):
            if facts:
                labels = ", ".join(fact.label for fact in facts)
                return f"{self.document} {outcome} on {len(facts)} of {len(self.facts)}: {labels}"
        passed = sum(fact.passed is True for fact in self.facts)
        rest = "" if passed == len(self.facts) else "; key facts do not block"
        return f"{self.document} passes on {passed} of {len(self.facts)}{rest}"


def _word(fact: CheckedFact) -> str:
    if fact.passed is None:
        return "ERROR"
    if fact.role == "forbidden":
        return "clean" if fact.passed else "PRESENT"
    return "kept" if fact.passed else "missing" if fact.role == "key" else "MISSING"


def check_fixture(
    fixture_path: str | os.PathLike[str],
    summary: str,
    judge: str | None = None,
    *,
    document: str | None = None,
) -> CheckedSummary:
    """Checks whether a summary keeps a fixture's facts: see `.passed`, `.failures` and `.facts`.

    `judge` is for claims, and by default is that of the nearest mustkeep.yml. `document` is the
    id of one fixture in a file or folder of several.

    Raises MustkeepError if the fixture is invalid, or if a pass or failure could not be told.
    """
    require_text(summary=summary)
    fixture, configured = find_fixture(fixture_path, document)
    if not needs_judge(fixture):
        return _decided(summary, fixture, None)
    return ask_judge(judge or configured, lambda opened: _decided(summary, fixture, opened))


def _decided(summary: str, fixture: Fixture, judge: Judge | None) -> CheckedSummary:
    result = check_summary(summary, fixture, judge)
    if result.verdict == "error":
        first = result.unjudged[0]
        # A StopError, so that the next call starts with a client that has not given up.
        raise StopError(f"{fixture.id}: '{first.label}' could not be judged: {first.reason}")
    return result


def find_fixture(path: str | os.PathLike[str], document: str | None) -> tuple[Fixture, str | None]:
    """Finds the fixture, and the judge that its suite names."""
    place = Located.at(path)
    with place.showing_paths():
        fixtures = place.fixtures()
        ids = [fixture.id for fixture in fixtures]
        # An id may start with folders, or with its list's name; either may be left out.
        chosen = [each for each in fixtures if document in (None, each.id)] or [
            each
            for each in fixtures
            if f"/{document}".endswith(f"/{each.id}") or each.id.endswith(f"/{document}")
        ]
        if len(chosen) == 1:
            return chosen[0], place.options.judge
        listed = ", ".join(ids[:_MOST_IDS_LISTED]) + ", …" * (len(ids) > _MOST_IDS_LISTED)
        cause = f"holds {len(ids)} fixtures; name one with --document: {listed}"
        if document is not None and not chosen:
            hint = suggestion(document, ids) or f"; it has {listed}"
            cause = f"has no fixture '{document}'{hint}"
        raise InputError.at(place.reference, cause)


def needs_judge(fixture: Fixture) -> bool:
    return any(check.needs_judge for check in checks_of(fixture))


def check_summary(summary: str, fixture: Fixture, judge: Judge | None) -> CheckedSummary:
    facts = []
    for check in checks_of(fixture):
        assert check.fact
        verdict = grade_check(summary, check, fixture, judge)
        facts.append(
            CheckedFact(
                label=check.label,
                kind=check.fact.kind,
                role=check.role,
                sought=check.sought(),
                passed=verdict.kept,
                reason=verdict.reason,
                evidence=verdict.evidence,
                span=verdict.span,
            )
        )
    return CheckedSummary(fixture.id, tuple(facts))
