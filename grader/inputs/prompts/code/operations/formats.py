"""Operations that fill a format string, or print data as JSON."""

import re

from grader.inputs.prompts.code import formatting
from grader.inputs.prompts.code.literal_data import as_plain
from grader.inputs.prompts.code.operations.operands import Operands, Operation, of_text
from grader.inputs.prompts.code.operations.texts import indoc
from grader.inputs.prompts.code.values import (
    Data,
    Hole,
    KnownText,
    Value,
    built,
    is_text,
    resolved,
)


def _format(pattern: str, *, sees_variables: bool = False) -> Operation:
    def operation(given: Operands) -> Value | None:
        if not is_text(given[0]):
            return None
        items, entries = list(given.items[1:]), dict(given.entries)
        if len(items) == 1 and isinstance(only := resolved(items[0]), Data) and only.callee is None:
            items, entries = list(only.items) or items, dict(only.entries) | entries

        def argument(key: str | int) -> Value:
            if isinstance(key, int):
                return items[key] if 0 <= key < len(items) else formatting.unknown_argument(key)
            return entries.get(key) or (given.variable(key) if sees_variables else Hole(key))

        return formatting.filled(given[0], pattern, argument)

    return operation


printf = _format(formatting.PERCENT)
rust_format = _format(formatting.BRACES, sees_variables=True)


def println(given: Operands) -> Value:
    return built(given.items, lambda texts: " ".join(texts) + "\n")


def _labelled_format(given: Operands) -> Value | None:
    """Swift passes the format under a label, as in `String(format:)`."""
    items = [*(value for key, value in given.entries if key == "format"), *given.items]
    return printf(given.with_items(*items))


def _message_format(given: Operands) -> Value | None:
    """Java's `MessageFormat` drops a lone apostrophe, and leaves as text what follows it."""

    def unquoted(found: re.Match[str]) -> str:
        return "'" if found[0] == "''" else re.sub("([{}])", r"\1\1", found[1]).replace("''", "'")

    template = of_text(lambda text: re.sub("''|'((?:[^']|'')*)'?", unquoted, text))(given)
    return _format(formatting.BRACES)(given.with_items(template or given[0], *given.items[1:]))


def _formatdoc(given: Operands) -> Value | None:
    template = of_text(indoc)(given) or given[0]
    return rust_format(given.with_items(template, *given.items[1:]))


def _go_template(given: Operands) -> Value | None:
    return given[1] if "{{" in (given.text(1) or "") else None


def _python_json(given: Operands) -> Value | None:
    options = {key: as_plain(value) for key, value in given.entries}
    if options.keys() - {"indent", "ensure_ascii"} or options.get("indent") not in (
        None,
        *range(9),
    ):
        return None
    return formatting.as_json(given[0], **options)


def _js_json(given: Operands) -> Value | None:
    indent = given.text(2) or ""
    if indent.isdecimal():
        return formatting.as_json(given[0], indent=int(indent[:1]), ensure_ascii=False)
    return (
        None
        if given.items[1:]
        else formatting.as_json(given[0], ensure_ascii=False, separators=(",", ":"))
    )


FORMAT_OPERATIONS: dict[str, Operation] = {
    "format": _format(formatting.BRACES),
    "format!": rust_format,
    "formatdoc": _formatdoc,
    "printf": printf,
    "labelled printf": _labelled_format,
    "message format": _message_format,
    "substitute": _format(formatting.DOLLARS),
    "go template": _go_template,
    "println": println,
    "newline": lambda given: KnownText("\n"),
    "python json": _python_json,
    "js json": _js_json,
}
