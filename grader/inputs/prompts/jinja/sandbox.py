"""Jinja's sandbox keeps a template from Python's objects. This one also bounds time and memory.

Every operation is priced before it runs and measured afterwards, in the thread that renders, so
no signal or second process is needed.
"""

from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any

import jinja2
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

from grader.inputs.prompts.jinja.costs import cost, in_order, operator_cost, size_of
from grader.inputs.prompts.roles import mark, role_named
from grader.inputs.prompts.template import Budget, Own

# `random` and `lipsum` would make two renderings differ; the rest serve web pages and debugging.
_REMOVED = ("random", "lipsum", "urlize", "xmlattr", "pprint")
_READ_ONLY_FILTERS = ("length", "count", "first", "last", "default", "d")
_METHODS = frozenset(
    """
    capitalize casefold center count endswith find format format_map index isalnum isalpha isdigit
    islower isnumeric isspace istitle isupper join ljust lower lstrip partition removeprefix
    removesuffix replace rfind rjust rsplit rstrip split splitlines startswith strip swapcase title
    upper zfill append copy extend get insert items keys pop reverse setdefault sort update values
    """.split()  # noqa: SIM905
)
_TOTAL_TO_LARGEST = 16  # all that a rendering builds, against the limit for one value


class Account:
    """What one rendering has built so far."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.limit = budget.max_chars
        self._built = 0

    def check(self, value: object) -> object:
        """For a value about to be read in full: a list may have grown since it was built."""
        self.budget.allow(size_of(value, self.limit))
        self.budget.tick()
        return value

    def charge(self, value: Any) -> Any:
        """For a value just built. An iterator is run now, where each step is counted."""
        if isinstance(value, Iterator) and not isinstance(value, jinja2.runtime.LoopContext):
            return self.charge(list(self._one_by_one(value)))
        size = size_of(value, self.limit)
        self._built += size
        self.budget.allow(max(size, self._built // _TOTAL_TO_LARGEST))
        self.budget.tick()
        return value

    def _one_by_one(self, items: Iterator[object]) -> Iterator[object]:
        for count, item in enumerate(items):
            self.budget.allow(count * 8)
            yield self.charge(item)


ACCOUNT: ContextVar[Account] = ContextVar("account")


class _Undefined(jinja2.StrictUndefined):
    """May be tested, as in `{% if focus %}`, but not printed."""

    __slots__ = ()

    def __bool__(self) -> bool:  # type: ignore[override]
        return False


@jinja2.pass_context
def _print(_: Context, value: object) -> object:
    return ACCOUNT.get().charge(value)


class Sandbox(SandboxedEnvironment):
    """Renders only the templates in `compiled`, and only while ACCOUNT is set."""

    intercepted_binops = frozenset(("+", "-", "*", "/", "//", "%", "**"))

    def __init__(self) -> None:
        super().__init__(
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
            undefined=_Undefined,
            finalize=_print,
            optimized=False,  # it would work out constants while loading, outside any budget
        )
        self.compiled: dict[str, jinja2.Template] = {}
        for name in _REMOVED:
            self.filters.pop(name, None)
            self.globals.pop(name, None)
        self.filters = {name: _priced(name, each) for name, each in self.filters.items()}
        self.filters |= {name: _with_context(each) for name, each in _OWN_FILTERS.items()}
        self.tests = {name: _priced(name, each) for name, each in self.tests.items()}

    def _load_template(self, name: str, globals: Any) -> jinja2.Template:
        ACCOUNT.get().budget.tick()
        if name not in self.compiled:
            raise jinja2.TemplateNotFound(name)
        return self.compiled[name]

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if isinstance(obj, str | int | float | list | tuple | dict | set) and callable(value):
            return attr in _METHODS
        return super().is_safe_attribute(obj, attr, value)

    def getitem(self, obj: Any, argument: Any) -> Any:
        ACCOUNT.get().budget.tick()
        if not isinstance(argument, str | int | slice | jinja2.Undefined | None):
            raise TypeError("a key must be text or a whole number")
        return super().getitem(obj, argument)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        account = ACCOUNT.get()
        method = getattr(function, "__wrapped__", function)  # Jinja wraps `str.format`
        name, subject = getattr(method, "__name__", ""), getattr(method, "__self__", None)
        if name in ("append", "get"):  # which do not read the rest of their subject
            subject = None
        name = f"str.{name}" if name in ("join", "format") else name  # unlike their filters
        account.budget.allow(cost(name, subject, in_order(args, kwargs), account.limit))
        return account.charge(super().call(context, function, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        account = ACCOUNT.get()
        account.budget.allow(operator_cost(operator, left, right, account.limit))
        return account.charge(super().call_binop(context, operator, left, right))


def _priced(name: str, function: Any) -> Callable[..., Any]:
    """The filter or test, within the budget. Taking the context stops Jinja running it early."""
    wanted = getattr(getattr(function, "jinja_pass_arg", None), "name", None)

    @jinja2.pass_context
    def priced(context: Context, subject: object, /, *args: object, **kwargs: object) -> object:
        account = ACCOUNT.get()
        reads_all = name not in _READ_ONLY_FILTERS
        if reads_all:
            account.budget.allow(cost(name, subject, in_order(args, kwargs), account.limit))
        passed: Mapping[str | None, tuple[object, ...]] = {
            "context": (context,),
            "eval_context": (context.eval_ctx,),
            "environment": (context.environment,),
        }
        result = function(*passed.get(wanted, ()), subject, *args, **kwargs)
        account.budget.tick()
        return account.charge(result) if reads_all else result

    return priced


def _with_context(function: Callable[[Any], object]) -> Callable[..., object]:
    return jinja2.pass_context(lambda _, value: function(value))


def _tick(value: object) -> object:
    ACCOUNT.get().budget.tick()
    return value


def _role_line(value: object) -> str:
    return Own(mark(role)) if (role := role_named(value)) else f"{ACCOUNT.get().charge(value)}:"


# A template cannot spell these names; `rewrite` puts them into its syntax tree.
_OWN_FILTERS: dict[str, Callable[[Any], object]] = {
    "<own>": Own,
    "<tick>": _tick,
    "<check>": lambda value: ACCOUNT.get().check(value),
    "<charge>": lambda value: ACCOUNT.get().charge(value),
    "<concat>": lambda parts: "".join(map(str, ACCOUNT.get().charge(parts))),
    "role_line": _role_line,
}
