"""Prompt files as applications keep them, turned into the messages for one document."""

from grader.inputs.prompts.load import load_prompt
from grader.inputs.prompts.prompt import Prompt

__all__ = ["Prompt", "load_prompt"]
