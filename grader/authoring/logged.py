"""Finds the prompt that wrote one logged request, and the values that it was given."""

import difflib
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import regex

from grader.authoring.documents import private_details
from grader.code.binding import DOCUMENT, Binding, bind, guess
from grader.code.finding import JudgedText, whole_file
from grader.code.offers import Offer, references
from grader.code.search import Search
from grader.config.documents import read_user_document
from grader.config.formats import read_json
from grader.config.nodes import Builder
from grader.config.text import text_or_nothing
from grader.core.errors import InputError
from grader.core.request import Composition, ModelSpec, Part, Request
from grader.core.text import listed, shorten
from grader.models.apis import model_of, parameter_name, parameters_of, read_logged, texts_of
from grader.prompts import Prompt, load_prompt
from grader.prompts.settings import declared_model
from grader.prompts.template import SEPARATE

# Any three words in a row.
_PHRASE = r"\b[^\W\d_]+ (?=([^\W\d_]+ [^\W\d_]+))|[\u0e00-\u9fff\uac00-\ud7af]{6}"
_PHRASES_AT_EACH_END = 40  # of a message, whose middle is more likely the document
_MOST_FILES = 6
_MOST_TRIED = 24
_LONGEST_VALUE = 200
_MARK = rf"({DOCUMENT}|\ue000[^\ue001]*\ue001)"

Sent = Sequence[tuple[str, str]]  # each message's role and text


def find_logged(search: Search, file: str) -> tuple[Offer, ModelSpec, list[str]]:
    """Also gives the lines in which the offer's own rendering differs from the log."""
    request = _read(file)
    sent = [(text.role, text.text) for text in texts_of(request) if text.text.strip()]
    phrases = [phrase for _, text in sent for phrase in _phrases(text)]
    log = Path(file).resolve()
    files = [path for path in search.containing(phrases) if search.root / path != log][:_MOST_FILES]
    texts = _sharing(phrases, _texts(search, files, phrases, sent[-1][1]))
    best: Offer | None = None
    merit: tuple[float, ...] = (0,)
    for reference in itertools.islice(dict.fromkeys(_references(search, texts, sent)), _MOST_TRIED):
        with suppress(InputError):
            prompt = load_prompt(search.tree, reference)
            for binding in _bindings(prompt, sent):
                if (own := _merit(binding, sent)) > merit and own[1] > 0:
                    best, merit = Offer(reference, prompt, binding), own
        if merit[0]:
            break
    if not best:
        where = f"no prompt can be read in {listed(files)}" if files else "it is in no file here"
        advice = "if your application builds it as it runs, test it with a `command` suite"
        raise InputError.at(file, f"its text was sought, but {where}; {advice}")
    offer, difference = _filled(best, sent)
    return offer, _model(request, file), difference


def _read(file: str) -> Request:
    """Takes the first body, also from a record that has it among other fields."""
    text = read_user_document(file, extract=False)[0]
    pending = [node.plain() for node in read_json(text, Builder(file))]
    while pending:
        if isinstance(value := pending.pop(0), dict):
            if texts_of(request := read_logged(value)):
                return request
            value = list(value.values())
        pending += value if isinstance(value, list) else ()
    raise InputError.at(
        file, "is no request to a model: it has no `messages`, `input` or `contents`"
    )


def _model(request: Request, file: str) -> ModelSpec:
    settings = {parameter_name(path): value for path, value in parameters_of(request).items()}
    api = "gemini" if request.api == "interactions" else request.api
    return replace(declared_model(settings, file, []), name=model_of(request) or None, api=api)


def _phrases(text: str) -> list[str]:
    found = [match[0] + (match[1] or "") for match in re.finditer(_PHRASE, text)]
    return [*found[:_PHRASES_AT_EACH_END], *found[_PHRASES_AT_EACH_END:][-_PHRASES_AT_EACH_END:]]


def _texts(
    search: Search, files: Sequence[str], phrases: Sequence[str], last: str
) -> Iterator[JudgedText]:
    """Yields the files' texts, but not the document, which makes up most of the last message."""
    for path in files:
        source = text_or_nothing(search.tree, path)
        if source and not (source.strip() in last and 2 * len(source) > len(last)):
            first = next((phrase for phrase in phrases if phrase in source), "")
            found = search.texts(path) + search.texts(path, first)
            yield from found or [whole_file(search.tree, path)]


