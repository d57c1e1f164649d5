"""Tokens, quotas, requests to slow down, and the command that checks the sites."""

import os
import subprocess
import sys

from tests.support.waiting import wait_until
from tests.workers.sites.conftest import TOKEN
from unfurld.fetch_policy import fingerprint
from unfurld.settings import Settings
from unfurld.settings.embeds import EmbedSettings
from unfurld.workers.providers.quotas import Quotas

STACK = "https://api.stackexchange.com/2.3/questions/"


def test_a_token_goes_to_its_api_alone_and_the_contact_goes_everywhere(web, sites_farm):
    url = web.page("", "https://gitlab.com/a/b/-/issues/1", status=403)
    api = web.json("https://gitlab.com/api/v4/projects/a%2Fb/issues/1", {"title": "Oars"})

    reply = sites_farm.get("/1/explain", url=url)

    assert web.asked(api)[0]["Authorization"] == f"Bearer {TOKEN}"
    assert "Authorization" not in web.asked(url)[0]
    assert all("ops@example.com" in headers["User-Agent"] for _, headers in web.requests)
    assert b"Oars" in reply.body
    assert TOKEN not in reply.body.decode() + sites_farm.log.read_text()


def test_a_request_with_a_token_follows_no_redirect_to_another_host(web, sites_farm):
    url = web.page("", "https://github.com/a/b", status=403)
    web.redirect("https://evil.test/", "https://api.github.com/repos/a/b")

    assert sites_farm.get("/1/oembed", url=url).status == 401
    assert web.sent_to("https://api.github.com") and not web.sent_to("https://evil.test")


def test_what_was_fetched_with_a_token_has_cache_keys_of_its_own():
    with_token = Settings(embeds=EmbedSettings(site_tokens={"GitHub": TOKEN}))

    assert fingerprint(with_token) != fingerprint(Settings())


def test_every_worker_obeys_retry_after_and_the_page_still_answers(web, sites_farm):
    api = web.page("", "https://graph.threads.com/oembed", 429, {"Retry-After": "600"})
    urls = [
        web.page(f"<title>Post {n}</title>", f"https://www.threads.com/t/AbCdE{n}")
        for n in range(8)
    ]

    assert [sites_farm.oembed(url)["title"] for url in urls] == [f"Post {n}" for n in range(8)]
    assert len(web.sent_to(api)) == 1


def test_a_429_that_names_no_time_pauses_the_api_briefly(web, sites_farm):
    api = web.page("", "https://fr.wikipedia.org/api/rest_v1/page/summary/Rame", 429)
    url = web.page("<title>Rame</title>", "https://fr.wikipedia.org/wiki/Rame")

    # Each language is a separate job, and only a card that the pause spared the API ends the wait.
    def is_answered_without_the_api():
        calls = len(web.sent_to(api))
        assert sites_farm.oembed(url, lang=f"fr-{calls}")["title"] == "Rame"
        return len(web.sent_to(api)) == calls

    wait_until(is_answered_without_the_api)
    assert web.sent_to(api)


def test_a_rate_limit_code_from_meta_pauses_that_endpoint(web, sites_farm):
    api = web.json("https://graph.facebook.com/v25.0/oembed_video", {"error": {"code": 4}}, 403)
    urls = [web.page("<title>Oars</title>", f"https://www.facebook.com/reel/{n}") for n in range(3)]

    assert [sites_farm.oembed(url)["title"] for url in urls] == ["Oars"] * 3
    assert len(web.sent_to(api)) == 1


def test_a_backoff_in_the_body_is_obeyed(web, sites_farm):
    web.json(f"{STACK}1", {"items": [{"title": "Oil &amp; wax"}], "backoff": 600})
    blocked = web.page("", "https://superuser.com/questions/2", status=403)

    assert sites_farm.oembed("https://superuser.com/q/1")["title"] == "Oil & wax"
    refusal = sites_farm.oembed(blocked)

    assert refusal["error_code"] == 401 and "no more requests" in refusal["error_message"]
    assert [url.endswith(f"&key={TOKEN}") for url, _ in web.sent_to(STACK)] == [True]
    assert TOKEN not in str(refusal)


def test_processes_share_a_quota_until_its_window_ends(tmp_path):
    one, other = Quotas(str(tmp_path)), Quotas(str(tmp_path))

    waits = [quotas.take("api", 2, 3600) for quotas in (one, other, one)]

    assert waits[:2] == [0, 0] and 3500 < waits[2] <= 3600
    assert other.take("brief", 1, 0.05) == 0
    wait_until(lambda: one.take("brief", 1, 0.05) == 0)


def test_the_command_says_which_sites_work_and_why_not(web, tmp_path):
    web.json("https://hacker-news.firebaseio.com/v0/item/8863.json", {"by": "a", "title": "Oars"})
    web.page("", "https://www.imdb.com/title/tt0111161/", 202, {"x-amzn-waf-action": "challenge"})
    web.page("<title>Earth</title>", "https://en.wikipedia.org/wiki/Earth")
    web.page("", "https://en.wikipedia.org/api/rest_v1/page/summary/Earth", 429)
    (config := tmp_path / "unfurld.toml").write_text(web.config)
    command = [
        sys.executable,
        "-m",
        "unfurld",
        "sites",
        "--config",
        config,
        "--state-dir",
        tmp_path,
    ]
    check = ["--allow-network", "127.0.0.0/8", "--check", "hacker news", "IMDb", "Wikipedia"]

    done = subprocess.run(command + check, capture_output=True, text=True, env=os.environ | web.env)

    _, news, imdb, wikipedia = (" ".join(line.split()) for line in done.stdout.splitlines())
    assert (news, done.returncode) == ("Hacker News ok title, author", 1)
    assert imdb.startswith("IMDb failed") and "bot challenge" in imdb
    assert wikipedia.startswith("Wikipedia partial title API:") and "HTTP 429" in wikipedia
