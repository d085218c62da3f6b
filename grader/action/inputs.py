"""The Action's inputs. Each is checked where it is used, so a bad one can still be reported."""

from collections.abc import Mapping
from pathlib import Path

from grader.action.publish.poster import Poster
from grader.core import paths
from grader.core.errors import MustkeepError
from grader.core.redaction import redact
from grader.core.settings import SECRETS, VARIABLES, Settings, hyphenated

REPORT_FORMATS = ("json", "markdown", "html", "junit")
_SECRET_INPUTS = (*map(hyphenated, SECRETS), "github-token")
_SECRET_VARIABLES = (*(VARIABLES[name].variable for name in SECRETS), "GITHUB_TOKEN")


class Inputs:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = dict(environment)
        self._given = {
            name.removeprefix("INPUT_").lower().replace("_", "-"): value.strip()
            for name, value in environment.items()
            if name.startswith("INPUT_") and value.strip()
        }
        self.token = self._given.get("github-token") or environment.get("GITHUB_TOKEN", "").strip()
        self.poster = Poster.of(self._given, lambda text: redact(text, self.secrets))
        self.merge = self._given.get("merge")
        self.is_shard = "shard" in self._given and not self.merge
        self.pull_request = self._given.get("pull-request", "")
        self.history_branch = self._given.get("history-branch", "mustkeep-history")
        self.working_directory = paths.join("", self._given.get("working-directory", ""))
        self.report_files = {
            name: self._given[name] for name in REPORT_FORMATS if name in self._given
        }

    @property
    def secrets(self) -> list[str]:
        values = [self._given.get(name, "") for name in _SECRET_INPUTS]
        values += (self._environment.get(name, "").strip() for name in _SECRET_VARIABLES)
        return [value for value in values if value]

    @property
    def history(self) -> bool:
        text = self._given.get("history", "false")
        if text.lower() not in ("true", "false"):
            raise MustkeepError(f"history: must be true or false, not '{text}'")
        return text.lower() == "true"

    def settings(self, folder: Path, temp: Path | None) -> Settings:
        """`folder` is where a relative cache folder starts; `temp` holds the default one."""
        given: dict[str, object] = {"explain": True}
        for field in Settings.model_fields:
            if (name := hyphenated(field)) in self._given:
                given[field] = self._given[name]
        if cache := self._given.get("cache-dir") or self._environment.get("MUSTKEEP_CACHE_DIR"):
            given["cache_dir"] = folder / Path(cache).expanduser()
        elif temp:
            given["cache_dir"] = temp / "mustkeep-cache"
        if self.merge and "shard" in given:
            raise MustkeepError("shard and merge belong in different jobs; give one of them")
        return Settings.parse(given, self._environment)
