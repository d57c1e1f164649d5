"""Fills the gaps of an incomplete record from an earlier one, so that nothing good is lost."""

from msgspec.structs import replace

from unfurld.records import PAGE, PROVIDER, Article, Card, Record

# An article leaves these fields empty where a provider gave them, so that the card's are shown.
_TEXT_FIELDS = "title", "description", "site_name", "authors"
_PAGE_FIELDS = *_TEXT_FIELDS, "thumbnail", "declared_player"
_PROVIDER_ONLY_FIELDS = "embed", "site_url", "source_files"
# `Card.rules` has one of these for a field from an oEmbed reply, a player or a site's API.
_PROVIDER_RULES = "oembed", "player", "api"


def fill_missing(new: Record, old: Record) -> Record:
    """The result still lists what was missing, so that it is soon fetched again."""
    if not (new.missing and _is_same_page(new, old)):
        return new
    lost_images = set(new.missing)
    if PROVIDER in new.missing and old.from_provider:
        new = _with_provider_fields(new, old)
        if old.card.thumbnail and old.card.rules.get("thumbnail") in _PROVIDER_RULES:
            lost_images.add(old.card.thumbnail.url)
    card, article = new.card, new.article
    if PAGE in new.missing:
        card = _with_fields(card, old.card, [n for n in _PAGE_FIELDS if not getattr(card, n)])
        article = article and (old.article or article)
    if old.card.thumbnail and old.card.thumbnail.url in lost_images:
        card = _with_fields(card, old.card, ["thumbnail"])
    if article and old.article:
        article = _with_images(article, old.article, lost_images, card)
    return replace(new, url=old.url, card=card, article=article)


def _is_same_page(new: Record, old: Record) -> bool:
    """A page that failed did not show where it redirects, so its embed must identify it."""
    embed = new.card.embed
    return new.url == old.url or bool(PAGE in new.missing and embed and embed == old.card.embed)


def _with_provider_fields(new: Record, old: Record) -> Record:
    """Restore only what the provider gave, so that a change to the page itself still shows."""
    given = [name for name in _TEXT_FIELDS if old.card.rules.get(name) in _PROVIDER_RULES]
    card = _with_fields(new.card, old.card, [*given, *_PROVIDER_ONLY_FIELDS])
    if article := new.article:
        empty = {name: getattr(Article(), name) for name in given}
        rules = {name: rule for name, rule in article.rules.items() if name not in empty}
        article = replace(article, **empty, rules=rules)
    return replace(new, card=card, article=article, from_provider=True)


def _with_fields(card: Card, old: Card, names: list[str]) -> Card:
    rules = card.rules | {name: old.rules[name] for name in names if name in old.rules}
    return replace(card, **{name: getattr(old, name) for name in names}, rules=rules)


def _with_images(article: Article, old: Article, missing: set[str], card: Card) -> Article:
    if article.favicon_url in missing and article.favicon_url == old.favicon_url:
        article = replace(article, favicon_colors=old.favicon_colors)
    lost = {image.url: image for image in old.images if image.url in missing}
    if not lost:
        return article
    first = card.thumbnail and card.thumbnail.url
    images = ({image.url: image for image in article.images} | lost).values()
    ordered = sorted(images, key=lambda image: (image.url != first, -image.width * image.height))
    return replace(article, images=ordered[: max(len(old.images), len(article.images))])
