"""YAML, built from the parser's events so that limits hold while it is read.

Scalars follow YAML 1.2: `no`, `010`, `12:30` and `2027-09-30` are text.
"""

import re
from collections.abc import Iterator

import yaml

from grader.core import limits
from grader.inputs.files.nodes import Builder, Node, quoted

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_STANDARD = "tag:yaml.org,2002:"
_TYPED_TAGS = ("!!int", "!!float", "!!bool", "!!null")
_OTHER_TAGS = ("", "!", "!!str", "!!map", "!!seq", "!!timestamp")
_NO_BREAK_SPACE = "the line has a no-break space where YAML needs an ordinary one"
_QUOTE_IT = "put text that holds ': ' or starts with a symbol in 'single quotes'"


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
    problem, context = error.problem or "", error.context or ""
    unfinished = "end of stream" in problem or "simple key" in context or "flow" in context
    mark = (error.context_mark if unfinished else None) or error.problem_mark
    index = min(mark.line if mark else 0, len(lines) - 1)
    if "nesting depth" in problem:  # a newer libyaml has a limit of its own, above ours
        return f"it is nested deeper than the limit of {limits.MAX_NESTING}", index
    if re.match(r" *\t", lines[index]):
        return "the line is indented with a tab; use spaces", index
    for near in (index, index - 1):  # such a line is read as text, which runs into the next
        if near >= 0 and re.match(r" *(?:-|(?:- )?[\w-]+:)?\xa0", lines[near]):
            return _NO_BREAK_SPACE, near
    if "escape" in problem or "hexdecimal" in problem:
        return "a backslash in \"double quotes\" starts an escape; use 'single quotes'", index
    if "end of stream" in problem:
        return "a quote is never closed", index
    if "simple key" in context:
        return "expected 'key: value', with a space after the colon", index
    return f"{problem}; check the indentation, and {_QUOTE_IT}", index
