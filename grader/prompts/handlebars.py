"""Handlebars and Mustache templates, which Dotprompt's own library renders."""

import json
import operator
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from dotpromptz_handlebars import Handlebars, HelperOptions, StrictModeError

from grader.config.nodes import changed_values
from grader.core.errors import InputError
from grader.core.request import Role
from grader.prompts.includes import MARKS, Includes, RoleStyle, looks_like_chat, role_named
from grader.prompts.settings import mapping
from grader.prompts.template import Own, TemplateText, UseFinder, Values, no_value
from grader.prompts.worker import WorkerTemplate

_BLOCKS = ("if", "unless", "each", "with", "ifEquals", "unlessEquals")
_HELPERS = ("role", "json", "lookup", "section", "eq", "ne")
# An escape, a raw block and a comment are passed over.
_TAG = r"""(?xs) (?<!\\)\\\{\{ | \{\{\{\{.*?(?:\{\{\{\{/|\Z)
    | \{\{~?!--.*?(?:--~?\}\}|\Z) | \{\{~?!.*?(?:\}\}|\Z)
    | (?P<opening>\{\{[~{&]*+\s*+)(?P<kind>[\#^/>]|else\b(?![-.])|)
      (?P<body>(?:"[^"]*+"|'[^']*+'|[^{}~])*+)"""
_WORD = r"""(?x) "[^"]*+" | '[^']*+' | (?:true|false|null|-?[\d.]*\d)(?![^\s)])
    | as\s+\|(?P<names>[^|]*)\| | (?P<option>[\w-]+)=
    | (?<![^(])(?P<helper>[^\s()\[]++)(?=\s++\S) | (?P<path>(?:\[[^\[\]]*+\]|[^\s()])++)"""
_ITEM = "$item"  # what a Mustache section is at
_FENCE = "\0"  # around a value in the output


class _Block(NamedTuple):
    finder: UseFinder
    scopes: tuple[str, ...]  # the blocks around it that changed what `this` is


class HandlebarsTemplate(WorkerTemplate):
    """Reads the tags for their variables and partials, and respells what the library lacks."""

    def __init__(self, source: TemplateText, includes: Includes, roles: RoleStyle | None) -> None:
        self._includes, self._roles = includes, roles
        self._texts: dict[str, str] = {}
        self._read(source, _Block(finder := UseFinder(), ()))
        self.uses = finder.uses
        self.compile(partial(_Renderer, source.path, self._texts, MARKS), source.path)

    def _read(self, source: TemplateText, top: _Block) -> None:
        blocks = [top]
        self.sources = [*self.sources, source]

        def respelt(tag: re.Match[str]) -> str:
            line = source.text.count("\n", 0, tag.start()) + 1
            kind, body = tag["kind"], (tag["body"] or "").strip()
            name, rest = re.split(r"\s+|\Z", body, maxsplit=1)
            self._includes.count_tokens(1 + len(body.split()))
            finder, scopes = blocks[-1]
            if kind in ("/", "else") and blocks[1:]:
                blocks[-1] = _Block(finder, scopes := blocks[-2].scopes)
            if kind == "/":
                del blocks[max(1, len(blocks) - 1) :]
                return f"{tag['opening']}/{name if name in _BLOCKS else '$section'}"
            if not body or body == "history":
                return tag[0]
            if kind == ">":
                return f"{tag['opening']}> {self._partial(name, rest, source, line, blocks[-1])}"
            known = ("if", "unless") if kind == "else" else _BLOCKS if kind else _HELPERS
            words = list(re.finditer(_WORD, body))
            for word in words:
                if word["helper"] and word["helper"] not in (_HELPERS if word.start() else known):
                    cause = f"the helper '{word[0]:.40}' is not one of {', '.join(known)}"
                    raise source.error(f"{cause}; an application's own are never run", line)
            _note(body, _Block(finder.in_test() if kind and name != "with" else finder, scopes))
            if kind in ("#", "^"):
                aliases = " ".join(word["names"] or "" for word in words).split()
                if name not in _BLOCKS:
                    name, body = "$section", f"$section {body}"
                if name in ("each", "with", "$section"):
                    scopes = (*scopes, name)
                blocks.append(_Block(finder.in_branch().in_scope(*aliases), scopes))
            elif body in (*_HELPERS, "log"):  # a variable with a helper's name
                body = f"./{body}"
            body = re.sub(r"(?<![^\s(=])([\w@./-]+)\.length(?![^\s)])", r"($length \1)", body)
            return f"{tag['opening']}{kind}{' ' if kind == 'else' else ''}{body}"

        self._texts[source.path] = re.sub(_TAG, respelt, source.text)

    def _partial(self, name: str, rest: str, source: TemplateText, line: int, block: _Block) -> str:
        """Reads a partial, and gives the tag's content with its path for its name."""
        path = self._includes.find(_file_names(name.strip("\"'"), source.path), source, line)
        _note(f" {rest}", block)
        has_context = re.match(r"(?!this\b|\.(?!\S))[^\s=]++(?!=)", rest)
        finder = block.finder.in_scope(*re.findall(r"([\w-]+)=", rest))
        with self._includes.inside(path):
            if path not in self._texts:
                is_chat = looks_like_chat(self._includes.body(path).text)
                included = self._includes.body(path, self._roles or ("lines" if is_chat else None))
                self._read(included, _Block(finder, ("with",) if has_context else block.scopes))
        return f'"{path}" {rest}'


