"""Finds the workflow steps that run mustkeep, and what would keep one from blocking a merge."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from grader.config.formats import parse_yaml
from grader.config.suites import find_config
from grader.config.text import read_text
from grader.core import paths
from grader.core.errors import InputError
from grader.core.request import ModelSpec, Route, is_local
from grader.models.providers import KEY_VARIABLES, PROVIDERS, workflow_needs
from grader.plan.suite import SuitePlan
from grader.revisions.tree import Tree
from grader.sources.source import Source

WORKFLOW = ".github/workflows/mustkeep.yml"
_OTHER_PIPELINES = (
    *(".gitlab-ci.yml", ".circleci/config.yml", "azure-pipelines.yml"),
    *("bitbucket-pipelines.yml", ".buildkite/pipeline.yml", "Jenkinsfile"),
)
_COMMAND = r"\bmustkeep +compare\b"


class Step(NamedTuple):
    """A step that runs mustkeep, with the job and the workflow around it."""

    path: str
    levels: Sequence[Mapping[str, Any]]  # the workflow, the job and the step

    @property
    def action(self) -> str:
        return str(self.levels[-1].get("uses", ""))

    @property
    def inputs(self) -> dict[str, Any]:
        return _mapping(self.levels[-1].get("with"))

    @property
    def env(self) -> dict[str, Any]:
        return {k: v for level in self.levels for k, v in _mapping(level.get("env")).items()}


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def find_steps(tree: Tree) -> list[Step]:
    found = []
    for path in tree.glob(".github/workflows/*.{yml,yaml}"):
        with suppress(InputError):  # GitHub would not run it either
            workflow = _mapping(parse_yaml(read_text(tree, path), path))
            for job in map(_mapping, _mapping(workflow.get("jobs")).values()):
                steps = job["steps"] if isinstance(job.get("steps"), list) else []
                for step in map(_mapping, steps):
                    is_action = re.search(r"(?i)/mustkeep(/host)?[@:]", str(step.get("uses")))
                    if is_action or re.search(_COMMAND, str(step.get("run"))):
                        found.append(Step(path, (workflow, job, step)))
    return found


def runs_elsewhere(tree: Tree) -> bool:
    """Tells whether the pipeline of another service runs mustkeep."""
    files = filter(tree.is_file, _OTHER_PIPELINES)
    return any(re.search(_COMMAND, read_text(tree, path)) for path in files)


def routes_of(sources: Sequence[Source]) -> list[Route]:
    """Lists where the suites and their judges send requests."""
    judges = (ModelSpec.named(source.suite.options.judge) for source in sources)
    routes = [source.route for source in sources if not is_local(source.model.name or "")]
    return [*routes, *(Route(judge.api) for judge in judges if judge.api)]


def step_faults(step: Step, plan: SuitePlan) -> Iterator[str]:
    """Yields what to mend, so that the step would run the suite and could block a merge."""
    context = plan.head.context
    if not _finds(step, context.config_file, context.tree):
        folder = posixpath.dirname(context.config_file) or "."
        yield f"add a step with `working-directory: {folder}`: none finds {context.config_file}"
    written = step.levels[0].get("on")
    events = _mapping(written) or dict.fromkeys(
        written if isinstance(written, list) else [str(written)]
    )
    if not (names := events.keys() & {"pull_request", "pull_request_target", "workflow_call"}):
        yield "add `pull_request` under `on`: it does not run for pull requests"
    for filters in (_mapping(events[name]) for name in names):
        for path in plan.head.reach(plan.cases).files:
            is_listed = _is_among(path, filters.get("paths", ["**"]))
            if not is_listed or _is_among(path, filters.get("paths-ignore", [])):
                yield f"remove its `paths` filter, which leaves out {path}"
    if any(level.get("continue-on-error") is True for level in step.levels):
        yield "remove `continue-on-error`, with which a red result passes"
    yield from filter(None, (_key_fault(step, route) for route in routes_of([plan.head])))


def _finds(step: Step, config: str, tree: Tree) -> bool:
    """Tells whether the step may test the config. A script or an expression could lead anywhere."""
    folder = paths.join("", str(step.inputs.get("working-directory", "")))
    if not step.action or step.inputs.keys() & {"config", "prompt"} or "${{" in folder:
        return True
    nearest = find_config(tree, folder)
    # A folder that the repository lacks is where it is checked out.
    return (nearest == config if nearest else paths.matches(folder, config)) or not tree.below(
        folder
    )


def _is_among(path: str, patterns: object) -> bool:
    """In GitHub's filters the last pattern that fits decides, and `**` may start a name."""
    is_among = False
    for pattern in map(str, patterns if isinstance(patterns, list) else [patterns]):
        if paths.matches(re.sub(r"\*\*(?=[^/])", "**/*", pattern.lstrip("!")), path):
            is_among = not pattern.startswith("!")
    return is_among


def _key_fault(step: Step, route: Route) -> str | None:
    needs = workflow_needs(route)
    given = {"OPENAI_API_KEY": step.inputs.get("api-key"), **step.env}
    has_gateway = step.inputs.get("base-url") or "OPENAI_BASE_URL" in step.env
    home = "OPENAI_API_KEY" if needs.inputs else needs.secret
    own = next((one.key_variables for one in PROVIDERS if home in one.key_variables), ())
    value = str(next(filter(None, map(given.get, own)), ""))
    if not home or (has_gateway and given["OPENAI_API_KEY"]):
        return None
    secret = re.search(r"\$\{\{.*\b(?:secrets\.(\w+)|steps\.|env\.)", value)
    is_foreign = secret and secret[1] in KEY_VARIABLES and secret[1] not in own
    if secret and not is_foreign and "base-url" not in needs.inputs:
        return None
    is_input = needs.inputs and step.action
    wanted = needs.inputs if is_input else needs.env or {home: needs.inputs["api-key"]}
    lines = " and ".join(f"`{name}: {text}`" for name, text in wanted.items())
    return f"give the step {lines} under `{'with' if is_input else 'env'}`"
