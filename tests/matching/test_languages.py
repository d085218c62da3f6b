import datetime
from decimal import Decimal
from pathlib import Path

import pytest
from babel.dates import format_date
from babel.numbers import format_compact_decimal, format_decimal

from grader.core.facts import NumberFact, RegexFact
from grader.matching import language
from grader.matching.language import language_warning
from grader.matching.match import match_fact
from grader.matching.scan import parse_number, parse_period
from grader.matching.unsupported import unsupported_values
from tests.matching.found import find_dates, find_numbers

GENERATED = sorted(
    path.stem for path in Path(language.__file__).with_name("words").glob("cldr/[a-z]*.toml")
)
NUMBERS = """
    zh | 净利润为 1.25 亿元，增长百分之十二 | 125000000 CNY; 12 %
    zh | 投资3万亿美元，裁员三百二十人 | 3000000000000 USD; 320
    zh | 共两千零五家门店，300多万用户 | 2005; 3000000
    zh | 重5千克，提高2个百分点 | 5 kg; 2 pp
    zh | 这十分重要，一般不统一 |
    zh | 预计3至5亿欧元 | 300000000 EUR; 500000000 EUR
    zh | 利润率为-2.5%，三点五万人 | -2.5 %; 35000
    zh-TW | 營收達4.2億美元 | 420000000 USD
    ja | 売上は1億2,500万円、利益は3千万ドル | 125000000 JPY; 30000000 USD
    ja | 2兆3千5百億円と3万5000人 | 2350000000000 JPY; 35000
    ja | 損益は▲40億円、九州の三菱は約５％増 | -4000000000 JPY; 5 %
    ja | 10万-20万円、$4.2B | 100000 JPY; 200000 JPY; 4200000000 USD
    ko | 매출은 1조 2000억 원을 넘었고 3만 5천 명이 일한다 | 1200000000000 KRW; 35000
    ko | 피자 3조각에 450만원, 5억 달러를 | 3; 4500000 KRW; 500000000 USD
    pt | Custou R$ 4,2 bilhões e 1.250 euros | 4200000000 BRL; 1250 EUR
    pt | Dois milhões de dólares e vinte e cinco por cento | 2000000 USD; 25 %
    pt-PT | São 3 mil milhões de euros | 3000000000 EUR
    it | Tra 3 e 5 milioni di euro, 40 mila posti | 3000000 EUR; 5000000 EUR; 40000
    it | Un miliardo di dollari e ventidue milionari | 1000000000 USD; 22
    nl | Het kost € 2,5 miljard, of twaalf procent | 2500000000 EUR; 12 %
    sv | Priset är 1 250 miljoner euro och 40 mkr | 1250000000 EUR; 40000000 SEK
    tr | Satışlar %12,5 artarak 3 milyar dolara ulaştı | 12.5 %; 3000000000 USD
    tr | Yüzde 8 faizle 5 milyonluk kredi, 40 milyoner | 8 %; 5000000; 40
    hi | लागत ४.५ करोड़ रुपये और 12 प्रतिशत, 3 हजार लोग | 45000000 INR; 12 %; 3000
    ar | بلغت ٤٫٢ مليار دولار بزيادة ١٢٪ و١٬٢٥٠ موظفا | 4200000000 USD; 12 %; 1250
    ar | نحو 15 مليونًا | 15000000
    ru | Выручка 4,2 млрд рублей, или 50 млн долл | 4200000000 RUB; 50000000
    th | มูลค่า 450 ล้านบาท | 450000000 THB
    vi | Doanh thu 2,5 nghìn tỷ | 2500000000000
    sw | Watu milioni 5 | 5000000
    en | It cost 450万円, ¥3万5000 or 3,4 miliardi |
    en | It is 7 quintillion, €2 Mrd. or 9 ล้าน |
    en | Some 450 millionaires own 3 mills | 450; 3
    xx | 640 miljoner |
"""
DATES = """
    zh | 将于2027年3月14日至16日举行 | 2027-03-14; 2027-03-16
    zh | 二〇二七年十二月三十一号截止 | 2027-12-31
    zh | 2027 年第三季度和2028年上半年 | 2027-Q3; 2028-H1
    zh | 2027年11月至2月，截止，2028-05-01前 | 2027-11; 2028-02; 2028-05-01
    ja | 令和9年4月1日と2027年度第2四半期、1990年代 | 2027-04-01; 2027-Q2
    ja | 2027年2月30日 | 2027-02
    ko | 2027년 3분기부터 2028. 1. 15.까지 | 2027-Q3; 2028-01-15
    pt | De 1º de março de 2027 ao terceiro trimestre de 2028 | 2027-03-01; 2028-Q3
    pt | Em 5 de dez. de 2027 | 2027-12-05
    it | Dal 3 al 5 maggio 2027, nel primo semestre del 2028 | 2027-05-03; 2027-05-05; 2028-H1
    nl | Op 21ste mrt. 2027 en in het derde kwartaal van 2028 | 2027-03-21; 2028-Q3
    sv | Den 3:e mars 2027 och andra kvartalet 2028 | 2027-03-03; 2028-Q2
    tr | 14 ŞUBAT 2027'de ve 2028'in ilk çeyreğinde | 2027-02-14; 2028-Q1
    hi | १५ सितम्बर २०२७ को, 2028 की तीसरी तिमाही | 2027-09-15; 2028-Q3
    ar | في ١٤ ابريل ٢٠٢٧ ثم 3 كانون الثاني 2028 | 2027-04-14; 2028-01-03
    ar | الربع الثالث من عام 2027 | 2027-Q3
    ru | В марте 2027 года и в мае 2028 | 2027-03; 2028-05
    pl | W III kwartał 2027 i we wrześniu 2028 | 2027-Q3; 2028-09
    th | วันที่ 14 มีนาคม 2570 | 2027-03-14
"""


