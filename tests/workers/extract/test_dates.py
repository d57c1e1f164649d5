from datetime import datetime

import pytest

from unfurld.workers.extract.dates import parse_date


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
