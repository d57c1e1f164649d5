"""The registry of tiers by URL scheme, with the validation and defaults of their settings."""

import re
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import NamedTuple, get_args
from urllib.parse import parse_qsl, unquote, urlsplit

from msgspec.structs import replace

from unfurld.cache.tiers.base import Tier
from unfurld.errors import OperatorError
from unfurld.settings import Settings
from unfurld.settings.cache import EntryKind, TierSettings

_ENTRY_POINT_GROUP = "unfurld.tiers"
DURABLE_KINDS: tuple[EntryKind, ...] = ("feed", "provider")


class Scheme(NamedTuple):
    tier_class: str
    shared: bool = True  # Other boxes can see its entries.
    size_bytes: int | None = None
    durable: bool = False
    requires: tuple[str, str] | None = None  # A module and the extra that installs it.
    pattern: str = ".*"  # It must match what follows `://`, without credentials or query.
    example: str = ""


_HOST = r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::\d+)?"
_HOSTS = rf"{_HOST}(?:,{_HOST})*"
_REDIS = Scheme(f"{__name__}.redis:Redis", pattern=rf"{_HOST}(?:/\d*)?", example="HOST:6379/0")
_CLUSTER = Scheme(
    f"{__name__}.redis_cluster:RedisCluster", pattern=f"{_HOSTS}(?:/0?)?", example="HOST:6379"
)
_SENTINEL = Scheme(
    f"{__name__}.redis_sentinel:RedisSentinel",
    pattern=rf"{_HOSTS}/[\w.-]+(?:/\d*)?",
    example="HOST:26379/SERVICE",
)
REDIS_SCHEMES = {
    server + tls + topology: scheme
    for server in ("redis", "valkey")
    for tls in ("", "s")
    for topology, scheme in (("", _REDIS), ("+cluster", _CLUSTER), ("+sentinel", _SENTINEL))
}
_MONGODB = Scheme(
    f"{__name__}.mongodb:MongoDB",
    durable=True,
    requires=("pymongo", "mongodb"),
    pattern=rf"{_HOSTS}(?:/[\w-]*)?",
    example="HOST:27017/DATABASE",
)
_SCHEMES = {
    "memory": Scheme(f"{__name__}.memory:MemoryTier", False, 32_000_000, pattern="/?"),
    "sqlite": Scheme(
        f"{__name__}.sqlite:SQLite", False, 10**9, pattern="(/.*[^/])?", example="/PATH"
    ),
    **REDIS_SCHEMES,
    "memcached": Scheme(
        f"{__name__}.memcached:Memcached",
        requires=("emcache", "memcached"),
        pattern=f"{_HOSTS}/?",
        example="HOST:11211",
    ),
    "mongodb": _MONGODB,
    "mongodb+srv": _MONGODB,
}


def scheme_name(url: str) -> str:
    return url.partition("://")[0]


def scheme_of(url: str) -> Scheme:
    name = scheme_name(url)
    if name in _SCHEMES:
        return _SCHEMES[name]
    from importlib.metadata import entry_points  # It is slow to import and rarely needed.

    plugins = {point.name: point.value for point in entry_points(group=_ENTRY_POINT_GROUP)}
    if name in plugins:
        return Scheme(plugins[name])
    known = ", ".join(f"{scheme}://" for scheme in [*_SCHEMES, *plugins])
    shown = f"{name}://" if "://" in url and re.fullmatch(r"[\w+.-]+", name) else "a tier's URL"
    raise OperatorError(f"tiers: {shown} is of no known kind; use one of {known}")


def tier_class(url: str) -> type[Tier]:
    """This imports the store's client library, which can be slow."""
    found: type[Tier] = resolve_name(scheme_of(url).tier_class)
    return found


def redacted(url: str) -> str:
    """Remove the credentials from a validated URL, and the query, which may hold more of them."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def without_secrets(message: str, url: str) -> str:
    """Shorten a client library's error to one line, and mask any password from the URL in it."""
    parts = urlsplit(url)
    password = parts.password or ""
    in_query = [value for name, value in parse_qsl(parts.query) if "password" in name.lower()]
    for secret in filter(None, (password, unquote(password), *in_query)):
        message = message.replace(secret, "***")
    return " ".join(message.split())[:200]


def check_tiers(settings: Settings) -> None:
    """Validate the tiers without connecting. No error quotes a URL, as it may hold a password."""
    for position, tier in enumerate(settings.tiers):
        _check_url(tier.url)
        if position and scheme_name(tier.url) == "memory":
            raise OperatorError("tiers: the fastest comes first, so memory:// can only be first")
        if not re.fullmatch(r"[A-Za-z0-9_-]{0,40}", tier.name) or tier.name == "origin":
            raise OperatorError(
                f"tiers: {tier.name!r} cannot be a name; "
                "use up to 40 letters, digits, - and _, other than 'origin'"
            )
        if tier.name and any(tier.name == other.name for other in settings.tiers[:position]):
            raise OperatorError(f"tiers: two are named {tier.name!r}")


def _check_url(url: str) -> None:
    scheme, name = scheme_of(url), scheme_name(url)
    try:
        parts = urlsplit(url)
        ports = re.findall(r":(\d+)(?:,|$)", parts.netloc.rpartition("@")[2])
        valid = (
            "://" in url
            and all(0 < int(port) < 65536 for port in ports)
            and re.fullmatch(scheme.pattern, redacted(url).partition("://")[2])
            # A later `@` means that part of a password was parsed as the host, and would be shown.
            and not (parts.netloc and "@" in parts.path + parts.query + parts.fragment)
        )
    except ValueError:
        valid = False
    if not valid:
        raise OperatorError(
            f"tiers: a {name} URL is malformed; write {name}://{scheme.example} "
            "and percent-encode any password"
        )
    if name == "memcached" and "@" in url:
        raise OperatorError("tiers: memcached:// takes no user or password")
    if name not in _SCHEMES:
        try:
            tier_class(url)
        except (ImportError, AttributeError) as error:
            raise OperatorError(f"tiers: cannot load the {name}:// tier: {error}") from None
    if scheme.requires and not find_spec(scheme.requires[0]):
        raise OperatorError(f"tiers: {name}:// needs unfurld's {scheme.requires[1]} extra")


def effective_tiers(settings: Settings) -> tuple[TierSettings, ...]:
    """Fill in the tiers' defaults, except for the TTL, whose default depends on an entry's kind."""
    if settings.no_cache:
        return ()
    listed = settings.tiers or (TierSettings(url="memory://"), TierSettings(url="sqlite://"))
    names = {tier.name for tier in listed}
    tiers = []
    for tier in listed:
        scheme = scheme_of(tier.url)
        name = tier.name or _unused_name(re.sub(r"\W", "-", scheme_name(tier.url)), names)
        names.add(name)
        durable = scheme.durable if tier.durable is None else tier.durable
        size = tier.size_bytes or scheme.size_bytes
        tiers.append(replace(tier, name=name, durable=durable, size_bytes=size))
    return tuple(replace(tier, kinds=_stored_kinds(tier, tiers)) for tier in tiers)


def _unused_name(stem: str, taken: set[str]) -> str:
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def _stored_kinds(tier: TierSettings, tiers: list[TierSettings]) -> tuple[EntryKind, ...]:
    if tier.kinds is not None:
        return tier.kinds
    if not tier.durable or not scheme_of(tier.url).shared:
        return get_args(EntryKind)
    if any(scheme_of(other.url).shared and not other.durable for other in tiers):
        return DURABLE_KINDS
    return (*DURABLE_KINDS, "page", "alias")  # No other tier would share pages between boxes.
