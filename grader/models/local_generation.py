"""Samples from a local model with transformers. Importing this module imports torch."""

from typing import Any

import torch
from jinja2 import TemplateError

from grader.core.chat import ChatRequest, Completion, ModelSpec
from grader.core.errors import CallError, RequestRejectedError, UnusableModelError
from grader.models import local_runtime
from grader.models.api_parameters import in_allowed_roles
from grader.models.api_reply import without_reasoning
from grader.models.local_runtime import LocalModel
from grader.models.meter import Meter

DEFAULTS = ModelSpec(temperature=0.7, max_tokens=256, top_p=1.0)
_BATCH_TOKENS = 16_000  # held in memory at once, over all the samples of a batch


class LocalGenerator:
    def __init__(self, model: LocalModel, meter: Meter) -> None:
        self._snapshot = model.snapshot
        self._meter = meter
        self._has_encoder = bool(local_runtime.configuration(model).get("is_encoder_decoder"))
        auto_class = "AutoModelForSeq2SeqLM" if self._has_encoder else "AutoModelForCausalLM"
        self._tokenizer, self._network = local_runtime.load(
            model, auto_class, local_runtime.quickest_dtype()
        )
        ends = self._network.generation_config.eos_token_id
        ends = [*(ends if isinstance(ends, list) else [ends]), self._tokenizer.eos_token_id]
        self._end_tokens = [token for token in ends if token is not None]

    def sample(self, request: ChatRequest, count: int) -> list[Completion]:
        spec = request.model.over(DEFAULTS)
        prompt = self._encode(request)
        limit = self._token_limit(len(prompt), spec)
        # As on an API, a seed or temperature 0 gives one answer however often it is asked.
        distinct = 1 if spec.seed is not None or not spec.temperature else count
        try:
            with torch.inference_mode(), torch.random.fork_rng([], enabled=spec.seed is not None):
                if spec.seed is not None:
                    torch.manual_seed(spec.seed % 2**63)
                most = max(1, _BATCH_TOKENS // (len(prompt) + limit))
                sizes = [min(most, distinct - done) for done in range(0, distinct, most)]
                rows = [row for size in sizes for row in self._generate(prompt, spec, limit, size)]
        except (RuntimeError, ValueError, IndexError, MemoryError) as error:
            raise CallError(f"{spec.name} failed: {local_runtime.first_line(error)}") from None
        return [self._decode(row, len(prompt), spec) for row in rows * (count // distinct)]

    def _encode(self, request: ChatRequest) -> list[int]:
        if not self._tokenizer.chat_template:
            text = "\n\n".join(message.content for message in request.messages)
            return list(self._tokenizer(text)["input_ids"])
        for refused in ({"developer"}, {"developer", "system"}):
            messages = in_allowed_roles(request.messages, refused)
            try:
                text = self._tokenizer.apply_chat_template(
                    messages, add_generation_prompt=True, tokenize=False
                )
                return list(self._tokenizer(text, add_special_tokens=False)["input_ids"])
            except TemplateError as error:
                cause = local_runtime.first_line(error)
        raise UnusableModelError(f"{request.model.name} cannot take these messages: {cause}")

    def _token_limit(self, prompt_tokens: int, spec: ModelSpec) -> int:
        config = self._network.config.get_text_config()
        context = getattr(config, "max_position_embeddings", 0) or self._tokenizer.model_max_length
        if prompt_tokens >= context:
            raise RequestRejectedError(
                f"the document is too long for {spec.name}: "
                f"the prompt has {prompt_tokens} tokens, and the model reads {context}"
            )
        room = context - (1 if self._has_encoder else prompt_tokens)
        return int(min(spec.max_tokens or room, room))

    def _generate(self, prompt: list[int], spec: ModelSpec, limit: int, count: int) -> Any:
        """Returns the new tokens of each sample."""
        ids = torch.tensor([prompt])
        if self._has_encoder:
            start, shared = 1, {"num_return_sequences": count}
        else:
            start, shared = len(prompt), self._read_once(ids, count)
            ids = ids.repeat(count, 1)
        sampling = {"temperature": float(spec.temperature or 0), "top_p": spec.top_p, "top_k": 0}
        tokens = self._network.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=limit,
            num_beams=1,
            do_sample=bool(spec.temperature),
            eos_token_id=self._end_tokens or None,
            pad_token_id=next(iter(self._end_tokens), 0),
            stop_strings=list(spec.stop) if spec.stop else None,
            tokenizer=self._tokenizer,
            logits_processor=[lambda ids, scores: self._each_step(ids[:, start:], scores, spec)],
            return_dict_in_generate=False,
            **(sampling if spec.temperature else {}),
            **shared,
        )
        return tokens[:, start:].tolist()

    def _read_once(self, ids: torch.Tensor, count: int) -> dict[str, Any]:
        """Reads the prompt for one sample and copies the result, as arguments for `generate`."""
        if count == 1 or ids.shape[1] < 2:
            return {}
        output = self._network.base_model(ids[:, :-1], use_cache=True)
        # transformers renamed it in the course of version 5.
        for name in ("cache", "past_key_values"):
            if hasattr(cache := output.get(name), "reorder_cache"):
                cache.reorder_cache(torch.zeros(count, dtype=torch.long))
                return {name: cache}
        return {}

    def _each_step(self, written: torch.Tensor, scores: torch.Tensor, spec: ModelSpec) -> Any:
        self._meter.budget.check_running()
        if not (spec.frequency_penalty or spec.presence_penalty):
            return scores
        uses = torch.zeros_like(scores).scatter_add(1, written, scores.new_ones(written.shape))
        penalty = (spec.frequency_penalty or 0) * uses + (spec.presence_penalty or 0) * (uses > 0)
        return scores - penalty

    def _decode(self, row: list[int], prompt_tokens: int, spec: ModelSpec) -> Completion:
        end = next((at for at, token in enumerate(row) if token in self._end_tokens), len(row))
        self._meter.tokens.add(spec.name or "local", prompt_tokens, end)
        text = self._tokenizer.decode(row[:end], skip_special_tokens=True)
        stops = [text.index(stop) for stop in spec.stop or () if stop in text]
        answer = without_reasoning(text[: min(stops, default=None)]).strip()
        return Completion(answer, self._snapshot, "stop" if stops or end < len(row) else "length")
