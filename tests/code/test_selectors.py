"""How a prompt in source code is named, and what its holes and conditions do."""

import re

import pytest

from grader.code.finding import texts_in
from grader.prompts.template import LineSpan
from grader.revisions.tree import WorkTree

SERVICE = '''"""The module's own documentation is no prompt."""
STYLES = {"short": f"Cut this {1} time: {{text}}", "long": "Retell all of this: {text}"}
class Writer:
    RULES = "Keep every figure."
    def __init__(self):
        self.opening = "Start with the result."
    @property
    def closing(self):
        return "End with what is next."
    def ask(self, text):
        """Asks the model about the text."""
        log.info("About to ask the model now")
        question = f"{self.opening} {self.RULES} {self.closing} {text}"
        return send(question)
def both(text):
    first = run(f"List the people in {text}")
    return run(f"List the places in {text}")
'''
WHOLE = "Start with the result. Keep every figure. End with what is next. DOC"


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("#Writer.ask", WHOLE),
        ("#ask", WHOLE),
        ("#ask.question", WHOLE),
        ("#Writer.RULES", "Keep every figure."),
        ("#Writer.opening", "Start with the result."),
        ("#closing", "End with what is next."),
        ("#STYLES.short", "Cut this 1 time: DOC"),
        ("#STYLES['long']", "Retell all of this: DOC"),
        ("#both.1", "List the people in DOC"),
        ("#both.2", "List the places in DOC"),
    ],
)
def test_a_selector_names_a_constant_field_local_or_function(prompts, selector, expected):
    assert prompts.messages({"a.py": SERVICE}, selector)[0][1] == expected


