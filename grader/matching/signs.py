"""Words that make a number negative with no minus: "a loss of $40m", "fell 3%", "5%減"."""

from grader.matching.language import Language
from grader.matching.mentions import Number, is_year
from grader.matching.tokens import Phrases, Tokens, is_unspaced

_TOKENS_BEFORE = 12
_BREAKS = frozenset(["", "\n", ".", ",", ";", "|", "。", "、"])


def is_a_fall(tokens: Tokens, number: Number, language: Language) -> bool:
    """Says whether a number is the size of a fall, or a loss. "Fell to 3%" is neither."""
    last = tokens.skip(number.first - 1, language.hedges, 2, step=-1)
    link = last - 2 * (tokens.words[last - 1] in language.articles)  # "by an annualised 2%"
    is_linked = tokens.words[link] in language.fall_links
    before = tokens.skip(last, language.fall_links, 3, step=-1)
    before -= tokens.words[before].endswith("ly")
    after = tokens.skip(number.tail, language.fall_links | language.particles, 2)
    has_article = tokens.words[last] in language.articles
    return bool(
        language.falls.before(tokens, before + 1)
        or language.falls_after.at(tokens, after)
        or (has_article and language.falls.at(tokens, after))
        or (is_linked and _is_said_before(tokens, link, language.falls, language))
        or is_a_loss(tokens, number, language)
    )


def is_a_loss(tokens: Tokens, number: Number, language: Language) -> bool:
    """Says whether an amount is called a loss: "the loss widened to $40m", "$40m in losses"."""
    for heading in map(language.tokens, number.headings):
        places = range(heading.count)
        if any(language.losses.at(heading, index) for index in places):
            return not any(language.gains.at(heading, index) for index in places)  # "Profit (loss)"
    links = language.fall_links | language.heading_leads | language.particles
    after = tokens.skip(number.tail, links, 4)
    if tokens.is_hyphen(after + 1) and tokens.words[number.first - 1] in language.articles:
        after = tokens.skip(after + 3, links, 2)  # "a $7m full-year net loss"
    if language.gains.at(tokens, after):
        return False
    is_modified = tokens.words[number.first - 1] in language.articles and tokens.is_word(after)
    is_said_after = any(language.losses.at(tokens, after + gap) for gap in range(1 + is_modified))
    return is_said_after or _is_said_before(tokens, number.first - 1, language.losses, language)


def _is_said_before(tokens: Tokens, last: int, words: Phrases[bool], language: Language) -> bool:
    """Walks back through a clause to one of the words, unless something else is measured first."""
    for index in range(last, max(-1, last - _TOKENS_BEFORE), -1):
        word = tokens.words[index]
        if words.at(tokens, index):
            return True
        is_restated = word == "," and tokens.words[index + 1] in language.alternatives
        if (word in _BREAKS and not is_restated) or word in language.conjunctions:
            return False
        if word in language.contrasts or language.clause_words.at(tokens, index):
            return False
        is_base = tokens.words[index - 1] in language.loss_bases
        if (is_base or words is language.losses) and language.gains.at(tokens, index):
            return False
        if word in language.loss_links or is_unspaced(word):
            continue
        if word in language.verbs or word.endswith(language.verb_endings):
            return False
        is_period = is_year(word) or tokens.words[index - 1] in language.part_letters
        if tokens.is_digits(index) and not is_period and words is language.falls:
            return False
    return False
