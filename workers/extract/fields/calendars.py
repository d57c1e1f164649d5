"""Converts dates in other calendars and digits, so that the Gregorian patterns can read them."""

import re
import unicodedata
from datetime import date, timedelta

_BUDDHIST_YEARS, _BUDDHIST_ERA_OFFSET = range(2480, 2644), 543
# The first year of each Japanese era, and of the Republic of China's calendar, follows these.
_ERA_OFFSETS = {"令和": 2018, "平成": 1988, "昭和": 1925, "民國": 1911, "民国": 1911}
_ERA_YEAR = re.compile(rf"({'|'.join(_ERA_OFFSETS)}) ?(\d{{1,3}}|元) ?年")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")

_THAI_MONTHS = (
    "มกราคม กุมภาพันธ์ มีนาคม เมษายน พฤษภาคม มิถุนายน กรกฎาคม สิงหาคม กันยายน ตุลาคม พฤศจิกายน ธันวาคม"
    " ม.ค. ก.พ. มี.ค. เม.ย. พ.ค. มิ.ย. ก.ค. ส.ค. ก.ย. ต.ค. พ.ย. ธ.ค."
).split()
_THAI_DATE = re.compile(
    rf"(\d\d?) ?({'|'.join(map(re.escape, _THAI_MONTHS))}) ?(?:พ\.ศ\. ?)?(\d{{4}}|[5-9]\d)(?!\d)"
)
_PERSIAN_MONTHS = "فروردین اردیبهشت خرداد تیر مرداد شهریور مهر آبان آذر دی بهمن اسفند".split()
_PERSIAN_DATE = re.compile(rf"(\d\d?) ({'|'.join(_PERSIAN_MONTHS)})(?: ماه)?،? (1[34]\d\d)(?!\d)")
_PERSIAN_NEW_YEAR_1400 = date(2021, 3, 21)


def gregorian_year(year: int) -> int:
    """Thai sites count years in the Buddhist era even in ISO dates. No page is from the 2500s."""
    return year - _BUDDHIST_ERA_OFFSET if year in _BUDDHIST_YEARS else year


def to_gregorian(text: str) -> str:
    """Rewrite the digits and dates in a short text, and leave the rest of it as it is."""
    text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), text)
    text = _ERA_YEAR.sub(_from_era, text)
    text = _THAI_DATE.sub(_from_thai, text)
    # Older Persian pages use the Arabic form of the letter yeh.
    converted, count = _PERSIAN_DATE.subn(_from_persian, text.replace("ي", "ی"))
    return converted if count else text


def _from_era(match: re.Match[str]) -> str:
    year = 1 if match[2] == "元" else int(match[2])
    return f"{_ERA_OFFSETS[match[1]] + year}年"


def _from_thai(match: re.Match[str]) -> str:
    year = int(match[3]) + (2500 if len(match[3]) == 2 else 0)
    return f"{year}-{_THAI_MONTHS.index(match[2]) % 12 + 1}-{match[1]}"


def _from_persian(match: re.Match[str]) -> str:
    """The Solar Hijri year has six months of 31 days, then ones of 30, and 8 leap years in 33."""
    day, month, year = int(match[1]), _PERSIAN_MONTHS.index(match[2]), int(match[3])
    leap_days = (8 * year + 21) // 33 - (8 * 1400 + 21) // 33
    days = 365 * (year - 1400) + leap_days + 30 * month + min(month, 6) + day - 1
    return (_PERSIAN_NEW_YEAR_1400 + timedelta(days)).isoformat()
