"""Prompt files as applications keep them, turned into the messages for one document."""

from grader.prompts.load import load_prompt
from grader.prompts.prompt import Prompt

__all__ = ["Prompt", "load_prompt"]
