"""A fixture and its facts, as a file holds them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from decimal import Decimal

from grader.config import record
from grader.config.nodes import Node, duplicate, quoted
from grader.config.record import (
    ANY_TEXT,
    JSON_PATH,
    LANGUAGE,
    LINE,
    REMARK,
    SCALAR,
    SCALARS,
    SHARE,
    SWITCH,
    VARIABLES,
    AlreadyReportedError,
    Key,
    Record,
    RecordPlace,
    Values,
    describe,
    entry,
    list_of,
    plain,
    text_of,
)
from grader.core import limits
from grader.core.facts import ClaimFact, DateFact, Fact, NumberFact, RegexFact
from grader.core.text import fold
from grader.matching.match import match_fact
from grader.matching.patterns import check_pattern
from grader.matching.scan import normalise_unit, parse_number, parse_period

# The keys that say what is sought, each with the kinds that it can be.
KINDS = {
    "pattern": ("regex",),
    "phrase": ("regex", "phrase"),
    "value": ("number", "date"),
    "text": ("claim",),
}

_MOST_DIGITS = 100
_MOST_CHARS = 200


def _pattern(node: Node) -> Fact:
    label, written = _words(node), record.any_text(node).strip("\n")
    if re.fullmatch(r"/[^/]+/[gimsu]*", written):
        raise ValueError("is written without slashes or flags; for a real slash, write [/]")
    with _read_by_matcher():
        check_pattern(written)
    return RegexFact(label=label, pattern=written)


def _phrase(node: Node) -> Fact:
    return RegexFact(label=_words(node), pattern=_words(node), literal=True)


def _claim(node: Node) -> ClaimFact:
    text = record.one_line(node)
    return ClaimFact(label=text, text=text, line=node.line)


def _words(node: Node) -> str:
    # JSON and YAML make these of a regex's escape that has one backslash.
    for character, letter in zip("\b\f\a", "bfa", strict=True):
        if character in record.any_text(node):
            cause = f'holds the control character that "\\{letter}" means inside quotes'
            raise ValueError(f"{cause}; double the backslash")
    return record.one_line(node)


def _value(node: Node, place: RecordPlace) -> Fact:
    """Reads a number or a date, whichever the other keys or the value itself allow."""
    language = place.language
    kind, unit, tolerance = map(place.earlier.get, ("kind", "unit", "tolerance"))
    if kind == "date":
        return _date(node, language)
    if kind == "number" or unit or tolerance:
        return _number(node, language, unit, tolerance)
    facts: list[Fact] = []
    for read in (_number, _date):
        with suppress(ValueError):
            facts.append(read(node, language))
    if len(facts) != 1:
        doubt = "could be a number or a date" if facts else "is not plainly a number or a date"
        raise ValueError(f"{doubt}; add 'kind: number' or 'kind: date'")
    return facts[0]


def _date(node: Node, language: str) -> Fact:
    # Programs that write YAML or JSON give a plain date the time of midnight.
    written = re.sub(r"(?<=^\d{4}-\d\d-\d\d)[Tt ]00:00:00[\d:. +Z-]*$", "", _short_text(node))
    with _read_by_matcher():
        period = parse_period(written, language)
    return DateFact(label=str(period), value=period)


def _number(
    node: Node, language: str, unit: str | None = None, tolerance: NumberFact | None = None
) -> Fact:
    written = _amount(node, language)
    fact = replace(written, unit=unit or written.unit)
    # "$5" may be in CAD, but not in EUR.
    is_other = written.unit not in (None, fact.unit)
    if is_other and not match_fact(_short_text(node), fact, language).kept:
        raise ValueError(f"is in {written.unit}, but 'unit' is {unit}")
    margin = tolerance.value if tolerance else Decimal(0)
    if tolerance and tolerance.unit == "%":
        margin = abs(fact.value) * margin / 100
    return replace(fact, label=fact.sought(), tolerance=margin)


def _amount(node: Node, language: str) -> NumberFact:
    written, unit = _short_text(node), None
    value = record.plain_decimal(re.sub(r"(?<=\d)_(?=\d{3})", "", written))
    if value is None or not (node.written or re.search("[eE_]", written)):
        with _read_by_matcher():
            value, unit = parse_number(written, language)
    elif re.fullmatch(r"-?[1-9]\d{0,2}\.\d\d0", written):  # 4.200 may be 4200 as well as 4.2
        local = value
        with suppress(ValueError):
            local = parse_number(written, language)[0]
        if local != value:
            raise ValueError(f"'{written}' is ambiguous; write {local:f} or {value.normalize():f}")
    if abs(value.adjusted()) > _MOST_DIGITS:
        raise ValueError(f"has more than {_MOST_DIGITS} digits")
    return NumberFact(label="", value=value, unit=unit)


def _tolerance(node: Node, place: RecordPlace) -> NumberFact:
    """Reads a margin, which is relative where its unit is `%`."""
    bare = re.sub(r"^(?:±|\+/?-)\s*", "", _short_text(node))
    if bare.endswith("%") and (percent := record.setting(bare[:-1])) is not None:
        margin = NumberFact(label="", value=percent, unit="%")
    else:
        margin = _amount(Node(bare, node.line, node.written), place.language)
    if margin.value < 0:
        raise ValueError(f"must be zero or more, not {describe(node)}")
    return margin


def _unit(node: Node) -> str:
    written = _short_text(node)
    with _read_by_matcher():
        return normalise_unit(written)


def _subject(node: Node) -> tuple[str, ...]:
    return tuple(map(_short_text, record.one_or_more(node)))


def _short_text(node: Node) -> str:
    if node.text is None or len(node.text) > _MOST_CHARS:
        raise ValueError(f"must be one short value, not {describe(node)}")
    return node.text.strip()


@contextmanager
def _read_by_matcher() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"cannot be read: {error}") from None


FACT = Record(
    "Fact",
    "One thing that a summary says: a pattern, a phrase, a value or the text of a claim.",
    {
        "label": LINE.about("The row's name; unique in its fixture."),
        "kind": record.one_of(("regex", "number", "date", "claim", "phrase")),
        "pattern": plain(_pattern, SCALAR, "A regular expression, which ignores case."),
        "phrase": plain(_phrase, SCALAR, "Literal words."),
        "text": plain(_claim, SCALAR, "A statement that a judge looks for in the summary."),
        # The value comes after the keys that it is read with.
        "unit": plain(_unit, SCALAR, "Such as USD, % or km."),
        "tolerance": Key(_tolerance, SCALAR, "Absolute, or relative when written as '2%'."),
        "value": Key(_value, SCALAR, "Such as 4.2e9, $4.2bn, 12.5%, 2027-09-30 or Q3 2027."),
        "negation": SWITCH.about("false keeps the fact even where it is negated."),
        "min_rate": SHARE.about("The least share of samples that keep it."),
        "at": JSON_PATH.about("A JSONPath to the only part of a summary in which it is sought."),
        "beside": plain(_subject, SCALARS, "Words that may not go with another value instead."),
        "learnt": SWITCH.about("`learn` chose it, and may retire it."),
        "description": REMARK,
    },
    aliases={"type": "kind", "name|id": "label", "path|jsonpath|field": "at"},
    otherwise="put a phrase that holds ': ' in quotes, or use",
)


def _fact(values: Values) -> Fact:
    keys = [key for key in KINDS if key in values]
    if len(keys) != 1:
        raise ValueError("needs exactly one of 'pattern', 'phrase', 'value' and 'text'")
    if (kind := values.get("kind")) and kind not in KINDS[keys[0]]:
        raise ValueError(f"a fact of the kind {kind} has no '{keys[0]}'")
    fact: Fact = values[keys[0]]
    if values.keys() & {"unit", "tolerance"} and fact.kind != "number":
        raise ValueError("only a number has a 'unit' or a 'tolerance'")
    if values.get("beside") and keys != ["value"]:
        raise ValueError("only a number or a date has 'beside'")
    if "at" in values:
        values.setdefault("label", f"{fact.label} at {values['at']}")
    shared = values.keys() & {"label", "negation", "min_rate", "at", "beside", "learnt"}
    return replace(fact, **{key: values[key] for key in shared})


def read_fact(node: Node, place: RecordPlace) -> Fact | None:
    """Reads one fact of any kind. It returns None once it has reported a problem."""
    if label := text_of(node, "label"):
        place = place.about(f"fact {quoted(label)}")
    is_phrase = not isinstance(node.value, dict)
    try:
        fact = _phrase(node) if is_phrase else _fact(FACT.read_whole(node, place))
    except AlreadyReportedError:
        return None
    except ValueError as error:
        place.report(f"the phrase {error}" if is_phrase else str(error), node.line)
        return None
    return replace(fact, line=node.line)


def check_labels(facts: Iterable[Fact], place: RecordPlace) -> None:
    """Reports each label that is used twice."""
    lines: dict[str, int | None] = {}
    for fact in sorted(facts, key=lambda fact: fact.line or 0):
        if fact.label in lines:
            place.report(duplicate("label", fact.label, lines[fact.label]), fact.line)
        lines.setdefault(fact.label, fact.line)


def _facts(node: Node, place: RecordPlace) -> tuple[Fact, ...]:
    items = record.items(node, limits.MAX_FACTS, "facts")
    return tuple(filter(None, [read_fact(item, place) for item in items]))


def _forbidden(node: Node, place: RecordPlace) -> tuple[Fact, ...]:
    for item in node.children:
        if (guard := entry(item, "negation")) and record.as_switch(guard):
            cause = "'negation' cannot be on in mustNotContain: a negated mention still counts"
            place.report(cause, guard.line)
    return tuple(replace(fact, negation=False) for fact in _facts(node, place))


def _key_facts(node: Node, place: RecordPlace) -> tuple[ClaimFact, ...]:
    """Relabels any whose words are a must-keep fact's label."""
    taken, claims = {fact.label for fact in place.earlier.get("must_keep", ())}, []
    for item in record.items(node, limits.MAX_FACTS, "facts"):
        try:
            fact = _claim(item)
        except ValueError as error:
            place.report(f"a key fact {error}", item.line)
            continue
        claims.append(
            replace(fact, label=f"{fact.text} (key fact)") if fact.text in taken else fact
        )
    return tuple(claims)


