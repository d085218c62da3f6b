"""The gate step: one suite's decision, from its rows, their sum and its blind spots."""

from collections.abc import Collection, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

from grader.core.facts import Verdict
from grader.core.lists import grouped, unique
from grader.core.results import (
    BLOCKING_ROLES,
    Count,
    Document,
    Evidence,
    Failure,
    Outcome,
    Row,
    Sample,
    Suite,
)
from grader.core.settings import Sampling
from grader.core.text import counted, one_line, shorten, some
from grader.gate.metrics import Measures, figures_in_doubt
from grader.gate.rows import (
    Look,
    assess,
    comparable,
    count_row,
    counts_of,
    open_rows,
    samples_for_rows,
)
from grader.gate.statistics import Scores, decline_p_value, drop_p_value
from grader.gate.wording import DocumentRow, decline, row_failure, some_rows
from grader.matching.reading import sentence_around

# Each is shared among the suites of the plan, and the second also among a suite's labels.
_SUITE_LEVEL, _LABEL_LEVEL = 0.003, 0.004
# Where more labels than this fall, or the rest falls too at this level, the whole suite is the
# news. These choose how a failure is told, and never whether there is one.
_MOST_LABELS, _WIDER_LEVEL = 3, 0.01
_USUAL_SHAPE = 0.9
# With fewer samples than this, "never to always" happens by chance too often to set aside.
_SURE_IMPROVEMENT = 5
# The early test on the first samples. It leaves out rows that moved this far: they speak for
# themselves.
_WIDESPREAD_LEVEL, _LARGE_MOVE = 0.001, 0.6


class _Member(NamedTuple):
    document: str
    samples: tuple[Sequence[Sample], Sequence[Sample]]  # of base and of head
    position: int
    row: Row


def is_widespread(documents: Sequence[Document], sampling: Sampling) -> bool:
    """Tells whether the first samples alone show a loss across the suite. More cannot undo that."""
    if sampling.gate == "strict" or sampling.max_samples <= sampling.samples:
        return False
    scores, seen = [], set[str]()
    for document in documents:
        base, head = (
            [sample for sample in side if sample.index < sampling.samples]
            for side in comparable(document, sampling.variations)
        )
        positions = [
            position
            for position, row in enumerate(document.facts)
            if row.role in BLOCKING_ROLES
            and row.kind != "shape"
            and row.definition not in seen
            and round(abs(count_row(base, position).rate - count_row(head, position).rate), 9)
            < _LARGE_MOVE
        ]
        seen.update(row.definition for row in document.facts if row.definition)
        scores.append(Scores(_facts_kept(base, positions), _facts_kept(head, positions)))
    return decline_p_value(scores) <= _WIDESPREAD_LEVEL / max(1, sampling.suites)


def declines(
    documents: Sequence[Document], sampling: Sampling, proven: bool = False
) -> list[Failure]:
    """Tests the rows that did not fail by themselves, taken together.

    `proven` is a loss that has been shown already, and that no other failure tells.
    """
    members = list(_members(documents, sampling))
    suites = max(1, sampling.suites)
    labels = _shared_labels(members)
    level = _LABEL_LEVEL / max(1, len(labels)) / suites
    fallen = [label for label, group in labels.items() if _declined(group, level)]
    members = [member for member in members if member.row.kind != "shape"]
    rest = [member for member in members if member.row.label not in fallen]
    widely = _declined(rest, _WIDER_LEVEL if fallen else _SUITE_LEVEL / suites)
    if members and (widely or (proven and not fallen) or len(fallen) > _MOST_LABELS):
        return [_failure(members, None, fallen)]
    return [_failure(labels[label], label) for label in fallen]


def _failure(
    members: Sequence[_Member], label: str | None, clearest: Sequence[str] = ()
) -> Failure:
    rows = [DocumentRow(member.document, member.row) for member in members]
    return Failure(kind="aggregate", message=decline(rows, label, clearest), label=label)


