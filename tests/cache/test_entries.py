import os
import zlib
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from redis.crc import key_slot

from tests.cache.conftest import entry
from unfurld.cache.entries import LARGEST_VALUE, Entry, StoredEntry, decode, encode
from unfurld.cache.keys import family_of, make_key
from unfurld.cache.tiers.redis import redis_key

KEY = make_key("https://example.test/", "card")
TIMES = st.floats(0, 1e10)
KINDS = st.sampled_from(["page", "provider", "feed", "alias", "failure", "image"])
VALUES = st.builds(bytes.__mul__, st.binary(), st.integers(1, 100))
HELD = st.builds(StoredEntry, st.builds(Entry, KINDS, VALUES, TIMES, TIMES, TIMES), TIMES, TIMES)


def stored(value):
    return encode(KEY, StoredEntry(entry(value), 1, 2))


def signed(data):
    return data + zlib.crc32(KEY.encode() + data).to_bytes(4)


@given(HELD)
def test_an_entry_survives_being_stored(held):
    assert decode(KEY, encode(KEY, held)) == held


@given(HELD, st.integers(0), st.integers(1, 255))
def test_a_damaged_entry_is_a_miss(held, place, change):
    data = bytearray(encode(KEY, held))
    place %= len(data)

    assert decode(KEY, bytes(data[:place])) is None
    data[place] ^= change
    assert decode(KEY, bytes(data)) is None


@given(st.binary(min_size=42))
def test_junk_with_a_right_checksum_is_a_miss_or_an_entry_but_never_an_error(junk):
    assert isinstance(decode(KEY, signed(b"\x01" + junk)), StoredEntry | None)


def test_an_entry_from_a_newer_release_or_for_another_key_is_a_miss():
    data = stored(b"x")[:-4]

    assert decode(KEY, signed(data))
    assert decode(KEY, signed(b"\x02" + data[1:])) is None
    assert decode(make_key("https://example.test/", "article"), signed(data)) is None


def test_an_entry_that_inflates_past_the_limit_is_a_miss():
    assert decode(KEY, stored(bytes(LARGEST_VALUE)))
    assert decode(KEY, stored(bytes(2 * LARGEST_VALUE))) is None


def test_a_value_is_compressed_only_when_that_pays():
    noise = os.urandom(5000)

    assert len(stored(b"words " * 1000)) < 150
    assert noise in stored(noise)


def test_subject_and_variant_cannot_be_confused():
    keys = [make_key("ab", "c"), make_key("a", "bc"), make_key("ab", ""), make_key("\ud800", "")]

    assert len(set(keys)) == 4
    assert family_of(keys[0]) == family_of(keys[2]) != family_of(keys[1])


def test_urls_in_sequence_spread_evenly_over_shards():
    keys = [make_key(f"https://example.test/{number}", "card") for number in range(8000)]

    shares = Counter(key_slot(redis_key(key).encode()) // 2048 for key in keys)

    assert all(900 < shares[shard] < 1100 for shard in range(8))
