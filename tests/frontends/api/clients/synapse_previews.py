"""Runs a Synapse homeserver, and prints the previews that it gives to a Matrix client."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from string import punctuation
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

HOMESERVER = "http://127.0.0.1:8008/_matrix/client"
# In these patterns a `*` covers one label of the host, and here the last one covers the port.
ENDPOINT = {"url": "http://127.0.0.1/key/C/1/oembed", "schemes": ["http://*.*.*.*:*/*"]}
CONFIG = {
    "url_preview_enabled": True,
    "url_preview_ip_range_blacklist": ["127.0.0.0/8"],
    "url_preview_ip_range_whitelist": ["127.0.0.1"],
    "oembed": {"disable_default_providers": True, "additional_providers": ["providers.json"]},
    # The rest makes a homeserver that is open to the test and contacts no other server.
    "server_name": "localhost",
    "report_stats": False,
    "trusted_key_servers": [],
    "federation_domain_whitelist": [],
    "enable_registration": True,
    "enable_registration_without_verification": True,
    "bcrypt_rounds": 4,
    "macaroon_secret_key": "only for this test",
    "signing_key": "ed25519 a_test " + "A" * 43,
    "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
    "media_store_path": "media",
    "listeners": [
        {
            "port": 8008,
            "bind_addresses": ["127.0.0.1"],
            "type": "http",
            "resources": [{"names": ["client", "media"]}],
        }
    ],
}


def register(homeserver):
    user = {"username": "reader", "password": "reader", "auth": {"type": "m.login.dummy"}}
    while homeserver.poll() is None:
        with suppress(URLError):  # It is not listening yet.
            return json.load(urlopen(f"{HOMESERVER}/v3/register", json.dumps(user).encode()))
        time.sleep(0.1)
    sys.exit("Synapse has stopped")


def preview(url, token):
    url = quote(url, safe=punctuation)  # Synapse accepts only ASCII.
    address = f"{HOMESERVER}/v1/media/preview_url?{urlencode({'url': url})}"
    try:
        return json.load(urlopen(Request(address, headers={"Authorization": f"Bearer {token}"})))
    except HTTPError as error:
        return json.load(error)


Path("providers.json").write_text(
    json.dumps([{"provider_name": "unfurld", "provider_url": "", "endpoints": [ENDPOINT]}])
)
Path("homeserver.yaml").write_text(json.dumps(CONFIG))  # JSON is valid YAML.
command = [sys.executable, "-m", "synapse.app.homeserver", "--config-path", "homeserver.yaml"]
with subprocess.Popen(command, stdout=sys.stderr) as homeserver:
    try:
        token = register(homeserver)["access_token"]
        names = "PAGE", "PLAYER", "MISSING"
        print(json.dumps({name: preview(os.environ[name], token) for name in names}))
    finally:
        homeserver.kill()
