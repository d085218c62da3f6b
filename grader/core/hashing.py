"""Stable names for values: cache keys, prompt hashes and fact definitions."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping


def digest(*parts: object, sort_keys: bool = False) -> str:
    """Gives the SHA-256 of the parts, the same in every process and on every machine.

    The order of keys counts, as it does for a model that fills in a schema.
    """
    text = json.dumps(parts, sort_keys=sort_keys, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()


def short_digest(*parts: object) -> str:
    return digest(*parts)[:16]


def stored_digest(*parts: object) -> str:
    """Gives a hash that users' history holds, whose form can therefore never change."""
    return digest(*parts, sort_keys=True)[:16]


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        # Fields at their default are left out, so that a new field keeps stored hashes valid.
        return {
            field.name: getattr(value, field.name)
            for field in dataclasses.fields(value)
            if getattr(value, field.name) != field.default
        }
    return dict(value) if isinstance(value, Mapping) else str(value)
