"""The one sentence that says how a run came out."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from grader.core.english import counted, listed
from grader.core.escaping import for_log
from grader.core.results import Document, Report, Row, Sample, Suite
from grader.report.selection import (
    Concern,
    ShownRow,
    code_name,
    dropped,
    has_errors,
    plain_name,
    run_suites,
    shown_rows,
    touched_suites,
    unquoted,
    untested_edits,
)
from grader.report.sentences import untested

Tone = Literal["fail", "error", "accepted", "warn", "pass", "neutral"]  # worst first

ICONS = {"fail": "❌", "error": "❓", "accepted": "☑️", "warn": "⚠️", "pass": "✅", "neutral": "➖"}
_LONG_WORDS = 100  # a shorter document may fairly be its own summary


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
    if not report.shard and (unseen := untested.finding(report)):
        is_alone = tone == "neutral" and not touched_suites(report)
        text = f"Not tested: {unseen}" if is_alone else f"{text}; {unseen}"
        tone = _worst(tone, "fail" if report.unguarded_blocks else "warn")
    if change := _language_change(report):
        tone, text = _worst(tone, "warn"), f"{text}; {change}"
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


def suite_headlines(report: Report) -> list[str]:
    """Gives each touched suite's id and headline, unless the report's own headline says it all."""
    lines = []
    for suite in touched_suites(report):
        tone, text = suite_headline(report, suite)
        lines.append(f"{ICONS[tone]} {plain_name(suite.id)}: {text}")
    return lines if len(lines) > 1 else []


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
    has_counts = any(row.base for document in suite.documents for row in document.facts)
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
        passes = report.verdict != "error" and not report.accepted
        return Headline("warn" if passes else "error", "Nothing was evaluated: there is no API key")
    if report.shard:
        part = f"Shard {report.shard.number} of {report.shard.total} is a partial report"
        return Headline(tone, f"{part}: `mustkeep merge` gives the verdict")
    result = _across_suites(report)
    if result.tone not in ("fail", "error") and (report.errors or report.verdict == "error"):
        return Headline("error", "Could not tell: the run stopped on an error")
    return result


def _across_suites(report: Report) -> Headline:
    suites = run_suites(report) or touched_suites(report)
    if not suites and any(map(untested_edits, report.suites)):
        return Headline("warn", "Not tested: the edit is to prompt text that no request covers")
    if not suites:
        return Headline("neutral", "Nothing to test: no prompt or fixture differs from base")
    results = [suite_headline(report, suite) for suite in suites]
    if len(suites) == 1:
        return results[0]
    tone = _worst(*(result.tone for result in results))
    if tone == "neutral":
        return Headline(tone, f"{len(suites)} prompts were deleted, so there is nothing to test")
    worst = [suite for suite, result in zip(suites, results, strict=True) if result.tone == tone]
    subject = "This change" if report.base else "This revision"
    if tone == "error":
        subject = subject.lower()
    result = _outcome(report, subject, worst) if worst[1:] else suite_headline(report, worst[0])
    share = "" if len(worst) == len(suites) else f"{len(worst)} of "
    return Headline(tone, f"{result.text} ({share}{len(suites)} suites)")


def _outcome(report: Report, subject: str, suites: list[Suite]) -> Headline:
    entries = shown_rows(report, suites)
    blocking = [entry for entry in entries if entry.concern == Concern.BLOCKS]
    unseen = _unseen_findings(suites)
    if any(suite.failures or suite.verdict == "fail" for suite in suites):
        findings = _row_findings(blocking, len(entries)) + _suite_findings(suites) + unseen
        return Headline("fail", f"{subject} {listed(findings) or 'fails its gate'}")
    rows = [entry.row for entry in entries]
    if any(map(has_errors, suites)):
        why = _why_undecided(rows)
        why += f"; it {listed(unseen)}" if unseen else ""
        return Headline("error", f"Could not tell whether {subject} keeps its facts: {why}")
    warning = [entry for entry in entries if entry.concern <= Concern.WARNS]
    if findings := _row_findings(warning, len(entries)) + unseen:
        warned = [entry.suite for entry in warning] or suites
        only_reports = all(suite.sampling.gate == "report" for suite in warned)
        why = "the gate only reports" if only_reports else "that does not block"
        return Headline("warn", f"{subject} {listed(findings)}; {why}")
    return Headline("pass", f"{subject} {_good_news(rows)}")


def _row_findings(entries: list[ShownRow], total: int) -> list[str]:
    forbidden, invented, facts, brittle = set(), set(), Counter[str](), 0
    for entry in entries:
        place = (entry.suite.id, entry.document.id)
        if entry.row.status == "brittle" and not entry.row.blocking:
            brittle += 1
        elif entry.row.role == "forbidden":
            forbidden.add(place)
        elif entry.row.kind == "grounded":
            invented.add(place)
        else:
            facts["loses" if dropped(entry.row) else "misses"] += 1
    findings = [
        f"{verb} {count:,} " + ("more" if index else f"of {counted(total, 'fact')}")
        for index, (verb, count) in enumerate(facts.items())
    ]
    if forbidden:
        findings.append(f"writes forbidden content for {counted(len(forbidden), 'document')}")
    if invented:
        findings.append(f"makes unsupported claims about {counted(len(invented), 'document')}")
    if brittle:
        findings.append(f"has {counted(brittle, 'brittle fact')}")
    return findings


def _suite_findings(suites: list[Suite]) -> list[str]:
    kinds = Counter(failure.kind for suite in suites for failure in suite.failures)
    findings = []
    if kinds["aggregate"] and not (kinds["fact"] or kinds["removed"]):
        findings.append("keeps facts less often across documents")
    fallen = sum(metric.fell and metric.blocking for suite in suites for metric in suite.metrics)
    if missed := kinds["metric"] - fallen:
        findings.append(f"misses {counted(missed, 'metric target')}")
    return findings


def _why_undecided(rows: list[Row]) -> str:
    if unjudged := sum(row.status == "error" for row in rows):
        return f"{unjudged:,} of {len(rows):,} could not be judged"
    if unsettled := sum(row.unsettled for row in rows):
        return f"the run ended with {counted(unsettled, 'drop')} unsettled"
    facts = [row for row in rows if row.role == "must-keep"]
    if facts and not any(row.head.kept or (row.base and row.base.kept) for row in facts):
        return "no summary keeps any"
    return "the run met an error"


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
    return f"{news} and improves {improved:,}" if improved else news


def _unseen_findings(suites: Sequence[Suite]) -> list[str]:
    """Says what head does that no row shows."""
    found = []
    if echoed := sum(_is_echoed(document) for suite in suites for document in suite.documents):
        what = "document" if echoed == 1 else f"of {echoed:,} documents"
        found.append(f"echoes the whole {what}")
    if any(metric.fell for suite in suites for metric in suite.metrics):
        found.append("writes figures that the document lacks")
    return found


def _is_echoed(document: Document) -> bool:
    def mostly(samples: Sequence[Sample]) -> bool:
        return 2 * sum(sample.echoes for sample in samples) > len(samples)

    if document.removed or not mostly(document.head_samples):
        return False
    words = (metric.head or 0 for metric in document.metrics if metric.name == "words")
    is_new = bool(document.base_samples and not mostly(document.base_samples))
    return is_new or sum(words) >= _LONG_WORDS


def _language_change(report: Report) -> str:
    """Names the commonest change of language, if any document's summaries show one."""
    pairs = (
        (_usual_language(document.base_samples or []), _usual_language(document.head_samples))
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
    languages = [sample.language for sample in samples if sample.metrics]
    counts = Counter(languages).items()
    return next((name for name, count in counts if 3 * count >= 2 * len(languages)), "")
