import pytest

from grader.matching.reading import read, sentence_around, sentence_spans


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("**a** _b_ `c` ***d*** __e__", "a b c d e"),
        ("* snake_case 2*3 a * b", "* snake_case 2*3 a * b"),
        (r"\$5 <b>x</b><br>AT&amp;T", "$5 x\nAT&T"),
        ("“a”\u00a0 ‘b’\r\nc\u00add\u200b–e", "\"a\" 'b'\ncd-e"),
        ("2½ 10² Halden™", "2½ 10² Halden™"),
        ('{"a": "x\\ny", "b": [1.5, "\\ud83d\\ude00", true]}', "x\ny\n1.5\n😀"),
        ('```json\n["a", "b"]\n```', "a\nb"),
        ('{"a": "cut off', "cut off"),
        ('{"a": [1,200,], "b": null, // why\n}', "1\n200\nwhy"),
        ('```json\n{"a": 1 "b": [2\n```\nDone.', "1\n2\nDone."),
        ('{"a": 1,200}', '{"a": 1,200}'),
        (r'{"a": "\u00', r'{"a": "\u00'),
        ('{"a": words}', '{"a": words}'),
        ("a " * 20 + "for $5\nmillion.", "a " * 20 + "for $5 million."),
        ("a " * 20 + "for $5\n- more", "a " * 20 + "for $5\n- more"),
        ("[1] is a note", "[1] is a note"),
        ("[" * 5000, "[" * 5000),
    ],
    ids=lambda value: value[:20],
)
def test_text_is_read_as_a_reader_sees_it(text, reading):
    assert read(text).text == reading


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("", []),
        ("One. Two! Three? four", ["One.", "Two!", "Three?", "four"]),
        ('It said "go." Then $4.2bn went.', ['It said "go."', "Then $4.2bn went."]),
        ("# Title\n- a b\n2. c d\n---\n", ["Title", "a b", "c d"]),
        ("Acme Inc. is No. 5 in the U.S. The end.", ["Acme Inc. is No. 5 in the U.S.", "The end."]),
        ("Am 1. März kamen 5 Mio. Euro. Gut.", ["Am 1. März kamen 5 Mio. Euro.", "Gut."]),
        ("It rose to 12. Sales fell.", ["It rose to 12.", "Sales fell."]),
        ("it fell . it rose .", ["it fell .", "it rose ."]),
        ('{"a": "One. Two.", "b": "Three\\n- Four"}', ["One.", "Two.", "Three", "Four"]),
        ("一つ。二つ。", ["一つ。", "二つ。"]),
    ],
)
def test_sentences_are_found_in_the_text_as_written(text, sentences):
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences


@pytest.mark.parametrize(
    ("span", "around"),
    [((9, 12), "Two **b**."), ((4, 12), "A one. Two **b**."), ((0, 0), "A one.")],
)
def test_the_sentences_around_a_span(span, around):
    assert sentence_around("A one. Two **b**. Three.", span) == around
