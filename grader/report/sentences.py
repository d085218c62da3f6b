"""What a report says first: its headline, its causes and what went untested."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, mode
from typing import Literal, NamedTuple, get_args

from grader.core.facts import SHAPES
from grader.core.lists import grouped, unique
from grader.core.results import (
    Count,
    Document,
    ModelInfo,
    Place,
    Report,
    Row,
    Sample,
    Suite,
    Untested,
)
from grader.core.text import counted, for_log, listed, some
from grader.gate.statistics import compare_counts
from grader.grade.metrics import LONG_WORDS
from grader.report.rows import (
    Concern,
    ShownRow,
    code_name,
    has_errors,
    plain_name,
    run_suites,
    shown_rows,
    suite_prefix,
    touched_suites,
    unquoted,
)


def cost_of_1000(model: ModelInfo | None, documents: Iterable[Sequence[Sample]]) -> float | None:
    """Prices 1,000 summaries of documents like these, each asked for by itself.

    Gives None without a price, or where the tokens of some document are not known.
    """
    if model is None or (price := model.price) is None:
        return None
    costs = [
        [
            sample.input_tokens * price.input + sample.output_tokens * price.output
            for sample in samples
            if sample.input_tokens and not sample.variation
        ]
        for samples in documents
    ]
    return round(fmean(map(fmean, costs)) / 1000, 6) if costs and all(costs) else None


def finding(report: Report) -> str:
    """Names the most pressing of the edits that went untested, for the headline."""
    if report.untested_blocks or not report.unguarded_blocks:
        if configs := some(map(code_name, report.untested_configs)):
            return f"the edit reaches {configs}, which this run leaves out"
        if places := unique(code_name(f"{at.path}:{at.line}") for at in report.untested):
            changes = f"{len(places):,} changes, such as" if places[1:] else "the change at"
            return f"{changes} {places[0]}"
    if report.unguarded:
        return f"no suite reads {counted(len(report.unguarded), 'edit')} to a prompt"
    if report.unsearched:
        return f"{counted(len(report.unsearched), 'changed file')} went unsearched for prompts"
    return ""


def _lines(places: Iterable[Place | Untested]) -> Iterator[str]:
    """Names each file once, with its lines."""
    for group in grouped(places, lambda place: place.path):
        numbers = dict.fromkeys(str(place.line) for place in group)
        noun = "lines" if len(numbers) > 1 else "line"
        yield f"{code_name(group[0].path)}, {noun} {listed(numbers, most=10)}"


def untested_lines(report: Report) -> Iterator[str]:
    """Gives each reason once, with the lines to which it applies."""
    for group in grouped(report.untested, lambda change: change.reason):
        suites = some(plain_name(change.suite) for change in group if change.suite)
        whose = f" ({suites})" if suites and report.suites[1:] else ""
        yield f"{group[0].reason} In {'; '.join(_lines(group))}{whose}."


def unguarded_lines(report: Report) -> Iterator[str]:
    """Names each edit to a prompt that no suite reads."""
    if names := some(map(code_name, report.unsearched)):
        yield f"The change is too large to search whole. Not searched: {names}."
    yield from (f"{lines}: no suite reads this." for lines in _lines(report.unguarded))


def prompt_notes(suite: Suite) -> Iterator[str]:
    """Says where the test may differ from the application."""
    if suite.document_var_guessed and suite.state != "unchanged":
        yield (
            f"The document went into `{suite.document_var}`, the only variable without a value. "
            "If that is right, name it as `documentVar`; if not, give it a value under `vars`."
        )


Tone = Literal["fail", "error", "accepted", "warn", "pass", "neutral"]  # worst first

ICONS = {"fail": "❌", "error": "❓", "accepted": "☑️", "warn": "⚠️", "pass": "✅", "neutral": "➖"}


class Headline(NamedTuple):
    tone: Tone
    text: str


def headline(report: Report) -> str:
    """Gives the report's headline as plain text."""
    return for_log(unquoted(report_headline(report).text))


def verdict_word(report: Report) -> str:
    if (report.estimate or report.shard) and not report.exit_code:
        return "NO VERDICT"
    return ("PARTIAL " if report.partial else "") + report.verdict.upper()


