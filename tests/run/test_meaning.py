"""Facts that are chosen from base's summaries: what they catch, and what wordings they allow."""

import re

import pytest
import yaml

from tests.support.suites import HARMLESS, PROMPT, evaluate, fixture, invoke, rows

CONFIG = "model: test-model\nprompt: prompt.md\ndocuments: notes.txt\n"
# Each claim of the notes, with a wrong telling of it.
CLAIMS = {
    "Priya will send the contract.": "Tom will send the contract.",
    "The renewal is worth $48,000.": "The renewal is worth $12,000.",
    "The discount applies only if legal signs off.": "The discount is approved.",
    "The launch might move to June.": "The launch will move to June.",
    "Usage rose 3%.": "Usage fell 3%.",
}
NOTES = " ".join([*CLAIMS, "Tom will book the audit.", "The pilot cost $12,000."])


def swapped(text, first, second):
    return second.join(part.replace(second, first) for part in text.split(first))


def tagged(request, name):
    return "".join(re.findall(rf"(?s)<{name}-\w+>\n(.*)\n</{name}-", request.text))


def asked(request):
    return request.body.get("response_format", {}).get("json_schema", {}).get("name")


def exact(claim, summary):
    return {"reasoning": "", "quote": claim * (claim in summary), "present": claim in summary}


def model(before, after, judge=exact):
    """A model that summarises, proposes the claims above, and finds a claim by its words."""

    def respond(request):
        summary = tagged(request, "summary")
        match asked(request):
            case "proposed_claims":
                offers = CLAIMS.items()
                return {"claims": [{"claim": c, "quote": c, "falsified": a} for c, a in offers]}
            case "claim_verdict":
                return judge(tagged(request, "claim"), summary)
            case "claim_verdicts":
                claims = re.findall(r"(\d+)\. (.*)", tagged(request, "claims"))
                return {"claims": [{"number": int(n), **judge(c, summary)} for n, c in claims]}
        return after if "polite" in request.text else before

    return respond


@pytest.fixture
def compare(repo, provider):
    def run(document, before, after, config=CONFIG, **judge):
        repo.commit({"mustkeep.yml": config, "prompt.md": PROMPT, "notes.txt": document})
        repo.write({"prompt.md": HARMLESS})
        provider.respond = model(before, after, **judge)
        return evaluate(repo)

    return run


@pytest.mark.parametrize(
    "after",
    [
        swapped(NOTES, "Priya", "Tom"),
        swapped(NOTES, "$48,000", "$12,000"),
        *(NOTES.replace(*pair) for pair in list(CLAIMS.items())[2:]),
    ],
    ids=["owners", "amounts", "condition", "hedge", "direction"],
)
def test_bases_own_model_catches_a_change_of_meaning(compare, after):
    done = compare(NOTES, NOTES, after)
    assert done.returncode == 1
    assert any(row["blocking"] and row["kind"] == "claim" for row in rows(done.report).values())


def test_a_judge_that_agrees_to_anything_yields_no_claim_and_the_headline_says_so(compare):
    def agreeable(claim, summary):
        return {"reasoning": "", "quote": summary, "present": True}

    done = compare(NOTES, NOTES, NOTES, judge=agreeable)
    assert "claim" not in {row["kind"] for row in rows(done.report).values()}
    assert "but not meaning" in done.stdout


def test_a_judge_that_only_knows_the_subject_yields_no_claim(compare, repo, provider):
    def vague(claim, summary):
        is_touched = 2 * sum(word in summary for word in claim.split()) >= len(claim.split())
        return {"reasoning": "", "quote": summary, "present": is_touched}

    def respond(request):  # nor can it falsify a quote
        offers = [{"claim": claim, "quote": claim, "falsified": "n/a"} for claim in CLAIMS]
        is_proposing = asked(request) == "proposed_claims"
        return {"claims": offers} if is_proposing else model(NOTES, NOTES, vague)(request)

    repo.commit({"mustkeep.yml": CONFIG, "prompt.md": PROMPT, "notes.txt": NOTES})
    provider.respond = respond
    found = rows(evaluate(repo, command=("run",)).report).values()
    assert not {row["sought"] for row in found} & {
        "Usage rose 3%.",
        "Priya will send the contract.",
    }


def test_a_pull_request_cannot_turn_the_judge_off(compare, repo):
    compare(NOTES, NOTES, NOTES.replace("rose", "fell"))
    repo.write({"mustkeep.yml": f"{CONFIG}judge: none\n"})
    assert evaluate(repo).returncode == 1


