"""The words for every note, in a module for each step that makes notes."""

from collections.abc import Iterable

from grader.core.notes import Remark
from grader.report.sentences import gate, plan, run  # noqa: F401 (they fill the table)
from grader.report.sentences.table import sentence

__all__ = ["sentence", "sentences"]


def sentences(remarks: Iterable[Remark]) -> list[str]:
    return list(map(sentence, remarks))
