"""The GitHub Action. Run it by its path: `python -m` would import from the pull request's files."""

import os
import signal
import sys

from grader.action.context import JobContext
from grader.action.run import run


def main() -> int:
    # A cancelled job still has to replace a green comment, and to leave its cache readable.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return run(JobContext.read(os.environ))


if __name__ == "__main__":
    sys.exit(main())
