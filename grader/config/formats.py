"""Reads JSON, YAML and TOML as people edit them, and writes YAML.

JSON may have comments, trailing commas, single quotes and bare keys.
Scalars follow YAML 1.2: `no`, `010`, `12:30` and `2027-09-30` are text.
"""

import json
import math
import re
from collections.abc import Iterator

import yaml

from grader.config.nodes import Builder, Node, quoted
from grader.core import limits
from grader.core.errors import InputError
from grader.core.paths import is_resource_file

_JSON_TOKEN = r"""(?xs)(?: \s++ | //[^\n]*+ | \#[^\n]*+ | /\*.*?(?:\*/|\Z) )*+
    (?: (?P<string>"(?:[^"\\\n]++|\\.)*+" | '(?:[^'\\\n]++|\\.)*+')
      | (?P<key>(?!\d)[\w$.-]++)(?=\s*+:) | (?P<other>[\w$.+-]++ | . | \Z) )"""
_JSON_WORDS = {"true": True, "false": False, "null": None, "none": None}
_JSON5_ESCAPES = {"\\'": "'", '"': '\\"', "\\\n": ""}


def read_json(text: str, builder: Builder) -> list[Node]:
    """Returns the values that stand one after another in the text: one, but for JSON Lines."""
    reader = _JsonReader(text.rstrip(), builder)
    try:
        return [reader.value() for _ in iter(lambda: reader.token, "")]
    except RecursionError:
        raise builder.too_deep() from None


class _JsonReader:
    """Reads values, and is always at the token after the last."""

    def __init__(self, text: str, builder: Builder) -> None:
        self._tokens, self._builder, self._line = re.finditer(_JSON_TOKEN, text), builder, 1
        self._advance()

    def value(self) -> Node:
        token, line, builder = self.token, self._line, self._builder
        builder.spend(1, line)
        if self._skip("["):
            return builder.sequence([self.value() for _ in self._items("]")], line)
        if self._skip("{"):
            return builder.mapping([self._pair() for _ in self._items("}")], line)
        if self._kind == "string":
            body = re.sub(r'(?s)\\.|"', lambda at: _JSON5_ESCAPES.get(at[0], at[0]), token[1:-1])
            try:
                node = builder.string(json.loads(f'"{body}"', strict=False), line)
            except json.JSONDecodeError:
                raise self._error("double the backslash") from None
        elif self._kind == "key":
            node = Node(token, line)
        elif token.lower() in _JSON_WORDS:
            node = Node(_JSON_WORDS[token.lower()], line, token.lower())
        elif _NUMBER.fullmatch(token):
            node = builder.number(token, line)
        else:
            raise self._error('put text and dates in straight "quotes", with \\n for a line break')
        self._advance()
        return node

    def _pair(self) -> tuple[Node, Node]:
        key = self.value()
        if not self._skip(":"):
            raise self._error("expected a colon")
        return key, self.value()

    def _items(self, closing: str) -> Iterator[None]:
        """Pauses at each item of a list or an object."""
        while not self._skip(closing):
            yield
            if self.token != closing and not self._skip(","):
                raise self._error(f"expected a comma or {closing}")

    def _skip(self, token: str) -> bool:
        if is_there := self.token == token:
            self._advance()
        return is_there

    def _advance(self) -> None:
        found = next(self._tokens)
        self._kind = found.lastgroup or ""
        self.token = found[self._kind]
        self._line += found[0].count("\n")

    def _error(self, advice: str) -> InputError:
        cause = f"it breaks at {quoted(self.token)}; {advice}"
        cause = cause if self.token else "the file ends too soon"
        return self._builder.error(f"invalid JSON: {cause}", self._line)


