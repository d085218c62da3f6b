"""Which files can hold an application's prompt, to judge by their paths."""

import re

from grader.core.paths import is_source_file

PROMPT_SUFFIXES = (".prompt", ".prompty", ".prompt.yml", ".prompt.yaml", ".prompt.md")
DATA_SUFFIXES = (".yml", ".yaml", ".json", ".toml")
PROSE_SUFFIXES = (".md", ".mdown", ".markdown", ".txt")
_TEMPLATE_SUFFIXES = (".j2", ".jinja", ".jinja2", ".hbs", ".mustache", ".tmpl", ".tpl", ".st")
_SUFFIXES = (*PROMPT_SUFFIXES, *DATA_SUFFIXES, *PROSE_SUFFIXES, *_TEMPLATE_SUFFIXES)

FOREIGN_FOLDERS = (
    r"node_modules|site-packages|vendor(?:ed)?|third[_-]?party|\.?venv|dist|build|__pycache__"
    r"|\.git|\.next|pods|_*generated_*"
)
_OTHER_FOLDERS = (
    r"tests?|[\w.-]+[._-]tests?|__\w+__|specs?|e2e|cypress|testdata|fixtures|mocks?|evals?"
    r"|locales?|_locales|i18n|l10n|translations?|migrations?|issue_template"
    r"|\.github/(?:workflows|instructions|agents|chatmodes|skills)"
    r"|\.(?:claude|cursor|agents?|codex|gemini|kiro|windsurf|specify|changeset)"
)
_OTHER_FILES = (
    r"(?:readme|changelog|changes|contributing|licen[cs]e|agents|claude|gemini|skill"
    r"|copilot-instructions|pull_request_template)(?:[._-][\w-]+)?\.(?:md|txt)"
    r"|(?:mustkeep|conftest|package|package-lock|pnpm-lock|pyproject|openapi|swagger)\.\w+"
    r"|test_.*|.*[._-](?:tests?|spec|stories|example|min|bundle|d|pb|pb2|gen|generated|designer)\.\w+"
)
_ELSEWHERE = (
    rf"(?i:(?:^|/)(?:(?:{FOREIGN_FOLDERS}|{_OTHER_FOLDERS})/|(?=[^/]*$)(?:{_OTHER_FILES})$))"
    r"|[^/]Tests?(?:/|\.\w+$)"
)
_DOCS = r"(?:^|/)(?:docs?|documentation|blog|wiki)/(?!(?:.*/)?prompts/)"


def may_hold_prompt(path: str) -> bool:
    """Rules out tests, docs, translations, vendored or generated code and coding tools' notes."""
    lower = path.lower()
    if not is_source_file(path) and (not lower.endswith(_SUFFIXES) or re.search(_DOCS, lower)):
        return False
    return not re.search(_ELSEWHERE, path)
