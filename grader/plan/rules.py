"""The gate's settings for a suite. They come from base, so a pull request cannot relax its own."""

from collections.abc import Iterator
from dataclasses import replace

from grader.core.errors import MustkeepError
from grader.core.options import Metrics, Target
from grader.core.results import Sampling
from grader.inputs.files.config_records import Config, SuiteOptions
from grader.plan.notes import (
    AnswerChanged,
    FirstSettings,
    JudgeChanged,
    MetricChanged,
    OwnChange,
    SettingChanged,
)
from grader.plan.side import Side

_USUAL = Sampling()
_SAMPLES_AT_TEMPERATURE_0 = 3


def sampling_for(options: SuiteOptions, deterministic: bool, strict: bool) -> Sampling:
    usual = _SAMPLES_AT_TEMPERATURE_0 if deterministic else _USUAL.samples
    samples = options.samples or min(usual, options.max_samples or usual)
    # Only the user turns resampling off, so the default grows with `samples`.
    most = options.max_samples or max(_USUAL.max_samples, 2 * samples)
    gate = "strict" if strict else options.gate or _USUAL.gate
    # A strict gate settles no doubt. `run` still varies a document that the model always
    # answers alike, to show an author which facts are brittle.
    varies = options.variations is not False and (gate != "strict" or (strict and deterministic))
    return Sampling(
        gate=gate,
        variations=varies,
        samples=samples,
        max_samples=max(samples, most),
    )


def for_new_suite(head: SuiteOptions, base_config: Config) -> SuiteOptions:
    """Holds a suite that base lacks to the gate of the entry that would have listed it."""
    if head in (*base_config.suites, base_config.defaults):
        return head
    tested = head.prompt, head.command
    listing = (each for each in base_config.suites if (each.prompt, each.command) == tested)
    base = next(listing, base_config.defaults)
    sampling = ("gate", "samples", "max_samples", "variations")
    return replace(head, **{name: getattr(base, name) for name in sampling})


def check_sample_flags(samples: int | None, max_samples: int | None) -> None:
    if samples and max_samples and max_samples < samples:
        raise MustkeepError(f"max-samples ({max_samples}) must be at least samples ({samples})")


def metrics_for(base: Metrics | None, head: Metrics | None) -> Metrics:
    """Keeps base's gating targets, and adds head's other metrics."""
    base, head = base or Metrics(), head or Metrics()
    gating = {name: target for name, target in base.targets.items() if target.gates}
    shape = base if "format" in gating else head
    return Metrics({**head.targets, **gating}, shape.style, shape.max_words)


def setting_changes(base: SuiteOptions, head: SuiteOptions) -> Iterator[OwnChange]:
    if base.judge != head.judge:
        yield OwnChange("judge", "changed", JudgeChanged("judge", base.judge, head.judge))
    for name, before in _gate_settings(base).items():
        if before != (after := _gate_settings(head)[name]):
            yield OwnChange("gate", "changed", SettingChanged(name, before, after))
    if base.answer != head.answer:
        yield OwnChange("gate", "changed", AnswerChanged("answer", base.answer, head.answer))
    old, new = _described(base.metrics), _described(head.metrics)
    for name in {**old, **new}:
        if old.get(name) != new.get(name):
            yield OwnChange("metrics", "changed", MetricChanged(name, old.get(name), new.get(name)))


def config_changes(base: Side, head: Side) -> Iterator[OwnChange]:
    """Finds the changes that belong to no one suite."""
    if head.config_file and not base.config_file:
        # With no config at base, head's decides its own run. That must not go unsaid.
        suites = (head.config.defaults, *head.config.suites)
        settings = (pair for each in suites for pair in _gate_settings(each).items() if pair[1])
        if chosen := list(dict.fromkeys(settings)):
            yield OwnChange("gate", "added", FirstSettings(head.config_file, chosen))
    if (before := base.config.unguarded) != (after := head.config.unguarded):
        yield OwnChange("gate", "changed", SettingChanged("unguarded", before, after))
    old, new = (", ".join(sorted(each.config.ignore_configs)) for each in (base, head))
    if old != new:
        yield OwnChange("gate", "changed", SettingChanged("ignoreConfigs", old, new))


def _gate_settings(options: SuiteOptions) -> dict[str, object]:
    return {
        "gate": options.gate,
        "samples": options.samples,
        "maxSamples": options.max_samples,
        "variations": None if options.variations is None else str(options.variations).lower(),
        "watch": ", ".join(options.watch),
    }


def _described(metrics: Metrics | None) -> dict[str, str]:
    if metrics is None:
        return {}
    described: dict[str, str] = {name: _bounds(each) for name, each in metrics.targets.items()}
    if target := metrics.targets.get("format"):
        words = f"at most {metrics.max_words} words" if metrics.max_words else None
        parts = (metrics.style, words, None if target.gates else "report")
        described["format"] = ", ".join(filter(None, parts))
    return described


def _bounds(target: Target) -> str:
    bounds = [f"{bound:g}" for bound in (target.low, target.high) if bound is not None]
    return "-".join(bounds) or "report"
