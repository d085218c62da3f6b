"""promptfoo's prompts, left in their places wherever mustkeep reads them alike."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import yaml

from grader.core.errors import InputError
from grader.inputs.files.structured import parse_json, parse_yaml
from grader.inputs.files.text import read_text
from grader.inputs.prompts import Prompt, load_prompt
from grader.inputs.prompts.chat_lists import is_message_list
from grader.inputs.revisions.tree import PatchedTree
from grader.tools.authoring.promptfoo.origin import (
    DATA_SUFFIXES,
    FILE,
    NotCarriedError,
    PromptfooConfig,
    as_list,
    as_mapping,
)
from grader.tools.authoring.promptfoo.providers import read_parameters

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
