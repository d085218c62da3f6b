"""The package as users install it, away from this checkout."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.repo import Repo
from tests.support.suites import HARMFUL

ROOT = Path(__file__).parent.parent


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by pip from a git URL, so that a file which git ignores would be missed."""
    source = Repo(tmp_path_factory.mktemp("source"))
    shutil.copytree(ROOT / "grader", source.root / "grader")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source.root)
    source.commit()
    folder, url = tmp_path_factory.mktemp("wheel"), f"git+{source.root.as_uri()}"
    built = run(
        sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "-w", folder, url
    )
    assert built.returncode == 0, built.stderr
    return next(folder.glob("mustkeep-*.whl"))


def test_the_wheel_holds_every_file_of_the_package(wheel):
    files = {path for path in (ROOT / "grader").rglob("*") if path.is_file()}
    expected = {p.relative_to(ROOT).as_posix() for p in files if "__pycache__" not in p.parts}
    assert expected <= set(zipfile.ZipFile(wheel).namelist())


def test_the_installed_wheel_compares(wheel, harbour, tmp_path):
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv", check=True)
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel, check=True)
    # Borrows the dependencies, but not the link to this checkout.
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    installed = (folder for folder in sys.path if folder.endswith("site-packages"))
    (packages / "dependencies.pth").write_text("\n".join(installed))
    harbour.write({"prompt.md": HARMFUL})
    done = run(python.with_name("mustkeep"), "compare", "--base", "main", cwd=harbour.root)
    assert (done.returncode, "loses 1 of 4 facts" in done.stdout) == (1, True), done.stderr
    where = run(python, "-c", "import grader; print(grader.__file__)", cwd=harbour.root)
    assert where.stdout.startswith(str(packages))
