"""Facts that load, but will not test what their author meant."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product

from grader.config.file_vars import filled
from grader.config.nodes import quoted
from grader.config.text import read_text
from grader.core.errors import Problem
from grader.core.facts import ClaimFact, Fact, Fixture, MatchedFact, NumberFact, RegexFact
from grader.core.lists import unique
from grader.core.results import RowRole, checks_of
from grader.matching.language import language_warning
from grader.matching.match import match_fact
from grader.matching.unsupported import unsupported_values
from grader.plan.suite import SuitePlan
from grader.revisions.tree import Tree
from grader.sample.session import Session

_Examine = Callable[[Fact, RowRole, Fixture], str | None]
_SILENCER = r"(?:#|//)\s*mustkeep:\s*ignore\b"
# Texts that share no subject, and only the commonest words of each language.
_UNRELATED = (
    "It is a quiet day in the garden, and two of us want to jump. Die Katze und der Hund. "
    "Le chat et la souris de mamie. El gato y el perro.",
    "A box of crayons is in the attic, and it belongs to my quizzical aunt. Der Mond und die "
    "Sonne. La lune et le soleil de minuit. El sol y la luna.",
)
_UNRELATED_FIGURES = ("Row 7,305.16 or 48.", "Seat 92 or 1,860.57.")


def lint_fixtures(fixtures: Iterable[Fixture], examine: _Examine | None = None) -> list[Problem]:
    """Returns every finding, sorted by file and line."""
    problems = []
    for fixture in fixtures:
        for check in checks_of(fixture):
            if (fact := check.fact) and (
                finding := (examine or flaw_of)(fact, check.role, fixture)
            ):
                path = fact.config_path or fixture.path
                problems.append(Problem(path, f"{quoted(fact.label)} {finding}", fact.line))
    return sorted(unique(problems), key=lambda problem: (problem.path, problem.line or 0))


def unsilenced(problems: Iterable[Problem], tree: Tree) -> list[Problem]:
    """Drops the findings whose fact starts on a line that says `# mustkeep: ignore`."""
    lines = lru_cache(maxsize=1)(lambda path: _lines(tree, path))
    return [
        problem
        for problem in problems
        if not (problem.line and re.search(_SILENCER, lines(problem.path)[problem.line]))
    ]


def _lines(tree: Tree, path: str) -> dict[int, str]:
    """Returns a file's lines by number. A table's whole row counts as one."""
    from grader.config.formats import SHEET_SUFFIXES
    from grader.config.tables import fixture_table

    if not path.lower().endswith(SHEET_SUFFIXES):
        return dict(enumerate(read_text(tree, path).split("\n"), 1))
    rows = fixture_table(tree.read(path), path)
    return {row.line: " ".join(cell.text for cell in row.cells.values()) for row in rows}


def fixture_notes(fixtures: Sequence[Fixture]) -> list[str]:
    """Says which languages are matched less well, and what of the documents was left unread."""
    languages = map(language_warning, sorted({fixture.graded_language for fixture in fixtures}))
    unread = sorted({warning for fixture in fixtures for warning in fixture.warnings})
    return [*filter(None, languages), *unread]


def advice(plan: SuitePlan, session: Session) -> list[str]:
    """Gives what a run has to say of a suite's fixtures, languages and judge."""
    notes = fixture_notes([case.fixture for case in plan.cases])
    if plan.judge:
        judge = session.judge(plan.judge)
        for case in plan.cases:
            if any(check.needs_judge for check in case.checks):
                judge.expect_language(case.fixture.graded_language)
        # The summariser judges `documents` unasked, and its name is the application's own.
        notes += judge.warnings if plan.declared.options.judge else ()
    flaws = lint_fixtures(case.fixture for case in plan.cases if not case.removed)
    return [*notes, *map(str, unsilenced(flaws, plan.head.context.tree))]


