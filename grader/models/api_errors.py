"""Reads a provider's error. Providers agree on no status or code, so their wording counts too."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from grader.core.errors import RequestRejectedError, StopError, TooLongError, UnusableModelError
from grader.core.model_names import EXAMPLE_MODEL, shutdown_date
from grader.models.providers import Account
from grader.models.transport import Response, dig, excerpt, parse_json

_WORDING_CHARS = 600  # what follows is usually an echo of the request
_TOO_LONG = (
    r"context.?(length|window|size|limit)"
    r"|(prompt|input|request|message)s? (is |are )?too (long|large)"
    r"|input token count|maximum model length|reduce the length|string_above_max_length"
    r"|too many (input |prompt )tokens"
)
_FILTERED = r"content.?(filter|policy|management)|moderation|flagged|prohibited_content"
_NO_QUOTA = (
    r"insufficient.(quota|credit|balance|fund)|credit balance|billing.(hard.limit|not.active)"
)
_BAD_KEY = (
    r"(invalid|incorrect|valid|missing).(x-)?api.?key|api.?key.(is )?(not valid|invalid|expired)"
)
_BAD_MODEL = (
    r"model_not_found|model_decommissioned|deployment_?not_?found|not a chat model"
    r"|(unknown|invalid|no such|not a valid|access to|unsupported).model\b"
    r"|\bmodels?\b\W*(\S+ )?(is |was |has been )?"
    r"(not found|does not exist|deprecated|retired|decommissioned|no longer|shut down)"
)
_RETIRED = r"deprecated|retired|decommissioned|no longer|shut down|end.of.(its.)?life"
_LIMIT_AND_REQUEST = r"(?i)\blimit:? (\d[\d,]{0,15}).{0,40}?\brequested:? ~?(\d[\d,]{0,15})"


@dataclass(frozen=True)
class ApiError:
    """An answer that is not a completion. Its message holds no key."""

    response: Response
    status: int  # a gateway can answer 200 and give the true status in the body
    param: str
    message: str
    wording: str = field(repr=False)  # unredacted, for matching only

    @classmethod
    def of(cls, response: Response, secrets: Iterable[str]) -> "ApiError":
        data = parse_json(response.text)
        data = dig(data, 0) if isinstance(data, list) else data  # Gemini
        error = dig(data, "error") or dig(data, "choices", 0, "error") or data
        said = error if isinstance(error, str) else dig(error, "message") or dig(error, "detail")
        relayed = dig(error, "metadata", "raw")  # OpenRouter
        message = " ".join(str(part) for part in (said, relayed) if part)
        message = message or re.sub(r"<[^<>]*>", " ", response.text)  # a proxy's error page
        code = dig(error, "code")
        is_status = response.status == 200 and isinstance(code, int) and 400 <= code < 600
        return cls(
            response,
            status=int(str(code)) if is_status else response.status,
            param=str(dig(error, "param") or ""),
            message=excerpt(message, secrets),
            wording=f"{message[:_WORDING_CHARS]} {code or ''} {dig(error, 'type') or ''}",
        )

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.message}" if self.message else f"HTTP {self.status}"

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self.wording, re.IGNORECASE) is not None

    @property
    def is_about_the_document(self) -> bool:
        return self._is_too_long() or self._exceeds_rate_limit() or self.says(_FILTERED)

    @property
    def is_failed_generation(self) -> bool:
        """Groq answers 400 where the model wrote bad JSON, which the next try may not."""
        return self.says("json_validate_failed|tool_use_failed")

    @property
    def refuses_the_key(self) -> bool:
        return self.status == 401 or (self.status in (200, 400, 403) and self.says(_BAD_KEY))

    def explain(self, account: Account, model: str) -> Exception:
        """Chooses the error to raise, with advice."""
        endpoint = account.endpoint.address
        if self.refuses_the_key:
            return StopError(
                f"{endpoint} refused the key ({self}); check {account.key_option}, "
                f"and that {account.endpoint.option} is the provider that issued it"
            )
        if self.is_out_of_quota():
            return StopError(
                f"the account at {endpoint} has no quota left ({self}); "
                "add credit or raise its spending limit"
            )
        if self._exceeds_rate_limit():
            return TooLongError(
                f"this one request is above the account's rate limit for {model} ({self}); "
                "raise that limit, shorten the document or lower maxTokens"
            )
        if self._is_too_long():
            return TooLongError(f"the document is too long for {model} ({self})")
        if self.status < 500 and self.says(_FILTERED):
            return RequestRejectedError(f"a content filter blocked the request to {model} ({self})")
        if self._is_about_the_model(model):
            return UnusableModelError(
                f"{endpoint} does not offer the model '{model}' ({self}); {self._way_on(model)}"
            )
        response = Response(self.status, self.response.headers, ())
        if response.is_transient or self.status < 300:
            return response.transient_error(str(self), self._wait_in_words())
        if self.status in (403, 407):
            return StopError(
                f"{endpoint} refused access ({self}); "
                f"check the key's rights, and any {account.header_option}"
            )
        if self.status < 400 or self.status in (404, 405, 410):
            return StopError(
                f"{endpoint} has no such API ({self}); "
                f"check {account.endpoint.option}, which usually ends in /v1"
            )
        return RequestRejectedError(f"{model} rejected the request ({self})")

    def _way_on(self, model: str) -> str:
        if day := shutdown_date(model):
            return (
                f"it is retired by OpenAI as of {day}, so name a current model, "
                f"such as {EXAMPLE_MODEL}"
            )
        if self.status == 410 or self.says(_RETIRED):
            return "it has been retired, so name a current model"
        return "check its name, that it has not been retired, and that the key may use it"

    def _exceeds_rate_limit(self) -> bool:
        """Tells whether the request is larger than the whole limit, so that no wait can help."""
        said = re.search(_LIMIT_AND_REQUEST, self.wording) if self.status in (413, 429) else None
        limit, requested = (int(n.replace(",", "")) for n in said.groups()) if said else (0, 0)
        return requested > limit

    def _is_too_long(self) -> bool:
        # A rate limit will pass, unless the one request is above the limit for a whole minute.
        return self.status == 413 or self.says(
            "request too large" if self.status == 429 else _TOO_LONG
        )

    def is_out_of_quota(self) -> bool:
        if self.status == 402 or self.says(_NO_QUOTA):
            return True
        # Gemini words its limit per minute like this too, but then says when to come back.
        will_pass = self.response.retry_after() is not None or self._wait_in_words() is not None
        return self.says("exceeded your current quota") and not will_pass

    def _is_about_the_model(self, model: str) -> bool:
        if self.status in (404, 410) and self.says(rf"\bmodels?\b|(?<!\w){re.escape(model)}(?!\w)"):
            return True
        return self.status < 500 and (self.param == "model" or self.says(_BAD_MODEL))

    def _wait_in_words(self) -> float | None:
        pattern = r'(?:try again in|retry in|retry after|"retryDelay":) ?"?(\d+(?:\.\d+)?) ?(ms|s)'
        said = re.search(pattern, self.response.text, re.IGNORECASE)
        return float(said[1]) / (1000 if said[2] == "ms" else 1) if said else None
