"""`unfurld get` on many URLs."""

import asyncio
import json
import os
import pty
import re
import signal
import subprocess
from contextlib import aclosing

import psutil
import pytest
from click.testing import CliRunner

from tests.library.support import LOOPBACK, ConcurrencyMeter, article, held_page, numbered_pages
from tests.support.farm import UNFURLD
from tests.support.waiting import wait_until
from unfurld.errors import Cause, Failure, OperatorError
from unfurld.ops.bulk.output import line_for, open_output, skip_written
from unfurld.ops.bulk.processes import ProcessBackend
from unfurld.ops.cli.main import main
from unfurld.ops.library.backend import Call
from unfurld.ops.library.configuration import load_settings
from unfurld.ops.load.origin import running_origin

PIPE = subprocess.PIPE


def start(*arguments, env=None, **streams):
    command = [*UNFURLD, "get", "--allow-network", "127.0.0.0/8", *map(str, arguments)]
    streams = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE} | streams
    environment = os.environ | (env or {})
    return subprocess.Popen(command, env=environment, text=True, start_new_session=True, **streams)


def outcomes(text):
    return [line.get("cause") or line["title"] for line in map(json.loads, text.splitlines())]


def write_list(folder, urls):
    path = folder / "urls.txt"
    path.write_text("\n".join(urls))
    return path


def test_lines_are_in_input_order_and_a_host_is_limited_over_all_processes(site, start_site):
    meter, busy = ConcurrencyMeter(), start_site("127.0.0.2")
    target = busy.route(meter)
    # These all lead to one host, which only the workers can see.
    hosts = [start_site(f"127.0.0.{number}") for number in range(3, 8)]
    urls = [host.redirect(f"{target}?n={n}") for host in hosts for n in range(4)]
    urls += [site.page(status=404), "http://me:secret@example.test/", site.page(article())]

    with start(*urls, env={"UNFURLD_FETCH_MAX_PER_HOST": "4"}) as run:
        output, errors = run.communicate()

    assert (run.returncode, errors) == (0, "")
    assert outcomes(output) == ["Busy"] * 20 + ["not_found", "bad_url", "Tide tables"]
    shown = [json.loads(line)["original_url"] for line in output.splitlines()]
    assert shown == [url.replace("me:secret@", "") for url in urls]
    assert meter.peak <= 4


def test_an_interrupted_run_resumes_without_fetching_what_it_wrote(site, tmp_path):
    (held, release), pages = held_page(site), numbered_pages(site, 6)
    output = tmp_path / "out.jsonl"
    arguments = "--from", write_list(tmp_path, [*pages[:3], held, *pages[3:]]), "--output", output

    with start(*arguments) as run:
        wait_until(lambda: output.exists() and output.read_text().count("\n") == 3)
        workers = psutil.Process(run.pid).children(recursive=True)
        os.killpg(run.pid, signal.SIGINT)
        _, errors = run.communicate()
    assert (run.returncode, errors.count("\n")) == (130, 1) and "--resume" in errors
    assert not any(worker.is_running() for worker in workers)

    output.write_text(output.read_text()[:-20])  # A crash can leave half a line.
    release.set()
    with start(*arguments, "--resume") as run:
        assert run.communicate() == ("", "")

    titles = [f"Page {number}" for number in range(6)]
    assert outcomes(output.read_text()) == [*titles[:3], "Held", *titles[3:]]
    assert [site.hits(url) for url in pages[:3]] == [1, 1, 2]


def test_a_farm_can_do_the_work_and_a_terminal_gets_a_summary(farm, site, tmp_path):
    path = write_list(
        tmp_path, [site.page(article()), site.page(status=404), site.page(status=410)]
    )
    screen, terminal = pty.openpty()

    with start("--from", path, "--extract", "--farm", farm.base, stderr=terminal) as run:
        os.close(terminal)
        output, _ = run.communicate()
    with open(screen, "rb", buffering=0) as file:
        shown = file.read(10_000).decode()

    assert outcomes(output) == ["Tide tables", "not_found", "not_found"]
    assert re.search(r"(?s)\[#+] +3/3 +2 failed.*3 URLs in .*not_found +2\s+ok +1", shown)


@pytest.mark.slow
def test_a_pipe_is_answered_as_it_comes_until_the_reader_leaves(site):
    first, second = numbered_pages(site, 2)

    with start("--from", "-") as run:
        print(first, file=run.stdin, flush=True)
        assert outcomes(run.stdout.readline()) == ["Page 0"]
        workers = psutil.Process(run.pid).children()
        run.stdout.close()
        print(second, file=run.stdin, flush=True)

        assert (run.wait(20), run.stderr.read()) == (1, "")
    assert not any(worker.is_running() for worker in workers)


@pytest.mark.slow
def test_a_worker_that_dies_loses_no_url(site):
    held, release = held_page(site)

    with start(held, site.page(article())) as run:
        wait_until(lambda: site.hits(held))
        psutil.Process(run.pid).children()[0].kill()
        wait_until(lambda: site.hits(held) == 2)
        release.set()

        assert outcomes(run.communicate()[0]) == ["Held", "Tide tables"]


