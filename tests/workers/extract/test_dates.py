from datetime import datetime

import pytest

from unfurld.workers.extract.fields.dates import parse_date


def moment(iso):
    time = datetime.fromisoformat(iso)
    if time.tzinfo is None:
        return round(datetime.fromisoformat(iso + "+00:00").timestamp() * 1000), None
    return round(time.timestamp() * 1000), time.utcoffset().total_seconds() * 1000


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2024-03-09T23:30:00-05:00", "2024-03-09T23:30-05:00"),
        ("2024-03-09T23:30:00.25+0530", "2024-03-09T23:30:00.25+05:30"),
        ("2024-03-09 23:30:00 +01", "2024-03-09T23:30+01:00"),
        ("2024-03-09T23:30Z", "2024-03-09T23:30Z"),
        ("2024-03-09t23:30:00z", "2024-03-09T23:30Z"),
        ("20240309T233000Z", "2024-03-09T23:30Z"),
        (" 2024/3/9 ", "2024-03-09T00:00"),
        ("1710045000", "2024-03-10T04:30"),
        ("Sat, 09 Mar 2024 23:30:00 -0500", "2024-03-09T23:30-05:00"),
        ("Sat, 09 Mar 24 23:30:00 GMT", "2024-03-09T23:30Z"),
        ("Sat Mar 09 2024 23:30:00 GMT+0100 (CET)", "2024-03-09T23:30+01:00"),
        ("Sat Mar 9 23:30:00 EST 2024", "2024-03-09T23:30-05:00"),
        ("March 9th, 2024 at 11:30 p.m. PST", "2024-03-09T23:30-08:00"),
        ("March 9, 2024, 12:05 AM", "2024-03-09T00:05"),
        ("9 March 2024, 10:00-12:00", "2024-03-09T10:00"),
        ("9. März 2024, 23:30 Uhr", "2024-03-09T23:30"),
        ("9 de marzo de 2024", "2024-03-09T00:00"),
        ("1er août 2024", "2024-08-01T00:00"),
        ("09.03.2024", "2024-03-09T00:00"),
        ("2024年3月9日", "2024-03-09T00:00"),
        ("25/03/2024", "2024-03-25T00:00"),
        ("03/25/2024", "2024-03-25T00:00"),
    ],
)
def test_a_date_keeps_its_instant_and_its_offset(text, iso):
    assert parse_date(text) == moment(iso)


@pytest.mark.parametrize(
    "text", ["", "2024", "March 2024", "2024-02-30", "0001-01-01", "v1.2.3", "10.12.20.1", "today"]
)
def test_what_is_not_a_whole_date_is_not_made_into_one(text):
    assert parse_date(text) is None


def test_day_and_month_are_not_guessed():
    assert parse_date("01/02/2024") is None
    assert parse_date("01/02/2024", day_first=True) == moment("2024-02-01T00:00")
    assert parse_date("01/02/2024", day_first=False) == moment("2024-01-02T00:00")


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("Sat, 15 Jun 2024 20:21:00 America/Los_Angeles", -7),
        ("Mon, 15 Jan 2024 20:21:00 US/Pacific", -8),
        ("2024-06-15T20:21:00[Asia/Kolkata]", 5.5),
        ("Sat, 15 Jun 2024 20:21:00 NZST", 12),
        ("Sat, 15 Jun 2024 20:21:00 Moon/Tycho", None),
    ],
)
def test_a_time_zone_may_be_named(text, hours):
    assert parse_date(text)[1] == (hours and hours * 3_600_000)


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2567-02-29T10:00:00+07:00", "2024-02-29T10:00+07:00"),
        ("25/03/2567", "2024-03-25T00:00"),
        ("๙ มีนาคม พ.ศ. ๒๕๖๗ เวลา 10:00", "2024-03-09T10:00"),
        ("9 มี.ค. 67", "2024-03-09T00:00"),
        ("السبت، ٩ مارس ٢٠٢٤", "2024-03-09T00:00"),
        ("۱۹ اسفند ۱۴۰۲", "2024-03-09T00:00"),
        ("30 اسفند 1403", "2025-03-20T00:00"),
        ("1 فروردین 1404", "2025-03-21T00:00"),
        ("2 تير 1399", "2020-06-22T00:00"),
        ("令和6年3月9日", "2024-03-09T00:00"),
        ("民國113年3月9日", "2024-03-09T00:00"),
    ],
)
def test_other_calendars_and_digits_are_converted(text, iso):
    assert parse_date(text) == moment(iso)


@pytest.mark.parametrize(
    ("text", "day_first", "iso"),
    [
        ("Tue, 03/05/2024 - 09:15", None, "2024-03-05T09:15"),
        ("Friday 03/05/2024", None, "2024-05-03T00:00"),
        ("Di., 03/05/2024", True, "2024-03-05T00:00"),
        ("Mon, 03/05/2024", True, "2024-05-03T00:00"),
        ("Mon, 03/05/2024", None, None),
        ("Thu, 01/02/2024", None, "2024-02-01T00:00"),
        ("Sun, 01/07/2024", None, "2024-01-07T00:00"),
        ("Wed, 01/05/2024", False, "2024-05-01T00:00"),
    ],
)
def test_a_weekday_settles_the_order_of_day_and_month(text, day_first, iso):
    assert parse_date(text, day_first=day_first) == (iso and moment(iso))
