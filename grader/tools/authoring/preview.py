"""The requests that a run would send, for `show`. No model is asked, and no key is needed."""

from collections.abc import Iterator
from dataclasses import dataclass

from grader.core.cases import Case
from grader.core.english import listed
from grader.core.errors import CallError, MustkeepError
from grader.core.results import Suite
from grader.core.settings import Settings
from grader.core.spelling import suggestion
from grader.inputs.revisions.pair import Revisions
from grader.models.apis import model_of, parameter_name, parameters_of, texts_of
from grader.plan.plan import head_suites
from grader.report.sentences.untested import prompt_notes
from grader.run import SOURCES
from grader.sample.session import Session
from grader.sources.source import Preview
from grader.tools.authoring.learn.suites import stand_in


@dataclass(frozen=True)
class Shown:
    """One request of one document."""

    suite: Suite  # as it stands for this one document
    document: str
    preview: Preview

    @property
    def parameters(self) -> dict[str, object]:
        parameters = parameters_of(self.preview.request).items()
        return {
            parameter_name(at): value for at, value in parameters if parameter_name(at) != "model"
        }

    @property
    def warnings(self) -> list[str]:
        return [*prompt_notes(self.suite), *self.suite.warnings]

    def values(self) -> dict[str, object]:
        request, call = self.preview.request, self.preview.call
        return {
            "suite": self.suite.id,
            "prompt": self.suite.prompt,
            "document": self.document,
            **({"call": call} if call else {}),
            "model": model_of(request) or None,
            "messages": [{"role": sent.role, "content": sent.text} for sent in texts_of(request)],
            "parameters": self.parameters,
            "documentVar": self.suite.document_var,
            "uncovered": [
                lines.model_dump(by_alias=True, exclude_defaults=True)
                for lines in self.suite.uncovered
            ],
            "warnings": self.warnings,
        }


def previews(
    settings: Settings, revisions: Revisions, suite_id: str | None, document: str | None
) -> Iterator[Shown | str]:
    """Yields each request, or the reason why some cannot be shown."""
    suites = head_suites(settings, revisions, SOURCES)
    _check_choice("suite", suite_id, list(suites))
    fixtures = {
        name: context.head.fixtures(suite.options.fixtures, suite.options)
        or [stand_in(suite.options)]
        for name, (suite, context) in suites.items()
        if suite_id in (None, name)
    }
    _check_choice("document", document, [one.id for found in fixtures.values() for one in found])
    with Session(settings.model_copy(update={"max_requests": 0}), revisions) as session:
        for name, found in fixtures.items():
            suite, context = suites[name]
            source = context.open_head(suite)
            for fixture in (fixture for fixture in found if document in (None, fixture.id)):
                try:
                    for preview in source.preview(session, Case(fixture, ())):
                        outline = Suite(**vars(preview.edit), id=name)
                        yield Shown(outline.with_warnings(*fixture.warnings), fixture.id, preview)
                except CallError as error:
                    yield f"the requests of {name} cannot be shown: {error}"


def _check_choice(noun: str, chosen: str | None, names: list[str]) -> None:
    if chosen is not None and chosen not in names:
        hint = suggestion(chosen, names) or f"; choose from {listed(dict.fromkeys(names), most=10)}"
        raise MustkeepError(f"there is no {noun} '{chosen}'{hint}")
