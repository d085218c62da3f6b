import unicodedata

import pytest

from grader.core import limits, paths
from grader.core.errors import InputError
from grader.revisions.git import Git
from grader.revisions.tree import CommitTree, PatchedTree, WorkTree

ACCENTED = unicodedata.normalize("NFD", "docs/résumé [v2].txt")
LINKS = {
    "near": "docs/a.txt",
    "folder": "docs",
    "docs/up": "../top.txt",
    "out": "../secret",
    "absolute": "/etc/hostname",
    "sneak": ".git",
    "loop": "loop",
}


@pytest.fixture(params=["work tree", "commit"])
def tree(request, repo):
    (repo.root.parent / "secret").write_text("secret")
    repo.write({"docs/a.txt": "a", "docs/deep/b.md": "b", "top.txt": "top", ACCENTED: "c"})
    for name, target in LINKS.items():
        (repo.root / name).symlink_to(target)
    commit = repo.commit()
    return (
        WorkTree(repo.root) if request.param == "work tree" else CommitTree(Git(repo.root), commit)
    )


def test_links_and_accents_are_followed_inside_the_repository(tree):
    names = ["near", "folder/deep/b.md", "docs/up", "docs/../top.txt", "docs/résumé [v2].txt"]
    assert [tree.read(name) for name in names] == [b"a", b"b", b"top", b"top", b"c"]
    assert tree.glob("folder/**/*.md") == ["folder/deep/b.md"]


def test_nothing_leads_out_of_it(tree):
    refused = {
        **dict.fromkeys(
            ["out", "absolute", "../secret", "/etc/hostname", "docs\\..\\..\\secret"], "outside"
        ),
        **dict.fromkeys(
            [".git/config", "sneak/config", "docs/../.GIT/HEAD", "docs\\..\\.git\\config"],
            "into .git",
        ),
        "loop": "loop of symlinks",
        "docs": "no such file",
        "x" * 5000: "no such file",
    }
    for path, cause in refused.items():
        with pytest.raises(InputError, match=cause):
            tree.read(path)


def test_a_large_file_is_refused(tree, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2)
    with pytest.raises(InputError, match="larger than the limit"):
        tree.read("top.txt")


def test_a_patch_replaces_a_file_under_all_its_names(tree):
    patched = PatchedTree(tree, {"near": b"new"})
    assert (patched.read("docs/a.txt")) == (b"new")
    assert (patched.read("top.txt")) == (b"top")
    assert tree.read("near") == b"a"


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("docs", "docs/a/b.md", True),
        ("doc", "docs/a.md", False),
        ("*.md", "docs/a.md", False),
        ("**/*.md", "a.md", True),
        ("docs/**", "docs/a/b.md", True),
        ("*.{md,txt}", "a.txt", True),
        ("v[1-3].md", "v2.md", True),
        ("v[!1-3].md", "v2.md", False),
        ("a [draft].md", "a [draft].md", True),
        ("?.md", "ab.md", False),
        ("*a" * 30 + "b", "a" * 200, False),
    ],
)
def test_patterns(pattern, path, expected):
    assert paths.matches(pattern, path) is expected
