"""Tells a prompt's template syntax from its text, with its suffix only as a hint."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from grader.core.request import Role
from grader.inputs.prompts.chat_lists import HISTORY, ChatHistory, Turn
from grader.inputs.prompts.document_var import is_document_name
from grader.inputs.prompts.includes import Includes
from grader.inputs.prompts.placeholders import DOUBLE, NAME, Placeholders, PlaceholderStyle
from grader.inputs.prompts.roles import MARKS, ROLE_HELPER, RoleStyle, looks_like_chat, mark_roles
from grader.inputs.prompts.template import Template, TemplateText, Uses

Syntax = Literal["jinja", "handlebars", "go"] | PlaceholderStyle

FORMATS: dict[str, Syntax] = {
    "f-string": "{x}",
    "jinja": "jinja",
    "jinja2": "jinja",
    "handlebars": "handlebars",
    "mustache": "handlebars",
    "semantic-kernel": "{{$x}}",
    "none": "none",
}

_PLAIN = r"(?<![{\\])\{\{ *+(?!else\b|history\b)[^\W\d]\w*+ *+\}\}"  # needs no engine
_TRIPLE = rf"\{{\{{\{{\s*+{NAME}\s*+\}}\}}\}}"
_OPERAND = rf"""(?:{NAME}|[\d.]++|'[^'\n]*+'|"[^"\n]*+")"""
_OPERATOR = r"(?:\s*+(?:[|\[(~*+%]|[=!<>]=|-\}\})|\s++(?:if|or|and|is|in|[-/<>])\s|\.\w)"

_GO_WORDS = r'(?:[\w\s$.,|()=-]|:=|"[^"\n]{0,500}+")'

# A field, a named template, a comment, or a dot that no Mustache section explains.
_GO_SIGN = (
    rf"\{{\{{(?:-\s)?\s*+(?:[a-z$(]{_GO_WORDS}{{0,200}}?(?<=[\s(]))?\$?\.[^\W\d]{_GO_WORDS}{{0,200}}+[`}}]"
    r'|\{\{(?:-\s)?(?:/\*|\s*+(?:template|define|block)\s++["`])'
    r'|\A(?![\s\S]*?\{\{[#^])[\s\S]*?\{\{-?\s*+(?:\w++\s++(?:"[^"\n]{0,500}+"\s*+)?)?\.\s*+[-|}]'
)
# Tags that no other syntax has.
_SURE_SIGNS: dict[Syntax, str] = {
    "jinja": r"\{%[-+]?\s*+(?:(?:if|for|set|include|extends|import|from|macro|block|raw)\b"
    r"|[a-z](?:(?!%\}|\{%).)*+%\})",
    "handlebars": rf"{ROLE_HELPER}|\{{\{{~?(?:#(?:if|unless|each|with)\s|>\s*+[\w\"'])",
    "go": _GO_SIGN,
}
# In a format string these could be braces around an example, as in `{{good|bad}}`.
_LIKELY_SIGNS: dict[Syntax, str] = {
    "handlebars": rf"\{{\{{(?:~|\s*+(?:[#/^>&]\s*+[\w\"'*]|!|else\s*+\}}\}}|{NAME}\s*+~\}}\}}"
    r"""|(?:role|media|json|section|lookup)\s++(?!(?:if|or|and|is|in)\s)[\w"'@(]))"""
    rf"|{_TRIPLE}",
    "jinja": r"\{#(?![\w-]++\})(?:(?!#\}|\{#)[\s\S])*+#\}"
    rf"""|\{{\{{(?:-\s*+\w|\s*+(?:not\s|[(\[]*+{_OPERAND}{_OPERATOR}|'[^'\n]*+'\s*+\}}\}}))""",
}


@dataclass(frozen=True)
class Reading:
    """A prompt's messages, read in one syntax."""

    syntax: Syntax
    templates: Sequence[tuple[Role | None, Template]]

    @cached_property
    def uses(self) -> Uses:
        uses = Uses()
        for _, template in self.templates:
            for name, use in template.uses.items():
                uses.add(name, use)
        return uses

    @property
    def in_code(self) -> bool:
        return any(template.in_code for _, template in self.templates)


