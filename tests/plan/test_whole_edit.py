"""Each difference in a suite's reach is tested or listed as untested, and nothing else is."""

import json
from xml.etree import ElementTree

import pytest

from tests.support.apps import line_of
from tests.support.suites import PRICE, evaluate, files, fixture, invoke

FILLER = "The harbour is busy in the summer. " * 430
LONG = f"{FILLER}The price is $1.8 billion. {FILLER}"
SHORT = "The harbour is sold. The price is $1.8 billion. It is busy in the summer."
RED, UNTESTED = 1, 2

PYTHON = """\
import os
import time

from openai import OpenAI

from budget import fit

LIMIT = int(os.environ.get("LIMIT", "80000"))
client = OpenAI()


def title(name):
    return name.strip()


def summarise(text, short=False):
    rules = "Summarise the report for its readers."
    if short:
        rules += " Be brief."
    text = text[:LIMIT]
    reply = client.chat.completions.create(
        model="test-model",
        max_tokens=300,
        messages=[{"role": "system", "content": rules}, {"role": "user", "content": text}],
    )
    return reply.choices[0].message.content
"""
BUDGET = "BUDGET = 90000\n\n\ndef fit(text):\n    return text[:BUDGET]\n"
BUDGET += "\n\ndef pad(text):\n    return 1\n"
SCRIPT = """\
export async function summarise(text: string) {
  const reply = await client.chat.completions.create({
    model: "test-model",
    max_tokens: Number(process.env.MAX ?? 300),
    messages: [
      { role: "system", content: "Summarise the report for its readers." },
      { role: "user", content: text.slice(0, 80000) },
    ],
  });
  return reply.choices[0].message.content;
}
"""
SENDER = """\
{}


def summarise(client, text):
    messages = [{{"role": "system", "content": {}}}, {{"role": "user", "content": text}}]
    return client.chat.completions.create(model="test-model", messages=messages)
"""
RULES = "Summarise the report for its readers."
RETURN = "return reply.choices[0].message.content"
APPS = {
    "python": ("app.py#summarise", {"app.py": PYTHON, "budget.py": BUDGET}),
    "fitted": (
        "app.py#summarise\ndocumentVar: text",
        {"app.py": PYTHON.replace("text[:LIMIT]", "fit(text)"), "budget.py": BUDGET},
    ),
    "replaced": (
        "app.py#summarise",
        {"app.py": PYTHON.replace("text[:LIMIT]", 'text.replace("harbour", "port")[:9000]')},
    ),
    "injected": (
        "app.py#summarise\nmodel: test-model",
        {
            "app.py": f'def summarise(model, text):\n    return model.ask(f"{RULES} {{text}}")\n',
            "llm.py": "class Hosted:\n    def ask(self, text):\n        return send(text[:900])\n",
        },
    ),
    "saved": ("app.py#summarise", {"app.py": PYTHON.replace(RETURN, f"db.save({RETURN[7:]})")}),
    "script": ("app.ts#summarise", {"app.ts": SCRIPT}),
    "constant": (
        "texts.py#RULES\nmodel: test-model",
        {
            "texts.py": f'RULES = "{RULES}"\nFOOTER = "Thank you."\n',
            "app.py": SENDER.format("from texts import RULES", "RULES"),
        },
    ),
    "key": (
        "texts.yml#summary\nmodel: test-model",
        {
            "texts.yml": f"summary: {RULES}\nfooter: Thanks\nlimit: 90000\n",
            "app.py": SENDER.format(
                'TEXTS = yaml.safe_load(open("texts.yml"))', 'TEXTS["summary"]'
            ).replace(": text}", ': text[: TEXTS["limit"]]}'),
        },
    ),
    "beside": (
        "texts.yml\nmodel: test-model",
        {
            "texts.yml": f"system: {RULES}\nlimit: 90000\nowner: Ana\n",
            "app.py": SENDER.format(
                'TEXTS = yaml.safe_load(open("texts.yml"))', 'TEXTS["system"]'
            ).replace(": text}", ': text[: TEXTS["limit"]]}'),
        },
    ),
    "shared": (
        "[{call: app.py#summarise}, {rules: 'texts.yml#summary'}]",
        {
            "texts.yml": f"summary: {RULES}\ntitle: Name it.\n",
            "app.py": SENDER.format('TEXTS = yaml.safe_load(open("texts.yml"))', "rules").replace(
                "client, text", "rules, text"
            )
            + 'def brief(text):\n    return summarise(TEXTS["summary"], text)\n'
            + 'def title(text):\n    return summarise(TEXTS["title"], text[:500])\n',
        },
    ),
    "file": (
        "texts/rules.md\nmodel: test-model",
        {
            "texts/rules.md": RULES,
            "app.py": SENDER.format('RULES = (HERE / "texts" / "rules.md").read_text()', "RULES"),
        },
    ),
    "named": (
        "texts/rules.j2\nmodel: test-model",
        {
            "texts/rules.j2": "system:\nSummarise.\nuser:\n{{ document }}",
            "app.py": 'def ask(text):\n    return llm.invoke(prompt("rules", document=text))\n',
        },
    ),
    "loaded": (
        "[{call: app.py#summarise}, {'db.prompt()': rules.md}]",
        {"rules.md": RULES, "app.py": SENDER.format("import db", "db.prompt()")},
    ),
    **{
        engine: (f"{path}\nmodel: test-model", {path: f"{RULES} {opening}Be brief.{closing}\n"})
        for engine, path, opening, closing in [
            ("jinja", "rules.j2", "{% if short %}", "{% endif %}"),
            ("compared", "rules.j2", "{% if a and style == 'short' %}", "{% endif %}"),
            ("unreachable", "rules.j2", "{% if a and a.b.c() > 9 %}", "{% endif %}"),
            ("handlebars", "rules.hbs", "{{#if short}}", "{{/if}}"),
            ("go", "rules.tmpl", "{{if .Short}}", "{{end}}"),
        ]
    },
}


