import re
import subprocess
import sys
from urllib.parse import quote

import pytest

from unfurld.errors import Failure
from unfurld.settings.embeds import EmbedSettings
from unfurld.sites.catalogue import all_sites, find_item, find_item_on_any_host
from unfurld.sites.source_files import select_lines
from unfurld.urls import parse_target

ID, HEX, TRACK = "aB3_-aB3_-a", "0123456789abcdef" * 2, "4uLU6hMCjMI75M1A2tKUQC"
WATCH, TARGET = f"www.youtube.com/watch?v={ID}", quote("https://news.test/a?b=1", safe="")
SETTINGS = EmbedSettings(dailymotion_player="x9", twitch_parents=("a.test", "b.test"))
PARENTS = "&parent=a.test&parent=b.test&autoplay=false"


@pytest.mark.parametrize(
    ("pasted", "canonical"),
    [
        (f"youtu.be/{ID}?si=x&t=90", f"{WATCH}&t=90"),
        (f"m.youtube.com/watch?v={ID}&pp=x&list=PL1", f"{WATCH}&list=PL1"),
        (f"youtube.com/live/{ID}?feature=share", WATCH),
        (f"music.youtube.com/watch?v={ID}&si=x", f"music.youtube.com/watch?v={ID}"),
        ("player.vimeo.com/video/76?h=abcdef1234", "vimeo.com/76/abcdef1234"),
        ("vimeo.com/channels/staff/76?share=copy", "vimeo.com/76"),
        ("m.twitch.tv/ann_lee?tt_medium=x", "www.twitch.tv/ann_lee"),
        ("mobile.twitter.com/ann/status/20/photo/1?s=46&t=x", "x.com/ann/status/20"),
        ("instagram.com/ann/reel/AbCdE?igsh=x", "www.instagram.com/reel/AbCdE/"),
        ("instagram.com/reels/AbCdE/", "www.instagram.com/reel/AbCdE/"),
        ("threads.net/t/AbCdE?xmt=x", "www.threads.com/t/AbCdE"),
        ("m.facebook.com/watch/?v=1&__cft__[0]=x", "www.facebook.com/watch/?v=1"),
        ("np.reddit.com/r/a/comments/b/c/?rdt=1", "www.reddit.com/r/a/comments/b/c/"),
        ("pinterest.co.uk/pin/a-boat--12/", "www.pinterest.com/pin/12/"),
        ("telegram.me/s/harbour/7", "t.me/harbour/7"),
        (f"open.spotify.com/intl-de/track/{TRACK}?si=1", f"open.spotify.com/track/{TRACK}"),
        ("music.apple.com/us/album/a/1?i=2&ls=1", "music.apple.com/us/album/a/1?i=2"),
        ("stackoverflow.com/a/5/1234", "stackoverflow.com/a/5"),
        ("diy.stackexchange.com/q/5/1234", "diy.stackexchange.com/questions/5"),
        ("de.m.wikipedia.org/wiki/Boot?wprov=x", "de.wikipedia.org/wiki/Boot"),
        ("amazon.co.jp/A-Boat/dp/B000000001/ref=x?qid=1", "www.amazon.co.jp/dp/B000000001"),
        ("www.ncbi.nlm.nih.gov/pubmed/7", "pubmed.ncbi.nlm.nih.gov/7/"),
        ("dx.doi.org/10.1000/a", "doi.org/10.1000/a"),
        (f"www.google.co.uk/url?sa=t&q={TARGET}", "news.test/a?b=1"),
        (f"lm.facebook.com/l.php?u={TARGET}&h=x", "news.test/a?b=1"),
        (f"l.instagram.com/?u={TARGET}", "news.test/a?b=1"),
        (f"www.youtube.com/redirect?q={TARGET}", "news.test/a?b=1"),
        (f"eur03.safelinks.protection.outlook.com/?url={TARGET}&data=ann", "news.test/a?b=1"),
        (f"google.com/url?url=https%3A%2F%2Fyoutu.be%2F{ID}%3Fsi%3Dx", WATCH),
    ],
)
def test_the_spellings_of_a_link_share_one_url(pasted, canonical):
    assert parse_target(f"http://{pasted}").url == f"https://{canonical}"
    assert parse_target(f"https://{canonical}").url == f"https://{canonical}"


@pytest.mark.parametrize(
    "url",
    [
        "www.youtube.com/watch?v=short&si=1",
        f"www.youtube.com/watch?v={ID}%0A",
        "www.youtube.com/embed/live_stream",
        f"www.youtube.com.evil.test/watch?v={ID}&si=1",
        f"www.youtube.com:8443/watch?v={ID}",
        f"google.test/url?q={TARGET}",
        f"www.google.com/search?q={TARGET}",
        "vimeo.com/about",
        "www.twitch.tv/directory",
        "soundcloud.com/ann/likes",
        "streamable.com/login",
        "jsfiddle.net/user/login/",
        "github.com/features/actions",
    ],
)
def test_a_lookalike_is_left_alone(url):
    assert find_item(f"https://{url}") is None
    assert parse_target(f"https://{url}").url == f"https://{url}"


def test_a_wrapped_link_keeps_its_own_fragment_and_tracking():
    target = parse_target(f"google.com/url?utm_id=1&q={TARGET}%26fbclid%3D2%23part")

    assert target == ("https://news.test/a?b=1", ("fbclid=2",), "part")


def wrapped(url, times):
    return wrapped(f"https://google.com/url?q={quote(url, safe='')}", times - 1) if times else url


