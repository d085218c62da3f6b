"""What a crash or a full disk leaves behind."""

import os
import subprocess
from pathlib import Path

import pytest

from grader.history.records import addition, parse
from tests.support.repo import MUSTKEEP

FIRST, SECOND = Path(__file__).with_name("version-1.jsonl").read_bytes().splitlines(keepends=True)


@pytest.mark.parametrize("damage", [b"\0\n", b"\0" * 4096 + b"\n", b"\0" * 4096])
@pytest.mark.parametrize("line", [1, 2, 3])
def test_nul_bytes_cost_no_whole_record(damage, line):
    lines = [FIRST, SECOND]
    lines.insert(line - 1, damage)
    records, skipped = parse(b"".join(lines), "history")
    assert records == parse(FIRST + SECOND, "history").records
    assert [problem.line for problem in skipped] == [line]


def test_a_history_of_only_nul_bytes_can_be_added_to():
    records, data = parse(FIRST, "history").records, b"\0" * 512
    assert parse(data + addition(data, "history", records), "history").records == records


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_on_standard_output_is_an_error_and_the_files_are_written(harbour):
    with open("/dev/full", "w") as full:
        command = [MUSTKEEP, "compare", "--base", "main", "--json", "report.json"]
        done = subprocess.run(command, cwd=harbour.root, stdout=full, stderr=subprocess.PIPE)
    said = b"mustkeep: the output cannot be written: No space left on device\n"
    assert done.returncode == 2
    assert done.stderr == said
    assert (harbour.root / "report.json").exists()
