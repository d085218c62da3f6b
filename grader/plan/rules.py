"""The gate's settings for a suite. They come from base, so a pull request cannot relax its own."""

from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic.alias_generators import to_camel

from grader.core.english import listed
from grader.core.options import Metrics, Target
from grader.core.results import ChangeSubject, SuiteChange
from grader.core.settings import Sampling
from grader.inputs.files.config_records import DECIDERS, Config, SuiteOptions
from grader.inputs.files.declared import Declared
from grader.plan.side import Side

# "drift" compares with the history, whose records are of the exact documents.
Mode = Literal["compare", "strict", "drift"]

_USUAL = Sampling()
_SAMPLES_AT_TEMPERATURE_0 = 3


def sampling_for(options: SuiteOptions, deterministic: bool, mode: Mode) -> Sampling:
    strict = mode == "strict"
    usual = _SAMPLES_AT_TEMPERATURE_0 if deterministic else _USUAL.samples
    samples = options.samples or min(usual, options.max_samples or usual)
    # Only the user turns resampling off, so the default grows with `samples`.
    most = options.max_samples or max(_USUAL.max_samples, 2 * samples)
    gate = "strict" if strict else options.gate or _USUAL.gate
    # A strict gate settles no doubt. `run` still varies a document that the model always
    # answers alike, to show an author which facts are brittle.
    varies = options.variations is not False and (gate != "strict" or (strict and deterministic))
    given = {name: value for name, value in options if name in vars(_USUAL) and value is not None}
    return Sampling.model_validate(given).replace(
        gate=gate,
        samples=samples,
        max_samples=max(samples, most),
        variations=varies and mode != "drift",
        drift=mode == "drift",
    )


def deciding(base: SuiteOptions, head: SuiteOptions) -> SuiteOptions:
    """Gives the options that decide a comparison, each from the side that its declaration names."""
    chosen = {
        name: decider.choose(getattr(base, name), getattr(head, name))
        for name, decider in DECIDERS.items()
        if decider
    }
    return base.replace(**chosen)


def for_new_suite(head: SuiteOptions, base_config: Config) -> SuiteOptions:
    """Holds a suite that base lacks to the gate of the entry that would have listed it."""
    if head in (*base_config.suites, base_config.defaults):
        return head
    tested = head.prompt, head.command
    listing = (suite for suite in base_config.suites if (suite.prompt, suite.command) == tested)
    base = next(listing, base_config.defaults)
    return head.replace(**{name: getattr(base, name) for name in DECIDERS if not DECIDERS[name]})


def source_changes(old: Declared | None, new: Declared) -> Iterator[SuiteChange]:
    """Tells of a command that is edited, or takes the place of a prompt, or gives way to one."""
    if old and old.command != new.command:
        before, after = (suite.command or suite.prompt for suite in (old, new))
        message = (
            f"The suite's summariser changes from `{before}` to `{after}`; each side runs its own."
        )
        yield SuiteChange(subject="suite", action="changed", message=message)


def setting_changes(base: SuiteOptions, head: SuiteOptions) -> Iterator[SuiteChange]:
    advice = (
        "; base's judge grades this run. To replace one that has stopped answering, change it in a "
        "pull request of its own."
    )
    advice = advice if base.judge and head.judge else "."
    yield from _changes({"The judge": base.judge}, {"The judge": head.judge}, advice, "judge")
    yield from _changes(_gate_settings(base), _gate_settings(head))
    advice = "; in this run, forbidden content counts anywhere in a reply."
    advice = "; a reply that has base's part is graded on that." if base.answer else advice
    yield from _changes({"answer": base.answer}, {"answer": head.answer}, advice)
    yield from _changes(_described(base.metrics), _described(head.metrics), ".", "metrics")


def config_changes(base: Side, head: Side) -> Iterator[SuiteChange]:
    """Finds the changes that belong to no one suite."""
    if head.config_file and not base.config_file:
        # With no config at base, head's decides its own run. That must not go unsaid.
        suites = (head.config.defaults, *head.config.suites)
        settings = (pair for suite in suites for pair in _gate_settings(suite).items() if pair[1])
        if chosen := listed(dict.fromkeys(f"{name} {value}" for name, value in settings)):
            message = f"{head.config_file} is new, so its own settings decide this run: {chosen}."
            yield SuiteChange(subject="gate", action="added", message=message)
    old, new = (
        {"unguarded": config.unguarded, "ignoreConfigs": ", ".join(sorted(config.ignore_configs))}
        for config in (base.config, head.config)
    )
    yield from _changes(old, new)


def _changes(
    base: Mapping[str, object],
    head: Mapping[str, object],
    ending: str = "; base's value decides this run.",
    subject: ChangeSubject = "gate",
) -> Iterator[SuiteChange]:
    for name in {**base, **head}:
        if (old := base.get(name)) != (new := head.get(name)):
            message = f"{name} changes from {old or 'unset'} to {new or 'unset'}{ending}"
            yield SuiteChange(subject=subject, action="changed", message=message)


def _gate_settings(options: SuiteOptions) -> dict[str, str]:
    """Writes the options that base decides, as the config has them."""
    values = {name: getattr(options, name) for name in DECIDERS if not DECIDERS[name]}
    written = {
        to_camel(name): str(value).lower() for name, value in values.items() if value is not None
    }
    return written | {"watch": ", ".join(options.watch)}


def _described(metrics: Metrics | None) -> dict[str, str]:
    if metrics is None:
        return {}
    described: dict[str, str] = {name: _bounds(target) for name, target in metrics.targets.items()}
    if target := metrics.targets.get("format"):
        words = f"at most {metrics.max_words} words" if metrics.max_words else None
        parts = (metrics.style, words, None if target.gates else "report")
        described["format"] = ", ".join(filter(None, parts))
    return {f"The metric {name}": target for name, target in described.items()}


def _bounds(target: Target) -> str:
    bounds = [f"{bound:g}" for bound in (target.low, target.high) if bound is not None]
    return "-".join(bounds) or "report"
