"""Whether a document supports each statement of a summary, by entailment."""

import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from statistics import fmean

from grader.core.facts import Groundedness, Passage
from grader.core.text import shorten
from grader.grade.grounding import ONE_FABRICATION, settle
from grader.local.entailment import SURE, Entailer, Odds
from grader.local.statements import SentenceIndex, Statement, source_of, statements
from grader.matching.unsupported import unsupported_values
from grader.matching.vocabulary import FILLERS, share_found, stem, stems, words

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


# Capitalised words in mid-sentence. After a colon, a quote mark or another capital they prove less.
_NAME = r"(?:(?<=[a-z] )|(?<=[a-z], ))[A-Z][a-z]{2,}(?: [A-Z][a-z]{2,})*\b"
_ROOT_LETTERS = 4  # enough to tie "Korean" to "Korea"
_OTHER_FORMS = {
    "american": r"\b(usa?|united states)\b",
    "british": r"\buk\b|\bunited kingdom\b",
    "danish": "denmark",
    "dutch": "netherlands|holland",
    "french": "france",
    "irish": "ireland",
    "spanish": "spain",
    "swiss": "switzerland",
}


def unknown_name(statement: str, source: str) -> str | None:
    """Returns the first name of which the source has no word, root or initials."""
    plain = [word for word in re.findall(r"\b[a-z]+", statement) if word not in FILLERS]
    names: list[str] = re.findall(_NAME, statement)
    if not plain or not names:  # in Title Case every word looks like a name
        return None
    return next((name for name in names if not _is_known(name.lower(), _plain(source))), None)


@lru_cache(maxsize=8)
def _plain(source: str) -> str:
    return " ".join(words(source.replace(".", "")))  # "U.S." is "us"


def _is_known(name: str, known: str) -> bool:
    parts = name.split()
    forms = [part[:_ROOT_LETTERS] for part in parts]
    forms += [_OTHER_FORMS[part] for part in parts if part in _OTHER_FORMS]
    forms += [adjective for adjective, noun in _OTHER_FORMS.items() if re.search(noun, name)]
    if len(parts) > 1:
        forms.append(rf"\b{''.join(part[0] for part in parts)}")
    else:
        forms.append(rf"\b{name[:3]}\b")  # "Sep" for "September"
    return bool(re.search("|".join(forms), known))


# Sizes of premise, in words; 1 gives the best sentence alone. The model is misled by unrelated
# sentences and by missing context, so where the first look is unsure, all three are averaged.
_FIRST_LOOK, _FURTHER_LOOKS = 90, (1, 220)
_OVERLAP_WEIGHT, _USUAL_OVERLAP = 10.0, 0.7
_NO_CONTRADICTION = -3.0  # lower odds than these are no further sign of support
_SMALL_COUNT = r"(?i)one|two|three|four|five|six|seven|eight|nine|ten"
_SHOWN_CHARS = 160

_OVERSTATED = 0.75  # a statement follows only once the document's hedges are taken out
_SLIGHTLY_OVERSTATED = 0.85  # it follows anyway, but a hedge was dropped


def grade(entailer: Entailer, document: str, summary: str, language: str) -> Groundedness:
    source = source_of(document)
    said = statements(summary)
    said = [statement for statement in said if not statement.is_heading] or said
    reworded = [statement for statement in said if not source.has_sentence(statement.text)]

    faults = _added_details(reworded, document, unsupported_values(document, summary, language))
    doubted = _unsupported(
        entailer, source, [statement for statement in reworded if statement not in faults]
    )
    firmed = _look(entailer, source, doubted, _FIRST_LOOK, without_hedges)
    invented = [statement for statement in doubted if firmed[statement].entailment <= SURE]
    faults |= dict.fromkeys(invented, "not supported by the document")
    unhedged = [
        statement
        for statement in reworded
        if drops_hedge(source.closest(statement.text), statement.text)
    ]

    if faults:
        score = round(ONE_FABRICATION * (1 - len(faults) / len(said)), 2)
    else:
        score = _OVERSTATED if doubted else _SLIGHTLY_OVERSTATED if unhedged else 1.0
    findings = dict.fromkeys([*doubted, *unhedged], "firmer than the document") | faults
    return settle(
        document,
        summary,
        language,
        reasoning=_reasoning(source, said, findings),
        score=score,
        fabricated=[
            Passage(summary[slice(*fault.span)], fault.span, why) for fault, why in faults.items()
        ],
        snapshot=entailer.model.snapshot,
    )


def _added_details(
    said: Sequence[Statement], document: str, values: Sequence[Passage]
) -> dict[Statement, str]:
    """Finds figures and names that the document lacks, which the model often overlooks."""
    # A small count in words is left to the model: it may be a tally of the document's items.
    figures = [value for value in values if not re.fullmatch(_SMALL_COUNT, value.text)]
    faults = {}
    for statement in said:
        own = (
            figure.text
            for figure in figures
            if statement.span[0] <= figure.span[0] < statement.span[1]
        )
        if detail := next(own, None) or unknown_name(statement.text, document):
            faults[statement] = f"the document does not have {_quoted(detail)}"
    return faults


def _unsupported(
    entailer: Entailer, source: SentenceIndex, said: Sequence[Statement]
) -> list[Statement]:
    first = _look(entailer, source, said, _FIRST_LOOK)
    unsure = [statement for statement in said if first[statement].entailment <= SURE]
    looks = [first, *(_look(entailer, source, unsure, size) for size in _FURTHER_LOOKS)]
    return [
        statement
        for statement in unsure
        if not _holds(source, statement, [look[statement] for look in looks])
    ]


def _look(
    entailer: Entailer,
    source: SentenceIndex,
    said: Sequence[Statement],
    size: int,
    rewrite: Callable[[str], str] = str,
) -> dict[Statement, Odds]:
    """Weighs each statement against the `size` words of the document that bear on it most."""
    if not source.sentences:
        return dict.fromkeys(said, Odds(entailment=-math.inf, contradiction=-math.inf))
    pairs = [
        (rewrite(source.premise(source.select(statement.text, size))), statement.text)
        for statement in said
    ]
    return dict(zip(said, entailer.weigh(pairs), strict=True))


def _holds(source: SentenceIndex, statement: Statement, looks: Sequence[Odds]) -> bool:
    """Decides where the model is unsure, taking words that the document lacks for invention."""
    margin = fmean(odds.entailment - max(odds.contradiction, _NO_CONTRADICTION) for odds in looks)
    overlap = share_found(stems(statement.text), source.stems)
    return margin + _OVERLAP_WEIGHT * (overlap - _USUAL_OVERLAP) > 0


def _reasoning(
    source: SentenceIndex, said: Sequence[Statement], findings: dict[Statement, str]
) -> str:
    if not said:
        return "The summary makes no statement about the document."
    lines = [f"Supported statements: {len(said) - len(findings)} of {len(said)}."]
    for statement in filter(findings.__contains__, said):
        closest = source.closest(statement.text)
        related = not stems(closest).isdisjoint(stems(statement.text))
        lines.append(
            f"{_quoted(statement.text)}: {findings[statement]}."
            + (f" The closest sentence is {_quoted(closest)}" if related else "")
        )
    return "\n".join(lines)


def _quoted(text: str) -> str:
    return f'"{shorten(text, _SHOWN_CHARS)}"'
