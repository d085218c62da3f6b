"""From a reference to a prompt: what kind of file it is, and what it declares."""

import dataclasses
import posixpath
import re

from grader.core import limits, paths
from grader.core.errors import InputError
from grader.core.references import Composition
from grader.inputs.files.structured import parse_json, parse_yaml
from grader.inputs.prompts import declared
from grader.inputs.prompts.chat_lists import Turn, is_chat, read_turns
from grader.inputs.prompts.composition import compose
from grader.inputs.prompts.data_files import Entry, find_entry
from grader.inputs.prompts.document_var import quoted_names
from grader.inputs.prompts.front_matter import parse_toml, split_front_matter
from grader.inputs.prompts.includes import Includes
from grader.inputs.prompts.keys import folded
from grader.inputs.prompts.output import response_format
from grader.inputs.prompts.owners import KERNEL_FILE, hints_for, is_github_prompt
from grader.inputs.prompts.prompt import Prompt
from grader.inputs.prompts.syntax import Reading, readings
from grader.inputs.prompts.template import too_large
from grader.inputs.revisions.tree import Tree

_PARSERS = {
    **dict.fromkeys((".json", ".jsonc", ".json5"), parse_json),
    **dict.fromkeys((".yaml", ".yml"), parse_yaml),
    ".toml": parse_toml,
}
_NEAR_PLACEHOLDER = (
    r"(?i)(?:\{\{?|\$|%\(|<<|\[\[?) *(?:document|text|input|content|transcript|article)\b"
    r"(?:[ \w]{0,20}(?:\}\}?|\)s|>>|\]\]?))?|(?<!\": )(?<!\":)\{0?\}|(?<!\w)%s\b"
)


def load_prompt(tree: Tree, reference: str) -> Prompt:
    """The prompt at a path, perhaps with a #selector, and every file that it includes."""
    if isinstance(reference, Composition):
        return compose([(role, load_prompt(tree, place)) for role, place in reference.parts])
    path, selector = paths.split_selector(reference)
    if paths.is_other_code(path):
        cause = "is source code in a language that prompts cannot be read from"
        raise InputError.at(path, f"{cause}; give the prompt a file, or use --target-command")
    try:
        if paths.source_language(path):
            from grader.inputs.prompts.code.load import load_from_source

            return load_from_source(tree, path, selector)
        return _load(Includes(tree, path), path, selector)
    except RecursionError:
        raise InputError.at(path, "is nested too deeply to read") from None


def _load(includes: Includes, path: str, selector: str | None) -> Prompt:
    headers, turns = _contents(includes, path, selector)
    if not any(turn.source.text.strip() for turn in turns):
        raise InputError.at(path, "holds no prompt text")
    if sum(len(turn.source.text) for turn in turns) > limits.MAX_TEMPLATE_CHARS:
        raise too_large(path)
    hints = hints_for(path, headers, turns)
    found = readings(turns, hints, includes)
    warnings = _syntax_warnings(found, turns, path)
    model = declared.innermost_model(headers, path, warnings)
    is_dotprompt = hints.roles == "dotprompt" or path.lower().endswith(".prompt")
    if model.name and (is_dotprompt or is_github_prompt(path)):
        model = dataclasses.replace(model, name=declared.without_provider(model.name))
    formats = [response_format(header, path, warnings) for header in headers]
    return Prompt(
        path=path,
        files=includes.files,
        model=model,
        response_format=next(filter(None, reversed(formats)), None),
        warnings=tuple(dict.fromkeys(warnings)),
        readings=tuple(found),
        defaults={k: v for each in headers for k, v in declared.declared_defaults(each).items()},
        samples={k: v for each in headers for k, v in declared.declared_samples(each).items()},
        opening_role="user" if found[0].syntax == "handlebars" and is_dotprompt else "system",
    )


def _contents(
    includes: Includes, path: str, selector: str | None
) -> tuple[list[object], list[Turn]]:
    """The mappings that may hold settings, outermost first, and the templates."""
    text = includes.read(path)
    if entry := _data_entry(includes, text, path, selector):
        headers = [folded(each).get("kwargs", each) for each in entry.headers]
        return headers, read_turns(entry.value, path, includes)
    header, body = split_front_matter(text, path)
    settings = includes.insert_data(header, path)
    if not body.text.strip() and is_chat(settings):
        return [settings], read_turns(settings, path, includes)
    body = dataclasses.replace(body, text=includes.insert_text(body.text, path))
    config = posixpath.join(posixpath.dirname(path), "config.json")
    if posixpath.basename(path) == KERNEL_FILE and includes.search(["config.json"], body) == config:
        settings = parse_json(includes.read(config), config)
    return [settings], [Turn(None, body)]


def _data_entry(includes: Includes, text: str, path: str, selector: str | None) -> Entry | None:
    """The prompt in a file of data; None for a file of text."""
    suffix = posixpath.splitext(path)[1].lower()
    if suffix not in _PARSERS:
        data = _disguised_data(text, path)
    else:
        try:
            data = _PARSERS[suffix](text, path)
        except InputError:
            header, body = split_front_matter(text, path)
            if selector or not header or is_chat(header) or not body.text.strip():
                raise
            return None
        if data is None:
            raise InputError.at(path, "holds no prompt text")
    return None if data is None else find_entry(includes.insert_data(data, path), selector, path)


def _disguised_data(text: str, path: str) -> object:
    """A chat list in a file whose suffix does not say JSON or YAML."""
    is_json = re.match(r'\s*+(?:\[\s*+)?\{\s*+"', text)
    if not (is_json or re.search(r"(?m)^(?:messages:[ \t]*+$|- role:|template: [|>])", text)):
        return None
    try:
        data = (parse_json if is_json else parse_yaml)(text, path)
    except InputError:
        return None
    return data if is_chat(data) else None


def _syntax_warnings(found: list[Reading], turns: list[Turn], path: str) -> list[str]:
    styles = [reading for reading in found if reading.uses]
    if len(styles) > 1:
        mixed = " and ".join(f"{each.syntax} for {quoted_names(each.uses)}" for each in styles)
        return [f"{path}: mixes placeholder styles, {mixed}; only the document's style is filled"]
    if not styles and (near := re.search(_NEAR_PLACEHOLDER, turns[-1].source.text)):
        outcome = "so it is sent as text and the document follows as the user message"
        return [f"{path}: '{near[0]}' is not a placeholder, {outcome}"]
    return []