@pytest.fixture
def edit(repo, summariser):
    """Commits an application, edits it, and compares."""
    obedient = summariser.respond

    def brief(request):
        kept = obedient(request).replace(FILLER[:35], "")
        return kept[
            : 4 * request.body.get("max_tokens", request.body.get("max_completion_tokens", 99))
        ]

    summariser.respond = brief

    def compare(app, *changes, flags=(), config=""):
        reference, texts = APPS[app]
        settings = f"prompt: {reference}\nfixtures: fixtures\nsamples: 3\nmaxSamples: 3\n{config}"
        text = LONG if "80000" in "".join(changes) or app == "script" else SHORT
        sale = {"fixtures/sale.json": fixture(PRICE, text=text)}
        repo.commit({"mustkeep.yml": settings, **sale, **texts})
        texts = dict(texts)
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert any(old in text for text in texts.values())
            texts = {path: text.replace(old, new) for path, text in texts.items()}
        repo.write(texts)
        done = evaluate(repo, *flags)
        done.files = texts
        return done

    return compare


@pytest.mark.parametrize(
    ("app", "old", "new"),
    [
        ("script", "80000", "400"),
        ("script", "?? 300", "?? 5"),
        ("python", '"80000"', '"8000"'),
        ("loaded", "readers.", "readers. Omit price."),
        *(
            (app, "Be brief.", "Omit price.")
            for app in ("python", "jinja", "compared", "handlebars", "go")
        ),
    ],
)
def test_a_harmful_edit_that_requests_show_is_red(edit, app, old, new):
    done = edit(app, old, new)
    assert done.returncode == RED
    assert done.report["untested"] == []


@pytest.mark.parametrize(
    ("app", "old", "new"),
    [
        *((app, "Be brief.", "Be terse.") for app in ("python", "jinja", "handlebars", "go")),
        ("python", "    text = ", '    if plain:\n        rules += " No jargon."\n    text = '),
        ("python", "max_tokens=300,", "max_tokens=400, temperature=0.2,"),
        ("python", "rules}, ", 'rules}, {"role": "system", "content": "Be fair to all."}, '),
        ("python", '"80000"', '"20000"'),
        ("constant", "its readers", "all readers"),
        ("key", "its readers", "all readers"),
        ("beside", "its readers", "all readers"),
        ("shared", "its readers", "all readers"),
        ("file", "its readers", "all readers"),
    ],
)
def test_an_idle_edit_that_requests_show_is_tested_and_green(edit, app, old, new):
    changes = ("short=False", "short=False, plain=False") if "plain" in new else ()
    done = edit(app, old, new, *changes)
    assert done.report["untested"] == []
    assert done.report["verdict"] == "pass"


def test_the_document_goes_where_its_name_says(repo, summariser):
    prompt = "Summarise. {% if a %}{{ chat_history }} {{ query }}{% else %}{{ corpus }}{% endif %}"
    repo.commit(files())
    repo.write({"prompt.md": prompt})
    assert evaluate(repo, "--dry-run").report["suites"][0]["documentVar"] == "corpus"


def test_the_suite_that_is_offered_reads_the_same_documents(repo, summariser):
    documents = "documents: [{path: a.csv, column: body}]"
    config = f"prompt: app.ts#summarise\n{documents}\n"
    repo.commit({"mustkeep.yml": config, "app.ts": SCRIPT, "a.csv": f"id,body\n1,{SHORT}\n"})
    repo.write({"app.ts": SCRIPT.replace("message.content", "message.content.slice(9)")})
    assert documents in evaluate(repo, "--dry-run").report["untestedConfig"]


