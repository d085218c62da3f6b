"""Builds a request's body, without what the model has refused before.

A model's name does not predict what it takes, so its first refusal is the only guide.
"""

import json
import re
from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any

from grader.core.chat import ChatRequest, Message, Repair
from grader.core.hashing import digest
from grader.core.notes import Note, ParameterRefused, TokenLimitRefused
from grader.models.api_errors import ApiError
from grader.models.web import dig

_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
_FORMATS = ("json_schema", "json_object")
_ROLES = ("developer", "system")
_FORMAT_WORDS = r"response.?format|json.?(schema|object|mode)|structured.output|response.?schema"
_ROLE_WORDS = r"(system|developer)\W+(role|message|instruction|prompt)|role\b.*\b(system|developer)"
_OTHER_NAMES = {
    "stop": r"stop(.?sequences)?",
    "frequency_penalty": r"frequency.?penalty|penalty is",
    "presence_penalty": r"presence.?penalty|penalty is",
    "reasoning_effort": r"reasoning.?effort|support thinking",
    **dict.fromkeys(_FORMATS, _FORMAT_WORDS),
    **dict.fromkeys(_ROLES, _ROLE_WORDS),
}
_UNSUPPORTED = r"unsupported|not support|unknown|unrecogni|not (permitted|allowed|enabled)"
_CHOICES = r"\bn\b|\bchoices?\b|candidate|multiple|requested parameters"
_MISTAKE = r"contain the word|invalid.(json.)?schema|invalid.value|supported values"
_OUT_OF_RANGE = r"too (large|small|long)|range|between|(less|greater) than|at (most|least)|imum"


def build_body(request: ChatRequest, refused: Set[str], limit_first: str) -> dict[str, Any]:
    """`limit_first` is the name of the token limit to try first."""
    settings = request.model.settings()
    body: dict[str, Any] = {"model": settings.pop("name", None)}
    limit = settings.pop("max_tokens", None)
    body |= {name: value for name, value in settings.items() if name not in refused}
    names = [name for name in (limit_first, *_TOKEN_LIMITS) if name not in refused]
    if limit is not None and names:
        body[names[0]] = limit
    if request.tool_settings and "tools" not in refused:
        body |= {name: each for name, each in request.tool_settings.items() if name not in refused}
    if request.choices > 1 and "n" not in refused:
        body["n"] = request.choices
    messages = request.messages
    if request.response_format:
        if allowed := _allowed_format(request.response_format, refused):
            body["response_format"] = allowed
        if allowed != request.response_format:
            messages = _asking_for_json(messages, request.response_format)
    return body | {"messages": in_allowed_roles(messages, refused)}


def profile(request: ChatRequest) -> str:
    """Names all that decides what a model refuses, so one prompt's refusal never alters another."""
    model = replace(request.model, seed=None if request.model.seed is None else 0)
    roles = sorted({message.role for message in request.messages})
    says_json = request.response_format and any(
        "json" in message.content.lower() for message in request.messages
    )
    return digest(model, request.response_format, request.tool_settings, roles, says_json)


def repair(error: ApiError, name: str) -> Repair:
    return Repair(name, str(error), error.says(_MISTAKE))


def is_own_choice(name: str) -> bool:
    """Tells whether mustkeep chose this part: `n`, the limit's name or a plain prompt's role."""
    return name in (*_TOKEN_LIMITS, "system", "n")


def culprit(error: ApiError, body: Mapping[str, Any]) -> str | None:
    """Finds the parameter, response format or role in the body that the error objects to."""
    is_refusal = error.status in (400, 422) or (error.status != 429 and error.says(_UNSUPPORTED))
    if not is_refusal or error.is_about_the_document:
        return None
    sent = [name for name in body if name not in ("model", "messages", "response_format")]
    if error.param in sent:
        return error.param
    if "top_p" in sent and error.says("temperature.*top_p.*both"):
        return "top_p"
    sent += [kind for kind in _FORMATS if dig(body, "response_format", "type") == kind]
    sent += [role for role in _ROLES if any(each["role"] == role for each in body["messages"])]
    words = f"{error.param} {error.wording}"
    mentions = (
        (found.start(), order, name)
        for order, name in enumerate(sent)
        if (found := re.search(rf"\b({_spellings(name)})s?\b", words, re.IGNORECASE))
    )
    return min(mentions, default=(0, 0, None))[2]


def may_refuse_choices(error: ApiError, body: Mapping[str, Any]) -> bool:
    """Tells whether to try again without `n`, which servers refuse in too many ways to list."""
    if "n" not in body or error.is_about_the_document:
        return False
    is_too_much = error.status == 413 or error.says(r"too large")
    is_refusal = error.status in (400, 422) and culprit(error, body) in (None, "n")
    return is_too_much or is_refusal or (error.status not in (401, 429) and error.says(_CHOICES))


def is_bad_value(error: ApiError, name: str) -> bool:
    """A value out of range is the user's mistake, and would fail their own calls too."""
    return name not in _FORMATS and error.says(_OUT_OF_RANGE) and not error.says(_UNSUPPORTED)


def refusal_note(model: str, name: str, refused: Set[str]) -> Note:
    if name not in _TOKEN_LIMITS:
        return ParameterRefused(model, name)
    others = (other for other in _TOKEN_LIMITS if other not in refused)
    return TokenLimitRefused(model, name, next(others, None))


def _spellings(name: str) -> str:
    return _OTHER_NAMES.get(name) or name.replace("_", ".?")


def _allowed_format(wanted: Mapping[str, object], refused: Set[str]) -> Mapping[str, object] | None:
    if wanted.get("type") not in refused:
        return wanted
    return None if "json_object" in refused else {"type": "json_object"}


def _asking_for_json(
    messages: tuple[Message, ...], wanted: Mapping[str, object]
) -> tuple[Message, ...]:
    """Says in words what the response format would have enforced."""
    schema = dig(dict(wanted), "json_schema", "schema")
    shape = f" that follows this schema: {json.dumps(schema)}" if schema else "."
    instruction = f"Answer with only a JSON object{shape}"
    if messages and messages[0].role in _ROLES:
        return (Message(messages[0].role, f"{messages[0].content}\n\n{instruction}"), *messages[1:])
    return (Message("system", instruction), *messages)


def in_allowed_roles(messages: tuple[Message, ...], refused: Set[str]) -> list[dict[str, str]]:
    sent: list[dict[str, str]] = []
    for message in messages:
        role: str = message.role
        for name, stand_in in (("developer", "system"), ("system", "user")):
            role = stand_in if role == name and name in refused else role
        if "system" in refused and sent and sent[-1]["role"] == role == "user":
            sent[-1]["content"] += f"\n\n{message.content}"
        else:
            sent.append({"role": role, "content": message.content})
    return sent
