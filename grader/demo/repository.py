"""Builds the demo's git repository: the project on `main`, and the edit on a branch."""

import os
import shutil
from pathlib import Path

from grader.core.errors import MustkeepError
from grader.revisions.git import Git

BASE_BRANCH = "main"
EDIT_BRANCH = "shorter-summaries"
_DATA = Path(__file__).parent
_PROMPT = "prompts/summarise.md"
# The user's own settings could ask for a signature, run a hook or ignore the files.
_CONFIG = (
    ("user.name", "mustkeep demo"),
    ("user.email", "demo@example.invalid"),
    ("commit.gpgsign", "false"),
    ("core.hooksPath", os.devnull),
    ("core.excludesFile", os.devnull),
)


def build_repository(folder: Path) -> Git:
    """The folder must be new or empty, so that nothing in it can be lost."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise MustkeepError(f"{folder} is not empty; name a new folder for the demo")
        shutil.copytree(
            _DATA / "project", folder, copy_function=shutil.copyfile, dirs_exist_ok=True
        )
    except OSError as error:
        raise MustkeepError(f"{folder} cannot hold the demo: {error.strerror or error}") from None
    git = Git(folder, _CONFIG)
    git.run("init", "--quiet", "--initial-branch", BASE_BRANCH)
    git.run("add", "--all")
    git.run("commit", "--quiet", "--message", "Add the newsletter's prompt and its facts")
    git.run("switch", "--quiet", "--create", EDIT_BRANCH)
    shutil.copyfile(_DATA / "edited-prompt.md", folder / _PROMPT)
    git.run("commit", "--quiet", "--all", "--message", "Make the summaries shorter")
    return git


def edit_as_diff(git: Git) -> str:
    return git.text("diff-tree", "--patch", BASE_BRANCH, EDIT_BRANCH).split("\n", 2)[2]
