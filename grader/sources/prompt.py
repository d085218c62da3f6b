"""A prompt with its model and parameters, as a source of summaries."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from grader.config.file_vars import files_in, filled
from grader.config.suites import Declared
from grader.config.text import read_text
from grader.core.errors import InputError
from grader.core.paths import is_source_file
from grader.core.request import (
    Message,
    Origin,
    OwnCall,
    Reply,
    Request,
    Route,
    chat_request,
    is_local,
)
from grader.core.results import Case, Document, Edit, ModelInfo, Sample, Untested
from grader.core.stored import digest, stored_digest
from grader.prompts import load_prompt
from grader.prompts.syntax import Reading
from grader.prompts.template import SEPARATE, Choices, Lines, is_document_name
from grader.sources.source import (
    Baseline,
    Preview,
    Reach,
    Source,
    SourceContext,
    Suspect,
    worse_rows,
)

if TYPE_CHECKING:
    from grader.sample.session import Session
    from grader.sources.prompt_parts import PromptEdit

_MOST_CHOICES = 8  # the least that a large provider allows

# Suites often share a prompt.
cached_prompt = functools.lru_cache(maxsize=256)(load_prompt)


class PromptSource(Source):
    """A prompt at one revision, with its model and parameters."""

    def __init__(self, suite: Declared, context: SourceContext) -> None:
        super().__init__(suite, context)
        self.tree, self.options, self.reference = context.tree, suite.options, suite.prompt or ""
        self.prompt = cached_prompt(self.tree, self.reference)
        self.model = self.stated_model = self.options.model.over(self.prompt.model)
        self.route, self.call = self.prompt.route, self.prompt.call
        if self.model.api not in (None, self.route.name):
            self.route, self.call = Route(self.model.api or ""), None
        if self.call and self.model.name:
            self.model = replace(self.model, name=self.model.name.removeprefix(self.call.prefix))
        self.needs_model = not self.model.name
        # Each seed needs a request of its own, and a local model gathers requests by itself.
        if self.model.seed is None and not is_local(self.model.name or ""):
            self.batch_size = _MOST_CHOICES
        self._edit: PromptEdit | None = None

    @classmethod
    def open(cls, suite: Declared, context: SourceContext) -> Self | None:
        return cls(suite, context) if suite.prompt else None

    def messages(self, case: Case) -> tuple[Message, ...]:
        variables = self._variables(case)
        return self.prompt.render(case.fixture.text, variables, self.options.document_var)

    def request(self, case: Case, index: int = 0) -> Request:
        model, prompt = self.model, self.prompt
        if model.seed is not None:  # one seed would make the samples copies
            model = replace(model, seed=model.seed + index)
        messages, own = self.messages(case), None
        if self.call:
            fill = prompt.filler(
                case.fixture.text, self._variables(case), self.options.document_var
            )
            own = OwnCall(self.call.body(messages, fill), self.call.stands_for, self.call.beyond)
        return replace(chat_request(model, messages, prompt.options), route=self.route, own=own)

    def question(self, case: Case) -> str:
        return digest(self.request(case))

    def stored_hash(self, case: Case) -> str:
        form = {
            "model": self._stored_model(),
            "messages": [
                {"role": message.role, "content": message.content}
                for message in self.messages(case)
            ],
            "response_format": self.prompt.response_format,
            "tool_settings": self.prompt.tool_settings,
            "beyond": (self.call and self.call.beyond) or None,
        }
        return stored_digest({key: value for key, value in form.items() if value is not None})

    def version(self, cases: Sequence[Case]) -> str:
        """Names the prompt's version for the history, whatever the documents."""
        texts, options = [read_text(self.tree, path) for path in self.files(cases)], self.options
        return stored_digest(texts, self._stored_model(), options.vars, options.document_var)

    def _stored_model(self) -> dict[str, object]:
        """Gives the model's name, and its settings under their names in Chat Completions."""
        body = dict(chat_request(self.model, []).body)
        body |= {"name": body.pop("model"), "messages": None}
        return {key: value for key, value in body.items() if value is not None}

    def fingerprint(self, cases: Sequence[Case]) -> str:
        return digest(list(map(self.question, cases)))

    def reach(self, cases: Sequence[Case]) -> Reach:
        return Reach(self.files(cases), self.lines(cases))

    def compare(self, baseline: Baseline) -> Edit:
        from grader.sources.prompt_changes import compare_prompts

        return compare_prompts(self, baseline)

    def following(self, base: Source) -> Source:
        if not isinstance(base, PromptSource):
            return self
        old, new = vars(base.prompt.model), vars(self.prompt.model)
        repeated = {
            name: new[name]
            for name, value in vars(self.options.model).items()
            if value == old[name] != new[name] and new[name] is not None
        }
        if not repeated:
            return self
        model = replace(self.options.model, **repeated)
        source = PromptSource(self.suite.with_options(model=model), self.context)
        source.stated_model = self.model
        return source

    def branches(self, base: Source, cases: Sequence[Case]) -> list[Case]:
        from grader.sources.branches import find_branches, with_variables

        found = find_branches(base, self, cases[0]).edited if isinstance(base, PromptSource) else ()
        return [with_variables(case, at) for at in found for case in cases if not case.removed]

    def remains(self, cases: Sequence[Case]) -> Untested | None:
        from grader.sources.accounts import remains

        return remains(self, cases[0]) if cases else None

    def origin(self, session: "Session") -> Origin:
        return session.client.origin(self.model.name or "", route=self.route)

    def ask(self, session: "Session", case: Case, index: int, count: int) -> Sequence[Reply]:
        return session.client.complete(self.request(case, index), count)

    def info(self, session: "Session", samples: Sequence[Sample]) -> ModelInfo:
        origin, parameters = self.origin(session), self.model.settings()
        return ModelInfo(
            name=str(parameters.pop("name")),
            parameters=parameters,
            price=session.price(origin),
            snapshots=session.cache.snapshots(origin),
        )

    def preview(self, session: "Session", case: Case) -> Sequence[Preview]:
        return [Preview(self.request(case), self.compare(Baseline(None, [case])))]

    def suspects(self, base: Source, case: Case, document: Document) -> Iterator[Suspect]:
        from grader.sources.prompt_parts import PromptEdit

        if isinstance(base, PromptSource) and (worse := worse_rows(document)):
            # A fixture's variables may bring files of their own.
            if self._edit is None or case.fixture.vars:
                self._edit = PromptEdit(base, self, case)
            yield Suspect(worse, case.only(worse), self._edit)

    def document_hole(self, case: Case) -> str | None:
        return self.prompt.document_hole(self._variables(case), self.options.document_var)

    def reading(self, case: Case) -> Reading:
        return self.prompt.reading(self._variables(case), self.options.document_var)

    def choices(self, case: Case) -> Choices:
        return self.prompt.choices(self._variables(case), self.options.document_var)

    def needed(self, case: Case, hole: str | None) -> list[str]:
        return list(self.prompt.needed(self._variables(case), hole or SEPARATE))

    def lines(self, cases: Sequence[Case]) -> Lines:
        """Gives its lines of source code, in the branches that these documents take."""
        found = []
        distinct = {repr(case.fixture.vars): case for case in cases}
        for case in distinct.values() if any(map(is_source_file, self.prompt.files)) else ():
            with contextlib.suppress(InputError):
                found.append(self.prompt.lines(self._variables(case), self.options.document_var))
        return Lines.joined(found)

    def var_files(self, cases: Sequence[Case]) -> list[str]:
        """Lists the files from which its variables take their text."""
        given = [self.options.vars, *(self._fixture_vars(case) for case in cases)]
        return list(filter(self.tree.is_file, dict.fromkeys(files_in(given))))

    def files(self, cases: Sequence[Case]) -> list[str]:
        return list(dict.fromkeys([*self.prompt.files, *self.var_files(cases)]))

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
