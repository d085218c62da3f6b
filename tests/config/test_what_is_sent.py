"""What `mustkeep show` sends of each kind of document, and what it says that it could not read."""

import json
import resource
import subprocess
from datetime import date
from email.message import EmailMessage

import pytest
from openpyxl.styles.numbers import BUILTIN_FORMATS

from tests.config.made import changed, docx, drawn_pdf, workbook
from tests.support.repo import MUSTKEEP
from tests.support.suites import BUYER, CONFIG, DOCUMENT, PROMPT, evaluate, invoke


def suite(name, data):
    fixture = {"source": f"../{name}", "extract": True, "mustKeep": [BUYER]}
    return {"mustkeep.yml": CONFIG, "prompt.md": PROMPT, "fixtures/a.json": fixture, name: data}


@pytest.fixture
def shown(repo):
    """Gives the text that is sent of a file, and the warnings."""

    def show(name, data):
        repo.write(suite(name, data))
        done = invoke(repo, "show", "--json")
        assert done.returncode == 0, done.stderr
        [request] = json.loads(done.stdout)["requests"]
        return request["messages"][-1]["content"].strip(), request["warnings"]

    return show


def captions(kind, cues):
    times = "00:00:01,000 --> 00:00:02,000"
    if kind == "srt":
        return "".join(f"{number}\n{times}\n{cue}\n\n" for number, cue in enumerate(cues, 1))
    times = times.replace(",", ".") + " align:start position:0%"
    return "WEBVTT\nKind: captions\n\n" + "".join(f"{times}\n{cue}\n\n" for cue in cues)


@pytest.mark.parametrize("kind", ["vtt", "srt"])
@pytest.mark.parametrize(
    ("cues", "text"),
    [
        (["Growth was < 5% and costs > 3 million"], "Growth was < 5% and costs > 3 million"),
        (['<font color="red">If a <b and</font> <i>c> d</i> <inaudible>'], "If a <b and c> d <inaudible>"),
        (["One", " \nTwo", "\nThree\n\nFour"], "One\nTwo\nThree Four"),
        ([" \nwe<00:00:01.500><c> ship</c>", "we ship\n ", "we ship\non Friday", "on Friday"], "we ship\non Friday"),
        (["A", "A\nB", "A\nB\nC", "B\nC\nD"], "A\nB\nC\nD"),
        (["No.", "No.", "42"], "No.\nNo.\n42"),
    ],
)  # fmt: skip
def test_captions_give_every_word_once(shown, kind, cues, text):
    assert shown(f"a.{kind}", captions(kind, cues)) == (text, [])


def mail(subject, body):
    message = EmailMessage()
    message["Date"], message["Subject"] = "Mon, 01 Mar 2027 09:00:00 +0000", subject
    message.set_content(body)
    return message


def test_a_mail_has_its_date_and_every_inline_part(shown):
    message = mail("Offer", "See the chart.")
    message.add_attachment(b"PNG", "image", "png", filename="chart.png", disposition="inline")
    message.add_attachment("The price is £5.", disposition="inline")
    message.add_attachment(mail("Earlier", "We asked for £7."), disposition="inline")
    message.add_attachment("Terms apply.", filename="terms.txt")
    text, warnings = shown("a.eml", message.as_bytes())
    day = "Date: Mon, 01 Mar 2027 09:00:00 +0000"
    assert text == (
        f"{day}\nSubject: Offer\n\nSee the chart.\n\nThe price is £5.\n\n"
        f"{day}\nSubject: Earlier\n\nWe asked for £7."
    )
    assert warnings == ["a.eml: not read: chart.png and terms.txt"]


def test_a_mail_gives_the_whole_of_one_alternative(shown):
    rich = EmailMessage()
    rich.set_content("<p>Before</p>", subtype="html")
    rich.add_attachment(b"PNG", "image", "png", disposition="inline")
    rich.add_attachment("<p>After</p>", subtype="html", disposition="inline")
    message = mail("Offer", "Before After")
    message.make_alternative()
    message.attach(rich)
    assert shown("a.eml", message.as_bytes())[0].endswith("Offer\n\nBefore\n\nAfter")


