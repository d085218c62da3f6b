"""Both ends of "$3-5 million" or "between 10 and 15%" have the scale and the unit."""

from grader.matching.language import Language
from grader.matching.mentions import Number, is_year
from grader.matching.tokens import Tokens


def share_in_range(left: Number, right: Number, tokens: Tokens, language: Language) -> None:
    """Completes two neighbouring numbers from each other, if they form a range."""
    if right.first - left.end > 3 or not _is_linked(left, right, tokens, language):
        return
    if not _are_alike(left, right, tokens, language):
        return
    lacks_scale = left.scale == 1 and right.scale > 1 and (left.prefixed or not left.units)
    # "From 800 to 1.2 million" starts at 800.
    if lacks_scale and abs(left.value) < 10 * abs(right.value) / right.scale:
        left.also = tuple((left.value, unit) for _, unit in right.also if unit)
        left.value, left.scale = left.value * right.scale, right.scale
    if not left.units:
        left.units, left.tail = right.units, right.tail
    elif left.prefixed and not right.units and not is_year(tokens.words[right.numeral]):
        counts_things = right.scale == 1 and tokens.is_word(right.end)  # "$3m to 5 charities"
        if not counts_things or tokens.is_hyphen(left.end):
            right.units = left.units


def _is_linked(left: Number, right: Number, tokens: Tokens, language: Language) -> bool:
    between = tokens.words[left.end : right.first]
    if between == ["-"]:
        return True
    if between[:1] == ["."] and left.scale > 1:  # "3 Mio. bis"
        between = between[1:]
    # Spanish says "entre el 3 y el 5 %".
    articles = language.definite if right.units == ("%",) else frozenset()
    links = [word for word in between if word != "-" and word not in articles]
    if len(links) != 1:
        return False
    if links[0] in language.conjunctions:
        opener = tokens.words[tokens.skip(left.first - 1, articles, 1, step=-1)]
        return opener in language.range_openers
    return links[0] in language.range_words


def _are_alike(left: Number, right: Number, tokens: Tokens, language: Language) -> bool:
    if left.units and right.units and left.units != right.units:
        return False
    if right.prefixed and not left.prefixed:
        return False  # "rose 3 to $5 million"
    if not left.is_plain:
        return True
    if is_year(tokens.words[left.numeral]):  # "rose in 2026 to 5%"
        return right.scale == 1 and left.value < right.value < 5 * left.value
    return tokens.words[left.first - 1] not in language.months
