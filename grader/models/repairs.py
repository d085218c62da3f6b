"""Finds what a model refuses of a Chat Completions request, and leaves that out.

A model's name does not predict what it takes, so its first refusal is the only guide.
"""

import json
import re
from collections.abc import Collection, Mapping, Sequence, Set
from typing import Any

from grader.core.request import Repair, Request
from grader.core.stored import digest
from grader.models.providers import ApiError
from grader.models.transport import dig

Body = Mapping[str, Any]
Messages = Sequence[Mapping[str, str]]

OWN_API = "api"  # refused by a server that takes only Chat Completions
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
_FORMATS = ("json_schema", "json_object")
_ROLES = ("developer", "system")
_FORMAT_WORDS = (
    r"(response|text|output_config).?format|json.?(schema|object|mode)|structured.output"
    r"|response.?(json.?)?schema"
)
_ROLE_WORDS = r"(system|developer)\W+(role|message|instruction|prompt)|role\b.*\b(system|developer)"
_OTHER_NAMES = {
    "max_tokens": r"max.?(output.?)?tokens",
    "stop": r"stop(.?sequences)?",
    "frequency_penalty": r"frequency.?penalty|penalty is",
    "presence_penalty": r"presence.?penalty|penalty is",
    "reasoning_effort": r"(reasoning.?)?effort|support thinking|thinking.?level",
    **dict.fromkeys(_FORMATS, _FORMAT_WORDS),
    **dict.fromkeys(_ROLES, _ROLE_WORDS),
}
_UNSUPPORTED = r"unsupported|not support|unknown|unrecogni|not (permitted|allowed|enabled)"
_CHOICES = r"\bn\b|\bchoices?\b|candidate|multiple|requested parameters"
_MISTAKE = r"contain the word|invalid.(json.)?schema|invalid.value|supported values"
_OUT_OF_RANGE = r"too (large|small|long)|range|between|(less|greater) than|at (most|least)|imum"
_WORKAROUNDS = {
    OWN_API: "its own API or is behind a gateway, so it was asked through Chat Completions",
    "json_schema": "response_format json_schema, so its answers were not held to the schema",
    "json_object": "response_format json_object, so JSON was asked for in the prompt alone",
    "developer": "the developer role, so those messages were sent as system messages",
    "system": "the system role, so those messages were joined to the user's",
}


def repaired(body: Body, refused: Set[str], limit_first: str = "max_tokens") -> dict[str, Any]:
    """Gives the body without what was refused. `limit_first` is the token limit's first name."""
    sent = {
        name: value for name, value in body.items() if name not in refused or name == "max_tokens"
    }
    limit = sent.pop("max_tokens", None)
    names = [name for name in (limit_first, *_TOKEN_LIMITS) if name not in refused]
    if limit is not None and names:
        sent[names[0]] = limit
    if "tools" in refused:
        sent.pop("tool_choice", None)
    messages = sent.pop("messages")
    if (wanted := sent.get("response_format")) and wanted.get("type") in refused:
        sent["response_format"] = {"type": "json_object"}
        if "json_object" in refused:
            del sent["response_format"]
        messages = _asking_for_json(messages, wanted)
    return sent | {"messages": in_allowed_roles(messages, refused)}


def profile(request: Request) -> str:
    """Names all that decides what a model refuses, so one prompt's refusal never alters another."""
    body = request.body
    says_json = "response_format" in body and "json" in str(body["messages"]).lower()
    others = {name: value for name, value in body.items() if name not in ("messages", "seed")}
    target = request.provider, request.route, request.own and request.own.beyond
    return digest(target, others, "seed" in body, roles(body), says_json)


def repair(error: ApiError, name: str) -> Repair:
    return Repair(name, str(error), error.says(_MISTAKE))


def noticeable(refused: Mapping[str, Repair]) -> tuple[Repair, ...]:
    """Leaves out repairs to what mustkeep chose: `n`, the limit's name, a plain prompt's role."""
    has_lost_limit = refused.keys() >= {*_TOKEN_LIMITS}
    chosen = ("n", "system", *_TOKEN_LIMITS[has_lost_limit:])
    return tuple(repair for name, repair in refused.items() if name not in chosen)


def parts(body: Body) -> list[str]:
    """Names the parameters and the response format of a body."""
    named = [name for name in body if name not in ("model", "messages", "response_format")]
    return named + [kind for kind in _FORMATS if dig(body, "response_format", "type") == kind]


def roles(body: Body) -> list[str]:
    return [role for role in _ROLES if any(sent["role"] == role for sent in body["messages"])]


def culprit(error: ApiError, sent: Sequence[str]) -> str | None:
    """Finds the parameter, response format or role that the error objects to."""
    is_refusal = error.status in (400, 422) or (error.status != 429 and error.says(_UNSUPPORTED))
    if not is_refusal or error.is_about_the_document:
        return None
    if error.param in sent:
        return error.param
    if "top_p" in sent and error.says("temperature.*top_p.*both"):
        return "top_p"
    words = f"{error.param} {error.wording}"
    mentions = (
        (found.start(), order, name)
        for order, name in enumerate(sent)
        if (found := re.search(rf"\b({_spellings(name)})s?\b", words, re.IGNORECASE))
    )
    return min(mentions, default=(0, 0, None))[2]


def may_refuse_choices(error: ApiError, named: str | None) -> bool:
    """Tells whether to try again without `n`, which servers refuse in too many ways to list."""
    if error.is_about_the_document:
        return error.is_above_the_limit  # which counts the token limit `n` times
    is_refusal = error.says("too large") or (error.status in (400, 422) and named in (None, "n"))
    return is_refusal or (error.status not in (401, 429) and error.says(_CHOICES))


def is_bad_value(error: ApiError, name: str) -> bool:
    """A value out of range is the user's mistake, and would fail their own calls too."""
    return name not in _FORMATS and error.says(_OUT_OF_RANGE) and not error.says(_UNSUPPORTED)


def refusal_warning(model: str, name: str, refused: Collection[str] = _TOKEN_LIMITS) -> str:
    if name in _TOKEN_LIMITS:
        instead = next((other for other in _TOKEN_LIMITS if other not in refused), "no token limit")
        return f"{model} refused {name}, so {instead} was sent instead."
    return f"{model} refused {_WORKAROUNDS.get(name, f'{name}, so it was left out')}."


def _spellings(name: str) -> str:
    return _OTHER_NAMES.get(name) or re.escape(name).replace("_", ".?")


def _asking_for_json(messages: Messages, wanted: Body) -> Messages:
    """Says in words what the response format would have enforced."""
    schema = dig(dict(wanted), "json_schema", "schema")
    shape = f" that follows this schema: {json.dumps(schema)}" if schema else "."
    instruction = f"Answer with only a JSON object{shape}"
    first, *rest = messages
    if first["role"] in _ROLES:
        return [{**first, "content": f"{first['content']}\n\n{instruction}"}, *rest]
    return [{"role": "system", "content": instruction}, *messages]


def in_allowed_roles(messages: Messages, refused: Set[str]) -> list[dict[str, str]]:
    sent: list[dict[str, str]] = []
    for message in messages:
        role = message["role"]
        for name, stand_in in (("developer", "system"), ("system", "user")):
            role = stand_in if role == name and name in refused else role
        if "system" in refused and sent and sent[-1]["role"] == role == "user":
            sent[-1]["content"] += f"\n\n{message['content']}"
        else:
            sent.append({"role": role, "content": message["content"]})
    return sent
