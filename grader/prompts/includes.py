"""The files of one prompt, with their front matter and roles.

Role lines are replaced by marks in the template's source, before any value goes in. A mark holds
a number drawn for this process, so no document can imitate one.
"""

import html
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, get_args

from grader.config.formats import parse_data, parse_toml, parse_yaml
from grader.config.nodes import changed_values
from grader.config.text import read_text
from grader.core import limits, paths
from grader.core.errors import InputError
from grader.core.request import Message, Role
from grader.prompts.template import Own, TemplateText, too_large
from grader.revisions.tree import Tree

# "lines" takes every spelling of a role line, for a file that no one library owns.
RoleStyle = Literal["lines", "prompty1", "prompty2", "xml", "dotprompt", "none"]

_ORDER: tuple[Role, ...] = get_args(Role)
_ROLES: dict[str, Role] = {role: role for role in _ORDER}
_ROLES |= {"human": "user", "ai": "assistant", "model": "assistant"}
# Only digits and private-use characters, which no change of case alters.
_KEY = f"\ue000{int.from_bytes(os.urandom(12))}"
_MARK = rf"{_KEY}(\d)\ue001"

MARKS = {role: f"{_KEY}{position}\ue001" for position, role in enumerate(_ORDER)}

_ROLE = f"(?P<role>(?ai:{'|'.join(_ORDER)}))"
_TAGS = r"(?:[ \t]*+(?:\{%(?:(?!%\}).){0,500}+%\}|\{\{~?[#/^][^{}\n]*+\}\}))*+"
ROLE_LINES = {
    style: rf"(?m)^(?P<before>{_TAGS})[^\S\n]*+{label}[^\S\n]*+:(?P<after>{_TAGS})[^\S\n]*+$"
    for style, label in {
        "lines": rf"#*+[^\S\n]*+{_ROLE}(?:\[[^\]\n]*+\])?",
        "prompty1": rf"#?[^\S\n]*+(?!(?i:developer)){_ROLE}",
        "prompty2": rf"#?[^\S\n]*+{_ROLE}(?:\[\w++ *+=[^\]\n]*+\])?",
    }.items()
}
ROLE_HELPER = r"""\{\{~?\s*+role\s++["']"""  # Dotprompt's way
_ATTRIBUTES = r"""(?:\s++(?!role\b)\w++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'))*+"""
_ELEMENT = rf"""<message{_ATTRIBUTES}\s++role\s*+=\s*+["']{_ROLE}["']{_ATTRIBUTES}\s*+>"""


def role_named(name: object) -> Role | None:
    return _ROLES.get(name.strip().lower()) if isinstance(name, str) else None


def looks_like_chat(text: str) -> bool:
    """Whether role lines start messages here, and are not labels in an example conversation."""
    if re.match(_ELEMENT, text.lstrip()):
        return True
    lines = list(re.finditer(ROLE_LINES["lines"], text))
    if not lines or re.search(ROLE_HELPER, text):
        return False
    named = {line["role"].lower() for line in lines}
    return not text[: lines[0].start()].strip() or {"system", "user"} <= named


def mark_roles(text: str, style: RoleStyle | None) -> str:
    """Puts a mark wherever a message starts in this style."""
    if style == "xml":
        return _mark_xml(text)
    if style == "dotprompt":  # the model speaks after the history, unless a role follows
        return re.sub(r"\{\{\s*+history\s*+\}\}", MARKS["assistant"], text)
    if style == "lines" and re.search(_ELEMENT, text):
        return _mark_elements(text)
    if style in ROLE_LINES:
        return re.sub(ROLE_LINES[style], lambda at: at["before"] + _mark_of(at) + at["after"], text)
    return text


def _mark_of(found: re.Match[str]) -> str:
    return MARKS[_ROLES[found["role"].lower()]] + "\n" * found[0].count("\n")


def _mark_elements(text: str) -> str:
    """Text that follows an element is a user message."""
    return re.sub(r"</message\s*+>", MARKS["user"], re.sub(_ELEMENT, _mark_of, text))


