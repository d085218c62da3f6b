"""Jinja templates, in a sandbox.

Nothing here bounds time or memory, so only the process of `worker` may call it.
"""

import itertools
import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import jinja2
from jinja2 import nodes
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import SandboxedEnvironment
from jinja2.visitor import NodeTransformer

from grader.config.nodes import changed_values
from grader.core.errors import InputError
from grader.core.request import Role
from grader.prompts.includes import (
    MARKS,
    MAX_TOKENS,
    ROLE_LINES,
    Includes,
    RoleStyle,
    role_named,
    tighten,
)
from grader.prompts.template import Own, TemplateText, Unset, UseFinder, Uses, Values, no_value
from grader.prompts.worker import WorkerTemplate

OWN_TEXT = "<own>"  # the filter that marks the template's own text; no template can spell it
# `random` and `lipsum` would make two renderings differ; the rest serve web pages and debugging.
_REMOVED = ("random", "lipsum", "urlize", "xmlattr", "pprint")


class _Undefined(jinja2.StrictUndefined):
    """A variable with no value may be tested, as in `{% if focus %}`, but not printed."""

    __slots__ = ()

    def __bool__(self) -> bool:  # type: ignore[override]
        return False


class Sandbox(jinja2.BaseLoader):
    """The compiled files of one template, the first of which it renders. It loads no others."""

    def __init__(
        self,
        sources: Mapping[str, TemplateText],
        trees: Mapping[str, nodes.Template],
        marks: Mapping[Role, str],  # as the process that loaded the prompt writes them
    ) -> None:
        self._sources, self._marks = sources, marks
        environment = SandboxedEnvironment(
            loader=self, undefined=_Undefined, finalize=_printed, optimized=False
        )
        for name in _REMOVED:
            environment.filters.pop(name, None)
            environment.globals.pop(name, None)
        environment.globals["_absent"] = _Undefined  # for a Go template's fields
        environment.filters |= {OWN_TEXT: Own, "role_line": self._role_line}
        self._compiled: dict[str, jinja2.Template] = {}
        for path, tree in trees.items():
            tree.set_environment(environment)
            with syntax_errors(self._sources[path]):
                code = environment.compile(tree, path, f"<{path}>")
            self._compiled[path] = jinja2.Template.from_code(environment, code, environment.globals)

    def load(
        self, environment: jinja2.Environment, name: str, globals: object = None
    ) -> jinja2.Template:
        if name not in self._compiled:
            raise jinja2.TemplateNotFound(name)
        return self._compiled[name]

    def __call__(self, values: Values) -> Iterator[str]:
        values = changed_values(
            values, lambda value: jinja2.Undefined() if isinstance(value, Unset) else value
        )
        try:
            yield from next(iter(self._compiled.values())).generate(values)
        except MemoryError:
            raise
        except Exception as error:  # a template can cause almost any
            raise self._explain(error) from None

    def _role_line(self, value: object) -> str:
        return Own(self._marks[role]) if (role := role_named(value)) else f"{value}:"

    def _explain(self, error: Exception) -> InputError:
        source, line = next(iter(self._sources.values())), None
        for frame, number in traceback.walk_tb(error.__traceback__):
            if (path := frame.f_code.co_filename[1:-1]) in self._sources:
                source, line = self._sources[path], number
        if isinstance(error, RecursionError):
            return source.error("the template calls itself without end", line)
        if isinstance(error, SecurityError):
            return source.error(f"the sandbox refuses this: {error}", line)
        # Jinja gives the variable's name only in its message.
        if undefined := re.fullmatch(r"'([\w.]+)' is undefined", str(error)):
            return source.error(no_value(undefined[1]), line)
        advice = "; check `vars`" if isinstance(error, jinja2.UndefinedError) else ""
        return source.error(f"the template fails: {error!s:.200}{advice}", line)


@contextmanager
def syntax_errors(source: TemplateText) -> Iterator[None]:
    try:
        yield
    except jinja2.TemplateSyntaxError as error:
        raise source.error(f"invalid Jinja: {error.message!s:.300}", error.lineno) from None
    except (SyntaxError, ValueError, MemoryError, NotImplementedError) as error:
        raise source.error(f"Jinja cannot compile this template: {error!s:.200}") from None
    except RecursionError:
        raise source.error("is nested too deeply to read") from None


@jinja2.pass_context  # which also stops Jinja from joining constant values to the template's text
def _printed(_: Context, value: object) -> object:
    """Prints an iterator as a list, since its address would differ between renderings."""
    if isinstance(value, Iterator) and not isinstance(value, LoopContext):
        return list(value)
    return value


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


SYNTAX = jinja2.Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])  # only parses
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
        self.sources = list(self._sources.values())
        self.uses = find_uses(self._trees[source.path], self._trees)
        for tree in self._trees.values():
            _OwnTextMarker().visit(tree).set_environment(None)
        self.compile(partial(Sandbox, self._sources, self._trees, MARKS), source.path)

    def _parse(self, source: TemplateText) -> None:
        text = source.text
        if self._roles in ROLE_LINES:
            text = re.sub(_COMPUTED_ROLE_LINE, r"{{ \1 | role_line }}", text)
        with syntax_errors(source):
            tokens = sum(1 for _ in itertools.islice(SYNTAX.lex(text), MAX_TOKENS + 1))
            self._includes.count_tokens(tokens + _TOKENS_PER_TEMPLATE)
            tree = SYNTAX.parse(text)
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
