import re
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from grader.core.text import for_log, one_line
from grader.report import gfm
from grader.report.junit import render_junit
from grader.report.markdown import render_markdown
from grader.report.sentences import headline
from grader.report.terminal import render_terminal
from tests.report.markup import parse_gfm
from tests.support.reports import saturated

PIECES = [
    *"|\\`*_~[]()<>!#&:@$-+=.1a \n\r\t\x00\x1b\x85\x9b\u2028\u202e\u200b\ud800é😀",
    *["```", "`" * 300, "~~~", "\\|", "    ", "\n\n", "---", "1. ", "> ", "- [ ] ", "[^1]"],
    *["<!--", "-->", "</details>", "<img src=x>", "&lt;", "&#64;x", "![a](b)", "[a]: b"],
    *["@someone", "#12", "GH-12", "a/b#12", "https://a.example", "www.a.example", "a@b.example"],
    *["::error::x", "##[error]", "\x1b[31m", ":octocat:", "a1b2c3d"],
]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\ud800-\udfff]")
NOTICED_BY_GITHUB = re.compile(r"@\w|#\d|GH-\d|:octocat:|(?<![\w\\-])a1b2c3d(?![\w-])")
INLINE = {"code", "span", "br"}


def assert_safe_in_a_log(text):
    visible = text.replace("\u200b", "").replace(gfm.JOINER, "")
    assert not CONTROL.search(text)
    assert "##[" not in visible
    assert not any(line.lstrip().startswith("::") for line in visible.splitlines())


def structure(page):
    return [tag for tag in page.tags if tag not in INLINE]


PLAIN = parse_gfm(render_markdown(saturated("x")))


@settings(max_examples=60)
@given(texts)
@example(" ".join(PIECES))
def test_no_text_changes_the_comments_structure(text):
    markdown = render_markdown(saturated(text + "x"))
    assert_safe_in_a_log(markdown)
    assert "<!--" not in markdown
    page = parse_gfm(re.sub("This is shortened or altered.*", "", markdown))
    assert structure(page) == structure(PLAIN)
    assert [row[3:6] for row in page.rows[:5]] == [row[3:6] for row in PLAIN.rows[:5]]
    for words, inside in page.texts:
        assert "code" in inside or not NOTICED_BY_GITHUB.search(words)


@settings(max_examples=500)
@given(texts)
def test_a_cell_reads_as_its_text(text):
    page = parse_gfm("\n".join(gfm.table(["a", "b"], [[gfm.text(text, 5000), "end"]])))
    cell, end = page.rows[1]
    assert cell.replace(gfm.JOINER, "") == for_log(one_line(text))
    assert end == "end"


@settings(max_examples=50)
@given(texts)
@example(" ".join(PIECES))
def test_no_text_reaches_a_log_or_breaks_the_xml(text):
    value = saturated(text)
    assert_safe_in_a_log(render_terminal(value, colour=False))
    assert_safe_in_a_log(headline(value))
    assert "\n" not in headline(value)
    assert ElementTree.fromstring(render_junit(value).encode()).get("tests") == "13"


def test_the_coloured_terminal_has_only_its_own_escapes():
    text = render_terminal(saturated("::a\x1b[2J\x1b]0;title\x07\r\n::b ##[c]"), colour=True)
    assert_safe_in_a_log(re.sub(r"\x1b\[[\d;]+m", "", text))


@pytest.mark.parametrize(
    "text",
    [
        "harbour-sale",
        "reports/q3_earnings.v2",
        "0/10",
        "007",
        "1.10",
        "-5%",
        "found $4.2 million, not $1.8 billion",
        "negated: 'did not acquire'",
        "R&D rose 4% (to €3m) at 12:30:05!",
        "Übergabe 引き渡し",
    ],
)
def test_ordinary_text_is_left_as_it_is(text):
    assert f"| {text} |" in next(gfm.table(["a"], [[gfm.text(text)]]))


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("::error::x", ": :error::x"),
        ("a\r  ::set-output name=v::1", "a\n  : :set-output name=v::1"),
        ("see ##[error]x", "see ## [error]x"),
        ("\x1b[31mred", "\\x1b[31mred"),
        ("std::map\n\tnext", "std::map\n\tnext"),
    ],
)
def test_text_for_a_log(text, safe):
    assert for_log(text) == safe
