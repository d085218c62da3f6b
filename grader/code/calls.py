"""What a call in code sends: its library, its provider, and the body that its arguments make."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from grader.code.arguments import ArgumentReader, NotLiteralError
from grader.code.requests import named_arguments, settings_in
from grader.code.schemas import Schema
from grader.code.source_file import SourceFile
from grader.code.values import (
    Built,
    Data,
    Hole,
    KnownText,
    LiteralPlace,
    Value,
    name_of,
    origins_of,
    usual,
    walk,
)
from grader.core.errors import Problem
from grader.core.request import Message, Request, Route, route_of
from grader.core.text import fold
from grader.models.apis import TEXT_FIELDS, texts_of
from grader.models.dialects import Dialect, Json, api_row, layered, overlaid, table
from grader.models.transport import dig
from grader.prompts.settings import (
    CHOICE_KEYS,
    TOOL_KEYS,
    arguments_schema,
    tool_settings,
    unsent_settings,
)
from grader.prompts.template import Template

_SDKS = Path(__file__).with_name("sdks.toml")
_NEEDS_TOOLS = {*CHOICE_KEYS, "paralleltoolcalls"}
_TEXT_KEYS = set(map(fold, TEXT_FIELDS))


@dataclass
class SdkCall:
    """The application's call, as far as it can be read."""

    dialect: Dialect
    route: Route
    prefix: str = ""  # of the model's name, which the library takes off
    model: object = None
    stands_for: Mapping[str, object] = field(default_factory=dict)
    fixed: Json = field(default_factory=dict)  # the body without its messages
    texts: Json = field(default_factory=dict)  # the arguments that hold those, with templates
    sent: set[LiteralPlace] = field(default_factory=set)  # what the body shows
    idle: set[LiteralPlace] = field(default_factory=set)  # and what is understood besides
    unsent: list[str] = field(default_factory=list)

    def body(self, messages: Sequence[Message], fill: Callable[[Template], str]) -> Json:
        """Keeps the form in which the messages are written, unless the suite sends others."""
        texts = self.dialect.body(_rendered(self.texts, fill).items())
        written = " ".join(sent.text for sent in texts_of(Request(self.dialect.api, texts)))
        if written.split() != " ".join(message.content for message in messages).split():
            texts = self.dialect.body(self.dialect.conversation(list(map(asdict, messages))))
        return overlaid(overlaid(self.dialect.defaults, self.fixed), texts)

    @property
    def beyond(self) -> Mapping[str, object]:
        own = {name: value for name, value in self.fixed.items() if not name.startswith("@")}
        return unsent_settings({"parameters": own})

    def header(self) -> Json:
        """Gives its model, schema and tools as front matter would, for a gateway."""
        found = (dig(self.fixed, *place.split(".")) for place in table(_SDKS)["formats"])
        form = next(filter(None, found), None)
        form = arguments_schema(form, "") if dig(form, "type") == "OBJECT" else form
        tools = {key: self.fixed.get(key) for key in ("tools", "tool_choice")}
        header = {
            "model": self.model and str(self.model).removeprefix(self.prefix),
            "responseformat": form,
        }
        return {**header, **tools, **self.fixed.get("toolConfig", {})}


def _rendered(value: Any, fill: Callable[[Template], str]) -> Any:
    if isinstance(value, dict):
        return {key: _rendered(item, fill) for key, item in value.items()}
    if isinstance(value, list):
        return [_rendered(item, fill) for item in value]
    return fill(value) if isinstance(value, Template) else value


def read_call(
    forms: Sequence[Data], file: SourceFile, template: Callable[[Value], Template]
) -> SdkCall | None:
    """Reads a request, given each form in which it is met. Gives None for an unknown library."""
    found = [(parts, _signature(parts, file)) for parts in map(_parts, forms)]
    for name, library in table(_SDKS)["libraries"].items():
        for parts, signature in found:
            if _fits(library, signature):
                call = _opened(name, library, signature)
                _read(call, _arguments(call, library["reads"], parts), template)
                return call
    return None


