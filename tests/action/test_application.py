from tests.support.apps import PYTHON, ROUTE, SERVICE, TYPESCRIPT, line_of

HARMFUL = "// Reports.\n" + ROUTE.replace("Keep every figure.", "Be brief. Avoid figures.")


def check_typescript_application(site, run):
    site.push(TYPESCRIPT)
    step = run(site.open({"src/route.ts": HARMFUL}))
    assert step.result == (1, "fail")
    [comment] = site.github.comments
    assert "`src/route.ts#summarise` loses 1 of 2 facts" in comment["body"]
    assert "| sale | price |" in comment["body"]
    assert "'Avoid figures.'" in comment["body"]
    assert f"::error file=src/route.ts,line={line_of(HARMFUL, 'Avoid')}," in step.log


def test_a_typescript_application_gets_its_comment(site, act):
    check_typescript_application(site, act)


def test_an_edit_that_no_request_covers_gets_a_comment(site, play):
    site.push(PYTHON)
    step = play(site.open({"app.py": SERVICE.replace("Use one sentence", "Avoid figures")}))
    assert step.result == (0, "skipped")
    [comment] = site.github.comments
    assert "The edit of `app.py:4` was not tested" in comment["body"].partition("<details>")[0]
    assert comment["body"].count("`app.py:4`") == 1
    assert "`app.py`, line 4" not in comment["body"]
