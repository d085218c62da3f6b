"""Offers to test the application itself, where reading its source does not give a whole prompt."""

from contextlib import suppress

from grader.core.errors import InputError
from grader.inputs.files.yaml_writer import yaml_value
from grader.inputs.finding.offers import Offer
from grader.inputs.prompts import load_prompt
from grader.inputs.prompts.document_var import SEPARATE
from grader.inputs.revisions.tree import Tree

STEP = (
    "To test what only running your code shows, fill in the `command` suite in mustkeep.yml. It "
    "needs --allow-commands, and in the workflow mustkeep/host@v1 with `allow-commands: true`."
)


def is_read_in_part(offer: Offer, tree: Tree) -> bool:
    """Tells whether the prompt has text that is never sent, or a hole that other code fills."""
    binding = offer.binding
    with suppress(InputError):
        prompt = load_prompt(tree, offer.reference)
        if prompt.lines(binding.variables, binding.hole or SEPARATE).uncovered:
            return True
    return any("(" in name for name in binding.variables)


def commented_suite(fixtures: str) -> list[str]:
    return [
        "  # Your application itself, with the document on standard input and the summary printed:",
        "  # - id: application",
        "  #   command: YOUR COMMAND",
        "  #   record: true",
        f"  #   fixtures: {yaml_value(fixtures)}",
    ]
