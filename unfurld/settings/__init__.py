"""The root of the settings. They are immutable, so a reload gives each process a new copy."""

from typing import Annotated

from msgspec import Meta, field
from platformdirs import user_state_dir

from unfurld.settings.api import ApiSettings
from unfurld.settings.base import Section, check_cidr_ranges, doc
from unfurld.settings.browser import BrowserSettings
from unfurld.settings.cache import CacheSettings, TierSettings
from unfurld.settings.embeds import EmbedSettings
from unfurld.settings.farm import FarmSettings
from unfurld.settings.fetch import FetchSettings
from unfurld.settings.logs import LogSettings
from unfurld.settings.metrics import MetricsSettings, statsd_address
from unfurld.settings.watch import WatchSettings

_ProcessCount = Annotated[int, Meta(gt=0, le=256)]


class Settings(Section, frozen=True, kw_only=True):
    host: Annotated[str, doc("The API listens on this address.")] = "127.0.0.1"
    port: Annotated[int, doc("The API listens on this port.", ge=0, le=65535)] = 8000
    admin_port: Annotated[
        Annotated[int, Meta(gt=0, le=65535)] | None,
        doc("If set, `unfurld serve` offers metrics, health checks and purging on this port."),
    ] = None
    admin_host: Annotated[str, doc("The admin port listens on this address.")] = "127.0.0.1"
    admin_names: Annotated[
        tuple[str, ...],
        doc("The admin port accepts these host names, in addition to private ones."),
    ] = ()
    frontends: Annotated[
        _ProcessCount | None, doc("This many frontends run. The default suits the box.")
    ] = None
    workers: Annotated[
        _ProcessCount | None, doc("This many workers run. The default suits the box.")
    ] = None
    browsers: Annotated[
        int, doc("This many browser workers run. They need the `browser` extra.", ge=0, le=256)
    ] = 0
    state_dir: Annotated[
        str, doc("This folder holds the SQLite files and the sockets that commands use.")
    ] = field(default_factory=lambda: user_state_dir("unfurld"))
    allow_network: Annotated[
        tuple[str, ...], doc("These non-public CIDR ranges may be fetched.")
    ] = ()
    no_cache: Annotated[bool, doc("No page, image size or provider reply is cached.")] = False
    statsd: Annotated[str | None, doc("Metrics are sent to this `HOST:PORT`.")] = None
    tiers: Annotated[
        tuple[TierSettings, ...],
        doc("The cache uses these tiers, fastest first. The default is memory, then SQLite."),
    ] = ()
    api: ApiSettings = field(default_factory=ApiSettings)
    browser: BrowserSettings = field(default_factory=BrowserSettings)
    cache: CacheSettings = field(default_factory=CacheSettings)
    embeds: EmbedSettings = field(default_factory=EmbedSettings)
    farm: FarmSettings = field(default_factory=FarmSettings)
    fetch: FetchSettings = field(default_factory=FetchSettings)
    log: LogSettings = field(default_factory=LogSettings)
    metrics: MetricsSettings = field(default_factory=MetricsSettings)
    watch: WatchSettings = field(default_factory=WatchSettings)

    def __post_init__(self) -> None:
        if self.statsd:
            statsd_address(self.statsd)
        check_cidr_ranges("allow_network", self.allow_network)
