"""The JSON that an argument stands for: a literal, a Pydantic model or a zod object."""

import ast
import enum
import re
import typing
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pydantic

from grader.code.expressions import Class, place_of
from grader.code.schemas import Schema, restyled
from grader.code.values import (
    ABSENT,
    Data,
    Hole,
    LiteralPlace,
    Scalar,
    Value,
    known_text,
    name_of,
    usual,
)
from grader.core.text import fold
from grader.models.dialects import Json, filled

_TYPES: dict[str, Any] = {
    **{kind.__name__: kind for kind in (str, int, float, bool, list, dict, set, tuple)},
    **{name: getattr(typing, name) for name in ("List", "Dict", "Optional", "Union", "Any")},
}
_LIMITS = {"array": "Items", "string": "Length"}
_SAFE_INTEGER = {"type": "integer", "minimum": 1 - 2**53, "maximum": 2**53 - 1}


class NotLiteralError(ValueError):
    """Only running the code would show the value."""


class ArgumentReader:
    """Reads one argument, and notes which of its code that accounts for and which it does not."""

    def __init__(self, style: str, helpers: Json, text: Callable[[Value], object] | None) -> None:
        """Where the argument holds messages, `text` stands in for each text with a hole."""
        self.places: set[LiteralPlace] = set()
        self.unread: list[str] = []
        self._style, self._helpers, self._text = style, helpers, text
        self._classes: dict[object, Any] = {}

    def named(self, key: str, written: Value) -> Any:
        """Gives an entry's value. Google's SDKs also rewrite some that are literals."""
        value = self.plain(written)
        if (
            "capitals" in self._style
            and fold(key) in ("responseschema", "parameters")
            and type(value) is dict
        ):
            return restyled(value, self._style)
        return str(value).upper() if "openapi" in self._style and key == "thinking_level" else value

    def plain(self, written: Value) -> Any:
        value = usual(written)
        if isinstance(value, Class):
            return self._schema(value, self._style)
        if isinstance(value, Scalar):
            self.places.update(value.origins)
            return value.value
        if isinstance(value, Data):
            with suppress(NotLiteralError):
                return self._data(value)
        elif known := known_text(written if self._text else value):
            self.places.update(known.origins)
            return known.text
        if self._text:
            return self._text(written)
        # Google's SDKs have constants such as `Type.STRING`, whose value is their name.
        if isinstance(value, Hole) and (constant := re.fullmatch(_ENUM_MEMBER, value.name)):
            self.places.update(value.steps)
            return constant[1]
        raise NotLiteralError

    def _data(self, data: Data) -> object:
        method, owner = data.method, usual(data.owner or ABSENT)
        if _is_zod(data) and method != "toJSONSchema":
            return Schema(restyled(self._zod(data), self._style))
        if method == "model_json_schema" and isinstance(owner, Class):
            self.places.update(data.places)
            return dict(self._schema(owner, ""))
        is_record = method[:1].isupper() and data.entries and not data.items
        if data.callee and not (is_record or method in self._helpers):
            raise NotLiteralError
        entries = {
            self._helpers.get(f".{key}", key): self.named(key, item) for key, item in data.entries
        }
        items = [self.plain(item) for item in data.items if usual(item) is not ABSENT]
        self.places.update(data.places)
        if method in self._helpers:
            numbered = {str(position): item for position, item in enumerate(items)}
            return filled(self._helpers[method], numbered | entries)
        if items and (entries or data.is_mapping):  # something unknown is spread into it
            raise NotLiteralError
        return entries if entries or data.is_mapping else items

    def _schema(self, written: Class, style: str) -> Schema:
        """Has Pydantic write it, from a model that is built anew. None of the code is run."""
        try:
            model = self._class(written)
            model = _TYPES["list"][model] if written.is_list else model
            whole = pydantic.TypeAdapter(model).json_schema()
        except Exception:
            raise NotLiteralError from None
        return Schema(restyled(whole, style), whole.get("title"), whole.get("description"))

    def _class(self, written: Class) -> Any:
        if (key := written.node.raw) in self._classes:
            return self._classes[key]
        self._classes[key] = dict  # for a model that holds itself
        indent = " " * written.node.raw.start_point[1]
        parsed: Any = ast.parse(
            f"if 1:\n {indent}{written.node.text}".replace("\n" + indent, "\n ")
        )
        definition = parsed.body[0].body[0]
        bases = [ast.unparse(base) for base in definition.bases]
        statements = [part for body in written.node.all("body") for part in body.children]
        is_enum, fields = "Enum" in str(bases), dict[str, Any]()
        for statement, node in zip(definition.body, statements, strict=False):
            is_field = isinstance(statement, ast.Assign if is_enum else ast.AnnAssign)
            given, unread = node.unwrapped().one("value"), len(self.unread)
            if is_field and not (name := re.split(r"\W", node.text)[0]).startswith("_"):
                value = written.scope.evaluate(given) if given else None
                kind = None if is_enum else self._type(statement.annotation, written)
                fields[name] = self._default(value) if is_enum else (kind, self._default(value))
            if (is_field or isinstance(statement, ast.Expr)) and len(self.unread) == unread:
                self.places.add(place_of(node))
        found = (usual(written.scope.reference((base,), base)) for base in bases)
        parents = tuple(self._class(base) for base in found if isinstance(base, Class))
        made: Any = (
            enum.Enum(definition.name, fields)
            if is_enum
            else pydantic.create_model(definition.name, __base__=parents or None, **fields)
        )
        made.__doc__ = ast.get_docstring(definition)
        self._classes[key] = made
        return made

    def _default(self, value: Value | None) -> Any:
        """Gives a field's default or its `Field`. A part that is not known is left out."""
        if not value or name_of(value) == "...":
            return ...
        if isinstance(data := usual(value), Data) and data.method == "Field":
            given = [*(("default", item) for item in data.items), *data.entries]
            options: Json = {
                key: list if key == "default_factory" else self._default(item)
                for key, item in given
            }
            return pydantic.Field(**{key: item for key, item in options.items() if item is not ...})
        with suppress(NotLiteralError):
            return self.plain(value)
        self.unread.append(name_of(data))
        return ...

    def _type(self, node: ast.expr, within: Class) -> Any:
        match node:
            case ast.Constant(None):
                return type(None)
            case ast.Constant(str(text)):
                return self._type(ast.parse(text, mode="eval").body, within)
            case ast.BinOp(left, _, right):
                return self._type(left, within) | self._type(right, within)
            case ast.Tuple(items):
                return tuple(self._type(item, within) for item in items)
            case ast.Subscript(generic, inner) if ast.unparse(generic).endswith("Literal"):
                return typing.Literal[ast.literal_eval(inner)]
            case ast.Subscript(_, ast.Tuple([kind, ast.Call(_, _, keywords)])):  # `Annotated`
                options = {str(word.arg): ast.literal_eval(word.value) for word in keywords}
                return typing.Annotated[self._type(kind, within), pydantic.Field(**options)]
            case ast.Subscript(generic, inner) if ast.unparse(generic).split(".")[-1] in _TYPES:
                return self._type(generic, within)[self._type(inner, within)]
        name = ast.unparse(node)
        found = usual(within.scope.reference(tuple(name.split(".")), name))
        if isinstance(found, Class):
            return self._class(found)
        if name.split(".")[-1] not in _TYPES:
            self.unread.append(name)
        return _TYPES.get(name.split(".")[-1], str)

    def _zod(self, value: Value) -> Json:
        """Gives the schema that zod 4 writes. The key "?" marks one that may be left out."""
        if not (isinstance(data := usual(value), Data) and _is_zod(data)):
            self.unread.append(name_of(data))
            return {"type": "string"}
        method, first = data.method, usual(next(iter(data.items), ABSENT))
        is_chained = data.owner is not None and _is_zod(usual(data.owner))
        wraps = method in ("array", "optional", "nullable", "nullish")
        inner = (
            self._zod(data.owner if data.owner and is_chained else first)
            if is_chained or wraps
            else {}
        )
        match method, first:
            case (("string" | "number" | "boolean" | "null"), _):
                schema: Json = {"type": method}
            case "int", _:
                schema = _SAFE_INTEGER | inner | {"type": "integer"}
            case (("object" | "strictObject" | "extend"), Data(entries=entries, items=())):
                own = {key: self._zod(item) for key, item in entries}
                required = [key for key, item in own.items() if not item.pop("?", False)]
                schema = {
                    "type": "object",
                    "properties": inner.get("properties", {}) | own,
                    "required": inner.get("required", []) + required,
                    "additionalProperties": False,
                }
            case "array", _:
                schema = {"type": "array", "items": inner}
            case "union", Data(items=items):
                schema = {"anyOf": list(map(self._zod, items))}
            case "optional", _:
                schema = inner | {"?": True}
            case (("nullable" | "nullish"), _):
                is_optional = inner.pop("?", False) or method == "nullish"
                schema = {"anyOf": [inner, {"type": "null"}]}
                if inner.keys() == {"type"}:
                    schema = {"type": [inner["type"], "null"]}
                schema["?"] = is_optional
            case "enum", _:
                schema = {"type": "string", "enum": self.plain(first)}
            case "literal", _:
                word = self.plain(first)
                schema = {"type": "string" if isinstance(word, str) else "number", "const": word}
            case "describe", _:
                schema = inner | {"description": self.plain(first)}
            case (("min" | "max"), _):
                limit = method + _LIMITS.get(str(inner.get("type")), "imum")
                schema = inner | {limit: self.plain(first)}
            case _:
                self.unread.append(f"{method}()")
                return inner or {"type": "string"}
        self.places.update(data.places)
        return schema


_ENUM_MEMBER = r"(?:types\.)?(?:Type|SchemaType|Harm\w+|ThinkingLevel|Function\w+Mode)\.([A-Z_]+)"


def _is_zod(value: Value) -> bool:
    if not isinstance(value, Data):
        return False
    return (value.callee or "").startswith("z.") or _is_zod(usual(value.owner or ABSENT))
