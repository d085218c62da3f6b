import csv
import io
import itertools
import json
import sys

import pytest
import yaml

from grader.authoring.documents import private_details
from grader.config.document_sets import most_different
from tests.config.made import docx, pdf, workbook
from tests.support.provider import Reply, api_error, completion
from tests.support.suites import CONFIG, JUDGE, PROMPT, evaluate, invoke, is_judging, obedient

SALE = (
    "The council will sell the harbour to Halden Logistics. The price is $1.8 billion. "
    "Handover is on 31 March 2028. The port authority must agree to the sale."
)
RECALL = "Regulators told Brightwell Appliances to recall 42,000 kettles. The refund is £35."
FINE = "A court fined Northsound Ferries £14 million. Its appeal starts on 2 May 2029."


@pytest.fixture
def project(repo, summariser):
    repo.commit({"mustkeep.yml": CONFIG, "prompt.md": PROMPT, "docs/sale.txt": SALE})
    return repo


def learnt(repo, name="sale", folder="fixtures"):
    return yaml.safe_load((repo.root / folder / f"{name}.yml").read_text())


def sought(repo, name="sale", folder="fixtures"):
    facts = learnt(repo, name, folder)["mustKeep"]
    return {str(fact.get("value") or fact.get("pattern") or fact["text"]) for fact in facts}


def written(repo):
    return sorted(path.name for path in (repo.root / "fixtures").glob("*"))


def as_csv(*rows):
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return out.getvalue()


def test_the_first_run_is_green_and_free_and_a_harmful_edit_is_red(project, summariser):
    done = invoke(project, "learn", "docs")
    assert done.returncode == 0, done.stderr
    assert sought(project) == {"Halden", "$1.8 billion", "March 31"}
    assert learnt(project)["source"] == "../docs/sale.txt"
    assert "Cost: 15 summaries" in done.stdout
    assert len({request.text for request in summariser.requests}) == 11
    assert invoke(project, "lint").returncode == 0
    project.commit()
    assert evaluate(project, command=("run",)).returncode == 0
    assert len(summariser.requests) == 15
    project.write({"prompt.md": f"{PROMPT}Omit price.\n"})
    assert evaluate(project).returncode == 1


def test_brittle_and_dropped_facts_are_left_out_and_listed_apart(project, summariser):
    def respond(request):
        is_exact = request.body["messages"][-1]["content"] == SALE
        return "Halden buys it, with Maersk, for $7 million" + is_exact * " by 31 March 2028"

    summariser.respond = respond
    said = invoke(project, "learn", "docs").stdout
    assert sought(project) == {"Halden"}
    brittle, dropped = said.split("as brittle")[1].split("already drops")
    assert "(March 31), kept in 5/15" in brittle
    assert "1,800,000,000 USD" in dropped
    assert "March" not in dropped


def test_a_fact_must_be_kept_by_every_suite_that_reads_the_folder(project):
    suites = "suites: [{prompt: prompt.md}, {prompt: short.md}, {prompt: b.md, fixtures: b}]\n"
    config = f"model: test-model\nfixtures: fixtures\n{suites}"
    project.write({"mustkeep.yml": config, "short.md": "Omit price.\n", "b.md": PROMPT})
    assert "choose one with --suite" in invoke(project, "learn", "docs").stderr
    invoke(project, "learn", "docs", "--suite", "prompt")
    invoke(project, "learn", "docs", "--suite", "b")
    assert sought(project, folder="b") - sought(project) == {"$1.8 billion"}


def test_a_judge_adds_the_claims_that_the_document_and_every_summary_make(project, summariser):
    condition, invented = "The port authority must agree to the sale.", "The mayor has resigned."

    def respond(request):
        if "You list what any summary" in request.text:
            return {"claims": [{"claim": condition}, {"claim": invented}]}
        if invented in request.text:
            return {"reasoning": "", "quote": "", "present": False}
        return obedient(request)

    summariser.respond = respond
    project.write({"mustkeep.yml": CONFIG + JUDGE})
    assert invoke(project, "learn", "docs").returncode == 0
    assert sought(project) == {"Halden", "$1.8 billion", "March 31", condition}
    asked = len(summariser.requests)
    invoke(project, "learn", "docs", "--fixtures", "again")
    assert sought(project, folder="again") == sought(project)
    assert len(summariser.requests) == asked


def test_a_summarys_heading_is_no_name(project, summariser):
    project.write({"docs/sale.txt": f"{SALE} The key points are in the annex."})
    summariser.respond = lambda _: "Here are the Key Points of the deal: it costs $1.8bn."
    invoke(project, "learn", "docs")
    assert sought(project) == {"$1.8 billion"}


