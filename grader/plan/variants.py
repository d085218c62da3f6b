"""What writes a summary: a prompt with its model and parameters, a service, or a program."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from grader.errors import InputError
from grader.hashing import short_digest
from grader.models.chat import ChatRequest, ModelSpec
from grader.options import SuiteOptions
from grader.plan.cases import Case
from grader.prompts import Prompt, load_prompt
from grader.revisions.tree import Tree


@dataclass(frozen=True, eq=False)
class PromptVariant:
    tree: Tree
    reference: str
    prompt: Prompt
    model: ModelSpec
    options: SuiteOptions

    @classmethod
    def load(cls, tree: Tree, reference: str, options: SuiteOptions) -> "PromptVariant":
        prompt = load_prompt(tree, reference)
        return cls(tree, reference, prompt, options.model.over(prompt.model), options)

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

    def hash(self, case: Case) -> str:
        """Names the prompt's version: what is sent, with the document left out."""
        blank = dataclasses.replace(case.fixture, text="[document]")
        return short_digest(self.request(dataclasses.replace(case, fixture=blank)))


@dataclass(frozen=True, eq=False)
class TargetVariant:
    kind: Literal["url", "command"]
    address: str  # the URL or the command line
    tree: Tree
    folder: str
    revision: str  # to which its cached summaries are tied


Variant = PromptVariant | TargetVariant
