"""Lengths of time as people type them: 90, 5 min, 1h 30m."""

import re
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from apps.studio.schedules.fields import plain
from apps.studio.specs import WEEK

_SECONDS = {"d": 86_400, "h": 3_600, "min": 60, "s": 1}
_SPELLINGS = {
    "d": ("d", "day", "days", "天"),
    "h": ("h", "hr", "hrs", "hour", "hours", "小时"),
    "min": ("m", "min", "mins", "minute", "minutes", "分", "分钟"),
    "s": ("s", "sec", "secs", "second", "seconds", "秒"),
}
_UNITS = {word: _SECONDS[unit] for unit, words in _SPELLINGS.items() for word in words}
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,9})?"
_TERM = rf"({_NUMBER})\s*([a-z天小时分钟秒]+)\s*"


def spell_duration(seconds: float) -> str:
    for unit, size in _SECONDS.items():
        if seconds >= size and seconds % size == 0:
            return f"{seconds // size:.0f} {unit}"
    return f"{seconds:f}".rstrip("0").rstrip(".") + " s"


class DurationField(forms.Field):
    """Seconds, or None for an empty field or zero."""

    def prepare_value(self, value: Any) -> Any:
        return value if isinstance(value, str) else spell_duration(value) if value else ""

    def to_python(self, value: Any) -> float | None:
        text = plain(value or "0")[:100] or "0"
        text += "s" if re.fullmatch(_NUMBER, text) else ""
        terms = re.findall(_TERM, text) if re.fullmatch(f"(?:{_TERM})+", text) else []
        if not terms or any(unit not in _UNITS for _unused, unit in terms):
            raise forms.ValidationError(
                _(
                    "'{value:.40}' is not a length of time. Write it like 30 s, 5 min or 2 h."
                ).format(value=value)
            )
        seconds = sum(float(number) * _UNITS[unit] for number, unit in terms)
        if seconds > WEEK:
            raise forms.ValidationError(
                _("'{value:.40}' is more than 7 days. Choose less.").format(value=value)
            )
        return seconds or None
