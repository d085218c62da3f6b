import pytest

from grader.code.likeness import Asks, asks_for_summary, has_cue, judge
from grader.code.places import may_hold_prompt

SUMMARISING = [
    "Summarise the following ticket thread for the on-call engineer: {thread}",
    "You are a careful editor. Write a three-line summary of what you are sent.",
    "Fasse den folgenden Text in drei Sätzen zusammen: {inhalt}",
    "Résume le texte suivant en trois phrases : {texte}",
    "Resume el siguiente artículo en tres frases: {nota}",
    "Resuma o seguinte texto em três frases: {nota}",
    "Riassumi il seguente articolo in breve: {nota}",
    "Vat de volgende tekst kort samen: {tekst}",
    "Составь краткое резюме следующего текста: {x}",
    "请总结以下会议记录的要点：{x}",
    "次の文章を三行で要約してください：{x}",
    "다음 글을 세 문장으로 요약해 주세요: {x}",
]


@pytest.mark.parametrize("text", SUMMARISING)
def test_an_order_to_summarise_is_known_without_a_name(text):
    likeness = judge(text, "app.py", "run.1")
    assert likeness.is_prompt
    assert asks_for_summary(text) is Asks.PLAINLY
    assert has_cue("app.py", f'ask("{text}")')


def test_a_prompt_for_another_task_does_not_summarise():
    text = "You are a translator. Put the text below into Welsh."
    assert judge(text, "app.py", "WELSH").is_prompt
    assert not asks_for_summary(text, "WELSH")


@pytest.mark.parametrize(
    ("text", "name", "passed_to"),
    [
        ("Going to summarise the following document: {text}", "run.1", "logger.info"),
        ("Failed to summarise the given text", "run.1", "ValueError"),
        ("Summarise this article", "Page.1", ""),
        ("You are an owner of this workspace.", "Page.1", ""),
        ("Summarise the given text file and print it", "main.help", ""),
        ("Summarise the provided document in a concise way", "tool.description", ""),
        ("Enter a name for the new branch", "ask.prompt", ""),
        ("SELECT summary FROM prompts WHERE text = {text}", "load_prompt.query", ""),
        ("<div>Summarise the following text: {text}</div>", "page", ""),
    ],
)
def test_text_for_people_and_programs_is_no_prompt(text, name, passed_to):
    assert not judge(text, "app.ts", name, passed_to=passed_to).is_prompt


@pytest.mark.parametrize(
    ("path", "may"),
    [
        *((path, True) for path in ("src/latest.ts", "prompts/a.md", "api/docs/summary.py")),
        *((path, True) for path in ("locales/en.json", ".env.example", "migrations/1.sql")),
        *((path, False) for path in ("tests/a.py", "a.test.ts", "a_test.go", "src/ATest.java")),
        *((path, False) for path in ("docs/prompts.md", "README.md", "vendor/a.go", "a.min.js")),
        *((path, False) for path in (".cursor/rules/a.md", "logo.png")),
    ],
)
def test_paths_that_hold_no_prompt(path, may):
    assert may_hold_prompt(path) == may
