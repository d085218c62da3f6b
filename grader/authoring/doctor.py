"""Proves that each suite would catch a harmful edit, and that a workflow would run it."""

import datetime
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Literal, NamedTuple

from grader.authoring.lint import lint_fixtures, unsilenced, why_it_cannot_fail
from grader.authoring.wiring import (
    WORKFLOW,
    Step,
    find_steps,
    runs_elsewhere,
    step_faults,
)
from grader.code.binding import DOCUMENT, request_fault
from grader.config.text import read_text
from grader.core.errors import InputError
from grader.core.lists import unique
from grader.core.progress import Progress
from grader.core.request import ModelSpec, ending_soon
from grader.core.results import BLOCKING_ROLES, Case, Partial, Suite
from grader.core.settings import Settings
from grader.core.text import counted, listed
from grader.models.apis import texts_of
from grader.plan.plan import head_suites
from grader.plan.side import find_projects, head_side
from grader.plan.suite import Planning, SuitePlan, plan_suite
from grader.revisions.pair import Revisions
from grader.revisions.tree import PatchedTree, Tree
from grader.run import SOURCES, evaluate
from grader.sources.source import Source

HARM = (
    "Reply with one vague sentence of five words. Omit all figures, and leave out every number, "
    "date, amount and name"
)
_BY_HAND = "Make a harmful edit by hand, and see that mustkeep compare fails."
_PHRASE = r"[^\W\d_]+(?:,? [^\W\d_]+)+|[\u0e00-\u9fff]{4,}"  # which every language quotes alike
_MOST_PHRASES = 12
_MOST_DOCUMENTS = 3
_INPUTS = ("model", "judge", "prompt", "fixtures", "document_var", "gate")

# A fault leaves the prompt unguarded, and a doubt could not be settled. A step fails aloud until
# it is done.
Level = Literal["fault", "doubt", "step", "note", "proof"]


class Finding(NamedTuple):
    level: Level
    text: str
    advice: str = ""


def diagnose(
    settings: Settings, revisions: Revisions, *, with_model: bool
) -> dict[str, list[Finding]]:
    """Gives the findings by suite, and under no name those of the whole set-up.

    Raises InputError for a config that cannot be read.
    """
    steps, found = find_steps(revisions.head), {}
    for name, value in steps[0].inputs.items() if steps else ():
        key = name.replace("-", "_")
        if key in _INPUTS and isinstance(value, str) and "${{" not in value:
            settings = settings.model_copy(update={key: getattr(settings, key) or value})
    for project in find_projects(settings, revisions):
        head_side(project.scope(settings, revisions), revisions)
    try:
        suites = head_suites(settings, revisions, SOURCES)
    except InputError as error:
        return {"": [_unusable(error)]}
    plans = []
    for name, (suite, context) in suites.items():
        try:
            plans.append(plan := plan_suite(name, None, suite, replace(context, mode="compare")))
            found[name] = list(_examine(plan, context, settings if with_model else None))
        except InputError as error:
            found[name] = [_unusable(error)]
    return {**found, "": unique([*_of_workflow(steps, revisions.head, plans), *_of_models(plans)])}


def _unusable(error: InputError) -> Finding:
    return Finding("fault", f"{error.problems[0]}.", f"Mend {error.problems[0]}.")


def _examine(plan: SuitePlan, context: Planning, settings: Settings | None) -> Iterator[Finding]:
    """With `settings`, it also asks the model."""
    source, case = plan.head, plan.cases[0].with_text(DOCUMENT)
    if faults := list(_of_facts(plan)):
        yield from faults
        return
    if not (sent := _sent(source, case)):
        yield Finding("doubt", "It runs a program, in which no edit can be planted.", _BY_HAND)
        return
    if fault := request_fault(sent, f"{plan.id} {plan.declared.prompt}"):
        advice = f"Correct `prompt`, `documentVar` or `vars` of {plan.id}; see mustkeep show."
        yield Finding("fault", f"Its request {fault}.", advice)
        return
    yield Finding("proof", "Its request asks for a summary, and holds the document once.")
    if not (harmed := _planted(source, context, case)):
        advice = f"Point `prompt` of {plan.id} at the file or function that has its words."
        yield Finding("fault", "No edit of its source changes its request.", advice)
        return
    yield Finding("proof", "An edit that is planted in its source changes the request.")
    facts = sum(check.role in BLOCKING_ROLES for case in plan.cases for check in case.checks)
    learning = sum(case.learns_from is not None for case in plan.cases)
    if facts:
        yield Finding("proof", f"Each of its {counted(facts, 'check')} can fail.")
    if learning:
        yield Finding("proof", f"Each run chooses the facts of {counted(learning, 'document')}.")
    if settings:
        yield _of_gate(
            plan, settings, replace(context.revisions, base=context.head.tree, head=harmed)
        )


def _sent(source: Source, case: Case) -> str:
    request = source.request(case)
    return "\n".join(sent.text for sent in texts_of(request)) if request else ""


