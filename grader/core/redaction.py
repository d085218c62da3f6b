"""Keeps keys out of everything that is printed, posted or stored."""

import re
from collections.abc import Iterable, Iterator

# Servers that need no key get a placeholder such as "none"; hiding that would mangle prose.
_SHORTEST_SECRET = 8
# So would hiding the value of a header such as "X-Stage: production".
_PLAIN_HEADER = r"(?i)(?![\w-]*(key|token|secret|auth|pass|sig))[\w-]+ *: *([a-z]{1,15}+( +|$))+"


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        for part in _parts(secret):
            if len(part) >= _SHORTEST_SECRET:
                text = text.replace(part, "***")
    return text


def _parts(secret: str) -> Iterator[str]:
    """Of a header such as "Authorization: Bearer abc", a server may echo the last word alone."""
    yield secret
    for line in map(str.strip, secret.splitlines()):
        if not re.fullmatch(_PLAIN_HEADER, line):
            yield from re.sub(r"^[\w-]+ *:", "", line).split()[-1:]
