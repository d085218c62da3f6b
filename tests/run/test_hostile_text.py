import pytest

from tests.support.suites import HARMFUL, PRICE, PROMPT, evaluate, files, fixture, obedient

FILES = ("markdown", "html", "junit", "history")


@pytest.mark.parametrize(
    "text",
    ["\ud83d half an emoji", "\x00\x1b[2J", "\n::error::forged\n##[error]forged", "‮ | </td>"],
)
def test_no_summary_or_label_breaks_an_output(repo, summariser, tmp_path, text):
    summariser.respond = lambda request: f"{obedient(request)} {text}"
    label = text.encode(errors="ignore").decode().strip(" \n\x00\x1b")
    repo.commit(files() | {"fixtures/more.json": fixture(PRICE | {"label": label})})
    repo.write({"prompt.md": f"{HARMFUL}Be kind.\n"})
    flags = [word for name in FILES for word in (f"--{name}", tmp_path / name)]
    done = evaluate(repo, "--explain", *flags)
    assert done.returncode == 1, done.stderr
    assert all((tmp_path / name).stat().st_size for name in FILES)
    lines = (done.stdout + done.stderr).splitlines()
    assert not [line for line in lines if line.lstrip().startswith("::") or "##[" in line]
    assert "\x1b" not in done.stdout


@pytest.mark.parametrize("name", ["fixtures/caf\udce9.json", "caf\udce9.md"])
def test_a_file_name_that_is_not_unicode_is_refused(repo, summariser, name):
    repo.commit(files())
    try:
        repo.write({name: fixture() if name.endswith("json") else PROMPT})
    except OSError:
        pytest.skip("this file system refuses such a name itself")
    done = evaluate(repo, "--prompt", "*.md")
    assert done.returncode == 2
    assert "not valid UTF-8" in done.stderr
    assert "caf" in done.stderr