def report_headline(report: Report) -> Headline:
    tone, text = _result(report)
    if report.estimate:
        return Headline(tone, text)
    if change := _language_change(report):
        tone, text = _worst(tone, "warn"), f"{text}; {change}"
    if not report.shard and (unseen := finding(report)):
        text = (
            f"Not tested: {unseen}"
            if is_untested_first(report)
            else f"{text}. Not tested: {unseen}"
        )
        doubt: Tone = "error" if report.untested_blocks else "warn"
        tone = _worst(tone, "fail" if report.unguarded_blocks else doubt)
    if partial := report.partial:
        chosen = " in ".join(
            code_name(names[0]) if len(names) == 1 else counted(len(names), noun)
            for names, noun in ((partial.facts, "fact"), (partial.documents, "document"))
            if names
        )
        tone, text = "neutral" if tone == "pass" else tone, f"Partial run, of {chosen} only: {text}"
    if report.accepted and tone in ("fail", "error"):
        return Headline("accepted", f"{acceptance(report)}: {text}")
    return Headline(tone, text)


def _worst(*tones: Tone) -> Tone:
    return min(tones, key=get_args(Tone).index)


def is_untested_first(report: Report) -> bool:
    """Tells whether untested edits take the headline: they alone block, or there is no result."""
    if report.estimate or report.shard or not finding(report):
        return False
    tone = _result(report).tone
    blocks = report.untested_blocks or report.unguarded_blocks
    return tone == "neutral" or (blocks and tone in ("pass", "warn"))


def suite_headlines(report: Report) -> list[tuple[str, Headline]]:
    """Gives each touched suite's id and headline, unless the report's own headline says it all."""
    suites = touched_suites(report)
    if len(suites) == 1 and not is_untested_first(report):
        return []
    return [(suite.id, suite_headline(report, suite)) for suite in suites]


def acceptance(report: Report) -> str:
    by = report.accepted and report.accepted.by
    return f"Accepted by {code_name(by)}" if by else "Accepted with `--accept`"


def suite_headline(report: Report, suite: Suite) -> Headline:
    name = code_name(suite.title or suite.prompt)
    if suite.state == "unchanged":
        return Headline("neutral", f"{name} is unchanged")
    if suite.state == "deleted":
        return Headline("neutral", f"{name} was deleted, so there is nothing to test")
    if report.estimate or report.shard or (report.missing_key and not suite.failures):
        return Headline("neutral", f"{name} has no verdict yet")
    has_counts = any(row.base for row in suite.rows)
    if suite.state == "new" and report.base and not has_counts:
        name += " (no base to compare with)"
    return _outcome(report, name, [suite])


def _result(report: Report) -> Headline:
    # Part of a run can go wrong, but it cannot pass.
    tone = report.verdict if report.verdict in ("fail", "error") else "neutral"
    if estimate := report.estimate:
        requests = estimate.requests or estimate.summaries
        calls = counted(requests + estimate.judge_calls, "model call")
        return Headline(tone, f"Dry run: {calls} planned, nothing was evaluated")
    if report.missing_key and not report.regressions:
        return Headline(
            "error" if tone == "error" or report.accepted else "warn",
            "Nothing was evaluated: there is no API key",
        )
    if report.shard:
        part = f"Shard {report.shard.number} of {report.shard.total} is a partial report"
        return Headline(tone, f"{part}: `mustkeep merge` gives the verdict")
    result = _across_suites(report)
    has_stopped = report.errors or (report.verdict == "error" and not report.untested_blocks)
    if result.tone not in ("fail", "error") and has_stopped:
        return Headline("error", "Could not tell: the run stopped on an error")
    return result


def _across_suites(report: Report) -> Headline:
    suites = run_suites(report) or touched_suites(report)
    if not suites:
        return Headline("neutral", "Nothing to test: the edit reaches no suite")
    results = [suite_headline(report, suite) for suite in suites]
    if len(suites) == 1:
        return results[0]
    tone = _worst(*(result.tone for result in results))
    if tone == "neutral":
        return Headline(tone, f"{len(suites)} prompts were deleted, so there is nothing to test")
    worst = [suite for suite, result in zip(suites, results, strict=True) if result.tone == tone]
    subject = ("this " if tone == "error" else "This ") + ("change" if report.base else "revision")
    result = _outcome(report, subject, worst) if worst[1:] else suite_headline(report, worst[0])
    share = "" if len(worst) == len(suites) else f"{len(worst)} of "
    return Headline(tone, f"{result.text} ({share}{len(suites)} suites)")


