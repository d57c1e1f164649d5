"""Parses dates in many formats and languages. It never guesses a missing or ambiguous part."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from unfurld.workers.extract.fields.calendars import gregorian_year, to_gregorian

Timestamp = tuple[int, int | None]  # Unix time and the UTC offset if known, both in milliseconds.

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
# Each of these lists one language's months in order. A slash separates two forms of a name.
_MORE_MONTH_NAMES = (
    "يناير فبراير مارس أبريل/ابريل/إبريل مايو يونيو/يونيه يوليو/يوليه أغسطس/اغسطس سبتمبر"
    " أكتوبر/اكتوبر نوفمبر ديسمبر",
    "січня лютого березня квітня травня червня липня серпня вересня жовтня листопада грудня",
    "januari februari maret april mei juni juli agustus september oktober november desember",
    "ianuarie februarie martie aprilie mai iunie iulie august septembrie octombrie noiembrie"
    " decembrie",
    "ιανουαρίου φεβρουαρίου μαρτίου απριλίου μαΐου ιουνίου ιουλίου αυγούστου σεπτεμβρίου"
    " οκτωβρίου νοεμβρίου δεκεμβρίου",
)
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()} | {
    name: n
    for months in _MORE_MONTH_NAMES
    for n, names in enumerate(months.split(), 1)
    for name in names.split("/")
}
# Monday is first. French "mar" is Tuesday, as it is in Spanish and Italian.
_WEEKDAY_NAMES = (
    "monday mon montag mo lundi lunes lunedì lun maandag ma seg",
    "tuesday tue tues dienstag di mardi martes martedì mar dinsdag ter",
    "wednesday wed mittwoch mi mercredi mer miércoles mié mercoledì woensdag wo qua",
    "thursday thu thur thurs donnerstag do jeudi jeu jueves jue giovedì gio donderdag qui",
    "friday fri freitag fr vendredi viernes vie venerdì ven vrijdag vr sex",
    "saturday sat samstag sa samedi sam sábado sáb sabato sab zaterdag za",
    "sunday sun sonntag so dimanche dim domingo domenica dom zondag zo",
)
_WEEKDAYS = {name: n for n, names in enumerate(_WEEKDAY_NAMES) for name in names.split()}
_ZONES = (
    "Z=0 UT=0 UTC=0 GMT=0 EST=-5 EDT=-4 CST=-6 CDT=-5 MST=-7 MDT=-6 PST=-8 PDT=-7 BST=1 CET=1"
    " CEST=2 MEZ=1 MESZ=2 EET=2 EEST=3 MSK=3 JST=9 KST=9 AEST=10 AEDT=11"
    " AWST=8 NZST=12 NZDT=13 HKT=8 SGT=8 PHT=8 WIB=7 PKT=5 SAST=2 WAT=1 EAT=3 WET=0 WEST=1 BRT=-3"
    " ADT=-3 AKST=-9 AKDT=-8 HST=-10"
)
_ZONE_HOURS = {name: int(hours) for name, hours in (zone.split("=") for zone in _ZONES.split())}

_YEAR = r"(?P<year>(?:1[6-9]|2\d)\d\d)"
_MONTH = r"(?P<name>[^\W\d_]{3,12})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º)?"
_DAY_MONTH = r"(?P<day>\d\d?){0}(?P<month>\d\d?){0}"
_DATE_PATTERNS = tuple(
    re.compile(pattern + r"(?!\d)")
    for pattern in (
        rf"(?<!\d){_YEAR} ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?(?P<day>\d\d?)[日일]?",
        rf"^{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?=T|$|\d{{6}}$)(?:\d{{6}}$)?",
        rf"(?<![\d:]){_DAY} ?[./,-]? ?(?:de |of )?{_MONTH} ?[,/-]? ?(?:del? )?{_YEAR}",
        rf"\b{_MONTH} {_DAY}(?: ?, ?|\.? )(?:(?P<clock>\d\d:\d\d:\d\d(?: \S{{1,5}})?) )?{_YEAR}",
        rf"^(?:\w{{3}}, )?{_DAY} {_MONTH} (?P<year>[0-6]\d)(?= \d\d:)",
        r"(?<![\d.])" + _DAY_MONTH.format(r" ?\. ?") + _YEAR,
        r"(?<![\d.])(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>[0-3]\d)(?!\.\d)",
        r"(?<![\w/])(?P<day>\d\d)/(?P<month>\d\d)/(?P<year>[0-3]\d)(?!/)(?P<either_order>)",
        r"(?<![\d/-])" + _DAY_MONTH.format("[/-]") + _YEAR + "(?P<either_order>)",
    )
)
_TIME = re.compile(
    r"(?:[Tt]|[ ,|·@–-]{1,4}(?:(?:at|um|à|a las|om|เวลา) )?|)"
    r"(?P<hour>\d\d?)(?::|(?<=T\d\d))(?P<minute>\d\d)"
    r"(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?(?: ?(?P<half>[AaPp])\.?[Mm]\b\.?)?"
    r"(?: Uhr)? ?(?:[([]?(?P<place>[A-Z][A-Za-z]+(?:/[A-Z][A-Za-z_-]+){1,2})"
    r"|(?P<zone>[A-Z]{1,4}\b|z$))?"
    r"(?:(?P<sign>[+−-])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?(?![\d:]))?"
)
_ISO_TIME = re.compile(
    r"(?:19|20)\d\d-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[+-](?:0\d|1[0-4]):?[0-5]\d)"
)
_UNIX_TIME = re.compile(r"(1\d{9})(\d{3})?")
_MAX_LENGTH = 300
_EPOCH, _MILLISECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(milliseconds=1)


def parse_date(text: str, *, day_first: bool | None = None) -> Timestamp | None:
    """Find the first date in a short text. A date without a time zone is taken as UTC.

    An ambiguous date such as 01/02/2024 is ignored unless its weekday or `day_first` gives
    the order.
    """
    text = " ".join(text[: _MAX_LENGTH * 4].split())[:_MAX_LENGTH]
    if not text.isascii():
        text = to_gregorian(text)
    if unix_time := _UNIX_TIME.fullmatch(text):
        return int(unix_time[1]) * 1000 + int(unix_time[2] or 0), None
    first = min(_find_dates(text, day_first), key=lambda match: match[0], default=None)
    return first and first[1]


def parse_iso_time(text: str) -> Timestamp | None:
    """Most declared dates are in ISO 8601, which the standard library parses much faster."""
    if not _ISO_TIME.fullmatch(text):
        return None
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return (time - _EPOCH) // _MILLISECOND, (time.utcoffset() or timedelta()) // _MILLISECOND


def _find_dates(text: str, day_first: bool | None) -> Iterator[tuple[int, Timestamp]]:
    for pattern in _DATE_PATTERNS:
        for match in pattern.finditer(text):
            parts = match.groupdict()
            by_weekday = _order_by_weekday(match) if "either_order" in parts else None
            if day := _to_date(parts, day_first if by_weekday is None else by_weekday):
                time = _TIME.match(parts.get("clock") or text[match.end() :])
                yield match.start(), _add_time(day, time)
                if match.start() == 0:
                    return


def _order_by_weekday(match: re.Match[str]) -> bool | None:
    """Tell whether the day is first, if only one order fits the weekday before the date."""
    before = match.string[: match.start()].lower().rstrip(" ,.-").rpartition(" ")[2]
    if (weekday := _WEEKDAYS.get(before)) is None:
        return None
    days = {order: _to_date(match.groupdict(), order) for order in (True, False)}
    fitting = [order for order, day in days.items() if day and day.weekday() == weekday]
    return fitting[0] if len(fitting) == 1 else None


def _to_date(parts: dict[str, str], day_first: bool | None) -> datetime | None:
    year, day = gregorian_year(int(parts["year"])), int(parts["day"])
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


def _add_time(day: datetime, time: re.Match[str] | None) -> Timestamp:
    midnight = int(day.timestamp()) * 1000
    if not time or int(time["hour"]) > 23 or int(time["minute"]) > 59:
        return midnight, None
    hour = int(time["hour"])
    if time["half"] and hour <= 12:
        hour = hour % 12 + (12 if time["half"] in "Pp" else 0)
    seconds = hour * 3600 + int(time["minute"]) * 60 + int(time["second"] or 0)
    local = midnight + seconds * 1000 + int((time["fraction"] or "").ljust(3, "0")[:3])
    offset = _place_offset(time["place"], local) if time["place"] else _utc_offset(time)
    return local - (offset or 0), offset


def _place_offset(place: str, local: int) -> int | None:
    """Return the offset that a zone such as "Europe/Paris" had at this local time."""
    try:
        offset = ZoneInfo(place).utcoffset(_EPOCH + local * _MILLISECOND)
    except ZoneInfoNotFoundError, ValueError, OSError:
        return None
    return None if offset is None else offset // _MILLISECOND


def _utc_offset(time: re.Match[str]) -> int | None:
    # In "10:00-12:00", the second time is not an offset.
    is_range = not (time[0].startswith("T") or time["second"] or time["zone"])
    if time["sign"] and not is_range and int(time["hours"]) <= 14:
        minutes = int(time["hours"]) * 60 + int(time["minutes"] or 0)
        return minutes * (60_000 if time["sign"] == "+" else -60_000)
    hours = _ZONE_HOURS.get((time["zone"] or "").upper())
    return None if hours is None else hours * 3_600_000