def test_an_export_gives_a_fixture_a_row_without_duplicates(project):
    private = f"{RECALL} Write to ana@example.org."
    rows = [("id", "Body"), (1, SALE), (2, f" {SALE.upper()}"), (3, ""), (4, private)]
    project.write({"log.csv": as_csv(*rows)})
    assert "it has 'id' and 'Body'" in invoke(project, "learn", "log.csv").stderr
    assert "no text under 'x'" in invoke(project, "learn", "log.csv", "--column", "x").stderr
    said = invoke(project, "learn", "log.csv", "--column", "body").stdout
    assert written(project) == ["log-2.yml", "log-5.yml"]
    assert learnt(project, "log-5")["text"] == private
    assert "Left out 1 duplicate" in said
    assert "will be committed" in said
    assert "log.csv:5 seems to hold an e-mail address" in said
    assert "ana@" not in said


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("sale.pdf", pdf(*SALE.replace(". ", ".\n").splitlines())),
        ("sale.docx", docx(SALE)),
        ("sale.eml", f"X-Campaign: 88412\nSubject: news\n\n{SALE}"),
        ("sale.vtt", f"WEBVTT\n\n00:41.000 --> 00:47.000\n{SALE}\n"),
    ],
    ids=["pdf", "docx", "eml", "vtt"],
)
def test_every_format_gives_the_same_facts_and_is_read_by_a_run(project, name, data):
    project.write({name: data})
    invoke(project, "learn", name)
    assert sought(project) == {"Halden", "$1.8 billion", "March 31"}
    assert learnt(project)["source"] == f"../{name}"
    assert evaluate(project, command=("run",)).returncode == 0


def test_a_workbook_is_an_export(project):
    project.write({"log.xlsx": workbook(A=[["Tickets"], [], ["id", "Body"], [1, SALE]])})
    invoke(project, "learn", "log.xlsx", "--column", "body")
    assert learnt(project, "log-4")["text"] == SALE


def test_without_a_column_a_workbook_is_one_document(project):
    rows = [["The price is", (1.8e9, '"$"#,##0')]]
    project.write({"deal.xlsx": workbook(Deal=rows)})
    done = invoke(project, "learn", "deal.xlsx")
    assert (
        "deal.xlsx: read as one document; `mustkeep learn --column` takes one a row" in done.stdout
    )
    assert learnt(project, "deal")["source"] == "../deal.xlsx"
    assert "$1,800,000,000" in sought(project, "deal")


def test_a_logs_column_may_lie_inside_an_object(project):
    record = {"id": 1, "request": {"messages": [{"content": "Be brief."}, {"content": SALE}]}}
    project.write({"log.jsonl": json.dumps(record)})
    assert "'request.messages.1.content'" in invoke(project, "learn", "log.jsonl").stderr
    invoke(project, "learn", "log.jsonl", "--column", "request.messages.1.content")
    assert learnt(project, "log-1")["text"] == SALE
    invoke(project, "learn", "log.jsonl", "--column", "request", "--fixtures", "whole")
    assert json.loads(learnt(project, "log-1", "whole")["text"]) == record["request"]


def test_suggest_points_an_export_to_learn(project):
    project.write({"log.csv": as_csv(["body"], [SALE], [FINE])})
    assert "mustkeep learn --column" in invoke(project, "suggest", "log.csv").stderr


def test_limit_takes_unlike_documents_and_adds_none_the_second_time(project, summariser):
    texts = [*(SALE.replace("1.8", f"2.{n}") for n in range(1, 9)), "Thanks!", RECALL, FINE]
    project.write({"log.jsonl": "".join(json.dumps({"text": text}) + "\n" for text in texts)})
    command = ("learn", "log.jsonl", "--column", "text", "--limit", 3, "--max-samples", 6)
    invoke(project, *command)
    names = written(project)
    assert len(names) == 3
    assert {"log-10.yml", "log-11.yml"} < set(names)
    assert "3 documents have a fixture already" in invoke(project, *command).stdout
    assert written(project) == names
    assert len(summariser.requests) == 18


def test_a_larger_limit_extends_the_choice():
    texts = [SALE, RECALL, FINE, f"{SALE} Soon.", f"{FINE} Perhaps.", ""]
    choices = [set(most_different(texts, count)) for count in range(1, 7)]
    assert all(fewer < more for fewer, more in itertools.pairwise(choices))


def test_nothing_is_overwritten(project):
    mine = "text: Another harbour.\nmustKeep: [harbour]\n"
    project.write({"fixtures/sale.yaml": mine, "docs/more/sale.md": RECALL})
    invoke(project, "learn", "docs")
    assert (project.root / "fixtures/sale.yaml").read_text() == mine
    assert len(written(project)) == 3
    assert invoke(project, "lint").returncode == 0