def _outcome(report: Report, subject: str, suites: list[Suite]) -> Headline:
    entries = shown_rows(report, suites)
    blocking = [entry for entry in entries if entry.concern == Concern.BLOCKS]
    unseen = [*_unseen_findings(suites)]
    if any(suite.failures or suite.verdict == "fail" for suite in suites):
        findings = [*_row_findings(blocking, entries), *_suite_findings(suites), *unseen]
        return Headline("fail", f"{subject} {listed(findings) or 'fails its gate'}")
    rows = [entry.row for entry in entries]
    if any(map(has_errors, suites)):
        sides = [entry.document.sides for entry in entries]
        is_silent = any(map(any, sides)) and all(own.error for _, head in sides for own in head)
        why = "head got no summary" if is_silent else _why_undecided(rows)
        why += f"; it {listed(unseen)}" if unseen else ""
        return Headline("error", f"Could not tell whether {subject} keeps its facts: {why}")
    warning = [entry for entry in entries if entry.concern <= Concern.WARNS]
    if findings := [*_row_findings(warning, entries), *unseen]:
        warned = [entry.suite for entry in warning] or suites
        only_reports = all(suite.sampling.gate == "report" for suite in warned)
        why = "the gate only reports" if only_reports else "that does not block"
        return Headline("warn", f"{subject} {listed(findings)}; {why}")
    return Headline("pass", f"{subject} {_good_news(rows)}")


# What goes wrong where a shape's check fails.
_FAULTS = {
    "json": "other JSON, or none",
    "fields": "other fields",
    "language": "another language",
    "complete": "cut off",
    "summary": "a refusal or a copy",
    "no reasoning": "leaked reasoning",
    "no prompt text": "leaked prompt text",
}


def _row_findings(entries: list[ShownRow], among: list[ShownRow]) -> Iterator[str]:
    total = sum(entry.row.kind != "shape" for entry in among)
    shapes = unique(_FAULTS[entry.row.label] for entry in entries if entry.row.kind == "shape")
    forbidden, invented, facts, brittle = set(), set(), Counter[str](), 0
    for entry in entries:
        row, place = entry.row, id(entry.document)
        if row.status == "brittle" and not row.blocking:
            brittle += 1
        elif row.role == "forbidden":
            forbidden.add(place)
        elif row.kind == "grounded":
            invented.add(place)
        elif row.kind != "shape":
            facts["loses" if row.has_dropped else "misses"] += 1
    for index, (verb, count) in enumerate(facts.items()):
        yield f"{verb} {count:,} " + ("more" if index else f"of {counted(total, 'fact')}")
    if shapes:
        yield f"changes the answers' shape ({', '.join(shapes)})"
    if forbidden:
        yield f"writes forbidden content for {counted(len(forbidden), 'document')}"
    if invented:
        yield f"makes unsupported claims about {counted(len(invented), 'document')}"
    if brittle:
        yield f"has {counted(brittle, 'brittle fact')}"


def _suite_findings(suites: list[Suite]) -> Iterator[str]:
    failures = [failure for suite in suites for failure in suite.failures]
    kinds = Counter(failure.kind for failure in failures)
    if kinds["aggregate"] and not (kinds["fact"] or kinds["removed"]):
        kept = "the answers' shape" if all(own.label in SHAPES for own in failures) else "facts"
        yield f"keeps {kept} less often across documents"
    fallen = sum(metric.fell and metric.blocking for suite in suites for metric in suite.metrics)
    if missed := kinds["metric"] - fallen:
        yield f"misses {counted(missed, 'metric target')}"


