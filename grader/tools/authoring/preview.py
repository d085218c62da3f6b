"""The requests that a run would send, for `show`. No model is asked, and no key is needed."""

from typing import Any

from grader.core.cases import Case
from grader.core.errors import CallError, MustkeepError
from grader.core.facts import Fixture
from grader.core.results import Suite
from grader.core.settings import Settings
from grader.core.spelling import require_known
from grader.inputs.revisions.pair import Revisions
from grader.models.apis import model_of, parameter_name, parameters_of, texts_of
from grader.plan.plan import head_suites
from grader.report.sentences.untested import prompt_notes
from grader.run import SOURCES
from grader.sample.session import Session
from grader.sources.source import Preview

_STAND_IN = Fixture(id="(no fixture)", text="<the document>")


def previews(
    settings: Settings, revisions: Revisions, suite_id: str | None, document: str | None
) -> tuple[list[dict[str, Any]], list[str]]:
    """Gives each request as `show --json` prints it, and the reasons why some cannot be shown."""
    suites = head_suites(settings, revisions, SOURCES)
    require_known(suite_id, suites, "there is no suite")
    fixtures = {
        name: context.head.fixtures(suite.options.fixtures, suite.options) or [_STAND_IN]
        for name, (suite, context) in suites.items()
        if suite_id in (None, name)
    }
    ids = [fixture.id for found in fixtures.values() for fixture in found]
    require_known(document, ids, "there is no document")
    requests, unshown = [], []
    with Session(settings.model_copy(update={"max_requests": 0}), revisions) as session:
        for name, found in fixtures.items():
            suite, context = suites[name]
            source = context.open_head(suite)
            for fixture in found:
                try:
                    if document in (None, fixture.id):
                        for preview in source.preview(session, Case(fixture, ())):
                            requests.append(_described(preview, name, fixture))
                except CallError as error:
                    unshown.append(f"the requests of {name} cannot be shown: {error}")
    if unshown and not requests:
        raise MustkeepError(unshown[0])
    return requests, list(dict.fromkeys(unshown))


def _described(preview: Preview, suite_id: str, fixture: Fixture) -> dict[str, Any]:
    request, suite = preview.request, Suite(**vars(preview.edit), id=suite_id)
    parameters = {parameter_name(path): value for path, value in parameters_of(request).items()}
    parameters.pop("model", None)
    return {
        "suite": suite_id,
        "prompt": suite.prompt,
        "document": fixture.id,
        **({"call": preview.call} if preview.call else {}),
        "model": model_of(request) or None,
        "messages": [{"role": sent.role, "content": sent.text} for sent in texts_of(request)],
        "parameters": parameters,
        "documentVar": suite.document_var,
        "uncovered": [
            lines.model_dump(by_alias=True, exclude_defaults=True) for lines in suite.uncovered
        ],
        "warnings": [*prompt_notes(suite), *suite.warnings, *fixture.warnings],
    }
