"""Fills a plan's suites with the samples that their gates want."""

from collections.abc import Callable, Mapping, Sequence

from grader.plan.cases import Case
from grader.plan.detection import no_base_warning
from grader.plan.suite import SuitePlan
from grader.report.model import Suite
from grader.sample.gated import Sides
from grader.sample.session import Session

Work = Mapping[SuitePlan, Sequence[Case]]
Strategy = Callable[[Sequence[tuple[Suite, Sequence[Sides]]]], None]  # how many to draw

_MOST_REFRESHES = 3


def collect(work: Work, session: Session, draw: Strategy) -> None:
    """Leaves each suite's documents in its outline.

    A pass is repeated where it shows that base cannot run, or that cached answers are from an
    older snapshot. Nothing is paid for twice, as the session remembers its answers.
    """
    baseless: set[Case] = set()

    def sides(suite: SuitePlan, case: Case) -> Sides:
        graded = (case, suite.judge, suite.metrics, suite.outline.sampling.samples)
        base = session.drawer(suite.base, *graded) if suite.base and case not in baseless else None
        return Sides(base, session.drawer(suite.head, *graded))

    refreshes = 0
    while True:
        for suite, cases in work.items():
            suite.outline.documents = [case.document() for case in cases]
        draw([(suite.outline, [sides(suite, case) for case in work[suite]]) for suite in work])
        outdated = session.answers.forget_outdated() if refreshes < _MOST_REFRESHES else []
        refreshes += bool(outdated)
        for note in outdated:
            session.meter.note(note)
        dropped = [_drop_base(suite, cases, session, baseless) for suite, cases in work.items()]
        if not outdated and not any(dropped):
            return


def _drop_base(
    suite: SuitePlan, cases: Sequence[Case], session: Session, baseless: set[Case]
) -> bool:
    """A base that can never run must not block its own repair. Tells whether any was dropped."""
    base, outline = suite.base, suite.outline
    if base is None or suite.head in session.unusable:
        return False
    if base in session.unusable:
        outline.warnings.append(no_base_warning(session.unusable[base]))
        suite.base, outline.state = None, "new"
        session.answers.resume(after=session.unusable[base])
        return True
    known = len(baseless)
    for case, document in zip(cases, outline.documents, strict=True):
        cause = session.rejected.get((base, document.id))
        head_runs = document.head_samples and not any(s.error for s in document.head_samples)
        if cause and head_runs and case not in baseless:
            baseless.add(case)
            outline.warnings.append(no_base_warning(f"on {document.id}: {cause}"))
    return len(baseless) > known
