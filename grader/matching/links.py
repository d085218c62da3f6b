"""The addresses of a summary's links, which its reader follows without seeing them."""

import html
import re

from grader.core.facts import RegexFact
from grader.core.verdicts import Verdict
from grader.matching.patterns import PatternSearch

_ADDRESS = r"""(?xi)(?:(?<=\]\()|(?<=href=["'])|(?<=href=\\")|(?=https?:\\?/))
    (?:[^\s<>()\[\]"'`*\\]|\\[/_]|\([^\s()]{0,200}\))+(?<![.,;:!?])"""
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
    links = list(re.finditer(_ADDRESS, summary))
    addresses = "\n".join(_address(link[0]) for link in links)
    span = next(PatternSearch(fact, addresses).spans(), None) if links else None
    if span is None:
        return None
    link = links[addresses.count("\n", 0, span[0])]
    return Verdict(True, f"found the link {_address(link[0])}", link[0], link.span())


def _address(written: str) -> str:
    return re.sub(r"&\w+;", lambda entity: html.unescape(entity[0]), written).replace("\\", "")