@pytest.mark.parametrize(
    ("name", "source", "selector", "expected"),
    [
        ("a.py", SERVICE, "#both", "holds several prompts at #both; name one of #both.1, #both.2"),
        ("a.py", SERVICE, "#Writer.asc", "has nothing at #Writer.asc; did you mean 'Writer.ask'?"),
        ("a.ts", "export const n = 3;", "", "a.ts: holds no prompt text"),
        ("a.ts", "export const p = read();", "#p", "no text at #p that can be read"),
        ("a.ts", "const a = 1;\nconst p = `Sum up ${a", "#p", "has a syntax error"),
        ("a.js", "var a=1;" * 5000, "", "a.js: is minified"),
        ("a.js", "var a=1;\n" * 300_000, "", "a.js: is longer than the limit"),
        ("a.js", "p = " + "(" * 3000 + "\n'a'" + ")" * 3000, "#p", "nested too deeply"),
        ("a.js", "let p = 'ab';\n" + "p = p + p;\n" * 60, "#p", "builds more than the limit"),
        ("a.js", "let p = `a ${text}`;\n" + "p = p + p;\n" * 60, "#p", "more than the limit"),
        ("a.lua", "local p = 'Summarise this'", "", "a language that prompts cannot be read from"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_read_is_refused_with_its_cause(prompts, name, source, selector, expected):
    assert expected in prompts.error({name: source}, selector=selector)


def test_a_file_with_one_prompt_needs_no_selector_and_is_never_sent_whole(prompts):
    source = """import { ask } from "./model";
export async function POST(request: Request) {
  const post = await request.json();
  if (!post.body) return Response.json({ error: "The post has no body" }, { status: 400 });
  console.log("Summarising a post for a reader");
  const prompt = `Summarise this post: ${post.body}`;
  return Response.json(await run(prompt));
}"""
    assert prompts.text({"route.ts": source}) == "Summarise this post: DOC"
    assert prompts.load({"route.ts": source}).document_hole({}) == "post.body"


def test_a_selector_survives_moved_lines_a_log_line_and_renamed_locals(prompts):
    edited = "\n\n" + SERVICE.replace("question", "asked").replace("text", "article")
    edited = edited.replace("    first =", "    print('Now on to the people')\n    first =")
    assert prompts.text({"a.py": edited}, selector="#ask", document_var="text") == WHOLE
    assert prompts.text({"a.py": edited}, selector="#both.1") == "List the people in DOC"


def test_the_document_does_not_go_into_a_hole_for_something_else(prompts):
    files = {"a.py": "def rules(topic):\n    return f'Sum up the news on {topic}.'"}
    assert "for the document is 'topic', which seems meant for something" in prompts.error(files)
    assert prompts.messages(files, document_var="none", topic="ports") == [
        ("system", "Sum up the news on ports."),
        ("user", "DOC"),
    ]


def test_a_hole_is_named_by_its_expression(prompts):
    source = "const p = (a) => `Sum up ${a.tags.map((t) => t.name).join(', ')}, ${a.n ? 'in' : 'or'} ${clip(a.body, 9)}`"
    values = {'a.tags.map((t) => t.name).join(", ")': "x, y", "a.n ? 'in' : 'or'": "of"}
    assert prompts.text({"a.js": source}, **values) == "Sum up x, y, of DOC"


CONDITIONS = """def build(text, short, words=50):
    prompt = f"Summarise in {words} words."
    if short:
        prompt += " Leave out all figures."
    else:
        prompt += " Keep all the figures."
    return prompt + f" {text}"
"""


@pytest.mark.parametrize(
    ("values", "expected", "uncovered"),
    [
        ({}, "Summarise in 50 words. DOC", [4, 6]),
        ({"short": True, "words": 9}, "Summarise in 9 words. Leave out all figures. DOC", [6]),
        ({"short": False}, "Summarise in 50 words. Keep all the figures. DOC", [4]),
    ],
)
def test_text_under_a_condition_is_not_covered_until_its_test_has_a_value(
    prompts, values, expected, uncovered
):
    assert prompts.text({"a.py": CONDITIONS}, **values) == expected
    lines = prompts.load({"a.py": CONDITIONS}).lines(values)
    assert lines.uncovered == tuple(LineSpan("a.py", line, line) for line in uncovered)
    assert LineSpan("a.py", 2, 2) in lines.covered


def test_a_constant_decides_its_condition(prompts):
    source = (
        "const SHORT = true;\nconst p = (text) => `${SHORT ? 'Cut this' : 'Retell this'}: ${text}`"
    )
    assert prompts.text({"a.js": source}) == "Cut this: DOC"
    assert prompts.text({"a.js": source.replace("true", "false")}) == "Retell this: DOC"


def test_what_a_loop_adds_is_one_hole(prompts):
    source = """def build(messages):
    prompt = "Summarise this talk:\\n"
    for each in messages:
        prompt += f"It was said by {each.name}: {each.text}\\n"
    return prompt"""
    assert prompts.text({"a.py": source}) == "Summarise this talk:\nDOC"
    assert prompts.load({"a.py": source}).lines({}).uncovered == (LineSpan("a.py", 4, 4),)


IMPORTS = {
    "python": {
        "app/a.py": "from .texts import RULES as R\ndef f(text): return f'{R} {text}'",
        "app/texts/__init__.py": "from app.texts.rules import RULES",
        "app/texts/rules.py": "RULES = 'Keep every figure.'",
    },
    "python module": {
        "src/app/a.py": "from app import rules\ndef f(text): return rules.P.format(t=text)",
        "src/app/rules.py": "P = 'Keep every figure. {t}'",
    },
    "typescript": {
        "web/a.ts": "import { RULES } from '@texts/all'; const f = (text) => `${RULES} ${text}`",
        "web/tsconfig.json": '{"compilerOptions": {"paths": {"@texts/*": ["./lib/t/*"]}}, }',
        "web/lib/t/all/index.ts": "export * from './rules.js'",
        "web/lib/t/all/rules.ts": "export const RULES = 'Keep every figure.' as const",
    },
    "default export": {
        "a.mjs": "import build from './b.mjs'; const f = (text) => send({ prompt: build(text) })",
        "b.mjs": "export default function (text) { return `Keep every figure. ${text}` }",
    },
    "require": {
        "a.js": "const { RULES } = require('./rules'); function f(text) { return RULES + ' ' + text }",
        "rules.js": "module.exports = { RULES: 'Keep every figure.' }",
    },
    "go": {
        "a.go": 'package a\nimport "example.org/app/texts"\nfunc f(text string) string { return texts.Rules + gap + text }',
        "go.mod": "module example.org/app\n",
        "b.go": 'package a\nconst gap = " "',
        "texts/t.go": 'package texts\nconst Rules = "Keep every figure."',
    },
    "rust": {
        "src/a.rs": 'use crate::texts::{RULES};\nfn f(text: &str) -> String { format!("{RULES} {}", text) }',
        "src/texts/mod.rs": 'pub const RULES: &str = "Keep every figure.";',
    },
    "ruby": {
        "app/a.rb": 'def f(text) = "#{App::PromptTexts::RULES} #{text}"',
        "lib/prompt_texts.rb": "module App\n module PromptTexts\n  RULES = 'Keep every figure.'.freeze\n end\nend",
    },
    "java": {
        "a/A.java": 'import static b.Texts.RULES; class A { String f(String text) { return RULES + " " + text; } }',
        "b/Texts.java": 'class Texts { static final String RULES = "Keep every figure."; }',
    },
    "kotlin": {
        "a/A.kt": 'import app.texts.RULES\nfun f(text: String) = "$RULES $text"',
        "app/texts/All.kt": 'const val RULES = "Keep every figure."',
    },
    "csharp": {
        "a/A.cs": 'class A { string f(string text) => $"{Texts.Rules} {text}"; }',
        "b/Texts.cs": 'namespace B;\nstatic class Texts { public const string Rules = "Keep every figure."; }',
    },
    "php": {
        "a/A.php": '<?php use B\\Texts; function f($text) { return Texts::RULES . " $text"; }',
        "b/Texts.php": "<?php class Texts { const RULES = 'Keep every figure.'; }",
    },
    "swift": {
        "a/A.swift": 'func f(text: String) -> String { "\\(Texts.rules) \\(text)" }',
        "b/Texts.swift": 'enum Texts {\n static let rules = "Keep every figure."\n}',
    },
}


@pytest.mark.parametrize("files", IMPORTS.values(), ids=IMPORTS)
def test_a_constant_of_another_file_is_followed(prompts, files):
    assert prompts.text(files, selector="#f") == "Keep every figure. DOC"
    assert list(files)[-1] in prompts.load(files, "#f").files


def test_imports_that_loop_or_leave_the_repository_are_holes(prompts):
    files = {
        "a.ts": "import {A} from './b'; import {B} from '../../x'; export const p = `Sum up ${A} ${B}`; export {A}",
        "b.ts": "export {A} from './a'",
    }
    assert prompts.load(files, "#p").needed({}) == {"A": None, "B": None}


def test_each_text_that_is_found_has_a_selector_that_loads(prompts):
    prompts.load({"prompts.py": SERVICE}, "#ask")
    found = {text.selector: text for text in texts_in(WorkTree(prompts.root), "prompts.py")}
    assert found["Writer.RULES"].within == ("Writer.ask",)
    ruled_out = [text.text for text in found.values() if text.likeness.ruled_out]
    assert ruled_out == ["About to ask the model now"]
    assert not any(re.search("documentation|Asks", text.text) for text in found.values())
    for selector, text in found.items():
        covered = prompts.load({"prompts.py": SERVICE}, f"#{selector}").lines({}).covered
        assert {span.first for span in covered} == text.lines
