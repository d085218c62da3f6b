"""The workflow that `init` writes, and its parts, from which the manual's recipes are made too."""

from collections.abc import Sequence

from grader.config.formats import yaml_value
from grader.core.lists import unique
from grader.core.request import Route
from grader.models.providers import workflow_needs

ACTION = "OWNER/mustkeep@v1"
HOST_ACTION = "OWNER/mustkeep/host@v1"
PULL_REQUEST = "pull-request: ${{ inputs.pull-request }}"
CHECKOUT = """\
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
"""
PERMISSIONS = """\
permissions:
  contents: read
  pull-requests: write # the comment
  checks: write # the check run
  actions: read # which commit the accept label was given for
"""
_EVENTS = """\
name: Prompts
on:
  # No `paths:` filter: a required check that is filtered out never reports. With no prompt changed,
  # the run calls no model and passes.
  pull_request:
    # The label `mustkeep:accept` passes a red check.
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  push:
    branches: [{branch}]
  workflow_dispatch:
    inputs:
      pull-request:
        description: The number of a pull request to evaluate, such as a fork's
"""
_JOB = """\
jobs:
  prompts:
    runs-on: ubuntu-latest
    steps:
"""


def workflow(
    branch: str = "main",
    folder: str = "",
    runs_commands: bool = False,
    routes: Sequence[Route] = (),
) -> str:
    parts = events(branch), PERMISSIONS, _JOB + steps(folder, runs_commands, routes)
    return "\n".join(parts)


def events(branch: str = "main") -> str:
    return _EVENTS.format(branch=yaml_value(branch))


def steps(folder: str = "", runs_commands: bool = False, routes: Sequence[Route] = ()) -> str:
    """`routes` are where the suites and their judges send requests."""
    needs = [workflow_needs(route) for route in routes or [Route()]]
    given = {name: value for need in needs for name, value in need.inputs.items()}
    env = [f"{name}: {value}" for need in needs for name, value in need.env.items()]
    inputs = [*(f"{name}: {value}" for name, value in given.items()), PULL_REQUEST]
    if folder:
        inputs.append(f"working-directory: {yaml_value(folder)}")
    if not runs_commands:
        return CHECKOUT + cached_check(ACTION, inputs, env=env)
    setup = "      # Install your application's dependencies here, as with `- run: npm ci`.\n"
    return CHECKOUT + setup + cached_check(HOST_ACTION, [*inputs, "allow-commands: true"], env=env)


def cached_check(
    action: str, inputs: Sequence[str], prefix: str = "mustkeep-", env: Sequence[str] = ()
) -> str:
    """Gives the step that runs mustkeep, between those that restore and save its cache."""
    variables = ["env:", *(f"  {line}" for line in unique(env))] if env else []
    # An entry is never replaced, so each attempt of a run needs a key of its own.
    entry = [
        "path: ${{ runner.temp }}/mustkeep-cache",
        f"key: {prefix}" + "${{ github.run_id }}-${{ github.run_attempt }}",
    ]
    when = "if: always() && steps.mustkeep.outputs.verdict != 'skipped' # a red run is paid for too"
    return (
        step("actions/cache/restore@v6", [*entry, f"restore-keys: {prefix}"])
        + step(action, inputs, "id: mustkeep", *variables)
        + step("actions/cache/save@v6", entry, when)
    )


def step(action: str, inputs: Sequence[str], *keys: str) -> str:
    """Gives a step that follows its action's major tag, which the linter zizmor must allow."""
    lines = [f"- uses: {action} # zizmor: ignore[unpinned-uses]"]
    lines += (f"  {key}" for key in (*keys, "with:"))
    lines += (f"    {line}" for line in inputs)
    return "".join(f"      {line}\n" for line in lines)
