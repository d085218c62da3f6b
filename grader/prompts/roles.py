"""Where messages start.

Role lines are replaced by marks in the template's source, before any value goes in. A mark holds
a number drawn for this process, so no document can imitate one.
"""

import os
import re
from collections.abc import Iterable
from typing import get_args

from grader.models.chat import Message, Role
from grader.prompts.template import Own

_ORDER: tuple[Role, ...] = get_args(Role)
_ROLES: dict[str, Role] = {role: role for role in _ORDER}
_ROLES |= {"human": "user", "ai": "assistant", "model": "assistant"}
# Only digits and private-use characters, which no change of case alters.
_KEY = f"\ue000{int.from_bytes(os.urandom(12))}"
_MARK = rf"{_KEY}(\d)\ue001"

_ROLE = f"(?P<role>(?ai:{'|'.join(_ORDER)}))"
_TAGS = r"(?:[ \t]*+(?:\{%(?:(?!%\}).){0,500}+%\}|\{\{~?[#/^][^{}\n]*+\}\}))*+"
_LINE = (
    rf"(?m)^(?P<before>{_TAGS})[^\S\n]*+#*+[^\S\n]*+{_ROLE}"
    rf"(?:\[[^\]\n]*+\])?[^\S\n]*+:(?P<after>{_TAGS})[^\S\n]*+$"
)
ROLE_HELPER = r"""\{\{~?\s*+role\s++["']"""  # Dotprompt's way
_ELEMENT = rf"""<message +role=["']{_ROLE}["'] *>"""


def role_named(name: object) -> Role | None:
    return _ROLES.get(name.strip().lower()) if isinstance(name, str) else None


def mark(role: Role) -> str:
    return f"{_KEY}{_ORDER.index(role)}\ue001"


def looks_like_chat(text: str) -> bool:
    """Whether role lines start messages here, and are not labels in an example conversation."""
    if re.match(_ELEMENT, text.lstrip()):
        return True
    lines = list(re.finditer(_LINE, text))
    if not lines or re.search(ROLE_HELPER, text):
        return False
    named = {line["role"].lower() for line in lines}
    return not text[: lines[0].start()].strip() or {"system", "user"} <= named


def mark_role_lines(text: str) -> str:
    """The text with marks for its role lines and `<message>` elements. No line moves."""

    def marked(role: str) -> str:
        return mark(_ROLES[role.lower()])

    text, elements = re.subn(_ELEMENT, lambda found: marked(found[1]), text)
    if elements:
        return text.replace("</message>", "")
    return re.sub(_LINE, lambda line: line["before"] + marked(line["role"]) + line["after"], text)


def tighten(text: str) -> str:
    """Template text without the white space around its marks."""
    if _KEY not in text:
        return text
    first, *middle, last = re.split(f"({_KEY}.\ue001)", text)
    return "".join([first.rstrip(), *map(str.strip, middle), last.lstrip()])


def split_messages(pieces: Iterable[str]) -> list[tuple[Role | None, str]]:
    """The output cut at its marks. What stands before the first has no role."""
    sections: list[tuple[Role | None, list[str]]] = [(None, [])]
    for piece in pieces:
        kind = Own if isinstance(piece, Own) else str
        first, *rest = re.split(_MARK, piece) if _KEY in piece else [piece]
        sections[-1][1].append(kind(first))
        for position, text in zip(rest[::2], rest[1::2], strict=True):
            sections.append((_ORDER[int(position)], [kind(text)]))
    return [(role, _trimmed(texts)) for role, texts in sections]


def _trimmed(pieces: list[str]) -> str:
    """Joined, without the template's own white space at either end."""
    for strip in (str.rstrip, str.lstrip):
        while pieces and not (strip(pieces[-1]) if isinstance(pieces[-1], Own) else pieces[-1]):
            pieces.pop()
        if pieces and isinstance(pieces[-1], Own):
            pieces[-1] = Own(strip(pieces[-1]))
        pieces.reverse()
    return "".join(pieces)


def only_instructions(messages: Iterable[Message]) -> bool:
    return all(message.role in ("system", "developer") for message in messages)
