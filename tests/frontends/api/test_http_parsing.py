"""What a connection makes of its bytes, whatever reads they arrive in."""

import json
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.http_session import MAX_BODY_BYTES, MAX_HEAD_BYTES, replies_to

GET = b"GET /echo?a=1 HTTP/1.1\r\nHost: a\r\n\r\n"
POST = b"POST /echo HTTP/1.1\r\n"
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"
UPGRADE = b"Connection: Upgrade\r\nUpgrade: h2c\r\n"


def head_of(size):
    return (b"GET /echo HTTP/1.1\r\nA: ").ljust(size - 4, b"a") + b"\r\n\r\n"


def post_of(size, more=b""):
    return POST + more + b"Content-Length: %d\r\n\r\n" % size + (GET * size)[:size]


# Each is followed by `GET`, which is answered only if the connection is still usable.
CASES = [
    (GET, [200, 200]),
    (b"\r\n\r\n" + GET, [200, 200]),
    (GET.replace(b"/echo", b"/later"), [200, 200]),
    (GET.replace(b"/echo", b"http://a/echo/"), [200, 200]),
    (GET.replace(b"/echo", b"/nowhere"), [404, 200]),
    (GET.replace(b"a=1", "a=é".encode()), [200, 200]),
    (GET.replace(b"1.1", b"1.0"), [200]),
    (GET.replace(b"1.1", b"2.0"), [400]),
    (GET.replace(b"\r\n", b"\n"), [400]),
    (GET.replace(b"Host: a", b"Connection: close"), [200]),
    (GET.replace(b"Host: a\r\n", UPGRADE), [200, 200]),
    (GET.replace(b"Host: a", b"A: b\r\n folded"), [400]),
    (b"GET /echo\r\n\r\n", [400]),
    (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", [400]),
    (head_of(MAX_HEAD_BYTES), [200, 200]),
    (head_of(MAX_HEAD_BYTES + 1), [400]),
    (post_of(0), [200, 200]),
    (post_of(len(GET)), [200, 200]),
    (post_of(len(GET), UPGRADE), [200, 200]),
    (post_of(len(GET)).replace(b"/echo", b"/nowhere", 1), [404, 200]),
    (post_of(5, b"Expect: 100-continue\r\n"), [100, 200, 200]),
    (post_of(MAX_BODY_BYTES), [200, 200]),
    (post_of(MAX_BODY_BYTES + 1), [400]),
    (post_of(MAX_BODY_BYTES).replace(b"/echo", b"/later", 1), [400]),
    (post_of(5, b"Content-Length: 5\r\n"), [400]),
    (post_of(5, b"Transfer-Encoding: chunked\r\n"), [400]),
    (POST + b"Transfer-Encoding: gzip\r\n\r\n", [400]),
    (CHUNKED + b"4\r\n\r\n\r\n\r\n1;a=b\r\nc\r\n0\r\nTrailer: d\r\n\r\n", [200, 200]),
    (CHUNKED + b"1\r\na\r\n" * MAX_BODY_BYTES, [400]),
    (CHUNKED + b"no\r\n\r\n", [400]),
]


@pytest.mark.parametrize(("sent", "statuses"), CASES, ids=range(len(CASES)))
def test_a_request_is_answered_and_ends_where_it_should(sent, statuses):
    replies = replies_to(sent + GET)

    assert list(map(int, re.findall(rb"HTTP/1\.1 (\d{3}) ", replies))) == statuses
    assert replies_to(sent, GET) == replies


def test_a_handler_sees_joined_headers_and_the_body_but_no_trailers():
    head = POST + b"x-a: 1 \r\nX-A: 2\r\nTransfer-Encoding: chunked\r\n\r\n"
    reply = replies_to(head + b"2\r\nab\r\n1\r\nc\r\n0\r\nX-A: 3\r\n\r\n")

    headers = {"X-A": "1,2", "Transfer-Encoding": "chunked"}
    assert json.loads(reply.partition(b"\r\n\r\n")[2]) == ["POST", "", headers, "abc"]


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.sampled_from([sent for sent, _ in CASES]), min_size=1, max_size=4), st.data())
def test_requests_get_the_same_replies_however_their_bytes_are_split(requests, data):
    sent = b"".join(requests)
    # Cuts are most likely to matter around the ends of lines.
    near_breaks = [at for at in range(len(sent)) if b"\n" in sent[max(at - 2, 0) : at + 2]]
    cuts = data.draw(st.sets(st.sampled_from(near_breaks) | st.integers(0, len(sent)), max_size=30))
    parts = [sent[start:end] for start, end in pairwise([0, *sorted(cuts), len(sent)])]

    assert replies_to(*parts) == replies_to(sent)