def _mark_xml(text: str) -> str:
    """Semantic Kernel reads a prompt as XML, and as one message if it is not well formed."""
    from xml.parsers import expat

    text = re.sub(r"""\{\{#message (role=["']\w++["']) *+\}\}""", r"<message \1>", text)
    text = text.replace("{{/message}}", "</message>")
    untagged = re.sub(r"\{[{%][^{}]*+\}", "", text)
    try:
        expat.ParserCreate().Parse(f"<root>{untagged}</root>".encode(errors="replace"), True)
    except expat.ExpatError:
        return html.unescape(text)
    parts = re.split(r"(?s)<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)", text)
    wrappers = "</?(?:text|chat_history)>" if re.search(_ELEMENT, text) else "</?chat_history>"
    parts[::2] = [html.unescape(_mark_elements(re.sub(wrappers, "", part))) for part in parts[::2]]
    return html.unescape("".join(filter(None, parts)))  # it decodes what its parser has decoded


def tighten(text: str) -> str:
    """Removes the white space around the marks in a template's text."""
    if _KEY not in text:
        return text
    first, *middle, last = re.split(f"({_KEY}.\ue001)", text)
    return "".join([first.rstrip(), *map(str.strip, middle), last.lstrip()])


def split_messages(pieces: Iterable[str]) -> list[tuple[Role | None, str]]:
    """Cuts the output at its marks. What stands before the first has no role."""
    sections: list[tuple[Role | None, list[str]]] = [(None, [])]
    for piece in pieces:
        kind = Own if isinstance(piece, Own) else str
        first, *rest = re.split(_MARK, piece) if _KEY in piece else [piece]
        sections[-1][1].append(kind(first))
        for position, text in zip(rest[::2], rest[1::2], strict=True):
            sections.append((_ORDER[int(position)], [kind(text)]))
    return [(role, _trimmed(texts)) for role, texts in sections]


def _trimmed(pieces: list[str]) -> str:
    """Joins the pieces, without the template's own white space at either end."""
    for strip in (str.rstrip, str.lstrip):
        while pieces and not (strip(pieces[-1]) if isinstance(pieces[-1], Own) else pieces[-1]):
            pieces.pop()
        if pieces and isinstance(pieces[-1], Own):
            pieces[-1] = Own(strip(pieces[-1]))
        pieces.reverse()
    return "".join(pieces)


def only_instructions(messages: Iterable[Message]) -> bool:
    return all(message.role in ("system", "developer") for message in messages)


# Dotprompt allows comments, such as a licence, above the front matter.
_OPENING = r"(?P<above>(?:[ \t]*+(?:#.*+)?\n)*+)(?P<fence>---|\+\+\+)[ \t]*+\n"
_SKIPPED = r"(?:[ \t]*+(?:#.*+)?\n)*+[ \t]*+"
_FIRST_KEY = {
    "---": rf"""{_SKIPPED}(?:["']?[\w$][\w.$-]*+["']?[ \t]*+:\s|\{{\s*+")""",
    "+++": rf"{_SKIPPED}(?:[\w.-]++[ \t]*+=|\[[\w.-]++\]\n)",
}
_CLOSING = {"---": r"(?m)^(?:---|\.\.\.)[ \t]*+$\n?", "+++": r"(?m)^\+\+\+[ \t]*+$\n?"}
_SETTING = r"(?m)^(?:model|config|name|description|inputs?|temperature)[ \t]*+[:=]"


def split_front_matter(text: str, path: str) -> tuple[dict[str, object], TemplateText]:
    """Splits off the front matter. Prose between two `---` lines stays part of the prompt."""
    whole: tuple[dict[str, object], TemplateText] = ({}, TemplateText(text, path))
    if not (opening := re.match(_OPENING, text)):
        return whole
    fence, rest = opening["fence"], text[opening.end() :]
    closing = re.search(_CLOSING[fence], rest)
    block = rest[: closing.start()] if closing else rest
    first_line = opening[0].count("\n") + 1
    if block.strip() and not re.match(_FIRST_KEY[fence], block):
        return whole
    if opening["above"].strip() and not re.search(_SETTING, block):
        return whole  # a Markdown heading with a rule below it
    if not closing:
        if re.match(_SETTING, block):
            cause = f"the front matter that starts here is never closed; end it with {fence}"
            raise InputError.at(path, cause, first_line - 1)
        return whole
    data = parse_yaml(block, path, first_line) if fence == "---" else parse_toml(block, path)
    if not isinstance(data, dict | None):
        return whole
    return data or {}, TemplateText(rest[closing.end() :], path, first_line + block.count("\n") + 1)