@pytest.mark.parametrize(
    ("url", "message"),
    [
        (wrapped("javascript:alert(1)", 1), "not an http or https URL"),
        (wrapped("https://ann:secret@news.test/", 1), "cannot be fetched"),
        (wrapped("https://news.test/", 9), "too many"),
    ],
    ids=range(3),
)
def test_a_bad_wrapped_link_is_refused(url, message):
    with pytest.raises(Failure, match=message):
        parse_target(url)


@pytest.mark.parametrize(
    ("url", "src"),
    [
        (f"youtu.be/{ID}?list=PL1", f"www.youtube.com/embed/{ID}?list=PL1"),
        (f"www.youtube-nocookie.com/embed/{ID}", f"www.youtube-nocookie.com/embed/{ID}"),
        ("youtube.com/playlist?list=PL1", "www.youtube.com/embed/videoseries?list=PL1"),
        ("vimeo.com/76/abcdef1234", "player.vimeo.com/video/76?h=abcdef1234"),
        (f"open.spotify.com/track/{TRACK}", f"open.spotify.com/embed/track/{TRACK}"),
        ("dai.ly/x7abc", "geo.dailymotion.com/player/x9.html?video=x7abc"),
        (f"www.loom.com/share/{HEX}", f"www.loom.com/embed/{HEX}"),
        ("codepen.io/ann/full/AbCdE", "codepen.io/ann/embed/AbCdE?default-tab=result"),
        ("acme.wistia.com/medias/e4a27b971d", "fast.wistia.net/embed/iframe/e4a27b971d"),
        ("twitch.tv/ann_lee", f"player.twitch.tv/?channel=ann_lee{PARENTS}"),
        ("twitch.tv/videos/12", f"player.twitch.tv/?video=12{PARENTS}"),
        ("twitch.tv/ann/clip/Big-Jump", f"clips.twitch.tv/embed?clip=Big-Jump{PARENTS}"),
        ("www.tiktok.com/@ann.lee/photo/71", "www.tiktok.com/embed/v2/71"),
        ("soundcloud.com/a/b", "w.soundcloud.com/player/?url=https%3A%2F%2Fsoundcloud.com%2Fa%2Fb"),
        ("streamable.com/moo1", "streamable.com/e/moo1"),
        ("jsfiddle.net/ann/Ab3dE/2/", "jsfiddle.net/ann/Ab3dE/2/embed/"),
        ("music.apple.com/us/album/a/1?i=2", "embed.music.apple.com/us/album/a/1?i=2"),
        (
            "linkedin.com/feed/update/urn:li:ugcPost:7300000000001",
            "www.linkedin.com/embed/feed/update/urn:li:ugcPost:7300000000001",
        ),
        (
            f"docs.google.com/spreadsheets/d/{HEX}/edit",
            f"docs.google.com/spreadsheets/d/{HEX}/preview",
        ),
        (
            "google.de/maps/place/Kieler+F%C3%B6rde/@54.3,10.1,12.5z/data=x",
            "maps.google.com/maps?q=Kieler+F%C3%B6rde&ll=54.3,10.1&z=12&output=embed",
        ),
        ("maps.google.com/?q=a%22b", "maps.google.com/maps?q=a%22b&output=embed"),
    ],
)
def test_a_player_follows_from_the_url(url, src):
    item = find_item(parse_target(url).url)

    assert item.form.from_url(item, SETTINGS).player.src == f"https://{src}"


@pytest.mark.parametrize("url", ["dai.ly/x7abc", "twitch.tv/videos/12"])
def test_a_player_that_would_not_work_without_its_setting_is_not_offered(url):
    item = find_item(parse_target(url).url)

    assert item.form.from_url(item, EmbedSettings()).player is None


def test_every_site_is_well_formed():
    for site in all_sites():
        patterns = site.shell_title, site.boilerplate, site.author_in_title, site.gone_url
        assert all(re.compile(each) for each in (*patterns, site.blocked_url) if each)
        assert all(re.compile(form.pattern) for form in site.forms)
        assert site.token is None or site.token.prefix.count("/") >= 3, site.name
        if site.example:
            find = find_item if site.hosts else find_item_on_any_host
            assert find(parse_target(site.example).url).site is site


def test_frontends_load_no_parser_with_the_sites():
    code = "import sys, unfurld.urls as u; u.parse_target('x.com'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert "unfurld.sites.definitions.x" in loaded
    assert not {"lxml", "turbohtml", "unfurld.workers"} & set(loaded)


@pytest.mark.parametrize(
    ("fragment", "first", "count"),
    [
        ("L5", 5, 1),
        ("L5-L9", 5, 5),
        ("L9-5", 5, 5),
        ("L5C2-L9C8", 5, 5),
        ("L1-L90", 1, 20),
        ("L99-L200", 99, 2),
        ("L101", 101, 0),
        ("L0", 1, 0),
        ("readme", 1, 0),
    ],
)
def test_a_fragment_selects_lines(fragment, first, count):
    files = {"": "".join(f"{number}\r\n" for number in range(1, 101))}

    assert select_lines(files, fragment) == (first, [str(first + n) for n in range(count)])


def test_a_gists_fragment_selects_its_file():
    files = {"file-a-py": "a1\na2", "file-b-py": "b1\nb2"}

    assert select_lines(files, "") == (1, ["a1", "a2"])
    assert select_lines(files, "file-b-py-L2") == (2, ["b2"])
