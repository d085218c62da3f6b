"""Every source of summaries behind one interface: a model, a service or a program."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from grader.core.calls import Requests, Sent
from grader.core.chat import ChatRequest, Completion, is_local
from grader.core.settings import Access
from grader.models.budget import RunBudget, UncountedBudget
from grader.models.choices import Choices
from grader.models.clients import Clients
from grader.models.command_target import CommandTarget
from grader.models.http_target import HttpTarget
from grader.models.writer import Writer

if TYPE_CHECKING:
    from grader.models.recorder.recorder import Recorder


class ModelName(NamedTuple):
    """A model by the name under which it is asked, and its answers are cached."""

    endpoint: str
    name: str


@dataclass(frozen=True)
class Summariser:
    name: ModelName
    summarise: Callable[[ChatRequest, int], Completion]  # for the sample at an index
    close: Callable[[], None] = lambda: None
    # Whether failing every time shows it to be broken. A service may only be down.
    fails_by_itself: bool = False
    # Gives an answer with others, up to this many in all, for the price of one document.
    several: Callable[[ChatRequest, int], Completion] | None = None
    # Of a recorded program: the requests for a document, up to the first that gets no answer.
    requests: Callable[[str], Requests] | None = None


class Means(NamedTuple):
    """What a run has for reaching its summarisers."""

    settings: Access
    clients: Clients
    budget: RunBudget
    recorder: Callable[[], "Recorder"]


def _model(writer: Writer, means: Means) -> Summariser:
    chat = means.clients.summariser(writer.name)

    def summarise(request: ChatRequest, index: int) -> Completion:
        if (seed := request.model.seed) is not None:  # one seed would make the samples copies
            request = replace(request, model=replace(request.model, seed=seed + index))
        return chat.complete(request)

    name = ModelName(means.clients.summariser_endpoint(writer.name), writer.name)
    # A local model gathers the requests that arrive together by itself.
    several = None if is_local(writer.name) else Choices(chat).complete
    return Summariser(name, summarise, several=several)


def _service(writer: Writer, means: Means) -> Summariser:
    return _of_target(writer, HttpTarget(writer.name, means.settings, means.budget))


def _program(writer: Writer, means: Means) -> Summariser:
    assert writer.tree is not None
    target = CommandTarget(writer.name, writer.tree, writer.folder, means.budget)
    return replace(_of_target(writer, target), fails_by_itself=True)


def _recorded(writer: Writer, means: Means) -> Summariser:
    # Its HTTP server is loaded only for a suite that is recorded.
    from grader.models.recorder.program import requests_of, run_recorded

    assert writer.tree is not None
    target = CommandTarget(writer.name, writer.tree, writer.folder, UncountedBudget(means.budget))
    recorder = means.recorder()
    return Summariser(
        ModelName(recorder.identity, target.identity),
        lambda request, index: run_recorded(target, recorder, request.messages[-1].content, index),
        target.close,
        fails_by_itself=True,
        requests=lambda document: requests_of(target, recorder, document),
    )


def _replay(writer: Writer, means: Means) -> Summariser:
    """Makes one recorded call, which the request's only message holds as JSON."""
    recorder = means.recorder()

    def summarise(request: ChatRequest, index: int) -> Completion:
        sent = Sent(**json.loads(request.messages[-1].content))
        return Completion(recorder.replay(sent, index).answer)

    return Summariser(ModelName(recorder.identity, writer.kind), summarise)


def _of_target(writer: Writer, target: HttpTarget | CommandTarget) -> Summariser:
    return Summariser(
        ModelName(writer.kind, target.identity),
        lambda request, _: target.summarise(request.messages[-1].content),
        target.close,
    )


KINDS: dict[str, Callable[[Writer, Means], Summariser]] = {
    "model": _model,
    "url": _service,
    "command": _program,
    "recorded": _recorded,
    "replay": _replay,
}
