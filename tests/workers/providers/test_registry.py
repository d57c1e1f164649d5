import json
import os
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import msgspec
import pytest

from tests.support.needs import program
from unfurld.configured_providers import configured_providers
from unfurld.registry import official_providers
from unfurld.settings.embeds import EmbedSettings
from unfurld.sites.catalogue import find_item
from unfurld.workers.extract.links import is_usable_endpoint
from unfurld.workers.providers import Providers

DEFAULT = Providers(EmbedSettings())
OWN = {"name": "Clips", "endpoint": "http://clips.test/o", "schemes": ["https://clips.test/v/*"]}


def configured(**settings):
    return Providers(msgspec.convert(settings, EmbedSettings))


def test_every_official_scheme_leads_to_an_https_endpoint():
    urls = [
        scheme.replace("*", "x")
        for provider in official_providers()
        for scheme in provider.schemes
        if is_usable_endpoint(provider.endpoints[0].url) and provider.name != "WordPress.com"
    ]

    assert len(urls) > 800
    assert [
        url for url in urls if not (DEFAULT.endpoint_for(url) or "").startswith("https://")
    ] == []


@pytest.mark.parametrize(
    ("url", "endpoint"),
    [
        ("http://youtube.com/watch?v=a&b=c%20d", "https://www.youtube.com/oembed"),
        ("https://m.youtube.com/shorts/a", "https://www.youtube.com/oembed"),
        ("https://www.loom.com/share/a", "https://www.loom.com/v1/oembed"),
        ("https://vimeo.com/1", "https://vimeo.com/api/oembed.json"),
        ("https://www.facebook.com/a/videos/1", "https://graph.facebook.com/v25.0/oembed_video"),
    ],
)
def test_a_url_is_passed_whole_to_its_provider(url, endpoint):
    base, _, query = DEFAULT.endpoint_for(url).partition("?")

    assert (base, parse_qs(query)["url"]) == (endpoint, [url])


@pytest.mark.parametrize(
    "url",
    [
        "https://evil.test/.youtube.com/watch",
        "https://evil.test/?.youtube.com/watch",
        "https://www.youtube.com.evil.test/watch",
        "https://notyoutube.com/watch",
        "https://www.youtube.com/about",
        "https://www.youtube.com/playlistXlist=1",
        "https://someone.wordpress.com/2020/post",
        "https://app.altrulabs.com" + "/a" * 4000,
        "https://" + "a." * 4000 + "test/",
    ],
    ids=range(9),
)
def test_a_lookalike_has_no_provider(url):
    assert DEFAULT.endpoint_for(url) is None


def test_an_operators_provider_comes_before_the_official_ones():
    mine = configured(
        providers=[OWN | {"schemes": ["https://*.com/watch*", "http://clips.test:*/v/*"]}]
    )

    assert mine.endpoint_for("https://www.youtube.com/watch?v=a").startswith("http://clips.test/o?")
    assert mine.endpoint_for("http://clips.test:81/v/1").startswith("http://clips.test/o?")
    assert mine.endpoint_for("https://youtu.be/a").startswith("https://www.youtube.com/")


def test_an_operators_provider_replaces_one_of_the_same_name():
    assert (
        configured(providers=[OWN | {"name": "vimeo"}]).endpoint_for("https://vimeo.com/1") is None
    )


def test_tokens_go_to_their_own_provider_only():
    mine = configured(
        provider_arguments={"instagram": {"access_token": "1|a&b", "omitscript": True}},
        graph_version="v30.0",
    )

    request = urlsplit(mine.endpoint_for("https://www.instagram.com/p/a/"))

    assert request.path == "/v30.0/instagram_oembed"
    assert "access_token=1%7Ca%26b&omitscript=true&" in request.query
    assert "access_token" not in mine.endpoint_for("https://www.facebook.com/a/posts/1")


def test_an_operators_provider_takes_the_place_of_a_built_in_site():
    video, post = find_item("https://vimeo.com/1"), find_item("https://x.com/a/status/1")
    by_name = configured(providers=[OWN | {"name": "Twitter"}])

    assert [by_name.replaces(item.site) for item in (video, post)] == [False, True]


def test_an_operators_arguments_replace_those_of_a_built_in_site():
    mine = configured(provider_arguments={"vimeo": {"maxwidth": 300}})

    request = mine.site_request(find_item("https://vimeo.com/1").site, "/o?maxwidth=8&a=1", "u")

    assert request == "/o?a=1&format=json&maxwidth=300&url=u"


def test_the_list_of_services_has_each_player_once():
    listed = configured_providers(EmbedSettings())
    by_name = {provider.name: provider for provider in listed}

    assert [provider.name for provider in listed].count("YouTube") == 1
    assert by_name["YouTube"].type == "video"
    assert by_name["JSFiddle"].schemes == ["https://jsfiddle.net/*"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"provider_arguments": {"Instagarm": {}}}, "no provider is called 'Instagarm'"),
        ({"providers": [OWN | {"endpoint": "clips.test/o"}]}, "endpoint must start with http"),
        ({"providers": [OWN | {"schemes": ["clips.test/*"]}]}, "is not like https://"),
        ({"site_tokens": {"YouTube": "a"}}, "'YouTube' is not one of Facebook, GitHub"),
        ({"site_tokens": {"github": "a\nb"}}, "must be ASCII with no spaces"),
        ({"twitch_parents": ["https://a.test"]}, "not a bare host name"),
    ],
)
def test_a_mistake_in_the_settings_is_named(settings, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        configured(**settings)


@pytest.mark.parametrize("sound", [True, False])
def test_the_update_script_takes_only_a_valid_registry(tmp_path, sound):
    program("npm")
    listed = [
        {"provider_name": "New", "provider_url": "x", "endpoints": [{"url": "https://n.test"}]}
    ]
    (package := tmp_path / "package").mkdir()
    (package / "package.json").write_text('{"name": "registry", "version": "1.0.0"}')
    (package / "providers.json").write_text(json.dumps(listed if sound else {"error": 1}))
    (package / "LICENSE").write_text("Terms")
    (tmp_path / "providers.json").write_text("[]")
    script = [sys.executable, "-m", "unfurld.ops.update_providers"]
    offline = {"npm_config_offline": "true", "npm_config_update_notifier": "false"}

    done = subprocess.run(
        [*script, "--package", package, "--into", tmp_path],
        capture_output=True,
        text=True,
        env=os.environ | offline,
    )

    assert json.loads((tmp_path / "providers.json").read_text()) == (listed if sound else [])
    assert (tmp_path / "LICENSE").exists() == sound
    assert "+ New: https://n.test" in done.stdout if sound else "Could not get" in done.stderr
