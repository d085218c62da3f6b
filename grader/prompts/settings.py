"""What a prompt declares beside its text: model, defaults, output format and tools."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from grader.config.formats import parse_json
from grader.config.nodes import leaves
from grader.core.errors import InputError, Problem
from grader.core.request import ModelSpec
from grader.core.stored import short_digest
from grader.core.text import fold
from grader.prompts.template import Unset, look_up

_Value = TypeVar("_Value")


def mapping(value: object) -> dict[str, Any]:
    """Returns a value that is a mapping. Any other has no entries."""
    return value if isinstance(value, dict) else {}


def folded(value: object) -> dict[str, Any]:
    """Returns the entries that are set, by folded key."""
    return {fold(key): item for key, item in mapping(value).items() if item is not None}


def first(entries: Mapping[str, _Value], *keys: str) -> _Value | None:
    """Returns the value of the first of these folded keys that is there."""
    return next((entries[key] for key in keys if key in entries), None)


def by_name(declared: object) -> dict[str, object]:
    """Reads declarations written as a mapping, or as a list of entries that have a `name`."""
    if isinstance(declared, list):
        return {str(entry["name"]): entry for entry in map(folded, declared) if "name" in entry}
    return mapping(declared)


def merged(mappings: Iterable[Mapping[str, _Value]]) -> dict[str, _Value]:
    """Joins mappings, of which a later one overrides an earlier one."""
    return {key: value for entries in mappings for key, value in entries.items()}


_MODEL_SECTIONS = ("model", "llm", "configuration")
_SECTIONS = (
    *_MODEL_SECTIONS,
    *("parameters", "params", "options", "config", "settings", "additionalproperties"),
    *("modelparameters", "modelparams", "modelconfig", "modelsettings", "modelkwargs"),
    *("llmconfig", "generationconfig", "inferenceconfig", "executionsettings", "completion"),
)
# Each field of `ModelSpec` by its folded names. Prompty means another thing by `api`.
_PARAMETERS = {
    **{fold(field): field for field in vars(ModelSpec()) if field not in ("name", "api")},
    **dict.fromkeys(("model", "modelname", "modelid", "azuredeployment", "deploymentname"), "name"),
    **dict.fromkeys(
        ("maxoutputtokens", "maxcompletiontokens", "maxnewtokens", "numpredict"), "max_tokens"
    ),
    "stopsequences": "stop",
    "textverbosity": "verbosity",
}
_NOT_SENT = {fold(key): key for key in ("top_k", "logit_bias", "repetition_penalty")}
_DECLARATION = {"type", "kind", "default", "defaultvalue", "description", "required", "sample"}


def sections(header: object, keys: tuple[str, ...] = _SECTIONS) -> Iterator[dict[str, object]]:
    """Yields the mappings that may hold settings, by folded key, the more specific ones later."""
    entries = folded(header)
    yield entries
    for key in keys:
        if isinstance(section := entries.get(key), dict):
            yield from sections(_in_use(key, section), keys)


def _settings(headers: Iterable[object], keys: tuple[str, ...] = _SECTIONS) -> dict[str, object]:
    return merged(section for header in headers for section in sections(header, keys))


def _in_use(key: str, section: dict[str, object]) -> object:
    """Gives the settings of a section. Semantic Kernel has some for each service."""
    return first(section, "default", *section) if key == "executionsettings" else section


def is_settings_section(folded_key: str) -> bool:
    return folded_key in _SECTIONS


def is_setting(folded_key: str) -> bool:
    return folded_key in _PARAMETERS or folded_key in _NOT_SENT


def is_sent(folded_key: str, value: object) -> bool:
    """Tells whether this is a parameter that requests carry, with a value that is written out."""
    if folded_key not in _PARAMETERS or isinstance(value, dict):
        return False
    is_variable = isinstance(value, str) and re.search(r"\$\{|\{\{|^\$[A-Z_]+$", value)
    return not is_variable or _PARAMETERS[folded_key] == "stop"


def declared_model(header: object, path: str, warnings: list[Problem]) -> ModelSpec:
    from grader.config.options import parse_model  # which the worker can spare

    fields = {}
    settings = [item for section in sections(header) for item in section.items()]
    for key, value in [*settings, *(("model", name) for name in _other_names(header))]:
        if key in _NOT_SENT and value:
            warnings.append(Problem(path, f"its `{_NOT_SENT[key]}` is not sent to the model"))
        if key not in _PARAMETERS or isinstance(value, dict) or value in ("", []):
            continue
        if not is_sent(key, value):
            cause = "is not set from the environment or a variable; set it in mustkeep.yml"
            warnings.append(Problem(path, f"the model's {_PARAMETERS[key]} {cause}"))
        elif (_PARAMETERS[key], value) != ("max_tokens", -1):  # LangChain's and Ollama's "no limit"
            fields[_PARAMETERS[key]] = value
    return parse_model(fields, path)


def _other_names(header: object) -> list[object]:
    """`name` and `id` are the model's only inside its own section."""
    _, *inner = sections(header, _MODEL_SECTIONS)
    if any(isinstance(first(section, "model", "modelname"), str) for section in inner):
        return []
    return [name for section in inner if (name := first(section, "id", "name"))][-1:]