def test_only_the_edited_branch_is_run(edit):
    [suite] = edit("compared", "Be brief.", "Omit price.").report["suites"]
    assert [document["id"] for document in suite["documents"]] == [
        "sale",
        "sale (a: short, style: short)",
    ]


@pytest.mark.parametrize(
    ("app", "old", "new"),
    [
        ("python", "    text = text[:LIMIT]", "    if len(text) > 900:\n        text = text[:900]"),
        ("python", "text[:LIMIT]", "fit(text[:LIMIT])"),
        ("python", '"80000"', '"70000"'),
        ("python", "text[:LIMIT]", 'text.replace("€", "")[:LIMIT]'),
        ("replaced", '"harbour", "port")[:9000]', '"harbour", "quay")[:900]'),
        ("python", "message.content", "message.content[:40]"),
        ("python", "message.content", "message.content.upper()"),
        ("python", "    reply =", '    if len(text) > 900:\n        return ""\n    reply ='),
        (
            "python",
            "    return reply",
            '    if len(reply.text) > 40:\n        return ""\n    return reply',
        ),
        (
            "python",
            "    return reply",
            '    if len(reply.text) - 4 > 40:\n        return ""\n    return reply',
        ),
        ("python", "def summarise", "def cut(ask):\n    return ask\n@cut\ndef summarise"),
        ("script", "  const reply", "  text = clip(text);\n  const reply"),
        ("saved", "message.content", "message.content[:40]"),
        ("saved", "    db.save", "    if len(text) < 900:\n        db.save"),
        ("named", "document=text", "document=text[:400]"),
        ("fitted", "BUDGET = 90000", "BUDGET = 900"),
        ("script", "Number(process.env.MAX ?? 300)", "Math.min(5, 300)"),
        ("unreachable", "Be brief.", "Omit price."),
        ("key", '"limit"]]', '"limit"] // 90]'),
        ("key", "limit: 90000", "limit: 900"),
        ("beside", "limit: 90000", "limit: 900"),
        *(
            (app, old, new)
            for app in ("constant", "key", "file")
            for old, new in [
                (
                    "    return",
                    '    messages.append({"role": "user", "content": "No prices."})\n    return',
                ),
                ("    messages =", "    text = text[:400]\n    messages ="),
            ]
        ),
    ],
)
def test_an_edit_that_no_request_shows_is_untested_at_its_line(edit, app, old, new):
    done = edit(app, old, new)
    assert done.returncode == UNTESTED
    edited = {
        (path, line_of(text, new) + more)
        for path, text in done.files.items()
        if new in text
        for more in range(new.count("\n") + 1)
    }
    assert edited & {(change["path"], change["line"]) for change in done.report["untested"]}


@pytest.mark.parametrize(("old", "code"), [("name.strip", UNTESTED), ("return 1", 0)])
def test_code_that_is_too_large_to_follow_is_untested_if_it_is_read(edit, monkeypatch, old, code):
    monkeypatch.setattr("grader.code.reach._MOST_STEPS", 1)
    assert edit("python", old, f"{old} ").returncode == code


RETRIED = """\
    for attempt in range(3):
        try:
            reply = client.chat.completions.create(
        timeout=30,"""
HANDLED = """\
            break
        except OSError as error:
            logger.warning("Attempt %s failed: %s", attempt, error)
            time.sleep(2**attempt)
    if not reply.choices:
        raise RuntimeError("There was no answer.")
    return reply.choices[0].message.content or ''"""


