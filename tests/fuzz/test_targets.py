import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.seeds import SEEDS, spliced
from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
@settings(max_examples=150)
@given(random=st.randoms(use_true_random=True))
def test_mutated_seeds_break_no_invariant(name, random):
    data = random.choice(SEEDS[name])
    for _ in range(random.randrange(8)):
        data = spliced(data, random)

    TARGETS[name](data)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("card", b"text/html\n<title>Cut short</title><meta"),
        ("article", b"text/html\n<p>Cut short<META"),
        ("file", b"text/plain\nCut short at <meta"),
        ("file", b"text/xml\n<feed><?a <![CDATA[ ?><title>&#xD800;</title></feed>"),
        ("file", b'text/xml\n<?xml version="<![CDATA["?><feed xmlns="&#xD800;"/>'),
        ("oembed", b"\n<meta"),
    ],
)
def test_input_that_once_broke_an_invariant_no_longer_does(name, data):
    TARGETS[name](data)
