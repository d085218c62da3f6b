"""Gives each model its source of completions, and each endpoint only the key meant for it."""

import threading
from collections.abc import Callable
from urllib.parse import urlsplit

from grader.core.chat import Chat, is_local
from grader.core.errors import MissingKeyError
from grader.core.settings import Access
from grader.models.api import ApiChat
from grader.models.headers import EndpointHeaders, parse_headers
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

        def connect(
            url: str, key: Callable[[], str], headers: Callable[[], EndpointHeaders], prefix: str
        ) -> ApiChat:
            return ApiChat(
                url,
                key,
                meter,
                retriers[url],
                secrets=settings.secrets(),
                prefix=prefix,
                find_headers=headers,
            )

        self._api = self.judge = connect(self._url, self._key, self._headers, "")
        if settings.judge_base_url or settings.judge_api_key or settings.judge_api_header:
            self.judge = connect(self._judge_url, self._judge_key, self._judge_headers, "judge-")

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

    def _headers(self) -> EndpointHeaders:
        return EndpointHeaders(parse_headers(self._settings.api_header, "api-header"))

    def _judge_headers(self) -> EndpointHeaders:
        """Shares the summariser's on the same server, or where base-url and its key are unused."""
        settings = self._settings
        shares = urlsplit(self._url).netloc == urlsplit(self._judge_url).netloc or (
            not (settings.base_url or settings.judge_api_key) and self._judge_may_share()
        )
        if shares and not settings.judge_api_header:
            return self._headers()
        return EndpointHeaders(parse_headers(settings.judge_api_header, "judge-api-header"), shares)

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
