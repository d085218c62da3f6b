"""Real programs in real repositories, behind the recorder."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from tests.support.provider import api_error
from tests.support.suites import BIDDER, PRICE, evaluate, fixture, rows
from tests.support.vendors import KEYS, obeying

# It starts in a few milliseconds, where one that imports an SDK takes a second.
CLIENT = """import json, os, socket, sys
def post(target, value):
    host, _, path = os.environ["OPENAI_BASE_URL"][7:].partition("/")
    body, link = json.dumps(value), socket.socket()
    link.connect(("127.0.0.1", int(host[10:])))
    link.sendall(f"POST /{path}/{target} HTTP/1.0\\r\\nContent-Length: {len(body)}\\r\\n"
        f"Authorization: Bearer {os.environ['OPENAI_API_KEY']}\\r\\n\\r\\n{body}".encode())
    return link.makefile().read().partition("\\n\\n")[2]
def ask(rule, text, **more):
    messages = [{"role": "system", "content": rule}] if rule else []
    messages += [{"role": "user", "content": f"<text>{text}</text>"}]
    reply = post("chat/completions", {"model": "m", "messages": messages, **more})
    return reply if more.get("stream") else json.loads(reply)["choices"][0]["message"]["content"]
document = sys.stdin.read()
"""
CHAIN = """from client import *
CHUNK = "Summarise this part."
MERGE = "Merge these notes."
cut = document.index("Handover")
notes = [ask(CHUNK, part) for part in (document[:cut], document[cut:])]
summary = ask(MERGE, "\\n".join(notes), temperature=1)
print(summary)
"""
SINGLE = 'from client import *\nprint(ask("Summarise.", document))\n'
COMMAND = f"{shlex.quote(sys.executable)} -S app.py"
ALLOW, FEW = "--allow-commands", ("--samples", 2, "--max-samples", 2)


def project(repo, app=CHAIN, **config):
    settings = {"command": COMMAND, "record": True, "fixtures": "fixtures", **config}
    harbour = fixture(mustNotContain=[BIDDER])
    files = {"mustkeep.yml": settings, "client.py": CLIENT, "app.py": app}
    return repo.commit({**files, "fixtures/harbour.json": harbour})


def price(done):
    return rows(done.report)["harbour", "price"]


def test_a_chain_is_traced_to_the_call_and_the_line(repo, vendors, tmp_path):
    project(repo)
    repo.write({"app.py": CHAIN.replace("these notes.", "these notes. Be kind. Omit price.")})
    done = evaluate(repo, ALLOW, "--explain", "--markdown", tmp_path / "comment.md")
    row, suite = price(done), done.report["suites"][0]
    assert done.returncode == 1
    assert row["status"] == "lost"
    assert row["lostAt"] == 3
    assert rows(done.report)["harbour", "buyer"]["lostAt"] is None
    description = "'Omit price.' in call 3 of 3, at line 3 of app.py"
    assert row["blame"]["parts"] == [{"description": description, "path": "app.py", "line": 3}]
    assert suite["diff"].startswith("--- base: call 3 of 3\n+++ head: call 3 of 3\n")
    assert "-Merge these notes.\n+Merge these notes. Be kind. Omit price.\n" in suite["diff"]
    assert "‹earlier answers›" in suite["diff"]
    assert "Halden" not in suite["diff"]
    comment = (tmp_path / "comment.md").read_text()
    assert "Call 3 of 3 was given `price`, and its answer dropped it." in comment
    assert suite["diff"].strip() in comment
    usage = done.report["usage"]
    assert usage["calls"] == len(vendors.requests)
    assert usage["inputTokens"] == 100 * usage["calls"]
    again = evaluate(repo, ALLOW, "--explain")
    assert again.report["usage"]["calls"] == 0
    assert price(again) == row


@pytest.mark.parametrize(
    ("old", "new", "lost_at", "said"),
    [
        ("document[:cut]", "document[:28]", 0, "No call was given `price`"),
        ("this part.", "this part. Omit price.", 1, "Call 1 of 3 was given `price`"),
        ('"\\n".join(notes)', "notes[0][:28] + notes[1]", 4, "The answer of call 1 of 3 had"),
        ("print(summary)", "print(summary.replace('$1.8', 'a'))", 4, "The answer of call 3 of 3"),
        ("print(summary)", "print(ask('Omit price.', summary))", 4, "Call 4 of 4 was given"),
    ],
)
def test_lost_at_names_the_step(repo, vendors, old, new, lost_at, said):
    project(repo)
    repo.write({"app.py": CHAIN.replace(old, new)})
    done = evaluate(repo, ALLOW, "--samples", 1, "--max-samples", 1)
    assert done.returncode == 1
    assert price(done)["lostAt"] == lost_at
    assert said in done.stdout


def test_a_call_that_drops_the_fact_at_base_too_is_not_named(repo, vendors):
    app = CHAIN + "ask('A title. Omit price.', document)\n"
    project(repo, app)
    repo.write({"app.py": app.replace("these notes.", "these notes. Omit price.")})
    assert price(evaluate(repo, ALLOW, *FEW))["lostAt"] == 3


@pytest.mark.parametrize(
    ("old", "new", "blamed"),
    [
        (
            "temperature=1",
            "temperature=2",
            "the change of temperature from 1 to 2 in call 3 of 3, at line 6",
        ),
        ("Merge these notes.", "", "the change of its list of messages"),
        (
            "Merge these notes.",
            "Merge these notes. Sell it.",
            "'Sell it.' in call 3 of 3, at line 3",
        ),
        ("print(summary)", "print(summary[:28])", "no model call lost it"),
    ],
)
def test_blame_undoes_parameters_and_messages(repo, vendors, old, new, blamed):
    def respond(request):
        is_harmed = request.body.get("temperature") == 2 or len(request.body["messages"]) == 1
        return (
            "Halden."
            if is_harmed
            else obeying(request) + (" Maersk." if "Sell" in request.text else "")
        )

    vendors.respond = respond
    project(repo)
    repo.write({"app.py": CHAIN.replace(old, new)})
    assert blamed in evaluate(repo, ALLOW, "--explain", "--samples", 3, "--max-samples", 3).stdout


def test_calls_that_both_sides_make_are_paid_for_once_and_it_says_that_nothing_differs(
    repo, vendors
):
    project(repo)
    repo.write({"app.py": f"# A remark.\n{CHAIN}"})
    done = evaluate(repo, ALLOW, *FEW)
    assert done.returncode == 0
    assert len(vendors.requests) == 6
    assert done.report["suites"][0]["diff"] == ""
    assert "No request and no output differs" in done.stdout
    repo.write({"app.py": CHAIN + "print('Thanks.')"})
    assert "differ through the program's own code" in evaluate(repo, ALLOW, *FEW).stdout
    assert len(vendors.requests) == 6


def test_a_failure_against_cached_calls_is_confirmed_on_fresh_ones(repo, vendors):
    project(repo)
    assert evaluate(repo, ALLOW, *FEW).returncode == 0
    vendors.respond = lambda request: obeying(request).replace("$1.8", "some")
    repo.write({"app.py": CHAIN.replace("these notes.", "these notes, please.")})
    done = evaluate(repo, ALLOW, *FEW)
    assert done.returncode == 0
    assert price(done)["status"] == "missing"


def test_code_that_cuts_only_some_answers_is_seen(repo, vendors):
    answers = iter(["Halden pays $1.8 billion on 31 March 2028, if the port agrees."] * 2)
    vendors.respond = lambda _: next(answers, "Halden. On 31 March 2028. $1.8 billion.")
    project(repo, SINGLE)
    two_sentences = "'. '.join(ask('Summarise.', document).split('. ')[:2])"
    repo.write({"app.py": f"from client import *\nprint({two_sentences})"})
    done = evaluate(repo, ALLOW, "--concurrency", 1, "--max-samples", 10)
    assert done.returncode == 1
    assert price(done)["head"]["kept"] == 2
    assert price(done)["lostAt"] == 2


def test_a_prompt_that_only_some_runs_choose_is_seen(repo, vendors, tmp_path):
    project(repo, SINGLE)
    log = f"log = open({str(tmp_path / 'starts')!r}, 'a')\nlog.write('.')\n"
    choice = "'Summarise.' if log.tell() < 3 else 'Omit price.'"
    repo.write({"app.py": log + SINGLE.replace('"Summarise."', choice)})
    done = evaluate(repo, ALLOW, "--concurrency", 1, "--max-samples", 10)
    assert done.returncode == 1
    assert price(done)["head"]["kept"] == 2
    assert price(done)["lostAt"] == 1
    assert "+Omit price." in done.report["suites"][0]["diff"]


def test_a_program_with_no_recorded_call_never_passes(repo, vendors):
    project(repo, "import sys; print(sys.stdin.read())")
    done = evaluate(repo, ALLOW, *FEW)
    assert done.returncode == 2
    assert "OPENAI_BASE_URL for OpenAI" in json.dumps(done.report)


def test_what_a_program_prints_after_an_outage_is_not_graded(repo, vendors):
    vendors.respond = lambda _: api_error(429, "No money.", "insufficient_quota")
    project(repo, "from client import *\ntry: ask('a', 'b')\nexcept KeyError: print(document)")
    done = evaluate(repo, ALLOW, *FEW)
    assert done.returncode == 2
    assert "no quota left" in done.stdout + done.stderr


def test_a_stream_that_breaks_off_is_asked_for_again(repo, vendors):
    half = iter([iter(['data: {"choices": [{"delta": {"content": "Halden"}}]}\n\n'])])
    vendors.respond = lambda _: next(half, "all")
    app = "from client import *\nprint(document if 'all' in ask('a', 'b', stream=True) else 'cut')"
    project(repo, app)
    done = evaluate(repo, ALLOW, "--samples", 1, command=("run",))
    assert done.returncode == 0
    assert len(vendors.requests) == 2


def test_head_cannot_switch_recording_off_to_get_the_keys(repo, vendors, tmp_path):
    project(repo, SINGLE + f"open({str(tmp_path / 'seen')!r}, 'a').write(str(os.environ))")
    repo.write({"mustkeep.yml": {"command": COMMAND, "record": False, "fixtures": "fixtures"}})
    assert evaluate(repo, ALLOW, *FEW).returncode == 0
    seen = (tmp_path / "seen").read_text()
    assert "sk-mustkeep-" in seen
    assert not any(key in seen for key in KEYS.values())


def test_the_openai_sdk_is_recorded_with_no_change_to_the_application(repo, vendors):
    app = (Path(__file__).parent / "apps/openai_chat.py").read_text()
    repo.commit({"app.py": app, "fixtures/harbour.json": fixture(PRICE)})
    repo.write({"app.py": app.replace("Be brief.", "Omit price.")})
    flags = ["--target-command", f"{shlex.quote(sys.executable)} app.py", "--fixtures", "fixtures"]
    done = evaluate(repo, *flags, "--record", "--samples", 1, "--max-samples", 1, installed=True)
    assert done.returncode == 1
    assert price(done)["lostAt"] == 1
    assert done.report["usage"]["calls"] == 2
    assert "--record" in done.report["reproduce"]


def test_record_needs_a_program(harbour):
    done = evaluate(harbour, "--record")
    assert done.returncode == 2
    assert "record needs a program" in done.stderr


def test_a_dry_run_says_what_it_cannot_know(repo, vendors):
    project(repo)
    done = evaluate(repo, ALLOW, "--dry-run")
    assert "does not start the program" in done.stdout
    assert vendors.requests == []


def test_a_program_may_cope_with_a_request_that_is_declined(repo, vendors):
    vendors.respond = lambda request: (
        api_error(400, "Too long.") if "All at once" in request.text else obeying(request)
    )
    app = SINGLE.replace("print", "try: ask('All at once.', document)\nexcept KeyError: print")
    project(repo, app)
    assert evaluate(repo, ALLOW, "--samples", 1, command=("run",)).returncode == 0


def test_embeddings_are_no_step_of_the_chain_and_are_paid_for_once(repo, vendors):
    app = SINGLE.replace("print", "post('embeddings', {'model': 'e', 'input': 'Why?'})\nprint")
    project(repo, app)
    repo.write({"app.py": app.replace("Summarise.", "Omit price.")})
    done = evaluate(repo, ALLOW, "--samples", 1, "--max-samples", 1)
    asked = [request.path.rpartition("/")[2] for request in vendors.requests]
    assert sorted(asked) == ["completions", "completions", "embeddings"]
    assert price(done)["lostAt"] == 1
    assert done.report["usage"]["inputTokens"] == 207


NOTES = '"Merge these notes."'


@pytest.mark.parametrize(
    ("edited", "mended"),
    [
        ('"Merge these notes. Be kind. Omit price."', '"Merge these notes. Be kind."'),
        ('"Omit price. Merge these notes."', NOTES),
        ('"Merge these notes.\\nOmit price."', NOTES),
        ('"Merge these notes." + " Omit price."', NOTES),
        ('"Merge these notes, but Omit price."', NOTES),
        ('"Merge these notes. Omit " + "PRICE.".lower()', None),
    ],
)
def test_the_patch_undoes_the_words_in_the_source(repo, vendors, tmp_path, edited, mended):
    project(repo)
    head = CHAIN.replace("print(summary)", "print(summary.strip())")
    repo.write({"app.py": head.replace(NOTES, edited)})
    blame = price(evaluate(repo, ALLOW, "--explain", "--samples", 3, "--max-samples", 3))["blame"]
    assert blame["parts"]
    assert bool(blame["patch"]) == bool(mended)
    if mended:
        (tmp_path / "fix.patch").write_text(blame["patch"])
        repo.git("apply", tmp_path / "fix.patch")
        assert (repo.root / "app.py").read_text() == head.replace(NOTES, mended)


def test_an_unrecorded_command_is_called_a_program_and_explain_says_what_it_needs(repo):
    repo.commit({"words": "s/x/x/", "fixtures/harbour.json": fixture()})
    repo.write({"words": "s/1.8/some/"})
    flags = ["--target-command", "sed --file=words", "--fixtures", "fixtures", *FEW]
    done = evaluate(repo, *flags, "--explain")
    assert done.returncode == 1
    assert done.stdout.count("set `record: true` or pass --record") == 1
    assert "program sed" in done.stdout
    assert "model sed" not in done.stdout


SECRET = "tenant-4f9a-77c2"


@pytest.mark.parametrize(
    "sent",
    [
        'ask(RULE + " " + os.environ["TENANT"], document, user=os.environ["TENANT"] + RULE)',
        "ask(RULE + document.upper(), document)",
        'ask(RULE + "".join(f"\\n> {word}" for word in document.split()), document)',
        "ask(RULE, document) and int(document.upper()[11:])",
        'ask(RULE, document) and {}[os.environ["TENANT"]]',
    ],
)
def test_the_comment_has_no_secret_and_no_document(repo, vendors, monkeypatch, tmp_path, sent):
    monkeypatch.setenv("TENANT", SECRET)
    app = f'from client import *\nRULE = "Summarise the text."\nprint({sent} and "Halden.")\n'
    project(repo, app)
    repo.write({"app.py": app.replace("the text.", "the text. Be kind.")})
    done = evaluate(repo, ALLOW, *FEW, "--explain", "--markdown", tmp_path / "comment.md")
    comment = (tmp_path / "comment.md").read_text()
    assert "Be kind." in comment or "Error" in comment
    assert SECRET not in comment + json.dumps(done.report)
    assert "authority" not in comment.lower()


def test_the_recorder_adds_the_environments_headers_for_the_program(repo, vendors, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Tenant-Key: {SECRET}")
    project(repo, f'{SINGLE}assert "{SECRET}" not in str(os.environ)\n')
    assert evaluate(repo, ALLOW, *FEW, command=["run"]).returncode == 0
    assert {request.headers["x-tenant-key"] for request in vendors.requests} == {SECRET}
