"""Which files can hold an application's prompt, to judge by their paths."""

import re

from grader.code.naming import names_settings
from grader.core.paths import is_resource_file, is_source_file

PROMPT_SUFFIXES = (".prompt", ".prompty", ".prompt.yml", ".prompt.yaml", ".prompt.md")
DATA_SUFFIXES = (".yml", ".yaml", ".json", ".toml")
PROSE_SUFFIXES = (".md", ".mdown", ".markdown", ".txt")
GO_SUFFIXES = (".tmpl", ".gotmpl", ".tpl")
_TEMPLATE_SUFFIXES = (".j2", ".jinja", ".jinja2", ".hbs", ".mustache", ".st", *GO_SUFFIXES)
_SUFFIXES = (*PROMPT_SUFFIXES, *DATA_SUFFIXES, *PROSE_SUFFIXES, *_TEMPLATE_SUFFIXES)

FOREIGN_FOLDERS = (
    r"node_modules|site-packages|vendor(?:ed)?|third[_-]?party|\.?venv|dist|build|__pycache__"
    r"|\.git|\.next|pods|_*generated_*"
)
_OTHER_FOLDERS = (
    r"tests?|[\w.-]+[._-]tests?|__\w+__|specs?|e2e|cypress|testdata|fixtures|mocks?|evals?"
    r"|issue_template"
    r"|\.github/(?:workflows|instructions|agents|chatmodes|skills)"
    r"|\.(?:claude|cursor|agents?|codex|gemini|kiro|windsurf|specify|changeset)"
)
_OTHER_FILES = (
    r"(?:readme|changelog|changes|contributing|licen[cs]e|agents|claude|gemini|skill"
    r"|copilot-instructions|pull_request_template)(?:[._-][\w-]+)?\.(?:md|txt)"
    r"|(?:mustkeep|conftest|package|package-lock|pnpm-lock|pyproject|openapi|swagger)\.\w+"
    r"|test_.*|.*[._-](?:tests?|spec|stories|min|bundle|d|pb|pb2|gen|generated|designer)\.\w+"
)
_ELSEWHERE = (
    rf"(?i:(?:^|/)(?:(?:{FOREIGN_FOLDERS}|{_OTHER_FOLDERS})/|(?=[^/]*$)(?:{_OTHER_FILES})$))"
    r"|[^/]Tests?(?:/|\.\w+$)"
)
_DOCS = r"(?:^|/)(?:docs?|documentation|blog|wiki)/(?!(?:.*/)?prompts/)"


_INTERFACE = r"(?i)(?:^|/)(?:_?locales?|i18n|l10n|lang|translations?)/|\.(?:xml|resx|strings)$"
_LANGUAGE = r"\b[a-z]{2}(?:[-_]r?[A-Za-z]{2,4})?\b|\b[A-Za-z]+(?:ish|ese|ean|ian|man|nch)\b"


def may_hold_prompt(path: str) -> bool:
    """Rules out tests, docs, vendored or generated code and coding tools' notes."""
    lower = path.lower()
    is_readable = lower.endswith(_SUFFIXES) or is_resource_file(path)
    if not is_source_file(path) and (not is_readable or re.search(_DOCS, lower)):
        return False
    return not re.search(_ELSEWHERE, path)


def holds_settings(path: str) -> bool:
    """Tells whether it is a file of settings, by its kind or else by its name."""
    is_meant = re.search(r"\.(?:ya?ml|toml|ini|properties)$", path) or names_settings(path)
    return bool(is_meant) and may_hold_prompt(path) and not holds_interface_text(path)


def holds_interface_text(path: str) -> bool:
    """Tells whether it is a file of translations, in which most orders are buttons."""
    return re.search(_INTERFACE, path) is not None


def without_language(path: str) -> str:
    """Gives what the paths of a file's translations have in common."""
    return re.sub(r"\W", "", re.sub(_LANGUAGE, "", path))