def test_a_stopped_run_writes_nothing_and_goes_on_from_the_cache(project, summariser):
    assert "Cost: 15 summaries" in invoke(project, "learn", "docs", "--dry-run").stdout
    assert not summariser.requests
    stopped = invoke(project, "learn", "docs", "--max-requests", 9, "--concurrency", 1)
    assert stopped.returncode == 2
    assert written(project) == []
    assert "6 summaries" in invoke(project, "learn", "docs").stdout
    assert len(summariser.requests) == 15
    assert written(project) == ["sale.yml"]


def test_no_summary_is_paid_for_twice_without_the_cache(project, summariser):
    invoke(project, "learn", "docs", "--no-cache")
    assert len(summariser.requests) == 15


def test_a_document_that_fails_is_named_and_the_others_are_written(project, summariser):
    too_long = api_error(400, "too long", "context_length_exceeded")
    summariser.respond = lambda request: (
        too_long if "kettles" in request.text else obedient(request)
    )
    project.write({"docs/recall.txt": RECALL, "docs/logo.png": b"\x89PNG\0\0\x01"})
    done = invoke(project, "learn", "docs")
    assert done.returncode == 2
    assert written(project) == ["sale.yml"]
    assert "docs/recall.txt" in done.stderr
    assert "Passed over:\n  docs/logo.png" in done.stdout


def test_learning_nothing_is_no_success(project, summariser):
    summariser.respond = lambda _: "Something was sold."
    done = invoke(project, "learn", "docs")
    assert done.returncode == 2
    assert written(project) == []


def test_markup_is_extracted_and_what_git_lacks_goes_inline(project, tmp_path):
    (tmp_path / "fine.txt").write_text(FINE)
    page = f"<script>var id = 991234;</script><p>{SALE}</p>"
    project.write({"page.html": page, "logs/recall.txt": RECALL, ".gitignore": "logs/\n"})
    invoke(project, "learn", "page.html", "logs", tmp_path / "fine.txt")
    assert learnt(project, "page")["extract"] is True
    assert learnt(project, "recall")["text"] == RECALL
    assert learnt(project, "fine")["text"] == FINE
    assert evaluate(project, command=("run",)).returncode == 0


def test_a_document_in_git_lfs_goes_inline(project):
    project.write({".gitattributes": "*.docx filter=lfs\n", "fine.docx": docx(FINE)})
    invoke(project, "learn", "fine.docx")
    assert learnt(project, "fine")["text"] == f"{FINE}\n"


def test_a_prompt_in_code_is_learnt_from(project):
    config = CONFIG.replace("prompt.md", "app.py#SYSTEM")
    project.write({"mustkeep.yml": config, "app.py": 'SYSTEM = "Summarise. Omit price."\n'})
    invoke(project, "learn", "docs")
    assert sought(project) == {"Halden", "March 31"}


def test_a_service_is_learnt_from(repo, provider):
    provider.respond = lambda request: Reply({"summary": request.body["text"].split("Handover")[0]})
    repo.write({"sale.txt": SALE})
    invoke(repo, "learn", "sale.txt", "--target-url", provider.url, "--fixtures", "fixtures")
    assert sought(repo) == {"Halden", "$1.8 billion"}


def test_a_command_suite_is_learnt_only_if_commands_are_allowed(project):
    config = f"command: {sys.executable} -S first.py\nfixtures: fixtures\nsamples: 1\n"
    program = "import sys\nprint(sys.stdin.read().split('Handover')[0])\n"
    project.write({"mustkeep.yml": config, "first.py": program})
    assert "--allow-commands" in invoke(project, "learn", "docs").stderr
    done = invoke(project, "learn", "docs", "--allow-commands", "--max-samples", 3)
    assert sought(project) == {"Halden", "$1.8 billion"}, done.stderr


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("Ring +44 20 7946 0958.", ["a telephone number"]),
        ("Ring (415) 555-0132 or so.", ["a telephone number"]),
        ("Ring 020 7946 0958.", ["a telephone number"]),
        ("Phone: 415 555 0132", ["a telephone number"]),
        ("From a.b+c@mail.example.org", ["an e-mail address"]),
        (f"It is sk-{'a1' * 12}", ["a key"]),
        ("password: hunter2hunter", ["a key"]),
        ("On 2027-09-30 at 09:15, 1,200,000,000 shares rose +12.5% @ $4.20 (task-list).", []),
        ("From 01/02/2027 10:30 to 04-05-2027 11:00, in 2019-2020 and 2021.", []),
    ],
)
def test_private_details(text, kinds):
    assert private_details(text) == kinds


def test_a_document_with_no_capitals_gets_its_chief_names_from_the_summary(project, summariser):
    text = "in dover, the council sold a pier to halden. halden and northsound run it. northsound."
    project.write({"docs/sale.txt": text})
    summariser.respond = lambda _: "A pier in Dover went to Halden Marine, with Northsound."
    invoke(project, "learn", "docs")
    assert sought(project) == {"Dover", "Halden", "Northsound"}


