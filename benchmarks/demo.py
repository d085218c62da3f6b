"""Times the installed demo, and checks that it catches its edit: python -m benchmarks.demo

The first run includes the models' download. Exits 1 if a target is missed.
"""

import json
import sys
import tempfile
import time

from tests.support.repo import Repo

TARGET_SECONDS = 180


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(folder)
        start = time.perf_counter()
        done = repo.mustkeep("demo", "--json", "report.json")
        seconds = time.perf_counter() - start
        assert done.returncode == 0, done.stderr
        (suite,) = json.loads((repo.root / "report.json").read_bytes())["suites"]
    blocking = {failure["label"] for failure in suite["failures"]}
    print(f"{seconds:.0f} s (target {TARGET_SECONDS} s); facts that block: {sorted(blocking)}")
    is_right = bool(blocking & {"deadline", "remedy"}) and "buyer" not in blocking
    sys.exit(0 if is_right and seconds <= TARGET_SECONDS else 1)


if __name__ == "__main__":
    main()
