"""What a reader should know of how a prompt is sent: its document's hole, and untested lines."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from grader.core.cases import Case
from grader.core.results import Uncovered
from grader.inputs.files.text import read_text
from grader.inputs.prompts.document_var import SEPARATE, is_document_name, sounds_like_document
from grader.plan.suite import Outline
from grader.plan.variants import PromptVariant

_Outline = TypeVar("_Outline", bound=Outline)


def with_coverage(
    outline: _Outline, base: PromptVariant | None, head: PromptVariant, cases: Sequence[Case]
) -> _Outline:
    holes = dict.fromkeys(head.document_hole(case) for case in cases)
    guessed = [hole for hole in holes if _is_guess(head, hole)]
    now = list(_uncovered(head, cases))
    before = list(_uncovered(base, cases)) if base else now
    earlier, left = Counter(text for _, text in before), Counter(text for _, text in now)
    places = [at.model_copy(update={"edited": earlier[text] < left[text]}) for at, text in now]
    if not any(place.edited for place in places):
        gone = (place for place, text in before if left[text] < earlier[text])
        places += (each.model_copy(update={"removed": True}) for each in gone)
    hole = next(iter(guessed or holes)) or SEPARATE if holes else None
    return replace(outline, document_var=hole, document_var_guessed=bool(guessed), uncovered=places)


def _is_guess(variant: PromptVariant, hole: str | None) -> bool:
    """Tells whether the hole took the document only because no other was left."""
    if hole is None or variant.options.document_var:
        return False
    return not (is_document_name(hole) or sounds_like_document(hole))


def _uncovered(variant: PromptVariant, cases: Sequence[Case]) -> Iterator[tuple[Uncovered, str]]:
    """Yields each place that only running the code would show, with its words."""
    for path, first, last in variant.lines(cases).uncovered:
        lines = read_text(variant.tree, path).split("\n")[first - 1 : last]
        yield Uncovered(path=path, line=first, last_line=last), " ".join(" ".join(lines).split())
