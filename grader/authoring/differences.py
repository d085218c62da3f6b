"""What else an edit changes in the summaries, beyond the rows. It asks no model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from grader.authoring.article import Article
from grader.core.facts import Fixture
from grader.core.lists import unique
from grader.core.results import Case, Document, Sample, Suite
from grader.grade.parts import measured_part
from grader.matching.vocabulary import stem, stems

_USUALLY = 0.8
_MOST_SAID = 5
_MOST_WORDS = 8  # of one phrase
_FEWEST_SAMPLES = 3

_stems = lru_cache(maxsize=32)(stems)  # each summary is read for both sides


def with_differences(suite: Suite, cases: Sequence[Case]) -> Suite:
    """Adds to each document what only one side's summaries reliably say, beyond its rows."""

    def compared(document: Document, case: Case) -> Document:
        base, head = (
            [sample for sample in side[: suite.sampling.samples] if not sample.error]
            for side in document.sides
        )
        if min(len(base), len(head)) < _FEWEST_SAMPLES:
            return document
        return document.replace(
            no_longer_said=_only_in(base, head, case.fixture, is_loss=True),
            newly_said=_only_in(head, base, case.fixture, is_loss=False),
        )

    return suite.replace(documents=list(map(compared, suite.documents, cases)))


def _only_in(
    own: Sequence[Sample], others: Sequence[Sample], fixture: Fixture, is_loss: bool
) -> list[str]:
    """Lists the phrases of one side's usual words that the other side never has.

    A loss must be of the document's words, as the summariser's own have many like them.
    """
    texts, other_texts = (
        [part.text for sample in side if (part := measured_part(sample.text, fixture.answer))]
        for side in (own, others)
    )
    uses = Counter(word for text in texts for word in _stems(text))
    usual = {word for word, count in uses.items() if count >= _USUALLY * len(own)}
    guarded = (verdict.evidence for sample in own for verdict in sample.verdicts)
    usual.difference_update(stems(" ".join(guarded)), *map(_stems, other_texts))
    if usual and is_loss:
        usual &= stems(fixture.text)
    if not usual:
        return []
    text = max(texts, key=lambda text: len(usual & stems(text)))
    phrases = _phrases(Article(text, fixture.graded_language), usual)
    return sorted(unique(phrases), key=lambda phrase: -len(stems(phrase)))[:_MOST_SAID]


def _phrases(summary: Article, wanted: set[str]) -> Iterator[str]:
    """Yields the runs of these words that hold a figure, a name or more than one word."""
    tokens, scanned = summary.tokens, summary.scan
    marked = [n for n in range(tokens.count) if stem(tokens.words[n]) in wanted]
    figures = [
        own.places for own in (*scanned.numbers, *scanned.dates) if set(own.places) & {*marked}
    ]
    in_figures = {index for places in figures for index in places}
    said = in_figures | {index for index in marked if summary.is_content(tokens.written[index])}

    def run_of(index: int) -> range | None:
        """A run goes on over small words, and ends with its sentence."""
        is_small = tokens.words[index] in summary.small_words or tokens.is_hyphen(index)
        return tokens.sentence(index) if index in said or is_small else None

    for sentence, run in groupby(range(tokens.count), run_of):
        if sentence and (found := [index for index in run if index in said][:_MOST_WORDS]):
            is_name = tokens.is_capitalised(found[0]) and found[0] > sentence.start
            if found[1:] or is_name or found[0] in in_figures:
                yield tokens.between(found[0], found[-1] + 1)