def _fits(row: Json, signature: str) -> bool:
    return all(re.search(pattern, signature) for pattern in row["when"])


def _parts(call: Data) -> list[Data]:
    """Lists the calls and mappings that a call is made of, the innermost first, and then itself."""

    def within(value: Value) -> Iterable[Value | None]:
        if not isinstance(value, Data):
            return value.unread[:1] if isinstance(value, Hole) else ()  # the owner of a member
        if re.search(sdks["prompts"], value.method):
            return value.owner, value.client
        named = (item for key, item in value.entries if fold(key) in sdks["holders"])
        items = value.items[1:] if re.search(sdks["takers"], value.callee or "") else value.items
        return (*items, *named, value.owner, value.client)

    sdks = table(_SDKS)
    return [part for part in walk(call, within, usual) if isinstance(part, Data)][::-1]


def _signature(parts: Sequence[Data], file: SourceFile) -> str:
    """Writes what tells a library and a provider as lines, for the table's patterns."""
    lines = [f"language: {file.language.name}"]
    for part in parts:
        # The callee of `OpenAI().responses.create()` is only its last word.
        owner = re.search(r"\)\.([\w.]+)$", name_of(usual(part.owner)) if part.owner else "")
        lines += [f"call: {owner[1] + '.' if owner else ''}{part.callee}"] if part.callee else []
        given = [*((part.method, item) for item in part.items), *part.entries]
        for key, value in given:  # which grows with the entries of options
            text = "" if fold(key) in _TEXT_KEYS else _outline(value)
            lines.append(fold(key) + "= " + ("" if text.split()[1:] else text))
            if re.search(table(_SDKS)["options"], key) and isinstance(inner := usual(value), Data):
                given += inner.entries
    lines += (f"sets: {'.'.join(names)}" for names in file.top.variables if names[1:])
    for path in sorted({file.path, *(at.span.path for part in parts for at in part.places)}):
        imports = file.project.file(path).imports
        lines += (f"import: {' '.join((item.module, *item.names))}" for item in imports)
    return "\n".join(lines) + "\n"


def _outline(value: Value) -> str:
    """Gives the usual text, with `{}` for each part that is not known."""
    if isinstance(value := usual(value), Built):
        return value.make([_outline(part) or "{}" for part in value.parts])
    return value.text if isinstance(value, KnownText) else ""


def _opened(name: str, library: Json, signature: str) -> SdkCall:
    """Finds where the library sends the call, and in what form."""
    sdks = table(_SDKS)
    named = next(filter(None, (re.search(maker, signature) for maker in library["makers"])), None)
    words = named.groupdict() if named else {}
    route, host = route_of(words.get("maker") or next(iter(words), ""))
    for start, pattern, other in library.get("routes", ()):
        route = other if start == route and not host and re.search(pattern, signature) else route
    address, model = (re.search(sdks[key], signature) for key in ("address", "model"))
    api = api_row(route)
    if library["reads"] == "request":  # whose arguments are the API's own already
        api["fields"] = {k: v for k, v in api["fields"].items() if k in sdks["shapes"]}
    signature = f"is: {name} {api['api']} {signature.removeprefix('language: ')}"
    rows = (row for row in sdks["rows"] if _fits(row, signature))
    prefix = words.get("prefix") or ""
    if prefix.endswith("/") and route not in ("chat", "responses"):
        prefix = ""  # a gateway needs it, and the client takes it off for the provider itself
    dialect = Dialect(**layered([api, *rows]))
    return SdkCall(
        dialect, Route(route, address[1] if address else host), prefix, model and model[1]
    )


_Literal = tuple[Any, Set[LiteralPlace]]