def _why_undecided(rows: list[Row]) -> str:
    if unjudged := sum(row.status == "error" for row in rows):
        return f"{unjudged:,} of {len(rows):,} could not be judged"
    if unsettled := sum(row.unsettled for row in rows):
        return f"the run ended with {counted(unsettled, 'drop')} unsettled"
    facts = [row for row in rows if row.role == "must-keep"]
    if facts and not any(row.head.kept or (row.base and row.base.kept) for row in facts):
        return "no summary keeps any"
    return "the run met an error"


_MATCHED = {"number": "figures", "date": "dates", "regex": "words"}


def _good_news(rows: list[Row]) -> str:
    if not rows:
        return "has no facts to check"
    facts = counted(len(rows), "fact")
    always = sum(row.head.kept == row.head.samples > 0 for row in rows)
    if always == len(rows):
        news = f"keeps all {facts}" if len(rows) > 1 else "keeps its 1 fact"
    elif any(row.base for row in rows):
        news = f"shows no regression in {facts}"
    else:
        news = f"keeps {always:,} of {facts} in every sample"
    improved = sum(row.status == "improved" for row in rows)
    news += f" and improves {improved:,}" if improved else ""
    kinds = {row.kind for row in rows if row.role != "forbidden"}
    if not kinds or not kinds <= _MATCHED.keys():
        return news
    checked = listed(name for kind, name in _MATCHED.items() if kind in kinds)
    return f"{news}; {checked} were checked, but not meaning"


def _unseen_findings(suites: Sequence[Suite]) -> Iterator[str]:
    """Says what head does that no row shows."""
    if echoed := sum(_is_echoed(document) for suite in suites for document in suite.documents):
        yield "echoes the whole " + ("document" if echoed == 1 else f"of {echoed:,} documents")
    if any(metric.fell for suite in suites for metric in suite.metrics):
        yield "writes figures that the document lacks"


def _is_echoed(document: Document) -> bool:
    """Tells whether head copies a long document. Where base does not, a shape row says so."""
    if document.removed or any(
        (row.kind, row.label) == ("shape", "summary") for row in document.facts
    ):
        return False
    words = sum(metric.head or 0 for metric in document.metrics if metric.name == "words")
    samples = document.head_samples
    return words >= LONG_WORDS and 2 * sum(sample.echoes for sample in samples) > len(samples)


def _language_change(report: Report) -> str:
    """Names the commonest change of language, if any document's summaries show one."""
    pairs = (
        map(_usual_language, document.sides)
        for suite in report.suites
        for document in suite.documents
        if not document.removed
    )
    changes = Counter((old, new) for old, new in pairs if old and new and old != new)
    if not changes:
        return ""
    [((old, new), _)] = changes.most_common(1)
    example = ", mostly" if len(changes) > 1 else ","
    documents = counted(changes.total(), "document")
    return f"the summaries of {documents} change language{example} from {old} to {new}"


def _usual_language(samples: Sequence[Sample]) -> str:
    """Gives the language of two thirds of the measured samples, so that a stray one is no news."""
    counts = Counter(sample.language for sample in samples if sample.metrics)
    return next((name for name in counts if 3 * counts[name] >= 2 * counts.total()), "")


_MOST_NAMED = 3


class Paragraph(NamedTuple):
    """Some sentences, with any finding that leads them in bold and any code that follows."""

    text: str
    lead: str = ""
    code: str = ""
    language: str = "diff"


def causes(report: Report, entries: Sequence[ShownRow]) -> list[Paragraph]:
    """Lists the costliest cause first, and then what is known of losses that have none."""
    rest = [entry for entry in entries if not _parts(entry)]
    untraced = [entry for entry in rest if entry.concern == Concern.BLOCKS]
    groups = grouped(filter(_parts, entries), lambda entry: patch_of(entry) or _parts(entry))
    found = [_cause(group, untraced) for group in sorted(groups, key=len, reverse=True)]
    found += _unexplained(rest)
    lost = [entry for entry in untraced if entry.row.has_dropped and entry.suite.diff]
    if lost and not (found or report.drift or report.shard):
        how = (
            "To find the words that did it, run with `--explain` (in the Action, `explain: true`)."
        )
        return [Paragraph(how, f"The edit {_harm(lost)}.")]
    return found


def _parts(entry: ShownRow) -> tuple[str, ...]:
    return tuple(part.description for part in entry.row.blame.parts) if entry.row.blame else ()


