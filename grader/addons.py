"""The add-ons that the core can call on. Each is loaded when a suite first needs it.

The core names them nowhere else, and imports none.
"""

from importlib import import_module
from typing import Any


def code_prompts() -> Any:
    """Gives the reader of prompts and constants in source code, which loads tree-sitter."""
    return import_module("grader.code.load")


def code_reach() -> Any:
    """Gives the flow of values through source code, which loads tree-sitter."""
    return import_module("grader.code.reach")


def code_following() -> Any:
    """Gives the follower of prompts that move, or whose variables change."""
    return import_module("grader.code.following")


def code_places() -> Any:
    """Gives the tests of whether a file is the application's own, which need only its path."""
    return import_module("grader.code.places")


def local_models() -> Any:
    """Gives the summariser that runs in this process."""
    return import_module("grader.local.summariser")


def local_judge() -> Any:
    """Gives the entailment model that judges in this process."""
    return import_module("grader.local.judge")
