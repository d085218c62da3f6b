"""Fills the holes of text from source code, and tells which of its lines that takes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from grader.core.errors import InputError
from grader.inputs.prompts.code.syntax import Language
from grader.inputs.prompts.code.values import (
    Built,
    Choice,
    Constant,
    Data,
    Hole,
    Origin,
    Text,
    Value,
    now,
    parts_of,
    walk,
    words_in,
)
from grader.inputs.prompts.document_var import is_document_name
from grader.inputs.prompts.placeholders import value_of
from grader.inputs.prompts.template import (
    MISSING,
    Budget,
    Lines,
    Span,
    Template,
    TracedTemplate,
    Use,
    Uses,
    no_value,
)

Values = Mapping[str, object]


class CodeTemplate(TracedTemplate):
    """One message. Where its text is itself a template, `engine` fills that."""

    def __init__(
        self, content: Value, language: Language, settings: Iterable[Span], engine: Template | None
    ) -> None:
        self._content, self._language, self._engine = content, language, engine
        self._settings = set(settings)
        # This also works out every value that waited, so that rendering reads no file.
        self._literals = {o for each in walk(content, _with_tests) for o in _origins(each)}
        self._wording = {o for each in walk(content) for o in _origins(each) if o.words > 1}
        self.uses = engine.uses if engine else _uses(content)

    def render(self, values: Values, budget: Budget) -> list[str]:
        # Plain `str`, since the program does not trim white space either.
        if self._engine:
            return ["".join(self._engine.render(values, budget))]
        try:
            return [
                self._language.printed(_Filling(values, self._language, budget).of(self._content))
            ]
        except _NoValueError as error:
            raise InputError.at(budget.path, no_value(str(error))) from None
        except TimeoutError:
            raise InputError.at(budget.path, "a pattern in the prompt runs too long") from None

    def needed(self, values: Values) -> dict[str, object]:
        if self._engine:
            return {
                n: None for n, use in self.uses.items() if use is Use.ALWAYS and n not in values
            }
        needed: dict[str, object] = {}
        for each in self._reached(values, needed):
            is_open = isinstance(each, Data) or (isinstance(each, Hole) and not each.fallback)
            if is_open and value_of(name := getattr(each, "name", ""), values) is MISSING:
                needed[name] = None
        return needed

    def lines(self, values: Values) -> Lines:
        sent = {origin for each in self._reached(values, {}) for origin in _origins(each)}
        covered = {origin.span for origin in sent} | self._settings
        uncovered = {origin.span for origin in self._wording - sent}
        return Lines(tuple(sorted(covered)), tuple(sorted(uncovered)))

    def _reached(self, values: Values, tests: dict[str, object]) -> Iterator[Value]:
        """What goes into the text. A test that still needs a value is noted, and taken to hold."""
        filling = _Filling(values, self._language, Budget("", 0))

        def within(each: Value) -> Iterable[Value | None]:
            if isinstance(each, Choice):
                if not (side := filling.side(each)):
                    tests.setdefault(getattr(now(each.test), "name", ""), True)
                return (side or each.then,)
            if isinstance(each, Hole):
                return (each.fallback,) if value_of(each.name, values) is MISSING else ()
            return each.parts if isinstance(each, Built) else ()

        return walk(self._content, within)


class _NoValueError(Exception):
    pass


class _Filling:
    def __init__(self, values: Values, language: Language, budget: Budget) -> None:
        self._values, self._language, self._budget = values, language, budget
        self._done: dict[Value, object] = {}

    def of(self, value: Value) -> object:
        if (value := now(value)) not in self._done:
            self._done[value] = self._filled(value)
        return self._done[value]

    def side(self, options: Choice) -> Value | None:
        try:
            return options.then if self.of(options.test) else options.otherwise
        except _NoValueError:
            return options.certain

    def _filled(self, value: Value) -> object:
        match value:
            case Text():
                return value.text
            case Constant():
                return value.value
            case Built():
                texts: Sequence[str] = [self._language.printed(self.of(e)) for e in value.parts]
                self._budget.allow(sum(map(len, texts)))
                return value.make(texts)
            case Choice():
                return self.of(self.side(value) or self._untested(value))
        name = getattr(value, "name", "")
        if (given := value_of(name, self._values)) is not MISSING:
            if isinstance(value, Hole) and isinstance(given, str):
                return value.finish(given)
            return given
        if isinstance(value, Hole) and value.fallback:
            return self.of(value.fallback)
        raise _NoValueError(name)

    def _untested(self, options: Choice) -> Value:
        raise _NoValueError(getattr(now(options.test), "name", ""))


def _origins(value: Value) -> tuple[Origin, ...]:
    return value.origins if isinstance(value, Text | Constant) else ()


def _with_tests(value: Value) -> Iterable[Value | None]:
    return (value.test, *parts_of(value)) if isinstance(value, Choice) else parts_of(value)


def _printed_parts(value: Value) -> Iterable[Value | None]:
    if isinstance(value, Hole):
        return (value.fallback,)
    return () if isinstance(value, Data) else parts_of(value)


def _uses(content: Value) -> Uses:
    def certain_parts(each: Value) -> Iterable[Value | None]:
        return (each.certain,) if isinstance(each, Choice) else _printed_parts(each)

    def with_tests(each: Value) -> Iterable[Value | None]:
        return (*_printed_parts(each), each.test if isinstance(each, Choice) else None)

    always = set(walk(content, lambda each: each.parts if isinstance(each, Built) else ()))
    printed = {*walk(content, _printed_parts), *walk(content, certain_parts)}
    uses = Uses()
    for each in walk(content, with_tests):
        if isinstance(each, Hole | Data) and not _is_the_prompt(each, content):
            is_open = each in printed and not getattr(each, "fallback", None)
            use = Use.CONTROL if not is_open else Use.ALWAYS if each in always else Use.SOMETIMES
            is_printed_elsewhere = uses.get(each.name) is Use.SOMETIMES and use is Use.CONTROL
            if use is Use.SOMETIMES and uses.get(each.name) is Use.CONTROL:
                uses[each.name] = use
            elif not is_printed_elsewhere:
                uses.add(each.name, use)
    return uses


def _is_the_prompt(hole: Hole | Data, content: Value) -> bool:
    """Whether a variable such as `text` holds the prompt, which the document must not replace."""
    is_built = isinstance(hole, Hole) and isinstance(hole.fallback, Choice | Built)
    return is_built and is_document_name(hole.name) and 2 * words_in(hole) > words_in(content)


def outline(content: Value) -> str:
    """The text for a reader, with its holes as {name} and both sides of each condition."""

    def shown(each: Value) -> str:
        if isinstance(each, Text):
            return each.text
        is_open = isinstance(each, Hole | Data) and not getattr(each, "fallback", None)
        return f"{{{getattr(each, 'name', '')}}}" if is_open else ""

    return "".join(map(shown, walk(content, _printed_parts)))
