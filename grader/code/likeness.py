"""Judges whether a text is a prompt, and whether it asks for a summary."""

import enum
import functools
import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from grader.code.naming import may_name_output
from grader.code.places import PROMPT_SUFFIXES, holds_interface_text
from grader.prompts.template import words_of

_START = r"(?:^|[.:!?\"'`>*)\]}\n-] *|\\n|\bplease,? |\bthen,? |\band |\bnow,? )"
_HELPER = (
    r"assistant|expert|\bai\b|model|bot\b|agent|analyst|writer|editor|summari[sz]er|specialist"
    r"|engineer|developer|translator|reviewer|researcher|journalist|tutor|teacher|helpful|creator"
    r"|professional|classifier|generator|extractor|evaluator|judge|tasked|note.?taker"
)
_MATERIAL = (
    r"text|document|article|transcript|conversation|content|e-?mail|message|meeting|chat|thread"
    r"|passage|paper|page|post|diff|notes|report|section|chunk|summar|context|discussion|video"
)

# Who the model is to be.
PERSONA = (
    rf"\byou(?: are|\\?['’]re) (?:now )?(?:an?|the|my|\w+,)\b[^.\n]{{0,70}}?(?:{_HELPER})"
    r"|\bact as (?:an?|the|my) |\byour (?:only )?(?:task|job|role|goal) is to\b|\byou are tasked\b"
    r"|\byou(?: will|\\?['’]ll) be (?:given|provided with)\b"
    r"|\bdu bist eine? |\bsie sind eine? |\b(?:deine|ihre) aufgabe (?:ist|besteht)"
    r"|\btu es une? |\bvous êtes une? |\b(?:ta|votre) (?:tâche|mission) (?:est|consiste)"
    r"|\beres una? |\bactúa como\b|\btu tarea es\b|\bvocê é uma? |\bsua tarefa é\b|\bsei un[ao]? "
    r"|\bje bent een |\bты [—–-] |\bтвоя задача|你是一[个位名個]|你的任[务務]是|あなたは.{2,40}です"
    r"|당신은 .{2,40}입니다"
)

# An order to summarise.
SUMMARISE = (
    rf"(?:{_START}|\b(?:to|must|should|will|you|that|who|\w+ly) )(?:summari[sz]es?|condense)\b"
    r"|, summari[sz]e (?:the|this|these)\b"
    r"|\b(?:write|produce|give|create|generate|provide|prepare|make|compose|return|output)\b"
    r"[^.\n]{0,80}?\b(?:summary|summaries|tl;?dr|synopsis|recap|digest|(?:meeting )minutes)\b"
    r"|\b(?:extract|list)\b[^.\n]{0,30}\b(?:key|main) (?:points|takeaways)\b"
    r"|\bfassen?\b[^.\n]{0,120}\bzusammen\b|\b(?:erstelle|schreibe)n?\b[^.\n]{0,60}zusammenfassung"
    r"|\brésume[sz]?\b(?! (?:is|and|or)\b)|\b(?:fais|faites|rédigez?)\b[^.\n]{0,40}\brésumé"
    r"|\bresum[ae] (?:el|la|los|las|est[ea]|o|os|en|em|lo)\b|\briassumi\b"
    r"|\b(?:haz|escribe|genera|crea|faça|crie|gere|escreva)\b[^.\n]{0,40}\bresum(?:en|o)\b"
    r"|\bvat\b[^.\n]{0,80}\bsamen\b|\b(?:суммируй|резюмируй|перескажи)"
    r"|\b(?:сделай|составь|напиши)[^.\n]{0,40}(?:резюме|кратк|пересказ|саммари)"
    r"|[请請帮幫][^。\n]{0,40}(?:总结|總結|摘要|概括)|(?:总结|總結|概括)(?:以下|下面|一下)"
    r"|要約(?:して|しなさい|せよ|を作成して)|요약(?:해|하세요|하시오|하라)"
)

# The text that the model is to work on.
MATERIAL = (
    rf"\b(?:following|above|below|given|provided) (?:\w+ ){{0,2}}(?:{_MATERIAL})"
    rf"|\b(?:{_MATERIAL})s? (?:below|above|provided)\b"
    r"|\bfolgende[nrs]? |\bsuivante?s?\b|\bsiguientes? |\bseguintes? |\bseguente |\bvolgende "
    r"|\bследующ|以下|下面|次の|다음 "
)

# Any other order that is given to a model more often than to a person.
TASK = (
    rf"{_START}(?:translate|classify|extract|analy[sz]e|rewrite|rephrase|reformulate|proofread"
    r"|generate|answer|write|identify|explain|describe|evaluate|determine|combine|suggest)"
    r" (?:the|this|these|an?|all|each|them|it|only|\d+|\{)"
)

