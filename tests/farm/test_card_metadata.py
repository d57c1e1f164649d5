"""What a card takes from beyond the head, and what it reports as rejected, through the API."""

TITLE = "Tide tables for May"


def head(site, more=""):
    return (
        f'<html><head><meta property="og:title" content="{TITLE}">{more}'
        '<meta property="og:description" content="High water is at noon.">'
        f'<meta property="og:image" content="{site.image()}"></head>'
    )


def test_a_card_has_the_author_that_only_the_body_declares(farm, site):
    script = (
        '<script type="application/ld+json">{"@type": "Article", "author": "Ada Lind"}</script>'
    )
    url = site.page(f"{head(site)}<body>{'<p>The tide came in.</p>' * 5000}{script}")

    assert farm.oembed(url)["author_name"] == "Ada Lind"


def test_a_body_that_never_ends_still_gives_the_byline_that_has_arrived(farm, site):
    start = f"{head(site)}<body><h1>{TITLE}</h1><p>By Ada Lind</p>{'<p>Tides.</p>' * 200}"

    def serve(exchange):
        exchange.start(200, {"Content-Type": "text/html", "Content-Length": "500000"})
        exchange.wfile.write(start.encode())
        site.closing.wait()

    answer = farm.oembed(site.route(serve))

    assert (answer["title"], answer["author_name"]) == (TITLE, "Ada Lind")


def test_images_that_fail_their_probe_are_explained(farm, site):
    gone, tiny = site.page(status=404), site.image(1, 1)
    tags = "".join(f'<meta property="og:image" content="{url}">' for url in (gone, tiny))

    rejected = farm.get("/1/explain", url=site.page(head(site, tags))).json["rejected"]

    assert [each["value"] for each in rejected] == [gone, tiny]
    assert "404" in rejected[0]["reason"]
    assert "1×1" in rejected[1]["reason"]
