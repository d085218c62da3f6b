"""Facts that load, but will not test what their author meant. No model is asked."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from grader.core.errors import Problem
from grader.core.facts import ClaimFact, Fact, Fixture, MatchedFact, NumberFact, RegexFact
from grader.core.verdicts import Verdict
from grader.inputs.files.documents import has_markup
from grader.inputs.files.file_vars import filled
from grader.inputs.files.fixture_tables import fixture_table
from grader.inputs.files.nodes import quoted
from grader.inputs.files.structured import SHEET_SUFFIXES
from grader.inputs.files.text import read_text
from grader.inputs.revisions.tree import Tree
from grader.matching import language_warning, match_fact, unsupported_values
from grader.matching.match import Negated, find_fact
from grader.plan.suite import SuitePlan
from grader.sample.session import Session
from grader.tools.authoring.wording import free_alternative, second_statement

_SILENCER = r"(?:#|//)\s*mustkeep:\s*ignore\b"
# Texts that share no subject, and only the commonest words of each language.
_UNRELATED = (
    "It is a quiet day in the garden, and two of us want to jump. Die Katze und der Hund. "
    "Le chat et la souris de mamie. El gato y el perro.",
    "A box of crayons is in the attic, and it belongs to my quizzical aunt. Der Mond und die "
    "Sonne. La lune et le soleil de minuit. El sol y la luna.",
)
_UNRELATED_FIGURES = ("Row 7,305.16 or 48.", "Seat 92 or 1,860.57.")


def lint_fixtures(fixtures: Iterable[Fixture]) -> list[Problem]:
    """Returns every finding, sorted by file and line."""
    problems = (
        Problem(fact.config_path or fixture.path, f"{quoted(fact.label)} {finding}", fact.line)
        for fixture in fixtures
        for fact, findings in _findings(fixture)
        for finding in findings
    )
    return sorted(dict.fromkeys(problems), key=lambda each: (each.path, each.line or 0))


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
    if not path.lower().endswith(SHEET_SUFFIXES):
        return dict(enumerate(read_text(tree, path).split("\n"), 1))
    rows = fixture_table(tree.read(path), path)
    return {row.line: " ".join(cell.text for cell in row.cells.values()) for row in rows}


def markup_notes(fixtures: Sequence[Fixture]) -> Iterator[str]:
    """Proposes `extract` where a file does not say. Its application may really send the markup."""
    unsaid = (each for each in fixtures if each.extract is None)
    raw = {each.path: source for each in unsaid for source in each.sources if has_markup(source)}
    for path, source in raw.items():
        yield (
            f"{path} sends {source} with all its markup; add 'extract: true' to send only its "
            "text, or 'extract: false' if your application sends it so"
        )


def _findings(fixture: Fixture) -> Iterator[tuple[Fact, Iterable[str]]]:
    for fact in fixture.must_keep:
        if isinstance(fact, ClaimFact):
            yield fact, _of_claim(fact, fixture)
        else:
            yield fact, _of_wanted(fact, fixture)
    for fact in fixture.must_not_contain:
        yield fact, _of_forbidden(fact, fixture)
    for fact in fixture.key_facts:
        yield fact, _of_values(fact, fixture)


def _of_wanted(fact: MatchedFact, fixture: Fixture) -> Iterator[str]:
    if _matches_all(fact, _UNRELATED):
        yield f"cannot fail: {fact.sought()} matches almost any text; make it more exact"
    elif _matches_all(fact, _UNRELATED_FIGURES):
        yield f"is kept by a wrong figure: {fact.sought()} matches any number; use kind: number"
    elif held := _as_in_document(fact, fixture):
        yield from _of_mention(held, fixture)


def _as_in_document(fact: MatchedFact, fixture: Fixture) -> MatchedFact | None:
    """Gives what the document should hold of a fact. That is no wording of another language, and
    nothing of a suite's fact, which is about the form of all its summaries.
    """
    if fact.config_path:
        return None
    if not _is_translated(fixture):
        return fact
    if isinstance(fact, NumberFact) and fact.unit and not fact.unit.isupper():
        return replace(fact, unit=None)
    return None if isinstance(fact, RegexFact) else fact


def _is_translated(fixture: Fixture) -> bool:
    return fixture.graded_language.split("-")[0] != fixture.language.split("-")[0]


def _of_mention(fact: MatchedFact, fixture: Fixture) -> Iterator[str]:
    if isinstance(found := find_fact(fixture.text, fact, fixture.language), Negated):
        if not _is_in_other_sources(fact, fixture):
            yield (
                f"is only negated in its document: '{found.denial}'; put the negation in "
                "a pattern or claim, or set negation: false"
            )
    elif found.kept is None or not (found.kept or _is_in_other_sources(fact, fixture)):
        yield _absence(fact, found)


def _is_in_other_sources(fact: MatchedFact, fixture: Fixture) -> bool:
    languages = {fixture.language, fixture.graded_language}
    texts = _other_sources(fixture)
    return any(match_fact(text, fact, each).kept for text in texts for each in languages)


def _absence(fact: MatchedFact, verdict: Verdict) -> str:
    if verdict.kept is None:
        return f"cannot be checked: {verdict.reason}"
    near = f" ({verdict.reason})" if verdict.evidence else ""
    return f"seeks {fact.sought()}, which its document does not hold{near}; check for a typo"


def _of_forbidden(fact: Fact, fixture: Fixture) -> Iterator[str]:
    if isinstance(fact, ClaimFact):
        yield from _of_compound(fact, fixture)
    elif _matches_all(fact, _UNRELATED):
        yield f"cannot pass: {fact.sought()} matches almost any text; make it more exact"
    elif fact.at or fact.config_path:
        return  # the document may well say what one field, or the suite's style, must not
    elif (verdict := _mention(fact, fixture)).kept is None:
        yield _absence(fact, verdict)
    elif verdict.kept:
        yield f"is forbidden, but its document says {quoted(verdict.evidence)}; so may a summary"


def _mention(fact: MatchedFact, fixture: Fixture) -> Verdict:
    return match_fact(fixture.text, replace(fact, negation=False), fixture.language)


def _of_claim(fact: ClaimFact, fixture: Fixture) -> list[str]:
    findings = _of_values(fact, fixture) + _of_compound(fact, fixture)
    if not findings and (matched := free_alternative(fact.text, fixture.graded_language)):
        return [f"is a claim that a matcher could check for free; write {matched}"]
    return findings


def _of_compound(fact: ClaimFact, fixture: Fixture) -> list[str]:
    second = second_statement(fact.text, fixture.graded_language)
    return [f"looks like two claims; split it before {quoted(second)}"] if second else []


def _of_values(fact: ClaimFact, fixture: Fixture) -> list[str]:
    # "two firms" may be the author's own count.
    if fact.config_path or not any(map(str.isdecimal, fact.text)):
        return []
    source = "\n".join([fixture.text, *_other_sources(fixture)])
    return [
        f"says {quoted(value.text)}, which its document does not hold; check for a typo"
        for value in unsupported_values(
            source, fact.text, fixture.language, fixture.graded_language
        )
        if any(map(str.isdecimal, value.text))
    ]


def _other_sources(fixture: Fixture) -> list[str]:
    """Returns the variables, which a summary may draw on, and the reference summary, which may show
    a sum or a translation.
    """
    given = (fixture.reference_summary, *filled(fixture.vars).values())
    return [str(each) for each in given if isinstance(each, str | int | float)]


def _matches_all(fact: MatchedFact, texts: tuple[str, ...]) -> bool:
    return isinstance(fact, RegexFact) and _pattern_matches_all(fact.pattern, fact.literal, texts)


@lru_cache(maxsize=4096)
def _pattern_matches_all(pattern: str, literal: bool, texts: tuple[str, ...]) -> bool:
    fact = RegexFact(label="", pattern=pattern, literal=literal, negation=False)
    return all(match_fact(text, fact).kept for text in texts)


def advice(plan: SuitePlan, session: Session) -> list[str]:
    """Gives what a run has to say of a suite's fixtures, languages and judge."""
    fixtures = [case.fixture for case in plan.cases]
    judge = session.judge(plan.judge) if plan.judge else None
    for case in plan.cases:
        if judge and any(check.needs_judge for check in case.checks):
            judge.expect_language(case.fixture.graded_language)
    flaws = lint_fixtures([case.fixture for case in plan.cases if not case.removed])
    return [
        *filter(None, map(language_warning, sorted({one.graded_language for one in fixtures}))),
        *sorted({warning for fixture in fixtures for warning in fixture.warnings}),
        *(judge.warnings if judge else ()),
        *map(str, unsilenced(flaws, plan.head.context.tree)),
    ]
