"""Grades a summary that already exists on the facts of one fixture."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from grader.authoring.places import Located
from grader.core.errors import InputError, StopError
from grader.core.facts import Fixture, Span, Verdict
from grader.core.results import Check, Outcome, RowRole, checks_of
from grader.core.text import listed, one_line, shorten
from grader.grade.judge import Judge
from grader.grade.summary import grade_checks
from grader.library import ask_judge, require_text

_LONGEST_QUOTE = 200


@dataclass(frozen=True)
class CheckedFact:
    """One fact's result. `passed` is None if it is unjudged; a forbidden one passes by absence."""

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
    """A summary's result. It is true if it passed, and as text it lists every fact."""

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

    def lines(self) -> Iterator[str]:
        yield self._headline()
        for fact in self.facts:
            sought = "" if fact.label in fact.sought else f" ({fact.sought})"
            yield f"  {_word(fact):<9}" + one_line(f"{fact.label}{sought}: {fact.reason}")
            if (evidence := one_line(fact.evidence)) not in fact.reason:
                yield f'{"":<11}"{shorten(evidence, _LONGEST_QUOTE)}"'

    def __repr__(self) -> str:
        return f"<{self._headline()}>"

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

    def decided(opened: Judge | None) -> CheckedSummary:
        result = check_summary(summary, fixture, opened)
        if result.verdict == "error":
            first = result.unjudged[0]
            # A StopError, so that the next call starts with a client that has not given up.
            raise StopError(f"{fixture.id}: '{first.label}' could not be judged: {first.reason}")
        return result

    return ask_judge(judge or configured, decided) if needs_judge(fixture) else decided(None)


def find_fixture(path: str | os.PathLike[str], document: str | None) -> tuple[Fixture, str | None]:
    """Finds the fixture, and the judge that its suite names."""
    place = Located.at(path)
    with place.showing_paths():
        fixtures = {fixture.id: fixture for fixture in place.fixtures()}
        # An id may start with folders, or with its list's name; either may be left out.
        ids = [name for name in fixtures if document in (None, name)] or [
            name
            for name in fixtures
            if f"/{document}".endswith(f"/{name}") or name.endswith(f"/{document}")
        ]
        if len(ids) == 1:
            return fixtures[ids[0]], place.options.judge
        cause = f"holds {len(fixtures)} fixtures" if ids else f"has no fixture '{document}'"
        choices = listed(fixtures, most=10)
        raise InputError.at(place.reference, f"{cause}; name one with --document: {choices}")


def needs_judge(fixture: Fixture) -> bool:
    return any(check.needs_judge for check in checks_of(fixture))


def check_summary(summary: str, fixture: Fixture, judge: Judge | None) -> CheckedSummary:
    def checked(check: Check, verdict: Verdict) -> CheckedFact:
        row, found = check.row(""), (verdict.kept, verdict.reason, verdict.evidence, verdict.span)
        return CheckedFact(row.label, row.kind, row.role, row.sought, *found)

    checks = list(checks_of(fixture))
    verdicts = grade_checks(summary, checks, fixture, judge)
    return CheckedSummary(fixture.id, tuple(map(checked, checks, verdicts)))
