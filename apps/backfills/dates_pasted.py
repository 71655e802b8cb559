"""Dates as they arrive from a spreadsheet or a chat."""

from datetime import date

from apps.params.times import parse_date


def typed_date(text: str) -> date:
    return parse_date(text)


def pasted_dates(text: str) -> set[date]:
    return {parse_date(entry) for entry in text.replace(",", " ").split()}
