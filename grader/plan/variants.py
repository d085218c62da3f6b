"""What writes a summary: a prompt with its model and parameters, a service, or a program."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from grader.errors import InputError
from grader.files.text import read_text
from grader.hashing import short_digest
from grader.models.chat import ChatRequest, ModelSpec
from grader.options import SuiteOptions
from grader.plan.cases import Case
from grader.prompts import Prompt
from grader.revisions.tree import Tree


@dataclass(frozen=True, eq=False)
class PromptVariant:
    tree: Tree
    reference: str
    prompt: Prompt
    options: SuiteOptions

    @cached_property
    def model(self) -> ModelSpec:
        return self.options.model.over(self.prompt.model)

    def request(self, case: Case) -> ChatRequest:
        try:
            return self._request(case, {})
        except InputError:
            if not case.spare_vars:
                raise
            return self._request(case, case.spare_vars)

    def _request(self, case: Case, spare_vars: Mapping[str, object]) -> ChatRequest:
        variables = {**spare_vars, **self.options.vars, **case.fixture.vars}
        messages = self.prompt.render(case.fixture.text, variables, self.options.document_var)
        return ChatRequest(self.model, messages, self.prompt.response_format)

    def hash(self) -> str:
        """Names the prompt's version, whatever the fixtures."""
        texts = [read_text(self.tree, path) for path in self.prompt.files]
        return short_digest(texts, self.model, self.options.vars, self.options.document_var)


@dataclass(frozen=True, eq=False)
class TargetVariant:
    kind: Literal["url", "command"]
    address: str  # the URL or the command line
    tree: Tree
    folder: str
    revision: str  # to which its cached summaries are tied


Variant = PromptVariant | TargetVariant
