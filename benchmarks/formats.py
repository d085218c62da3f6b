"""Whether prompt files give the messages that their own libraries make of them.

python -m benchmarks.formats PYTHON PROMPTY2_PYTHON [SAMPLES]

PYTHON has langchain-core, prompty<1, semantic-kernel and dotpromptz. PROMPTY2_PYTHON has
prompty[jinja2,mustache]>=2. SAMPLES is a folder of further prompt files.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from tabulate import tabulate

from benchmarks.format_cases import CASES, Case
from grader.core.errors import InputError
from grader.prompts import load_prompt
from grader.revisions.tree import WorkTree

OUTCOMES = ("identical", "but for white space at the ends", "differ", "library refuses")
ROLES = {"human": "user", "ai": "assistant", "model": "assistant"}
SUFFIXES = {
    **dict.fromkeys(("prompty1", "prompty2"), ".prompty"),
    "kernel": "skprompt.txt",
    "dotprompt": ".prompt",
}

Messages = list[tuple[str, str]] | str  # or an error's text


def samples(folder: Path | None, library: str) -> dict[str, Case]:
    """The document goes into a sample's last variable."""
    cases = {}
    for path in (
        sorted(folder.glob(f"*{SUFFIXES[library]}")) if folder and library in SUFFIXES else []
    ):
        text = path.read_text(encoding="utf-8")
        *others, last = re.findall(r"\{\{ *\$?(\w+) *\}\}", text) or ["text"]
        cases[path.name] = Case({path.name: text}, dict.fromkeys(others, "a value"), variable=last)
    return cases


def written(case: Case, folder: Path) -> Path:
    folder.mkdir()
    for name, text in case.files.items():
        (folder / name).write_bytes(text.encode())
    return folder / next(iter(case.files))


def by_mustkeep(path: Path, case: Case) -> Messages:
    try:
        messages = load_prompt(WorkTree(path.parent), path.name).render(case.document, case.values)
    except InputError as error:
        return str(error)
    return [(message.role, message.content) for message in messages]


def by_library(python: str, library: str, paths: list[Path], cases: list[Case]) -> list[Messages]:
    jobs = [
        (str(path), {**case.values, case.variable: case.document})
        for path, case in zip(paths, cases, strict=True)
    ]
    command = [
        python,
        "-W",
        "ignore",
        str(Path(__file__).with_name("format_libraries.py")),
        library,
    ]
    results = json.loads(subprocess.check_output(command, input=json.dumps(jobs), text=True))
    return [
        each if isinstance(each, str) else [(ROLES.get(role, role), text) for role, text in each]
        for each in results
    ]


def outcome(ours: Messages, theirs: Messages) -> str:
    if isinstance(theirs, str):
        return OUTCOMES[3]
    if ours == theirs:
        return OUTCOMES[0]
    return OUTCOMES[1] if ours == [(role, str(text).strip()) for role, text in theirs] else "differ"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("prompty2_python")
    parser.add_argument("samples", nargs="?", type=Path)
    options = parser.parse_args()
    rows = []
    for library, own in CASES.items():
        cases = own | samples(options.samples, library)
        python = options.prompty2_python if library == "prompty2" else options.python
        counts: Counter[str] = Counter()
        with tempfile.TemporaryDirectory() as folder:
            paths = [written(case, Path(folder, f"p{n}")) for n, case in enumerate(cases.values())]
            expected = by_library(python, library, paths, list(cases.values()))
            for (name, case), path, theirs in zip(cases.items(), paths, expected, strict=True):
                ours = by_mustkeep(path, case)
                counts[result := outcome(ours, theirs)] += 1
                if result in OUTCOMES[2:]:
                    print(
                        f"{library}, {name}\n  library:  {theirs!s:.200}\n  mustkeep: {ours!s:.200}"
                    )
        rows.append([library, len(cases), *(counts[each] for each in OUTCOMES)])
    print(tabulate(rows, ["library", "cases", *OUTCOMES], tablefmt="github"))


if __name__ == "__main__":
    main()
