"""LaTeX as it is rendered: `$4.2 \\times 10^{9}$` reads as 4.2 × 10^9."""

import re
from collections.abc import Iterator

from grader.matching.vocabulary import word_file

# As in Pandoc, no space stands inside a dollar sign that is a delimiter, and no digit follows.
_FORMULA = r"""(?x)
    (?<![\\$])(\$\$)((?:\\.|[^$\\]){1,400}+)\$\$
  | (?<![\\$])(\$)(?!\s)((?:\\.|[^$\\\n]){1,200}+)(?<![\s(/-])\$(?!\d)
  | (\\\()((?:(?!\\[()]).){1,400}+)\\\)
  | (\\\[)((?s:(?!\\[][]).){1,400}+)\\\]"""
_IS_MATHS = r"[\\^{=<>]"
_PLAIN_FIGURE = r"[-+]?\d[\d.,]*"
_COMMAND = (
    r"""(?x) \^\{?\\circ\}?[ ]? | \\mu[ ]? | \\[A-Za-z]+ | \\[^$%&\#] | \}\{(?=\d) | [{}~] | --"""
)


def latex_edits(text: str) -> Iterator[tuple[int, int, str]]:
    """Yields each delimiter and command of a formula, with what a reader sees for it."""
    if "\\" not in text and not re.search(r"\$(?<=\S\$)(?!\d)", text):
        return
    for formula in re.finditer(_FORMULA, text):
        body = formula.lastindex or 0
        is_figure = "$" in formula[body - 1] and re.fullmatch(_PLAIN_FIGURE, formula[body].strip())
        is_dollars = formula[body - 1] == "$" and _has_words(formula[body])
        if is_dollars or not (is_figure or re.search(_IS_MATHS, formula[body]) or formula[5]):
            continue
        yield formula.start(), formula.start(body), ""
        for command in re.compile(_COMMAND).finditer(text, *formula.span(body)):
            yield *command.span(), word_file("text")["latex"].get(command[0].rstrip(), "")
        yield formula.end(body), formula.end(), ""


def _has_words(body: str) -> bool:
    return bool(re.search(r" [a-z]{2,} ", re.sub(r"\{[^{}]*\}", "", body)))
