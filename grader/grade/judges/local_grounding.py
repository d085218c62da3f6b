"""Whether a document supports each statement of a summary, by entailment."""

from grader.grade.judges.entailment import Entailer
from grader.grade.judges.grounding import ONE_FABRICATION, settle
from grader.grade.judges.retrieval import source_of
from grader.grade.judges.statements import statements
from grader.grade.verdicts import Groundedness, Passage

_PREMISE_WORDS = 220


def grade(entailer: Entailer, document: str, summary: str, language: str) -> Groundedness:
    source = source_of(document)
    said = statements(summary)
    premises = [source.premise(source.select(each.text, _PREMISE_WORDS)) for each in said]
    odds = entailer.weigh(
        [(premise, each.text) for premise, each in zip(premises, said, strict=True)]
    )
    fabricated = [
        Passage(summary[slice(*each.span)], each.span, "not supported by the document")
        for each, own in zip(said, odds, strict=True)
        if own.entailment < 0
    ]
    return settle(
        document,
        summary,
        language,
        reasoning=f"{len(said) - len(fabricated)} of {len(said)} statements are supported.",
        score=ONE_FABRICATION if fabricated else 1.0,
        fabricated=fabricated,
        snapshot=entailer.model.snapshot,
    )
