"""Edits a user's YAML or JSON file in place. Every character that is not edited stays."""

import json
from collections.abc import Callable, Iterator, Sequence

import yaml

from grader.config.formats import yaml_value
from grader.core.errors import InputError
from grader.core.text import fold
from grader.revisions.tree import Tree


def entry(mapping: yaml.Node | None, key: str) -> tuple[yaml.Node, yaml.Node] | None:
    """Finds a key and its value. Like the readers, it ignores the case of a key's words."""
    pairs = mapping.value if isinstance(mapping, yaml.MappingNode) else []
    exact = (pair for pair in pairs if pair[0].value == key)
    return next(exact, None) or next((p for p in pairs if fold(str(p[0].value)) == fold(key)), None)


def child(mapping: yaml.Node | None, key: str) -> yaml.Node | None:
    return found[1] if (found := entry(mapping, key)) else None


def descendants(node: yaml.Node | None) -> Iterator[yaml.Node]:
    """Yields a node and all values within it, in the order of the text."""
    pending, seen = [node] if node else [], set()
    while pending:
        if (current := pending.pop()) not in seen:  # as an alias can lead back
            seen.add(current)
            yield current
            inner = [] if isinstance(current, yaml.ScalarNode) else current.value
            pending += (part[1] if isinstance(part, tuple) else part for part in reversed(inner))


class Editor:
    """One file, and the edits to make in it."""

    def __init__(self, tree: Tree, path: str) -> None:
        try:
            self.path, self.before = path, tree.read(path).decode()
            self.roots: list[yaml.Node] = list(yaml.compose_all(self.before, yaml.BaseLoader))
        except (UnicodeError, yaml.YAMLError):
            raise InputError.at(path, "only plain YAML or JSON in UTF-8 can be edited") from None
        self._line_end = "\r\n" if "\r\n" in self.before else "\n"
        self._edits: dict[tuple[int, int], str] = {}

    @property
    def after(self) -> str:
        text = self.before
        for (start, end), new in sorted(self._edits.items(), reverse=True):
            text = text[:start] + new.replace("\n", self._line_end) + text[end:]
        return text

    def clear(self) -> None:
        self._edits = {(0, len(self.before)): ""}

    def replace(self, node: yaml.Node, value: object) -> None:
        self._edits[node.start_mark.index, self._end(node)] = self._written(value)

    def set(self, mapping: yaml.Node, key: str, value: object) -> None:
        """Replaces a key's value, or adds the key before the mapping's last one."""
        if found := entry(mapping, key):
            return self.replace(found[1], value)
        start = mapping.value[-1][0].start_mark
        gap = ", " if _is_flow(mapping) else "\n" + " " * start.column
        return self._insert(start.index, f"{self._written(key)}: {self._written(value)}{gap}")

    def rewrite(
        self,
        items: yaml.Node,
        removed: Sequence[yaml.Node],
        added: Sequence[object] = (),
        goes_too: Callable[[str], bool] = lambda comment: False,
    ) -> None:
        """Takes items out of a list that has some, and adds others at its end.

        A comment beside an item stays, and so does one above it, unless it `goes_too`.
        """
        first, last = items.value[0], items.value[-1]
        if _is_flow(items):
            kept = (item for item in items.value if item not in removed)
            texts = [self.before[item.start_mark.index : item.end_mark.index] for item in kept]
            lead = self.before[items.start_mark.index + 1 : first.start_mark.index]
            gap = ",\n" + lead.rpartition("\n")[2] if "\n" in lead else ", "
            written = gap.join([*texts, *map(self._written, added)]).replace("\r\n", "\n")
            self._edits[first.start_mark.index, last.end_mark.index] = written
            return
        indent = " " * items.start_mark.column
        for item in removed:
            start = self.before.rfind("\n", 0, self.before.rindex("-", 0, item.start_mark.index))
            above, _, comment = self.before[:start].rpartition("\n")
            if comment.lstrip().startswith("#") and goes_too(comment.strip("# \r")):
                start = len(above)
            end = self._line_ending(item)
            beside = self.before[self._end(item) : end].strip()
            self._edits[start + 1 - len(self._line_end), end] = beside and f"\n{indent}{beside}"
        lines = (f"\n{indent}- {self._written(value)}" for value in added)
        self._insert(self._line_ending(last), "".join(lines))

    def _insert(self, index: int, text: str) -> None:
        self._edits[index, index] = self._edits.get((index, index), "") + text

    def _written(self, value: object) -> str:
        is_json = self.before.lstrip("\ufeff \r\n")[:1] in ("{", "[")
        is_long = isinstance(value, str) and "\n" in value
        return json.dumps(value, ensure_ascii=False) if is_json or is_long else yaml_value(value)

    def _end(self, node: yaml.Node) -> int:
        """Gives the end of its own text. The parser's takes in the comments after a block."""
        while not (isinstance(node, yaml.ScalarNode) or _is_flow(node)):
            node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        return len(self.before[: node.end_mark.index].rstrip())

    def _line_ending(self, node: yaml.Node) -> int:
        end = self.before.find(self._line_end, self._end(node))
        return end if end >= 0 else len(self.before)


def _is_flow(node: yaml.Node) -> bool:
    return isinstance(node, yaml.CollectionNode) and bool(node.flow_style)
