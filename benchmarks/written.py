"""The project's own rows for the matchers, which are in `written_rows/`.

A heading such as `[unit-case]` names a kind of fault in English, and one such as `[ja]` a language.
Each line has a summary, `=>`, and the facts that it keeps (+) and does not keep (-). A fact is a
"phrase", an @date, or a number with any unit. `¶` ends a line, and `¶-¶` is a table's rule. A `?`
after a fact says that the matchers still misread it.

Each file is one round, written before it was run, and then mended against.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

FILES = sorted(Path(__file__).with_name("written_rows").glob("*.txt"))


def written_rows(path: Path) -> Iterator[dict[str, Any]]:
    """Yields the rows in the form that the labelled files have."""
    tag = ""
    for line in path.read_text(encoding="utf-8").splitlines():
        text, arrow, facts = line.partition(" => ")
        if not arrow:
            tag = line.strip("[]") if line.startswith("[") else tag
            continue
        for fact in facts.split(", "):
            yield {
                "id": tag,
                "lang": tag if len(tag) == 2 else "en",
                "text": text.replace("¶-¶", "¶|---|---|¶").replace("¶", "\n"),
                "fact": _fact(fact[1:].removesuffix("?")),
                "is_known_miss": fact.endswith("?"),
                "expect": fact[0] == "+",
            }


def _fact(written: str) -> dict[str, Any]:
    if written[0] == '"':
        return {"phrase": written.strip('"')}
    if written[0] == "@":
        return {"kind": "date", "value": written[1:]}
    value, _, unit = written.partition(" ")
    return {"kind": "number", "value": float(value), **({"unit": unit} if unit else {})}
