"""English words that make a statement less firm, for telling overstatement from invention."""

import re

from grader.matching.vocabulary import FILLERS, stem, stems, words

_DOUBT = r"possibly|perhaps|probably|potentially|reportedly|allegedly|apparently"
_MODAL = r"\b(?:could|may|might)\b(?! not\b|n't)"
_EXPECTED = r"\b(?:is|are) (?:expected|likely|projected|forecast|thought|believed) to\b"
_HEDGE = rf"{_MODAL}|{_EXPECTED}|\b(?:{_DOUBT})\b"
_ANY_CAUTION = (
    rf"(?i)\b(?:{_DOUBT}|could|may|might|can|would|should|if|whether|maybe|(?:un)?likely|able"
    r"|(?:possib|potential|expect|project|forecast|hop|aim|plan|propos|suggest|risk|predict|alleg"
    r"|believ|estimat|anticipat|consider|chance|fear|concern|seem|appear|suspect|accus|warn)\w*)\b"
)
_FIRMER = {
    _MODAL: "will",
    _EXPECTED: "will",
    r"\b(?:hopes?|aims?|plans?|expects?|intends?) to\b": "will",
    rf"\b(?:{_DOUBT}|up to|likely) ": "",
    r"\bsuggest(s|ed|)\b": "prove",
    r"\b(?:[Ss]ome|[Mm]any|[Mm]ost|[Ss]everal)\b(?! \d)": "all",
    r"\b(?:sometimes|often|usually)\b": "always",
}
_REACH = 3  # the words after a hedge that it is taken to qualify


def without_hedges(text: str) -> str:
    """Returns the text as it would be if it were sure: "could cut costs" becomes "will
    cut costs".
    """
    for hedge, firm in _FIRMER.items():
        text = re.sub(hedge, firm, text)
    return text


def drops_hedge(source: str, statement: str) -> bool:
    """Says whether the statement says outright what the source only says with a hedge."""
    if re.search(_ANY_CAUTION, statement):
        return False
    for hedge in re.finditer(_HEDGE, source):
        clause = re.split(r"[,;.] ", source[hedge.end() :])[0]
        meaningful = [word for word in words(clause) if word not in FILLERS]
        qualified = {stem(word) for word in meaningful[:_REACH]}
        said_firmly = stems(source[: hedge.start()])
        if 2 * len((qualified - said_firmly) & stems(statement)) >= len(qualified) > 0:
            return True
    return False
