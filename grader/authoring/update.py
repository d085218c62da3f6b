"""Brings learnt facts up to date with today's prompt, and leaves all else in their files alone."""

from collections.abc import Iterator, Sequence
from itertools import islice

import yaml

from grader.authoring.article import ProposedFact, distinctly_labelled
from grader.authoring.documents import FixtureFolder
from grader.authoring.drafts import Draft, without_facts
from grader.config.document_sets import identity
from grader.config.editing import Editor, child, descendants
from grader.config.formats import TABLE_SUFFIXES
from grader.core.errors import InputError
from grader.core.facts import MOST_FACTS, ClaimFact, Fact, Fixture
from grader.core.paths import write_files
from grader.core.text import one_line
from grader.matching.match import match_fact

# Well below the rate at which a fact is chosen, so that none comes and goes by chance.
_RETIRED_BELOW = 0.5


def known_drafts(folder: FixtureFolder) -> list[Draft]:
    """Gives a draft of each fixture that lists facts to keep, in a file that can be edited."""
    fixtures = {(fixture.path, fixture.id): fixture for fixture in folder.fixtures}
    return [
        Draft(without_facts(fixture), "", known=own)
        for fixture in fixtures.values()
        if (own := [fact for fact in fixture.must_keep if not fact.config_path])
        and not fixture.path.lower().endswith((*TABLE_SUFFIXES, ".py"))
    ]


def update_fixtures(drafts: Sequence[Draft], folder: FixtureFolder) -> list[str]:
    """Edits every file or none, and says what it changed."""
    editors: dict[str, Editor] = {}
    said: list[str] = []
    served: set[str] = set()  # a document may have several fixtures
    for draft in sorted(drafts, key=lambda draft: not any(fact.learnt for fact in draft.known)):
        fixture, text = draft.document, identity(draft.document.text)
        dead = [fact for fact, count in draft.counts.items() if count.rate < _RETIRED_BELOW]
        retired = [fact for fact in dead if fact.learnt]
        twins = (other for other in folder.fixtures if identity(other.text) == text)
        staying = [fact for other in twins for fact in other.must_keep if fact not in retired]
        added = [] if text in served else list(_new_facts(draft, staying))
        served.add(text)
        if len(retired) == len(draft.known) and not added:
            said.append(f"{fixture.id}: none of its facts is kept now; delete {fixture.path}")
            continue
        if retired or added:
            editor = editors.get(fixture.path) or Editor(folder.planning.head.tree, fixture.path)
            editors[fixture.path] = editor
            _edit(editor, draft, retired, added)
        said += (f"{fixture.id}: added {one.label} ({one.fact.sought()})" for one in added)
        for fact in dead:
            what = "retired" if fact.learnt else "left as it is, since it is not learnt:"
            said.append(f"{fixture.id}: {what} {fact.label}, kept in {draft.counts[fact]}")
    files = {folder.root / path: editor.after.encode() for path, editor in editors.items()}
    write_files(files, replace=True)
    return said or ["The learnt facts are up to date."]


def _new_facts(draft: Draft, staying: Sequence[Fact]) -> Iterator[ProposedFact]:
    """Leaves out what a fact guards already."""
    taken = {mark for fact in staying for mark in _marks(fact, draft.document)}
    new = (own for own in draft.must_keep if taken.isdisjoint(_marks(own.fact, draft.document)))
    room = max(0, MOST_FACTS - sum(fact.learnt for fact in staying))
    return distinctly_labelled(islice(new, room), (fact.label for fact in staying))


def _marks(fact: Fact, document: Fixture) -> list[object]:
    """Gives what it seeks, and its characters in the document. Claims cannot be told apart."""
    if isinstance(fact, ClaimFact):
        return [fact.kind]
    span = match_fact(document.text, fact, document.language).span
    return [fact.sought(), *range(*span or (0, 0))]


def _edit(
    editor: Editor, draft: Draft, retired: Sequence[Fact], added: Sequence[ProposedFact]
) -> None:
    lists = (child(node, "mustKeep") for root in editor.roots for node in descendants(root))
    own = [
        node
        for node in lists
        if isinstance(node, yaml.SequenceNode)
        and [item.start_mark.line + 1 for item in node.value] == [fact.line for fact in draft.known]
    ]
    if len(own) != 1:
        raise InputError.at(
            editor.path, f"list the `mustKeep` of {draft.document.id} a fact a line"
        )
    gone = [item for item, fact in zip(own[0].value, draft.known, strict=True) if fact in retired]
    text = one_line(draft.document.text)
    # `learn` wrote the document's words above each fact.
    editor.rewrite(
        own[0],
        gone,
        [proposal.written for proposal in added],
        lambda comment: len(comment) > 3 and comment.strip("…") in text,
    )
