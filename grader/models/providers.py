"""The providers: a run's address and key for each, and what their errors mean.

These come from mustkeep's own settings and environment, and never from the repository.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlsplit

from pydantic import SecretStr

from grader.core.errors import (
    MissingKeyError,
    RequestRejectedError,
    StopError,
    TooLongError,
    UnusableModelError,
)
from grader.core.request import EXAMPLE_MODEL, Route, shutdown_date
from grader.core.settings import Access
from grader.models.dialects import dialect_of
from grader.models.meter import Meter
from grader.models.transport import (
    Endpoint,
    Response,
    dig,
    excerpt,
    parse_headers,
    parse_json,
    public_address,
    url_secrets,
)

_OLLAMA_PORT = ":11434"


class Provider(NamedTuple):
    """A provider, with the variables through which its SDKs find it."""

    name: str
    title: str
    address: str  # its own, where it has one
    address_variables: Sequence[str]
    key_variables: Sequence[str]
    key_header: str
    suffix: str = ""  # what SDKs expect at the end of the address

    @property
    def headers_variable(self) -> str:
        return f"{self.name.upper()}_CUSTOM_HEADERS"


PROVIDERS = (
    Provider(
        "openai",
        "OpenAI",
        "https://api.openai.com/v1",
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        ("OPENAI_API_KEY",),
        "authorization",
        suffix="/v1",
    ),
    Provider(
        "azure",
        "Azure OpenAI",
        "",
        ("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"),
        ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "AZURE_API_KEY"),
        "api-key",
    ),
    Provider(
        "anthropic",
        "Anthropic",
        "https://api.anthropic.com",
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"),
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        "x-api-key",
    ),
    Provider(
        "gemini",
        "Gemini",
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"),
        (
            "GEMINI_API_KEY",
            "GOOGLE_API_KEY",
            "GOOGLE_GENAI_API_KEY",
            "GOOGLE_GENERATIVE_AI_API_KEY",
        ),
        "x-goog-api-key",
    ),
    Provider(
        "ollama",
        "Ollama",
        f"http://127.0.0.1{_OLLAMA_PORT}",
        ("OLLAMA_HOST", "OLLAMA_API_BASE", "OLLAMA_BASE_URL"),
        ("OLLAMA_API_KEY",),
        "authorization",
    ),
    Provider(
        "bedrock",
        "Bedrock",
        "",
        ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_BEDROCK_RUNTIME_ENDPOINT"),
        ("AWS_BEARER_TOKEN_BEDROCK",),
        "authorization",
    ),
)
KEY_VARIABLES = [name for provider in PROVIDERS for name in provider.key_variables]


class WorkflowNeeds(NamedTuple):
    """What the Action's step must be given to reach a provider."""

    secret: str | None  # the name of the repository's secret that holds the key
    inputs: Mapping[str, str]  # under `with`
    env: Mapping[str, str]


def workflow_needs(route: Route) -> WorkflowNeeds:
    """An address that the code does not state is left to a variable of the repository."""
    [provider] = (known for known in PROVIDERS if known.name == dialect_of(route.name).provider)
    secret, host = provider.key_variables[0], _other_host(route, provider)
    if provider.name == "openai":
        if maker := re.search(r"^(\w+)$|//[^/]*?([a-z]\w*)\.[a-z]+(:\d+)?(/|$)", host):
            secret = f"{(maker[1] or maker[2]).upper()}_API_KEY"
            host = "${{ vars.OPENAI_BASE_URL }}" if maker[1] else host
        inputs = {"api-key": f"${{{{ secrets.{secret} }}}}", "base-url": host}
        return WorkflowNeeds(secret, {name: value for name, value in inputs.items() if value}, {})
    env = {} if provider.name == "ollama" else {secret: f"${{{{ secrets.{secret} }}}}"}
    if host or provider.name not in ("anthropic", "gemini"):
        name = provider.address_variables[0] if host or provider.name != "bedrock" else "AWS_REGION"
        env[name] = host or f"${{{{ vars.{name} }}}}"
    return WorkflowNeeds(secret if secret in env else None, {}, env)


