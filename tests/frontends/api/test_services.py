import re
import subprocess
from fnmatch import fnmatchcase

import pytest

from tests.support.needs import program

SUPPORTED = [
    "http://youtube.com/watch?v=aaaaaaaaaaa",
    "https://www.youtube.com/watch?v=aaaaaaaaaaa",
    "https://vimeo.com/1",
    "https://www.flickr.com/photos/a/1",
]
UNSUPPORTED = ["https://example.com/", "https://example.com/?.youtube.com/watch", ""]


def patterns(farm, path):
    return [pattern for service in farm.get(path).json for pattern in service["regex"]]


def test_services_need_no_key_and_have_unique_names(keyed):
    services = keyed.get("/1/services").json

    assert len({service["name"] for service in services}) == len(services) > 300
    assert all(service["regex"] and service["domain"] for service in services)
    assert services[0]["displayname"] == "Tube"


def test_the_plain_list_has_globs(api):
    globs = patterns(api, "/1/services")

    assert all(any(fnmatchcase(url, glob) for glob in globs) for url in SUPPORTED)


@pytest.mark.parametrize("path", ["/python", "/ruby", "/javascript", "/ios/python"])
def test_the_joined_patterns_match_providers_only(api, path):
    joined = re.compile("|".join(patterns(api, f"/1/services{path}")))

    assert [url for url in SUPPORTED + UNSUPPORTED if joined.match(url)] == SUPPORTED


def test_php_s_joined_pattern_compiles_in_pcre(api):
    joined = "|".join(pattern[1:-2] for pattern in patterns(api, "/1/services/php"))
    urls = "\n".join(SUPPORTED + UNSUPPORTED)
    found = subprocess.run(
        [program("grep"), "-iP", joined], input=urls, capture_output=True, text=True
    )

    assert found.stdout.split() == SUPPORTED, found.stderr
    assert not re.search(r"(?<!\\)#", joined)


def test_services_come_as_jsonp(api):
    assert api.get("/1/services/javascript", callback="f").body.startswith(b"f([{")
