"""Finds the site and the form of a URL, and rewrites a URL to its canonical spelling."""

import pkgutil
import re
from collections import defaultdict
from functools import cache
from importlib import import_module
from urllib.parse import parse_qsl

from unfurld.errors import Cause, Failure
from unfurld.sites import definitions
from unfurld.sites.model import Form, Site, SiteItem

_COUNTRY_DOMAIN = re.compile(r"\.(?:com|(?:com?\.)?[a-z]{2})$")


@cache
def all_sites() -> list[Site]:
    modules = [
        import_module(f"{definitions.__name__}.{module.name}")
        for module in pkgutil.iter_modules(definitions.__path__)
    ]
    sites = {
        value.name: value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, Site)
    }
    return sorted(sites.values(), key=lambda site: site.name.casefold())


@cache
def _sites_by_host() -> dict[str, list[Site]]:
    """The key "" has the sites that run on any host."""
    index = defaultdict(list)
    for site in all_sites():
        for host in site.hosts or ("",):
            index[host].append(site)
    return dict(index)


def sites_on(host: str) -> list[Site]:
    """A host that includes a port matches no site."""
    index, host = _sites_by_host(), host.rstrip(".").removeprefix("www.") or "."
    return (
        index.get(host)
        or index.get("*." + host.partition(".")[2])
        or index.get(_COUNTRY_DOMAIN.sub(".*", host), [])
    )


def find_item(url: str) -> SiteItem | None:
    """`url` is normalised, and has no fragment."""
    sites = sites_on(url.split("/", 3)[2])
    return _match(url, sites) if sites else None


def find_item_on_any_host(url: str) -> SiteItem | None:
    """Only the path is matched, so the caller must confirm that the host runs the software."""
    return _match(url, _sites_by_host().get("", []))


def _match(url: str, sites: list[Site]) -> SiteItem | None:
    base, mark, query = url.partition("?")
    scheme, _, host, path = base.split("/", 3)
    host, path = host.rstrip("."), "/" + path.rstrip("/")
    for site in sites:
        for form in site.forms:
            subject = path if form.pattern[0] == "/" else host.removeprefix("www.") + path
            if not (found := _compiled(form.pattern).fullmatch(subject)):
                continue
            # Sites read the first of several arguments that have one name.
            arguments = dict(reversed(parse_qsl(query)))
            if (required := _required_arguments(form, arguments)) is not None:
                parts = {
                    "url": url,
                    "origin": f"{scheme}//{host}",
                    "host": host,
                    "path": path,
                    "slash": "/" if base.endswith("/") else "",
                    "query": mark + query,
                }
                parts |= required | found.groupdict("")
                return SiteItem(site, form, url, parts, arguments)
    return None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII | re.DOTALL)


def _required_arguments(form: Form, arguments: dict[str, str]) -> dict[str, str] | None:
    values = {name: arguments.get(name, "") for name in form.arguments}
    fits = all(_compiled(form.arguments[name]).fullmatch(values[name]) for name in values)
    return values if fits else None


def rewrite(item: SiteItem) -> str:
    """Return a wrapper's target, or else the canonical URL. It may need to be rewritten again."""
    site, form = item.site, item.form
    if form.unwrap:
        targets = (item.query.get(name, "").strip() for name in form.unwrap)
        web = (target for target in targets if target.lower().startswith(("http://", "https://")))
        if target := next(web, None):
            return target
        if item.query.keys().isdisjoint(form.unwrap):
            return item.url
        raise Failure(Cause.BAD_URL, "The link's target is not an http or https URL")
    base, _, query = item.url.partition("?")
    if form.url:
        base, _, own_query = item.format(form.url).partition("?")
    else:
        own_query = ""
        is_distinct = item["host"].removeprefix("www.") in site.distinct_hosts
        host = item["host"] if is_distinct else site.canonical_host or item["host"]
        base = f"https://{host}/{base.split('/', 3)[3]}"
    own = [argument for argument in own_query.split("&") if argument]
    # A template has used the form's required arguments, and replaces those that it repeats.
    dropped = {*site.drop, *map(_name, own), *(form.arguments if form.url else ())}
    kept = [
        argument for argument in query.split("&") if argument and _name(argument) not in dropped
    ]
    return f"{base}?{'&'.join(own + kept)}" if own or kept else base


def _name(argument: str) -> str:
    return argument.partition("=")[0].partition("[")[0]


@cache
def _controls_by_host() -> dict[str, tuple[str | None, str | None]]:
    return {host: controls for site in all_sites() for host, controls in site.controls.items()}


def player_controls(src: str) -> tuple[str | None, str | None]:
    """Return `Embed.autoplay` and `Embed.seek` for the player at this normalised URL."""
    return _controls_by_host().get(src.partition("://")[2].partition("/")[0], (None, None))
