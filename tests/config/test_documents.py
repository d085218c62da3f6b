import json
from email.message import EmailMessage

import pytest

from grader.config.documents import read_document
from grader.config.fixtures import load_fixtures
from grader.core import limits
from grader.revisions.pair import open_revisions
from tests.config.made import archive, docx, pdf, workbook
from tests.support.suites import invoke

TABLE = "| Unit | Revenue |\n| --- | --- |\n| North | $4.2bn |\n"
PAGE = """<!doctype html><html><head><style>p {color: red}</style></head><body>
<nav><a href="/">Home</a></nav><script>track("UA-99120")</script><!-- build 7731 -->
<div style="display: none">Preview 55</div><h1>Caf&eacute; results</h1>
<p>Sales rose <b>12</b>%<sup>1</sup> at <a href="/t?id=884">snake_case</a><img src="p.gif" alt="x">
</p><table><tr><td>Unit</td><td>Revenue</td></tr><tr><td>North</td><td>$4.2bn</td></tr></table>"""
PAGE_TEXT = f"# Café results\n\nSales rose 12%^1^ at snake_case\n\n{TABLE}"
VTT = """WEBVTT

NOTE made by 3.11

intro
00:00:01.000 --> 00:00:04.000 align:start
<v Ana Ruiz>We ship on
<i>14 March</i>.</v>

00:00:04.000 --> 00:00:06.000
<v Ana Ruiz>R&amp;D agrees.</v>

00:00:06.000 --> 00:00:08.000
<v.loud Ben>No.</v> <v Cy>No.</v>
"""
ROLLING = (
    "WEBVTT\n\n00:01.000 --> 00:02.000\nwe<00:01.500><c> ship</c>\n\n"
    "00:02.000 --> 00:03.000\nwe ship\non Friday\n"
)
SRT = (
    "1\n00:00:01,000 --> 00:00:04,000\n{\\an8}<i>ANA: Café at</i>\nnine.\n\n"
    "2\n00:00:05,000 --> 00:00:06,000\n2027\n"
)
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"


def document_text(data, name, **options):
    return read_document(data, name, **options).text


def mail(body, subtype="plain", **options):
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoë <z@example.com>", "Café"
    message["Date"], message["X-Campaign"] = "Mon, 1 Mar 2027 09:00:00 +0000", "88412"
    message.set_content(body, subtype=subtype, **options)
    message.add_attachment(b"\0\1", "application", "pdf", filename="a.pdf")
    return message.as_bytes()


HEADING = "From: Zoë <z@example.com>\nDate: Mon, 01 Mar 2027 09:00:00 +0000\nSubject: Café\n\n"
LAYOUT = "<table><tr><td><table><tr><td>One</td></tr></table></td><td>Two</td></tr></table>"
CASES = [
    ("a.pdf", pdf("Sales rose 12%.", "It is a mile-", "stone."), "Sales rose 12%.\nIt is a milestone.\n"),
    ("a.DOCX", docx("R&amp;D", [["Unit", "Revenue"], ["North", "$4.2bn"]]), f"R&D\n\n{TABLE}"),
    ("a.xlsx", workbook(A=[["Unit", None, "Up"], ["North", 3, (0.12, "0%")]]), "# A\n\nUnit |  | Up\nNorth | 3 | 12%\n"),
    ("a.html", PAGE.encode(), PAGE_TEXT),
    ("a.html", "<meta charset=iso-8859-1><p>“Café”".encode("cp1252"), "“Café”\n"),
    ("a.html", "<meta charset=utf-8><p>Müller’s €5".encode("cp1252"), "Müller’s €5\n"),
    ("a.htm", "<p>Café €5".encode("cp1252"), "Café €5\n"),
    ("a.html", b"<?xml version='1.0'?><![if !lists]>1.<![endif]> Pay", "1. Pay\n"),
    ("a.html", LAYOUT.encode(), "One\n\nTwo\n"),
    ("a.eml", mail("Größe: 5 €", cte="base64"), f"{HEADING}Größe: 5 €\n"),
    ("a.eml", mail(PAGE, "html", cte="quoted-printable"), HEADING + PAGE_TEXT),
    ("a.eml", "Subject: Hi\r\n\r\nCafé\r\n".encode(), "Subject: Hi\n\nCafé\n"),
    ("a.vtt", VTT.encode("utf-8-sig"), "Ana Ruiz: We ship on 14 March. R&D agrees.\nBen: No.\nCy: No.\n"),
    ("a.srt", SRT.replace("\n2\n", "\n2 \n").encode(), "ANA: Café at nine.\n2027\n"),
    ("a.eml", mail("Выручка", charset="koi8-r"), f"{HEADING}Выручка\n"),
    ("a.vtt", ROLLING.encode(), "we ship\non Friday\n"),
    ("a.srt", SRT.replace("\n", "\r\n").encode("cp1252"), "ANA: Café at nine.\n2027\n"),
]  # fmt: skip


