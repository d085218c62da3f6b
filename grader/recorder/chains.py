"""The calls of one run of a program as steps, and the form that each step has at base."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from grader.core.reasoning import without_reasoning
from grader.core.request import Call, Request
from grader.models.apis import JsonPath, parameter_name, parameters_of, texts_of
from grader.recorder.masking import ANSWERS, masked
from grader.sources.alignment import similarity


@dataclass(frozen=True, eq=False)
class Step:
    """One call of a program, with its own words apart from what it was given."""

    number: int  # from 1
    request: Request
    answer: str  # without the model's thoughts
    templates: list[str]  # one for each of the request's texts, with holes
    values: list[tuple[str, str]]  # each hole, with the text that it stands for

    @cached_property
    def shown(self) -> str:
        """Gives the request without the document and earlier answers. It may hold secrets."""
        return self.written(str)

    def written(self, quotable: Callable[[str], str]) -> str:
        """Gives the request for people to read, with the program's own texts passed through."""
        parameters = parameters_of(self.request).items()
        lines = [f"provider: {self.request.provider}"]
        lines += sorted(
            f"{parameter_name(path)}: {written_value(path, value, quotable)}"
            for path, value in parameters
        )
        for sent, template in zip(texts_of(self.request), self.templates, strict=True):
            lines += [f"[{sent.role}]", quotable(template)]
        return "\n".join(lines).encode(errors="replace").decode()


def written_value(path: JsonPath, value: object, quotable: Callable[[str], str]) -> str:
    if value is None:
        return "unset"
    is_public = isinstance(value, int | float) or parameter_name(path) == "model"
    return str(value) if is_public else quotable(str(value))


def steps_of(calls: Sequence[Call], document: str) -> list[Step]:
    steps = []
    for position, call in enumerate(calls):
        earlier = [before.answer for before in calls[:position]]
        values: list[tuple[str, str]] = []
        templates = [
            masked(sent.text, document, earlier, values) for sent in texts_of(call.request)
        ]
        answer = without_reasoning(call.answer)
        steps.append(Step(position + 1, call.request, answer, templates, values))
    return steps


def partner(step: Step, head: Sequence[Step], base: Sequence[Step]) -> Step | None:
    """Finds the step's form at base by its words, as calls in parallel come in any order."""
    kept = {other.shown for other in head}
    same = [other for other in base if other.shown == step.shown]
    changed = [other for other in base if other.shown not in kept]

    def likeness(other: Step) -> tuple[object, ...]:
        takes_answers = [any(hole == ANSWERS for hole, _ in side.values) for side in (step, other)]
        given = (" ".join(text for _, text in side.values) for side in (step, other))
        return (
            takes_answers[0] == takes_answers[1],
            step.values == other.values,
            round(similarity(step.shown, other.shown), 2),
            similarity(*given),
            -abs(step.number - other.number),
        )

    return max(same or changed, key=likeness, default=None)
