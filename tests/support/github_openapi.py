"""GitHub's own description of its API, which scripts/install-test-tools.sh puts in .tools/."""

import functools
import json
import re
from pathlib import Path

import jsonschema

TOOLS = Path(__file__).parents[2] / ".tools"


@functools.cache
def description():
    file = TOOLS / "github-openapi.json"
    return json.loads(file.read_bytes()) if file.exists() else None


def faults_of(method, path, query, body):
    """What GitHub's description says is wrong with a request. Nothing, if it is not installed."""
    if description() is None or path == "/graphql":
        return []
    operation = _operation(method.lower(), path)
    if operation is None:
        return [f"{method} {path} is not in GitHub's API"]
    known = {resolve(each)["name"] for each in operation.get("parameters", [])}
    faults = [f"unknown parameter {name}" for name in query if name not in known]
    if "requestBody" in operation:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        validator = jsonschema.Draft4Validator(
            {**schema, "components": description()["components"]}
        )
        faults += (error.message[-200:] for error in validator.iter_errors(body))
        faults += (f"unknown field {name}" for name in body if name not in schema["properties"])
    return faults


def example_answer(template):
    operation = description()["paths"][template]["get"]
    examples = operation["responses"]["200"]["content"]["application/json"]["examples"]
    return resolve(next(iter(examples.values())))["value"]


def resolve(node):
    if "$ref" not in node:
        return node
    return functools.reduce(dict.get, node["$ref"].split("/")[1:], description())


def _operation(method, path):
    fits = [each for each, pattern in _templates(method) if pattern.fullmatch(path)]
    template = min(fits, key=lambda each: each.count("{"), default=None)
    return template and description()["paths"][template][method]


@functools.cache
def _templates(method):
    return [
        (template, re.compile(re.sub(r"\{[^}]+\}", "[^/]+", template)))
        for template, operations in description()["paths"].items()
        if method in operations and template.startswith(("/repos/", "/user"))
    ]
