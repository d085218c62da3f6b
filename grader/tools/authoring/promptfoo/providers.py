"""promptfoo's providers as models with their parameters."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from grader.core.request import ModelSpec, setting_name
from grader.core.spelling import fold
from grader.inputs.files.config_records import ModelRecord
from grader.inputs.files.nodes import Builder, quoted
from grader.inputs.files.record import RecordPlace
from grader.tools.authoring.promptfoo.origin import (
    DATA_SUFFIXES,
    FILE,
    NotCarriedError,
    PromptfooConfig,
    as_list,
    as_mapping,
    is_code,
)

_CHAT_MODEL = r"(?:([\w.-]+):)?(?:(?:chat|completion|messages|responses|converse):)?([^\s{}]+)"
_NO_CHAT = (
    r"(?:[\w-]+:)?(?:embeddings?|image|video|audio|assistant|agents?|realtime|moderation"
    r"|transcription|kb|[\w-]+-(?:sdk|classification))(?::|$)|(?:echo|browser|mcp|sequence)$"
    r"|promptfoo:"
)
_TOKEN_LIMITS = (
    "maxcompletiontokens",
    "maxoutputtokens",
    "numpredict",
    "maxnewtokens",
    "maxtokencount",
    "maxgenlen",
)
_PARAMETERS = {
    **{fold(key): setting_name(key) for key in vars(ModelSpec()) if key != "name"},
    **dict.fromkeys(_TOKEN_LIMITS, "maxTokens"),
    "stopsequences": "stop",
}
# Some vendors keep their parameters one level down.
_GROUPS = (
    *("generationconfig", "inferenceconfig", "textgenerationconfig"),
    *("options", "parameters", "passthrough"),
)
_ACCESS = r"api(key|keyenvar|baseurl|host|endpoint|version)|baseurl|headers|region|organization"


class ImportedModel(NamedTuple):
    vendor: str = ""
    settings: Mapping[str, object] = {}  # its name and parameters, as a config writes them
    label: str = ""
    prompts: Sequence[object] = ()  # the labels of those that it is limited to, if any


def read_models(
    written: object, source: PromptfooConfig, noun: str = "provider"
) -> list[ImportedModel]:
    models: list[ImportedModel] = []
    for number, item in enumerate(as_list(written), 1):
        with source.carrying(place := f"{noun} {number}"):
            for entry in _entries(item, source):
                model = _model(entry, place, source)
                if models and model.vendor != models[0].vendor:
                    cause = f"a run has one endpoint, and {model.vendor} is not {models[0].vendor}"
                    raise NotCarriedError(cause)
                if model not in models:
                    models.append(model)
    return models


def _entries(item: object, source: PromptfooConfig) -> Iterator[dict[str, object]]:
    """Yields a provider in the form that has an `id`, whichever form it is written in."""
    items = [item]
    if isinstance(item, str) and item.startswith(FILE) and item.endswith(DATA_SUFFIXES):
        items = [part for path in source.files(item) for part in as_list(source.data(path))]
    for part in items:
        entry = as_mapping({"id": part} if isinstance(part, str) else part, "a provider")
        if "id" not in entry and len(entry) == 1:
            [(name, options)] = entry.items()
            entry = {**as_mapping(options, "a provider"), "id": name}
        yield entry


def _model(entry: dict[str, object], place: str, source: PromptfooConfig) -> ImportedModel:
    written = str(entry.get("id", ""))
    if written.startswith(FILE) or is_code(written):
        raise NotCarriedError("a provider that is code is not run; see --target-command")
    if re.match(r"(?:https?|wss?|websocket|webhook)(?::|$)", written):
        raise NotCarriedError("a service's address never comes from a file; see --target-url")
    parts = re.fullmatch(_CHAT_MODEL, written)
    if not parts or re.match(_NO_CHAT, written):
        raise NotCarriedError(f"{quoted(written)} is not a chat model")
    source.omit_keys(place, entry, ("id", "label", "config", "prompts", "delay"))
    parameters = read_parameters(entry.get("config"), place, source)
    label = str(entry.get("label") or parts[2])
    return ImportedModel(
        parts[1] or "openai", {"name": parts[2], **parameters}, label, as_list(entry.get("prompts"))
    )


def read_parameters(config: object, place: str, source: PromptfooConfig) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in as_mapping(config, "'config'").items():
        with source.carrying(place):
            if value in (None, [], {}):
                continue
            if fold(key) in _GROUPS and isinstance(value, dict):
                found |= read_parameters(value, place, source)
                continue
            if re.fullmatch(_ACCESS, fold(key)):
                advice = "set OPENAI_BASE_URL and OPENAI_API_KEY"
                raise NotCarriedError(f"{quoted(key)} never comes from a file; {advice}")
            if not (name := _PARAMETERS.get(fold(key))):
                raise NotCarriedError(f"the parameter {quoted(key)} is not sent")
            builder = Builder(key)
            ModelRecord.read(builder.of({name: value}), RecordPlace(builder))
            builder.raise_problems()
            found[name] = value
    return found