def declared_provider(headers: Iterable[object]) -> str:
    """Prompty has it as the `type` of the model's configuration."""
    found = _settings(headers, _MODEL_SECTIONS)
    named = first(found, "provider", "modelprovider") or folded(found.get("configuration")).get(
        "type"
    )
    return str(named or first(found, "api") or "")


def without_provider(name: str) -> str:
    """Turns `openai/NAME` into `NAME`, as the provider's own API names it."""
    return re.sub(r"^[\w.-]+/(?=.)", "", name)


def declared_defaults(header: object) -> dict[str, object]:
    """Reads the values that the file gives to variables. One that is only optional is `Unset`."""
    entries = folded(header)
    dotprompt, schema = folded(entries.get("input")), entries.get("inputschema")
    defaults: dict[str, object] = dict.fromkeys(
        _optional(mapping(dotprompt.get("schema"))), Unset()
    )
    for message in messages if isinstance(messages := entries.get("messages"), list) else []:
        defaults |= declared_defaults(look_up(message, ["kwargs", "prompt", "kwargs"]))  # LangChain
    for declared in (
        look_up(dotprompt, ["schema", "properties"]),
        folded(schema).get("properties", schema),
        dotprompt.get("parameters"),  # Semantic Kernel's older config.json
        *map(entries.get, ("inputs", "inputvariables", "arguments", "variables", "vars")),
    ):
        defaults.update(_declared_values(declared))
    given = (
        first(dotprompt, "default", "defaults"),
        entries.get("defaults"),
        entries.get("partialvariables"),
    )
    return merged(map(mapping, (defaults, *given)))


def declared_samples(header: object) -> dict[str, object]:
    """Reads Prompty's sample values, which its runtime uses for inputs that are not given."""
    entries = folded(header)
    inputs = {name: folded(entry) for name, entry in by_name(entries.get("inputs")).items()}
    samples = {name: entry["sample"] for name, entry in inputs.items() if "sample" in entry}
    return samples | by_name(entries.get("sample"))


def _optional(schema: dict[str, object]) -> list[str]:
    if isinstance(properties := schema.get("properties"), dict):
        required = schema.get("required")
        return [name for name in properties if isinstance(required, list) and name not in required]
    return [name.partition("?")[0] for name in schema if "?" in name.partition("(")[0]]


def _declared_values(declared: object) -> Iterator[tuple[str, object]]:
    for name, value in by_name(declared).items():
        entry = folded(value)
        if isinstance(declared, dict) and not entry.keys() & _DECLARATION:
            if value not in (None, "string", "str", "number", "boolean"):  # a value, not a type
                yield name, value
        elif (default := first(entry, "default", "defaultvalue", "value")) is not None:
            yield name, default
        elif first(entry, "required", "isrequired") is False or entry.get("kind") == "thread":
            yield name, Unset()


Schema = dict[str, object]

