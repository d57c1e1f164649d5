import os
import tomllib
from pathlib import Path

import pytest

from unfurld.errors import OperatorError
from unfurld.ops.cli.settings_docs import reference
from unfurld.ops.process.reload import validated
from unfurld.settings.catalogue import catalogue
from unfurld.settings.sources import Sources


@pytest.fixture
def load(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("UNFURLD_")]:
        monkeypatch.delenv(name)

    def load(config="", flags=None, **variables):
        path = tmp_path / "unfurld.toml"
        path.write_bytes(config if isinstance(config, bytes) else config.encode())
        for name, value in variables.items():
            monkeypatch.setenv(f"UNFURLD_{name}", value)
        sources = Sources(flags or {}, str(path))
        with sources.naming_origins():
            return validated(sources.load())

    return load


def test_flags_beat_variables_which_beat_the_file_which_beats_defaults(load):
    config = "port = 1\nworkers = 1\nfrontends = 1\n[fetch]\nmax_redirects = 1\nmax_per_host = 1"

    settings = load(config, {"port": 3}, PORT="2", WORKERS="2", FETCH_MAX_PER_HOST="2")

    assert (settings.port, settings.workers, settings.frontends) == (3, 2, 1)
    assert (settings.fetch.max_per_host, settings.fetch.max_redirects) == (2, 1)
    assert settings.host == "127.0.0.1"


def test_variables_hold_lists_tables_and_switches(load):
    settings = load(
        ALLOW_NETWORK="10.0.0.0/8, 192.168.0.0/16",
        TIER="memory://,redis+cluster://one:7000,two:7000 sqlite:///tmp/x.db",
        API_KEYS='[{name = "web", key = "0123"}]',
        NO_CACHE="yes",
        LOG_ACCESS="TRUE",
        FETCH_DEADLINE_SECONDS="2.5",
        PORT="",
    )

    assert settings.allow_network == ("10.0.0.0/8", "192.168.0.0/16")
    assert [tier.url for tier in settings.tiers] == [
        "memory://",
        "redis+cluster://one:7000,two:7000",
        "sqlite:///tmp/x.db",
    ]
    assert settings.api.keys[0].key == "0123"
    assert settings.no_cache and settings.log.access
    assert (settings.fetch.deadline_seconds, settings.port) == (2.5, 8000)


def test_a_tier_is_a_url_or_a_table(load):
    tiers = load('tiers = ["memory://", {url = "redis://cache", write = false}]').tiers

    assert [(tier.url, tier.write) for tier in tiers] == [
        ("memory://", True),
        ("redis://cache", False),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_config_file_reads_the_same_however_it_was_saved(load, encoding, newline):
    config = 'port = 81\nstate_dir = "/srv/café"\n'

    assert load(config.replace("\n", newline).encode(encoding)) == load(config)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("prot = 1", "prot: no such setting; did you mean port?"),
        ("deadline_seconds = 1", "did you mean fetch.deadline_seconds?"),
        ("[fetch]\nmax_redirect = 1", "fetch.max_redirect: no such setting; did you mean fetch."),
        ("[fetsh]", "fetsh: no such setting; did you mean fetch?"),
        ("port = 70000", "port: must be a whole number, at least 0, at most 65535"),
        ("workers = 0", "workers: must be a whole number, above 0"),
        ("[cache]\nttl_seconds = inf", "cache.ttl_seconds: must be a number"),
        ('allow_network = "10.0.0.0/8"', "allow_network: must be a list"),
        ('allow_network = ["intranet"]', "allow_network: 'intranet' is not a range"),
        ('[log]\nformat = "xml"', 'log.format: must be one of "json", "text"'),
        ('tiers = [{url = "memory://", reed = true}]', "did you mean tiers[].read?"),
        ('tiers = ["floppy://"]', "tiers: floppy://"),
        ("[farm]\nmin_workers = 3\nmax_workers = 2", "farm: min_workers"),
        ('host = "0.0.0.0"', "api.open_to_all"),
        ('statsd = "nowhere"', "statsd: 'nowhere' is not HOST:PORT"),
        ("port = ", "is not valid TOML"),
        (b"# caf\xe9", "is not UTF-8"),
    ],
)
def test_a_mistake_is_named(load, config, message):
    with pytest.raises(OperatorError) as refusal:
        load(config)

    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("config", "flags", "variables", "advice"),
    [
        ("port = 1", {}, {"PORT": "http"}, "the variable UNFURLD_PORT. A good value is 8000"),
        ("", {"workers": 0}, {"WORKERS": "2"}, "the flag --workers. A good value is 4"),
        ('statsd = "x"', {}, {}, 'unfurld.toml. A good value is "127.0.0.1:8125"'),
        ("", {"tiers": ["tape://"]}, {}, "--tier. A good value is memory://,redis://cache:6379"),
        ("", {}, {"API_PUBLIC_URL": "x"}, "API_PUBLIC_URL. A good value is https://embeds."),
        ("", {}, {"FETCH_DENY_HOSTS": "a b"}, "FETCH_DENY_HOSTS. A good value is *.example.com"),
        ("[fetch]\nmax_redirect = 1", {}, {}, "It was set by the file"),
    ],
)
def test_a_mistake_says_where_it_was_made(load, config, flags, variables, advice):
    with pytest.raises(OperatorError) as refusal:
        load(config, flags, **variables)

    assert advice in str(refusal.value)


