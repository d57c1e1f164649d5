"""GitHub and its gists. The pages come first, because the API allows so few calls."""

import re
from typing import Any

from unfurld.sites.model import GONE, Form, Quota, Site, Summary, Token
from unfurld.sites.source_files import RawFile, file_title
from unfurld.sites.sources import NOT_FOUND, JsonApi, dig

_API = "https://api.github.com/"
_QUOTA = Quota(60, 3600, calls_with_token=5000)
_RESERVED = (
    "about|advisories|apps|collections|customer-stories|enterprise|events|features|login"
    "|marketplace|orgs|readme|resources|security|settings|solutions|sponsors|topics|trending|users"
)
_PROJECT = rf"/(?!(?:{_RESERVED})/)(?P<project>[\w-]+/[\w.-]+)"


def _repository(data: Any) -> Summary:
    return Summary(
        title=dig(data, "full_name"),
        description=dig(data, "description"),
        author=dig(data, "owner", "login"),
        thumbnail=dig(data, "owner", "avatar_url"),
    )


def _issue(data: Any) -> Summary:
    return Summary(
        title=dig(data, "title"),
        description=dig(data, "body"),
        author=dig(data, "user", "login"),
        author_url=dig(data, "user", "html_url"),
        published=dig(data, "created_at"),
    )


def _commit(data: Any) -> Summary:
    subject, _, body = str(dig(data, "commit", "message") or "").partition("\n")
    author = dig(data, "commit", "author")
    return Summary(
        title=subject, description=body, author=dig(author, "name"), published=dig(author, "date")
    )


def _gist(data: Any) -> Summary | None:
    if not isinstance(files := dig(data, "files"), dict):
        return None
    contents = {_anchor(name): dig(file, "content") for name, file in files.items()}
    return Summary(
        title=next(iter(files), None),
        description=dig(data, "description"),
        author=dig(data, "owner", "login"),
        source_files={anchor: text for anchor, text in contents.items() if isinstance(text, str)},
    )


def _anchor(file_name: str) -> str:
    return "file-" + re.sub(r"\W+", "-", file_name.lower()).strip("-")


_REPOSITORY = _API + "repos/{project}"

GITHUB = Site(
    name="GitHub",
    home="https://github.com/",
    hosts=("github.com", "gist.github.com"),
    forms=(
        Form(
            r"gist\.github\.com/(?:[\w-]+/)?(?P<id>[0-9a-f]{20,32}|\d+)",
            api=JsonApi(_API + "gists/{id}", _gist),
        ),
        Form(r"gist\.github\.com/.+"),
        Form(_PROJECT, fallback_api=JsonApi(_REPOSITORY, _repository)),
        Form(
            _PROJECT + r"/issues/(?P<id>\d+)",
            fallback_api=JsonApi(_REPOSITORY + "/issues/{id}", _issue),
        ),
        Form(
            _PROJECT + r"/pull/(?P<id>\d+)(?:/.+)?",
            fallback_api=JsonApi(_REPOSITORY + "/pulls/{id}", _issue),
        ),
        Form(
            _PROJECT + "/commit/(?P<id>[0-9a-f]{4,64})",
            fallback_api=JsonApi(_REPOSITORY + "/commits/{id}", _commit, NOT_FOUND | {422: GONE}),
        ),
        Form(
            _PROJECT + "/blob/(?P<file>.+)",
            api=RawFile("https://raw.githubusercontent.com/{project}/{file}"),
            from_url=file_title,
        ),
    ),
    example="https://github.com/python/cpython",
    embed="rich",
    schemes=("github.com/*/blob/*", "gist.github.com/*"),
    quota=_QUOTA,
    token=Token(_API),
    boilerplate=(
        r"\s?Contribute to \S+ development by creating an account on GitHub\.?$"
        r"|\s?(?:GitHub Gist: )?[Ii]nstantly share code, notes, and snippets\.?$"
    ),
)
