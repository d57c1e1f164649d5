"""Fills the gaps of an incomplete record from an earlier one, so that nothing good is lost."""

from msgspec.structs import replace

from unfurld.records import PAGE, PROVIDER, Article, Card, Record

_PAGE_FIELDS = "title", "description", "site_name", "authors", "thumbnail", "declared_player"
# An article leaves these fields empty where a provider gave them.
_PROVIDER_FIELDS = "title", "description", "site_name", "authors"


def fill_missing(new: Record, old: Record) -> Record:
    """The result still lists what was missing, so that it is soon fetched again."""
    if not new.missing or new.url != old.url:
        return new
    card, article = new.card, new.article
    if PROVIDER in new.missing and old.from_provider:
        new, card = replace(new, from_provider=True), old.card
        if article and old.article:
            article = replace(article, **{n: getattr(old.article, n) for n in _PROVIDER_FIELDS})
    if PAGE in new.missing:
        card = _with_fields(card, old.card, [n for n in _PAGE_FIELDS if not getattr(card, n)])
        article = article and (old.article or article)
    if old.card.thumbnail and old.card.thumbnail.url in new.missing:
        card = _with_fields(card, old.card, ["thumbnail"])
    if article and old.article:
        article = _with_images(article, old.article, new.missing, card)
    return replace(new, card=card, article=article)


def _with_fields(card: Card, old: Card, names: list[str]) -> Card:
    rules = card.rules | {name: old.rules[name] for name in names if name in old.rules}
    return replace(card, **{name: getattr(old, name) for name in names}, rules=rules)


def _with_images(article: Article, old: Article, missing: list[str], card: Card) -> Article:
    if article.favicon_url in missing and article.favicon_url == old.favicon_url:
        article = replace(article, favicon_colors=old.favicon_colors)
    lost = {image.url: image for image in old.images if image.url in missing}
    if not lost:
        return article
    first = card.thumbnail and card.thumbnail.url
    images = ({image.url: image for image in article.images} | lost).values()
    ordered = sorted(images, key=lambda image: (image.url != first, -image.width * image.height))
    return replace(article, images=ordered[: max(len(old.images), len(article.images))])
