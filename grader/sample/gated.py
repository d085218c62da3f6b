"""Draws what the gate asks for: the first samples everywhere, then more where head looks worse."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grader.gate import is_widespread, wanted_samples
from grader.report.model import Suite
from grader.sample.sampler import Draw, Job, Sampler, Series


class Sides(NamedTuple):
    base: Draw | None
    head: Draw


def sample_for_gate(
    sampler: Sampler, suites: Sequence[tuple[Suite, Sequence[Sides]]], whole: bool = True
) -> None:
    """Each suite comes with the sides of its documents. A shard does not have the `whole` suite."""
    jobs = [list(_first_jobs(suite, sides)) for suite, sides in suites]
    sampler.run([job for own in jobs for job in own])
    for (suite, _), own in zip(suites, jobs, strict=True):
        widespread = whole and is_widespread(suite)
        for document, job in zip(suite.documents, own, strict=True):
            job.wanted = functools.partial(wanted_samples, document, suite.sampling, widespread)
    sampler.run([job for own in jobs for job in own if not job.halted])


def _first_jobs(suite: Suite, sides: Sequence[Sides]) -> Iterator[Job]:
    for document, (base, head) in zip(suite.documents, sides, strict=True):
        series = [Series(head, document.head_samples)]
        if base is not None:
            document.base_samples = []
            series.insert(0, Series(base, document.base_samples))
        yield Job(series, lambda: suite.sampling.samples)
