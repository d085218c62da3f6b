"""The named texts of settings, string resources and database seeds, where prompts are kept too."""

import configparser
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from xml.etree import ElementTree

from grader.core import paths
from grader.core.errors import InputError

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_ASSIGNMENT = (
    r'(?ms)^[ \t]*(?:export )?"?(\w[\w. -]*?)"?[ \t]*[=:][ \t]*'
    rf"((?:{_QUOTED}|'[^']*+')(?=[ \t;]*(?:$|#|/[/*]))|(?:[^\n\\]|\\.)*+)"
)
_SQL_TOKEN = (
    r"(?s)--[^\n]*+|/\*.*?\*/|(?P<row>[({;])|(?:\b(?P<key>\w++)\s*+[=:]\s*+)?"
    rf"(?:(?P<tag>\$\w*+\$)(?P<raw>.*?)(?P=tag)|(?:\b[EN])?(?P<text>'(?:[^'\\]|''|\\.)*+'|{_QUOTED}))"
)
_ESCAPE = r"(?s)\\(?:u([0-9a-fA-F]{4})|\n[ \t]*|(.))"
_PRINTF_FIELD = r"%(?:(\d)\$)?[sd@]|\{(\d)\}"
_LONGEST_NAME = 40


def parse_resources(text: str, path: str) -> dict[str, str]:
    """Gives the texts by their names. Of two settings with one name, the later counts."""
    suffix = path.lower().rpartition(".")[2]
    if suffix in ("xml", "resx"):
        texts = _numbered(_elements(text, path))
    elif suffix == "ini":
        texts = dict(_options(text, path))
    elif re.fullmatch(paths.SQL, suffix):
        texts = _numbered(_rows(text))
    else:
        texts = {key: _unquoted(value.rstrip()) for key, value in re.findall(_ASSIGNMENT, text)}
    if suffix in ("xml", "resx", "strings", "properties"):
        return {name: _with_placeholders(value) for name, value in texts.items()}
    return texts


def _numbered(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Numbers each name that comes again."""
    texts, counts = {}, Counter[str]()
    for name, value in pairs:
        counts[name] += 1
        texts[f"{name}-{counts[name]}" if counts[name] > 1 else name] = value
    return texts


def _unquoted(written: str) -> str:
    def unescaped(escape: re.Match[str]) -> str:
        if escape[1]:
            return chr(int(escape[1], 16))
        return {"n": "\n", "t": "\t", "r": "\r"}.get(escape[2], escape[2] or "")

    if quoted := re.fullmatch(r"(?s)([\"'])((?:\\.|''|(?!\1).)*+)\1", written):
        written = quoted[2].replace("''", "'") if quoted[1] == "'" else quoted[2]
    # A pair of escapes may stand for one character.
    encoded = re.sub(_ESCAPE, unescaped, written).encode("utf-16", "surrogatepass")
    return encoded.decode("utf-16", "replace")


def _with_placeholders(text: str) -> str:
    """Names fields such as `%1$s` and `{0}` as they are named in source code."""
    positions = iter(range(1, len(text) + 1))

    def named(field: re.Match[str]) -> str:
        number = field[1] or (int(field[2]) + 1 if field[2] else next(positions))
        return f"{{{{argument{number}}}}}"

    return re.sub(_PRINTF_FIELD, named, text)


def _elements(text: str, path: str) -> Iterator[tuple[str, str]]:
    try:
        root = ElementTree.fromstring(text)  # expat bounds entities, and loads no outer ones
    except ElementTree.ParseError as error:
        raise InputError.at(path, f"invalid XML: {error}") from None
    for element in root.iter():
        if name := element.get("name") or element.get("key") or element.get("id"):
            value = element.findtext("value") or element.get("value") or "".join(element.itertext())
            # Android joins lines, and has the escapes of Java.
            yield name, _unquoted(" ".join(value.split())) if element.tag == "string" else value


def _options(text: str, path: str) -> Iterator[tuple[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string(f"[.]\n{text}")  # for keys above the first section
    except configparser.Error as error:
        raise InputError.at(path, f"invalid INI: {type(error).__name__}") from None
    for section, options in parser.items():
        for key, value in options.items():
            yield f"{section}.{key}".lstrip("."), _unquoted(value or "")


def _rows(text: str) -> Iterator[tuple[str, str]]:
    """Names each text of an SQL statement by the first short text of its row, and by its column."""
    row = ""
    for token in re.finditer(_SQL_TOKEN, text):
        if token["row"]:
            row = ""
        elif token["raw"] or token["text"]:
            value = token["raw"] or _unquoted(token["text"])
            if not row and len(value) <= _LONGEST_NAME:
                row = value
            else:
                yield ".".join(filter(None, (row, token["key"]))) or "text", value