@pytest.mark.parametrize(("name", "data", "text"), CASES, ids=[case[0] for case in CASES])
def test_only_what_a_reader_sees_is_extracted(name, data, text):
    assert document_text(data, name, extract=True) == text


REFUSALS = [
    ("a.pdf", pdf(), "has no text"),
    ("a.pdf", pdf("Secret", locked=True), "has a password"),
    ("a.pdf", pdf("Cut")[:60], "is damaged, or is not a PDF"),
    ("a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1", "has a password"),
    ("a.docx", docx("Cut")[:80], "is damaged"),
    ("a.docx", archive({"a.txt": "x"}), "is damaged, or is not a Word document"),
    ("a.docx", archive({"a": bytes(limits.MAX_DOCX_BYTES + 1)}), "unpacks to more than the limit"),
    ("a.docx", docx(), "has no text"),
    ("a.html", b"<script>render()</script>", "has no text"),
    ("a.html", b"<div>" * 1200 + b"x", "is nested too deeply"),
    ("a.docx", docx(parts={"word/media/a.png": "PNG"}), "has no text; not read: pictures"),
    ("a.vtt", b"Just words", "has no cue"),
    *((f"a.{end}", POINTER, "is a Git LFS pointer") for end in ("pdf", "docx", "html", "eml", "srt")),
]  # fmt: skip


@pytest.mark.parametrize(("name", "data", "cause"), REFUSALS, ids=[case[2] for case in REFUSALS])
def test_an_unreadable_document_is_named_with_the_cause(refusal, name, data, cause):
    assert refusal(document_text, data, name, extract=True).startswith(f"{name}: {cause}")


CHARSETS = [
    ("windows-1251", "cp1251", "Выручка"),
    ("ISO-8859-2", "latin2", "Łódź"),
    ("Shift_JIS", "cp932", "売上①"),
    ("gb2312", "gbk", "朱镕基"),
    ("iso-2022-jp", "iso2022_jp", "売上"),
    ("iso-8859-1", "utf-8", "Café £35"),
    ("us-ascii", "cp1252", "Café £35"),
]


@pytest.mark.parametrize(("label", "codec", "words"), CHARSETS)
@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("a.html", "<meta charset={}>"),
        ("a.html", '<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset={}">'),
        ("a.html", '<?xml version="1.0" encoding="{}"?>'),
        ("a.eml", "Content-Type: text/plain; charset={}\n\n"),
        ("a.eml", "Content-Type: text/html; charset={}\n\n<meta charset=koi8-r>"),
        ("a.eml", "Content-Type: text/html\n\n<meta charset={}>"),
    ],
)
def test_a_page_or_a_mail_is_read_in_the_charset_that_it_declares(
    name, opening, label, codec, words
):
    data = (opening.format(label) + words).encode(codec)
    assert document_text(data, name, extract=True) == f"{words}\n"


@pytest.mark.parametrize("codec", ["utf-8", "utf-16", "cp1252"])
def test_a_page_or_a_mail_that_declares_nothing_is_not_guessed_at(codec):
    data = "£35, naïve".encode(codec)
    assert document_text(data, "a.html", extract=True) == "£35, naïve\n"
    body = mail(data, "plain", maintype="text")
    assert document_text(body, "a.eml", extract=True) == f"{HEADING}£35, naïve\n"


