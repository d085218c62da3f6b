"""The variables that a Jinja template and its includes expect, and how they use them."""

from collections.abc import Iterable, Mapping

from jinja2 import nodes

from grader.inputs.prompts.template import Use, Uses

_BUILT_IN = (
    *("range", "dict", "namespace", "cycler", "joiner"),
    *("loop", "self", "super", "caller", "varargs", "kwargs"),
)


def find_uses(main: nodes.Template, included: Mapping[str, nodes.Template]) -> Uses:
    finder = _Finder(included)
    finder.visit(main, set(_BUILT_IN), Use.ALWAYS)
    return finder.uses


class _Finder:
    """Walks in the order of rendering. `bound` holds the names that the template has set."""

    def __init__(self, included: Mapping[str, nodes.Template]) -> None:
        self.uses = Uses()
        self._unvisited = dict(included)

    def visit(self, node: nodes.Node, bound: set[str], use: Use) -> None:
        match node:
            case nodes.Name(ctx="load"):
                if node.name not in bound:
                    self.uses.add(node.name, use)
            case nodes.Name():
                bound.add(node.name)
            case nodes.Template():
                self._each(sorted(node.body, key=lambda n: type(n) is nodes.Extends), bound, use)
            case nodes.If() | nodes.CondExpr():
                self._condition(node.test, bound, use)
                self._each(node.iter_child_nodes(exclude=("test",)), bound, Use.SOMETIMES)
            case nodes.And() | nodes.Or():
                self._condition(node.left, bound, use)
                self.visit(node.right, bound, Use.SOMETIMES)
            case nodes.Filter(name="default" | "d", node=nodes.Name() as name):
                self._condition(name, bound, use)
                self._each(node.iter_child_nodes(exclude=("node",)), bound, Use.SOMETIMES)
            case nodes.For():
                self._condition(node.iter, bound, use)
                self._each(node.iter_child_nodes(exclude=("iter",)), {*bound}, Use.SOMETIMES)
            case nodes.Assign():
                self._each([node.node, node.target], bound, use)
            case nodes.AssignBlock():
                self._each([*node.body, *filter(None, [node.filter]), node.target], bound, use)
            case nodes.With():
                self._each([*node.values, *node.targets, *node.body], {*bound}, use)
            case nodes.Macro():
                bound.add(node.name)
                self._each(node.iter_child_nodes(), {*bound}, Use.SOMETIMES)
            case nodes.CallBlock():
                self.visit(node.call, bound, use)
                self._each(node.iter_child_nodes(exclude=("call",)), {*bound}, Use.SOMETIMES)
            case nodes.Block():  # another may take its place
                self._each(node.body, {*bound}, Use.SOMETIMES)
            case nodes.Include() | nodes.Extends() | nodes.Import() | nodes.FromImport():
                self._include(node, bound, use)
            case _:
                self._each(node.iter_child_nodes(), bound, use)

    def _each(self, children: Iterable[nodes.Node], bound: set[str], use: Use) -> None:
        for child in children:
            self.visit(child, bound, use)

    def _condition(self, node: nodes.Node, bound: set[str], use: Use) -> None:
        match node:
            case nodes.Name():
                self.visit(node, bound, Use.CONTROL)
            case nodes.Not() | nodes.And() | nodes.Or() | nodes.Test() | nodes.Compare():
                for child in node.iter_child_nodes():
                    self._condition(child, bound, use)
            case _:
                self.visit(node, bound, use)

    def _include(
        self,
        node: nodes.Include | nodes.Extends | nodes.Import | nodes.FromImport,
        bound: set[str],
        use: Use,
    ) -> None:
        self.visit(node.template, bound, use)
        is_fixed = isinstance(node.template, nodes.Const)
        for name in [node.template] if is_fixed else node.template.find_all(nodes.Const):
            if isinstance(name, nodes.Const) and name.value in self._unvisited:
                included = self._unvisited.pop(name.value)
                self.visit(included, {*bound}, use if is_fixed else Use.SOMETIMES)
        if isinstance(node, nodes.Import):
            bound.add(node.target)
        elif isinstance(node, nodes.FromImport):
            bound.update(name if isinstance(name, str) else name[1] for name in node.names)
