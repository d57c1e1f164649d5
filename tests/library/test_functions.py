import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import unfurld
from tests.library.support import LOOPBACK, article, held_page, with_image
from tests.support.waiting import wait_until


def test_results_are_the_endpoints_own_json(farm, site):
    url = site.page(article(head=with_image(site.image()))) + "?utm_source=a#part"

    card = unfurld.oembed(url, chars=20, maxwidth=None, autoplay=True, settings=LOOPBACK)
    whole = unfurld.extract(url, content_format="markdown", settings=LOOPBACK)

    assert card == farm.oembed(url, chars=20, autoplay="true")
    assert whole == farm.extract(url, content_format="markdown") | {"cache_age": 0}
    assert "**twice**" in whole["content"] and whole["images"][0]["colors"]


def test_the_guard_is_on_until_a_variable_opens_it(site, monkeypatch):
    url = site.page(article()).replace("127.0.0.1", "localhost")

    with pytest.raises(unfurld.Error, match="allow_network") as refused:
        unfurld.oembed(url)
    assert (refused.value.status, refused.value.cause, site.connections) == (404, "refused", 0)

    monkeypatch.setenv("UNFURLD_ALLOW_NETWORK", "127.0.0.0/8")
    assert unfurld.oembed(url)["title"] == "Tide tables"


