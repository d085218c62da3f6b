"""Which of a template's variables receives the document."""

import re
from collections.abc import Iterable, Mapping

from grader.core.english import listed
from grader.core.errors import InputError
from grader.inputs.prompts.template import Use, Uses, unfilled

SEPARATE = "none"  # as `documentVar`: the document is a user message of its own

_SURE_NAMES = r"(?:(?:input|source|full|raw)_?)?(?:document|doc|text|transcript|article)"
_LIKELY_NAMES = rf"{_SURE_NAMES}|(?:user_?)?input|(?:page_?)?content|context|body|source"
_DOCUMENT_WORD = (
    r"(?:document|doc|text|transcript|transcription|article|input|content|context|body|chunk"
    r"|message|email|thread|conversation|history|diff|note|post|page|subtitle|passage)s?"
)
_OTHER_WORD = (
    r"(?:topic|language|lang|locale|audience|tone|style|format|length|len|count|limit|size|word"
    r"|sentence|bullet|number|num|max|min|n|date|time|today|year|name|title|subject|author|url"
    r"|id|type|kind|level|mode|model|persona|focus|instruction|rule|example|schema|index)s?"
)


def words_of(name: str) -> str:
    """Spells both `getUserPrompt` and `get_user_prompt` as `get user prompt`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+", name)).lower()


def is_document_name(name: str) -> bool:
    return re.fullmatch(_LIKELY_NAMES, name.rpartition(".")[2], re.IGNORECASE) is not None


def sounds_like_document(name: str) -> bool:
    """Whether a hole of source code, such as `clip(email.body)`, is named as a document is."""
    words = words_of(name).split()
    return not names_something_else(name) and any(re.fullmatch(_DOCUMENT_WORD, w) for w in words)


def names_something_else(name: str) -> bool:
    """Whether a hole's last word says that it takes a setting or a detail, as `maxWords` does."""
    words = words_of(re.sub(r"\.\w+\(.*", "", name).partition(",")[0])
    return bool(re.fullmatch(_OTHER_WORD, words.rpartition(" ")[2]))


def choose_document_var(
    uses: Uses,
    given: Mapping[str, object],
    defaults: Mapping[str, object],
    samples: Mapping[str, object],
    path: str,
) -> str | None:
    """Chooses the variable that is left without a value, or None if none could be the document."""
    free = unfilled(uses, given)
    left = unfilled(free, defaults)
    for use in (Use.ALWAYS, Use.SOMETIMES):
        if not (needed := [name for name in left if uses[name] is use]):
            continue
        if len(needed) > 1 and samples:
            needed = unfilled(needed, samples) or [*filter(is_document_name, needed)] or needed
        if len(needed) > 1 and use is Use.SOMETIMES:
            needed = [*filter(is_document_name, needed)] or needed
        # `{{audience}}` is not the document just because `{{document}}` has a default.
        rivals = [name for name in free if re.fullmatch(_SURE_NAMES, name, re.IGNORECASE)]
        rivals = rivals or [n for n in left if uses[n] is Use.SOMETIMES and is_document_name(n)]
        if len(needed) == 1 and (is_document_name(needed[0]) or not rivals):
            return needed[0]
        if len(needed) == len(rivals) == 1 and not unfilled(needed, samples):
            return rivals[0]
        if use is Use.SOMETIMES and len(rivals) == 1:
            return rivals[0]
        raise _several(list(dict.fromkeys(needed + rivals)), path)
    named = [*filter(is_document_name, left)] or [*filter(is_document_name, free)]
    if len(named) > 1:
        raise _several(named, path)
    return named[0] if named else None


def quoted_names(names: Iterable[str]) -> str:
    return listed((f"'{name}'" for name in names), 10)


def _several(names: list[str], path: str) -> InputError:
    cause = (
        f"any of the variables {quoted_names(names)} could be the document; name it with"
        " `documentVar`, and give the others a value under `vars`"
    )
    return InputError.at(path, cause)
