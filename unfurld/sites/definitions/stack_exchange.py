"""Stack Exchange. Its pages challenge servers, and its API serves the whole network."""

import re
from typing import Any

from unfurld.sites.model import GONE, ApiClient, Form, Markup, Quota, Site, SiteItem, Summary, Token
from unfurld.sites.sources import dig

_API = "https://api.stackexchange.com/"
_NAMES = {
    "stackoverflow.com": "Stack Overflow",
    "superuser.com": "Super User",
    "serverfault.com": "Server Fault",
    "askubuntu.com": "Ask Ubuntu",
    "mathoverflow.net": "MathOverflow",
}
_THROTTLED = 502  # This is an `error_id` in the body, and not an HTTP status.


async def _posts(item: SiteItem, client: ApiClient, path: str) -> Any:
    site = item["host"].removeprefix("www.")
    reply = await client.get(f"{_API}2.3/{path}?site={site}&filter=withbody")
    if reply.error.get("error_id") == _THROTTLED:
        wait = re.search(r"in (\d{1,6}) seconds", str(reply.error.get("error_message")))
        reply.back_off(int(wait[1]) if wait else 60)
    data = reply.json
    reply.back_off(dig(data, "backoff"))
    if dig(data, "quota_remaining") == 0:  # Other programs at this address spend the quota too.
        reply.back_off(3600)
    return dig(data, "items")


async def _ask(item: SiteItem, client: ApiClient) -> Summary | None:
    question, answer = item.parts.get("question"), None
    if number := item["answer"]:
        answers = await _posts(item, client, f"answers/{number}")
        answer = dig(answers, 0)
        if isinstance(dig(answer, "question_id"), int):
            question = answer["question_id"]
        if not question:
            return GONE if answers == [] else None
    questions = await _posts(item, client, f"questions/{question}")
    if not (post := answer or dig(questions, 0)):
        return GONE if questions == [] else None
    return Summary(
        title=Markup(dig(questions, 0, "title")),
        description=Markup(dig(post, "body")),
        author=Markup(dig(post, "owner", "display_name")),
        author_url=dig(post, "owner", "link"),
        site_name=_NAMES.get(item["host"].removeprefix("www.")),
        published=dig(post, "creation_date"),
    )


_QUESTION, _ANSWER = r"(?P<question>\d{1,12})", r"(?P<answer>\d{1,12})"

STACK_EXCHANGE = Site(
    name="Stack Exchange",
    home="https://stackexchange.com/",
    hosts=(
        *_NAMES,
        *(f"*.{host}" for host in _NAMES),
        "*.stackexchange.com",
        "*.meta.stackexchange.com",
    ),
    forms=(
        # In the two short forms, a second number identifies whoever shared the link.
        Form(rf"/q/{_QUESTION}(?:/\d+)?", url="https://{host}/questions/{question}"),
        Form(
            rf"/a/{_ANSWER}(?:/\d+)?", url="https://{host}/a/{answer}", api=_ask, api_is_enough=True
        ),
        Form(rf"/questions/{_QUESTION}(?:/[^/]+(?:/{_ANSWER})?)?", api=_ask, api_is_enough=True),
    ),
    example="https://stackoverflow.com/questions/11227809",
    quota=Quota(300, 86_400, calls_with_token=10_000),
    token=Token(_API, "key"),
)
