"""Every text of a source file that could be a prompt, for finding prompts that no one has named."""

from collections.abc import Callable
from dataclasses import dataclass

from grader.core.request import Role
from grader.inputs.prompts.code.rendering import outline
from grader.inputs.prompts.code.selection import CodePrompt, prompts_in
from grader.inputs.prompts.code.source_file import Codebase
from grader.inputs.prompts.code.values import LiteralPlace, bounded
from grader.inputs.prompts.template import LineSpan
from grader.inputs.revisions.tree import Tree


@dataclass(frozen=True)
class Candidate:
    selector: str
    text: str  # with its holes as {name}, and both sides of each condition
    role: Role | None
    spans: tuple[LineSpan, ...]
    is_request: bool
    within: tuple[str, ...]  # the selectors of the larger candidates that it is part of
    passed_to: str  # the function that it is given to
    names: tuple[str, ...]  # every selector that it has


def candidates(tree: Tree, path: str, is_telling: Callable[[str], bool] = bool) -> list[Candidate]:
    """Lists each text and request of three words or more once, under its best selector.

    To save time, a named function is passed over unless its code `is_telling`.
    """
    with bounded(path):
        return _candidates(prompts_in(Codebase(tree).file(path), (), is_telling), path)


def _candidates(found: list[CodePrompt], path: str) -> list[Candidate]:
    alike: dict[tuple[frozenset[LiteralPlace], bool], list[CodePrompt]] = {}
    for each in found:
        if each.words > 2:
            alike.setdefault((each.wording, each.is_request), []).append(each)
    holders: dict[LiteralPlace, list[CodePrompt]] = {}
    for first, *_ in alike.values():
        for origin in first.wording:
            holders.setdefault(origin, []).append(first)

    def candidate(same: list[CodePrompt]) -> Candidate:
        first = same[0]
        larger = (
            each.selector
            for each in holders[min(first.wording)]
            if first.wording < each.wording
            or (first.wording == each.wording and each.is_request and not first.is_request)
        )
        roles = [each.parts[0].role for each in same if len(each.parts) == 1]
        return Candidate(
            selector=first.selector,
            text="\n\n".join(outline(part.content) for part in first.parts),
            role=next(filter(None, roles), None),
            spans=tuple(sorted({origin.span for origin in first.origins})),
            is_request=first.is_request,
            within=tuple(larger),
            passed_to=next(filter(None, (each.passed_to for each in same)), ""),
            names=tuple(each.selector for each in same),
        )

    return [candidate(same) for same in alike.values()]
