"""Draws as many graded samples as each job asks for. The gate, blame and bisect all use it."""

import itertools
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from grader.core.errors import StopError
from grader.core.progress import Progress
from grader.core.results import Count, Sample
from grader.gate.independence import tally_row

Draw = Callable[[int], Sample]  # one graded sample of a variant on a document, by index


class Series(NamedTuple):
    """The samples of one variant on one document, and how to draw more."""

    draw: Draw
    samples: list[Sample]
    # In each, the others wait for the first, which brings them along or warms the provider's cache.
    batches: Sequence[range] = ()


@dataclass(eq=False)
class Job:
    """Series that grow together. `wanted` is asked again whenever all that it wanted is in."""

    series: Sequence[Series]
    wanted: Callable[[], int]
    counted_from: int = 0  # earlier samples are known to cost nothing, so progress omits them
    outstanding: int = 0
    halted: bool = False


class _Task(NamedTuple):
    job: Job
    series: Series
    number: int
    followers: Sequence[tuple[int, "_Task"]] = ()


# By the order in which they were asked for: a document's requests stay together, so that a
# provider's prompt cache hits. None sends a worker home.
_Tasks = queue.PriorityQueue[tuple[int, _Task | None]]


_Result = tuple[_Task, Sample | BaseException]


def count_kept(samples: Sequence[Sample], position: int) -> Count:
    """Counts the samples that keep the row at this position."""
    return tally_row(samples, position).as_count()


class Sampler:
    """With one worker, everything runs in the caller's thread."""

    def __init__(self, workers: int, progress: Progress) -> None:
        self._workers = workers
        self._progress = progress
        self._places = itertools.count()

    def run(self, jobs: Sequence[Job]) -> None:
        """Returns when no job wants more. A job that meets a StopError keeps what it has."""
        tasks = _Tasks()
        results: queue.SimpleQueue[_Result] = queue.SimpleQueue()
        pending = sum(self._enqueue(job, tasks) for job in jobs)
        threads = self._workers if pending and self._workers > 1 else 0
        for _ in range(threads):
            # Daemons, so that Ctrl-C does not wait for a request in flight.
            threading.Thread(target=_work, args=(tasks, results), daemon=True).start()
        try:
            while pending:
                task, outcome = results.get() if threads else next(_attempts(tasks))
                pending -= 1
                for follower in task.followers:
                    tasks.put(follower)
                if task.number >= task.job.counted_from and not isinstance(outcome, StopError):
                    self._progress.advance()
                if _record(task, outcome):
                    pending += self._enqueue(task.job, tasks)
        finally:
            _dismiss(tasks, threads)

    def _enqueue(self, job: Job, tasks: _Tasks) -> int:
        wanted, counted = job.wanted(), 0
        for series in job.series:
            numbers = range(len(series.samples), wanted)
            own = {number: (next(self._places), _Task(job, series, number)) for number in numbers}
            job.outstanding += len(own)
            counted += sum(number >= job.counted_from for number in numbers)
            for batch in (each for each in series.batches if each[0] in own):
                place, first = own[batch[0]]
                followers = [own.pop(number) for number in batch[1:] if number in own]
                own[batch[0]] = place, first._replace(followers=followers)
            for each in own.values():
                tasks.put(each)
        self._progress.add(counted)
        return job.outstanding


def _record(task: _Task, outcome: Sample | BaseException) -> bool:
    """Stores the outcome, and tells whether its job is ready to be asked for more."""
    job = task.job
    if isinstance(outcome, StopError):
        job.halted = True
    elif isinstance(outcome, BaseException):
        raise outcome
    else:
        task.series.samples.append(outcome)
    job.outstanding -= 1
    if job.outstanding:
        return False
    for series in job.series:
        series.samples.sort(key=lambda sample: sample.index)
    return not job.halted


def _attempts(tasks: _Tasks) -> Iterator[_Result]:
    while task := tasks.get()[1]:
        try:
            yield task, task.series.draw(task.number)
        except Exception as error:
            yield task, error


def _work(tasks: _Tasks, results: "queue.SimpleQueue[_Result]") -> None:
    for result in _attempts(tasks):
        results.put(result)


def _dismiss(tasks: _Tasks, threads: int) -> None:
    for number in range(threads):
        tasks.put((-1 - number, None))