def _note(body: str, block: _Block) -> None:
    for path in filter(None, (word["path"] for word in re.finditer(_WORD, body))):
        name = re.split(r"[./]", re.sub(r"^(?:@root\.|\.\.?/|this[./])*", "", path))[0].strip("[]")
        if name in ("", "this") or name.startswith("@"):
            continue
        if path.startswith("@root.") or path.count("../") >= len(block.scopes):
            block.finder.note(name)
        elif set(block.scopes) == {"$section"}:  # it may belong to the item or to the top
            block.finder.in_test().note(name)


def _file_names(partial: str, including: str) -> list[str]:
    """Dotprompt keeps the partial `tone` in `_tone.prompt`; others use the including suffix."""
    folder, name = posixpath.split(partial)
    suffix = posixpath.splitext(including)[1]
    names = [f"_{name}.prompt", f"{name}{suffix}", f"_{name}{suffix}", f"{name}.hbs", name]
    names.append(f"partials/{name}{suffix}")
    return [posixpath.join(folder, file) for file in dict.fromkeys(names)]


class _Value(str):
    """A text from `vars`. It prints in hexadecimal, so that nothing trims or indents it."""

    def __str__(self) -> str:
        return _FENCE + self.encode(errors="surrogatepass").hex() + _FENCE


class _Renderer:
    """The compiled template, which only the process of `worker` may make or call."""

    def __init__(self, path: str, texts: Mapping[str, str], marks: Mapping[Role, str]) -> None:
        self._path, self._marks = path, marks
        self._engine = Handlebars(escape_html=False, strict=True)
        helpers: dict[str, Callable[[Any, HelperOptions], object]] = {
            "role": self._role,
            "json": _json,
            "eq": lambda given, _: operator.eq(*given),
            "ne": lambda given, _: operator.ne(*given),
            "ifEquals": partial(_if, operator.eq),
            "unlessEquals": partial(_if, operator.ne),
            "$section": _section,
            "$length": _length,
            **dict.fromkeys((".", "this"), _this),
            **dict.fromkeys(("history", "section"), lambda *_: ""),
        }
        for name, helper in helpers.items():
            self._engine.register_helper(name, helper)
        for name, text in texts.items():
            with _errors(name):
                self._engine.register_template(name, text)
            self._engine.register_partial(name, text)

    def __call__(self, values: Values) -> Iterator[str]:
        marked = changed_values(
            values, lambda value: _Value(value) if isinstance(value, str) else value
        )
        with _errors(self._path):
            for position, piece in enumerate(self._engine.render(self._path, marked).split(_FENCE)):
                is_value = position % 2
                yield (
                    bytes.fromhex(piece).decode(errors="surrogatepass") if is_value else Own(piece)
                )

    def _role(self, given: list[object], _: HelperOptions) -> str:
        if role := role_named(given[0]):
            return self._marks[role]
        raise ValueError(f"the role {given[0]!r:.40} is not system, developer, user or model")


@contextmanager
def _errors(path: str) -> Iterator[None]:
    try:
        yield
    except StrictModeError as error:
        raise InputError.at(path, no_value(error.path.removeprefix("./"))) from None
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError.at(path, f"invalid Handlebars: {error!s:.200}") from None


def _if(holds: Callable[..., object], given: list[object], block: HelperOptions) -> str:
    return block.fn() if holds(*given) else block.inverse()


def _json(given: list[object], options: HelperOptions) -> str:
    indent = options.hash.get("indent") or None
    separators = (",", ": " if indent else ":")
    return _Value(
        json.dumps(given[0], ensure_ascii=False, indent=indent, separators=separators, default=str)
    )


def _section(given: list[object], block: HelperOptions) -> str:
    """A Mustache section, which sees the names around it, as one of Handlebars does not."""
    if not given[0]:
        return block.inverse()
    items = given[0] if isinstance(given[0], list) else given
    return "".join(
        block.fn({**mapping(block.context), **mapping(item), _ITEM: item}) for item in items
    )


def _this(_: object, options: HelperOptions) -> object:
    return mapping(options.context).get(_ITEM, options.context)


def _length(given: list[object], _: HelperOptions) -> object:
    return len(given[0]) if isinstance(given[0], list | str) else mapping(given[0]).get("length")
