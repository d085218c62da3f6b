"""Gives the suite of a service or a program its base, and decides whether it must run."""

from dataclasses import replace

from grader.core import paths
from grader.core.errors import InputError
from grader.core.hashing import short_digest
from grader.core.notes import Note
from grader.inputs.files.config_records import SuiteOptions
from grader.models.web import public_address
from grader.models.writer import Writer
from grader.plan.notes import AlwaysRuns, FileChanged
from grader.plan.suite import Planning, SuitePlan
from grader.plan.variants import TargetVariant


def head_target(context: Planning) -> TargetVariant:
    settings, revisions = context.settings, context.revisions
    kind, address = ("url", settings.target_url) if settings.target_url else ("command", None)
    writer = Writer(
        kind, address or settings.target_command or "", revisions.head, revisions.folder
    )
    return TargetVariant(writer, revisions.head_identity)


def compare_targets(plan: SuitePlan, gate_options: SuiteOptions, context: Planning) -> SuitePlan:
    revisions, head, base = context.revisions, plan.head.writer, context.revisions.base
    name = public_address(head.name) if head.kind == "url" else head.name
    # With no paths at base it always runs, and head cannot narrow that for itself.
    watch = {*gate_options.watch, *plan.declared.options.watch} if gate_options.watch else set()
    for pattern in sorted(watch):
        if not any(tree and tree.glob(pattern) for tree in (revisions.head, base)):
            raise InputError.at(pattern, "this watch path matches no file at base or at head")
    touched = [
        path
        for path in (revisions.changed_paths if base else [])
        if not watch or any(paths.matches(pattern, path) for pattern in watch)
    ]
    earlier = None
    if base and (address := context.settings.base_target_url if head.kind == "url" else head.name):
        earlier = TargetVariant(head._replace(name=address, tree=base), base.commit or "")
    reasons: list[Note] = [*map(FileChanged, touched[:1])] if watch and base else [AlwaysRuns()]
    reasons += plan.reasons
    return replace(
        plan,
        prompt=name,
        prompt_hash=short_digest(name, revisions.head_identity),
        sent=dict.fromkeys(plan.cases, short_digest(name)),
        summariser_hash=revisions.content_hash(touched),
        base=earlier,
        reasons=reasons,
        state="unchanged" if not reasons else "changed" if earlier else "new",
    )
