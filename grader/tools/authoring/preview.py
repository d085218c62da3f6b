"""Makes the requests that a run would send, with no model and no key."""

from dataclasses import dataclass

from grader.core.cases import Case
from grader.core.chat import ChatRequest
from grader.core.english import listed
from grader.core.errors import MustkeepError
from grader.core.facts import Fixture
from grader.core.settings import Settings
from grader.core.spelling import suggestion
from grader.inputs.revisions.pair import Revisions
from grader.plan import declared
from grader.plan.coverage import with_coverage
from grader.plan.head_suites import head_suites
from grader.plan.side import Side
from grader.plan.suite import Outline
from grader.report.build import SuiteRun, suite_of
from grader.report.model import Suite
from grader.report.sentences.untested import prompt_notes

_STAND_IN = Fixture(id="(no fixture)", text="<the document>")


@dataclass(frozen=True)
class Preview:
    suite: Suite  # as it stands for this one document
    document: str
    request: ChatRequest

    @property
    def parameters(self) -> dict[str, object]:
        found = self.request.model.settings() | {"response_format": self.request.response_format}
        found |= self.request.tool_settings or {}
        return {
            name: value for name, value in found.items() if name != "name" and value is not None
        }

    @property
    def warnings(self) -> list[str]:
        return [*prompt_notes(self.suite), *self.suite.warnings]

    def values(self) -> dict[str, object]:
        return {
            "suite": self.suite.id,
            "prompt": self.suite.prompt,
            "document": self.document,
            "model": self.request.model.name,
            "messages": [vars(message) for message in self.request.messages],
            "parameters": self.parameters,
            "documentVar": self.suite.document_var,
            "uncovered": [
                each.model_dump(by_alias=True, exclude_defaults=True)
                for each in self.suite.uncovered
            ],
            "warnings": self.warnings,
        }


def previews(
    settings: Settings, revisions: Revisions, suite_id: str | None, document: str | None
) -> list[Preview]:
    suites = head_suites(settings, revisions)
    _check_choice("suite", suite_id, list(suites))
    fixtures = {name: shown_fixtures(*suites[name]) for name in suites if suite_id in (None, name)}
    _check_choice("document", document, [each.id for found in fixtures.values() for each in found])
    return [
        _preview(name, *suites[name], fixture)
        for name, found in fixtures.items()
        for fixture in found
        if suites[name].declared.prompt and document in (None, fixture.id)
    ]


def shown_fixtures(head: Side, suite: declared.Declared) -> list[Fixture]:
    return head.fixtures(suite.options.fixtures, suite.options) or [_STAND_IN]


def _preview(name: str, head: Side, suite: declared.Declared, fixture: Fixture) -> Preview:
    variant, case = head.variant(suite.prompt or "", suite.options), Case(fixture, ())
    request = variant.request(case)
    outline = Outline(
        id=name, prompt=variant.reference, warnings=[*variant.prompt.warnings, *fixture.warnings]
    )
    covered = with_coverage(outline, None, variant, [case])
    return Preview(suite_of(SuiteRun(covered)), fixture.id, request)


def _check_choice(noun: str, chosen: str | None, names: list[str]) -> None:
    if chosen is not None and chosen not in names:
        hint = suggestion(chosen, names) or f"; choose from {listed(dict.fromkeys(names), most=10)}"
        raise MustkeepError(f"there is no {noun} '{chosen}'{hint}")
