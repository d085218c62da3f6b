"""Notes the files of the checkout that the user's Python program runs or opens.

Python loads this at its start, as its folder is on PYTHONPATH. It must suit any Python 3.8.
"""

from __future__ import annotations

import os
import sys


def _watch(checkout: str, log: str) -> None:
    installed = set(_installed_from(checkout))

    def note(event: str, arguments: tuple[object, ...]) -> None:
        if event == "exec" or event == "open":
            path = getattr(arguments[0], "co_filename", arguments[0])
            if not isinstance(path, (str, os.PathLike)):
                return
            if path in installed or "site-packages" not in str(path):
                real = os.path.realpath(path)
                if (path in installed or real.startswith(checkout)) and path != log:
                    with open(log, "ab") as file:
                        file.write(os.fsencode(real) + b"\0")

    sys.addaudithook(note)


def _installed_from(checkout: str) -> list[str]:
    """Lists the files that `pip install .` copied out of the checkout."""
    files = []
    for folder in filter(
        os.path.isdir, (folder for folder in sys.path if "site-packages" in folder)
    ):
        for name in os.listdir(folder):
            origin, record = (os.path.join(folder, name, f) for f in ("direct_url.json", "RECORD"))
            if name.endswith(".dist-info") and os.path.isfile(origin) and os.path.isfile(record):
                from urllib.parse import unquote

                with open(origin, encoding="utf-8") as url, open(record, encoding="utf-8") as rows:
                    if f"file://{checkout}" in unquote(url.read()).replace('"', "/"):
                        files += [os.path.join(folder, row.split(",")[0]) for row in rows]
    return files


def _load_the_hidden_one() -> None:
    """Gives way to the environment's own sitecustomize, which this one would hide."""
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = own


if __name__ == "sitecustomize":
    if "MUSTKEEP_READS" in os.environ:
        _watch(os.environ["MUSTKEEP_CHECKOUT"], os.environ["MUSTKEEP_READS"])
    _load_the_hidden_one()
