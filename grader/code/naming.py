"""Judges what a variable holds, or what a function does with a text, by its name."""

import re

from grader.prompts.template import words_of

_PROMPT = r"prompt|system|instruction|template"
_REQUEST = r"prompt|messages|msgs|template|instruction|chat|llm|model|config|option|param|request"
_OUTPUT = (
    r"(?:^|\.)(?:log\w*|console|[ef]?print\w*|puts|debug|info|warn\w*|trace|raise|panic|bail"
    r"|fatal\w*|errors?|expect|assert\w*|echo|toast|alert)(?:\.|$)|(?:error|exception)f?$"
)
_INTERFACE = (
    r"\b(?:log(?:ger|ging|f)?|console|[ef]?print(?:ln|f)?|puts|echo|write line|debug"
    r"|info|warn(?:ing)?|trace|fatal|errorf?|exception|raise|panic|bail|anyhow|assert|expect|abort"
    r"|toast|alert|confirm|notify|flash|gettext|translate|t|tr|st|gr|describe|description|desc|help"
    r"|usage|option|argument|field|label|title|subtitle|placeholder|tooltip|hint|caption|doc)\b"
)


def names_prompt(name: str) -> bool:
    return bool(re.search(_PROMPT, name.lower()))


def may_name_prompt(name: str) -> bool:
    return names_prompt(name) or bool(re.search("summar|messages", name.lower()))


def may_name_request(name: str) -> bool:
    """Whether the name could be that of a model's messages, settings or client."""
    return bool(re.search(_REQUEST, name.lower()))


def names_output(callee: str) -> bool:
    """Whether the function plainly logs its text or raises it as an error."""
    return bool(re.search(_OUTPUT, callee.lower()))


def may_name_output(name: str) -> bool:
    """Whether any word of the name suggests a log line, an error or a text of the interface."""
    return bool(re.search(_INTERFACE, words_of(name)))
