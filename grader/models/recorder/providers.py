"""Knows the variables through which SDKs find their provider, and where the real one is.

Addresses and keys come from mustkeep's own settings and environment, and from nowhere else.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

from grader.core.errors import CallError
from grader.core.settings import Access
from grader.models.web import public_address, url_secrets

_OLLAMA_PORT = 11434
_SHORTEST_SOUGHT_KEY = 8  # a placeholder such as "none" could be part of any value
_WITHHELD = ("OPENAI_ADMIN_KEY", "ANTHROPIC_IDENTITY_TOKEN")


class Vendor(NamedTuple):
    name: str
    title: str
    address: str  # its own, where it has one
    address_variables: Sequence[str]
    key_variables: Sequence[str]
    key_header: str
    suffix: str = ""  # what SDKs expect at the end of the address


VENDORS = (
    Vendor(
        "openai",
        "OpenAI",
        "https://api.openai.com/v1",
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        ("OPENAI_API_KEY",),
        "authorization",
        suffix="/v1",
    ),
    Vendor(
        "azure",
        "Azure OpenAI",
        "",
        ("AZURE_OPENAI_ENDPOINT",),
        ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
        "api-key",
    ),
    Vendor(
        "anthropic",
        "Anthropic",
        "https://api.anthropic.com",
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"),
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        "x-api-key",
    ),
    Vendor(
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
    Vendor(
        "ollama",
        "Ollama",
        f"http://127.0.0.1:{_OLLAMA_PORT}",
        ("OLLAMA_HOST",),
        ("OLLAMA_API_KEY",),
        "authorization",
    ),
)
WHICH_VARIABLE = ", ".join(f"{each.address_variables[0]} for {each.title}" for each in VENDORS)


@dataclass(frozen=True, repr=False)
class Upstream:
    vendor: Vendor
    address: str  # empty where nobody gave one
    keys: Mapping[str, str]  # by variable
    headers: Mapping[str, str]  # that its SDK would take from the environment

    @property
    def needs_key(self) -> bool:
        return self.vendor.name != "ollama"

    @property
    def public_address(self) -> str:
        return public_address(self.address)

    def url(self, target: str) -> str:
        """Puts the target below the address, so that no target can name another host."""
        parts, (path, _, query) = urlsplit(self.address), target.partition("?")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            variable = self.vendor.address_variables[0]
            raise CallError(f"give mustkeep an http:// or https:// address in {variable}")
        folder = parts.path.rstrip("/").removesuffix("/chat/completions")
        if self.vendor.name == "anthropic":  # SDKs disagree on which side has the version
            folder, path = folder.removesuffix("/v1"), "/v1" + path.removeprefix("/v1")
        query = "&".join(filter(None, (parts.query, query)))
        return parts._replace(path=folder + path, query=query, fragment="").geturl()


class Upstreams:
    def __init__(self, settings: Access, environment: Mapping[str, str]) -> None:
        given = {name: value.strip() for name, value in environment.items() if value.strip()}
        if settings.base_url:
            given["OPENAI_BASE_URL"] = settings.base_url
        if settings.api_key:
            given["OPENAI_API_KEY"] = settings.api_key.get_secret_value()
        self.by_name = {vendor.name: _upstream(vendor, given) for vendor in VENDORS}
        self._environment = environment
        self._keys = [key for each in self.by_name.values() for key in each.keys.values()]
        in_addresses = (url_secrets(each.address) for each in self.by_name.values())
        headers = [given.get(_headers_variable(vendor), "") for vendor in VENDORS]
        self.secrets = [
            *self._keys,
            *filter(None, headers),
            *settings.secrets(),
            *(s for e in in_addresses for s in e),
        ]

    def stand_in(self, token: str, key: str | None) -> str:
        """Gives each real key a stand-in of its own, so that it goes to its provider alone."""
        return f"sk-mustkeep-{token}-{self._keys.index(key) + 1 if key in self._keys else 0}"

    def variables(self, origin: str, token: str) -> dict[str, str | None]:
        """Gives what to lay over the program's environment. None takes a variable away."""
        changed: dict[str, str | None] = dict.fromkeys(_WITHHELD)
        for name, value in self._environment.items():
            for secret in self.secrets:
                if len(secret) >= _SHORTEST_SOUGHT_KEY and secret in value:
                    changed[name] = value = value.replace(secret, self.stand_in(token, secret))
        for upstream in self.by_name.values():
            vendor = upstream.vendor
            address = f"{origin}/{vendor.name}{vendor.suffix}" if self._offers(upstream) else None
            changed |= dict.fromkeys(vendor.address_variables, address)
            changed[_headers_variable(vendor)] = None  # the recorder adds them
            changed |= {name: self.stand_in(token, key) for name, key in upstream.keys.items()}
            # A program may choose its provider by the keys that it finds, so none is made up
            # beside a real one. With no key at all it still has to get as far as its first call.
            if address and upstream.needs_key and not self._keys:
                changed[vendor.key_variables[0]] = self.stand_in(token, None)
        for name in ("NO_PROXY", "no_proxy"):
            hosts = self._environment.get(name) or self._environment.get(name.swapcase())
            changed[name] = hosts if hosts == "*" else ",".join(filter(None, (hosts, "127.0.0.1")))
        return changed

    def _offers(self, upstream: Upstream) -> bool:
        """Azure's clients in Node and LangChain refuse to start beside OpenAI's address."""
        if upstream.vendor.name == "openai" and self.by_name["azure"].keys:
            return bool(upstream.keys)
        return bool(upstream.address)


def _upstream(vendor: Vendor, given: Mapping[str, str]) -> Upstream:
    addresses = (given[name] for name in vendor.address_variables if name in given)
    address = next(addresses, vendor.address)
    if vendor.name == "ollama" and "://" not in address:
        host, slash, path = address.partition("/")
        port = "" if host.rpartition(":")[2].isdigit() else f":{_OLLAMA_PORT}"
        address = f"http://{'127.0.0.1' * host.startswith(':')}{host}{port}{slash}{path}"
    keys = {name: given[name] for name in vendor.key_variables if name in given}
    lines = (line.partition(":") for line in given.get(_headers_variable(vendor), "").splitlines())
    headers = {name.strip().lower(): value.strip() for name, colon, value in lines if colon}
    return Upstream(vendor, address, keys, headers)


def _headers_variable(vendor: Vendor) -> str:
    return f"{vendor.name.upper()}_CUSTOM_HEADERS"
