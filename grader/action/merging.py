"""The job that joins the reports of a matrix of shards."""

import glob
from pathlib import Path

from grader.action.comparison import CommitPair
from grader.core.errors import MustkeepError
from grader.core.results import Report


def merge_shards(patterns: str, folder: Path, comparison: CommitPair) -> Report:
    """Merges the reports that `patterns` names, with one glob on each line, from `folder`."""
    # This imports the gate, which would slow down every run that has nothing to test.
    from grader.report.shards import merge_reports

    names = {
        name
        for pattern in filter(None, map(str.strip, patterns.splitlines()))
        for name in glob.glob(pattern, root_dir=folder, recursive=True)
    }
    files = sorted(folder / name for name in names if (folder / name).is_file())
    if not files:
        raise MustkeepError(f"merge: no file matches '{patterns}'; did the shards upload any?")
    root, head = comparison.store.root, comparison.revisions.head
    for file in files:  # a pull request must not supply its own results
        if file.is_relative_to(root) and head.is_file(path := file.relative_to(root).as_posix()):
            raise MustkeepError(f"merge: {path} is a committed file, not a shard's report")
    report = merge_reports(files)
    if report.head != comparison.head:
        raise MustkeepError(
            f"merge: the shards tested {(report.head or 'a work tree')[:12]}, "
            f"but this job is for {comparison.head[:12]}; run all jobs again"
        )
    return report