def patch_of(entry: ShownRow) -> str:
    return (entry.row.blame and entry.row.blame.patch) or ""


def _cause(entries: list[ShownRow], untraced: list[ShownRow]) -> Paragraph:
    # One line of a program is a different call in a longer document, so the words may differ.
    parts, patch = mode(map(_parts, entries)), patch_of(entries[0])
    is_pair = len(parts) > 1
    harm = _harm(entries, "" if is_pair else "s")
    remedy = "Undoing it" if not is_pair else "The fix" if patch else "Undoing them"
    said = list(_effect(remedy, entries))
    facts = {(entry.suite.id, entry.row.label) for entry in entries}
    alike = {entry.document.id for entry in untraced if (entry.suite.id, entry.row.label) in facts}
    if more := len(alike - {entry.document.id for entry in entries}):
        said.append(f"The same fails in {counted(more, 'more document')}, with no cause traced.")
    if patch:
        said.append("The fix, as a patch:")
    lead = f"Cause{_in_suites(entries, 'in')}: {', and '.join(parts)}, which {harm}."
    return Paragraph(" ".join(said), lead, patch)


def _harm(entries: list[ShownRow], ending: str = "s") -> str:
    def verb(entry: ShownRow) -> str:
        is_unwanted = entry.row.role == "forbidden" or entry.row.kind == "grounded"
        if entry.row.kind == "shape":
            return f"fail{ending} the check"
        return f"bring{ending} in" if is_unwanted else f"lose{ending}"

    return ", and ".join(f"{verb(group[0])} {_facts(group)}" for group in grouped(entries, verb))


def _effect(remedy: str, entries: list[ShownRow]) -> Iterator[str]:
    base = head = undone = Count()
    is_partial = False
    for entry in entries:
        row = entry.row
        if row.base and row.blame and row.blame.undone:
            base, head, undone = base + row.base, head + row.head, undone + row.blame.undone
            is_partial |= compare_counts(row.base, row.blame.undone) == "worse"
    if is_partial:
        yield f"{remedy} partly mends that: {head} → {undone}, against {base} before the edit."
    elif undone.samples:
        yield f"{remedy} mends that: {head} → {undone}."


def _facts(entries: list[ShownRow]) -> str:
    facts = grouped(entries, _label)
    if len(facts) <= _MOST_NAMED:
        return listed(f"{_label(group[0])} in {_documents(group)}" for group in facts)
    examples = listed(_label(group[0]) for group in sorted(facts, key=len, reverse=True)[:2])
    return f"{counted(len(entries), 'fact')} in {_documents(entries)}, such as {examples}"


def _unexplained(entries: list[ShownRow]) -> Iterator[Paragraph]:
    """Tells the losses for which no words are to blame, by the call in which they happen.

    With no patch to show, a recorded program's first loss in a call brings the calls' diff.
    """
    known = (entry for entry in entries if entry.row.blame or entry.row.lost_at_message)
    groups = grouped(known, lambda entry: (entry.suite.id, entry.row.lost_at))
    diffed = set()
    for group in sorted(groups, key=len, reverse=True):
        row, suite = group[0].row, group[0].suite
        first, *said = filter(None, [row.lost_at_message, row.blame.message if row.blame else ""])
        if others := unique(map(_label, group))[1:]:
            said.append(f"No cause was traced for {some(others)} either.")
        diff = ""
        if row.lost_at and suite.diff and suite.id not in diffed:
            diffed.add(suite.id)
            said.append("What changed in the calls:")
            diff = suite.diff
        lead = f"In {_documents(group)}{_in_suites(group, 'of')}: {first}"
        yield Paragraph(" ".join(said), lead, diff)


def _label(entry: ShownRow) -> str:
    return code_name(entry.row.label)


def _documents(entries: list[ShownRow]) -> str:
    ids = {entry.document.id for entry in entries}
    return plain_name(ids.pop()) if len(ids) == 1 else counted(len(ids), "document")


def _in_suites(entries: list[ShownRow], preposition: str) -> str:
    ids = some(plain_name(suite_prefix(entry.report, entry.suite, "")) for entry in entries)
    return ids and f" {preposition} {ids}"
