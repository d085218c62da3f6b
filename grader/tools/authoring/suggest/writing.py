"""A draft as the text of a fixture file."""

import json
from collections.abc import Iterator, Mapping, Sequence

from grader.core.escaping import one_line, shorten
from grader.inputs.files.yaml_writer import yaml_block, yaml_value
from grader.tools.authoring.suggest.article import ProposedFact
from grader.tools.authoring.suggest.choice import Draft

_ADVICE = """\
# A draft by `mustkeep suggest`. Each fact is in the document, but only you know which ones matter:
# keep those that a reader would be harmed by missing, and add any that are not here."""
_LONGEST_COMMENT = 110

# A fixture's `name`, `source` and `extract`. With no source, its text goes inline.
Header = Mapping[str, object]


def as_yaml(drafts: Sequence[tuple[Header, Draft]]) -> str:
    fixtures = ("\n".join(fixture_lines(header, draft)) for header, draft in drafts)
    return f"{_ADVICE}\n" + "\n---\n".join(fixtures) + "\n"


def as_json(drafts: Sequence[tuple[Header, Draft]]) -> str:
    fixtures = [
        {
            **header,
            "language": draft.language,
            "mustKeep": list(map(_entry, draft.must_keep)),
            "mustNotContain": list(map(_entry, draft.must_not_contain)),
            **({} if "source" in header else {"text": draft.document}),
        }
        for header, draft in drafts
    ]
    return (
        json.dumps(fixtures if fixtures[1:] else fixtures[0], indent=2, ensure_ascii=False) + "\n"
    )


def fact_line(fact: ProposedFact) -> str:
    return f"- {yaml_value(_entry(fact))}"


def fixture_lines(header: Header, draft: Draft, remarks: Sequence[str] = ()) -> Iterator[str]:
    """The `remarks` become comments below the facts."""
    yield from (f"{key}: {yaml_value(value)}" for key, value in header.items())
    yield f"language: {yaml_value(draft.language)}"
    yield "mustKeep:"
    for fact in draft.must_keep:
        yield f"  # {shorten(one_line(fact.evidence), _LONGEST_COMMENT)}"
        yield f"  {fact_line(fact)}"
    yield from (f"  # {one_line(remark)}" for remark in remarks)
    if draft.must_not_contain:
        yield "mustNotContain:"
        yield "  # Not in the document. Put here what your model is likeliest to invent."
        yield from (f"  {fact_line(fact)}" for fact in draft.must_not_contain)
    if "source" not in header:
        yield yaml_block("text", draft.document)


def _entry(fact: ProposedFact) -> dict[str, object]:
    return {"label": fact.labels[0], **fact.entry}