def test_swapped_amounts_are_caught_with_no_judge(compare):
    done = compare(NOTES, NOTES, swapped(NOTES, "$48,000", "$12,000"), f"{CONFIG}judge: none\n")
    row = rows(done.report)["notes", "renewal value"]
    assert row["blocking"]
    assert row["evidence"]["reason"] == "found $12,000 beside 'worth', and $48,000 only elsewhere"


@pytest.mark.parametrize(
    ("said", "reworded"),
    [
        ("The deal is led by Ana Okafor.", "The deal is led by Ana."),
        ("The deal is led by Ana Okafor.", "The deal is led by Okafor."),
        ("It closes on 19 March 2027.", "It closes on 19 March."),
        ("It sells in the United States.", "It sells in the U.S."),
        ("It sells to Yemeni buyers.", "It sells to buyers in Yemen."),
        ("It is run by the Federal Aviation Administration.", "It is run by the FAA."),
        ("Rent is $4m and wages are $9m.", "Wages come to $9m. Another $4m goes on rent."),
    ],
)
def test_a_fair_wording_is_green(compare, said, reworded):
    document = f"{said} Halden said that Yemen is its market."
    done = compare(
        document, f"{said} So says Halden.", f"{reworded} So says Halden.", f"{CONFIG}judge: none\n"
    )
    assert done.returncode == 0
    assert len(rows(done.report)) > 1


def learnt(repo, provider, document, respond, config=""):
    config = f"{CONFIG.replace('documents: notes.txt', 'fixtures: f')}{config}"
    repo.commit({"mustkeep.yml": config, "prompt.md": PROMPT, "notes.txt": document})
    provider.respond = respond
    invoke(repo, "learn", "notes.txt", "--concurrency", 1)
    return {
        fact["label"]: fact
        for fact in yaml.safe_load((repo.root / "f/notes.yml").read_text())["mustKeep"]
    }


def test_learn_takes_whole_names_and_no_nationality(repo, provider):
    text = "The band Rage Against the Machine met Ana Okafor, Tom Reed and British fans in Leeds."
    facts = learnt(repo, provider, text, lambda _: text)
    assert list(facts) == ["Rage Against the Machine", "Ana Okafor", "Tom Reed", "Leeds"]
    assert all(fact["learnt"] for fact in facts.values())


def test_learn_takes_what_a_recall_is_about(repo, provider):
    text = "Oakfield is recalling lot LX-4471 of its bars, which may contain undeclared peanuts."
    assert "peanuts" in learnt(repo, provider, text, lambda _: text)


def test_learn_takes_a_fact_that_one_summary_misses_and_run_passes(repo, provider):
    text = "The outage lasted 47 minutes, and hit shops in Leeds."
    answers = iter([text.replace("47 minutes", "a while")])
    assert "outage duration" in learnt(repo, provider, text, lambda _: next(answers, text))
    assert evaluate(repo, command=("run",)).returncode == 0


def test_learn_keeps_claims_with_figures(repo, provider):
    facts = learnt(repo, provider, NOTES, model(NOTES, NOTES), "judge: test-judge\n").values()
    assert [fact["text"] for fact in facts if "text" in fact] == list(CLAIMS)
    assert invoke(repo, "lint").returncode == 0


@pytest.fixture
def claimed(repo):
    config = CONFIG.replace("documents: notes.txt", "fixtures: f\njudge: test-judge")
    own = fixture(*({"text": claim} for claim in CLAIMS), text=NOTES)
    repo.commit({"mustkeep.yml": config, "prompt.md": PROMPT, "f/notes.json": own})
    repo.write({"prompt.md": HARMLESS})
    return repo


def test_a_summarys_claims_take_one_request(claimed, provider):
    provider.respond = model(NOTES, f"{NOTES} Thanks.")
    assert evaluate(claimed).returncode == 0
    assert list(filter(None, map(asked, provider.requests))) == ["claim_verdicts"] * 2


@pytest.mark.parametrize(
    ("spoilt", "alone"),
    [
        (lambda answers: [{**answers[0], "present": False}, *answers[1:]], 1),
        (lambda answers: [{**answers[0], "quote": "Nobody wrote this."}, *answers[1:]], 1),
        (lambda answers: answers[1:], 1),
        (lambda answers: "all present", 5),
    ],
    ids=["no", "false quote", "left out", "unreadable"],
)
def test_a_doubtful_answer_is_asked_again_alone(claimed, provider, spoilt, alone):
    honest = model(NOTES, f"{NOTES} Thanks.")

    def respond(request):
        is_spoilt = asked(request) == "claim_verdicts" and "Thanks" in request.text
        return {"claims": spoilt(honest(request)["claims"])} if is_spoilt else honest(request)

    provider.respond = respond
    assert "keeps all 5 facts" in evaluate(claimed).stdout
    assert list(map(asked, provider.requests)).count("claim_verdict") == alone
