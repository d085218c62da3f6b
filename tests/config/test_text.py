import io

import pytest

from grader.config.text import decode, read_user_file
from grader.core import limits

TEXT = "Café “Größe” costs €5 – „Gruß“\nsecond line\n"
KNOWN_MISS = pytest.mark.xfail(strict=True, reason="too short for the library to tell")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_way_of_saving_gives_the_same_text(encoding, line_end):
    assert decode(TEXT.replace("\n", line_end).encode(encoding), "a.txt") == TEXT


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("", "utf-8"),
        ("It’s £5 – “ok”…", "cp1252"),
        ("売上高は増加した", "utf-16"),
        ("Выручка выросла", "utf-8"),
        ("Ã©±§¤\x07{}^~", "utf-8"),
        pytest.param("£", "cp1252", marks=KNOWN_MISS),
    ],
)
def test_short_and_non_latin_text_is_read(text, encoding):
    assert decode(text.encode(encoding), "a.txt") == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a.txt: is a binary file"),
        pytest.param("<p>Выручка".encode("cp1251"), "a.txt: is not UTF-8", marks=KNOWN_MISS),
        (b"text\0with a zero in it", "a.txt: is a binary file"),
        (b"%PDF-1.7\n", "a.txt: is a PDF"),
        (b"PK\x03\x04", "a.txt: is an Office document"),
        (b"{\\rtf1 text}", "a.txt: is rich text"),
        (b"version https://git-lfs.github.com/spec/v1\n", "a.txt: is a Git LFS pointer"),
        ("ok\nВыручка выросла".encode("cp1251"), "a.txt: is not UTF-8"),
        ("売上高は増加した".encode("shift-jis"), "a.txt: is not UTF-8"),
        ("“Größe” – é\n".encode() + b"\xa3", "a.txt: is not UTF-8"),
        (
            "cut short".encode("utf-16")[:-1],
            "a.txt: is a binary file, not text; save text as UTF-8",
        ),
    ],
)
def test_what_would_be_read_as_nonsense_is_refused(data, cause, refusal):
    assert refusal(decode, data, "a.txt").startswith(cause)


def test_a_file_on_the_command_line_may_be_anywhere_or_standard_input(tmp_path, monkeypatch):
    (tmp_path / "a b.txt").write_bytes(TEXT.encode("utf-16"))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode("cp1252"))))
    assert read_user_file(str(tmp_path / "a b.txt")) == read_user_file("-") == TEXT


def test_an_unusable_file_on_the_command_line_is_named(tmp_path, monkeypatch, refusal):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "big").write_bytes(b"x" * (limits.MAX_FILE_BYTES + 1))
    assert refusal(read_user_file, "nope") == "nope: no such file"
    assert refusal(read_user_file, ".") == ".: cannot be read: Is a directory"
    assert refusal(read_user_file, "big") == "big: larger than the limit of 10 MB"
