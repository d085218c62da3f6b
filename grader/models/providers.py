"""The providers, and the address, key and headers that a run has for each.

These come from mustkeep's own settings and environment, and never from the repository.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlsplit

from pydantic import SecretStr

from grader.core.errors import MissingKeyError
from grader.core.settings import Access
from grader.models.meter import Meter
from grader.models.retry import Policy
from grader.models.transport import Endpoint, parse_headers, url_secrets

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
        ("AZURE_OPENAI_ENDPOINT",),
        ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
        "api-key",
    ),
    Provider(
        "anthropic",
        "Anthropic",
        "https://api.anthropic.com",
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"),
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        "x-api-key",
    ),
    Provider(
        "gemini",
        "Gemini",
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_GEMINI_BASE_URL",),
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
        ("OLLAMA_HOST",),
        ("OLLAMA_API_KEY",),
        "authorization",
    ),
)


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

    @property
    def needs_key(self) -> bool:
        return self.provider.name != "ollama"

    def require_key(self) -> None:
        if self.needs_key and not self.keys:
            raise MissingKeyError(
                f"no key for {self.endpoint.address}; set {self.key_option} (to any text, if the "
                "server needs none). A key is not sent to another host than its own"
            )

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
    settings: Access, environment: Mapping[str, str], meter: Meter, policy: Policy | None = None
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
        endpoint = Endpoint(_address(provider, given), url_option, meter, secrets, policy)
        keys = {name: given[name] for name in provider.key_variables if name in given}
        lines = (
            line.partition(":") for line in given.get(provider.headers_variable, "").split("\n")
        )
        ambient = {name.strip().lower(): value.strip() for name, colon, value in lines if colon}
        return Account(provider, endpoint, keys, key_option, ambient, header)

    return {provider.name: account(provider) for provider in PROVIDERS}


def judge_account(
    settings: Access, main: Account, is_main_used: bool, meter: Meter, policy: Policy | None = None
) -> Account:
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
        Endpoint(url, "judge-base-url", meter, main.endpoint.secrets, policy),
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
    if provider.name == "ollama" and "://" not in address:
        host, port, path = re.split(r"(:\d+|)(?=/|$)", address, maxsplit=1)
        return f"http://{host or '127.0.0.1'}{port or _OLLAMA_PORT}{path}"
    return address
