"""The prompt files that `benchmarks.formats` renders, by library."""

import json
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    files: dict[str, str]  # the prompt first
    values: dict[str, object] = field(default_factory=dict)
    document: str = "Sales rose 5%.\n\nCosts fell."
    variable: str = "text"


SHOTS = [{"role": "user", "content": "Long"}, {"role": "assistant", "content": "Short"}]
DIALOGUE = "Ann: hello\nassistant:\nBob: goodbye"
SIGNS = 'R&D says "x < 3" {a} {{b}}'


def saved(template="", values=None, files=None, document=Case.document, **fields):
    body = {"template": template} if template else {}
    data = {"_type": "prompt", "input_variables": ["text"], **body, **fields}
    return Case({"p.json": json.dumps(data), **(files or {})}, values or {}, document)


def dump(place, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", *place.split()], "kwargs": fields}


def template(text, **fields):
    fields = {"input_variables": [], "template_format": "f-string", **fields}
    return dump("prompts prompt PromptTemplate", template=text, **fields)


def said(kind, text, **fields):
    return dump(f"prompts chat {kind}MessagePromptTemplate", prompt=template(text, **fields))


def history(**fields):
    return dump("prompts chat MessagesPlaceholder", variable_name="history", **fields)


def chat(*messages, partials=None, **values):
    fields = {"messages": messages, "input_variables": [], "partial_variables": partials or {}}
    return Case({"p.json": json.dumps(dump("prompts chat ChatPromptTemplate", **fields))}, values)


RULES, ASK = said("System", "Be brief."), said("Human", "Cut {text}")
EXAMPLE = {"_type": "prompt", "input_variables": ["a", "b"], "template": "{a} > {b}"}
EXAMPLES = [{"a": "long", "b": "short"}, {"a": "longer", "b": "shorter"}]
FEW_SHOT = {"_type": "few_shot", "example_prompt": EXAMPLE, "examples": EXAMPLES}
LANGCHAIN = {
    "plain": saved("Cut {text}"),
    "YAML block": Case({"p.yaml": "_type: prompt\ntemplate: |\n  Cut\n  {text}\n"}),
    "no _type": Case({"p.yaml": 'input_variables: [text]\ntemplate: "user:\\n{text}"'}),
    "role lines": saved("system:\nBe brief.\nuser:\n{text}"),
    "message elements": saved('<message role="system">{text}</message>'),
    "escaped JSON": saved('As {{"a": {{"b": 1}}}}: {text}'),
    "escaped name": saved("Write {{text}} for {report}", {"report": "me"}),
    "escaped beside the document": saved("Write {{headline}} {{% if x %}} for {text}"),
    "dollar": saved("Over ${floor}: {text}", {"floor": 5}),
    "format": saved("{n:>4} {n:.1f} {text!r}", {"n": 3}),
    "list value": saved("{topics} {text}", {"topics": ["a", "b"]}),
    "null value": saved("{tone} {text}", {"tone": None}),
    "partial": saved("{n} {text}", partial_variables={"n": "3"}),
    "signs in the document": saved("{text}", document=SIGNS),
    "dialogue in the document": saved("{text}", document=DIALOGUE),
    "template_path": saved(template_path="t.txt", files={"t.txt": "user:\nCut {text}\n"}),
    "mustache": saved("{{#a}}{{.}},{{/a}} {{text}}", {"a": ["x", "y"]}, template_format="mustache"),
    "mustache escapes": saved("{{text}}", document=SIGNS, template_format="mustache"),
    "few-shot": saved(**FEW_SHOT, prefix="Cut.", suffix="{text} >"),
    "few-shot separator": saved(**FEW_SHOT, suffix="{text} >", example_separator="\n--\n"),
    "few-shot in files": saved(
        _type="few_shot",
        example_prompt_path="e.json",
        examples="x.json",
        prefix_path="a.txt",
        suffix_path="z.txt",
        files={"e.json": json.dumps(EXAMPLE), "x.json": json.dumps(EXAMPLES)}
        | {"a.txt": "Cut.\n", "z.txt": "{text} >"},
    ),
    "dumped": Case({"p.json": json.dumps(template("system:\nA\nuser:\n{text}"))}),
    "chat": chat(RULES, said("Human", "Long"), said("AI", "Short"), ASK),
    "chat role line": chat(said("System", "user:\nBe brief."), ASK),
    "chat escapes": chat(said("System", 'As {{"a": 1}} or {{title}}'), ASK),
    "chat partial": chat(said("System", "In {n}"), ASK, partials={"n": "3"}),
    "message partial": chat(said("System", "In {n}", partial_variables={"n": "3"}), ASK),
    "message format": chat(RULES, said("Human", "{a} {{text}}", template_format="mustache")),
    "finished message": chat(dump("schema messages SystemMessage", content="As {a} {{b}}"), ASK),
    "named role": chat(
        dump("prompts chat ChatMessagePromptTemplate", role="user", prompt=template("{text}"))
    ),
    "parts": chat(
        dump("prompts chat HumanMessagePromptTemplate", prompt=[template("A"), template("{text}")])
    ),
    "optional history": chat(RULES, history(optional=True), ASK),
    "given history": chat(RULES, history(), ASK, history=SHOTS),
    "history of pairs": chat(history(optional=True), ASK, history=[["human", "{a}"], ["ai", "b"]]),
}

CHAT = "system:\nBe brief.\n\nuser:\n{{text}}\n"
PROMPTY_BODIES = {
    "chat": CHAT,
    "no role line": "Cut {{text}}\n",
    "no role line, with a filter": "Cut {{ text | upper }}\n",
    "text above": "Be brief.\nuser:\n{{text}}",
    "user only": "user:\n{{text}}",
    "one hash": "# system:\nA\n#user:\n{{text}}",
    "two hashes": "system:\nA\n## Assistant:\nB\n### User:\nC\nuser:\n{{text}}",
    "capitals": "SYSTEM:\nA\nUser:\n{{text}}",
    "spaces": "  system :  \nA\n\tuser:\t\n{{text}}",
    "same line": "system:\nA\nuser: hello\nuser:\n{{text}}",
    "bold": "system:\nA\n**user:**\n{{text}}",
    "other names": "system:\nA\nhuman:\nB\nai:\nC\nuser:\n{{text}}",
    "developer": "developer:\nA\nuser:\n{{text}}",
    "function": "system:\nA\nfunction:\nB\nuser:\n{{text}}",
    "attributes": 'system:\nA\nuser[name="Ann"]:\n{{text}}',
    "brackets": "system:\nA\nuser[1]:\n{{text}}",
    "examples": "system:\nA\nuser:\nLong\nassistant:\nShort\nuser:\n{{text}}",
    "repeated role": "user:\nA\nuser:\n{{text}}",
    "closing role": CHAT + "assistant:",
    "empty message": "system:\n\nuser:\n{{text}}",
    "indented": "system:\n  A\n  B  \nuser:\n\n\n{{text}}\n\n",
    "Windows lines": CHAT.replace("\n", "\r\n"),
    "code fence": "system:\n```\nuser:\nhi\n```\nuser:\n{{text}}",
    "rule": "system:\nA\n---\nB\nuser:\n{{text}}",
    "message elements": 'system:\nAs <message role="user">a</message>\nuser:\n{{text}}',
    "entities": "system:\nR&amp;D < 3\nuser:\n{{text}}",
    "single braces": 'system:\nAs {"a": {title}} or ${b}\nuser:\n{{text}}',
    "single braces and a comment": "system:\nAs {document}{# no #}\nuser:\n{{text}}",
    "condition": "system:\nA\n{% if tone %}\nBe {{tone}}\n{% endif %}\nuser:\n{{text}}",
    "false condition": "{% if other %}\nsystem:\nA\n{% endif %}\nuser:\n{{text}}",
    "role beside a tag": "{% if tone %}system:\nA\n{% endif %}user:\n{{text}}",
    "role glued by a tag": "system:\nA\n{%- if tone -%}\nuser:\n{%- endif -%}\n{{text}}",
    "loop": "system:\n{% for t in topics %}\n- {{t}}\n{% endfor %}\nuser:\n{{text}}",
    "history": "{% for s in shots %}\n{{s.role}}:\n{{s.content}}\n{% endfor %}\nuser:\n{{text}}",
    "role variable": "{% for role in ['system', 'user'] %}\n{{role}}:\n{{text}}\n{% endfor %}",
    "values": "system:\n{{topics}} {{shots[0].content}} {{ 3 / 2 }}\nuser:\n{{text}}",
    "null value": "system:\nA {{nothing}}\nuser:\n{{text}}",
    "default": "system:\nIn {{ n | default(3) }}\nuser:\n{{text}}",
    "raw": "system:\n{% raw %}{{a}}{% endraw %}\nuser:\n{{text}}",
    "unset variable": "system:\nFor {{who}}.\nuser:\n{{text}}",
}
VALUES = {"tone": "dry", "topics": ["cost", "risk"], "shots": SHOTS, "nothing": None}


def prompty(header, body, values=VALUES, document=Case.document):
    return Case({"p.prompty": f"---\nname: p\n{header}\n---\n{body}"}, values, document)


def prompty_cases(header):
    return {name: prompty(header, body) for name, body in PROMPTY_BODIES.items()} | {
        "signs in the document": prompty(header, CHAT, document=SIGNS),
        "dialogue in the document": prompty(header, CHAT, document=DIALOGUE),
    }


V1, V2 = "model: {api: chat}", "model: {id: m}"
SECTIONS = "system:\n{{#topics}}\n- {{.}}\n{{/topics}}\nuser:\n{{text}}"
PROMPTY1 = prompty_cases(V1) | {
    "sample": prompty(f"{V1}\nsample: {{n: 3, text: a}}", "system:\n{{n}}\nuser:\n{{text}}"),
    "mustache": prompty(f"{V1}\ntemplate: mustache", SECTIONS),
    "completion": prompty("model: {api: completion}", CHAT),
}
PROMPTY2 = prompty_cases(V2) | {
    "input default": prompty(
        f"{V2}\ninputs: [{{name: n, kind: integer, default: 3}}]", "system:\n{{n}}\nuser:\n{{text}}"
    ),
    "thread": prompty(
        f"{V2}\ninputs: [{{name: past, kind: thread}}]", "system:\nA\n{{past}}\nuser:\n{{text}}"
    ),
    "mustache": prompty(f"{V2}\ntemplate: {{format: mustache, parser: prompty}}", SECTIONS),
    "no front matter": Case({"p.prompty": "Cut {{text}}"}),
}


def skprompt(text, config=None, document=Case.document, **values):
    files = {"skprompt.txt": text} | ({"config.json": json.dumps(config)} if config else {})
    return Case(files, values, document, "input")


def kernel_yaml(syntax, text, **values):
    data = {"name": "p", "template_format": syntax, "template": text}
    declared = {"input_variables": [{"name": "input"}]}
    return Case({"p.yaml": json.dumps(data | declared)}, values, variable="input")


SYSTEM, USER = '<message role="system">A</message>', '<message role="user">{{$input}}</message>'
KERNEL = {
    "plain": skprompt("Cut {{$input}}\n"),
    "spaces": skprompt("For {{ $who }}: {{ $input }}", who="me"),
    "role lines": skprompt("system:\nA\nuser:\n{{$input}}"),
    "role lines in a text file": Case({"p.txt": "User:\n{{$input}}"}, variable="input"),
    "messages": skprompt(f"{SYSTEM}\n{USER}\n"),
    "indented": skprompt(f"<message role='system'>\n  A\n  B\n</message>\n{USER}"),
    "text above": skprompt(f"Be brief.\n{USER}"),
    "text below": skprompt(SYSTEM + "\nCut {{$input}}"),
    "text between": skprompt(f"{SYSTEM}\nB\n{USER}"),
    "system only": skprompt('<message role="system">{{$input}}</message>'),
    "attributes": skprompt(SYSTEM + '<message name="Ann" role = "user">{{$input}}</message>'),
    "entities": skprompt(f'<message role="system">R&amp;D &lt;3 &#233; &amp;lt;</message>{USER}'),
    "entities in plain text": skprompt("R&amp;D &nbsp;{{$input}}"),
    "bare ampersand": skprompt(f'<message role="system">R&D</message>{USER}'),
    "unclosed": skprompt(f'<message role="system">A{USER}'),
    "CDATA": skprompt(f'<message role="system"><![CDATA[a < b & <c>]]></message>{USER}'),
    "comment": skprompt(f"<!-- note -->{SYSTEM}{USER}"),
    "text element": skprompt(SYSTEM + '<message role="user"><text>{{$input}}</text></message>'),
    "own element": skprompt(SYSTEM + '<message role="user">Cut <doc>{{$input}}</doc>.</message>'),
    "own element in plain text": skprompt("Cut this:\n<doc>{{$input}}</doc>"),
    "chat_history": skprompt(f"<chat_history>{SYSTEM}</chat_history>{USER}"),
    "quoted text": skprompt("{{ '{{' }}a{{ \"}}\" }} {{$input}}"),
    "braces": skprompt('As {"a": {title}}: {{$input}}'),
    "config.json": skprompt(
        "{{$n}} {{$input}}", {"input_variables": [{"name": "n", "default": "3"}]}
    ),
    "signs in the document": skprompt(SYSTEM + USER, document=SIGNS),
    "elements in the document": skprompt(SYSTEM + USER, document=SYSTEM),
    "YAML": kernel_yaml("semantic-kernel", f"Be brief.\n{USER}"),
    "Handlebars": kernel_yaml("handlebars", SYSTEM + "{{#if a}}B{{/if}} {{input}}", a=True),
    "Handlebars helper": kernel_yaml(
        "handlebars", SYSTEM + '{{#message role="user"}}{{input}}{{/message}}'
    ),
    "Jinja": kernel_yaml("jinja2", "user:\n{% if n < 3 %}A{% endif %} {{ input }}", n=1),
}


def dotprompt(body, header="model: m", files=None, document=Case.document):
    return Case({"p.prompt": f"---\n{header}\n---\n{body}", **(files or {})}, VALUES, document)


ROLES = '{{role "system"}}\nBe brief.\n{{role "user"}}\n{{text}}\n'
SCHEMA = "input: {schema: {text: string, 'focus?': string}}"
DOTPROMPT = {
    "plain": dotprompt("Cut {{text}}\n"),
    "roles": dotprompt(ROLES),
    "text above": dotprompt('Hello\n{{role "model"}}Yes{{role "user"}}{{text}}'),
    "repeated role": dotprompt('{{role "user"}}A{{role "user"}}{{text}}'),
    "empty message": dotprompt('{{role "system"}}\n{{role "user"}}{{text}}'),
    "role lines": dotprompt(CHAT),
    "role lines with a schema": dotprompt(CHAT, SCHEMA),
    "role lines in a partial": dotprompt("{{> a}}{{text}}", files={"_a.prompt": "user:\nA\n"}),
    "message elements": dotprompt('<message role="system">{{text}}</message>'),
    "history": dotprompt('{{role "system"}}A{{history}}{{role "user"}}{{text}}'),
    "text after history": dotprompt('{{role "system"}}A{{history}}{{text}}'),
    "optional": dotprompt(
        "{{#if focus}}On {{focus}}{{else}}All{{/if}} [{{focus}}] {{text}}", SCHEMA
    ),
    "default": dotprompt("{{n}} {{text}}", "input: {default: {n: 3}}"),
    "boolean": dotprompt("{{a}} {{text}}", "input: {default: {a: true}}"),
    "loop": dotprompt("A\n{{#each topics}}\n{{@index}}. {{this}}\n{{/each}}\n{{text}}"),
    "json": dotprompt("{{json shots}} {{json topics indent=2}} {{text}}"),
    "ifEquals": dotprompt('{{#ifEquals tone "dry"}}A{{else}}B{{/ifEquals}} {{text}}'),
    "partial": dotprompt('{{> a how="dry"}} {{text}}', files={"_a.prompt": "Be {{how}}."}),
    "comment": dotprompt("A {{! no }} {{~tone~}} \\{{b}} {{text}}"),
    "braces": dotprompt('As {"a": {document} } {{text}}', SCHEMA),
    "signs in the document": dotprompt(ROLES, document=SIGNS),
    "no variable": dotprompt("Be brief."),
}

CASES = {
    "langchain": LANGCHAIN,
    "prompty1": PROMPTY1,
    "prompty2": PROMPTY2,
    "kernel": KERNEL,
    "dotprompt": DOTPROMPT,
}
