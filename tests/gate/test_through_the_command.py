import json
from itertools import cycle

import pytest

from tests.support.suites import invoke

FILES = {
    "prompt.md": "Summarise.\n\n{{ document }}",
    "fixtures/sale.json": {"text": "Halden buys the port.", "mustKeep": ["Halden"]},
    "mustkeep.yml": "model: test\nsuites:\n  - {prompt: prompt.md, fixtures: fixtures}\n",
}
SUMMARIES = {"1": "Halden buys the port.", "0": "The port is sold."}


@pytest.mark.parametrize(
    ("pattern", "flags", "code", "status", "head"),
    [
        ("11100", [], 1, "unstable", (18, 30)),
        ("11100", ["--max-requests", 10], 2, "flaky", (3, 5)),
    ],
)
def test_compare_resamples_and_gates(repo, provider, tmp_path, pattern, flags, code, status, head):
    marks = cycle(pattern)
    provider.respond = lambda request: SUMMARIES[next(marks) if "briefly" in request.text else "1"]
    repo.commit(FILES)
    repo.write({"prompt.md": "Summarise briefly.\n\n{{ document }}"})
    report = tmp_path / "report.json"

    done = invoke(repo, "compare", "--base", "main", "--json", report, *flags)

    assert done.returncode == code, done.stderr
    (row,) = json.loads(report.read_text())["suites"][0]["documents"][0]["facts"]
    assert row["status"] == status
    assert (row["head"]["kept"], row["head"]["samples"]) == head
    assert len(provider.requests) == 2 * head[1]
