import pytest

from tests.support.suites import (
    CONFIG,
    DOCUMENT,
    HARMFUL,
    HARMLESS,
    evaluate,
    files,
    fixture,
)


@pytest.fixture
def large(repo, summariser):
    more = {f"fixtures/d{n}.json": fixture(text=f"{DOCUMENT} Page {n}.") for n in range(3)}
    repo.commit(files(CONFIG.replace("prompt.md", "'*.md'")) | more | {"second.md": "Sum up."})
    return repo


def shards(repo, total, numbers=None):
    paths = []
    for number in numbers or range(1, total + 1):
        assert evaluate(repo, "--shard", f"{number}/{total}").returncode == 0
        paths.append((repo.root.parent / "report.json").rename(repo.root.parent / f"{number}.json"))
    return paths


@pytest.mark.parametrize(
    ("edit", "total", "verdict"),
    [
        ({"prompt.md": HARMFUL, "second.md": HARMLESS}, 3, "fail"),
        ({"prompt.md": HARMLESS}, 5, "pass"),
        ({}, 2, "skipped"),
    ],
)
def test_merged_shards_equal_a_single_run(large, edit, total, verdict):
    large.write(edit)
    merged = evaluate(large, *reversed(shards(large, total)), command=["merge"])
    single = evaluate(large, "--no-cache")
    assert merged.report == single.report
    assert merged.returncode == single.returncode
    assert merged.report["verdict"] == verdict


def test_an_incomplete_or_mixed_set_is_an_error(large):
    large.write({"prompt.md": HARMLESS})
    first, third = shards(large, 3, [1, 3])
    large.write({"prompt.md": HARMFUL})
    (other,) = shards(large, 3, [2])
    for paths, message in [
        ([first, third], "shard 2/3 is missing"),
        ([first, first, third], "repeats shard 1/3"),
        ([first, other, third], "is from another plan"),
        ([first, "mustkeep.yml"], "mustkeep.yml: is not a report"),
        ([first, "absent.json"], "absent.json: cannot be read"),
    ]:
        done = evaluate(large, *paths, command=["merge"])
        assert done.returncode == 2
        assert message in done.stderr
