"""The one layer of words. All of it is plain text, which each view escapes for itself.

`plan`, `gate` and `run` word the notes of those steps. The other modules word a finished report.
"""

from collections.abc import Iterable

from grader.core.notes import Remark
from grader.report.sentences import blindness, gate, models, plan, recorder, run  # noqa: F401 (they fill the table)
from grader.report.sentences.table import sentence

__all__ = ["sentence", "sentences"]


def sentences(remarks: Iterable[Remark]) -> list[str]:
    return list(map(sentence, remarks))
