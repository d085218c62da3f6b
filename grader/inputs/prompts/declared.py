"""What a prompt file says beside its text: the model, its parameters and default values."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from grader.core.errors import InputError, Problem
from grader.core.request import ModelSpec
from grader.core.spelling import fold
from grader.inputs.prompts.keys import by_name, first, folded
from grader.inputs.prompts.template import Unset

_MODEL_SECTIONS = ("model", "llm", "configuration")
_SECTIONS = (
    *_MODEL_SECTIONS,
    *("parameters", "params", "options", "config", "settings", "additionalproperties"),
    *("modelparameters", "modelparams", "modelconfig", "modelsettings", "modelkwargs"),
    *("llmconfig", "generationconfig", "inferenceconfig", "executionsettings"),
)
_NOT_SENT = {fold(key): key for key in ("top_k", "logit_bias", "repetition_penalty")}
_DECLARATION = {"type", "kind", "default", "defaultvalue", "description", "required", "sample"}


def sections(header: object, keys: tuple[str, ...] = _SECTIONS) -> Iterator[dict[str, object]]:
    """Yields the mappings that may hold settings, by folded key, the more specific ones later."""
    entries = folded(header)
    yield entries
    for key in keys:
        section = entries.get(key)
        if isinstance(section, dict):
            if key == "executionsettings":  # Semantic Kernel has one for each service
                section = section.get("default", next(iter(section.values()), None))
            yield from sections(section, keys)


def is_settings_section(folded_key: str) -> bool:
    return folded_key in _SECTIONS


def is_setting(folded_key: str) -> bool:
    return folded_key in _PARAMETERS or folded_key in _NOT_SENT


def is_sent(folded_key: str, value: object) -> bool:
    """Tells whether this is a parameter that requests carry, with a value that is written out."""
    if folded_key not in _PARAMETERS or isinstance(value, dict):
        return False
    is_variable = isinstance(value, str) and re.search(r"\$\{|\{\{|^\$[A-Z_]+$", value)
    return not is_variable or _PARAMETERS[folded_key][0] == "stop"


def declared_model(header: object, path: str, warnings: list[Problem]) -> ModelSpec:
    fields: dict[str, Any] = {}
    settings = [item for section in sections(header) for item in section.items()]
    for key, value in [*settings, *(("model", name) for name in _other_names(header))]:
        if key in _NOT_SENT and value:
            warnings.append(Problem(path, f"its `{_NOT_SENT[key]}` is not sent to the model"))
        if key not in _PARAMETERS or isinstance(value, dict) or value in ("", []):
            continue
        field, read, expected = _PARAMETERS[key]
        if not is_sent(key, value):
            cause = "is not set from the environment or a variable; set it in mustkeep.yml"
            warnings.append(Problem(path, f"the model's {field} {cause}"))
            continue
        try:
            fields[field] = read(value)
        except (ValueError, OverflowError):
            cause = f"the model's {field} must be {expected}, not {value!r:.60}"
            raise InputError.at(path, cause) from None
    return ModelSpec(**fields)


def _other_names(header: object) -> list[object]:
    """`name` and `id` are the model's only inside its own section."""
    _, *inner = sections(header, _MODEL_SECTIONS)
    if any(isinstance(first(section, "model", "modelname"), str) for section in inner):
        return []
    return [name for section in inner if (name := first(section, "id", "name"))][-1:]


def without_provider(name: str) -> str:
    """Turns `openai/NAME` into `NAME`, as the provider's own API names it."""
    return re.sub(r"^[\w.-]+/(?=.)", "", name)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError
    return value.strip()


def _number(low: float, high: float) -> Callable[[object], float]:
    def read(value: object) -> float:
        number = float(str(value))
        if not (low <= number <= high and math.isfinite(number)):
            raise ValueError
        return number

    return read


def _whole(value: object) -> int:
    return int(re.sub(r"\.0*$", "", str(value)))


def _token_limit(value: object) -> int | None:
    if (count := _whole(value)) < 1 and count != -1:
        raise ValueError
    return None if count == -1 else count  # LangChain and Ollama write -1 for no limit


def _stops(value: object) -> tuple[str, ...]:
    stops = value if isinstance(value, list) else [value]
    if not all(isinstance(stop, str) for stop in stops):
        raise ValueError
    return tuple(map(str, stops))


_PENALTY = (_number(-2, 2), "a number from -2 to 2")
_PARAMETERS: dict[str, tuple[str, Callable[[object], object], str]] = {
    fold(spelling): (field, read, expected)
    for spellings, field, read, expected in (
        ("model model_name model_id azure_deployment deployment_name", "name", _text, "text"),
        ("temperature", "temperature", _number(0, math.inf), "a number, 0 or more"),
        (
            "max_tokens max_output_tokens max_completion_tokens max_new_tokens num_predict",
            *("max_tokens", _token_limit, "a whole number above 0"),
        ),
        ("top_p", "top_p", _number(0, 1), "a number from 0 to 1"),
        ("seed", "seed", _whole, "a whole number"),
        ("frequency_penalty", "frequency_penalty", *_PENALTY),
        ("presence_penalty", "presence_penalty", *_PENALTY),
        ("stop stop_sequences", "stop", _stops, "text or a list of texts"),
        ("reasoning_effort", "reasoning_effort", _text, "text"),
        ("verbosity text_verbosity", "verbosity", _text, "text"),
    )
    for spelling in spellings.split()
}


def declared_defaults(header: object) -> dict[str, object]:
    """Reads the values that the file gives to variables. One that is only optional is `Unset`."""
    entries = folded(header)
    dotprompt = folded(entries.get("input"))
    defaults: dict[str, object] = dict.fromkeys(_optional(dotprompt.get("schema")), Unset())
    for message in messages if isinstance(messages := entries.get("messages"), list) else []:
        template = folded(folded(message).get("kwargs")).get("prompt")  # as LangChain dumps it
        defaults |= declared_defaults(folded(template).get("kwargs"))
    schema = entries.get("inputschema")
    for declared in (
        folded(dotprompt.get("schema")).get("properties"),
        folded(schema).get("properties", schema),
        dotprompt.get("parameters"),  # Semantic Kernel's older config.json
        *map(entries.get, ("inputs", "inputvariables", "arguments", "variables", "vars")),
    ):
        defaults |= dict(_declared_values(declared))
    for values in (
        first(dotprompt, "default", "defaults"),
        *map(entries.get, ("defaults", "partialvariables")),
    ):
        defaults |= values if isinstance(values, dict) else {}
    return defaults


def declared_samples(header: object) -> dict[str, object]:
    """Reads Prompty's sample values, which its runtime uses for inputs that are not given."""
    entries = folded(header)
    inputs = {name: folded(entry) for name, entry in by_name(entries.get("inputs")).items()}
    samples = {name: entry["sample"] for name, entry in inputs.items() if "sample" in entry}
    return samples | by_name(entries.get("sample"))


def _optional(schema: object) -> list[str]:
    if not isinstance(schema, dict):
        return []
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
