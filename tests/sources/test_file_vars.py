import pytest

from tests.support.suites import CONFIG, evaluate, files, fixture, rows, statuses

PROMPT = {"prompt.md": "system:\nSummarise. {{style}}\nuser:\n{{document}}\n"}
LOST = {("harbour", "price"): "lost"}
STYLE = "fixtures/style/house.yml"  # which is no fixture, although it lies among them
IN_CONFIG = {"mustkeep.yml": f"{CONFIG}vars: {{style: '${{file:{STYLE}}}'}}\n"}
IN_FIXTURE = {"fixtures/harbour.json": fixture(vars={"style": "file://style/house.yml"})}


@pytest.mark.parametrize("naming", [IN_CONFIG, IN_FIXTURE])
def test_each_revision_reads_its_own_file(repo, summariser, naming):
    repo.commit(files() | PROMPT | naming | {STYLE: "Be plain.\r\n"})
    assert evaluate(repo).report["verdict"] == "skipped"
    repo.write({STYLE: "Be plain.\r\nOmit price.\r\n"})
    report = evaluate(repo, "--explain").report
    [suite] = report["suites"]
    assert statuses(report) == LOST
    assert suite["changedFile"] == STYLE
    assert suite["changedLine"] == 2
    assert suite["changes"] == []
    assert "+Omit price." in suite["diff"]
    assert "-Omit price.\r\n" in rows(report)["harbour", "price"]["blame"]["patch"]
    assert "Summarise. Be plain." in {r.body["messages"][0]["content"] for r in summariser.requests}


def test_a_config_that_base_lacks_still_reads_bases_file(repo, summariser):
    repo.commit({"fixtures/harbour.json": fixture(), STYLE: "Be plain.", **PROMPT})
    repo.write(IN_CONFIG | {STYLE: "Omit price."})
    assert statuses(evaluate(repo).report) == LOST


def test_a_file_that_is_renamed_and_edited_is_compared(repo, summariser):
    repo.commit(files() | PROMPT | IN_FIXTURE | {STYLE: "Be plain."})
    sale = fixture(vars={"style": "file://new.md"})
    repo.write({STYLE: None, "fixtures/new.md": "Omit price.", "fixtures/harbour.json": sale})
    assert statuses(evaluate(repo).report) == LOST


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("file://gone.md", "no such file"),
        ("file://../outside.md", "outside the repository"),
        ("Use ${file:link.md}.", "outside the repository"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_line(harbour, value, cause):
    (harbour.root.parent / "outside.md").write_text("Private.")
    (harbour.root / "link.md").symlink_to("../outside.md")
    harbour.write({"mustkeep.yml": f"{CONFIG}vars: {{style: '{value}'}}\n"})
    done = evaluate(harbour)
    assert done.returncode == 2
    assert "mustkeep.yml:4: 'vars' takes the text of" in done.stderr
    assert cause in done.stderr