def _members(documents: Sequence[Document], sampling: Sampling) -> Iterator[_Member]:
    """Yields the rows to test. Copies of a fixture share their summaries, and count once."""
    seen = set()
    for document in documents:
        samples = comparable(document, Look.at(document, sampling).varies)
        for position, row in enumerate(document.facts):
            if _takes_part(row) and not (row.definition and row.definition in seen):
                seen.add(row.definition)
                yield _Member(document.id, samples, position, row)


def _takes_part(row: Row) -> bool:
    """Leaves out a row that fails by itself, and a large gain that would hide losses."""
    if row.role not in BLOCKING_ROLES or row.blocking or row.base is None:
        return False
    return row.status != "improved" or row.head.samples < _SURE_IMPROVEMENT


def _shared_labels(members: Sequence[_Member]) -> dict[str, list[_Member]]:
    groups = grouped(members, lambda member: member.row.label)
    shared = (own for own in groups if own[0].document != own[-1].document and _is_fair(own))
    return dict(sorted((group[0].row.label, group) for group in shared))


def _is_fair(members: Sequence[_Member]) -> bool:
    """Leaves out a shape that base's first answers may have had by luck, which favours base."""
    row = members[0].row
    base = sum((member.row.base for member in members if member.row.base), Count())
    return not row.expected or (row.label != "fields" and base.rate >= _USUAL_SHAPE)


def _declined(members: Sequence[_Member], level: float) -> bool:
    # One row has had its own test, which allows for the number of rows.
    if sum(member.row.fall > 0 for member in members) < 2:
        return False
    by_document = grouped(members, lambda member: member.document)
    return decline_p_value(map(_scores, by_document)) <= level


def _scores(members: Sequence[_Member]) -> Scores:
    positions = [
        at for _, _, at, row in members if row.base and row.base.samples and row.head.samples
    ]
    return Scores(*(_facts_kept(side, positions) for side in members[0].samples))


def _facts_kept(samples: Sequence[Sample], positions: Sequence[int]) -> list[int]:
    """Counts the rows that each summary keeps, where all of them could be judged."""
    graded = ([s.verdicts[position].kept for position in positions] for s in samples if s.verdicts)
    return [outcomes.count(True) for outcomes in graded if None not in outcomes]


_QUOTED_CHARS = 160
# One claim that no summary makes may be a hard one. This many point to the judge.
_TELLING_CLAIMS = 3


def blind_suite(documents: Sequence[Document], rows: Sequence[Row]) -> Iterator[str]:
    """Yields the error of a suite that would pass whatever head did."""
    if any(document.errors for document in documents):
        return
    written = [sample for document in documents for sample in document.head_samples]
    if written and not any(map(_has_words, written)):
        if any(map(_has_text, documents)):
            yield "Every head summary is empty, so nothing was checked."
    elif _keeps_nothing(rows):
        yield _nothing_kept(documents, is_whole=True)
    elif written and all(map(has_no_facts, documents)):
        yield (
            "No fact is in both a document and most of its summaries, so no loss could have shown. "
            f"One answer is {_quote(written[0].text)}"
        )


def blind_spots(documents: Sequence[Document], rows: Sequence[Row]) -> Iterator[str]:
    """Yields warnings of the documents and claims that test nothing, in a suite that does."""
    if _keeps_nothing(rows):
        return
    if blind := [
        document for document in documents if not document.errors and _keeps_nothing(document.facts)
    ]:
        yield _nothing_kept(blind, is_whole=False)
    factless = [own.id for own in documents if has_no_facts(own) and not own.errors]
    if 0 < len(factless) < len(documents):
        yield f"Most summaries of {some(factless)} share no fact, so no loss could show there."
    texts = {sample.text for document in documents for sample in _samples(document)}
    only_forbids = {row.role for row in rows if row.kind != "shape"} == {"forbidden"}
    if documents[1:] and only_forbids and len(texts) == 1 and (answer := texts.pop().strip()):
        yield (
            f"Every document gets the answer {_quote(answer)}. If that is a refusal or a proxy's "
            "error text, nothing was checked; a fact under `mustKeep` would tell."
        )
    claims = [row for row in rows if row.kind == "claim"]
    wanted = sum(row.role == "must-keep" for row in claims)
    if wanted >= _TELLING_CLAIMS and _keeps_nothing(claims):
        yield (
            "The judge finds no claim in any summary, so the loss of one could not show. Check it "
            f"with `mustkeep calibrate`. One reason is {_quote(_judges_reason(documents))}"
        )


