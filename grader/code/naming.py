"""Judges what a variable holds, or what a function does with a text, by its name."""

import re
from collections.abc import Callable

from grader.prompts.template import words_of


def _finding(pattern: str, spelling: Callable[[str], str] = words_of) -> Callable[[str], bool]:
    """Makes a test of whether a name, spelt as words or in another way, has the pattern."""
    return lambda name: bool(re.search(pattern, spelling(name)))


_PROMPT = r"prompt|system|instruction|template"
names_prompt = _finding(_PROMPT, str.lower)
may_name_prompt = _finding(f"{_PROMPT}|summar|messages", str.lower)
# A model's messages, settings or client.
may_name_request = _finding(
    r"prompt|messages|msgs|template|instruction|chat|llm|model|config|option|param|request",
    str.lower,
)
# A function that plainly logs its text, or raises it as an error.
names_output = _finding(
    r"(?:^|\.)(?:log\w*|console|[ef]?print\w*|puts|debug|info|warn\w*|trace|raise|panic|bail"
    r"|fatal\w*|errors?|expect|assert\w*|echo|toast|alert)(?:\.|$)|(?:error|exception)f?$",
    str.lower,
)
# A log line, an error or a text of the interface.
may_name_output = _finding(
    r"\b(?:log(?:ger|ging|f)?|console|[ef]?print(?:ln|f)?|puts|echo|write line|debug"
    r"|info|warn(?:ing)?|trace|fatal|errorf?|exception|raise|panic|bail|anyhow|assert|expect|abort"
    r"|toast|alert|confirm|notify|flash|gettext|translate|t|tr|st|gr|describe|description|desc|help"
    r"|usage|option|argument|field|label|title|subtitle|placeholder|tooltip|hint|caption|doc)\b"
)
# A function that only logs, times or counts.
names_recording = _finding(
    r"\b(?:log(?:s|ger|ging|f)?|slog|klog|console|e?print(?:ln|f)?|pp|puts|debug|trace[r]?|tracing"
    r"|span|metrics?|statsd|telemetry|analytics|sentry|counter|histogram|gauge|timer|stopwatch"
    r"|track|observe|record|progress|sleep)\b"
)
# A function that only handles errors, or tries again.
names_guarding = _finding(
    r"\b(?:raise|throw|panic|bail|abort|assert|ensure|require|expect|unwrap(?! or)|catch"
    r"|catching|finally|err|errors?|failure|close|retry|retries|backoff|timeout|timed|context$"
    r"|^cast$)\b"
)
names_failure = _finding(r"\b(?:err|errors?|fail\w*|exception)\b")
# An argument or a field that is about the call, and cannot change its answer.
names_incidental = _finding(
    r"\b(?:time ?outs?|retry|retries|api key|access token|auth|authorization|credentials?|headers?"
    r"|signal|cancellation|logger|verbose|callbacks|metadata|telemetry|trace|usage|elapsed|latency"
    r"|duration|run name|on error|encoding)\b"
)
# A function that is given a file's name, and gives its place or its content.
names_loading = _finding(
    r"\b(?:open|read|loads?|parse|unmarshal|decode|require|path|filepath|file|resolve|resource"
    r"|get template|url|join|string|str|strip|trim)\b"
)

_ASKING = (
    r"\b(?:a?(?:create|generate|complete|invoke|predict|stream|run|call|chat)|ask|send|fetch|post"
    r"|request|converse|^messages|completions?|(?:completions|responses) parse)\b"
)
_SETTINGS = (
    r"\b(?:conf|config\w*|cfg|(?:app)?settings?|options|(?:get)?env|environ\w*|properties)\b"
)
_ROLE = r"(?:system|developer|user|human|assistant|ai|model)"
_MESSAGE_KEY = rf"{_ROLE}|role|type|text|parts|contents?|messages|prompt|input|.*instructions?"
_MESSAGE_CALL = (
    rf".*\b(?:{_ROLE} (?:chat )?message.*|role {_ROLE})|(?:of |with |from )?{_ROLE}(?: prompt)?"
)


def names_asking(callee: str) -> bool:
    """Whether a function that is given a prompt may be the one that sends it."""
    words = words_of(callee)
    is_part = re.search(r"template|builder|(?<!send )(?<!create )message$|request$", words)
    return not is_part and bool(re.search(_ASKING, words))


def names_settings(name: str) -> bool:
    """Whether an object, a function or a file is one in which settings are kept by name."""
    return bool(re.search(_SETTINGS, words_of(name))) or name in ("Value", "viper")


def names_message_part(name: str, is_call: bool = False) -> bool:
    """Whether a key, a constant or a constructor only says which message a text is."""
    return bool(re.fullmatch(_MESSAGE_CALL if is_call else _MESSAGE_KEY, words_of(name)))
