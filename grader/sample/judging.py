"""A judge whose answers are paid for once: identical summaries are judged a single time."""

import dataclasses
from collections.abc import Callable
from typing import Any

from grader.core.hashing import short_digest
from grader.core.results import JudgeInfo
from grader.core.verdicts import Coherence, Groundedness, Passage, Verdict
from grader.grade.judges import Judge
from grader.models.summarisers import ModelName
from grader.sample.answers import Answers

_Answer = Verdict | Groundedness | Coherence


class CachedJudge:
    def __init__(self, judge: Judge, answers: Answers) -> None:
        self.name = judge.name
        self.prompt_version = judge.prompt_version
        self.temperature = judge.temperature
        self.warnings = judge.warnings
        self.endpoint = judge.endpoint
        self.expect_language = judge.expect_language
        self._judge = judge
        self._answers = answers
        self._source = ModelName(judge.endpoint, judge.name)

    def check_claim(self, summary: str, claim: str) -> Verdict:
        fields = self._get(self._judge.check_claim, summary, claim)
        fields["span"] = fields["span"] and tuple(fields["span"])
        return Verdict(**fields)

    def grade_groundedness(self, document: str, summary: str, language: str = "en") -> Groundedness:
        fields = self._get(self._judge.grade_groundedness, document, summary, language)
        for name in ("passages", "unsupported_values"):
            fields[name] = [Passage(p["text"], tuple(p["span"]), p["reason"]) for p in fields[name]]
        return Groundedness(**fields)

    def rate_coherence(self, document: str, summary: str) -> Coherence:
        return Coherence(**self._get(self._judge.rate_coherence, document, summary))

    def is_cached(self, question: str, *texts: str) -> bool:
        """Whether the method of this name has a stored answer for these arguments."""
        return self._answers.peek(self._source, (self.prompt_version, question, texts)) is not None

    def info(self) -> JudgeInfo:
        snapshots = self._answers.snapshots.of(self._source)
        return JudgeInfo(
            name=self.name,
            snapshots=snapshots,
            temperature=self.temperature,
            prompt_version=self.prompt_version,
            identity=short_digest(self.name, snapshots, self.temperature, self.prompt_version),
        )

    def _get(self, method: Callable[..., _Answer], *texts: str) -> dict[str, Any]:
        def ask() -> tuple[object, str]:
            answer = method(*texts)
            # A model may refuse temperature 0. A run from the cache learns that from the entry.
            return [dataclasses.asdict(answer), self._judge.temperature], answer.snapshot

        entry = self._answers.get(self._source, (self.prompt_version, method.__name__, texts), ask)
        fields, temperature = entry.value
        if temperature is None:
            self.temperature = None
        return dict(fields)
