"""Reading a schedule's fields as they are typed. Each ValueError is a sentence for the user."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any, Literal, TypeVar

from django.utils.translation import gettext as _
from pydantic import BaseModel, ValidationError

from apps.errors import Problem, Refused
from apps.languages import listed
from apps.params.limits import MAX_YEAR
from apps.params.times import parse_date

FIRST_YEAR, LAST_YEAR = 1900, 9000
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
Model = TypeVar("Model", bound=BaseModel)


class FieldError(ValueError):
    """Raised by a check of several fields, to name the one that should change."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


def validated(model: type[Model], data: object) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        raise Refused(*(_problem(model, error) for error in failure.errors())) from None


def _problem(model: type[BaseModel], error: Any) -> Problem:
    thing = model.__name__.lower()
    name = str(error["loc"][0]) if error["loc"] else thing
    if isinstance(cause := error.get("ctx", {}).get("error"), ValueError):
        return Problem(str(cause), name=cause.name if isinstance(cause, FieldError) else name)
    if error["type"] == "extra_forbidden":
        message = _("A {thing} has no field '{name}'. Use {model_fields}.").format(
            thing=thing, name=name, model_fields=listed(model.model_fields)
        )
    elif error["type"] == "missing":
        message = _("The {thing} has no {name}. Choose one, or give a cron.").format(
            thing=thing, name=name
        )
    else:
        given, reason = f"{error['input']!r:.80}", error["msg"]
        message = _("{given} will not do for '{name}'. {reason}.").format(
            given=given, name=name, reason=reason
        )
    return Problem(message, name=name)


def plain(value: object) -> str:
    return unicodedata.normalize("NFKC", str(value)).strip().lower()


def without_blanks(data: dict[str, Any]) -> dict[str, Any]:
    """A form sends its empty fields too."""
    return {
        name: value.strip() if isinstance(value, str) else value
        for name, value in data.items()
        if value not in (None, [], ()) and str(value).strip()
    }


def read_value(value: object) -> object:
    """YAML gives numbers, dates and booleans where text was meant."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float | date) else value


def read_every(value: object) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]{0,5}", plain(value)):
        raise ValueError(
            _("'{value}' is not an interval. Write a whole number from 1, such as 15.").format(
                value=value
            )
        )
    return int(plain(value))


def read_time(value: object) -> time:
    if isinstance(value, int):
        # YAML reads an unquoted 2:00 as 120.
        raise ValueError(
            _("The number {value} is not a time. Write it in quotes, such as '02:00'.").format(
                value=value
            )
        )
    found = re.fullmatch(r"(\d\d?)(?:[:.](\d\d)(?::(\d\d))?)?\s*([ap]m)?", plain(value))
    if found:
        hour, minute, second = (int(part or 0) for part in found.groups()[:3])
        if second:
            raise ValueError(
                _("'{value}' has seconds. Schedules fire on whole minutes: drop them.").format(
                    value=value
                )
            )
        if minute < 60 and found[4] and 1 <= hour <= 12:
            return time(hour % 12 + 12 * (found[4] == "pm"), minute)
        if minute < 60 and not found[4] and hour < 24:
            return time(hour, minute)
    raise ValueError(
        _("'{value}' is not a time of day. Write one from 00:00 to 23:59.").format(value=value)
    )


def read_date(value: object) -> date:
    text = plain(value.date() if isinstance(value, datetime) else value)
    # A schedule may be valid until 9999-12-31, later than any plan time.
    with suppress(ValueError):
        if (day := date.fromisoformat(text)).year > MAX_YEAR:
            return day
    try:
        return parse_date(text)
    except Refused as refusal:
        raise ValueError(str(refusal)) from None


def read_weekdays(value: object) -> tuple[int, ...]:
    return tuple(sorted(_numbers(value, _weekday)))


def read_days(value: object) -> tuple[int | Literal["last"], ...]:
    return tuple("last" if day == 32 else day for day in sorted(_numbers(value, _day)))


def _numbers(value: object, read: Callable[[str], int]) -> set[int]:
    items = value if isinstance(value, list | tuple | set) else [value]
    numbers: set[int] = set()
    for item in re.findall(r"[^\s,;、]+", ",".join(map(plain, items))):
        low, _unused, high = item.partition("-") if item[0] != "-" else (item, "", "")
        if not (span := range(read(low), read(high or low) + 1)):
            raise ValueError(
                _("The range '{item}' runs backwards. Write it from low to high.").format(item=item)
            )
        numbers.update(span)
    return numbers


def _weekday(text: str) -> int:
    for number, name in enumerate(_WEEKDAYS, 1):
        if text.lstrip("0") == str(number) or (len(text) > 1 and name.startswith(text)):
            return number
    raise ValueError(
        _("'{text}' is not a weekday. Use 1 (Monday) to 7 (Sunday), or its name.").format(text=text)
    )


def _day(text: str) -> int:
    if text in ("last", "l"):
        return 32
    if re.fullmatch(r"\d\d?", text) and 1 <= int(text) <= 31:
        return int(text)
    raise ValueError(
        _("'{text}' is not a day of the month. Use 1 to 31, or 'last'.").format(text=text)
    )
