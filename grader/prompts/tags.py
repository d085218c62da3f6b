"""What the tags of Jinja, Handlebars and Go templates have in common, whatever the engine."""

import re
from collections.abc import Iterable, Iterator

from grader.prompts.includes import role_named
from grader.prompts.template import Choices, TemplateText, Uses

_COMMENT = r"(?s)\{#.*?#\}|\{\{[-~ ]*(?:!--.*?--|!.*?|/\*.*?\*/)[-~ ]*\}\}"
_TAG = r"(?s)\{\{.*?\}\}|\{%.*?%\}"
_TEST = r"\b(?:if|elif|unless|with|default|ifEquals|unlessEquals)\b|^\{\{~? *[#^]"
_LOOP = r"\b(?:for|each|range)\b"
_NUMBER = r"(?<![\w.])\d{1,9}\b"


def tags_in(sources: Iterable[TemplateText]) -> list[str]:
    return [tag for at in sources for tag in re.findall(_TAG, re.sub(_COMMENT, "", at.text))]


def numbers_in(sources: Iterable[TemplateText]) -> list[str]:
    return sorted(re.findall(_NUMBER, " ".join(tags_in(sources))))


def wording_in(source: TemplateText) -> Iterator[str]:
    """Yields each line of the text between the tags."""
    for piece in re.split(rf"{_TAG}|\n|<[^<>]*>", re.sub(_COMMENT, "\n", source.text)):
        if re.search(r"\w", piece) and not role_named(piece.strip(" \t#:")):
            yield piece.strip()


def choices_in(sources: Iterable[TemplateText], uses: Uses) -> Choices:
    """Gives each variable that a tag tests, with values that may lead into another branch."""
    found: dict[str, list[object]] = {}
    for tag in tags_in(sources):
        texts = [text for _, text in re.findall(r"""(["'])(.*?)\1""", tag)]
        numbers = [int(n) + step for n in re.findall(_NUMBER, tag) for step in (0, 1, -1)]
        for name in uses if re.search(f"{_TEST}|{_LOOP}", tag) else ():
            for path in re.findall(rf"\b{re.escape(name)}(?:\.\w+\b(?!\())*(?!\w)", tag):
                own = [[path], []] if re.search(_LOOP, tag) else [True, False]
                found.setdefault(path, []).extend([*texts, *numbers, *own])
    return found
