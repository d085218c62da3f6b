"""Picks, from a program's standard error, the words that say why it failed."""

import re
from collections.abc import Sequence

from grader.core.redaction import redact
from grader.models.transport import excerpt

_COLOUR = r"\x1b\[[0-9;]*[A-Za-z]"
_LIKE_A_KEY = r"(?<=Bearer )[\w.~+/=-]{8,}|\b(?:sk-|AIza)[\w-]{16,}"
_NOISE = (
    r"\s|$|[\]})]|Node\.js v\d|Bun v\d|npm (?:notice|warn|ERR!|error)|exit status \d"
    r"|goroutine \d|note: run with|Stack trace:|#\d+ |make(?:\[\d+\])?: \*"
)
_CAUSE = (
    r"""(?:Uncaught |Caused by: |Exception in thread ".*" |Unhandled exception\. )?"""
    r"[\w.$]*(?:Error|Exception)(?: \[\w+\])?(?::|$)"
    r"|\s*ERR_PNPM_"
    r"|panic: |fatal error: |PHP Fatal error|thread '.*panicked|\S+:\d+:in .*\([\w:]+\)$"
)
_MOST_LINES = 3
_QUOTED_LETTERS = 12


def cause_of(errors: str, root: str, secrets: Sequence[str], document: str) -> str:
    """Gives the error with its place in the program, whose folder is `root`, or the last words."""
    text = re.sub(_LIKE_A_KEY, "***", redact(re.sub(_COLOUR, "", errors), secrets))
    lines = text.replace(f"file://{root}/", "").replace(f"{root}/", "").splitlines()
    causes = [n for n, line in enumerate(lines) if re.match(_CAUSE, line[:200])]
    if not causes:
        said = [line for line in lines if not re.match(_NOISE, line)] or lines[:1]
        return _without(document, excerpt(" ".join(said[-1:]), secrets))
    said = [lines[causes[-1]]]
    for line in lines[causes[-1] + 1 :][: _MOST_LINES - 1]:
        if re.match(_NOISE, line):
            break
        said.append(line)
    return _without(document, excerpt(" ".join(said), secrets)) + _place(text, root)


def _without(document: str, message: str) -> str:
    """Ends a message where it starts to quote the document, in whatever case or escapes."""

    def letters(text: str) -> str:
        return re.sub(r"\\[nrt]|[\W_]", "", text).casefold()

    whole = letters(document)
    length = min(_QUOTED_LETTERS, len(whole))
    for word in re.finditer(r"\b\w|[^\x00-\x7f]", message):
        rest = letters(message[word.start() :])[:length]
        if len(rest) == length > 0 and rest in whole:
            return f"{message[: word.start()]}‹the document›"
    return message


def _place(text: str, root: str) -> str:
    frames = re.findall(rf'{re.escape(root)}/([^\s:"]+)(:|", line )(\d+)', text)
    own = [frame for frame in frames if not re.search("node_modules|site-packages", frame[0])]
    if not own:
        return ""
    path, _, line = own[0] if own[0][1] == ":" else own[-1]  # Python lists the innermost last
    return f" (at {path}:{line})"