_JSON = ("json", "jsonobject", "jsonschema", "application/json")
_TYPES = ("string", "number", "integer", "boolean", "null")
_ABOUT = ("name", "description", "strict")  # what stands beside a schema


def response_format(header: object, path: str, warnings: list[Problem]) -> Schema | None:
    settings = merged(sections(header))
    output = folded(settings.get("output"))
    declared = first(settings, "responseformat", "outputformat", "responsemimetype")
    declared = declared or output.get("format")
    schema = first(settings, "jsonschema", "responseschema", "outputschema") or output.get("schema")
    if isinstance(declared, dict):
        entries = folded(declared)
        schema = entries.get("jsonschema") or (entries if "schema" in entries else schema)
        kind = entries.get("type")
        declared, schema = ("json", declared) if kind == "object" else (kind, schema)
    # Prompty v2 sends its `outputs`, which have a `kind`. In v1 they only describe.
    outputs = by_name(settings.get("outputs"))
    if outputs and not schema and all("kind" in folded(entry) for entry in outputs.values()):
        schema = _prompty_object(outputs)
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
    """Reads JSON Schema, Picoschema, or Prompty's list of properties."""
    listed = folded(declared).get("properties", declared)
    if isinstance(listed, list):
        return _prompty_object(listed)
    if look_up(declared, ["type"]) == "OBJECT":  # Gemini writes the types in capitals
        written = json.dumps(declared, default=str)
        declared = json.loads(re.sub(r'"type": "[A-Z]+"', lambda found: found[0].lower(), written))
    return _schema(declared, path)


def _named(schema: Schema, path: str) -> Schema:
    if isinstance(schema.get("schema"), dict):
        named = {key: schema[key] for key in (*_ABOUT, "schema") if key in schema}
    else:
        named = {"schema": arguments_schema(schema, path)}
    return {"type": "json_schema", "json_schema": {"name": "summary", **_as_json(named, path)}}


def _as_json(schema: Schema, path: str) -> Schema:
    try:
        json.dumps(schema, allow_nan=False)
    except (TypeError, ValueError):
        raise InputError.at(path, "the output schema holds a value that JSON lacks") from None
    return schema


def _schema(schema: object, path: str) -> Schema:
    """Keeps JSON Schema as it is, and expands Picoschema as Dotprompt does."""
    if not isinstance(schema, dict):
        kind, _, description = map(str.strip, str(schema or "null").partition(","))
        if kind not in (*_TYPES, "any"):
            cause = f"'{kind:.60}' in the output schema is not one of {', '.join(_TYPES)}, any"
            raise InputError.at(path, cause)
        return _described({} if kind == "any" else {"type": kind}, description)
    if schema.get("type") in ("object", "array") or schema.keys() & {"$schema", "$ref", "anyOf"}:
        return schema
    if isinstance(schema.get("properties"), dict):
        return {"type": "object", **schema}
    properties = {
        key.partition("(")[0].strip(): _property(key, value, path) for key, value in schema.items()
    }
    others = properties.pop("", False)  # "(*)"
    return _object(properties, others)


def _property(key: str, value: object, path: str) -> Schema:
    """Expands an entry such as `tags(array, the topics): string`."""
    detail = key.strip().removesuffix(")").partition("(")[2]
    kind, _, description = map(str.strip, detail.partition(","))
    match kind:
        case "" | "object" | "*":
            schema = _schema(value, path)
        case "array":
            schema = {"type": "array", "items": _schema(value, path)}
        case "enum" if isinstance(value, list):
            schema = {"enum": value}
        case _:
            cause = f"'({kind})' in the output schema must be (array), (object) or (enum) of a list"
            raise InputError.at(path, cause)
    return _described(schema, description)


def _object(properties: dict[str, Schema], others: object = False) -> Schema:
    """Makes an object, in which a property whose name ends in "?" is optional."""
    required = [name for name in properties if not name.endswith("?")]
    properties = {
        name.removesuffix("?"): schema if name in required else _nullable(schema)
        for name, schema in properties.items()
    }
    schema: Schema = {"type": "object", "properties": properties, "additionalProperties": others}
    return {**schema, "required": required} if required else schema


