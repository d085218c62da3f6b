"""Gathers a run's untested changes, among them the guards that a pull request ends."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from grader.config.formats import yaml_value
from grader.config.options import SuiteOptions
from grader.config.suites import Declared
from grader.core import paths
from grader.core.results import Suite, Untested
from grader.core.stored import short_digest
from grader.plan.suite import Planning, SuitePlan, plan_at_base


@dataclass(frozen=True)
class UntestedChanges:
    changes: Sequence[Untested] = ()
    lenient: frozenset[str] = frozenset()  # the suites whose changes are only listed
    config: str = ""  # the lines of a suite that would test them
    fingerprint: str = ""  # of the files that hold them

    @property
    def blocks(self) -> bool:
        return any(change.suite not in self.lenient for change in self.changes)

    def with_those_of(self, suites: Iterable[Suite]) -> "UntestedChanges":
        """Adds the changes that only sampling showed to be untested."""
        found = (at.replace(suite=suite.id) for suite in suites for at in suite.untested)
        return replace(self, changes=[*dict.fromkeys([*self.changes, *found])])


Planned = tuple[SuitePlan | Suite, Declared | None, Planning]  # with its form at base


def gather_untested(
    planned: Sequence[Planned], left_out: Sequence[Untested], has_new_prompt: bool
) -> UntestedChanges:
    """`has_new_prompt` says that head edits a prompt which no suite reads."""
    plans = {suite: old is None for suite, old, _ in planned if isinstance(suite, SuitePlan)}
    is_replaced = has_new_prompt or any(plan.outline.state == "new" for plan in plans)
    guarded = {(at.prompt, at.command) for *_, context in planned for at in context.head.suites}
    changes, lenient, config = list(left_out), set(), ""
    for suite, old, context in planned:
        outline = suite.outline if isinstance(suite, SuitePlan) else suite
        own = [
            at
            for at in outline.untested
            if not any(_runs(*plan, at.path) for plan in plans.items())
        ]
        if isinstance(suite, SuitePlan) and any(paths.is_source_file(at.path) for at in own):
            config = config or _command_suite(suite, own, context)
        is_ended = outline.state == "deleted" or any(
            (change.subject, change.action) == ("suite", "removed") for change in outline.changes
        )
        if old and is_ended and (old.prompt, old.command) not in guarded:
            own += _ended(old, outline, context, is_replaced)
        changes += (change.replace(suite=outline.id) for change in own)
        if _is_lenient(context) or outline.sampling.gate == "report":
            lenient.add(outline.id)
    if all(_is_lenient(context) for *_, context in planned):
        lenient.update(change.suite for change in left_out)
    if not changes:
        return UntestedChanges(lenient=frozenset(lenient))
    content = planned[0][2].revisions.content_hash(sorted({change.path for change in changes}))
    return UntestedChanges(changes, frozenset(lenient), config, short_digest(content))


def _is_lenient(context: Planning) -> bool:
    return (context.base or context.head).config.untested == "warn"


def _runs(plan: SuitePlan, is_added: bool, path: str) -> bool:
    """Tells whether a program is compared with its base, and is known to run the file."""
    if not (plan.runs and plan.base and (patterns := plan.head.reach([]).patterns)):
        return False
    # What a new suite says that it watches is only the pull request's own word.
    if plan.declared.command and is_added:
        return path in plan.head.reach([]).files
    return paths.matches_any(patterns, path)


def _ended(old: Declared, suite: Suite, context: Planning, is_replaced: bool) -> Iterator[Untested]:
    """Yields a guard that ends, unless its summariser leaves the application for good."""
    place = Untested(path=context.config_file)
    if not (plan := plan_at_base(old, context)):
        return  # a suite that could not run guarded nothing
    if suite.state != "deleted":
        yield place.replace(reason=f"`{suite.prompt}` is still there, but no suite guards it now.")
    elif remains := plan.head.remains(plan.cases):
        yield remains
    elif is_replaced:
        reason = f"`{suite.prompt}` goes and another prompt comes, which is not compared with it."
        yield place.replace(reason=reason)


def _command_suite(plan: SuitePlan, changes: Sequence[Untested], context: Planning) -> str:
    def relative(path: str) -> str:
        return yaml_value(paths.from_folder(path, posixpath.dirname(context.config_file)))

    options, config = plan.declared.options, context.head.config
    watched = sorted({*plan.declared.paths, *(change.path for change in changes)})
    lines = ["suites:"]
    if config.suites == (config.defaults,):  # which a list of suites would replace
        lines.append(f"  - prompt: {relative(options.prompt or '')}  # from the top level")
    lines += [
        f"  - id: {yaml_value(f'{plan.id}-application')}",
        "    command: YOUR COMMAND  # reads a document on standard input, and prints its summary",
        f"    watch: [{', '.join(map(relative, watched))}]",
    ]
    lines += (f"    {key}" for key in tested_on(options, posixpath.dirname(context.config_file)))
    return "\n".join([*lines, ""])


def tested_on(options: SuiteOptions, folder: str) -> Iterator[str]:
    """Writes a suite's `fixtures` and `documents` for another suite of a config in the folder."""
    if options.fixtures:
        yield f"fixtures: {yaml_value(paths.from_folder(options.fixtures, folder))}"
    if options.documents:
        entries = (
            vars(entry) | {"path": paths.from_folder(entry.path, folder)}
            for entry in options.documents
        )
        written = [{key: value for key, value in entry.items() if value} for entry in entries]
        yield f"documents: {yaml_value(written)}"
