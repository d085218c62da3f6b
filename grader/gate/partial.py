"""What is left of a decision where only some documents and facts were asked for."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from grader.core.results import Sample
from grader.gate.decision import Decision, DocumentDecision


def only_rows(decision: Decision, labels: Collection[str]) -> Decision:
    """Keeps the rows with these labels, or all where there is none, and no result of the suite."""
    documents = [_only(each, labels) if labels else each for each in decision.documents]
    return replace(decision, documents=documents, metrics=[], totals=[])


def _only(document: DocumentDecision, labels: Collection[str]) -> DocumentDecision:
    drawn = document.drawn
    kept = [position for position, row in enumerate(drawn.facts) if row.label in labels]

    def side(samples: Sequence[Sample]) -> list[Sample]:
        return [
            each.model_copy(update={"verdicts": each.verdicts and [each.verdicts[n] for n in kept]})
            for each in samples
        ]

    drawn = replace(
        drawn,
        facts=[drawn.facts[position] for position in kept],
        base_samples=drawn.base_samples and side(drawn.base_samples),
        head_samples=side(drawn.head_samples),
    )
    return replace(document, drawn=drawn, rows=[document.rows[position] for position in kept])
