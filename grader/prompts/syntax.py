"""Tells a prompt's template syntax, and the library that it was written for."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from grader.core.request import Role
from grader.prompts.data_files import HISTORY, ChatHistory, Turn
from grader.prompts.includes import (
    MARKS,
    ROLE_HELPER,
    Includes,
    RoleStyle,
    looks_like_chat,
    mark_roles,
)
from grader.prompts.settings import first, folded, merged
from grader.prompts.template import (
    DOUBLE,
    NAME,
    Placeholders,
    PlaceholderStyle,
    Template,
    TemplateText,
    Uses,
    is_document_name,
)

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
    def sources(self) -> list[TemplateText]:
        return [source for _, template in self.templates for source in template.sources]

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
    found = [
        Reading(syntax, [(turn.role, _template(turn, syntax, hints, includes)) for turn in turns])
        for syntax in _syntaxes(text, hints)
    ]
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


def _template(turn: Turn, syntax: Syntax, hints: Hints, includes: Includes) -> Template:
    if turn.format in HISTORY:
        return ChatHistory(turn)
    if (syntax := FORMATS.get(turn.format, syntax)) == "go":
        from grader.prompts.go import GoTemplate

        return GoTemplate(turn.source, includes)
    roles, text = None if turn.role else hints.roles, turn.source.text
    if not (turn.role or roles) and (hints.is_jinja or syntax == "jinja" or looks_like_chat(text)):
        roles = "lines"
    opening = MARKS["system"] if hints.is_system and not turn.role else ""
    source = dataclasses.replace(turn.source, text=opening + mark_roles(text, roles))
    if syntax == "jinja":
        from grader.prompts.jinja import JinjaTemplate

        return JinjaTemplate(source, includes, roles)
    if syntax == "handlebars":
        from grader.prompts.handlebars import HandlebarsTemplate

        return HandlebarsTemplate(source, includes, roles)
    return Placeholders(source, syntax)


KERNEL_FILE = "skprompt.txt"  # its settings are in the config.json beside it
_JINJA_SUFFIXES = (".jinja", ".jinja2", ".j2")


def hints_for(path: str, headers: Sequence[object], text: str) -> Hints:
    settings, name = merged(map(folded, headers)), path.lower()
    model = folded(settings.get("model"))
    syntax = FORMATS.get(_declared_format(settings).lower())
    if is_github_prompt(path) and "messages" in settings:
        return Hints(syntax or "{{x}}")
    if name.endswith(".prompty"):
        if not settings:
            return Hints(is_jinja=True, roles="lines", is_system=True)
        if model.get("api") == "completion":
            return Hints(syntax or "jinja", roles="none")
        is_v1 = "sample" in settings or model.keys() & {"api", "configuration", "parameters"}
        return Hints(syntax or "jinja", roles="prompty1" if is_v1 else "prompty2", is_system=True)
    if "schema" in folded(settings.get("input")) or re.search(ROLE_HELPER, text):
        return Hints(syntax or "handlebars", roles="dotprompt")
    if name.endswith(".prompt") and settings:
        return Hints(syntax or ("handlebars" if "input" in settings else None), roles="dotprompt")
    if settings.get("_type") in ("prompt", "few_shot", "chat"):
        return Hints(syntax or "{x}", roles="none")
    if name.endswith(KERNEL_FILE) or syntax == "{{$x}}" or has_kernel_variables(text):
        return Hints(syntax or "{{$x}}", roles="xml")
    variables = settings.get("inputvariables")
    if isinstance(variables, list) and all(isinstance(name, str) for name in variables):
        return Hints(syntax, roles="none")  # LangChain's, where Semantic Kernel has mappings
    if syntax and (variables or "executionsettings" in settings):
        return Hints(syntax, roles="xml")
    is_prompty = bool(model.keys() & {"api", "apitype", "configuration", "connection"})
    return Hints(syntax, is_jinja=is_prompty or name.endswith(_JINJA_SUFFIXES))


def is_github_prompt(path: str) -> bool:
    return path.lower().endswith((".prompt.yml", ".prompt.yaml"))


def _declared_format(settings: dict[str, object]) -> str:
    """Reads LangChain's `template_format`, or Prompty's `template` in any of its shapes."""
    value = first(settings, "templateformat", "template")
    while isinstance(value, dict):
        value = first(folded(value), "format", "kind", "type")
    return value if isinstance(value, str) else ""
