"""The official oEmbed provider registry. It is bundled, so that start-up needs no network.

`providers.json` is the npm package `oembed-providers`, unchanged, under the LICENSE beside it.
"""

from pathlib import Path

from msgspec import Struct, field, json

from unfurld.sites.model import ServiceType


class Endpoint(Struct, frozen=True):
    url: str
    schemes: tuple[str, ...] = ()


class Provider(Struct, frozen=True):
    name: str = field(name="provider_name")
    url: str = field(name="provider_url")
    endpoints: tuple[Endpoint, ...] = ()
    type: ServiceType = "rich"  # The registry has no types, so only built-in sites set this.
    site_schemes: tuple[str, ...] = ()

    @property
    def schemes(self) -> list[str]:
        """Globs for the URLs that it embeds. Each applies to both http and https."""
        listed = [scheme for endpoint in self.endpoints for scheme in endpoint.schemes]
        return [
            scheme
            for scheme in dict.fromkeys((*listed, *self.site_schemes))
            if "://" in scheme and " " not in scheme
        ]


def read_registry(data: bytes) -> list[Provider]:
    return json.decode(data, type=list[Provider])


def official_providers() -> list[Provider]:
    return read_registry(Path(__file__).with_name("providers.json").read_bytes())
