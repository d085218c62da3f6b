"""A Jinja template with its includes, compiled once."""

import itertools
import re
from functools import partial

import jinja2
from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from grader.inputs.prompts.includes import MAX_TOKENS, Includes
from grader.inputs.prompts.jinja.sandbox import OWN_TEXT, Sandbox, syntax_errors
from grader.inputs.prompts.jinja.variables import find_uses
from grader.inputs.prompts.roles import MARKS, ROLE_LINES, RoleStyle, tighten
from grader.inputs.prompts.template import TemplateText
from grader.inputs.prompts.worker import WorkerTemplate

_SYNTAX = jinja2.Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])  # only parses
_TOKENS_PER_TEMPLATE = 20  # what compiling even an empty one costs
_INCLUDES = (nodes.Include, nodes.Extends, nodes.Import, nodes.FromImport)
# Prompty's way to lay out examples or history: a line `{{ item.role }}:`.
_COMPUTED_ROLE_LINE = (
    r"""(?m)^[ \t]*+#*+[ \t]*+\{\{ *+(role|\w++(?:\.role|\[["']role["']\])) *+\}\}:[ \t]*+$"""
)


class JinjaTemplate(WorkerTemplate):
    def __init__(self, source: TemplateText, includes: Includes, roles: RoleStyle | None) -> None:
        self._includes = includes
        self._roles = roles
        self._sources: dict[str, TemplateText] = {}
        self._trees: dict[str, nodes.Template] = {}
        self._parse(source)
        self.uses = find_uses(self._trees[source.path], self._trees)
        for tree in self._trees.values():
            _OwnTextMarker().visit(tree).set_environment(None)
        self.compile(partial(Sandbox, self._sources, self._trees, MARKS), source.path)

    def _parse(self, source: TemplateText) -> None:
        text = source.text
        if self._roles in ROLE_LINES:
            text = re.sub(_COMPUTED_ROLE_LINE, r"{{ \1 | role_line }}", text)
        with syntax_errors(source):
            tokens = sum(1 for _ in itertools.islice(_SYNTAX.lex(text), MAX_TOKENS + 1))
            self._includes.count_tokens(tokens + _TOKENS_PER_TEMPLATE)
            tree = _SYNTAX.parse(text)
        self._sources[source.path], self._trees[source.path] = source, tree
        for node in tree.find_all(_INCLUDES):
            optional = isinstance(node, nodes.Include) and node.ignore_missing
            node.template = self._resolved(node.template, source, optional)  # type: ignore[attr-defined]

    def _resolved(self, name: nodes.Expr, source: TemplateText, optional: bool) -> nodes.Expr:
        """Parses the files that an include names, and returns their paths from the root."""
        if isinstance(name, nodes.CondExpr) and name.expr2:
            name.expr1 = self._resolved(name.expr1, source, optional)
            name.expr2 = self._resolved(name.expr2, source, optional)
            return name
        options = name.items if isinstance(name, nodes.List | nodes.Tuple) else [name]
        names = [str(option.value) for option in options if isinstance(option, nodes.Const)]
        if len(names) < len(options):
            cause = "an include's name must be written out; choose between files with {% if %}"
            raise source.error(cause, name.lineno)
        if optional and not self._includes.search(names, source):
            return nodes.Const("", lineno=name.lineno)
        path = self._includes.find(names, source, name.lineno)
        with self._includes.inside(path):
            if path not in self._trees:
                self._parse(self._includes.body(path, self._roles))
        return nodes.Const(path, lineno=name.lineno)


class _OwnTextMarker(NodeTransformer):
    """Makes the text between tags come out as `Own`."""

    def visit_TemplateData(self, node: nodes.TemplateData) -> nodes.Node:
        own = nodes.Filter(nodes.Const(tighten(node.data)), OWN_TEXT, [], [], None, None)
        return nodes.MarkSafeIfAutoescape(own).set_lineno(node.lineno)
