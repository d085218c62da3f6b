"""A JSON schema as each library rewrites it before it is sent.

A style is any of these words:

    inline      references are replaced by what they name
    untitled    titles are dropped
    closed      an object takes no other fields
    strict      every field is required, as OpenAI demands
    anthropic   what Anthropic cannot enforce moves into the description
    capitals    types are in capitals
    openapi     the rest of the form of Gemini's `responseSchema`
    draft7      it names its draft
"""

from typing import Any

from grader.models.dialects import Json

_DEEPEST = 20
_ENFORCED = {"type", "anyOf", "enum", "const", "title", "description", "properties", "required"}
_ENFORCED |= {"items", "additionalProperties", "$defs", "$ref"}


class Schema(dict[str, Any]):
    """The schema of a class or a zod object, which libraries wrap as they do no plain mapping."""

    def __init__(self, schema: Json, name: str | None = None, about: str | None = None) -> None:
        super().__init__(schema)
        self.name, self.about, self.label = name, about, about or name

    @property
    def is_strict(self) -> bool:
        """Tells whether OpenAI could enforce it as it is."""
        return restyled(self, "strict") == self

    @property
    def bare(self) -> Json:
        """Gives it as a tool's parameters, whose description is the tool's."""
        return {key: value for key, value in self.items() if key != "description"}


def restyled(whole: Json, style: str) -> Json:
    def changed(node: Json, depth: int) -> Json:
        node = dict(node)
        is_inlined = "inline" in style or ("strict" in style and len(node) > 1)
        if "$ref" in node and is_inlined and depth < _DEEPEST:
            node = whole["$defs"][node.pop("$ref").rpartition("/")[2]] | node
        if "inline" in style:
            node.pop("$defs", None)
        for key in node.keys() & {"properties", "$defs"}:
            node[key] = {name: changed(inner, depth + 1) for name, inner in node[key].items()}
        if "items" in node:
            node["items"] = changed(node["items"], depth + 1)
        if "anyOf" in node:
            node["anyOf"] = [changed(inner, depth + 1) for inner in node["anyOf"]]
        return _restyled(node, style)

    draft = {"$schema": "http://json-schema.org/draft-07/schema#"} if "draft7" in style else {}
    is_wrapped = "openapi" in style and "$defs" in whole and "items" in whole
    return draft | ({"title": "Placeholder"} if is_wrapped else {}) | changed(whole, 0)


def _restyled(node: Json, style: str) -> Json:
    node.pop("?", None)
    if "untitled" in style:
        node.pop("title", None)
    if "closed" in style and node.get("type") == "object":
        node.setdefault("additionalProperties", False)
    if "strict" in style and "properties" in node:
        node["required"] = list(node["properties"])
    if node.get("default", "") is None and ("strict" in style or "openapi" in style):
        del node["default"]
    if "anthropic" in style:
        if node.keys() & {"enum", "const"}:
            node.pop("type", None)
        if rest := ", ".join(f"{k}: {node.pop(k)}" for k in list(node) if k not in _ENFORCED):
            node["description"] = f"{node.get('description', '')}\n\n{{{rest}}}".lstrip()
    if "openapi" in style:
        if {"type": "NULL"} in node.get("anyOf", ()):
            others = [inner for inner in node.pop("anyOf") if inner != {"type": "NULL"}]
            node = node | ({"anyOf": others} if others[1:] else others[0]) | {"nullable": True}
        if len(node.get("properties", ())) > 1:
            node.setdefault("property_ordering", list(node["properties"]))
    if "capitals" in style and isinstance(node.get("type"), str):
        node["type"] = node["type"].upper()
    return node
