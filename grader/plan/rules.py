"""What a pull request changes about its own test, and the rules that keep it from relaxing it."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from pydantic.alias_generators import to_camel

from grader.config.options import DECIDERS, Config, SuiteOptions
from grader.config.suites import Declared
from grader.core.facts import Fixture
from grader.core.results import (
    BLOCKING_ROLES,
    Case,
    ChangeAction,
    ChangeSubject,
    Check,
    SuiteChange,
    checks_of,
    grounded_checks,
)
from grader.core.settings import Metrics, Sampling, Target
from grader.core.text import listed
from grader.plan.side import Side, suite_change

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
    given = {k: v for k, v in vars(options).items() if k in vars(_USUAL) and v is not None}
    return Sampling.model_validate(given).replace(
        gate=gate,
        samples=samples,
        max_samples=max(samples, most),
        shape=options.shape or "block",
        figures=options.figures or "block",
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
        yield suite_change("changed", message)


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
        {
            "unguarded": config.unguarded,
            "untested": config.untested,
            "ignoreConfigs": ", ".join(sorted(config.ignore_configs)),
        }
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


FixturePair = tuple[Fixture | None, Fixture | None]  # one fixture at base and at head


def pair_fixtures(
    base: Sequence[Fixture], head: Sequence[Fixture], renames: Mapping[str, str]
) -> list[FixturePair]:
    """Pairs head's fixtures with their base forms, and then lists those that only base has."""
    head_ids = {fixture.id for fixture in head}
    by_id = {fixture.id: fixture for fixture in base}
    gone = {fixture.id: fixture for fixture in base if fixture.id not in head_ids}
    by_text = {fixture.text: fixture.id for fixture in gone.values()}
    by_path = {fixture.path: fixture.id for fixture in gone.values()}

    def earlier(fixture: Fixture) -> Fixture | None:
        former_id = by_text.get(fixture.text) or by_path.get(renames.get(fixture.path, ""), "")
        return by_id.get(fixture.id) or gone.pop(former_id, None)

    pairs: list[FixturePair] = [(earlier(fixture), fixture) for fixture in head]
    return pairs + [(fixture, None) for fixture in gone.values()]


def cases_of(
    pairs: Sequence[FixturePair], metrics: Metrics, *, removed_facts: bool, removed_key_facts: bool
) -> list[Case]:
    """Makes a case of each of head's documents, and of base's where head edits it or drops facts.

    A removed key fact blocks nothing itself, and is graded only for a coverage that gates.
    """
    coverage = metrics.targets.get("coverage")
    gates = coverage.gates if coverage else not any(old and old.must_keep for old, _ in pairs)
    counts_keys = removed_key_facts and gates
    base_vars = next((old.vars for old, _ in pairs if old), {})
    head_vars = next((new.vars for _, new in pairs if new), {})
    current, former = [], []
    for old, new in pairs:
        added, removed = _differences(old, new)
        if old and not new:
            removed += [
                check for check in grounded_checks(old, metrics) if check.role == "forbidden"
            ]
        graded = (
            check for check in removed if removed_facts and (counts_keys or check.role != "key")
        )
        removed = [_marked(check, "removed") for check in graded]
        same_document = old and new and (old.text, old.vars) == (new.text, new.vars)
        if new:
            checks = [
                _marked(check, "added") if check in added else check for check in checks_of(new)
            ]
            checks += [*grounded_checks(new, metrics), *(removed if same_document else [])]
            # Base's form of the document chooses its facts, so that head has no say in them.
            teacher = old if old and same_document else new
            learns = teacher if new.learns or teacher.learns else None
            spare = old.vars if old else base_vars
            current.append(Case(new, tuple(checks), spare_vars=spare, learns_from=learns))
        if old and new and removed_facts and _is_rewritten(old, new):
            shared = (*checks_of(old), *grounded_checks(old, metrics))
            removed += [
                check for check in shared if check.role in BLOCKING_ROLES and check not in removed
            ]
        if old and (removed or (old.learns and removed_facts)) and not same_document:
            name = f"{old.id} (base)" if new and new.id == old.id else old.id
            fixture = dataclasses.replace(old, id=name)
            spare, learns = new.vars if new else head_vars, old if old.learns else None
            former.append(Case(fixture, tuple(removed), True, spare, learns))
    return current + former


def _is_rewritten(old: Fixture, new: Fixture) -> bool:
    """Tells whether the model is given other words, with which a loss may not show."""
    shared = old.vars.keys() & new.vars.keys()
    return old.text != new.text or any(old.vars[name] != new.vars[name] for name in shared)


def fixture_changes(pairs: Sequence[FixturePair]) -> Iterator[SuiteChange]:
    """Yields each change once, although a suite's fact changes in all of its documents."""
    told: set[tuple[Check, ChangeAction]] = set()
    for old, new in pairs:
        if old and new:
            yield from _edits(old, new)
            added, removed = _differences(old, new)
            lists: dict[ChangeAction, list[Check]] = {"removed": removed, "added": added}
            for action, check in ((verb, check) for verb in lists for check in lists[verb]):
                if not (check.fact and check.fact.config_path):
                    yield _fact_change(new.id, action, check)
                elif (check, action) not in told:
                    told.add((check, action))
                    yield _fact_change("the whole suite", action, check)
        elif fixture := old or new:
            action = "removed" if old else "added"
            labels = ", ".join(check.label for check in checks_of(fixture))
            message = f"Fixture {fixture.id} is {action}, with its facts: {labels}."
            if fixture.learns and not labels:
                message = f"Document {fixture.id} is {action}."
            yield SuiteChange(subject="fixture", action=action, message=message)


def _fact_change(owner: str, action: ChangeAction, check: Check) -> SuiteChange:
    details: list[str] = [check.role] if check.role != "must-keep" else []
    if check.fact and check.fact.min_rate is not None:
        details.append(f"minRate {check.fact.min_rate:g}")
    if check.fact and not check.fact.negation and check.role != "forbidden":
        details.append("negation off")
    definition = check.sought() + (f" ({', '.join(details)})" if details else "")
    message = f"Fact {check.label} of {owner} is {action}: {definition}"
    return SuiteChange(subject="fact", action=action, message=message)


def _edits(old: Fixture, new: Fixture) -> Iterator[SuiteChange]:
    parts = {
        "document": (old.text, new.text),
        "vars": (old.vars, new.vars),
        "language": (old.language, new.language),
        "summaryLanguage": (old.summary_language, new.summary_language),
        "referenceSummary": (old.reference_summary, new.reference_summary),
    }
    edited = [name for name, (before, after) in parts.items() if before != after]
    if old.id != new.id:
        edited.append(f"name (it was {old.id})")
    if edited:
        message = f"Fixture {new.id} has changed its {' and '.join(edited)}."
        yield SuiteChange(subject="fixture", action="changed", message=message)


def _differences(old: Fixture | None, new: Fixture | None) -> tuple[list[Check], list[Check]]:
    """Gives the checks that are added and those that are removed. A changed one is both."""
    before, after = (list(checks_of(fixture)) if fixture else [] for fixture in (old, new))
    kept = set(before) & set(after)
    return [check for check in after if check not in kept], [
        check for check in before if check not in kept
    ]


def _marked(check: Check, change: Literal["added", "removed"]) -> Check:
    return dataclasses.replace(check, change=change)
