"""Joins a prompt's templates to the settings that are declared around them."""

from collections.abc import Iterable, Sequence

from grader.core.errors import Problem
from grader.core.request import ModelSpec
from grader.inputs.prompts.declared import declared_defaults, declared_model
from grader.inputs.prompts.keys import merged
from grader.inputs.prompts.output import response_format
from grader.inputs.prompts.prompt import Prompt
from grader.inputs.prompts.syntax import Reading
from grader.inputs.prompts.tools import tool_settings
from grader.inputs.prompts.unsent import unsent_settings


def assemble(
    files: Sequence[str],
    readings: Iterable[Reading],
    headers: Sequence[object],
    warnings: Iterable[Problem],
) -> Prompt:
    """Builds the prompt of the first file. A later header overrides an earlier one."""
    path, model, output, found = files[0], ModelSpec(), None, list(warnings)
    for header in headers:
        model = declared_model(header, path, found).over(model)
        output = response_format(header, path, found) or output
    return Prompt(
        path=path,
        files=tuple(dict.fromkeys(files)),
        model=model,
        response_format=output,
        tool_settings=tool_settings(headers, path, found),
        warnings=tuple(dict.fromkeys(found)),
        readings=tuple(readings),
        unsent=merged(map(unsent_settings, headers)),
        defaults=merged(map(declared_defaults, headers)),
    )
