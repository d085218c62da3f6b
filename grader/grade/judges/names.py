"""Names that a statement has and its source lacks. The model overlooks one added in passing."""

import re
from functools import lru_cache

from grader.matching.vocabulary import FILLERS, words

# Capitalised words in mid-sentence. After a colon, a quote mark or another capital they prove less.
_NAME = r"(?:(?<=[a-z] )|(?<=[a-z], ))[A-Z][a-z]{2,}(?: [A-Z][a-z]{2,})*\b"
_ROOT_LETTERS = 4  # enough to tie "Korean" to "Korea"
_OTHER_FORMS = {
    "american": r"\b(usa?|united states)\b",
    "british": r"\buk\b|\bunited kingdom\b",
    "danish": "denmark",
    "dutch": "netherlands|holland",
    "french": "france",
    "irish": "ireland",
    "spanish": "spain",
    "swiss": "switzerland",
}


def unknown_name(statement: str, source: str) -> str | None:
    """Returns the first name of which the source has no word, root or initials."""
    plain = [word for word in re.findall(r"\b[a-z]+", statement) if word not in FILLERS]
    names: list[str] = re.findall(_NAME, statement)
    if not plain or not names:  # in Title Case every word looks like a name
        return None
    return next((name for name in names if not _is_known(name.lower(), _plain(source))), None)


@lru_cache(maxsize=8)
def _plain(source: str) -> str:
    return " ".join(words(source.replace(".", "")))  # "U.S." is "us"


def _is_known(name: str, known: str) -> bool:
    parts = name.split()
    forms = [part[:_ROOT_LETTERS] for part in parts]
    forms += [_OTHER_FORMS[part] for part in parts if part in _OTHER_FORMS]
    forms += [adjective for adjective, noun in _OTHER_FORMS.items() if re.search(noun, name)]
    if len(parts) > 1:
        forms.append(rf"\b{''.join(part[0] for part in parts)}")
    else:
        forms.append(rf"\b{name[:3]}\b")  # "Sep" for "September"
    return bool(re.search("|".join(forms), known))
