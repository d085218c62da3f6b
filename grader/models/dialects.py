"""Puts named arguments into the body of an API, as a row of a table says.

`apis.toml` has a row for each API, and `code/sdks.toml` one for each library. In `fields`, an
argument's name gives

    "a.b"      its place in the body          ""     nothing, as it cannot change an answer
    "$"        the body itself                "*"    its entries, which are arguments too
    false      nowhere: it cannot be sent
    a table    a part of the body, in which "$" is the value, "$a.b" something within it, "$:a|b"
               its attribute or else b, and ["$each", item] a list with that for each of its items

The name may be followed by the value's `type`, the value or its class, for a field that takes only
those. What is put under ">name" is handed on as that argument. What is put under "@name" is no part
of the body: it is the `headers`, the `path` or a variable of the path.
"""

import functools
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic.alias_generators import to_camel

from grader.core.request import Api, Request
from grader.core.text import fold
from grader.models.transport import dig

Json = dict[str, Any]

APIS = Path(__file__).with_name("apis.toml")


@dataclass(frozen=True)
class Dialect:
    """One way to write a request."""

    api: Api
    provider: str
    path: str
    roles: Json  # a message of each role, or of `any`
    reply: Mapping[str, str]
    fields: Json = field(default_factory=dict)
    rest: str = "$"  # where the other arguments go
    is_camel: bool = False  # whether their names are respelt
    defaults: Json = field(default_factory=dict)
    lacks: str = ""  # the parts of Chat Completions that have no place
    only: str = ""  # if given, the only other arguments that are known
    style: str = ""  # of its schemas, as `code/schemas.py` has them
    leaves_out: str = ""  # what the library adds that is not known here
    sends_null: bool = False  # for an argument that is None
    helpers: Json = field(default_factory=dict)  # what its functions make of their arguments

    def place_of(self, name: str, value: object = None) -> object:
        """Gives an argument's field, or None if it is not known."""
        kinds: tuple[object, ...] = dig(value, "type"), value, type(value).__name__
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            kinds = "list of str", *kinds
        keys = [*(fold(f"{name} {kind}") for kind in kinds if isinstance(kind, str)), fold(name)]
        if self.only:
            known = {*self.only.split()} - {*self.lacks.split()}
            name = next((word for word in known if fold(word) == fold(name)), "")
        other = name and f"{self.rest}.{to_camel(name) if self.is_camel else name}"
        return next((self.fields[key] for key in keys if key in self.fields), other or None)

    def body(self, arguments: Iterable[tuple[str, object]]) -> Json:
        body: Json = {}
        for name, value in arguments:
            place = self.place_of(name, value)
            if isinstance(place, str) and place:
                steps = [step for step in place.split(".") if step != "$"]
                place = functools.reduce(lambda inner, step: {step: inner}, steps[::-1], "$")  # type: ignore[arg-type, return-value]
            part = filled(place or {}, value)
            for key, item in part.items() if isinstance(part, dict) else ():
                body = overlaid(
                    body, self.body([(key[1:], item)]) if key[:1] == ">" else {key: item}
                )
        return body

    def conversation(self, messages: Sequence[Mapping[str, str]]) -> list[tuple[str, object]]:
        """Gives the arguments for messages of Chat Completions."""
        apart = ("system", "developer") if self.fields.get("systemtext") else ()
        system = "\n\n".join(sent["content"] for sent in messages if sent["role"] in apart)
        turns = [
            filled(
                self.roles.get(sent["role"], self.roles["any"]), {**sent, "text": sent["content"]}
            )
            for sent in messages
            if sent["role"] not in apart
        ]
        return [("system_text", system), ("messages", turns)] if system else [("messages", turns)]

    def request(self, body: Json, model: str) -> Request:
        """Makes the request that is sent as it is."""
        given = {name[1:]: value for name, value in body.items() if name.startswith("@")}
        named = {name: quote(str(value), "") for name, value in ({"model": model} | given).items()}
        headers = {
            name: ",".join(value) if isinstance(value, list) else value
            for name, value in given.get("headers", {}).items()
        }
        sent = {name: value for name, value in body.items() if not name.startswith("@")}
        path = given.get("path", self.path).format_map(named)
        return Request(self.api, sent, self.provider, path, headers, verbatim=True)


def filled(template: object, value: object) -> Any:
    """Fills a table of `fields`. An entry for which the value has nothing is left out."""
    match template:
        case str() if template.startswith("$"):
            way, has_default, default = template[1:].partition("|")
            steps, _, attribute = way.partition(":")
            found = dig(value, *filter(None, steps.split(".")))
            return (
                (getattr(found, attribute, None) or (default if has_default else None))
                if attribute
                else found
            )
        case ["$each", item]:
            return [filled(item, one) for one in (value if isinstance(value, list) else [value])]
        case list():
            return [filled(item, value) for item in template]
        case dict():
            entries = ((key, filled(item, value)) for key, item in template.items())
            return {key: item for key, item in entries if item is not None}
    return template


def overlaid(under: Mapping[str, Any], over: Mapping[str, Any]) -> Json:
    """Merges mappings at every depth. A parameter keeps the spelling that it has underneath."""
    result, spellings = dict(under), {_parameter(key): key for key in under}
    for written, value in over.items():
        key = spellings.get(_parameter(written), written)
        is_nested = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = overlaid(result[key], value) if is_nested else value
    return result


def _parameter(name: str) -> str:
    return fold(name).replace("maxcompletiontokens", "maxtokens")


@functools.cache
def table(path: Path) -> Json:
    return tomllib.loads(path.read_text())


def layered(rows: Iterable[Json]) -> Json:
    """Lays rows over each other. A later row's field, role or default replaces an earlier one."""
    whole: Json = {}
    for row in rows:
        fields = {fold(name): place for name, place in row.get("fields", {}).items()}
        for key, value in (row | {"fields": fields}).items():
            whole[key] = whole.get(key, {}) | value if isinstance(value, dict) else value
    return {key: value for key, value in whole.items() if key not in ("extends", "when")}


def api_row(route: str) -> Json:
    row = table(APIS)[route]
    return layered([table(APIS).get(row.get("extends", ""), {}), row])


@functools.cache
def dialect_of(route: str) -> Dialect:
    return Dialect(**api_row(route))
