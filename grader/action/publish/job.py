"""Writes what the runner reads: the log's workflow commands, the outputs and the step summary."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from pydantic import ValidationError

from grader.action.publish.annotations import Annotation
from grader.core.escaping import for_log
from grader.core.redaction import redact
from grader.core.results import Report

SUMMARY_LIMIT = 1_000_000  # bytes; the runner drops a step summary above 1 MiB whole


@dataclass(frozen=True)
class RunnerJob:
    log: TextIO
    secrets: Sequence[str]
    output_file: Path | None
    summary_file: Path | None

    def hide(self, text: str) -> str:
        return redact(text, self.secrets)

    def hidden(self, report: Report) -> Report:
        """The runner masks secrets in the log, but not in files or in what is sent to GitHub."""
        text = report.to_json().decode()
        hidden = redact(
            text, [json.dumps(secret, ensure_ascii=False)[1:-1] for secret in self.secrets]
        )
        with suppress(ValidationError):  # a stand-in key that is one of the format's own words
            return report if hidden == text else Report.model_validate_json(hidden)
        return report

    def say(self, text: str) -> None:
        print(for_log(self.hide(text)), file=self.log, flush=True)

    def warn(self, message: str) -> None:
        self.annotate(Annotation("warning", message))

    def annotate(self, annotation: Annotation) -> None:
        given = {"file": annotation.path, "line": annotation.line, "title": annotation.title}
        properties = ",".join(
            f"{name}={self._escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
            for name, value in given.items()
            if value
        )
        command = f"::{annotation.level} {properties}::{self._escape(annotation.message)}"
        print(command, file=self.log, flush=True)

    def set_outputs(self, outputs: Mapping[str, object]) -> None:
        # No value has two lines, so none can end itself and start another output.
        lines = (f"{name}={' '.join(str(value).splitlines())}\n" for name, value in outputs.items())
        self._append(self.output_file, "".join(lines), "outputs")

    def summarise(self, markdown: str) -> None:
        self._append(self.summary_file, self.hide(markdown), "step summary")

    def _escape(self, text: str) -> str:
        text = for_log(self.hide(text))
        return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

    def _append(self, file: Path | None, text: str, what: str) -> None:
        if file is None:
            return
        try:
            with file.open("a", encoding="utf-8", errors="replace") as stream:
                stream.write(text)
        except OSError as error:
            self.warn(f"The {what} could not be written: {error.strerror}.")
