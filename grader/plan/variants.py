"""What writes a summary: a prompt with its model and parameters, a service, or a program."""

import contextlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from grader.core.cases import Case
from grader.core.chat import ChatRequest, Message, ModelSpec
from grader.core.errors import InputError
from grader.core.hashing import digest, stored_digest
from grader.inputs.files.config_records import SuiteOptions
from grader.inputs.files.file_vars import files_in, filled
from grader.inputs.files.text import read_text
from grader.inputs.prompts import Prompt
from grader.inputs.prompts.code import is_source_file
from grader.inputs.prompts.document_var import is_document_name
from grader.inputs.prompts.template import Lines
from grader.inputs.revisions.tree import Tree
from grader.models.writer import Writer


class Variant(Hashable, Protocol):
    """One side's way from a document to its summary."""

    @property
    def writer(self) -> Writer: ...

    @property
    def model(self) -> ModelSpec:
        """Gives the model and its parameters, as far as they are known."""

    @property
    def prompted(self) -> "PromptVariant | None":
        """Gives the variant as a prompt whose words can be compared and undone, if it is one."""

    def request(self, case: Case) -> ChatRequest: ...

    def question(self, request: ChatRequest) -> str:
        """Hashes all that changes the answer, which is cached under that hash."""


@dataclass(frozen=True, eq=False)
class PromptVariant:
    tree: Tree
    reference: str
    prompt: Prompt
    options: SuiteOptions

    @cached_property
    def model(self) -> ModelSpec:
        return self.options.model.over(self.prompt.model)

    @property
    def writer(self) -> Writer:
        return Writer("model", self.model.name or "")

    @property
    def prompted(self) -> "PromptVariant":
        return self

    def question(self, request: ChatRequest) -> str:
        return digest(request)

    def request(self, case: Case) -> ChatRequest:
        variables = self._variables(case)
        messages = self.prompt.render(case.fixture.text, variables, self.options.document_var)
        return ChatRequest(
            self.model, messages, self.prompt.response_format, self.prompt.tool_settings
        )

    def document_hole(self, case: Case) -> str | None:
        return self.prompt.document_hole(self._variables(case), self.options.document_var)

    def lines(self, cases: Sequence[Case]) -> Lines:
        """Gives its lines of source code, for the first of these documents that it can take."""
        for case in cases if any(map(is_source_file, self.prompt.files)) else ():
            with contextlib.suppress(InputError):
                return self.prompt.lines(self._variables(case), self.options.document_var)
        return Lines((), ())

    def var_files(self, cases: Sequence[Case]) -> list[str]:
        """Lists the files from which its variables take their text."""
        given = [self.options.vars, *(self._fixture_vars(case) for case in cases)]
        return list(filter(self.tree.is_file, dict.fromkeys(files_in(given))))

    def files(self, cases: Sequence[Case]) -> list[str]:
        return list(dict.fromkeys([*self.prompt.files, *self.var_files(cases)]))

    def hash(self, cases: Sequence[Case]) -> str:
        """Names the prompt's version, whatever the documents."""
        texts = [read_text(self.tree, path) for path in self.files(cases)]
        return stored_digest(texts, self.model, self.options.vars, self.options.document_var)

    def _variables(self, case: Case) -> Mapping[str, object]:
        own = filled({**self.options.vars, **self._fixture_vars(case)}, self.tree)
        if case.spare_vars.keys() <= own.keys() or self._suffice(own, case):
            return own
        return {**filled(case.spare_vars, self.tree), **own}

    def _suffice(self, variables: Mapping[str, object], case: Case) -> bool:
        """Tells whether nothing lacks a value, and the document takes the place of none."""
        named = self.options.document_var
        try:
            self.prompt.render(case.fixture.text, variables, named)
            hole = self.prompt.document_hole(variables, named)
        except InputError:
            return False
        return bool(named) or hole is None or hole not in case.spare_vars or is_document_name(hole)

    def _fixture_vars(self, case: Case) -> Mapping[str, object]:
        """Gives the fixture's variables, with this revision's value where one names a lost file."""
        return {
            name: value
            if all(map(self.tree.is_file, files_in(value)))
            else case.spare_vars.get(name, value)
            for name, value in case.fixture.vars.items()
        }


@dataclass(frozen=True, eq=False)
class TargetVariant:
    """A service or a program, which is given the document alone."""

    writer: Writer
    revision: str  # to which its cached summaries are tied
    model = ModelSpec()
    prompted = None

    def request(self, case: Case) -> ChatRequest:
        return ChatRequest(self.model, (Message("user", case.fixture.text),))

    def question(self, request: ChatRequest) -> str:
        return digest(self.revision, self.writer.folder, request.messages[0].content)
