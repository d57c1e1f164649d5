"""Where a head ends, however its bytes arrive."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.workers.extract.reading import URL, UTF_8, card, page, tags
from unfurld.workers.extract.card import read_head
from unfurld.workers.extract.card.page import HEAD_END
from unfurld.workers.extract.data_types import Document
from unfurld.workers.fetch.download import Download
from unfurld.workers.pipeline.document import find_head_end
from unfurld.workers.queueing.fair_semaphore import FairSemaphore
from unfurld.workers.queueing.ticket import Ticket

COMPLETE = "<title>Early</title>" + tags(og_description="In winter.", og_image="/a.jpg")
DECOYS = [
    "<script>document.write('</head><body>')</script>",
    "<SCRIPT src='a>b'>'</scripts> <body>'</SCRIPT >",
    "<!-- </head><body class=old> -->",
    "<!--[if IE]><body><![endif]-->",
    "<style>/* <body> */</style>",
    "<title>The <body> tag</title>",
    '<meta name="keywords" content="<body>: what follows </head>">',
    "<meta content = 'a > b <body>' name=x>",
    "<noscript><body class=no-js></noscript>",
    "<template><body></template>",
    "<header><bodyguard></headline>",
]


@pytest.mark.parametrize("decoy", DECOYS)
def test_what_only_looks_like_the_end_of_the_head_hides_no_tag(decoy):
    assert card(page(COMPLETE + decoy + tags(og_title="Pears"))).card.title == "Pears"


@pytest.mark.parametrize("end", ["</head>", "</HEAD >", "<body\nclass=x>", "<frameset>"])
def test_a_complete_head_is_enough_however_it_ends(end):
    body = f"<head>{COMPLETE}{end}Text".encode()
    head = body[: HEAD_END.search(body).start()]

    assert head == f"<head>{COMPLETE}".encode()
    assert not read_head(Document(URL, UTF_8, head)).needs_body


async def end_when_sent_in_chunks(body, size, limit):
    download = Download(URL, len(body), FairSemaphore(10**9, 1), Ticket("", 1, 1))
    for start in range(0, len(body), size):
        download.on_data(body[start : start + size])
    download.on_end(None)
    return await find_head_end(download, limit)


PIECES = b"< </head </head> <body <frameset <frameset> > <header> x".split()


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from(PIECES), max_size=12).map(b"".join),
    st.integers(1, 20),
    st.integers(1, 80),
)
def test_the_end_does_not_depend_on_how_the_page_arrived(body, size, limit):
    match = HEAD_END.search(body[:limit])
    assert asyncio.run(end_when_sent_in_chunks(body, size, limit)) == (match and match.start())


async def test_an_endless_head_that_trickles_in_is_scanned_only_once():
    """Scanning from the start after each byte would run into the test's time limit."""
    assert await end_when_sent_in_chunks(b"<" * 300_000, 1, 10**6) is None
