"""Which figure a text gives to a word, so that two figures cannot change places unnoticed.

A word is tied to the figures of one sort that the fewest clause breaks part from it, within its
sentence. "Rent is $4m and wages are $9m" ties "rent" to $4m.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from grader.matching.language import Date, Mention, Number
from grader.matching.scan import Scan
from grader.matching.vocabulary import stem

_AGES = (None, "years")  # as "Ana, 32" is "a 32-year-old"
_BREAKS = frozenset({",", ";", "(", ")", "—", "while", "whereas"})


def like_figures(scanned: Scan, figure: Number | Date) -> Sequence[Number | Date]:
    """Lists the figures that could take this one's place: of its unit, or dates as exact as it."""
    if isinstance(figure, Date):
        return [date for date in scanned.dates if _exactness(date) == _exactness(figure)]
    years = {date.first for date in scanned.dates if date.is_year} - {figure.numeral}
    units = _AGES if figure.unit in _AGES else (figure.unit,)
    return [n for n in scanned.numbers if n.unit in units and n.numeral not in years]


def _exactness(date: Date) -> tuple[bool, bool]:
    return date.is_year, bool(date.period.day)


def tied_figures(scanned: Scan, figures: Sequence[Mention]) -> dict[str, list[Mention]]:
    """Gives, by each word's stem, those of these figures that are tied to it."""
    tokens, language = scanned.tokens, scanned.language
    breaks = _BREAKS | language.conjunctions | language.contrasts
    clauses = list(accumulate(word in breaks for word in tokens.words))
    sentences: defaultdict[range, list[Mention]] = defaultdict(list)
    for figure in figures:
        sentences[tokens.sentence(figure.first)].append(figure)
    tied: defaultdict[str, list[Mention]] = defaultdict(list)
    for sentence, own in sentences.items():
        for index in filter(tokens.is_word, sentence):
            gaps = [abs(clauses[index] - clauses[figure.first]) for figure in own]
            nearest = (figure for figure, gap in zip(own, gaps, strict=True) if gap == min(gaps))
            tied[stem(tokens.words[index])] += nearest
    return tied
