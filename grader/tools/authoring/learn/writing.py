"""Writes each learnt fixture as a file of its own, and says what was left out."""

import re
from collections.abc import Iterator, Sequence

from grader.core.stored import digest
from grader.tools.authoring.learn.documents import headed
from grader.tools.authoring.learn.study import BRITTLE, DROPPED
from grader.tools.authoring.learn.suites import FixtureFolder
from grader.tools.authoring.suggest.places import existing_twin
from grader.tools.authoring.suggest.writing import Draft, write_drafts

_LEARNT = """\
# By `mustkeep learn`: each fact is in the document, and was in every summary that it sampled.
# Delete those that a reader would not miss.
"""
_LONGEST_STEM = 80


def write_fixtures(drafts: Sequence[Draft], folder: FixtureFolder) -> Iterator[str]:
    """Writes the drafts that have a fact, under names that nothing else has. Yields what to say."""
    taken = {"mustkeep", *(fixture.id.casefold() for fixture in folder.fixtures)}
    place, factless = folder.root / folder.path, []
    for draft in drafts:
        if not draft.must_keep:
            factless.append(draft.document.id)
            continue
        stem = re.sub(r"[^\w-]+", "-", draft.stem)[:_LONGEST_STEM].strip("-") or "document"
        while stem.casefold() in taken or existing_twin(place / f"{stem}.yml"):
            stem += f"-{digest(draft.document.text)[:6]}"
        taken.add(stem.casefold())
        yield write_drafts(place / f"{stem}.yml", [draft], _LEARNT)
    for heading in (BRITTLE, DROPPED):
        lines = [
            f"{draft.document.id}: {proposal.label} ({proposal.fact.sought()}){remark}"
            for draft in drafts
            for proposal, remark in draft.left_out[heading].items()
        ]
        yield from headed(heading, lines)
    hint = "" if folder.judge else " (a `judge` would add claims)"
    yield from headed(f"No fixture, since no fact was kept every time{hint}:", factless)
