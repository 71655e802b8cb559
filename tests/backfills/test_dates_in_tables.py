from datetime import date

import pytest

from apps.backfills.dates_pasted import pasted_dates
from apps.errors import Refused


@pytest.mark.parametrize(
    "text",
    [
        "date\tremarks\n2024-01-31\tchecked\n\n2024-02-01\t\n",
        "Late files,\n,\ndate,note\n2024-01-31,late\n2024-02-01,lost\n",
        'sep=,\ndate,note,\n2024-01-31,"late, again",\n2024-02-01,lost; found,\n',
        "# Exported: 2021-12-22\nnote;date\nlate;2024-01-31\nlost;2024-02-01",
        "| date | note |\n|---|---|\n| 2024-01-31 | late |\n| 2024-02-01 | lost |",
    ],
)
def test_a_column_of_remarks_is_passed_over(text):
    assert pasted_dates(text) == {date(2024, 1, 31), date(2024, 2, 1)}


@pytest.mark.parametrize("remark", ["also 5 Feb", "until today"])
def test_a_remark_that_may_mean_a_date_is_named(remark):
    with pytest.raises(Refused, match="Line 2"):
        pasted_dates(f"date,remarks\n2024-01-31,{remark}\n")
