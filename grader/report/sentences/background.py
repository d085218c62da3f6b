"""The words for how a run came about: why it ran, what it compared, and what it cost."""

from collections.abc import Iterator

from grader.core.english import counted
from grader.core.results import Estimate, JudgeInfo, ModelInfo, Report, Suite, Usage
from grader.inputs.prompts.document_var import SEPARATE
from grader.report.cost import cost_of_1000
from grader.report.selection import code_name, run_suites, suite_prefix


def why_it_ran(suite: Suite) -> str:
    was = f" (was `{suite.base_prompt}`)" if suite.base_prompt not in (None, suite.prompt) else ""
    return f"`{suite.prompt}`{was}: {'; '.join(suite.reasons)}"


def estimate_lines(estimate: Estimate) -> list[tuple[str, str]]:
    is_shared = estimate.requests not in (None, estimate.summaries)
    counts = {
        "Summaries": estimate.summaries,
        "Requests for them": estimate.requests if is_shared else None,
        "Judge calls": estimate.judge_calls,
        "Already cached": estimate.cached_calls,
        "Calls at most, with resampling": estimate.max_calls,
        "Estimated input tokens": estimate.input_tokens,
        "Estimated output tokens": estimate.output_tokens,
    }
    lines = [(name, f"{count:,}") for name, count in counts.items() if count is not None]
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


def document_place(variable: str) -> str:
    if variable == SEPARATE:
        return "document as its own message"
    return f"document in the variable {code_name(variable)}"


def footer(report: Report) -> list[str]:
    """Lists the commits, the models, the judges and what the run used."""
    parts = [f"base {code_name(report.base[:7])}"] if report.base else []
    parts.append(f"head {code_name(report.head[:7])}" if report.head else "head: work tree")
    for suite in run_suites(report):
        if suite.model:
            model = _model_text(suite.model)
            before = _model_text(suite.base_model) if suite.base_model else model
            kind = suite.model.kind
            parts.append(f"{kind} {model}" if before == model else f"{kind} {before} → {model}")
        if suite.document_var:
            parts.append(document_place(suite.document_var))
        if suite.judge:
            parts.append(f"judge {_model_text(suite.judge)}")
    return list(dict.fromkeys([*parts, *usage_parts(report.usage)]))


def usage_parts(usage: Usage) -> Iterator[str]:
    if usage.calls or usage.cached_calls:
        yield f"{counted(usage.calls, 'call')}, {usage.cached_calls:,} cached"
    if usage.input_tokens or usage.output_tokens:
        yield f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"


def costs(report: Report) -> str:
    """Says what the run cost, and what the edit does to the bill. It leaves out what is unknown."""
    usage, said = report.usage, []
    if report.estimate:
        return ""
    if usage.cost is not None and usage.calls:
        said.append(f"This run cost {money(usage.cost)}.")
    elif usage.cost is not None and usage.cached_calls:
        said.append("This run cost nothing, as every answer was cached.")
    moves = [
        suite_prefix(report, suite, " ") + move
        for suite in run_suites(report)
        if (move := _production_cost(suite))
    ]
    if moves:
        said.append(f"1,000 summaries in production: {', '.join(moves)}.")
    return " ".join(said)


def _production_cost(suite: Suite) -> str | None:
    documents = [document for document in suite.documents if not document.removed]
    head = cost_of_1000(suite.model, (document.head_samples for document in documents))
    base = cost_of_1000(suite.base_model, (document.base_samples or () for document in documents))
    if head is None:
        return None
    if not base:
        return money(head)
    if not (percent := round(100 * (head / base - 1))):
        return f"{money(head)}, as before"
    return f"{money(base)} → {money(head)} ({percent:+,}%)"


def _model_text(model: ModelInfo | JudgeInfo) -> str:
    name, snapshots = model.name, model.snapshots
    answered = ", ".join(map(code_name, snapshots[:3]))
    if snapshots and all(snapshot.startswith(name) for snapshot in snapshots):
        return answered
    return f"{code_name(name)} ({answered})" if snapshots else code_name(name)
