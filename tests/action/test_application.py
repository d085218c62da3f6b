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


def test_an_untested_change_blocks_until_the_label_is_given_for_it(site, play):
    def cut(length):
        return {"app.py": SERVICE.replace("return prompt", f"return shorten(prompt, {length})")}

    site.push(PYTHON)
    assert play(site.open(cut(90))).result == (2, "error")
    [comment] = site.github.comments
    assert "`app.py:5`" in comment["body"].partition("<details>")[0]
    assert play(site.label()).result == (0, "pass")
    assert play(site.update({"notes.md": "More."})).result == (0, "pass")
    assert play(site.update(cut(9))).result == (2, "error")
