import pytest

from grader.core import limits
from grader.core.errors import InputError
from grader.prompts import load_prompt
from grader.revisions.tree import WorkTree


class Prompts:
    """Writes files and loads the first of them."""

    def __init__(self, root):
        self.root = root

    def load(self, files, selector=""):
        files = files if isinstance(files, dict) else {"p.md": files}
        for name, content in files.items():
            (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_prompt(WorkTree(self.root), next(iter(files)) + selector)

    def messages(self, files, selector="", document="DOC", document_var=None, **variables):
        rendered = self.load(files, selector).render(document, variables, document_var)
        return [(message.role, message.content) for message in rendered]

    def text(self, files, **options):
        [(role, content)] = self.messages(files, **options)
        assert role == "user"
        return content

    def error(self, files, **options):
        with pytest.raises(InputError) as raised:
            self.messages(files, **options)
        return str(raised.value)


@pytest.fixture
def prompts(tmp_path, monkeypatch):
    # On a slow machine the limit of time would come before that of size. Its tests set their own.
    monkeypatch.setattr(limits, "MAX_TEMPLATE_SECONDS", 60.0)
    return Prompts(tmp_path)
