"""A promptfoo config with its providers and prompts, and a record of what is left behind."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import yaml
from pydantic.alias_generators import to_camel

from grader.config.formats import JSON_SUFFIXES, YAML_SUFFIXES, parse_data, parse_json, parse_yaml
from grader.config.nodes import quoted
from grader.config.text import read_text
from grader.core import paths
from grader.core.errors import InputError
from grader.core.text import fold
from grader.prompts import Prompt, load_prompt
from grader.prompts.data_files import is_message_list
from grader.prompts.settings import declared_model, is_settings_section
from grader.prompts.template import MISSING, look_up
from grader.revisions.tree import PatchedTree, Tree

Entry = dict[str, object]  # a mapping, as a file writes it

FILE = "file://"
DATA_SUFFIXES = (*YAML_SUFFIXES, *JSON_SUFFIXES)
_CODE = r"^(?:exec|python|golang|ruby|package):|\.(?:[cm]?[jt]s|py|go|rb|sh)(?::[\w.]+)?$"
_UNSET: tuple[object, ...] = (None, "", [], {})


class NotCarriedError(Exception):
    """One part of the config has no equal in mustkeep. The message says which, and why."""


class PromptfooConfig:
    """Reads the files of one config, and lists what of them is not carried over."""

    def __init__(self, tree: Tree, path: str) -> None:
        self.tree, self.path = tree, path
        self.omitted: dict[str, list[str]] = defaultdict(list)  # the places, by cause
        if re.search(_CODE, path):
            raise InputError.at(path, "is code, which is not run; save it as YAML or JSON")
        keys = self.data(path)
        if not (isinstance(keys, dict) and keys.get("prompts")):
            raise InputError.at(path, "is not a promptfoo config that has `prompts`")
        self.keys: Entry = keys

    def omit_keys(self, place: str, found: Entry, *known: str) -> None:
        """Records each key that is set and not known. No value is quoted, as one may be secret."""
        for key, value in found.items():
            if key not in known and value not in _UNSET:
                self.omitted[f"{quoted(key)} has no equal here"].append(place)

    @contextmanager
    def carrying(self, place: str) -> Iterator[None]:
        """Records a failure to carry one part over, and goes on with the others."""
        try:
            yield
        except (NotCarriedError, InputError) as error:
            self.omitted[str(error).partition("\n")[0]].append(place)

    def files(self, reference: str, beside: str = "") -> list[str]:
        """Finds what a path or glob names, from the file `beside` or else from the config."""
        name = reference.removeprefix(FILE)
        if "://" in name:
            raise NotCarriedError("what is kept at an address is not fetched")
        if re.search(_CODE, name):
            raise NotCarriedError(f"{quoted(name)} is code, which is not run")
        for start in filter(None, (beside, self.path)):
            if found := self.tree.glob(paths.join(posixpath.dirname(start), name)):
                return found
        raise NotCarriedError(f"no file matches {quoted(name)}")

    def data(self, path: str) -> object:
        return parse_data(read_text(self.tree, path), path)

    def items(self, written: object, beside: str = "") -> Iterator[object]:
        """Yields a list's items, with those of each YAML or JSON file that it names."""
        for item in as_list(written):
            if isinstance(item, str) and item.endswith(DATA_SUFFIXES):
                for path in self.files(item, beside):
                    yield from as_list(self.data(path))
            else:
                yield item


def refuse_reference(value: object) -> None:
    if isinstance(value, dict) and "$ref" in value:
        raise NotCarriedError("a `$ref` is followed only to one assertion of the config itself")


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]


def as_mapping(value: object, name: str) -> Entry:
    if value is not None and not isinstance(value, dict):
        raise NotCarriedError(f"{name} must be keys and values")
    return value or {}


def substituted(text: str, variables: Mapping[str, object]) -> str:
    """Fills each plain `{{name}}` that has a value, and leaves any other tag as it is."""

    def value(tag: re.Match[str]) -> str:
        found = look_up(variables, tag[1].split("."))
        return tag[0] if found is MISSING or isinstance(found, dict | list) else str(found)

    return re.sub(r"\{\{\s*([\w.]+)\s*\}\}", value, text)


_CHAT_MODEL = r"(?:([\w.-]+):)?(?:(?:chat|completion|messages|responses|converse):)?([^\s{}]+)"
_NOT_CARRIED = {
    f"{FILE}|.*(?:{_CODE})": "a provider that is code is not run; see --target-command",
    r"(?:https?|wss?|websocket|webhook)(?::|$)": (
        "a service's address never comes from a file; see --target-url"
    ),
    r"(?:[\w-]+:)?(?:embeddings?|image|video|audio|assistant|agents?|realtime|moderation"
    r"|transcription|kb|[\w-]+-(?:sdk|classification))(?::|$)|(?:echo|browser|mcp|sequence)$"
    rf"|promptfoo:|(?!{_CHAT_MODEL}$)": "it is not a chat model",
}
_OWN_APIS = {"google": "gemini"} | {api: api for api in ("anthropic", "azure", "bedrock", "ollama")}


class ImportedModel(NamedTuple):
    vendor: str = ""  # that OPENAI_BASE_URL must lead to, if it has no API of its own here
    settings: Entry = {}  # its name and parameters, as a config writes them
    label: str = ""
    prompts: tuple[str, ...] = ("",)  # how the labels of its prompts start


def read_models(written: object, source: PromptfooConfig, noun: str) -> list[ImportedModel]:
    models: list[ImportedModel] = []
    for number, item in enumerate(as_list(written), 1):
        with source.carrying(place := f"{noun} {number}"):
            for entry in source.items(item):
                model = _model(entry, place, source)
                first = next((own.vendor for own in models if own.vendor), model.vendor)
                if model.vendor not in ("", first):
                    cause = f"a run has one OPENAI_BASE_URL, and {model.vendor} is not {first}"
                    raise NotCarriedError(cause)
                if model not in models:
                    models.append(model)
    return models


