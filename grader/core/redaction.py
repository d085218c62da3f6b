"""Keeps keys out of everything that is printed, posted or stored."""

from collections.abc import Iterable

# Servers that need no key get a placeholder such as "none"; hiding that would mangle prose.
_SHORTEST_SECRET = 8


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        # Of a header such as "Authorization: Bearer abc", a server may echo the last word alone.
        for part in (secret, *secret.split()[-1:]):
            if len(part) >= _SHORTEST_SECRET:
                text = text.replace(part, "***")
    return text
