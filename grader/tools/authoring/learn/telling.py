"""What `learn` says before it asks a model, and afterwards."""

from collections.abc import Iterator, Sequence

from grader.core.english import counted, listed
from grader.core.escaping import one_line
from grader.core.results import Estimate
from grader.report.sentences.background import money
from grader.tools.authoring.learn.candidates import MOST_CLAIMS, Contender
from grader.tools.authoring.learn.documents import Harvest
from grader.tools.authoring.learn.lessons import Lesson
from grader.tools.authoring.learn.privacy import private_details
from grader.tools.authoring.learn.rehearsal import Rehearsal
from grader.tools.authoring.learn.suites import Classroom

_MOST_LINES = 20


def about_documents(harvest: Harvest) -> Iterator[str]:
    yield from _section("Passed over:", list(map(str, harvest.unread)))
    if harvest.duplicates:
        yield f"Left out {counted(harvest.duplicates, 'duplicate')}."
    if harvest.known:
        yield f"{counted(harvest.known, 'document has', 'documents have')} a fixture already."
    if not harvest.documents:
        return
    choice = f", chosen from {harvest.offered:,} to differ" if harvest.is_limited else ""
    yield f"Learning from {counted(len(harvest.documents), 'document')}{choice}."
    for document in harvest.documents:
        yield from (f"Warning: {one_line(warning)}" for warning in document.warnings)
    yield "They will be committed with the fixtures, so check that text from logs may be shared."
    private = [(each.name, private_details(each.text)) for each in harvest.documents]
    lines = [f"{name}: {listed(kinds)}" for name, kinds in private if kinds]
    yield from _section("These seem to hold private details:", lines, most=len(lines))


def about_cost(cost: Estimate, room: Classroom) -> Iterator[str]:
    parts = [counted(cost.summaries, "summary", "summaries")]
    if tokens := cost.input_tokens + cost.output_tokens:
        parts.append(f"about {tokens:,} tokens")
        parts += [money(cost.cost)] if cost.cost is not None else []
    cached = f"; {cost.cached_calls:,} more are cached" if cost.cached_calls else ""
    yield f"Cost: {', '.join(parts)}{cached}."
    if room.judge:
        yield f"{room.judge} also checks up to {MOST_CLAIMS} claims in each summary, a call each."


def about_lessons(lessons: Sequence[Lesson], room: Classroom) -> Iterator[str]:
    brittle = [
        f"{lesson.document.name}: {_named(contender)}, kept in {count}"
        + ", but just before the token limit" * (count.rate == 1)
        for lesson in lessons
        for contender, count in lesson.brittle
    ]
    yield from _section("Left out as brittle, since an idle edit might lose them:", brittle)
    dropped = [f"{each.document.name}: {_named(fact)}" for each in lessons for fact in each.dropped]
    yield from _section("Today's prompt already drops these weighty facts:", dropped)
    barren = [each.document.name for each in lessons if not (each.draft.must_keep or each.error)]
    hint = "" if room.judge else " (a `judge` would add claims)"
    yield from _section(f"No fixture, since no fact was kept every time{hint}:", barren)


def about_rehearsals(rehearsals: Sequence[Rehearsal]) -> Iterator[str]:
    for each in rehearsals:
        subject = "The first run" + f" of {each.suite}" * (len(rehearsals) > 1)
        missed = [f"{name}: {label} passes in {count}" for name, label, count in each.missed]
        heading = f"{subject} may fail on the config's own facts and metrics:"
        yield from _section(heading, [*each.totals, *missed])
        if each.untried:
            yield f"{subject} may fail on what was not tried here: {listed(each.untried, most=10)}."


def about_next_steps(lessons: Sequence[Lesson], room: Classroom) -> Iterator[str]:
    if any(lesson.draft.must_keep for lesson in lessons):
        example = " the example fixture and" * any(each.id == "example" for each in room.fixtures)
        yield f"Next: delete{example} the facts that do not matter, try mustkeep run, and commit."


def _named(contender: Contender) -> str:
    label, fact = contender.proposal.labels[0], contender.fact
    is_plain = fact.kind == "regex" or label == fact.sought()
    return label if is_plain else f"{label} ({fact.sought()})"


def _section(heading: str, lines: Sequence[str], most: int = _MOST_LINES) -> Iterator[str]:
    if lines:
        yield heading
        yield from (f"  {one_line(line)}" for line in lines[:most])
    if len(lines) > most:
        yield f"  and {len(lines) - most:,} more"
