"""Fills a plan's suites with the samples that their gates want."""

from collections.abc import Callable, Mapping, Sequence

from grader.plan.cases import Case
from grader.plan.suite import SuitePlan, no_base_warning
from grader.report.model import Document
from grader.sample.sampler import Job, document_job
from grader.sample.session import Session

Work = Mapping[SuitePlan, Sequence[Case]]
JobMaker = Callable[[SuitePlan, Case, Document], Job]

_MOST_REFRESHES = 3


def collect(work: Work, session: Session, make_job: JobMaker | None = None) -> None:
    """Leaves each suite's documents in its outline.

    A pass is repeated where it shows that base cannot run, or that cached answers are from an
    older snapshot. Nothing is paid for twice, as the session remembers its answers.
    """
    baseless: set[Case] = set()

    def gate_job(suite: SuitePlan, case: Case, document: Document) -> Job:
        sampling = suite.outline.sampling
        graded = (case, suite.judge, suite.metrics, sampling.samples)
        base = session.drawer(suite.base, *graded) if suite.base and case not in baseless else None
        return document_job(document, sampling, base, session.drawer(suite.head, *graded))

    refreshes = 0
    while True:
        jobs = []
        for suite, cases in work.items():
            suite.outline.documents = documents = [case.document() for case in cases]
            for case, document in zip(cases, documents, strict=True):
                jobs.append((make_job or gate_job)(suite, case, document))
        session.sampler.run(jobs)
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
