"""`mustkeep suggest`: a draft of each document's fixture."""

from dataclasses import replace
from typing import Any

import click

from grader.cli.flags import settings_flags, settings_from
from grader.cli.judging import judging
from grader.cli.output import say, warn
from grader.core.errors import CallError, InputError, MustkeepError, Problem, collecting
from grader.core.paths import near_path
from grader.inputs.files import values
from grader.inputs.files.nodes import Builder
from grader.matching.language import language_warning
from grader.sample.session import Session
from grader.tools.authoring.suggest.claims import propose_claims
from grader.tools.authoring.suggest.drafting import LEAST_FACTS, SUGGESTED, suggest
from grader.tools.authoring.suggest.places import destinations, existing_twin
from grader.tools.authoring.suggest.writing import Draft, fixture_text, read_draft, write_drafts


@click.command("suggest")
@click.argument("documents", metavar="DOCUMENT...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="PATH", help="A folder, a .yml or .json file, or -.")
@click.option("--language", metavar="CODE", help="The documents' language, if not as detected.")
@click.option("--model", metavar="NAME", help="A model that also proposes claims, or 'local'.")
@click.option("--judge", metavar="NAME", help="A model that checks those claims, or 'local'.")
@settings_flags("base_url", "judge_base_url", "timeout")
def suggest_command(
    documents: tuple[str, ...], output: str | None, language: str | None, **flags: Any
) -> None:
    """Draft a fixture for each document, for you to review.

    It proposes the salient amounts, dates and names, and with --model claims too. Each is checked
    against the document first. A draft goes to the suite's fixtures folder, or else beside its
    document, and never replaces a file.
    """
    settings = settings_from(flags)
    if settings.judge and not settings.model:
        raise click.UsageError("--judge checks the claims that --model proposes; give both")
    try:
        language = language and values.language_tag(Builder("language").of(language))
    except ValueError as error:
        raise MustkeepError(f"--language {error}") from None
    problems: list[Problem] = []
    files = destinations(list(dict.fromkeys(documents)), output)
    with judging(settings) as session:
        for file, names in files:
            with collecting(problems):
                if file and (twin := existing_twin(file, names)):
                    cause = "is there already, and is left as it is; see --output"
                    raise InputError.at(near_path(twin), cause)
                drafts = [
                    _suggested(read_draft(name).in_language(language), session) for name in names
                ]
                if drafts[1:]:  # each needs a name, which is its path where stems are alike
                    is_plain = len({draft.stem for draft in drafts}) == len(drafts)
                    drafts = [
                        replace(
                            draft, header={"name": draft.stem if is_plain else draft.document.id}
                        )
                        for draft in drafts
                    ]
                if file:
                    say(write_drafts(file, drafts, SUGGESTED))
                else:
                    click.echo(fixture_text(None, drafts, SUGGESTED), nl=False)
    if problems:
        raise InputError(problems)
    if files[0][0]:
        say("Next: delete the facts that do not matter, add those that do, then: mustkeep lint")


def _suggested(draft: Draft, session: Session) -> Draft:
    document, settings, claims = draft.document, session.settings, []
    if settings.model:
        say(f"Asking {settings.model} about {document.id}", err=True)
        session.client.origin(settings.model)  # whether the judge may share its key depends on it
        judge = session.judge(settings.judge) if settings.judge else None
        try:
            claims = propose_claims(document, settings.model, session, judge)
        except CallError as error:
            raise InputError.at(document.id, str(error)) from None
    draft = suggest(draft, claims)
    remarks = [language_warning(document.language)]
    if settings.model and not any(claim in draft.must_keep for claim in claims):
        remarks.append(f"{settings.model} proposed no single claim that the document bears out")
    if len(draft.must_keep) < LEAST_FACTS:
        remarks.append(f"fewer than {LEAST_FACTS} facts were found; add your own")
    warn([*document.warnings, *(f"{document.id}: {remark}" for remark in remarks if remark)])
    return draft