def _model(written: object, place: str, source: PromptfooConfig) -> ImportedModel:
    entry = as_mapping({"id": written} if isinstance(written, str) else written, "a provider")
    if "id" not in entry and len(entry) == 1:
        [(name, options)] = entry.items()
        entry = {**as_mapping(options, "a provider"), "id": name}
    name = str(entry.get("id", ""))
    for pattern, cause in _NOT_CARRIED.items():
        if re.match(pattern, name):
            raise NotCarriedError(cause)
    source.omit_keys(place, entry, "id", "label", "config", "prompts", "delay")
    [(vendor, name)] = re.findall(_CHAT_MODEL, name)
    settings = {"name": name, **_parameters(entry.get("config"), place, source)}
    if api := _OWN_APIS.get(vendor):
        settings["api"] = api
    label, prompts = str(entry.get("label", name)), map(str, as_list(entry.get("prompts") or ""))
    return ImportedModel("" if api else vendor or "openai", settings, label, tuple(prompts))


def _parameters(config: object, place: str, source: PromptfooConfig) -> Entry:
    found: Entry = {}
    for key, value in as_mapping(config, "'config'").items():
        with source.carrying(place):
            if is_settings_section(fold(key)) and isinstance(value, dict):
                found |= _parameters(value, place, source)
            elif own := declared_model({key: value}, key, []).settings():
                found |= {to_camel(name): own[name] for name in own}
            elif value not in _UNSET:
                raise NotCarriedError(f"the parameter {quoted(key)} is not sent")
    return found


_PATH = r"\w+://|exec:|(?:[^\s{}]+\.\w{1,6}(?::\w+)?|[^\s{}]*/[^\s{}]*)\Z"
_SEPARATORS = {".txt": r"(?m)^---[ \t]*$", ".jsonl": "\n"}
_DUMPED = r"(?<=:)(\s*)\{\{\s*([\w.]+)\s*\|\s*dump\s*\}\}"  # a variable as a JSON string


class ImportedPrompt(NamedTuple):
    place: str  # as messages name it
    label: str
    reference: str  # where it is kept, if it can be named alone
    messages: object  # as promptfoo sends them

    def copy(self) -> str:
        """Writes the prompt as a file that leaves no doubt about its syntax and roles."""
        # To promptfoo, this is text and reads no file.
        text = json.dumps(self.messages, default=str).replace("${file:", "{{ '$' }}{file:")
        content = {"template_format": "jinja2", "messages": json.loads(text)}
        return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=100)

    def load_copy(self, tree: Tree) -> Prompt:
        path = f"{self.place}.yml"
        try:
            return load_prompt(PatchedTree(tree, {path: self.copy().encode()}), path)
        except InputError as error:
            raise NotCarriedError(error.problems[0].message) from None


def read_prompts(source: PromptfooConfig) -> list[ImportedPrompt]:
    written = source.keys["prompts"]
    if isinstance(written, dict) and "$ref" not in written:  # labels, by path
        written = [{"id": path, "label": label} for path, label in written.items()]
    items = [written] if is_message_list(written) else as_list(written)
    found: list[ImportedPrompt] = []
    for index, item in enumerate(items):
        with source.carrying(place := f"prompt {index + 1}"):
            selector = f"prompts.{index}" if items is written else "prompts"
            found += _prompts(item, f"{source.path}#{selector}", place, source)
    return found


def _prompts(
    item: object, reference: str, place: str, source: PromptfooConfig
) -> Iterator[ImportedPrompt]:
    refuse_reference(item)
    label = ""
    if isinstance(item, dict):
        source.omit_keys(place, item, "id", "raw", "label")
        key = "raw" if "raw" in item else "id"
        label, item, reference = str(item.get("label") or ""), item.get(key), f"{reference}.{key}"
    if not (isinstance(item, str) and re.match(_PATH, item)):
        messages = _messages(item) if isinstance(item, str) else _chat(item)
        yield ImportedPrompt(place, label or place, reference, messages)
        return
    for path in source.files(item):
        name, suffix = label or paths.stem(path), posixpath.splitext(path)[1]
        parts = re.split(_SEPARATORS.get(suffix, r"\Z"), read_text(source.tree, path))
        if suffix == ".csv" or not (texts := list(filter(None, map(str.strip, parts)))):
            raise NotCarriedError(f"{path}: holds no prompt that can be read")
        for number, text in enumerate(texts, 1):
            own, alone = (f"{name} {number}", "") if texts[1:] else (name, path)
            yield ImportedPrompt(place, own, alone, _messages(text, path))


def _messages(text: str, path: str = "") -> object:
    """Reads a list of messages in JSON or YAML. Any other text is one message of the user's."""
    if re.match(r'\s*\[\s*\{\s*"', text):
        try:
            return _chat(parse_json(re.sub(_DUMPED, r'\1"{{ \2 }}"', text), path))
        except InputError:
            raise NotCarriedError("its messages are not JSON until the template has run") from None
    if path.endswith(DATA_SUFFIXES) or text.lstrip().startswith("- role:"):
        return _chat(parse_yaml(text, path or "its YAML"))
    return [{"role": "user", "content": text}]


def _chat(value: object) -> object:
    if not is_message_list(value):
        raise NotCarriedError("a prompt must be text or a list of messages")
    if any(str(look_up(message, ["content"])).startswith(FILE) for message in as_list(value)):
        raise NotCarriedError("a message that names a file is not read; write ${file:PATH} there")
    return value
