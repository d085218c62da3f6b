"""Prompts read out of code, beside what the programs print: `python -m benchmarks.interpreters`.

A file of `tests/code/cases` holds the parts of one program, each under a `--- name` line.
A case is an expression or a function's body. The `=>` line below it has the text that it gives
for the first document, which `--record` writes; `=>!` marks a known limit. mustkeep never sees a
`library` file.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from grader.core.errors import InputError
from grader.prompts import load_prompt
from grader.revisions.tree import WorkTree

CASES = Path(__file__).parent.parent / "tests/code/cases"
DOCUMENTS = (
    ' "5%s" {x} $& \\& é\n  second\n\nlast\n',
    "One line.",
    "\tA $$ $` $1 \\\\ \\n {{y}} ${z} #{z} %d 😀\n      |deep \n \n            deeper  " * 9,
)
VARIABLES = {"topic": "tax", "Topic": "tax"}

_CASE = r"(?ms)(.+?)^=>(!?)([^\n]*)\n"


@dataclass(frozen=True)
class Case:
    code: str
    expected: str
    is_limit: bool = False  # it is known to be read otherwise


@dataclass(frozen=True)
class Program:
    name: str
    parts: Mapping[str, str]
    cases: Sequence[Case]

    @classmethod
    def load(cls, path: Path) -> "Program":
        _, *pieces = re.split(r"(?m)^--- (.+)\n", path.read_text("utf-8"))
        parts = dict(zip(pieces[::2], pieces[1::2], strict=True))
        cases = [
            Case(code[:-1], json.loads(text or '""').replace("<doc>", DOCUMENTS[0]), bool(mark))
            for code, mark, text in re.findall(_CASE, parts["cases"])
        ]
        return cls(path.stem, parts, cases)

    def is_runnable(self) -> bool:
        commands = self._commands("needs") + self._commands("run")
        if not all(shutil.which(each[0]) or each[0].startswith("./") for each in commands):
            return False
        checks = (subprocess.run(each, capture_output=True) for each in self._commands("needs"))
        return all(check.returncode == 0 for check in checks)

    def printed(self, folder: Path, documents: Sequence[str]) -> list[list[str]]:
        """For each document, the text of every case as the real interpreter gives it."""
        self._write(folder, self.cases, ("file", "library"))
        *builds, run = self._commands("run")
        for build in builds:
            subprocess.run(build, cwd=folder, check=True, stdout=sys.stderr)
        environments = ({**os.environ, "DOC": each, "LC_ALL": "C.UTF-8"} for each in documents)
        outputs = (subprocess.check_output(run, cwd=folder, env=each) for each in environments)
        return [
            [text.removeprefix("[user]") for text in each.decode().split("\0")] for each in outputs
        ]

    def read(self, folder: Path, case: Case, document: str) -> str:
        """The text as mustkeep reads it. Each message but a lone user's follows its `[role]`."""
        main = self._write(folder, [case], ("file",))
        prompt = load_prompt(WorkTree(folder), f"{main}#prompt0")
        messages = prompt.render(document, VARIABLES)
        return "".join(f"[{each.role}]{each.content}" for each in messages).removeprefix("[user]")

    def _commands(self, part: str) -> list[list[str]]:
        commands = map(shlex.split, self.parts.get(part, "").splitlines())
        return [
            [sys.executable if word == "python" else word for word in each] for each in commands
        ]

    def _write(self, folder: Path, cases: Sequence[Case], kinds: Sequence[str]) -> str:
        """Writes the program's files, and gives the name of the one that holds the cases."""
        functions = calls = ""
        for number, case in enumerate(cases):
            body = case.code if "return " in case.code else f"return {case.code}"
            functions += (
                self.parts["function"].replace("NAME", f"prompt{number}").replace("BODY", body)
            )
            calls += self.parts["call"].replace("NAME", f"prompt{number}")
        names = []
        for title, text in self.parts.items():
            kind, _, name = title.partition(" ")
            if kind in kinds:
                (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_text(
                    text.replace("CALLS", calls).replace("FUNCTIONS", functions), "utf-8"
                )
                names.append(name)
        return names[0]


def programs() -> dict[str, Program]:
    return {path.stem: Program.load(path) for path in sorted(CASES.glob("*.txt"))}


def record(program: Program, texts: Sequence[str]) -> None:
    shown = (json.dumps(each.replace(DOCUMENTS[0], "<doc>"), ensure_ascii=False) for each in texts)
    path = CASES / f"{program.name}.txt"
    recorded = re.sub(
        r"(?m)^(=>!?).*", lambda line: f"{line[1]} {next(shown)}", path.read_text("utf-8")
    )
    path.write_text(recorded, "utf-8")


def differences(
    program: Program, folder: Path, printed: Sequence[Sequence[str]]
) -> dict[Case, str]:
    """The cases that are read otherwise than they are printed, for any of the documents."""
    found = {}
    for document, texts in zip(DOCUMENTS, printed, strict=True):
        for case, text in zip(program.cases, texts, strict=True):
            try:
                read = program.read(folder, case, document)
            except InputError as error:
                read = f"error: {error}"
            if read != text and case not in found:
                found[case] = f"{program.name}: {case.code}\n  printed {text!r}\n  read    {read!r}"
    return found


def main() -> int:
    known = programs()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(known)}")
    parser.add_argument("--record", action="store_true", help="write the expected texts")
    arguments = parser.parse_args()
    rows, missing = [], []
    for program in (known[name] for name in arguments.names or known):
        if not program.is_runnable():
            missing.append(program.name)
            continue
        with tempfile.TemporaryDirectory() as folder:
            printed = program.printed(Path(folder, "run"), DOCUMENTS)
            if arguments.record:
                record(program, printed[0])
            found = differences(program, Path(folder, "read"), printed)
        print(*found.values(), sep="\n", end="\n" if found else "")
        rows.append(
            (program.name, len(program.cases), len(found), sum(not case.is_limit for case in found))
        )
    print(tabulate(rows, headers=("Program", "Cases", "Differ", "Not known to")))
    print(f"Not run, for want of an interpreter or a library: {', '.join(missing) or 'none'}")
    return int(not rows or any(unknown for *_, unknown in rows))


if __name__ == "__main__":
    sys.exit(main())