def is_blank(document: Document) -> bool:
    """Tells whether head writes nothing where words are needed, or where base has some."""
    written = [sample for sample in document.head_samples if sample.error is None]
    if not written or any(map(_has_words, written)):
        return False
    base_wrote = any(map(_has_words, document.base_samples or []))
    return document.has_must_keep or (base_wrote and _has_text(document))


def has_no_facts(document: Document) -> bool:
    """Tells whether it is one of `documents` for which no fact could be chosen."""
    return document.learns and not any(row.role in ("must-keep", "key") for row in document.facts)


def _has_words(sample: Sample) -> bool:
    """Compression is measured on the part of a reply that readers see."""
    return bool(sample.text.strip()) and sample.metrics.get("compression") != 0


def _has_text(document: Document) -> bool:
    """An empty document, to which no words are the right answer, has no compression."""
    return any("compression" in sample.metrics for sample in document.head_samples)


def _keeps_nothing(rows: Sequence[Row]) -> bool:
    facts = [row for row in rows if row.role in ("must-keep", "key")]
    if any(row.head.kept or (row.base and row.base.kept) for row in facts):
        return False
    if any(row.blocking or row.status == "error" for row in facts):  # which is said already
        return False
    wanted = (row for row in facts if row.role == "must-keep" and row.change != "removed")
    return any(row.base and row.min_rate != 0 for row in wanted)


def _nothing_kept(documents: Sequence[Document], is_whole: bool) -> str:
    samples = [sample for document in documents for sample in _samples(document)]
    facts = [row for document in documents for row in document.facts if row.role == "must-keep"]
    if 2 * sum(sample.truncated for sample in samples) > len(samples):
        cause = "The token limit cuts the summaries off; raise maxTokens."
    elif documents[1:] and len({sample.text for sample in samples}) == 1:
        cause = "Every document gets the same answer, likely a refusal or a proxy's error text."
    elif all(row.kind == "claim" for row in facts):
        cause = (
            f"All are claims, so the judge may be at fault: {_quote(_judges_reason(documents))}."
        )
    else:
        cause = (
            "Likely the answers are refusals or a proxy's error text, the document is cut before "
            "the model reads it, or the facts do not fit it."
        )
    finding = "No fact is kept in any summary, so no loss could have shown."
    if not is_whole:
        names = some(document.id for document in documents)
        finding = f"No fact of {names} is kept, so no loss could show there."
    return f"{finding} {cause} One answer is {_quote(samples[-1].text)}"


def _quote(text: str) -> str:
    return f"“{shorten(one_line(text), _QUOTED_CHARS)}”"


def _judges_reason(documents: Sequence[Document]) -> str:
    return next(
        sample.verdicts[position].reason
        for document in documents
        for position, row in enumerate(document.facts)
        if row.kind == "claim" and row.role == "must-keep"
        for sample in _samples(document)
    )


def _samples(document: Document) -> list[Sample]:
    return [sample for sample in document.samples if not sample.error]


# A passing drop this unlikely is worth a warning, where `maxSamples` is too small to show one.
_SUSPICIOUS = 0.05
# The rate to which `maxSamples` should be able to show a fall from "always".
_UNSTABLE_RATE = 0.6


def samples_wanted(
    document: Document, sampling: Sampling, widespread: bool = False, asked: Collection[str] = ()
) -> int:
    """Gives the samples that each side should have. A settled document has them already."""
    wanted = samples_for_rows(document, sampling, widespread, asked)
    if figures_in_doubt(document, sampling):
        return max(wanted, Look.at(document, sampling).next_size)
    return wanted