def _nullable(schema: Schema) -> Schema:
    if isinstance(choices := schema.get("enum"), list) and None not in choices:
        return {**schema, "enum": [*choices, None]}
    if isinstance(kind := schema.get("type"), str) and kind != "null":
        return {**schema, "type": [kind, "null"]}
    return schema


def _prompty_object(declared: object) -> Schema:
    return _object({name: _prompty_property(entry) for name, entry in by_name(declared).items()})


def _prompty_property(declared: object) -> Schema:
    entry = folded(declared)
    kind = str(first(entry, "kind", "type") or "string").replace("float", "number")
    schema: Schema = {"type": kind}
    if kind == "object":
        schema = _prompty_object(entry.get("properties"))
    elif kind == "array":
        schema["items"] = _prompty_property(entry.get("items"))
    if choices := entry.get("enumvalues"):
        schema["enum"] = choices
    return _described(schema, entry.get("description"))


def _described(schema: Schema, description: object) -> Schema:
    return {**schema, "description": description} if description else schema


TOOL_KEYS = ("tools", "functions")
CHOICE_KEYS = ("toolchoice", "functioncall")

_MODES = {"auto": "auto", "none": "none", "required": "required", "any": "required"}


def tool_settings(headers: Sequence[object], path: str, warnings: list[Problem]) -> Schema | None:
    """Gives `tools` and `tool_choice`, or None where no tool can be sent."""
    settings = _settings(headers)
    if not (declared := first(settings, *TOOL_KEYS)):
        return None
    entries = [_function(entry, path) for entry in _entries(declared)]
    if not all(entries):
        cause = "a tool that is not written out as a function is not sent to the model"
        warnings.append(Problem(path, cause))
    if not (functions := list(filter(None, entries))):
        return None
    sent: Schema = {"tools": [{"type": "function", "function": entry} for entry in functions]}
    if written := first(settings, *CHOICE_KEYS):
        if choice := _choice(written, [function["name"] for function in functions]):
            sent["tool_choice"] = choice
        else:
            cause = "its `tool_choice` names none of the tools that are sent, and is left out"
            warnings.append(Problem(path, cause))
    return sent


def _entries(declared: object) -> Iterator[object]:
    if isinstance(declared, dict) and not folded(declared).keys() & {"name", "function", "type"}:
        for name, entry in declared.items():  # by name, as the AI SDK has them
            yield {"name": name, **entry} if isinstance(entry, dict) else entry
        return
    for entry in declared if isinstance(declared, list) else [declared]:
        grouped = folded(entry).get("functiondeclarations")  # as Gemini has them
        yield from grouped if isinstance(grouped, list) else [entry]


def _function(entry: object, path: str) -> Schema | None:
    outer = folded(entry)
    keys = folded(first(outer, "function", "toolspec")) or outer
    schema = first(keys, "parameters", "inputschema", "parametersjsonschema")
    is_built_in = first(outer, "type", "kind") not in (None, "function", "custom")
    if is_built_in or not isinstance(keys.get("name"), str) or isinstance(schema, str):
        return None
    function = {key: keys[key] for key in _ABOUT if key in keys}
    try:
        if schema:
            function["parameters"] = arguments_schema(folded(schema).get("json", schema), path)
        return _as_json(function, path)
    except InputError:
        return None  # a form of some other library, whose prompt can be tested all the same


def _choice(written: object, names: Sequence[object]) -> object:
    keys = folded(written)
    name = first(folded(first(keys, "function", "tool")) or keys, "name", "toolname")
    word = keys.get("type") or written
    if not name and isinstance(word, str) and fold(word) in _MODES:
        return _MODES[fold(word)]
    name = name or word
    return {"type": "function", "function": {"name": name}} if name in names else None