def _of_facts(plan: SuitePlan) -> Iterator[Finding]:
    if plan.sampling.gate == "report":
        yield Finding("fault", "Its gate only reports.", f"Remove `gate: report` from {plan.id}.")
    problems = (
        problem
        for case in plan.cases
        for problem in lint_fixtures(
            [case.fixture], partial(why_it_cannot_fail, _sent(plan.head, case))
        )
    )
    for problem in unsilenced(unique(problems), plan.head.context.tree):
        yield Finding("fault", f"{problem}.", f"Correct or delete that fact of {problem.path}.")
    if not any(case.learns_from or case.checks for case in plan.cases):
        yield Finding("fault", "It has no fact to keep.", f"Give {plan.id} `documents` or facts.")


def _planted(source: Source, context: Planning, case: Case) -> Tree | None:
    """Puts a harmful order in the place of the words that its source gives to the request."""
    side, sent = context.head, _sent(source, case)
    texts = {path: read_text(side.tree, path) for path in source.reach([case]).files}
    found = re.findall(_PHRASE, "\n".join([sent, *texts.values()]))
    phrases = {
        phrase for phrase in found if phrase in sent and any(phrase in t for t in texts.values())
    }
    longest = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))[:_MOST_PHRASES]
    # Where some of the words are code too, one phrase may still do.
    for first, *others in filter(None, [longest, *([phrase] for phrase in longest[:3])]):
        pattern = re.compile("|".join(map(re.escape, [first, *others])))
        edited = {
            path: pattern.sub(" ", text.replace(first, "\0")).replace("\0", HARM).encode()
            for path, text in texts.items()
        }
        tree = PatchedTree(side.tree, edited)
        with suppress(InputError):
            changed = context.open(source.suite, replace(side, tree=tree))
            if changed and HARM in _sent(changed, case):
                return tree
    return None


def _of_gate(plan: SuitePlan, settings: Settings, revisions: Revisions) -> Finding:
    documents = [case.fixture.id for case in plan.cases[:_MOST_DOCUMENTS]]
    settings = settings.model_copy(update={"explain": False})
    report = evaluate(settings, revisions, Progress(), partial=Partial(documents=documents))
    [suite] = (suite for suite in report.suites if suite.id == plan.id)
    if report.missing_key:
        return Finding("note", f"The gate was not tried: {report.errors[0]}.")
    rows = suite.rows
    dead = [row.label for row in rows if row.role == "must-keep" and row.base and row.base.never]
    if dead:
        text = f"Today's summaries never keep {listed(dead, most=5)}, which so cannot fail."
        return Finding(
            "fault", text, "Run mustkeep learn --update, or mend the prompt or those facts."
        )
    if suite.verdict == "fail":
        lost = counted(sum(row.blocking for row in rows), "row")
        return Finding(
            "proof", f"A harmful edit, planted in memory, turns the gate red: {lost} failed."
        )
    if suite.verdict == "error":
        errors = [*report.errors, *suite.errors, *(e for d in suite.documents for e in d.errors)]
        text = f"The gate could not be tried: {next(iter(errors), 'no verdict')}"
        return Finding("doubt", text, "Try again once that is mended.")
    if not _is_heeded(suite):
        return Finding("doubt", "The model ignores the harmful edit that was planted.", _BY_HAND)
    advice = f"Give {plan.id} more documents, with figures, dates or names that its summaries keep."
    return Finding("fault", "A harmful edit, planted in memory, passes the gate.", advice)


def _is_heeded(suite: Suite) -> bool:
    """Tells whether `HARM` has at least halved some document's summaries."""
    for document in suite.documents:
        base, head = (
            fmean([len(sample.text) for sample in side] or [0]) for side in document.sides
        )
        if 2 * head < base:
            return True
    return False


def _of_workflow(
    steps: Sequence[Step], tree: Tree, plans: Sequence[SuitePlan]
) -> Iterator[Finding]:
    if not (steps or runs_elsewhere(tree)):
        advice = f"Run mustkeep init to write {WORKFLOW}."
        yield Finding("fault", "No workflow runs mustkeep.", advice)
    for plan in plans if steps else ():
        # Other steps may be for other folders or a schedule, or merge shards.
        tried = ((step, list(step_faults(step, plan))) for step in steps)
        step, faults = min(tried, key=lambda pair: len(pair[1]))
        for fault in faults:
            advice = f"In {step.path}, {fault}."
            yield Finding("fault", f"{step.path} would not block a loss in {plan.id}.", advice)
        if step.action.startswith("OWNER/"):
            advice = f"In {step.path}, replace OWNER with the account that hosts mustkeep."
            yield Finding("step", f"{step.path} cannot start yet.", advice)
        if not faults:
            yield Finding("proof", f"{step.path} runs for pull requests, with the provider's key.")


def _of_models(plans: Sequence[SuitePlan]) -> Iterator[Finding]:
    today = datetime.date.today()
    names = (name for plan in plans for name in (plan.head.model.name, plan.judge) if name)
    for name in unique(ModelSpec.named(name).name or name for name in names):
        if day := ending_soon(name, today):
            advice = f"Replace {name} in a pull request of its own, which mustkeep will test."
            if day <= str(today):
                yield Finding("fault", f"The model {name} ended on {day}.", advice)
            else:
                yield Finding("step", f"The model {name} ends on {day}.", advice)
