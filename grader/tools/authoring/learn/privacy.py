"""Finds what should perhaps not be committed."""

import re
from collections.abc import Iterator, Sequence

from grader.core.english import listed
from grader.core.facts import Fixture

_SIGNS = {
    "an e-mail address": r"[\w+-]@[\w-]{1,63}(?:\.[\w-]{1,63}){0,4}\.[A-Za-z]{2,}",
    "a telephone number": (
        r"(?<![\w+])\+[1-9](?:[ .()-]{0,2}\d){8,14}(?!\d)"
        r"|(?<![\w.-])(?:1[-.])?(?:\(\d{3}\) ?|\d{3}[-.])\d{3}[-. ]\d{4}(?![\w-])"
        r"|(?<![\w.,/-])(?<!\d )\(?0[1-9](?:[ )/-]{0,2}\d){8,10}(?![\d:])"
        r"|(?i:\b(?:tel|phone|telephone|mobile|call)\b)[^\d\n]{0,15}\d(?:[ ()-]{0,2}\d){8,}"
    ),
    "a key": (
        r"\b(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|AIza)[\w-]{16,}"
        r"|\b(?:AKIA|ASIA)[A-Z\d]{16}\b|\beyJ[\w-]{10,}+\.eyJ|-----BEGIN [A-Z ]{0,20}PRIVATE KEY"
        r"|(?i:(?:api.?key|secret|token|password)[\"']? ?[:=] ?[\"']?|bearer )"
        r"(?=\S{0,40}\d)[^\s\"']{8,}"
    ),
}


def private_details(text: str) -> list[str]:
    """Names the kinds of private detail that the text seems to hold, and never quotes one."""
    return [kind for kind, pattern in _SIGNS.items() if re.search(pattern, text)]


def privacy_warnings(documents: Sequence[Fixture]) -> Iterator[str]:
    yield "They will be committed with the fixtures, so check that text from logs may be shared."
    for document in documents:
        if kinds := private_details(document.text):
            yield f"  {document.id} seems to hold {listed(kinds)}"
