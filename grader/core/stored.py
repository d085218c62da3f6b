"""How values are stored as JSON, and the hashes that name them."""

import hashlib
import json
from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Stored(BaseModel):
    """A value that is stored as JSON, with camelCase keys."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        populate_by_name=True,
        defer_build=True,
        frozen=True,
        extra="forbid",
    )

    @classmethod
    def from_json(cls, data: str | bytes) -> Self:
        """Reads the value, and passes over the fields that a later release has added."""
        return cls.model_validate_json(data, extra="ignore")

    def replace(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


def digest(*parts: object) -> str:
    """Gives the SHA-256 of the parts, the same in every process and on every machine.

    The order of keys counts, as it does for a model that fills in a schema.
    """
    return hashlib.sha256(json.dumps(parts, default=_as_json).encode()).hexdigest()


def short_digest(*parts: object) -> str:
    return digest(*parts)[:16]


def stored_digest(*parts: object, length: int = 16) -> str:
    """Gives a hash that users' files hold, so that its parts can never change their form.

    Give it plain JSON values with their keys written out, and no object of this package.
    """
    text = json.dumps(parts, sort_keys=True, default=_as_json)
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def _as_json(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else str(value)