# An order whose result is no summary.
_OTHER_TASK = (
    rf"(?:{_START}|\bto )(?:translate|classify|categori[sz]e|rephrase|proofread|rate|score)\b"
    rf"|(?:{_START}|\bto )(?:evaluate|assess|judge|verify|(?:decide|determine) (?:if|whether))"
    r" (?:\w+ ){0,2}(?:summar|overview)"
    r"|\banswer(?:ing)? (?:\S+ ){0,3}(?:questions?|query)\b|\bhelp(?:s|ing)? (?:the )?users?\b"
    r"|\b(?:write|create|generate|suggest|give|make)\b(?:(?!summar)[^.\n]){0,40}"
    r"\b(?:title|headline|tags|keywords|quer(?:y|ies)|questions|greeting|poem|reply)\b"
    r"|翻译|翻訳|übersetze|\btradui[st]|\btraduce\b"
)
_SHORTER = (
    r"\b(?:gist|brief(?:ing)?|overview|abstract|shorten|distil|highlights|takeaways|minutes|notes"
    r"|outline|boil|(?:key|main|important) (?:points|ideas|facts|information)|sum (?:\w+ ){0,2}up)"
)

# How the answer is to look. Each kind counts once.
RULES = (
    r"\b(?:respond|reply|answer|output|return)\b[^.\n]{0,20}\b(?:only|json|markdown|language)\b"
    r"|\bonly (?:return|output|respond|reply|use|include)\b|\byour (?:response|answer|output)\b",
    r"\b(?:do not|don\\?['’]t|never|avoid) (?:include|add|mention|invent|make up|repeat|output)\b",
    r"\bbullet(?:ed)?[ -](?:point|list)|\b(?:\d+|one|two|three|five|\})[ -](?:words|sentences?)\b"
    r"|\bconcise|\bsuccinct|\bbe brief\b|\bstichpunkt|\bsätzen?\b|\bphrases\b|\bfrases\b",
    r"\bthe user(?:\\?['’]s)? (?:asks|will|wants|question|request|input|query|message)",
)

SUMMARY_WORD = (
    r"summar|tl;?dr|digest|recap(?!tcha)|synopsis|condense|zusammenfass|résum|resumen|resumo"
    r"|riassun|samenvat|резюме|总结|總結|摘要|要約|요약"
)

# A file that has none of these holds no prompt. A search for them needs no regular expression.
STEMS = (
    *("prompt", "summar", "you are ", "you're ", "act as ", "your task", "your job", "you will be"),
    *("the following", "system", "instruction", "role", "condense", "tl;dr", "key points"),
    *("zusammen", "du bist", "aufgabe", "tu es ", "vous êtes", "ésum", "resum", "eres un", " é um"),
    *("riassum", "sei un", "samen", "je bent", "езюм", "ратк", "задача", "ерескаж", "уммируй"),
    *("你是", "总结", "總結", "摘要", "概括", "要約", "あなたは", "요약", "당신은"),
)

# Code that gives a text to a model, or names it as a prompt, whatever the text says.
IN_CODE = (
    r"(?:prompt|instruction)\w*[\"']?(?: *:[\w &'<>]+)? *(?:[:+.]?=|:|<<) *[\w.!(@$\s]{0,30}[\"'`<]"
    r"|(?:def|function|func|fn|fun|string) \w*prompt\w* *\(|role\W{1,6}\w{0,30}(?:system|user)\b"
    r"|\bsystem\w{0,12}[\"']? *[:=(,] *[\w(@$\s]{0,20}[\"'`<]|prompttemplate"
)


_ENOUGH = 4
_MOST_READ = 6_000
_OPENING = 300
_SHORT = 1_200

_WORD = r"[\u3040-\u9fff]{1,2}|[^\W\d_]{2,}"
_PROMPT_NAME = r"prompt|\bsystem\b|instruction|directive"
_ABOUT_A_PROMPT = r"(?:prompt (?:version|hash|id)|cache key)$"
_EXAMPLE = r"\b(?:examples?|samples?|suggestions?|shots?|demos?)\b|(?:title|label)$"
_MARKUP = (
    r"\s*(?:select\b[\s\S]+\bfrom\b|insert into\b|update \w+ set\b|(?:create|alter) table\b"
    r"|<(?:!doctype|html|head|body|div|span|p|h[1-6]|table|svg|\?xml)\b|usage:)"
)
_GENERATED = r"@generated|do not edit|auto-?generated"
_DOCUMENT_HOLE = r"\{[^{}\n]*(?:text|document|transcript|content|article|input)[^{}\n]*\}"


class Likeness(NamedTuple):
    prompt: int  # the weight of the evidence that it is one
    ruled_out: bool = False  # it is meant for people or for another program

    @property
    def is_prompt(self) -> bool:
        return self.prompt >= _ENOUGH


