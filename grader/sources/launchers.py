"""Keeps the tools that start a program, such as npm and uv, from harming its run."""

import os
import re
from pathlib import Path

_SCRIPT_BANNERS = r"\A(?:> .*\n> .*(?:\n\n+|\Z))+"


def without_npx(command: str, folder: Path) -> str:
    """Starts an installed tool as npx would, and spares each sample the start of npm."""
    tool = re.match(r"npx +(\w[\w.-]*)(?= |$)", command)
    if tool and (folder / "node_modules/.bin" / tool[1]).exists():
        return f'PATH="$PWD/node_modules/.bin:$PATH" {command[tool.start(1) :]}'
    return command


def launcher_variables(command: str) -> dict[str, str]:
    quiet = {"YARN_SILENT": "1", "DOTENV_CONFIG_QUIET": "true"}  # both talk on standard output
    if "--no-sync" in command or os.environ.get("UV_NO_SYNC"):
        return quiet
    # `uv run` would install the copy into the checkout's own .venv, which both sides share.
    return quiet | {"UV_PROJECT_ENVIRONMENT": ".venv-mustkeep"}


def without_banners(output: str, command: str) -> str:
    """Drops the two lines with which npm and pnpm announce each script."""
    return re.sub(_SCRIPT_BANNERS, "", output) if re.search(r"\bp?npm ", command) else output