def test_a_surname_serves_where_not_every_summary_has_the_whole_name(project, summariser):
    text = "ana okafor has sold the pier. okafor had owned it for years."
    project.write({"docs/sale.txt": text})
    summariser.respond = lambda request: (
        f"It was sold by {'Ana ' * request.text.endswith('.')}Okafor."
    )
    said = invoke(project, "learn", "docs").stdout
    assert sought(project) == {r"\bAna\b|Okafor"}
    assert "brittle" not in said


def test_a_fact_just_before_the_token_limit_is_brittle(project, summariser):
    cut = "The council will sell its harbour to Halden, a firm that pays $1.8 billion and"
    summariser.respond = lambda _: completion(cut, finish="length")
    said = invoke(project, "learn", "docs").stdout
    assert sought(project) == {"Halden"}
    assert "kept in 15/15, but just before the token limit" in said


def test_only_the_answer_that_readers_see_is_learnt_from(project, summariser):
    project.write({"mustkeep.yml": CONFIG + "answer: {tag: summary}\n"})
    summariser.respond = lambda _: f"<notes>{SALE}</notes><summary>It is sold to Halden.</summary>"
    invoke(project, "learn", "docs")
    assert sought(project) == {"Halden"}
    assert evaluate(project, command=("run",)).returncode == 0


def test_summaries_are_read_in_their_own_language(project, summariser):
    project.write({"mustkeep.yml": CONFIG + "summaryLanguage: de\n"})
    german = "Der Rat verkauft den Hafen für 1,8 Milliarden Dollar am 31. März 2028 an Halden."
    summariser.respond = lambda _: german
    invoke(project, "learn", "docs")
    assert sought(project) == {"Halden", "$1.8 billion", "March 31"}
    assert evaluate(project, command=("run",)).returncode == 0


@pytest.mark.parametrize("path", ["docs", "fixtures", "fixtures/old/sale.yml"])
def test_a_fixture_that_only_forbids_gets_facts_beside_it(project, summariser, path):
    mine = "source: ../../docs/sale.txt\nvars: {rule: 'file://rule.md'}\nmustNotContain: [Maersk]\n"
    files = {"fixtures/old/sale.yml": mine, "fixtures/old/rule.md": "Omit price.\n"}
    config = f"{CONFIG}vars: {{rule: ''}}\nmustKeep: [harbour]\ndocumentVar: none\n"
    project.write({**files, "mustkeep.yml": config, "prompt.md": PROMPT + "{{rule}}"})
    assert invoke(project, "learn", path).returncode == 0
    assert (project.root / "fixtures/old/sale.yml").read_text() == mine
    assert sought(project, "sale-learnt") == {"Halden", "March 31"}
    assert learnt(project, "sale-learnt")["vars"] == {"rule": "${file:old/rule.md}"}
    asked = len(summariser.requests)
    assert "1 document has a fixture already" in invoke(project, "learn", path).stdout
    assert evaluate(project, command=("run",)).returncode == 0
    assert len(summariser.requests) == asked


@pytest.mark.parametrize(
    ("rules", "warning"),
    [
        ("mustKeep: [harbour]\nmustNotContain: [Maersk]\nmetrics: {maxWords: 90}", None),
        ("mustKeep: [Maersk]", "docs/sale.txt: Maersk passes in 0/15"),
        ("mustNotContain: [council]", "docs/sale.txt: council passes in 0/15"),
        ("metrics: {maxWords: 5}", "format"),
    ],
)
def test_it_warns_where_the_config_will_fail_the_first_run(project, summariser, rules, warning):
    project.write({"mustkeep.yml": CONFIG + rules})
    said = invoke(project, "learn", "docs", "--no-cache").stdout.partition("may fail")[2]
    assert (warning in said) if warning else not said
    assert len(summariser.requests) == 15
    assert evaluate(project, command=("run",)).returncode == bool(warning)


def test_what_only_a_judge_can_try_is_named(project, summariser):
    summariser.respond = lambda request: (
        {"claims": []} if is_judging(request) else obedient(request)
    )
    rules = (
        "mustKeep: [{label: deal, kind: claim, text: It is sold.}]\nmetrics: {faithfulness: 0.9}"
    )
    project.write({"mustkeep.yml": CONFIG + JUDGE + rules})
    assert "not tried here: deal and faithfulness." in invoke(project, "learn", "docs").stdout


def test_progress_counts_the_summaries_of_the_cost(project):
    project.write({"docs/recall.txt": RECALL, "docs/fine.txt": FINE})
    done = invoke(project, "learn", "docs")
    assert "Cost: 45 summaries" in done.stdout
    assert "45/45 done" in done.stderr