MAX_TOKENS = 20_000  # in the tags of one prompt; compiling them cannot be interrupted
_FILE_REFERENCE = r"\$\{file:([^{}\n]++)\}"
_DATA_REFERENCE = r"(?i)\s*\$\{file:([^{}\n]+\.(?:json|ya?ml)) *\}\s*"


class Includes:
    """Finds and reads includes, and remembers which were read."""

    def __init__(self, tree: Tree, path: str) -> None:
        self._tree = tree
        self._main = path
        self._texts: dict[str, str] = {}
        self._chain = [path]
        self._inserted = 0
        self._tokens = 0

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(self._texts)

    def read(self, path: str) -> str:
        if path not in self._texts:
            if len(self._texts) > limits.MAX_INCLUDES:
                cause = f"includes more than the limit of {limits.MAX_INCLUDES} files"
                raise InputError.at(self._main, cause)
            self._texts[path] = read_text(self._tree, path)
            if sum(map(len, self._texts.values())) > 2 * limits.MAX_FILE_BYTES:
                raise too_large(self._main)
        return self._texts[path]

    def body(self, path: str, roles: RoleStyle | None = None) -> TemplateText:
        """Reads an included template, without its front matter and with its roles marked."""
        body = split_front_matter(self.read(path), path)[1]
        return replace(body, text=mark_roles(body.text, roles))

    def search(self, names: Sequence[str], source: TemplateText) -> str | None:
        """Finds the first name that is a file beside the source, beside the prompt or above."""
        folders = dict.fromkeys(
            [*paths.folders_above(source.path), *paths.folders_above(self._main)]
        )
        for name in names:
            beside, *further = (paths.join(folder, name) for folder in folders)
            inside = (path for path in further if not path.startswith("../"))
            if found := next(filter(self._tree.is_file, (beside, *inside)), None):
                return found
        return None

    def find(self, names: Sequence[str], source: TemplateText, line: int | None = None) -> str:
        if found := self.search(names, source):
            return found
        sought = " or ".join(f"'{name}'" for name in names)
        raise source.error(f"includes {sought}, which is not in its folder or any above", line)

    def beside(self, source: TemplateText, suffixes: tuple[str, ...], pattern: str) -> str | None:
        """Finds the first other file in the source's folder whose text has the pattern."""
        for path in self._tree.glob(paths.join(posixpath.dirname(source.path), "*")):
            is_candidate = path != source.path and path.endswith(suffixes)
            if is_candidate and re.search(pattern, read_text(self._tree, path)):
                return path
        return None

    @contextmanager
    def inside(self, path: str) -> Iterator[None]:
        """Marks the file as being included, to refuse cycles."""
        if path in self._chain:
            loop = " → ".join([*self._chain[self._chain.index(path) :], path])
            raise InputError.at(self._chain[-1], f"the includes form a cycle: {loop}")
        self._chain.append(path)
        try:
            yield
        finally:
            self._chain.pop()

    def count_tokens(self, count: int) -> None:
        self._tokens += count
        if self._tokens > MAX_TOKENS:
            cause = f"its tags hold more than the limit of {MAX_TOKENS:,} words and signs"
            raise InputError.at(self._main, cause)

    def insert_text(self, text: str, path: str) -> str:
        """Replaces each `${file:p}` by that file's text."""

        def content(reference: re.Match[str]) -> str:
            with self._inserting(reference, path) as included:
                return self.insert_text(self.read(included), included).removesuffix("\n")

        return re.sub(_FILE_REFERENCE, content, text)

    def insert_data(self, data: object, path: str) -> object:
        """Inserts files in every string. A whole `${file:p}` of JSON or YAML becomes data."""

        def inserted(value: object) -> object:
            if not isinstance(value, str):
                return value
            if not (whole := re.fullmatch(_DATA_REFERENCE, value)):
                return self.insert_text(value, path)
            with self._inserting(whole, path) as included:
                return self.insert_data(parse_data(self.read(included), included), included)

        return changed_values(data, inserted)

    @contextmanager
    def _inserting(self, reference: re.Match[str], path: str) -> Iterator[str]:
        included = self.find([reference[1].strip()], TemplateText("", path))
        self._inserted += max(len(self.read(included)), 1000)  # many small files cost time, too
        if self._inserted > limits.MAX_TEMPLATE_CHARS:
            raise too_large(self._main)
        with self.inside(included):
            yield included
