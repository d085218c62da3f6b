"""What the Action costs a pull request that changes no prompt: python -m benchmarks.action"""

import os
import resource
import statistics
import tempfile
from pathlib import Path

from tests.action.suite import FILES, UNRELATED
from tests.support.github_runner import Job
from tests.support.github_site import Site

RUNS = 9


def cpu_seconds() -> float:
    """Of child processes: the Action, its git commands, and the git that serves them."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main() -> None:
    os.environ["OPENAI_BASE_URL"] = "http://127.0.0.1:9/v1"
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder), FILES)
        with site.github:
            job, costs = Job(site, site.open(UNRELATED), key=""), []
            for _ in range(RUNS):
                before = cpu_seconds()
                assert job.run().result == (0, "skipped")
                costs.append(cpu_seconds() - before)
    requests = len(site.github.calls) / RUNS
    print(f"{statistics.median(costs):.2f} s of CPU (median of {RUNS}), {requests:g} API requests")


if __name__ == "__main__":
    main()
