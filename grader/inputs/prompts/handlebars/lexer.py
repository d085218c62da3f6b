"""A template cut into text and tags, with Handlebars' rules for white space applied."""

import re
from dataclasses import dataclass

from grader.inputs.prompts.includes import Includes
from grader.inputs.prompts.template import Source

_OPENING = r"(?P<escape>\\{0,2})\{\{"
_TAG = (
    r"(?s)\{\{(?P<left>~?)(?:(?P<comment>!--.*?--|!(?!--).*?)|\{(?P<triple>[^{}]*+)\}"
    r"""|(?P<body>(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|[^{}~"'])*+))(?P<right>~?)\}\}"""
)
_RAW_BLOCK = r"(?s)\{\{\{\{\s*+(\w++)\s*+\}\}\}\}(?P<raw>.*?)\{\{\{\{/\1\}\}\}\}"


@dataclass
class Tag:
    kind: str  # "" prints; else one of # ^ / > ! and "else"
    body: str
    line: int
    trims_left: bool
    trims_right: bool
    indent: str = ""  # of a tag that is alone on its line


def lex(source: Source, includes: Includes) -> tuple[list[str], list[Tag]]:
    """Returns the texts before, between and after the tags, and the tags."""
    text, position, line = source.text, 0, 1
    texts, tags = [""], []
    opening, raw_block, tag = map(re.compile, (_OPENING, _RAW_BLOCK, _TAG))
    while found := opening.search(text, position):
        includes.count_tokens(1)
        start = found.end() - 2
        texts[-1] += text[position : found.start()] + found["escape"][1:]
        line += text.count("\n", position, start)
        if found["escape"] == "\\":
            texts[-1] += "{{"
            position = found.end()
            continue
        if not (whole := raw_block.match(text, start) or tag.match(text, start)):
            cause = "invalid Handlebars: this '{{' is never closed; write \\{{ for the braces"
            raise source.error(cause, line)
        if whole.re is raw_block:
            texts[-1] += whole["raw"]
        else:
            tags.append(_tag(whole, line))
            texts.append("")
        position, line = whole.end(), line + whole[0].count("\n")
    texts[-1] += text[position:]
    return _trimmed(texts, tags), tags


def _tag(found: re.Match[str], line: int) -> Tag:
    body = (found["triple"] or found["body"] or "").strip()
    if found["comment"] is not None:
        kind = "!"
    elif body == "^" or re.match(r"else\b(?![-.])", body):
        kind, body = "else", body[4:]
    elif body.startswith(("#", "^", "/", ">", "&")):
        kind, body = body[0].strip("&"), body[1:]
    else:
        kind = ""
    return Tag(kind, body.strip(), line, bool(found["left"]), bool(found["right"]))


def _trimmed(texts: list[str], tags: list[Tag]) -> list[str]:
    """`~` takes all white space on its side, and a tag that prints nothing takes its own line."""
    trimmed = texts.copy()
    for position, tag in enumerate(tags):
        _, newline, indent = texts[position].rpartition("\n")
        rest, line_end, _ = texts[position + 1].partition("\n")
        starts_line = (newline or position == 0) and not indent.strip()
        ends_line = (line_end or position == len(tags) - 1) and not rest.strip()
        if tag.kind and starts_line and ends_line:
            tag.indent = "" if tag.trims_left else indent
            trimmed[position] = trimmed[position].removesuffix(indent)
            trimmed[position + 1] = trimmed[position + 1][len(rest) + 1 :]
        if tag.trims_left:
            trimmed[position] = trimmed[position].rstrip()
        if tag.trims_right:
            trimmed[position + 1] = trimmed[position + 1].lstrip()
    return trimmed