@pytest.mark.parametrize("setting", catalogue(), ids=lambda setting: setting.name)
def test_every_setting_has_an_example_of_the_right_type(setting):
    value = tomllib.loads(f"value = {setting.example(as_toml=True)}")["value"]

    assert isinstance(value, list) == setting.expects.startswith("a list")


def test_what_kubernetes_injects_for_a_service_is_ignored(load, caplog):
    address = "tcp://10.96.0.7:80"
    links = {"PORT": address, "ADMIN_PORT": address, "PORT_80_TCP": address, "REDIS_PORT": address}
    parts = {"PORT_80_TCP_PORT": "80", "SERVICE_PORT_HTTP": "80", "SERVICE_HOST": "10.96.0.7"}

    settings = load(**links, **parts)

    assert (settings.port, settings.admin_port, caplog.text) == (8000, None, "")


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("blog:one, chat:t:wo", {"blog": "one", "chat": "t:wo"}),
        ("a/b+c=", {"default": "a/b+c="}),
        ("\ufeff# Our keys\r\nblog:one\r\n\r\nchat:two\r\n", {"blog": "one", "chat": "two"}),
    ],
)
def test_keys_come_from_a_variable_or_a_file(load, tmp_path, text, keys):
    (tmp_path / "keys").write_text(text)

    in_file = load(API_KEYS_FILE=str(tmp_path / "keys"))
    in_variable = load(API_KEYS_FILE="", API_KEYS=text.removeprefix("\ufeff"))

    assert {key.name: key.key for key in in_file.api.keys} == keys
    assert in_variable == in_file


def test_the_config_file_can_name_a_secrets_file(load, tmp_path):
    (path := tmp_path / "secret").write_text("0123456789abcdef\n")

    api = load(
        f'[api]\nsigning_secret_file = "{path}"\nkeys = [{{name = "a", key_file = "{path}"}}]'
    ).api

    assert api.signing_secret == api.keys[0].key == "0123456789abcdef"


def test_port_is_the_weakest_source_and_only_for_serve(load, monkeypatch):
    monkeypatch.setenv("PORT", "5000")

    assert (Sources({}, reads_port=True).load().port, load().port) == (5000, 8000)
    assert Sources({"port": 81}, reads_port=True).load().port == 81


def test_a_misspelt_variable_is_refused_and_another_programs_is_not(load):
    assert load(SERVICE_HOST="set by a container runtime").port == 8000
    with pytest.raises(OperatorError, match=r"UNFURLD_PROT: .* did you mean UNFURLD_PORT"):
        load(PROT="1")


@pytest.mark.parametrize(
    ("config", "variables"),
    [
        ('[api]\nsigning_secret = "hunter2"', {}),
        ('[api]\nkeys = ["hunter2"]', {}),
        ("[api]\nsigning_secret = hunter2", {}),
        ('[[fetch.sites]]\nhost = "a.test"\ncredentials = "hunter2"', {}),
        ('[fetch]\nproxy = "user:hunter2@proxy"', {}),
        ("", {"TIER": "redis://:hunter2@cache:port"}),
        ("", {"API_KEYS": "[{key = hunter2}]"}),
        ("", {"API_KEYS": "hunter2,hunter3"}),
        ("", {"API_KEYS": "blog:hunter2 chat:hunter3"}),
        ("", {"API_KEYS": "blog.example.com:hunter2"}),
    ],
)
def test_a_refusal_never_repeats_a_secret(load, config, variables):
    with pytest.raises(OperatorError) as refusal:
        load(config, **variables)

    assert "hunter2" not in str(refusal.value)


def test_every_setting_is_described_and_has_a_variable_of_its_own():
    variables = [entry.variable for entry in catalogue() if entry.variable]

    assert [entry.name for entry in catalogue() if not entry.description] == []
    assert len(variables) == len(set(variables))


def test_the_reference_page_is_current():
    page = Path(__file__).parents[2] / "docs/settings.md"

    assert page.read_text(encoding="utf-8") == reference(), "run `make docs`"
