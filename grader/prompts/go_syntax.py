"""The syntax and the built-in functions of Go's `text/template`."""

import ast
import functools
import itertools
import operator
import re
import urllib.parse
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from grader.core.errors import InputError
from grader.prompts.includes import Includes
from grader.prompts.template import TemplateText

_VERB = r"%([-+0]*)(\d{0,4})(\.\d{0,2})?(?:\[(\d{1,2})\])?([\s\S]?)"
_ESCAPES = dict(zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True))
_HTML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&#34;", "'": "&#39;"})


def printed(value: object) -> str:
    """Prints a value as `%v` does."""
    match value:
        case None:
            return "<nil>"
        case bool():
            return str(value).lower()
        case float():
            return _shortest(value)
        case list() | tuple():
            return f"[{' '.join(map(printed, value))}]"
        case Mapping():
            entries = (f"{key}:{printed(value[key])}" for key in sorted(value, key=str))
            return f"map[{' '.join(entries)}]"
    return str(value)


def quoted(text: str) -> str:
    """Quotes a text as `%q` does."""

    def escaped(character: str) -> str:
        if character in _ESCAPES:
            return f"\\{_ESCAPES[character]}"
        if character.isprintable():
            return character
        point = ord(character)
        return f"\\u{point:04x}" if 0x80 <= point <= 0xFF else ascii(character)[1:-1]

    return '"' + "".join(map(escaped, text)) + '"'


def _shortest(number: float) -> str:
    exact = Decimal(repr(number)).normalize()
    if -4 <= exact.adjusted() < 6:
        return f"{exact:f}"
    return f"{number:.{len(exact.as_tuple().digits) - 1}e}"


def _print(*values: object) -> str:
    """Prints the values, with a space between two of which neither is a string."""
    return "".join(
        printed(right) if isinstance(left, str) or isinstance(right, str) else f" {printed(right)}"
        for left, right in itertools.pairwise(("", *values))
    )


def _printf(template: str, *values: object) -> str:
    position = 0

    def filled(found: re.Match[str]) -> str:
        nonlocal position
        flags, width, precision, index, verb = found.groups("")
        if verb == "%":
            return "%"
        position = int(index) if index else position + 1
        value = values[position - 1]
        if verb in ("s", "v", "t", "q"):
            text = f"%{precision}s" % printed(value)
            return f"%{flags}{width}s" % (quoted(text) if verb == "q" else text)
        return f"%{flags}{width}{precision}{verb}" % (value,)

    return re.sub(_VERB, filled, template)


def _as_go_holds(value: Any) -> Any:
    """Go counts and cuts a string in bytes."""
    return value.encode(errors="replace") if isinstance(value, str) else value


def _index(value: Any, key: Any) -> object:
    return value.get(key) if isinstance(value, Mapping) else _as_go_holds(value)[key]


def _slice(value: Any, start: int = 0, stop: int | None = None) -> object:
    part = _as_go_holds(value)[start:stop]
    return part.decode(errors="replace") if isinstance(part, bytes) else part


# `and` and `or` are given no more arguments than it takes to settle them.
FUNCTIONS: dict[str, Callable[..., object]] = {
    "and": lambda *values: values[-1],
    "or": lambda *values: values[-1],
    "not": operator.not_,
    "eq": lambda value, *others: value in others,
    **{name: getattr(operator, name) for name in ("ne", "lt", "le", "gt", "ge")},
    "len": lambda value: 0 if value is None else len(_as_go_holds(value)),
    "index": lambda value, *keys: functools.reduce(_index, keys, value),
    "slice": _slice,
    "print": _print,
    "printf": _printf,
    "println": lambda *values: " ".join(map(printed, values)) + "\n",
    "html": lambda *values: _print(*values).translate(_HTML),
    "urlquery": lambda *values: urllib.parse.quote_plus(_print(*values)),
}


