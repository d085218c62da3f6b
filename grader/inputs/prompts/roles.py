"""Finds where each message of a template starts.

Role lines are replaced by marks in the template's source, before any value goes in. A mark holds
a number drawn for this process, so no document can imitate one.
"""

import html
import os
import re
from collections.abc import Iterable
from typing import Literal, get_args

from grader.core.request import Message, Role
from grader.inputs.prompts.template import Own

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
