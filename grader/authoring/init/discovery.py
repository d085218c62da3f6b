"""Finds the prompts of a repository, and what each needs before it can be rendered."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from grader.errors import InputError
from grader.files.text import read_text
from grader.prompts import Prompt, load_prompt
from grader.prompts.document_var import SEPARATE, is_document_name, unfilled
from grader.prompts.template import Use
from grader.revisions import paths
from grader.revisions.pair import Revisions
from grader.revisions.tree import Tree

UNKNOWN_VALUE = "TODO"
_PROMPT_SUFFIXES = (".prompt", ".prompty", ".prompt.yml", ".prompt.yaml", ".prompt.md")
_DATA_SUFFIXES = (".py", ".yml", ".yaml", ".json", ".toml")
_TEXT_SUFFIXES = (".md", ".txt", ".j2", ".jinja", ".jinja2", ".hbs", ".mustache", ".tmpl", ".tpl")
_FOREIGN_FOLDERS = r"node_modules|site-packages|vendor|\.?venv|dist|build|__pycache__|\.git"
_NO_PROMPT = (
    rf"(?i)(?:^|/)(?:(?:{_FOREIGN_FOLDERS}|tests?|__tests__|workflows|ISSUE_TEMPLATE)/"
    r"|(?:readme|changelog|contributing|licen[cs]e|agents|claude|copilot-instructions|mustkeep"
    r"|conftest|package|package-lock|pyproject|pull_request_template)\.[^/]*$|test_[^/]*$)"
)
_SUMMARY = r"(?i)summar|tl;?dr|digest|recap|zusammenfass|r[ée]sum[eé]|condense"
_TELLING = f"{_SUMMARY}|prompt|system|instruction"
_ORDER = (
    r"(?im)(?:^|[.:!\"'>-]\s*|please |\bto |\bmust )(?:summari[sz]e|condense|fasse|r[ée]sumez?)\b"
    r"|\b(?:write|produce|give|create|generate|provide)\b[^.\n]{0,40}\b(?:summary|tl;?dr|headline)\b"
)
_ROLE_NAME = r"(?i)(?<![a-z])(?:system|instructions?)(?![a-z])"
_PERSONA = r"(?i)\byou(?: are|'re) an? |\byour (?:task|job) is\b"
_CONSTANT = r"(?m)^([^\W\d]\w*)[ \t]*(?::[^=\n]+)?=[ \t]*(?![\d=])"
_MODEL_IN_CODE = r"""(?i)model(?:_name)?["']?\s*[=:]\s*["']((?:gpt|o\d|claude|gemini)[\w.-]*)["']"""
_LARGEST_CHARS = 200_000
_MOST_READ = 5_000
_MOST_CONSTANTS = 20
_LIKELY = 4


@dataclass(frozen=True)
class Found:
    reference: str
    model: str | None  # that the file declares
    document_var: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)  # that the user must fill in
    score: int = 0
    summarises: bool = True


def find_prompts(revisions: Revisions) -> list[Found]:
    """Those at or below the current folder that can be rendered, the likeliest first."""
    found: list[Found] = []
    for path, text in _texts(revisions):
        if re.search(_TELLING, f"{path} {text}"):
            found += _prompts_in(revisions.head, path, text)
    likely = (each for each in found if each.score >= _LIKELY)
    return sorted(likely, key=lambda each: (not each.summarises, -each.score, each.reference))


def model_in_code(revisions: Revisions) -> str | None:
    """The model that the repository's Python code names, if it names just one."""
    texts = (text for path, text in _texts(revisions) if path.endswith(".py"))
    names = {name for text in texts for name in re.findall(_MODEL_IN_CODE, text)}
    return names.pop() if len(names) == 1 else None


def examine(tree: Tree, reference: str) -> Found:
    """Raises InputError if the prompt cannot be read, or has no place for a document."""
    return _examine(load_prompt(tree, reference), reference)[0]


