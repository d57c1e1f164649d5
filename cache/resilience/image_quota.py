"""An hourly quota on image writes. Without it, a server would evict records to fit images."""

import time

from msgspec.structs import replace

from unfurld.cache.tiers.base import Item, PartialFailure, Tier
from unfurld.metrics.names import TIER_DROPPED

_PERIOD_SECONDS = 3600
_ASSUMED_SIZE_BYTES = 64_000_000


async def apply_image_quota(tier: Tier, items: list[Item], size_bytes: float | None) -> list[Item]:
    """Images expire when the next period ends, so each period may use half of their share."""
    images = [item for item in items if item.pool == "image"]
    if not images or tier.has_pools:
        return items
    period = int(time.time() // _PERIOD_SECONDS)
    expiry = (period + 2) * _PERIOD_SECONDS
    size = size_bytes or tier.settings.size_bytes or _ASSUMED_SIZE_BYTES
    requested = sum(len(image.data) for image in images)
    try:
        used = await tier.tally(f"images-{period}", requested, expiry) - requested
    except PartialFailure:
        used = int(size)
    remaining = size * tier.settings.image_share / 2 - used
    allowed = [item for item in items if item.pool != "image"]
    for image in images:
        remaining -= len(image.data)
        if remaining >= 0:
            allowed.append(replace(image, expires_at=min(image.expires_at, expiry)))
        else:
            TIER_DROPPED.add(tier.settings.name)
    return allowed
