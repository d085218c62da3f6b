"""A Jinja template with its includes, compiled once."""

import dataclasses
import itertools
import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import jinja2
from jinja2 import nodes
from jinja2.exceptions import SecurityError

from grader.core.errors import InputError
from grader.inputs.prompts.front_matter import split_front_matter
from grader.inputs.prompts.includes import MAX_TOKENS, Includes
from grader.inputs.prompts.jinja.rewrite import Meter
from grader.inputs.prompts.jinja.sandbox import ACCOUNT, Account, Sandbox
from grader.inputs.prompts.jinja.variables import find_uses
from grader.inputs.prompts.roles import RoleStyle, has_role_lines, mark_roles
from grader.inputs.prompts.template import Budget, Source, Unset, no_value

_TOKENS_PER_TEMPLATE = 20  # what compiling even an empty one costs
_INCLUDES = (nodes.Include, nodes.Extends, nodes.Import, nodes.FromImport)
# Prompty's way to lay out examples or history: a line `{{ item.role }}:`.
_COMPUTED_ROLE_LINE = (
    r"""(?m)^[ \t]*+#*+[ \t]*+\{\{ *+(role|\w++(?:\.role|\[["']role["']\])) *+\}\}:[ \t]*+$"""
)


class JinjaTemplate:
    def __init__(self, source: Source, includes: Includes, roles: RoleStyle | None) -> None:
        self._source = source
        self._includes = includes
        self._roles = roles
        self._sandbox = Sandbox()
        self._sources: dict[str, Source] = {}
        self._trees: dict[str, nodes.Template] = {}
        self._parse(source)
        self.uses = find_uses(self._trees[source.path], self._trees)
        for path, tree in self._trees.items():
            self._sandbox.compiled[path] = self._compile(tree, self._sources[path])

    def render(self, values: Mapping[str, object], budget: Budget) -> list[str]:
        token = ACCOUNT.set(Account(budget))
        try:
            # A copy, as a template may append to a list that the next document shares.
            context = {name: _copied(value) for name, value in values.items()}
            return budget.collect(self._sandbox.compiled[self._source.path].generate(context))
        except InputError:
            raise
        except Exception as error:  # a template can cause almost any
            raise self._explain(error) from None
        finally:
            ACCOUNT.reset(token)

    def _parse(self, source: Source) -> None:
        text = source.text
        if has_role_lines(self._roles):
            text = re.sub(_COMPUTED_ROLE_LINE, r"{{ \1 | role_line }}", text)
        with _syntax_errors(source):
            tokens = sum(1 for _ in itertools.islice(self._sandbox.lex(text), MAX_TOKENS + 1))
            self._includes.count_tokens(tokens + _TOKENS_PER_TEMPLATE)
            tree = self._sandbox.parse(text)
        self._sources[source.path], self._trees[source.path] = source, tree
        for node in tree.find_all(_INCLUDES):
            optional = isinstance(node, nodes.Include) and node.ignore_missing
            node.template = self._resolved(node.template, source, optional)  # type: ignore[attr-defined]

    def _resolved(self, name: nodes.Expr, source: Source, optional: bool) -> nodes.Expr:
        """The expression with paths from the repository's root, whose files are now parsed."""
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
                included = split_front_matter(self._includes.read(path), path)[1]
                marked = mark_roles(included.text, self._roles)
                self._parse(dataclasses.replace(included, text=marked))
        return nodes.Const(path, lineno=name.lineno)

    def _compile(self, tree: nodes.Template, source: Source) -> jinja2.Template:
        with _syntax_errors(source):
            metered = Meter().visit(tree).set_environment(self._sandbox)
            code = self._sandbox.compile(metered, source.path, f"<{source.path}>")
        return jinja2.Template.from_code(self._sandbox, code, self._sandbox.make_globals(None))

    def _explain(self, error: Exception) -> InputError:
        source, line = self._source, None
        for frame, number in traceback.walk_tb(error.__traceback__):
            if (path := frame.f_code.co_filename[1:-1]) in self._sources:
                source, line = self._sources[path], number
        if isinstance(error, RecursionError):
            return source.error("the template calls itself without end", line)
        if isinstance(error, SecurityError):
            return source.error(f"the sandbox refuses this: {error}", line)
        if undefined := re.fullmatch(r"'(\w+)' is undefined", str(error)):
            return source.error(no_value(undefined[1]), line)
        advice = "; check `vars`" if isinstance(error, jinja2.UndefinedError) else ""
        return source.error(f"the template fails: {error!s:.200}{advice}", line)


@contextmanager
def _syntax_errors(source: Source) -> Iterator[None]:
    try:
        yield
    except jinja2.TemplateSyntaxError as error:
        raise source.error(f"invalid Jinja: {error.message!s:.300}", error.lineno) from None
    except (SyntaxError, ValueError, MemoryError, NotImplementedError) as error:
        raise source.error(f"Jinja cannot compile this template: {error!s:.200}") from None


def _copied(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _copied(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_copied, value))
    return jinja2.Undefined() if isinstance(value, Unset) else value
