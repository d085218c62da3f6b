"""Finds and loads the models that run in this process.

A pull request can choose the model, so only data is ever loaded: no pickle and no remote code.
"""

import functools
import json
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from grader.core.errors import StopError, UnusableModelError
from grader.core.stored import short_digest

LOCK = threading.RLock()  # one inference already uses every core

_LOADING = threading.Lock()
_HUB_NAME = r"(\w[\w.-]*(?:/\w[\w.-]*)?)(?:@([\w./-]+))?"
_DATA_FILES = ["*.json", "model*.safetensors", "*.txt", "*.model", "*.jinja"]
_CODE_SETTINGS = ("attn_implementation", "experts_implementation", "transformers_weights")
_ENVIRONMENT = {
    # By default torch's threads spin for so long that on a busy machine they starve each other.
    "GOMP_SPINCOUNT": "2000",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_VERBOSITY": "error",
    "TRANSFORMERS_VERBOSITY": "error",
    "TOKENIZERS_PARALLELISM": "false",
}


@dataclass(frozen=True)
class LocalModel:
    source: str  # a name on the Hugging Face hub, or a folder's absolute path
    revision: str | None
    snapshot: str

    @property
    def is_folder(self) -> bool:
        return os.path.isabs(self.source)


def resolve(name: str, default: tuple[str, str]) -> LocalModel:
    """Reads `local`, `local:FOLDER` or `local:HUB_NAME[@REVISION]`, and loads nothing."""
    wanted = name.removeprefix("local").removeprefix(":").strip()
    if wanted in ("", default[0]):
        return _on_hub(*default)
    if in_folder := _in_folder(wanted):
        return in_folder
    if named := re.fullmatch(_HUB_NAME, wanted):
        return _on_hub(named[1], named[2])
    raise UnusableModelError(f"{name} names neither a folder nor a model on the Hugging Face hub")


def load(model: LocalModel, auto_class: str, dtype: str = "float32") -> tuple[Any, Any]:
    """Loads the tokenizer, and the network as that class of transformers, once a process."""
    with _LOADING, _clear_errors(model):
        return _read(_checked_folder(model), auto_class, dtype)


def configuration(model: LocalModel) -> dict[str, Any]:
    """Reads the model's config.json, after downloading the model if it is not here."""
    with _LOADING, _clear_errors(model):
        return dict(json.loads((_checked_folder(model) / "config.json").read_bytes()))


def quickest_dtype() -> str:
    """bfloat16 is quicker where the processor has instructions for it, and far slower elsewhere."""
    import torch

    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    is_native = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    return "bfloat16" if is_native else "float32"


def require_extra() -> None:
    """Call before importing torch or transformers. Raises StopError unless they are installed."""
    if find_spec("torch") and find_spec("transformers"):
        for name, value in _ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        return
    if os.environ.get("GITHUB_ACTIONS") == "true":
        raise StopError(
            "local models need mustkeep's [local] extra, which the Action's default image lacks; "
            "name an API model, or install the extra and run mustkeep in a run step"
        )
    raise StopError(
        "local models need mustkeep's [local] extra; run pip install '.[local]' in its clone"
    )


def _in_folder(path: str) -> LocalModel | None:
    if not os.path.isdir(path := os.path.expanduser(path)):
        return None
    folder = Path(os.path.abspath(path))
    files = sorted(file for file in folder.glob("*") if file.is_file())
    state = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return LocalModel(str(folder), None, f"{folder.name}@{short_digest(state)[:12]}")


def _on_hub(source: str, revision: str | None) -> LocalModel:
    return LocalModel(source, revision, f"{source}@{revision[:12]}" if revision else source)


@contextmanager
def _clear_errors(model: LocalModel) -> Iterator[None]:
    try:
        yield
    except StopError:
        raise
    except Exception as error:  # transformers raises every kind of error for a bad model
        raise UnusableModelError(
            f"the local model {model.source} cannot be loaded: {first_line(error)}"
        ) from None


def _checked_folder(model: LocalModel) -> Path:
    require_extra()
    folder = Path(model.source) if model.is_folder else _download(model)
    if isinstance(folder, StopError):
        raise type(folder)(*folder.args)
    _require_plain_data(folder)
    return folder


@functools.cache
def _download(model: LocalModel) -> Path | StopError:
    """Returns a folder, as transformers would mistake a hub name for a folder of that name.

    A failure is returned, so that it is cached and waiting threads do not each try again.
    """
    from huggingface_hub import errors, snapshot_download

    fetch = functools.partial(
        snapshot_download,
        model.source,
        revision=model.revision,
        allow_patterns=_DATA_FILES,
        ignore_patterns=["*/*"],
    )
    if re.fullmatch(r"[0-9a-f]{40}", model.revision or ""):
        try:
            if _is_whole(folder := Path(str(fetch(local_files_only=True)))):
                return folder
        except OSError:
            pass  # not downloaded yet
    try:
        return Path(str(fetch()))
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
        return UnusableModelError(
            f"{model.snapshot} is neither a folder nor a model that the Hugging Face hub offers; "
            "check the name, and set HF_TOKEN if the model is gated"
        )
    except Exception as error:
        return StopError(
            f"the local model {model.source} could not be downloaded: {first_line(error)}"
        )


def _is_whole(folder: Path) -> bool:
    """An interrupted download leaves only some of the files."""
    needed = ["config.json", "tokenizer.json", "tokenizer_config.json", *_weight_files(folder)]
    return all((folder / name).is_file() for name in needed)


def _weight_files(folder: Path) -> set[str]:
    index = folder / "model.safetensors.index.json"
    if index.is_file():
        return set(json.loads(index.read_bytes())["weight_map"].values())
    return {"model.safetensors"}


def _require_plain_data(folder: Path) -> None:
    """Refuses the ways in which a model's files can lead transformers to other files."""
    if not (folder / "config.json").is_file():
        raise ValueError("it has no config.json")
    weights = _weight_files(folder)
    if not all(name.endswith(".safetensors") and (folder / name).is_file() for name in weights):
        raise ValueError("its weights are not safetensors files, and no other kind is loaded")
    if (folder / "adapter_config.json").exists():
        raise ValueError("it is an adapter; merge it into its base model first")
    json.loads((folder / "config.json").read_bytes(), object_hook=_refuse_code)


def _refuse_code(settings: dict[str, object]) -> dict[str, object]:
    for name, value in settings.items():
        if any(part in name for part in _CODE_SETTINGS) and re.search(r"[/.]", str(value)):
            raise ValueError(f"its config.json sets {name}, which could load code")
    return settings


@functools.cache
def _read(folder: Path, auto_class: str, dtype: str) -> tuple[Any, Any]:
    import transformers

    library: Any = transformers
    library.logging.disable_progress_bar()
    safely = {"trust_remote_code": False, "local_files_only": True}
    tokenizer = library.AutoTokenizer.from_pretrained(folder, **safely)
    network, found = getattr(library, auto_class).from_pretrained(
        folder, use_safetensors=True, dtype=dtype, output_loading_info=True, **safely
    )
    if found["missing_keys"]:  # transformers would fill them with random numbers
        raise ValueError(f"it was not trained for this task: it lacks {min(found['missing_keys'])}")
    return tokenizer, network.eval().requires_grad_(False)


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__
