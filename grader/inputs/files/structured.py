"""JSON, YAML and TOML as plain dicts, lists and scalars. Keys are always text."""

import re

from grader.core.errors import InputError
from grader.inputs.files.nodes import Builder, Node

JSON_SUFFIXES = (".json", ".jsonc", ".json5")
YAML_SUFFIXES = (".yml", ".yaml")
SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")
TABLE_SUFFIXES = (*SHEET_SUFFIXES, ".jsonl")


def parse_yaml(text: str, path: str, first_line: int = 1) -> object:
    """Parses YAML that starts at `first_line` of its file. An empty text gives None."""
    from grader.inputs.files.yaml_reader import read_yaml

    builder = Builder(path)
    return _plain(only_value(read_yaml(text, builder, first_line), builder), builder)


def parse_json(text: str, path: str) -> object:
    from grader.inputs.files.json_reader import read_json

    builder = Builder(path)
    if not (nodes := read_json(text, builder)):
        raise builder.error("is empty", None)
    return _plain(only_value(nodes, builder), builder)


def parse_data(text: str, path: str) -> object:
    """Parses JSON or TOML by the file's suffix, and anything else as YAML."""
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
        from grader.inputs.files.json_reader import read_json

        return read_json(text, builder)
    from grader.inputs.files.yaml_reader import read_yaml

    return read_yaml(text, builder)


def only_value(nodes: list[Node], builder: Builder) -> Node:
    if len(nodes) > 1:
        raise builder.error("a second value starts here, and the file may hold one", nodes[1].line)
    return nodes[0] if nodes else Node(None, None)


def _plain(node: Node, builder: Builder) -> object:
    builder.raise_problems()
    return node.plain()
