"""Values that are wholly written out in source code, as the nodes that a data file would give."""

from grader.core.errors import InputError
from grader.inputs.files.nodes import Builder, Node, quoted
from grader.inputs.prompts.code.values import (
    UNSET,
    Data,
    KnownText,
    Scalar,
    Value,
    known_text,
    name_of,
    resolved,
)


def as_node(value: Value, builder: Builder) -> Node:
    """Raises InputError for any part that only running the code would show."""
    match known := known_text(value) or resolved(value):
        case KnownText(literal, origins) | Scalar(literal, origins) if known is not UNSET:
            return builder.of(literal, origins[0].span.first if origins else None)
        case Data(items=items, entries=(), callee=None) if items or not known.is_mapping:
            nodes = [as_node(item, builder) for item in items]
            return builder.sequence(nodes, nodes[0].line if nodes else None)
        case Data(items=(), entries=entries, callee=None):
            children = {key: as_node(item, builder) for key, item in entries}
            pairs = [(Node(key, child.line), child) for key, child in children.items()]
            return builder.mapping(pairs, pairs[0][0].line if pairs else None)
    what = quoted(name_of(known)) if name_of(known) else "a part of it"
    raise builder.error(f"{what} is not a literal value, and the file is never run", None)


def as_plain(value: Value) -> object:
    """Gives ordinary lists, dicts and scalars, or None where the value is not wholly literal."""
    try:
        return as_node(value, Builder("")).plain()
    except InputError:
        return None
