"""The key `answer` of `mustkeep.yml`."""

import re
from dataclasses import replace
from typing import Annotated

from pydantic import Field, ValidationInfo

from grader.core.facts import AnswerPart
from grader.inputs.files import fact_values, values
from grader.inputs.files.nodes import Node, quoted
from grader.inputs.files.record import AlreadyReportedError, Record, RecordPlace


def _tag(node: Node) -> str:
    written = values.one_line(node)
    if not (found := re.fullmatch(r"<?([^\W\d][\w.:-]*)>?", written)):
        raise ValueError(f"must be the name of a tag, such as summary, not {quoted(written)}")
    return found[1]


class AnswerRecord(Record):
    """The part of a reply that its readers see. Give one of the two keys."""

    tag: Annotated[str, values.checked(_tag, {"type": "string"})] | None = Field(
        None, examples=["summary"]
    )
    at: fact_values.JsonPath | None = Field(None, examples=["$.summary"])


def read_answer(node: Node, info: ValidationInfo) -> AnswerPart:
    if not isinstance(node.value, dict) or not node.value:
        raise ValueError("must be {tag: NAME} or {at: JSONPATH}")
    record = AnswerRecord.read(node, replace(RecordPlace.of(info), subject="answer"))
    if record and record.tag and record.at:
        raise ValueError("has both 'tag' and 'at'; keep one")
    if not record or not (record.tag or record.at):
        if AnswerRecord.unknown_keys(node) or RecordPlace.of(info).file.problems:
            raise AlreadyReportedError
        raise ValueError("needs a 'tag' or an 'at'")
    return AnswerPart(record.tag, record.at)
