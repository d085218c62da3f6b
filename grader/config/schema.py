"""JSON Schemas for editors, made from the records that read the files."""

import json

from pydantic.alias_generators import to_camel

from grader.config.fixture_record import CHECK_KEYS, FACT, FIXTURE, KINDS
from grader.config.options import CONFIG
from grader.config.record import IGNORED_PREFIXES, Record, any_of, list_of

_RULES: dict[Record, dict[str, object]] = {
    FIXTURE: {
        "oneOf": [{"required": ["source"]}, {"required": ["text"]}],
        "anyOf": [{"required": [key]} for name in CHECK_KEYS for key in (to_camel(name), name)],
    },
    FACT: {
        "oneOf": [
            {"required": [key], "properties": {"kind": {"enum": kinds}}}
            for key, kinds in KINDS.items()
        ]
    },
}


def schema_text(name: str) -> str:
    """Returns the content of `schemas/NAME.json`, for `fixture` or `config`."""
    definitions: dict[str, object] = {}

    def reference(record: Record) -> object:
        definitions[record.title] = json.loads(json.dumps(_described(record), default=reference))
        return {"$ref": f"#/$defs/{record.title}"}

    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"mustkeep {name}",
        **(any_of(CONFIG) if name == "config" else any_of(FIXTURE, list_of(FIXTURE))),
        "$defs": definitions,  # last, as writing the rest fills it
    }
    return json.dumps(schema, default=reference, indent=2, ensure_ascii=False) + "\n"


def _described(record: Record) -> object:
    keys = {
        name: any_of(key.schema, {"type": "null"})
        | ({"description": key.description} if key.description else {})
        for name, key in record.keys.items()
    }
    return {
        "description": record.description,
        "type": "object",
        "properties": {to_camel(name): keys[name] for name in keys},
        # As patterns, the snake_case keys are valid but are not offered beside the camelCase ones.
        "patternProperties": {
            f"^({'|'.join(IGNORED_PREFIXES)})".replace("$", r"\$"): {},
            **{f"^{name}$": keys[name] for name in keys if "_" in name},
        },
        "additionalProperties": False,
        "required": record.required,
        **_RULES.get(record, {}),
    }
