"""From the documents that the user names to the text of one fixture file."""

from collections.abc import Sequence
from pathlib import Path

from grader.core.errors import InputError, MustkeepError
from grader.core.paths import near_path
from grader.inputs.files import values
from grader.inputs.files.documents import has_markup, read_user_document
from grader.inputs.files.nodes import Builder
from grader.inputs.files.structured import JSON_SUFFIXES, TABLE_SUFFIXES
from grader.tools.authoring.suggest.choice import Draft, draft_fixture
from grader.tools.authoring.suggest.claims import Proposer
from grader.tools.authoring.suggest.cues import detect_language
from grader.tools.authoring.suggest.places import STANDARD, rival, source_from
from grader.tools.authoring.suggest.writing import Header, as_json, as_yaml


def draft_file(
    file: Path | None, documents: Sequence[str], language: str | None, proposer: Proposer | None
) -> tuple[str, list[Draft]]:
    """Drafts a fixture file's text and writes nothing. With no file, the text loads wherever it is
    saved.
    """
    language = _checked_language(language) if language else None
    contents = [read_user_document(document, extract=True) for document in documents]
    if file and (there := rival(file, documents)):
        raise InputError.at(
            near_path(there), "is there already, and is left as it is; see --output"
        )
    stems = [Path(document).stem for document in documents]
    drafts: list[tuple[Header, Draft]] = []
    for document, stem, (text, warnings) in zip(documents, stems, contents, strict=True):
        name = "standard input" if document == STANDARD else document
        if not text.strip():
            raise InputError.at(name, "is empty")
        draft = draft_fixture(text, language or detect_language(text) or "en", proposer)
        if not draft.must_keep:
            raise InputError.at(name, "has no amount, date, name or term to propose")
        draft.remarks.extend(warning.removeprefix(f"{name}: ") for warning in warnings)
        if document.lower().endswith(TABLE_SUFFIXES):
            draft.remarks.append("read as one document; `mustkeep learn --column` takes one a row")
        header: dict[str, object] = {}
        if documents[1:]:
            header["name"] = stem if stems.count(stem) == 1 else document
        if source := source_from(file, document):
            header["source"] = source
            if has_markup(source):
                header["extract"] = True
        drafts.append((header, draft))
    write = as_json if file and file.name.lower().endswith(JSON_SUFFIXES) else as_yaml
    return write(drafts), [draft for _, draft in drafts]


def _checked_language(language: str) -> str:
    try:
        return values.language_tag(Builder("language").of(language))
    except ValueError as error:
        raise MustkeepError(f"--language {error}") from None
