"""JSON as people edit it: comments, trailing commas, single quotes and bare keys are allowed.

The standard library's parser takes none of these, and does not say on which line a value stands.
"""

import json
import re
from collections.abc import Iterator

from grader.core.errors import InputError
from grader.inputs.files.nodes import Builder, Node, quoted

_TOKEN = re.compile(
    r"""(?P<gap>(?:\s++|//[^\n]*+|\#[^\n]*+|/\*.*?\*/)*+)
    (?: (?P<string>"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+')
      | (?P<number>[-+]?(?:(?:0|[1-9][0-9]*+)(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?
          (?![\w.-]))
      | (?P<word>[\w$.+-]++)
      | (?P<mark>.|\Z))""",
    re.VERBOSE | re.DOTALL,
)
_WORDS = {"true": True, "false": False, "null": None}
_JSON5_ESCAPES = {"\\'": "'", '"': '\\"', "\\\n": ""}


def read_json(text: str, builder: Builder) -> list[Node]:
    """Returns the values that stand one after another in the text: one, but for JSON Lines."""
    return _Parser(text, builder).values()


class _Parser:
    def __init__(self, text: str, builder: Builder) -> None:
        self._builder = builder
        self._tokens = _TOKEN.finditer(text)
        self._kind = self._token = ""
        self._line = self._previous_line = 1
        self._advance()

    def values(self) -> list[Node]:
        values = []
        while self._token:
            values.append(self._value(1))
        return values

    def _advance(self) -> None:
        found = next(self._tokens)
        self._previous_line = self._line
        self._line += self._token.count("\n") + found["gap"].count("\n")
        self._kind = found.lastgroup or ""
        self._token = found[self._kind]

    def _value(self, depth: int) -> Node:
        token, line = self._token, self._line
        if self._kind == "string":
            node = self._builder.string(self._unescaped(), line)
        elif self._kind == "number":
            node = self._builder.number(token, line)
        elif token == "{":
            pairs = [(self._key(), self._value(depth + 1)) for _ in self._members("}", depth)]
            node = self._builder.mapping(pairs, line)
        elif token == "[":
            items = [self._value(depth + 1) for _ in self._members("]", depth)]
            node = self._builder.sequence(items, line)
        elif (word := token.lower().replace("none", "null")) in _WORDS:
            node = self._builder.scalar(_WORDS[word], "" if word == "null" else token, line)
        else:
            advice = "; text and dates go in double quotes" if self._kind == "word" else ""
            raise self._unexpected("a value", advice)
        self._advance()
        return node

    def _members(self, closer: str, depth: int) -> Iterator[None]:
        """Stops before each member of a list or mapping, and takes the commas between them."""
        self._builder.check_limits(self._line, depth=depth)
        self._advance()
        while self._token != closer:
            yield
            if self._token == ",":
                self._advance()
            elif self._token != closer:
                advice = ""
                if self._line > self._previous_line and self._token not in "]}":
                    advice = f"; is a comma missing at the end of line {self._previous_line}?"
                elif self._kind != "mark":
                    advice = '; a quote inside text is written \\"'
                raise self._unexpected(f"a comma or {closer}", advice)

    def _key(self) -> Node:
        if self._kind == "string":
            key = Node(self._unescaped(), self._line)
        elif self._kind == "word" and not self._token[0].isdigit():
            key = Node(self._token, self._line)
        else:
            advice = '; a number with commas goes in quotes, as "4,200"'
            raise self._unexpected("a key", advice if self._token[:1].isdigit() else "")
        self._advance()
        if self._token != ":":
            raise self._unexpected("a colon")
        self._advance()
        return key

    def _unescaped(self) -> str:
        body = self._token[1:-1]
        if "\\" not in body:
            return body
        body = re.sub(r'\\.|"', lambda m: _JSON5_ESCAPES.get(m[0], m[0]), body, flags=re.DOTALL)
        try:
            return str(json.loads(f'"{body}"', strict=False))
        except json.JSONDecodeError as error:
            start = body.rindex("\\", 0, error.pos + 1)
            escape = body[start : start + 2]
            cause = f"invalid JSON: {escape} is not an escape; double the backslash, as \\{escape}"
            raise self._builder.error(cause, self._line) from None

    def _unexpected(self, expected: str, advice: str = "") -> InputError:
        if not self._token:
            cause = f"the file ends where {expected} should be"
            return self._builder.error(f"invalid JSON: {cause}", self._previous_line)
        if self._token in ('"', "'"):
            cause = "text is not closed on its line; a line break inside text is written \\n"
        elif self._token in "“”„‘’":
            cause = f'{self._token} is a curly quote; JSON needs the straight "'
        else:
            cause = f"expected {expected}, found {quoted(self._token)}{advice}"
        return self._builder.error(f"invalid JSON: {cause}", self._line)
