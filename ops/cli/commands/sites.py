import asyncio
from functools import partial

import click

from unfurld.errors import Failure
from unfurld.ops.cli.options import with_settings
from unfurld.ops.terminal_output import table
from unfurld.records import PAGE, PROVIDER
from unfurld.runtime import logs
from unfurld.settings import Settings
from unfurld.sites.catalogue import all_sites
from unfurld.sites.model import Site
from unfurld.urls import parse_target
from unfurld.wire import MAX_WAIT_SECONDS, Unfurl, Unfurled
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.pipeline.pipeline import Pipeline
from unfurld.workers.queueing.ticket import Ticket

_CONCURRENT_CHECKS = 8
_PERIODS = {1: "s", 60: "min", 3600: "hour", 86_400: "day"}


@click.command("sites")
@click.argument("names", nargs=-1)
@click.option("--check", is_flag=True, help="Try one public link of each site from this network.")
@partial(with_settings, flags=("allow_network", "state_dir"))
def command(settings: Settings, names: tuple[str, ...], check: bool) -> None:
    """List the built-in sites, or check which of them work from here.

    NAMES limits it to some sites. With --check, the exit status is 1 if any site fails.
    """
    sites = _named_sites(names)
    if not check:
        headings = "Site", "Host", "Sources", "Embed", "API quota", "Token"
        click.echo(table(headings, [_describe(site, settings) for site in sites]))
        return
    logs.configure(settings.log, "sites")
    rows = asyncio.run(_check_all(settings, sites))
    click.echo(table(("Site", "Result", "Fields", "Why not"), rows))
    if any(result == "failed" for _, result, _, _ in rows):
        raise SystemExit(1)


def _named_sites(names: tuple[str, ...]) -> list[Site]:
    by_name = {site.name.casefold(): site for site in all_sites()}
    for name in names:
        if name.casefold() not in by_name:
            raise click.ClickException(f"No site is called {name!r}. `unfurld sites` lists them.")
    return [by_name[name.casefold()] for name in names] or all_sites()


def _describe(site: Site, settings: Settings) -> tuple[str, ...]:
    sources = {
        "URL": any(form.from_url or form.unwrap for form in site.forms),
        "page": any(not form.unwrap for form in site.forms),
        "API": any(form.api or form.fallback_api for form in site.forms),
    }
    quota, has_token = site.quota, bool(settings.embeds.token_for(site.name))
    limit = "-"
    if quota and (calls := quota.limit(has_token=has_token)):
        limit = f"{calls}/{_PERIODS.get(quota.seconds, f'{quota.seconds} s')}"
    return (
        site.name,
        site.hosts[0] if site.hosts else "any",
        ", ".join(name for name, is_used in sources.items() if is_used),
        site.embed or "-",
        limit,
        "set" if has_token else "optional" if site.token else "-",
    )


async def _check_all(settings: Settings, sites: list[Site]) -> list[tuple[str, str, str, str]]:
    pipeline, slots = Pipeline(settings), asyncio.Semaphore(_CONCURRENT_CHECKS)

    async def check(site: Site) -> tuple[str, str, str, str]:
        async with slots:
            return site.name, *await _check(pipeline, settings, site)

    try:
        return await asyncio.gather(*map(check, sites))
    finally:
        await pipeline.close()


async def _check(pipeline: Pipeline, settings: Settings, site: Site) -> tuple[str, str, str]:
    """Return the result, the fields that the card has, and the reasons for what it lacks."""
    if site.example is None:
        return "skipped", "-", "It has no link to try"
    limits = settings.fetch
    ticket = Ticket("", MAX_WAIT_SECONDS, limits.deadline_seconds, patient=True)
    job = JobContext(ticket, limits.extra_seconds)
    task = Unfurl(parse_target(site.example).url, "card", "")
    try:
        outcome = await pipeline.ticker.run(ticket, pipeline.run(task, job))
    except Failure as failure:
        return "failed", "-", "; ".join(_reasons(job, failure)) or failure.message
    assert isinstance(outcome, Unfurled)
    card = outcome.record.card
    fields = {
        "title": card.title,
        "text": card.description,
        "author": card.authors,
        "picture": card.thumbnail,
        "embed": card.embed,
    }
    found, reasons = ", ".join(name for name, value in fields.items() if value), _reasons(job)
    if outcome.record.kind != "html":
        reasons.append("The link gave a file, not a page")
    elif not (card.title or reasons):
        reasons = ["The site gave no title"]
    return "partial" if reasons else "ok", found or "-", "; ".join(reasons)


def _reasons(job: JobContext, failure: Failure | None = None) -> list[str]:
    names = {PAGE: "page", PROVIDER: "API"}
    reasons = {
        f"{names.get(part, 'picture')}: {lost.message}": None for part, lost in job.failures.items()
    }
    is_new = failure and all(lost.message not in failure.message for lost in job.failures.values())
    return [failure.message, *reasons] if failure and is_new else list(reasons)
