import pytest
from lxml import html

from unfurld.settings.embeds import EmbedSettings
from unfurld.workers.providers import Providers

PROVIDERS = Providers(EmbedSettings(dailymotion_player="x9", twitch_parents=("a.test", "b.test")))
ID, HEX, SPOTIFY = "aB3_-aB3_-a", "0123456789abcdef" * 2, "4uLU6hMCjMI75M1A2tKUQC"
YOUTUBE, TWITCH = f"www.youtube.com/embed/{ID}", "&parent=a.test&parent=b.test&autoplay=false"


@pytest.mark.parametrize(
    ("url", "src"),
    [
        (f"www.youtube.com/watch?feature=x&v={ID}", YOUTUBE),
        (f"music.youtube.com/watch?v={ID}&t=1h2m3s", f"{YOUTUBE}?start=3723"),
        (f"m.youtube.com/live/{ID}?start=90", f"{YOUTUBE}?start=90"),
        (f"youtu.be/{ID}?t=soon", YOUTUBE),
        (f"www.youtube-nocookie.com/embed/{ID}", f"www.youtube-nocookie.com/embed/{ID}"),
        ("youtube.com/playlist?list=PL1", "www.youtube.com/embed/videoseries?list=PL1"),
        ("vimeo.com/channels/staff/76?t=90s", "player.vimeo.com/video/76#t=90s"),
        ("vimeo.com/76/abcdef1234", "player.vimeo.com/video/76?h=abcdef1234"),
        (
            f"open.spotify.com/intl-de/track/{SPOTIFY}?si=1",
            f"open.spotify.com/embed/track/{SPOTIFY}",
        ),
        ("dai.ly/x7abc?start=5", "geo.dailymotion.com/player/x9.html?video=x7abc&startTime=5"),
        ("www.dailymotion.com/video/x7abc_slug", "geo.dailymotion.com/player/x9.html?video=x7abc"),
        (f"www.loom.com/share/{HEX}", f"www.loom.com/embed/{HEX}"),
        ("codepen.io/ann/full/AbCdE", "codepen.io/ann/embed/AbCdE?default-tab=result"),
        ("acme.wistia.com/medias/e4a27b971d", "fast.wistia.net/embed/iframe/e4a27b971d"),
        ("www.twitch.tv/ann_lee", f"player.twitch.tv/?channel=ann_lee{TWITCH}"),
        ("www.twitch.tv/videos/12", f"player.twitch.tv/?video=12{TWITCH}"),
        ("clips.twitch.tv/Big-Jump", f"clips.twitch.tv/embed?clip=Big-Jump{TWITCH}"),
        ("www.tiktok.com/@ann.lee/video/71", "www.tiktok.com/player/v1/71"),
        ("soundcloud.com/a/b", "w.soundcloud.com/player/?url=https%3A%2F%2Fsoundcloud.com%2Fa%2Fb"),
        ("streamable.com/moo1", "streamable.com/e/moo1"),
        ("jsfiddle.net/ann/Ab3dE/2/", "jsfiddle.net/ann/Ab3dE/2/embed/"),
        ("jsfiddle.net/Ab3dE/embed/", "jsfiddle.net/Ab3dE/embed/"),
    ],
)
def test_a_player_follows_from_the_url(url, src):
    card = PROVIDERS.player_for(f"https://{url}").card

    frame = html.fromstring(card.embed.html)
    assert (frame.get("src"), frame.get("class")) == (f"https://{src}", "embedly-embed")
    assert (int(frame.get("width")), int(frame.get("height"))) == (
        card.embed.width,
        card.embed.height,
    )
    assert card.site_name and card.site_url


@pytest.mark.parametrize(
    "url",
    [
        "www.youtube.com/watch?v=short",
        "www.youtube.com/watch?v=%22onload%3D%22aa",
        f"www.youtube.com/watch?v={ID}%0A",
        "www.youtube.com/embed/live_stream",
        f"www.youtube.com.evil.test/watch?v={ID}",
        "vimeo.com/about",
        "www.twitch.tv/directory",
        "soundcloud.com/ann/likes",
        "streamable.com/login",
        "jsfiddle.net/user/login/",
    ],
)
def test_other_pages_have_no_player(url):
    assert PROVIDERS.player_for(f"https://{url}") is None


@pytest.mark.parametrize("url", ["https://dai.ly/x7abc", "https://www.twitch.tv/videos/12"])
def test_a_player_that_would_not_work_without_its_setting_is_not_offered(url):
    assert Providers(EmbedSettings()).player_for(url) is None


def test_a_youtube_short_is_portrait_and_has_a_thumbnail_and_controls():
    extraction = PROVIDERS.player_for(f"https://youtube.com/shorts/{ID}")

    embed, (still,) = extraction.card.embed, extraction.candidates
    assert (embed.width / embed.height, embed.autoplay, embed.seek) == (
        9 / 16,
        "autoplay=1",
        "start={}",
    )
    assert (still.url, still.width) == (f"https://i.ytimg.com/vi/{ID}/hqdefault.jpg", 480)
    assert 'referrerpolicy="strict-origin-when-cross-origin"' in embed.html
