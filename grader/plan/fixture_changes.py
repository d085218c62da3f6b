"""What a pull request does to its own fixtures, and the cases that keep it honest."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from grader.core.cases import Case, Check, checks_of, grounded_checks
from grader.core.facts import Fixture
from grader.core.options import Metrics
from grader.core.results import BLOCKING_ROLES, ChangeAction, SuiteChange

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
            current.append(Case(new, tuple(checks), spare_vars=old.vars if old else base_vars))
        if old and new and removed_facts and _is_rewritten(old, new):
            shared = (*checks_of(old), *grounded_checks(old, metrics))
            removed += [
                check for check in shared if check.role in BLOCKING_ROLES and check not in removed
            ]
        if old and removed and not same_document:
            name = f"{old.id} (base)" if new and new.id == old.id else old.id
            fixture = dataclasses.replace(old, id=name)
            former.append(Case(fixture, tuple(removed), True, new.vars if new else head_vars))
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
