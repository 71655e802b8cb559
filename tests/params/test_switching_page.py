import re
from datetime import datetime
from pathlib import Path

from apps.params.context import Context
from apps.params.values import evaluate

PAGE = (Path(__file__).parents[2] / "docs/switching.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"\| `(\$[^`]*)` \| `([^`]*)`", PAGE)


def test_dates_come_out_as_the_page_says():
    context = Context(datetime.fromisoformat("2024-03-14T02:30Z"), "UTC")
    assert len(EXAMPLES) > 10
    assert [(value, evaluate(value, context)) for value, _ in EXAMPLES] == EXAMPLES
