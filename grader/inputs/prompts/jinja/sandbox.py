"""Compiles and renders templates in Jinja's sandbox, which keeps them from Python's objects.

Nothing here bounds time or memory, so only the process of `worker` may call it.
"""

import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import jinja2
from jinja2 import nodes
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import SandboxedEnvironment

from grader.core.errors import InputError
from grader.core.request import Role
from grader.inputs.files.nodes import changed_values
from grader.inputs.prompts.roles import role_named
from grader.inputs.prompts.template import Own, TemplateText, Unset, Values, no_value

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
        if undefined := re.fullmatch(r"'(\w+)' is undefined", str(error)):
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
