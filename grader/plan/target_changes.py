"""Gives the suite of a service or a program its base, and decides whether it must run."""

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from grader.core import paths
from grader.core.errors import InputError
from grader.core.hashing import short_digest
from grader.core.notes import NoBase, Note
from grader.inputs.files.config_records import SuiteOptions
from grader.inputs.prompts.code import is_source_file
from grader.inputs.revisions.pair import Revisions
from grader.inputs.revisions.tree import Tree
from grader.models.web import public_address
from grader.models.writer import Writer
from grader.plan.declared import Declared
from grader.plan.notes import (
    AlwaysRuns,
    FileChanged,
    LockFilesDiffer,
    NewSuite,
    OwnChange,
    SummariserChanged,
)
from grader.plan.suite import Planning, SuitePlan
from grader.plan.variants import TargetVariant, Variant

_LOCK_FILE = (
    r".+\.lockb?|.+[.-]lock\.(?:json|yaml)|npm-shrinkwrap\.json|pylock.*\.toml|go\.sum"
    r"|(?:requirements|constraints).*\.txt"
)
_INSTALLED = r"(?:^|/)(?:\.?venv|node_modules)/"


def head_target(suite: Declared, context: Planning) -> TargetVariant:
    revisions, url = context.revisions, context.settings.target_url
    writer = Writer("url", url) if url else _program(suite, revisions.head, context)
    return TargetVariant(writer._replace(folder=_folder(suite, context)), revisions.head_identity)


def _program(suite: Declared, tree: Tree, context: Planning) -> Writer:
    command = suite.command or context.settings.target_command or ""
    return Writer(
        "recorded" if suite.options.record else "command", command, tree, _folder(suite, context)
    )


def _folder(suite: Declared, context: Planning) -> str:
    return suite.folder if suite.command else context.revisions.folder


def compare_targets(
    plan: SuitePlan, old: Declared | None, gate_options: SuiteOptions, context: Planning
) -> SuitePlan:
    revisions, head, base = context.revisions, plan.head.writer, context.revisions.base
    name = public_address(head.name) if head.kind == "url" else head.name
    # With no paths at base it always runs, and head cannot narrow that for itself.
    watch = {*gate_options.watch, *plan.declared.options.watch} if gate_options.watch else set()
    for pattern in sorted(watch):
        if not any(tree and tree.glob(pattern) for tree in (revisions.head, base)):
            raise InputError.at(pattern, "this watch path matches no file at base or at head")
    if watch and plan.declared.command and head.tree:
        watch |= {*filter(None, [_script(name, head.folder, head.tree)])}
    touched = [
        path
        for path in (revisions.changed_paths if base else [])
        if not watch or any(paths.matches(pattern, path) for pattern in watch)
    ]
    try:
        earlier = _base_variant(plan, old or plan.declared, context)
    except InputError as error:
        earlier = None
        plan = replace(plan, warnings=[*plan.warnings, NoBase(str(error.problems[0]))])
    plan, earlier = _recorded_alike(plan, earlier)
    changes = _summariser_changes(old, plan.declared)
    reasons: list[Note] = [*map(FileChanged, touched[:1])] if watch and base else [AlwaysRuns()]
    if (
        plan.declared.command
        and context.base
        and (changes or not old or not context.base.config_file)
    ):
        reasons.append(FileChanged(context.config_file))
    reasons = [*dict.fromkeys(reasons), *plan.reasons]
    return replace(
        plan,
        prompt=name,
        title=_title(plan),
        changed_file=_changed_file(plan, touched, context),
        warnings=[*plan.warnings, *_lock_notes(earlier, plan.head, revisions)],
        prompt_hash=short_digest(name, revisions.head_identity),
        sent=dict.fromkeys(plan.cases, short_digest(name)),
        summariser_hash=revisions.content_hash([*touched, *[context.config_file] * len(changes)]),
        base=earlier,
        reasons=reasons,
        changes=[*changes, *plan.changes],
        state="unchanged" if not reasons else "changed" if earlier else "new",
    )


def _title(plan: SuitePlan) -> str | None:
    """Names a program by its suite's id or its script, which read better than a shell command."""
    writer = plan.head.writer
    if writer.tree is None:
        return None
    own_id = plan.declared.written.id if plan.declared.command else None
    return own_id or _script(writer.name, writer.folder, writer.tree)


