"""Reads the secret headers that a gateway or a service wants."""

import os
import re
from typing import NamedTuple

from pydantic import SecretStr

from grader.core.errors import StopError


class EndpointHeaders(NamedTuple):
    own: dict[str, str]
    inherits: bool = True  # those that the openai package takes from the environment


def parse_headers(setting: SecretStr | None, option: str) -> dict[str, str]:
    headers = {}
    lines = setting.get_secret_value().splitlines() if setting else []
    for line in filter(None, map(str.strip, lines)):
        written = re.fullmatch(r"([\w!#$%&'*+.^`|~-]+) *: *([!-~][ -~]*)", line, re.ASCII)
        if not written:
            raise StopError(f"{option}: must be 'Name: value', in ASCII, one a line")
        headers[written[1].lower()] = written[2]
    return headers


def ambient_lines() -> list[str]:
    return os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()


def ambient_names() -> list[str]:
    """Names the headers that the openai package adds for any host."""
    custom = [line.partition(":")[0].strip().lower() for line in ambient_lines()]
    return ["openai-organization", "openai-project", *filter(None, custom)]
