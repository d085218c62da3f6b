"""The suites and documents to learn from."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from grader.authoring.drafts import Draft, read_draft, without_facts
from grader.authoring.places import folder_for_new
from grader.config.document_sets import column_texts, identity, is_export, most_different
from grader.config.documents import has_markup
from grader.config.file_vars import as_written_in
from grader.config.fixtures import CLUTTER
from grader.config.suites import Declared
from grader.config.text import read_user_bytes
from grader.core import limits, paths
from grader.core.errors import InputError, MustkeepError, Problem, collecting
from grader.core.facts import Fixture
from grader.core.lists import unique
from grader.core.settings import NO_JUDGE, MetricName, Settings
from grader.core.text import counted, listed, one_line, require_known
from grader.plan.plan import head_suites, refuse_unallowed_commands
from grader.plan.suite import Planning, SuitePlan, plan_suite
from grader.revisions.pair import Revisions
from grader.run import SOURCES

_VARIED_SAMPLES = 10
_JUDGED_METRICS: tuple[MetricName, ...] = ("grounded", "faithfulness", "coherence", "coverage")


@dataclass(frozen=True)
class FixtureFolder:
    """A folder of fixtures with every suite that reads it, since a fact must pass in them all."""

    root: Path  # of the repository
    path: str  # from there
    suites: Mapping[str, Declared]
    fixtures: Sequence[Fixture]  # those that are there already
    planning: Planning

    @property
    def judge(self) -> str | None:
        judges = [suite.options.judge for suite in self.suites.values()]
        if not all(judges) or NO_JUDGE in judges:
            return None
        return self.planning.open_head(next(iter(self.suites.values()))).beside(judges[0] or "")

    def plans(self, documents: Sequence[Fixture]) -> tuple[list[SuitePlan], list[str]]:
        """Plans the documents, and names the config's facts and metrics that would need a judge.

        The first samples are those that a run starts with, so that it finds them in the cache.
        """
        plans, untried = [], list[str]()
        for name, suite in self.suites.items():
            fixtures = list(map(suite.options.suite_wide.applied_to, documents))
            plan = plan_suite(name, None, suite, self.planning, fixtures=fixtures)
            checks, targets = plan.cases[0].checks, dict(plan.metrics.targets)
            untried += (check.label for check in checks if check.needs_judge and check.fact)
            untried += (own for own in _JUDGED_METRICS if own in targets and targets.pop(own).gates)
            free = [position for position, check in enumerate(checks) if not check.needs_judge]
            sampling = plan.sampling.replace(
                variations=suite.options.variations is not False,
                max_samples=min(plan.sampling.max_samples, plan.sampling.samples + _VARIED_SAMPLES),
            )
            outline = plan.outline.replace(sampling=sampling, targets=targets)
            cases = [case.only(free) for case in plan.cases]
            metrics = replace(plan.metrics, targets=targets)
            plans.append(SuitePlan(outline, plan.head, None, cases, None, metrics))
        refuse_unallowed_commands(plans, self.planning.settings)
        return plans, untried


def open_folder(settings: Settings, revisions: Revisions, suite_id: str | None) -> FixtureFolder:
    found = head_suites(settings, revisions, SOURCES)
    require_known(suite_id, found, "there is no suite")
    chosen = [found[suite_id]] if suite_id else list(found.values())
    planning = chosen[0][1]
    folders = {
        suite.options.fixtures and folder_for_new(suite.options.fixtures) for suite, _ in chosen
    }
    if len(folders) > 1:
        names = listed(found, most=10)
        raise MustkeepError(f"the suites {names} have different fixtures; choose one with --suite")
    if (folder := folders.pop()) is None:
        cause = "`fixtures` names no folder for new YAML files; name one, or pass --fixtures"
        raise InputError.at(planning.config_file, cause)
    suites, fixtures = {}, []
    for name, (suite, own) in found.items():
        place = suite.options.fixtures
        if own is planning and place and paths.matches(place, f"{folder}/new.yml"):
            suites[name] = suite
            fixtures += planning.head.fixtures(place, suite.options.replace(documents=()))
    return FixtureFolder(revisions.root, folder, suites, fixtures, planning)


_SIGNS = {
    "an e-mail address": r"[\w+-]@[\w-]{1,63}(?:\.[\w-]{1,63}){0,4}\.[A-Za-z]{2,}",
    "a telephone number": (
        r"(?<![\w+])\+[1-9](?:[ .()-]{0,2}\d){8,14}(?!\d)"
        r"|(?<![\w.-])(?:1[-.])?(?:\(\d{3}\) ?|\d{3}[-.])\d{3}[-. ]\d{4}(?![\w-])"
        r"|(?<![\w.,/-])(?<!\d )\(?0[1-9](?:[ )/-]{0,2}\d){8,10}(?![\d:])"
        r"|(?i:\b(?:tel|phone|telephone|mobile|call)\b)[^\d\n]{0,15}\d(?:[ ()-]{0,2}\d){8,}"
    ),
    "a key": (
        r"\b(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|AIza)[\w-]{16,}"
        r"|\b(?:AKIA|ASIA)[A-Z\d]{16}\b|\beyJ[\w-]{10,}+\.eyJ|-----BEGIN [A-Z ]{0,20}PRIVATE KEY"
        r"|(?i:(?:api.?key|secret|token|password)[\"']? ?[:=] ?[\"']?|bearer )"
        r"(?=\S{0,40}\d)[^\s\"']{8,}"
    ),
}


def private_details(text: str) -> list[str]:
    """Names the kinds of private detail that the text seems to hold, and never quotes one."""
    return [kind for kind, pattern in _SIGNS.items() if re.search(pattern, text)]


_MOST_LINES = 20


def gather(
    paths: Sequence[str], column: str | None, limit: int | None, folder: FixtureFolder
) -> tuple[list[Draft], list[str]]:
    """Gives a draft of each document that has no fact to keep yet, and what to say of the choice.

    It chooses before it looks at the fixtures, so that the same command adds nothing twice.
    """
    found, unread = _read_all(paths, column, folder)
    distinct: dict[str, Draft] = {}
    for draft in found:
        distinct.setdefault(identity(draft.document.text), draft)
    if not limit and len(distinct) + len(folder.fixtures) > limits.MAX_FIXTURES:
        raise MustkeepError(f"a suite holds at most {limits.MAX_FIXTURES:,} documents; use --limit")
    texts = list(distinct)
    chosen = [texts[position] for position in most_different(texts, limit or len(texts))]
    language = next(iter(folder.suites.values())).options.language
    fresh = {text: distinct[text].in_language(language) for text in chosen}
    for fixture in reversed(folder.fixtures):
        if any(not fact.config_path for fact in fixture.must_keep):
            fresh.pop(identity(fixture.text), None)
        elif identity(fixture.text) in fresh:
            fresh[identity(fixture.text)] = _of_fixture(fixture, folder)
    said = headed("Passed over:", unread)
    if duplicates := len(found) - len(distinct):
        said.append(f"Left out {counted(duplicates, 'duplicate')}.")
    if known := len(chosen) - len(fresh):
        said.append(
            f"{counted(known, 'document has', 'documents have')} a fixture already; see --update."
        )
    if fresh:
        said.append(f"Learning from {len(fresh):,} of {counted(len(texts), 'document')}.")
        said.append("They will be committed, so check that text from logs may be shared.")
    for document in (draft.document for draft in fresh.values()):
        said += (f"Warning: {warning}" for warning in document.warnings)
        if kinds := private_details(document.text):
            said.append(f"  {document.id} seems to hold {listed(kinds)}")
    return list(fresh.values()), said


def headed(heading: str, lines: Sequence[object]) -> list[str]:
    """Sets the first of these lines under a heading, if there are any."""
    shown = [f"  {one_line(str(line))}" for line in lines[:_MOST_LINES]]
    if rest := len(lines) - len(shown):
        shown.append(f"  and {rest:,} more")
    return shown and [heading, *shown]


def _of_fixture(fixture: Fixture, folder: FixtureFolder) -> Draft:
    """Sends a document as its fixture does, so that both share their summaries."""
    source = None if fixture.more_sources else fixture.source
    file = folder.root / source if source and (fixture.extract or not has_markup(source)) else None
    header = {
        "summaryLanguage": fixture.summary_language,
        "vars": as_written_in(folder.path, fixture.vars),
    }
    return Draft(without_facts(fixture), f"{posixpath.basename(fixture.id)}-learnt", file, header)


def _read_all(
    paths: Sequence[str], column: str | None, folder: FixtureFolder
) -> tuple[list[Draft], list[Problem]]:
    """Refuses a named file that cannot be read, and passes over one in a folder."""
    found: list[Draft] = []
    refused: list[Problem] = []
    unread: list[Problem] = []
    # The config, prompts and fixture files are no documents, but a fixture stands for its own.
    planning = folder.planning
    prompts = (planning.open_head(suite).reach([]).files for suite in folder.suites.values())
    own = {folder.root / path: list[Draft]() for path in chain([planning.config_file], *prompts)}
    for fixture in folder.fixtures:
        own.setdefault(folder.root / fixture.path, []).append(_of_fixture(fixture, folder))
    for path in map(Path, unique(paths)):
        below = (
            file for file in path.rglob("*") if not re.search(CLUTTER, str(file.relative_to(path)))
        )
        for file in sorted(filter(Path.is_file, below)) if path.is_dir() else [path]:
            with collecting(refused if file == path else unread):
                if file.resolve() in own and not (column and file == path):
                    found += own[file.resolve()]
                elif is_export(file.name, column):
                    found += _rows(file, column)
                else:
                    found.append(read_draft(file.as_posix()))
    if refused or not found:
        raise InputError(refused or unread or [Problem(listed(paths), "no document is there")])
    if column and all(draft.file for draft in found):
        cause = "--column is for a CSV, TSV, XLSX or JSONL export, and none was read"
        raise MustkeepError("\n".join([*map(str, unread), cause]))
    return found, unread


def _rows(file: Path, column: str | None) -> list[Draft]:
    name = file.as_posix()
    rows = column_texts(read_user_bytes(name, limits.MAX_EXPORT_BYTES), name, column, "--column")
    return [Draft(Fixture(id=f"{name}:{n}", text=text), f"{file.stem}-{n}") for n, text in rows]