def _arguments(
    call: SdkCall, reads: str, parts: Sequence[Data]
) -> Iterator[tuple[str, Value | _Literal]]:
    """Yields the named arguments. A provider's own SDK takes the request's in one place."""
    sdks = table(_SDKS)
    if reads == "settings":
        settings = settings_in(parts[-1])
        yield from settings.items()
        names = (name for part in parts for name, _ in named_arguments(part))
        call.unsent += (n for n in names if n not in settings and re.search(sdks["weighty"], n))
        return
    holders = (part for part in parts if _TEXT_KEYS & {fold(key) for key, _ in part.entries})
    request = next(holders, None)
    for part in (part for part in parts if not re.search(sdks["prompts"], part.method)):
        call.idle.update(() if call.route.host else part.places)
        first = {sdks["positional"].get(part.method): item for item in part.items[:1]}
        is_whole = reads == "all" or part is request
        for name, value in (first | dict(part.entries)).items():
            inner = usual(value)
            if isinstance(inner, Data) and inner in parts:
                yield from (("model", item) for item in inner.items[:1] if name == "model")
            elif name and (is_whole or fold(name) in sdks["clients"]):
                yield name, value
        takes_first = part.method in sdks["positional"] or re.search(
            sdks["takers"], part.callee or ""
        )
        if is_whole and part.entries and not takes_first:
            spread = (name_of(item) for item in map(usual, part.items) if item not in parts)
            call.unsent += filter(None, spread)


def _read(
    call: SdkCall,
    given: Iterable[tuple[str, Value | _Literal]],
    template: Callable[[Value], Template],
) -> None:
    dialect, pending, arguments = call.dialect, list(given), dict[str, _Literal]()
    call.unsent += filter(None, [dialect.leaves_out])
    for name, value in pending:  # which grows with the entries of sections
        place, is_text = dialect.place_of(name), fold(name) in _TEXT_KEYS
        reader = ArgumentReader(dialect.style, dialect.helpers, template if is_text else None)
        if isinstance(value, tuple):
            arguments[name] = value
        elif fold(name) in table(_SDKS)["elsewhere"] or (is_text and dialect.only):
            continue
        elif place == "":
            call.idle |= origins_of(value)
        elif place == "*" and isinstance(data := usual(value), Data) and not data.items:
            pending += data.entries
            call.idle.update(data.places)
        elif is_text:
            call.texts[name] = reader.plain(value)
            call.idle.update(place for place in reader.places if place.words < 2)
        else:
            try:
                arguments[name] = reader.named(name, value), reader.places
                call.unsent += reader.unread
            except NotLiteralError:
                call.unsent.append(name)
    # Providers refuse a choice among tools where there are none.
    if any(fold(name) in TOOL_KEYS and name not in arguments for name in call.unsent):
        for name in [name for name in arguments if fold(name) in _NEEDS_TOOLS]:
            del arguments[name]
            call.unsent.append(name)
    for name, (plain, places) in (
        _with_chat_tools(arguments) if dialect.only else arguments
    ).items():
        part = (
            {} if plain is None or dialect.place_of(name) == "*" else dialect.body([(name, plain)])
        )
        call.fixed = overlaid(call.fixed, part)
        if plain is None and dialect.sends_null:
            call.fixed[name] = None
        if part or plain is None:
            call.sent |= places
        else:
            call.unsent.append(name)
    call.model = call.fixed.pop("model", None) or call.fixed.pop("@model", call.model)


def _with_chat_tools(arguments: Mapping[str, _Literal]) -> dict[str, _Literal]:
    """Frameworks take tools in many forms. The tables take them as Chat Completions does."""
    own = {fold(name): name for name in arguments if fold(name) in (*TOOL_KEYS, *CHOICE_KEYS)}
    header = {key: arguments[name][0] for key, name in own.items()}
    if isinstance(tools := header.get("tools"), list):
        header["tools"] = [
            {"name": tool.name, "description": tool.about or "", "parameters": tool.bare}
            if isinstance(tool, Schema)
            else tool
            for tool in tools
        ]
    lost: list[Problem] = []
    sent = tool_settings([header], "", lost) or {}
    places = set[LiteralPlace]().union(*(arguments[name][1] for name in own.values() if not lost))
    others = {name: value for name, value in arguments.items() if fold(name) not in own}
    others |= {"some tools": (True, set())} if lost else {}
    return others | {name: (value, places) for name, value in sent.items()}
