"""The words for why a suite runs, and for what a pull request does to its own test."""

from pydantic.alias_generators import to_camel

from grader.core.chat import ModelSpec
from grader.core.english import listed
from grader.plan import notes
from grader.report.sentences.table import say, sentence


def _parameter_changed(note: notes.ParameterChanged) -> str:
    before, after = ("unset" if each is None else each for each in (note.before, note.after))
    return f"{setting_name(note.name)} {before} → {after}"


def setting_name(name: str) -> str:
    """Spells a parameter of requests as the config does, and any other as its file does."""
    if name == "name":
        return "model"
    return to_camel(name) if name in vars(ModelSpec()) else name


def _fixture_edited(note: notes.FixtureEdited) -> str:
    renamed = [f"name (it was {note.former_id})"] * (note.former_id != note.id)
    return f"Fixture {note.id} has changed its {' and '.join([*note.parts, *renamed])}."


def _fact_added_or_removed(note: notes.FactAddedOrRemoved) -> str:
    check = note.check
    details: list[str] = [check.role] if check.role != "must-keep" else []
    if check.fact and check.fact.min_rate is not None:
        details.append(f"minRate {check.fact.min_rate:g}")
    if check.fact and not check.fact.negation and check.role != "forbidden":
        details.append("negation off")
    definition = check.sought() + (f" ({', '.join(details)})" if details else "")
    return (
        f"Fact {check.label} of {note.document or 'the whole suite'} is {note.action}: {definition}"
    )


def _changes(note: notes.SettingChanged) -> str:
    return f"{note.name} changes from {note.before or 'unset'} to {note.after or 'unset'}"


def _judge_changed(note: notes.JudgeChanged) -> str:
    if not (note.before and note.after):
        return f"The {_changes(note)}."
    return (
        f"The {_changes(note)}; base's judge grades this run. To replace one that has stopped "
        "answering, change it in a pull request of its own."
    )


def _document_var_changed(note: notes.DocumentVarChanged) -> str:
    place = f"`{note.after}`" if note.after else "a message of its own"
    return (
        f"The document moves from `{note.before}` to {place}. Whether the application puts it "
        "there was not tested."
    )


say(notes.DocumentVarChanged, _document_var_changed)
say(notes.FileChanged, "{path} changed")
say(notes.ParameterChanged, _parameter_changed)
say(notes.VariablesChanged, "its variables changed")
say(notes.FixturesChanged, "its fixtures changed")
say(notes.NewSuite, "it has no base")
say(notes.AlwaysRuns, "a target with no watch paths always runs")

say(
    notes.HiddenByFlag,
    lambda note: (
        f"The files change {sentence(note.change)}, but a flag or input sets it for both "
        "sides, so that change was not tested."
    ),
)
say(
    notes.HiddenByConfig,
    lambda note: (
        f"The prompt changes {sentence(note.change)}, but the config's `model` overrides it, so "
        "that change was not tested. Remove it from the config to test it."
    ),
)
say(
    notes.NeverSent,
    lambda note: (
        f"The prompt changes {sentence(note.change)}, which mustkeep does not send, so that "
        "change was not tested. A suite that runs the application would test it."
    ),
)
say(
    notes.BaseFixturesUnread,
    "The base's fixtures cannot be read ({problem}), so removed facts are not known.",
)
say(notes.RemovedFactsUnchecked, "Its removed facts cannot be checked: {problem}")
say(notes.NothingBlocks, "Nothing in this suite can block: add mustKeep facts, or name a metric.")

say(
    notes.OnlyKeyFacts,
    "This suite has only keyFacts, so their coverage decides. Under mustKeep, each would block.",
)
say(notes.ConfigAddedOrRemoved, "The config {file} is {action}.")
say(notes.ConfigMoved, "The config {before} moves to {after}.")
say(notes.ConfigHidden, "Later runs will use {by} alone, and no longer {file}.")
say(
    notes.ConfigsLeftOut,
    lambda note: (
        f"This run leaves out {listed(note.files, most=20)}. To test such a config, run mustkeep "
        "in its folder (`working-directory`), or list its suites in a config that is tested. "
        "If it needs no test, name its folder under `ignoreConfigs`."
    ),
)
say(notes.SuiteRemoved, "Suite {id} is removed although its summariser remains.")
say(
    notes.SummariserChanged,
    "The suite's summariser changes from `{before}` to `{after}`; each side runs its own.",
)
say(
    notes.LockFilesDiffer,
    lambda note: (
        f"The lock file differs between base and head ({listed(note.paths[:3])}). Unless the "
        "command installs its own, both ran with the checkout's dependencies, so that change was "
        "not tested."
    ),
)
say(notes.PromptMoved, "{before} moves to {after}; name the new path, or later runs will fail.")
say(
    notes.FixtureAddedOrRemoved,
    lambda note: f"Fixture {note.id} is {note.action}, with its facts: {', '.join(note.labels)}.",
)
say(notes.FixtureEdited, _fixture_edited)
say(notes.FactAddedOrRemoved, _fact_added_or_removed)
say(notes.SettingChanged, lambda note: f"{_changes(note)}; base's value decides this run.")
say(
    notes.AnswerChanged,
    lambda note: (
        f"{_changes(note)}; a reply that has base's part is graded on that."
        if note.before
        else f"{_changes(note)}; in this run, forbidden content counts anywhere in a reply."
    ),
)
say(notes.JudgeChanged, _judge_changed)
say(notes.MetricChanged, lambda note: f"The metric {_changes(note)}.")
say(
    notes.FirstSettings,
    lambda note: (
        f"{note.file} is new, so its own settings decide this run: "
        f"{listed(f'{name} {value}' for name, value in note.settings)}."
    ),
)
