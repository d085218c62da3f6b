"""A real OpenAI-compatible server: llama.cpp's, with SmolLM2-135M. It installs itself in .tools."""

import fcntl
import json
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

SMALL_MODEL = ("HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac")
KEY = "sk-llama-0123456789abcdef"
CONTEXT_TOKENS = 512  # of each slot
SLOTS = 4

TOOLS = Path(__file__).parents[2] / ".tools"
SERVER = TOOLS / "llama/bin/llama-server"


def weights_of(model):
    name, revision = model
    return TOOLS / f"{name.partition('/')[2].lower().removesuffix('-instruct')}-{revision[:8]}.gguf"


WEIGHTS = weights_of(SMALL_MODEL)


def installer():
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def install(model=SMALL_MODEL):
    TOOLS.mkdir(exist_ok=True)
    with open(TOOLS / "llama.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run in several processes
        if not SERVER.exists():
            create = [installer(), "create", "--quiet", "--yes", "--prefix", SERVER.parents[1]]
            only_conda_forge = ["--override-channels", "--channel", "conda-forge"]
            subprocess.run([*create, *only_conda_forge, "llama.cpp=*=cpu*"], check=True)
        if not (weights := weights_of(model)).exists():
            partial = weights.with_suffix(".partial")
            _convert(model, partial)
            partial.rename(weights)


@contextmanager
def serving(log_path, model=SMALL_MODEL):
    """Gives the base URL."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = {
        "--model": weights_of(model),
        "--host": "127.0.0.1",
        "--port": port,
        "--api-key": KEY,
        "--parallel": SLOTS,
        "--ctx-size": CONTEXT_TOKENS * SLOTS,
        "--threads": 1,  # more would spin against the other tests for a core
    }
    command = [SERVER, "--offline", *(str(part) for pair in options.items() for part in pair)]
    with open(log_path, "w") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + 120
            while not _is_ready(port):
                assert server.poll() is None, log_path.read_text()
                assert time.monotonic() < deadline, log_path.read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _is_ready(port):
    try:
        urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
    except OSError:
        return False
    return True


def _convert(model, path):
    """conda-forge's build has no converter from safetensors."""
    import gguf
    from huggingface_hub import snapshot_download
    from safetensors.torch import load_file

    name, revision = model
    files = ["config.json", "tokenizer*.json", "model.safetensors"]
    folder = Path(snapshot_download(name, revision=revision, allow_patterns=files))
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(path, "llama")
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for key, tensor in load_file(folder / "model.safetensors").items():
        if "q_proj" in key or "k_proj" in key:  # the two libraries pair a head's rows differently
            halves = tensor.reshape(-1, 2, head_size // 2, tensor.shape[1])
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        data, kind = tensor.float().numpy(), None
        if data.ndim > 1:
            kind = gguf.GGMLQuantizationType.Q8_0
            data = gguf.quantize(data, kind)
        writer.add_tensor(names.get_name(key, try_suffixes=[".weight"]), data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe_network(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _describe_tokenizer(writer, config, folder):
    from gguf import TokenType

    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [TokenType.CONTROL if t in special else TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    settings = json.loads((folder / "tokenizer_config.json").read_bytes())
    writer.add_chat_template(settings["chat_template"])