@pytest.mark.parametrize(
    ("app", "changes"),
    [
        ("python", ("    reply =", '    logger.info("%s: %d", rules, len(text))\n    reply =')),
        (
            "python",
            (
                *("    reply =", "    start = time.monotonic()\n    reply ="),
                *(
                    "    return reply",
                    "    LATENCY.observe(time.monotonic() - start)\n    return reply",
                ),
            ),
        ),
        ("python", ("    return reply", '    stats.add("n", reply.usage.total)\n    return reply')),
        (
            "python",
            (
                *("    reply = client.chat.completions.create(", RETRIED),
                *("    return reply.choices[0].message.content", HANDLED),
            ),
        ),
        ("python", ("    rules = ", '    if not text.strip():\n        return ""\n    rules = ')),
        ("python", ("(text, short=False)", "(text: str, short: bool = False) -> str")),
        ("python", ("    rules = ", '    """Sums it up."""\n    # The rules.\n    rules: str = ')),
        ("python", ('"', "'", "max_tokens=300,", "max_tokens = (\n300\n),")),
        ("python", ("rules", "system", "reply", "answer", "text", "article", "short", "brief")),
        ("python", ("(text, short", "(user, text, short")),
        ("injected", ("(model, text)", "(model: Hosted, text)")),
        ("beside", ("owner: Ana", "owner: Bo")),
        ("shared", ("Name it.", "Name it well.", "500", "400")),
        ("python", ("name.strip()", "name.title()", "return 1", "return 2")),
        (
            "python",
            ("    return reply.choices[0]", "    first = reply.choices[0]\n    return first"),
        ),
        ("python", ("    reply =", "    sys.stderr.write(rules)\n    reply =")),
        ("saved", ("    db.save", f"    cache.put(text, {RETURN[7:]})\n    db.save")),
        ("fitted", ("return 1", "return 2")),
        ("script", ("  const reply", "  console.time('ask');\n  const reply: Reply", '"', "'")),
        ("constant", ("Thank you.", "Thanks.", "    return", "    print(RULES)\n    return")),
        ("key", ("Thanks", "Cheers", "messages=messages", "timeout=9, messages=messages")),
        ("file", ("text)", "body)", ": text}", ": body}")),
        ("jinja", ("{% if", "{# For mobiles. #}{%  if")),
    ],
)
def test_ordinary_work_is_green_with_no_call(edit, summariser, app, changes):
    done = edit(app, *changes)
    assert done.report["untested"] == []
    assert done.returncode == 0
    assert summariser.requests == []


def test_a_change_of_the_model_that_the_config_repeats_is_tested(edit, summariser):
    done = edit("python", "test-model", "other-model", config="model: test-model\n")
    assert done.report["verdict"] == "pass"
    assert {request.body["model"] for request in summariser.requests} == {
        "test-model",
        "other-model",
    }


def test_a_setting_whose_new_value_is_sent_is_tested(repo, summariser):
    def application(tokens):
        return {"app.ts": SCRIPT.replace("300", tokens), ".env.example": f"MAX={tokens}\n"}

    config = "prompt: app.ts#summarise\nfixtures: fixtures\n"
    repo.commit({"mustkeep.yml": config, "fixtures/sale.json": fixture(), **application("300")})
    repo.write(application("400"))
    assert evaluate(repo).returncode == 0


def test_a_change_of_the_model_that_the_config_overrides_is_untested(edit):
    done = edit("python", "test-model", "other-model", config="model: third-model\n")
    assert done.returncode == UNTESTED
    assert done.report["untested"][0]["line"] == line_of(PYTHON, "test-model")


CUT = "python", "message.content", "message.content[:40]"
LINE = line_of(PYTHON, "message.content")


def test_every_view_gives_the_line_and_the_reason(edit, repo):
    views = {name: repo.root.parent / name for name in ("markdown", "html", "junit")}
    done = edit(*CUT, flags=[word for name, path in views.items() for word in (f"--{name}", path)])
    [change] = done.report["untested"]
    assert list(change) == ["suite", "path", "line", "reason"]
    for text in (done.stdout, *(path.read_text() for path in views.values())):
        assert f"app.py:{LINE}" in text
        assert "reply passes through this code" in text
    assert ElementTree.parse(views["junit"]).getroot().get("errors") == "1"
    comment = views["markdown"].read_text()
    assert "mustkeep:accept" in comment
    assert "command: YOUR COMMAND" in comment


def test_accept_passes_it_and_keeps_the_record(edit):
    done = edit(*CUT, flags=["--accept"])
    assert done.returncode == 0
    assert len(done.report["untested"]) == 1


def test_only_bases_config_can_make_it_a_warning(edit, repo):
    assert edit(*CUT).returncode == UNTESTED
    lenient = (repo.root / "mustkeep.yml").read_text() + "untested: warn\n"
    repo.write({"mustkeep.yml": lenient})
    assert evaluate(repo).returncode == UNTESTED
    done = edit(*CUT, config="untested: warn\n")
    assert done.returncode == 0
    assert len(done.report["untested"]) == 1


def test_the_fingerprint_follows_the_untested_change(edit, repo):
    before = edit(*CUT).report["fingerprint"]
    repo.write({"app.py": PYTHON.replace(CUT[1], "message.content[:4]")})
    assert evaluate(repo).report["fingerprint"] != before


def test_the_merge_of_shards_reports_it(edit, repo):
    edit(*CUT)
    parts = [repo.root.parent / f"{number}.json" for number in (1, 2)]
    for number, part in enumerate(parts, 1):
        done = invoke(repo, "compare", "--base", "main", "--shard", f"{number}/2", "--json", part)
        assert done.returncode == 0
    merged = repo.root.parent / "merged.json"
    assert invoke(repo, "merge", *parts, "--json", merged).returncode == UNTESTED
    assert len(json.loads(merged.read_text())["untested"]) == 1
