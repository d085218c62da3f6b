"""promptfoo's providers as models with their parameters."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from grader.core.spelling import fold
from grader.inputs.files.config_records import ModelRecord
from grader.inputs.files.nodes import Builder, quoted
from grader.inputs.files.record import RecordPlace
from grader.tools.authoring.promptfoo.origin import (
    DATA_SUFFIXES,
    FILE,
    NotCarriedError,
    Origin,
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
_PARAMETERS = {
    **{fold(key): key for key in ("temperature", "maxTokens", "topP", "seed", "stop", "verbosity")},
    **{fold(key): key for key in ("frequencyPenalty", "presencePenalty", "reasoningEffort")},
    **dict.fromkeys(("maxcompletiontokens", "maxoutputtokens", "numpredict"), "maxTokens"),
    **dict.fromkeys(("maxnewtokens", "maxtokencount", "maxgenlen"), "maxTokens"),
    "stopsequences": "stop",
}
# Some vendors keep their parameters one level down.
_GROUPS = (
    *("generationconfig", "inferenceconfig", "textgenerationconfig"),
    *("options", "parameters", "passthrough"),
)
_ACCESS = (
    *("apikey", "apikeyenvar", "apibaseurl", "apihost", "headers", "apiendpoint", "baseurl"),
    *("apiversion", "region", "organization"),
)


@dataclass(frozen=True)
class ImportedModel:
    vendor: str
    name: str
    parameters: dict[str, object]
    label: str
    prompts: list[object]  # the labels of those that it is limited to, if any


def read_models(written: object, origin: Origin, noun: str = "provider") -> list[ImportedModel]:
    models: list[ImportedModel] = []
    for number, item in enumerate(as_list(written), 1):
        with origin.carrying(place := f"{noun} {number}"):
            for entry in _entries(item, origin):
                model = _model(entry, place, origin)
                if models and model.vendor != models[0].vendor:
                    cause = f"a run has one endpoint, and {model.vendor} is not {models[0].vendor}"
                    raise NotCarriedError(cause)
                models += [model] * (model not in models)
    return models


def _entries(item: object, origin: Origin) -> Iterator[dict[str, object]]:
    """Yields a provider in the form that has an `id`, whichever form it is written in."""
    items = [item]
    if isinstance(item, str) and item.startswith(FILE) and item.endswith(DATA_SUFFIXES):
        items = [each for path in origin.files(item) for each in as_list(origin.data(path))]
    for each in items:
        entry = as_mapping({"id": each} if isinstance(each, str) else each, "a provider")
        if "id" not in entry and len(entry) == 1:
            [(name, options)] = entry.items()
            entry = {**as_mapping(options, "a provider"), "id": name}
        yield entry


def _model(entry: dict[str, object], place: str, origin: Origin) -> ImportedModel:
    written = str(entry.get("id", ""))
    if written.startswith(FILE) or is_code(written):
        raise NotCarriedError("a provider that is code is not run; see --target-command")
    if re.match(r"(?:https?|wss?|websocket|webhook)(?::|$)", written):
        raise NotCarriedError("a service's address never comes from a file; see --target-url")
    parts = re.fullmatch(_CHAT_MODEL, written)
    if not parts or re.match(_NO_CHAT, written):
        raise NotCarriedError(f"{quoted(written)} is not a chat model")
    origin.omit_keys(place, entry, ("id", "label", "config", "prompts", "delay"))
    parameters = read_parameters(as_mapping(entry.get("config"), "'config'"), place, origin)
    label = str(entry.get("label") or parts[2])
    return ImportedModel(
        parts[1] or "openai", parts[2], parameters, label, as_list(entry.get("prompts"))
    )


def read_parameters(config: dict[str, object], place: str, origin: Origin) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in config.items():
        with origin.carrying(place):
            if value in (None, [], {}):
                continue
            if fold(key) in _GROUPS and isinstance(value, dict):
                found |= read_parameters(value, place, origin)
                continue
            if fold(key) in _ACCESS:
                advice = "set OPENAI_BASE_URL and OPENAI_API_KEY"
                raise NotCarriedError(f"{quoted(key)} never comes from a file; {advice}")
            if not (name := _PARAMETERS.get(fold(key))):
                raise NotCarriedError(f"the parameter {quoted(key)} is not sent")
            builder = Builder(key)
            ModelRecord.read(builder.of({name: value}), RecordPlace(builder))
            builder.raise_problems()
            found[name] = value
    return found
