"""The words for what models and the cache have to tell."""

from grader.core import notes
from grader.report.sentences.table import say

_WORKAROUNDS = {
    "json_schema": "response_format json_schema, so its answers were not held to the schema",
    "json_object": "response_format json_object, so JSON was asked for in the prompt alone",
    "developer": "the developer role, so those messages were sent as system messages",
    "system": "the system role, so those messages were joined to the user's",
}


def _refused(note: notes.ParameterRefused) -> str:
    workaround = _WORKAROUNDS.get(note.name, f"{note.name}, so it was left out")
    return f"{note.model} refused {workaround}."


def _limit_refused(note: notes.TokenLimitRefused) -> str:
    instead = note.instead or "no token limit"
    return f"{note.model} refused {note.name}, so {instead} was sent instead."


say(notes.ParameterRefused, _refused)
say(notes.TokenLimitRefused, _limit_refused)
say(notes.ParameterIgnored, "{model} cannot apply {name}, so it was left out.")
say(
    notes.LimitSpentOnReasoning,
    "{model} spent its token limit on reasoning and gave an empty answer; raise maxTokens or "
    "lower reasoningEffort.",
)
say(
    notes.DocumentsCut,
    "{model} read far fewer tokens than it was sent, so its server seems to cut long documents; "
    "raise its context length (Ollama: OLLAMA_CONTEXT_LENGTH).",
)
say(
    notes.EnglishOnlyJudge,
    "The local judge is made for English, and its verdicts on other languages are unreliable. "
    "Name an API model as judge.",
)
say(notes.CacheUnwritable, "The cache folder {folder} cannot be written: {cause}.")
say(
    notes.CacheCommitted,
    "The cache folder {folder} holds committed files, which could supply results, so it was not "
    "used. Remove them from git, or move cache-dir out of the repository.",
)
