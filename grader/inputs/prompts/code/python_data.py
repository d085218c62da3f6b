"""Python constants that are read as a data file is: a dict of settings, or a list of lines."""

from grader.inputs.prompts.chat_lists import is_lines, read_turns
from grader.inputs.prompts.code.literal_data import as_plain
from grader.inputs.prompts.code.naming import may_name_prompt
from grader.inputs.prompts.code.requests import CodeMessage
from grader.inputs.prompts.code.scope import Function, Names
from grader.inputs.prompts.code.selection import CodePrompt
from grader.inputs.prompts.code.source_file import SourceFile
from grader.inputs.prompts.code.values import Built, Data, KnownText, origins_of
from grader.inputs.prompts.data_files import find_entry, holds_prompt
from grader.inputs.prompts.includes import Includes
from grader.inputs.prompts.placeholders import has_placeholder


def python_default(file: SourceFile) -> str | None:
    """A module's one prompt constant needs no selector, whatever its functions hold."""
    constants = {
        name: as_plain(value) if isinstance(value, KnownText | Built | Data) else None
        for (name, *keys), value in file.top.variables.items()
        if not keys and file.language.name == "python"
    }
    held = [
        name
        for name, value in constants.items()
        if holds_prompt(value) or (value is None and "prompt" in name.lower())
    ]
    if len(held) != 1 or (value := constants[held[0]]) is None:
        return None
    return held[0] if may_name_prompt(held[0]) or has_placeholder(str(value)) else None


def python_data(
    file: SourceFile, names: Names, includes: Includes
) -> tuple[CodePrompt | None, list[object]]:
    """The prompt in such a constant, and the dicts that may hold its settings."""
    found = file.defined(names) if file.language.name == "python" else None
    if found is None or isinstance(found, Function):
        return None, []
    if not (isinstance(value := as_plain(found), dict) or is_lines(value)):
        return None, []
    entry = find_entry(value, None, file.path, ".".join(names))
    origins = tuple(origins_of(found))
    turns = read_turns(entry.value, file.path, includes)
    parts = tuple(CodeMessage(turn.role, KnownText(turn.source.text, origins)) for turn in turns)
    return CodePrompt(names, parts, is_request=True), list(entry.headers)