def _other_host(route: Route, provider: Provider) -> str:
    """Gives the address that the code names, unless it is the provider's own."""
    named = urlsplit(route.host.replace("//localhost", "//127.0.0.1")).netloc
    return "" if named and named == urlsplit(provider.address).netloc else route.host


@dataclass(frozen=True, repr=False)
class Account:
    """One provider as this run reaches it."""

    provider: Provider
    endpoint: Endpoint
    keys: Mapping[str, str]  # by variable
    key_option: str  # where a key is given, for advice
    ambient: Mapping[str, str]  # the headers that its SDK would take from the environment
    header: SecretStr | None = None  # further ones, as the option `header_option` gives them
    header_option: str = "api-header"
    is_ambient: bool = True  # whether the environment's OpenAI settings are meant for it
    has_address: bool = True  # whether the run was given one, other than the provider's own

    @property
    def needs_key(self) -> bool:
        return self.provider.name != "ollama"

    @property
    def is_given(self) -> bool:
        return bool(self.keys) or self.has_address

    def require_key(self) -> None:
        if self.needs_key and not self.keys:
            where = self.endpoint.address if self.endpoint.url else self.provider.title
            raise MissingKeyError(
                f"no key for {where}; set {self.key_option} (to any text, if the server needs "
                "none). A key is not sent to another host than its own"
            )

    def require(self, route: Route) -> None:
        """Raises unless this is where the application sends its documents, or stands in for it."""
        if (host := _other_host(route, self.provider)) and not self.has_address:
            named = public_address(host).removeprefix("://")
            raise MissingKeyError(
                f"the application calls {named}, which this run was not given; set "
                f"{self.provider.address_variables[0]} to that address and {self.key_option} to "
                "its key. An address is never taken from the repository"
            )
        self.require_key()

    @property
    def added_headers(self) -> dict[str, str]:
        """Gives the headers that go with every request, whoever makes it."""
        return {**self.ambient, **parse_headers(self.header, self.header_option)}

    @cached_property
    def headers(self) -> dict[str, str]:
        """Gives the headers of mustkeep's own requests, with the key."""
        self.require_key()
        headers = {"content-type": "application/json"}
        for variable, key in list(self.keys.items())[:1]:
            if self.provider.name == "openai" and self.is_ambient:
                headers |= _sdk_headers(key)
            if variable.endswith("_TOKEN") or self.provider.key_header == "authorization":
                headers["authorization"] = f"Bearer {key}"
            else:
                headers[self.provider.key_header] = key
        return headers | self.added_headers


def _sdk_headers(key: str) -> dict[str, str]:
    """Gives the headers that OpenAI's SDK sends, such as the organisation and the project."""
    import openai

    # It sends nothing here, so it is spared the certificates and proxies of the environment.
    idle = openai.DefaultHttpxClient(verify=False, trust_env=False)
    with openai.OpenAI(api_key=key, base_url=PROVIDERS[0].address, http_client=idle) as client:
        headers = client.default_headers.items()
    return {name.lower(): value for name, value in headers if isinstance(value, str)}


