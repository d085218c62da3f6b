"""The one sentence that says how a run came out."""

from collections import Counter
from collections.abc import Callable
from typing import Literal, NamedTuple, get_args

from grader.core.english import counted, listed
from grader.core.escaping import for_log, one_line, shorten
from grader.core.results import Partial, Report, Row, Suite
from grader.report.selection import (
    Concern,
    RowEntry,
    dropped,
    entries_of,
    has_errors,
    run_suites,
    touched_suites,
    untested_edits,
)
from grader.report.sentences import blindness, languages, untested

Tone = Literal["fail", "error", "accepted", "warn", "pass", "neutral"]  # worst first
Quote = Callable[[str], str]  # how a view sets a path or a name

_MAX_NAME = 150
_TONES = get_args(Tone)


class Headline(NamedTuple):
    tone: Tone
    text: str


def plain_name(name: str) -> str:
    return for_log(shorten(one_line(name), _MAX_NAME))


def headline(report: Report) -> str:
    return report_headline(report).text


def verdict_word(report: Report) -> str:
    if (report.estimate or report.shard) and not report.exit_code:
        return "NO VERDICT"
    return ("PARTIAL " if report.partial else "") + report.verdict.upper()


def report_headline(report: Report, quote: Quote = plain_name) -> Headline:
    if report.estimate:
        estimate = report.estimate
        requests = estimate.requests or estimate.summaries
        calls = counted(requests + estimate.judge_calls, "model call")
        return Headline(_partial_tone(report), f"Dry run: {calls} planned, nothing was evaluated")
    result = _with_unguarded(report, _result(report, quote), quote)
    if change := languages.finding(report):
        result = Headline(min("warn", result.tone, key=_TONES.index), f"{result.text}; {change}")
    if report.partial:
        tone = "neutral" if result.tone == "pass" else result.tone
        result = Headline(tone, f"Partial run, of {_chosen(report.partial, quote)}: {result.text}")
    if report.accepted and result.tone in ("fail", "error"):
        return Headline("accepted", f"{acceptance(report, quote)}: {result.text}")
    return result


def _chosen(partial: Partial, quote: Quote) -> str:
    parts = (
        quote(names[0]) if len(names) == 1 else counted(len(names), noun)
        for names, noun in ((partial.facts, "fact"), (partial.documents, "document"))
        if names
    )
    return f"{' in '.join(parts)} only"


def _with_unguarded(report: Report, result: Headline, quote: Quote) -> Headline:
    if report.shard or not (finding := untested.finding(report, quote)):
        return result
    tone: Tone = "fail" if report.unguarded_blocks else "warn"
    if not touched_suites(report) and result.tone == "neutral":
        return Headline(tone, f"Not tested: {finding}")
    return Headline(min(tone, result.tone, key=_TONES.index), f"{result.text}; {finding}")


def acceptance(report: Report, quote: Quote = plain_name) -> str:
    by = report.accepted and report.accepted.by
    return f"Accepted by {quote(by)}" if by else f"Accepted with {quote('--accept')}"


def suite_headline(report: Report, suite: Suite, quote: Quote = plain_name) -> Headline:
    name = quote(suite.title or suite.prompt)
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


def suite_headlines(report: Report, quote: Quote = plain_name) -> list[tuple[str, Headline]]:
    """Gives each touched suite's id and headline, unless the report's own headline says it all."""
    suites = touched_suites(report)
    return [(each.id, suite_headline(report, each, quote)) for each in suites if len(suites) > 1]


def _partial_tone(report: Report) -> Tone:
    """Part of a run can go wrong, but it cannot pass."""
    return report.verdict if report.verdict == "fail" or report.verdict == "error" else "neutral"


def _result(report: Report, quote: Quote) -> Headline:
    if report.missing_key and not report.regressions:
        passes = report.verdict != "error" and not report.accepted
        return Headline("warn" if passes else "error", "Nothing was evaluated: there is no API key")
    if report.shard:
        part = f"Shard {report.shard.number} of {report.shard.total} is a partial report"
        return Headline(
            _partial_tone(report), f"{part}: {quote('mustkeep merge')} gives the verdict"
        )
    result = _across_suites(report, quote)
    if result.tone not in ("fail", "error") and (report.errors or report.verdict == "error"):
        return Headline("error", "Could not tell: the run stopped on an error")
    return result


def _across_suites(report: Report, quote: Quote) -> Headline:
    suites = run_suites(report) or touched_suites(report)
    if not suites and any(map(untested_edits, report.suites)):
        return Headline("warn", "Not tested: the edit is to prompt text that no request covers")
    if not suites:
        return Headline("neutral", "Nothing to test: no prompt or fixture differs from base")
    results = [suite_headline(report, suite, quote) for suite in suites]
    if len(suites) == 1:
        return results[0]
    tone = min((result.tone for result in results), key=_TONES.index)
    if tone == "neutral":
        return Headline(tone, f"{len(suites)} prompts were deleted, so there is nothing to test")
    worst = [suite for suite, result in zip(suites, results, strict=True) if result.tone == tone]
    subject = "This change" if report.base else "This revision"
    if tone == "error":
        subject = subject.lower()
    alone = len(worst) == 1
    result = suite_headline(report, worst[0], quote) if alone else _outcome(report, subject, worst)
    share = "" if len(worst) == len(suites) else f"{len(worst)} of "
    return Headline(tone, f"{result.text} ({share}{len(suites)} suites)")


def _outcome(report: Report, subject: str, suites: list[Suite]) -> Headline:
    entries = entries_of(report, suites)
    blocking = [entry for entry in entries if entry.concern == Concern.BLOCKS]
    unseen = blindness.findings(suites)
    if any(suite.failures or suite.verdict == "fail" for suite in suites):
        findings = _row_findings(blocking, len(entries)) + _suite_findings(suites) + unseen
        return Headline("fail", f"{subject} {listed(findings) or 'fails its gate'}")
    if any(has_errors(suite) for suite in suites):
        why = _why_undecided([entry.row for entry in entries])
        why += f"; it {listed(unseen)}" if unseen else ""
        return Headline("error", f"Could not tell whether {subject} keeps its facts: {why}")
    warning = [entry for entry in entries if entry.concern <= Concern.WARNS]
    if findings := _row_findings(warning, len(entries)) + unseen:
        warned = [entry.suite for entry in warning] or suites
        only_reports = all(suite.sampling.gate == "report" for suite in warned)
        why = "the gate only reports" if only_reports else "that does not block"
        return Headline("warn", f"{subject} {listed(findings)}; {why}")
    return Headline("pass", f"{subject} {_good_news([entry.row for entry in entries])}")


def _row_findings(entries: list[RowEntry], total: int) -> list[str]:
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
