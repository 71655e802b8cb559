"""What MySQL code, in lower case, says about its dates and what it does with TIMESTAMP columns."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta

import pendulum

YEAR = timedelta(weeks=52)
WRITTEN = r"""['"](?P<day>(?:19|20)\d\d-?\d\d-?\d\d)(?P<clock>[ t]\d\d:\d\d)?[\d:.]*['"]"""
NOW = r"\b(?:now|sysdate|curdate|current_date|current_timestamp|localtime\w*)\b(?:\s*\(\d?\))?"
CALLS = r"(?:\w+\s*\(\s*){0,3}"
SHIFTED = re.compile(
    rf"(?P<back>\b(?:date_sub|subdate)\s*\(\s*)?(?:{WRITTEN}|{NOW})\s*(?P<sign>[-+,])\s*"
    r"interval\s+'?(?P<count>-?\d{1,6})'?\s+(?P<unit>hour|day|week|month|year)\b"
)
BOUND = re.compile(rf"(?:(?P<left>[<>])=?\s*{CALLS})?(?:{WRITTEN}|{NOW})\s*(?P<right>[<>])?")
UNIX_TIME = re.compile(r"\b(from_unixtime|unix_timestamp)\s*\(\s*[^\s)]")
CALENDAR = (
    r"\b(?:(?:date|date_format|datediff|to_days|last_day|time|hour|day|dayof\w+|dayname|weekday"
    r"|week|weekofyear|yearweek|month|monthname|quarter|year|cast|convert|left|substr|substring)"
    r"\s*\(|extract\s*\(\s*\w+\s+from\b)\s*"
)
# The rest of a call, after its opening bracket.
ARGUMENTS = r"(?:[^()]++|\([^()]*+\))*+\)"
DATE_OF = rf"(?!hour|time){CALENDAR}{ARGUMENTS}"
ONLY_BOUNDS = re.compile(
    rf"""{DATE_OF}\s*[<>]=?\s*{CALLS}(?:['"]|{NOW})|(?:['"]|{NOW})\s*[<>]=?\s*{DATE_OF}"""
)
# Copying one from a column or from the clock involves no zone.
COMPARED = (
    r"{0}\s*(?:[<>=!]++(?!\s*(?:now|current_timestamp|values)\b)|[+-]"
    r"|(?:not\s+)?(?:between|in|like)\b)"
    r"""|['")]\s*[<>=]+\s*{0}"""
)
TIMES_INSERTED = re.compile(r"\bvalues?\s*\(.*\d:\d\d", re.S)
TEXT_OR_COMMENT = re.compile(
    r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|(?:--\s|#)[^\n]*|/\*(?!!).*?\*/""", re.S
)
ALL_COLUMNS = re.compile(r"into\s+\S+\s+values?\b")
STAR = re.compile(r"(?:select|distinct|[,.])\s*\*")
WORD = re.compile(r"(?<=`)[^`]+(?=`)|\b[^\W\d]\w*")
# No name has a character beyond these, and the server refuses to compare names with one.
NAME = re.compile(r"[\x01-\uffff]{1,64}")
# As the server spells a view.
END_OF_COLUMN = re.compile(r" as `([^`]+)`(?:,|(?= from ))")


def words(code: str) -> list[str]:
    return sorted(filter(NAME.fullmatch, set(WORD.findall(code))))


def words_outside_texts(code: str) -> list[str]:
    return words(TEXT_OR_COMMENT.sub(" ", code))


def without_unread_columns(view: str, code: str) -> str:
    """A view's definition, less the columns that `code`, which includes it, names only there."""
    if STAR.search(code) or re.search(r"\b(distinct|union|except|intersect)\b", view):
        return view
    uses = Counter(re.findall(r"\w+", code))
    *columns, rest = END_OF_COLUMN.split(view.removeprefix("select "))
    read = (
        f"{value} as `{name}`"
        for value, name in zip(columns[::2], columns[1::2], strict=True)
        if uses[name] != 1 or not name.isidentifier() or "select " in value
    )
    return f"select {','.join(read)}{rest}"


def written_moments(code: str, now: datetime) -> list[datetime]:
    """In the zone of `now`. A date stands for all of its day."""
    found = []
    for day, clock in set(re.findall(WRITTEN, code)):
        with suppress(ValueError):
            found += [_moment(day, at, now) for at in ([clock] if clock else ["", " 23:59"])]
    return found + _shifted([s for s in SHIFTED.finditer(code) if s["day"]], now)


def shifted_from_now(code: str, now: datetime) -> list[datetime]:
    return _shifted([s for s in SHIFTED.finditer(code) if not s["day"]], now)


def _shifted(shifts: list[re.Match[str]], now: datetime) -> list[datetime]:
    found = []
    for shift in shifts:
        is_back = shift["sign"] == "-" or (shift["back"] and shift["sign"] == ",")
        count = int(shift["count"]) * (-1 if is_back else 1)
        with suppress(ValueError, OverflowError):
            start = _moment(shift["day"], shift["clock"], now) if shift["day"] else now
            moved = pendulum.instance(start).add(**{f"{shift['unit']}s": count})
            found.append(datetime.fromtimestamp(moved.timestamp(), now.tzinfo))
    return found


def _moment(day: str, clock: str | None, now: datetime) -> datetime:
    return datetime.fromisoformat(day + (clock or "")).replace(tzinfo=now.tzinfo)


def open_range(code: str, moments: list[datetime], now: datetime) -> list[datetime]:
    """What the rows may span if every moment bounds them on the same side, else nothing."""
    flipped = {"<": ">", ">": "<"}
    sides = {bound["left"] or flipped.get(bound["right"]) for bound in BOUND.finditer(code)}
    if sides == {">"}:
        return [*moments, now]
    return [*moments, min(moments) - YEAR] if sides == {"<"} else []


def with_aliases(columns: Collection[str], code: str) -> set[str]:
    names: set[str] = set()
    while new := set(columns) - names:
        names |= new
        name = r"(?:`([^`]+)`|(\w+))"
        alias = rf"{_column(new)}\)?\s+(?:as\s+{name}(?!\w|\s*\))|{name}\s*(?:,|from\b))"
        columns = ["".join(groups) for groups in re.findall(alias, code)]
    return names


def takes_apart(names: Collection[str], code: str, *, bounds_too: bool = True) -> bool:
    """Whether it takes a column's date or hour. `date(at) >= '…'` only bounds the rows."""
    if not names:
        return False
    code = code if bounds_too else ONLY_BOUNDS.sub(" ", code)
    return bool(re.search(CALENDAR + CALLS + _column(names), code))


def reads_text_as(names: Collection[str], code: str) -> bool:
    """Whether it compares one of these columns, or fills it from its own text."""
    if not names:
        return False
    is_filled = ALL_COLUMNS.search(code) or re.search(_column(names), code)
    is_compared = re.search(COMPARED.format(_column(names)), code)
    return bool((is_filled and TIMES_INSERTED.search(code)) or is_compared)


def _column(names: Collection[str]) -> str:
    """One of these columns, unless it is only counted."""
    choice = "|".join(map(re.escape, names))
    return rf"(?<![\w`.])(?<!count\()(?:[\w`]+\.)*`?(?:{choice})(?!\w)`?"
