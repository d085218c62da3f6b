"""One rendering of a Go template."""

from collections import ChainMap
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass

from grader.inputs.prompts.go.functions import FUNCTIONS, printed
from grader.inputs.prompts.go.parser import (
    Constant,
    Definition,
    GoAction,
    GoExpression,
    GoField,
    GoNode,
)
from grader.inputs.prompts.template import MISSING, Budget, TemplateText, look_up, no_value

_Scope = ChainMap[str, object]  # the variables, and the dot
_Output = Generator[str, None, str]  # ends with "break", "continue" or nothing

TESTS = ("and", "or", "not", "eq", "ne", "len")  # which may ask about a variable with no value


@dataclass(frozen=True)
class _Absent:
    """Stands for a variable with no value, which is false in a test and an error if printed."""

    name: str

    def __bool__(self) -> bool:
        return False


class _UnworkableError(Exception):
    pass


class GoRenderer:
    def __init__(self, definitions: Mapping[str, Definition], budget: Budget) -> None:
        self._definitions = definitions
        self._budget = budget

    def run(self, definition: Definition, dot: object) -> _Output:
        return self._nodes(definition.nodes, ChainMap({".": dot, "$": dot}), definition.source)

    def _nodes(self, nodes: list[GoNode], scope: _Scope, source: TemplateText) -> _Output:
        self._budget.check_time()
        for node in nodes:
            if isinstance(node, str):
                yield node
                continue
            try:
                if jump := (yield from self._action(node, scope, source)):
                    return jump
            except _UnworkableError as error:
                raise source.error(str(error), node.line) from None
        return ""

    def _action(self, action: GoAction, outer: _Scope, source: TemplateText) -> _Output:
        value = self._value(action.value, outer)
        scope = outer.new_child() if action.keyword else outer
        _assign(action, scope, (value, value))
        match action.keyword:
            case "break" | "continue":
                return action.keyword
            case "template":
                yield from self.run(self._definitions[action.template], value)
            case "range" if value:
                for key, item in _items(value):
                    inner = scope.new_child({".": item})
                    _assign(action, inner, (key, item))
                    if (yield from self._nodes(action.body, inner, source)) == "break":
                        break
            case "if" | "with" | "range":
                if value and action.keyword == "with":
                    scope["."] = value
                chosen = action.body if value else action.otherwise
                return (yield from self._nodes(chosen, scope, source))
            case _ if not action.variables:
                yield "<no value>" if _present(value) is None else printed(value)
        return ""

    def _value(self, expression: GoExpression, scope: _Scope) -> object:
        if isinstance(expression, Constant):
            return expression.value
        if isinstance(expression, GoField):
            return self._field(expression, scope)
        name, values = expression.function, []
        for argument in expression.arguments:
            values.append(value := self._value(argument, scope))
            if name in ("and", "or") and bool(value) == (name == "or"):
                break
        if name not in TESTS:
            values = [*map(_present, values)]
        elif name not in ("and", "or"):
            # A field of a struct that is left unset is the zero value of its type.
            zero = next((type(given)() for given in values if isinstance(given, str | int)), None)
            values = [zero if isinstance(given, _Absent) else given for given in values]
        self._budget.allow(sum(len(given) for given in values if isinstance(given, str)))
        try:
            return FUNCTIONS[name](*values)
        except (ArithmeticError, LookupError, TypeError, ValueError):
            given = ", ".join(f"{given!r:.40}" for given in values[:5]) or "nothing"
            raise _UnworkableError(f"'{name}' does not work on {given}") from None

    def _field(self, field: GoField, scope: _Scope) -> object:
        if not isinstance(field.start, str):
            start = self._value(field.start, scope)
        elif (start := scope.get(field.start, MISSING)) is MISSING:
            raise _UnworkableError(f"the variable '{field.start}' is not declared")
        if isinstance(start, _Absent):
            return _Absent(".".join([start.name, *field.keys]))
        value = look_up(start, list(field.keys))
        return _Absent(".".join(field.keys)) if value is MISSING else value


def _present(value: object) -> object:
    if isinstance(value, _Absent):
        raise _UnworkableError(no_value(value.name))
    return value


def _assign(action: GoAction, scope: _Scope, values: tuple[object, object]) -> None:
    for name, value in zip(reversed(action.variables), reversed(values), strict=False):
        holders = (names for names in scope.maps if action.declares or name in names)
        next(holders, scope)[name] = value


def _items(value: object) -> Iterable[tuple[object, object]]:
    if isinstance(value, Mapping):
        return [(key, value[key]) for key in sorted(value, key=str)]
    if isinstance(value, int):
        return enumerate(range(value))
    return enumerate(value if isinstance(value, list | tuple) else [value])