_SPACE = " \t\r\n"
_QUOTED = r""""(?:[^"\\\n]|\\.)*+"|`[^`]*+`|'(?:[^'\\\n]|\\.)++\'"""
_ACTION = (
    r"\{\{(?P<before>-\s)?"
    rf"(?:/\*[\s\S]*?\*/|(?P<inside>(?:{_QUOTED}|(?!\s-\}}\}}|\}}\}})[^\"`'])*+))"
    r"(?P<after>\s-)?\}\}"
)
_TOKEN = rf"{_QUOTED}|[-+]?\.?\d[\w.]*+|:=|\)?[\w$.]++|\S"
_CONSTANTS = {"true": True, "false": False, "nil": None}


@dataclass(frozen=True)
class Constant:
    value: object


_NIL = Constant(None)


@dataclass(frozen=True)
class GoField:
    start: "str | GoExpression"  # a dot, a variable's name, or what stands in parentheses
    keys: tuple[str, ...]


@dataclass(frozen=True)
class GoCall:
    """Calls a function. The pipeline `a | f b` is the call `f b a`."""

    function: str
    arguments: tuple["GoExpression", ...]


GoExpression = Constant | GoField | GoCall


@dataclass(frozen=True)
class GoAction:
    keyword: str  # empty where the action only prints or assigns
    line: int
    value: GoExpression = _NIL
    variables: tuple[str, ...] = ()
    declares: bool = True  # `:=` rather than `=`
    template: str = ""
    body: list["GoNode"] = field(default_factory=list)
    otherwise: list["GoNode"] = field(default_factory=list)


GoNode = str | GoAction


@dataclass(frozen=True)
class Definition:
    source: TemplateText
    nodes: list[GoNode]


