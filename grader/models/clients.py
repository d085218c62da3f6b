"""Gives each model its source of completions, and each endpoint only the key meant for it."""

import threading
from collections.abc import Callable
from urllib.parse import urlsplit

from grader.core.chat import Chat, is_local
from grader.core.errors import MissingKeyError
from grader.core.settings import Access
from grader.models.api import ApiChat
from grader.models.local import LocalChat, local_endpoint
from grader.models.meter import Meter
from grader.models.retry import Policy, Retrier
from grader.models.web import public_address

DEFAULT_BASE_URL = "https://api.openai.com/v1"


class Clients:
    """Costs nothing until a request is made, so a run with nothing to do needs no key."""

    def __init__(self, settings: Access, meter: Meter, policy: Policy | None = None) -> None:
        self._settings = settings
        self._url = settings.base_url or DEFAULT_BASE_URL
        self._judge_url = settings.judge_base_url or self._url
        self._summarisers: set[str] = set()
        self._lock = threading.Lock()
        self._local = LocalChat(meter)
        urls = (self._url, self._judge_url)
        retriers = {url: Retrier(public_address(url), meter.budget, policy) for url in urls}

        def connect(url: str, find_key: Callable[[], str], prefix: str) -> ApiChat:
            secrets = settings.secrets()
            return ApiChat(url, find_key, meter, retriers[url], secrets=secrets, prefix=prefix)

        self._api = self.judge = connect(self._url, self._key, "")
        if settings.judge_base_url or settings.judge_api_key:
            self.judge = connect(self._judge_url, self._judge_key, "judge-")

    def summariser(self, model_name: str) -> Chat:
        with self._lock:
            self._summarisers.add(model_name)
        return self._local if is_local(model_name) else self._api

    def summariser_endpoint(self, model_name: str) -> str:
        return local_endpoint(model_name) if is_local(model_name) else self._api.address

    def _key(self) -> str:
        if not self._settings.api_key:
            raise MissingKeyError(
                f"no key for {self._api.address}; set api-key in the Action, or "
                "OPENAI_API_KEY (to any text, if the server needs none)"
            )
        return self._settings.api_key.get_secret_value()

    def _judge_key(self) -> str:
        settings = self._settings
        key = settings.judge_api_key or (settings.api_key if self._judge_may_share() else None)
        if not key:
            reason = "the summariser's key is not sent to another host, so "
            raise MissingKeyError(
                f"no key for the judge at {self.judge.address}; {reason * bool(settings.api_key)}"
                "set judge-api-key in the Action, or MUSTKEEP_JUDGE_API_KEY"
            )
        return key.get_secret_value()

    def _judge_may_share(self) -> bool:
        """Whether api-key is for the judge's host, or can be for nothing but the judge."""
        if urlsplit(self._url).hostname == urlsplit(self._judge_url).hostname:
            return True
        if self._settings.has_target:
            return True
        with self._lock:
            if self._summarisers:
                return all(map(is_local, self._summarisers))
        return self._settings.base_url is None
