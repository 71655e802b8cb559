"""Dates as they arrive from a spreadsheet or a chat.

This finds where entries begin and end; `parse_date` knows how a date is spelt. Nothing that
could have been meant as a date is passed over: what is not understood is named with its line.
"""

import csv
import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from itertools import compress, groupby, takewhile

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.params.times import parse_date
from apps.params.wording import quoted

MAX_CHARACTERS = 1_000_000
MAX_PROBLEMS = 20

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_DASH = re.compile("[\u2010-\u2015\u2212]")
_GAP = "\\s,;|、。\"'`\u2018\u2019“”„«»「」『』()\\[\\]{}【】=•·*"
# An entry's own spaces and comma, which must not split it.
_ENTRY = re.compile(
    r"(?:\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?(?: ?[日号])?|\d{8})"
    r"(?:(?:,? |T)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT))?"
    r"(?: ?[+-]\d\d?(?::?\d\d)?)?)?"
    rf"(?:(?<=[日号])(?!\d\d?[时点])|(?=\.?(?:[{_GAP}和及]|$)))"
    rf"|[和及]|[^{_GAP}]+",
    re.I,
)
_BULLET = re.compile(r"[\s>]*(?:[-+] |\d{1,3}(?:[.)] |[)、]))?")
_RULE = re.compile(r"[-\s|:+_=#]*")
_FILLER = re.compile(
    r"\.|and|&|和|及|(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?"
    r"|(?:周|星期)[一二三四五六日天]",
    re.I,
)
_RANGE = re.compile(r"-+|~|〜|\.{2,}|to|through|thru|until|till|至|到", re.I)
_TWO_DATES = re.compile(rf"\d{{4}}.{{4,7}}?(?:{_RANGE.pattern})\d{{4}}", re.I)
_LABEL = re.compile(r"([^:,;\t]+)[:,;\t]")
# A label whose date says when the list was made, and is no part of it.
_STAMP = re.compile(r"^\W*(?:exported|generated|printed)(?: on| at)?\W*$|(?:导出|生成)时间", re.I)
_NUMBERS = re.compile(r"\d ?[-/.年] ?\d|\d{8}")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# What a heading cannot hold, since it names a day or changes what the dates after it mean.
_MEANT = re.compile(
    rf"\d[-/.]\w|\w[-/.]\d|\d{{5}}|[\d一二三四五六七八九十] ?[日号]"
    rf"|\b{_MONTH}\W*\d\d?(?!\d)|\b\d\d?(?:st|nd|rd|th)?\W*(?:of )?{_MONTH}"
    r"|\b(?:today|yesterday|tomorrow|since|until|except)\b|[今昨前明]天|^\W*(?:from|after|before)\W*$",
    re.I,
)


def typed_date(text: str) -> date:
    """One date, with whatever came along when it was copied."""
    entries = [match[0] for match in _entries(_plain(text[:200]))]
    return parse_date(entries[0] if len(entries) == 1 else text.strip())


def pasted_dates(text: str) -> set[date]:
    if len(text) > MAX_CHARACTERS:
        message = _("The list has more than {most:,} characters. Paste the dates alone.").format(
            most=MAX_CHARACTERS
        )
        raise Refused(Problem(message, name="text"))
    found: set[date] = set()
    problems: list[Problem] = []
    for number, line in enumerate(_without_remarks(_plain(text).splitlines()), 1):
        if _RULE.fullmatch(line):
            continue
        line = _BULLET.sub("", line, count=1)
        if not found and not problems:
            line = _without_heading(line)
        for entry in _grouped(line):
            try:
                found.add(_date_of(entry))
            except Refused as refusal:
                if len(problems) == MAX_PROBLEMS:
                    more = _("More entries cannot be read, from line {number} on.").format(
                        number=number
                    )
                    raise Refused(*problems, Problem(more, line=number, name="text")) from None
                problems.append(
                    Problem(
                        _("Line {number}: {refusal}").format(number=number, refusal=refusal),
                        line=number,
                        name="text",
                    )
                )
    if problems:
        raise Refused(*problems)
    if not found:
        raise Refused(Problem(_("The list has no date. Enter some, like 2024-01-31."), name="text"))
    return found


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    return re.sub(" {2,}", " ", _DASH.sub("-", text))


def _without_remarks(lines: list[str]) -> list[str]:
    """A table with a header loses the columns in which nothing could mean a date."""
    filled = [index for index, line in enumerate(lines) if any(map(str.isalnum, line))]
    above = list(takewhile(lambda index: not _without_heading(lines[index]), filled))
    body = filled[len(above) :]
    if not (above and body and (separator := re.search("[\t,;|]", lines[above[-1]]))):
        return lines
    try:
        header, *rows = (
            next(csv.reader([lines[index]], delimiter=separator[0], skipinitialspace=True))
            for index in (above[-1], *body)
        )
    except csv.Error:
        return lines
    if {len(row) for row in rows} != {len(header)}:
        return lines
    dated = [any(map(_may_mean_a_date, column)) for column in zip(*rows, strict=True)]
    if all(dated) or not any(dated):
        return lines
    kept = {index: ",".join(compress(row, dated)) for index, row in zip(body, rows, strict=True)}
    return [kept.get(index, line) for index, line in enumerate(lines)]


def _may_mean_a_date(cell: str) -> bool:
    return bool(re.search(r"\d", cell) or _MEANT.search(cell) or _RANGE.fullmatch(cell.strip()))


def _entries(line: str) -> Iterator[re.Match[str]]:
    return (match for match in _ENTRY.finditer(line) if not _FILLER.fullmatch(match[0]))


def _grouped(line: str) -> Iterator[str]:
    """Entries, with words in a row as one, so that “Jan 5, 2024” is named once and whole."""
    for has_numbers, run in groupby(_entries(line), lambda m: bool(_NUMBERS.search(m[0]))):
        matches = list(run)
        if has_numbers:
            yield from (match[0] for match in matches)
        else:
            yield line[matches[0].start() : matches[-1].end()]


def _without_heading(line: str) -> str:
    if _is_heading(line):
        return ""
    label = _LABEL.match(line)
    if not label or not _is_heading(label[1]):
        return line
    return "" if _STAMP.search(label[1]) else line[label.end() :]


def _is_heading(text: str) -> bool:
    letters, digits = sum(map(str.isalpha, text)), sum(map(str.isdigit, text))
    return letters > digits and len(text) <= 1_000 and not _MEANT.search(text)


def _date_of(entry: str) -> date:
    if _RANGE.fullmatch(entry) or _TWO_DATES.match(entry):
        raise Refused(
            _("{entry} suggests a range. List each date, or choose a range.").format(
                entry=quoted(entry)
            )
        )
    return parse_date(entry)
