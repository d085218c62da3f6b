"""The list price of a model, from the table that genai-prices ships. Nothing is fetched."""

import functools
import ipaddress
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

from grader.core.options import Price
from grader.core.request import is_local

_TOKENS = 1_000  # a usual request, which is in the lowest tier of any price that has tiers
# Models whose weights are not public, for which a server of one's own can only be a gateway.
_ONLY_HOSTED = r"(?i)\b(gpt-\d|o\d\b|claude|gemini|grok-[3-9])"


@functools.cache
def list_price(model: str, endpoint: str) -> Price | None:
    """Gives None for a model that the table lacks, or holds at no price."""
    if is_local(model) or (_is_own_server(endpoint) and not re.search(_ONLY_HOSTED, model)):
        return None
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=_TOKENS, output_tokens=_TOKENS)
    for name, seller in _sellers(model, endpoint):
        with suppress(LookupError):
            found = calc_price(usage, name, **seller)  # type: ignore[call-overload]
            read, written = (
                float(price * 1_000_000 / _TOKENS)
                for price in (found.input_price, found.output_price)
            )
            return Price(read, written) if read or written else None
    return None


def _is_own_server(endpoint: str) -> bool:
    host = urlsplit(endpoint.partition(" ")[0]).hostname or ""
    with suppress(ValueError):
        return not ipaddress.ip_address(host).is_global
    return "." not in host or host.endswith((".localhost", ".local", ".internal"))


def _sellers(model: str, endpoint: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Tries the endpoint's own price, and then, as behind a gateway, that of the model's maker."""
    yield model, {"provider_api_url": endpoint}
    yield model, {}
    maker, _, name = model.rpartition("/")
    if maker:
        yield name, {"provider_id": maker}
