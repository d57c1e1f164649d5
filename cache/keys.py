"""Keys are hashes, so they spread evenly over shards and give away nothing of the URL."""

from hashlib import blake2b

_FAMILY_DIGITS = 16


def make_key(subject: str, variant: str) -> str:
    """Keys of one subject start alike, whatever their variant: they are a family."""
    seed = blake2b(subject.encode(errors="surrogatepass"), digest_size=32).digest()
    own = blake2b(seed + variant.encode(errors="surrogatepass"), digest_size=16)
    return seed.hex()[:_FAMILY_DIGITS] + own.hexdigest()


def family_of(key: str) -> str:
    """The result is itself a key: shared tiers keep the family's purge mark under it."""
    return key[:_FAMILY_DIGITS]
