import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unfurld.workers.extract.head import HeadFinder

DECOYS = [
    b"<script>document.write('</head><body>')</script>",
    b"<SCRIPT src='a>b'>'</scripts> <body>'</SCRIPT >",
    b"<!-- </head><body class=old> -->",
    b"<!--[if IE]><body><![endif]-->",
    b"<style>/* <body> */</style>",
    b"<title>The <body> tag</title>",
    b'<meta name="description" content="<body>: what follows </head>">',
    b"<meta content = 'a > b <body>' name=x>",
    b"<noscript><body class=no-js></noscript>",
    b"<header><bodyguard></headline>",
    b"<!-->",
    b"a < b",
]


def fed_in_chunks(body, size):
    finder, so_far = HeadFinder(), bytearray()
    for start in range(0, len(body), size):
        so_far += body[start : start + size]
        if (end := finder.find(so_far)) is not None:
            return end
    return None


@pytest.mark.parametrize("size", [1, 7, 10_000])
@pytest.mark.parametrize("decoy", DECOYS)
def test_the_head_ends_at_its_real_end_tag(decoy, size):
    head = b"<!doctype html><html><head>" + decoy
    assert fed_in_chunks(head + b"</HEAD><body>Text", size) == len(head)


def test_a_body_tag_ends_a_head_that_was_never_closed():
    assert HeadFinder().find(b"<title>A</title><body\nclass=x>") == 16


def test_a_page_with_neither_has_no_end_to_report():
    assert HeadFinder().find(b"<title>A</title><p>Some text that runs on") is None


PIECES = [*DECOYS, *b"""< > " ' = <a <!-- --> <script> </script> </head> <body>""".split(), b" "]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map(b"".join), st.integers(1, 20))
def test_the_end_does_not_depend_on_how_the_page_arrived(body, size):
    assert fed_in_chunks(body, size) == HeadFinder().find(body)