def decide(suite: Suite, whole: bool = True) -> Suite:
    """Gives the suite with its results, or with its rows' alone where it is not `whole`."""
    sampling = suite.sampling
    widespread = is_widespread(suite.documents, sampling)
    measures = Measures(suite)
    documents, failures = [], []
    for document in suite.documents:
        rows = list(_rows(document, sampling, widespread))
        failures += [failure for _, failure in rows if failure]
        documents.append(
            document.replace(
                facts=[row for row, _ in rows],
                metrics=measures.of_documents[document.id],
                errors=unique(_causes(document)),
            )
        )

    suite = suite.replace(documents=documents)
    errors = [*_errors(documents, sampling), *measures.errors]
    if whole:
        if sampling.gate == "regression" and not sampling.drift:
            failures += declines(documents, sampling, proven=widespread and not failures)
        failures += measures.failures
        errors += blind_suite(documents, suite.rows)
        too_few = _too_few_allowed(documents, sampling)
        suite = suite.with_warnings(
            *too_few, *blind_spots(documents, suite.rows), *measures.warnings
        )
        documents = _without_kept_shapes(documents, failures)
    verdict: Outcome = "pass" if documents else "skipped"
    if failures or errors or any(document.errors for document in documents):
        verdict = "fail" if failures else "error"
    return suite.replace(
        verdict=verdict,
        documents=documents,
        failures=failures,
        metrics=measures.of_suite,
        errors=errors,
    )


def only_rows(suite: Suite, labels: Collection[str]) -> Suite:
    """Keeps the rows with these labels, or all where there is none, for a partial run."""
    documents = [
        _only(own, [not labels or row.label in labels for row in own.facts])
        for own in suite.documents
    ]
    decided = decide(suite.replace(documents=documents), whole=False)
    return decided.replace(metrics=[], documents=_without_kept_shapes(decided.documents, ()))


def one_row_a_fact(suite: Suite) -> Suite:
    """Of a fact that the pull request redefines, keeps the row that fares worse."""
    documents, failures = [], suite.failures
    for document in suite.documents:
        added = {(row.label, row.role): row for row in document.facts if row.change == "added"}
        hidden = []
        for old in document.facts:
            if old.change == "removed" and (new := added.get((old.label, old.role))):
                # Base's definition decides, so that a pull request cannot weaken its own test.
                hidden.append(new if old.blocking or _trouble(old) > _trouble(new) else old)
                twin = (document.id, old.label, "fact") if old.blocking else ()
                failures = [one for one in failures if (one.document, one.label, one.kind) != twin]
        documents.append(_only(document, [row not in hidden for row in document.facts]))
    return suite.replace(documents=documents, failures=failures)


def _trouble(row: Row) -> tuple[bool, bool, float]:
    return row.blocking, row.status == "error", row.fall


def _without_kept_shapes(
    documents: Sequence[Document], failures: Sequence[Failure]
) -> list[Document]:
    """Keeps a shape's row only where head does worse: by itself, or with other documents."""
    fallen = {failure.label for failure in failures if failure.kind == "aggregate"}

    def is_news(row: Row) -> bool:
        is_worse = row.has_dropped or row.unsettled
        return row.kind != "shape" or is_worse or (row.fall > 0 and row.label in fallen)

    return [_only(document, [*map(is_news, document.facts)]) for document in documents]


def _only(document: Document, wanted: Sequence[bool]) -> Document:
    """Keeps the rows that are wanted, with their verdicts."""
    if all(wanted):
        return document

    def side(samples: Sequence[Sample]) -> list[Sample]:
        return [own.replace(verdicts=[*compress(own.verdicts, wanted)]) for own in samples]

    return document.replace(
        facts=[*compress(document.facts, wanted)],
        base_samples=document.base_samples and side(document.base_samples),
        head_samples=side(document.head_samples),
    )


def _rows(
    document: Document, sampling: Sampling, widespread: bool
) -> Iterator[tuple[Row, Failure | None]]:
    look = Look.at(document, sampling)
    counted = list(counts_of(document, look))
    is_open = open_rows(document, counted, look, widespread)
    for position, counts in enumerate(counted):
        finding = assess(counts, look)
        fault = None if sampling.gate == "report" else finding.fault
        in_doubt = finding.fault is None and is_open[position]
        row = document.facts[position].replace(
            base=counts.base or counts.record,
            head=counts.head,
            status=finding.status,
            blocking=fault is not None,
            unconfirmed=finding.unconfirmed and finding.status != "error",
            unsettled=in_doubt and look.drawn >= look.first,
            p_value=finding.p_value,
            evidence=_evidence(document, position),
        )
        failure = fault and Failure(
            kind="removed" if counts.removed else "fact",
            message=row_failure(document.id, row, fault),
            document=document.id,
            label=row.label,
        )
        yield row, failure


