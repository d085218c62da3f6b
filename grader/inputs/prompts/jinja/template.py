"""A Jinja template with its includes, compiled once."""

import dataclasses
import itertools
import pickle
import re
from collections.abc import Mapping
from typing import get_args

import jinja2
from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from grader.core.request import Role
from grader.inputs.prompts.includes import MAX_TOKENS, Includes
from grader.inputs.prompts.jinja.sandbox import OWN_TEXT, ParsedFiles, syntax_errors
from grader.inputs.prompts.jinja.variables import find_uses
from grader.inputs.prompts.jinja.worker import WORKER
from grader.inputs.prompts.roles import RoleStyle, has_role_lines, mark, mark_roles, tighten
from grader.inputs.prompts.template import Budget, Source, Unset

_SYNTAX = jinja2.Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])  # only parses
_TOKENS_PER_TEMPLATE = 20  # what compiling even an empty one costs
_INCLUDES = (nodes.Include, nodes.Extends, nodes.Import, nodes.FromImport)
# Prompty's way to lay out examples or history: a line `{{ item.role }}:`.
_COMPUTED_ROLE_LINE = (
    r"""(?m)^[ \t]*+#*+[ \t]*+\{\{ *+(role|\w++(?:\.role|\[["']role["']\])) *+\}\}:[ \t]*+$"""
)


class JinjaTemplate:
    def __init__(self, source: Source, includes: Includes, roles: RoleStyle | None) -> None:
        self._includes = includes
        self._roles = roles
        self._sources: dict[str, Source] = {}
        self._trees: dict[str, nodes.Template] = {}
        self._parse(source)
        self.uses = find_uses(self._trees[source.path], self._trees)
        for tree in self._trees.values():
            _OwnTextMarker().visit(tree).set_environment(None)
        marks = {role: mark(role) for role in get_args(Role)}
        self._files = pickle.dumps(ParsedFiles(self._sources, self._trees, marks))
        WORKER.run(self._files, None, Budget(source.path, 0))  # compiling finds further errors

    def render(self, values: Mapping[str, object], budget: Budget) -> list[str]:
        plain = {name: _for_jinja(value) for name, value in values.items()}
        return WORKER.run(self._files, plain, budget)

    def _parse(self, source: Source) -> None:
        text = source.text
        if has_role_lines(self._roles):
            text = re.sub(_COMPUTED_ROLE_LINE, r"{{ \1 | role_line }}", text)
        with syntax_errors(source):
            tokens = sum(1 for _ in itertools.islice(_SYNTAX.lex(text), MAX_TOKENS + 1))
            self._includes.count_tokens(tokens + _TOKENS_PER_TEMPLATE)
            tree = _SYNTAX.parse(text)
        self._sources[source.path], self._trees[source.path] = source, tree
        for node in tree.find_all(_INCLUDES):
            optional = isinstance(node, nodes.Include) and node.ignore_missing
            node.template = self._resolved(node.template, source, optional)  # type: ignore[attr-defined]

    def _resolved(self, name: nodes.Expr, source: Source, optional: bool) -> nodes.Expr:
        """Parses the files that an include names, and returns their paths from the root."""
        if isinstance(name, nodes.CondExpr) and name.expr2:
            name.expr1 = self._resolved(name.expr1, source, optional)
            name.expr2 = self._resolved(name.expr2, source, optional)
            return name
        options = name.items if isinstance(name, nodes.List | nodes.Tuple) else [name]
        names = [str(each.value) for each in options if isinstance(each, nodes.Const)]
        if len(names) < len(options):
            cause = "an include's name must be written out; choose between files with {% if %}"
            raise source.error(cause, name.lineno)
        if optional and not self._includes.search(names, source):
            return nodes.Const("", lineno=name.lineno)
        path = self._includes.find(names, source, name.lineno)
        with self._includes.inside(path):
            if path not in self._trees:
                included = self._includes.body(path)
                marked = mark_roles(included.text, self._roles)
                self._parse(dataclasses.replace(included, text=marked))
        return nodes.Const(path, lineno=name.lineno)


class _OwnTextMarker(NodeTransformer):
    """Makes the text between tags come out as `Own`."""

    def visit_TemplateData(self, node: nodes.TemplateData) -> nodes.Node:
        own = nodes.Filter(nodes.Const(tighten(node.data)), OWN_TEXT, [], [], None, None)
        return nodes.MarkSafeIfAutoescape(own).set_lineno(node.lineno)


def _for_jinja(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _for_jinja(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_for_jinja, value))
    return jinja2.Undefined() if isinstance(value, Unset) else value
