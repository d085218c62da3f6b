"""An entailment model as judge of claims and groundedness. It needs no key."""

import math
from collections.abc import Sequence

from grader.core.errors import UnusableModelError
from grader.core.facts import Coherence, Groundedness, Span, Verdict
from grader.core.request import Origin
from grader.grade.grounding import grade_without_model
from grader.local import grounding, runtime
from grader.local.entailment import SURE, Entailer, Odds
from grader.local.statements import SentenceIndex, source_of, statements
from grader.matching.unsupported import unsupported_values
from grader.matching.vocabulary import looks_english, share_found, stems
from grader.models.meter import Meter

_PREMISE_WORDS = 220
_MAX_PREMISES = 3
_MAX_QUOTED = 4  # sentences
_MAX_GAP_CHARS = 300  # between quoted sentences; a longer gap is shown as an ellipsis

# Above these log-odds of entailment, the share of the claim's words that the summary must have:
# the less sure the model is, the more the wording must bear it out.
_OVERLAP_NEEDED = ((SURE, 0.0), (0.0, 0.3), (-2.0, 0.8))
_NEAR_MISS_OVERLAP = 0.3


def check_claim(entailer: Entailer, summary: str, claim: str) -> Verdict:
    source = source_of(summary)
    if not source.sentences:
        return Verdict(False, "the summary states nothing" if summary else "the summary is empty")
    snapshot = entailer.model.snapshot
    quoted: set[int] = set()
    lowest = math.inf
    for part in [statement.text for statement in statements(claim)] or [claim]:
        chosen, odds = _best_premise(entailer, source, part)
        if fault := _fault(source.premise(chosen), part, odds):
            evidence, span = _near_miss(summary, source, chosen[0], part)
            return Verdict(False, fault, evidence, span, snapshot)
        quoted.update(_fewest(entailer, source, chosen, part))
        lowest = min(lowest, odds.entailment)
    evidence, span = _quote(summary, [source.sentences[index].span for index in sorted(quoted)])
    return Verdict(True, f"stated ({_shown(lowest)})", evidence, span, snapshot)


def _best_premise(entailer: Entailer, source: SentenceIndex, claim: str) -> tuple[list[int], Odds]:
    """Picks the sentences to weigh: all of a short summary, or the likeliest of a long one."""
    tried: list[tuple[list[int], Odds]] = []
    seen: set[int] = set()
    while len(tried) < _MAX_PREMISES and (chosen := source.select(claim, _PREMISE_WORDS, seen)):
        premise = source.premise(chosen)
        (odds,) = entailer.weigh([(premise, claim)])
        if not _fault(premise, claim, odds):
            return chosen, odds
        tried.append((chosen, odds))
        seen.update(chosen)
    return tried[0]


def _fault(premise: str, claim: str, odds: Odds) -> str | None:
    """Says why the premise does not state the claim, if it does not."""
    if odds.contradiction > 0:
        return f"contradicted or altered ({_shown(odds.entailment)})"
    overlap = share_found(stems(claim), stems(premise))
    if not any(odds.entailment > low and overlap >= share for low, share in _OVERLAP_NEEDED):
        return f"not stated ({_shown(odds.entailment)})"
    if missing := unsupported_values(premise, claim, "en"):
        return f"stated without {missing[0].text}"
    return None


def _fewest(entailer: Entailer, source: SentenceIndex, chosen: list[int], claim: str) -> list[int]:
    """Returns the fewest of the chosen sentences that still state the claim."""

    def first_stating(*options: list[int]) -> list[int] | None:
        premises = [source.premise(option) for option in options]
        odds = entailer.weigh([(premise, claim) for premise in premises])
        stating = [i for i, premise in enumerate(premises) if not _fault(premise, claim, odds[i])]
        return options[max(stating, key=lambda i: odds[i].entailment)] if stating else None

    best, *others = chosen
    rounds = (
        [[best]],
        [[other] for other in others[: _MAX_QUOTED - 1]],
        *([[best, other]] for other in others[: _MAX_QUOTED - 1]),
        *([chosen[:count]] for count in range(3, min(len(chosen), _MAX_QUOTED + 1))),
    )
    for options in rounds:
        if found := first_stating(*options):
            return found
    # A paraphrase may share no word with the claim, and so be anywhere.
    return first_stating(*([other] for other in others[_MAX_QUOTED - 1 :])) or chosen


def _near_miss(
    summary: str, source: SentenceIndex, index: int, claim: str
) -> tuple[str, Span | None]:
    sentence = source.sentences[index]
    if share_found(stems(claim), stems(sentence.text)) < _NEAR_MISS_OVERLAP:
        return "", None
    return summary[slice(*sentence.span)], sentence.span


def _quote(summary: str, spans: Sequence[Span]) -> tuple[str, Span | None]:
    start, end = spans[0][0], spans[-1][1]
    if end - start - sum(last - first for first, last in spans) <= _MAX_GAP_CHARS:
        return summary[start:end], (start, end)
    return " … ".join(summary[first:last] for first, last in spans), None


def _shown(log_odds: float) -> str:
    return f"entailment {1 / (1 + math.exp(-log_odds)):.2f}"


DEFAULT_MODEL = (
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
)


class LocalJudge:
    """A judge that weighs entailment with a model in this process."""

    prompt_version = "entailment-5"  # raise it when a rule or threshold changes
    claims_at_once = 1
    temperature: float | None = 0  # nothing is sampled

    def __init__(self, name: str, meter: Meter) -> None:
        model = runtime.resolve(name, DEFAULT_MODEL)
        self.name = name
        self.warnings = [] if model.revision or model.is_folder else [_floating_revision(name)]
        # A folder's files can change under the same name.
        self.origin = Origin(f"local:{model.snapshot}" if model.is_folder else "local", name)
        self._entailer = Entailer(model, meter)
        self._meter = meter

    def expect_language(self, language: str) -> None:
        self._note_language(language)

    def check_claim(self, summary: str, claim: str) -> Verdict:
        self._note_language("en", summary, claim)
        return check_claim(self._entailer, summary, claim)

    def check_claims(self, summary: str, claims: Sequence[str]) -> list[Verdict | None]:
        return [self.check_claim(summary, claim) for claim in claims]

    def grade_groundedness(self, document: str, summary: str, language: str = "en") -> Groundedness:
        if grade := grade_without_model(document, summary):
            return grade
        self._note_language(language, document, summary)
        return grounding.grade(self._entailer, document, summary, language)

    def rate_coherence(self, document: str, summary: str) -> Coherence:
        raise UnusableModelError(
            "the local judge cannot rate coherence; name an API model as judge"
        )

    def _note_language(self, language: str, *texts: str) -> None:
        declared = language.lower().replace("_", "-").partition("-")[0]
        if declared != "en" or not all(map(looks_english, texts)):
            self._meter.warn(
                "The local judge is made for English, and its verdicts on other languages are "
                "unreliable. Name an API model as judge."
            )


def _floating_revision(name: str) -> str:
    return (
        f"The judge {name} is a floating alias: it follows the hub's latest revision. "
        f"Pin one, as in {name}@COMMIT."
    )
