"""The words for how a run came about: why it ran, what it compared, and what it cost."""

from collections.abc import Iterator

from grader.core.english import counted
from grader.core.results import Estimate, JudgeInfo, ModelInfo, Report, Suite, Usage
from grader.inputs.prompts.document_var import SEPARATE
from grader.report.cost import cost_of_1000
from grader.report.selection import ran_several, run_suites
from grader.report.sentences.headline import Quote, plain_name


def why_it_ran(suite: Suite) -> str:
    renamed = suite.base_prompt not in (None, suite.prompt)
    subject = f"`{suite.prompt}`" + (f" (was `{suite.base_prompt}`)" if renamed else "")
    reasons = "; ".join(suite.reasons)
    if suite.prompt in reasons and not renamed:
        return reasons
    return f"{subject}: {reasons}" if reasons else subject


def estimate_lines(estimate: Estimate) -> list[tuple[str, str]]:
    is_shared = estimate.requests not in (None, estimate.summaries)
    lines = [
        ("Summaries", f"{estimate.summaries:,}"),
        *[("Requests for them", f"{estimate.requests or 0:,}")] * is_shared,
        ("Judge calls", f"{estimate.judge_calls:,}"),
        ("Already cached", f"{estimate.cached_calls:,}"),
        ("Calls at most, with resampling", f"{estimate.max_calls:,}"),
        ("Estimated input tokens", f"{estimate.input_tokens:,}"),
        ("Estimated output tokens", f"{estimate.output_tokens:,}"),
    ]
    if estimate.cost is not None:
        lines.append(("Estimated cost", money(estimate.cost)))
    if is_shared:
        tokens, cost = f"{estimate.input_tokens_without_n:,} input tokens", estimate.cost_without_n
        lines.append(("If the server gives one summary a request", money(cost) if cost else tokens))
    return lines


def money(cost: float) -> str:
    if 0 < cost < 0.0001:
        return "under $0.0001"
    return f"${cost:,.2f}" if cost >= 0.1 or not cost else f"${cost:.4f}"


def document_place(suite: Suite, quote: Quote = plain_name) -> str:
    if suite.document_var in (None, SEPARATE):
        return "document as its own message"
    return f"document in the variable {quote(suite.document_var or '')}"


def footer(report: Report, quote: Quote = plain_name) -> list[str]:
    """Lists the commits, the models, the judges and what the run used."""
    parts = [f"base {quote(report.base[:7])}"] if report.base else []
    parts.append(f"head {quote(report.head[:7])}" if report.head else "head: work tree")
    for suite in run_suites(report):
        if suite.model:
            model = _model_text(suite.model, quote)
            before = _model_text(suite.base_model, quote) if suite.base_model else model
            kind = suite.model.kind
            parts.append(f"{kind} {model}" if before == model else f"{kind} {before} → {model}")
        if suite.document_var:
            parts.append(document_place(suite, quote))
        if suite.judge:
            parts.append(f"judge {_model_text(suite.judge, quote)}")
    return list(dict.fromkeys([*parts, *usage_parts(report.usage, with_cost=False)]))


def usage_parts(usage: Usage, with_cost: bool = True) -> Iterator[str]:
    if usage.calls or usage.cached_calls:
        yield f"{counted(usage.calls, 'call')}, {usage.cached_calls:,} cached"
    if usage.input_tokens or usage.output_tokens:
        yield f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    if usage.cost is not None and with_cost:
        yield f"cost {money(usage.cost)}"


def costs(report: Report, quote: Quote = plain_name) -> str:
    """Says what the run cost, and what the edit does to the bill. It leaves out what is unknown."""
    usage, said = report.usage, []
    if report.estimate:
        return ""
    if usage.cost is not None and usage.calls:
        said.append(f"This run cost {money(usage.cost)}.")
    elif usage.cost is not None and usage.cached_calls:
        said.append("This run cost nothing, as every answer was cached.")
    several = ran_several(report)
    moves = [
        f"{quote(suite.id)} {move}" if several else move
        for suite in run_suites(report)
        if (move := _production_cost(suite))
    ]
    if moves:
        said.append(f"1,000 summaries in production: {', '.join(moves)}.")
    return " ".join(said)


def _production_cost(suite: Suite) -> str | None:
    documents = [each for each in suite.documents if not each.removed]
    head = cost_of_1000(suite.model, (each.head_samples for each in documents))
    base = cost_of_1000(suite.base_model, (each.base_samples or () for each in documents))
    if head is None:
        return None
    if not base:
        return money(head)
    if not (percent := round(100 * (head / base - 1))):
        return f"{money(head)}, as before"
    return f"{money(base)} → {money(head)} ({percent:+,}%)"


def _model_text(model: ModelInfo | JudgeInfo, quote: Quote) -> str:
    name, snapshots = model.name, model.snapshots
    answered = ", ".join(map(quote, snapshots[:3]))
    if snapshots and all(snapshot.startswith(name) for snapshot in snapshots):
        return answered
    return f"{quote(name)} ({answered})" if snapshots else quote(name)
