"""The variables that a Jinja template and its includes expect, and how they use them."""

from collections.abc import Mapping

from jinja2 import nodes

from grader.inputs.prompts.template import UseFinder, Uses

_BUILT_IN = (
    *("range", "dict", "namespace", "cycler", "joiner"),
    *("loop", "self", "super", "caller", "varargs", "kwargs"),
)


# The part of a node that runs first. After a tested part, the others may not run.
_TESTED = {"If": "test", "CondExpr": "test", "And": "left", "Or": "left", "For": "iter"}
_FIRST = {"Assign": "node", "AssignBlock": "body", "With": "values", "CallBlock": "call"}
_DEFERRED = nodes.Macro | nodes.CallBlock | nodes.Block
_LOGIC = nodes.Not | nodes.And | nodes.Or | nodes.Test | nodes.Compare


def find_uses(main: nodes.Template, included: Mapping[str, nodes.Template]) -> Uses:
    """Walks the template in the order of rendering."""
    unvisited = dict(included)

    def visit(node: nodes.Node, finder: UseFinder, is_test: bool = False) -> None:
        tested = _TESTED.get(type(node).__name__)
        match node:
            case nodes.Name(ctx="load"):
                (finder.in_test() if is_test else finder).note(node.name)
            case nodes.Name(name=name) | nodes.Macro(name=name) | nodes.Import(target=name):
                finder.bound.add(name)
            case nodes.FromImport():
                finder.bound.update(
                    name if isinstance(name, str) else name[1] for name in node.names
                )
            case nodes.Const(value=str(path)) if path in unvisited:
                visit(unvisited.pop(path), finder.in_scope())
            case nodes.Filter(name="default" | "d"):
                tested = "node"
        first = [tested or _FIRST.get(type(node).__name__, "")]
        for child in node.iter_child_nodes(only=first):
            visit(child, finder, bool(tested))
        if tested or isinstance(node, _DEFERRED):
            finder = finder.in_branch()
        if isinstance(node, _DEFERRED | nodes.For | nodes.With):
            finder = finder.in_scope()
        others = node.iter_child_nodes(exclude=first)
        for child in sorted(others, key=lambda child: isinstance(child, nodes.Extends)):
            visit(child, finder, is_test and isinstance(node, _LOGIC))

    visit(main, finder := UseFinder(bound=set(_BUILT_IN)))
    return finder.uses
