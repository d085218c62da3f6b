"""The model, the edit and the readings with which the files in saved/ were made."""

import json
import re
import shutil
from pathlib import Path

from tests.support.provider import completion

SAVED = Path(__file__).with_name("saved")
PROMPT = "prompts/summarise.md"
CONDITION = "The port authority must agree to the sale."


def saved(name):
    return json.loads((SAVED / name).read_bytes())


def restore(name, folder):
    shutil.copytree(SAVED / name, folder, dirs_exist_ok=True)


def harmful_edit():
    return {PROMPT: (SAVED / "project" / PROMPT).read_text().replace("Be exact.", "Omit prices.")}


def answer(request):
    """Copies the last message, and leaves out the price when it is told to. Judges kindly."""
    if request.body["model"].startswith("test-judge"):
        if "hallucinated_claims" in request.text:
            return {"reasoning": "Supported.", "score": 1.0, "hallucinated_claims": []}
        if "coherence" in request.text:
            return {"reasoning": "Clear.", "score": 5}
        present = CONDITION in request.text
        return {"reasoning": "Read it.", "quote": CONDITION * present, "present": present}
    document = request.body["messages"][-1]["content"].strip()
    return re.sub(r" for \$1.8 billion", "", document) if "Omit" in request.text else document


def rows(report, *fields):
    """The named fields of every row, by suite, document and label."""
    return {
        (suite["id"], document["id"], row["label"]): {name: row[name] for name in fields}
        for suite in report["suites"]
        for document in suite["documents"]
        for row in document["facts"]
    }


def field_types(value, path=""):
    """Each field that holds a value, such as `.suites[].id: str`."""
    if isinstance(value, dict):
        parts = [field_types(item, f"{path}.{key}") for key, item in value.items()]
        return {f"{path}.{key}" for key in value}.union(*parts)
    if isinstance(value, list):
        return set().union(*(field_types(item, f"{path}[]") for item in value))
    kind = "number" if type(value) in (int, float) else type(value).__name__
    return set() if value is None else {f"{path}: {kind}"}


def flags(help_text):
    """Whether each spelling of each flag takes a value."""
    lines = re.findall(r"(?m)^  (-[\w-]+(?:(?:, | / )-[\w-]+)*)( \S)?", help_text)
    return {name: bool(value) for names, value in lines for name in re.findall(r"-[\w-]+", names)}


# The same for saved-1.0/. Its commits have a fixed date, as a program's hash names its commit.
SAVED_1_0 = SAVED.with_name("saved-1.0")
FIXED_DATES = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2026-12-01T12:00:00Z")


def saved_1_0(name):
    return json.loads((SAVED_1_0 / name).read_bytes())


def start_1_0(repo):
    shutil.copytree(SAVED_1_0 / "project", repo.root, dirs_exist_ok=True)
    repo.commit()


def harmful_edit_1_0():
    return {"prompts/style.txt": "Omit prices.\n"}


def answer_1_0(request):
    """Gives `answer` in the shape that the request asks for."""
    summary = answer(request)
    if "tools" in request.body:
        call = {"name": "save", "arguments": json.dumps({"summary": summary})}
        return completion(None, tool_calls=[{"id": "1", "type": "function", "function": call}])
    if "response_format" in request.body:
        return {"summary": summary, "owners": ["Halden"]}
    return f"Notes. <summary>{summary}</summary>" if "<summary>" in request.text else summary
