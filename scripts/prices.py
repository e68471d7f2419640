"""Rewrite the report's price table from the genai-prices package, which must be installed."""

import json
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from genai_prices import data

from subagent_reuse.report.price_list import plain_name

TABLE = Path(__file__).parents[1] / "src/subagent_reuse/report/prices.json"

# Makers' own models only: what an open model costs depends on who runs it.
_FAMILIES = {
    "anthropic": ("claude-",),
    "openai": ("gpt-4.1", "gpt-4o", "gpt-5", "gpt-6", "codex-", "o3", "o4"),
    "google": ("gemini-2.5", "gemini-3"),
}
_NOT_FOR_CODE = ("audio", "image", "live", "realtime", "search", "transcribe", "tts")
_FIELDS = ("input", "cache_read", "cache_write", "cache_write_1h", "output")


def spellings(clause) -> list[str]:
    if hasattr(clause, "or_"):
        return [name for part in clause.or_ for name in spellings(part)]
    name = getattr(clause, "equals", None) or getattr(clause, "starts_with", None)
    return [name] if name else []


def tiers(prices) -> list[list[float]]:
    """Return rows of `price_list.Rates`. Cached input with no price of its own is plain input."""
    given = {name: vars(prices).get(f"{name}_mtok") for name in _FIELDS}
    for name, fallback in zip(_FIELDS[1:4], ("input", "input", "cache_write"), strict=True):
        given[name] = given[fallback] if given[name] is None else given[name]
    starts = {tier.start for price in given.values() for tier in getattr(price, "tiers", ())}
    return [
        [start, *(at(price, start) for price in given.values())] for start in sorted({0, *starts})
    ]


def at(price, start: int) -> float:
    reached = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= start]
    return float(reached[-1] if reached else getattr(price, "base", price))


def models(now: datetime) -> dict[str, list[list[float]]]:
    found = {}
    for provider in (provider for provider in data.providers if provider.id in _FAMILIES):
        for model in provider.models:
            prices = model.get_prices(now)
            if not (vars(prices).get("input_mtok") and vars(prices).get("output_mtok")):
                continue
            for spelling in (model.id, *spellings(model.match)):
                name = plain_name(spelling)
                is_wanted = name.startswith(_FAMILIES[provider.id]) and name[-1].isalnum()
                is_wanted = is_wanted and not any(word in name for word in _NOT_FOR_CODE)
                if is_wanted and found.setdefault(name, tiers(prices)) != tiers(prices):
                    found[name] = []  # Its dated versions differ, so it has no one price.
    return {name: rows for name, rows in sorted(found.items()) if rows}


if __name__ == "__main__":
    now = datetime.now(UTC)
    rows = ",\n".join(
        f"{json.dumps(name)}: {json.dumps(rows)}" for name, rows in models(now).items()
    )
    head = f'"date": "{now.date()}", "source": "genai-prices {version("genai-prices")}"'
    TABLE.write_text(f'{{{head}, "models": {{\n{rows}\n}}}}\n', "utf-8", newline="\n")
