"""Cache keys. They are hashes, so they spread evenly over shards and do not reveal the URL."""

from hashlib import blake2b

_PREFIX_DIGITS = 16


def make_key(url: str, variant: str) -> str:
    """All variants of a URL get the same prefix, so that they can be invalidated together."""
    url_hash = blake2b(url.encode(errors="surrogatepass"), digest_size=32).digest()
    variant_hash = blake2b(url_hash + variant.encode(errors="surrogatepass"), digest_size=16)
    return url_hash.hex()[:_PREFIX_DIGITS] + variant_hash.hexdigest()


def make_prefix(url: str) -> str:
    """The prefix of the URL's keys. It is all that is needed to find the URL's tombstone."""
    url_hash = blake2b(url.encode(errors="surrogatepass"), digest_size=32)
    return url_hash.hexdigest()[:_PREFIX_DIGITS]


def url_prefix(key: str) -> str:
    """The prefix is also the key under which shared tiers store the URL's tombstone."""
    return key[:_PREFIX_DIGITS]
