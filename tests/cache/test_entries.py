import os
import zlib
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from redis.crc import key_slot

from tests.cache.conftest import entry
from unfurld.cache.entries import MAX_VALUE_BYTES, Entry, StoredEntry, decode, encode
from unfurld.cache.keys import make_key, url_prefix
from unfurld.cache.tiers.redis import redis_key

KEY = make_key("https://example.test/", "card")
TIMES = st.floats(0, 1e10)
KINDS = st.sampled_from(["page", "provider", "feed", "alias", "failure", "image"])
VALUES = st.builds(bytes.__mul__, st.binary(), st.integers(1, 100))
STORED_ENTRIES = st.builds(
    StoredEntry, st.builds(Entry, KINDS, VALUES, TIMES, TIMES, TIMES, TIMES), TIMES, TIMES
)


def encoded(value):
    return encode(KEY, StoredEntry(entry(value), 1, 2))


def with_checksum(data):
    return data + zlib.crc32(KEY.encode() + data).to_bytes(4)


@given(STORED_ENTRIES)
def test_an_entry_survives_being_stored(original):
    assert decode(KEY, encode(KEY, original)) == original


@given(STORED_ENTRIES, st.integers(0), st.integers(1, 255))
def test_a_damaged_entry_is_a_miss(original, place, change):
    data = bytearray(encode(KEY, original))
    place %= len(data)

    assert decode(KEY, bytes(data[:place])) is None
    data[place] ^= change
    assert decode(KEY, bytes(data)) is None


@given(st.binary(min_size=50))
def test_junk_with_a_right_checksum_is_a_miss_or_an_entry_but_never_an_error(junk):
    assert isinstance(decode(KEY, with_checksum(b"\x02" + junk)), StoredEntry | None)


def test_an_entry_from_another_release_or_for_another_key_is_a_miss():
    data = encoded(b"x")[:-4]

    assert decode(KEY, with_checksum(data))
    assert decode(KEY, with_checksum(b"\x01" + data[1:])) is None
    assert decode(KEY, with_checksum(b"\x03" + data[1:])) is None
    assert decode(make_key("https://example.test/", "article"), with_checksum(data)) is None


def test_an_entry_that_inflates_past_the_limit_is_a_miss():
    assert decode(KEY, encoded(bytes(MAX_VALUE_BYTES)))
    assert decode(KEY, encoded(bytes(2 * MAX_VALUE_BYTES))) is None


def test_a_value_is_compressed_only_when_that_pays():
    noise = os.urandom(5000)

    assert len(encoded(b"words " * 1000)) < 150
    assert noise in encoded(noise)


def test_url_and_variant_cannot_be_confused():
    keys = [make_key("ab", "c"), make_key("a", "bc"), make_key("ab", ""), make_key("\ud800", "")]

    assert len(set(keys)) == 4
    assert url_prefix(keys[0]) == url_prefix(keys[2]) != url_prefix(keys[1])


def test_urls_in_sequence_spread_evenly_over_shards():
    keys = [make_key(f"https://example.test/{number}", "card") for number in range(8000)]

    shares = Counter(key_slot(redis_key(key).encode()) // 2048 for key in keys)

    assert all(900 < shares[shard] < 1100 for shard in range(8))
