"""One prompt made of several, each of which is a message."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

from grader.core.request import ModelSpec, Role
from grader.inputs.prompts.keys import merged
from grader.inputs.prompts.prompt import Prompt
from grader.inputs.prompts.syntax import Reading
from grader.inputs.prompts.template import Template, Values


@dataclass(frozen=True, kw_only=True)
class ComposedPrompt(Prompt):
    """A prompt whose parts share their variables, while each keeps its own placeholder style."""

    parts: tuple[tuple[Role, Prompt], ...] = field(repr=False)

    def reading(self, variables: Values, document_var: str | None) -> Reading:
        templates: list[tuple[Role | None, Template]] = []
        for role, part in self.parts:
            reading = part.reading(variables, document_var)
            is_chat = len(reading.templates) > 1  # whose messages keep their own roles
            templates += [((own if is_chat else None) or role, t) for own, t in reading.templates]
        return Reading("none", templates)


def compose(parts: Sequence[tuple[Role, Prompt]]) -> ComposedPrompt:
    """Where two parts declare the same setting, the later one counts."""
    prompts = [prompt for _, prompt in parts]
    models = (prompt.model for prompt in prompts)
    return ComposedPrompt(
        path=prompts[0].path,
        files=tuple(dict.fromkeys(path for prompt in prompts for path in prompt.files)),
        model=functools.reduce(lambda earlier, later: later.over(earlier), models, ModelSpec()),
        response_format=next(
            filter(None, (prompt.response_format for prompt in prompts[::-1])), None
        ),
        tool_settings=next(filter(None, (prompt.tool_settings for prompt in prompts[::-1])), None),
        warnings=tuple(dict.fromkeys(warning for prompt in prompts for warning in prompt.warnings)),
        readings=(),
        defaults=merged(prompt.defaults for prompt in prompts),
        samples=merged(prompt.samples for prompt in prompts),
        unsent=merged(prompt.unsent for prompt in prompts),
        parts=tuple(parts),
    )