@functools.lru_cache(maxsize=1024)  # a search lists a file again for each name that it follows
def judge(
    text: str, path: str, *names: str, is_sent: bool = False, passed_to: str = ""
) -> Likeness:
    """Weighs a text's wording, and where it stands.

    `names` are its selectors. `is_sent` says that the code gives it a role, or to a model.
    """
    lower = text[:_MOST_READ].lower()
    is_interface = holds_interface_text(path) and not _is_key_of_prompt(names)
    is_other = not is_sent and _is_named_as_other(names, passed_to)
    if is_interface or is_other or re.match(_MARKUP, lower):
        return Likeness(0, ruled_out=True)
    order = re.search(SUMMARISE, lower)
    length = len(re.findall(_WORD, re.sub(r"\{[^{}]*\}", "", lower)))
    has_document = bool(re.search(_DOCUMENT_HOLE, lower))
    if length < 3 and not (order and has_document):
        return Likeness(0)
    own_name = _own_words(names)
    is_named = bool(re.search(_PROMPT_NAME, own_name)) or _is_key_of_prompt(names)
    file = words_of(posixpath.basename(path))
    evidence = (
        (4, re.search(PERSONA, lower)),
        (3, order),
        (1, not order and re.search(TASK, lower)),
        (1, re.search(MATERIAL, lower)),
        (1, has_document),
        (3, is_sent),
        (2, is_named or "prompt" in " ".join(names).lower()),
        (2, re.search(r"system (?:prompt|instruction)", own_name)),
        (1, "prompt" in path.lower() or re.search(r"\b(?:system|instructions?)\b", file)),
        (3, path.lower().endswith(PROMPT_SUFFIXES)),
        (1, length >= 15 and (is_sent or is_named)),
    )
    rules = min(3, sum(1 for rule in RULES if re.search(rule, lower)))
    return Likeness(rules + sum(weight for weight, holds in evidence if holds))


def _own_words(names: Sequence[str]) -> str:
    """Gives the words of the selectors without those of the classes and functions around them."""
    return " ".join(words_of(name.rpartition(".")[2]) for name in names)


def _is_key_of_prompt(names: Sequence[str]) -> bool:
    """Chrome's translations keep each text under `message`."""
    own = _own_words([name.removesuffix(".message") for name in names])
    return "prompt" in own and not may_name_output(own)


def is_example(name: str) -> bool:
    """Whether the selector is that of a text which is shown to a model or a user, and no order."""
    return re.search(_EXAMPLE, words_of(name)) is not None


def _is_named_as_other(names: Sequence[str], passed_to: str) -> bool:
    """Whether its names, or the function that takes it, show that no model reads the text."""
    if any(re.search(_ABOUT_A_PROMPT, _own_words([name])) for name in names):
        return True
    is_named = re.search(_PROMPT_NAME, _own_words(names))
    keys = [] if is_named else [name for name in names if "." in name]
    return may_name_output(f"{passed_to} {_own_words(keys)}")


def names_summary(name: str) -> bool:
    return re.search(SUMMARY_WORD, name.lower()) is not None


class Asks(enum.IntEnum):
    """How surely a request asks for a summary."""

    NO = 0
    LIKELY = 1
    PLAINLY = 2


def asks_for_summary(instructions: str, name: str = "") -> Asks:
    """Goes by the first order. Where there is none, the words or the prompt's name may tell."""
    lower = instructions[: 5 * _MOST_READ].lower()
    lower = re.sub(r"summar\w+ (?:of )?your\b", "", lower)  # the model's own work
    order, other = re.search(SUMMARISE, lower), re.search(_OTHER_TASK, lower)
    is_named = names_summary(name) and len(re.findall(_WORD, lower)) >= 12
    if order and not (other and other.start() <= order.start()):
        is_buried = _OPENING < order.start() < len(lower) - _OPENING and len(lower) > _SHORT
        return Asks.LIKELY if is_buried else Asks.PLAINLY
    if other and other.start() < _OPENING:
        is_next = re.search(r"(?:\band|\bthen|[.\n]) *summari[sz]e", lower[:_SHORT])
        return Asks.LIKELY if is_next else Asks.NO
    says = not other and re.search(f"{SUMMARY_WORD}|{_SHORTER}", lower[:_OPENING])
    return Asks.LIKELY if is_named or says else Asks.NO


def has_cue(path: str, excerpt: str) -> bool:
    """Whether a part of a file shows enough of a prompt to make the file worth parsing."""
    lower = excerpt.lower()
    if "prompt" in path.lower():
        return True
    if not (stems := [stem for stem in STEMS if stem in lower]):
        return False
    lines = (line for line in lower.split("\n") if any(stem in line for stem in stems))
    telling = "\n".join(f'{line[:_MOST_READ]}\n"' for line in lines)
    patterns = (IN_CODE, PERSONA, SUMMARISE, MATERIAL)
    return any(re.search(pattern, telling) for pattern in patterns)


def is_generated(source: str) -> bool:
    return bool(re.search(rf"(?im)^\s*(?:#|//|/?\*).*(?:{_GENERATED})", source[:400]))
