"""JSON Schemas for editors, made from the models that read the files."""

import json
from typing import Any

from pydantic import TypeAdapter
from pydantic.alias_generators import to_snake
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from grader.config.fixture_record import CHECK_KEYS, KINDS, FactRecord, FixtureRecord
from grader.config.options import ConfigRecord
from grader.config.record import IGNORED_PREFIXES


def schema_text(name: str) -> str:
    """Returns the content of `schemas/NAME.json`, for `fixture` or `config`."""
    types: dict[str, Any] = {"fixture": FixtureRecord | list[FixtureRecord], "config": ConfigRecord}
    schema = TypeAdapter(types[name]).json_schema(schema_generator=_Generator)
    head = {"$schema": _Generator.schema_dialect, "title": f"mustkeep {name}"}
    return json.dumps(head | schema | head, indent=2, ensure_ascii=False) + "\n"


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        # A default here only means "not set", which an editor should not offer as a value.
        return self.generate_inner(schema["schema"])

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        described = super().model_schema(schema)
        described["title"] = schema["cls"].__name__.removesuffix("Record")
        # As patterns, the snake_case keys are valid but are not offered beside the camelCase ones.
        described["patternProperties"] = {
            f"^({'|'.join(IGNORED_PREFIXES)})".replace("$", r"\$"): {},
            **{
                f"^{to_snake(key)}$": value
                for key, value in described["properties"].items()
                if to_snake(key) != key
            },
        }
        if schema["cls"] is FixtureRecord:
            checks = [*CHECK_KEYS, *map(to_snake, CHECK_KEYS)]
            described["oneOf"] = [{"required": [key]} for key in ("source", "text")]
            described["anyOf"] = [{"required": [key]} for key in checks]
        if schema["cls"] is FactRecord:
            described["oneOf"] = [
                {"required": [key], "properties": {"kind": {"enum": kinds}}}
                for key, kinds in KINDS.items()
            ]
        return described
