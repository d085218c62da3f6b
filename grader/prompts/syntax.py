"""Which template syntax a prompt is written in. Its text tells; its suffix only hints."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from grader.models.chat import Role
from grader.prompts.chat_lists import Turn
from grader.prompts.document_var import is_document_name
from grader.prompts.includes import Includes
from grader.prompts.placeholders import NAME, Placeholders, Style
from grader.prompts.roles import looks_like_chat, mark_role_lines
from grader.prompts.template import Source, Template, Uses

Syntax = Literal["jinja", "handlebars"] | Style

_HANDLEBARS = (
    rf"\{{\{{(?:~|\s*+(?:[#/^>&]\s*+[\w\"'*]|!|else\s*+~?\}}\}}|{NAME}\s*+~\}}\}}|@\w"
    r"""|(?:role|media|json|section|lookup)\s++(?!(?:if|or|and|is|in)\s)[\w"'@(]))"""
)
_PLAIN = r"(?<![{\\])\{\{ *+(?!else\b|history\b)[^\W\d]\w*+ *+\}\}"  # needs no engine
_TRIPLE = rf"\{{\{{\{{\s*+{NAME}\s*+\}}\}}\}}"
_JINJA_TAG = (
    r"\{%[-+]?\s*+(?:(?:if|for|set|include|extends|import|from|macro|block|raw)\b"
    r"|[a-z](?:(?!%\}|\{%).)*+%\})"
)
_JINJA = (
    rf"{_JINJA_TAG}|\{{#(?![\w-]++\}})(?:(?!#\}}|\{{#)[\s\S])*+#\}}"
    rf"""|\{{\{{(?:-\s*+\w|\s*+(?:{NAME}|'[^'\n]*+'|"[^"\n]*+"|\({NAME})"""
    r"(?:\s*+(?:[|\[(~*+%]|-\}\})|\s++(?:if|or|and|is|[-/])\s))"
)


@dataclass(frozen=True)
class Reading:
    """A prompt's messages, read in one syntax."""

    syntax: Syntax
    templates: tuple[tuple[Role | None, Template], ...]
    uses: Uses


@dataclass(frozen=True)
class Hints:
    """What the kind of file, or its own settings, say about the syntax."""

    syntax: Syntax | None = None  # declared, so the text has no say
    role_lines: bool = False


def readings(turns: Sequence[Turn], hints: Hints, includes: Includes) -> list[Reading]:
    """The ways to read the prompt that have variables, likeliest first, and then one without."""
    text = "\n".join(turn.source.text for turn in turns)
    syntaxes = _syntaxes(text, hints.syntax)
    found = [_read(turns, syntax, hints, includes) for syntax in syntaxes]
    return [reading for reading in found[:-1] if reading.uses] + found[-1:]


def _syntaxes(text: str, declared: Syntax | None) -> list[Syntax]:
    if declared in ("jinja", "handlebars"):
        return [declared] if re.search(r"\{[{%#]", re.sub(_PLAIN, "", text)) else ["{{x}}"]
    if declared:
        return [declared]
    if re.search(_JINJA_TAG, text):
        return ["jinja"]
    if re.search(_HANDLEBARS, text):
        return ["handlebars"]
    # In a format string, `{{a|b}}` is an escaped example and `{{{x}}}` a value between braces.
    engine: Syntax | None = "jinja" if re.search(_JINJA, text) else None
    if not engine and re.search(_TRIPLE, text):
        engine = "handlebars"
    if engine and not _is_format_string(re.sub(_TRIPLE, "", text)):
        return [engine]
    return ["{{x}}", "${x}", "{x}", "none"] if not engine else ["{x}"]


def _is_format_string(text: str) -> bool:
    names = Placeholders(Source(text, ""), "{x}").uses
    return any(map(is_document_name, names))


def _read(turns: Sequence[Turn], syntax: Syntax, hints: Hints, includes: Includes) -> Reading:
    templates: list[tuple[Role | None, Template]] = []
    uses = Uses()
    for turn in turns:
        source = turn.source
        role_lines = turn.role is None and (
            hints.role_lines or syntax == "jinja" or looks_like_chat(source.text)
        )
        if role_lines:
            source = dataclasses.replace(source, text=mark_role_lines(source.text))
        template = _parse(source, syntax, includes, role_lines)
        templates.append((turn.role, template))
        for name, use in template.uses.items():
            uses.add(name, use)
    return Reading(syntax, tuple(templates), uses)


def _parse(source: Source, syntax: Syntax, includes: Includes, role_lines: bool) -> Template:
    if syntax == "jinja":
        from grader.prompts.jinja.template import JinjaTemplate

        return JinjaTemplate(source, includes, role_lines)
    if syntax == "handlebars":
        from grader.prompts.handlebars.template import HandlebarsTemplate

        return HandlebarsTemplate(source, includes, role_lines)
    return Placeholders(source, syntax)
