"""How many samples each document gets."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from grader.core.results import Drawn, Sampling
from grader.gate.aggregates import is_widespread
from grader.gate.figures import figures_in_doubt
from grader.gate.looks import Look
from grader.gate.rows import wanted_samples
from grader.sample.sampler import Job, Sampler, Series


class Drawing(NamedTuple):
    """A suite's documents, whose samples the series beside each of them fill."""

    id: str
    sampling: Sampling
    documents: Mapping[Drawn, Sequence[Series]]


Strategy = Callable[[Sampler, Sequence[Drawing]], None]


def for_the_gate(sampler: Sampler, suites: Sequence[Drawing], whole: bool = True) -> None:
    """Draws the first samples everywhere, and then more where head looks worse.

    A shard does not have the `whole` suite, so it cannot tell that all of it has failed.
    """
    jobs = {
        document: Job(series, functools.partial(int, suite.sampling.samples))
        for suite in suites
        for document, series in suite.documents.items()
    }
    sampler.run(list(jobs.values()))
    for _, sampling, documents in suites:
        widespread = whole and is_widespread(list(documents), sampling)
        for document in documents:
            jobs[document].wanted = functools.partial(_wanted, document, sampling, widespread)
    sampler.run([job for job in jobs.values() if not job.halted])


def _wanted(document: Drawn, sampling: Sampling, widespread: bool) -> int:
    wanted = wanted_samples(document, sampling, widespread)
    if figures_in_doubt(document, sampling):
        return max(wanted, Look.at(document, sampling).next_size)
    return wanted
