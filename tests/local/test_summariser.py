import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from grader.core.errors import (
    BudgetSpentError,
    RequestRejectedError,
    StopError,
    UnusableModelError,
)
from grader.core.request import Origin
from grader.core.settings import Spending
from grader.local import runtime
from grader.local.summariser import LocalChat
from grader.models.meter import Meter
from tests.support.calls import ask, in_parallel
from tests.support.llama_server import SMALL_MODEL

SMALL = "local:{}@{}".format(*SMALL_MODEL)
DEFAULT = ("owner/default", "a" * 40)
QUESTION = "What is the capital of France?"


@pytest.mark.parametrize(
    ("name", "source", "revision", "snapshot"),
    [
        ("local", *DEFAULT, "owner/default@aaaaaaaaaaaa"),
        ("local:owner/default", *DEFAULT, "owner/default@aaaaaaaaaaaa"),
        ("local:owner/other", "owner/other", None, "owner/other"),
        ("local:owner/other@v2", "owner/other", "v2", "owner/other@v2"),
    ],
)
def test_resolves_a_hub_name(name, source, revision, snapshot):
    assert runtime.resolve(name, DEFAULT) == runtime.LocalModel(source, revision, snapshot)


def test_a_folder_cannot_stand_in_for_the_default(tmp_path, monkeypatch):
    (tmp_path / DEFAULT[0]).mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    assert not runtime.resolve("local", DEFAULT).is_folder


def test_a_folder_s_cache_key_changes_with_its_files(tmp_path, client):
    before = client.origin(f"local:{tmp_path}")
    (tmp_path / "model.safetensors").write_text("new")
    assert client.origin(f"local:{tmp_path}") != before


def test_a_missing_folder_is_named():
    with pytest.raises(UnusableModelError, match=r"local:\./absent names neither a folder"):
        LocalChat(Meter()).complete(ask(name="local:./absent"))


@pytest.mark.parametrize(("in_action", "words"), [("", "pip install"), ("true", "default image")])
def test_a_missing_extra_is_said_plainly(monkeypatch, in_action, words):
    monkeypatch.setenv("GITHUB_ACTIONS", in_action)
    monkeypatch.setattr(runtime, "find_spec", lambda _: None)
    with pytest.raises(StopError, match=rf"\[local\] extra.*{words}"):
        LocalChat(Meter()).complete(ask(name="local"))


WEIGHTS = {"config.json": {}, "model.safetensors": ""}
PICKLE = {"config.json": {}, "pytorch_model.bin": ""}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "no config.json"),
        (PICKLE, "not safetensors"),
        (
            PICKLE | {"model.safetensors.index.json": {"weight_map": {"a": "pytorch_model.bin"}}},
            "not safetensors",
        ),
        (WEIGHTS | {"adapter_config.json": {}}, "adapter"),
        (WEIGHTS | {"config.json": {"transformers_weights": "a.bin"}}, "could load code"),
        (WEIGHTS | {"config.json": {"a": {"_attn_implementation": "a/b"}}}, "could load code"),
    ],
)
def test_only_plain_data_is_loaded(repo, monkeypatch, files, words):
    monkeypatch.setattr(runtime, "find_spec", bool)  # it is refused before torch is needed
    repo.write(files)
    model = runtime.resolve(f"local:{repo.root}", DEFAULT)
    with pytest.raises(UnusableModelError, match=words):
        runtime.load(model, "AutoModelForCausalLM")


@pytest.mark.real_model
class TestRealModel:
    @pytest.fixture
    def chat(self, meter):
        runtime.require_extra()
        return LocalChat(meter)

    def test_a_model_s_own_code_is_not_run(self, chat, repo):
        classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
        repo.write(WEIGHTS | {"config.json": {"model_type": "own", "auto_map": classes}})
        repo.write({"own.py": f"open({str(repo.root / 'ran')!r}, 'w')"})
        with pytest.raises(UnusableModelError, match="cannot be loaded"):
            chat.complete(ask(name=f"local:{repo.root}"))
        assert not (repo.root / "ran").exists()

    def test_answers_and_counts_its_tokens(self, chat, meter):
        answer = chat.complete(ask(QUESTION, SMALL, temperature=0, stop=(".",)))
        assert "Paris" in answer.text
        assert "." not in answer.text
        assert answer.finish == "stop"
        assert answer.snapshot == f"{SMALL_MODEL[0]}@12fd25f77366"
        assert (
            meter.tokens.input[Origin("local", SMALL)]
            > meter.tokens.output[Origin("local", SMALL)]
            > 0
        )

    def test_samples_share_one_reading_of_the_prompt(self, chat, meter):
        from grader.local.generation import LocalGenerator

        shapes = []
        generator = LocalGenerator(runtime.resolve(SMALL, DEFAULT), meter)
        embedding = generator._network.get_input_embeddings()
        request = ask(QUESTION, SMALL, temperature=0.01, max_tokens=8)
        hook = embedding.register_forward_pre_hook(lambda _, ids: shapes.append(ids[0].shape))
        with hook, ThreadPoolExecutor(4) as pool, runtime.LOCK:
            answers = pool.map(chat.complete, [request] * 4)
            while meter.calls < 4:
                time.sleep(0.01)
        assert all("Paris" in answer.text for answer in answers)
        assert [rows for rows, tokens in shapes if tokens > 1] == [1]

    def test_samples_differ_unless_seeded(self, chat):
        def texts(**seed):
            request = ask("Tell a story.", SMALL, temperature=2, max_tokens=3, **seed)
            answers = in_parallel(chat.complete, [request] * 4)
            return {answer.text for answer in answers}

        assert len(texts()) > 1
        assert len(texts(seed=1) | texts(seed=1)) == 1

    def test_a_cut_off_answer_is_flagged(self, chat):
        assert chat.complete(ask(QUESTION, SMALL, temperature=0, max_tokens=2)).finish == "length"

    @pytest.mark.parametrize("penalty", ["presence_penalty", "frequency_penalty"])
    def test_a_negative_penalty_forces_repeats(self, chat, penalty):
        request = ask(QUESTION, SMALL, temperature=0, max_tokens=3, **{penalty: -99})
        text = chat.complete(request).text
        assert text == text[: len(text) // 3] * 3

    def test_runs_an_encoder_decoder_from_a_folder(self, chat, meter, tmp_path):
        from transformers import ByT5Tokenizer, T5Config, T5ForConditionalGeneration

        sizes = {"vocab_size": 384, "d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1}
        network = T5ForConditionalGeneration(T5Config(decoder_start_token_id=0, **sizes))
        network.save_pretrained(tmp_path)
        ByT5Tokenizer().save_pretrained(tmp_path)
        answers = in_parallel(chat.complete, [ask("abc", f"local:{tmp_path}", max_tokens=4)] * 3)
        assert {answer.snapshot.partition("@")[0] for answer in answers} == {tmp_path.name}
        assert meter.tokens.input.total() == 3 * len("abc$")  # a token a byte, and one to end

    def test_a_document_beyond_the_context_is_rejected(self, chat):
        with pytest.raises(RequestRejectedError, match="the model reads 8192"):
            chat.complete(ask("word " * 9000, SMALL))

    def test_the_time_limit_ends_a_long_answer(self, chat):
        chat.complete(ask(QUESTION, SMALL, max_tokens=1))
        request = ask("Write a long essay.", SMALL, temperature=0, max_tokens=5000)
        with pytest.raises(BudgetSpentError):
            LocalChat(Meter(Spending(timeout=0.3))).complete(request)