def _evidence(document: Document, position: int) -> Evidence | None:
    """Picks what the summaries said, for a row that head does not always keep."""

    def graded(samples: Sequence[Sample]) -> list[tuple[Sample, Verdict]]:
        return [(sample, sample.verdicts[position]) for sample in samples if sample.error is None]

    row = document.facts[position]
    base, head = map(graded, document.sides)
    misses = [miss for miss in head if miss[1].kept is False]
    if not misses:
        unjudged = (verdict for _, verdict in (*head, *base) if verdict.kept is None)
        return next((Evidence(reason=verdict.reason) for verdict in unjudged), None)
    sample, verdict = max(misses, key=lambda miss: bool(miss[1].evidence))
    keeping = (
        sentence_around(kept_in.text, kept.span) if kept.span else kept.evidence
        for kept_in, kept in base
        if kept.kept and row.role in ("must-keep", "key")
    )
    invented = [claim.text for miss, _ in misses for claim in miss.invented]
    return Evidence(
        base=next(keeping, None),
        head=sample.text,
        reason=verdict.reason,
        near_miss=verdict.evidence or None,
        invented=unique(invented) if row.kind == "grounded" else [],
    )


def _causes(document: Document) -> Iterator[str]:
    """Yields the reasons why summaries or verdicts are missing."""
    samples = document.samples
    yield from filter(None, [document.unchosen])
    yield from (sample.error for sample in samples if sample.error)
    for sample in samples:
        for row, verdict in zip(document.facts, sample.verdicts, strict=False):
            if verdict.kept is None and not verdict.stopped:
                yield f"{row.label}: {verdict.reason}"
    yield from (error for sample in samples for error in sample.metric_errors)
    if is_blank(document):  # blank on both sides is no drop, and must not pass for that
        yield "every head summary is empty; a reasoning model may need more maxTokens"


def _placed(documents: Sequence[Document]) -> list[DocumentRow]:
    return [DocumentRow(document.id, row) for document in documents for row in document.facts]


def _errors(documents: Sequence[Document], sampling: Sampling) -> Iterator[str]:
    if undrawn := [
        document.id
        for document in documents
        if Look.at(document, sampling).drawn < sampling.samples
    ]:
        yield (
            f"The gate could not judge {some(undrawn)}: the run ended before it had "
            f"{counted(sampling.samples, 'sample')} of each prompt."
        )
    if unjudged := [document.id for document in documents if _has_unjudged(document)]:
        yield f"The gate could not judge every summary of {some(unjudged)}."
    if unsettled := [placed for placed in _placed(documents) if placed.row.unsettled]:
        yield (
            f"The gate could not settle {some_rows(unsettled)}: the run ended before there were "
            "enough samples. Run it again, with a larger budget if that was spent."
        )


def _has_unjudged(document: Document) -> bool:
    return any(sample.error is not None for sample in document.samples) or any(
        row.head.errors or (row.base and row.base.errors) for row in document.facts
    )


def _too_few_allowed(documents: Sequence[Document], sampling: Sampling) -> Iterator[str]:
    look = Look.at(Document(id=""), sampling)
    always, unstable = (Count(int(rate * look.most), look.most) for rate in (1, _UNSTABLE_RATE))
    if look.strict or drop_p_value(always, unstable) <= look.drop_level(always):
        return
    suspects = [
        DocumentRow(document, row)
        for document, row in _placed(documents)
        if row.role in BLOCKING_ROLES
        and row.status in ("flaky", "missing")
        and not (row.blocking or row.unsettled)
        and row.p_value is not None
        and row.p_value <= _SUSPICIOUS
    ]
    if suspects:
        yield (
            f"The gate could not tell a drop from chance for {some_rows(suspects)}, as "
            f"maxSamples is only {look.most}. Raise it to see drops of this size."
        )
