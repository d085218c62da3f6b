"""Fills a plan's suites with the samples that their gates want."""

from collections.abc import Callable, Mapping, Sequence

from grader.plan.cases import Case
from grader.plan.detection import no_base_warning
from grader.plan.suite import SuitePlan
from grader.plan.variants import TargetVariant, Variant
from grader.report.model import Document, Suite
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

    def sides(suite: SuitePlan, case: Case) -> Sides:
        graded = (case, suite.judge, suite.metrics, suite.outline.sampling.samples)
        base = suite.base_for(case)
        return Sides(
            session.drawer(base, *graded) if base else None, session.drawer(suite.head, *graded)
        )

    refreshes = 0
    while True:
        for suite, cases in work.items():
            suite.outline.documents = [case.document(suite.sent[case]) for case in cases]
        draw([(suite.outline, [sides(suite, case) for case in work[suite]]) for suite in work])
        outdated = session.answers.forget_outdated() if refreshes < _MOST_REFRESHES else []
        refreshes += bool(outdated)
        for note in outdated:
            session.meter.note(note)
        dropped = [_drop_base(suite, cases, session) for suite, cases in work.items()]
        if not outdated and not any(dropped):
            return


def _drop_base(suite: SuitePlan, cases: Sequence[Case], session: Session) -> bool:
    """A base that can never run must not block its own repair. Tells whether any was dropped."""
    base, outline = suite.base, suite.outline
    if base is None or suite.head in session.unusable:
        return False
    if base in session.unusable:
        outline.warnings.append(no_base_warning(session.unusable[base]))
        suite.base, outline.state = None, "new"
        session.answers.resume(after=session.unusable[base])
        return True
    known = len(suite.baseless)
    for case, document in zip(cases, outline.documents, strict=True):
        cause = session.rejected.get((base, document.id)) or _crash(base, document)
        head_runs = document.head_samples and not any(s.error for s in document.head_samples)
        if cause and head_runs and case not in suite.baseless:
            suite.baseless.add(case)
            outline.warnings.append(no_base_warning(f"on {document.id}: {cause}"))
    return len(suite.baseless) > known


def _crash(base: Variant, document: Document) -> str | None:
    """Why a program failed every time. A service that does so may only be down."""
    errors = [sample.error for sample in document.base_samples or []]
    is_program = isinstance(base, TargetVariant) and base.kind == "command"
    return errors[0] if is_program and errors and all(errors) else None
