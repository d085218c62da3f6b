"""A natural language inference model: does one text follow from another?"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from grader.core.errors import RequestRejectedError, UnusableModelError
from grader.local import runtime
from grader.local.runtime import LocalModel
from grader.models.meter import Meter

_Pair = tuple[str, str]  # a premise, and a hypothesis that may follow from it

SURE = 2.5  # log-odds of entailment, about 0.92, above which nothing else need be weighed

_MAX_TOKENS = 512
_BATCH_TOKENS = 1_400
_MIN_PREMISE_CHARS = 40
_REMEMBERED = 4_096  # pairs; the samples of one document share many sentences
_IMPOSSIBLE = -20.0


@dataclass(frozen=True, slots=True)
class Odds:
    """Log-odds, in which 0 is an even chance."""

    entailment: float
    contradiction: float


class Entailer:
    """Runs the model on pairs of texts, and remembers their odds."""

    def __init__(self, model: LocalModel, meter: Meter) -> None:
        self.model = model
        self._meter = meter
        self._known: dict[_Pair, Odds] = {}

    def weigh(self, pairs: Sequence[_Pair]) -> list[Odds]:
        """Returns the odds of each pair. A long premise is read in parts, and the best
        part counts.
        """
        if not pairs:
            return []
        tokenizer, network = self._load()
        with runtime.LOCK:
            if len(self._known) > _REMEMBERED:
                self._known.clear()
            parts = {
                pair: dict(_fitting(tokenizer, *pair)) for pair in pairs if pair not in self._known
            }
            lengths = {part: size for sizes in parts.values() for part, size in sizes.items()}
            odds: dict[_Pair, Odds] = {}
            for batch in _batches(lengths):
                self._meter.check_running()
                odds.update(zip(batch, _infer(tokenizer, network, batch), strict=True))
            for pair, own in parts.items():
                self._known[pair] = max(
                    map(odds.__getitem__, own), key=lambda part: part.entailment
                )
            return [self._known[pair] for pair in pairs]

    def _load(self) -> tuple[Any, Any]:
        runtime.require_extra()
        tokenizer, network = runtime.load(
            self.model, "AutoModelForSequenceClassification", runtime.quickest_dtype()
        )
        if _label(network, "entail") is None:
            raise UnusableModelError(
                f"{self.model.source} cannot be a local judge: it has no label 'entailment'; "
                "name a natural language inference model"
            )
        return tokenizer, network


def _fitting(tokenizer: Any, premise: str, hypothesis: str) -> Iterator[tuple[_Pair, int]]:
    """Yields the pair and its length in tokens, or overlapping parts of it that the
    model can take.
    """
    # Written in a text, "[SEP]" would move the border between the two.
    special = "|".join(map(re.escape, tokenizer.all_special_tokens))
    while re.search(special, f"{premise} {hypothesis}"):
        premise, hypothesis = re.sub(special, " ", premise), re.sub(special, " ", hypothesis)
    length = len(tokenizer(premise, hypothesis, verbose=False)["input_ids"])
    if length <= min(_MAX_TOKENS, tokenizer.model_max_length):
        yield (premise, hypothesis), length
    elif len(premise) < _MIN_PREMISE_CHARS:
        raise RequestRejectedError(f"too long for the local judge: {hypothesis[:60]!r}…")
    else:
        size = len(premise) * 3 // 5
        yield from _fitting(tokenizer, premise[:size], hypothesis)
        yield from _fitting(tokenizer, premise[-size:], hypothesis)


def _batches(lengths: dict[_Pair, int]) -> Iterator[list[_Pair]]:
    """Groups pairs of like length, because each is padded to the longest of its batch."""
    batch: list[_Pair] = []
    for pair in sorted(lengths, key=lengths.__getitem__):
        if batch and lengths[pair] * (len(batch) + 1) > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(pair)
    if batch:
        yield batch


def _infer(tokenizer: Any, network: Any, batch: Sequence[_Pair]) -> list[Odds]:
    import torch

    premises, hypotheses = map(list, zip(*batch, strict=True))
    inputs = tokenizer(premises, hypotheses, padding=True, return_tensors="pt")
    with torch.inference_mode():
        logits = network(**inputs).logits.float().tolist()
    entails, contradicts = _label(network, "entail"), _label(network, "contradict")
    return [Odds(_log_odds(row, entails), _log_odds(row, contradicts)) for row in logits]


def _label(network: Any, prefix: str) -> int | None:
    labels = network.config.id2label.items()
    return next((index for index, name in labels if name.lower().startswith(prefix)), None)


def _log_odds(logits: Sequence[float], index: int | None) -> float:
    if index is None:
        return _IMPOSSIBLE
    others = [logit for other, logit in enumerate(logits) if other != index]
    return logits[index] - math.log(sum(map(math.exp, others)))
