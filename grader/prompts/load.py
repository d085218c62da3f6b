"""Loads the prompt that a reference names."""

import dataclasses
import posixpath
import re
from contextlib import suppress
from typing import NamedTuple, cast

from grader import addons
from grader.config import CALL
from grader.config.formats import JSON_SUFFIXES, YAML_SUFFIXES, parse_data, parse_json, parse_yaml
from grader.core import limits, paths
from grader.core.errors import InputError, Problem
from grader.core.request import Composition, Role, Route, route_of
from grader.prompts.data_files import Turn, find_entry, is_chat, read_turns
from grader.prompts.includes import Includes, split_front_matter
from grader.prompts.prompt import Prompt, Selected, assemble, compose
from grader.prompts.settings import (
    declared_provider,
    declared_samples,
    folded,
    merged,
    unsent_outputs,
    unsent_parts,
    without_provider,
)
from grader.prompts.syntax import KERNEL_FILE, Reading, hints_for, is_github_prompt, readings
from grader.prompts.template import TemplateText, quoted_names, too_large
from grader.revisions.tree import Tree

_DATA_SUFFIXES = (*JSON_SUFFIXES, *YAML_SUFFIXES, ".toml")
_NEAR_PLACEHOLDER = (
    r"(?i)(?:\{\{?|\$|%\(|<<|\[\[?) *(?:document|text|input|content|transcript|article)\b"
    r"(?:[ \w]{0,20}(?:\}\}?|\)s|>>|\]\]?))?|(?<!\": )(?<!\":)\{0?\}|(?<!\w)%s\b"
)


def _data(text: str, path: str, selector: str | None) -> object:
    """Parses a data file, or a chat list in a file of any suffix. Gives None for text."""
    if path.lower().endswith(_DATA_SUFFIXES) or (selector and paths.is_resource_file(path)):
        try:
            return parse_data(text, path) or {}
        except InputError:
            header, body = split_front_matter(text, path)
            if selector or not header or is_chat(header) or not body.text.strip():
                raise
            return None
    is_json = re.match(r'\s*+(?:\[\s*+)?\{\s*+"', text)
    if is_json or re.search(r"(?m)^(?:messages:[ \t]*+$|- role:|template: [|>])", text):
        with suppress(InputError):
            if is_chat(data := (parse_json if is_json else parse_yaml)(text, path)):
                return data
    return None


class _Contents(NamedTuple):
    headers: list[object]  # the mappings that may hold settings, outermost first
    turns: list[Turn]
    own: object = None  # the mapping that is this prompt's alone


def _contents(includes: Includes, path: str, selector: str | None) -> _Contents:
    text = includes.read(path)
    if (data := _data(text, path, selector)) is not None:
        entry = find_entry(includes.insert_data(data, path), selector, path)
        headers = [folded(header).get("kwargs", header) for header in entry.headers]
        return _Contents(headers, read_turns(entry.value, path, includes), entry.value)
    if selector:  # of a `define` in a Go template
        return _Contents([], [Turn(None, TemplateText(text, path, entry=selector))])
    header, body = split_front_matter(text, path)
    settings = includes.insert_data(header, path)
    if not body.text.strip() and is_chat(settings):
        return _Contents([settings], read_turns(settings, path, includes), settings)
    body = dataclasses.replace(body, text=includes.insert_text(body.text, path))
    config = posixpath.join(posixpath.dirname(path), "config.json")
    if posixpath.basename(path) == KERNEL_FILE and includes.search(["config.json"], body) == config:
        settings = parse_json(includes.read(config), config)
    return _Contents([settings], [Turn(None, body)], settings)


def _read_file(tree: Tree, path: str, selector: str | None) -> Prompt:
    includes = Includes(tree, path)
    headers, turns, own = _contents(includes, path, selector)
    if not (text := "\n".join(turn.source.text for turn in turns)).strip():
        raise InputError.at(path, "holds no prompt text")
    if len(text) > limits.MAX_TEMPLATE_CHARS:
        raise too_large(path)
    hints = hints_for(path, headers, text)
    found = readings(turns, hints, includes)
    unread = unsent_parts(own, text)
    warnings = [Problem(path, f"its `{key}` is not sent to the model") for key in unread]
    warnings += _syntax_warnings(found, turns, path)
    prompt = assemble(includes.files, found, headers, warnings)
    model, maker = prompt.model, declared_provider(headers)
    is_dotprompt = hints.roles == "dotprompt" or path.lower().endswith(".prompt")
    if model.name and (is_dotprompt or is_github_prompt(path)):
        maker = maker or (model.name.rpartition("/")[0] if is_dotprompt else "")
        model = dataclasses.replace(model, name=without_provider(model.name))
    route = route_of(maker)
    return dataclasses.replace(
        prompt,
        route=route if "/" in route.host or not route.host else Route(),  # or it is no provider
        model=model,
        unsent={**prompt.unsent, **unread, **unsent_outputs(headers)},
        samples=merged(map(declared_samples, headers)),
        opening_role="user" if found[0].syntax == "handlebars" and is_dotprompt else "system",
    )


def _syntax_warnings(found: list[Reading], turns: list[Turn], path: str) -> list[Problem]:
    styles = [reading for reading in found if reading.uses]
    if len(styles) > 1:
        mixed = " and ".join(
            f"{reading.syntax} for {quoted_names(reading.uses)}" for reading in styles
        )
        cause = f"mixes placeholder styles, {mixed}; only the document's style is filled"
        return [Problem(path, cause)]
    if not styles and (near := re.search(_NEAR_PLACEHOLDER, turns[-1].source.text)):
        outcome = "so it is sent as text and the document follows as the user message"
        return [Problem(path, f"'{near[0]}' is not a placeholder, {outcome}")]
    return []


def load_prompt(tree: Tree, reference: str) -> Prompt:
    """Loads the prompt at a path, perhaps with a #selector, and every file that it includes."""
    loaded = {}
    if isinstance(reference, Composition):
        parts = reference.parts
        if parts[0].role != CALL:
            return compose([(cast(Role, role), load_prompt(tree, place)) for role, place in parts])
        reference, loaded = parts[0].reference, dict(parts[1:])
    path, selector = paths.split_selector(reference)
    if loaded and not paths.is_source_file(path):
        raise InputError.at(path, f"is no source code, so it cannot be a prompt's `{CALL}`")
    if posixpath.splitext(path)[1][1:].lower() in paths.OTHER_CODE.split("|"):
        cause = "is source code in a language that prompts cannot be read from"
        raise InputError.at(path, f"{cause}; give the prompt a file, or use --target-command")
    try:
        prompt: Prompt = (
            addons.code_prompts().load_from_source(tree, path, selector, loaded=loaded)
            if paths.source_language(path)
            else _read_file(tree, path, selector)
        )
    except RecursionError:
        raise InputError.at(path, "is nested too deeply to read") from None
    selected = [*prompt.selected] or [_selected(reference)]
    return dataclasses.replace(
        prompt, selected=(*selected, *map(_selected, loaded.values(), loaded))
    )


def _selected(place: str, expression: str = "") -> Selected:
    path, selector = paths.split_selector(place)
    return Selected(path, tuple(re.findall(r"[^./\[\]]+", selector or "")), False, expression)
