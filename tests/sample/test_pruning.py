import os
import time

import pytest

from tests.support import suites
from tests.support.suites import evaluate


@pytest.mark.parametrize(
    ("days", "most_bytes", "left"), [(29, 1 << 30, 15), (31, 1 << 30, 10), (1, 1, 10)]
)
def test_the_cache_is_bounded_but_keeps_what_is_in_use(
    harbour, summariser, tmp_path, monkeypatch, days, most_bytes, left
):
    monkeypatch.setattr("grader.sample.cache._MOST_BYTES", most_bytes)
    folder = tmp_path / "own cache"
    harbour.write({"prompt.md": suites.HARMLESS})
    evaluate(harbour, "--cache-dir", folder)
    (folder / "notes.txt").write_text("Not ours.")
    for file in folder.rglob("*"):
        os.utime(file, (time.time() - days * 86_400,) * 2)
    harbour.write({"prompt.md": f"{suites.HARMLESS}Be brief."})
    evaluate(harbour, "--cache-dir", folder)
    assert len(list(folder.glob("*/*/*"))) == left
    assert (folder / "notes.txt").exists()
    assert len(summariser.requests) == 15
