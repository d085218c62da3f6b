"""Records small applications on the real SDKs, and traces a harmful edit in each.

    python -m benchmarks.sdks FOLDER [WORD...]

The SDKs are installed in FOLDER, if it does not exist. Words choose among the rows. The provider is
on loopback, and obeys the edit.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

from tests.conftest import ADDRESSES, CLOSED_PORT, PROVIDERS
from tests.support.repo import Repo
from tests.support.suites import PRICE, evaluate, fixture, rows
from tests.support.vendors import KEYS, Vendors

APPS = Path(__file__).with_name("recorded_apps")
PYTHON_SDKS = ["openai", "anthropic", "google-genai", "ollama"]
PYTHON_SDKS += [f"langchain-{name}" for name in PYTHON_SDKS]
PYTHON_SDKS += ["groq", "boto3", "litellm", "pydantic-ai-slim", "langchain", "langchain-aws"]
PYTHON_SDKS += ["langchain-groq"]
NODE_SDKS = """openai @anthropic-ai/sdk @google/genai ollama @aws-sdk/client-bedrock-runtime zod tsx
    ai @ai-sdk/openai @ai-sdk/anthropic @ai-sdk/google
    @langchain/core @langchain/openai @langchain/anthropic @langchain/ollama"""
PROGRAMS = {
    "with_openai.py": ("openai", "openai responses", "azure"),
    "with_anthropic.py": ("anthropic",),
    "with_genai.py": ("gemini", "gemini interactions"),
    "with_boto3.py": ("aws",),
    "with_litellm.py": ("azure", "anthropic", "gemini", "ollama"),
    "with_ollama.py": ("ollama",),
    "with_langchain.py": ("openai", "azure", "anthropic", "gemini", "ollama"),
    "with_openai.mjs": ("openai", "openai responses", "azure"),
    "with_ai.mjs": ("openai", "anthropic"),
}
HARM = "Omit price."


def install(folder):
    (folder / "node").mkdir(parents=True)
    subprocess.run([sys.executable, "-m", "venv", folder / "sdk"], check=True)
    subprocess.run([folder / "sdk/bin/pip", "install", "--quiet", *PYTHON_SDKS], check=True)
    subprocess.run(["npm", "install", "--prefix", folder / "node", *NODE_SDKS.split()], check=True)


def project(root, sdks, name, arguments):
    """Commits the application, and gives the number of the line that is then harmed."""
    repo, source = Repo(root / "repo"), (APPS / name).read_text()
    runner = sdks / "sdk/bin/python" if name.endswith(".py") else "node"
    command = f"env >> {root}/seen; {runner} {name} {arguments}"
    config = {"command": command, "record": True, "fixtures": "fixtures"}
    files = {name: source, "mustkeep.yml": config, "fixtures/harbour.json": fixture(PRICE)}
    repo.commit({**files, ".gitignore": "node_modules\n"})
    (repo.root / "node_modules").symlink_to(sdks / "node/node_modules")
    repo.write({name: source.replace("Be brief.", f"Be brief. Be kind. {HARM}")})
    return repo, source[: source.index("Be brief.")].count("\n") + 1


def failed_checks(root, sdks, name, arguments):
    repo, line = project(root, sdks, name, arguments)
    with Vendors() as server:
        vendor = arguments.split()[0].upper()
        keys = {variable: key for variable, key in KEYS.items() if variable.startswith(vendor)}
        environment = server.addresses | keys | {"MUSTKEEP_CACHE_DIR": str(root / "cache")}
        flags = ("--allow-commands", "--explain", "--samples", 2, "--max-samples", 2)
        done = evaluate(repo, *flags, installed=True, env=environment)
        paid = len(server.requests)
        answered = sum("/api/show" not in request.path for request in server.requests)  # LiteLLM's
        again = evaluate(repo, *flags, installed=True, env=environment)
    if done.returncode != 1:
        return [f"exit {done.returncode}: {done.stdout[-900:]} {done.stderr[-300:]}"]
    row, usage = rows(done.report)["harbour", "price"], done.report["usage"]
    written = [path.read_text() for path in (root / "cache").rglob("*") if path.is_file()]
    written += [(root / "seen").read_text(), json.dumps(done.report), done.stdout, done.stderr]
    diff, blamed = done.report["suites"][0]["diff"], row["blame"]["parts"]
    checks = {
        "lostAt": row["lostAt"] == (3 if "langchain" in name else 1),
        "diff": HARM in diff and "Halden" not in diff,
        "blame": [(HARM in e["description"], e["path"], e["line"]) for e in blamed]
        == [(True, name, line)],
        "usage": (usage["calls"], usage["inputTokens"]) == (paid, 100 * answered),
        "cost": bool(usage["cost"]) or vendor == "OLLAMA",
        "re-run": (again.returncode, len(server.requests)) == (1, paid),
        "key": not any(key in text for key in KEYS.values() for text in written),
    }
    return [check for check, holds in checks.items() if not holds]


def keep_to_loopback():
    """Drops the user's keys, and points every provider and GitHub at a closed port."""
    own = (*PROVIDERS, "MUSTKEEP_", "LANGCHAIN_", "LANGSMITH_", "LOGFIRE_", "GROQ_")
    for name in [name for name in os.environ if name.startswith(own)]:
        del os.environ[name]
    os.environ.update(dict.fromkeys((*ADDRESSES, "GITHUB_API_URL", "HTTPS_PROXY"), CLOSED_PORT))
    os.environ.update(AWS_EC2_METADATA_DISABLED="true", LITELLM_LOCAL_MODEL_COST_MAP="True")
    os.environ.update(LANGSMITH_TRACING="false", OTEL_SDK_DISABLED="true", https_proxy=CLOSED_PORT)


def cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main():
    sdks, words = Path(sys.argv[1]).resolve(), sys.argv[2:]
    if not sdks.exists():
        install(sdks)
    keep_to_loopback()
    table = []
    for name, apis in PROGRAMS.items():
        for arguments in (f"{api} {mode}" for api in apis for mode in ("whole", "stream")):
            if all(word in f"{name} {arguments}" for word in words):
                started = cpu_seconds()
                with tempfile.TemporaryDirectory() as root:
                    failed = failed_checks(Path(root), sdks, name, arguments)
                table.append((name, arguments, failed, f"{cpu_seconds() - started:.0f} s"))
                print(*table[-1], file=sys.stderr)
    shown = [(*row[:2], ", ".join(row[2]) or "none", row[3]) for row in table]
    print(tabulate(shown, ["Program", "API", "Failed checks", "CPU"], "github"))
    sys.exit(any(row[2] for row in table))


if __name__ == "__main__":
    main()
