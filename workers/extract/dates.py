"""Dates as machines and people write them. A missing or ambiguous part is never guessed."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

Moment = tuple[int, int | None]  # Milliseconds since the epoch, and east of UTC if known.

_MONTH_NAMES = (
    "january jan januar jänner janvier janv enero ene gennaio gen janeiro januari stycznia"
    " styczeń sty января ocak ledna",
    "february feb februar février févr fév febrero febbraio fevereiro fev februari lutego"
    " luty lut февраля şubat února",
    "march mar märz maerz mär mrz mars marzo março maart mrt marts marca marzec марта mart března",
    "april apr avril avr abril abr aprile kwietnia kwiecień kwi апреля nisan dubna",
    "may mai mayo maggio mag maio mei maj maja мая mayıs května",
    "june jun juni juin junio giugno giu junho czerwca czerwiec cze июня haziran června",
    "july jul juli juillet juil julio luglio lug julho lipca lipiec lip июля temmuz července",
    "august aug août agosto ago augustus augusti sierpnia sierpień sie августа ağustos srpna",
    "september sep sept septembre septiembre settembre set setembro września wrzesień wrz"
    " сентября eylül září",
    "october oct oktober okt octobre octubre ottobre ott outubro out października październik"
    " paź октября ekim října",
    "november nov novembre noviembre novembro listopada listopad lis ноября kasım listopadu",
    "december dec dezember dez décembre déc diciembre dic dicembre dezembro desember grudnia"
    " grudzień gru декабря aralık prosince",
)
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_ZONES = (
    "Z=0 UT=0 UTC=0 GMT=0 EST=-5 EDT=-4 CST=-6 CDT=-5 MST=-7 MDT=-6 PST=-8 PDT=-7 BST=1 CET=1"
    " CEST=2 MEZ=1 MESZ=2 EET=2 EEST=3 MSK=3 JST=9 KST=9 AEST=10 AEDT=11"
)
_ZONE_HOURS = {name: int(hours) for name, hours in (zone.split("=") for zone in _ZONES.split())}

_YEAR = r"(?P<year>(?:1[6-9]|2\d)\d\d)"
_NAME = r"(?P<name>[^\W\d_]{3,12})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º)?"
_TWO = r"(?P<day>\d\d?){0}(?P<month>\d\d?){0}"
_DAYS = tuple(
    re.compile(pattern + r"(?!\d)")
    for pattern in (
        rf"(?<!\d){_YEAR} ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?(?P<day>\d\d?)[日일]?",
        rf"^{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?=T|$|\d{{6}}$)(?:\d{{6}}$)?",
        rf"(?<![\d:]){_DAY} ?[./,-]? ?(?:de |of )?{_NAME} ?[,/-]? ?(?:del? )?{_YEAR}",
        rf"\b{_NAME} {_DAY}(?: ?, ?|\.? )(?:(?P<clock>\d\d:\d\d:\d\d(?: \S{{1,5}})?) )?{_YEAR}",
        rf"^(?:\w{{3}}, )?{_DAY} {_NAME} (?P<year>[0-6]\d)(?= \d\d:)",
        r"(?<![\d.])" + _TWO.format(r" ?\. ?") + _YEAR,
        r"(?<![\d.])(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>[0-3]\d)(?!\.\d)",
        r"(?<![\w/])(?P<day>\d\d)/(?P<month>\d\d)/(?P<year>[0-3]\d)(?!/)(?P<either_order>)",
        r"(?<![\d/-])" + _TWO.format("[/-]") + _YEAR + "(?P<either_order>)",
    )
)
_CLOCK = re.compile(
    r"(?:[Tt]|[ ,|·@–-]{1,4}(?:(?:at|um|à|a las|om) )?|)"
    r"(?P<hour>\d\d?)(?::|(?<=T\d\d))(?P<minute>\d\d)"
    r"(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?(?: ?(?P<half>[AaPp])\.?[Mm]\b\.?)?"
    r"(?: Uhr)? ?(?P<zone>[A-Z]{1,4}\b|z$)?"
    r"(?:(?P<sign>[+−-])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?(?![\d:]))?"
)
_EPOCH = re.compile(r"(1\d{9})(\d{3})?")
_MAX_LENGTH = 300


def parse_date(text: str, *, day_first: bool | None = None) -> Moment | None:
    """Find the first date in a short text. One with no zone is taken as UTC.

    `day_first` settles 01/02/2024, which is otherwise no date.
    """
    text = " ".join(text[: _MAX_LENGTH * 4].split())[:_MAX_LENGTH]
    if epoch := _EPOCH.fullmatch(text):
        return int(epoch[1]) * 1000 + int(epoch[2] or 0), None
    first = min(_moments(text, day_first), key=lambda found: found[0], default=None)
    return first and first[1]


def _moments(text: str, day_first: bool | None) -> Iterator[tuple[int, Moment]]:
    for pattern in _DAYS:
        for found in pattern.finditer(text):
            parts = found.groupdict()
            if day := _day(parts, day_first):
                clock = _CLOCK.match(parts.get("clock") or text[found.end() :])
                yield found.start(), _at(day, clock)
                if found.start() == 0:
                    return


def _day(parts: dict[str, str], day_first: bool | None) -> datetime | None:
    year, day = int(parts["year"]), int(parts["day"])
    month = _MONTHS.get(parts["name"].lower(), 0) if "name" in parts else int(parts["month"])
    if "either_order" in parts and day <= 12 and day != month:
        if month > 12 or day_first is False:
            day, month = month, day
        elif day_first is None:
            return None
    try:
        return datetime(year if year > 99 else 2000 + year, month, day, tzinfo=UTC)
    except ValueError:
        return None


def _at(day: datetime, clock: re.Match[str] | None) -> Moment:
    midnight = int(day.timestamp()) * 1000
    if not clock or int(clock["hour"]) > 23 or int(clock["minute"]) > 59:
        return midnight, None
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + (12 if clock["half"] in "Pp" else 0)
    seconds = hour * 3600 + int(clock["minute"]) * 60 + int(clock["second"] or 0)
    local = midnight + seconds * 1000 + int((clock["fraction"] or "").ljust(3, "0")[:3])
    offset = _offset(clock)
    return local - (offset or 0), offset


def _offset(clock: re.Match[str]) -> int | None:
    is_range = not (clock[0].startswith("T") or clock["second"] or clock["zone"])  # "10:00-12:00"
    if clock["sign"] and not is_range and int(clock["hours"]) <= 14:
        minutes = int(clock["hours"]) * 60 + int(clock["minutes"] or 0)
        return minutes * (60_000 if clock["sign"] == "+" else -60_000)
    hours = _ZONE_HOURS.get((clock["zone"] or "").upper())
    return None if hours is None else hours * 3_600_000
