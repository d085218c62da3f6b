"""What a reader should know of how a prompt is sent: its document's hole, and untested lines."""

from collections import Counter
from collections.abc import Iterator, Sequence

from grader.inputs.files.text import read_text
from grader.inputs.prompts.document_var import SEPARATE, is_document_name, sounds_like_document
from grader.plan.cases import Case
from grader.plan.variants import PromptVariant
from grader.report.model import Suite, Uncovered


def describe(
    outline: Suite, base: PromptVariant | None, head: PromptVariant, cases: Sequence[Case]
) -> None:
    holes = dict.fromkeys(head.document_hole(case) for case in cases)
    guessed = [hole for hole in holes if _is_guess(head, hole)]
    if holes:
        outline.document_var = next(iter(guessed or holes)) or SEPARATE
        outline.document_var_guessed = bool(guessed)
    now = list(_uncovered(head, cases))
    before = list(_uncovered(base, cases)) if base else now
    earlier, left = Counter(text for _, text in before), Counter(text for _, text in now)
    for place, text in now:
        place.edited = earlier[text] < left[text]
    outline.uncovered = [place for place, _ in now]
    if not any(place.edited for place in outline.uncovered):
        gone = (place for place, text in before if left[text] < earlier[text])
        outline.uncovered += (each.model_copy(update={"removed": True}) for each in gone)


def _is_guess(variant: PromptVariant, hole: str | None) -> bool:
    """Whether the hole took the document only because no other was left."""
    if hole is None or variant.options.document_var:
        return False
    return not (is_document_name(hole) or sounds_like_document(hole))


def _uncovered(variant: PromptVariant, cases: Sequence[Case]) -> Iterator[tuple[Uncovered, str]]:
    """Each place that only running the code would show, with its words."""
    for path, first, last in variant.lines(cases).uncovered:
        lines = read_text(variant.tree, path).split("\n")[first - 1 : last]
        yield Uncovered(path=path, line=first, last_line=last), " ".join(" ".join(lines).split())
