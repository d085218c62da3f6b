"""An edit to a prompt that no suite reads, from the pull request to the default branch."""

from tests.action.suite import CONFIG, UNRELATED

EDIT = {"src/mail.py": 'MAIL_PROMPT = "Summarise the following mail: {text}"\n'}
FURTHER = {"src/mail.py": 'MAIL_PROMPT = "Summarise the following mail, vaguely: {text}"\n'}


def test_it_gets_a_comment_and_an_annotation_although_no_suite_runs(site, play):
    step = play(site.open(EDIT))
    assert step.result == (0, "skipped")
    [comment] = site.github.comments
    assert "<details>" not in comment["body"]
    assert "prompt: src/mail.py#MAIL_PROMPT" in comment["body"]
    [(level, place, _)] = step.commands
    assert level == "warning"
    assert place["file"] == "src/mail.py"
    assert place["line"] == "1"


def test_the_label_covers_only_the_edit_that_it_was_given_for(site, play):
    site.push({"mustkeep.yml": f"{CONFIG}unguarded: fail\n"})
    assert play(site.open(EDIT)).result == (1, "fail")
    assert play(site.label()).result == (0, "pass")
    assert play(site.update(UNRELATED)).result == (0, "pass")
    assert play(site.update(FURTHER)).result == (1, "fail")