class GoParser:
    def __init__(self, source: TemplateText, includes: Includes) -> None:
        self._source = source
        self._includes = includes
        self._line = 1
        self._tokens: list[str] = []  # what is left of the current action, last first
        self._items = self._scan()
        self.definitions: dict[str, Definition] = {}
        self.calls: list[GoAction] = []  # the actions that call other templates
        self.main = Definition(source, self._nodes(("",))[0])

    def _scan(self) -> Iterator[str | list[str]]:
        """Yields text and the tokens of each action, with trim markers applied."""
        text, action = self._source.text, re.compile(_ACTION)
        position, counted, trims = 0, 0, ""
        while (start := text.find("{{", position)) >= 0:
            self._line += text.count("\n", counted, start)
            if not (found := action.match(text, counted := start)):
                raise self._error("this '{{' is not closed")
            yield text[position:start].lstrip(trims).rstrip(_SPACE if found["before"] else "")
            position, trims = found.end(), _SPACE if found["after"] else ""
            tokens = re.findall(_TOKEN, found["inside"] or "")
            self._includes.count_tokens(len(tokens) + 1)
            if found["inside"] is not None:
                yield tokens
        yield text[position:].lstrip(trims)

    def _nodes(self, ends: tuple[str, ...]) -> tuple[list[GoNode], str]:
        """Parses up to one of the keywords, and returns it too. An empty one is the text's end."""
        nodes: list[GoNode] = []
        opened = self._line
        for item in self._items:
            if isinstance(item, str):
                nodes.append(item)
                continue
            self._tokens = item[::-1]
            if keyword := self._take("else", "end"):
                if keyword not in ends:
                    raise self._error(f"this {{{{{keyword}}}}} belongs to no block")
                return nodes, keyword
            nodes.append(self._action())
        if "" not in ends:
            raise self._source.error("this block has no {{end}}", opened)
        return nodes, ""

    def _action(self) -> GoNode:
        line = self._line
        if keyword := self._take("break", "continue"):
            return GoAction(keyword, line)
        if keyword := self._take("define", "block", "template"):
            name = self._operand()
            if not (isinstance(name, Constant) and isinstance(name.value, str)):
                raise self._error(f"'{keyword}' needs a name in quotes")
            value = self._whole_pipeline() if self._tokens else _NIL
            if keyword != "template":
                self.definitions[name.value] = Definition(self._source, self._nodes(("end",))[0])
            if keyword == "define":
                return ""
            self.calls.append(call := GoAction("template", line, value, template=name.value))
            return call
        keyword = self._take("if", "range", "with")
        variables, declares = self._variables()
        action = GoAction(keyword, line, self._whole_pipeline(), variables, declares)
        if keyword:
            body, end = self._nodes(("else", "end"))
            action.body.extend(body)
            if end == "else" and self._tokens[-1:] in (["if"], ["with"]):
                action.otherwise.append(self._action())
            elif end == "else":
                action.otherwise.extend(self._nodes(("end",))[0])
        return action

    def _variables(self) -> tuple[tuple[str, ...], bool]:
        match self._tokens[:-5:-1]:
            case [first, ",", second, ":=" | "=" as sign]:
                names: tuple[str, ...] = (first, second)
            case [first, ":=" | "=" as sign, *_]:
                names = (first,)
            case _:
                return (), True
        del self._tokens[-2 * len(names) :]
        return names, sign == ":="

    def _whole_pipeline(self) -> GoExpression:
        value = self._pipeline()
        if self._tokens:
            raise self._error(f"unexpected '{self._tokens[-1]:.40}'")
        return value

    def _pipeline(self) -> GoExpression:
        value = self._command(())
        while self._take("|"):
            value = self._command((value,))
        return value

    def _command(self, piped: tuple[GoExpression, ...]) -> GoExpression:
        first, arguments = self._operand(), []
        while self._tokens and self._tokens[-1][0] not in "|)":
            arguments.append(self._operand())
        if isinstance(first, GoCall) and not first.arguments:
            return GoCall(first.function, (*arguments, *piped))
        if not (arguments or piped):
            return first
        if isinstance(first, GoField) and first.keys:
            raise self._not_built_in("method", first.keys[-1])
        raise self._error("only a function takes arguments")

    def _operand(self) -> GoExpression:
        if not self._tokens:
            raise self._error("a value is missing")
        token = self._tokens.pop()
        start, *keys = token.split(".")
        if token == "(":
            inner = self._pipeline()
            if not self._tokens or self._tokens[-1][0] != ")":
                raise self._error("this '(' is not closed")
            return GoField(inner, tuple(self._tokens.pop().split(".")[1:]))
        if re.fullmatch(r"\.|(?=.)(?:\$\w*+)?(?:\.[^\W\d]\w*+)*+", token):
            return GoField(start or ".", tuple(filter(None, keys)))
        if token in FUNCTIONS:
            return GoCall(token, ())
        if start.isidentifier() and token not in _CONSTANTS:
            raise self._not_built_in("function", start)
        try:
            return Constant(_constant(token))
        except (SyntaxError, TypeError, ValueError):
            raise self._error(f"unexpected '{token:.40}'") from None

    def _take(self, *tokens: str) -> str:
        return self._tokens.pop() if self._tokens and self._tokens[-1] in tokens else ""

    def _not_built_in(self, kind: str, name: str) -> InputError:
        cause = f"the {kind} '{name:.40}' is the application's own, and only it can run that"
        return self._error(f"{cause}; test this prompt with --target-command")

    def _error(self, cause: str) -> InputError:
        return self._source.error(cause, self._line)


def _constant(token: str) -> object:
    if token in _CONSTANTS:
        return _CONSTANTS[token]
    if token[0] == "`" and token[1:]:
        return token[1:-1]
    if token[0] not in "\"'":
        if re.fullmatch(r"[^xX]*[.eE].*", token):
            return float(token)
        return int(re.sub(r"^([-+]?)0(?=\d+$)", r"\g<1>0o", token), 0)
    if not re.fullmatch(r""".(?:[^\\]|\\[abfnrtv\\'"xuU0-3])*+.?""", token):
        raise ValueError(token)  # Python, whose other escapes are Go's, would only warn
    text = ast.literal_eval(token)
    return ord(text) if token[0] == "'" else text
