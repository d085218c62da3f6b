"""Writes summaries with a model in this process."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from jinja2 import TemplateError

from grader.core.errors import CallError, RequestRejectedError, TooLongError, UnusableModelError
from grader.core.reasoning import without_reasoning
from grader.core.request import ModelSpec, Origin, Reply, Request
from grader.local import runtime
from grader.local.runtime import LocalModel
from grader.models.meter import Meter
from grader.models.repairs import in_allowed_roles

DEFAULTS = ModelSpec(temperature=0.7, max_tokens=256, top_p=1.0)
_BATCH_TOKENS = 16_000  # held in memory at once, over all the samples of a batch

_Prompt = tuple[int, ...]  # its tokens


class LocalGenerator:
    def __init__(self, model: LocalModel, meter: Meter) -> None:
        self._snapshot = model.snapshot
        self._meter = meter
        self._has_encoder = bool(runtime.configuration(model).get("is_encoder_decoder"))
        auto_class = "AutoModelForSeq2SeqLM" if self._has_encoder else "AutoModelForCausalLM"
        self._tokenizer, self._network = runtime.load(model, auto_class, runtime.quickest_dtype())
        config = self._network.config.get_text_config()
        self._context: int = (
            getattr(config, "max_position_embeddings", 0) or self._tokenizer.model_max_length
        )
        ends = self._network.generation_config.eos_token_id
        ends = [*(ends if isinstance(ends, list) else [ends]), self._tokenizer.eos_token_id]
        self._end_tokens = [token for token in ends if token is not None]

    def answer(self, requests: Sequence[Request]) -> list[Reply | CallError]:
        """Answers requests that have the same parameters, in as few passes as memory allows."""
        body = requests[0].body
        given = {name: body[name] for name in vars(DEFAULTS) if name in body}
        spec = ModelSpec(body["model"], **given).over(DEFAULTS)
        prompts = [tuple(self._encode(request)) for request in requests]
        # As on an API, a seed or temperature 0 gives one answer however often it is asked.
        is_fixed = spec.seed is not None or not spec.temperature
        answers: dict[_Prompt, list[Reply | CallError]] = defaultdict(list)
        for group in self._passes(list(dict.fromkeys(prompts)) if is_fixed else prompts, spec):
            for prompt, answer in zip(group, self._one_pass(group, spec), strict=True):
                answers[prompt].append(answer)
        return [answers[prompt][0] if is_fixed else answers[prompt].pop() for prompt in prompts]

    def _passes(self, prompts: list[_Prompt], spec: ModelSpec) -> Iterator[list[_Prompt]]:
        """Groups copies of a prompt, which is then read once, and lone prompts of like length."""
        counts = Counter(prompts)
        room = spec.max_tokens or self._context
        is_shared = spec.seed is None and not self._has_encoder
        lone = [
            p for p, n in counts.items() if is_shared and n == 1 and len(p) + room <= self._context
        ]
        groups = [sorted(lone, key=len), *([p] * n for p, n in counts.items() if p not in lone)]
        for group in filter(None, groups):
            # Reading several prompts at once takes far more memory than reading one.
            tokens = _BATCH_TOKENS if group[0] == group[-1] else _BATCH_TOKENS // 4
            most = max(1, tokens // (len(group[-1]) + room))
            yield from (group[start : start + most] for start in range(0, len(group), most))

    def _one_pass(self, prompts: list[_Prompt], spec: ModelSpec) -> Sequence[Reply | CallError]:
        try:
            limit = self._token_limit(len(prompts[-1]), spec)
            with torch.inference_mode(), torch.random.fork_rng([], enabled=spec.seed is not None):
                if spec.seed is not None:
                    torch.manual_seed(spec.seed % 2**63)
                rows = self._generate(prompts, spec, limit)
        except RequestRejectedError as error:
            return [error] * len(prompts)
        except (RuntimeError, ValueError, IndexError, MemoryError) as error:
            cause = runtime.first_line(error)
            return [CallError(f"{spec.name} failed: {cause}")] * len(prompts)
        return [self._decode(row, p, spec) for row, p in zip(rows, prompts, strict=True)]

    def _encode(self, request: Request) -> list[int]:
        if not self._tokenizer.chat_template:
            text = "\n\n".join(message["content"] for message in request.body["messages"])
            return list(self._tokenizer(text)["input_ids"])
        for refused in ({"developer"}, {"developer", "system"}):
            messages = in_allowed_roles(request.body["messages"], refused)
            try:
                text = self._tokenizer.apply_chat_template(
                    messages, add_generation_prompt=True, tokenize=False
                )
                return list(self._tokenizer(text, add_special_tokens=False)["input_ids"])
            except TemplateError as error:
                cause = runtime.first_line(error)
        raise UnusableModelError(f"{request.body['model']} cannot take these messages: {cause}")

    def _token_limit(self, prompt_tokens: int, spec: ModelSpec) -> int:
        context = self._context
        if prompt_tokens >= context:
            raise TooLongError(
                f"the document is too long for {spec.name}: "
                f"the prompt has {prompt_tokens} tokens, and the model reads {context}"
            )
        room = context - (1 if self._has_encoder else prompt_tokens)
        return int(min(spec.max_tokens or room, room))

    def _generate(self, prompts: list[_Prompt], spec: ModelSpec, limit: int) -> Any:
        """Returns the new tokens for each prompt. The longest prompt comes last."""
        width, padding = len(prompts[-1]), next(iter(self._end_tokens), 0)
        ids = torch.tensor([[padding] * (width - len(prompt)) + list(prompt) for prompt in prompts])
        mask = torch.tensor([[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts])
        start = 1 if self._has_encoder else width
        are_copies = len(set(prompts)) == 1 and not self._has_encoder
        shared = self._read_once(ids[:1], len(prompts)) if are_copies else {}
        sampling = {"temperature": float(spec.temperature or 0), "top_p": spec.top_p, "top_k": 0}
        tokens = self._network.generate(
            ids,
            attention_mask=mask,
            max_new_tokens=limit,
            num_beams=1,
            do_sample=bool(spec.temperature),
            eos_token_id=self._end_tokens or None,
            pad_token_id=padding,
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
        self._meter.check_running()
        if not (spec.frequency_penalty or spec.presence_penalty):
            return scores
        uses = torch.zeros_like(scores).scatter_add(1, written, scores.new_ones(written.shape))
        penalty = (spec.frequency_penalty or 0) * uses + (spec.presence_penalty or 0) * (uses > 0)
        return scores - penalty

    def _opens_thoughts(self, prompt: tuple[int, ...]) -> bool:
        return str(self._tokenizer.decode(list(prompt[-6:]))).rstrip().endswith("<think>")

    def _decode(self, row: list[int], prompt: tuple[int, ...], spec: ModelSpec) -> Reply:
        end = next((at for at, token in enumerate(row) if token in self._end_tokens), len(row))
        self._meter.tokens.add(Origin("local", spec.name or "local"), len(prompt), end)
        tokens = row[:end]
        marked = self._tokenizer.decode(tokens)  # the marks of reasoning may be special tokens
        if self._opens_thoughts(prompt):
            marked = f"<think>{marked}"
        if (visible := without_reasoning(marked)) != marked:
            tokens = self._tokenizer(visible, add_special_tokens=False)["input_ids"]
        text = self._tokenizer.decode(tokens, skip_special_tokens=True)
        stops = [text.index(stop) for stop in spec.stop or () if stop in text]
        answer = text[: min(stops, default=None)].strip()
        return Reply(
            text=answer,
            snapshot=self._snapshot,
            finish="stop" if stops or end < len(row) else "length",
        )
