"""A promptfoo config with its providers and prompts, and a record of what is left behind."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import yaml

from grader.config.formats import JSON_SUFFIXES, YAML_SUFFIXES, parse_json, parse_yaml
from grader.config.nodes import Builder, quoted
from grader.config.options import ModelRecord
from grader.config.record import RecordPlace
from grader.config.text import read_text
from grader.core import limits, paths
from grader.core.errors import InputError
from grader.core.request import ModelSpec, setting_name
from grader.core.text import fold
from grader.prompts import Prompt, load_prompt
from grader.prompts.data_files import is_message_list
from grader.prompts.template import MISSING, look_up
from grader.revisions.tree import PatchedTree, Tree

FILE = "file://"
DATA_SUFFIXES = (*YAML_SUFFIXES, *JSON_SUFFIXES)
_CODE = r"^(?:exec|python|golang|ruby|package):|\.(?:[cm]?[jt]s|py|go|rb|sh)(?::[\w.]+)?$"


class NotCarriedError(Exception):
    """One part of the config has no equal in mustkeep. The message says which, and why."""


class PromptfooConfig:
    """Reads the files of one config, and lists what of them is not carried over."""

    def __init__(self, tree: Tree, path: str) -> None:
        self.tree, self.path = tree, path
        self.omitted: dict[str, list[str]] = defaultdict(list)  # the places, by cause
        self._parsed: dict[str, object] = {}
        self._values_left = limits.MAX_NODES

    def omit(self, place: str, cause: str) -> None:
        self.omitted[cause].append(place)

    def omit_keys(self, place: str, found: Mapping[str, object], known: Iterable[str]) -> None:
        """Records each key that is set and not known. No value is quoted, as one may be secret."""
        for key in sorted(found.keys() - set(known)):
            if found[key] not in (None, "", [], {}):
                self.omit(place, f"{quoted(key)} has no equal here")

    @contextmanager
    def carrying(self, place: str) -> Iterator[None]:
        """Records a failure to carry one part over, and goes on with the others."""
        try:
            yield
        except (NotCarriedError, InputError) as error:
            self.omit(place, str(error).partition("\n")[0])

    def files(self, reference: str, beside: str = "") -> list[str]:
        """Finds what a path or glob names, from the config or else from the file `beside`."""
        name = reference.removeprefix(FILE)
        if "://" in name:
            raise NotCarriedError("what is kept at an address is not fetched")
        if is_code(name):
            raise NotCarriedError(f"{quoted(name)} is code, which is not run")
        starts = filter(None, (self.path, beside))
        patterns = [paths.join(posixpath.dirname(start), name) for start in starts]
        # One that leaves the repository is refused, so it is tried last.
        for pattern in sorted(patterns, key=lambda path: path.startswith("../")):
            if found := self.tree.glob(pattern):
                return found
        raise NotCarriedError(f"no file matches {quoted(name)}")

    def data(self, path: str) -> object:
        """Reads a YAML or JSON file, with each `$ref` replaced by what it points to."""
        return self._resolved(self._parse(path), path, 0)

    def _parse(self, path: str) -> object:
        if path not in self._parsed:
            parse = parse_json if path.lower().endswith(JSON_SUFFIXES) else parse_yaml
            self._parsed[path] = parse(read_text(self.tree, path), path)
        return self._parsed[path]

    def _resolved(self, value: object, path: str, depth: int) -> object:
        self._values_left -= 1
        if depth > 2 * limits.MAX_NESTING or self._values_left < 0:
            raise InputError.at(path, "its `$ref`s go round in a circle, or expand too far")
        if isinstance(value, list):
            return [self._resolved(item, path, depth + 1) for item in value]
        if not isinstance(value, dict):
            return value
        own = {key: self._resolved(item, path, depth + 1) for key, item in value.items()}
        if not isinstance(pointer := own.get("$ref"), str):
            return own
        name, _, keys = pointer.removeprefix(FILE).partition("#")
        holder = paths.join(posixpath.dirname(path), name) if name else path
        is_there = "://" not in name and self.tree.is_file(holder)
        found = look_up(self._parse(holder), re.findall("[^/]+", keys)) if is_there else MISSING
        if found is MISSING:
            return own  # whatever reads it will list the `$ref` as left behind
        del own["$ref"]
        found = self._resolved(found, holder, depth + 1)
        return found | own if isinstance(found, dict) else found


def is_code(name: str) -> bool:
    return re.search(_CODE, name) is not None


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]


def as_mapping(value: object, name: str = "it") -> dict[str, object]:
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
    **{fold(key): setting_name(key) for key in vars(ModelSpec()) if key not in ("name", "api")},
    **dict.fromkeys(_TOKEN_LIMITS, "maxTokens"),
    "stopsequences": "stop",
}
# Some vendors keep their parameters one level down.
_GROUPS = (
    *("generationconfig", "inferenceconfig", "textgenerationconfig"),
    *("options", "parameters", "passthrough"),
)
_OWN_APIS = {"google": "gemini"} | {api: api for api in ("anthropic", "azure", "bedrock", "ollama")}
_ACCESS = r"api(key|keyenvar|baseurl|host|endpoint|version)|baseurl|headers|region|organization"


class ImportedModel(NamedTuple):
    vendor: str = ""  # that OPENAI_BASE_URL must lead to, if it has no API of its own here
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
                first = next((own.vendor for own in models if own.vendor), model.vendor)
                if model.vendor not in ("", first):
                    cause = f"a run has one OPENAI_BASE_URL, and {model.vendor} is not {first}"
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
    vendor, settings = parts[1] or "openai", {"name": parts[2], **parameters}
    if api := _OWN_APIS.get(vendor):
        vendor, settings = "", settings | {"api": api}
    return ImportedModel(vendor, settings, label, as_list(entry.get("prompts")))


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
                raise NotCarriedError(f"{quoted(key)} comes from the environment, never a file")
            if not (name := _PARAMETERS.get(fold(key))):
                raise NotCarriedError(f"the parameter {quoted(key)} is not sent")
            builder = Builder(key)
            ModelRecord.read(builder.of({name: value}), RecordPlace(builder))
            builder.raise_problems()
            found[name] = value
    return found


_PATH = r"\w+://|exec:|(?:[^\s{}]+\.\w{1,6}(?::\w+)?|[^\s{}]*/[^\s{}]*)\Z"
_SEPARATOR = r"(?m)^---[ \t]*$"
_DUMPED = r"(?<=:)(\s*)\{\{\s*([\w.]+)\s*\|\s*dump\s*\}\}"  # a variable as a JSON string


@dataclass(frozen=True)
class ImportedPrompt:
    place: str  # as messages name it
    label: str
    reference: str  # where it is kept, if it can be named alone
    messages: object  # as promptfoo sends them
    parameters: Mapping[str, object] = field(default_factory=dict)  # which outweigh the provider's

    def copy(self) -> str:
        """Writes the prompt as a file that leaves no doubt about its syntax and roles."""
        content = {"template_format": "jinja2", "messages": self.messages}
        # To promptfoo, this is text and reads no file.
        content = json.loads(json.dumps(content, default=str).replace("${file:", "{{ '$' }}{file:"))
        return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=100)

    def load_copy(self, source: PromptfooConfig) -> Prompt:
        path = posixpath.join(posixpath.dirname(source.path), f"{self.place}.yml")
        try:
            return load_prompt(PatchedTree(source.tree, {path: self.copy().encode()}), path)
        except InputError as error:
            raise NotCarriedError(error.problems[0].message) from None

    def reads_in_place(
        self, source: PromptfooConfig, variables: Mapping[str, object], hole: str
    ) -> bool:
        def sent(prompt: Prompt) -> object:
            messages = prompt.render("<the document>", variables, hole)
            return messages, prompt.model, prompt.response_format

        with suppress(InputError):
            return sent(load_prompt(source.tree, self.reference)) == sent(self.load_copy(source))
        return False


def read_prompts(written: object, source: PromptfooConfig) -> list[ImportedPrompt]:
    if isinstance(written, dict):  # labels, by path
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
    label, parameters = "", {}
    if not isinstance(item, str | list):
        entry = as_mapping(item, "a prompt")
        source.omit_keys(place, entry, ("id", "raw", "label", "config"))
        parameters = read_parameters(entry.get("config"), place, source)
        key = "raw" if "raw" in entry else "id"
        item, reference = entry.get(key), f"{reference}.{key}"
        label = str(entry.get("label") or "")
    if not (isinstance(item, str) and re.match(_PATH, item)):
        messages = _messages(item) if isinstance(item, str) else _chat(item)
        yield ImportedPrompt(place, label or place, reference, messages, parameters)
    else:
        for path in source.files(item):
            if not (texts := _texts(path, source)):
                source.omit(path, "holds no prompt")
            name = label or posixpath.basename(path).partition(".")[0]
            for number, text in enumerate(texts, 1):
                own, alone = (f"{name} {number}", "") if texts[1:] else (name, path)
                yield ImportedPrompt(place, own, alone, _messages(text, path), parameters)


def _texts(path: str, source: PromptfooConfig) -> list[str]:
    text = read_text(source.tree, path)
    if path.endswith(".csv"):
        raise NotCarriedError("prompts in a CSV file are not read; give each a file")
    separator = {".txt": _SEPARATOR, ".jsonl": "\n"}.get(posixpath.splitext(path)[1])
    parts = re.split(separator, text) if separator else [text]
    return [part.strip() for part in parts if part.strip()]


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
    if any(str(as_mapping(message).get("content")).startswith(FILE) for message in as_list(value)):
        raise NotCarriedError("a message that names a file is not read; write ${file:PATH} there")
    return value
