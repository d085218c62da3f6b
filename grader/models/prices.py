"""The list price of a model, from the table that genai-prices ships. Nothing is fetched."""

import functools
from collections.abc import Iterator
from contextlib import suppress

from grader.core.chat import is_local
from grader.core.options import Price

_TOKENS = 1_000  # a usual request, which is in the lowest tier of any price that has tiers


@functools.cache
def list_price(model: str, endpoint: str) -> Price | None:
    """Gives None for a model that the table lacks, or holds at no price."""
    if is_local(model):
        return None
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=_TOKENS, output_tokens=_TOKENS)
    for name, seller in _sellers(model, endpoint):
        with suppress(LookupError):
            found = calc_price(usage, name, **seller)  # type: ignore[call-overload]
            read, written = (
                float(each * 1_000_000 / _TOKENS)
                for each in (found.input_price, found.output_price)
            )
            return Price(read, written) if read or written else None
    return None


def _sellers(model: str, endpoint: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Tries the endpoint's own price, and then, as behind a gateway, that of the model's maker."""
    yield model, {"provider_api_url": endpoint}
    yield model, {}
    maker, _, name = model.rpartition("/")
    if maker:
        yield name, {"provider_id": maker}