def rows(table):
    for line in table.strip().splitlines():
        tag, text, found = map(str.strip, line.split("|"))
        yield tag, text, found.split("; ") if found else []


@pytest.mark.parametrize(("tag", "text", "expected"), list(rows(NUMBERS)))
def test_numbers_are_read_with_their_scale_or_not_at_all(tag, text, expected):
    found = find_numbers(text, tag)
    assert [
        f"{number.value.normalize():f} {number.unit or ''}".strip() for number in found
    ] == expected


@pytest.mark.parametrize(
    ("tag", "text", "values"),
    [
        ("ko", "이 회사의 이사회는 오늘 구조 개선과 사원 조사를 백 대표에게 맡겼다.", []),
        ("ko", "3만이 넘고 삼억 오천만 원이며 수 천 명이다.", [30_000, 350_000_000]),
        ("zh", "100万一年，一千零二人，两千三，万一", [1_000_000, 1002, 2300]),
        ("ja", "千二人", [1002]),
        ("sv", "En entre, flera hundra, tjugoen dagar och tretusenfemhundra", [21, 3500]),
        ("it", "tra 2 milioni e 500 mila", [2_000_000, 500_000]),
        ("ar", "3 ملايين و500 ألف", [3_500_000]),
        ("hi", "पौने दो करोड़", [17_500_000]),
        ("en", "five million, two years later", [5_000_000, 2]),
    ],
)
def test_a_number_in_words_takes_in_no_other_word(tag, text, values):
    assert [number.value for number in find_numbers(text, tag)] == values


@pytest.mark.parametrize(("tag", "text", "expected"), list(rows(DATES)))
def test_dates_are_read(tag, text, expected):
    assert [str(date.period) for date in find_dates(text, tag)] == expected


@pytest.mark.parametrize("tag", GENERATED)
def test_a_generated_language_reads_what_cldr_writes(tag):
    days = [datetime.date(2027, month, month + 10) for month in (1, 5, 12)]
    values = [Decimal(size) for size in ("4.2e4", "4.2e6", "4.2e9")]
    dates = {format_date(day, "long", locale=tag): [str(day)] for day in days}
    numbers = {
        f"{format_compact_decimal(value, format_type='long', fraction_digits=2, locale=tag)} €": [
            value
        ]
        for value in values
        if tag != "sw"  # babel miscounts the zeros of its patterns
    }
    numbers[format_decimal(Decimal("1234567.5"), locale=tag)] = [Decimal("1234567.5")]
    assert {text: [str(date.period) for date in find_dates(text, tag)] for text in dates} == dates
    assert {
        text: [number.value for number in find_numbers(text, tag)] for text in numbers
    } == numbers


@pytest.mark.parametrize(
    ("summary", "phrase", "evidence"),
    [
        ("Northwind将收购Contoso。", "Contoso", "Contoso"),
        ("北风公司将收购该港口。", "收购", "收购"),
        ("该公司推出 iPhone 18 手机", "iPhone 18手机", "iPhone 18 手机"),
        ("손해배상을 청구했다", "손해 배상", "손해배상"),
        ("บริษัทจะซื้อท่าเรือ", "ท่าเรือ", "ท่าเรือ"),
        ("北风公司将出售该港口。", "收购", None),
    ],
)
def test_a_phrase_is_found_in_text_without_spaces(summary, phrase, evidence):
    verdict = match_fact(summary, RegexFact(label="p", pattern=phrase, literal=True), "zh")
    assert (verdict.evidence if verdict.kept else None) == evidence


def test_the_evidence_is_the_whole_amount_as_it_was_written():
    summary = "契約は**１億２０００万円**です。"
    verdict = match_fact(summary, NumberFact(label="n", value=Decimal("1.2e8"), unit="JPY"), "ja")
    assert verdict.kept is True
    assert summary[slice(*verdict.span)] == "１億２０００万円"


def test_a_value_is_written_in_the_language_of_its_fixture():
    assert parse_number("450万円", "ja") == (4_500_000, "JPY")
    assert parse_number("3,4 miliardi di euro", "Italian") == (3_400_000_000, "EUR")
    assert str(parse_period("2029년 7월 3일", "ko")) == "2029-07-03"


def test_a_wrong_scale_or_day_is_unsupported():
    document = "2027年3月14日に450万円を支払う。"
    summary = "4,500,000円を2027年3月に、450億円を2027年3月15日に。"
    found = unsupported_values(document, summary, "ja")
    assert [passage.text for passage in found] == ["450億円", "2027年3月15日"]


@pytest.mark.parametrize("tag", ["it", "zh-Hans", "Japanese", "sv", "pl"])
def test_a_language_without_negation_rules_is_told_so(tag):
    assert "has no negation rules" in language_warning(tag)
    assert ("spelt out" in language_warning(tag)) == (tag == "pl")