def _changed_file(plan: SuitePlan, touched: Sequence[str], context: Planning) -> str | None:
    """Chooses the file on which the failures of a program are annotated."""
    if plan.head.writer.tree is None:
        return None
    fixtures = {path for case in plan.cases for path in (case.fixture.path, case.fixture.source)}
    edited = sorted(set(touched) - fixtures, key=lambda path: (not is_source_file(path), path))
    return next(iter(edited), context.config_file if plan.declared.command else None)


def _lock_notes(base: Variant | None, head: Variant, revisions: Revisions) -> list[Note]:
    if not (base and base.writer.tree and head.writer.tree):
        return []
    changed = revisions.changed_paths
    locks = [path for path in changed if re.fullmatch(_LOCK_FILE, posixpath.basename(path))]
    return [LockFilesDiffer(locks)] if locks else []


def _recorded_alike(plan: SuitePlan, base: Variant | None) -> tuple[SuitePlan, Variant | None]:
    """Records both programs if either side asks for it, so head cannot get at the real keys."""

    def recorded(side: Variant) -> Variant:
        if isinstance(side, TargetVariant) and side.writer.kind == "command":
            return replace(side, writer=side.writer._replace(kind="recorded"))
        return side

    if base and (base.writer.is_recorded or plan.head.writer.is_recorded):
        return replace(plan, head=recorded(plan.head)), recorded(base)
    return plan, base


def with_former_command(plan: SuitePlan, old: Declared | None, context: Planning) -> SuitePlan:
    """Compares a prompt with the program that wrote the suite's summaries at base, if one did."""
    if not (old and old.command):
        return plan
    others = [reason for reason in plan.reasons if not isinstance(reason, NewSuite)]
    return replace(
        plan,
        base=_base_variant(plan, old, context),
        state="changed",
        reasons=[FileChanged(context.config_file), *others],
        changes=[*_summariser_changes(old, plan.declared), *plan.changes],
    )


def _base_variant(plan: SuitePlan, old: Declared, context: Planning) -> Variant | None:
    base, url = context.base, context.settings.base_target_url
    if base is None:
        return None
    revision = base.tree.commit or ""
    if context.settings.target_url:
        return TargetVariant(plan.head.writer._replace(name=url), revision) if url else None
    if not old.prompt:
        return TargetVariant(_program(old, base.tree, context), revision)
    prompted = base.variant(old.prompt, old.options)
    if not prompted.model.name:
        raise InputError.at(old.prompt, "has no model; pass --model")
    for case in plan.cases:  # a request that cannot be made must show before any is paid for
        prompted.request(case)
    return prompted


def _summariser_changes(old: Declared | None, new: Declared) -> list[OwnChange]:
    if old is None or old.command == new.command:
        return []
    before, after = (each.command or each.prompt or "" for each in (old, new))
    return [OwnChange("suite", "changed", SummariserChanged(before, after))]


def refuse_unallowed_commands(suites: Sequence[SuitePlan], context: Planning) -> None:
    if context.settings.allow_commands or context.settings.has_target:
        return
    if suite := next((each for each in suites if each.runs_a_program), None):
        raise InputError.at(
            context.config_file,
            f"suite {suite.id} has a `command`, which runs the repository's code; if you trust it, "
            "pass --allow-commands or set the input allow-commands. It never runs for a fork",
        )


def program_is_deleted(suite: Declared, revisions: Revisions) -> bool:
    """Tells whether head lacks the script that a command names, or all that its suite watches."""
    if not (suite.command and revisions.base):
        return False
    script = _script(suite.command, suite.folder, revisions.base)
    patterns = [script] if script else suite.options.watch
    files = {path for pattern in patterns for path in revisions.base.glob(pattern)}
    moved = files & set(revisions.renames.values())
    return bool(files) and not moved and not any(map(revisions.head.glob, patterns))


def _script(command: str, folder: str, tree: Tree) -> str | None:
    """Finds the first word of a command that names a file of the revision."""
    for word in re.findall(r"[\w./-]+", command):
        path = paths.join(folder, word)
        with suppress(InputError):  # such as a path that leaves the repository
            if not re.search(_INSTALLED, path) and tree.is_file(path):
                return path
    return None
