"""Changes to a syntax tree, so that what Jinja would do unseen passes through the sandbox."""

from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from grader.inputs.prompts.roles import tighten


class Meter(NodeTransformer):
    def generic_visit(self, node: nodes.Node, *args: object, **kwargs: object) -> nodes.Node:
        node = super().generic_visit(node)
        match node:
            case nodes.TemplateData():
                own = _through("<own>", nodes.Const(tighten(node.data), lineno=node.lineno))
                return nodes.MarkSafeIfAutoescape(own, lineno=node.lineno)
            case nodes.Concat():
                return _through("<concat>", nodes.List(node.nodes, lineno=node.lineno))
            case nodes.List() | nodes.Dict() | nodes.Tuple(ctx="load"):
                return _through("<charge>", node)
            case nodes.Getitem(arg=nodes.Slice()):
                return _through("<charge>", node)
            case nodes.Compare() | nodes.Operand():
                node.expr = _through("<check>", node.expr)
            case nodes.For() | nodes.Block():
                tick = _through("<tick>", nodes.Const(None, lineno=node.lineno))
                node.body.insert(0, nodes.ExprStmt(tick, lineno=node.lineno))
                if isinstance(node, nodes.For) and node.test:
                    node.test = _through("<tick>", node.test)
        return node


def _through(name: str, value: nodes.Node) -> nodes.Filter:
    return nodes.Filter(value, name, [], [], None, None, lineno=value.lineno)
