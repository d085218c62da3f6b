"""What a side's summaries would cost in production."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from grader.core.results import ModelInfo, Sample


def cost_of_1000(model: ModelInfo | None, documents: Iterable[Sequence[Sample]]) -> float | None:
    """Prices 1,000 summaries of documents like these, each asked for by itself.

    Gives None without a price, or where the tokens of some document are not known.
    """
    if model is None or (price := model.price) is None:
        return None
    costs = [
        [
            sample.input_tokens * price.input + sample.output_tokens * price.output
            for sample in samples
            if sample.input_tokens and not sample.variation
        ]
        for samples in documents
    ]
    return round(fmean(map(fmean, costs)) / 1000, 6) if costs and all(costs) else None