@pytest.mark.slow
def test_a_worker_that_hangs_is_replaced(site, monkeypatch):
    monkeypatch.setattr("unfurld.ops.bulk.processes.MAX_WAIT_SECONDS", 0)
    held, release = held_page(site)
    settings = load_settings(LOOPBACK | {"fetch": {"deadline_seconds": 3}})
    others = set(psutil.Process().children())

    async def send_and_stop_the_worker():
        async with aclosing(ProcessBackend(settings, cores=1)) as backend:
            reply = asyncio.create_task(backend.send(Call("oembed", held)))
            await asyncio.to_thread(wait_until, lambda: site.hits(held))
            (worker,) = set(psutil.Process().children()) - others
            worker.suspend()
            release.set()
            return await reply, worker

    reply, worker = asyncio.run(send_and_stop_the_worker())

    assert json.loads(reply)["title"] == "Held" and not worker.is_running()


@pytest.mark.slow
def test_a_killed_run_leaves_no_file(site, tmp_path):
    held, _ = held_page(site)

    with start(site.page(article()), held, "--output", "-", env={"TMPDIR": str(tmp_path)}) as run:
        assert outcomes(run.stdout.readline()) == ["Tide tables"]
        run.kill()

    assert not list(tmp_path.iterdir())


def test_one_url_ignores_the_arguments_for_signed_urls(site):
    with start(site.page(article()), "--query", "secure=true&image_width=9&chars=9") as run:
        output, errors = run.communicate()

    assert len(json.loads(output)["description"]) <= 9
    assert (run.returncode, errors) == (0, "Ignored without --farm: secure, image_width\n")


@pytest.mark.slow
def test_a_full_disk_is_reported_in_one_line(site):
    with start(site.page(article()), "--output", "/dev/full") as run:
        _, errors = run.communicate()

    assert run.returncode == 1 and re.fullmatch("Error: No space left .* --resume.\n", errors)


@pytest.mark.slow
def test_memory_stays_flat_with_one_host_and_slow_urls(tmp_path):
    def megabytes(process):
        return sum(each.memory_info().rss for each in [process, *process.children()]) / 1e6

    with running_origin() as origin:
        kinds = ("missing" if number % 10_000 else "slow" for number in range(30_000))
        urls = [origin.url(kind, number * origin.hosts) for number, kind in enumerate(kinds)]
        with start("--from", write_list(tmp_path, urls)) as run:
            process, used = psutil.Process(run.pid), {}
            for number, line in enumerate(run.stdout):
                assert json.loads(line)["original_url"] == urls[number]
                if number in (12_000, 27_000):
                    used[number] = megabytes(process)

    assert number == len(urls) - 1 and used[27_000] - used[12_000] < 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "one or more URLs, or --from"),
        (["a.test", "--from", "-"], "one or more URLs, or --from"),
        (["--from", "-", "--resume"], "--resume needs --output"),
        (["a.test", "--key", "k"], "--key needs --farm"),
        (["a.test", "--farm", "ftp://farm"], "must look like http://farm:8000"),
        (["--from", "no-such-list.txt"], "no-such-list.txt: No such file"),
    ],
)
def test_a_wrong_command_is_explained(arguments, message, monkeypatch):
    monkeypatch.setattr("unfurld.runtime.logs.configure", lambda *_: None)  # pytest's must stay.

    result = CliRunner().invoke(main, ["get", *arguments])

    assert result.exit_code and message in result.output


CARD = line_for("oembed", "a.test", b'{"type":"link","version":"1.0"}')
FAILED = line_for("oembed", "http://me:secret@b.test", Failure(Cause.BAD_URL, "Bad"))


@pytest.mark.parametrize(
    ("content", "urls", "endpoint", "message"),
    [
        (CARD + FAILED, ["a.test", "c.test"], "oembed", "line 2 .* another URL"),
        (CARD + FAILED, ["a.test"], "oembed", "line 2 .* past the end"),
        (CARD, ["a.test"], "extract", "written without --extract"),
        (b'{"my":"notes"}', ["a.test"], "oembed", "line 1 .* not written by this command"),
        (b"My notes", ["a.test"], "oembed", "line 1 .* not written by this command"),
    ],
)
def test_another_runs_output_is_left_as_it_is(tmp_path, content, urls, endpoint, message):
    path = tmp_path / "out.jsonl"
    path.write_bytes(content)

    with pytest.raises(OperatorError, match=message):
        skip_written(path, iter(urls), endpoint)
    with pytest.raises(OperatorError, match="Add --resume"):
        open_output(path, resume=False)
    with open_output(path, resume=True), pytest.raises(OperatorError, match="another run"):
        open_output(path, resume=True)

    assert path.read_bytes() == content


@pytest.mark.parametrize("kept", [1, 20, -1])
def test_a_line_that_was_cut_short_is_removed(tmp_path, kept):
    (tmp_path / "out.jsonl").write_bytes(CARD + CARD[:kept])

    assert skip_written(tmp_path / "out.jsonl", iter(["a.test"] * 2), "oembed") == {"ok": 1}
    assert (tmp_path / "out.jsonl").read_bytes() == CARD


def test_error_items_count_as_done(tmp_path):
    (tmp_path / "out.jsonl").write_bytes(CARD + FAILED)
    urls = iter(["a.test", "http://me:secret@b.test", "c.test"])

    assert skip_written(tmp_path / "out.jsonl", urls, "oembed") == {"ok": 1, "bad_url": 1}
    assert list(urls) == ["c.test"]