def _sharing(phrases: Sequence[str], texts: Iterable[JudgedText]) -> list[JudgedText]:
    """Lists the texts that have any of the phrases, those with the most first."""
    shared = {text: sum(phrase in text.text for phrase in phrases) for text in texts}
    return sorted(filter(shared.get, shared), key=lambda text: -shared[text])


def _references(search: Search, texts: Sequence[JudgedText], sent: Sent) -> Iterator[str]:
    """Yields the ways to send the best texts, and then the best text for each message."""
    for text in texts[:3]:
        yield from (name for name, _ in itertools.islice(references(search, text, texts), 6))
    plain = [text for text in texts if not text.is_request]
    parts = [
        Part(role, text.reference)
        for role, message in sent
        for text in _sharing(_phrases(message), plain)[:1]
    ]
    yield from (Composition(some) for some in (parts, parts[:-1]) if some)


def _bindings(prompt: Prompt, sent: Sent) -> Iterator[Binding]:
    """Tries the document in each hole, with a mark in every other."""
    for hole in [*prompt.reading({}, None).uses.printed, SEPARATE]:
        with suppress(InputError):
            yield bind(prompt, lambda binding: _merit(binding, sent), {}, _mark, hole)


def _mark(name: str) -> str:
    return f"\ue000{name}\ue001"


def _merit(binding: Binding, sent: Sent) -> tuple[float, ...]:
    """Prefers what fits the log, with the most text, and the longest value as the document."""
    values = _values(binding, sent)
    logged = "\n".join(text for _, text in sent)
    lines = re.sub(_MARK, "\n", binding.text).split("\n")
    shared = sum(len(line) if line.strip() in logged else -len(line) for line in lines)
    return values is not None and shared > 0, shared, len((values or {}).get(DOCUMENT, ""))


def _values(binding: Binding, sent: Sent) -> dict[str, str] | None:
    """Gives what the log has in the place of each mark, if all else is equal."""
    if [message.role for message in binding.messages] != [role for role, _ in sent]:
        return None
    values: dict[str, str] = {}
    for message, (_, text) in zip(binding.messages, sent, strict=True):
        pieces = re.split(_MARK, message.content.strip())
        # Only the document may be long, so its neighbours take as little as they can.
        pattern = "".join(
            re.escape(piece) if at % 2 == 0 else "(.*)" if piece == DOCUMENT else "(.{0,2000}?)"
            for at, piece in enumerate(pieces)
        )
        with suppress(TimeoutError):
            if found := regex.fullmatch(rf"(?s)\s*{pattern}\s*", text, timeout=1):
                values |= dict(zip(pieces[1::2], found.groups(), strict=True))
                continue
        return None
    return values


def _filled(offer: Offer, sent: Sent) -> tuple[Offer, list[str]]:
    """Gives the offer the log's values that are not private, and says how the two differ."""
    binding, logged = offer.binding, _values(offer.binding, sent) or {}
    document, hole = logged.get(DOCUMENT, "<the document>"), binding.hole or SEPARATE
    found = {name: logged[_mark(name)] for name in binding.guessed if _mark(name) in logged}
    public = {name: value for name, value in found.items() if not _is_private(value, document)}
    variables = {**binding.variables, **{name: guess(name) for name in binding.guessed}, **public}
    own = offer.prompt.render(document, variables | found, hole)
    messages = offer.prompt.render(DOCUMENT, variables, hole)
    binding = Binding(binding.hole, variables, binding.guessed - public.keys(), messages)
    difference = _difference([(message.role, message.content) for message in own], sent)
    return offer._replace(binding=binding), difference


def _is_private(value: str, document: str) -> bool:
    is_quoted = len(value.split()) > 3 and value.strip()[:40] in document
    return len(value) > _LONGEST_VALUE or is_quoted or bool(private_details(value))


def _difference(own: Sent, sent: Sent) -> list[str]:
    ours, theirs = (
        [line for role, text in side for line in (f"--- {role} ---", *text.strip().split("\n"))]
        for side in (own, sent)
    )
    changed = list(difflib.unified_diff(theirs, ours, n=0))[3:]
    return [f"  {shorten(line, 100)}" for line in changed[:8] if line[0] != "@"]
