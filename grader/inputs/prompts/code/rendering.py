"""Fills the holes of text from source code, and tells which of its lines that takes."""

from collections.abc import Iterable, Iterator, Sequence

from grader.core.errors import InputError
from grader.inputs.prompts.code.syntax import LanguageTable
from grader.inputs.prompts.code.values import (
    Built,
    Conditional,
    Data,
    Hole,
    KnownText,
    LiteralPlace,
    Scalar,
    Value,
    is_open,
    name_of,
    parts_of,
    printed_parts,
    resolved,
    walk,
    words_in,
)
from grader.inputs.prompts.document_var import is_document_name
from grader.inputs.prompts.template import (
    MISSING,
    Budget,
    Lines,
    LineSpan,
    Template,
    Use,
    Uses,
    Values,
    no_value,
    value_of,
)


class CodeTemplate(Template):
    """Renders one message. Where its text is itself a template, `engine` fills that."""

    in_code = True

    def __init__(
        self,
        content: Value,
        language: LanguageTable,
        settings: Iterable[LineSpan],
        engine: Template | None,
    ) -> None:
        self._content, self._language, self._engine = content, language, engine
        self._settings = set(settings)
        # Walking works out every value that waited, so that rendering reads no file.
        list(walk(content, _with_tests))
        self._wording = {o for value in walk(content) for o in _origins(value) if o.words > 1}
        self.uses = engine.uses if engine else _uses(content)

    def render(self, values: Values, budget: Budget) -> list[str]:
        # Plain `str`, since the program does not trim white space either.
        if self._engine:
            return ["".join(self._engine.render(values, budget))]
        filling = _Filling(values, self._language, budget)
        try:
            return [self._language.printed(filling.of(self._content))]
        except _NoValueError as error:
            raise InputError.at(budget.path, no_value(str(error))) from None
        except TimeoutError:
            raise InputError.at(budget.path, "a pattern in the prompt runs too long") from None

    def needed(self, values: Values) -> dict[str, object]:
        if self._engine:
            return {name: None for name in self.uses.always if name not in values}
        needed: dict[str, object] = {}
        for value in self._reached(values, needed):
            if is_open(value) and value_of(name_of(value), values) is MISSING:
                needed[name_of(value)] = None
        return needed

    def lines(self, values: Values) -> Lines:
        sent = {origin for value in self._reached(values, {}) for origin in _origins(value)}
        covered = {origin.span for origin in sent} | self._settings
        uncovered = {origin.span for origin in self._wording - sent}
        return Lines(tuple(sorted(covered)), tuple(sorted(uncovered)))

    def _reached(self, values: Values, tests: dict[str, object]) -> Iterator[Value]:
        """Yields what goes into the text.

        A test with no value is put into `tests`, with the value that sends the most words.
        """
        filling = _Filling(values, self._language, Budget("", 0))

        def within(value: Value) -> Iterable[Value | None]:
            if isinstance(value, Conditional):
                if side := filling.side(value):
                    return (side,)
                is_longer = words_in(value.then) >= words_in(value.otherwise)
                holds = tests.setdefault(name_of(resolved(value.test)), is_longer)
                return (value.otherwise if holds is False else value.then,)
            if isinstance(value, Hole):
                return (value.fallback,) if value_of(value.name, values) is MISSING else ()
            return value.parts if isinstance(value, Built) else ()

        return walk(self._content, within)


class _NoValueError(Exception):
    pass


class _Filling:
    def __init__(self, values: Values, language: LanguageTable, budget: Budget) -> None:
        self._values, self._language, self._budget = values, language, budget
        self._done: dict[Value, object] = {}

    def of(self, value: Value) -> object:
        if (value := resolved(value)) not in self._done:
            self._done[value] = self._filled(value)
        return self._done[value]

    def side(self, options: Conditional) -> Value | None:
        try:
            return options.then if self.of(options.test) else options.otherwise
        except _NoValueError:
            return options.certain

    def _filled(self, value: Value) -> object:
        match value:
            case KnownText():
                return value.text
            case Scalar():
                return value.value
            case Built():
                texts: Sequence[str] = [
                    self._language.printed(self.of(part)) for part in value.parts
                ]
                self._budget.allow(sum(map(len, texts)))
                return value.make(texts)
            case Conditional():
                if side := self.side(value):
                    return self.of(side)
                raise _NoValueError(name_of(resolved(value.test)))
        name = name_of(value)
        if (given := value_of(name, self._values)) is not MISSING:
            if isinstance(value, Hole) and isinstance(given, str):
                return value.finish(given)
            return given
        if isinstance(value, Hole) and value.fallback:
            return self.of(value.fallback)
        raise _NoValueError(name)


def _origins(value: Value) -> tuple[LiteralPlace, ...]:
    return value.origins if isinstance(value, KnownText | Scalar) else ()


def _with_tests(value: Value) -> Iterable[Value | None]:
    return (value.test, *parts_of(value)) if isinstance(value, Conditional) else parts_of(value)


def _uses(content: Value) -> Uses:
    def with_tests(value: Value) -> Iterable[Value | None]:
        return (*printed_parts(value), value.test if isinstance(value, Conditional) else None)

    always = set(walk(content, lambda value: value.parts if isinstance(value, Built) else ()))
    printed = set(walk(content, printed_parts))
    uses = Uses()
    for value in walk(content, with_tests):
        if isinstance(value, Hole | Data) and not _is_the_prompt(value, content):
            use = Use.CONTROL
            if value in printed and is_open(value):
                use = Use.ALWAYS if value in always else Use.SOMETIMES
            if {use, uses.get(value.name)} == {Use.SOMETIMES, Use.CONTROL}:
                uses[value.name] = Use.SOMETIMES
            else:
                uses.add(value.name, use)
    return uses


def _is_the_prompt(hole: Hole | Data, content: Value) -> bool:
    """Whether a variable such as `text` holds the prompt, which the document must not replace."""
    is_built = isinstance(hole, Hole) and isinstance(hole.fallback, Conditional | Built)
    return is_built and is_document_name(hole.name) and 2 * words_in(hole) > words_in(content)


def outline(content: Value) -> str:
    """The text for a reader, with its holes as {name} and both sides of each condition."""

    def shown(value: Value) -> str:
        if isinstance(value, KnownText):
            return value.text
        return f"{{{name_of(value)}}}" if is_open(value) else ""

    return "".join(map(shown, walk(content, printed_parts)))
