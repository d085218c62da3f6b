"""The settings above a prompt's text, which are never sent."""

import re

from grader.core.errors import InputError
from grader.inputs.files.structured import parse_toml, parse_yaml
from grader.inputs.prompts.template import TemplateText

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