@pytest.mark.parametrize(
    ("url", "arguments", "status", "cause"),
    [
        ("/missing", {}, 404, "not_found"),
        ("ftp://example.test/", {}, 400, "bad_url"),
        ("http://example.test/\udcff", {}, 400, "bad_url"),
        ("http://example.test/" + "a" * 9000, {}, 400, "bad_url"),
        (None, {}, 400, "bad_url"),
        ("/page", {"maxwidth": -1}, 400, "bad_request"),
        ("/page", {"image_width": 100}, 400, "bad_request"),
        ("/page", {"render": True}, 400, "bad_request"),
        ("/page", {"screenshot": True}, 400, "bad_request"),
        ("/missing", {"render": False, "screenshot": False}, 404, "not_found"),
        ("/page", {"html": b""}, 400, "bad_request"),
        ("/page", {"html": '<meta http-equiv=refresh content="0;url=/page2">'}, 404, "refused"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_failure_has_a_status_and_a_cause(site, url, arguments, status, cause):
    url = site.base + url if url and url.startswith("/") else url

    with pytest.raises(unfurld.Error) as raised:
        unfurld.oembed(url, settings=LOOPBACK, **arguments)

    error = pickle.loads(pickle.dumps(raised.value))  # A process pool does this to an exception.
    assert (error.status, error.cause, error.url) == (status, cause, str(url))
    assert len(site.requests) == (cause == "not_found")


def test_mistakes_in_the_calling_code_are_not_errors_of_the_url():
    with pytest.raises(TypeError, match="max_width"):
        unfurld.oembed("https://example.test/", html="<p>", max_width=5)
    with pytest.raises(TypeError, match="html must be str or bytes"):
        unfurld.oembed("https://example.test/", html=Path("saved.html"))
    with pytest.raises(ValueError, match=r"did you mean fetch\.deadline_seconds"):
        unfurld.oembed("https://example.test/", html="<p>", settings={"deadline_seconds": 1})


def test_supplied_html_uses_no_network(site):
    discovery = f'<link rel=alternate type="application/json+oembed" href="{site.base}/oembed">'
    html = article(head=with_image("/photo.jpg") + discovery)
    provider = {"name": "Site", "endpoint": f"{site.base}/oembed", "schemes": [f"{site.base}/*"]}
    settings = LOOPBACK | {"embeds": {"providers": [provider]}, "fetch": {"obey_robots": True}}

    card = unfurld.oembed(f"{site.base}/post", html=html, settings=settings)
    whole = unfurld.extract(f"{site.base}/post", html=html, settings=settings)

    assert card["thumbnail_url"] == whole["images"][0]["url"] == f"{site.base}/photo.jpg"
    assert "harbour master" in whole["content"]
    assert site.connections == 0


@pytest.mark.parametrize(
    ("url", "title"), [("https://t.co/abc", "Tide tables"), ("https://x.com/a/status/123456", "X")]
)
def test_supplied_html_is_read_whatever_its_address(url, title):
    assert "harbour master" in unfurld.extract(url, html=article(title))["content"]


@pytest.mark.parametrize("encode", [str, lambda text: text.encode("koi8-r")], ids=["str", "bytes"])
def test_a_pages_own_charset_applies_only_to_bytes(encode):
    html = encode(article("Приливы", "<meta charset=koi8-r>"))

    assert unfurld.extract("http://10.0.0.1/wiki", html=html)["title"] == "Приливы"


def test_supplied_html_is_read_up_to_the_page_limit():
    html = article().replace("</article>", f"<!--{' ' * 2000}--><p>It is beyond the limit.</p>")
    settings = {"fetch": {"max_page_bytes": 2000}}

    whole = unfurld.extract("https://example.test/post", html=html, settings=settings)

    assert whole["truncated"] == ["max_page_bytes"] and "beyond" not in whole["content"]


def test_blocklists_are_loaded_and_obeyed(site, tmp_path):
    listed, other, path = site.page(article()), site.page(article()), tmp_path / "phishing.txt"
    settings = LOOPBACK | {"fetch": {"phishing_lists": [str(path)]}}

    with pytest.raises(unfurld.Error, match="phishing_lists: cannot read"):
        unfurld.oembed(other, settings=settings)
    path.write_text(listed)
    with pytest.raises(unfurld.Error, match="list of phishing sites"):
        unfurld.oembed(listed, settings=settings)

    assert unfurld.extract(listed, settings=settings)["safe_type"] == "phishing"
    assert unfurld.extract(other, settings=settings)["safe_checked"] and not site.hits(listed)


def run_script(folder, script, *arguments):
    """The package is found only through `sys.path`, as in a notebook beside a checkout."""
    path = folder / "script.py"
    path.write_text(f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})\n{script}")
    env = os.environ | {"HOME": str(folder), "UNFURLD_ALLOW_NETWORK": "127.0.0.0/8"}
    env.pop("PYTHONPATH", None)
    command = [sys.executable, "-W", "error::ResourceWarning", path, *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=env, cwd=folder, text=True, **pipes)


HOST_PROGRAM = """
before = set(sys.modules)
import unfurld
assert {name for name in set(sys.modules) - before if "unfurld" in name} == {"unfurld"}

import asyncio, gc, logging, os, signal, threading, warnings, psutil
url = sys.argv[1]

def state():
    process, logger = psutil.Process(), logging.getLogger
    return (
        [signal.getsignal(number) for number in signal.valid_signals()],
        logger().handlers.copy(), logger().level, logger("unfurld").handlers.copy(),
        warnings.filters.copy(), threading.enumerate(), process.children(), process.num_fds(),
        os.listdir(), gc.isenabled(), asyncio.get_event_loop(),
    )

def show(place):
    os.write(1, f"{place}: {unfurld.oembed(url)['title']}\\n".encode())

def after_main():
    threading.main_thread().join()
    show("after the main thread")

async def in_a_loop():
    show("loop")

asyncio.set_event_loop(loop := asyncio.new_event_loop())
before = state()
assert unfurld.extract(url)["images"][0]["colors"]  # This needs a child process.
loop.run_until_complete(in_a_loop())
threads = [threading.Thread(target=show, args=["thread"]) for _ in range(3)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
assert state() == before, (state(), before)
loop.close()
if not (child := os.fork()):
    show("fork")
    os._exit(0)
os.waitpid(child, 0)
threading.Thread(target=after_main).start()
"""


def test_it_works_anywhere_in_a_program_and_leaves_it_as_it_was(site, tmp_path):
    url = site.page(article("Tides", with_image(site.image()))).replace("127.0.0.1", "localhost")

    output, errors = run_script(tmp_path, HOST_PROGRAM, url).communicate()

    places = "loop", "thread", "thread", "thread", "fork", "after the main thread"
    assert (errors, output) == ("", "".join(f"{place}: Tides\n" for place in places))


@pytest.mark.slow
def test_ctrl_c_interrupts_a_call(site, tmp_path):
    url, _ = held_page(site)
    script = "import threading, unfurld\ntry: unfurld.oembed(sys.argv[1])\n"
    script += "except KeyboardInterrupt: print(threading.active_count())"

    with run_script(tmp_path, script, url) as process:
        wait_until(lambda: site.requests)
        process.send_signal(signal.SIGINT)

        assert process.communicate(timeout=8) == ("1\n", "")
