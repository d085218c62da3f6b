"""A real git repository, and the installed command run inside it."""

import json
import os
import subprocess
import sys
from pathlib import Path

MUSTKEEP = str(Path(sys.executable).with_name("mustkeep"))
IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]


class Repo:
    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")

    def git(self, *args):
        command = ["git", *IDENTITY, "-c", "commit.gpgsign=false", *args]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """Text and bytes are written as they are, other values as JSON; None deletes."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                text = content if isinstance(content, str) else json.dumps(content, indent=1)
                path.write_bytes(text.encode())

    def commit(self, files=None, message="Edit"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def mustkeep(self, *args, folder=".", stdin=None, env=None):
        done = subprocess.run(
            [MUSTKEEP, *map(str, args)],
            cwd=self.root / folder,
            input=stdin,
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done
