"""Summarisers that are not one prompt: a service, or the user's own program."""

from grader.models.command_target import CommandTarget
from grader.models.http_target import HttpTarget

__all__ = ["CommandTarget", "HttpTarget"]