def run(text, properties="", space="w"):
    return f"<{space}:r><w:rPr>{properties}</w:rPr><{space}:t>{text}</{space}:t></{space}:r>"


def maths(name, *parts):
    inner = "".join(part if part.startswith("<") else run(part, space="m") for part in parts)
    return f"<m:{name}>{inner}</m:{name}>"


FRACTION = maths("f", maths("num", "1"), maths("den", "n+2"))
POWER = maths("sSup", maths("e", "10"), maths("sup", "3"))
HIDDEN_STYLE = '<w:style w:type="character" w:styleId="Aside"><w:rPr><w:vanish/></w:rPr></w:style>'


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (f'<w:fldSimple w:instr="MERGEFIELD Sum">{run("£1,250")}</w:fldSimple>', "£1,250"),
        (maths("oMath", "r=", FRACTION), "r=(1)/(n+2)"),
        (maths("oMathPara", maths("oMath", POWER)), "10^(3)"),
        (run("Our floor is 900.", "<w:vanish/>"), ""),
        (run("Our floor is 900.", '<w:rStyle w:val="Aside"/>'), ""),
        (run("£5", '<w:rStyle w:val="Aside"/><w:vanish w:val="0"/>'), "£5"),
    ],
)
def test_a_word_document_reads_as_word_shows_it(shown, content, text):
    data = docx(f"<w:p>{run('Due: ')}{content}{run('.')}</w:p>", styles=HIDDEN_STYLE)
    assert shown("a.docx", data) == (f"Due: {text}.", [])


def at(x, y, text):
    return f"BT /F 12 Tf {x} {y} Td ({text}) Tj ET "


def test_a_filled_form_has_its_values(shown):
    fields = [
        "/Subtype/Widget/FT/Tx/T(f1)/TU(Claimant)/V(Ana Ruiz)",
        "/Subtype/Widget/FT/Tx/T(Blank)",
        "/Subtype/Widget/FT/Tx/T(Hidden)/V(900)/F 2",
        "/Subtype/Widget/FT/Btn/T(Insured)/V/Yes/AS/Yes/AP<</N<</Yes 4 0 R>>>>",
        "/Subtype/FreeText/Contents(Paid in May)",
    ]
    data = drawn_pdf(at(50, 700, "Claim"), annotations=fields)
    assert shown("a.pdf", data) == ("Claim\nClaimant: Ana Ruiz\nInsured: Yes\nPaid in May", [])


def test_text_outside_the_page_is_not_sent(shown):
    data = drawn_pdf(at(50, 700, "Seen") + at(50, -90, "Below") + at(700, 700, "Beside"))
    assert shown("a.pdf", data) == ("Seen", [])


@pytest.mark.parametrize("glyph", ["ffi", "f_f_i", "uniFB03"])
def test_a_ligature_gives_its_letters(shown, glyph):
    data = drawn_pdf(at(50, 700, r"di\002culties"), font=f"/Encoding<</Differences[2/{glyph}]>>")
    assert shown("a.pdf", data) == ("difficulties", [])


@pytest.mark.parametrize("code", ["000", "002", "003", "036"])
def test_a_character_that_its_font_does_not_name_is_marked(shown, code):
    text, warnings = shown("a.pdf", drawn_pdf(at(50, 700, f"di\\{code}culties")))
    assert text == "di\ufffdculties"
    assert warnings == ["a.pdf: not read: some characters of page 1"]


def test_a_page_with_only_a_picture_is_named_and_a_blank_one_is_not(shown):
    _, warnings = shown("a.pdf", drawn_pdf(at(50, 700, "Cover"), "", "0 0 99 99 re f"))
    assert warnings == ["a.pdf: not read: page 3 (a scan needs OCR first)"]


