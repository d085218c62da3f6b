"""A draft of a fixture: its document, what `suggest` chooses for it, and its file."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from grader.authoring.article import (
    SALIENT,
    Article,
    ProposedFact,
    at_word_start,
    distinctly_labelled,
)
from grader.authoring.names import propose_names, propose_terms
from grader.authoring.proposals import by_score, propose_values, sound
from grader.config.documents import has_markup, read_user_document
from grader.config.formats import JSON_SUFFIXES, TABLE_SUFFIXES, yaml_block, yaml_value
from grader.core.errors import InputError
from grader.core.facts import Fact, Fixture
from grader.core.paths import near_path, write_files
from grader.core.results import Count
from grader.core.text import counted, one_line, shorten
from grader.matching.vocabulary import detect_language
from grader.revisions.git import Git, GitError

_LONGEST_COMMENT = 110


@dataclass(frozen=True, eq=False)
class Draft:
    """A fixture that is yet to be written."""

    document: Fixture  # with no facts; its id is the name that messages show
    stem: str  # for the fixture's file
    file: Path | None = None  # that holds the document alone
    header: Mapping[str, object] = field(default_factory=dict)  # further keys to write
    must_keep: Sequence[ProposedFact] = ()
    must_not_contain: Sequence[ProposedFact] = ()
    # Facts to write as comments, by the heading that says why. Each has a remark for the screen.
    left_out: Mapping[str, Mapping[ProposedFact, str]] = field(default_factory=dict)
    known: Sequence[Fact] = ()  # that its fixture has already
    counts: Mapping[Fact, Count] = field(default_factory=dict)  # of those, in today's summaries

    def in_language(self, language: str | None) -> "Draft":
        """Gives the document this language, or else the one that it seems to have."""
        language = language or detect_language(self.document.text)
        return replace(self, document=replace(self.document, language=language))


def without_facts(fixture: Fixture) -> Fixture:
    return replace(fixture, must_keep=(), must_not_contain=(), key_facts=())


def read_draft(path: str) -> Draft:
    """Starts the draft of a file, or with "-" of standard input."""
    name, file = ("standard input", None) if path == "-" else (path, Path(path))
    text, warnings = read_user_document(path, extract=True)
    if not text.strip():
        raise InputError.at(name, "is empty")
    if path.lower().endswith(TABLE_SUFFIXES):
        warnings += (f"{name}: read as one document; `mustkeep learn --column` takes one a row",)
    return Draft(Fixture(id=name, text=text, warnings=warnings), Path(path).stem, file)


def write_drafts(file: Path, drafts: Sequence[Draft], advice: str) -> str:
    """Writes a new fixture file, and gives the sentence that says so."""
    write_files({file: fixture_text(file, drafts, advice)})
    facts = counted(sum(len(draft.must_keep) for draft in drafts), "fact")
    return f"Wrote {near_path(file)} with {facts} to keep."


def fixture_text(file: Path | None, drafts: Sequence[Draft], advice: str) -> str:
    """Gives a fixture file's text. With no file, it loads wherever it is saved."""
    records = [_record(draft, file) for draft in drafts]
    if file and file.name.lower().endswith(JSON_SUFFIXES):
        content = records if records[1:] else records[0]
        return json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    return advice + "\n---\n".join(map(_yaml, records, drafts)) + "\n"


def _record(draft: Draft, file: Path | None) -> dict[str, Any]:
    source = file and draft.file and _source(file.parent.resolve(), draft.file.resolve())
    labelled = distinctly_labelled([*draft.must_keep, *draft.must_not_contain])
    entries = [proposal.written for proposal in labelled]
    record = {
        **draft.header,
        "source": source,
        "extract": source and has_markup(source),
        "language": draft.document.language,
        "mustKeep": entries[: len(draft.must_keep)],
        "mustNotContain": entries[len(draft.must_keep) :],
        "text": None if source else draft.document.text,
    }
    return {key: value for key, value in record.items() if value}


def _yaml(record: Mapping[str, Any], draft: Draft) -> str:
    """Writes the document's words above each fact, and the facts left out as comments."""
    lines, proposals = [], chain(draft.must_keep, draft.must_not_contain)
    for key, value in record.items():
        if isinstance(value, list):
            lines.append(f"{key}:")
            for entry in value:
                evidence = shorten(one_line(next(proposals).evidence), _LONGEST_COMMENT)
                lines += (f"  # {evidence}", f"  - {yaml_value(entry)}")
        else:
            lines.append(yaml_block(key, value) if key == "text" else f"{key}: {yaml_value(value)}")
        for heading, left_out in draft.left_out.items():
            if left_out and key == "mustKeep":
                lines.append(f"  # {heading}")
                lines += (f"  # - {one_line(yaml_value(own.written))}" for own in left_out)
    return "\n".join(lines)


def _source(folder: Path, document: Path) -> str | None:
    """Gives the document's path from the folder if CI will have it too. Else it goes inline."""
    git = Git.find(folder)
    root = git.root if git else Path.cwd() if folder.is_relative_to(Path.cwd()) else folder
    if not (document.is_file() and document.is_relative_to(root)):
        return None
    with suppress(GitError):  # the answer of check-ignore for a file that is not ignored
        if git and (
            git.text("check-attr", "filter", "--", str(document)).endswith(": lfs")
            or git.text("check-ignore", "--", str(document))
        ):
            return None
    return Path(os.path.relpath(document, folder)).as_posix()


SUGGESTED = """\
# A draft by `mustkeep suggest`. Each fact is in the document, but only you know which ones matter:
# keep those that a reader would be harmed by missing, and add any that are not here.
"""
LEAST_FACTS = 3
_MOST_FACTS, _MOST_CLAIMS = 8, 3
_MOST_NAMES = 2  # further ones are mostly asides, which an idle edit may drop
_MOST_WEIGHED = 60
_FORBIDDEN = "Not in the document. Put here what your model is likeliest to invent."


def suggest(draft: Draft, claims: Sequence[ProposedFact] = ()) -> Draft:
    """Chooses the salient facts. Lesser ones are taken only to reach the least number."""
    document = draft.document
    article = Article(document.text, document.language)
    names = by_score(propose_names(article, []))
    proposals = by_score([*propose_values(article), *names[:_MOST_NAMES]])[:_MOST_WEIGHED]
    salient = sound((proposal for proposal in proposals if proposal.score >= SALIENT), document)
    claims = list(islice(sound(claims, document), _MOST_CLAIMS))
    chosen = [*islice(salient, _MOST_FACTS - len(claims)), *claims]
    if len(chosen) < LEAST_FACTS:
        lesser = by_score([*proposals, *names, *propose_terms(article, [article])])
        chosen = list(islice(sound([*chosen, *lesser], document), LEAST_FACTS))
    if not chosen:
        raise InputError.at(document.id, "has no amount, date, name or term to propose")
    forbidden = islice(sound(_inventions(article), document, "forbidden"), 1)
    return replace(draft, must_keep=chosen, must_not_contain=list(forbidden))


def _inventions(article: Article) -> Iterator[ProposedFact]:
    """Yields what to forbid, the most fitting first."""
    for row in article.cues.entries["forbidden"]:
        fits = at_word_start(row.get("about", "")).search(article.text)
        if fits and not at_word_start(row.get("unless", "(?!)")).search(article.text):
            entry = {"kind": "regex", "pattern": row["pattern"]}
            yield ProposedFact(row["label"], entry, article.tag, _FORBIDDEN)
