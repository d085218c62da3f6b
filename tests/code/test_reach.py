"""In each language, an edit within a suite's reach is never passed over, and one beside it is."""

import re
from pathlib import Path

import pytest

from tests.support.suites import evaluate, fixture

EDIT = r" <-- (in|beside)$"
LOCALS = r"\b(turns|reply|summary|body)\b(?!: JSON| \} =)"
APPS = dict(
    part.split("\n", 1)
    for part in (Path(__file__).parent / "flows.txt").read_text().split("\n=== ")[1:]
)


def files_of(reference, added=None):
    lines = APPS[reference].split("\n")
    kept = (re.sub(EDIT, "", line) for line in lines if line == added or not re.search(EDIT, line))
    parts = [reference.partition("#")[0], *re.split(r"\n--- (.+)\n", "\n".join(kept))]
    return dict(zip(parts[::2], parts[1::2], strict=True))


def edits(reference):
    """Yields each edited application, with whether the edit is within reach."""
    for line in APPS[reference].split("\n"):
        if found := re.search(EDIT, line):
            yield line.strip(), files_of(reference, line), found[1] == "in"
    limits = dict.fromkeys(re.findall(r"900\d", APPS[reference]), "90")
    for old, new in (*limits.items(), (r"\b7\b", "8"), (LOCALS, r"\1_now")):
        files = {path: re.sub(old, new, text) for path, text in files_of(reference).items()}
        files = {
            path: text.replace("{ summary }", "{ summary: summary_now }") if old == LOCALS else text
            for path, text in files.items()
        }
        yield old, files, old in limits


@pytest.mark.parametrize("reference", APPS)
def test_an_edit_is_stopped_if_and_only_if_it_is_within_reach(repo, summariser, reference):
    config = f"prompt: {reference}\nmodel: test-model\nfixtures: fixtures\n"
    repo.commit({"mustkeep.yml": config, "fixtures/sale.json": fixture(), **files_of(reference)})
    found, wanted = {}, {}
    for name, files, is_within in edits(reference):
        repo.write(files)
        done = evaluate(repo, "--dry-run")
        assert done.stderr == ""
        found[name] = bool(done.report["untested"] or done.report["estimate"])
        wanted[name] = is_within
    assert found == wanted
