"""Words that make a number negative with no minus: "a loss of $40m", "fell 3%", "5%減"."""

from grader.matching.mentions import Number, is_year
from grader.matching.tokens import Phrases, Tokens

_TOKENS_BEFORE = 12
_BREAKS = frozenset("\n.,;|。、")


def is_a_fall(tokens: Tokens, number: Number) -> bool:
    """Says whether a number is the size of a fall, or a loss. "Fell to 3%" is neither."""
    words, language = tokens.words, tokens.language
    last = tokens.skip(number.first - 1, language.hedges, 2, step=-1)
    link = last - 2 if words[last - 1] in language.articles else last  # "by an annualised 2%"
    before = tokens.skip(last, language.fall_links, 3, step=-1)
    before -= words[before].endswith("ly")
    after = tokens.skip(number.tail, language.fall_links | language.particles, 2)
    return bool(
        language.falls.before(tokens, before + 1)
        or language.falls_after.at(tokens, after)
        or (words[last] in language.articles and language.falls.at(tokens, after))
        or (words[link] in language.fall_links and _is_said_before(tokens, link, language.falls))
        or is_a_loss(tokens, number)
    )


def is_a_loss(tokens: Tokens, number: Number) -> bool:
    """Says whether an amount is called a loss: "the loss widened to $40m", "$40m in losses"."""
    language = tokens.language
    for heading in map(language.tokens, number.headings):
        if any(language.losses.find_all(heading)):
            return not any(language.gains.find_all(heading))  # "Profit (loss)"
    links = language.fall_links | language.heading_leads | language.particles
    after = tokens.skip(number.tail, links, 4)
    has_article = tokens.words[number.first - 1] in language.articles
    if has_article and tokens.is_hyphen(after + 1):
        after = tokens.skip(after + 3, links, 2)  # "a $7m full-year net loss"
    return not language.gains.at(tokens, after) and bool(
        language.losses.at(tokens, after)
        or (has_article and tokens.is_word(after) and language.losses.at(tokens, after + 1))
        or _is_said_before(tokens, number.first - 1, language.losses)
    )


def _is_said_before(tokens: Tokens, last: int, sought: Phrases[bool]) -> bool:
    """Walks back through a clause to a sought word, unless something else is measured first."""
    words, language = tokens.words, tokens.language
    is_loss = sought is language.losses
    stops = _BREAKS | language.conjunctions | language.contrasts
    for index in range(last, max(-1, last - _TOKENS_BEFORE), -1):
        word, before = words[index], words[index - 1]
        if sought.at(tokens, index):
            return True
        is_restated = word == "," and words[index + 1] in language.alternatives
        is_verb = word in language.verbs or word.endswith(language.verb_endings)
        is_figure = tokens.is_digits(index) and not (
            is_year(word) or before in language.part_letters
        )
        if (
            (word in stops and not is_restated)
            or language.clause_words.at(tokens, index)
            or ((is_loss or before in language.loss_bases) and language.gains.at(tokens, index))
            or (is_verb and word not in language.loss_links)
            or (is_figure and not is_loss)
        ):
            break
    return False
