"""All settings. They are frozen: a reload makes a new tree and hands it to each process."""

from ipaddress import ip_network
from typing import Annotated

from msgspec import Meta, field
from platformdirs import user_state_dir

from unfurld.settings.api import ApiSettings
from unfurld.settings.base import Section, about
from unfurld.settings.cache import CacheSettings, TierSettings
from unfurld.settings.embeds import EmbedSettings
from unfurld.settings.farm import FarmSettings
from unfurld.settings.fetch import FetchSettings
from unfurld.settings.logs import LogSettings
from unfurld.settings.metrics import MetricsSettings, statsd_address
from unfurld.settings.watch import WatchSettings

_Count = Annotated[int, Meta(gt=0, le=256)]


class Settings(Section, frozen=True, kw_only=True):
    host: Annotated[str, about("The address to listen on.")] = "127.0.0.1"
    port: Annotated[int, about("The port to listen on.", ge=0, le=65535)] = 8000
    frontends: Annotated[
        _Count | None, about("Frontend processes. By default, to suit the box.")
    ] = None
    workers: Annotated[_Count | None, about("Worker processes. By default, to suit the box.")] = (
        None
    )
    state_dir: Annotated[
        str, about("Holds the embedded store and leads commands to the running farm.")
    ] = field(default_factory=lambda: user_state_dir("unfurld"))
    allow_network: Annotated[
        tuple[str, ...], about("Non-public address ranges that may be fetched, in CIDR form.")
    ] = ()
    no_cache: Annotated[bool, about("Remember no page, image size or provider reply.")] = False
    statsd: Annotated[str | None, about("Where to send metrics, as `HOST:PORT`.")] = None
    tiers: Annotated[
        tuple[TierSettings, ...],
        about("Cache tiers, fastest first. By default memory, then SQLite in the state folder."),
    ] = ()
    api: ApiSettings = field(default_factory=ApiSettings)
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
        for network in self.allow_network:
            try:
                ip_network(network, strict=False)
            except ValueError:
                raise ValueError(
                    f"allow_network: {network!r} is not a range such as 10.0.0.0/8"
                ) from None
