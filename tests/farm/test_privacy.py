def test_what_a_farm_keeps_is_private_even_in_a_folder_that_is_not(start_farm, site, tmp_path):
    state = tmp_path / "farm0" / "state"
    state.mkdir(parents=True)
    state.chmod(0o755)
    (state / "theirs").touch(0o600)
    farm = start_farm(config='[api]\npublic_url = "http://127.0.0.1:1"')
    farm.oembed(site.page("<title>Pears</title>"))

    modes = {path.name: path.stat().st_mode & 0o077 for path in state.iterdir()}

    assert modes.keys() > {"cache.sqlite", "cache.sqlite-wal", "signing-secret"}
    assert not any(modes.values()), modes