@dataclass(frozen=True)
class Hints:
    """What the kind of file, or its own settings, say about the syntax."""

    syntax: Syntax | None = None  # declared, so the text has no say
    is_jinja: bool = False  # by its suffix, or as Prompty
    roles: RoleStyle | None = None  # None where the text tells
    is_system: bool = False  # the prompt is a system message even if it holds the document


def readings(turns: Sequence[Turn], hints: Hints, includes: Includes) -> list[Reading]:
    """Reads the prompt in each syntax that finds variables, likeliest first, then in the last."""
    text = "\n".join(turn.source.text for turn in turns)
    if not hints.syntax and any(turn.format for turn in turns):
        hints = dataclasses.replace(hints, syntax="{x}")  # only LangChain's messages have a format
    syntaxes = _syntaxes(text, hints)
    found = [_read(turns, syntax, hints, includes) for syntax in syntaxes]
    return [reading for reading in found[:-1] if reading.uses] + found[-1:]


def has_kernel_variables(text: str) -> bool:
    """Whether `{{$x}}` is this text's own placeholder, and no example inside another syntax."""
    if not re.search(r"\{\{ *+\$\w++ *+\}\}", text) or _first_with_sign(_SURE_SIGNS, text):
        return False
    return not any(map(is_document_name, re.findall(r"\{ *+(\w++) *+\}", text)))


def _syntaxes(text: str, hints: Hints) -> list[Syntax]:
    if hints.syntax in ("jinja", "handlebars") and hints.roles != "dotprompt":
        return [hints.syntax] if _has_tags(text) else ["{{x}}"]
    if syntax := hints.syntax or _first_with_sign(_SURE_SIGNS, text):
        return [syntax]
    if syntax := _first_with_sign(_LIKELY_SIGNS, text):
        fields = Placeholders(TemplateText(re.sub(_TRIPLE, "", text), ""), "{x}").uses
        return ["{x}" if not hints.is_jinja and any(map(is_document_name, fields)) else syntax]
    if hints.is_jinja and re.search(DOUBLE, text):
        return ["{{x}}"]
    return ["{{x}}", "${x}", "{x}", "none"]


def _has_tags(text: str) -> bool:
    return re.search(r"\{[{%#]", re.sub(_PLAIN, "", text)) is not None


def _first_with_sign(signs: dict[Syntax, str], text: str) -> Syntax | None:
    if not _has_tags(text):
        return None  # most prompts, which need not wait for the patterns to compile
    return next((syntax for syntax, sign in signs.items() if re.search(sign, text)), None)


def _read(turns: Sequence[Turn], syntax: Syntax, hints: Hints, includes: Includes) -> Reading:
    templates = [
        (turn.role, _template(turn, FORMATS.get(turn.format, syntax), hints, includes))
        for turn in turns
    ]
    return Reading(syntax, templates)


def _template(turn: Turn, syntax: Syntax, hints: Hints, includes: Includes) -> Template:
    if turn.format in HISTORY:
        return ChatHistory(turn)
    if syntax == "go":
        from grader.inputs.prompts.go.template import GoTemplate

        return GoTemplate(turn.source, includes)
    roles, text = None if turn.role else hints.roles, turn.source.text
    if not (turn.role or roles) and (hints.is_jinja or syntax == "jinja" or looks_like_chat(text)):
        roles = "lines"
    opening = MARKS["system"] if hints.is_system and not turn.role else ""
    source = dataclasses.replace(turn.source, text=opening + mark_roles(text, roles))
    if syntax == "jinja":
        from grader.inputs.prompts.jinja.template import JinjaTemplate

        return JinjaTemplate(source, includes, roles)
    if syntax == "handlebars":
        from grader.inputs.prompts.handlebars.template import HandlebarsTemplate

        return HandlebarsTemplate(source, includes, roles)
    return Placeholders(source, syntax)