def open_accounts(
    settings: Access, environment: Mapping[str, str], meter: Meter
) -> dict[str, Account]:
    """Gives an account for each provider. It costs nothing until a request is made."""
    given = {name: value.strip() for name, value in environment.items() if value.strip()}
    if settings.base_url:
        given["OPENAI_BASE_URL"] = settings.base_url
    if settings.api_key:
        given["OPENAI_API_KEY"] = settings.api_key.get_secret_value()
    secrets = settings.secrets()
    for provider in PROVIDERS:
        private = (*provider.key_variables, provider.headers_variable)
        secrets += [given[name] for name in private if name in given]
        secrets += url_secrets(_address(provider, given))

    def account(provider: Provider) -> Account:
        url_option, key_option = provider.address_variables[0], provider.key_variables[0]
        header = None
        if provider.name == "openai":
            url_option, key_option = "base-url", f"api-key in the Action, or {key_option}"
            header = settings.api_header
        elif provider.name == "bedrock":
            url_option += ", or a region in AWS_REGION"
        url = _address(provider, given)
        is_named = any(name in given for name in provider.address_variables)
        has_address = is_named and (
            provider.name != "openai" or "//api.openai.com/" not in f"{url}/"
        )
        endpoint = Endpoint(url, url_option, meter, secrets)
        keys = {name: given[name] for name in provider.key_variables if name in given}
        lines = (
            line.partition(":") for line in given.get(provider.headers_variable, "").split("\n")
        )
        ambient = {name.strip().lower(): value.strip() for name, colon, value in lines if colon}
        return Account(
            provider, endpoint, keys, key_option, ambient, header, has_address=has_address
        )

    return {provider.name: account(provider) for provider in PROVIDERS}


def account_for(route: str, accounts: Mapping[str, Account]) -> Account:
    """Gives the API's own provider, or else the gateway that the run was given in its place."""
    own, gateway = accounts[dialect_of(route).provider], accounts["openai"]
    return gateway if gateway.has_address and not own.is_given else own


def judge_account(settings: Access, main: Account, is_main_used: bool, meter: Meter) -> Account:
    """Gives the judge its own account, with no secret that is meant for another server."""
    if not (settings.judge_base_url or settings.judge_api_key or settings.judge_api_header):
        return main
    url = settings.judge_base_url or main.endpoint.url
    own, other = urlsplit(url), urlsplit(main.endpoint.url)
    keys = main.keys if own.hostname == other.hostname or not is_main_used else {}
    is_ambient = own.netloc == other.netloc or bool(
        keys and not (settings.base_url or settings.judge_api_key)
    )
    if settings.judge_api_key:
        keys = {"MUSTKEEP_JUDGE_API_KEY": settings.judge_api_key.get_secret_value()}
    return Account(
        main.provider,
        Endpoint(url, "judge-base-url", meter, main.endpoint.secrets),
        keys,
        key_option="judge-api-key in the Action, or MUSTKEEP_JUDGE_API_KEY",
        ambient=main.ambient if is_ambient else {},
        header=settings.judge_api_header or (main.header if is_ambient else None),
        header_option="judge-api-header" if settings.judge_api_header else "api-header",
        is_ambient=is_ambient,
    )


def _address(provider: Provider, given: Mapping[str, str]) -> str:
    addresses = (given[name] for name in provider.address_variables if name in given)
    address = next(addresses, provider.address)
    region = given.get("AWS_REGION") or given.get("AWS_DEFAULT_REGION")
    if provider.name == "bedrock" and region and not address:
        return f"https://bedrock-runtime.{region}.amazonaws.com"
    if provider.name == "ollama" and "://" not in address:
        host, port, path = re.split(r"(:\d+|)(?=/|$)", address, maxsplit=1)
        return f"http://{host or '127.0.0.1'}{port or _OLLAMA_PORT}{path}"
    return address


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
    r"|(unknown|invalid|no such|not a valid|access to|unsupported).model\b|model identifier"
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
    def is_above_the_limit(self) -> bool:
        """Tells whether the account may not ask so much at once, whatever the model can read."""
        return self.status == 413 or self._exceeds_rate_limit() or self.says("request too large")

    def lacks_the_api(self, model: str) -> bool:
        return self.status in (404, 405, 501) and not self._is_about_the_model(model)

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
                f"check {account.endpoint.option}"
                + (", which usually ends in /v1" if account.provider.suffix else "")
            )
        return RequestRejectedError(
            f"{model} rejected the request ({self}); mend it, as waiting will not help"
        )

    def _way_on(self, model: str) -> str:
        if day := shutdown_date(model):
            example = f", such as {EXAMPLE_MODEL}" if model.startswith(("gpt", "o")) else ""
            return f"it is retired as of {day}, so name a current model{example}"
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
