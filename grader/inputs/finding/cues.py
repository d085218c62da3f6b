"""The words by which a prompt is known. Every pattern is for lower-case text."""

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