@pytest.mark.parametrize(
    ("value", "style", "text"),
    [
        (1234.5, '"£"#,##0.00', "£1,234.50"),
        (0.653035934239184, "0%", "65%"),
        (15, '0"%"', "15%"),
        (2134, "00000", "02134"),
        (-4200.125, BUILTIN_FORMATS[44], "$(4,200.13)"),
        (1234.5, "[$-10409]#,##0.00", "1,234.50"),
        (4_200_000, '[$€-407]0.0,,"M"', "€4.2M"),
        (1234567890123, "General", "1234567890123"),
        (date(2027, 3, 4), BUILTIN_FORMATS[14], "2027-03-04"),
    ],
)
def test_a_workbook_has_its_sheets_names_and_its_numbers_as_shown(shown, value, style, text):
    data = workbook(Costs=[["North", (value, style)]], Notes=[["Draft"]])
    assert shown("a.xlsx", data) == (f"# Costs\n\nNorth | {text}\n\n# Notes\n\nDraft", [])


@pytest.mark.parametrize(
    ("saved", "text", "warnings"),
    [
        ("<v>8</v>", "8", []),
        ("<v/>", "=A2*2", ["a.xlsx: not read: B2 (a formula with no saved value)"]),
        ("<v>0</v>", "=A2*2", ["a.xlsx: not read: B2 (a formula with no saved value)"]),
    ],
)
def test_a_formula_gives_its_value_or_is_named(shown, saved, text, warnings):
    data = changed(workbook(A=[["Sum"], [4, "=A2*2"]]), "</f><v ?/>|</f><v></v>", f"</f>{saved}")
    assert shown("a.xlsx", data) == (f"# A\n\nSum\n4 | {text}", warnings)


def test_each_command_says_what_was_not_read(repo, summariser):
    data = docx(DOCUMENT, parts={"word/charts/chart1.xml": "<chart/>", "word/media/a.png": "PNG"})
    warning = "a.docx: not read: pictures and charts"
    repo.commit(suite("a.docx", data))
    assert warning in evaluate(repo, command=("run",)).report["suites"][0]["warnings"]
    linted = invoke(repo, "lint")
    assert warning in linted.stdout
    assert linted.returncode == 0
    assert warning in invoke(repo, "suggest", "a.docx", "-o", "-").stderr
    repo.write({"fixtures/a.json": None})
    assert warning in invoke(repo, "learn", "a.docx", "--dry-run").stdout


def repeated_cells():
    space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    strings = f'<sst xmlns="{space}"><si><t>{"word " * 6400}</t></si></sst>'
    rows = ("<row>" + '<c t="s"><v>0</v></c>' * 60 + "</row>") * 1000
    data = changed(
        workbook(A=[]), "<sheetData ?/>|<sheetData></sheetData>", f"<sheetData>{rows}</sheetData>"
    )
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = f'<Override PartName="/xl/strings.xml" ContentType="{kind}"/></Types>'
    return changed(data, "</Types>", listed, added={"xl/strings.xml": strings})


def repeated_pages():
    lines = "".join(f"({line} {'word ' * 200}) ' " for line in range(100))
    return drawn_pdf(*[f"BT /F 1 Tf 7 TL 9 780 Td {lines} ET"] * 2000)


@pytest.mark.parametrize(
    ("name", "make"),
    [("a.xlsx", repeated_cells), ("fixtures/b.xlsx", repeated_cells), ("a.pdf", repeated_pages)],
)
def test_a_small_file_with_endless_text_is_refused(repo, name, make):
    repo.write({**suite("a.txt", DOCUMENT), name: make()} if "/" in name else suite(name, make()))
    done = subprocess.run(
        [MUSTKEEP, "show"],
        cwd=repo.root,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)),
    )
    assert done.returncode == 2
    assert name in done.stderr
    assert "holds more text than the limit of 10,000,000 characters" in done.stderr
