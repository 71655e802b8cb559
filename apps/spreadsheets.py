"""Keeping text as text in a CSV file."""

import re

# What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(
    r"\W|[\d\W]+(?:e[+-]?\d+|[ap]m?)?$|(?:true|false)$"
    r"|[\d\W]*(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\W*\d[\d\W]*$"
    r"|\d+\W*(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)|[\d年月日]+$",
    re.I,
)


def as_text(cell: str) -> str:
    return f"'{cell}" if _NOT_TEXT.match(cell) else cell