def _texts(revisions: Revisions) -> Iterator[tuple[str, str]]:
    suffixes = (*_PROMPT_SUFFIXES, *_DATA_SUFFIXES, *_TEXT_SUFFIXES)
    files = (path for path in _files(revisions) if path.lower().endswith(suffixes))
    wanted = [path for path in files if not re.search(_NO_PROMPT, path[len(revisions.folder) :])]
    wanted.sort(key=lambda path: not re.search(_TELLING, path))
    for path in wanted[:_MOST_READ]:
        with suppress(InputError, OSError):
            if (revisions.root / path).stat().st_size <= _LARGEST_CHARS:
                yield path, read_text(revisions.head, path)


def _files(revisions: Revisions) -> Iterator[str]:
    if revisions.git:
        listed = revisions.git.fields("ls-files", "-z", "-c", "-o", "--exclude-standard")
        yield from (path for path in sorted(set(listed)) if paths.matches(revisions.folder, path))
        return
    for parent, folders, names in os.walk(revisions.root):
        folders[:] = sorted(
            each for each in folders if not re.fullmatch(rf"{_FOREIGN_FOLDERS}|\..*", each)
        )
        folder = os.path.relpath(parent, revisions.root)
        yield from (paths.join("", os.path.join(folder, name)) for name in sorted(names))


def _prompts_in(tree: Tree, path: str, text: str) -> Iterator[Found]:
    pending = [path]
    if path.endswith(".py"):
        names = dict.fromkeys(re.findall(_CONSTANT, text))
        ranked = sorted(names, key=lambda name: not re.search(_TELLING, name))
        pending = [f"{path}#{name}" for name in ranked[:_MOST_CONSTANTS]]
    elif not (re.search(_TELLING, path) or re.search(_ORDER, text)):
        return
    for reference in pending:
        try:
            yield _scored(load_prompt(tree, reference), reference)
        except InputError as error:
            # A file of several prompts is refused with a list of their selectors.
            listed = re.search(r"; name one of (.*), as in ", str(error))
            if listed and len(pending) < 2 * _MOST_CONSTANTS:
                offered = (f"{path}#{name}" for name in re.findall(r"#([^,\s]+)", listed[1]))
                pending += [each for each in offered if each not in pending]


def _scored(prompt: Prompt, reference: str) -> Found:
    found, sent = _examine(prompt, reference)
    path, selector = paths.split_selector(reference)
    name = f"{posixpath.basename(path)} {selector or ''}"
    is_ordered = bool(re.search(_ORDER, sent[:3000]))
    has_place = any(map(is_document_name, prompt.readings[0].uses))
    is_named = "prompt" in reference.lower() or bool(re.search(_ROLE_NAME, name))
    evidence = (
        2 * is_named,
        2 * path.lower().endswith(_PROMPT_SUFFIXES),
        2 * is_ordered,
        2 * has_place,
        bool(re.search(_SUMMARY, name)) * (1 + (is_named or is_ordered)),
        2 * bool(re.search(_PERSONA, sent[:500])),
        -3 * ("prompts/" not in path and bool(re.search(r"(?:^|/)docs?/", path))),
        -4 * (len(sent.split()) < 4),
    )
    summarises = is_ordered or bool(re.search(_SUMMARY, reference))
    return Found(
        reference, found.model, found.document_var, found.variables, sum(evidence), summarises
    )


def _examine(prompt: Prompt, reference: str) -> tuple[Found, str]:
    """With the text that it sends."""
    errors = []
    for document_var, variables in _bindings(prompt):
        try:
            messages = prompt.render("The document.", variables, document_var)
        except InputError as error:
            errors.append(error)
        else:
            found = Found(reference, prompt.model.name, document_var, variables)
            return found, "\n".join(message.content for message in messages)
    raise errors[0]


def _bindings(prompt: Prompt) -> Iterator[tuple[str | None, dict[str, str]]]:
    """Ways to fill the template, the plainest first."""
    yield None, {}
    for reading in prompt.readings:
        free = unfilled(reading.uses, {**prompt.samples, **prompt.defaults})
        needed = [name for name in free if reading.uses[name] is not Use.CONTROL] or free
        # A template usually ends with its document.
        for name in [*filter(is_document_name, free), *reversed(needed), SEPARATE]:
            yield name, {each: UNKNOWN_VALUE for each in needed if each != name}
