"""The syntax tree of a Handlebars template."""

import re
from dataclasses import dataclass, field

from grader.core import limits
from grader.core.errors import InputError
from grader.inputs.files.nodes import quoted
from grader.inputs.prompts.handlebars.lexer import Tag, lex
from grader.inputs.prompts.includes import Includes
from grader.inputs.prompts.template import Constant, Own, Source

# The number of arguments that each takes.
HELPERS = {"role": 1, "json": 1, "lookup": 2, "history": 0, "section": 1, "eq": 2, "ne": 2}
BLOCK_HELPERS = {"if": 1, "unless": 1, "each": 1, "with": 1, "ifEquals": 2, "unlessEquals": 2}

_WORD = (
    r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|[()]|(?:\[[^\[\]]*+\]|[^\s()="'])++(?:\s*+=)?|\S"""
)
_SEGMENT = r"\[([^\]]*+)\]|([^./\[\]]++)"
_PATH = r"@?(?:\.\./?)*+(?:(?:\[[^\]]*+\]|[\w$:?-]++|\.)[./]?)*+"
_LITERALS = {"true": True, "false": False, "null": None, "undefined": None}


@dataclass(frozen=True)
class NamePath:
    """`../a.b` is up 1 with the keys a and b; `this` has none; `@index` is data."""

    text: str
    keys: tuple[str, ...]
    up: int = 0
    is_data: bool = False


@dataclass(frozen=True)
class HelperCall:
    name: str
    arguments: tuple["Argument", ...]
    options: dict[str, "Argument"]


Argument = NamePath | Constant | HelperCall


@dataclass(frozen=True)
class Print:
    value: Argument
    line: int


@dataclass(frozen=True)
class Partial:
    call: HelperCall
    indent: str
    line: int


@dataclass(frozen=True)
class Block:
    """A block helper, or a Mustache section, whose helper has no name."""

    call: HelperCall
    aliases: tuple[str, ...]  # from `as |item index|`
    line: int
    body: list["TemplatePart"] = field(default_factory=list)
    otherwise: list["TemplatePart"] = field(default_factory=list)


TemplatePart = Own | Print | Partial | Block


@dataclass
class _Open:
    name: str
    line: int
    target: list[TemplatePart]
    other: list[TemplatePart] | None  # where `else` leads; None once it has come


class HandlebarsParser:
    def __init__(self, source: Source, includes: Includes) -> None:
        self._source = source
        self._includes = includes
        self._line = 1

    def parse(self) -> list[TemplatePart]:
        (opening, *texts), tags = lex(self._source, self._includes)
        stack = [_Open("", 0, [Own(opening)], None)]
        for tag, text in zip(tags, texts, strict=True):
            self._line = tag.line
            self._add(tag, stack)
            stack[-1].target.append(Own(text))
        if len(stack) > 1:
            self._line = stack[-1].line
            raise self._error(f"{_shown('#', stack[-1].name)} is never closed")
        return stack[0].target

    def _add(self, tag: Tag, stack: list[_Open]) -> None:
        top = stack[-1]
        match tag.kind:
            case "":
                top.target.append(Print(self._printed(self._words(tag.body)), tag.line))
            case ">":
                top.target.append(Partial(self._call(self._words(tag.body)), tag.indent, tag.line))
            case "#" | "^":
                if len(stack) > limits.MAX_NESTING:
                    raise self._error(f"blocks nest deeper than the limit of {limits.MAX_NESTING}")
                top.target.append(block := self._block(tag.body))
                halves = [block.body, block.otherwise][:: -1 if tag.kind == "^" else 1]
                stack.append(_Open(tag.body.split()[0], tag.line, *halves))
            case "else":
                if top.other is None:
                    raise self._error("this {{else}} belongs to no block")
                top.target, top.other = top.other, None
                if tag.body:
                    top.target.append(block := self._block(tag.body))
                    top.target, top.other = block.body, block.otherwise
            case "/":
                if len(stack) == 1 or tag.body != top.name:
                    expected = f"; {_shown('/', top.name)} is due" if top.name else ""
                    raise self._error(f"{_shown('/', tag.body)} closes nothing{expected}")
                stack.pop()

    def _block(self, body: str) -> Block:
        head, bar, aliases = body.partition(" as |")
        words = self._words(head)
        if len(words) == 1 and words[0] not in BLOCK_HELPERS:
            call = HelperCall("", (self._expression(words),), {})
        else:
            call = self._known(self._call(words), BLOCK_HELPERS)
        return Block(call, tuple(aliases.rstrip("|").split()) if bar else (), self._line)

    def _printed(self, words: list[str]) -> Argument:
        if len(words) == 1 and words != ["history"]:
            return self._expression(words)
        return self._known(self._call(words), HELPERS)

    def _words(self, body: str) -> list[str]:
        """Splits a tag into words, last first, so that they can be popped in order."""
        words = re.findall(_WORD, body)[::-1]
        self._includes.count_tokens(len(words))
        if not words:
            raise self._error("this tag is empty")
        return words

    def _call(self, words: list[str], closer: str | None = None) -> HelperCall:
        name = words.pop().strip("\"'") if words else ""
        arguments, options = [], {}
        while words and words[-1] != closer:
            if words[-1].endswith("="):
                key = words.pop()[:-1].strip()
                options[key] = self._expression(words)
            else:
                arguments.append(self._expression(words))
        if closer and not words:
            raise self._error("a '(' is never closed")
        del words[-1:]
        return HelperCall(name, tuple(arguments), options)

    def _expression(self, words: list[str]) -> Argument:
        word = words.pop() if words else ""
        if word == "(":
            return self._known(self._call(words, ")"), HELPERS)
        if len(word) > 1 and word[0] in "\"'":
            return Constant(word[1:-1].replace(f"\\{word[0]}", word[0]))
        if word in _LITERALS:
            return Constant(_LITERALS[word])
        if re.fullmatch(r"-?\d{1,15}(\.\d+)?", word):
            return Constant(float(word) if "." in word else int(word))
        if not word or not re.fullmatch(_PATH, word):
            raise self._error(f"{quoted(word)} is not a name or a value")
        rest = re.sub(r"^@?(?:\.\./?)*+(?:this\b(?!-))?", "", word)
        keys = tuple(bracketed or bare for bracketed, bare in re.findall(_SEGMENT, rest))
        return NamePath(word, keys, word[: len(word) - len(rest)].count(".."), word[0] == "@")

    def _known(self, call: HelperCall, helpers: dict[str, int]) -> HelperCall:
        if call.name == "media":
            cause = "{{media}} sends an image, sound or video, and only text can be tested"
            raise self._source.error(cause, self._line)
        if call.name not in helpers:
            cause = f"the helper {quoted(call.name)} is not one of {', '.join(helpers)}"
            raise self._source.error(f"{cause}; an application's own are never run", self._line)
        if len(call.arguments) != (count := helpers[call.name]):
            raise self._error(f"'{call.name}' takes {count} argument{'s' * (count != 1)}")
        return call

    def _error(self, cause: str) -> InputError:
        return self._source.error(f"invalid Handlebars: {cause}", self._line)


def _shown(kind: str, name: str) -> str:
    return "{{" + kind + quoted(name)[1:-1] + "}}"
