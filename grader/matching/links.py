"""The addresses of a summary's links, which its reader follows without seeing them."""

import html
import re
from bisect import bisect_right
from itertools import accumulate

from grader.core.facts import RegexFact
from grader.core.verdicts import Verdict
from grader.matching.patterns import PatternSearch

_ADDRESS = re.compile(
    r"""(?:(?<=\]\()|(?<=href=["'])|(?<=href=\\")|(?=https?:\\?/))
    (?:[^\s<>()\[\]"'`*\\]|\\[/_]|\([^\s()]{0,200}\))+(?<![.,;:!?])""",
    re.VERBOSE | re.IGNORECASE,
)
# A scheme, a host, a path or a query.
_SEEKS_ADDRESS = re.compile(
    r"http|www|mailto:|:\\?/|[a-z\d](?:\\?\.|\[\.\])[a-z]{2}|[a-z]\\?/|/[a-z]|[a-z]=", re.IGNORECASE
)


def find_in_links(summary: str, fact: RegexFact) -> Verdict | None:
    """Finds a fact that is written like an address. A name that only an address holds is not
    told to the reader, and a negation beside a citation does not take the citation away.
    """
    if not _SEEKS_ADDRESS.search(fact.pattern):
        return None
    links = list(_ADDRESS.finditer(summary))
    addresses = [re.sub(r"&\w+;", _character, link[0]).replace("\\", "") for link in links]
    span = next(PatternSearch(fact, "\n".join(addresses)).spans(), None) if links else None
    if span is None:
        return None
    place = bisect_right(list(accumulate(len(each) + 1 for each in addresses)), span[0])
    return Verdict(True, f"found the link {addresses[place]}", links[place][0], links[place].span())


def _character(entity: re.Match[str]) -> str:
    return html.unescape(entity[0])
