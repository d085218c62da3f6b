"""Loads the prompt, or the constant, that a selector names in a source file."""

import re
from collections.abc import Sequence
from dataclasses import replace

from grader.core import limits
from grader.core.errors import InputError, Problem
from grader.core.spelling import suggestion
from grader.inputs.files.nodes import Builder, Node, quoted
from grader.inputs.prompts.assembly import assemble
from grader.inputs.prompts.chat_lists import Turn
from grader.inputs.prompts.code import formatting
from grader.inputs.prompts.code.arguments import written_options
from grader.inputs.prompts.code.literal_data import as_node
from grader.inputs.prompts.code.python_data import python_data, python_default
from grader.inputs.prompts.code.rendering import CodeTemplate
from grader.inputs.prompts.code.requests import CodeMessage
from grader.inputs.prompts.code.scope import Function
from grader.inputs.prompts.code.selection import (
    CodePrompt,
    likely_prompts,
    prompts_in,
    with_context,
)
from grader.inputs.prompts.code.source_file import Codebase, SourceFile
from grader.inputs.prompts.code.values import bounded, known_text
from grader.inputs.prompts.data_files import list_selectors
from grader.inputs.prompts.includes import Includes
from grader.inputs.prompts.prompt import Prompt
from grader.inputs.prompts.syntax import Hints, Reading, Syntax, readings
from grader.inputs.prompts.template import LineSpan, Template, TemplateText
from grader.inputs.prompts.unsent import unsent_settings
from grader.inputs.revisions.tree import Tree

_ENGINES: dict[str, Syntax] = {"jinja2": "jinja", "mustache": "handlebars"}
# Fields that only a program fills in, and no prompt file has.
_BARE_FIELDS = {
    formatting.PERCENT: r"(?<![\d%])%(?:\(\w+\)|<\w+>|\d\$|\[\d\])?[sv@]|%\{\w+\}",
    formatting.BRACES: r"""(?<!["']: )(?<!["']:)(?<!\{)\{\d?\}""",
}


def load_from_source(tree: Tree, path: str, selector: str | None) -> Prompt:
    with bounded(path):
        includes = Includes(tree, path)
        file = Codebase(tree).file(path)
        selector = selector or python_default(file)
        names = re.findall(r"[^.\[\]'\"$@/:]+", selector or "")
        found = prompts_in(file, names)
        chosen, headers = python_data(file, tuple(names), includes)
        chosen = with_context(chosen or _selected(file, found, names), found)
        headers.append({key: value for key, (value, _) in chosen.settings.items()})
        warnings = _syntax_warnings(file, chosen)
        settings = {origin.span for _, origins in chosen.settings.values() for origin in origins}
        ways = _readings(chosen, file, settings, includes)
        files = {origin.span.path for origin in chosen.origins} | {span.path for span in settings}
        prompt = assemble([path, *sorted(files), *includes.files], ways, headers, warnings)
        if chosen.call is None:
            return prompt
        options = written_options(chosen.call)
        # Beside a model or a parameter, any other option is a setting too.
        others = unsent_settings({"parameters": options} if chosen.settings else options)
        return replace(prompt, unsent={**prompt.unsent, **others})


def read_constant(tree: Tree, builder: Builder, name: str) -> Node:
    """Gives the value that a name, or `Class.NAME`, has once its module is loaded."""
    with bounded(builder.path, 10 * limits.MAX_SOURCE_STEPS):
        file = Codebase(tree, is_data=True).file(builder.path)
        for line in file.syntax_errors():
            raise builder.error("has a syntax error", line)
        found = file.defined(tuple(name.split(".")))
        if found is None or isinstance(found, Function):
            hint = suggestion(name, map(".".join, file.definitions))
            raise builder.error(f"has no constant {quoted(name)}{hint}", None)
        return as_node(found, builder)


def _selected(file: SourceFile, found: Sequence[CodePrompt], names: list[str]) -> CodePrompt:
    """A selector may leave out the classes and modules around its name."""
    wanted, size = ".".join(names), len(names)
    exact = [prompt for prompt in found if prompt.selector == wanted]
    exact = exact or [
        prompt for prompt in found if size and f".{prompt.selector}".endswith(f".{wanted}")
    ]
    if len({prompt.wording for prompt in exact}) == 1:
        return exact[0]
    below = exact or [
        prompt for prompt in found if not size or f".{wanted}." in f".{prompt.selector}."
    ]
    if len(choices := likely_prompts(below)) == 1:
        return choices[0]
    place = f" at #{wanted}" if size else ""
    if choices:
        cause = f"holds several prompts{place}"
    elif errors := file.syntax_errors():
        raise InputError.at(file.path, f"has a syntax error, and no prompt{place}", errors[0])
    elif any(f".{'.'.join(defined)}".endswith(f".{wanted}") for defined in file.definitions):
        cause = f"has no text{place} that can be read, as the file is never run"
    else:
        found = prompts_in(file)
        close = suggestion(wanted, (prompt.selector for prompt in found))
        cause = f"has nothing{place}" if size else "holds no prompt text"
        if close:
            raise InputError.at(file.path, cause + close)
    selectors = [prompt.selector for prompt in choices or likely_prompts(found)]
    raise InputError.at(file.path, cause + list_selectors(file.path, selectors))


def _syntax_warnings(file: SourceFile, chosen: CodePrompt) -> list[Problem]:
    """A grammar may lag behind its language, so only an error within the prompt refuses it."""
    errors = file.syntax_errors()
    spans = [origin.span for origin in chosen.origins if origin.span.path == file.path]
    for line in errors:
        if any(span.first <= line <= span.last for span in spans):
            raise InputError.at(file.path, "has a syntax error within the prompt", line)
    cause = "the code here cannot be parsed, so any text that it adds to the prompt is not seen"
    return [Problem(file.path, cause, line) for line in errors[:1]]


def _readings(
    chosen: CodePrompt, file: SourceFile, settings: set[LineSpan], includes: Includes
) -> list[Reading]:
    """A text with no holes of its language may still be a template that other code fills."""

    def reading(
        syntax: Syntax, parts: Sequence[CodeMessage], engines: Sequence[Template | None]
    ) -> Reading:
        templates = [
            (part.role, CodeTemplate(part.content, file.language, settings, engine))
            for part, engine in zip(parts, engines, strict=True)
        ]
        return Reading(syntax, templates)

    parts, no_engines = chosen.parts, [None] * len(chosen.parts)
    texts = [known.text for part in parts if (known := known_text(part.content))]
    syntax = next(filter(None, (part.syntax for part in parts)), None)
    if len(texts) < len(parts) or (syntax and syntax not in _ENGINES):
        return [reading("none", parts, no_engines)]
    turns = [Turn("user", TemplateText(text, file.path, None)) for text in texts]
    found = readings(turns, Hints(_ENGINES.get(syntax or ""), roles="none"), includes)
    for pattern, sign in _BARE_FIELDS.items():
        if not found[0].uses and any(re.search(sign, text) for text in texts):
            filled = [
                CodeMessage(part.role, formatting.filled(part.content, pattern)) for part in parts
            ]
            return [reading("none", filled, no_engines)]
    return [reading(way.syntax, parts, [engine for _, engine in way.templates]) for way in found]