_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_STANDARD = "tag:yaml.org,2002:"
_TYPED_TAGS = ("!!int", "!!float", "!!bool", "!!null")
_OTHER_TAGS = ("", "!", "!!str", "!!map", "!!seq", "!!timestamp")
_NO_BREAK_SPACE = "the line has a no-break space where YAML needs an ordinary one"
_QUOTE_IT = "put text that holds ': ' or starts with a symbol in 'single quotes'"
_CAUSES = {
    "nesting depth": f"it is nested deeper than the limit of {limits.MAX_NESTING}",
    "escape|hexdecimal": "a backslash in \"double quotes\" starts an escape; use 'single quotes'",
    "end of stream": "a quote is never closed",
    "simple key": "expected 'key: value', with a space after the colon",
}


def read_yaml(text: str, builder: Builder, first_line: int = 1) -> list[Node]:
    """Returns the documents of the text that are not empty."""
    try:
        return _Composer(text, builder, first_line).documents()
    except yaml.MarkedYAMLError as error:
        cause, index = _explain(error, text.split("\n"))
        raise builder.error(f"invalid YAML: {cause}", first_line + index) from None
    except RecursionError:
        raise builder.too_deep() from None
    except (yaml.YAMLError, UnicodeError, ValueError, OverflowError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        cause = f"the control character {quoted(found[0])}" if found else "a bad character"
        line = first_line + text.count("\n", 0, found.start()) if found else None
        raise builder.error(f"invalid YAML: it holds {cause}", line) from None


class _Composer:
    def __init__(self, text: str, builder: Builder, first_line: int) -> None:
        self._events: Iterator[yaml.Event] = yaml.parse(text, _LOADER)
        self._text = text
        self._builder = builder
        self._first_line = first_line
        self._anchors: dict[str | None, Node] = {}

    def documents(self) -> list[Node]:
        nodes = (self._node(event) for event in self._events if isinstance(event, yaml.NodeEvent))
        return [node for node in nodes if node.value is not None]

    def _node(self, event: yaml.NodeEvent) -> Node:
        line = self._first_line + (event.start_mark.line if event.start_mark else 0)
        self._builder.spend(1, line)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor in self._anchors:
                return self._anchors[event.anchor]
            cause = f"the alias {quoted(f'*{event.anchor}')} has no anchor before it"
            raise self._builder.error(f"{cause}; {_QUOTE_IT}", line)
        tag = (getattr(event, "tag", None) or "").replace(_STANDARD, "!!")
        if tag not in (*_OTHER_TAGS, *_TYPED_TAGS):
            cause = f"the YAML tag {quoted(tag)} is not supported"
            raise self._builder.error(f"{cause}; {_QUOTE_IT}", line)
        if isinstance(event, yaml.ScalarEvent):
            is_text = tag not in _TYPED_TAGS and (event.style or tag)
            node = self._builder.string(event.value, line) if is_text else self._plain(event, line)
        else:
            children = []
            while isinstance(child := next(self._events), yaml.NodeEvent):
                children.append(self._node(child))
            is_list = isinstance(event, yaml.SequenceStartEvent)
            node = (self._builder.sequence if is_list else self._mapping)(children, line)
        self._anchors[event.anchor] = node
        return node

    def _plain(self, event: yaml.ScalarEvent, line: int) -> Node:
        text = event.value
        if text.lower() in _WORDS:
            return Node(_WORDS[text.lower()], line, text.strip("~"))
        if _NUMBER.fullmatch(text):
            return self._builder.number(text, line)
        node = self._builder.string(text, line)
        end = event.end_mark.index if event.end_mark else 0
        node.cut_at_hash = bool(re.match(r" #\d", self._text[end : end + 3]))
        return node

    def _mapping(self, children: list[Node], line: int) -> Node:
        pairs: list[tuple[Node, Node]] = []
        inherited: dict[str, Node] = {}
        for key, child in zip(children[::2], children[1::2], strict=True):
            if (key.text or "").startswith("\xa0"):
                raise self._builder.error(f"invalid YAML: {_NO_BREAK_SPACE}", key.line)
            if key.value != "<<":
                pairs.append((key, child))
                continue
            for merged in child.value if isinstance(child.value, list) else [child]:
                if not isinstance(merged.value, dict):
                    raise self._builder.error("'<<' can only merge mappings", key.line)
                self._builder.spend(len(merged.value), key.line)
                for name, node in merged.value.items():
                    inherited.setdefault(name, node)
        return self._builder.mapping(pairs, line, inherited)


def _explain(error: yaml.MarkedYAMLError, lines: list[str]) -> tuple[str, int]:
    """Returns the cause in a user's terms, and the index of its line."""
    said = f"{error.context}: {error.problem}"
    is_unfinished = re.search("end of stream|simple key|flow", said)
    mark = (error.context_mark if is_unfinished else None) or error.problem_mark
    index = min(mark.line if mark else 0, len(lines) - 1)
    if re.match(r" *\t", lines[index]):
        return "the line is indented with a tab; use spaces", index
    for near in (index, max(0, index - 1)):  # such a line is read as text, which runs into the next
        if re.match(r" *(?:-|(?:- )?[\w-]+:)?\xa0", lines[near]):
            return _NO_BREAK_SPACE, near
    causes = (cause for words, cause in _CAUSES.items() if re.search(words, said))
    return next(causes, f"{error.problem}; check the indentation, and {_QUOTE_IT}"), index


JSON_SUFFIXES = (".json", ".jsonc", ".json5")
YAML_SUFFIXES = (".yml", ".yaml")
SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")
TABLE_SUFFIXES = (*SHEET_SUFFIXES, ".jsonl")


def parse_yaml(text: str, path: str, first_line: int = 1) -> object:
    """Parses YAML that starts at `first_line` of its file. An empty text gives None."""
    return _plain(read_yaml(text, builder := Builder(path), first_line), builder)


def parse_json(text: str, path: str) -> object:
    if not (nodes := read_json(text, builder := Builder(path))):
        raise builder.error("is empty", None)
    return _plain(nodes, builder)


def parse_data(text: str, path: str) -> object:
    """Parses JSON, TOML or resources by the file's suffix, and anything else as YAML."""
    if is_resource_file(path):
        from grader.config.resources import parse_resources

        return parse_resources(text, path)
    if path.lower().endswith(".toml"):
        return parse_toml(text, path)
    return (parse_json if path.lower().endswith(JSON_SUFFIXES) else parse_yaml)(text, path)


def parse_toml(text: str, path: str) -> object:
    import tomllib

    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError.at(path, f"invalid TOML: {error}") from None


def read_values(text: str, builder: Builder) -> list[Node]:
    """Returns the values of a JSON or YAML file, by its suffix, with their lines."""
    # Pasted from a chat or a page. The fence's lines stay, so that the others keep their numbers.
    if fenced := re.fullmatch(r"(\s*+)```\w* *(\n.*\n)```\s*+", text, re.DOTALL):
        text = fenced[1] + fenced[2]
    if builder.path.lower().endswith((*JSON_SUFFIXES, ".jsonl")):
        return read_json(text, builder)
    return read_yaml(text, builder)


def only_value(nodes: list[Node], builder: Builder) -> Node:
    if len(nodes) > 1:
        raise builder.error("a second value starts here, and the file may hold one", nodes[1].line)
    return nodes[0] if nodes else Node(None, None)


def _plain(nodes: list[Node], builder: Builder) -> object:
    builder.raise_problems()
    return only_value(nodes, builder).plain()


def yaml_value(value: object) -> str:
    """Writes the value on one line, and quotes it only where it must."""
    listed = yaml.safe_dump(
        [value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf
    )
    return listed.strip()[1:-1]


def yaml_block(key: str, text: str) -> str:
    """Writes a key with a long text, as a literal block where YAML allows one."""
    has_odd_breaks = any(mark in text for mark in "\x85\u2028\u2029")  # a block would lose them
    block = yaml.safe_dump(text, default_style='"' if has_odd_breaks else "|", allow_unicode=True)
    return f"{key}: " + block.removesuffix("\n...\n" if text.endswith("\n\n") else "\n")
