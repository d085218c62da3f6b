"""The history as text, for `mustkeep history`."""

from collections.abc import Iterator, Mapping, Sequence

from grader.core.text import for_log
from grader.history.records import HistoryPoint, Key

_BAR_CELLS = 10


def render_history(series: Mapping[Key, list[HistoryPoint]], *, every_fact: bool) -> str:
    """Unless `every_fact` is set, the facts that were kept in every record share one line."""
    steady = {key for key, points in series.items() if not every_fact and _always_kept(points)}
    blocks = ["\n".join(_block(key, series[key])) for key in series if key not in steady]
    if steady:
        names = ", ".join(f"{key.document} / {key.label}" for key in series if key in steady)
        blocks.append(f"Kept in every recorded sample: {names}")
    return for_log("\n\n".join(blocks))


def _always_kept(points: Sequence[HistoryPoint]) -> bool:
    return all(point.fact.kept == point.fact.samples and not point.broken for point in points)


def _block(key: Key, points: Sequence[HistoryPoint]) -> Iterator[str]:
    yield f"{key.suite}: {key.document} / {key.label}"
    for point in points:
        if point.broken:
            yield f"  ---- {point.broken}; rates are not compared across this line ----"
        count, day = point.fact.count, point.record.date.date()
        filled = round(count.rate * _BAR_CELLS)
        bar = "#" * filled + "." * (_BAR_CELLS - filled)
        model = ", ".join(point.record.snapshots) or point.record.model
        mark = "  <- fell" if point.fell else ""
        yield f"  {day}  {_commit(point):8}  {count!s:>7}  {bar} {count.rate:4.0%}  {model}{mark}"
    for before, point in zip([None, *points], points, strict=False):
        if point.fell:
            yield f"  {key.label} fell at {_commit(point)}{_cause(before, point)}."


def _commit(point: HistoryPoint) -> str:
    return point.record.commit[:7] + ("+" if point.record.uncommitted else "")


def _cause(before: HistoryPoint | None, point: HistoryPoint) -> str:
    if before is None:
        return f", to {point.fact.count}"
    rates = f", from {before.fact.count} to {point.fact.count}"
    if before.fact.sent != point.fact.sent:
        return f"{rates}, when the prompt or its parameters changed"
    if before.ran_other_code(point.record.prompt_hash):
        return f"{rates}, at another revision of the code"
    if before.record.snapshots != point.record.snapshots:
        return f"{rates}, when the provider updated the model"
    return f"{rates}, with no change to the prompt"
