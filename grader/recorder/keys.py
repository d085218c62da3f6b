"""The addresses and stand-in keys that a recorded program gets in place of the real ones."""

from collections.abc import Mapping

from grader.models.providers import PROVIDERS, Account

_SHORTEST_SOUGHT_KEY = 8  # a placeholder such as "none" could be part of any value
_WITHHELD = ("OPENAI_ADMIN_KEY", "ANTHROPIC_IDENTITY_TOKEN")
WHICH_VARIABLE = ", ".join(
    f"{provider.address_variables[0]} for {provider.title}" for provider in PROVIDERS
)


class StandIns:
    """The stand-in keys of one run: one for each real key, which goes to its provider alone."""

    def __init__(self, accounts: Mapping[str, Account], token: str) -> None:
        self._accounts, self._token = accounts, token
        self._keys = [key for account in accounts.values() for key in account.keys.values()]

    def of(self, key: str | None) -> str:
        return f"sk-mustkeep-{self._token}-{self._keys.index(key) + 1 if key in self._keys else 0}"

    def variables(self, origin: str, environment: Mapping[str, str]) -> dict[str, str | None]:
        """Gives what to lay over the program's environment. None takes a variable away."""
        changed: dict[str, str | None] = dict.fromkeys(_WITHHELD)
        for name, value in environment.items():
            for secret in self._accounts["openai"].endpoint.secrets:
                if len(secret) >= _SHORTEST_SOUGHT_KEY and secret in value:
                    changed[name] = value = value.replace(secret, self.of(secret))
        for account in self._accounts.values():
            provider = account.provider
            address = (
                f"{origin}/{provider.name}{provider.suffix}" if self._offers(account) else None
            )
            changed |= dict.fromkeys(provider.address_variables, address)
            changed[provider.headers_variable] = None  # the recorder adds them
            changed |= {name: self.of(key) for name, key in account.keys.items()}
            # A program may choose its provider by the keys that it finds, so none is made up
            # beside a real one. With no key at all it still has to get as far as its first call.
            if address and account.needs_key and not self._keys:
                changed[provider.key_variables[0]] = self.of(None)
        for name in ("NO_PROXY", "no_proxy"):
            hosts = environment.get(name) or environment.get(name.swapcase())
            changed[name] = hosts if hosts == "*" else ",".join(filter(None, (hosts, "127.0.0.1")))
        return changed

    def _offers(self, account: Account) -> bool:
        """Azure's clients in Node and LangChain refuse to start beside OpenAI's address."""
        if account.provider.name == "openai" and self._accounts["azure"].keys:
            return bool(account.keys)
        return bool(account.endpoint.url)
