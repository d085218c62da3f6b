"""Names a source of summaries, without loading any."""

from typing import NamedTuple

from grader.inputs.revisions.tree import Tree


class Writer(NamedTuple):
    kind: str  # a key of `summarisers.KINDS`
    name: str  # a model's name, a URL or a command line
    tree: Tree | None = None  # the files that a program runs among
    folder: str = ""

    @property
    def is_recorded(self) -> bool:
        return self.kind == "recorded"
