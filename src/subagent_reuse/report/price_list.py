"""Models' list prices. `scripts/prices.py` writes the table."""

import re
from functools import cache
from importlib.resources import files

from msgspec import Struct, json

_HOST = re.compile(r"^(?:.*/)?(?:(?:[a-z-]+\.)?anthropic\.)?")
_RELEASE = re.compile(r"(?:[-@](?:\d{8}|\d{4}-\d\d-\d\d)|-latest)?(?:-v\d+:\d+)?(?:\[1m\])?$")
_LONGEST_NAME = 200


class Rates(Struct, frozen=True, array_like=True):
    """US dollars per million tokens, for requests with a context of more than `above` tokens."""

    above: int
    input: float
    cache_read: float
    cache_write: float
    long_cache_write: float
    output: float


class PriceList(Struct, frozen=True):
    date: str
    source: str
    models: dict[str, list[Rates]]


@cache
def load() -> PriceList:
    return json.decode(files(__package__).joinpath("prices.json").read_bytes(), type=PriceList)


def rates(model: str, context: int) -> Rates | None:
    """Return a model's rates for a context of this size, or None if the model is not listed.

    Names are never matched by prefix: a model's successor may cost a third, or three times as much.
    """
    tiers = load().models.get(plain_name(model), [])
    return next((tier for tier in reversed(tiers) if context > tier.above), None)


@cache
def plain_name(model: str) -> str:
    """Return a model's name without its provider prefix and its release date or version suffix."""
    return _RELEASE.sub("", _HOST.sub("", model[:_LONGEST_NAME].lower()), count=1)