def _sources(node: Node) -> tuple[str, ...]:
    if not 0 < len(nodes := record.one_or_more(node)) <= limits.MAX_INCLUDES:
        raise ValueError(f"must name from 1 to {limits.MAX_INCLUDES} files")
    return tuple(map(record.text, nodes))


WANTED = Key(_facts, list_of(SCALAR, FACT), "What every summary should say. A string is a phrase.")
FORBIDDEN = Key(_forbidden, WANTED.schema, "What no summary may mention, even to deny it.")
SUMMARY_LANGUAGE = LANGUAGE.about("Where the summaries' differs.")
CHECK_KEYS = ("must_keep", "must_not_contain", "key_facts")

FIXTURE = Record(
    "Fixture",
    "One document, and what its summaries must and must not say.",
    {
        "name": LINE.about("The document's id; by default the file's name."),
        "source": plain(_sources, SCALARS, "The document's files, relative to this one."),
        "extract": SWITCH.about("Send only the text of HTML, EML, VTT or SRT."),
        "text": ANY_TEXT.about("The document itself, in place of a source."),
        # The facts come after the language, in which their numbers and dates are read.
        "language": LANGUAGE.about("The language of the document."),
        "summary_language": SUMMARY_LANGUAGE,
        "must_keep": WANTED,
        "must_not_contain": FORBIDDEN,
        "key_facts": Key(_key_facts, list_of(SCALAR), "Statements for the coverage metric."),
        "reference_summary": ANY_TEXT.about("A good summary, for overlap."),
        "vars": VARIABLES.about("The prompt's other variables."),
        "description": REMARK,
    },
    aliases={
        "id|title|label": "name",
        "file|path": "source",
        "document|input|content": "text",
        "facts|mustcontain|mustinclude": "mustKeep",
        "forbidden|mustnotkeep": "mustNotContain",
        "summary|reference": "referenceSummary",
        "lang|locale": "language",
        "variables": "vars",
    },
)


def stands_for_facts(key: str) -> bool:
    """Says whether a key is one that lists facts, or a known mistake for one."""
    return fold(FIXTURE.meant(key) or "") in map(fold, CHECK_KEYS)