# Outside a section of settings, any other key may as well be a title or another prompt.
_PARAMETER = (
    r"top[ka]|minp|typicalp|logitbias|repe\w+penalty|repeatlastn|norepeat\w+|lengthpenalty"
    r"|think(ing\w*)?|(enable|include|max)(thinking|thoughts|reasoning)\w*|reasoning\w*|effort"
    r"|verbosity|budgettokens|numctx|numbeams|dosample|mirostat\w*|min(new)?tokens|n|candidatecount"
    r"|extrabody|provideroptions|safetysettings|websearchoptions|truncation|prediction|outputconfig"
)
# What holds a secret or an address, what is read elsewhere, and what cannot change an answer.
_NO_PARAMETER = (
    r".*(key|secret|password|credentials?|headers?|url|uri|endpoint|timeout|retries|schema)"
    r"|(?!.*(max|min|budget)).*token|auth.*|api.*|.*connection|host|region|project|organization"
    r"|stream.*|store|metadata|tags|description|name|id|provider|client|callbacks|verbose"
    r"|(response|output)(format|mimetype)|outputs?|tools|toolchoice|(system|user|assistant).*"
    r"|messages?|prompt|template.*|instructions?|contents?|inputs?|query|preamble|.*history"
)
_PART = (
    r"(system|developer|user|human|assistant)?(prompt|message|template|instruction)?s?"
    r"|(rule|guideline|constraint|(fewshot)?example|fewshot|goal|task)s?"
    r"|role|persona|backstory|context|style|tone|format|prefill|preamble|prefix|suffix"
)
EXAMPLE_KEYS = ("exampleprompt", "examplepromptpath")
_SHOWN = r"[\w.-]{1,24}"  # a longer value could be anything, so only its change is told


def unsent_settings(header: object) -> dict[str, str]:
    """Maps each one's dotted name to its value, or to a hash where that is not fit to show."""
    return dict(_unsent(header, "", is_within=False))


def _unsent(section: object, prefix: str, is_within: bool) -> Iterator[tuple[str, str]]:
    for written, value in mapping(section).items():
        key, name = fold(str(written)), f"{prefix}{written}"
        if value is None or re.fullmatch(_NO_PARAMETER, key):
            continue
        if isinstance(value, dict) and is_settings_section(key):
            yield from _unsent(_in_use(key, value), prefix, is_within=True)
        elif not prefix and is_sent(key, value):
            continue
        elif (
            is_within
            or re.fullmatch(_PARAMETER, key)
            or is_sent(key, "")
            or (key == "text" and isinstance(value, dict))  # the Responses API's `verbosity`
        ):
            if isinstance(value, dict):
                yield from _unsent(value, f"{name}.", is_within=True)
            else:
                yield name, _shown(value)


def unsent_outputs(headers: Iterable[object]) -> dict[str, str]:
    """Gives the tools and the output schema that a file only names, as `unsent_settings` does."""
    settings = _settings(headers)
    schema = folded(settings.get("output")).get("schema")
    named = {
        "tools": [
            at for at in _entries(first(settings, *TOOL_KEYS) or []) if not _function(at, "")
        ],
        "schema": isinstance(schema, str) and schema,
    }
    return {name: _shown(value) for name, value in named.items() if value}


def unsent_parts(own: object, sent: str) -> dict[str, str]:
    """Gives each key of a prompt that is not read, and yet holds a model's parameters, or is named
    as a part of the prompt and has words of which none are sent.
    """

    def is_unread(key: str, value: object) -> bool:
        if folded(value).keys() & {"temperature", "maxtokens", "topp"}:
            return key not in (*_SECTIONS, "inputs", "sample", "vars")
        texts = [
            text for text in leaves(value) if isinstance(text, str) and re.search("[ {]", text)
        ]
        return bool(texts and re.fullmatch(_PART, key)) and not any(text in sent for text in texts)

    if folded(own).keys() & EXAMPLE_KEYS:  # LangChain's, of which all is sent once it is filled in
        return {}
    return {
        key: _shown(value) for key, value in mapping(own).items() if is_unread(fold(key), value)
    }


def _shown(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    return text if re.fullmatch(_SHOWN, text) else f"(value {short_digest(text)[:6]})"
