import pytest

from grader.core.errors import InputError
from grader.revisions.tree import WorkTree


@pytest.fixture
def tree_of(repo):
    """Writes the files and gives their tree."""

    def write(files):
        repo.write(files)
        return WorkTree(repo.root)

    return write


@pytest.fixture
def refusal():
    """The message of the InputError that a call raises."""

    def message(function, *args, **kwargs):
        with pytest.raises(InputError) as raised:
            function(*args, **kwargs)
        return str(raised.value)

    return message