def why_it_cannot_fail(sent: str, fact: Fact, role: RowRole, fixture: Fixture) -> str | None:
    """Says why no edit could turn a fact red. `sent` is the request's text, where that is known."""
    if fact.min_rate == 0:
        return "cannot fail, as its minRate is 0"
    if role == "forbidden" or isinstance(fact, ClaimFact):
        return None
    is_cut = sent and match_fact(fixture.text, fact, fixture.language)
    if is_cut and not match_fact(sent, fact, fixture.language):
        return "cannot fail, as the request holds only a part of the document, which lacks it"
    return flaw_of(fact, role, fixture)


def flaw_of(fact: Fact, role: RowRole, fixture: Fixture) -> str | None:
    """Says why a fact will not test what its author meant, if it will not."""
    if isinstance(fact, ClaimFact):
        return _of_claim(fact, role, fixture)
    if _matches_all(fact, _UNRELATED):
        outcome = "pass" if role == "forbidden" else "fail"
        return f"cannot {outcome}: {fact.sought()} matches almost any text; make it more exact"
    if role != "forbidden" and _matches_all(fact, _UNRELATED_FIGURES):
        return f"is kept by a wrong figure: {fact.sought()} matches any number; use kind: number"
    if fact.config_path:  # a suite's fact is about the form of all its summaries
        return None
    return _of_forbidden(fact, fixture) if role == "forbidden" else _of_wanted(fact, fixture)


def _of_wanted(fact: MatchedFact, fixture: Fixture) -> str | None:
    # A document holds no wording of the summaries' language, if that is another.
    if fixture.graded_language.split("-")[0] != fixture.language.split("-")[0]:
        if isinstance(fact, RegexFact):
            return None
        if isinstance(fact, NumberFact) and not (fact.unit or "").isupper():
            fact = replace(fact, unit=None)
    found = match_fact(fixture.text, fact, fixture.language)
    if found.kept is not False:
        return None if found.kept else f"cannot be checked: {found.reason}"
    others = product(_other_sources(fixture), {fixture.language, fixture.graded_language})
    if any(match_fact(text, fact, language) for text, language in others):
        return None
    if match_fact(fixture.text, replace(fact, negation=False), fixture.language):
        return (
            f"is in its document only as {found.reason}; put the negation in a pattern or "
            "claim, or set negation: false"
        )
    near = f" ({found.reason})" if found.evidence else ""
    return f"seeks {fact.sought()}, which its document does not hold{near}; check for a typo"


def _of_forbidden(fact: MatchedFact, fixture: Fixture) -> str | None:
    if fact.at:  # the document may well say what one field must not
        return None
    found = match_fact(fixture.text, replace(fact, negation=False), fixture.language)
    if found.kept:
        return f"is forbidden, but its document says {quoted(found.evidence)}; so may a summary"
    return f"cannot be checked: {found.reason}" if found.kept is None else None


def _of_claim(fact: ClaimFact, role: RowRole, fixture: Fixture) -> str | None:
    from grader.authoring.wording import free_alternative, second_statement

    language = fixture.graded_language
    # Only digits count, as "two firms" may be the author's own count.
    if role != "forbidden" and not fact.config_path and re.search(r"\d", fact.text):
        source = "\n".join([fixture.text, *_other_sources(fixture)])
        for value in unsupported_values(source, fact.text, fixture.language, language):
            if re.search(r"\d", value.text):
                said = quoted(value.text)
                return f"says {said}, which its document does not hold; check for a typo"
    if role != "key" and (second := second_statement(fact.text, language)):
        return f"looks like two claims; split it before {quoted(second)}"
    # A learnt claim ties a figure to its subject, or holds its direction, which no matcher does.
    if (
        role == "must-keep"
        and not fact.learnt
        and (matched := free_alternative(fact.text, language))
    ):
        return f"is a claim that a matcher could check for free; write {matched}"
    return None


def _other_sources(fixture: Fixture) -> list[str]:
    """Returns the variables and the reference summary, which may show a sum or a translation."""
    given = (fixture.reference_summary, *filled(fixture.vars).values())
    return [str(value) for value in given if isinstance(value, str | int | float)]


@lru_cache(maxsize=4096)
def _matches_all(fact: MatchedFact, texts: tuple[str, ...]) -> bool:
    plain = replace(fact, negation=False)
    return fact.kind == "regex" and all(match_fact(text, plain) for text in texts)
