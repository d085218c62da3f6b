"""A declared JSON output format, as the Chat Completions API takes it."""

import json
import re

from grader.core.errors import InputError, Problem
from grader.core.spelling import fold
from grader.inputs.files.structured import parse_json
from grader.inputs.prompts.declared import sections
from grader.inputs.prompts.keys import by_name, first, folded, merged

Schema = dict[str, object]

_JSON = ("json", "jsonobject", "jsonschema", "application/json")
_TYPES = ("string", "number", "integer", "boolean", "null")
_FORMAT_KEYS = ("responseformat", "outputformat", "responsemimetype")
_SCHEMA_KEYS = ("jsonschema", "responseschema", "outputschema")


def response_format(header: object, path: str, warnings: list[Problem]) -> Schema | None:
    settings = merged(sections(header))
    output = folded(settings.get("output"))
    declared = first(settings, *_FORMAT_KEYS) or output.get("format")
    schema = first(settings, *_SCHEMA_KEYS) or output.get("schema")
    if isinstance(declared, dict):
        entries = folded(declared)
        declared = entries.get("type")
        schema = entries.get("jsonschema") or (entries if "schema" in entries else schema)
        if declared == "object":
            declared, schema = "json", first(settings, *_FORMAT_KEYS)
    schema = schema or _prompty_outputs(settings.get("outputs"))
    kind = fold(str(declared or ""))
    if kind not in _JSON and (kind or not schema):
        return None
    if isinstance(schema, str) and schema.lstrip().startswith("{"):
        schema = parse_json(schema, f"{path} (its JSON schema)")
    if isinstance(schema, str):
        if schema.partition(",")[0].strip() in _TYPES:
            return None
        cause = f"the schema '{schema:.60}' is not in the file; any JSON is asked"
        warnings.append(Problem(path, cause))
    elif isinstance(schema, dict) and kind != "jsonobject":
        return _named(schema, path)
    elif kind == "jsonschema":
        raise InputError.at(path, "the response format is json_schema, but no schema is given")
    return {"type": "json_object"}


def arguments_schema(declared: object, path: str) -> Schema:
    """Reads a tool's parameters, which may be JSON Schema, Picoschema or Prompty's list."""
    listed = folded(declared).get("properties", declared)
    if isinstance(listed, list):
        return _prompty_object(listed)
    if isinstance(declared, dict) and declared.get("type") == "OBJECT":
        # Gemini writes the types in capitals.
        lowered = re.sub(
            r'"type": "[A-Z]+"', lambda found: found[0].lower(), json.dumps(declared, default=str)
        )
        declared = json.loads(lowered)
    return _schema(declared, path)


def _named(schema: Schema, path: str) -> Schema:
    named: Schema
    if isinstance(schema.get("schema"), dict):
        named = {key: schema[key] for key in ("name", "description", "strict") if key in schema}
        named["schema"] = schema["schema"]
    elif isinstance(schema.get("properties"), list):
        named = {"schema": _prompty_object(schema["properties"])}
    else:
        named = {"schema": _schema(schema, path)}
    try:
        json.dumps(named, allow_nan=False)
    except (TypeError, ValueError):
        raise InputError.at(path, "the output schema holds a value that JSON lacks") from None
    return {"type": "json_schema", "json_schema": {"name": "summary", **named}}


def _schema(schema: object, path: str) -> Schema:
    """Keeps JSON Schema as it is, and expands Picoschema as Dotprompt does."""
    if not isinstance(schema, dict):
        return _scalar(schema, path)
    if schema.get("type") in ("object", "array") or schema.keys() & {"$schema", "$ref", "anyOf"}:
        return schema
    if isinstance(schema.get("properties"), dict):
        return {"type": "object", **schema}
    properties: dict[str, Schema] = {}
    required: list[str] = []
    others: object = False
    for key, value in schema.items():
        name, _, detail = (part.strip() for part in key.strip().removesuffix(")").partition("("))
        if detail == "*":
            others = _schema(value, path)
        elif name.endswith("?"):
            properties[name[:-1]] = _nullable(_property(detail, value, path))
        else:
            properties[name] = _property(detail, value, path)
            required.append(name)
    return _object(properties, required, others)


def _property(detail: str, value: object, path: str) -> Schema:
    kind, _, description = map(str.strip, detail.partition(","))
    match kind:
        case "" | "object":
            schema = _schema(value, path)
        case "array":
            schema = {"type": "array", "items": _schema(value, path)}
        case "enum" if isinstance(value, list):
            schema = {"enum": value}
        case _:
            cause = f"'({kind})' in the output schema must be (array), (object) or (enum) of a list"
            raise InputError.at(path, cause)
    return _described(schema, description)


def _scalar(value: object, path: str) -> Schema:
    kind, _, description = map(str.strip, str("null" if value is None else value).partition(","))
    if kind not in (*_TYPES, "any"):
        types = ", ".join(_TYPES)
        raise InputError.at(path, f"'{kind:.60}' in the output schema is not one of {types}, any")
    return _described({} if kind == "any" else {"type": kind}, description)


def _nullable(schema: Schema) -> Schema:
    if isinstance(choices := schema.get("enum"), list) and None not in choices:
        return {**schema, "enum": [*choices, None]}
    if isinstance(kind := schema.get("type"), str) and kind != "null":
        return {**schema, "type": [kind, "null"]}
    return schema


def _prompty_outputs(outputs: object) -> Schema | None:
    """Prompty v2 sends its `outputs`, which have a `kind`. In v1 they only describe."""
    declared = by_name(outputs).values()
    is_sent = declared and all("kind" in folded(entry) for entry in declared)
    return _prompty_object(outputs) if is_sent else None


def _prompty_object(declared: object) -> Schema:
    properties = {name: _prompty_property(entry) for name, entry in by_name(declared).items()}
    return _object(properties, list(properties), False)


def _prompty_property(declared: object) -> Schema:
    entry = folded(declared)
    kind = re.sub("^float$", "number", str(first(entry, "kind", "type") or "string"))
    schema: Schema = {"type": kind}
    if kind == "object":
        schema = _prompty_object(entry.get("properties"))
    elif kind == "array":
        schema["items"] = _prompty_property(entry.get("items"))
    if choices := entry.get("enumvalues"):
        schema["enum"] = choices
    return _described(schema, entry.get("description"))


def _object(properties: dict[str, Schema], required: list[str], others: object) -> Schema:
    schema: Schema = {"type": "object", "properties": properties, "additionalProperties": others}
    return {**schema, "required": required} if required else schema


def _described(schema: Schema, description: object) -> Schema:
    return {**schema, "description": description} if description else schema
