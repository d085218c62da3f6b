"""Which library a prompt file was written for, and so by whose rules it is read."""

import re
from collections.abc import Sequence

from grader.inputs.prompts.chat_lists import Turn
from grader.inputs.prompts.keys import first, folded, merged
from grader.inputs.prompts.roles import ROLE_HELPER
from grader.inputs.prompts.syntax import FORMATS, Hints, has_kernel_variables

KERNEL_FILE = "skprompt.txt"  # its settings are in the config.json beside it
_LANGCHAIN_TYPES = ("prompt", "few_shot", "chat")
_JINJA_SUFFIXES = (".jinja", ".jinja2", ".j2")


def hints_for(path: str, headers: Sequence[object], turns: Sequence[Turn]) -> Hints:
    settings = merged(map(folded, headers))
    name, text = path.lower(), "\n".join(turn.source.text for turn in turns)
    model = folded(settings.get("model"))
    syntax = FORMATS.get(_declared_format(settings).lower())
    if is_github_prompt(path) and "messages" in settings:
        return Hints(syntax or "{{x}}")
    if name.endswith(".prompty") and not settings:
        return Hints(is_jinja=True, roles="lines", is_system=True)
    if name.endswith(".prompty"):
        if model.get("api") == "completion":
            return Hints(syntax or "jinja", roles="none")
        is_v1 = "sample" in settings or model.keys() & {"api", "configuration", "parameters"}
        return Hints(syntax or "jinja", roles="prompty1" if is_v1 else "prompty2", is_system=True)
    if "schema" in folded(settings.get("input")) or re.search(ROLE_HELPER, text):
        return Hints(syntax or "handlebars", roles="dotprompt")
    if name.endswith(".prompt") and settings:
        return Hints(syntax or ("handlebars" if "input" in settings else None), roles="dotprompt")
    if any(
        isinstance(header, dict) and header.get("_type") in _LANGCHAIN_TYPES for header in headers
    ):
        return Hints(syntax or "{x}", roles="none")
    if name.endswith(KERNEL_FILE) or syntax == "{{$x}}" or has_kernel_variables(text):
        return Hints(syntax or "{{$x}}", roles="xml")
    variables = settings.get("inputvariables")
    if isinstance(variables, list) and all(isinstance(name, str) for name in variables):
        return Hints(syntax, roles="none")  # LangChain's, where Semantic Kernel has mappings
    if syntax and (variables or "executionsettings" in settings):
        return Hints(syntax, roles="xml")
    is_prompty = bool(model.keys() & {"api", "apitype", "configuration", "connection"})
    return Hints(syntax, is_jinja=is_prompty or name.endswith(_JINJA_SUFFIXES))


def is_github_prompt(path: str) -> bool:
    return path.lower().endswith((".prompt.yml", ".prompt.yaml"))


def _declared_format(settings: dict[str, object]) -> str:
    """Reads LangChain's `template_format`, or Prompty's `template` in any of its shapes."""
    value = first(settings, "templateformat", "template")
    while isinstance(value, dict):
        value = first(folded(value), "format", "kind", "type")
    return value if isinstance(value, str) else ""