def test_a_byte_order_mark_outweighs_the_declaration():
    data = "<meta charset=windows-1251>Выручка".encode("utf-8-sig")
    assert document_text(data, "a.html", extract=True) == "Выручка\n"


def test_an_undeclared_page_in_another_encoding_is_refused_and_not_misread(refusal):
    data = "<p>Выручка выросла в третьем квартале.".encode("cp1251")
    assert refusal(document_text, data, "a.html", extract=True).endswith("save it as UTF-8")


def test_markup_stays_unless_the_fixture_asks(tree_of):
    fixtures = "".join(
        f"- {{name: {name}, source: a.vtt, mustKeep: [Ben], {key}}}\n"
        for name, key in (("a", ""), ("b", "extract: true"), ("c", "extract: no"))
    )
    unsaid, extracted, raw = load_fixtures(tree_of({"f/a.yml": fixtures, "f/a.vtt": VTT}), "f")
    assert unsaid.text == raw.text == VTT
    assert extracted.text.startswith("Ana Ruiz: We ship")


def test_a_list_of_sources_is_joined_in_order_and_none_is_taken_for_a_fixture(tree_of, refusal):
    files = {"f/b.pdf": pdf("First"), "f/c.json": '{"text": 2}', "f/d.csv": "text,mustKeep\n"}
    tree = tree_of({**files, "f/a.yml": "source: [b.pdf, c.json, d.csv]\nmustKeep: [First]"})
    [fixture] = load_fixtures(tree, "f")
    assert fixture.text == 'First\n\n{"text": 2}\n\ntext,mustKeep\n'
    assert fixture.sources == tuple(files)
    tree = tree_of({"f/a.yml": "source: [b.pdf, x.txt]\nmustKeep: [First]"})
    assert "source 'x.txt': no such file" in refusal(load_fixtures, tree, "f/a.yml")
    tree = tree_of({"f/a.yml": "source: []\nmustKeep: [First]"})
    assert "'source' must name from 1 to" in refusal(load_fixtures, tree, "f/a.yml")


def test_a_python_set_may_have_an_extract_of_its_own(tree_of):
    tree = tree_of({"s.py": "EVAL_SET = [dict(text='a', key_facts=['a'], extract='A passage')]"})
    assert load_fixtures(tree, "s.py")[0].extract is None


def test_both_revisions_are_read_from_git(repo):
    sheet = workbook(A=[["source", "mustKeep"], ["a.pdf\nb.docx", "Word"]])
    repo.write({"f/set.xlsx": sheet, "f/a.pdf": pdf("Old"), "f/b.docx": docx("Word")})
    repo.commit()
    repo.write({"f/a.pdf": pdf("New")})
    revisions = open_revisions(repo.root, base="HEAD")
    texts = [load_fixtures(tree, "f")[0].text for tree in (revisions.base, revisions.head)]
    assert texts == ["Old\n\nWord\n", "New\n\nWord\n"]


def test_suggest_writes_extract_and_show_displays_the_text_and_lint_proposes_it(repo):
    config = "model: m\nsuites: [{prompt: p.txt, fixtures: f}]"
    repo.write({"mustkeep.yml": config, "p.txt": "Summarise: {{text}}", "f/a.html": PAGE})

    def output(*arguments):
        done = invoke(repo, *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    output("suggest", "f/a.html")
    draft = (repo.root / "f/a.yml").read_text()
    assert "source: a.html\nextract: true\n" in draft
    assert "99120" not in draft
    [request] = json.loads(output("show", "--json"))["requests"]
    assert PAGE_TEXT.strip() in request["messages"][0]["content"]
    assert "extract" not in output("lint")
    repo.write({"f/a.yml": "source: a.html\nmustKeep: [North]"})
    assert "f/a.yml sends f/a.html with all its markup; add 'extract: true'" in output("lint")
    repo.write({"f/a.yml": "source: a.html\nextract: false\nmustKeep: [North]"})
    assert "extract" not in output("lint")
